"""Describe each predictor as the training rows had it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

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
    named_directly = {atom.value for atom in formula.atoms if atom.kind == "name"}
    fill_of, variables, spellings = filler(formula), [], {}
    with np.errstate(over="ignore"):
        for name in formula.predictor_names:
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
            vectors[name] = vector
            variables.append(variable)
    warn_of_case(spellings)
    return tuple(variables)


def filler(formula: Formula) -> Callable[[str, Vector, np.ndarray | None, np.ndarray | None], Any]:
    """Give the function from a predictor, with any weights and mask of gaps, to its `fill`."""
    tested = matched_names(formula)
    crossed = {name for t in formula.terms if t[1:] for k in t for name in formula.atom_names[k]}

    def fill_of(name: str, vector: Vector, weights: Any, missing: Any) -> Any:
        is_factor = vector.levels is not None or name in formula.discrete_names
        # A mean would equal none of the values that a term looks for.
        is_matched = name in tested or (name in crossed and vector.kind == "logical")
        if is_factor or (is_matched and _is_discrete(vector)):
            return commonest(vector, weights)
        return _mean(vector.values, weights, missing)

    return fill_of


def commonest(vector: Vector, weights: np.ndarray | None = None) -> Any:
    factor = as_factor(vector)
    return (factor.levels or ())[factor.level_counts(weights).argmax()]


def _is_discrete(vector: Vector) -> bool:
    counts = as_factor(vector).level_counts()
    return len(counts) <= _FEW_VALUES or 2 * counts.max() > counts.sum()


def _mean(values: np.ndarray, weights: np.ndarray | None, missing: np.ndarray | None) -> float:
    if missing is not None:
        values, weights = values[~missing], None if weights is None else weights[~missing]
    if weights is None:
        return float(np.add.reduce(values)) / len(values)
    return float(np.add.reduce(values * weights) / np.add.reduce(weights))
