"""The response surfaces of an interaction, from the cuts of the leaves that use it."""

from typing import Any, NamedTuple

import numpy as np

from aorsf._core.jit import Floats
from aorsf._models.forest.reading import ForestLeaves
from aorsf._runtime.arguments import listing


class Thresholds(NamedTuple):
    """Of each tree's largest leaf that uses all the columns."""

    thresholds: Floats  # Leaves x columns.
    sizes: Floats


def _split_names(text: str, names: list[str]) -> list[str] | None:
    """Names may hold signs and underscores themselves, so try each in turn."""
    for name in names:
        for ending in ("+", "-", "") if text.startswith(name) else ():
            if text == name + ending:
                return [name]
            start = f"{name}{ending}_"
            if text.startswith(start) and (others := _split_names(text[len(start) :], names)):
                return [name, *others]
    return None


def read_interaction(given: Any, leaves: ForestLeaves) -> list[int]:
    """Give the columns that a name such as ``a+_b-``, or a list of predictors, stands for."""
    columns, item_of = leaves.design.columns, leaves.features.item_of
    places = {str(column.name): place for place, column in enumerate(columns)}
    text = given if isinstance(given, str) else "_".join(map(str, given))
    names = _split_names(text, sorted(places, key=len, reverse=True))
    if names is None:
        raise ValueError(f"int={given!r} must join predictors of the forest: {listing(places)}.")
    chosen = [places[name] for name in dict.fromkeys(names)]
    if not 2 <= len(chosen) <= 4:
        raise ValueError(f"int must have 2 to 4 predictors, but {given!r} has {len(chosen)}.")
    for place in chosen:
        name = columns[place].name
        if len(columns[place].levels or ()) > 2:
            raise ValueError(f"{name!r} has over two unordered levels, so it has no axis to draw.")
        if np.count_nonzero(item_of[0] == item_of[0, place]) > 1:
            raise ValueError(f"{name!r} is merged with others; read it without varnames_grp.")
    return chosen


def largest_cuts(leaves: ForestLeaves, columns: list[int], min_nd: int) -> Thresholds:
    info, items = leaves.tree_info, leaves.features.item_of[:, columns]
    shape = len(info), *items.shape
    steps, cuts = (
        matrix[:, items.ravel()].toarray().reshape(shape)
        for matrix in (leaves.node_step, leaves.node_threshold)
    )
    is_usable = steps.any(axis=1).all(axis=1) & (info["size_node"] >= min_nd)
    is_usable &= ~np.isinf(cuts).any(axis=(1, 2))  # Those only set the missing rows apart.
    if not is_usable.any():
        raise ValueError(f"No leaf of at least min_nd={min_nd} rows uses all these predictors.")
    chosen = info[is_usable].groupby("tree")["size_node"].idxmax().to_numpy()
    earlier = np.where(steps > 0, steps, np.inf).argmin(axis=1, keepdims=True)
    thresholds = np.take_along_axis(cuts, earlier, axis=1)[chosen, 0]
    return Thresholds(thresholds, info["size_node"].to_numpy(float)[chosen])


def surface(x: Floats, y: Floats, cuts: Thresholds, grid: list[Floats]) -> Floats:
    """Average the leaves' quadrant means on the grid; NaN where all the quadrants are empty."""
    sums, weights = np.zeros((2, len(grid[0]), len(grid[1])))
    for (across, up), size in zip(cuts.thresholds[:, :2], cuts.sizes, strict=True):
        quadrants = 2 * (x[:, 0] > across) + (x[:, 1] > up)
        counts = np.bincount(quadrants, minlength=4)
        means = np.bincount(quadrants, y, 4) / np.maximum(counts, 1)
        cells = 2 * (grid[0] > across)[:, None] + (grid[1] > up)
        sums += size * means[cells]
        weights += size * (counts > 0)[cells]
    return sums / np.where(weights > 0, weights, np.nan)
