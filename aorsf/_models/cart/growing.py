"""Grow a single tree, and its cross-validation."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.folds import assign_folds
from aorsf._base.growing.axis import AxisRules, axis_workspaces, count_levels, rank_columns
from aorsf._base.growing.growth import count_units, new_bagging, new_sample, sampling_units
from aorsf._base.model import Model, fields_from
from aorsf._base.outcomes import OUTCOMES
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.axis.surrogates import SurrogateNode, Surrogates, find_split_with_surrogates
from aorsf._core.jit import Floats, Ints
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.assembly import Assembly
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.workspace import grow_batch, make_room
from aorsf._design import Training
from aorsf._design.ordering import order_rows
from aorsf._models.cart import tree as cart_tree
from aorsf._models.cart.control import CartControl
from aorsf._models.cart.methods import Method, choose_method
from aorsf._models.cart.parms import Parms
from aorsf._models.cart.tree import SAME_COMPLEXITY, CartTree, Nodes
from aorsf._runtime.arguments import listing
from aorsf._runtime.threads import Workers

_MOST_EXHAUSTIVE = 16


def choose_folds(xval: int | tuple[int, ...], training: Training, seed: int) -> Ints:
    """Give each row's fold, with a subject's rows in one."""
    units, n_units = sampling_units(training), count_units(training)
    if isinstance(xval, int):
        return assign_folds(n_units, min(max(xval, 1), n_units), seed)[units].astype(np.int32)
    labels, n_given = np.array(xval), len(training.source.index)
    if len(labels) not in (len(units), n_given):
        raise ValueError(f"xval must label each of the {n_given} rows, not {len(labels)}.")
    labels = labels if len(labels) == len(units) else labels[training.source.kept]
    if training.subjects is not None:
        of_subject = np.empty(n_units, int)
        of_subject[units] = labels
        if len(parted := np.unique(units[of_subject[units] != labels])):
            raise ValueError(
                "xval must keep each subject's rows in one fold, but it parts those of "
                f"{listing(training.subjects.labels[parted].tolist())}."
            )
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def _described(nodes: Nodes, method: Method, rows: np.ndarray, leaves: np.ndarray) -> Nodes:
    """Fill in each node's size, prediction and risk from the rows that grew it."""
    n_rows, weight = (
        cart_tree.branch_totals(nodes.child, np.bincount(leaves, each, len(nodes.child)))
        for each in (None, method.weights[rows])
    )
    return method.described(replace(nodes, n_rows=n_rows, weight=weight), rows, leaves)


def reach_leaves(model: Model, tree: CartTree, x: Floats) -> np.ndarray:
    """Send every row down, and give its place among `tree.nodes`."""
    trees = cart_tree.as_trees(tree)
    model = replace(model, trees=trees)
    sums = Sums(model, x, choose_readout(model, "leaf"), ALL_ROWS, by_tree=True)
    reached = sums.add(Workers(1, False)).values().ravel().astype(int)
    return cart_tree.leaf_places(tree, trees, reached)


class Grower:
    """Grows the tree without any one fold, from one sorted sample."""

    def __init__(self, model: Model, method: Method, control: CartControl, folds: Ints) -> None:
        training, rows = method.searched, np.arange(len(folds))
        self.model, self.training, self.control, self.folds = model, training, control, folds
        self.method, self.kind = method, OUTCOMES[training.outcome.tree_type]
        ordering = order_rows(training.outcome)
        self.sample, self.order = new_sample(training, ordering, folds), ordering.rows
        self.ranks = rank_columns(self.sample.x, model.workers)
        self.is_complete = not np.isnan(training.x).any()
        root = cart_tree.blank_nodes(np.zeros(1, np.int32), method.width)
        self.root_risk = float(_described(root, method, rows, np.zeros_like(rows)).risk[0])

    def workspace(self, fold: int, least_risk: float) -> SurrogateNode:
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
            self.kind, sample, self.ranks, n_levels, bagging, rules, SurrogateNode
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
        self.method.set_rule(node, self.order)
        node.batch.extra_entries = 4 * sample.n_columns + int(n_levels.sum())
        make_room(node.batch, sample)
        return node

    def grow(self, fold: int) -> Generator[float, None, tuple[CartTree, np.ndarray]]:
        """Give the tree without `fold`, or with all for -1, and each row's leaf."""
        weights, rows = self.training.weights, np.flatnonzero(self.folds != fold)
        unit_risk = self.root_risk * (weights[rows].sum() / weights.sum())
        least_risk, grown = self.control.cp * unit_risk, Assembly(1)
        yield from grow_batch(self.workspace(fold, least_risk / weights.mean()), range(1), grown)
        tree = cart_tree.read_grown(grown.finish(), self.method.width)
        leaves = reach_leaves(self.model, tree, self.training.x)
        nodes = _described(tree.nodes, self.method, rows, leaves[rows])
        complexity = cart_tree.weakest_links(nodes.child, nodes.risk / unit_risk, self.control.cp)
        nodes = replace(nodes, complexity=complexity, gain=nodes.gain * weights.mean())
        return replace(tree, nodes=nodes, is_rate=self.method.is_rate), leaves


def _held_out_losses(nodes: Nodes, method: Method, rows: np.ndarray, reached: np.ndarray) -> Floats:
    """Sum the rows' losses, and their squares, at every node that they pass."""
    parent, sums = cart_tree.parents(nodes.child), np.zeros((2, len(nodes.child)))
    while len(rows):
        losses = method.losses(nodes, rows, reached)
        for power in (1, 2):
            weighted = method.weights[rows] * losses**power
            sums[power - 1] += np.bincount(reached, weighted, len(parent))
        rows, reached = rows[reached > 0], parent[reached[reached > 0]]
    return sums


def _sum_over_leaves(nodes: Nodes, values: Floats, cps: Floats) -> Floats:
    """Sum the nodes' values over the leaves of the subtree at each of the falling `cps`."""
    stop = np.searchsorted(-(cps + SAME_COMPLEXITY), -nodes.complexity, side="right")
    first, n = np.append(stop, 0)[cart_tree.parents(nodes.child)], len(cps) + 1
    if (is_infinite := np.isinf(values)).any():
        finite = _sum_over_leaves(nodes, np.where(is_infinite, 0.0, values), cps)
        return np.where(_sum_over_leaves(nodes, 1.0 * is_infinite, cps) > 0, np.inf, finite)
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
        spread = squares - np.where(np.isinf(loss), np.nan, loss) ** 2 / nodes.weight[0]
        table["xstd"] = np.sqrt(np.maximum(spread, 0)) / nodes.risk[0]
    return pd.DataFrame(table, pd.RangeIndex(1, len(cps) + 1))


def fit_cart(
    training: Training, control: CartControl, parms: Parms, folds: Ints, workers: Workers
) -> dict[str, Any]:
    """Give the fields of a `DecisionTree`. A single fold means no cross-validation."""
    shared, method = fields_from(training, workers), choose_method(training, parms)
    shared["response"] = replace(shared["response"], loss=parms.loss)
    grower, n_folds = Grower(Model(**shared), method, control, folds), int(folds.max()) + 1
    if grower.root_risk <= 0 and (method.is_rate or parms.loss is not None):
        raise ValueError(
            "The root has no risk to reduce: one prediction fits every row at no loss."
        )
    whole, held_out, tasks = [], {}, range(-1, n_folds if n_folds > 1 else 0)

    def work(queue: Iterator[int]) -> Iterator[float]:
        for fold in queue:
            tree, leaves = yield from grower.grow(fold)
            if fold < 0:
                whole.append(cart_tree.subtree(tree, control.cp))
            else:
                rows = np.flatnonzero(folds == fold)
                sums = _held_out_losses(tree.nodes, method, rows, leaves[rows])
                held_out[fold] = (tree.nodes, sums)

    workers.run("Growing trees", work, tasks, len(tasks))
    [tree] = whole
    table = _cptable(tree.nodes, control.cp, [held_out[fold] for fold in tasks[1:]])
    trees = cart_tree.as_trees(tree)
    settings = {"control": control, "rules": parms, "baseline": method.baseline}
    return {**shared, **settings, "trees": trees, "cart": tree, "cptable": table}
