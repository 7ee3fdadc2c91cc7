"""The frozen coding of a model's predictors, learned once and replayed on new rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._design.columns import CodedColumn, build_matrix
from aorsf._design.data.missing import (
    Missing,
    complete_rows,
    find_missing,
    missing_error,
    needed_by,
)
from aorsf._design.data.subjects import Subjects, read_subjects
from aorsf._design.data.table import Table
from aorsf._design.data.vector import Vector, as_numeric, with_levels
from aorsf._design.formula.evaluation import evaluate
from aorsf._design.formula.functions import State
from aorsf._design.formula.reading import Formula
from aorsf._design.formula.syntax import Expression, deparse, names_in
from aorsf._design.limits import check_matrix
from aorsf._design.outcome import Outcome, OutcomeCoding, read_times, replay_outcome
from aorsf._design.unused_levels import code_unused_levels
from aorsf._design.variables import Variable
from aorsf._runtime.arguments import choice, listing, nearest

ROUTE = "route"  # the na_action of models whose trees have a way for missing values
OR_ROUTE = f", or to {ROUTE!r}"


class Encoded(NamedTuple):
    """Coded rows. Under "pass", `complete` marks the labels in `index` that have a row in `x`."""

    x: np.ndarray
    index: pd.Index
    complete: np.ndarray | None


@dataclass(frozen=True)
class Design:
    """Everything needed to code new rows as the training rows were coded, as plain data."""

    parsed: Formula
    variables: tuple[Variable, ...]  # in the order of `parsed.predictor_names`
    columns: tuple[CodedColumn, ...]
    atom_levels: tuple[tuple[Any, ...] | None, ...]
    outcome_coding: OutcomeCoding
    outcome_factors: dict[str, tuple[tuple[Any, ...], bool]]  # levels, and whether ordered
    states: dict[str, State]
    # Linear splits learn the gaps of the columns that have NaN here. The others had none in
    # training, and take these means.
    gap_fills: Floats | None = None
    captions: dict[str, str] = field(default_factory=dict, compare=False)  # for plots, by name

    @property
    def formula(self) -> str:
        return self.parsed.text

    def encode(self, new_data: Any, na_action: str = "fail", or_else: str = "") -> Encoded:
        """Code the predictors of new rows. `or_else` adds the model's own remedy for gaps."""
        choice("na_action", na_action, ("fail", "omit", "pass", "impute_meanmode", ROUTE))
        table = Table(new_data, "new_data")
        is_unnamed = isinstance(new_data, np.ndarray | list) and np.ndim(new_data) == 2
        if is_unnamed and len(table.names) != len(self.variables):
            raise ValueError(
                f"new_data must have {len(self.variables)} columns, "
                f"not the shape {np.shape(new_data)}."
            )
        index = table.frame.index
        if (
            self._is_plain()
            and (block := table.finite_block(self.parsed.predictor_names)) is not None
        ):
            return Encoded(block, index, None)
        vectors = self.read(table, self.parsed.predictor_names)
        complete, gaps = np.ones(len(index), dtype=bool), {}
        if na_action in ("impute_meanmode", ROUTE):
            gaps = find_missing(vectors)
        elif missing := self._missing(self.parsed.atoms, vectors):
            if na_action == "fail":
                remedy = "set na_action to 'omit' or 'impute_meanmode' (or in predict to 'pass')"
                raise missing_error(missing, remedy + or_else)
            complete = complete_rows(missing)
            vectors = {name: vector.rows(complete) for name, vector in vectors.items()}
        x = self.matrix(self.conform(vectors, () if na_action == ROUTE else gaps), self.columns)
        x = self.fill_gaps(x) if gaps else x
        if na_action == "pass":
            return Encoded(x, index, complete)
        return Encoded(x, index if len(x) == len(index) else index[complete], None)

    def fill_gaps(self, x: Floats) -> Floats:
        if self.gap_fills is not None:
            np.copyto(x, self.gap_fills, where=np.isnan(x))
        return x

    def read(self, table: Table, names: Sequence[str]) -> dict[str, Vector]:
        """Read columns of new rows, leaving alone the labels that are the model's own."""
        known = dict.fromkeys(self.parsed.outcome_names, self.outcome_coding.levels)
        known |= {str(one.name): one.levels for one in self.variables if one.levels}
        return table.read(names, known)

    def _missing(self, expressions: Iterable[Expression], vectors: Mapping[str, Vector]) -> Missing:
        def value_of(node: Expression, inputs: dict[str, Vector]) -> Vector:
            return evaluate(node, self.conform(inputs), self.states)

        return needed_by(expressions, vectors, find_missing(vectors), value_of)

    def complete_rows(self, table: Table, with_outcome: bool = True) -> np.ndarray:
        """Mark the rows that have every term and, if it is asked for, an outcome."""
        parsed = self.parsed if with_outcome else self.parsed._replace(outcome=())
        vectors = self.read(table, parsed.all_names)
        missing = self._missing((*parsed.essentials, *parsed.atoms), vectors)
        return complete_rows(missing) if missing else np.ones(len(table.frame), dtype=bool)

    def _is_plain(self) -> bool:
        """Whether the matrix is just the variables, as wide data usually make it."""
        return (
            not self.parsed.has_interactions
            and self.atom_levels.count(None) == len(self.variables) == len(self.columns)
            and all(atom.kind == "name" for atom in self.parsed.atoms)
        )

    def encode_outcome(self, new_data: Any) -> Outcome:
        """Code the outcome of new rows with the training data's status coding and classes."""
        vectors = self.read(Table(new_data, "new_data"), self.parsed.outcome_names)
        if missing := self._missing(self.parsed.outcome, vectors):
            raise missing_error(missing, "drop the rows that have no outcome")
        return replay_outcome(self.parsed, self.conform(vectors), self.states, self.outcome_coding)

    def encode_offset(self, new_data: Any) -> np.ndarray:
        vectors = Table(new_data, "new_data").read(names_in(*self.parsed.offsets))
        if missing := self._missing(self.parsed.offsets, vectors):
            raise missing_error(missing, "an offset is never imputed, so drop those rows")
        return sum_offsets(self.parsed, vectors, self.states)

    def of_columns(self, places: np.ndarray) -> Design:
        """Keep some columns, for growing and scoring on coded rows."""
        fills = None if self.gap_fills is None else self.gap_fills[places]
        return replace(self, columns=tuple(self.columns[j] for j in places), gap_fills=fills)

    def places_of(self, reduced: Design) -> list[int]:
        """Undo `of_columns`."""
        place_of = {column.name: place for place, column in enumerate(self.columns)}
        return [place_of[column.name] for column in reduced.columns]

    @property
    def has_entry(self) -> bool:
        return len(self.parsed.outcome) == 3

    def encode_paths(self, new_data: Any, groups: Any) -> tuple[Subjects, np.ndarray]:
        """Return the subject and the start time of each new row."""
        table, start = Table(new_data, "new_data"), self.parsed.outcome[2]
        vectors = table.read(names_in(start))
        if missing := self._missing([start], vectors):
            raise missing_error(missing, "each row of a path needs its start")
        starts = evaluate(start, vectors, self.states)
        return read_subjects(groups, table), read_times(starts, deparse(start))

    def encode_grid(self, grid: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions and values of the columns that the grid's variables determine.

        A column that also reads other variables, such as an interaction, is not among them.
        """
        table = Table(grid, "The grid")
        known = self.parsed.predictor_names
        if unknown := [name for name in table.names if name not in known]:
            raise ValueError(
                f"The model has no predictor {listing(unknown)}.{nearest(unknown[0], known)}"
            )
        vectors = self.read(table, table.names)
        if missing := find_missing(vectors):
            raise missing_error(missing, "a grid must be complete")
        given = {self.variables[known.index(name)].name for name in vectors}
        positions = [j for j, column in enumerate(self.columns) if given >= {*column.variables}]
        vectors = self.conform(vectors)
        columns = [self.columns[position] for position in positions]
        values = self.matrix(vectors, columns) if columns else np.empty((len(table.frame), 0))
        return np.array(positions, dtype=np.intp), values

    def conform_column(self, name: Any, values: pd.Series) -> np.ndarray:
        """Give one variable's values as numbers, or as positions among its training levels."""
        vectors = self.read(Table(values.to_frame(name), "pred_spec"), [str(name)])
        if missing := find_missing(vectors):
            raise missing_error(missing, "a grid must be complete")
        variable = self.variables[self.parsed.predictor_names.index(str(name))]
        # The model knows nothing of the effect of a level that had no rows.
        return variable._replace(declared=()).conform(vectors[str(name)]).values

    def conform(
        self, vectors: Mapping[str, Vector], impute: Iterable[str] = ()
    ) -> dict[str, Vector]:
        """Give columns the types that they had in training, and impute the named ones."""
        variables = dict(zip(self.parsed.predictor_names, self.variables, strict=True))
        for name, (levels, ordered) in self.outcome_factors.items():
            variables[name] = Variable(name, levels, ordered, None, "factor")
        result = {
            name: variables[name].conform(vector) if name in variables else vector
            for name, vector in vectors.items()
        }
        for name in impute:
            result[name] = variables[name].impute(result[name])
        return result

    def matrix(self, vectors: Mapping[str, Vector], columns: Sequence[CodedColumn]) -> np.ndarray:
        if not (n_rows := len(next(iter(vectors.values())).values)):
            return np.empty((0, len(columns)))
        check_matrix(n_rows, len(columns), "Pass fewer rows at a time.")
        atoms, shares = {}, {}
        declaring = {str(one.name): one for one in self.variables if one.declared}
        for position in {part.atom for column in columns for part in column.parts}:
            node, levels = self.parsed.atoms[position], self.atom_levels[position]
            atom = evaluate(node, vectors, self.states)
            if levels is None or atom.levels == levels:
                atoms[position] = atom.values
            elif sources := [declaring[name] for name in names_in(node) if name in declaring]:
                atoms[position], shares[position] = code_unused_levels(atom, levels, sources, node)
            else:
                atoms[position] = with_levels(atom, levels, deparse(node))
        return build_matrix(atoms, columns, shares)


def sum_offsets(
    formula: Formula, vectors: Mapping[str, Vector], states: dict[str, State]
) -> np.ndarray:
    terms = [as_numeric(evaluate(node, vectors, states), deparse(node)) for node in formula.offsets]
    return np.sum([term.values for term in terms], axis=0)
