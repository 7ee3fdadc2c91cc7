"""Grow a single tree, and its cross-validation."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.growing.axis import AxisRules, axis_workspaces, count_levels, rank_columns
from aorsf._base.growing.growth import new_bagging, new_sample
from aorsf._base.model import Model, fields_from
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.axis.surrogates import SurrogateNode, Surrogates, find_split_with_surrogates
from aorsf._core.jit import Floats, Ints
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.assembly import Assembly
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.workspace import grow_batch, make_room
from aorsf._design import Classes, Numeric, Training
from aorsf._design.ordering import order_rows
from aorsf._models.cart import tree as cart_tree
from aorsf._models.cart.tree import SAME_COMPLEXITY, CartTree, Nodes
from aorsf._runtime.threads import Workers

_MOST_EXHAUSTIVE = 16


@dataclass(frozen=True)
class CartControl:
    """The settings of `rpart`, as `rpart_control` returns them."""

    minsplit: int
    minbucket: int
    cp: float
    maxsurrogate: int
    xval: int | tuple[int, ...]  # A count, or each row's fold.
    maxdepth: int


def _losses(training: Training, rows: np.ndarray, value: Floats, nodes: np.ndarray) -> Floats:
    """Each row's squared error, or whether it is misclassified, at its node."""
    if isinstance(training.outcome, Classes):
        return 1.0 * (value.argmax(axis=1)[nodes] != training.outcome.codes[rows])
    assert isinstance(training.outcome, Numeric)
    return (training.outcome.values[rows] - value[nodes, 0]) ** 2


def _root_risk(training: Training) -> float:
    outcome, weights = training.outcome, training.weights
    if isinstance(outcome, Classes):
        return float(np.sort(np.bincount(outcome.codes, weights))[:-1].sum())
    assert isinstance(outcome, Numeric)
    return float(weights @ (outcome.values - np.average(outcome.values, weights=weights)) ** 2)


def _described(nodes: Nodes, training: Training, rows: np.ndarray, leaves: np.ndarray) -> Nodes:
    """Fill in each node's size, prediction and risk from the rows that grew it."""
    (n, width), child, outcome = nodes.value.shape, nodes.child, training.outcome
    weights, layers = training.weights[rows], cart_tree.splits_by_depth(child)

    def totals(own: np.ndarray) -> Floats:
        own = own.astype(float)
        for splits in reversed(layers):
            own[splits] += own[child[splits]] + own[child[splits] + 1]
        return own

    weight = totals(np.bincount(leaves, weights, n))
    if isinstance(outcome, Classes):
        cells = np.bincount(leaves * width + outcome.codes[rows], weights, n * width)
        by_class = totals(cells.reshape(n, width))
        value, risk = by_class / weight[:, None], np.sort(by_class)[:, :-1].sum(axis=1)
    else:
        assert isinstance(outcome, Numeric)
        origin = outcome.values[rows[0]]
        excess = totals(np.bincount(leaves, weights * (outcome.values[rows] - origin), n)) / weight
        value, parent = origin + excess[:, None], cart_tree.parents(child)[1:]
        within = np.bincount(leaves, weights * _losses(training, rows, value, leaves), n)
        between = np.bincount(parent, weight[1:] * (excess[1:] - excess[parent]) ** 2, n)
        risk = totals(within + between)
    n_rows = totals(np.bincount(leaves, minlength=n))
    return replace(nodes, n_rows=n_rows, weight=weight, value=value, risk=risk)


class _Grower:
    """Grows the tree without any one fold, from one sorted sample."""

    def __init__(self, model: Model, training: Training, control: CartControl, folds: Ints) -> None:
        self.model, self.training, self.control, self.folds = model, training, control, folds
        self.sample = new_sample(training, order_rows(training.outcome), folds)
        self.ranks = rank_columns(self.sample.x, model.workers)
        self.width, self.is_complete = self.sample.n_classes or 1, not np.isnan(training.x).any()
        self.root_risk = _root_risk(training)

    def _workspace(self, fold: int, least_risk: float) -> SurrogateNode:
        control, sample, n_levels = self.control, self.sample, count_levels(self.training.design)
        rules = AxisRules(
            leaf_min_rows=control.minbucket,
            split_min_rows=control.minsplit,
            max_depth=control.maxdepth,
            most_exhaustive=_MOST_EXHAUSTIVE,
            absent_is_missing=True,
        )
        # Each fold is one unit, in a stratum of its own.
        strata = [(1, int(k != fold)) for k in range(self.folds.max() + 1)]
        bagging = new_bagging(self.folds[:1], strata, False, np.zeros(1, np.int64))
        node = axis_workspaces(
            self.model.kind, sample, self.ranks, n_levels, bagging, rules, SurrogateNode
        )()
        node.surrogates = Surrogates(
            **{name: floats(sample.n_rows) for name in ("side", "projection")},
            **{name: floats(sample.n_columns) for name in ("agreement", "threshold", "sign")},
            **{name: floats(int(n_levels.max())) for name in ("level_left", "level_right")},
            find_primary=node.recipe.find_split,
            least_risk=least_risk,
            most=control.maxsurrogate,
            factors_only=self.is_complete and fold >= 0,
            rows=ints(sample.n_rows),
        )
        node.recipe.find_split = find_split_with_surrogates
        node.batch.extra_entries = 4 * sample.n_columns + int(n_levels.sum())
        make_room(node.batch, sample)
        return node

    def _leaves(self, tree: CartTree) -> np.ndarray:
        """Send every row down, and give its place among `tree.nodes`."""
        trees = cart_tree.as_trees(tree)
        model = replace(self.model, trees=trees)
        sums = Sums(model, self.training.x, choose_readout(model, "leaf"), ALL_ROWS, by_tree=True)
        reached = sums.add(Workers(1, False)).values().ravel().astype(int)
        return np.flatnonzero(tree.nodes.child == 0)[np.cumsum(trees.child == 0)[reached] - 1]

    def grow(self, fold: int) -> Generator[float, None, tuple[CartTree, np.ndarray]]:
        """Give the tree without `fold`, or with all for -1, and each row's leaf."""
        weights, rows = self.training.weights, np.flatnonzero(self.folds != fold)
        unit_risk = self.root_risk * (weights[rows].sum() / weights.sum())
        least_risk, grown = self.control.cp * unit_risk, Assembly(1)
        yield from grow_batch(self._workspace(fold, least_risk / weights.mean()), range(1), grown)
        tree = cart_tree.read_grown(grown.finish(), self.width)
        leaves = self._leaves(tree)
        nodes = _described(tree.nodes, self.training, rows, leaves[rows])
        complexity = cart_tree.weakest_links(nodes.child, nodes.risk / unit_risk, self.control.cp)
        nodes = replace(nodes, complexity=complexity, gain=nodes.gain * weights.mean())
        return replace(tree, nodes=nodes), leaves


def _held_out_losses(
    nodes: Nodes, training: Training, rows: np.ndarray, reached: np.ndarray
) -> Floats:
    """Sum the rows' losses, and their squares, at every node that they pass."""
    parent, sums = cart_tree.parents(nodes.child), np.zeros((2, len(nodes.child)))
    while len(rows):
        losses = _losses(training, rows, nodes.value, reached)
        for power in (1, 2):
            weighted = training.weights[rows] * losses**power
            sums[power - 1] += np.bincount(reached, weighted, len(parent))
        rows, reached = rows[reached > 0], parent[reached[reached > 0]]
    return sums


def _sum_over_leaves(nodes: Nodes, values: Floats, cps: Floats) -> Floats:
    """Sum the nodes' values over the leaves of the subtree at each of the falling `cps`."""
    stop = np.searchsorted(-(cps + SAME_COMPLEXITY), -nodes.complexity, side="right")
    first, n = np.append(stop, 0)[cart_tree.parents(nodes.child)], len(cps) + 1
    values = values * (first < stop)
    return np.cumsum(np.bincount(first, values, n) - np.bincount(stop, values, n))[:-1]


def _cptable(nodes: Nodes, cp: float, folds: list[tuple[Nodes, Floats]]) -> pd.DataFrame:
    strengths = np.sort(nodes.complexity[nodes.child > 0])[::-1]
    cps = np.append(strengths[np.diff(strengths, prepend=np.inf) < -SAME_COMPLEXITY], cp)
    n_leaves = _sum_over_leaves(nodes, np.ones(len(nodes.child)), cps)
    table = {
        "CP": cps,
        "nsplit": n_leaves.astype(int) - 1,
        "rel_error": np.maximum(_sum_over_leaves(nodes, nodes.risk, cps), 0) / nodes.risk[0],
    }
    if folds:
        between = np.sqrt(np.maximum(cps[1:], 0) * np.maximum(cps[:-1], 0))
        typical = np.append(10 * cps[0], np.where(cps[1:] < 0, cps[1:], between))
        loss, squares = (
            np.sum([_sum_over_leaves(fold, sums[k], typical) for fold, sums in folds], axis=0)
            for k in range(2)
        )
        table["xerror"] = np.maximum(loss, 0) / nodes.risk[0]
        table["xstd"] = np.sqrt(np.maximum(squares - loss**2 / nodes.weight[0], 0)) / nodes.risk[0]
    return pd.DataFrame(table, pd.RangeIndex(1, len(cps) + 1))


def fit_cart(
    training: Training, control: CartControl, folds: Ints, workers: Workers
) -> dict[str, Any]:
    """Give the fields of a `DecisionTree`. A single fold means no cross-validation."""
    shared = fields_from(training, workers)
    grower, n_folds = _Grower(Model(**shared), training, control, folds), int(folds.max()) + 1
    whole, held_out, tasks = [], {}, range(-1, n_folds if n_folds > 1 else 0)

    def work(queue: Iterator[int]) -> Iterator[float]:
        for fold in queue:
            tree, leaves = yield from grower.grow(fold)
            if fold < 0:
                whole.append(cart_tree.subtree(tree, control.cp))
            else:
                rows = np.flatnonzero(folds == fold)
                sums = _held_out_losses(tree.nodes, training, rows, leaves[rows])
                held_out[fold] = (tree.nodes, sums)

    workers.run("Growing trees", work, tasks, len(tasks))
    [tree] = whole
    table = _cptable(tree.nodes, control.cp, [held_out[fold] for fold in tasks[1:]])
    trees = cart_tree.as_trees(tree)
    return {**shared, "trees": trees, "control": control, "cart": tree, "cptable": table}
