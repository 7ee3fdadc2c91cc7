"""Vectors of eight row numbers, for moving rows around without a branch."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from aorsf._core.jit.access import start_of_eight
from aorsf._core.jit.buffers import WORD, tag_access
from aorsf._core.jit.registers import INDEX, LANES

_VECTOR = ir.VectorType(INDEX, LANES)
# For each choice of lanes, as bits: those lanes in order, and then the others.
_CHOSEN_FIRST = np.argsort(~np.arange(256)[:, None] >> np.arange(LANES) & 1, kind="stable")


class _IndicesType(types.Type):
    """Eight 32-bit integers."""


_indices = _IndicesType("Indices")
register_model(_IndicesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _place(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(start_of_eight(context, builder, signature, args), _VECTOR.as_pointer())


@intrinsic
def load_indices(typing: Any, buffer: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        read = builder.load(_place(context, builder, signature, args), align=4)
        return tag_access(builder, read, types.int32)

    return _indices(buffer, index), emit


@intrinsic
def store_indices(typing: Any, buffer: Any, index: Any, indices: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        written = builder.store(args[2], _place(context, builder, signature, args), align=4)
        tag_access(builder, written, types.int32)
        return context.get_dummy_value()

    return types.none(buffer, index, _indices), emit


@intrinsic
def indices_from(typing: Any, first: Any) -> Any:
    """Give `first` and the seven numbers after it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.trunc(args[0], INDEX)
        start = builder.insert_element(_VECTOR(ir.Undefined), start, INDEX(0))
        start = builder.shuffle_vector(start, start, _VECTOR([0] * LANES))
        return builder.add(start, _VECTOR(list(range(LANES))))

    return _indices(types.int64), emit


@intrinsic
def chosen_first(typing: Any, indices: Any, packed: Any) -> Any:
    """Move the lanes whose bits are set to the front, in order. It becomes one permutation."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = context.insert_const_bytes(builder.module, _CHOSEN_FIRST.astype("u1").tobytes())
        start = builder.gep(table, [builder.mul(builder.and_(args[1], WORD(255)), WORD(LANES))])
        narrow = builder.bitcast(start, ir.VectorType(ir.IntType(8), LANES).as_pointer())
        order, moved = builder.zext(builder.load(narrow, align=1), _VECTOR), _VECTOR(ir.Undefined)
        for lane in map(cgutils.int32_t, range(LANES)):
            index = builder.extract_element(args[0], builder.extract_element(order, lane))
            moved = builder.insert_element(moved, index, lane)
        return moved

    return _indices(indices, types.int64), emit
