"""Gather several models' predictions of the same rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of, trees_of
from aorsf._design import outcome_rows
from aorsf._design.data.labels import level_positions
from aorsf._design.data.table import Table
from aorsf._runtime.arguments import choice, flag, listing
from aorsf._scoring.forecast import Forecast
from aorsf._validation import outsiders
from aorsf._validation.cohort import Cohort
from aorsf._validation.held_out import HeldOut, check_bags
from aorsf._validation.reading import (
    Request,
    cohort_of,
    places_in,
    read_cohort,
    read_horizons,
    same_outcomes,
    usual_subjects,
    with_censoring,
    with_own_columns,
)
from aorsf._validation.trial import ALONE, Trial


def name_models(models: Any) -> dict[Any, Any]:
    """Take a dict as it is, and name a list or one model by its kind."""
    if not isinstance(models, Mapping):
        listed = list(models) if isinstance(models, list | tuple) else [models]
        if not all(isinstance(one, str) or outsiders.is_model(one) for one in listed):
            raise TypeError("Name the models and predictions in a dict: {'score': risks, ...}.")
        names = [
            one if isinstance(one, str) else getattr(one, "family", None) or type(one).__name__
            for one in listed
        ]
        models = {
            f"{name} {names[: k + 1].count(name)}" if names.count(name) > 1 else name: one
            for k, (name, one) in enumerate(zip(map(str, names), listed, strict=True))
        }
    if not models:
        raise ValueError("models is empty; give at least one.")
    return dict(models)


@contextmanager
def blaming(name: Any) -> Iterator[None]:
    """Say which of several models an error is about."""
    try:
        yield
    except (ValueError, TypeError, KeyError) as error:
        if name is ALONE:
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Model {name!r}: {error}") from error


def for_cohort(fit: Model, cohort: Cohort) -> Model:
    """View a model as one that predicts the cohort's cause."""
    if fit.kind is not cohort.kind:
        raise ValueError(f"It is for {fit.tree_type}, and the outcome for {cohort.kind.name}.")
    if cohort.cause_label is None:
        if fit.response.causes:
            raise ValueError("It has competing risks; write the outcome with censored=.")
        return fit
    return replace(fit, response=fit.response.for_cause(cohort.cause_label))


def in_cohorts_classes(forecast: Forecast, fit: Model, cohort: Cohort) -> Forecast:
    if fit.class_levels is None or fit.class_levels == (levels := cohort.outcome.levels.tolist()):
        return forecast
    places, is_used = level_positions(fit.class_levels, levels), forecast.values.any(axis=0)
    if np.isnan(places[is_used]).any():
        raise ValueError(
            f"Its classes are {listing(fit.class_levels)}, and the outcome's {listing(levels)}."
        )
    values, places = (
        np.zeros((len(forecast.values), len(levels))),
        np.nan_to_num(places).astype(int),
    )
    values[:, places[is_used]] = forecast.values[:, is_used]
    classes = None if forecast.classes is None else places[forecast.classes]
    return replace(forecast, values=values, classes=classes)


def _usable_rows(
    table: Table, ours: dict[Any, Model], plain: dict[Any, pd.DataFrame], request: Request
) -> np.ndarray:
    """A row that any model omits is scored by none."""
    usable = np.ones(len(table.frame), bool)
    for name, fit in ours.items():
        with blaming(name):
            if fit.checked_na_action(request.na_action or fit.na_action) == "omit":
                usable &= fit.design.complete_rows(table, request.outcome is None)
    if not ours:
        choice("na_action", request.na_action or "fail", ("fail", "omit"))
    for given in plain.values() if request.na_action == "omit" else ():
        usable &= given.notna().to_numpy().all(axis=1)
    return usable


def _on_new_rows(fit: Model, frame: pd.DataFrame, cohort: Cohort, request: Request) -> HeldOut:
    outcome = None
    if request.outcome is None:
        outcome = fit.design.encode_outcome(frame)
        if not same_outcomes(cohort.outcome, outcome):
            raise ValueError(
                f"Its outcome is {outcome.name}, and the first model's is {cohort.outcome.name}."
            )
    return HeldOut.of(fit, frame, outcome, request.na_action, request.apparent)


def hold_new_rows(fit: Model, new_data: Any) -> tuple[Cohort, HeldOut]:
    table, request = Table(new_data, "new_data"), Request()
    usable = _usable_rows(table, {ALONE: fit}, {}, request)
    cohort, frame, _ = read_cohort(table, fit, usable, request)
    held = _on_new_rows(fit, frame, cohort, request)
    return replace(cohort, subjects=usual_subjects(held, frame)), held


def _own_rows(lead: Model | None, models: Mapping[Any, Any], request: Request) -> Cohort:
    if lead is None or request.outcome is not None or any(map(_needs_data, models.values())):
        raise ValueError("Pass the data to score. Only aorsf's forests hold their own rows.")
    if request.weights is not None:
        raise ValueError("weights is for new_data; out-of-bag rows have the fit's weights.")
    lead.checked_na_action(request.na_action or lead.na_action)
    if not request.apparent:
        check_bags(lead)
    training = training_of(lead, "Scoring without new_data")
    return with_own_columns(cohort_of(training), training, request)


def _needs_data(model: Any) -> bool:
    return not isinstance(model, Model) and (isinstance(model, str) or outsiders.is_model(model))


def own_places(fit: Model, cohort: Cohort) -> np.ndarray:
    """Find the cohort's rows among a model's training rows, which must be the same."""
    training = training_of(fit, "Scoring without new_data")
    places = places_in(cohort.index, training.index, "the first model")
    if not same_outcomes(cohort.outcome, outcome_rows(training.outcome, places)):
        raise ValueError("Its rows have other outcomes than the first model's of the same labels.")
    return places


def with_cause(cohort: Cohort, lead: Model | None, cause: Any) -> Cohort:
    if cause is None and lead is not None and lead.response.causes:
        cause = lead.response.causes[lead.response.cause]
    return cohort.for_cause(cause)


def gather(models: Mapping[Any, Any], data: Any, request: Request) -> Trial:
    """Without data, forests are scored on their out-of-bag rows."""
    flag("apparent", request.apparent)
    ours = {name: model for name, model in models.items() if isinstance(model, Model)}
    for name, fit in ours.items():
        with blaming(name):
            trees_of(fit)
    lead = next(iter(ours.values()), None)
    if data is None:
        cohort = _own_rows(lead, models, request)
        table = Table(pd.DataFrame(index=cohort.index))
    elif (table := Table(data, "new_data" if ALONE in models else "data")).frame.empty:
        raise ValueError(f"{table.argument} has no rows.")
    plain = {}
    has_events = lead.kind.has_events if lead else "Surv" in str(request.outcome)
    for name, model in models.items():
        with blaming(name):
            if not outsiders.is_model(model):
                plain[name] = outsiders.read_plain(model, table, has_events)
    frame = table.frame
    if data is not None:
        usable = _usable_rows(table, ours, plain, request)
        cohort, frame, usable = read_cohort(table, lead, usable, request)
        plain = {name: given[usable] for name, given in plain.items()}
    cohort, held, places = with_cause(cohort, lead, request.cause), {}, {}
    for name, fit in ours.items():
        with blaming(name):
            fit = for_cohort(fit, cohort)
            if data is None:
                held[name] = HeldOut.of(fit, apparent=request.apparent)
            else:
                held[name] = _on_new_rows(fit, frame, cohort, request)
            places[name] = own_places(fit, cohort) if data is None else np.arange(len(frame))
    if data is not None and held and request.groups is None:
        cohort = replace(cohort, subjects=usual_subjects(next(iter(held.values())), frame))
    cohort, kept = cohort.starting(request.pred_start)
    for name, rows in held.items():
        kept &= rows.has_prediction[places[name]]
    if not kept.any():
        raise ValueError("No row is left to score: none is out of bag, or past pred_start.")
    cohort = with_censoring(cohort.with_classes().rows(kept), lead, request.censoring)
    horizons = read_horizons(request.pred_horizon, lead, cohort)
    plan, forecasts = cohort.plan(request.metrics, horizons), {}
    if request.metrics is None and cohort.kind.has_classes:
        plan = replace(plan, metrics=("accuracy",))  # The classes are not yet known.
    for name, model in models.items():
        with blaming(name):
            if name in held:
                forecast = held[name].forecast(plan, cohort.start).rows(places[name][kept])
                forecasts[name] = in_cohorts_classes(forecast, model, cohort)
            elif name in plain:
                forecasts[name] = outsiders.as_forecast(plain[name][kept], cohort, plan)
            else:
                inputs = outsiders.inputs_of(model, frame[kept], [])
                forecasts[name] = outsiders.forecast_of(model, inputs, cohort, plan)
    if cohort.kind.has_classes:
        cohort = cohort.with_classes(np.any([f.values.any(axis=0) for f in forecasts.values()], 0))
        plan = cohort.plan(request.metrics, horizons)
    repeats = {name: [forecast] for name, forecast in forecasts.items()}
    return Trial(cohort, plan, repeats, is_usual=request.metrics is None)
