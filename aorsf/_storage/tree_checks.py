"""Check everything in a tree that a kernel uses as an index. `Trees` describes the format."""

from typing import Any

import numpy as np

from aorsf._base.growing.axis import count_levels
from aorsf._base.model import Model
from aorsf._base.response import Response
from aorsf._core.jit import Floats, Ints
from aorsf._core.tree.trees import (
    BY_LEVEL,
    ENTRY_FIELDS,
    LINEAR,
    MIXED,
    NODE_FIELDS,
    Trees,
    first_entries,
    runs,
    tree_of_nodes,
)
from aorsf._storage.archive import require

LARGEST_RATE = 1e100  # Sums and products of these stay finite, so leaves can be ranked.
_WHOLE = 1 + 1e-6  # A share, with room for rounding.


def within(values: np.ndarray, least: float, most: float) -> bool:
    """NaN is not within any limits."""
    return values.size == 0 or bool(least <= values.min() and values.max() <= most)


def require_shape(name: str, array: Any, *shape: int) -> None:
    require(array.shape == shape, f"{name} has the shape {array.shape}, not {shape}")


def _check_layout(trees: Trees) -> None:
    n_offsets = trees.first_node.size
    require(n_offsets > 1, "there are no trees")
    for name, members, least in (("first_node", NODE_FIELDS, 1), ("first_entry", ENTRY_FIELDS, 0)):
        offsets = getattr(trees, name)
        require_shape(name, offsets, n_offsets)
        require(offsets[0] == 0 and within(np.diff(offsets), least, 2**31 - 1), f"{name} is wrong")
        for member in members:
            require_shape(f"the trees' {member}", getattr(trees, member), offsets[-1])


def check_one_parent(children: list[Any], n_nodes: int) -> None:
    claimed = np.concatenate(children)
    require(
        within(claimed, 0, n_nodes - 1) and within(np.bincount(claimed, minlength=n_nodes), 1, 1),
        "a node does not have exactly one parent",
    )


def _check_links(trees: Trees, splits: np.ndarray, tree_of: np.ndarray) -> None:
    root, stop = trees.first_node[tree_of], trees.first_node[tree_of + 1]
    left, missing = root + trees.child[splits], root + trees.missing[splits]
    require(((splits < left) & (left + 1 < stop)).all(), "a link leads back or out of its tree")
    if not trees.missing.any():
        return check_one_parent([trees.first_node[:-1], left, left + 1], len(trees.child))
    is_linked = np.count_nonzero(trees.missing) == len(splits)
    require(
        is_linked and ((splits < missing) & (missing < stop)).all(),
        "a link for missing values is wrong",
    )
    to_surrogate = trees.child[missing] == trees.child[splits]  # It shares its split's children.
    own = left[~np.isin(splits, missing[to_surrogate])]
    others = missing[(missing < left) | (missing > left + 1)]
    check_one_parent([trees.first_node[:-1], own, own + 1, others], len(trees.child))


def _rises(keys: np.ndarray, begins: np.ndarray, least_step: int) -> bool:
    is_in_order = np.ones(len(keys) + 1, bool)
    is_in_order[1:-1] = np.diff(keys) >= least_step
    is_in_order[begins] = True
    return bool(is_in_order.all())


def _check_levels(trees: Trees, first: np.ndarray, counts: np.ndarray, stops: Ints) -> None:
    entries, begins = runs(first, counts)
    levels = trees.key[entries]
    require(
        ((levels >= 0) & (levels < stops.repeat(counts))).all(),
        "a split names a level that does not exist",
    )
    require(_rises(levels, begins, 1), "a split's levels are out of order")


def _check_tables(
    trees: Trees, first: np.ndarray, counts: np.ndarray, n_levels: Ints
) -> np.ndarray:
    """Check the factors and gaps of MIXED splits, and count the plain terms before them."""
    entries, owners = runs(first, counts)[0], np.arange(len(first)).repeat(counts)
    heads, owners = entries[trees.key[entries] < 0], owners[trees.key[entries] < 0]
    is_first, stops = np.diff(owners, prepend=-1) > 0, (first + counts)[owners]
    require(is_first.sum() == len(first) and (heads + 1 < stops).all(), "a split lacks a table")
    columns, sizes = ~trees.key[heads], trees.key[heads + 1].astype(np.int64)
    follows = np.where(np.roll(is_first, -1), stops, np.roll(heads, -1))
    require(((sizes >= 0) & (heads + 2 + sizes == follows)).all(), "a split's tables overlap")
    require(within(columns, 0, len(n_levels) - 1), "a split reads a column that does not exist")
    _check_levels(trees, heads + 2, sizes, n_levels[columns])
    return heads[is_first] - first


def _check_splits(trees: Trees, splits: np.ndarray, first: np.ndarray, n_levels: Ints) -> None:
    kinds, counts = trees.kind[splits], trees.count[splits]
    require(within(kinds, LINEAR, MIXED), "a split is of an unknown kind")
    by_level, mixed = kinds == BY_LEVEL, kinds == MIXED
    require((counts > by_level).all(), "a split has no columns or no levels")
    n_plain = np.where(by_level, 1, counts)
    n_plain[mixed] = _check_tables(trees, first[mixed], counts[mixed], n_levels)
    require(within(n_plain, 0, len(n_levels)), "a split has too many columns")
    columns = trees.key[runs(first, n_plain)[0]]
    require(within(columns, 0, len(n_levels) - 1), "a split reads a column that does not exist")
    first, counts = first[by_level], counts[by_level]
    _check_levels(trees, first + 1, counts - 1, n_levels[trees.key[first]])


def _check_curves(keys: Ints, values: Floats, begins: np.ndarray, response: Response) -> None:
    n_times, n_causes = len(response.event_times), max(len(response.causes), 1)
    # A borrowed rate can also start after the last event time.
    least = -(n_times + 1) * n_causes if response.has_entry else 0
    require(within(keys, least, n_times * n_causes - 1), "a leaf names an unknown time or cause")
    times, hazards = keys, values
    if not response.is_ordinary:
        times, hazards = np.where(keys < 0, ~keys, keys) // n_causes, values[keys >= 0]
        require(within(values[keys < 0], 0, LARGEST_RATE), "a leaf has an impossible rate")
    require(_rises(times, begins, response.is_ordinary), "a leaf's times are out of order")
    require(within(hazards, 0, _WHOLE), "a leaf has an impossible hazard")


def _check_leaves(trees: Trees, first: np.ndarray, counts: np.ndarray, model: Model) -> None:
    entries, begins = runs(first, counts)
    keys, values, link = trees.key[entries], trees.value[entries], model.link()
    if link is None and model.kind.has_events:
        _check_curves(keys, values, begins, model.response)
        return
    width = (
        len(model.class_levels or [0]) + model.kind.is_ratio if link is None else len(link.start)
    )
    require(within(counts, 1, width), "a leaf has too few or too many values")
    require(within(keys, 0, width - 1), "a leaf names a class that does not exist")
    if link is None and model.kind.has_classes:
        require(within(values, 0, _WHOLE), "a leaf has an impossible share")


def check_trees(trees: Trees, model: Model) -> None:
    _check_layout(trees)
    n_entries, counts = np.diff(trees.first_entry), trees.count.astype(np.int64)
    tree_of = tree_of_nodes(trees)
    require(
        min(int(trees.start.min()), int(counts.min())) >= 0
        and (trees.start + counts <= n_entries[tree_of]).all()
        and (np.add.reduceat(counts, trees.first_node[:-1]) <= n_entries).all(),
        "a node's entries lie outside its tree",
    )
    first = first_entries(trees)
    splits, leaves = np.flatnonzero(trees.child != 0), np.flatnonzero(trees.child == 0)
    _check_links(trees, splits, tree_of[splits])
    _check_splits(trees, splits, first[splits], count_levels(model.design))
    require(model.style.is_linear or MIXED not in trees.kind, "an axis split has several columns")
    _check_leaves(trees, first[leaves], counts[leaves], model)
    if model.response.has_entry:  # Its leaves' own entries say where they borrow.
        require((trees.cut[leaves] == np.inf).all(), "a leaf's curve ends too early")
