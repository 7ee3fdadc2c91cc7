"""Search weighted sets of items for common subsets, and weigh given subsets exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from aorsf._core import intersections
from aorsf._core.intersections import NO_ITEM, Intersecting, Sets, Weighing
from aorsf._core.jit import Floats, Ints, Longs
from aorsf._core.random import Stream
from aorsf._models.growth import seed_each_tree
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


def new_sets(sizes: Ints | Longs, items: Ints) -> Sets:
    return Sets(count=len(sizes), first=np.concatenate([[0], np.cumsum(sizes)]), items=items)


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
