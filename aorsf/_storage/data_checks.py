"""Check a loaded design, response and rows."""

import numpy as np
import pandas as pd

from aorsf._base.growing.axis import count_levels
from aorsf._base.model import Model
from aorsf._base.outcomes import OUTCOMES
from aorsf._base.response import Response
from aorsf._core.jit import Floats
from aorsf._design import ROUTE, Classes, Design, Numeric, Outcome, Training
from aorsf._design.data.source import Source
from aorsf._design.formula.functions import check_allowed
from aorsf._design.formula.syntax import Expression, names_in, walk
from aorsf._storage.archive import require
from aorsf._storage.tree_checks import LARGEST_RATE, require_shape, within

_LARGEST = float(np.finfo(float).max)
_VALUE_TYPES = {"name": (str,), "operator": (str,), "call": (str,), "constant": (str, int, float)}


def _check_expression(expression: Expression) -> None:
    for node in walk(expression):
        is_known = isinstance(node.value, _VALUE_TYPES.get(node.kind, ()))
        require(is_known, f"the formula holds an unknown {node.kind!r}")
    check_allowed(expression)


def _is_plain(state: object) -> bool:
    if isinstance(state, list):
        return all(map(_is_plain, state))
    return isinstance(state, int | float | str | None)


def check_design(design: Design) -> None:
    formula = design.parsed
    censored = () if formula.censored is None else (formula.censored,)
    for expression in (*formula.outcome, *formula.atoms, *formula.offsets, *censored):
        if expression != ("name", str(expression.value), (), ()):  # Most are bare names.
            _check_expression(expression)
    names = tuple(str(variable.name) for variable in design.variables)
    require(
        names and names == formula.predictor_names == names_in(*formula.atoms),
        "the formula and its variables differ",
    )
    require(formula.outcome_names == names_in(*formula.outcome), "the outcome's names are wrong")
    require(len(design.atom_levels) == len(formula.atoms), "the terms and their levels differ")
    require(design.columns and all(column.parts for column in design.columns), "a column is empty")
    for part in (part for column in design.columns for part in column.parts):
        is_known = part.coding in ("values", "codes", "dummy", "basis") and part.which >= 0
        require(is_known and 0 <= part.atom < len(formula.atoms), "a column's coding is unknown")
    for column in design.columns:
        read = names_in(*[formula.atoms[part.atom] for part in column.parts])
        require({*read} == {*map(str, column.variables)}, "a column's variables are wrong")
    if design.gap_fills is not None:
        require_shape("gap_fills", design.gap_fills, len(design.columns))
    learned = (v for state in design.states.values() for k, v in state.items() if k != "levels")
    require(all(map(_is_plain, learned)), "a transformation's state is not plain numbers")


def check_response(response: Response, takes_study_designs: bool) -> None:
    require(response.tree_type in OUTCOMES, f"{response.tree_type!r} is not a kind of outcome")
    kind, times, n_causes = response.kind, response.event_times, len(response.causes)
    require((response.classes is not None) == kind.has_classes, "the classes are wrong")
    n_classes = 0 if response.classes is None else len(response.classes.categories)
    require(response.classes is None or n_classes > 1, "there are too few classes")
    if (line := response.calibration) is not None:
        require_shape("the calibration", line.intercepts, max(n_classes, 1))
        require((line.limits is None) == kind.has_classes, "the calibration is for another outcome")
    if response.cutoff is not None:
        require_shape("cutoff", response.cutoff, n_classes)
    require(
        times.ndim == 1
        and (len(times) > 0) == kind.has_events
        and within(times, 0, _LARGEST)
        and (np.diff(times) > 0).all(),
        "the event times are missing or out of order",
    )
    require(0 <= response.cause < max(n_causes, 1), "the predicted cause does not exist")
    require(
        response.is_ordinary or (takes_study_designs and kind.has_events),
        "this kind of model has neither causes nor entry times",
    )
    require((response.baseline is None) != kind.has_events, "the baseline hazard is wrong")
    if (baseline := response.baseline) is not None:
        require_shape("the baseline hazard", baseline, max(n_causes, 1), len(times) + 1)
        is_rising = within(baseline, 0, LARGEST_RATE) and (np.diff(baseline) >= 0).all()
        require(is_rising, "the baseline hazard does not rise")


def _check_column(name: str, values: np.ndarray, n_rows: int, least: float, most: float) -> None:
    """Limits that are integers ask for codes."""
    require_shape(name, values, n_rows)
    dtypes = ("i4", "i8") if isinstance(least, int) else ("f8",)
    require(values.dtype.str[1:] in dtypes and within(values, least, most), f"{name} is not valid")


def _check_outcome(outcome: Outcome, n_rows: int, model: Model) -> None:
    require(outcome.tree_type == model.tree_type, "the outcome is of another kind than the model")
    if isinstance(outcome, Numeric):
        _check_column("the outcome", outcome.values, n_rows, -_LARGEST, _LARGEST)
    elif isinstance(outcome, Classes):
        require(len(outcome.levels) == len(model.class_levels or ()), "the classes differ")
        _check_column("the class of a row", outcome.codes, n_rows, 0, len(outcome.levels) - 1)
    else:
        require(len(outcome.causes) == len(model.response.causes), "the causes differ")
        _check_column("a time", outcome.time, n_rows, 0.0, _LARGEST)
        _check_column("a status", outcome.status, n_rows, 0, max(len(outcome.causes), 1))
        require((outcome.entry is not None) == model.design.has_entry, "the entry times are wrong")
        if outcome.entry is not None:
            _check_column("an entry time", outcome.entry, n_rows, 0.0, _LARGEST)
            require((outcome.entry < outcome.time).all(), "an interval is empty")


def check_rows(
    model: Model,
    x: np.ndarray,
    index: pd.Index,
    outcome: Outcome | None,
    weights: Floats,
    allows_unused: bool = False,
) -> None:
    n_levels = count_levels(model.design)
    require_shape("the matrix of predictors", x, len(index), len(n_levels))
    require(len(x) and x.dtype == np.float64, "the matrix of predictors is not valid")
    gaps_allowed = model.na_action == ROUTE
    require(
        not np.isinf(x).any() if gaps_allowed else np.isfinite(x).all(), "a value is not finite"
    )
    codes = np.nan_to_num(x[:, n_levels > 0])
    stops = n_levels[n_levels > 0] + allows_unused  # An unused level has the code past the others.
    is_level = (codes >= 0) & (codes < stops) & (codes % 1 == 0)
    require(is_level.all(), "a row has a level that does not exist")
    _check_column("a weight", weights, len(x), 5e-324, _LARGEST)
    if outcome is not None:
        _check_outcome(outcome, len(x), model)


def _check_source(source: Source, n_rows: int, n_columns: int) -> None:
    n_given, kept = len(source.index), source.kept
    if kept is not None:
        require_shape("the mask of kept rows", kept, n_given)
        require(kept.dtype == bool, "the mask of kept rows is not valid")
    require(n_rows == (n_given if kept is None else kept.sum()), "the number of kept rows is wrong")
    require(source.labels.keys() == {*source.arrays, *source.in_matrix}, "a column is missing")
    for name, array in source.arrays.items():
        require(
            isinstance(array, np.ndarray | pd.api.extensions.ExtensionArray),
            f"{name!r} is no column",
        )
        require_shape(f"the column {name!r}", array, n_given)
    require(all(0 <= j < n_columns for j in source.in_matrix.values()), "a column does not exist")
    _check_column("an altered row", source.altered, source.altered.size, 0, n_given - 1)
    require_shape("the altered rows", source.originals, len(source.altered), len(source.in_matrix))


def check_training(training: Training, model: Model) -> None:
    n_rows, response = model.n_obs, model.response
    require(len(training.index) == n_rows, "the model and its rows differ in number")
    if training.design is not model.design:
        check_design(training.design)
    require(
        np.array_equal(count_levels(training.design), count_levels(model.design)),
        "the model and its rows differ in their columns",
    )
    check_rows(model, training.x, training.index, training.outcome, training.weights)
    _check_source(training.source, *training.x.shape)
    if training.offset is not None:
        _check_column("an offset", training.offset, n_rows, -_LARGEST, _LARGEST)
    if (gaps := training.rough_gaps) is not None:
        require(gaps.ndim == 2 and len(gaps) == 2, "the filled gaps are not valid")
        _check_column("the row of a filled gap", gaps[0], gaps.shape[1], 0, n_rows - 1)
    if (subjects := training.subjects) is not None:
        _check_column("the subject of a row", subjects.codes, n_rows, 0, len(subjects.labels) - 1)
        n_subjects = np.count_nonzero(np.bincount(subjects.codes % n_rows))
        require(1 < n_subjects == len(subjects.labels), "a subject has no rows")
    expected = Response.of(training)
    require(
        np.array_equal(expected.event_times, response.event_times)
        and (expected.n_events, expected.is_ordinary) == (response.n_events, response.is_ordinary)
        and expected.has_entry == response.has_entry,
        "the event times are not those of the training rows",
    )
