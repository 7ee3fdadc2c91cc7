"""The rank statistics: Harrell's C and the AUC."""

import math
from functools import partial

import numpy as np

from aorsf._core.jit import Floats
from aorsf._core.ladder import new_ladder
from aorsf._core.outcomes.concordance import Pairs, concordance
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


def auc(is_case: np.ndarray, weights: Floats, score: Floats, cells: Cells | None = None) -> float:
    if cells is not None:
        return with_ties(partial(auc, is_case, weights), score, cells)
    ranks, distinct = dense_ranks(score)
    cases = np.bincount(ranks, weights * is_case, len(distinct))
    controls = np.bincount(ranks, weights * ~is_case, len(distinct))
    pairs = cases.sum() * controls.sum()
    return (
        float((cases * (np.cumsum(controls) - controls / 2)).sum() / pairs) if pairs else math.nan
    )
