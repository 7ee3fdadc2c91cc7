"""Partial dependence and individual conditional expectations."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from aorsf._base.model import Model, for_call
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._explain.dependence_tables import (
    Request,
    dependence_table,
    ice_table,
    new_rows,
    training_rows,
)
from aorsf._runtime.arguments import public

_PROBABILITIES = (0.025, 0.5, 0.975)
_LABELS = ("lwr", "medn", "upr")


@public
def orsf_pd_oob(
    fit: Model,
    pred_spec: Any,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    expand_grid: bool = True,
    prob_values: Sequence[float] = _PROBABILITIES,
    prob_labels: Sequence[str] = _LABELS,
    conf_level: float | None = None,
    boundary_checks: bool = True,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Compute partial dependence from out-of-bag predictions.

    The variables are set to each grid point in every training row, and the predictions are
    summarised over the rows.

    Parameters
    ----------
    fit : model
        A fitted model.
    pred_spec : dict, DataFrame or `pred_spec_auto`
        The values of each variable, or the grid's rows. Transformed terms follow their variable.
    pred_horizon, pred_type, cause : optional
        As in `predict`.
    expand_grid : bool
        True takes every combination of the values; False, one variable at a time.
    prob_values, prob_labels : sequences
        Quantiles of the rows' predictions, and their names. They show how much rows differ,
        not how certain the mean is.
    conf_level : float, optional
        Add ``std_error``, ``conf_low`` and ``conf_high``: a confidence interval, such as 0.95, for
        the ``mean`` that this way of fitting gives on average over training sets. It holds at each
        point, leaves out the model's bias, and takes the time of about 40 fits.
    boundary_checks : bool
        False allows values outside a variable's 10 to 90% range, and late horizons.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    DataFrame
        ``pred_horizon`` or ``class``, the variables, ``mean`` and the quantiles. Every row counts
        once, whatever its weight. With ``expand_grid=False``, ``variable``, ``value`` and
        ``level`` stand in place of the variables.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> fit.orsf_pd_oob({"bili": [1, 5]}).columns.tolist()
    ['pred_horizon', 'bili', 'mean', 'lwr', 'medn', 'upr']
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    request = Request(pred_spec, pred_horizon, pred_type, expand_grid, boundary_checks)
    return dependence_table(
        fit, training_rows(fit, OUT_OF_BAG), request, prob_values, prob_labels, conf_level
    )


@public
def orsf_pd_inb(
    fit: Model,
    pred_spec: Any,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    expand_grid: bool = True,
    prob_values: Sequence[float] = _PROBABILITIES,
    prob_labels: Sequence[str] = _LABELS,
    conf_level: float | None = None,
    boundary_checks: bool = True,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Compute partial dependence over the training rows, from all the trees.

    Parameters
    ----------
    fit : model
        A fitted model.
    pred_spec : dict, DataFrame or `pred_spec_auto`
        The values of each variable, or the grid's rows.
    pred_horizon, pred_type, cause : optional
        As in `predict`.
    expand_grid : bool
        True takes every combination of the values; False, one variable at a time.
    prob_values, prob_labels, conf_level : optional
        Quantiles over the rows, and a confidence interval, as in `orsf_pd_oob`.
    boundary_checks : bool
        False allows values outside a variable's 10 to 90% range, and late horizons.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    DataFrame
        As from `orsf_pd_oob`.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> fit.orsf_pd_inb({"bili": [1, 5]}).columns.tolist()
    ['pred_horizon', 'bili', 'mean', 'lwr', 'medn', 'upr']
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    request = Request(pred_spec, pred_horizon, pred_type, expand_grid, boundary_checks)
    return dependence_table(
        fit, training_rows(fit, ALL_ROWS), request, prob_values, prob_labels, conf_level
    )


@public
def orsf_pd_new(
    fit: Model,
    pred_spec: Any,
    new_data: Any,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    expand_grid: bool = True,
    prob_values: Sequence[float] = _PROBABILITIES,
    prob_labels: Sequence[str] = _LABELS,
    conf_level: float | None = None,
    boundary_checks: bool = True,
    na_action: str | None = None,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Compute partial dependence over the rows of `new_data`, from all the trees.

    Parameters
    ----------
    fit : model
        A fitted model.
    pred_spec : dict, DataFrame or `pred_spec_auto`
        The values of each variable, or the grid's rows.
    new_data : DataFrame
        The rows to predict.
    pred_horizon, pred_type, cause : optional
        As in `predict`.
    expand_grid : bool
        True takes every combination of the values; False, one variable at a time.
    prob_values, prob_labels, conf_level : optional
        Quantiles over the rows, and a confidence interval, as in `orsf_pd_oob`.
    boundary_checks : bool
        False allows values outside a variable's 10 to 90% range, and late horizons.
    na_action : {"fail", "omit", "impute_meanmode"}, optional
        What to do with rows that have missing values. By default it is an error, unless the
        model routes them.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    DataFrame
        As from `orsf_pd_oob`.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> fit.orsf_pd_new({"bili": [1, 5]}, pbc_orsf.head(10)).columns.tolist()
    ['pred_horizon', 'bili', 'mean', 'lwr', 'medn', 'upr']
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    request = Request(pred_spec, pred_horizon, pred_type, expand_grid, boundary_checks)
    return dependence_table(
        fit, new_rows(fit, new_data, na_action), request, prob_values, prob_labels, conf_level
    )


@public
def orsf_ice_oob(
    fit: Model,
    pred_spec: Any,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    expand_grid: bool = True,
    boundary_checks: bool = True,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Predict each training row, out of bag, at each point of a grid.

    Parameters
    ----------
    fit : model
        A fitted model.
    pred_spec : dict, DataFrame or `pred_spec_auto`
        The values of each variable, or the grid's rows.
    pred_horizon, pred_type, cause : optional
        As in `predict`.
    expand_grid : bool
        True takes every combination of the values; False, one variable at a time.
    boundary_checks : bool
        False allows values outside a variable's 10 to 90% range, and late horizons.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    DataFrame
        ``id_variable`` (the grid point), ``id_row`` (the row's index label), ``pred_horizon`` or
        ``class``, the variables, and ``pred``.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> fit.orsf_ice_oob({"bili": [1, 5]}).shape
    (552, 5)
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    request = Request(pred_spec, pred_horizon, pred_type, expand_grid, boundary_checks)
    return ice_table(fit, training_rows(fit, OUT_OF_BAG), request)


@public
def orsf_ice_inb(
    fit: Model,
    pred_spec: Any,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    expand_grid: bool = True,
    boundary_checks: bool = True,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Predict each training row at each point of a grid, from all the trees.

    Parameters
    ----------
    fit : model
        A fitted model.
    pred_spec : dict, DataFrame or `pred_spec_auto`
        The values of each variable, or the grid's rows.
    pred_horizon, pred_type, cause : optional
        As in `predict`.
    expand_grid : bool
        True takes every combination of the values; False, one variable at a time.
    boundary_checks : bool
        False allows values outside a variable's 10 to 90% range, and late horizons.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    DataFrame
        As from `orsf_ice_oob`.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> fit.orsf_ice_inb({"bili": [1, 5]}).shape
    (552, 5)
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    request = Request(pred_spec, pred_horizon, pred_type, expand_grid, boundary_checks)
    return ice_table(fit, training_rows(fit, ALL_ROWS), request)


@public
def orsf_ice_new(
    fit: Model,
    pred_spec: Any,
    new_data: Any,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    expand_grid: bool = True,
    boundary_checks: bool = True,
    na_action: str | None = None,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Predict each row of `new_data` at each point of a grid.

    Parameters
    ----------
    fit : model
        A fitted model.
    pred_spec : dict, DataFrame or `pred_spec_auto`
        The values of each variable, or the grid's rows.
    new_data : DataFrame
        The rows to predict.
    pred_horizon, pred_type, cause : optional
        As in `predict`.
    expand_grid : bool
        True takes every combination of the values; False, one variable at a time.
    boundary_checks : bool
        False allows values outside a variable's 10 to 90% range, and late horizons.
    na_action : {"fail", "omit", "impute_meanmode"}, optional
        What to do with rows that have missing values. By default it is an error, unless the
        model routes them.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    DataFrame
        As from `orsf_ice_oob`.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> fit.orsf_ice_new({"bili": [1, 5]}, pbc_orsf.head(10)).shape
    (20, 5)
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    request = Request(pred_spec, pred_horizon, pred_type, expand_grid, boundary_checks)
    return ice_table(fit, new_rows(fit, new_data, na_action), request)
