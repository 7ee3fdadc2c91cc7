"""The splits that came close to a node's own. They are searched for only when asked for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aorsf._core.axis.scans import TIED
from aorsf._core.axis.surrogates import IS_FALLING, MAJORITY, find_split_with_surrogates
from aorsf._core.tree.trees import LINEAR
from aorsf._design import Training
from aorsf._explain.rules import Rule, read_rule
from aorsf._models.cart.growing import Grower, reach_leaves
from aorsf._models.cart.methods import choose_method
from aorsf._models.cart.tree import parents
lazy from aorsf._models.cart.model import DecisionTree


class Candidate(NamedTuple):
    rule: Rule
    is_falling: bool
    gain: float
    n_missing: float


class Rivals:
    """Runs the grower's own search on a node's rows, one column at a time."""

    def __init__(self, fit: DecisionTree, training: Training) -> None:
        method, one_fold = choose_method(training, fit.rules), np.zeros(fit.n_obs, np.int32)
        self._grower = Grower(fit, method, replace(fit.control, maxsurrogate=0), one_fold)
        self._leaves = reach_leaves(fit, fit.cart, training.x)[self._grower.order]
        self._fit, self._node = fit, self._grower.workspace(-1, -np.inf)
        self._node.axis.mtry, self._node.bag.weight = 1, self._grower.sample.weight
        self._mean_weight, self._parent = training.weights.mean(), parents(fit.cart.nodes.child)

    def _rows(self, place: int) -> np.ndarray:
        is_below = np.arange(len(self._parent)) == place
        for other in range(place + 1, len(is_below)):
            is_below[other] = is_below[self._parent[other]]
        return np.flatnonzero(is_below[self._leaves])

    def _best_split(self, rows: np.ndarray, column: int) -> Candidate | None:
        node, out = self._node, self._node.batch.out
        node.column_pool[0] = column
        if not find_split_with_surrogates(node):
            return None
        keys, values = out.key[: node.n_written], out.value[: node.n_written]
        own = slice(int((keys == MAJORITY).argmax()))
        cut = np.nextafter(node.cut, -np.inf) if node.kind == LINEAR else node.cut
        return Candidate(
            read_rule(self._fit.design, node.kind, keys[own], values[own], cut),
            bool(values[keys == IS_FALLING][0]),
            node.gain * self._mean_weight,
            np.isnan(self._grower.sample.x[rows, column]).sum(),
        )

    def at(self, place: int, primary: int) -> list[Candidate]:
        """Give the split on the `primary` column, and then the runners-up from the best down."""
        node, rows = self._node, self._rows(place)
        node.bag.order[: len(rows)], node.n_rows = rows, len(rows)
        self._grower.kind.open_node(node)
        found = {k: self._best_split(rows, k) for k in range(self._grower.sample.n_columns)}
        first = found.pop(primary)
        if first is None:
            return []
        # Rounding keeps gains that are equal on paper in column order.
        others = sorted(
            filter(None, found.values()), key=lambda one: -round(one.gain / first.gain / TIED)
        )
        return [first, *others[: self._fit.control.maxcompete]]
