"""A single tree and its complexity table, printed as R prints them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from aorsf._base.response import cheapest_class
from aorsf._display.html import tables_html
from aorsf._display.numbers import significant
from aorsf._explain.rules import Rule, read_rule
lazy from aorsf._models.cart.model import DecisionTree


def rule_at(fit: DecisionTree, k: int) -> Rule:
    """Read one of the tree's `Splits`."""
    tree, splits = fit.cart, fit.cart.splits
    run = slice(splits.start[k], splits.start[k] + splits.count[k])
    return read_rule(fit.design, splits.kind[k], tree.key[run], tree.value[run], splits.cut[k])


def _branches(fit: DecisionTree) -> dict[int, tuple[str, str, str]]:
    """Give each split node's variable, and the labels of its left and right child."""
    splits, branches = fit.cart.splits, {}
    for k in np.flatnonzero(splits.is_primary).tolist():
        node, rule = int(splits.node[k]), rule_at(fit, k)
        if rule.levels is None:
            left, right = (f"{sign}{rule.bound(True):.10g}" for sign in ("< ", ">="))
        else:
            left, right = ("=" + ",".join(map(str, side)) for side in rule.levels)
        branches[node] = (rule.name, f"{rule.name}{left}", f"{rule.name}{right}")
    return branches


def list_nodes(fit: DecisionTree) -> list[tuple[int, int, str]]:
    """List each node's place, number and label, depth first.

    Node k has children 2k and 2k + 1, the lower outcome first.
    """
    nodes, branches = fit.cart.nodes, _branches(fit)
    waiting, listed = [(0, 1, "root")], []
    while waiting:
        node, number, _ = entry = waiting.pop()
        listed.append(entry)
        if node in branches:
            for second in (1, 0):
                side = second ^ int(nodes.is_falling[node])
                label = branches[node][1 + side]
                waiting.append((int(nodes.child[node]) + side, 2 * number + second, label))
    return listed


def node_frame(fit: DecisionTree) -> pd.DataFrame:
    order, numbers, labels = map(list, zip(*list_nodes(fit), strict=True))
    branches = _branches(fit)
    nodes, classes = fit.cart.nodes.take(np.array(order)), fit.response.classes
    columns = {
        "var": [branches[node][0] if node in branches else "<leaf>" for node in order],
        "split": labels,
        "n": nodes.n_rows.astype(int),
        "wt": nodes.weight,
        "dev": nodes.risk,
        "yval": nodes.value[:, 0],
        "complexity": np.where(nodes.child > 0, nodes.complexity, np.nan),
    }
    if fit.cart.is_rate and nodes.counts is not None:
        columns["events"] = nodes.counts[:, 0]
    if classes is not None:
        codes = cheapest_class(nodes.value, fit.response.loss)
        columns["yval"] = pd.Categorical.from_codes(codes, dtype=classes)
        columns |= {f"prob_{c}": nodes.value[:, k] for k, c in enumerate(classes.categories)}
    return pd.DataFrame(columns, pd.Index(numbers, name="node"))


def title(fit: DecisionTree) -> str:
    kind = "Rates regression" if fit.method == "poisson" else fit.tree_type.capitalize()
    return f"{kind} tree"


def figure(value: float, digits: int = 7) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.15g}"


def _shown(
    fit: DecisionTree, number: Callable[[float], str], share: Callable[[float], str]
) -> pd.DataFrame:
    frame, is_class = node_frame(fit), fit.kind.has_classes
    columns = {
        "node": [f"{number})" for number in frame.index],
        "split": frame["split"],
        "n": frame["n"].map(str),
        "loss" if is_class else "deviance": frame["dev"].map(figure if is_class else number),
        "yval": [str(value) if is_class else number(value) for value in frame["yval"]],
    }
    if is_class:
        shares = frame.filter(regex="^prob_").to_numpy()
        columns["(yprob)"] = [f"({' '.join(map(share, row))})" for row in shares]
    return pd.DataFrame({**columns, "": np.where(frame["complexity"].isna(), "*", "")})


def size_text(fit: DecisionTree) -> str:
    facts = (f"{name}: {value}" for name, value in fit.response.row_facts.items())
    return "\n".join([f"n= {fit.n_obs}", *facts])


def as_text(fit: DecisionTree) -> str:
    shown = _shown(fit, figure, "{:.7f}".format)
    legend = ", ".join(["node)", *shown.columns[1:-1]])
    lines = [
        ("  " * (int(number).bit_length() - 1) + " ".join(row)).rstrip()
        for number, row in zip(shown.index, shown.to_numpy(object), strict=True)
    ]
    return "\n".join([size_text(fit), "", legend, "      * denotes terminal node", "", *lines])


def as_html(fit: DecisionTree) -> str:
    heading = f"{title(fit)}: {fit.design.formula}"
    footer = "* denotes terminal node. Node k has the children 2k and 2k + 1. " + size_text(fit)
    shown = _shown(fit, significant, "{:.3f}".format)
    # A notebook may strip styles, and would then collapse ordinary spaces.
    indents = ["\N{NO-BREAK SPACE}" * 4 * (int(k).bit_length() - 1) for k in shown.index]
    shown["node"] = indents + shown["node"] + " " + shown.pop("split")
    shown = shown.rename(columns={"node": "node) split"})
    return tables_html([(heading, shown)], footer, left=["node) split"])


def cp_text(fit: DecisionTree) -> str:
    used = sorted({str(name) for name, _, _ in _branches(fit).values()})
    risk, weight = fit.cart.nodes.risk[0], fit.cart.nodes.weight[0]
    return "\n\n".join(
        [
            f"{title(fit)}:\nrpart(formula = {fit.design.formula})",
            f"Variables actually used in tree construction:\n{', '.join(used) or 'none'}",
            f"Root node error: {figure(risk, 5)}/{figure(weight)} = {figure(risk / weight, 5)}",
            size_text(fit),
            fit.cptable.to_string(float_format=lambda value: f"{value:#.5g}"),
        ]
    )
