"""`predict`, for every model."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._core.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.trees import count_trees
from aorsf._design import Encoded, Style
from aorsf._models.model import Model, bags_of, training_of, trees_of
from aorsf._models.readout import Prediction, Readout, choose_readout
from aorsf._models.tally import Sums
from aorsf._runtime.arguments import choice, flag, public


def na_actions(fit: Model) -> tuple[str, ...]:
    return Style(routes_missing=fit.routes_missing).na_actions


def encode_rows(fit: Model, new_data: Any, na_action: str | None) -> Encoded:
    na_action = fit.na_action if na_action is None else na_action
    choice("na_action", na_action, (*na_actions(fit), "pass"))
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


def _pred_type(fit: Model, pred_type: str | None, r_type: str | None, pred_horizon: Any) -> Any:
    if r_type is None:
        return "link" if pred_type is None and pred_horizon is None and fit.link() else pred_type
    meanings = fit.r_types.get(fit.tree_type)
    if pred_type is not None or not meanings:
        raise TypeError("Use pred_type alone here: type is for R's randomForest, rpart and gbm.")
    return meanings[choice("type", r_type, meanings, f" for {fit.tree_type}")]


def _out_of_bag(fit: Model, rows: Encoded) -> int:
    bags_of(fit, "An out-of-bag prediction")
    predicted = rows.index if rows.complete is None else rows.index[rows.complete]
    if not predicted.equals(fit.index):
        raise ValueError(
            "oobag=True applies only to the training rows, in their order, and new_data has "
            "others. Leave new_data out."
        )
    return OUT_OF_BAG


@public
def predict(
    fit: Model,
    new_data: Any = None,
    *,
    pred_type: str | None = None,
    pred_horizon: Any = None,
    pred_aggregate: bool = True,
    pred_simplify: bool = False,
    oobag: bool | None = None,
    na_action: str | None = None,
    boundary_checks: bool = True,
    type: str | None = None,
    n_trees: Any = None,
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
        ``"vote"`` gives the classes' shares of the votes. A `gbm` also has ``"link"``, which is
        its default unless there is a `pred_horizon`, and ``"response"``.
    pred_horizon : number, timedelta or a list of them, optional
        The times to predict at; by default ``fit.pred_horizon``.
    pred_aggregate : bool
        False gives each tree's prediction: an array of rows x trees, with a third axis for
        several horizons or classes.
    pred_simplify : bool
        True gives a Series for a single horizon, or for the second of two classes.
    oobag : bool
        Predict each training row from the trees that left it out; NaN if there are none.
        A `random_forest` does so by default when there is no `new_data`, as in R.
    na_action : {"fail", "pass", "omit", "impute_meanmode"}, optional
        What to do with missing predictors; by default what the fit did. ``"pass"`` gives NaN.
        `rpart` and `gbm` also have ``"route"``, which sends such rows down the trees.
    boundary_checks : bool
        False allows horizons past the last follow-up, where the curves stay flat.
    type : str, optional
        In place of `pred_type`, the `type` of R's randomForest, rpart or gbm.
    n_trees : int or a list of them, optional
        Use only the first so many trees. A list gives the results side by side.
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
    pred_type, checks = (
        _pred_type(fit, pred_type, type, pred_horizon),
        flag("boundary_checks", boundary_checks),
    )
    rows = encode_rows(fit, new_data, na_action)
    oobag = new_data is None and fit.predicts_out_of_bag if oobag is None else flag("oobag", oobag)
    selection = _out_of_bag(fit, rows) if oobag else ALL_ROWS
    by_tree = not aggregate or pred_type == "leaf"
    if by_tree and fit.link() and pred_type not in ("link", "leaf"):
        raise ValueError('Boosted trees add up, so each has a prediction only of type "link".')
    is_staged = pd.api.types.is_list_like(n_trees)
    if is_staged and (by_tree or not len(n_trees)):
        raise ValueError("n_trees must be one number here, or a list of some for a whole model.")
    stages = {
        k: fit if k is None else fit.with_n_trees(k)
        for k in (sorted(n_trees) if is_staged else [n_trees])
    }
    readouts = {
        k: choose_readout(model, pred_type, pred_horizon, checks) for k, model in stages.items()
    }
    sums = Sums([*stages.values()][-1], rows.x, [*readouts.values()][-1], selection, by_tree)
    results, n_summed = {}, 0
    for count, model in stages.items():
        readout, trees = readouts[count], range(n_summed, count_trees(trees_of(model)))
        values, n_summed = (
            restore_missing(sums.add(workers, trees).values(readout), rows),
            trees.stop,
        )
        if not aggregate:
            return _by_tree(values, readout, simplify)
        result = readout.label(values[:, :, 0] if by_tree else values, rows.index)
        results[count] = _simplified(result, readout) if simplify else result
    if not is_staged:
        return results[n_trees]
    return pd.concat([results[count] for count in n_trees], axis=1, keys=list(n_trees))
