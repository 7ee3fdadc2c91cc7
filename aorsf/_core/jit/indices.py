"""Vectors of eight row numbers, for moving rows around without a branch."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from aorsf._core.jit.buffers import WORD
from aorsf._core.jit.lanes import LANES, vector_access

_INDEX = ir.IntType(32)
_VECTOR = ir.VectorType(_INDEX, LANES)
# For each choice of lanes, as bits: those lanes in order, and then the others.
_CHOSEN_FIRST = np.argsort(~np.arange(256)[:, None] >> np.arange(LANES) & 1, kind="stable")


class _IndicesType(types.Type):
    """Eight 32-bit integers."""


_indices = _IndicesType("Indices")
register_model(_IndicesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
load_indices, store_indices = vector_access(_indices, _VECTOR, types.int32)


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
