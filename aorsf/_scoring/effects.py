"""Score predicted treatment effects by the R-loss of Nie and Wager, and recalibrate them."""

import math
from dataclasses import dataclass

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design.outcome import Effects
from aorsf._scoring.calibration import Calibration
from aorsf._scoring.numbers import NumberScorer

# Where effects do vary, trees understate it. What the slope is then; chosen by simulation.
_USUAL_SLOPE, _SLOPE_VARIANCE = 1.3, 0.2
_LOG_ODDS_OF_VARYING = 0.5


@dataclass(eq=False)
class EffectScorer(NumberScorer):
    """A row's own estimate of its effect counts by its precision."""

    metrics, calibration_metrics = ("rmse", "r_squared"), ()

    def __post_init__(self) -> None:
        self.weights = self.weights * self.outcome.precision


def _expected_slope(found: float, variance: float) -> float:
    """Either the effect is constant and the slope 0, or the slope is near the usual. Weigh both."""
    wider, surprise = variance + _SLOPE_VARIANCE, found - _USUAL_SLOPE
    if_varying = max(_USUAL_SLOPE + surprise * _SLOPE_VARIANCE / wider, 0.0)
    evidence = (found**2 / variance - surprise**2 / wider + math.log(variance / wider)) / 2
    return if_varying * (1 + math.tanh((evidence + _LOG_ODDS_OF_VARYING) / 2)) / 2


def calibrate_effects(outcome: Effects, weights: Floats, values: Floats) -> Calibration:
    """Stretch or shrink the effects about their mean, as far as they come true out of bag."""
    shares, y = weights * outcome.precision / (weights @ outcome.precision), outcome.values
    centre, mean = float(shares @ values[:, 0]), float(shares @ y)
    departures, errors = values[:, 0] - centre, shares * (y - mean)
    spread, noise = float(shares @ departures**2), float(departures**2 @ errors**2)
    # Leaving a row out moves its prediction against its own estimate, by the mean's variance.
    covariance = float(departures @ errors + errors @ errors)
    slope = _expected_slope(covariance / spread, noise / spread / spread) if noise > 0 else 0.0
    limits = (float(y.min()), float(y.max()))
    return Calibration(slope, np.array([mean - slope * centre]), limits, centre)
