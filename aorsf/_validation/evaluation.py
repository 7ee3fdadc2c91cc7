"""Measure how well a model predicts rows that it has not seen."""

from typing import Any

import pandas as pd

from aorsf._base.model import Model
from aorsf._runtime.arguments import public
from aorsf._validation.held_out import HeldOut, choose_metrics


@public
def evaluate(
    fit: Model,
    new_data: Any = None,
    pred_horizon: Any = None,
    *,
    metrics: Any = None,
    cause: Any = None,
    weights: Any = None,
    pred_start: Any = None,
    na_action: str | None = None,
    censoring: str = "scored",
    apparent: bool = False,
) -> pd.DataFrame:
    """Score a model on new rows, or a forest on its out-of-bag rows.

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
    cause : optional
        With competing risks, whose cumulative incidence to score; by default the fit's.
    weights : array, Series or str, optional
        Case weights of `new_data`, or their column.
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
        ``metric``, ``pred_horizon`` (NaN where there is none), ``value`` and ``scored_on``:
        ``"new data"``, ``"out of bag"``, ``"apparent"`` or a mix. A value is NaN where the rows
        cannot tell it, such as an AUC with no cases.

    Examples
    --------
    >>> from aorsf import evaluate, orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> evaluate(fit, pred_horizon=1825, metrics=["harrell_c", "brier"]).round(1)
          metric  pred_horizon  value   scored_on
    0  harrell_c        1825.0    0.8  out of bag
    1      brier        1825.0    0.1  out of bag
    """
    rows = HeldOut.of(
        fit,
        new_data,
        cause=cause,
        weights=weights,
        pred_start=pred_start,
        na_action=na_action,
        censoring=censoring,
        apparent=apparent,
    )
    scores = rows.scores(choose_metrics(fit, metrics), rows.horizons(pred_horizon))
    table = pd.DataFrame(scores, columns=["metric", "pred_horizon", "value"])
    return table.assign(scored_on=rows.scored_on)
