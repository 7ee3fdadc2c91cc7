"""How eight lanes lie in this processor's registers: in one, two or four of them.

LLVM could split a long vector itself, but it then packs and unpacks every mask, and keeps
computing registers whose lanes nobody reads. The arithmetic is the same at every width.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

LANES = 8
INDEX = ir.IntType(32)


def _register_width() -> int:
    given = config.CPU_FEATURES
    features = (get_host_cpu_features() if given is None else given).split(",")
    return 8 if "+avx512f" in features else 4 if "+avx2" in features else 2


WIDTH = _register_width()
NUMBERS, TRUTHS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
FIRST_LANES = range(0, LANES, WIDTH)  # Of each register.


class LanesType(types.Type):
    """Eight numbers."""


class MaskType(types.Type):
    """Eight truth values."""


def _hold_in(kind: type, register: Any) -> None:
    held = ir.ArrayType(register, len(FIRST_LANES))
    register_model(kind)(lambda manager, one: models.PrimitiveModel(manager, one, held))


lanes, mask = LanesType("Lanes"), MaskType("Mask")
_hold_in(LanesType, NUMBERS)
_hold_in(MaskType, TRUTHS)


def joined(builder: Any, registers: Sequence[Any]) -> Any:
    whole = ir.ArrayType(registers[0].type, len(registers))(ir.Undefined)
    for place, register in enumerate(registers):
        whole = builder.insert_value(whole, register, place)
    return whole


def registers_of(builder: Any, whole: Any) -> list[Any]:
    return [builder.extract_value(whole, place) for place in range(len(FIRST_LANES))]


def shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    """Pick lanes from two registers, numbered on from the first to the second."""
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(order))(list(order)))


def filled(builder: Any, value: Any) -> Any:
    first = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(first, value, INDEX(0))
    return shuffled(builder, first, first, [0] * WIDTH)


def operands(context: Any, builder: Any, signature: Any, args: Any) -> list[list[Any]]:
    """Give each argument's registers. A number fills every lane."""
    return [
        registers_of(builder, value)
        if isinstance(kind, LanesType | MaskType)
        else [filled(builder, context.cast(builder, value, kind, types.float64))] * len(FIRST_LANES)
        for value, kind in zip(args, signature.args, strict=True)
    ]


def lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Lower an operation by emitting it once for each register."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = zip(*operands(context, builder, signature, args), strict=True)
        return joined(builder, [emit(builder, *registers) for registers in given])

    return lower
