"""Fit an oblique random forest."""

import inspect
from concurrent.futures import Executor
from dataclasses import fields
from typing import Any

from aorsf._base.growing.executors import check_executor
from aorsf._design import data_and_formula, prepare
from aorsf._models.oblique.control import Control
from aorsf._models.oblique.model import ObliqueForest
from aorsf._models.oblique.settings import Settings, check
from aorsf._models.oblique.updating import trained
from aorsf._runtime.arguments import flag, public
from aorsf._scoring.scorer import StatFunction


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
    n_split: int | None = None,
    n_retry: int | None = None,
    n_thread: int = 0,
    mtry: float | None = None,
    sample_with_replacement: bool | None = None,
    sample_fraction: float | None = None,
    leaf_min_events: int = 1,
    leaf_min_obs: int | None = None,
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
        ``method="adaptive"`` changes the defaults of `mtry`, `n_split`, `n_retry`, `leaf_min_obs`,
        `split_min_stat` and the sampling.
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
    n_split : int, optional
        How many random cuts to score for each linear combination; by default 5.
    n_retry : int, optional
        How many linear combinations to try, in all, before a node becomes a leaf; by default 3.
    n_thread : int
        0 uses every core that the process may. The result does not depend on it.
    mtry : int, optional
        Variables drawn for each split, of which a factor is one; by default the square root of
        their number, rounded up.
    sample_with_replacement : bool, optional
        Whether each tree gets a bootstrap sample, as it does by default.
    sample_fraction : float, optional
        Otherwise, the share of the rows that each tree gets; by default 0.632.
    leaf_min_events, leaf_min_obs : int
        The least weight of events, and of rows, in a leaf; by default 1 and 5.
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
        Whether a factor gets one importance, or one for each of its levels.
    tree_seeds : int or one int a tree, optional
        By default drawn from numpy's global state, so ``np.random.seed`` acts as ``set.seed``.
    attach_data : bool
        False drops the training rows once the forest is grown. Prediction still works.
    no_fit : bool
        True checks everything but grows nothing; see `orsf_train`.
    na_action : {"fail", "omit", "impute_meanmode", "route"}
        What to do with missing values. ``"route"`` lets the splits learn from them.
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
    given = Settings(
        control=control,
        cause=cause,
        n_tree=n_tree,
        n_split=n_split,
        n_retry=n_retry,
        n_thread=n_thread,
        mtry=mtry,
        sample_with_replacement=sample_with_replacement,
        sample_fraction=sample_fraction,
        leaf_min_events=leaf_min_events,
        leaf_min_obs=leaf_min_obs,
        split_rule=split_rule,
        split_min_events=split_min_events,
        split_min_obs=split_min_obs,
        split_min_stat=split_min_stat,
        oobag_pred_type=oobag_pred_type,
        oobag_pred_horizon=oobag_pred_horizon,
        oobag_eval_every=oobag_eval_every,
        oobag_fun=oobag_fun,
        importance=importance,
        importance_max_pvalue=importance_max_pvalue,
        group_factors=group_factors,
        tree_seeds=tree_seeds,
        attach_data=attach_data,
        na_action=na_action,
        verbose_progress=verbose_progress,
    )
    given, no_fit = check(given), flag("no_fit", no_fit)
    check_executor(executor)
    training = prepare(
        *data_and_formula(data, formula),
        weights=weights,
        groups=groups,
        na_action=na_action,
        tree_type=control.tree_type if control else None,
    )
    fit = ObliqueForest.specify(training, given)
    return fit if no_fit else trained(fit, executor)


def usual_settings(**changes: Any) -> Settings:
    """Give the defaults of `orsf`, for a model that grows oblique trees of its own."""
    parameters = inspect.signature(orsf).parameters
    return Settings(
        **{one.name: parameters[one.name].default for one in fields(Settings)} | changes
    )
