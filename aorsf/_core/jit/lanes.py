"""Vectors of eight float64 lanes, with arithmetic, comparisons and masks.

A number mixed with a vector fills every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from aorsf._core.jit.buffers import WORD
from aorsf._core.jit.registers import (
    FIRST_LANES,
    INDEX,
    LANES,
    NUMBERS,
    WIDTH,
    filled,
    joined,
    lanes,
    lanewise,
    mask,
    operands,
    registers_of,
    shuffled,
)

type Lanes = Any

_WORDS = ir.VectorType(WORD, WIDTH)


def _define_operator(
    symbol: Callable[..., Any], operand: Any, result: Any, emit: Callable[..., Any]
) -> None:
    type_callable(symbol)(lambda context: lambda a, b: result if operand in (a, b) else None)
    kind = type(operand)
    for pair in ((kind, kind), (kind, types.Number), (types.Number, kind)):
        lower_builtin(symbol, *pair)(lanewise(emit))


def _comparison(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(relation, a, b)


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _symbol = getattr(operator, _prefix + _name)
        _define_operator(_symbol, lanes, lanes, getattr(ir.IRBuilder, _emit))
for _name, _relation in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define_operator(getattr(operator, _name), lanes, mask, _comparison(_relation))
_define_operator(operator.and_, mask, mask, ir.IRBuilder.and_)
_define_operator(operator.or_, mask, mask, ir.IRBuilder.or_)


def _by_lane(kind: Any, value_of: Callable[[int], float]) -> list[Any]:
    return [kind([value_of(first + lane) for lane in range(WIDTH)]) for first in FIRST_LANES]


def _builtin(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *registers: Any) -> Any:
        kind = ir.FunctionType(NUMBERS, [NUMBERS] * len(registers))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, registers)

    return lanewise(emit)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Fill every lane with `number`."""
    return lanes(number), lanewise(lambda builder, register: register)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """Give 0, 1, ... 7."""
    return lanes(), lambda context, builder, *_: joined(builder, _by_lane(NUMBERS, float))


@intrinsic
def first_lanes(typing: Any, count: Any) -> Any:
    """Mark the lanes whose number is under `count`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limit = filled(builder, args[0])
        return joined(builder, [builder.icmp_signed("<", k, limit) for k in _by_lane(_WORDS, int)])

    return mask(types.int64), emit


@intrinsic
def where(typing: Any, chooses: Any, chosen: Any, otherwise: Any) -> Any:
    """Pick lane by lane."""
    return lanes(chooses, chosen, otherwise), lanewise(ir.IRBuilder.select)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Give `a * b + c`, in one instruction where the processor has it."""
    return lanes(a, b, c), _builtin("fmuladd")


@intrinsic
def absolute(typing: Any, values: Any) -> Any:
    return lanes(values), _builtin("fabs")


@intrinsic
def bits(typing: Any, marked: Any) -> Any:
    """Pack a mask into an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = WORD(0)
        for first, register in zip(FIRST_LANES, registers_of(builder, args[0]), strict=True):
            some = builder.zext(builder.bitcast(register, ir.IntType(WIDTH)), WORD)
            packed = builder.or_(packed, builder.shl(some, WORD(first)))
        return packed

    return types.int64(marked), emit


@intrinsic
def mask_of(typing: Any, packed: Any) -> Any:
    """Unpack an integer's lowest eight bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given, own = filled(builder, args[0]), _by_lane(_WORDS, lambda lane: 1 << lane)
        return joined(builder, [builder.icmp_signed("==", builder.and_(given, b), b) for b in own])

    return mask(types.int64), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    """Halve the lanes again and again, so that the order is the same in any registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left = registers_of(builder, args[0])
        while half := len(left) // 2:
            left = [combine(builder, *pair) for pair in zip(left[:half], left[half:], strict=True)]
        [last], half = left, WIDTH
        while half := half // 2:
            partner = shuffled(builder, last, last, [lane ^ half for lane in range(WIDTH)])
            last = combine(builder, last, partner)
        return builder.extract_element(last, INDEX(0))

    return intrinsic(lambda typing, values: (types.float64(values), emit))


smallest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
lane_sum = _reduction(ir.IRBuilder.fadd)
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _fold(distance: int) -> Any:
    """Add lanes that are `distance` apart: `first`'s into the lower one, `second`'s the upper."""

    def gather(builder: Any, vectors: list[list[Any]], start: int, side: int) -> Any:
        wanted = [(lane & ~distance) + side for lane in range(start, start + WIDTH)]
        order = [
            source % WIDTH + WIDTH * bool(lane & distance)
            for lane, source in enumerate(wanted, start)
        ]
        first, second = (vector[wanted[0] // WIDTH] for vector in vectors)
        return shuffled(builder, first, second, order)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = operands(context, builder, signature, args)
        sums = [
            builder.fadd(*(gather(builder, vectors, start, side) for side in (0, distance)))
            for start in FIRST_LANES
        ]
        return joined(builder, sums)

    return intrinsic(lambda typing, first, second: (lanes(lanes, lanes), emit))


fold_halves, fold_pairs, fold_neighbours = _fold(LANES // 2), _fold(2), _fold(1)
