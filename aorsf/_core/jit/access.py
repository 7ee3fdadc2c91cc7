"""Read and write vectors: eight neighbours in a buffer, or eight listed cells."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from aorsf._core.jit.buffers import WORD, address_of, cell_terms, index_terms, tag_access
from aorsf._core.jit.registers import (
    FIRST_LANES,
    INDEX,
    LANES,
    NUMBERS,
    WIDTH,
    joined,
    lanes,
    registers_of,
)


def start_of_eight(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    terms = index_terms(context, builder, signature, args)
    return address_of(context, builder, args[0], terms, span=LANES)


def _places(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    start, stored = start_of_eight(context, builder, signature, args), signature.args[0].stored
    kind = ir.VectorType(context.get_value_type(stored), WIDTH).as_pointer()
    return [builder.bitcast(builder.gep(start, [WORD(first)]), kind) for first in FIRST_LANES]


def _as_numbers(builder: Any, register: Any) -> Any:
    return register if register.type == NUMBERS else builder.sitofp(register, NUMBERS)


@intrinsic
def load(typing: Any, buffer: Any, index: Any) -> Any:
    """Give `buffer[index : index + 8]`, of floats or signed integers, as numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places, align = _places(context, builder, signature, args), buffer.stored.bitwidth // 8
        read = [tag_access(builder, builder.load(at, align=align), buffer.stored) for at in places]
        return joined(builder, [_as_numbers(builder, register) for register in read])

    return lanes(buffer, index), emit


@intrinsic
def store(typing: Any, buffer: Any, index: Any, values: Any) -> Any:
    """Set `buffer[index : index + 8]`. A buffer of integers takes whole numbers only."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places, align = _places(context, builder, signature, args), buffer.stored.bitwidth // 8
        for at, register in zip(places, registers_of(builder, args[2]), strict=True):
            if buffer.stored != types.float64:
                register = builder.fptosi(register, at.type.pointee)
            tag_access(builder, builder.store(register, at, align=align), buffer.stored)
        return context.get_dummy_value()

    return types.none(buffer, index, lanes), emit


def _take(terms_of: Callable[..., list[Any]]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (source, listed, *fixed), kind, registers = args, signature.args[0], []
        for first in FIRST_LANES:
            register = ir.VectorType(context.get_value_type(kind.stored), WIDTH)(ir.Undefined)
            for lane in range(WIDTH):
                index = builder.load(address_of(context, builder, listed, [WORD(first + lane)]))
                index = builder.zext(tag_access(builder, index, types.int32), WORD)
                terms = terms_of(builder, kind, source, index, *fixed)
                value = builder.load(address_of(context, builder, source, terms))
                tag_access(builder, value, kind.stored)
                register = builder.insert_element(register, value, INDEX(lane))
            registers.append(_as_numbers(builder, register))
        return joined(builder, registers)

    return emit


@intrinsic
def take(typing: Any, buffer: Any, places: Any) -> Any:
    """Give `buffer[places[:8]]`."""
    return lanes(buffer, places), _take(lambda builder, kind, buffer, place: [place])


@intrinsic
def take_rows(typing: Any, x: Any, rows: Any, column: Any) -> Any:
    """Give `x[rows[:8], column]`."""
    return lanes(x, rows, types.int64), _take(cell_terms)


@intrinsic
def take_columns(typing: Any, x: Any, columns: Any, row: Any) -> Any:
    """Give `x[row, columns[:8]]`."""

    def terms_of(builder: Any, kind: Any, x: Any, column: Any, row: Any) -> list[Any]:
        return cell_terms(builder, kind, x, row, column)

    return lanes(x, columns, types.int64), _take(terms_of)
