"""What every outcome's scorer does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design.outcome import Survival
from aorsf._scoring.ties import Cells

StatFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]
Predictor = Callable[..., Any]  # Takes a `pred_type`, and any horizons.
Score = tuple[str, float, float]  # A metric, its horizon or NaN, and its value.
LOSSES = ("brier", "integrated_brier", "log_loss", "rmse", "mae")


def check_function(name: str, function: Any) -> None:
    if function is not None and not callable(function):
        raise TypeError(f"{name} must be a function f(y_mat, w_vec, s_vec), not {function!r}.")


def checked(function: StatFunction) -> Callable[..., float]:
    def statistic(y: np.ndarray, weights: Floats, predicted: Floats) -> float:
        value = function(y.astype(float), weights.copy(), predicted.copy())
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "iuf":
            raise TypeError(f"oobag_fun must return one number, but it returned {value!r}.")
        return float(np.asarray(value).item())

    return statistic


def ratio(above: Any, below: Any) -> Any:
    return above / np.where(below > 0, below, np.nan)


@dataclass(eq=False)
class Scorer:
    """The rows to score. Predictions are rows x horizons or classes; NaN leaves a row out."""

    statistic_name: ClassVar[str]
    error_name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    tuning_metric: ClassVar[str]

    outcome: Any
    weights: Floats
    cause: int | None = 0  # None for any cause.
    reference: tuple[Survival, Floats] | None = None  # The rows that censoring weights come from.
    cells: Cells | None = None
    is_binary: bool = False  # Whether the model saw just two classes.

    @classmethod
    def name_statistic(cls, function: StatFunction | None) -> str:
        return cls.statistic_name if function is None else "User-specified function"

    def statistic(self, values: Floats, function: StatFunction | None = None) -> list[float]:
        """Give the outcome's own statistic or the user's, at each horizon. Higher is better."""
        rows = np.flatnonzero(~np.isnan(values[:, 0]))
        return self.statistic_of(rows, values[rows], function)

    def statistic_of(
        self, rows: np.ndarray, values: Floats, function: StatFunction | None
    ) -> list[float]:
        raise NotImplementedError

    def errors(self, values: Floats) -> list[float]:
        """Give a random forest's overall error, and then each class's."""
        raise NotImplementedError

    def scores(self, metrics: Sequence[str], predict: Predictor, horizons: Floats) -> list[Score]:
        return [(name, math.nan, float(getattr(self, name)(predict))) for name in metrics]

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))
