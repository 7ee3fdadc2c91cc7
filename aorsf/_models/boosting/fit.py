"""Fit gradient boosted trees."""

from typing import Any

from aorsf._design import prepare, read_inputs
from aorsf._models.boosting.distributions import FAMILIES, read_distribution
from aorsf._models.boosting.model import GradientBoosting
from aorsf._runtime.arguments import public
from aorsf._runtime.threads import Workers


@public
def gbm(
    data: Any = None,
    formula: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    distribution: Any = None,
    weights: Any = None,
    groups: Any = None,
    var_monotone: Any = None,
    n_trees: int = 100,
    interaction_depth: int = 1,
    n_minobsinnode: int = 10,
    shrinkage: float = 0.1,
    bag_fraction: float = 0.5,
    train_fraction: float = 1.0,
    cv_folds: int = 0,
    na_action: str = "route",
    seed: int | None = None,
    n_thread: int = 0,
    verbose_progress: bool | None = None,
) -> GradientBoosting:
    """Fit gradient boosted trees, as R's gbm does.

    A column of more than 1,023 distinct values is put into 255 bins, and its cuts fall between
    bins. Every other search is exact.

    Parameters
    ----------
    data : DataFrame
        `data` and `formula` may swap places.
    formula : str
        An R formula. A term such as ``offset(log(exposure))`` is added to the score. As in R,
        predictions of type ``"link"`` and ``"response"`` leave it out; all others include it.
    x, y : optional
        Predictors and outcome, in place of `data` and `formula`.
    distribution : str or dict, optional
        ``"gaussian"``, ``"laplace"``, ``{"name": "quantile", "alpha": a}``, ``"poisson"``,
        ``"bernoulli"``, ``"adaboost"``, ``"huberized"``, ``"multinomial"`` or ``"coxph"``.
        By default the outcome decides between gaussian, bernoulli, multinomial and coxph.
    weights : array, Series or str, optional
        Case weights, or their column.
    groups : array, Series or str, optional
        Each row's subject, or that column. Bags and folds then keep a subject's rows together.
    var_monotone : dict or list, optional
        For each predictor: 1 if the score may only rise with it, -1 if only fall, or 0.
    n_trees : int
        The number of rounds.
    interaction_depth : int
        The number of splits in a tree, each made at the leaf that gains most.
    n_minobsinnode : int
        The fewest bagged rows on each side of a split.
    shrinkage : float
        The share of each tree's step that is taken.
    bag_fraction : float
        The share of the training rows that each round draws, without replacement.
    train_fraction : float
        The leading share of the rows to train on; the rest give ``valid_error``.
    cv_folds : int
        Above 1, the number of folds behind ``cv_error``. They run in parallel.
    na_action : {"route", "fail", "omit", "impute_meanmode"}
        By default each split has a third branch for missing values, and for levels that none
        of its rows had.
    seed : int, optional
        By default drawn from numpy's global state.
    n_thread, verbose_progress : optional
        As in `orsf`.

    Returns
    -------
    GradientBoosting
        As in R, ``predict`` gives the score F unless asked for another `type` or `pred_type`,
        from the best number of trees unless given `n_trees`.

    Examples
    --------
    >>> from aorsf import gbm, pbc_orsf
    >>> fit = gbm(pbc_orsf, "Surv(time, status) ~ . - id", seed=1)
    >>> fit.predict(pbc_orsf, pred_horizon=[365, 1825]).shape
    (276, 2)
    """
    name, _ = read_distribution(distribution)
    workers = Workers().overridden(n_thread, verbose_progress)
    training = prepare(
        *read_inputs(data, formula, x, y),
        weights=weights,
        groups=groups,
        na_action=na_action,
        tree_type=None if name is None else FAMILIES[name].tree_type,
        style=GradientBoosting.style,
    )
    return GradientBoosting.finished(
        training,
        workers,
        distribution=distribution,
        var_monotone=var_monotone,
        n_trees=n_trees,
        interaction_depth=interaction_depth,
        n_minobsinnode=n_minobsinnode,
        shrinkage=shrinkage,
        bag_fraction=bag_fraction,
        train_fraction=train_fraction,
        cv_folds=cv_folds,
        seed=seed,
    )
