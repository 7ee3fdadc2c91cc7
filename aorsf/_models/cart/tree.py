"""A single tree with every node's figures: its complexities, its subtrees and its `Trees`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aorsf._core.axis.surrogates import ADJUSTED, AGREEMENT, CUT, IS_FALLING, MAJORITY
from aorsf._core.jit import Floats, Ints
from aorsf._core.tree.trees import BY_LEVEL, LINEAR, Trees, runs

# Complexities, as shares of the root's risk, that are this close are equal on paper.
SAME_COMPLEXITY = 1e-13
_LEAST_RATE = 1e-300  # Stands for 0, whose log is not finite.


@dataclass(frozen=True)
class _Columns:
    def take(self, rows: np.ndarray) -> Self:
        present = {name: column for name, column in vars(self).items() if column is not None}
        return replace(self, **{name: column[rows] for name, column in present.items()})


@dataclass(frozen=True)
class Nodes(_Columns):
    """Parents come before their children, and siblings lie side by side."""

    child: Ints
    majority: Ints  # 0 if most of the observed weight goes left, or 1.
    is_falling: np.ndarray  # Whether the right child has the lower outcome.
    gain: Floats
    n_rows: Floats
    weight: Floats
    value: Floats  # Nodes x class shares, or the mean or rate.
    risk: Floats
    complexity: Floats  # As a share of the root's risk; -inf in a leaf.
    counts: Floats | None = None  # Nodes x the classes' weights, or the events.


@dataclass(frozen=True)
class Splits(_Columns):
    """Node by node, the primary split and then its surrogates, as in `Trees`."""

    node: Ints
    kind: np.ndarray
    start: Ints
    count: Ints
    cut: Floats
    agreement: Floats
    adjusted: Floats  # The share of the majority rule's errors that it avoids.

    @property
    def is_primary(self) -> np.ndarray:
        return np.diff(self.node, prepend=-1) != 0


@dataclass(frozen=True)
class CartTree:
    nodes: Nodes
    splits: Splits
    key: Ints
    value: Floats
    is_rate: bool = False  # The leaves of its `Trees` then hold logs, as a `Link` takes them.


def parents(child: Ints) -> np.ndarray:
    """The root's is -1."""
    parent, splits = np.full(len(child), -1), np.flatnonzero(child)
    parent[child[splits]] = parent[child[splits] + 1] = splits
    return parent


def splits_by_depth(child: Ints) -> list[np.ndarray]:
    layers, nodes = [], np.zeros(1, int)
    while len(nodes := nodes[child[nodes] > 0]):
        layers.append(nodes)
        nodes = np.concatenate([child[nodes], child[nodes] + 1])
    return layers


def branch_totals(child: Ints, own: np.ndarray) -> Floats:
    """Add to each node's own figures those of all the nodes below it."""
    totals = own.astype(float)
    for splits in reversed(splits_by_depth(child)):
        totals[splits] += totals[child[splits]] + totals[child[splits] + 1]
    return totals


def blank_nodes(child: Ints, n_outputs: int) -> Nodes:
    n, figures = len(child), ("gain", "n_rows", "weight", "risk", "complexity")
    zeros: dict[str, Any] = {name: np.zeros(n) for name in figures}
    return Nodes(
        child, np.zeros(n, np.int32), np.zeros(n, bool), value=np.zeros((n, n_outputs)), **zeros
    )


def read_grown(grown: Trees, n_outputs: int) -> CartTree:
    """Part the grower's entries into splits and notes. The nodes' figures are left at zero."""
    key, value, n = grown.key, grown.value, len(grown.child)
    by_start = np.argsort(grown.start)

    def owner(entries: np.ndarray) -> np.ndarray:
        return by_start[np.searchsorted(grown.start[by_start], entries, side="right") - 1]

    def by_node(note: int) -> np.ndarray:
        return np.bincount(owner(np.flatnonzero(key == note)), value[key == note], n)

    primary, surrogate = np.flatnonzero(grown.child), np.flatnonzero(key == ADJUSTED) + 1
    start, ones = np.append(grown.start[primary], surrogate).astype(np.int32), np.ones(len(primary))
    ends = np.sort(np.concatenate([np.flatnonzero(key < 0), grown.start, [len(key)]]))
    cuts = grown.cut[primary]
    cuts = np.where(grown.kind[primary] == LINEAR, np.nextafter(cuts, -np.inf), cuts)
    splits = Splits(
        node=owner(start),
        kind=np.where(np.isnan(value[start]), BY_LEVEL, LINEAR),
        start=start,
        count=ends[np.searchsorted(ends, start, side="right")] - start,
        cut=np.append(cuts, value[key == CUT]),
        agreement=np.append(ones, value[key == AGREEMENT]),
        adjusted=np.append(ones, value[key == ADJUSTED]),
    )
    nodes = replace(
        blank_nodes(grown.child, n_outputs),
        majority=(by_node(MAJORITY) > 0).astype(np.int32),
        is_falling=by_node(IS_FALLING) > 0,
        gain=grown.gain,
    )
    return CartTree(nodes, splits.take(np.lexsort((start, splits.node))), key, value)


def as_trees(tree: CartTree) -> Trees:
    """Chain each split to its surrogates by `missing`, and the last to the majority child."""
    nodes, splits, is_primary = tree.nodes, tree.splits, tree.splits.is_primary
    n, leaves = len(nodes.child), np.flatnonzero(nodes.child == 0)
    owner = np.append(np.arange(n), splits.node[~is_primary])
    # Surrogates follow their node and its sibling, so that links point forward.
    order = np.argsort((owner + 1) // 2, kind="stable")
    place, owner = np.argsort(order), owner[order]
    at = place[np.where(is_primary, splits.node, n - 1 + np.cumsum(~is_primary))]
    left = place[nodes.child[splits.node]]
    is_last, width = np.roll(is_primary, -1), nodes.value.shape[1]

    def column(of_splits: np.ndarray, of_leaves: np.ndarray | int = 0) -> np.ndarray:
        values = np.zeros(len(owner), of_splits.dtype)
        values[at], values[place[leaves]] = of_splits, of_leaves
        return values

    entries, first = runs(splits.start, splits.count)
    values = nodes.value[leaves]
    if tree.is_rate:
        values = np.log(np.maximum(values, _LEAST_RATE))
    return Trees(
        first_node=[0, len(owner)],
        first_entry=[0, len(entries) + width * len(leaves)],
        child=column(left),
        missing=column(np.where(is_last, left + nodes.majority[splits.node], np.roll(at, -1))),
        kind=column(splits.kind),
        start=column(first, len(entries) + width * np.arange(len(leaves))),
        count=column(splits.count, width),
        cut=column(splits.cut),
        size=nodes.weight[owner],
        gain=column(nodes.gain[splits.node] * splits.adjusted),
        key=np.append(tree.key[entries], np.tile(np.arange(width), len(leaves))),
        value=np.append(tree.value[entries], values),
    )


def leaf_places(tree: CartTree, trees: Trees, numbers: np.ndarray) -> np.ndarray:
    """Turn leaves' numbers in the tree's `Trees` into their places among `tree.nodes`."""
    return np.flatnonzero(tree.nodes.child == 0)[np.cumsum(trees.child == 0)[numbers] - 1]


def weakest_links(child: Ints, risk: Floats, cp: float) -> Floats:
    """Give each split the risk that its branch saves per split.

    Children that save less are counted as leaves, the weaker first. No split outlasts its
    parent, and one that `cp` removes gets -inf.
    """
    complexity, layers = np.full(len(child), -np.inf), splits_by_depth(child)
    saved, n_splits = np.zeros((2, len(child)))
    for nodes in reversed(layers):
        left, right = child[nodes], child[nodes] + 1
        total, count = risk[nodes] - risk[left] - risk[right], np.ones(len(nodes))
        total = total + saved[left] + saved[right]
        count = count + n_splits[left] + n_splits[right]
        weaker = np.where(complexity[left] < complexity[right], left, right)
        for side in (weaker, left + right - weaker):
            collapses = total / count > complexity[side] + SAME_COMPLEXITY
            total, count = total - collapses * saved[side], count - collapses * n_splits[side]
        strength = total / count
        stays = strength > cp + SAME_COMPLEXITY
        complexity[nodes] = np.where(stays, strength, -np.inf)
        saved[nodes], n_splits[nodes] = stays * total, stays * count
    for nodes in layers:
        for side in (child[nodes], child[nodes] + 1):
            complexity[side] = np.minimum(complexity[side], complexity[nodes])
    return complexity


def subtree(tree: CartTree, cp: float) -> CartTree:
    """Collapse every split whose complexity is at most `cp`."""
    nodes = tree.nodes
    stays = nodes.complexity > cp + SAME_COMPLEXITY
    is_kept = np.append(stays, True)[parents(nodes.child)]
    number = (np.cumsum(is_kept) - 1).astype(np.int32)
    nodes = replace(
        nodes,
        child=number[nodes.child] * stays,
        complexity=np.where(stays, nodes.complexity, -np.inf),
    )
    splits = replace(tree.splits, node=number[tree.splits.node]).take(stays[tree.splits.node])
    return replace(tree, nodes=nodes.take(is_kept), splits=splits)
