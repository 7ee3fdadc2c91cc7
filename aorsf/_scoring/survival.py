"""Score predicted risks against outcomes that are censored, truncated or competing."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design import Survival
from aorsf._design.ordering import Ordering, order_for_cause, order_rows
from aorsf._runtime.arguments import warn
from aorsf._scoring.follow_up import FollowUp, just_after, weight_below
from aorsf._scoring.ranks import auc, harrell_c
from aorsf._scoring.scorer import Predictor, Score, Scorer, StatFunction, checked
from aorsf._scoring.ties import with_ties

_INTEGRATED = ("integrated_brier", "integrated_ipa")
_N_INTEGRATION_TIMES = 25


def _just_before(times: Floats) -> Floats:
    return np.nextafter(times, -np.inf)


def _pairs(cases: tuple[Floats, ...], others: tuple[Floats, ...]) -> Floats:
    """Give the concordant and the total weight of the pairs of a case and another row.

    Cases are (time, weight, risk). Others are (start, stop, weight, risk), and meet the cases
    in their interval.
    """
    (time, weight, risk), (start, stop, other_weight, other_risk) = cases, others
    present = weight_below(start, other_weight, time) - weight_below(stop, other_weight, time)
    total = weight @ present
    if total <= 1e-12 * weight.sum() * other_weight.sum():
        return np.zeros(2)
    # The kernel also compares cases with each other, so a negative twin takes each one out again.
    times = np.concatenate([time, _just_before(time), stop])
    entries = np.concatenate([np.full(2 * len(time), -np.inf), start])
    status = (np.arange(len(times)) < len(time)).astype(np.int32)
    share = harrell_c(
        order_rows(Survival(times, status, entry=entries)),
        np.concatenate([weight, -weight, other_weight]),
        np.concatenate([risk, risk, other_risk]),
    )
    return np.array([share * total, total])


def _index(brier: float, null_brier: float) -> float:
    return 1 - brier / null_brier if null_brier > 0 else math.nan


class SurvivalScorer(Scorer):
    statistic_name, error_name = "Harrell's C-index", "1 - Harrell's C-index"
    metrics = ("harrell_c", "uno_c", "auc", "brier", "ipa", *_INTEGRATED)
    tuning_metric = "integrated_ipa"

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    @cached_property
    def _entry(self) -> Floats:
        entry = self.outcome.entry
        return np.full(len(self.weights), -np.inf) if entry is None else entry

    @cached_property
    def _is_cause(self) -> np.ndarray:
        return self.outcome.status == (self.cause or 0) + 1

    @cached_property
    def observed(self) -> FollowUp:
        return FollowUp(self.outcome, self.shares, self.cause or 0)

    @cached_property
    def _censoring(self) -> FollowUp:
        return self.observed if self.reference is None else FollowUp(*self.reference)

    @cached_property
    def _event_factors(self) -> Floats:
        return self._censoring.inverse_chance(self.outcome.time) * (self.outcome.status > 0)

    @cached_property
    def _ordering(self) -> Ordering:
        outcome = self.outcome
        return order_rows(outcome) if self.cause is None else order_for_cause(outcome, self.cause)

    def statistic(self, values: Floats, function: StatFunction | None = None) -> list[float]:
        if function is not None:
            return super().statistic(values, function)
        return [harrell_c(self._ordering, self.weights, risk, self.cells) for risk in values.T]

    def statistic_of(self, rows: np.ndarray, values: Floats, function: Any) -> list[float]:
        y, weights = self.outcome.as_matrix()[rows], self.weights[rows]
        return [checked(function)(y, weights, risk) if len(rows) else math.nan for risk in values.T]

    def errors(self, values: Floats) -> list[float]:
        return [1 - self.statistic(values)[0]]

    def scores(self, metrics: Sequence[str], predict: Predictor, horizons: Floats) -> list[Score]:
        span = np.empty(0)
        if set(metrics) & set(_INTEGRATED):
            span = np.unique(horizons) if np.ptp(horizons) > 0 else self.quartile_times()
        times = np.concatenate([horizons, span])
        risks = predict("risk", tuple(times))
        if set(metrics) != {"harrell_c"} and self.has_died_out(times.max()):
            warn(
                "Everyone at risk had an event before the later rows entered, so the weighted "
                "metrics are NaN from then on. Pass a pred_start by which more rows have entered."
            )
        integrals = self.integrated(risks[:, len(horizons) :], span)
        scores: list[Score] = []
        for name in metrics:
            if name in integrals:
                scores.append((name, np.nan, integrals[name]))
            else:
                metric = getattr(self, name)
                scores += [(name, t, metric(risks[:, k], t)) for k, t in enumerate(horizons)]
        return scores

    def quartile_times(self) -> Floats:
        """Give evenly spaced times between the quartiles of the cause's event times."""
        if not self._is_cause.any():
            return np.empty(0)
        quartiles = np.quantile(self.outcome.time[self._is_cause], [0.25, 0.75])
        return np.unique(np.linspace(quartiles[0], quartiles[1], _N_INTEGRATION_TIMES))

    def has_died_out(self, horizon: float) -> bool:
        """Whether a risk set died to the last row by then, though others were still to enter."""
        if self.outcome.entry is None or self.observed.survival_at(horizon) > 0:
            return False
        return self.observed.survival_at(self._entry.max()) == 0

    def known_at(self, horizon: float) -> tuple[np.ndarray, Floats]:
        """Give who had the cause by then, and weights by which the known stand in for the rest.

        The weights are NaN where nobody is left to stand in for the survivors.
        """
        is_over = self.outcome.time <= horizon
        is_followed = ~is_over & (self._entry <= horizon)
        onward = self._censoring.inverse_chance(just_after(np.array([horizon])))
        factors = np.where(is_over, self._event_factors, is_followed * onward)
        is_lost = not is_followed.any() and self.observed.survival_at(horizon) > 0
        if is_lost or self.has_died_out(horizon):
            factors = np.full(len(factors), np.nan)
        return is_over & self._is_cause, self.shares * factors

    def harrell_c(self, risk: Floats, horizon: float) -> float:
        return harrell_c(self._ordering, self.shares, risk, self.cells)

    def uno_c(self, risk: Floats, horizon: float) -> float:
        return with_ties(partial(self._uno_c, horizon), risk, self.cells)

    def _uno_c(self, horizon: float, risk: Floats) -> float:
        time, factors, weights = self.outcome.time, self._event_factors, self.shares
        cases = self._is_cause & (time < horizon)
        if not cases.any() or self.has_died_out(horizon):
            return math.nan
        stop = np.where(self._is_cause, _just_before(time), time)  # Tied cases are not compared.
        once, twice = weights * factors, weights * factors**2
        pairs = _pairs((time[cases], twice[cases], risk[cases]), (self._entry, stop, weights, risk))
        # A row that had another cause stays comparable, and was last seen at its own time.
        if (other := (self.outcome.status > 0) & ~self._is_cause).any():
            gone = (time[other], np.full(other.sum(), np.inf), once[other], risk[other])
            pairs += _pairs((time[cases], once[cases], risk[cases]), gone)
        return float(pairs[0] / pairs[1]) if pairs[1] else math.nan

    def auc(self, risk: Floats, horizon: float) -> float:
        return auc(*self.known_at(horizon), risk, self.cells)

    def _briers(self, risk: Floats, horizon: float) -> list[float]:
        """Give the Brier score, and that of predicting the observed risk for everyone."""
        is_case, weights = self.known_at(horizon)
        guesses = (risk, self.observed.incidence_at(horizon))
        return [float(weights @ (is_case - guess) ** 2) for guess in guesses]

    def brier(self, risk: Floats, horizon: float) -> float:
        return self._briers(risk, horizon)[0]

    def ipa(self, risk: Floats, horizon: float) -> float:
        return _index(*self._briers(risk, horizon))

    def integrated(self, risks: Floats, times: Floats) -> dict[str, float]:
        """Average the Brier score over ascending times, by trapezoids."""
        if len(times) == 0:
            return dict.fromkeys(_INTEGRATED, math.nan)
        scores = np.array([self._briers(*pair) for pair in zip(risks.T, times, strict=True)])
        brier, null_brier = (
            scores[0] if len(times) == 1 else np.trapezoid(scores, times, axis=0) / np.ptp(times)
        )
        return {"integrated_brier": brier, "integrated_ipa": _index(brier, null_brier)}
