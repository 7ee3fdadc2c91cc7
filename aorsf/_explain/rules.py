"""A split, in words."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aorsf._core.jit import Floats, Ints
from aorsf._core.tree.trees import BY_LEVEL, MIXED
from aorsf._design import Design

_Names = Sequence[Sequence[str]]


class Rule(NamedTuple):
    """What sends a row left. A split on one factor also lists each side's levels."""

    coefficients: dict[Any, float] | None
    cut: float
    name: Any = None  # Of the column, if there is only one.
    levels: tuple[list[Any], list[Any]] | None = None

    def text(self, is_strict: bool) -> str:
        if self.levels is not None and self.levels[0]:
            return f"{self.name} in {{{', '.join(map(str, self.levels[0]))}}}"
        if self.levels is not None or np.isinf(self.cut):  # One side has only the missing rows.
            return f"{'!' if self.cut > 0 else ''}is.na({self.name})"
        coefficients = self.coefficients or {}
        if len(coefficients) == 1 and (coef := coefficients[self.name]) != 0:
            operator = ">=" if coef < 0 else "<" if is_strict else "<="
            return f"{self.name} {operator} {self.bound(is_strict):.10g}"
        terms = (
            f"{'-' if coef < 0 else '+'} {abs(coef):.5g}*{name}"
            for name, coef in coefficients.items()
        )
        return f"{' '.join(terms).removeprefix('+ ')} <= {self.cut:.6g}"

    def bound(self, is_strict: bool) -> float:
        """The cut of a split on one number, in that number's units."""
        coef = (self.coefficients or {})[self.name]
        bound = np.nextafter(self.cut, np.inf) if is_strict and coef > 0 else self.cut
        return float(bound / coef) + 0.0  # Adding zero clears a negative zero.


def _mixed_terms(design: Design, levels: _Names, keys: Ints, values: Floats) -> dict[Any, float]:
    """Write levels and gaps as 0/1 columns. A missing number itself counts as 0."""
    terms: dict[Any, float] = defaultdict(float)  # The formula may have its own is.na(x).
    entry = 0
    while entry < len(keys):
        column, stop = max(keys[entry], ~keys[entry]), entry + 1
        name = design.columns[column].name
        terms[name] += values[entry]
        if keys[entry] < 0:
            terms[f"is.na({name})"] += values[entry + 1]
            stop = entry + 2 + keys[entry + 1]
            for at in range(entry + 2, stop):
                terms[levels[column][keys[at]]] = values[at]
        entry = stop
    return {name: float(value) for name, value in terms.items() if value != 0}


def read_rule(
    design: Design, kind: int, keys: Ints, values: Floats, cut: float, levels: _Names = ()
) -> Rule:
    """A MIXED split needs `levels`, from `level_names`."""
    if kind == MIXED:
        terms = _mixed_terms(design, levels, keys, values)
        return Rule(terms, cut, next(iter(terms)) if len(terms) == 1 else None)
    column = design.columns[keys[0]]
    if kind == BY_LEVEL:
        labels = column.levels or ()
        coefficients, projections = None, np.full(len(labels), values[0])
        projections[keys[1:]] = values[1:]
    else:
        names = [design.columns[key].name for key in keys]
        coefficients = dict(zip(names, values.tolist(), strict=True))
        if len(keys) > 1 or [part.coding for part in column.parts] != ["codes"]:
            return Rule(coefficients, cut, column.name if len(keys) == 1 else None)
        labels = design.atom_levels[column.parts[0].atom] or ()
        projections = values[0] * np.arange(1, len(labels) + 1)
    left, right = (
        [labels[k] for k in np.flatnonzero(side)]
        for side in (projections <= cut, projections > cut)
    )
    return Rule(coefficients, np.nan if kind == BY_LEVEL else cut, column.name, (left, right))
