"""From influence functions to standard errors, intervals and tests."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import stdtr, stdtrit

from aorsf._core.jit import Floats
from aorsf._scoring.agreement import Distance
from aorsf._scoring.estimate import Estimate, mean_of

SHARES = ("harrell_c", "uno_c", "auc", "accuracy")
_POSITIVE = ("brier", "integrated_brier", "log_loss", "rmse", "mae", "oe_ratio")
_AT_MOST_ONE = ("ipa", "integrated_ipa", "r_squared")
_N_DRAWS = 1000
_ROUNDING = 1e-12
# Out of bag, each row also trains the trees that score the others. Chosen by simulation.
_OUT_OF_BAG_OVERLAP = 1.35
_CORRELATION_AT_ZERO = -0.5  # Chosen by simulation.


class Interval(NamedTuple):
    value: float
    std_error: float
    conf_low: float
    conf_high: float


@cache
def _normal_draws(n_sources: int) -> Floats:
    draws = np.random.default_rng(0).normal(size=(_N_DRAWS // 2, n_sources))
    whitened = np.linalg.qr(draws)[0] * math.sqrt(len(draws))
    return np.vstack([whitened, -whitened])


def _times_exp(value: float, power: float) -> float:
    return value * math.exp(min(power, 300.0))


def _first_positive(function: Callable[[float], float], start: float, step: float) -> float:
    """Find where a rising function passes 0, from `start` on."""
    if function(start) >= 0:
        return start
    for _ in range(50):
        if function(start + step) >= 0:
            return brentq(function, start, start + step, xtol=1e-3 * step)
        start, step = start + step, 2 * step
    return math.inf


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the scored rows came about. Estimates come one for each repeat of a cross-validation."""

    n_rows: int
    subjects: np.ndarray | None  # Numbered without gaps.
    conf_level: float
    n_folds: int = 0
    is_out_of_bag: bool = False

    @cached_property
    def n_subjects(self) -> int:
        return self.n_rows if self.subjects is None else int(self.subjects.max()) + 1

    @cached_property
    def quantile(self) -> float:
        return float(stdtrit(self.n_subjects - 1, (1 + self.conf_level) / 2))

    def _naive_covariance(self, influence: Floats) -> Floats:
        if self.n_subjects < 2:
            return np.full((len(influence), len(influence)), np.nan)
        if self.subjects is not None:
            influence = np.array([np.bincount(self.subjects, one) for one in influence])
        return influence @ influence.T * (self.n_subjects / (self.n_subjects - 1))

    def covariance(self, repeats: Sequence[Floats]) -> Floats:
        """Each repeat has an influence for some estimates x rows.

        In cross-validation a row also acts by training the other folds' models. The repeats differ
        by just that, for the share of the rows in a fold; it can at most double the variance.
        """
        mean = repeats[0] if len(repeats) == 1 else np.mean(repeats, axis=0)
        naive = self._naive_covariance(mean)
        if not self.n_folds or not np.trace(naive) > 0:
            return naive * (_OUT_OF_BAG_OVERLAP if self.is_out_of_bag else 1.0)
        if len(repeats) == 1:
            return 2 * naive
        between = sum(np.trace(self._naive_covariance(one - mean)) for one in repeats)
        overlap = (self.n_folds - 1) * between / (len(repeats) - 1)
        return naive * (1 + min(overlap / np.trace(naive), 1.0))

    def std_error(self, repeats: Sequence[Estimate]) -> float:
        rows = [np.broadcast_to(one.influence, (1, self.n_rows)) for one in repeats]
        return math.sqrt(self.covariance(rows)[0, 0])

    def interval(self, metric: str, repeats: Sequence[Estimate]) -> Interval:
        """Intervals are symmetric on a scale that has no bounds."""
        value = mean_of([one.value for one in repeats])
        if math.isnan(value) or self.n_subjects < 2:
            return Interval(value, math.nan, math.nan, math.nan)
        error = self.std_error(repeats)
        margins = (-self.quantile * error, self.quantile * error)
        bounds = [value + margin for margin in margins]
        if isinstance(repeats[0], Distance):
            bounds = self._distance_bounds(repeats, value)
        elif metric in SHARES and not is_at_bound(value):
            odds = [_times_exp(value / (1 - value), m / (value * (1 - value))) for m in margins]
            bounds = [one / (1 + one) for one in odds]
        elif metric in _POSITIVE and value > 0:
            bounds = [_times_exp(value, margin / value) for margin in margins]
        elif metric in _AT_MOST_ONE and value < 1:
            bounds = [1 - _times_exp(1 - value, -margin / (1 - value)) for margin in margins]
        return Interval(value, error, *bounds)

    def unanimous(self, value: float, n_trials: int) -> Interval:
        """A share of 0 or 1 shows no spread, and gets the binomial bound."""
        bound = ((1 - self.conf_level) / 2) ** (1 / max(min(n_trials, self.n_subjects), 1))
        return Interval(1.0, 0.0, bound, 1.0) if value > 0.5 else Interval(0.0, 0.0, 0.0, 1 - bound)

    def _distance_bounds(self, repeats: Sequence[Estimate], value: float) -> list[float]:
        """Noise can only lengthen a short distance, so it is far from normal.

        Scale the observed gaps up and down, add the curve's noise, and keep the scales at which
        the observed distance is no surprise.
        """
        distances = [one for one in repeats if isinstance(one, Distance)]
        first, alpha = distances[0], 1 - self.conf_level
        alike = [one.sources for one in distances if one.sources.shape == first.sources.shape]
        variances, axes = np.linalg.eigh(self.covariance(alike))
        draws = _normal_draws(len(axes)) @ (axes * np.sqrt(variances.clip(0))).T
        noise, length = draws[:, :-1] @ first.gradient, np.abs(first.gaps).mean()
        if not (length > 0 and noise.any()):
            return [value, value]
        shape, of_mean = first.gaps / length, draws[:, -1] / first.value

        def simulated(truth: float) -> Floats:
            return np.abs(truth * shape + noise).mean(axis=1) + truth * of_mean

        def reaches_up(truth: float) -> float:
            # The interval always holds the estimate, so what that spares goes to the other tail.
            lengths = simulated(truth)
            spent = min(alpha / 2, float((lengths < truth).mean()))
            return float(np.quantile(lengths, 1 - alpha + spent)) - value

        def stays_above(truth: float) -> float:
            return float(np.quantile(simulated(truth), alpha / 2)) - value

        low = _first_positive(reaches_up, 0.0, value)
        # Trusting the observed shape leaves this bound short, and the percentile overshoots.
        inverted = _first_positive(stays_above, value, 3 * float(np.abs(noise).mean()))
        percentile = max(float(np.quantile(simulated(value), 1 - alpha / 2)), value)
        return [min(low, value), (inverted + percentile) / 2]

    def contrast(
        self, repeats: Sequence[Sequence[Estimate]], intervals: Sequence[Interval]
    ) -> tuple[Interval, float]:
        """Give the first model's score less the second's, and the p-value of no difference."""
        result = self.interval("", [a - b for a, b in zip(*repeats, strict=True)])
        value, error = result[:2]
        if math.isnan(error):
            return result, math.nan
        if isinstance(repeats[0][0], Distance) and error > 0:
            result = _joined_bounds(result, *intervals)
            error = (
                abs(value - (result.conf_low if value > 0 else result.conf_high)) / self.quantile
            )
        if error <= _ROUNDING * abs(intervals[0].value):
            return result, float(abs(value) <= _ROUNDING * abs(intervals[0].value))
        return result, float(2 * stdtr(self.n_subjects - 1, -abs(value) / error))


def is_at_bound(share: float) -> bool:
    return min(share, 1 - share) < _ROUNDING


def _joined_bounds(difference: Interval, a: Interval, b: Interval) -> Interval:
    """Square and add two distances' lopsided intervals, as Zou and Donner do."""
    shared = (a.std_error**2 + b.std_error**2 - difference.std_error**2) / 2
    linear = np.clip(shared / (a.std_error * b.std_error or 1.0), -1, 1)

    def reach(falling: Interval, rising: Interval) -> float:
        # A distance that may be all noise is too long whichever way the other one errs.
        trust = min(4 * falling.conf_low / (falling.value or 1.0), 1.0)
        correlation = trust * linear + (1 - trust) * _CORRELATION_AT_ZERO
        down, up = falling.value - falling.conf_low, rising.conf_high - rising.value
        return math.sqrt(max(down**2 + up**2 - 2 * correlation * down * up, 0.0))

    return difference._replace(
        conf_low=difference.value - reach(a, b), conf_high=difference.value + reach(b, a)
    )
