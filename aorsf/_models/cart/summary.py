"""A single tree node by node, as R's summary.rpart gives it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aorsf._display.html import tables_html
from aorsf._explain.rules import Rule
from aorsf._models.cart.by_row import node_counts, node_shares
from aorsf._models.cart.display import figure, list_nodes, rule_at, size_text, title
from aorsf._models.cart.rivals import Candidate, Rivals
from aorsf._runtime.arguments import check_names, number
lazy from aorsf._models.cart.model import DecisionTree

_SPLIT_COLUMNS = ["node", "role", "var", "split", "improve", "missing", "agree", "adj"]


def _direction(rule: Rule, is_falling: bool) -> str:
    """Say which rows go to the left son, which is the one with the lower outcome."""
    if rule.levels is not None:
        left, right = (",".join(map(str, side)) for side in rule.levels[:: -1 if is_falling else 1])
        return f"splits as {{{left}}} to the left, {{{right}}} to the right"
    is_reversed = (rule.coefficients or {})[rule.name] < 0
    return f"< {figure(rule.bound(True))} to the {'right' if is_falling != is_reversed else 'left'}"


def _split_rows(fit: DecisionTree, place: int, rivals: Rivals | None) -> Iterator[dict[str, Any]]:
    nodes, splits = fit.cart.nodes, fit.cart.splits
    primary, *surrogates = np.flatnonzero(splits.node == place).tolist()
    is_falling, column = bool(nodes.is_falling[place]), int(fit.cart.key[splits.start[primary]])
    found = rivals.at(place, column) if rivals else []
    n_missing = found[0].n_missing if found else np.nan
    own = Candidate(rule_at(fit, primary), is_falling, nodes.gain[place], n_missing)
    scale = nodes.risk[place] if fit.method == "anova" else 1.0
    for one in (own, *found[1:]):
        yield {
            "role": "primary" if one is own else "competing",
            "var": one.rule.name,
            "split": _direction(one.rule, one.is_falling),
            "improve": one.gain / scale,
            "missing": one.n_missing,
        }
    for k in surrogates:
        rule = rule_at(fit, k)
        yield {
            "role": "surrogate",
            "var": rule.name,
            "split": _direction(rule, is_falling),
            "agree": splits.agreement[k],
            "adj": splits.adjusted[k],
        }


def _prediction_lines(fit: DecisionTree, place: int, yval: Any) -> list[str]:
    nodes = fit.cart.nodes
    weight, risk, value = nodes.weight[place], nodes.risk[place], nodes.value[place]
    if fit.method == "anova":
        return [f"mean={figure(yval)}, MSE={figure(risk / weight)}"]
    counts = node_counts(fit)[place]
    if fit.cart.is_rate:
        rate = f"estimated rate={figure(yval)}, mean deviance={figure(risk / weight)}"
        return [f"events={figure(counts[0])}, {rate}"]
    share = node_shares(fit)[place]
    expected = risk / (share * nodes.weight[0])
    return [
        f"predicted class={yval}  expected loss={figure(expected)}  P(node) ={figure(share)}",
        f"  class counts: {' '.join(map(figure, counts))}",
        f" probabilities: {' '.join(f'{p:.3f}' for p in value)}",
    ]


def _split_lines(splits: pd.DataFrame) -> Iterator[str]:
    names, rules = splits["var"].map(str), splits["split"] + ","
    starts = names.str.ljust(names.str.len().max()) + " " + rules.str.ljust(rules.str.len().max())
    yield "Primary splits:"
    for k, (start, row) in enumerate(zip(starts, splits.to_dict("records"), strict=True)):
        if row["role"] != "surrogate":
            missing = "" if np.isnan(row["missing"]) else f", ({row['missing']:.0f} missing)"
            yield f"    {start} improve={figure(row['improve'])}{missing}"
            continue
        if splits["role"].iloc[k - 1] != "surrogate":
            yield "Surrogate splits:"
        yield f"    {start} agree={row['agree']:.3f}, adj={row['adj']:.3f}"


@dataclass(frozen=True, eq=False, repr=False)
class TreeSummary:
    """A tree's `cptable`, its `importance` in percent, its `nodes` and their `splits`."""

    heading: str
    cptable: pd.DataFrame
    importance: pd.Series
    nodes: pd.DataFrame
    splits: pd.DataFrame
    paragraphs: tuple[list[str], ...]  # For each node, a heading and its lines.

    def _tables(self) -> list[tuple[str, pd.DataFrame]]:
        percents = self.importance.round().astype(int)
        percents = percents[percents > 0].map(str)
        tables = [("Complexity table", self.cptable.map(figure))]
        return tables + [("Variable importance", percents.to_frame().T)] * bool(len(percents))

    def __repr__(self) -> str:
        tables = (f"{name}\n{table.to_string(index=False)}" for name, table in self._tables())
        return "\n\n".join([self.heading, *tables, *map("\n  ".join, self.paragraphs)])

    def _repr_html_(self) -> str:
        nodes = [(first, pd.DataFrame({"": lines})) for first, *lines in self.paragraphs]
        return tables_html(self._tables() + nodes, self.heading, left=[""])


def summarise(fit: DecisionTree, cp: float | None = None, **others: Any) -> TreeSummary:
    """Describe the nodes, down to those whose complexity is at most `cp`."""
    check_names(others, ("cp",), "summary")
    least, frame = -np.inf if cp is None else number("cp", cp, -1), fit.frame
    rivals = None if fit.training is None else Rivals(fit, fit.training)
    is_open = frame["complexity"] > least
    shown = [one for one in list_nodes(fit) if one[1] == 1 or is_open[one[1] // 2]]
    paragraphs, rows = [], []
    for place, k, _ in shown:
        heading, complexity = f"Node number {k}: {frame['n'][k]} observations", frame["complexity"]
        if not np.isnan(complexity[k]):
            heading += f",    complexity param={figure(complexity[k])}"
        lines = [heading, *_prediction_lines(fit, place, frame["yval"][k])]
        if is_open[k]:
            own = [{"node": k, **row} for row in _split_rows(fit, place, rivals)]
            sons = {"left": 2 * k, "right": 2 * k + 1}
            lines.append(" ".join(f"{s} son={j} ({frame['n'][j]} obs)" for s, j in sons.items()))
            lines += _split_lines(pd.DataFrame(own, columns=_SPLIT_COLUMNS))
            rows += own
        paragraphs.append(lines)
    importance = fit.variable_importance
    return TreeSummary(
        heading=f"{title(fit)}:\nrpart(formula = {fit.design.formula})\n{size_text(fit)}",
        cptable=fit.cptable.copy(),
        importance=100 * importance / importance.sum(),
        nodes=frame.loc[[k for _, k, _ in shown]],
        splits=pd.DataFrame(rows, columns=_SPLIT_COLUMNS),
        paragraphs=tuple(paragraphs),
    )
