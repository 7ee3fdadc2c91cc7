"""The three kinds of outcome, and how a formula's left side becomes one."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from aorsf._design.data.guards import (
    check_comparisons,
    check_factor,
    check_outcome_labels,
    looks_like_identifier,
)
from aorsf._design.data.labels import as_number, level_position
from aorsf._design.data.table import to_days
from aorsf._design.data.vector import (
    Vector,
    as_numeric,
    drop_unused_levels,
    used_levels,
    with_levels,
)
from aorsf._design.formula.evaluation import evaluate
from aorsf._design.formula.functions import State
from aorsf._design.formula.reading import Formula
from aorsf._design.formula.syntax import Expression, deparse
from aorsf._design.limits import MOST_CLASSES, check_limit
from aorsf._runtime.arguments import choice, listing


@dataclass(frozen=True, eq=False)
class Survival:
    """`status` is 0 if censored, and otherwise 1, or counts from 1 along `causes`."""

    tree_type: ClassVar[str] = "survival"
    time: np.ndarray
    status: np.ndarray
    name: str = ""
    entry: np.ndarray | None = None  # a row is at risk after this, and up to its time
    causes: tuple[Any, ...] = ()  # of competing risks

    def as_matrix(self) -> np.ndarray:
        """Return time, status and any entry time, as a user's function gets them."""
        return np.column_stack(
            [self.time, self.status, *([] if self.entry is None else [self.entry])]
        )


@dataclass(frozen=True, eq=False)
class Classes:
    """Each row's position in `levels`, which may include classes that have no rows."""

    tree_type: ClassVar[str] = "classification"
    codes: np.ndarray
    levels: pd.Index
    ordered: bool = False
    name: str = ""


@dataclass(frozen=True, eq=False)
class Numeric:
    tree_type: ClassVar[str] = "regression"
    values: np.ndarray
    name: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Effects(Numeric):
    """Each row's own estimate of a treatment's effect: its outcome's residual over its arm's."""

    tree_type: ClassVar[str] = "causal"
    is_treated: np.ndarray
    propensity: np.ndarray

    @property
    def precision(self) -> np.ndarray:
        return (self.is_treated - self.propensity) ** 2


Outcome = Survival | Classes | Numeric


class OutcomeCoding(NamedTuple):
    """What the training rows settled about the outcome."""

    tree_type: str
    censored: int = 0  # the status of a censored row; an event is one more
    levels: tuple[Any, ...] = ()  # the classes; or a declared censored status, then the causes
    ordered: bool = False


def as_days(values: Any) -> np.ndarray:
    """Turn numbers or timedeltas, one or several, into a 1-D array of floats.

    >>> as_days([365, pd.Timedelta(36, "h")]).tolist()
    [365.0, 1.5]
    """
    days = []
    for value in values if pd.api.types.is_list_like(values) else [np.asarray(values)[()]]:
        if isinstance(value, datetime.timedelta | np.timedelta64):
            days.append(to_days([value])[0])
        elif isinstance(value, Real) and not isinstance(value, bool):
            days.append(float(value))
        else:
            raise TypeError(f"A time or horizon must be a number or a timedelta, not {value!r}.")
    return np.array(days, dtype=np.float64)


def learn_outcome(
    formula: Formula, vectors: Mapping[str, Vector], states: dict[str, State], tree_type: str | None
) -> tuple[OutcomeCoding, Outcome]:
    _check_labels(formula.outcome, vectors)
    parts = _evaluate_parts(formula, vectors, states)
    tree_type = tree_type or ("regression" if formula.has_exposure else None)
    if tree_type is not None:
        choice("tree_type", tree_type, ("survival", "classification", "regression"))
        if (tree_type == "survival") != (len(parts) > 1):
            raise ValueError(
                f"The request is for {tree_type}, but the outcome is {formula.outcome_text}; "
                "Surv(time, status) goes with survival, and only with that."
            )
    if formula.censored is not None:
        coding = _declared_coding(formula.censored.value, parts[1], deparse(formula.outcome[1]))
    elif len(parts) > 1:
        coding = OutcomeCoding("survival", _censored_code(formula.outcome, *parts[:2]))
    else:
        coding = _single_coding(parts[0], formula.outcome_text, tree_type)
    if len(coding.levels) > MOST_CLASSES:
        check_limit(
            len(used_levels(parts[len(parts) > 1])),
            MOST_CLASSES,
            f"The outcome {formula.outcome_text} has {{}} classes",
            "merge the rare ones or, if it is a measurement, convert it to numbers",
        )
    outcome = _code(formula, coding, parts)
    if isinstance(outcome, Survival):
        if not outcome.status.any():
            raise ValueError(f"{outcome.name} has no events: every row is censored.")
        if outcome.status.all() and np.ptp(outcome.time) == 0:
            raise ValueError(f"{outcome.name} is constant: every row has an event at one time.")
    return coding, outcome


def _check_labels(outcome: tuple[Expression, ...], vectors: Mapping[str, Vector]) -> None:
    labelled = outcome[len(outcome) > 1]  # the status, or the only part
    if len(outcome) == 1 and labelled.kind == "name" and vectors[labelled.value].levels:
        used = drop_unused_levels(vectors[labelled.value])
        check_factor(used, labelled.value, "choose another outcome")
    check_outcome_labels(labelled, vectors)
    check_comparisons(outcome, vectors)


def replay_outcome(
    formula: Formula, vectors: Mapping[str, Vector], states: dict[str, State], coding: OutcomeCoding
) -> Outcome:
    return _code(formula, coding, _evaluate_parts(formula, vectors, states))


def _evaluate_parts(
    formula: Formula, vectors: Mapping[str, Vector], states: dict[str, State]
) -> list[Vector]:
    parts = [evaluate(node, vectors, states) for node in formula.outcome]
    if any(part.values.ndim > 1 for part in parts):
        raise ValueError(f"The outcome {formula.outcome_text} must be a single column.")
    return parts


def _declared_coding(censored: Any, status: Vector, name: str) -> OutcomeCoding:
    found = used_levels(status)
    # Only 0 among numbers may be absent. Among words, one of them is meant.
    if censored != 0 or not all(abs(as_number(label)) > 0 for label in found):
        declared = status.levels or found
        censored = declared[level_position("censored", censored, declared)]
    causes = [label for label in found if label != censored]
    if looks_like_identifier(len(causes), len(status.values) / 10):
        raise ValueError(f"The status {name} has {len(causes)} causes; is it the time?")
    return OutcomeCoding("survival", levels=(censored, *causes))


def _censored_code(nodes: tuple[Expression, ...], time: Vector, status: Vector) -> int:
    found = used_levels(status)
    numbers = {as_number(label) for label in found}
    for censored in (0, 1):
        if numbers <= {censored, censored + 1}:
            return censored
    time_text, status_text = map(deparse, nodes[:2])
    if len(found) > 3 and {as_number(label) for label in used_levels(time)} <= {0, 1, 2}:
        raise ValueError(
            f"Time and status look swapped: {status_text} has {len(found)} distinct values. "
            f"Write Surv({status_text}, {time_text})."
        )
    raise ValueError(
        f"The status {status_text} must be 0/1, 1/2 or boolean, but has {listing(found)}. "
        f"Say which value is the event: Surv({time_text}, {status_text} == ...); or, for competing "
        f"risks, which is censoring: Surv({time_text}, {status_text}, censored=0)."
    )


def _single_coding(vector: Vector, name: str, tree_type: str | None) -> OutcomeCoding:
    low, high = vector.values.min(), vector.values.max()
    if low == high:
        raise ValueError(
            f"The outcome {name!r} is constant: its one value or class is "
            f"{listing(used_levels(vector))}. At least two are needed."
        )
    if vector.levels is not None:
        if tree_type == "regression":
            raise ValueError(
                f"The request is for regression, but the outcome {name!r} has the classes "
                f"{listing(vector.levels)}; convert it to numbers or ask for classification."
            )
        if vector.kind == "text":
            vector = drop_unused_levels(vector)
        return OutcomeCoding("classification", levels=vector.levels or (), ordered=vector.ordered)
    two_values = ((vector.values == low) | (vector.values == high)).all()
    if tree_type == "regression" or (tree_type is None and not two_values):
        return OutcomeCoding("regression")
    levels = used_levels(vector)
    if looks_like_identifier(len(levels), len(vector.values) / 2):
        raise ValueError(
            f"The request is for classification, but the outcome {name!r} has {len(levels)} "
            "distinct numbers; ask for regression."
        )
    labels = tuple(map(float, levels)) if vector.kind == "number" else levels
    return OutcomeCoding("classification", levels=labels)


def read_times(vector: Vector, text: str) -> np.ndarray:
    times = as_numeric(vector, text).values.copy()
    if (times < 0).any():
        raise ValueError(
            f"The time {text} has negative values ({listing(times[times < 0].tolist())}); "
            "correct or drop those rows."
        )
    return times


def _code(formula: Formula, coding: OutcomeCoding, parts: list[Vector]) -> Outcome:
    name = formula.outcome_text
    if coding.tree_type == "regression":
        return Numeric(as_numeric(parts[0], name).values.copy(), name)
    if coding.tree_type == "classification":
        codes = with_levels(parts[0], coding.levels, name).astype(np.int32)
        return Classes(codes, pd.Index(coding.levels, tupleize_cols=False), coding.ordered, name)
    time_text, status_text = map(deparse, formula.outcome[:2])
    time = read_times(parts[0], time_text)
    entry = read_times(parts[2], deparse(formula.outcome[2])) if len(parts) == 3 else None
    if coding.levels:
        codes = with_levels(parts[1], coding.levels, status_text).astype(np.int32)
        return Survival(time, codes, name, entry, coding.levels[1:] * (len(coding.levels) > 2))
    status = as_numeric(parts[1], status_text).values - coding.censored
    if (odd := (status != 0) & (status != 1)).any():
        raise ValueError(
            f"The status {status_text} was {coding.censored}/{coding.censored + 1} in training, "
            f"but has {listing(used_levels(parts[1].rows(odd)))}; recode it."
        )
    return Survival(time, status.astype(np.int32), name, entry)


def outcome_rows[Kind: Outcome](outcome: Kind, rows: np.ndarray) -> Kind:
    arrays = {name: value for name, value in vars(outcome).items() if isinstance(value, np.ndarray)}
    selected: dict[str, Any] = {name: array[rows] for name, array in arrays.items()}
    return replace(outcome, **selected)
