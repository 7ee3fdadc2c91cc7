"""`predict`, for every model."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._core.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._design import Encoded
from aorsf._models.model import Model, bags_of, training_of, trees_of
from aorsf._models.readout import Prediction, Readout, choose_readout
from aorsf._models.tally import Sums
from aorsf._runtime.arguments import choice, flag, public

NA_ACTIONS = ("fail", "omit", "impute_meanmode")


def encode_rows(fit: Model, new_data: Any, na_action: str | None) -> Encoded:
    na_action = fit.na_action if na_action is None else na_action
    choice("na_action", na_action, (*NA_ACTIONS, "pass"))
    if new_data is None:
        return Encoded(training_of(fit, "Predicting without new_data").x, fit.index, None)
    return fit.design.encode(new_data, na_action)


def restore_missing(values: Floats, rows: Encoded) -> Floats:
    """Put NaN in place of the rows that `na_action="pass"` set aside."""
    if rows.complete is None:
        return values
    restored = np.full((len(rows.index), *values.shape[1:]), np.nan)
    restored[rows.complete] = values
    return restored


def _by_tree(values: Floats, readout: Readout, simplify: bool) -> np.ndarray:
    if readout.pred_type == "class":
        flat = values.reshape(-1, values.shape[2])
        return np.asarray(readout.label(flat, pd.RangeIndex(len(flat)))).reshape(values.shape[:2])
    if values.shape[2] == 1 or (simplify and readout.pred_type == "prob" and readout.width == 2):
        return values[:, :, -1]
    return values


def _simplified(result: Prediction, readout: Readout) -> Prediction:
    has_one_answer = 2 if readout.pred_type == "prob" else 1
    if result.ndim == 2 and readout.columns is not None and result.shape[1] == has_one_answer:
        return result.iloc[:, -1]
    return result


@public
def predict(
    fit: Model,
    new_data: Any = None,
    *,
    pred_type: str | None = None,
    pred_horizon: Any = None,
    pred_aggregate: bool = True,
    pred_simplify: bool = False,
    oobag: bool = False,
    na_action: str | None = None,
    boundary_checks: bool = True,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> Any:
    """Predict from a fitted model.

    Parameters
    ----------
    fit : model
        A fitted model.
    new_data : DataFrame, optional
        The rows to predict; by default the training rows. Only the predictors are needed.
    pred_type : str, optional
        Survival: ``"risk"`` (default), ``"surv"`` or ``"chf"`` at each horizon; ``"mort"``, the
        cumulative hazard summed over the training event times; or ``"time"``, the area under
        the survival curve. Classification: ``"prob"`` (default), or ``"class"``, the trees'
        majority vote. Regression: ``"mean"``. Any: ``"leaf"``, each tree's node number.
    pred_horizon : number, timedelta or a list of them, optional
        The times to predict at; by default ``fit.pred_horizon``.
    pred_aggregate : bool
        False gives each tree's prediction: an array of rows x trees, with a third axis for
        several horizons or classes.
    pred_simplify : bool
        True gives a Series for a single horizon, or for the second of two classes.
    oobag : bool
        Predict each training row from the trees that left it out; NaN if there are none.
    na_action : {"fail", "pass", "omit", "impute_meanmode"}, optional
        What to do with missing predictors; by default what the fit did. ``"pass"`` gives NaN.
    boundary_checks : bool
        False allows horizons past the last follow-up, where the curves stay flat.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    DataFrame, Series or ndarray
        One row for each row of `new_data`, with its index. A DataFrame has a column for each
        horizon, class or tree.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> fit.predict(pbc_orsf.head(2), pred_horizon=[365, 1825]).round(1)
       365   1825
    0   0.6   1.0
    1   0.0   0.1
    """
    trees_of(fit)
    workers = fit.workers.overridden(n_thread, verbose_progress)
    aggregate, simplify = (
        flag("pred_aggregate", pred_aggregate),
        flag("pred_simplify", pred_simplify),
    )
    readout = choose_readout(fit, pred_type, pred_horizon, flag("boundary_checks", boundary_checks))
    rows = encode_rows(fit, new_data, na_action)
    if flag("oobag", oobag):
        bags_of(fit, "oobag=True")
        predicted = rows.index if rows.complete is None else rows.index[rows.complete]
        if not predicted.equals(fit.index):
            raise ValueError(
                "oobag=True applies only to the training rows, in their order, and new_data has "
                "others. Leave new_data out."
            )
    by_tree = not aggregate or readout.pred_type == "leaf"
    sums = Sums(fit, rows.x, readout, OUT_OF_BAG if oobag else ALL_ROWS, by_tree).add(workers)
    values = restore_missing(sums.values(), rows)
    if not aggregate:
        return _by_tree(values, readout, simplify)
    result = readout.label(values[:, :, 0] if by_tree else values, rows.index)
    return _simplified(result, readout) if simplify else result
