"""Score predicted means."""

import math
from typing import Any, ClassVar

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.estimate import Estimate, unknown, weighted_mean
from aorsf._scoring.forecast import Forecast, Plan
from aorsf._scoring.regressions import IDENTITY
from aorsf._scoring.scorer import Scorer, StatFunction, checked, ratio
from aorsf._scoring.target import Target


def explained(y: Floats, weights: Floats, mse: Any) -> Any:
    """Turn a mean squared error into R squared."""
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    return 1 - mse / (variance or np.nan)


def _r_squared(y: Floats, weights: Floats, predicted: Floats) -> float:
    return float(explained(y, weights, np.average((y - predicted) ** 2, weights=weights)))


class NumberScorer(Scorer):
    statistic_name, error_name = "RSQ", "mean squared error"
    metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r_squared")
    statistic_metric, tuning_metric = "r_squared", "rmse"

    def statistic_of(
        self, rows: np.ndarray, values: Floats, function: StatFunction | None
    ) -> list[float]:
        statistic = _r_squared if function is None else checked(function)
        y, weights = self.outcome.values[rows], self.weights[rows]
        return [statistic(y, weights, values[:, 0]) if len(rows) else math.nan]

    def errors(self, values: Floats) -> list[float]:
        squares = self.weights * (self.outcome.values - values[:, 0]) ** 2
        known = ~np.isnan(squares)
        return [ratio(squares[known].sum(), self.weights[known].sum())]

    def usual_metrics(self) -> tuple[str, ...]:
        """A ratio of means says something only of amounts."""
        is_amount = self.outcome.values.min() >= 0
        return tuple(name for name in super().usual_metrics() if is_amount or name != "oe_ratio")

    def target(self, plan: Plan, column: int) -> Target:
        return Target(self.outcome.values, self.shares, self.shares, IDENTITY)

    def _squared_error(self, predicted: Any) -> Estimate:
        return weighted_mean((self.outcome.values - predicted) ** 2, self.shares)

    def rmse(self, forecast: Forecast) -> Estimate:
        return self._squared_error(forecast.values[:, 0]).root()

    def mae(self, forecast: Forecast) -> Estimate:
        return weighted_mean(abs(self.outcome.values - forecast.values[:, 0]), self.shares)

    def r_squared(self, forecast: Forecast) -> Estimate:
        if np.ptp(self.outcome.values) == 0:
            return unknown("every row has the same outcome")
        variance = self._squared_error(self.shares @ self.outcome.values)
        return 1 - self._squared_error(forecast.values[:, 0]) / variance
