"""Score predicted means."""

import math
from typing import Any

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.scorer import Predictor, Scorer, StatFunction, checked, ratio


def explained(y: Floats, weights: Floats, mse: Any) -> Any:
    """Turn a mean squared error into R squared."""
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    return 1 - mse / (variance or np.nan)


def _r_squared(y: Floats, weights: Floats, predicted: Floats) -> float:
    return float(explained(y, weights, np.average((y - predicted) ** 2, weights=weights)))


class NumberScorer(Scorer):
    statistic_name, error_name = "RSQ", "mean squared error"
    metrics, tuning_metric = ("rmse", "mae", "r_squared"), "rmse"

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

    def rmse(self, predict: Predictor) -> float:
        return self.errors(predict("mean")[:, None])[0] ** 0.5

    def mae(self, predict: Predictor) -> float:
        return self.mean(abs(self.outcome.values - predict("mean")))

    def r_squared(self, predict: Predictor) -> float:
        return self.statistic(predict("mean")[:, None])[0]
