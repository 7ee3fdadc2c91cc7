"""Score predicted classes and their probabilities."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.estimate import Estimate, mean_of, unknown, weighted_mean
from aorsf._scoring.forecast import Forecast, Plan, Score
from aorsf._scoring.ranks import auc
from aorsf._scoring.regressions import LOGIT
from aorsf._scoring.scorer import Scorer, StatFunction, checked, ratio
from aorsf._scoring.target import Target
from aorsf._scoring.ties import with_ties


class ClassScorer(Scorer):
    statistic_name, error_name = "AUC-ROC", "error rate"
    metrics = ("auc", "brier", "log_loss", "accuracy")
    statistic_metric, tuning_metric = "auc", "brier"

    def statistic_of(
        self, rows: np.ndarray, values: Floats, function: StatFunction | None
    ) -> list[float]:
        """Average one class against the rest, over the classes that have rows."""
        codes, weights = self.outcome.codes[rows], self.weights[rows]
        if len(present := np.flatnonzero(np.bincount(codes))) < 2:
            return [math.nan]
        if function is None and len(present) == 2:  # Both classes have the same AUC.
            present = present[1:]
        area = partial(auc, cells=self.cells and self.cells[rows])
        statistic: Callable[..., float] = area if function is None else checked(function)
        return [float(np.mean([statistic(codes == k, weights, values[:, k]) for k in present]))]

    def confusion(self, values: Floats) -> np.ndarray:
        """Sum the weights by observed class, and by the class with the highest value."""
        known, n_classes = ~np.isnan(values[:, 0]), values.shape[1]
        cells = self.outcome.codes * n_classes + values.argmax(axis=1)
        return np.bincount(cells, self.weights * known, n_classes**2).reshape(n_classes, -1)

    def errors(self, values: Floats) -> list[float]:
        counts = self.confusion(values)
        totals = counts.sum(axis=1)
        wrong = totals - counts.diagonal()
        return [ratio(wrong.sum(), totals.sum()), *ratio(wrong, totals)]

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def usual_metrics(self) -> tuple[str, ...]:
        return super().usual_metrics() if self.is_binary else self.metrics

    def target(self, plan: Plan | None, column: int) -> Target:
        return Target(self.outcome.codes == column, self.shares, self.shares, LOGIT)

    def shown_columns(self, plan: Plan) -> list[int]:
        return list(self.classes[1:] if self.is_binary else self.classes)

    def score_of(self, metric: str, estimate: Estimate, plan: Plan, column: int) -> Score:
        return Score(metric, estimate, class_=-1 if self.is_binary else column)

    def n_trials(self, score: Score) -> int:
        counts = np.bincount(self.outcome.codes)
        return int(counts[counts > 0].min() if score.metric == "auc" else counts.sum())

    def auc(self, forecast: Forecast) -> Estimate:
        if len(present := np.flatnonzero(np.bincount(self.outcome.codes))) < 2:
            return unknown("every row is of one class")
        shares, shown = forecast.values, present[1:] if len(present) == 2 else present
        return mean_of(
            [with_ties(self.target(None, k).auc, shares[:, k], forecast.cells) for k in shown]
        )

    def brier(self, forecast: Forecast) -> Estimate:
        shares = forecast.values
        errors = ((self.outcome.codes[:, None] == np.arange(shares.shape[1])) - shares) ** 2
        return weighted_mean(errors.sum(axis=1) / (2 if self.is_binary else 1), self.shares)

    def log_loss(self, forecast: Forecast) -> Estimate:
        own = forecast.values[np.arange(len(self.weights)), self.outcome.codes]
        return weighted_mean(-np.log(own.clip(np.finfo(float).eps)), self.shares)

    def accuracy(self, forecast: Forecast) -> Estimate:
        chosen = forecast.values.argmax(axis=1) if forecast.classes is None else forecast.classes
        return weighted_mean(chosen == self.outcome.codes, self.shares)
