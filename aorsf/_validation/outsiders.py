"""Predictions from other packages' models, and plain ones, on the terms of the scored rows."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.base import clone

from aorsf._base.predicting.recognition import UNCHECKED
from aorsf._core.jit import Floats
from aorsf._design import as_days
from aorsf._design.data.labels import as_number, level_positions
from aorsf._design.data.table import Table, read_array
from aorsf._design.data.vector import as_numeric
from aorsf._runtime.arguments import listing
from aorsf._runtime.threads import batches
from aorsf._scoring.forecast import Forecast, Plan
from aorsf._validation.cohort import Cohort

_ROWS_AT_ONCE = 2000  # A step function holds a value for every training time.
# Turn our own other kinds of prediction into risks, or else into scores that lie outside 0 to 1.
_AS_RISKS: dict[Any, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "surv": lambda shares: 1 - shares,
    "chf": lambda hazards: 1 - np.exp(-hazards),
    **dict.fromkeys(("time", "median"), lambda times: -1 - times),
    **dict.fromkeys(("mort", "risk_sum"), lambda sums: 2 + sums),
}


def is_model(model: Any) -> bool:
    is_table = isinstance(model, pd.DataFrame | pd.Series)
    return not is_table and (hasattr(model, "predict") or _is_lifelines(model))


def _is_lifelines(model: Any) -> bool:
    return any(kind.__module__.startswith("lifelines.") for kind in type(model).__mro__)


def aligned(given: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    if given.index.equals(index):
        return given
    if not (given.index.is_unique and index.is_unique):
        problem = "Some labels are repeated"
    elif len(absent := index.difference(given.index)):
        problem = f"There are none for rows {listing(absent.tolist())}"
    elif len(extra := given.index.difference(index)):
        problem = f"Rows {listing(extra.tolist())} are not in the data"
    else:
        return given.reindex(index)
    raise ValueError(
        f"The predictions' index does not match the data's. {problem}. Give them the data's "
        "labels, or pass an array to match rows by position."
    )


def read_plain(given: Any, table: Table, has_events: bool) -> pd.DataFrame:
    """Give a row of numbers for each of the table's, from a column's name or from predictions."""
    index = table.frame.index
    if isinstance(given, str):
        table.require([given])
        given = pd.Series(table.array(given), index, name=None if given in _AS_RISKS else given)
    if isinstance(given, pd.Series):
        given = given.to_frame().set_axis([None], axis=1).rename_axis(columns=given.name)
    if not isinstance(given, pd.DataFrame):
        if np.ndim(given) not in (1, 2):
            raise TypeError(
                "A model must be one of aorsf's, a fitted one from lifelines, scikit-survival or "
                f"scikit-learn, or predictions; not {type(given).__name__}."
            )
        if len(array := np.asarray(given)) != len(index):
            raise ValueError(f"There are {len(array):,} predictions for {len(index):,} rows.")
        array = array.reshape(len(index), -1)
        given = pd.DataFrame(array, index, [None] * array.shape[1])
    given = aligned(given, index)
    name = "predictions"
    values = [as_numeric(read_array(one.array, name), name).values for _, one in given.items()]
    numbers = pd.DataFrame(np.column_stack(values), index, given.columns)
    as_risk = _AS_RISKS.get(given.columns.name) if has_events else None
    return numbers if as_risk is None else as_risk(numbers)


def _is_labelled(columns: pd.Index) -> bool:
    return not (columns.isna().all() or columns.equals(pd.RangeIndex(len(columns))))


def _by_horizon(given: pd.DataFrame, plan: Plan) -> Floats:
    values, horizons = given.to_numpy(), plan.horizons
    if _is_labelled(given.columns):
        is_duration = given.columns.dtype.kind == "m"
        labels = as_days(given.columns) if is_duration else [*map(as_number, given.columns)]
        places = level_positions(plan.times.tolist(), list(labels))
        if not np.isnan(places).any():
            return values[:, places.astype(int)]
        if not np.isnan(places[: len(horizons)]).any():
            return values[:, places[: len(horizons)].astype(int)]
        if not (len(labels) == len(horizons) == 1 and np.isnan(labels[0])):
            raise ValueError(
                f"The predictions' columns are {listing(given.columns)}, and pred_horizon is "
                f"{listing(horizons.tolist())}. Name each column by its horizon."
            )
    if values.shape[1] == 1 and not _are_probabilities(values):
        return values.repeat(len(horizons), axis=1)
    if values.shape[1] != len(horizons):
        raise ValueError(
            f"There must be a column of risks for each of the {len(horizons)} horizons, "
            f"not {values.shape[1]}."
        )
    if not np.isin(plan.span, horizons).all():
        return values
    return values[:, [*range(len(horizons)), *((horizons == t).argmax() for t in plan.span)]]


def _by_class(given: pd.DataFrame, cohort: Cohort) -> Floats:
    """One column is of the second of two classes, unless it bears a class's name."""
    levels, values = cohort.outcome.levels.tolist(), given.to_numpy()
    shares, is_single = np.zeros((len(values), len(levels))), values.shape[1] == 1
    labels = [given.columns.name] if is_single and given.columns[0] is None else given.columns
    places = level_positions(list(labels), levels)
    if is_single:
        if len(pair := list(cohort.classes)) != 2:
            raise ValueError(f"There must be a column for each of the classes {listing(levels)}.")
        is_first = isinstance(labels[0], str) and places[0] == pair[0]
        shares[:, pair[::-1] if is_first else pair] = np.column_stack([1 - values, values])
        return shares
    if not _is_labelled(given.columns) and np.isnan(places).any():
        places = np.arange(len(levels)) if len(labels) == len(levels) else np.array(cohort.classes)
    if len(places) != len(labels) or np.isnan(places).any():
        found = listing(labels) if _is_labelled(given.columns) else len(labels)
        raise ValueError(f"The classes are {listing(levels)}, but the columns are {found}.")
    shares[:, places.astype(int)] = values
    if _are_probabilities(shares) and np.abs(shares.sum(axis=1) - 1).max() > 0.02:
        raise ValueError("The probabilities of the classes must add up to 1 in each row.")
    return shares


def _are_probabilities(values: Floats) -> bool:
    return bool(values.min() >= -1e-9 and values.max() <= 1 + 1e-9)


def as_forecast(given: pd.DataFrame, cohort: Cohort, plan: Plan) -> Forecast:
    if len(gaps := given.index[~np.isfinite(given.to_numpy()).all(axis=1)]):
        raise ValueError(
            f"The predictions of rows {listing(gaps.tolist())} are missing or infinite. "
            'Drop those rows, or pass na_action="omit".'
        )
    if cohort.kind.has_events or cohort.kind.has_classes:
        values = _by_class(given, cohort) if cohort.kind.has_classes else _by_horizon(given, plan)
        if _are_probabilities(values):
            return Forecast(values.clip(0, 1), UNCHECKED)
        return Forecast(values, UNCHECKED, only_ranks=True)
    if given.shape[1] != 1:
        raise ValueError(f"There must be one column of predictions, not {given.shape[1]}.")
    return Forecast(given.to_numpy(), UNCHECKED)


def inputs_of(model: Any, frame: pd.DataFrame, predictors: Sequence[Any]) -> Any:
    """Give the columns that a model was fitted to or, if it does not say, `predictors`."""
    if _is_lifelines(model):
        return frame
    names = getattr(model, "feature_names_in_", None)
    if names is None and hasattr(model, "n_features_in_"):
        raise ValueError(
            "It was fitted to an array, so its columns cannot be found by name. "
            "Fit it to a data frame, or pass its predictions."
        )
    table = Table(frame)
    table.require(names := [str(name) for name in (predictors if names is None else names)])
    return frame[[table.label(name) for name in names]]


def _survival_at(model: Any, rows: pd.DataFrame, times: Floats) -> Floats:
    if _is_lifelines(model):  # A stratified model gives its columns by stratum.
        numbered, distinct = rows.reset_index(drop=True), np.unique(times)
        curves = model.predict_survival_function(numbered, times=distinct)
        return curves[numbered.index].to_numpy().T[:, np.searchsorted(distinct, times)]
    return np.array(
        [
            np.append(1.0, curve.y)[np.searchsorted(curve.x, times, "right")]
            for part in batches(0, len(rows), _ROWS_AT_ONCE)
            for curve in model.predict_survival_function(rows.iloc[part.start : part.stop])
        ]
    )


def _risks(model: Any, rows: pd.DataFrame, cohort: Cohort, plan: Plan) -> Forecast:
    if not hasattr(model, "predict_survival_function"):
        if _is_lifelines(model):
            raise TypeError("It gives no survival curve for each row. Pass its predictions.")
        # scikit-survival marks the models that predict a time.
        sign = 1 if getattr(model, "_predict_risk_score", True) else -1
        scores = np.reshape(sign * model.predict(rows), (-1, 1)).repeat(len(plan.horizons), axis=1)
        return Forecast(scores, UNCHECKED, only_ranks=True)
    if cohort.outcome.causes:
        raise ValueError(
            "One minus its survival curve overstates the risk of a competing cause. "
            "Pass its cumulative incidences as predictions."
        )
    survival = _survival_at(model, rows, np.append(plan.times, cohort.start or 0.0))
    onward = survival[:, :-1] / (1.0 if cohort.start is None else survival[:, -1:])
    risks = pd.DataFrame((1 - onward).clip(0, 1), rows.index)
    return Forecast(as_forecast(risks, cohort, Plan((), plan.times)).values, UNCHECKED)


def forecast_of(model: Any, rows: pd.DataFrame, cohort: Cohort, plan: Plan) -> Forecast:
    """Ask a fitted model about its `inputs_of` some rows."""
    is_for_events = _is_lifelines(model) or type(model).__module__.startswith("sksurv")
    is_for_classes = hasattr(model, "classes_")
    if is_for_classes != cohort.kind.has_classes or is_for_events > cohort.kind.has_events:
        raise ValueError(f"It is not a fitted model for {cohort.kind.name}.")
    if cohort.kind.has_events:
        return _risks(model, rows, cohort, plan)
    if not is_for_classes:
        return as_forecast(pd.DataFrame(model.predict(rows), rows.index), cohort, plan)
    classes = pd.Index(list(model.classes_), dtype=object)
    if hasattr(model, "predict_proba"):
        return as_forecast(
            pd.DataFrame(model.predict_proba(rows), rows.index, classes), cohort, plan
        )
    scores = model.decision_function(rows)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    values = _by_class(pd.DataFrame(scores, rows.index, classes), cohort)
    return Forecast(values, UNCHECKED, only_ranks=True)


def refitted(model: Any, rows: pd.DataFrame, cohort: Cohort) -> Any:
    """Fit a copy of a model to its `inputs_of` the cohort."""
    if _is_lifelines(model):
        names = ["duration_col", "event_col", "weights_col", "entry_col", "formula"]
        given = {name: value for name in names if (value := getattr(model, name, None)) is not None}
        if "duration_col" not in given:
            raise ValueError("Fit it once first, so that it knows its columns.")
        if "formula" not in given:
            fitted = [*model.params_.index.get_level_values(-1), *given.values()]
            strata = np.ravel(getattr(model, "strata", None) or []).tolist()
            rows = rows[[name for name in rows if name in fitted + strata]]
        return copy.deepcopy(model).fit(rows, **given)
    outcome, weights = cohort.outcome, cohort.weights
    if cohort.kind.has_events:
        if outcome.entry is not None or outcome.causes:
            raise ValueError("It cannot be refitted with entry times or competing risks.")
        y = np.empty(len(rows), [("event", bool), ("time", float)])
        y["event"], y["time"] = outcome.status > 0, outcome.time
    elif cohort.kind.has_classes:
        y = np.array(outcome.levels.tolist())[outcome.codes]
    else:
        y = outcome.values
    return clone(model).fit(rows, y, **({"sample_weight": weights} if np.ptp(weights) else {}))
