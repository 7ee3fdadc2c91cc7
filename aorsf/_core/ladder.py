"""Running sums below a rank, with half of those at it, in O(log n): an 8-way tree of vectors."""

from aorsf._core.jit import (
    LANES,
    Floats,
    inlined,
    lane_numbers,
    load,
    splat,
    store,
    vector_start,
    where,
)
from aorsf._core.scratch import floats


def new_ladder(n_ranks: int) -> Floats:
    return floats(n_ranks + n_ranks // 7 + 16 * LANES)


@inlined
def _level_size(n_ranks: int) -> int:
    return vector_start(n_ranks) + LANES


@inlined
def clear_ladder(ladder: Floats, n_ranks: int) -> None:
    size = 0
    while n_ranks > 0:
        size, n_ranks = size + _level_size(n_ranks), n_ranks >> 3
    for at in range(0, size, LANES):
        store(ladder, at, splat(0.0))


@inlined
def add_at(ladder: Floats, n_ranks: int, rank: int, amount: float) -> None:
    level, at_rank = 0, 0.5 * amount
    while n_ranks > 0:
        at, beyond = level + vector_start(rank), lane_numbers() - (rank - vector_start(rank))
        added = where(beyond > 0.0, amount, where(beyond == 0.0, at_rank, 0.0))
        store(ladder, at, load(ladder, at) + added)
        at_rank = 0.0
        level, rank, n_ranks = level + _level_size(n_ranks), rank >> 3, n_ranks >> 3


@inlined
def sum_below(ladder: Floats, n_ranks: int, rank: int) -> float:
    level, summed = 0, 0.0
    while n_ranks > 0:
        summed += ladder[level + rank]
        level, rank, n_ranks = level + _level_size(n_ranks), rank >> 3, n_ranks >> 3
    return summed
