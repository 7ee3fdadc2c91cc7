"""What a kernel sees of a C-ordered array: a pointer, a size and a row width.

`buffer[i]` counts flat and `buffer[i, j]` by row and column. Negative indices do not wrap.
Integers are read as int64, whatever their stored width. A `Table` may also be in column order.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Longs = NDArray[np.int64]
type Ints = NDArray[np.int32]
type Shorts = NDArray[np.uint16]
type Table = Annotated[Floats, "in either order"]
type Bytes = NDArray[np.uint8]

WORD = ir.IntType(64)
DATA, SIZE, ROW_STEP, COLUMN_STEP = range(4)


class BufferType(types.Type):
    def __init__(self, stored: Any, is_table: bool) -> None:
        self.stored, self.is_table = stored, is_table
        self.element = types.float64 if stored == types.float64 else types.int64
        super().__init__(f"Buffer({stored}, {is_table})")


@register_model(BufferType)
class _BufferModel(models.StructModel):
    def __init__(self, manager: Any, buffer: BufferType) -> None:
        data = types.CPointer(buffer.stored)
        members = [("data", data), *((name, types.int64) for name in ("size", "down", "across"))]
        super().__init__(manager, buffer, members)


def tag_access(builder: Any, instruction: Any, kind: object) -> Any:
    """Promise LLVM that memory of different kinds never overlaps, so it can hoist loads."""
    node = builder.module.add_metadata
    family = node([str(kind), node(["aorsf"]), WORD(0)])
    instruction.set_metadata("tbaa", node([family, family, WORD(0)]))
    return instruction


def address_of(context: Any, builder: Any, buffer: Any, terms: list[Any], span: int = 1) -> Any:
    """Point at the element whose flat index is the sum of `terms`."""
    pointer = builder.extract_value(buffer, DATA)
    flat = WORD(0)
    for term in terms:
        pointer = builder.gep(pointer, [term], inbounds=True)
        flat = builder.add(flat, term)
    if config.BOUNDSCHECK:
        size = builder.extract_value(buffer, SIZE)
        cgutils.do_boundscheck(context, builder, flat, size)
        cgutils.do_boundscheck(context, builder, builder.add(flat, WORD(span - 1)), size)
    return pointer


def cell_terms(builder: Any, kind: BufferType, buffer: Any, row: Any, column: Any) -> list[Any]:
    if kind.is_table:
        column = builder.mul(column, builder.extract_value(buffer, COLUMN_STEP))
    return [builder.mul(row, builder.extract_value(buffer, ROW_STEP)), column]


def index_terms(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Lower a call's buffer and its `i` or `(i, j)` to the terms of a flat index."""
    (kind, index_type), (buffer, index) = signature.args[:2], args[:2]
    if isinstance(index_type, types.Integer):
        return [context.cast(builder, index, index_type, types.int64)]
    row, column = (
        context.cast(builder, builder.extract_value(index, axis), index_type[axis], types.int64)
        for axis in range(2)
    )
    return cell_terms(builder, kind, buffer, row, column)


def _element_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return address_of(context, builder, args[0], index_terms(context, builder, signature, args))


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Callable[..., Any]:
    return lambda buffer, index: buffer.element if isinstance(buffer, BufferType) else None


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Callable[..., Any]:
    return lambda buffer, index, value: types.none if isinstance(buffer, BufferType) else None


@lower_builtin(operator.getitem, BufferType, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    buffer = signature.args[0]
    value = builder.load(_element_address(context, builder, signature, args))
    tag_access(builder, value, buffer.stored)
    return context.cast(builder, value, buffer.stored, buffer.element)


@lower_builtin(operator.setitem, BufferType, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    stored = signature.args[0].stored
    value = context.cast(builder, args[2], signature.args[2], stored)
    pointer = _element_address(context, builder, signature, args)
    tag_access(builder, builder.store(value, pointer), stored)
    return context.get_dummy_value()


@intrinsic
def rest(typing: Any, buffer: Any, start: Any) -> Any:
    """View `buffer` from element `start`, or `(row, column)`, onwards."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = args[0]
        for term in index_terms(context, builder, signature, args):
            data = builder.gep(builder.extract_value(view, DATA), [term])
            size = builder.sub(builder.extract_value(view, SIZE), term)
            view = builder.insert_value(builder.insert_value(view, data, DATA), size, SIZE)
        return view

    return buffer(buffer, start), emit


@intrinsic
def add_pair(typing: Any, buffer: Any, index: Any, first: Any, second: Any) -> Any:
    """Add to two neighbours with one instruction."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), 2)
        terms, pair = index_terms(context, builder, signature, args), kind(ir.Undefined)
        pointer = builder.bitcast(
            address_of(context, builder, args[0], terms, 2), kind.as_pointer()
        )
        for lane, value in enumerate(args[2:]):
            pair = builder.insert_element(pair, value, cgutils.int32_t(lane))
        held = tag_access(builder, builder.load(pointer, align=8), types.float64)
        tag_access(
            builder, builder.store(builder.fadd(held, pair), pointer, align=8), types.float64
        )
        return context.get_dummy_value()

    return types.none(buffer, index, types.float64, types.float64), emit
