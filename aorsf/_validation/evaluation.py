"""Measure how well one model, or each of several, predicts rows that it has not seen."""

from typing import Any

import pandas as pd

from aorsf._base.model import Model, trees_of
from aorsf._runtime.arguments import public
from aorsf._validation.comparison import Comparison
from aorsf._validation.gathering import gather, name_models
from aorsf._validation.reading import Request
from aorsf._validation.trial import ALONE


@public
def evaluate(
    fit: Model,
    new_data: Any = None,
    pred_horizon: Any = None,
    *,
    metrics: Any = None,
    by: Any = None,
    conf_level: float = 0.95,
    cause: Any = None,
    weights: Any = None,
    groups: Any = None,
    pred_start: Any = None,
    na_action: str | None = None,
    censoring: str = "scored",
    apparent: bool = False,
) -> pd.DataFrame:
    """Score a model on new rows, or a forest on its out-of-bag rows.

    Each interval is for this fitted model's score in the population that the rows came from.

    Parameters
    ----------
    fit : model
        A fitted model.
    new_data : DataFrame, optional
        Rows with the predictors and the outcome. By default a forest's training rows, each
        predicted by the trees that left it out, with the fit's weights. Training rows in
        `new_data` are recognised, and predicted in the same way.
    pred_horizon : number, timedelta or a list of them, optional
        For survival, the times of the risks; by default the fit's. The integrals run over these
        if there are several, and otherwise between the quartiles of the scored event times.
    metrics : str or a list of them, optional
        By default all that apply. Survival: ``"harrell_c"``, ``"uno_c"``, ``"auc"``, ``"brier"``,
        ``"ipa"`` (the index of prediction accuracy), ``"integrated_brier"`` and
        ``"integrated_ipa"``; start-stop rows of repeated subjects have only the first.
        Classification: ``"auc"``, ``"brier"``, ``"log_loss"`` and ``"accuracy"``.
        Regression: ``"rmse"``, ``"mae"`` and ``"r_squared"``.
        Calibration, for all: ``"oe_ratio"``, ``"calibration_slope"``,
        ``"calibration_intercept"`` and ``"ici"``. Three or more classes get these only on
        request, for each class against the rest.
    by : str, list of str, Series or array, optional
        Score each subgroup on its own.
    conf_level : float
        The level of the intervals.
    cause : optional
        With competing risks, whose cumulative incidence to score; by default the fit's.
    weights : array, Series or str, optional
        Case weights of `new_data`, or their column. Intervals take them for sampling weights,
        and not for counts of rows.
    groups : array, Series or str, optional
        Each row's subject, or that column; by default the fit's. Intervals allow for a
        subject's rows being alike.
    pred_start : number or timedelta, optional
        Score the risks given survival to this time, among the rows that outlast it.
    na_action : str, optional
        As in `predict`, without ``"pass"``. ``"omit"`` also drops rows that have no outcome.
    censoring : {"scored", "training"}
        Whose censoring the survival metrics correct for. ``"training"``, as is usual with
        scikit-survival, is right only if the scored rows were followed in the same way.
    apparent : bool
        True predicts training rows from all the trees, which flatters the model.

    Returns
    -------
    DataFrame
        ``metric``, ``pred_horizon`` (NaN where there is none), ``value``, ``std_error``,
        ``conf_low``, ``conf_high`` and ``scored_on``: ``"new data"``, ``"out of bag"``,
        ``"apparent"`` or a mix. Where the rows cannot tell a value, such as an AUC with no cases,
        it is NaN, and a warning says why.

    Examples
    --------
    >>> from aorsf import evaluate, orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> evaluate(fit, pred_horizon=1825, metrics=["harrell_c", "brier"]).round(1)
          metric  pred_horizon  value  std_error  conf_low  conf_high   scored_on
    0  harrell_c        1825.0    0.8        0.0       0.8        0.9  out of bag
    1      brier        1825.0    0.1        0.0       0.1        0.1  out of bag
    """
    trees_of(fit)
    request = Request(
        pred_horizon=pred_horizon,
        metrics=metrics,
        by=by,
        cause=cause,
        weights=weights,
        groups=groups,
        pred_start=pred_start,
        na_action=na_action,
        censoring=censoring,
        apparent=apparent,
    )
    return gather({ALONE: fit}, new_data, request).tables(conf_level).scores


@public
def compare(
    models: Any,
    data: Any = None,
    outcome: str | None = None,
    *,
    pred_horizon: Any = None,
    metrics: Any = None,
    by: Any = None,
    conf_level: float = 0.95,
    cause: Any = None,
    weights: Any = None,
    groups: Any = None,
    pred_start: Any = None,
    na_action: str | None = None,
    apparent: bool = False,
) -> Comparison:
    """Score several models on the same rows, with their paired differences.

    The intervals are for these fitted models, in the population that the rows came from.

    Parameters
    ----------
    models : dict
        By name: aorsf's models; fitted ones from lifelines, scikit-survival or scikit-learn; or
        predictions, as a Series, a frame, an array or the name of a column. Predictions are risks
        (a column for each horizon), probabilities or means. Numbers outside 0 to 1 are taken for
        scores, higher for more risk, and get only C and AUC. A Series or frame is matched to
        `data` by its labels, and an array by position.
    data : DataFrame, optional
        The rows to score. aorsf's models recognise their training rows, as in `evaluate`; the
        others cannot. Without it, forests that were fitted to the same rows are scored out of bag.
    outcome : str, optional
        The left side of a formula, such as ``"Surv(time, status)"``; by default that of the first
        of aorsf's models.
    pred_horizon, metrics, by, conf_level, cause, weights, groups, pred_start, apparent : optional
        As in `evaluate`.
    na_action : str, optional
        As in `evaluate`. A row that one model omits is scored by none.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from aorsf import compare, orsf, pbc_orsf
    >>> train, test = pbc_orsf[::2], pbc_orsf[1::2]
    >>> fit = orsf(train, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> result = compare({"age": test["age"], "forest": fit}, test, pred_horizon=1825)
    >>> result.contrasts[["model", "reference", "metric"]]
        model reference     metric
    0  forest       age  harrell_c
    1  forest       age      uno_c
    2  forest       age        auc
    """
    request = Request(
        outcome=outcome,
        pred_horizon=pred_horizon,
        metrics=metrics,
        by=by,
        cause=cause,
        weights=weights,
        groups=groups,
        pred_start=pred_start,
        na_action=na_action,
        apparent=apparent,
    )
    return Comparison.of(gather(name_models(models), data, request), conf_level)
