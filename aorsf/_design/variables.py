"""Describe each predictor as the training rows had it."""

from collections.abc import Callable, Iterator
from itertools import filterfalse, repeat
from typing import Any, NamedTuple

import numpy as np

from aorsf._design.bulk import column_sums, records
from aorsf._design.data.guards import (
    check_comparisons,
    check_factor,
    check_row_numbers,
    warn_of_case,
)
from aorsf._design.data.missing import Missing
from aorsf._design.data.table import Table
from aorsf._design.data.vector import Vector, as_factor, as_numeric, drop_unused_levels, with_levels
from aorsf._design.formula.reading import Formula, matched_names
from aorsf._design.formula.syntax import quote

_FEW_VALUES = 10


class Variable(NamedTuple):
    """A source column. `fill` replaces missing values: a mean, or the commonest value."""

    name: Any
    levels: tuple[Any, ...] | None
    ordered: bool
    fill: Any
    kind: str
    # Both are empty unless a declared level had no training rows.
    declared: tuple[Any, ...] = ()
    shares: tuple[float, ...] = ()  # of the training weight, for each of `levels`

    def conform(self, vector: Vector) -> Vector:
        """Bring a column of new data to the type and levels that it had in training.

        If it holds declared levels that had no training rows, they follow the others.
        """
        if self.levels is not None:
            levels = (
                tuple(dict.fromkeys(self.levels + self.declared)) if self.declared else self.levels
            )
            codes = with_levels(vector, levels, self.name)
            has_unused = self.declared and (codes >= len(self.levels)).any()
            return Vector(codes, self.kind, levels if has_unused else self.levels, self.ordered)
        return Vector(as_numeric(vector, self.name).values, self.kind)

    def impute(self, vector: Vector) -> Vector:
        fill = self.fill if self.levels is None else self.levels.index(self.fill)
        gaps = np.isnan(vector.values)
        return vector._replace(values=np.where(gaps, fill, vector.values), imputed=gaps)


def learn_variables(
    table: Table,
    formula: Formula,
    vectors: dict[str, Vector],
    missing: Missing,
    weights: np.ndarray,
) -> tuple[Variable, ...]:
    """Describe each predictor, and replace it in `vectors` by its tidied form."""
    check_row_numbers(formula)
    check_comparisons(formula.atoms + formula.offsets, vectors)
    uneven = None if weights.min() == weights.max() else weights
    own_fill = formula.discrete_names | _matched_names(formula, vectors) | missing.keys()
    names = formula.predictor_names
    plain = [name for name in names if vectors[name].levels is None and name not in own_fill]
    variables = dict(zip(plain, _plain_variables(table, plain, vectors, uneven), strict=True))
    named_directly = {atom.value for atom in formula.atoms if atom.kind == "name"}
    fill_of, spellings = filler(formula, vectors), {}
    for name in filterfalse(variables.__contains__, names):
        given = vectors[name]
        vector = drop_unused_levels(given)
        if vector.levels and name in named_directly:
            check_factor(vector, name, f"leave it out with '- {quote(name)}'")
        if vector.levels and name not in formula.discrete_names:
            spellings[name] = vector.levels
        fill = fill_of(name, vector, uneven, missing.get(name))
        variable = Variable(table.label(name), vector.levels, vector.ordered, fill, vector.kind)
        if vector is not given and given.kind == "factor":
            totals = vector.level_counts(uneven)
            shares = tuple((totals / totals.sum()).tolist())
            variable = variable._replace(declared=given.levels or (), shares=shares)
        vectors[name], variables[name] = vector, variable
    warn_of_case(spellings)
    return tuple(map(variables.__getitem__, names))


def _plain_variables(
    table: Table, names: list[str], vectors: dict[str, Vector], weights: np.ndarray | None
) -> Iterator[Variable]:
    """Describe complete columns of numbers, all at once."""
    chosen = list(map(vectors.__getitem__, names))
    return records(
        Variable,
        name=table.labels_of(names),
        levels=repeat(None),
        ordered=repeat(False),
        fill=_means([vector.values for vector in chosen], weights),
        kind=[vector.kind for vector in chosen],
    )


def _matched_names(formula: Formula, vectors: dict[str, Vector]) -> set[str]:
    """Give the columns in which a term looks for values that a mean would not equal."""
    crossings = formula.terms if formula.has_interactions else ()
    crossed = {name for t in crossings if t[1:] for k in t for name in formula.atom_names[k]}
    return matched_names(formula) | {name for name in crossed if vectors[name].kind == "logical"}


def filler(
    formula: Formula, vectors: dict[str, Vector]
) -> Callable[[str, Vector, np.ndarray | None, np.ndarray | None], Any]:
    """Give the function from a predictor, with any weights and mask of gaps, to its `fill`."""
    matched = _matched_names(formula, vectors)

    def fill_of(name: str, vector: Vector, weights: Any, missing: Any) -> Any:
        is_factor = vector.levels is not None or name in formula.discrete_names
        if is_factor or (name in matched and _is_discrete(vector)):
            return commonest(vector, weights)
        known = slice(None) if missing is None else ~missing
        return _means([vector.values[known]], None if weights is None else weights[known])[0]

    return fill_of


def commonest(vector: Vector, weights: np.ndarray | None = None) -> Any:
    factor = as_factor(vector)
    return (factor.levels or ())[factor.level_counts(weights).argmax()]


def _is_discrete(vector: Vector) -> bool:
    counts = as_factor(vector).level_counts()
    return len(counts) <= _FEW_VALUES or 2 * counts.max() > counts.sum()


def _means(columns: list[np.ndarray], weights: np.ndarray | None) -> list[float]:
    if not columns:
        return []
    total = len(columns[0]) if weights is None else weights.sum()
    return (column_sums(columns, weights) / total).tolist()
