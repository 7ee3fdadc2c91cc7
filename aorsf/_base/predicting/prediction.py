"""`predict`, for every model."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, bags_of, for_call, training_of, trees_of
from aorsf._base.predicting.covariate_paths import check_start, follow_paths, read_paths
from aorsf._base.predicting.links import LINK_TYPES
from aorsf._base.predicting.readout import Prediction, Readout, adds_offset, choose_readout
from aorsf._base.predicting.recognition import UNSEEN, edited_rows, recognise, with_bags_for
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.tree.trees import count_trees
from aorsf._design import Encoded, Subjects, as_frame
from aorsf._runtime.arguments import choice, flag, listing, public
from aorsf._runtime.threads import Workers


def encode_rows(fit: Model, new_data: Any, na_action: str | None) -> Encoded:
    na_action = fit.checked_na_action(fit.na_action if na_action is None else na_action, "pass")
    if new_data is None:
        return Encoded(training_of(fit, "Predicting without new_data").x, fit.index, None)
    return fit.design.encode(new_data, na_action, fit.offer_of_route)


def offset_of(fit: Model, new_data: Any, rows: Encoded) -> Floats:
    if new_data is None:
        return fit.design.encode_offset(training_of(fit, "An offset").frame())
    frame = as_frame(new_data, "new_data")
    if len(rows.x) < len(frame):
        frame = frame[fit.design.encode(frame, "pass").complete]
    return fit.design.encode_offset(frame) if len(frame) else np.empty(0)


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
        is_link = pred_horizon is None and fit.link()
        return ("link" if is_link else fit.usual_pred_type) if pred_type is None else pred_type
    known = (*fit.kind.readers, *LINK_TYPES)
    meanings = {name: one for name, types in fit.r_types.items() for one in types if one in known}
    if pred_type is not None or not meanings:
        raise TypeError("Use pred_type alone here: type is for R's randomForest, rpart and gbm.")
    return meanings[choice("type", r_type, meanings, f" for {fit.tree_type}")]


def _out_of_bag(fit: Model, new_data: Any, rows: Encoded) -> Model:
    """View the forest with the bags of these rows."""
    bags_of(fit, "An out-of-bag prediction")
    if new_data is None or len(rows.x) == 0:
        return fit
    index = rows.index if rows.complete is None else rows.index[rows.complete]
    if (places := recognise(fit, rows.x, index)) is None:
        training_of(fit, "Recognising the training rows")
    assert places is not None
    if len(edited := edited_rows(fit, index, places)) or (places == UNSEEN).all():
        odd = f"rows {listing(edited.tolist())} have other values than in training"
        raise ValueError(
            "oobag=True applies to the training rows, and in new_data "
            f"{odd if len(edited) else 'there are none'}. Leave oobag out for new rows, and use "
            "orsf_ice_oob() to vary a predictor."
        )
    return with_bags_for(fit, places)


def _stages(fit: Model, n_trees: Any) -> dict[Any, Model]:
    """View the model after each number of trees, from the fewest."""
    counts = sorted(n_trees) if pd.api.types.is_list_like(n_trees) else [n_trees]
    if not counts:
        raise ValueError("n_trees is empty; give at least one number.")
    return {count: fit if count is None else fit.with_n_trees(count) for count in counts}


def along_paths(
    fit: Model,
    rows: Encoded,
    readout: Readout,
    start: float,
    paths: tuple[Subjects, Floats] | None,
    selection: int,
    workers: Workers,
) -> Prediction:
    if paths is None:
        alone, starts = np.arange(len(rows.x), dtype=np.int32), np.zeros(len(rows.x))
        values = follow_paths(fit, rows.x, alone, starts, start, readout, selection, workers)
        return readout.label(restore_missing(values, rows), rows.index)
    (subjects, labels), starts = paths
    values = follow_paths(fit, rows.x, subjects, starts, start, readout, selection, workers)
    return readout.label(values, labels)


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
    cause: Any = None,
    pred_start: Any = None,
    groups: Any = None,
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
        cumulative hazard summed over the training event times; ``"risk_sum"``, the risk summed
        likewise, which is safer for ranking rows; or ``"time"``, the area under the survival
        curve. Classification: ``"prob"`` (default); ``"class"``, the trees' majority vote; or
        ``"vote"``, the classes' shares of the votes. Regression: ``"mean"``. Any: ``"leaf"``,
        each tree's node number. A `gbm` also has ``"link"``, which is its default unless there is
        a `pred_horizon`, and ``"response"``. As in R, an `oobag_pred_type` given to `orsf`
        becomes that forest's default.
    pred_horizon : number, timedelta or a list of them, optional
        The times to predict at; by default ``fit.pred_horizon``.
    pred_aggregate : bool
        False gives each tree's prediction: an array of rows x trees, with a third axis for
        several horizons or classes.
    pred_simplify : bool
        True gives a Series for a single horizon, or for the second of two classes.
    oobag : bool
        Predict each training row from the trees that left it out; NaN if there are none.
        `new_data` may hold any of those rows, in any order; others get all the trees.
        A `random_forest` does so by default when there is no `new_data`, as in R.
    na_action : {"fail", "pass", "omit", "impute_meanmode", "route"}, optional
        What to do with missing predictors; by default what the fit did. ``"pass"`` gives NaN.
        ``"route"`` sends such rows down the trees; a forest must have been fitted with it.
    boundary_checks : bool
        False allows horizons past the last follow-up, where the curves stay flat.
    cause : optional
        With competing risks, whose cumulative incidence ``"risk"`` gives, and whose hazard
        ``"chf"``; by default the fit's. ``"surv"`` and ``"time"`` are free of every cause.
    pred_start : number or timedelta, optional
        Predict given survival to this time.
    groups : str or array, optional
        For a ``Surv(start, stop, event)`` forest, the subject of each row. The result then has
        a row for each subject, and follows its covariates from its first start: each row's
        hold until the next one starts, and the last from then on.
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
        horizon, class or tree; ``columns.name`` says what it holds.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> fit.predict(pbc_orsf.head(2), pred_horizon=[365, 1825]).round(1)
    risk  365   1825
    0      0.6   1.0
    1      0.0   0.1
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    aggregate = flag("pred_aggregate", pred_aggregate)
    simplify = flag("pred_simplify", pred_simplify)
    pred_type, workers = _pred_type(fit, pred_type, type, pred_horizon), fit.workers
    checks = flag("boundary_checks", boundary_checks)
    rows = encode_rows(fit, new_data, na_action)
    oobag = new_data is None and fit.predicts_out_of_bag if oobag is None else flag("oobag", oobag)
    fit, selection = (_out_of_bag(fit, new_data, rows), OUT_OF_BAG) if oobag else (fit, ALL_ROWS)
    stages = _stages(fit, n_trees)
    readouts = [choose_readout(model, pred_type, pred_horizon, checks) for model in stages.values()]
    is_staged, by_tree = pd.api.types.is_list_like(n_trees), not aggregate or pred_type == "leaf"
    follows_paths = pred_start is not None or groups is not None
    if is_staged + by_tree + follows_paths > 1:
        raise ValueError(
            "Ask for only one of these at a time: each tree's prediction, several n_trees, or a "
            "pred_start or groups."
        )
    if by_tree and fit.link() and pred_type not in ("link", "leaf"):
        raise ValueError('Boosted trees add up, so each has a prediction only of type "link".')

    last = [*stages.values()][-1]
    if follows_paths:
        starts = (
            check_start(last, readouts[0], pred_start),
            None if groups is None else read_paths(last, new_data, groups, rows),
        )
        results = [along_paths(last, rows, readouts[0], *starts, selection, workers)]
    else:
        sums, results = Sums(last, rows.x, readouts[-1], selection, by_tree), []
        if adds_offset(fit, pred_type):
            sums.start_from(offset_of(fit, new_data, rows))
        for model, readout in zip(stages.values(), readouts, strict=True):
            trees = range(sums.n_summed, count_trees(trees_of(model)))
            values = restore_missing(sums.add(workers, trees).values(readout), rows)
            if not aggregate:
                return _by_tree(values, readout, simplify)
            results.append(readout.label(values[:, :, 0] if by_tree else values, rows.index))
    if simplify:
        results = [_simplified(result, readouts[0]) for result in results]
    if not is_staged:
        return results[0]
    by_count = dict(zip(stages, results, strict=True))
    return pd.concat([by_count[count] for count in n_trees], axis=1, keys=list(n_trees))
