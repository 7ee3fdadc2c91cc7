"""Variable selection by recursive elimination."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from aorsf._base.folds import assign_training_folds, some_rows
from aorsf._base.growing.growth import count_units
from aorsf._base.model import bags_of, require_family, training_of
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import predict_coded
from aorsf._base.response import Response
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._design import Training
from aorsf._explain.importance import column_importance, ranking_kind
from aorsf._explain.pred_spec import find_variables
from aorsf._models.oblique.growing import fits_at_once, grow
from aorsf._models.oblique.settings import default_mtry
from aorsf._models.oblique.updating import trained
from aorsf._runtime.arguments import check_level, public, whole_number
from aorsf._runtime.job import Job
from aorsf._scoring.intervals import Sampling
from aorsf._validation.out_of_bag import statistic, statistic_with_influence
lazy from aorsf._models.oblique.model import ObliqueForest

_OVERLAP = 1.4  # How far shared training rows raise the folds' variance; chosen by simulation.


class _Step(NamedTuple):
    fit: ObliqueForest
    columns: np.ndarray
    by_rank: np.ndarray  # The same columns, most important first.


def _scored_type(fit: ObliqueForest) -> str | None:
    pred_type = fit.settings.oobag_pred_type
    return None if pred_type in ("none", "leaf") else pred_type


def _eliminate(
    start: ObliqueForest, training: Training, sizes: list[int], keep: np.ndarray, **changes: Any
) -> Iterator[_Step]:
    kind, columns = ranking_kind(start, None), np.arange(training.x.shape[1])
    response = replace(Response.of(training), cause=start.response.cause)
    start = replace(start, response=response, index=training.index, tuning=None)
    for size in sizes:
        columns = np.sort(columns[:size])
        settings = replace(start.settings, mtry=default_mtry(start.control, size), **changes)
        design = training.design.of_columns(columns)
        subset = replace(training, design=design, x=training.x.take(columns, axis=1))
        fit = grow(replace(start, design=design, settings=settings, training=subset))
        importance = column_importance(fit, kind, fit.oobag_fun)
        step = _Step(fit, columns, columns[np.lexsort((-importance, ~keep[columns]))])
        yield step
        columns = step.by_rank


def _held_out_scores(
    start: ObliqueForest, steps: Iterator[_Step], held_out: Training
) -> Iterator[tuple[float, float]]:
    """Give each step's statistic on rows that played no part in it, and its variance."""
    scorer = start.scorer(held_out.outcome, held_out.weights)
    subjects = None if held_out.subjects is None else held_out.subjects.codes
    sampling = Sampling(len(held_out.x), subjects, 0.95)
    for fit, columns, _ in steps:
        readout = choose_readout(fit, _scored_type(start))
        predicted = predict_coded(fit, held_out.x.take(columns, axis=1), readout, ALL_ROWS)
        if fit.oobag_fun is None:
            estimate = statistic_with_influence(readout, scorer, predicted)
            yield estimate.value, sampling.std_error([estimate]) ** 2
        else:
            yield statistic(readout, scorer, predicted, fit.oobag_fun)[0], np.nan


def _across_folds(held_out: Floats, n_units: int, level: float | None) -> dict[str, Floats]:
    """`held_out` is folds x steps x (statistic, variance)."""
    scores = np.ma.masked_invalid(held_out[:, :, 0])
    mean, n_folds = scores.mean(axis=0).filled(np.nan), scores.count(axis=0)
    within = np.ma.masked_invalid(held_out[:, :, 1]).mean(axis=0)
    # A user's statistic has no influence function, so the folds' spread stands in.
    has_influence = ~np.ma.getmaskarray(within)
    variances = np.ma.where(has_influence, within, scores.var(axis=0, ddof=1))
    error = np.sqrt(_OVERLAP * variances.filled(np.nan) / np.maximum(n_folds, 1))
    columns = {"stat_value_cv": mean, "std_error": error}
    if level is None:
        return columns
    margin = stdtrit(np.where(has_influence, n_units, n_folds) - 1, (1 + level) / 2) * error
    return columns | {"conf_low": mean - margin, "conf_high": mean + margin}


def _protected(fit: ObliqueForest, keep: Any) -> np.ndarray:
    names = [] if keep is None else list(keep) if pd.api.types.is_list_like(keep) else [keep]
    kept = {variable.name for variable in find_variables(fit, names, "keep")} if names else set()
    return np.array([kept.issuperset(column.variables) for column in fit.design.columns])


def _describe(fit: ObliqueForest, step: _Step, n_dropped: int) -> dict[str, Any]:
    included = [fit.design.columns[column] for column in step.columns]
    dropped = [fit.design.columns[column].name for column in step.by_rank[::-1][:n_dropped]]
    assert step.fit.eval_oobag is not None
    return {
        "n_predictors": len(included),
        "stat_value": step.fit.eval_oobag.stat_values[-1, 0],
        "variables_included": list(
            dict.fromkeys(n for column in included for n in column.variables)
        ),
        "predictors_included": [column.name for column in included],
        "predictor_dropped": dropped,
    }


@public
def orsf_vs(
    fit: ObliqueForest,
    n_predictor_min: int = 3,
    n_predictor_drop: int = 1,
    cv_folds: int = 5,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
    *,
    keep: Any = None,
    conf_level: float | None = None,
) -> pd.DataFrame:
    """Refit a forest again and again, each time without its least important columns.

    Choose by ``stat_value_cv``. The out-of-bag ``stat_value`` is optimistic, because the same
    rows chose the columns: on pure noise it can pass 0.7.

    Parameters
    ----------
    fit : ObliqueForest
        A forest, trained or not. Its importance ranks the columns, or negation if it has none,
        and its first horizon is scored. `mtry` is reset at each step.
    n_predictor_min : int
        The number of columns to stop at. A factor is one; `poly` or an interaction has several.
    n_predictor_drop : int
        How many to drop at a time.
    cv_folds : int
        The whole elimination is rerun in each of this many stratified folds, with
        ``n_tree / cv_folds`` trees, and scored on the rows held out. 0 skips that.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.
    keep : str or a list of them, optional
        Variables that are never dropped.
    conf_level : float, optional
        Add ``conf_low`` and ``conf_high``: an interval for the statistic that selecting so many
        columns reaches on average, on new rows.

    Returns
    -------
    DataFrame
        By rising ``n_predictors``: ``stat_value``, ``stat_value_cv``, ``variables_included``,
        ``predictors_included`` (the columns), and ``predictor_dropped``, the least important
        of those (a list if `n_predictor_drop` is above 1); and the ``std_error`` of
        ``stat_value_cv``.

    Examples
    --------
    >>> from aorsf import orsf, penguins
    >>> fit = orsf(penguins, "species ~ .", n_tree=50)
    >>> fit.orsf_vs(n_predictor_min=5)["n_predictors"].tolist()
    [5, 6, 7]
    """
    require_family(fit, "orsf", "a forest")
    fit = trained(fit) if fit.trees is None else fit
    bags_of(fit, "orsf_vs()")
    training, n_columns = training_of(fit, "orsf_vs()"), len(fit.design.columns)
    least = whole_number("n_predictor_min", n_predictor_min, 1, n_columns)
    least = max(least, int((is_kept := _protected(fit, keep)).sum()))
    level = None if conf_level is None else check_level("conf_level", conf_level)
    stride = whole_number("n_predictor_drop", n_predictor_drop, 1)
    n_folds = whole_number("cv_folds", cv_folds, 0, count_units(training) // 2)
    if level and not n_folds:
        raise ValueError("conf_level needs cross-validation; leave cv_folds at 2 or more.")
    if n_folds == 1:
        raise ValueError("cv_folds must be at least 2, or 0 to skip cross-validation.")
    workers = fit.workers.overridden(n_thread, verbose_progress)
    horizons = None if fit.horizons is None else fit.horizons[:1]
    sizes = [*range(n_columns, least, -stride), least]
    rows: list[dict[str, Any]] = []
    held_out = np.full((max(n_folds, 1), len(sizes), 2), np.nan)

    def select(start: ObliqueForest) -> None:
        scoring = {"oobag_pred_type": _scored_type(fit), "oobag_eval_every": fit.n_tree}
        for step in _eliminate(start, training, sizes, is_kept, **scoring):
            rows.append(_describe(fit, step, max(min(stride, len(step.columns) - least), 1)))
            job.advance(1)

    def validate(start: ObliqueForest) -> None:
        """Rerun the whole elimination, so that selection cannot flatter a fold's score."""
        folds = assign_training_folds(training, n_folds, int(fit.seeds[0]))
        quick = {"n_tree": -(-fit.n_tree // n_folds), "oobag_pred_type": "none"}
        for fold in range(n_folds):
            steps = _eliminate(start, some_rows(training, folds != fold), sizes, is_kept, **quick)
            scores = _held_out_scores(start, steps, some_rows(training, folds == fold))
            for place, value in enumerate(scores):
                held_out[fold, place] = value
                job.advance(1 / n_folds)

    def run(place: int, n_threads: int) -> None:
        parts[place](replace(fit, workers=job.part(0.0, n_threads), horizons=horizons))

    parts = [select, validate] if n_folds else [select]
    with Job("Selecting variables", len(sizes) * len(parts), workers) as job:
        job.map(run, len(parts), fits_at_once([fit.settings]))
    table = pd.DataFrame(rows)
    validated = _across_folds(held_out, count_units(training), level)
    table.insert(2, "stat_value_cv", validated.pop("stat_value_cv"))
    table = table.assign(**validated)
    if stride == 1:
        table["predictor_dropped"] = [names[0] for names in table["predictor_dropped"]]
    table.attrs["stat_type"] = fit.kind.scorer.name_statistic(fit.oobag_fun)
    return table[::-1].reset_index(drop=True)
