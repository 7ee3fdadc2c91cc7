"""Harrell's C in O(n log n)."""

import math

import numpy as np

from aorsf._core.jit import (
    LANES,
    Floats,
    Ints,
    Struct,
    inlined,
    kernel,
    lane_numbers,
    load,
    splat,
    store,
    where,
)
from aorsf._core.state import CENSORED


class Pairs(Struct):
    """Rows in a `Sample`'s order, with the dense ranks of their predicted risks."""

    n_rows: int
    n_ranks: int
    key: Ints
    weight: Floats
    rank: Ints
    ladder: Floats  # An 8-way tree of the weight seen so far below each rank.


def new_ladder(n_ranks: int) -> Floats:
    return np.empty(n_ranks + n_ranks // 7 + 16 * LANES)


@inlined
def _level_size(n_ranks: int) -> int:
    return (n_ranks | (LANES - 1)) + 1


@inlined
def _clear_ladder(pairs: Pairs) -> None:
    size, n_ranks = 0, pairs.n_ranks
    while n_ranks > 0:
        size, n_ranks = size + _level_size(n_ranks), n_ranks >> 3
    for at in range(0, size, LANES):
        store(pairs.ladder, at, splat(0.0))


@inlined
def _add_weight(pairs: Pairs, rank: int, weight: float) -> None:
    level, n_ranks = 0, pairs.n_ranks
    while n_ranks > 0:
        at = level + (rank & -LANES)
        higher = lane_numbers() > (rank & (LANES - 1))
        store(pairs.ladder, at, load(pairs.ladder, at) + where(higher, weight, 0.0))
        level, rank, n_ranks = level + _level_size(n_ranks), rank >> 3, n_ranks >> 3


@inlined
def _weight_below(pairs: Pairs, rank: int) -> float:
    level, n_ranks, weight = 0, pairs.n_ranks, 0.0
    while n_ranks > 0:
        weight += pairs.ladder[level + rank]
        level, rank, n_ranks = level + _level_size(n_ranks), rank >> 3, n_ranks >> 3
    return weight


@inlined
def harrell(pairs: Pairs) -> float:
    """A pair weighs the product of its weights; tied risks score a half. NaN without pairs."""
    _clear_ladder(pairs)
    n_added, outliving, concordant, comparable = 0, 0.0, 0.0, 0.0
    for i in range(pairs.n_rows):
        if pairs.key[i] == CENSORED:
            continue
        if i == 0 or pairs.key[i] != pairs.key[i - 1]:  # Tied events are not compared.
            for later in range(n_added, i):
                _add_weight(pairs, pairs.rank[later], pairs.weight[later])
                outliving += pairs.weight[later]
            n_added = i
        lower, up_to = _weight_below(pairs, pairs.rank[i]), _weight_below(pairs, pairs.rank[i] + 1)
        concordant += pairs.weight[i] * 0.5 * (lower + up_to)
        comparable += pairs.weight[i] * outliving
    return concordant / comparable if comparable > 0 else math.nan


@kernel
def concordance(pairs: Pairs) -> float:
    return harrell(pairs)
