"""Score predicted classes and their probabilities."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.ranks import auc
from aorsf._scoring.scorer import Predictor, Scorer, StatFunction, checked, ratio


class ClassScorer(Scorer):
    statistic_name, error_name = "AUC-ROC", "error rate"
    metrics, tuning_metric = ("auc", "brier", "log_loss", "accuracy"), "brier"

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

    def auc(self, predict: Predictor) -> float:
        return self.statistic(predict("prob"))[0]

    def brier(self, predict: Predictor) -> float:
        shares = predict("prob")
        errors = ((self.outcome.codes[:, None] == np.arange(shares.shape[1])) - shares) ** 2
        return self.mean(errors.sum(axis=1)) / (2 if self.is_binary else 1)

    def log_loss(self, predict: Predictor) -> float:
        own = predict("prob")[np.arange(len(self.weights)), self.outcome.codes]
        return self.mean(-np.log(own.clip(np.finfo(float).eps)))

    def accuracy(self, predict: Predictor) -> float:
        return self.mean(predict("class") == self.outcome.codes)
