"""`predict`, for every model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, bags_of, for_call, training_of, trees_of
from aorsf._base.predicting.covariate_paths import check_start, read_paths
from aorsf._base.predicting.links import LINK_TYPES
from aorsf._base.predicting.medians import MEDIAN, time_to_reach
from aorsf._base.predicting.query import Query
from aorsf._base.predicting.readout import Prediction, Readout, adds_offset, choose_readout
from aorsf._base.predicting.recognition import UNSEEN, edited_rows, recognise
from aorsf._base.predicting.tally import Sums
from aorsf._base.uncertainty.predictions import with_intervals
from aorsf._core.jit import Floats
from aorsf._core.tree.trees import count_trees
from aorsf._design import Encoded, as_frame
from aorsf._runtime.arguments import check_level, choice, flag, listing, public, warn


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


def _is_pair(readout: Readout) -> bool:
    return readout.pred_type == "prob" and readout.width == 2


def _by_tree(values: Floats, readout: Readout, simplify: bool) -> np.ndarray:
    if readout.pred_type == "class":
        flat = values.reshape(-1, values.shape[2])
        return np.asarray(readout.label(flat, pd.RangeIndex(len(flat)))).reshape(values.shape[:2])
    if values.shape[2] == 1 or (simplify and _is_pair(readout)):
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
        usual = fit.link_type if is_link else fit.usual_pred_type
        return usual if pred_type is None else pred_type
    known = (*fit.kind.readers, *LINK_TYPES)
    meanings = {name: one for name, types in fit.r_types.items() for one in types if one in known}
    if pred_type is not None or not meanings:
        raise TypeError("Use pred_type alone here: type is for R's randomForest, rpart and gbm.")
    return meanings[choice("type", r_type, meanings, f" for {fit.tree_type}")]


def _training_places(fit: Model, new_data: Any, rows: Encoded) -> np.ndarray:
    bags_of(fit, "An out-of-bag prediction")
    if new_data is None or len(rows.x) == 0:
        return np.arange(fit.n_obs)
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
    return places


def _stages(fit: Model, n_trees: Any) -> dict[Any, Model]:
    """View the model after each number of trees, from the fewest."""
    counts = sorted(n_trees) if pd.api.types.is_list_like(n_trees) else [n_trees]
    if not counts:
        raise ValueError("n_trees is empty; give at least one number.")
    return {count: fit if count is None else fit.with_n_trees(count) for count in counts}


def _choose_readout(fit: Model, pred_type: Any, pred_horizon: Any, checks: bool) -> Readout:
    if pred_type != MEDIAN or not fit.kind.has_events:
        return choose_readout(fit, pred_type, pred_horizon, checks)
    if pred_horizon is not None:
        warn("pred_horizon has no effect on predictions of type 'median'.")
    return Readout(MEDIAN, fit.response)


def _check_levels(readout: Readout, conf_level: Any, pred_level: Any) -> None:
    if conf_level is not None:
        check_level("conf_level", conf_level)
        if readout.pred_type == "class":
            raise ValueError('A class has no interval; use pred_type="prob".')
    if pred_level is not None:
        check_level("pred_level", pred_level)
        is_mean = readout.pred_type == "mean" or (readout.link and readout.link.is_identity)
        if not is_mean:
            raise ValueError('pred_level is for a numeric outcome, and pred_type="mean".')


def _in_stages(
    stages: dict[Any, Model], readouts: list[Readout], query: Query, by_tree: bool
) -> Iterator[Floats]:
    """Each stage adds its trees to the sums of the one before."""
    last = query.bagged([*stages.values()][-1])
    sums = Sums(last, query.rows.x, readouts[-1], query.selection, by_tree)
    if query.offset is not None:
        sums.start_from(query.offset)
    for model, readout in zip(stages.values(), readouts, strict=True):
        trees = range(sums.n_summed, count_trees(trees_of(model)))
        yield sums.add(last.workers, trees).values(readout)


@public
def predict(
    fit: Model,
    new_data: Any = None,
    *,
    pred_type: str | None = None,
    pred_horizon: Any = None,
    conf_level: float | None = None,
    pred_level: float | None = None,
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
        likewise, which is safer for ranking rows; ``"time"``, the restricted mean, which is the
        area under the survival curve up to each `pred_horizon` or else to the last event; or
        ``"median"``, the first time at which survival is at most a half, and NaN if it never is.
        Classification: ``"prob"`` (default); ``"class"``, the trees' majority vote; or
        ``"vote"``, the classes' shares of the votes. Regression: ``"mean"``. Any: ``"leaf"``,
        each tree's node number. A `gbm` also has ``"link"``, which is its default unless there is
        a `pred_horizon`, and ``"response"``. As in R, an `oobag_pred_type` given to `orsf`
        becomes that forest's default.
    pred_horizon : number, timedelta or a list of them, optional
        The times to predict at; by default ``fit.pred_horizon``.
    conf_level : float, optional
        Add a confidence interval, such as 0.95, for what this way of fitting predicts on average
        over training sets. It leaves out the model's bias. It takes the time of about 40 fits.
    pred_level : float, optional
        For a numeric outcome, add a prediction interval, which holds this share of new outcomes.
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
        horizon, class or tree; ``columns.name`` says what it holds. With an interval the frame is
        long: any ``pred_horizon`` or ``class``, ``value``, and ``std_error``, ``conf_low`` and
        ``conf_high``, or ``pred_low`` and ``pred_high``.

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
    pred_type = _pred_type(fit, pred_type, type, pred_horizon)
    checks = flag("boundary_checks", boundary_checks)
    rows = encode_rows(fit, new_data, na_action)
    oobag = new_data is None and fit.predicts_out_of_bag if oobag is None else flag("oobag", oobag)
    places = _training_places(fit, new_data, rows) if oobag else None
    stages = _stages(fit, n_trees)
    readouts = [_choose_readout(one, pred_type, pred_horizon, checks) for one in stages.values()]
    last, readout = [*stages.values()][-1], readouts[-1]
    is_staged, by_tree = pd.api.types.is_list_like(n_trees), not aggregate or pred_type == "leaf"
    follows_paths = pred_start is not None or groups is not None
    has_levels = conf_level is not None or pred_level is not None
    if is_staged + by_tree + (follows_paths or has_levels or pred_type == MEDIAN) > 1:
        raise ValueError(
            "Ask for only one of these at a time: each tree's prediction; several n_trees; or a "
            "pred_start, groups, median or interval."
        )
    if has_levels and n_trees is not None:
        raise ValueError("An interval is for the model's own number of trees; leave n_trees out.")
    if by_tree and fit.link() and pred_type not in ("link", "leaf"):
        raise ValueError('Boosted trees add up, so each has a prediction only of type "link".')
    _check_levels(readout, conf_level, pred_level)
    if follows_paths:
        check_start(last, readout, pred_start)
    paths = None if groups is None else read_paths(last, new_data, groups, rows)
    offset = offset_of(fit, new_data, rows) if adds_offset(fit, pred_type) else None
    query = Query(rows, offset, places, pred_start, paths)

    if pred_type == MEDIAN:
        found = [time_to_reach(last, query, 0.5)[:, None]]
    elif follows_paths:
        found = [query.answer(last, readout)]
    else:
        found = list(_in_stages(stages, readouts, query, by_tree))
    if has_levels:
        table = with_intervals(fit, query, readout, found[0], conf_level, pred_level)
        return table[1::2] if simplify and _is_pair(readout) else table
    found = [query.restore_missing(values) for values in found]
    if not aggregate:
        return _by_tree(found[0], readout, simplify)
    results = [
        one.label(values[:, :, 0] if by_tree else values, query.index)
        for one, values in zip(readouts, found, strict=True)
    ]
    if simplify:
        results = [_simplified(result, readouts[0]) for result in results]
    if not is_staged:
        return results[0] if type is None else fit.in_r_form(type, results[0])
    by_count = dict(zip(stages, results, strict=True))
    return pd.concat([by_count[count] for count in n_trees], axis=1, keys=list(n_trees))
