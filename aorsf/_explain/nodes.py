"""One tree as a data frame."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, trees_of
from aorsf._base.predicting.readout import Readout, choose_readout
from aorsf._base.response import cheapest_class
from aorsf._core.jit import Floats
from aorsf._core.tree.trees import count_trees
from aorsf._design.columns import level_names
from aorsf._design.formula.syntax import deparse
from aorsf._display.style import caption, plain
from aorsf._explain.rules import Rule, read_rule
from aorsf._runtime.arguments import flag, public, whole_number


class _Tree:
    def __init__(self, fit: Model, number: int) -> None:
        trees, self.design = trees_of(fit), fit.design
        self.levels = level_names(fit.design.columns)
        nodes = slice(*trees.first_node[number : number + 2])
        self.child, self.missing, self.kind, self.start, self.count, self.cut, self.size = (
            getattr(trees, name)[nodes]
            for name in ("child", "missing", "kind", "start", "count", "cut", "size")
        )
        entries = slice(*trees.first_entry[number : number + 2])
        self.key, self.value = trees.key[entries], trees.value[entries]
        # A surrogate is a split that `missing` leads to, and that has the same children.
        self.has_surrogate = (self.missing > 0) & (self.child[self.missing] == self.child)
        self.is_shown = np.ones(len(self.child), bool)
        self.is_shown[self.missing[self.has_surrogate]] = False
        self.splits = np.flatnonzero(self.is_shown & (self.child > 0)).tolist()

    def entries(self, node: int) -> tuple[np.ndarray, Floats]:
        run = slice(self.start[node], self.start[node] + self.count[node])
        return self.key[run], self.value[run]

    def rule(self, node: int) -> Rule:
        return read_rule(
            self.design, self.kind[node], *self.entries(node), self.cut[node], self.levels
        )

    def chain(self, node: int) -> list[int]:
        """List a split and then its surrogates."""
        chain = [node]
        while self.has_surrogate[chain[-1]]:
            chain.append(self.missing[chain[-1]])
        return chain

    def children(self, node: int) -> slice:
        left = self.child[node]
        return slice(left, left + 2 + (self.missing[node] == left + 2))

    def parents_and_depths(self) -> tuple[np.ndarray, np.ndarray]:
        parent, depth = np.full(len(self.child), -1), np.zeros(len(self.child), int)
        for node in self.splits:
            children = self.children(node)
            parent[children], depth[children] = node, depth[node] + 1
        return parent, depth

    def predictions(self, readout: Readout, output: int) -> Floats:
        """`output` is the class that a boosted tree steps."""
        leaf, values = readout.new_leaf(), np.zeros((len(self.child), readout.leaf_width))
        for node in np.flatnonzero(self.child == 0).tolist():
            key, value = self.entries(node)
            leaf.update(key=key, value=value, count=len(key))
            readout.reader(leaf)
            values[node] = leaf.out[: readout.leaf_width]
        if readout.link and readout.pred_type != "link":
            values = readout.finish(values[:, None], np.ones(len(values), np.int32))[:, 0]
        for node in self.splits[::-1]:
            children = self.children(node)
            values[node] = self.size[children] @ values[children] / self.size[children].sum()
        return values if readout.link is None else values[:, [output]]


def _split_columns(nodes: _Tree, is_strict: bool) -> dict[str, Any]:
    texts, coefficients, levels, surrogates = np.full((4, len(nodes.child)), None)
    cuts, missing = np.full(len(nodes.child), np.nan), np.zeros(len(nodes.child), int)
    for node in nodes.splits:
        rule, chain = nodes.rule(node), nodes.chain(node)
        texts[node], coefficients[node] = rule.text(is_strict), rule.coefficients
        cuts[node], levels[node] = rule.cut, rule.levels and rule.levels[0]
        surrogates[node] = [nodes.rule(other).text(is_strict) for other in chain[1:]]
        missing[node] = nodes.missing[chain[-1]]
    columns = {
        "split": pd.Series(texts, dtype=object),
        "coefficients": coefficients,
        "cut": cuts,
        "levels_left": levels,
    }
    if missing.any():
        columns["missing"] = _numbers(missing, missing > 0)
    if nodes.has_surrogate.any():
        columns["surrogates"] = surrogates
    return columns


def _numbers(values: np.ndarray, present: np.ndarray) -> Any:
    return pd.arrays.IntegerArray(values.astype(np.int64), ~present)


def risk_label(fit: Model, horizon: Any) -> str:
    """The time's own name or label is all that a model knows of its unit."""
    response, time = fit.response, deparse(fit.design.parsed.outcome[0])
    of_cause = f" of {response.causes[response.cause]}" if response.causes else ""
    return f"Risk{of_cause} at {caption(time, fit.design.captions)} = {plain(horizon)}"


def _prediction_columns(
    fit: Model, readout: Readout, values: Floats, output: int
) -> tuple[dict[str, Any], str]:
    classes, link = readout.response.classes, readout.link
    if link is not None and readout.pred_type == "link":
        label = "Step in the score"
        if classes is not None and len(link.start) > 1:
            label += f" of {classes.categories[link.present][output]}"
        return {"prediction": values[:, 0]}, label
    if classes is not None:
        shares = {f"prob_{label}": values[:, k] for k, label in enumerate(classes.categories)}
        codes = cheapest_class(values, readout.response.loss)
        return {"prediction": pd.Categorical.from_codes(codes, dtype=classes), **shares}, "Class"
    if readout.columns is None:
        if readout.response.kind.is_ratio:
            return {"prediction": values[:, 0] / values[:, 1]}, "Effect"
        return {"prediction": values[:, 0]}, "Rate" if link else "Mean"
    label = risk_label(fit, readout.columns[0])
    return {"prediction": readout.by_column(values)[:, 0]}, label


@public
def tree(fit: Model, i: int = 0, pred_horizon: Any = None, *, cause: Any = None) -> pd.DataFrame:
    """Show one tree's nodes.

    A row goes left when the sum of its values times the ``coefficients`` is at most ``cut``.
    Values are in the variables' own units: a factor's level, such as ``sex_f``, is 0 or 1, and
    an ordered factor counts its levels from 1. A missing value counts as 0, and makes
    ``is.na(name)`` 1. An axis split on one factor sends ``levels_left`` left.

    Parameters
    ----------
    fit : model
        A fitted model.
    i : int
        The tree, counted from 0. A multinomial `gbm` has a tree for each class in each round.
    pred_horizon : number or timedelta, optional
        The time of a survival tree's risks; by default the fit's first.
    cause : optional
        With competing risks, whose cumulative incidence the risk is; by default the fit's.

    Returns
    -------
    DataFrame
        Indexed by ``node``, the number that ``pred_type="leaf"`` reports; the root is 0. It has
        ``parent``, ``left``, ``right``, ``depth``, ``split`` (the rule, rounded for reading),
        ``coefficients``, ``cut``, ``levels_left``, ``size`` (in-bag weight), ``prediction`` and,
        for classes, each ``prob_<class>``. A split's prediction is its leaves' mean, weighted by
        size; a `gbm` predicts steps on the link scale. Where axis splits route gaps,
        ``missing`` is the child for a row that neither the split nor its ``surrogates`` can place.

    Examples
    --------
    >>> from aorsf import orsf, penguins
    >>> fit = orsf(penguins, "species ~ bill_length_mm + flipper_length_mm", n_tree=5)
    >>> sorted(fit.tree(0).loc[0, "coefficients"])
    ['bill_length_mm', 'flipper_length_mm']
    """
    trees_of(fit)
    fit = fit.for_cause(cause).with_all_trees()
    i = whole_number("i", i, 0, count_trees(trees_of(fit)) - 1)
    if np.size(pred_horizon) > 1:
        raise ValueError("A tree's table has one pred_horizon.")
    nodes, link = _Tree(fit, i), fit.link()
    readout = choose_readout(
        fit, "link" if link and fit.link_type == "link" else None, pred_horizon
    )
    output, is_split = i % len(link.start) if link else 0, nodes.child > 0
    parent, depth = nodes.parents_and_depths()
    predictions, label = _prediction_columns(
        fit, readout, nodes.predictions(readout, output), output
    )
    table = pd.DataFrame(
        {
            "parent": _numbers(parent, parent >= 0),
            "left": _numbers(nodes.child, is_split),
            "right": _numbers(nodes.child + 1, is_split),
            "depth": depth,
            **_split_columns(nodes, fit.cuts_are_strict),
            "size": nodes.size,
            **predictions,
        }
    ).rename_axis("node")
    table = table.take(np.flatnonzero(nodes.is_shown))
    table.attrs["prediction"] = label
    return table


@public
def treesize(fit: Model, terminal: bool = True) -> pd.Series:
    """Count each tree's leaves.

    Parameters
    ----------
    fit : model
    terminal : bool
        False counts all the nodes.

    Examples
    --------
    >>> from aorsf import penguins, random_forest, treesize
    >>> treesize(random_forest(penguins, "species ~ .", ntree=3, maxnodes=4, seed=1)).tolist()
    [4, 4, 4]
    """
    trees = trees_of(fit)
    counts = (trees.child == 0) | (not flag("terminal", terminal))
    return pd.Series(np.add.reduceat(1 * counts, trees.first_node[:-1]), name="size")
