"""The rank statistics: Harrell's C and the AUC."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from aorsf._core.jit import Floats, Ints
from aorsf._core.ladder import new_ladder
from aorsf._core.outcomes.concordance import Meetings, Pairs, concordance, sum_met_below
from aorsf._design.ordering import Ordering, dense_ranks
from aorsf._scoring.ties import Cells, with_ties


def harrell_c(
    ordering: Ordering, weights: Floats, risk: Floats, cells: Cells | None = None
) -> float:
    """Rows whose risk is NaN are left out."""
    if cells is not None:
        return with_ties(partial(harrell_c, ordering, weights), risk, cells)
    ordered_risk = risk[ordering.rows]
    known = ~np.isnan(ordered_risk)
    ranks, distinct = dense_ranks(ordered_risk[known])
    pairs = Pairs(
        n_rows=len(ranks),
        n_ranks=len(distinct),
        key=ordering.key[known],
        weight=ordering.signed(weights)[known],
        rank=ranks,
        ladder=new_ladder(len(distinct)),
    )
    return concordance(pairs)


def _by_rank(is_case: np.ndarray, weights: Floats, ranks: Ints) -> tuple[np.ndarray, ...]:
    return np.bincount(ranks, weights * is_case), np.bincount(ranks, weights * ~is_case)


def _below(by_rank: Floats) -> Floats:
    return by_rank.cumsum() - by_rank / 2


def auc(is_case: np.ndarray, weights: Floats, score: Floats, cells: Cells | None = None) -> float:
    if cells is not None:
        return with_ties(partial(auc, is_case, weights), score, cells)
    cases, controls = _by_rank(is_case, weights, dense_ranks(score)[0])
    pairs = cases.sum() * controls.sum()
    return float((cases * _below(controls)).sum() / pairs) if pairs else math.nan


def auc_with_parts(is_case: np.ndarray, weights: Floats, score: Floats) -> tuple[float, Floats]:
    """Also give each row's influence, as if the weights were known. It needs both kinds of row."""
    ranks = dense_ranks(score)[0]
    cases, controls = _by_rank(is_case, weights, ranks)
    beaten, beating = _below(controls) / controls.sum(), 1 - _below(cases) / cases.sum()
    area = float(cases @ beaten / cases.sum())
    as_case, as_control = (beaten - area) / cases.sum(), (beating - area) / controls.sum()
    return area, weights * np.where(is_case, as_case[ranks], as_control[ranks])


class Side(NamedTuple):
    """The rows on one side of some pairs."""

    rows: np.ndarray
    place: np.ndarray  # In time.
    weight: Floats


def _meet(items: Side, queries: Side, ranks: Ints) -> Floats:
    """Weigh each query's pairs with the items up to its place: those that it outranks, and all."""
    by_item, by_query = np.argsort(items.place), np.argsort(queries.place)
    n_met = np.searchsorted(items.place[by_item], queries.place[by_query], "right")
    n_ranks, weights = int(ranks.max()) + 1, items.weight[by_item]
    meetings = Meetings(
        n_queries=len(by_query),
        n_ranks=n_ranks,
        item_rank=ranks[items.rows[by_item]],
        item_weight=weights,
        n_met=n_met,
        query_rank=ranks[queries.rows[by_query]],
        below=np.empty(len(by_query)),
        ladder=new_ladder(n_ranks),
    )
    sum_met_below(meetings)
    sums = np.empty((2, len(by_query)))
    sums[0, by_query], sums[1, by_query] = meetings.below, np.append(0.0, weights.cumsum())[n_met]
    return sums * queries.weight


def weigh_pairs(cases: Side, others: Side, ranks: Ints) -> tuple[Floats, Floats]:
    """Pair each case with the others whose place is not before its own.

    Give each row's weight of concordant pairs and of all pairs: as a case, and as another.
    """
    backwards = others._replace(place=-others.place), cases._replace(place=-cases.place)
    as_case, as_other = _meet(*backwards, ranks), _meet(cases, others, ranks.max() - ranks)

    def by_row(side: Side, sums: Floats) -> Floats:
        return np.array([np.bincount(side.rows, one, len(ranks)) for one in sums], float)

    return by_row(cases, as_case), by_row(others, as_other)
