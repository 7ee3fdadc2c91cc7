"""Fit, train and update oblique random forests."""

import time
from concurrent.futures import Executor
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from aorsf._design import data_and_formula, prepare, revise, warn_of_repeats
from aorsf._display import oblique as display
from aorsf._display.html import facts_html
from aorsf._explain.importance import record_importance
from aorsf._explain.selection import orsf_vs
from aorsf._models.control import Control
from aorsf._models.executors import check_executor
from aorsf._models.growth import seed_each_tree
from aorsf._models.model import detach_data, training_of
from aorsf._models.oblique import ObliqueModel, check_oblique, grow
from aorsf._models.oblique_settings import Settings, check
from aorsf._models.statistics import StatFunction
from aorsf._models.unsplit import warn_if_unsplit
from aorsf._runtime.arguments import check_names, flag, public, whole_number
from aorsf.methods import ForestMethods
from aorsf.tuning import orsf_tune

_SETTINGS = [field.name for field in fields(Settings)]


def _trained(
    untrained: "ObliqueForest", executor: Executor | None = None, warns: bool = True
) -> "ObliqueForest":
    fit = grow(untrained, executor)
    record_importance(fit)
    if warns:
        warn_of_repeats(training_of(fit, "Training"))
        warn_if_unsplit(fit, fit.settings.obstacles)
    if not fit.settings.attach_data:
        detach_data(fit)
    return fit


def _overwrite(fit: "ObliqueForest", finished: "ObliqueForest") -> "ObliqueForest":
    """Swap the whole state at once, so that Ctrl-C cannot leave half a fit."""
    fit.__dict__ = finished.__dict__
    return fit


@public
def orsf_train(
    fit: "ObliqueForest", attach_data: bool | None = None, *, executor: Executor | None = None
) -> "ObliqueForest":
    """Grow the trees of a forest that was specified with ``no_fit=True``.

    Parameters
    ----------
    fit : ObliqueForest
        It is trained in place, as in R.
    attach_data : bool, optional
        As in `orsf`; by default as the forest was specified.
    executor : concurrent.futures.Executor, optional
        As in `orsf`.

    Returns
    -------
    ObliqueForest
        The same object.

    Examples
    --------
    >>> from aorsf import orsf, orsf_train, penguins
    >>> fit = orsf(penguins, "species ~ .", no_fit=True)
    >>> orsf_train(fit).eval_oobag.stat_type
    'AUC-ROC'
    """
    check_oblique(fit)
    check_executor(executor)
    changes: dict[str, Any] = {}
    if attach_data is not None:
        changes["attach_data"] = flag("attach_data", attach_data)
    given, settings = replace(fit.given, **changes), replace(fit.settings, **changes)
    return _overwrite(fit, _trained(replace(fit, given=given, settings=settings), executor))


@public
def orsf_time_to_train(fit: "ObliqueForest", n_tree_subset: int | None = None) -> pd.Timedelta:
    """Estimate how long a forest takes to train, by training a part of it.

    Parameters
    ----------
    fit : ObliqueForest
        Usually one from ``orsf(..., no_fit=True)``. It is left as it is.
    n_tree_subset : int, optional
        How many trees to grow; by default a tenth of them.

    Returns
    -------
    Timedelta
        The estimate, without the one-off time to compile.

    Examples
    --------
    >>> from aorsf import orsf, orsf_time_to_train, penguins
    >>> orsf_time_to_train(orsf(penguins, "species ~ .", no_fit=True))
    Timedelta('0 days 00:00:...')
    """
    check_oblique(fit)
    subset = -(-fit.n_tree // 10) if n_tree_subset is None else n_tree_subset
    subset = min(whole_number("n_tree_subset", subset, 1), fit.n_tree)

    def seconds_for(n_tree: int) -> float:
        settings = replace(fit.settings, n_tree=n_tree)
        started = time.perf_counter()
        _trained(replace(fit, settings=settings, workers=fit.workers.quiet), warns=False)
        return time.perf_counter() - started

    # A tree a thread shows the cost that does not grow with the trees. The first run compiles.
    few = min(fit.workers.count, subset)
    fixed = min(seconds_for(few), seconds_for(few))
    if subset == few:
        return pd.Timedelta(fixed * fit.n_tree / few, "s")
    per_tree = max(seconds_for(subset) - fixed, 0.0) / (subset - few)
    return pd.Timedelta(fixed + per_tree * (fit.n_tree - few), "s")


def orsf_update(
    fit: "ObliqueForest",
    formula: str | None = None,
    *,
    modify_in_place: bool = False,
    no_fit: bool | None = None,
    executor: Executor | None = None,
    **changes: Any,
) -> "ObliqueForest":
    """Fit a forest again with some arguments changed.

    Settings that were left at None, such as `mtry`, are derived afresh. The seed is kept, so
    both forests draw the same bags; ``tree_seeds=None`` draws a new one.

    Parameters
    ----------
    fit : ObliqueForest
        The forest to start from.
    formula : str, optional
        A new formula, where ``.`` stands for that side of the old one: ``"~ . - age"``.
        A column that the fit did not use needs ``data=`` too.
    modify_in_place : bool
        True changes `fit` itself.
    no_fit : bool, optional
        Whether to leave the result untrained; by default, only if `fit` is.
    executor : concurrent.futures.Executor, optional
        As in `orsf`.
    **changes
        Any other arguments of `orsf`, `data` and `weights` among them.

    Returns
    -------
    ObliqueForest

    Examples
    --------
    >>> from aorsf import orsf, orsf_update, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=20)
    >>> smaller = orsf_update(fit, "~ . - age - edema", n_tree=10)
    >>> smaller.n_tree, smaller.mtry
    (10, 4)
    """
    check_oblique(fit)
    check_executor(executor)
    others = ["data", "formula", "weights", "groups", "no_fit", "executor"]
    check_names(changes, [*_SETTINGS, *others], "orsf_update")
    in_place = flag("modify_in_place", modify_in_place)
    no_fit = fit.trees is None if no_fit is None else flag("no_fit", no_fit)
    inputs = {name: changes.pop(name) for name in ("data", "weights", "groups") if name in changes}
    if "n_tree" in changes and isinstance(seeds := fit.given.tree_seeds, tuple):
        n_tree = whole_number("n_tree", changes["n_tree"], 1)
        changes.setdefault("tree_seeds", (*seeds, *seed_each_tree(seeds[0], n_tree))[:n_tree])
    given = check(replace(fit.given, **changes))
    training = revise(
        training_of(fit, "orsf_update()"),
        formula=formula,
        na_action=given.na_action,
        tree_type=given.control and given.control.tree_type,
        **inputs,
    )
    updated = ObliqueForest.specify(training, given)
    if fit.tuning and {*changes, *inputs}.isdisjoint(["data", *fit.tuning.table]):
        updated.tuning = fit.tuning  # The same rows still chose these settings.
    updated = updated if no_fit else _trained(updated, executor)
    return _overwrite(fit, updated) if in_place else updated


class ObliqueForest(ObliqueModel, ForestMethods):
    """An oblique random forest, as `orsf` returns it.

    Every function that takes a fit first is also its method.

    Attributes
    ----------
    importance : Series or None
        The importance computed with the fit, largest first.
    pred_oobag : DataFrame, Series or None
        The out-of-bag predictions, in the form that `predict` gives.
    eval_oobag : Evaluation or None
        The out-of-bag statistic: `stat_values` (evaluations x horizons) and `stat_type`.
    tuning : Tuning or None
        The search that `orsf_tune` made: its `table` and `metric`.
    """

    orsf_train = orsf_train
    orsf_time_to_train = orsf_time_to_train
    orsf_tune = orsf_tune
    orsf_update = orsf_update
    orsf_vs = orsf_vs

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return facts_html(display.title(self), display.facts(self))


@public
def orsf(
    data: Any,
    formula: Any = None,
    *,
    control: Control | None = None,
    weights: Any = None,
    groups: Any = None,
    cause: Any = None,
    n_tree: int = 500,
    n_split: int = 5,
    n_retry: int = 3,
    n_thread: int = 0,
    mtry: int | None = None,
    sample_with_replacement: bool = True,
    sample_fraction: float = 0.632,
    leaf_min_events: int = 1,
    leaf_min_obs: int = 5,
    split_rule: str | None = None,
    split_min_events: int = 5,
    split_min_obs: int = 10,
    split_min_stat: float | None = None,
    oobag_pred_type: str | None = None,
    oobag_pred_horizon: Any = None,
    oobag_eval_every: int | None = None,
    oobag_fun: StatFunction | None = None,
    importance: str | None = None,
    importance_max_pvalue: float = 0.01,
    group_factors: bool = True,
    tree_seeds: Any = None,
    attach_data: bool = True,
    no_fit: bool = False,
    na_action: str = "fail",
    verbose_progress: bool | None = None,
    executor: Executor | None = None,
) -> ObliqueForest:
    """Fit an oblique random forest for survival, classification or regression.

    Parameters
    ----------
    data : DataFrame
        Also a polars frame or a dict of columns. `data` and `formula` may swap places.
    formula : str
        An R formula, such as ``"Surv(time, status) ~ . - id"``. ``Surv(start, stop, event)``
        gives delayed entry or time-varying covariates, and ``Surv(time, event, censored=0)``
        competing risks.
    control : Control, optional
        How to find linear combinations; see `orsf_control`. By default, one Newton step.
    weights : array, Series or str, optional
        Case weights, or their column, which ``.`` then leaves out. They are scaled to sum to
        the number of rows. A row of weight 0 is left out altogether.
    groups : array, Series or str, optional
        Each row's subject, or that column, which ``.`` then leaves out. Trees sample whole
        subjects, so none is both in and out of a bag.
    cause : optional
        With competing risks, the one cause that splits serve and that is predicted by default.
        Otherwise splits serve all causes, and the first is the default.
    n_tree : int
        The number of trees.
    n_split : int
        How many random cuts to score for each linear combination.
    n_retry : int
        How many linear combinations to try, in all, before a node becomes a leaf.
    n_thread : int
        0 uses every core that the process may. The result does not depend on it.
    mtry : int, optional
        Columns in each split; by default the square root of their number, rounded up.
    sample_with_replacement : bool
        Whether each tree gets a bootstrap sample.
    sample_fraction : float
        Otherwise, the share of the rows that each tree gets.
    leaf_min_events, leaf_min_obs : int
        The least weight of events, and of rows, in a leaf.
    split_rule : str, optional
        Survival: ``"logrank"`` (default) or ``"cstat"``. Classification: ``"gini"`` (default)
        or ``"cstat"``. Regression: ``"variance"``.
    split_min_events, split_min_obs : int
        The least weight of events, and of rows, in a node that may split.
    split_min_stat : float, optional
        The score that a split must reach: by default 3.84 for ``"logrank"``, 0.55 for
        ``"cstat"`` and 0 otherwise.
    oobag_pred_type : str, optional
        The `pred_type` of ``pred_oobag``, or ``"none"`` to skip it and its statistic. It
        becomes the default of `predict` and of dependence.
    oobag_pred_horizon : number, timedelta or a list of them, optional
        Its horizons, which become the fit's default ones; by default the median follow-up.
    oobag_eval_every : int, optional
        Record the out-of-bag statistic after every so many trees, as well as at the end.
    oobag_fun : callable, optional
        ``f(y_mat, w_vec, s_vec)`` in place of that statistic; higher must be better. `y_mat`
        has a time and a status column for survival. Otherwise it is a vector: the outcome,
        or each class's 0/1 indicator in turn, with the results averaged.
    importance : {"anova", "negate", "permute", "none"}, optional
        By default ANOVA where the control has p-values, and otherwise none.
    importance_max_pvalue : float
        The p-value under which ANOVA importance counts a coefficient.
    group_factors : bool
        Whether a factor gets one importance, or one for each of its columns.
    tree_seeds : int or one int a tree, optional
        By default drawn from numpy's global state, so ``np.random.seed`` acts as ``set.seed``.
    attach_data : bool
        False drops the training rows once the forest is grown. Prediction still works.
    no_fit : bool
        True checks everything but grows nothing; see `orsf_train`.
    na_action : {"fail", "omit", "impute_meanmode"}
        What to do with missing values.
    verbose_progress : bool, optional
        By default a terminal or notebook shows a bar once a job has run two seconds.
    executor : concurrent.futures.Executor, optional
        Where to grow the trees, such as Dask's ``client.get_executor()``. They go out in up to
        16 batches of `n_thread` threads each. The result is the same, and does not keep it.

    Returns
    -------
    ObliqueForest

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    ---------- Oblique random survival forest
    <BLANKLINE>
         Linear combinations: Accelerated Cox regression
              N observations: 276
                    N events: 111
    ...
              OOB stat value: 0.84
               OOB stat type: Harrell's C-index
         Variable importance: anova
    <BLANKLINE>
    -----------------------------------------
    """
    arguments = locals()
    given = check(Settings(**{name: arguments[name] for name in _SETTINGS}))
    no_fit = flag("no_fit", no_fit)
    check_executor(executor)
    training = prepare(
        *data_and_formula(data, formula),
        weights=weights,
        groups=groups,
        na_action=na_action,
        tree_type=control.tree_type if control else None,
    )
    fit = ObliqueForest.specify(training, given)
    return fit if no_fit else _trained(fit, executor)
