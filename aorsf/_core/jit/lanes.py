"""Vectors of eight float64 lanes, with arithmetic, comparisons and masks.

LLVM maps them to whatever registers the processor has; the arithmetic stays the same.
A number mixed with a vector fills every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from aorsf._core.jit.buffers import WORD, address_of, cell_terms, index_terms, tag_access

LANES = 8
type Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_MASK = ir.VectorType(ir.IntType(1), LANES)
_LANE = ir.IntType(32)


class _LanesType(types.Type):
    """Eight numbers."""


class _MaskType(types.Type):
    """Eight truth values."""


_lanes, _mask = _LanesType("Lanes"), _MaskType("Mask")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _MASK))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, LANES)(order))


def _as_vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    vectors = []
    for value, kind in zip(args, signature.args, strict=True):
        if not isinstance(kind, _LanesType | _MaskType):
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_VECTOR(ir.Undefined), number, _LANE(0))
            value = _shuffle(builder, first, [0] * LANES)
        vectors.append(value)
    return vectors


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, args: emit(
        builder, *_as_vectors(context, builder, signature, args)
    )


def _define_operator(
    symbol: Callable[..., Any], operand: Any, result: Any, emit: Callable[..., Any]
) -> None:
    type_callable(symbol)(lambda context: lambda a, b: result if operand in (a, b) else None)
    kind = type(operand)
    for pair in ((kind, kind), (kind, types.Number), (types.Number, kind)):
        lower_builtin(symbol, *pair)(_lanewise(emit))


def _comparison(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(relation, a, b)


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _symbol = getattr(operator, _prefix + _name)
        _define_operator(_symbol, _lanes, _lanes, getattr(ir.IRBuilder, _emit))
for _name, _relation in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define_operator(getattr(operator, _name), _lanes, _mask, _comparison(_relation))
_define_operator(operator.and_, _mask, _mask, ir.IRBuilder.and_)
_define_operator(operator.or_, _mask, _mask, ir.IRBuilder.or_)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Fill every lane with `number`."""
    return _lanes(number), _lanewise(lambda builder, vector: vector)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """Give 0, 1, ... 7."""
    return _lanes(), _lanewise(lambda builder: _VECTOR([float(i) for i in range(LANES)]))


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Pick lane by lane."""
    return _lanes(mask, chosen, otherwise), _lanewise(ir.IRBuilder.select)


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """Pack a mask into an integer, with lane 0 in the lowest bit."""

    def emit(builder: Any, packed: Any) -> Any:
        return builder.zext(builder.bitcast(packed, ir.IntType(LANES)), WORD)

    return types.int64(mask), _lanewise(emit)


@intrinsic
def lowest_bit(typing: Any, packed: Any) -> Any:
    """Give the place of the lowest bit that is set; there has to be one."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(
        args[0], cgutils.true_bit
    )


@intrinsic
def count_bits(typing: Any, packed: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(*args)


@intrinsic
def mask_of(typing: Any, packed: Any) -> Any:
    """Unpack an integer's lowest eight bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.trunc(args[0], ir.IntType(LANES)), _MASK)

    return _mask(types.int64), emit


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Give `a * b + c`, in one instruction where the processor has it."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)

    return _lanes(a, b, c), _lanewise(emit)


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        for distance in (4, 2, 1):
            partner = _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)])
            vector = combine(builder, vector, partner)
        return builder.extract_element(vector, _LANE(0))

    return intrinsic(lambda typing, vector: (types.float64(vector), _lanewise(emit)))


smallest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
lane_sum = _reduction(ir.IRBuilder.fadd)
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def pair_totals(typing: Any, first: Any, second: Any) -> Any:
    """Add neighbouring lanes: the four sums of `first`, and then those of `second`."""

    def emit(builder: Any, *vectors: Any) -> Any:
        orders = (ir.VectorType(_LANE, LANES)([*range(odd, 2 * LANES, 2)]) for odd in (0, 1))
        return builder.fadd(*(builder.shuffle_vector(*vectors, order) for order in orders))

    return _lanes(_lanes, _lanes), _lanewise(emit)


def vector_access(kind: Any, vector: Any, stored: Any) -> tuple[Any, Any]:
    """Make the functions that read and write eight neighbours, from an index on."""
    align = stored.bitwidth // 8

    def address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = index_terms(context, builder, signature, args)
        pointer = address_of(context, builder, args[0], terms, span=LANES)
        return builder.bitcast(pointer, vector.as_pointer())

    def read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = address(context, builder, signature, args)
        return tag_access(builder, builder.load(pointer, align=align), stored)

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = address(context, builder, signature, args)
        tag_access(builder, builder.store(args[2], pointer, align=align), stored)
        return context.get_dummy_value()

    return (
        intrinsic(lambda typing, buffer, index: (kind(buffer, index), read)),
        intrinsic(lambda typing, buffer, index, value: (types.none(buffer, index, kind), write)),
    )


load, store = vector_access(_lanes, _VECTOR, types.float64)


def _take(lists_rows: bool) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table, listed, fixed = args
        vector = _VECTOR(ir.Undefined)
        for lane in range(LANES):
            index = builder.load(address_of(context, builder, listed, [WORD(lane)]))
            tag_access(builder, index, types.int32)
            index = builder.zext(index, WORD)
            cell = (index, fixed) if lists_rows else (fixed, index)
            terms = cell_terms(builder, signature.args[0], table, *cell)
            value = builder.load(address_of(context, builder, table, terms))
            tag_access(builder, value, types.float64)
            vector = builder.insert_element(vector, value, _LANE(lane))
        return vector

    return intrinsic(
        lambda typing, table, listed, fixed: (_lanes(table, listed, types.int64), emit)
    )


# take_rows(x, rows, column) is x[rows[:8], column];
# take_columns(x, columns, row) is x[row, columns[:8]].
take_rows, take_columns = _take(lists_rows=True), _take(lists_rows=False)
