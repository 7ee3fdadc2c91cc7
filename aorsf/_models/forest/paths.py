"""An axis forest's leaves as sets of signed features, and the rows that reach them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from aorsf._base.model import Model, trees_of
from aorsf._base.outcomes import OUTCOMES
from aorsf._core.explain.intersections import Sets
from aorsf._core.explain.paths import Tracing, Visits, list_visits, trace_paths
from aorsf._core.jit import Floats, Ints, Longs
from aorsf._core.tree.trees import (
    BY_LEVEL,
    Trees,
    count_trees,
    first_entries,
    largest_tree,
    tree_of_nodes,
)
from aorsf._core.tree.workspace import new_walk
from aorsf._design import Design
from aorsf._models.forest.settings import one_each
from aorsf._runtime.arguments import flag
from aorsf._runtime.threads import Workers, batches

_CELLS_PER_CALL = 500_000


@dataclass(frozen=True, eq=False)
class Features:
    """What each side of a split on each column is called."""

    item_of: Ints  # Low and high side x columns.
    names: tuple[str, ...]  # By item.

    @classmethod
    def of(cls, design: Design, groups: Any, signed: Any) -> Self:
        labels = [column.name for column in design.columns]
        if groups is not None:
            labels = one_each("varnames_grp", groups, labels, "predictor")
        places = {name: place for place, name in enumerate(dict.fromkeys(map(str, labels)))}
        low = np.array([places[str(label)] for label in labels], np.int32)
        if not flag("signed", signed):
            return cls(np.array([low, low]), tuple(places))
        # Three or more unordered levels have no low and high side.
        has_sign = np.ones(len(places), bool)
        has_sign[low[[len(column.levels or ()) > 2 for column in design.columns]]] = False
        names = [name + "-" * bool(sign) for name, sign in zip(places, has_sign, strict=True)]
        high = low + len(places) * has_sign[low]
        return cls(np.array([low, high], np.int32), (*names, *(f"{name}+" for name in places)))

    def join(self, items: Iterable[int]) -> str:
        return "_".join(sorted(self.names[item] for item in items))


@dataclass(frozen=True, eq=False)
class Paths:
    """Nodes count from the forest's first."""

    tree_of: Ints  # By node.
    parent: Longs
    leaves: Longs
    sets: Sets  # The items on each leaf's path.
    steps: Longs  # For each of those, the node that its first split led to.


def check_has_sides(tree_type: str, function: str) -> None:
    if OUTCOMES[tree_type].has_events:
        raise ValueError(f"{function}() is for classification and regression, not {tree_type}.")


def read_paths(trees: Trees, features: Features, first_split: bool, workers: Workers) -> Paths:
    n_nodes, longest, tree_of = len(trees.child), largest_tree(trees), tree_of_nodes(trees)
    splits, leaves = np.flatnonzero(trees.child), np.flatnonzero(trees.child == 0)
    left = trees.first_node[tree_of[splits]] + trees.child[splits]
    entries = first_entries(trees)[splits]
    # A factor's low side is the one that its first level takes.
    is_swapped = (trees.kind[splits] == BY_LEVEL) & (trees.value[entries + 1] > 0)
    parent, (column, item) = np.full(n_nodes, -1), np.zeros((2, n_nodes), np.int32)
    for side in (0, 1):
        parent[left + side], column[left + side] = splits, trees.key[entries]
        item[left + side] = features.item_of[side ^ is_swapped, trees.key[entries]]
    tracing = Tracing(
        parent=parent,
        column=column,
        item=item,
        first_split=first_split,
        leaves=leaves,
        n_leaves=len(leaves),
        last_seen=np.full(features.item_of.shape[1], -1),
        path=np.empty(longest, np.int64),
        room=_CELLS_PER_CALL,
        steps=np.empty(_CELLS_PER_CALL + longest, np.int64),
        n_steps=np.empty(len(leaves), np.int32),
    )
    pieces = []

    def work(_: Iterator[int]) -> Iterator[float]:
        while (before := tracing.n_traced) < len(leaves):
            pieces.append(tracing.steps[: int(trace_paths(tracing))].copy())
            yield tracing.n_traced - before

    workers.run("Reading paths", work, [0], len(leaves))
    steps = np.concatenate(pieces)
    return Paths(tree_of, parent, leaves, new_sets(tracing.n_steps, item[steps]), steps)


def leaf_predictions(fit: Model, paths: Paths) -> Floats | Ints:
    """Give each leaf's mean, or the place of its heaviest class, the first on ties."""
    trees = trees_of(fit)
    first = first_entries(trees)[paths.leaves]
    if not fit.kind.has_classes:
        return trees.value[first]
    best, counts = first, trees.count[paths.leaves]
    for place in range(1, counts.max()):
        other = first + np.minimum(place, counts - 1)
        best = np.where(trees.value[other] > trees.value[best], other, best)
    return trees.key[best]


def visit_leaves(fit: Model, x: Floats, selection: int, workers: Workers) -> tuple[Ints, Ints]:
    """Pair each row with its leaf in each selected tree; leaves count as in `Paths.leaves`."""
    trees = trees_of(fit)
    leaf_at = np.cumsum(trees.child == 0, dtype=np.int32) - 1

    def visit(some: range) -> Ints:
        pairs = np.empty((2, len(some) * len(x)), np.int32)
        visits = Visits(
            walk=new_walk(trees, x, len(x), selection, fit.in_bag),
            n_rows=len(x),
            first_tree=some.start,
            stop_tree=some.stop,
            leaf_at=leaf_at,
            rows=pairs[0],
            leaves=pairs[1],
        )
        return pairs[:, : int(list_visits(visits))].copy()

    tasks = batches(0, count_trees(trees), _CELLS_PER_CALL // max(len(x), 1))
    rows, leaves = np.concatenate(workers.map("Reading leaves", visit, tasks), axis=1)
    return rows, leaves


def new_sets(sizes: Ints | Longs, items: Ints) -> Sets:
    return Sets(count=len(sizes), first=np.concatenate([[0], np.cumsum(sizes)]), items=items)
