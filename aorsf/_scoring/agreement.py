"""Calibration: how closely the outcomes agree with the values that were predicted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.estimate import Estimate, unknown
from aorsf._scoring.regressions import Regression, regress_means
from aorsf._scoring.target import Target

CALIBRATION_METRICS = ("oe_ratio", "calibration_slope", "calibration_intercept", "ici")
_KNOTS = (0.1, 0.5, 0.9)
_N_POINTS = 40
_SEPARATED = "the predictions separate the cases from the others, so the slope is infinite"


@dataclass(frozen=True, eq=False)
class Distance(Estimate):
    """The mean absolute gap between a curve and the diagonal, with what its interval needs."""

    gaps: Any = None  # At evenly spaced quantiles of the predictions.
    gradient: Any = None  # Of those gaps: coefficients x quantiles.
    sources: Any = None  # The influence on each coefficient, and then on the mean over rows.


class Curve(NamedTuple):
    regression: Regression
    knots: Floats | None  # None for a line.


def _spline(scores: Floats, knots: Floats) -> Floats:
    """Give the one term that bends a restricted cubic spline with three knots."""
    first, middle, last = (np.maximum(scores - knot, 0.0) for knot in knots)
    low, high = np.diff(knots)
    cubes = first * first * first - (middle * middle * middle * (low + high) - last**3 * low) / high
    return cubes / (low + high) ** 2


@dataclass(frozen=True, eq=False)
class Agreement:
    """Each metric is the method of its name."""

    target: Target
    predicted: Floats

    @cached_property
    def _scores(self) -> Floats:
        return self.target.scale.onto(self.predicted)

    @cached_property
    def _centre_and_spread(self) -> tuple[float, float]:
        centre = float(self.target.shares @ self._scores)
        spread = float(self.target.shares @ (self._scores - centre) ** 2) ** 0.5
        return centre, spread if spread > 1e-10 * abs(centre) else 0.0

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.predicted)

    def rows_at(self, quantiles: Any) -> np.ndarray:
        """Find the rows at some quantiles of the predictions."""
        so_far = self.target.population[self._order].cumsum()
        return self._order[np.searchsorted(so_far, np.asarray(quantiles) * so_far[-1] * (1 - 1e-9))]

    def _terms(self, scores: Floats, knots: Floats | None) -> Floats:
        centre, spread = self._centre_and_spread
        line = [(scores - centre) / spread] if spread else []
        bend = [] if knots is None else [_spline(scores, knots) / spread]
        return np.array([np.ones(len(scores)), *line, *bend])

    @cached_property
    def _line(self) -> Regression | None:
        return self.target.regress(self._terms(self._scores, None))

    @cached_property
    def curve(self) -> Curve | None:
        """Give a spline, or a line where the predictions are too coarse for one."""
        if self.target.why_one_sided:
            return None
        knots = self._scores[self.rows_at(_KNOTS)]
        bends = np.diff(knots).min() > 1e-6 * self._centre_and_spread[1] > 0
        if bends and (spline := self.target.regress(self._terms(self._scores, knots))):
            return Curve(spline, knots)
        return self._line and Curve(self._line, None)

    def terms_at(self, predicted: Floats) -> Floats:
        """Give what the curve's coefficients multiply."""
        assert self.curve is not None
        return self._terms(self.target.scale.onto(predicted), self.curve.knots)

    def curve_at(self, predicted: Floats) -> Floats:
        """Give the curve on the scale of its line."""
        assert self.curve is not None
        return self.curve.regression.coefs @ self.terms_at(predicted)

    def oe_ratio(self) -> Estimate:
        if why := self.target.why_unknown:
            return unknown(why)
        observed, expected = self.target.rate(), self.target.average(self.predicted)
        if not (observed.value > 0 and expected.value > 0):
            return unknown("the observed and the expected mean are not both positive")
        return observed / expected

    def calibration_slope(self) -> Estimate:
        if why := self.target.why_one_sided:
            return unknown(why)
        if not (spread := self._centre_and_spread[1]):
            return unknown("every row has the same prediction")
        if (line := self._line) is None:
            return unknown(_SEPARATED)
        return Estimate(float(line.coefs[1]), line.influence[1]) / spread

    def calibration_intercept(self) -> Estimate:
        if why := (target := self.target).why_one_sided:
            return unknown(why)
        ones = np.ones((1, len(self.predicted)))
        shift = regress_means(
            ones, target.observed, target.weights, target.scale, target.through, self._scores
        )
        if shift is None:
            return unknown("the predictions are too extreme to be shifted")
        return Estimate(float(shift.coefs[0]), shift.influence[0])

    def ici(self) -> Estimate:
        if self.curve is None:
            return unknown(self.target.why_one_sided or _SEPARATED)
        (coefs, influence), scale = self.curve.regression, self.target.scale
        terms = self._terms(self._scores, self.curve.knots)
        gaps, gradient = (
            scale.back(coefs @ terms) - self.predicted,
            terms * scale.slope(coefs @ terms),
        )
        mean = self.target.average(np.abs(gaps))
        through_curve = gradient @ (self.target.population * np.sign(gaps)) @ influence
        points = self.rows_at((np.arange(_N_POINTS) + 0.5) / _N_POINTS)
        return Distance(
            mean.value,
            mean.influence + through_curve,
            gaps=gaps[points],
            gradient=gradient[:, points],
            sources=np.vstack([influence, mean.influence]),
        )
