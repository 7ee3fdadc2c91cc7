"""Score predicted risks against outcomes that are censored, truncated or competing."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design.ordering import Ordering, dense_ranks, order_for_cause, order_rows
from aorsf._scoring.estimate import Estimate, unknown
from aorsf._scoring.follow_up import FollowUp, just_after
from aorsf._scoring.forecast import INTEGRATED, RANK_METRICS, Forecast, Plan, Score
from aorsf._scoring.ranks import Side, harrell_c, weigh_pairs
from aorsf._scoring.regressions import LOG_HAZARD
from aorsf._scoring.scorer import Scorer, StatFunction, checked
from aorsf._scoring.target import CensoredTarget
from aorsf._scoring.ties import with_ties

_N_INTEGRATION_TIMES = 25
_NO_PAIRS = "no row had the event while another was still followed"
_DIED_OUT = (
    "everyone at risk had an event before the later rows entered; "
    "pass a pred_start by which more rows have entered"
)


def _index(brier: Estimate, null_brier: Estimate) -> Estimate:
    if null_brier.value > 1e-12:
        return 1 - brier / null_brier
    return unknown(null_brier.why or "no row, or every row, is a case")


def _during(rows: np.ndarray, start: Any, stop: np.ndarray, weights: Floats) -> Side:
    """Let rows meet the cases up to `stop`. A negative twin takes out those up to `start`."""
    if start is None:
        return Side(rows, stop, weights)
    return Side(np.tile(rows, 2), np.append(stop, start), np.append(weights, -weights))


class SurvivalScorer(Scorer):
    statistic_name, error_name = "Harrell's C-index", "1 - Harrell's C-index"
    metrics = (*RANK_METRICS, "brier", "ipa", *INTEGRATED)
    statistic_metric, tuning_metric = "harrell_c", "integrated_ipa"

    @cached_property
    def _entry(self) -> Floats:
        entry = self.outcome.entry
        return np.full(len(self.weights), -np.inf) if entry is None else entry

    @cached_property
    def _is_cause(self) -> np.ndarray:
        return self.outcome.status == (self.cause or 0) + 1

    @cached_property
    def observed(self) -> FollowUp:
        return FollowUp(self.outcome, self.shares)

    @cached_property
    def _censoring(self) -> FollowUp:
        return self.observed if self.reference is None else FollowUp(*self.reference)

    @cached_property
    def _event_factors(self) -> Floats:
        own, censoring = self.observed.sets.exit, self._censoring
        places = own if self.reference is None else censoring.place_of(self.outcome.time)
        return censoring.inverse_chance[places] * (self.outcome.status > 0)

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

    def plan(self, metrics: Sequence[str], horizons: Floats) -> Plan:
        if set(metrics).isdisjoint(INTEGRATED):
            return Plan(tuple(metrics), horizons)
        span = np.unique(horizons) if np.ptp(horizons) > 0 else self.quartile_times()
        return Plan(tuple(metrics), horizons, span)

    def quartile_times(self) -> Floats:
        """Give evenly spaced times between the quartiles of the cause's event times."""
        if not self._is_cause.any():
            return np.empty(0)
        quartiles = np.quantile(self.outcome.time[self._is_cause], [0.25, 0.75])
        return np.unique(np.linspace(quartiles[0], quartiles[1], _N_INTEGRATION_TIMES))

    def target(self, plan: Plan, column: int) -> CensoredTarget:
        return self.known_at(plan.horizons[column])

    def shown_columns(self, plan: Plan) -> list[int]:
        return list(range(len(plan.horizons)))

    def score_of(self, metric: str, estimate: Estimate, plan: Plan, column: int) -> Score:
        return Score(metric, estimate, plan.horizons[column])

    def n_trials(self, score: Score) -> int:
        horizon = np.inf if score.metric == "harrell_c" else score.horizon
        n_cases = int((self._is_cause & (self.outcome.time <= horizon)).sum())
        if score.metric != "auc":
            return min(n_cases, len(self.weights) // 2)
        return min(n_cases, int(np.count_nonzero(self.known_at(horizon).weights)) - n_cases)

    def own_scores(self, metrics: list[str], plan: Plan, forecast: Forecast) -> Iterator[Score]:
        for column, horizon in enumerate(plan.horizons):
            risk = np.ascontiguousarray(forecast.values[:, column])
            for name in (name for name in metrics if name not in INTEGRATED):
                metric = partial(getattr(self, name), horizon=horizon)
                cells = forecast.cells if name in RANK_METRICS else None
                yield Score(name, with_ties(metric, risk, cells), horizon)
        if wanted := [name for name in metrics if name in INTEGRATED]:
            brier, null = self._mean_briers(forecast.values[:, len(plan.horizons) :], plan.span)
            integrals = dict(zip(INTEGRATED, (brier, _index(brier, null)), strict=True))
            yield from (Score(name, integrals[name]) for name in wanted)

    def has_died_out(self, horizon: float) -> bool:
        """Whether a risk set died to the last row by then, though others were still to enter."""
        if self.outcome.entry is None or self.observed.survival_at(horizon) > 0:
            return False
        return self.observed.survival_at(self._entry.max()) == 0

    def known_at(self, horizon: float) -> CensoredTarget:
        """Give who had the cause by then, and weights by which the known stand in for the rest."""
        time, censoring, problem = self.outcome.time, self._censoring, ""
        is_over = time <= horizon
        is_followed, until = ~is_over & (self._entry <= horizon), just_after(np.array(horizon))
        # Where follow-up ends at the horizon, those who reach it event-free are the survivors.
        is_last_seen = (time == horizon) & (self.outcome.status == 0)
        if self.shares @ is_last_seen > self.shares @ is_followed:
            is_followed, until = (
                is_last_seen | (~is_over & (self._entry < horizon)),
                np.array(horizon),
            )
        if self.has_died_out(horizon):
            problem = _DIED_OUT
        elif not is_followed.any() and self.observed.survival_at(horizon) > 0:
            problem = f"no row is followed to {horizon:g}"
        onward = censoring.place_of(until)
        factors = self._event_factors * is_over + is_followed * censoring.inverse_chance[onward]
        places = np.where(is_followed, onward, self.observed.sets.exit)
        return CensoredTarget(
            observed=is_over & self._is_cause,
            shares=self.shares,
            weights=self.shares * factors,
            scale=LOG_HAZARD,
            follow_up=self.observed,
            horizon=horizon,
            cause=self.cause or 0,
            places=places if self.reference is None else None,
            problem=problem,
        )

    def _side(self, chosen: np.ndarray, weights: Floats) -> Side:
        rows = np.flatnonzero(chosen)
        return Side(rows, self.observed.sets.exit[rows], weights[rows])

    def _concordance(self, pairs: Floats, directly: Floats, by_chance: Floats | None) -> Estimate:
        """Each argument has the concordant and then the whole weight, by row."""
        concordant, total = pairs.sum(axis=1)
        if total < 1e-14:  # What twins leave over is rounding.
            return unknown(_NO_PAIRS)
        centred = np.array([1.0, -concordant / total]) / total
        influence = centred @ directly
        if by_chance is not None and self.reference is None:
            by_place = self.observed.sets.leaving(centred @ by_chance)
            influence += self.observed.chance_influence(by_place)
        return Estimate(float(concordant / total), influence)

    def harrell_c(self, risk: Floats, horizon: float) -> Estimate:
        sets, is_other = self.observed.sets, (self.outcome.status > 0) & ~self._is_cause
        # Tied cases are not compared, and a row that had another cause never has this one.
        stop = np.where(is_other, len(sets.times), sets.exit - self._is_cause)
        others = _during(np.arange(len(risk)), sets.entry, stop, self.shares)
        cases = self._side(self._is_cause, self.shares)
        as_case, as_other = weigh_pairs(cases, others, dense_ranks(risk)[0])
        return self._concordance(as_case, as_case + as_other, None)

    def uno_c(self, risk: Floats, horizon: float) -> Estimate:
        if self.has_died_out(horizon):
            return unknown(_DIED_OUT)
        sets, ranks, factors = self.observed.sets, dense_ranks(risk)[0], self._event_factors
        is_case, once = self._is_cause & (self.outcome.time < horizon), self.shares * factors
        stop = sets.exit - self._is_cause
        others = _during(np.arange(len(risk)), sets.entry, stop, self.shares)
        pairs, as_other = weigh_pairs(self._side(is_case, once * factors), others, ranks)
        directly, by_chance = pairs + as_other, 2 * pairs
        # A row that had another cause stays comparable, and was last seen at its own time.
        if len(gone := np.flatnonzero((self.outcome.status > 0) & ~self._is_cause)):
            forever = np.full(len(gone), len(sets.times))
            others = _during(gone, sets.exit[gone], forever, once[gone])
            as_case, as_other = weigh_pairs(self._side(is_case, once), others, ranks)
            both = as_case + as_other
            pairs, directly, by_chance = pairs + as_case, directly + both, by_chance + both
        return self._concordance(pairs, directly, by_chance)

    def auc(self, risk: Floats, horizon: float) -> Estimate:
        return self.known_at(horizon).auc(risk)

    def brier(self, risk: Floats, horizon: float) -> Estimate:
        if (target := self.known_at(horizon)).problem:
            return unknown(target.problem)
        return target.mean((target.observed - risk) ** 2)

    def ipa(self, risk: Floats, horizon: float) -> Estimate:
        return _index(*self._mean_briers(risk[:, None], np.array([horizon])))

    @cached_property
    def _incidence(self) -> Floats:
        return np.append(0.0, self.observed.incidence(self.cause or 0))

    def _mean_briers(self, risks: Floats, times: Floats) -> list[Estimate]:
        """Average the Brier score over ascending times, by trapezoids.

        Also give that of predicting the observed risk for everyone.
        """
        if len(times) == 0:
            return [unknown("no row is a case")] * 2
        edges = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
        widths = np.diff(edges) / np.ptp(times) if len(times) > 1 else np.ones(1)
        nulls = self._incidence[np.searchsorted(self.observed.sets.times, times, "right")]
        parts, by_place = np.zeros((2, len(risks))), np.zeros((2, len(self.observed.survival)))
        for risk, null, time, width in zip(risks.T, nulls, times, widths, strict=True):
            if (target := self.known_at(time)).problem:
                return [unknown(target.problem)] * 2
            for k, guess in enumerate((risk, null)):
                errors = width * target.weights * (target.observed - guess) ** 2
                parts[k] += errors
                by_place[k] += target.by_place(errors)
        return [
            Estimate(own.sum(), own - own.sum() * self.shares + self.observed.chance_influence(at))
            for own, at in zip(parts, by_place, strict=True)
        ]
