"""Oblique forests as scikit-learn estimators."""

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.model import training_of
from aorsf._design.data.labels import clean_label, level_positions
from aorsf._design.data.table import Table, as_frame, with_outcome
from aorsf._design.data.weights import read_weights
from aorsf._models.forest.assessment import code_outcome
from aorsf._models.oblique.control import Control, orsf_control
from aorsf._models.oblique.fit import orsf
from aorsf._models.oblique.model import ObliqueForest
from aorsf._runtime.arguments import choice
from aorsf._validation.held_out import HeldOut

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "aorsf.sklearn needs scikit-learn 1.6 or later: pip install scikit-learn"
    ) from error

__all__ = [
    "ObliqueForestClassifier",
    "ObliqueForestRegressor",
    "ObliqueSurvivalForest",
    "StepFunction",
]


def _by_position(values: Any) -> np.ndarray | None:
    """scikit-learn matches rows by position, where `orsf` would align a Series."""
    return None if values is None else np.asarray(values)


@dataclass(eq=False, repr=False, kw_only=True)
class _ObliqueEstimator(BaseEstimator):
    _tree_type: ClassVar[str]

    control: Control | None = None
    n_tree: int = 500
    n_split: int | None = None
    n_retry: int | None = None
    mtry: int | None = None
    sample_with_replacement: bool | None = None
    sample_fraction: float | None = None
    leaf_min_obs: int | None = None
    split_rule: str | None = None
    split_min_obs: int = 10
    split_min_stat: float | None = None
    importance: str | None = None
    importance_max_pvalue: float = 0.01
    na_action: str = "fail"
    n_thread: int = 0
    verbose_progress: bool | None = None
    random_state: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.na_action != "fail"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "forest_")

    def __dir__(self) -> list[str]:
        """A notebook reads every attribute listed, so leave out those that take work."""
        names = set(object.__dir__(self)) - {"feature_importances_", "oob_score_"}
        return [name for name in names if hasattr(self, name)]

    def _outcome(self, y: Any) -> list[Any]:
        """Check `y`, and give its columns without their index."""
        raise NotImplementedError

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if hasattr(X, "columns"):  # `orsf` checks a frame's values, and keeps its dtypes.
            frame = as_frame(validate_data(self, X, reset=reset, skip_check_array=True), "X")
        else:
            is_numeric = reset or not hasattr(self, "feature_names_in_")
            array = validate_data(
                self,
                X,
                reset=reset,
                dtype="numeric" if is_numeric else None,
                ensure_all_finite=self.na_action == "fail",
                ensure_min_samples=2 if reset else 1,
            )
            frame = as_frame(array)
        if reset or frame.columns.equals(self._columns):
            return frame
        return frame.set_axis(self._columns, axis=1)

    def _arguments(self) -> dict[str, Any]:
        arguments = {field.name: getattr(self, field.name) for field in fields(self)}
        # Omitting rows would leave fewer predictions than a pipeline expects.
        choice("na_action", self.na_action, ("fail", "impute_meanmode", "route"))
        if self.control is None:
            arguments["control"] = orsf_control(self._tree_type, max_iter=1)
        elif isinstance(self.control, Control) and self.control.tree_type != self._tree_type:
            raise ValueError(
                f"{type(self).__name__} needs a control from orsf_control_{self._tree_type}(), "
                f"not one for {self.control.tree_type}."
            )
        seed = arguments.pop("random_state")
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return arguments | {"tree_seeds": seed}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : DataFrame or array
            The predictors. A frame may hold categories and text.
        y : array-like
            The outcome, matched to the rows by position.
        sample_weight : array-like, optional
            The `weights` of `orsf`.

        Returns
        -------
        self
        """
        self.__dict__.pop("forest_", None)  # A failure must not pair old trees with new columns.
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        arguments, frame = self._arguments(), self._frame(X, reset=True)
        data, formula = with_outcome(frame, self._outcome(y))
        self._columns: pd.Index = frame.columns
        self.forest_: ObliqueForest = orsf(
            data, formula, weights=_by_position(sample_weight), **arguments
        )
        return self

    def _predict(self, X: Any, pred_type: str, pred_horizon: Any = None) -> np.ndarray:
        check_is_fitted(self)
        predicted = self.forest_.predict(
            self._frame(X, reset=False),
            pred_type=pred_type,
            pred_horizon=pred_horizon,
            n_thread=self.n_thread,
        )
        return predicted.to_numpy(copy=True)

    def _out_of_bag(self) -> ObliqueForest:
        check_is_fitted(self)
        if self.forest_.in_bag is None:
            raise AttributeError("There is no oob_score_: every tree was grown on all the rows.")
        return self.forest_

    @property
    def feature_importances_(self) -> np.ndarray:
        """`orsf_vi` for each column of `X`, in order. They do not sum to 1."""
        check_is_fitted(self)
        try:
            by_name = self.forest_.orsf_vi()
        except ValueError as error:  # `hasattr` expects an AttributeError.
            raise AttributeError(f"There is no feature_importances_. {error}") from error
        return by_name.reindex(self._columns, fill_value=0.0).to_numpy(copy=True)


class ObliqueForestClassifier(ClassifierMixin, _ObliqueEstimator):
    """An oblique random forest for two or more classes.

    Parameters
    ----------
    random_state : int or RandomState, optional
        An integer is the `tree_seeds` of `orsf`, and grows the same forest.
    na_action : {"fail", "impute_meanmode", "route"}
        What to do with missing predictors.
    **others
        As in `orsf`, with the same defaults.

    Attributes
    ----------
    forest_ : ObliqueForest
        The fit, for dependence, plots and the rest.
    classes_ : ndarray
        The sorted classes.

    Examples
    --------
    >>> from aorsf import penguins
    >>> X, y = penguins.drop(columns="species"), penguins["species"]
    >>> ObliqueForestClassifier(random_state=1).fit(X, y).predict(X.head(2)).tolist()
    ['Adelie', 'Adelie']
    """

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
        shares = self._by_class(np.asarray(forest.pred_oobag))
        is_right = self._class_positions()[shares.argmax(axis=1)] == training.outcome.codes
        weights = training.weights * ~np.isnan(shares[:, 0])
        return float(np.average(is_right, weights=weights)) if weights.any() else np.nan


class ObliqueForestRegressor(RegressorMixin, _ObliqueEstimator):
    """An oblique random forest for a numeric outcome.

    Its parameters and ``forest_`` are those of `ObliqueForestClassifier`.

    Examples
    --------
    >>> from aorsf import penguins
    >>> X, y = penguins.drop(columns="body_mass_g"), penguins["body_mass_g"]
    >>> round(ObliqueForestRegressor(random_state=1).fit(X, y).oob_score_, 1)
    0.9
    """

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
        evaluation: Any = self._out_of_bag().eval_oobag
        return float(evaluation.stat_values[-1, 0])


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


@dataclass(eq=False, repr=False, kw_only=True)
class ObliqueSurvivalForest(_ObliqueEstimator):
    """An oblique random forest for right-censored times.

    Its parameters and ``forest_`` are those of `ObliqueForestClassifier`, with the
    `leaf_min_events` and `split_min_events` of `orsf`. `y` has two columns, time and status; a
    boolean status may come first, as in scikit-survival's structured arrays.

    Examples
    --------
    >>> from aorsf import pbc_orsf
    >>> X, y = pbc_orsf.drop(columns=["id", "time", "status"]), pbc_orsf[["time", "status"]]
    >>> model = ObliqueSurvivalForest(random_state=1).fit(X, y)
    >>> [float(curve(1825).round(1)) for curve in model.predict_survival_function(X.head(2))]
    [0.0, 0.9]
    """

    _tree_type = "survival"

    leaf_min_events: int = 1
    split_min_events: int = 5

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
        weights = read_weights(_by_position(sample_weight), Table(frame))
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
