"""The estimators: each joins a model to a kind of outcome."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from aorsf._base.model import Model
from aorsf._design import prepare
from aorsf._models.boosting.fit import gbm
from aorsf._models.forest.model import RandomForest
from aorsf._models.forest.settings import settle
from aorsf._models.oblique.control import Control, orsf_control
from aorsf._models.oblique.fit import orsf
from aorsf._runtime.threads import Workers
from aorsf.sklearn._base import Estimator
from aorsf.sklearn._outcomes import ForClasses, ForNumbers, ForSurvival


def _shares(gains: pd.Series) -> pd.Series:
    return gains / (gains.sum() or 1.0)


@dataclass(eq=False, repr=False, kw_only=True)
class _Oblique(Estimator):
    control: Control | None = None
    n_tree: int = 500
    n_split: int | None = None
    n_retry: int | None = None
    mtry: float | None = None
    sample_with_replacement: bool | None = None
    sample_fraction: float | None = None
    leaf_min_obs: int | None = None
    split_rule: str | None = None
    split_min_obs: int = 10
    split_min_stat: float | None = None
    importance: str | None = None
    importance_max_pvalue: float = 0.01

    def _grow(self, data: pd.DataFrame, formula: str, **arguments: Any) -> Model:
        if self.control is None:
            arguments["control"] = orsf_control(self._tree_type, max_iter=1)
        elif isinstance(self.control, Control) and self.control.tree_type != self._tree_type:
            raise ValueError(
                f"{type(self).__name__} needs a control from orsf_control_{self._tree_type}(), "
                f"not one for {self.control.tree_type}."
            )
        return orsf(data, formula, tree_seeds=arguments.pop("seed"), **arguments)

    def _importance(self) -> pd.Series:
        return self.forest_.orsf_vi()


@dataclass(eq=False, repr=False, kw_only=True)
class _Random(Estimator):
    ntree: int = 500
    mtry: float | None = None
    replace: bool = True
    sampsize: Any = None
    nodesize: int | None = None
    maxnodes: int | None = None
    mtry_select_prob: Any = None

    def _grow(self, data: pd.DataFrame, formula: str, **arguments: Any) -> Model:
        inputs = {name: arguments.pop(name) for name in ("weights", "na_action")}
        workers = Workers().overridden(arguments.pop("n_thread"), arguments.pop("verbose_progress"))
        # Naming the kind keeps a number that has two values from being classified.
        training = prepare(
            data, formula, **inputs, tree_type=self._tree_type, style=RandomForest.style
        )
        return RandomForest.finished(
            training, settle(training, **arguments), workers, None, None, False
        )

    def _importance(self) -> pd.Series:
        return _shares(self.forest_.importance(type=2).iloc[:, 0])


@dataclass(eq=False, repr=False, kw_only=True)
class _Boosted(Estimator):
    distribution: Any = None
    var_monotone: Any = None
    n_trees: int = 100
    interaction_depth: int = 1
    n_minobsinnode: int = 10
    shrinkage: float = 0.1
    bag_fraction: float = 0.5
    train_fraction: float = 1.0
    cv_folds: int = 0

    def _grow(self, data: pd.DataFrame, formula: str, **arguments: Any) -> Model:
        if self._tree_type == "regression":
            arguments["distribution"] = self.distribution or "gaussian"
        fit = gbm(data, formula, **arguments)
        if fit.tree_type != self._tree_type:
            raise ValueError(f"{self.distribution!r} is not for {self._tree_type}.")
        return fit

    def _importance(self) -> pd.Series:
        return _shares(self.forest_.summary()["rel_inf"])


@dataclass(eq=False, repr=False, kw_only=True)
class ObliqueForestClassifier(ForClasses, _Oblique):
    """An oblique random forest for two or more classes.

    Parameters
    ----------
    random_state : int or RandomState, optional
        An integer is the `tree_seeds` of `orsf`, and grows the same forest.
    n_jobs : int, optional
        The number of threads: by default one, and with -1 all.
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


@dataclass(eq=False, repr=False, kw_only=True)
class ObliqueForestRegressor(ForNumbers, _Oblique):
    """An oblique random forest for a numeric outcome.

    Its parameters and ``forest_`` are those of `ObliqueForestClassifier`.

    Examples
    --------
    >>> from aorsf import penguins
    >>> X, y = penguins.drop(columns="body_mass_g"), penguins["body_mass_g"]
    >>> round(ObliqueForestRegressor(random_state=1).fit(X, y).oob_score_, 1)
    0.9
    """


@dataclass(eq=False, repr=False, kw_only=True)
class ObliqueSurvivalForest(ForSurvival, _Oblique):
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

    leaf_min_events: int = 1
    split_min_events: int = 5


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestClassifier(ForClasses, _Random):
    """A random forest for two or more classes.

    Its parameters are those of `random_forest`, with `random_state` and `n_jobs`. ``forest_`` is
    the fit, and ``feature_importances_`` the shares of the splits' gains.

    Examples
    --------
    >>> from aorsf import penguins
    >>> X, y = penguins.drop(columns="species"), penguins["species"]
    >>> RandomForestClassifier(random_state=1).fit(X, y).score(X, y) > 0.8
    True
    """

    classwt: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestRegressor(ForNumbers, _Random):
    """A random forest for a numeric outcome.

    Its parameters are those of `random_forest`, with `random_state` and `n_jobs`. ``forest_`` is
    the fit, and ``feature_importances_`` the shares of the splits' gains.

    Examples
    --------
    >>> from aorsf import penguins
    >>> X, y = penguins.drop(columns="body_mass_g"), penguins["body_mass_g"]
    >>> RandomForestRegressor(random_state=1).fit(X, y).score(X, y) > 0.8
    True
    """


@dataclass(eq=False, repr=False, kw_only=True)
class RandomSurvivalForest(ForSurvival, _Random):
    """A random forest for right-censored times.

    Its parameters are those of `random_forest`, with `random_state` and `n_jobs`. ``forest_`` is
    the fit, and ``feature_importances_`` the shares of the splits' gains.

    Examples
    --------
    >>> from aorsf import pbc_orsf
    >>> X, y = pbc_orsf[["age", "bili"]], pbc_orsf[["time", "status"]]
    >>> RandomSurvivalForest(random_state=1).fit(X, y).score(X, y) > 0.8
    True
    """


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoostingClassifier(ForClasses, _Boosted):
    """Gradient boosted trees for two or more classes.

    Its parameters are those of `gbm`, with `random_state` and `n_jobs`. ``forest_`` is the fit,
    and ``feature_importances_`` the shares of the relative influence.

    Examples
    --------
    >>> from aorsf import penguins
    >>> X, y = penguins.drop(columns="species"), penguins["species"]
    >>> GradientBoostingClassifier(random_state=1).fit(X, y).score(X, y) > 0.8
    True
    """

    na_action: str = "route"


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoostingRegressor(ForNumbers, _Boosted):
    """Gradient boosted trees for a numeric outcome.

    Its parameters are those of `gbm`, with `random_state` and `n_jobs`. ``forest_`` is the fit,
    and ``feature_importances_`` the shares of the relative influence.

    Examples
    --------
    >>> from aorsf import penguins
    >>> X, y = penguins.drop(columns="body_mass_g"), penguins["body_mass_g"]
    >>> GradientBoostingRegressor(random_state=1).fit(X, y).score(X, y) > 0.8
    True
    """

    na_action: str = "route"


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoostingSurvival(ForSurvival, _Boosted):
    """Gradient boosted Cox trees for right-censored times.

    Its parameters are those of `gbm`, with `random_state` and `n_jobs`. ``forest_`` is the fit,
    and ``feature_importances_`` the shares of the relative influence.

    Examples
    --------
    >>> from aorsf import pbc_orsf
    >>> X, y = pbc_orsf[["age", "bili"]], pbc_orsf[["time", "status"]]
    >>> GradientBoostingSurvival(random_state=1).fit(X, y).score(X, y) > 0.8
    True
    """

    na_action: str = "route"
