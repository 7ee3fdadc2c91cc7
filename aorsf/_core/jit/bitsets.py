"""Whole numbers as sets of bits."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from aorsf._core.jit.kernels import inlined
from aorsf._core.jit.registers import LANES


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
def pick(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose between two integers where a branch would often be mispredicted."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), emit


@inlined
def has_bit(packed: int, place: int) -> bool:
    return (packed >> place) & 1 == 1


@inlined
def without_lowest_bit(packed: int) -> int:
    return packed & (packed - 1)


@inlined
def low_bits(count: int) -> int:
    """Set the lowest 1 to 64 bits. One shift by 64 would be undefined."""
    return ~(-2 << (count - 1))


@inlined
def first_bits(count: int) -> int:
    """Set a bit for each of the eight lanes whose number is under a positive `count`."""
    return low_bits(min(count, LANES))


@inlined
def vector_start(place: int) -> int:
    """Round down to a multiple of eight."""
    return place & -LANES
