"""From a frame and a formula to the arrays that a model is fitted on."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._core.jit import Longs
from aorsf._design.columns import CodedColumn, build_matrix, learn_columns
from aorsf._design.data.captions import read_captions, with_captions
from aorsf._design.data.magnitudes import COMPARED, PREDICTED, REGRESSED, check_magnitudes
from aorsf._design.data.marks import count_unlikely_copies, mark_outcomes, mark_rows
from aorsf._design.data.missing import (
    Missing,
    check_observed,
    complete_rows,
    find_missing,
    missing_error,
    needed_by,
)
from aorsf._design.data.source import Source, keep_source, labelled_frame, own_labels
from aorsf._design.data.subjects import Subjects, check_intervals, read_subjects
from aorsf._design.data.table import Table, read_array
from aorsf._design.data.vector import Vector, with_clean_levels
from aorsf._design.data.weights import column_or_array, read_subset, read_weights, weight_column
from aorsf._design.design import OR_ROUTE, ROUTE, Design, sum_offsets
from aorsf._design.formula.evaluation import evaluate, note_declared_levels
from aorsf._design.formula.functions import State
from aorsf._design.formula.reading import (
    Formula,
    UnknownColumnError,
    edit_formula,
    names_written,
    read_formula,
)
from aorsf._design.formula.syntax import Expression
from aorsf._design.outcome import Numeric, Outcome, learn_outcome
from aorsf._design.variables import learn_variables
from aorsf._runtime.arguments import choice, listing, warn
from aorsf._runtime.collector import collector_paused

KEEP: Any = object()  # an argument of `revise` that stays as it was


class Style(NamedTuple):
    """What a kind of model can do with its predictors."""

    is_linear: bool = True  # then a factor of two levels is 0/1; any other stays one column
    routes_missing: bool = False  # allows na_action="route", which keeps NaN in the matrix
    drops_unusable: bool = False  # "route" then drops rows with no outcome or no predictor at all
    takes_offset: bool = False
    takes_exposure: bool = False  # cbind(time, events)
    takes_study_designs: bool = False  # delayed entry and competing risks

    @property
    def na_actions(self) -> tuple[str, ...]:
        return ("fail", "omit", "impute_meanmode", *[ROUTE] * self.routes_missing)


LINEAR_STYLE = Style(routes_missing=True, takes_study_designs=True)


@dataclass(frozen=True, eq=False)
class Training:
    """The coded training rows.

    `x` is also the only copy of the numeric predictors, so nothing may write to it.
    """

    design: Design
    x: np.ndarray
    outcome: Outcome
    weights: np.ndarray
    index: pd.Index
    na_action: str
    tree_type: str | None  # as requested; `outcome.tree_type` is the result
    given_weights: Any  # None, a column's name, or an array over all rows of the source
    source: Source
    known_names: tuple[str, ...]  # those in the formula, so that `- id` stays valid
    offset: np.ndarray | None = None
    given_groups: Any = None  # like `given_weights`
    subjects: Subjects | None = None
    n_imputed: int = 0  # Rows in which a value was filled in.
    n_repeats: int = 0  # Copies of other rows, where there are too many to be chance.
    n_withheld: int = 0  # Rows that were left out of the fit, and that `source` no longer has.
    withheld_gaps: tuple[str, ...] = ()  # The columns whose missing values ruled those out.
    rough_gaps: Longs | None = None  # The rows and predictors that `na_roughfix` filled.
    given_subset: np.ndarray | None = None  # A mask over all rows of the source.

    @cached_property
    def marks(self) -> np.ndarray:
        """A number for each row's predictors and, below those, one for its outcome."""
        return np.array([mark_rows(self.x), mark_outcomes(self.outcome)])

    def shareable(self) -> Training:
        """Give what a file or a pickle may hold: nothing of the rows that were left out."""
        if (kept := self.source.kept) is None:
            return self
        left_out = self.source.restore(self.x)[~kept]
        weights, groups, subset = (
            given[kept] if isinstance(given, np.ndarray) else given
            for given in (self.given_weights, self.given_groups, self.given_subset)
        )
        return replace(
            self,
            source=self.source.of_kept_rows(self.index, _reserved(weights, groups)),
            given_weights=weights,
            given_groups=groups,
            given_subset=subset,
            n_withheld=self.n_withheld + len(left_out),
            withheld_gaps=tuple(map(str, left_out.columns[left_out.isna().any()])),
        )

    def __getstate__(self) -> dict[str, Any]:
        shareable = self.shareable()
        return {field.name: getattr(shareable, field.name) for field in fields(self)}

    def __deepcopy__(self, memo: dict[int, Any]) -> Training:
        return self  # It never changes, and a copy in this process keeps all its rows.

    def frame(self, imputed: bool = True) -> pd.DataFrame:
        """Return the used columns for the kept rows, with factors as categoricals."""
        restored = self.source.restore(self.x)
        table = Table(restored if self.source.kept is None else restored[self.source.kept])
        vectors = self.design.read(table, self.design.parsed.predictor_names)
        imputes = imputed and self.na_action == "impute_meanmode"
        vectors = self.design.conform(vectors, find_missing(vectors) if imputes else ())
        columns = {name: as_array(vector) for name, vector in vectors.items()}
        for name in set(table.names).difference(vectors):
            array = table.array(name)
            given = read_array(array, name)
            vector = with_clean_levels(given, self.design.outcome_coding.levels)
            is_as_given = vector is given and vector.kind != "text"
            columns[name] = array if is_as_given else as_array(vector)
        return labelled_frame(columns, self.source.labels, self.index)


def as_array(vector: Vector) -> Any:
    if vector.levels is None:
        return vector.values
    codes = np.nan_to_num(vector.values, nan=-1).astype(int)
    return pd.Categorical.from_codes(codes, list(vector.levels), vector.ordered)


@collector_paused()
def prepare(
    data: Any,
    formula: str,
    *,
    weights: Any = None,
    groups: Any = None,
    na_action: str = "fail",
    tree_type: str | None = None,
    style: Style = LINEAR_STYLE,
    reserved: tuple[str, ...] = (),
    subset: Any = None,
) -> Training:
    """Check the data and code it as the formula says. `.` leaves out the `reserved` columns.

    >>> data = {"y": [1.5, 2.0, 4.0], "dose": [1, 2, 3], "arm": ["b", "a", "b"]}
    >>> training = prepare(data, "y ~ .")
    >>> [column.name for column in training.design.columns], training.outcome.tree_type
    (['dose', 'arm_b'], 'regression')
    """
    table = Table(data)
    reserved += _reserved(weights, groups)
    parsed = read_formula(_checked_text(formula), table.names, reserved)
    return prepare_parsed(table, parsed, weights, groups, na_action, tree_type, style, subset)


@collector_paused()
def revise(
    training: Training,
    *,
    data: Any = None,
    formula: str | None = None,
    weights: Any = KEEP,
    groups: Any = KEEP,
    subset: Any = KEEP,
    na_action: str = KEEP,
    tree_type: str | None = KEEP,
    style: Style = LINEAR_STYLE,
) -> Training:
    """Prepare again with some arguments changed. In `formula`, `.` means what was there."""
    na_action = training.na_action if na_action is KEEP else na_action
    tree_type = training.tree_type if tree_type is KEEP else tree_type
    table = Table(training.source.restore(training.x) if data is None else data)
    if data is None:
        with_captions(table.frame, training.design.captions)
    new_table = None if data is None else table
    readmits = weights is not KEEP or subset is not KEEP or na_action != training.na_action
    if subset is KEEP:
        subset = _carried_over("subset", training.given_subset, training, new_table)
    if weights is KEEP:
        weights = _carried_over("weights", training.given_weights, training, new_table)
    if groups is KEEP:
        groups = _carried_over("groups", training.given_groups, training, new_table)
    known = tuple(dict.fromkeys(training.known_names + table.names))
    reserved = _reserved(weights, groups)
    # A column that was both the weights and a named predictor stays a predictor.
    newly_reserved = set(reserved).difference(
        _reserved(training.given_weights, training.given_groups)
    )
    edit = ". ~ ." if formula is None else _checked_text(formula)
    try:
        parsed = edit_formula(training.design.parsed, edit, known, newly_reserved)
    except UnknownColumnError as error:
        if data is not None:
            raise
        raise ValueError(f"{error} To add a column, pass data= as well.") from None
    needed = (*parsed.outcome_names, *parsed.predictor_names, *reserved)
    if data is None and (absent := [name for name in needed if name not in table.positions]):
        raise ValueError(
            f"The fit stores only the columns that it used, and not {listing(absent)}; "
            "pass data= as well."
        )
    if data is not None or not training.n_withheld:
        return prepare_parsed(table, parsed, weights, groups, na_action, tree_type, style, subset)
    gaps = set(training.withheld_gaps).intersection(training.design.parsed.all_names)
    if readmits or not gaps <= set(parsed.all_names):
        raise ValueError(
            f"This change could bring back the {training.n_withheld:,} rows that the fit left "
            "out, which a saved or pickled model does not keep; pass data= as well."
        )
    revised = prepare_parsed(table, parsed, weights, groups, na_action, tree_type, style, subset)
    return replace(revised, n_withheld=training.n_withheld, withheld_gaps=training.withheld_gaps)


def warn_of_repeats(training: Training, takes_groups: bool = True) -> None:
    if training.n_repeats:
        remedy = ", or name each row's subject with groups=" * takes_groups
        warn(
            f"{training.n_repeats:,} of the {len(training.x):,} rows are exact copies of others, "
            "too many to be chance. A row that is left out still has its copy in training, which "
            f"flatters out-of-bag and cross-validated scores. Drop the copies{remedy}."
        )


def _carried_over(argument: str, given: Any, training: Training, table: Table | None) -> Any:
    """Follow an array's rows into new data. Labels alone cannot tell: a shuffle may reset them."""
    if table is None or not isinstance(given, np.ndarray):
        return given
    old = Table(training.source.restore(training.x))
    candidates = [np.arange(len(given))]
    if old.frame.index.is_unique:
        candidates.append(old.frame.index.get_indexer(table.frame.index))
    for rows in candidates:
        if (rows >= 0).all() and table.mostly_repeats(old, rows):
            return given[rows]
    raise ValueError(
        f"The fit holds its {argument} as an array, and data has other rows than it had. "
        f"Pass {argument}= for the new rows as well."
    )


def _reserved(weights: Any, groups: Any) -> tuple[str, ...]:
    return weight_column(weights) + weight_column(groups)


def _checked_text(formula: Any) -> str:
    if not isinstance(formula, str):
        raise TypeError(f"formula must be a string such as 'y ~ .', not {type(formula).__name__}.")
    return formula


def _check_style(formula: Formula, style: Style) -> None:
    if formula.has_exposure and not style.takes_exposure:
        raise ValueError(
            "Only rpart() takes cbind(time, events); for survival write Surv(time, status)."
        )
    if formula.offsets and not style.takes_offset:
        raise ValueError("Only gbm() and rpart() can use an offset(); remove it from the formula.")
    if (len(formula.outcome) == 3 or formula.censored) and not style.takes_study_designs:
        raise ValueError(f"Only orsf() can fit {formula.outcome_text}; write Surv(time, event).")


def prepare_parsed(
    table: Table,
    formula: Formula,
    weights: Any,
    groups: Any,
    na_action: str,
    tree_type: str | None,
    style: Style,
    subset: Any = None,
) -> Training:
    choice("na_action", na_action, style.na_actions)
    _check_style(formula, style)
    if not len(table.frame):
        raise ValueError("data has no rows.")
    all_weights = read_weights(weights, table)
    states: dict[str, State] = {}
    subset = None if subset is None else np.array(read_subset(subset, table), bool)
    wanted = all_weights > 0 if subset is None else subset & (all_weights > 0)
    if not wanted.any():
        raise ValueError("Every row of the subset has a weight of 0.")
    vectors, kept, missing = _select_rows(table, formula, wanted, na_action, style, states)
    mask = None if kept.all() else kept
    kept_weights = all_weights if mask is None else all_weights[mask]
    coding, outcome = learn_outcome(formula, vectors, states, tree_type)
    note_declared_levels(formula.atoms, vectors, states)
    variables = learn_variables(table, formula, vectors, missing, kept_weights)
    if na_action == "impute_meanmode":
        for name, variable in zip(formula.predictor_names, variables, strict=True):
            if name in missing:
                vectors[name] = variable.impute(vectors[name])
    atoms, columns = learn_columns(formula, vectors, states, table, style.is_linear)
    atom_levels = tuple([atom.levels for atom in atoms])
    outcome_factors = {
        name: (vectors[name].levels or (), vectors[name].ordered)
        for name in formula.outcome_names
        if vectors[name].kind == "factor"
    }
    x = build_matrix(dict(enumerate([atom.values for atom in atoms])), columns)
    fills = _gap_fills(x, columns, kept_weights) if style.is_linear and na_action == ROUTE else None
    captions = read_captions(table.frame, formula.all_names)
    design = Design(
        formula, variables, columns, atom_levels, coding, outcome_factors, states, fills, captions
    )
    check_magnitudes(x, lambda j: columns[j].name, REGRESSED if style.is_linear else COMPARED)
    if isinstance(outcome, Numeric):
        check_magnitudes(outcome.values[:, None], lambda _: outcome.name, PREDICTED)

    altered = ~kept
    if missing:
        altered[kept] = ~complete_rows(missing)
    source = keep_source(table, _reserved(weights, groups), design, mask, np.flatnonzero(altered))
    index = source.index if mask is None else own_labels(source.index[mask])
    subjects = None if groups is None else read_subjects(groups, table, kept)
    check_intervals(outcome, subjects, index)
    if groups is not None and not weight_column(groups):
        groups = np.array(column_or_array("groups", groups, table))
    return Training(
        design=design,
        x=x,
        outcome=outcome,
        weights=kept_weights,
        index=index,
        na_action=na_action,
        tree_type=tree_type,
        given_weights=weights if weights is None or weight_column(weights) else all_weights.copy(),
        source=source,
        known_names=names_written(formula.text),
        offset=sum_offsets(formula, vectors, states) if formula.offsets else None,
        given_groups=groups,
        given_subset=subset,
        subjects=subjects,
        n_imputed=int(altered[kept].sum()) if na_action == "impute_meanmode" else 0,
        n_repeats=count_unlikely_copies(x, outcome) if groups is None else 0,
    )


def _gap_fills(x: np.ndarray, columns: tuple[CodedColumn, ...], weights: np.ndarray) -> np.ndarray:
    means = np.einsum("i,ij->j", weights / weights.sum(), x)  # NaN where there are gaps.
    return np.where([column.levels is None for column in columns], means, np.nan)


def _keep_the_rows(style: Style, na_action: str) -> str:
    or_route = OR_ROUTE * (style.routes_missing and na_action != ROUTE)
    return f"no row is complete, so set na_action to 'impute_meanmode'{or_route}"


def _select_rows(
    table: Table,
    formula: Formula,
    kept: np.ndarray,
    na_action: str,
    style: Style,
    states: dict[str, State],
) -> tuple[dict[str, Vector], np.ndarray, Missing]:
    """Return the columns for the rows to fit, the mask of those rows, and the gaps in them."""
    names = formula.all_names
    if not kept.all():
        table.require(names)
        table = Table(table.frame.iloc[kept, [table.positions[name] for name in names]])
    vectors = table.read(names)
    missing = find_missing(vectors)
    if not missing:
        return vectors, kept, missing
    check_observed(missing, formula.outcome_names)

    def needed(expressions: tuple[Expression, ...]) -> Missing:
        return needed_by(expressions, vectors, missing, partial(evaluate, states=states))

    in_outcome = needed(formula.essentials)
    if na_action == "omit" or (na_action == ROUTE and style.drops_unusable):
        unusable = in_outcome
        if na_action == "omit":
            unusable = needed(formula.essentials + formula.atoms)
        elif set(formula.predictor_names) <= set(missing):
            unusable[""] = np.all([missing[name] for name in formula.predictor_names], axis=0)
        complete = complete_rows(unusable) if unusable else np.ones(kept.sum(), dtype=bool)
        if not complete.any():
            raise missing_error(missing, _keep_the_rows(style, na_action))
        kept[np.flatnonzero(kept)] = complete
        vectors = {name: vector.rows(complete) for name, vector in vectors.items()}
        missing = find_missing(vectors)
        check_observed(missing, formula.outcome_names)
    elif in_outcome:
        raise missing_error(in_outcome, "an outcome is never imputed, so use na_action='omit'")
    elif na_action == "fail" and (in_terms := needed(formula.atoms)):
        raise missing_error(in_terms, f"set na_action to one of {listing(style.na_actions[1:])}")
    return vectors, kept, missing
