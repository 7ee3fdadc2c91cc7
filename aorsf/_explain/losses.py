"""Importance as the whole model's loss of score: without a variable, or with it shuffled."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import stdtr

from aorsf._base.folds import refit_to
from aorsf._base.model import Model, for_call, training_of
from aorsf._design.data.captions import with_captions
from aorsf._explain.pred_spec import find_variables
from aorsf._runtime.arguments import check_level, public
from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers
from aorsf._scoring.estimate import Estimate, mean_of
from aorsf._scoring.forecast import Forecast
from aorsf._validation.bench import Bench
from aorsf._validation.held_out import HeldOut

_N_SHUFFLES = 10
# How far training rows' second role raises the variance; chosen by simulation.
_OVERLAP_SHUFFLED, _OVERLAP_DROPPED = 2.6, 1.5


def _table(bench: Bench, names: list[Any], losses: list[Estimate], level: float) -> pd.DataFrame:
    sampling = bench.sampling(level)
    index = pd.Index(names, name="variable", tupleize_cols=False)
    table = pd.DataFrame([sampling.interval("", [loss]) for loss in losses], index)
    table.attrs["metric"] = bench.metric
    return table.sort_values("value", ascending=False, kind="stable")


def _shuffled_loss(bench: Bench, own: Estimate, columns: list[int], seed: int) -> Estimate:
    """A row acts both as it is scored and as the donor of another's value."""
    rng, forecasts = np.random.default_rng(seed), []
    donors = np.arange(len(bench.kept))
    for mask, part in zip(bench.masks, bench.parts, strict=True):
        order, x = rng.permutation(len(part.rows.x)), part.rows.x.copy()
        x[:, columns], donors[mask] = x[:, columns][order], donors[mask][order]
        forecasts.append(replace(part, rows=part.rows._replace(x=x)).forecast(bench.plan))
    loss = bench.loss(forecasts) - own
    as_donor = np.bincount(donors[bench.kept], loss.influence, len(donors))[bench.kept]
    return bench.widened(Estimate(loss.value, loss.influence + as_donor), _OVERLAP_SHUFFLED)


def shuffled_losses(
    fit: Model, new_data: Any, metric: Any, pred_horizon: Any, by_term: bool, level: float
) -> pd.DataFrame:
    bench, groups = Bench.of(fit, new_data, metric, pred_horizon), dict[Any, list[int]]()
    for place, column in enumerate(fit.design.columns):
        groups.setdefault(column.term if by_term else column.name, []).append(place)
    own = bench.own_loss()

    def measure(columns: list[int], workers: Workers) -> Estimate:
        parts = [replace(part, fit=replace(part.fit, workers=workers)) for part in bench.parts]
        quiet = replace(bench, parts=parts)
        return mean_of([_shuffled_loss(quiet, own, columns, k) for k in range(_N_SHUFFLES)])

    with Job("Computing importance", len(groups), fit.workers) as job:
        return _table(bench, list(groups), job.each(measure, list(groups.values())), level)


def _read_sets(fit: Model, variables: Any) -> dict[Any, set[Any]]:
    if variables is None:
        variables = [variable.name for variable in fit.design.variables]
    if not isinstance(variables, Mapping):
        names = variables if pd.api.types.is_list_like(variables) else [variables]
        return {one.name: {one.name} for one in find_variables(fit, names, "variables")}
    if not variables:
        raise ValueError("variables must name at least one predictor.")
    return {
        label: set(_read_sets(fit, [] if names is None else names))
        for label, names in variables.items()
    }


def _forecast_without(
    fit: Model, bench: Bench, names: set[Any], place: int, workers: Workers
) -> Forecast:
    kept = np.flatnonzero([names.isdisjoint(column.variables) for column in fit.design.columns])
    part, mask, training = bench.parts[place], bench.masks[place], training_of(fit, "Refitting")
    model = refit_to(fit, training, mask if mask.all() else ~mask, workers, kept)
    x = part.rows.x[:, kept] if len(kept) else np.zeros_like(part.rows.x)
    return HeldOut(model, part.rows._replace(x=x), part.offset, part.scored_on).forecast(bench.plan)


@public
def orsf_vi_drop(
    fit: Model,
    variables: Any = None,
    *,
    metric: str | None = None,
    pred_horizon: Any = None,
    conf_level: float = 0.95,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Measure what is lost by refitting without a variable, and test whether anything is.

    The other variables get the chance to make up for it. So a column that is only correlated with
    a cause scores about 0, and so does each of two that say the same: drop those as a set.

    Parameters
    ----------
    fit : model
        A fitted model. A forest is scored out of bag, and any other by ten-fold cross-validation.
        Tuned settings stay as they are.
    variables : str, list or dict, optional
        Those to drop, one at a time; by default all. A dict names sets, as in
        ``{"liver": ["bili", "albumin"]}``. Every term that uses a variable goes with it.
    metric : str, optional
        One of `evaluate`'s, other than those of calibration. By default ``"r_squared"`` or
        ``"brier"``; for survival without one `pred_horizon`, ``"integrated_brier"``.
    pred_horizon : number or timedelta, optional
        For survival, the time to score.
    conf_level : float
        The level of the intervals. They are for the loss that this way of fitting has on average
        over training sets of this size.
    cause, n_thread, verbose_progress : optional
        As in `orsf_vi`.

    Returns
    -------
    DataFrame
        By variable, largest first: ``value``, how much worse the score gets; ``std_error``,
        ``conf_low``, ``conf_high``; and the one-sided ``p_value`` of no loss, which is not
        adjusted for the number of variables.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ age + bili + trt", tree_seeds=1)
    >>> (fit.orsf_vi_drop(["bili", "trt"])["p_value"] < 0.05).to_dict()
    {'bili': True, 'trt': False}
    """
    fit = for_call(fit, cause, n_thread, verbose_progress).settled()
    sets, level = _read_sets(fit, variables), check_level("conf_level", conf_level)
    training_of(fit, "orsf_vi_drop()")
    bench = Bench.of(fit, None, metric, pred_horizon)
    own, places = bench.own_loss(), range(len(bench.parts))

    def measure(names: set[Any], workers: Workers) -> Estimate:
        loss = bench.loss([_forecast_without(fit, bench, names, k, workers) for k in places])
        return bench.widened(loss - own, _OVERLAP_DROPPED)

    with Job("Refitting", len(sets), fit.workers) as job:
        table = _table(bench, list(sets), job.each(measure, list(sets.values())), level)
    ratios = table["value"] / table["std_error"].where(table["std_error"] > 0)
    table["p_value"] = stdtr(bench.sampling(level).n_subjects - 1, -ratios).fillna(1.0)
    return with_captions(table.rename_axis(columns="drop"), fit.design.captions)
