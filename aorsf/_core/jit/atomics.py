"""Counters that several threads change. Each change publishes what its thread wrote before it."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from aorsf._core.jit.buffers import address_of, index_terms


@intrinsic
def peek(typing: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = index_terms(context, builder, signature, args)
        return builder.load_atomic(address_of(context, builder, args[0], terms), "acquire", 8)

    return types.int64(counters, index), emit


def _change(operation: str) -> Any:
    """Make a function of (counters, index, value) that gives the counter as it was."""

    def change(typing: Any, counters: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            terms = index_terms(context, builder, signature, args)
            pointer = address_of(context, builder, args[0], terms)
            return builder.atomic_rmw(operation, pointer, args[2], "acq_rel")

        return types.int64(counters, index, types.int64), emit

    return intrinsic(change)


exchange, subtract = _change("xchg"), _change("sub")
