"""Read the rows to score from the user's data, or take them from a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of
from aorsf._base.predicting.readout import check_horizons
from aorsf._base.response import Response, default_horizon
from aorsf._core.jit import Floats
from aorsf._design import Classes, Outcome, Survival, Training, as_days, outcome_rows
from aorsf._design.data.labels import level_positions
from aorsf._design.data.missing import complete_rows, find_missing, missing_error
from aorsf._design.data.subjects import (
    check_intervals,
    check_not_empty,
    looks_like_intervals,
    read_subjects,
)
from aorsf._design.data.table import Table
from aorsf._design.data.weights import read_weights, weight_column
from aorsf._design.formula.reading import Formula, read_formula
from aorsf._design.ordering import dense_ranks
from aorsf._design.outcome import learn_outcome
from aorsf._runtime.arguments import choice, listing, warn
from aorsf._validation.cohort import Cohort, read_subgroups
from aorsf._validation.held_out import HeldOut, follows_paths

_STAND_IN = "any predictor"


@dataclass(frozen=True, kw_only=True)
class Request:
    """`evaluate` and `compare` document these."""

    outcome: str | None = None
    pred_horizon: Any = None
    metrics: Any = None
    by: Any = None
    cause: Any = None
    weights: Any = None
    groups: Any = None
    pred_start: Any = None
    na_action: str | None = None
    censoring: str = "scored"
    apparent: bool = False


def cohort_of(training: Training) -> Cohort:
    subjects = None if training.subjects is None else training.subjects.codes
    is_repeated = training.subjects is not None and len(training.subjects.labels) < len(training.x)
    return Cohort(
        training.index,
        training.outcome,
        training.weights,
        subjects,
        follows_paths=training.design.has_entry and is_repeated,
    ).with_classes()


def with_own_columns(cohort: Cohort, training: Training, request: Request) -> Cohort:
    """Read `by` and `groups` for training rows, as given for the data of the fit."""
    if request.by is None and request.groups is None:
        return cohort
    table, kept = Table(training.source.restore(training.x)), training.source.kept
    for name in (*weight_column(request.by), *weight_column(request.groups)):
        if name not in table.positions:
            raise ValueError(
                f"The fit stores only the columns that it used, and not {name!r}. "
                f"Pass the column itself, as data[{name!r}]."
            )
    return with_columns(cohort, table, slice(None) if kept is None else kept, request)


def with_columns(cohort: Cohort, table: Table, rows: Any, request: Request) -> Cohort:
    if (subgroups := read_subgroups(request.by, table)) is not None:
        cohort = replace(cohort, subgroups=subgroups.iloc[rows])
    if request.groups is None:
        return cohort
    return replace(cohort, subjects=read_subjects(request.groups, table, rows).codes)


def _has_links(outcome: Outcome) -> bool:
    entry = getattr(outcome, "entry", None)
    return (
        isinstance(outcome, Survival) and entry is not None and looks_like_intervals(outcome, entry)
    )


def _expects_links(fit: Model) -> bool:
    """Rows that only look like intervals were vouched for in training, by giving `groups`."""
    if fit.training is None:
        return fit.response.n_subjects is not None
    return follows_paths(fit) or _has_links(fit.training.outcome)


def _parse_outcome(text: Any, table: Table) -> Formula:
    if not isinstance(text, str):
        raise TypeError(
            f"outcome must be text, such as 'y' or 'Surv(time, status)', not {text!r}. "
            "Give a horizon as pred_horizon=."
        )
    left = f"`{text}`" if text in table.positions else text.split("~")[0]
    return read_formula(f"{left} ~ `{_STAND_IN}`", (*table.names, _STAND_IN), ())


def _read_outcome(parsed: Formula, frame: pd.DataFrame, lead: Model | None) -> Outcome:
    vectors = Table(frame).read(parsed.outcome_names)
    if missing := find_missing(vectors):
        raise missing_error(missing, 'drop the rows that have no outcome, or use na_action="omit"')
    return learn_outcome(parsed, vectors, {}, None if lead is None else lead.tree_type)[1]


def read_cohort(
    table: Table, lead: Model | None, usable: np.ndarray, request: Request
) -> tuple[Cohort, pd.DataFrame, np.ndarray]:
    """Give those of the usable rows that count, as a cohort, as a frame and as a mask."""
    if request.outcome is None and lead is None:
        raise ValueError(
            "Name the outcome, as in outcome='Surv(time, status)', since no model is aorsf's."
        )
    if lead is not None and lead.predicts_effects:
        raise ValueError(
            "No row shows its own effect, so a causal forest is scored only on its training rows, "
            "out of bag. Leave the new data out."
        )
    weights = read_weights(request.weights, table)
    kept = usable & (weights > 0)
    parsed = None if request.outcome is None else _parse_outcome(request.outcome, table)
    omits = parsed is not None and request.na_action == "omit"
    if parsed and omits and (missing := find_missing(table.read(parsed.outcome_names))):
        kept &= complete_rows(missing)
    if not kept.any():
        raise ValueError(f"{table.argument} has no complete rows.")
    frame = table.frame if kept.all() else table.frame.iloc[kept]
    if parsed is None and lead is not None:
        outcome = lead.design.encode_outcome(frame)
    else:
        assert parsed is not None
        outcome = _read_outcome(parsed, frame, lead)
    check_not_empty(outcome, frame.index)
    cohort = with_columns(Cohort(frame.index, outcome, weights[kept]), table, kept, request)
    if lead is None:
        subjects = None if request.groups is None else read_subjects(request.groups, table, kept)
        check_intervals(outcome, subjects, frame.index)
        is_repeated = subjects is not None and len(subjects.labels) < len(frame)
        has_paths = is_repeated and getattr(outcome, "entry", None) is not None
    elif _has_links(outcome) and not _expects_links(lead):
        raise ValueError(
            "new_data looks like consecutive intervals of the same subjects, and this forest "
            "was fitted to one row a subject. Evaluate one row a subject, or fit to intervals."
        )
    else:
        has_paths = follows_paths(lead)
    return replace(cohort, follows_paths=has_paths), frame, kept


def usual_subjects(held: HeldOut, frame: pd.DataFrame) -> np.ndarray | None:
    """Find the subjects of new rows as the fit's were found."""
    fit, table = held.fit, Table(frame, "new_data")
    if (fit.response.n_subjects or fit.n_obs) == fit.n_obs:
        return None
    if (training := fit.training) is not None and training.subjects is not None:
        if (names := weight_column(training.given_groups)) and names[0] in table.positions:
            return read_subjects(names[0], table).codes
        if held.places is not None and (held.places >= 0).all():
            return dense_ranks(training.subjects.codes[held.places])[0]
    warn(
        "The model was fitted to repeated subjects, and the intervals take each scored row for a "
        "subject of its own, which makes them too narrow. Name the subjects with groups=."
    )
    return None


def same_outcomes(one: Any, other: Any) -> bool:
    if one.tree_type != other.tree_type:
        return False
    if isinstance(one, Classes):
        places = level_positions(other.levels.tolist(), one.levels.tolist())
        return np.array_equal(one.codes, places[other.codes])
    if not isinstance(one, Survival):
        return np.array_equal(one.values, other.values)
    places = np.append(0, level_positions(other.causes, one.causes) + 1 if other.causes else 1)
    return np.array_equal(one.time, other.time) and np.array_equal(one.status, places[other.status])


def places_in(index: pd.Index, own: pd.Index, whose: str) -> np.ndarray:
    """Find each row of `index` among the same labels in another order."""
    if own.equals(index):
        return np.arange(len(index))
    odd = index.symmetric_difference(own, sort=False)
    if len(odd) or not (own.is_unique and index.is_unique):
        problem = f"only one has rows {listing(odd.tolist())}" if len(odd) else "labels repeat"
        raise ValueError(f"Its rows are not those of {whose}: {problem}.")
    return own.get_indexer(index)


def read_horizons(pred_horizon: Any, lead: Model | None, cohort: Cohort) -> Floats:
    if not cohort.kind.has_events:
        if pred_horizon is not None:
            raise ValueError(f"pred_horizon is for survival, not {cohort.kind.name}.")
        return np.empty(0)
    if pred_horizon is not None:
        return as_days(check_horizons("pred_horizon", pred_horizon, Response("survival"), None))
    if lead is not None:
        return as_days(lead.response.default_horizon if lead.horizons is None else lead.horizons)
    time, status = cohort.outcome.time, cohort.outcome.status
    return as_days(default_horizon(np.sort(time), np.sort(time[status > 0])))


def with_censoring(cohort: Cohort, lead: Model | None, censoring: str) -> Cohort:
    source = choice("censoring", censoring, ("scored", "training"))
    if source == "scored" or not cohort.kind.has_events or lead is None:
        return cohort
    if cohort.outcome.entry is not None:
        raise ValueError(
            'With entry times, censoring must be "scored": the training rows may have had '
            "nobody at risk when these were."
        )
    training = training_of(lead, 'censoring="training"')
    outcome: Any = training.outcome
    later = outcome.time > (-np.inf if cohort.start is None else cohort.start)
    return replace(cohort, reference=(outcome_rows(outcome, later), training.weights[later]))
