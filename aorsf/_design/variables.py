"""Describe each predictor as the training rows had it."""

from typing import Any, NamedTuple

import numpy as np

from aorsf._design.formula import Formula, matched_names
from aorsf._design.missing import Missing
from aorsf._design.syntax import quote
from aorsf._design.table import Table
from aorsf._design.vector import (
    Vector,
    as_factor,
    as_numeric,
    check_text,
    drop_unused_levels,
    with_levels,
)

_FEW_VALUES = 10


class Variable(NamedTuple):
    """A source column. `fill` replaces missing values: a mean, or the commonest value."""

    name: Any
    levels: tuple[Any, ...] | None
    ordered: bool
    fill: Any
    kind: str

    def conform(self, vector: Vector) -> Vector:
        """Bring a column of new data to the type and levels that it had in training."""
        if self.levels is not None:
            codes = with_levels(vector, self.levels, self.name)
            return Vector(codes, self.kind, self.levels, self.ordered)
        return Vector(as_numeric(vector, self.name).values, self.kind)

    def impute(self, vector: Vector) -> Vector:
        fill = self.fill if self.levels is None else self.levels.index(self.fill)
        return vector._replace(values=np.where(np.isnan(vector.values), fill, vector.values))


def learn_variables(
    table: Table,
    formula: Formula,
    vectors: dict[str, Vector],
    missing: Missing,
    weights: np.ndarray,
) -> tuple[Variable, ...]:
    """Describe each predictor, and replace it in `vectors` by its tidied form."""
    uneven = None if weights.min() == weights.max() else weights
    named_directly = {atom.value for atom in formula.atoms if atom.kind == "name"}
    tested, variables = matched_names(formula), []
    crossed = {name for t in formula.terms if t[1:] for k in t for name in formula.atom_names[k]}
    with np.errstate(over="ignore"):
        for name in formula.predictor_names:
            vector = drop_unused_levels(vectors[name])
            if vector.kind == "text" and name in named_directly:
                check_text(vector, name, f"leave it out with '- {quote(name)}'")
            is_factor = vector.levels is not None or name in formula.discrete_names
            # A mean would equal none of the values that a term looks for.
            is_matched = name in tested or (name in crossed and vector.kind == "logical")
            if is_factor or (is_matched and _is_discrete(vector)):
                factor = as_factor(vector)
                fill = (factor.levels or ())[factor.level_counts(uneven).argmax()]
            else:
                fill = _mean(vector.values, uneven, missing.get(name))
            variable = Variable(table.label(name), vector.levels, vector.ordered, fill, vector.kind)
            vectors[name] = vector
            variables.append(variable)
    return tuple(variables)


def _is_discrete(vector: Vector) -> bool:
    counts = as_factor(vector).level_counts()
    return len(counts) <= _FEW_VALUES or 2 * counts.max() > counts.sum()


def _mean(values: np.ndarray, weights: np.ndarray | None, missing: np.ndarray | None) -> float:
    if missing is not None:
        values, weights = values[~missing], None if weights is None else weights[~missing]
    if weights is None:
        return float(np.add.reduce(values)) / len(values)
    return float(np.add.reduce(values * weights) / np.add.reduce(weights))
