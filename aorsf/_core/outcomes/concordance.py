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


class Meetings(Struct):
    """Each query meets the first so many items. Both come in the order in which they meet."""

    n_queries: int
    n_ranks: int
    item_rank: Ints
    item_weight: Floats
    n_met: Ints
    query_rank: Ints
    below: Floats  # The weight that a query meets below its rank, with half of that at it.
    ladder: Floats


@kernel
def sum_met_below(meetings: Meetings) -> None:
    ladder, n_ranks, n_added = meetings.ladder, meetings.n_ranks, 0
    clear_ladder(ladder, n_ranks)
    for query in range(meetings.n_queries):
        for item in range(n_added, meetings.n_met[query]):
            add_at(ladder, n_ranks, meetings.item_rank[item], meetings.item_weight[item])
        n_added = meetings.n_met[query]
        meetings.below[query] = sum_below(ladder, n_ranks, meetings.query_rank[query])
