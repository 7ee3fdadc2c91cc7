"""Harrell's C in O(n log n)."""

import math

from aorsf._core.jit import Floats, Ints, Struct, inlined, kernel
from aorsf._core.ladder import add_at, clear_ladder, sum_below
from aorsf._core.tree.state import CENSORED


class Pairs(Struct):
    """Rows in a `Sample`'s order, with the dense ranks of their predicted risks."""

    n_rows: int
    n_ranks: int
    key: Ints
    weight: Floats
    rank: Ints
    ladder: Floats  # The weight seen so far, by rank.


@inlined
def harrell(pairs: Pairs) -> float:
    """A pair weighs the product of its weights; tied risks score a half. NaN without pairs."""
    ladder, n_ranks = pairs.ladder, pairs.n_ranks
    clear_ladder(ladder, n_ranks)
    n_added, outliving, concordant, comparable = 0, 0.0, 0.0, 0.0
    for i in range(pairs.n_rows):
        if pairs.key[i] == CENSORED:
            continue
        if i == 0 or pairs.key[i] != pairs.key[i - 1]:  # Tied events are not compared.
            for later in range(n_added, i):
                add_at(ladder, n_ranks, pairs.rank[later], pairs.weight[later])
                outliving += pairs.weight[later]
            n_added = i
        concordant += pairs.weight[i] * sum_below(ladder, n_ranks, pairs.rank[i])
        comparable += pairs.weight[i] * outliving
    return concordant / comparable if comparable > 0 else math.nan


@kernel
def concordance(pairs: Pairs) -> float:
    return harrell(pairs)
