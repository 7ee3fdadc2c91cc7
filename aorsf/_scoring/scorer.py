"""What every outcome's scorer does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design.outcome import Survival
from aorsf._scoring.agreement import CALIBRATION_METRICS, Agreement
from aorsf._scoring.estimate import Estimate
from aorsf._scoring.forecast import Forecast, Plan, Score
from aorsf._scoring.ranks import auc
from aorsf._scoring.target import Target
from aorsf._scoring.ties import Cells, pooled_if_fairer

StatFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]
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
    calibration_metrics: ClassVar[tuple[str, ...]] = CALIBRATION_METRICS
    statistic_metric: ClassVar[str]  # The one that `statistic` is.
    tuning_metric: ClassVar[str]

    outcome: Any
    weights: Floats
    cause: int | None = 0  # None for any cause.
    reference: tuple[Survival, Floats] | None = None  # The rows that censoring weights come from.
    cells: Cells | None = None
    classes: tuple[int, ...] = ()  # Those that the model saw, or that the rows have.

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

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    def usual_metrics(self) -> tuple[str, ...]:
        return self.metrics + self.calibration_metrics

    def plan(self, metrics: Sequence[str], horizons: Floats) -> Plan:
        return Plan(tuple(metrics))

    def target(self, plan: Plan, column: int) -> Target:
        """Give what a column of a forecast aims at."""
        raise NotImplementedError

    def shown_columns(self, plan: Plan) -> list[int]:
        """List the columns of a forecast that each have a calibration."""
        return [0]

    def score_of(self, metric: str, estimate: Estimate, plan: Plan, column: int) -> Score:
        return Score(metric, estimate)

    def n_trials(self, score: Score) -> int:
        """Count the independent trials that a share of 0 or 1 rests on."""
        return len(self.weights)

    def scores(self, plan: Plan, forecast: Forecast) -> list[Score]:
        """Give them in the order of the plan's metrics."""
        calibrations = [name for name in plan.metrics if name in CALIBRATION_METRICS]
        scores = [*self.own_scores([n for n in plan.metrics if n in self.metrics], plan, forecast)]
        for column in self.shown_columns(plan) if calibrations else ():
            agreement = self.agreement(plan, forecast, column)
            scores += [
                self.score_of(name, getattr(agreement, name)(), plan, column)
                for name in calibrations
            ]
        return sorted(scores, key=lambda score: plan.metrics.index(score.metric))

    def own_scores(self, metrics: list[str], plan: Plan, forecast: Forecast) -> Iterator[Score]:
        return (Score(name, getattr(self, name)(forecast)) for name in metrics)

    def agreement(self, plan: Plan, forecast: Forecast, column: int) -> Agreement:
        target, predicted = self.target(plan, column), forecast.values[:, column]
        if forecast.cells and not target.why_one_sided:
            area = partial(auc, target.observed, target.weights)
            predicted = pooled_if_fairer(area, predicted, forecast.cells)
        return Agreement(target, np.ascontiguousarray(predicted))
