"""The functions and operators that a formula may use, with R's meaning."""

import inspect
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
lazy from formulaic.transforms import basis_spline, poly
lazy from formulaic.transforms import scale as standardise

from aorsf._design.data.labels import level_positions
from aorsf._design.data.vector import Vector, as_factor, drop_unused_levels, used_levels
from aorsf._design.formula.bases import break_points, intervals, natural_basis
from aorsf._design.formula.syntax import Expression, deparse, walk
from aorsf._design.limits import MOST_DEGREE, MOST_SPLINE_COLUMNS, check_limit, check_matrix
from aorsf._runtime.arguments import listing, nearest
from aorsf._runtime.spellings import TERMS

# What a function learned from the training rows, as numbers and lists.
State = dict[str, Any]
# Our name for each such thing, which saved files hold, and formulaic's.
_LEARNED = {"centre": "center", "spread": "scale", "centres": "alpha", "squared_norms": "norms2"}
_LEARNED |= {"lowest": "lower_bound", "highest": "upper_bound", "knots": "knots"}


def _numbers(vector: Vector) -> np.ndarray:
    if vector.levels is not None:
        raise ValueError(f"it needs numbers, but got the levels {listing(vector.levels)}")
    return vector.values


def _logical(truth: np.ndarray, *operands: Vector) -> Vector:
    missing = reduce(np.logical_or, [np.isnan(operand.values) for operand in operands])
    return Vector(np.where(missing, np.nan, truth), "logical")


def _unary(function: Callable) -> Callable:
    return lambda x: Vector(function(_numbers(x)))


def _binary(function: Callable) -> Callable:
    return lambda x, y: Vector(function(_numbers(x), _numbers(y)))


def _or(x: Vector, y: Vector) -> Vector:
    """One true side is enough, whether or not the other is known."""
    is_true = (np.abs(_numbers(x)) > 0) | (np.abs(_numbers(y)) > 0)
    return Vector(np.where(is_true, 1.0, _logical(is_true, x, y).values), "logical")


def _positions_in(vector: Vector, levels: tuple[Any, ...]) -> np.ndarray:
    factor = as_factor(vector)
    return factor.look_up(level_positions(factor.levels or (), levels))


def _equal(x: Vector, y: Vector) -> Vector:
    if x.levels is None and y.levels is None:
        return _logical(x.values == y.values, x, y)
    factor, other = (x, y) if x.levels is not None else (y, x)
    return _logical(factor.values == _positions_in(other, factor.levels or ()), x, y)


def _not(x: Vector) -> Vector:
    return _logical(_numbers(x) == 0, x)


def _order(function: Callable, x: Vector, y: Vector) -> Vector:
    if x.ordered or y.ordered:
        levels = (x if x.ordered else y).levels or ()
        labels = [label for side in (x, y) for label in used_levels(side)]
        if unknown := np.isnan(level_positions(labels, levels)).nonzero()[0].tolist():
            raise ValueError(f"{labels[unknown[0]]!r} is not among the levels {listing(levels)}")
        x, y = Vector(_positions_in(x, levels)), Vector(_positions_in(y, levels))
    return _logical(function(_numbers(x), _numbers(y)), x, y)


def _is_in(x: Vector, table: Vector) -> Vector:
    values, choices = x.values, table.values
    if x.levels is not None:
        choices = _positions_in(table, x.levels)
    elif table.levels is not None:
        values = _positions_in(x, table.levels)
    return _logical(np.isin(values, choices), x)


def _share_levels(*vectors: Vector) -> list[Vector]:
    if all(vector.levels is None for vector in vectors):
        return list(vectors)
    if any(vector.levels is None for vector in vectors):
        raise ValueError("it mixes numbers and text")
    labels = (level for vector in vectors for level in vector.levels or ())
    levels = tuple(sorted(dict.fromkeys(labels), key=str))
    positions = {level: position for position, level in enumerate(levels)}
    codes = (one.look_up([positions[level] for level in one.levels or ()]) for one in vectors)
    return [Vector(values, "factor", levels) for values in codes]


def _combine(first: Vector, *others: Vector) -> Vector:
    parts = _share_levels(first, *others)
    return parts[0]._replace(values=np.concatenate([part.values for part in parts]))


def _ifelse(test: Vector, yes: Vector, no: Vector) -> Vector:
    yes, no = _share_levels(yes, no)
    values = np.where(
        np.isnan(_numbers(test)), np.nan, np.where(test.values, yes.values, no.values)
    )
    return Vector(values, yes.kind if yes.kind == no.kind else "number", yes.levels)


def _factor(x: Vector, levels: Vector | None = None, ordered: Vector | None = None) -> Vector:
    factor = as_factor(x)
    if levels is not None:
        given = as_factor(levels)
        labels = tuple(dict.fromkeys((given.levels or ())[int(code)] for code in given.values))
        factor = factor._replace(values=_positions_in(factor, labels), levels=labels)
    return factor if ordered is None else factor._replace(ordered=bool(ordered.values.item()))


def _new_factor(x: Vector, levels: Vector | None = None, ordered: Vector | None = None) -> Vector:
    """`factor` drops the levels that have no rows, where `as.factor` keeps them."""
    return _factor(drop_unused_levels(x), levels, ordered)


def _relevel(x: Vector, ref: Vector) -> Vector:
    factor = as_factor(x)
    if factor.ordered:
        raise ValueError("an ordered factor keeps its order")
    levels = factor.levels or ()
    first = levels[int(place)] if (place := _positions_in(ref, levels).item()) >= 0 else None
    # New rows need not hold the reference level; the design has it.
    ordered = levels if first is None else (first, *(one for one in levels if one != first))
    return factor._replace(values=_positions_in(factor, ordered), levels=ordered)


def check_reference(factor: Vector, ref: Vector) -> None:
    if np.isnan(_positions_in(ref, factor.levels or ())).any():
        raise ValueError(f"ref must be one of the levels {listing(factor.levels or ())}")


def _as_numeric(x: Vector) -> Vector:
    if x.kind == "text":
        raise ValueError("convert text with pd.to_numeric first")
    return Vector(x.values if x.levels is None else x.values + 1)


def _log(x: Vector, base: Vector | None = None) -> Vector:
    natural = np.log(_numbers(x))
    return Vector(natural if base is None else natural / np.log(_numbers(base)))


def _round(x: Vector, digits: Vector | None = None) -> Vector:
    return Vector(np.round(_numbers(x), 0 if digits is None else int(digits.values.item())))


def _summary(function: Callable, state: State, x: Vector) -> Vector:
    if not state:
        state["value"] = float(function(_numbers(x)))
    return Vector(np.array([state["value"]]))


def _setting(vector: Vector | None, default: Any) -> Any:
    if vector is None:
        return default
    value = _numbers(vector).item()
    return bool(value) if vector.kind == "logical" else value


def _learn(transform: Callable, state: State, x: Vector, **settings: Any) -> Any:
    """Run a stateful transform of formulaic, keeping its state as plain numbers and lists."""
    learned = {theirs: state[ours] for ours, theirs in _LEARNED.items() if ours in state}
    result = transform(_numbers(x), **settings, _state=learned)
    for key, theirs in () if state else _LEARNED.items():
        if theirs in learned:
            value = learned[theirs]
            by_position = [value[k] for k in sorted(value)] if isinstance(value, dict) else value
            state[key] = np.asarray(by_position).tolist()
    return result


def _scale(
    state: State, x: Vector, center: Vector | None = None, scale: Vector | None = None
) -> Vector:
    settings = {"center": _setting(center, True), "scale": _setting(scale, True)}
    return Vector(np.asarray(_learn(standardise, state, x, **settings)))


def _check_basis(x: Vector, degree: float, n_columns: float) -> None:
    check_limit(degree, MOST_DEGREE, "the degree is {}", "lower it")
    check_limit(n_columns, MOST_SPLINE_COLUMNS, "df is {}", "lower it")
    if not (degree >= 0 and n_columns >= 0):
        raise ValueError("degree and df must not be negative or undefined")
    check_matrix(len(x.values), int(n_columns), "Lower degree or df.")


def _poly(
    state: State, x: Vector, degree: Vector | None = None, raw: Vector | None = None
) -> Vector:
    order = _setting(degree, 1)
    _check_basis(x, order, order)
    if not state and (order % 1 or not 1 <= order < len(np.unique(x.values))):
        raise ValueError("the degree must be a whole number below the number of distinct values")

    basis = _learn(poly, state, x, degree=int(order), raw=_setting(raw, False))
    state["degree"] = int(order)
    return Vector(np.asarray(basis))


def _b_spline(
    state: State, x: Vector, df: Vector | None = None, degree: Vector | None = None
) -> Vector:
    order = _setting(degree, 3)
    n_columns = _setting(df, order)
    _check_basis(x, order, n_columns)
    settings = {"df": int(n_columns), "degree": int(order), "extrapolation": "extend"}
    return Vector(np.column_stack(list(_learn(basis_spline, state, x, **settings).values())))


def _natural_spline(
    state: State,
    x: Vector,
    df: Vector | None = None,
    knots: Vector | None = None,
    **options: Vector,
) -> Vector:
    values, (ends,) = _numbers(x), _dotted(options, "Boundary.knots")
    if not state:
        count = _setting(df, 1)
        _check_basis(x, 3, count)
        low, high = (values.min(), values.max()) if ends is None else np.sort(_numbers(ends))
        inside, shares = (
            values[(low <= values) & (values <= high)],
            np.linspace(0, 1, int(count) + 1),
        )
        inner = np.quantile(inside, shares[1:-1]) if knots is None else np.sort(_numbers(knots))
        if not (np.diff([low, *inner, high]) > 0).all():
            raise ValueError("the knots must be distinct, and inside the range; lower df")
        state.update(knots=inner.tolist(), lowest=float(low), highest=float(high))
    return Vector(natural_basis(values, state["knots"], state["lowest"], state["highest"]))


def _dotted(options: dict[str, Vector], *names: str) -> list[Vector | None]:
    """Read the arguments whose names Python cannot spell."""
    if unknown := [name for name in options if name not in names]:
        raise ValueError(f"it has no argument {unknown[0]!r}")
    return [options.get(name) for name in names]


def _cut(
    state: State,
    x: Vector,
    breaks: Vector,
    labels: Vector | None = None,
    right: Vector | None = None,
    **options: Vector,
) -> Vector:
    lowest, ordered = (
        _setting(one, False) for one in _dotted(options, "include.lowest", "ordered_result")
    )
    if not state:
        state["knots"] = break_points(_numbers(x), _numbers(breaks)).tolist()
    values, points = _numbers(x), np.array(state["knots"])
    if len(_numbers(breaks)) == 1:  # The ends were learned, so new rows may lie beyond them.
        values = values.clip(*np.nextafter(points[[0, -1]], points[[-1, 0]]))
    codes, names = intervals(values, points, _setting(right, True), lowest)
    if labels is not None and labels.kind == "logical":
        return Vector(codes + 1, "integer")
    if labels is not None:
        given = as_factor(labels)
        chosen = tuple((given.levels or ())[int(code)] for code in given.values)
        if len({*chosen}) != len(names) or len(chosen) != len(names):
            raise ValueError(f"labels must give {len(names)} distinct names")
        names = chosen
    return Vector(codes, "factor", names, ordered)


_SAME_IN_NUMPY = "sqrt exp expm1 log2 log10 log1p abs sign floor trunc sin cos tan sinh cosh tanh"
FACTOR_MAKERS = ("factor", "as.factor", "C", "ordered", "as.ordered", "relevel")
SELECTORS = ("ifelse", "where", "&", "|", "is.na")  # Each can do without one of its arguments.
COARSENERS = (
    *(
        "round",
        "floor",
        "ceiling",
        "ceil",
        "trunc",
        "as.integer",
        "sign",
        "cut",
        "is.na",
        "%/%",
        "%%",
    ),
    *("==", "!=", "<", "<=", ">", ">=", "%in%", "&", "|", "!"),
)
FUNCTIONS: dict[str, Callable] = {
    **{name: _unary(getattr(np, name)) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": _unary(getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh")},
    **dict.fromkeys(["ceiling", "ceil"], _unary(np.ceil)),
    **dict.fromkeys(["pmin", "minimum"], _binary(np.minimum)),
    **dict.fromkeys(["pmax", "maximum"], _binary(np.maximum)),
    **dict.fromkeys(["ifelse", "where"], _ifelse),
    "factor": _new_factor,
    **dict.fromkeys(["as.factor", "C"], _factor),
    "ordered": lambda x, levels=None: _new_factor(x, levels)._replace(ordered=True),
    "as.ordered": lambda x, levels=None: _factor(x, levels)._replace(ordered=True),
    "relevel": _relevel,
    "as.numeric": _as_numeric,
    "as.integer": lambda x: Vector(np.trunc(_as_numeric(x).values), "integer"),
    "is.na": lambda x: Vector(np.isnan(x.values) * 1.0, "logical"),
    "log": _log,
    "round": _round,
    "c": _combine,
    "I": lambda x: x,
    "offset": lambda x: x,
}
SUMMARIES: dict[str, Callable] = {
    **{name: partial(_summary, getattr(np, name)) for name in ("mean", "median", "min", "max")},
    "sd": partial(_summary, partial(np.std, ddof=1)),
}
STATEFUL: dict[str, Callable] = {**SUMMARIES, "scale": _scale, "poly": _poly, "bs": _b_spline}
STATEFUL |= {"ns": _natural_spline, "cut": _cut}
OPERATORS: dict[tuple[str, int], Callable] = {
    ("(", 1): lambda x: x,
    ("+", 1): _unary(np.positive),
    ("-", 1): _unary(np.negative),
    ("!", 1): _not,
    ("+", 2): _binary(np.add),
    ("-", 2): _binary(np.subtract),
    ("*", 2): _binary(np.multiply),
    ("/", 2): _binary(np.divide),
    # float_power has no shortcuts that depend on the shape, so a row's bits never vary.
    ("^", 2): _binary(np.float_power),
    ("%%", 2): _binary(np.mod),
    ("%/%", 2): _binary(np.floor_divide),
    ("&", 2): lambda x, y: _not(_or(_not(x), _not(y))),
    ("|", 2): _or,
    ("==", 2): _equal,
    ("!=", 2): lambda x, y: _not(_equal(x, y)),
    ("<", 2): partial(_order, np.less),
    ("<=", 2): partial(_order, np.less_equal),
    (">", 2): partial(_order, np.greater),
    (">=", 2): partial(_order, np.greater_equal),
    ("%in%", 2): _is_in,
}


def check_allowed(expression: Expression) -> None:
    """Refuse anything but the listed functions and operators, properly called."""
    for node in walk(expression):
        if node.kind == "dot" or node[:2] == ("operator", ":"):
            raise ValueError(f"Cannot use {node.value!r} in {deparse(expression)}; spell it out.")
        if node.kind == "operator" and (node.value, len(node.args)) not in OPERATORS:
            raise ValueError(f"A formula cannot use the operator {node.value!r}.")
        if node.kind == "operator" and node.value == "%in%" and _reads_column(node.args[1]):
            raise ValueError(f"In {deparse(node)}, the right side must be c(...) of constants.")
        if node.kind == "call":
            _check_call(node)


def _reads_column(node: Expression) -> bool:
    return any(part.kind == "name" for part in walk(node))


def _check_call(node: Expression) -> None:
    function = FUNCTIONS.get(node.value) or STATEFUL.get(node.value)
    if function is None:
        close = nearest(node.value, [*FUNCTIONS, *STATEFUL, "Surv"])
        hint = TERMS.get(node.value) or f"Compute it as a column of the data instead.{close}"
        raise ValueError(f"A formula cannot call {node.value}(). {hint}")
    if node.value == "c" and _reads_column(node):
        raise ValueError(f"{deparse(node)} must hold constants only; put text in quotes.")
    state = [None] if node.value in STATEFUL else []
    try:
        inspect.signature(function).bind(*state, *node.args, **dict(node.keywords))
    except TypeError as error:
        raise ValueError(f"Cannot compute {deparse(node)}: {error}.") from None
