"""The out-of-bag statistics: Harrell's C, the AUC, R squared, or the user's own."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aorsf._core.concordance import Pairs, concordance
from aorsf._core.jit import Floats, Ints
from aorsf._core.ladder import new_ladder
from aorsf._design import Classes, Outcome, Survival
from aorsf._models.ordering import Ordering, dense_ranks
from aorsf._models.ties import Cells, with_ties

StatFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]
_STAT_TYPES = {"survival": "Harrell's C-index", "classification": "AUC-ROC", "regression": "RSQ"}


def stat_type(tree_type: str, function: StatFunction | None) -> str:
    return _STAT_TYPES[tree_type] if function is None else "User-specified function"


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


def r_squared(y: Floats, weights: Floats, predicted: Floats) -> float:
    spread = (weights * (y - np.average(y, weights=weights)) ** 2).sum()
    return float(1 - (weights * (y - predicted) ** 2).sum() / spread) if spread else math.nan


def _mean_over_classes(
    statistic: Callable[..., float], codes: Ints, weights: Floats, shares: Floats
) -> float:
    """Average one class against the rest, over the classes that have rows."""
    present = np.flatnonzero(np.bincount(codes))
    if len(present) < 2:
        return math.nan
    if (
        len(present) == 2 and getattr(statistic, "func", None) is auc
    ):  # Both classes have the same AUC.
        present = present[1:]
    return float(np.mean([statistic(codes == k, weights, shares[:, k]) for k in present]))


def _checked(function: StatFunction) -> Callable[..., float]:
    def statistic(y: np.ndarray, weights: Floats, predicted: Floats) -> float:
        value = function(y.astype(float), weights.copy(), predicted.copy())
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "iuf":
            raise TypeError(f"oobag_fun must return one number, but it returned {value!r}.")
        return float(np.asarray(value).item())

    return statistic


def score_rows(
    outcome: Outcome,
    weights: Floats,
    rows: Ints,
    predicted: Floats,
    function: StatFunction | None,
    cells: Cells | None = None,
) -> list[float]:
    """Score the predictions of some rows: a value a horizon, or a single one.

    Survival needs a `function` here; its default is `harrell_c`.
    """
    weights, own = weights[rows], function and _checked(function)
    if isinstance(outcome, Classes):
        area = partial(auc, cells=None if cells is None else cells[rows])
        return [_mean_over_classes(own or area, outcome.codes[rows], weights, predicted)]
    y = outcome.as_matrix()[rows] if isinstance(outcome, Survival) else outcome.values[rows]
    return [(own or r_squared)(y, weights, column) for column in predicted.T]
