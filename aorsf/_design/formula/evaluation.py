"""Compute a formula's expressions on columns."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from aorsf._design.data.labels import clean_label
from aorsf._design.data.vector import Vector, with_levels
from aorsf._design.formula.functions import (
    FACTOR_MAKERS,
    FUNCTIONS,
    OPERATORS,
    STATEFUL,
    SUMMARIES,
    State,
    check_reference,
)
from aorsf._design.formula.syntax import Expression, deparse, names_in, quote


def evaluate(node: Expression, vectors: Mapping[str, Vector], states: dict[str, State]) -> Vector:
    """Compute an expression, which only a missing input may leave missing.

    `states` is filled in on the training rows.
    """
    if node.kind == "name":
        return vectors[node.value]
    with np.errstate(all="ignore"):
        try:
            result = _compute(node, vectors, states, is_whole=True)
        except ValueError as error:
            raise ValueError(f"Cannot compute {deparse(node)}: {str(error).rstrip('.')}.") from None
    n_rows = len(next(iter(vectors.values())).values)
    if len(result.values) != n_rows:
        raise ValueError(f"{deparse(node)} must give one value for each row.")
    if np.isfinite(result.values).all():
        return result
    undefined = ~np.isfinite(result.values.T) & ~_lacks_input(node, vectors)
    if (undefined := undefined.T | np.isinf(result.values)).any():
        row = np.nonzero(undefined)[0][0]
        where = ", ".join(f"{name} = {_value_at(vectors[name], row)!r}" for name in names_in(node))
        raise ValueError(
            f"{deparse(node)} is infinite or undefined for some rows, as where {where}; "
            "change the transform or drop those rows."
        )
    return result


def _lacks_input(node: Expression, vectors: Mapping[str, Vector]) -> np.ndarray:
    return np.any([np.isnan(vectors[name].values) for name in names_in(node)], axis=0)


def _on_known_rows(
    call: Expression, state: State, lacks_input: np.ndarray, **arguments: Any
) -> Vector:
    """Apply a function that learns from its `x`, leaving out the missing values."""
    x, function = arguments.pop("x"), STATEFUL[call.value]
    known = ~(np.isnan(x.values) & lacks_input)
    result = function(state, x if known.all() else x.rows(known), **arguments)
    if known.all() or call.value in SUMMARIES:
        return result
    values = np.full((len(known), *result.values.shape[1:]), np.nan)
    values[known] = result.values
    return result._replace(values=values)


def _value_at(vector: Vector, row: int) -> Any:
    value = float(vector.values[row])
    return value if vector.levels is None or np.isnan(value) else vector.levels[int(value)]


def note_declared_levels(
    expressions: Iterable[Expression], vectors: Mapping[str, Vector], states: dict[str, State]
) -> None:
    """Expressions see a factor's unused levels too, so that a subgroup keeps their numbers."""
    for name in names_in(*(node for node in expressions if node.args)):
        vector = vectors[name]
        if vector.kind == "factor" and not vector.level_counts().all():
            states[quote(name)] = {"levels": list(vector.levels or ())}


def _column(name: str, vector: Vector, states: dict[str, State]) -> Vector:
    if state := states.get(quote(name)):
        declared = tuple(state["levels"])
        return vector._replace(values=with_levels(vector, declared, name), levels=declared)
    # numpy may round strided input differently.
    return vector._replace(values=np.ascontiguousarray(vector.values))


def _as_observed(vector: Vector) -> Vector:
    if vector.imputed is None:
        return vector
    return vector._replace(values=np.where(vector.imputed, np.nan, vector.values))


def _compute(
    node: Expression,
    vectors: Mapping[str, Vector],
    states: dict[str, State],
    is_whole: bool = False,
) -> Vector:
    if node.kind == "name":
        return _column(node.value, vectors[node.value], states)
    if node.kind == "constant":
        if isinstance(node.value, str):
            return Vector(np.zeros(1), "factor", (clean_label(node.value),))
        kind = {bool: "logical", int: "integer"}.get(type(node.value), "number")
        return Vector(np.array([float(node.value)]), kind)
    if node.value == "is.na":
        vectors = {name: _as_observed(vectors[name]) for name in names_in(node)}
    args = [_compute(arg, vectors, states) for arg in node.args]
    keywords = {keyword: _compute(value, vectors, states) for keyword, value in node.keywords}
    if any(arg.values.ndim > 1 for arg in (*args, *keywords.values())):
        raise ValueError("poly(), bs() and ns() cannot be used inside another function")
    if node.kind == "operator":
        return OPERATORS[node.value, len(args)](*args)
    if node.value in STATEFUL:
        state = states.setdefault(deparse(node), {})
        bound = inspect.signature(STATEFUL[node.value]).bind(state, *args, **keywords).arguments
        bound |= bound.pop("options", {})
        return _on_known_rows(node, lacks_input=_lacks_input(node, vectors), **bound)
    result = FUNCTIONS[node.value](*args, **keywords)
    if node.value == "relevel" and deparse(node) not in states:
        check_reference(result, keywords.get("ref") or args[1])
    if node.value in FACTOR_MAKERS:  # codes must not depend on which values a batch holds
        levels = tuple(states.setdefault(deparse(node), {"levels": list(result.levels)})["levels"])
        if not is_whole:  # The design matches a whole term's levels, and allows the declared ones.
            return result._replace(values=with_levels(result, levels, deparse(node)), levels=levels)
    return result
