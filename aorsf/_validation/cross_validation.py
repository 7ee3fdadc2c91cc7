"""Compare ways of fitting, by refitting each on the same folds."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.folds import assign_subject_folds, can_be_fitted
from aorsf._base.growing.executors import check_executor, results_from
from aorsf._base.growing.growth import check_seed, sampling_units
from aorsf._base.model import Model, training_of
from aorsf._design import Training, prepare, warn_of_repeats
from aorsf._design.data.labels import level_positions
from aorsf._design.data.table import Table
from aorsf._runtime.arguments import check_level, check_memory, choice, public, whole_number
from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers
from aorsf._scoring.forecast import Forecast, Plan
from aorsf._validation import outsiders, refitting
from aorsf._validation.cohort import Cohort
from aorsf._validation.comparison import Comparison
from aorsf._validation.gathering import (
    blaming,
    for_cohort,
    in_cohorts_classes,
    name_models,
    own_places,
    with_cause,
)
from aorsf._validation.reading import (
    Request,
    cohort_of,
    places_in,
    read_horizons,
    with_columns,
    with_own_columns,
)
from aorsf._validation.trial import Trial

CROSS_VALIDATED = "cross-validated"
# Predicts the rows of a mask from the others. It has to pickle.
_Refitter = Callable[[np.ndarray, Workers], Forecast]


@dataclass(frozen=True, eq=False)
class _Rows:
    training: Training
    frame: pd.DataFrame | None  # The same rows of the user's data.
    cohort: Cohort


def _check_same_values(training: Training, table: Table, rows: np.ndarray) -> None:
    """Labels alone cannot tell, since a sort may have reset them."""
    stored, design = training.source.restore(training.x), training.design
    own = Table(stored if training.source.kept is None else stored[training.source.kept])
    names = [name for name in design.parsed.all_names if name in table.positions]
    found, held = (design.read(one, names) for one in (Table(table.frame.iloc[rows]), own))
    for name in names:
        given = found[name].values
        if (levels := found[name].levels) and (known := held[name].levels):
            given = found[name].look_up(level_positions(levels, known))
        if ((given != held[name].values) & ~np.isnan(found[name].values)).any():
            raise ValueError(
                f"data has other values of {name!r} than the model was fitted to, in rows of the "
                "same labels. Pass the data that it was fitted to."
            )


def _read_rows(lead: Model | None, data: Any, formula: Any, request: Request) -> _Rows:
    if lead is None:
        if data is None or formula is None:
            raise ValueError("Pass data and a formula, since no model is one of aorsf's.")
        training = prepare(data, formula, weights=request.weights, groups=request.groups)
    elif formula is not None or request.weights is not None:
        raise ValueError("formula and weights are those of the first of aorsf's models.")
    else:
        training = training_of(lead, "cross_validate()")
    if data is None:
        return _Rows(training, None, with_own_columns(cohort_of(training), training, request))
    table, source = Table(data), training.source
    labels = table.frame.index
    if labels.equals(source.index):
        rows = np.arange(len(labels)) if source.kept is None else np.flatnonzero(source.kept)
    else:
        with blaming(getattr(lead, "family", None)):
            places_in(labels, source.index, "data")
        rows = labels.get_indexer(training.index)
    if lead is not None:
        _check_same_values(training, table, rows)
    cohort = with_columns(cohort_of(training), table, rows, request)
    return _Rows(training, table.frame.iloc[rows], cohort)


def _assign(cohort: Cohort, n_folds: Any, n_repeats: int, seed: int) -> list[np.ndarray]:
    """Give a mask for each fold of each repeat."""
    outcome = cohort.outcome
    subjects = np.arange(len(cohort.index)) if cohort.subjects is None else cohort.subjects
    count, masks = whole_number("folds", n_folds, 2, int(subjects.max()) + 1), []
    check_memory(count * n_repeats * len(subjects) // 8, "The folds", "Use fewer folds or repeats.")
    for own_seed in np.random.SeedSequence(seed % 2**64).generate_state(n_repeats).tolist():
        folds = assign_subject_folds(outcome, subjects, count, own_seed, by_time=True)
        masks += [folds == fold for fold in range(count)]
    if not all(can_be_fitted(outcome, ~mask, cohort.cause) for mask in masks):
        raise ValueError(
            "Without one of the folds there would be no event, or just one value of the outcome, "
            "to fit to. Cross-validation needs the rare outcome in at least two subjects."
        )
    return masks


def _check_subjects(fit: Model, places: np.ndarray, masks: list[np.ndarray]) -> None:
    units = sampling_units(training_of(fit, "cross_validate()"))[places]
    if units.max() + 1 < len(units) and any(np.isin(units[m], units[~m]).any() for m in masks):
        raise ValueError("The folds would part its subjects. Pass them as groups=.")


def _refitter(model: Any, rows: _Rows, scored: Cohort, plan: Plan) -> _Refitter:
    if isinstance(model, Model):  # Its trees need not travel to an executor.
        bare = replace(for_cohort(model, scored), trees=None, in_bag=None)
        return partial(refitting.our_forecast, bare, plan, scored.start)
    if isinstance(model, str):
        choice("A model's name", model, ("cox",))
        if not scored.kind.has_events:
            raise ValueError(f'"cox" is for survival, not {scored.kind.name}.')
        return partial(refitting.cox_forecast, rows.training, scored, plan)
    if not outsiders.is_model(model):
        raise TypeError("Predictions cannot be refitted. Score them with compare().")
    frame = rows.training.frame(imputed=False) if rows.frame is None else rows.frame
    inputs = outsiders.inputs_of(model, frame, rows.training.design.parsed.predictor_names)
    return partial(refitting.outsiders_forecast, model, inputs, rows.cohort, scored, plan)


def _run(
    refitter: _Refitter, masks: list[np.ndarray], job: Job, is_ours: bool, executor: Executor | None
) -> list[Forecast]:
    if executor is None:  # Other packages' code may not be safe on threads.
        if is_ours:
            return job.each(refitter, masks)
        return [forecast for mask in masks for forecast in job.each(refitter, [mask])]
    results: dict[int, Forecast] = {}
    calls = [partial(refitter, mask, Workers(1, False)) for mask in masks]
    with results_from(executor, calls) as rounds:
        for finished in rounds:
            results |= finished
            job.advance(len(finished))
    return [results[place] for place in range(len(masks))]


def pooled(parts: list[Forecast], masks: list[np.ndarray]) -> Forecast:
    """Put one repeat's predictions back in the order of the rows."""
    values = np.concatenate([part.values for part in parts])
    classes = None if parts[0].classes is None else np.concatenate([p.classes for p in parts])
    joined = Forecast(values, CROSS_VALIDATED, classes, only_ranks=any(p.only_ranks for p in parts))
    return joined.rows(np.argsort(np.concatenate([np.flatnonzero(mask) for mask in masks])))


@public
def cross_validate(
    models: Any,
    data: Any = None,
    formula: str | None = None,
    *,
    folds: int = 10,
    repeats: int = 5,
    pred_horizon: Any = None,
    metrics: Any = None,
    by: Any = None,
    conf_level: float = 0.95,
    cause: Any = None,
    weights: Any = None,
    groups: Any = None,
    pred_start: Any = None,
    seed: int | None = None,
    n_thread: int = 0,
    verbose_progress: bool | None = None,
    executor: Executor | None = None,
) -> Comparison:
    """Score models by refitting them without each fold, with their paired differences.

    All the models get the same folds, which are stratified by the outcome and keep subjects
    together. A model's imputation and tuning are repeated inside each fold. Each repeat's
    predictions are scored together, and the repeats are averaged.

    The intervals are for the score that the model, fitted to all these rows, would have on new
    ones. They allow for the overlap of the folds.

    Parameters
    ----------
    models : model or dict
        By name: aorsf's models, all fitted to the same rows; ``"cox"``, for lifelines' Cox model
        on the formula of the first of those; or models from lifelines (fitted), scikit-survival
        or scikit-learn, which are copied and refitted.
    data : DataFrame, optional
        The rows that the models were fitted to. It is needed only for columns that the first of
        aorsf's models does not use.
    formula, weights : optional
        As in `orsf`, where no model is one of aorsf's.
    folds, repeats : int
        How many folds, and how many times to draw them afresh.
    pred_horizon, metrics, by, conf_level, cause, groups, pred_start : optional
        As in `evaluate`.
    seed : int, optional
        For the folds; by default drawn from numpy's global state. The models keep their own.
    n_thread, verbose_progress : optional
        As in `orsf`.
    executor : concurrent.futures.Executor, optional
        Where to run the refits, each on one thread. The result is the same.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from aorsf import cross_validate, orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ age + bili + albumin", n_tree=50, tree_seeds=1)
    >>> result = cross_validate({"cox": "cox", "forest": fit}, folds=5, repeats=2, seed=1)
    >>> result.scores.query("metric == 'harrell_c'")[["model", "value"]].round(1)
         model  value
    0      cox    0.8
    11  forest    0.8
    """
    check_executor(executor)
    check_level("conf_level", conf_level)
    models, n_repeats = name_models(models), whole_number("repeats", repeats, 1, 1000)
    lead = next((model for model in models.values() if isinstance(model, Model)), None)
    rows = _read_rows(lead, data, formula, Request(by=by, weights=weights, groups=groups))
    cohort = with_cause(rows.cohort, lead, cause)
    masks = _assign(cohort, folds, n_repeats, check_seed("seed", seed))
    scored, kept = cohort.starting(pred_start)
    if not kept.any():
        raise ValueError("No row is followed past pred_start; use an earlier one.")
    scored, n_folds = scored.rows(kept), len(masks) // n_repeats
    plan = scored.plan(metrics, read_horizons(pred_horizon, lead, scored))
    list(scored.split())  # Too many subgroups are refused before the work, not after it.
    refitters, places, forecasts = {}, {}, {}
    for name, model in models.items():
        with blaming(name):
            refitters[name], places[name] = (
                _refitter(model, rows, scored, plan),
                np.arange(len(kept)),
            )
            if isinstance(model, Model):
                places[name] = own_places(model, cohort)
                _check_subjects(model, places[name], masks)
    if cohort.subjects is None:
        warn_of_repeats(rows.training)
    workers = Workers().overridden(n_thread, verbose_progress)
    with Job("Cross-validating", len(models) * len(masks), workers) as job:
        for name, model in models.items():
            is_ours, order = isinstance(model, Model), np.argsort(places[name])
            own = [mask[order] for mask in masks]
            with blaming(name):
                parts = _run(refitters[name], own, job, is_ours, executor)
            joined = [
                pooled(parts[k : k + n_folds], own[k : k + n_folds]).rows(places[name][kept])
                for k in range(0, len(masks), n_folds)
            ]
            forecasts[name] = [
                in_cohorts_classes(f, model, scored) if is_ours else f for f in joined
            ]
    return Comparison.of(Trial(scored, plan, forecasts, metrics is None, n_folds), conf_level)
