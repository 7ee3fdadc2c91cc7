"""Search weighted sets of items for common subsets, and weigh given subsets exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from aorsf._base.growing.growth import check_seed, seed_each_tree
from aorsf._core.explain import intersections
from aorsf._core.explain.intersections import NO_ITEM, Intersecting, Sets, Weighing
from aorsf._core.jit import Floats
from aorsf._core.random import Stream
from aorsf._models.forest.paths import new_sets
from aorsf._runtime.arguments import public, whole_number
from aorsf._runtime.threads import Workers, batches

ItemSet = tuple[int, ...]  # In rising order.
_CELLS_PER_CALL = 250_000
_SETS_PER_CALL = 20_000_000


@dataclass(frozen=True)
class RitSettings:
    depth: int
    branch: int
    n_trees: int
    min_size: int = 2


def intersect(
    sets: Sets, weights: Floats, settings: RitSettings, seed: int, workers: Workers
) -> set[ItemSet]:
    """Give the distinct sets that random intersection trees find."""
    width = int(np.diff(sets.first).max(initial=0))
    if width < settings.min_size or not weights.any():
        return set()
    room = max(_CELLS_PER_CALL // width, 1)
    search = Intersecting(
        sets=sets,
        cumulative=np.cumsum(weights / weights.max()),
        seeds=seed_each_tree(seed, settings.n_trees),
        stream=Stream(),
        n_trees=settings.n_trees,
        last_level=settings.depth - 1,
        branch=settings.branch,
        min_size=settings.min_size,
        held=np.zeros((settings.depth, width), np.int32),
        n_held=np.zeros(settings.depth, np.int32),
        n_owed=np.zeros(settings.depth, np.int32),
        width=width,
        room=room,
        found=np.empty((room, width), np.int32),
    )
    found: set[bytes] = set()

    def work(_: Iterator[int]) -> Iterator[float]:
        while search.n_open or search.n_planted < search.n_trees:
            before, count = search.n_planted, int(intersections.intersect_sets(search))
            found.update(search.found[:count].view(f"V{4 * width}").ravel().tolist())
            yield search.n_planted - before

    workers.run("Intersecting", work, [0], settings.n_trees)
    rows = np.frombuffer(b"".join(found), np.int32).reshape(-1, width)
    sizes = (rows != NO_ITEM).sum(axis=1).tolist()
    return {tuple(row[:size]) for row, size in zip(rows.tolist(), sizes, strict=True)}


def weigh(sets: Sets, weights: Floats, queries: Sequence[ItemSet], workers: Workers) -> Floats:
    """For each query, sum the two columns of `weights` over the sets that contain it."""
    sizes = np.fromiter(map(len, queries), np.int64)
    asked = new_sets(sizes, np.fromiter(chain.from_iterable(queries), np.int32))
    items, n_words = np.unique(asked.items), sets.count // 64 + 1
    slot_of = np.full(max(sets.items.max(initial=0), items.max(initial=0)) + 1, NO_ITEM, np.int32)
    slot_of[items] = np.arange(len(items))
    shared = Weighing(
        sets=sets,
        weights=np.concatenate([weights, np.zeros((64 * n_words - sets.count, 2))]),
        slot_of=slot_of,
        holders=np.zeros((len(items), n_words), np.int64),
        n_words=n_words,
        queries=asked,
        sums=np.zeros((len(queries), 2)),
    )
    intersections.mark_holders(shared)

    def add_up(some: range) -> None:
        limits = {"first_query": some.start, "stop_query": some.stop}
        intersections.weigh_supersets(Weighing(**shared.as_dict() | limits))

    workers.map("Weighing", add_up, batches(0, len(queries), _SETS_PER_CALL // (64 * n_words)))
    return shared.sums


def _read_sets(z: Any) -> sparse.csr_array:
    matrix = sparse.csr_array(z if sparse.issparse(z) else np.asarray(z, float), copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.ndim != 2 or (matrix.data != 1).any():
        raise ValueError("z must be a table of 0 and 1, with a row a set and a column an item.")
    return matrix


@public
def rit(
    z: Any,
    weights: Any = None,
    depth: int = 10,
    branch: int = 5,
    n_trees: int = 100,
    min_inter_sz: int = 2,
    *,
    names: Any = None,
    seed: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Find the sets of items that many rows share, by random intersection trees.

    Parameters
    ----------
    z : array, sparse array or DataFrame
        0 and 1, with a row for each set and a column for each item.
    weights : array, optional
        Each row's relative chance of being drawn.
    depth : int
        The most rows that are intersected along one branch.
    branch : int
        The children of each node.
    n_trees : int
        The number of trees.
    min_inter_sz : int
        The smallest set to report. A branch stops when it has shrunk to this size.
    names : list, optional
        The items' names; by default those of a frame or of `read_forest`'s table, or positions.
    seed, verbose_progress : optional
        As in `random_forest`.

    Returns
    -------
    DataFrame
        ``interaction``, a tuple of items, by falling ``prevalence``: the exact weighted share of
        the rows that hold it.

    Examples
    --------
    >>> from aorsf import rit
    >>> rit([[1, 1, 1], [1, 1, 0], [1, 1, 0], [0, 0, 1]], names=["a", "b", "c"], seed=1).head(1)
      interaction  prevalence
    0      (a, b)        0.75
    """
    workers, matrix = Workers().overridden(None, verbose_progress), _read_sets(z)
    n_rows, n_items = matrix.shape
    names = getattr(z, "columns", None) if names is None else names
    labels = list(range(n_items) if names is None else names)
    if len(labels) != n_items:
        raise ValueError(f"names must name the {n_items} columns of z, but has {len(labels)}.")
    chances = np.ones(n_rows) if weights is None else np.asarray(weights, float)
    if chances.shape != (n_rows,):
        raise ValueError(f"weights must have {n_rows} values, one a row, not {chances.shape}.")
    if not np.isfinite(chances).all() or (chances < 0).any() or (n_rows and not chances.any()):
        raise ValueError("weights must be finite and at least 0, and not all 0.")
    settings = RitSettings(
        whole_number("depth", depth, 2),
        whole_number("branch", branch, 1),
        whole_number("n_trees", n_trees, 1),
        whole_number("min_inter_sz", min_inter_sz, 1),
    )
    sets = new_sets(np.diff(matrix.indptr), matrix.indices)
    found = sorted(intersect(sets, chances, settings, check_seed("seed", seed), workers))
    sums = weigh(sets, np.column_stack([chances, chances]), [(), *found], workers)[:, 0]
    named = pd.Series([tuple(labels[item] for item in one) for one in found], dtype=object)
    table = pd.DataFrame({"interaction": named, "prevalence": sums[1:] / sums[0]})
    return table.sort_values("prevalence", ascending=False, kind="stable", ignore_index=True)
