"""What every estimator does."""

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from aorsf._base.model import Model
from aorsf._design.data.table import as_frame, with_outcome
from aorsf._runtime.arguments import choice


def by_position(values: Any) -> np.ndarray | None:
    """scikit-learn matches rows by position, where `orsf` would align a Series."""
    return None if values is None else np.asarray(values)


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(BaseEstimator):
    """A subclass adds a model's settings and `_grow`; another adds the outcome."""

    _tree_type: ClassVar[str]

    na_action: str = "fail"
    n_jobs: int | None = None
    n_thread: int | None = None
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
        del arguments["n_jobs"]
        seed = arguments.pop("random_state")
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return arguments | {"seed": seed, "n_thread": self._n_thread()}

    def _n_thread(self) -> int:
        if self.n_thread is not None and self.n_jobs is not None:
            raise ValueError("Set n_jobs or n_thread, not both.")
        return effective_n_jobs(self.n_jobs) if self.n_thread is None else self.n_thread

    def _grow(self, data: pd.DataFrame, formula: str, **arguments: Any) -> Model:
        raise NotImplementedError

    def _importance(self) -> pd.Series:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees.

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
        self.forest_: Any = self._grow(
            data, formula, weights=by_position(sample_weight), **arguments
        )
        return self

    def _predict(self, X: Any, pred_type: str, pred_horizon: Any = None) -> np.ndarray:
        check_is_fitted(self)
        predicted = self.forest_.predict(
            self._frame(X, reset=False),
            pred_type=pred_type,
            pred_horizon=pred_horizon,
            n_thread=self._n_thread(),
        )
        return predicted.to_numpy(copy=True)

    def _out_of_bag(self) -> Any:
        check_is_fitted(self)
        if self.forest_.in_bag is None:
            raise AttributeError("There is no oob_score_: this model leaves no row out of a tree.")
        return self.forest_

    @property
    def feature_importances_(self) -> np.ndarray:
        """The importance of each column of `X`, in order."""
        check_is_fitted(self)
        try:
            by_name = self._importance()
        except ValueError as error:  # `hasattr` expects an AttributeError.
            raise AttributeError(f"There is no feature_importances_. {error}") from error
        return by_name.reindex(self._columns, fill_value=0.0).to_numpy(copy=True)
