"""Whole numbers as sets of bits."""

from aorsf._core.jit.kernels import inlined
from aorsf._core.jit.lanes import LANES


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
def vector_start(place: int) -> int:
    """Round down to a multiple of eight."""
    return place & -LANES
