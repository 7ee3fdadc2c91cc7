"""What an estimator does for each kind of outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from aorsf._base.model import training_of
from aorsf._design.data.labels import clean_label, level_positions
from aorsf._design.data.table import Table, as_frame, with_outcome
from aorsf._design.data.weights import read_weights
from aorsf._models.forest.assessment import code_outcome
from aorsf._validation.held_out import HeldOut
from aorsf.sklearn._base import Estimator, by_position


class ForClasses(ClassifierMixin, Estimator):
    _tree_type = "classification"

    def _outcome(self, y: Any) -> list[Any]:
        if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
            outcome = pd.array(
                y, copy=False
            )  # Its order of classes shapes the trees, as in `orsf`.
        else:
            values = column_or_1d(y, warn=True)
            if values.dtype.kind not in "biuU" and pd.api.types.infer_dtype(values) != "string":
                assert_all_finite(values, input_name="y")
                check_classification_targets(values)
            outcome = pd.Categorical(values)
        labels, counts = outcome.categories.to_numpy(), np.bincount(outcome.codes + 1)[1:]
        # Scorers compare with y as given, so each class keeps its commonest spelling.
        spellings = {clean_label(labels[k]): k for k in np.argsort(counts) if counts[k]}
        if (outcome.codes < 0).any() or "" in spellings:
            raise ValueError("y has missing values; drop those rows.")
        self.classes_ = np.sort(labels[list(spellings.values())])
        return [outcome]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each row's probabilities, in the order of `classes_`."""
        return self._by_class(self._predict(X, "prob"))

    def _by_class(self, shares: np.ndarray) -> np.ndarray:
        return shares[:, self._class_positions()]

    def _class_positions(self) -> np.ndarray:
        return level_positions(self.classes_.tolist(), self.forest_.class_levels or ()).astype(int)

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def oob_score_(self) -> float:
        """The out-of-bag accuracy, over the rows that some tree left out."""
        forest = self._out_of_bag()
        training: Any = training_of(forest, "oob_score_")
        shares = self._by_class(HeldOut.of(forest).predicted("prob"))
        is_right = self._class_positions()[shares.argmax(axis=1)] == training.outcome.codes
        weights = training.weights * ~np.isnan(shares[:, 0])
        return float(np.average(is_right, weights=weights)) if weights.any() else np.nan


class ForNumbers(RegressorMixin, Estimator):
    _tree_type = "regression"

    def _outcome(self, y: Any) -> list[Any]:
        if isinstance(y, pd.Series) and y.dtype.kind in "iuf":
            return [y.to_numpy(np.float64)]
        return [column_or_1d(y, dtype=np.float64, warn=True)]

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's predicted mean."""
        return self._predict(X, "mean")

    @property
    def oob_score_(self) -> float:
        """The out-of-bag R squared."""
        rows = HeldOut.of(self._out_of_bag())
        training = training_of(rows.fit, "oob_score_")
        scorer = rows.fit.scorer(training.outcome, training.weights)
        return scorer.statistic(rows.predicted("mean"))[0]


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A curve that is `start` before ``x[0]``, and ``y[i]`` from ``x[i]`` on.

    Examples
    --------
    >>> StepFunction(np.array([2, 5]), np.array([0.9, 0.4]), 1.0)([1, 2, 9]).tolist()
    [1.0, 0.9, 0.4]
    """

    x: np.ndarray
    y: np.ndarray
    start: float

    def __call__(self, times: Any) -> Any:
        if np.isnan(times).any():
            raise ValueError("The times must not be missing.")
        return np.append(self.start, self.y)[np.searchsorted(self.x, times, side="right")]


class ForSurvival(Estimator):
    _tree_type = "survival"

    def _outcome(self, y: Any) -> list[Any]:
        if hasattr(y, "columns"):
            columns = [values.array for _, values in as_frame(y, "y").items()]
        elif names := (array := np.asarray(y)).dtype.names:
            columns = [array[name] for name in names]
        else:
            columns = list(array.T) if array.ndim == 2 else [array]
        if len(columns) != 2:
            raise ValueError(
                f"y must have two columns or fields, time and status, but it has {len(columns)}."
            )
        time, status = columns[::-1] if columns[0].dtype.kind == "b" else columns
        if (n_values := pd.Series(status).nunique()) > 2:
            raise ValueError(
                f"The status, y's second column, must be 0/1 or boolean, but has {n_values} "
                "values. Put the time first, and mark the events, as with status == 2."
            )
        return [time, status]

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's risk summed over the event times, which is higher for earlier events."""
        return self._predict(X, "risk_sum")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give Harrell's C of `predict`; NaN if no two rows can be compared."""
        risk, frame = self.predict(X), self._frame(X, reset=False)
        outcome = code_outcome(self.forest_.design, *with_outcome(frame, self._outcome(y)))
        weights = read_weights(by_position(sample_weight), Table(frame))
        return self.forest_.scorer(outcome, weights).statistic(risk[:, None])[0]

    @property
    def oob_score_(self) -> float:
        """Harrell's C of the out-of-bag risk scores."""
        rows = HeldOut.of(self._out_of_bag())
        training = training_of(rows.fit, "oob_score_")
        scorer = rows.fit.scorer(training.outcome, training.weights, rows.cells)
        return scorer.statistic(rows.predicted("risk_sum"))[0]

    @property
    def unique_times_(self) -> np.ndarray:
        """The distinct training event times, at which the curves step."""
        check_is_fitted(self)
        return self.forest_.response.event_times.copy()

    def _curves(self, X: Any, pred_type: str, start: float, return_array: bool) -> np.ndarray:
        times = self.unique_times_
        values = self._predict(X, pred_type, times)
        if return_array:
            return values
        return np.array([StepFunction(times, row, start) for row in values], object)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Give a `StepFunction` for each row, or an array of rows x `unique_times_`."""
        return self._curves(X, "surv", 1.0, return_array)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Give a `StepFunction` for each row, or an array of rows x `unique_times_`."""
        return self._curves(X, "chf", 0.0, return_array)
