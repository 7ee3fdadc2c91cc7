"""Stretch a forest's predictions, which averaging pulls towards the middle."""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.optimize import minimize

from aorsf._core.jit import Floats
from aorsf._design.outcome import Classes, Numeric

_SLOPES = (0.1, 3.0)  # A positive slope keeps the ranking, so noise stays at chance.
_FLOOR = 0.01  # Added to a share before its logarithm.
_PRIOR = 0.5  # The pull towards no change, in squared errors of one row.


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A line for a mean, or for the logarithm of each class's probability."""

    slope: float
    intercepts: Floats
    limits: tuple[float, float] | None = None  # Of a mean: the outcome's range.
    centre: float = 0.0  # Of the values that it was fitted to.

    def turned(self, slope: float) -> Calibration:
        """Give the line of another slope through the same centre."""
        intercepts = self.intercepts + (self.slope - slope) * self.centre
        return replace(self, slope=slope, intercepts=intercepts)

    def apply(self, values: Floats) -> Floats:
        if self.limits is not None:
            return (self.intercepts + self.slope * values).clip(*self.limits)
        return _softmax(self.intercepts + self.slope * np.log(values + _FLOOR))


def calibrate_means(outcome: Numeric, weights: Floats, values: Floats) -> Calibration:
    y, means = outcome.values, values[:, 0]
    centre, y_centre = np.average(means, weights=weights), np.average(y, weights=weights)
    leverage = weights * (means - centre)
    spread = leverage @ (means - centre)
    slope = float(np.clip(leverage @ (y - y_centre) / spread, *_SLOPES)) if spread > 0 else 1.0
    return Calibration(
        slope, np.array([y_centre - slope * centre]), (float(y.min()), float(y.max()))
    )


def calibrate_shares(outcome: Classes, weights: Floats, values: Floats) -> Calibration:
    """Minimise the Brier score. A class that has no rows keeps a probability of 0."""
    logs, weights = np.log(values + _FLOOR), (weights / weights.mean())[:, None]
    observed = outcome.codes[:, None] == np.arange(values.shape[1])
    absent = np.where(observed.any(axis=0) | values.any(axis=0), 0.0, -np.inf)

    def loss(change: Floats) -> tuple[float, Floats]:
        shares = _softmax(absent + change[1:] + (1 + change[0]) * logs)
        errors = weights * (shares - observed)
        by_score = 2 * shares * (errors - (errors * shares).sum(axis=1, keepdims=True))
        gradient = np.append((by_score * logs).sum(), by_score.sum(axis=0)) + 2 * _PRIOR * change
        return (errors * (shares - observed)).sum() + _PRIOR * change @ change, gradient

    bounds = [(_SLOPES[0] - 1, _SLOPES[1] - 1), *[(None, None)] * len(absent)]
    change = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return Calibration(float(1 + change[0]), absent + change[1:])
