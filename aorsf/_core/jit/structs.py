"""Named records that Python and kernels share by pointer.

A `Struct` subclass declares its fields by annotation: `int`, `float`, an array alias from
`buffers`, another `Struct`, or `Step`, which holds a kernel for `run` to call. Steps are how
one grower serves every model while only the kernels in use are ever compiled.
"""

import ctypes
from struct import Struct as Layout
from typing import Any, ClassVar, Protocol, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model

from aorsf._core.jit.buffers import (
    WORD,
    BufferType,
    Bytes,
    Floats,
    Ints,
    Longs,
    Shorts,
    Table,
    tag_access,
)

STEP_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)
_CACHE_LINE = 64
_pack_four = Layout("4q").pack_into
_DTYPES: dict[Any, Any] = {
    Floats: "f8",
    Table: "f8",
    Longs: "i8",
    Ints: "i4",
    Shorts: "u2",
    Bytes: "u1",
}


class Step(Protocol):
    """Machine code that takes a struct and returns a number."""

    @property
    def address(self) -> int: ...


class StructType(types.Type):
    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields
        super().__init__(name)


class _Field:
    """Keeps a field's Python value alive and mirrors it in the words that kernels read."""

    n_words = 1
    numba_type: Any = types.int64

    def __init__(self, name: str, offset: int, hint: Any) -> None:
        self.name, self.offset = name, offset

    def __get__(self, struct: Struct, owner: type) -> Any:
        return self if struct is None else struct._held.get(self.name)

    def __set__(self, struct: Struct, value: Any) -> None:
        struct._words[self.offset] = 0 if value is None else value.address
        struct._held[self.name] = value


class _StructField(_Field):
    def __init__(self, name: str, offset: int, hint: Any) -> None:
        super().__init__(name, offset, hint)
        self.numba_type = hint.numba_type


class _NumberField(_Field):
    def __init__(self, name: str, offset: int, hint: Any) -> None:
        super().__init__(name, offset, hint)
        self.view = "_reals" if hint is float else "_words"
        self.numba_type = types.float64 if hint is float else types.int64

    def __get__(self, struct: Struct, owner: type) -> Any:
        return self if struct is None else getattr(struct, self.view)[self.offset]

    def __set__(self, struct: Struct, value: Any) -> None:
        getattr(struct, self.view)[self.offset] = value


class _ArrayField(_Field):
    n_words = 4

    def __init__(self, name: str, offset: int, hint: Any) -> None:
        super().__init__(name, offset, hint)
        self.dtype = np.dtype(_DTYPES[hint])
        self.numba_type = BufferType(from_dtype(self.dtype), is_table=hint is Table)

    def __set__(self, struct: Struct, value: Any) -> None:
        if self.numba_type.is_table and value.dtype == self.dtype and value.flags.f_contiguous:
            array, steps = value, [1, len(value)]
        else:
            array = np.ascontiguousarray(value, self.dtype)
            steps = [array.size // max(len(array), 1), 1]
        _pack_four(struct._words, 8 * self.offset, array.ctypes.data, array.size, *steps)
        struct._held[self.name] = array


def _field_class(hint: Any) -> type[_Field]:
    if hint in (int, bool, float):
        return _NumberField
    if hint in _DTYPES:
        return _ArrayField
    return _StructField if isinstance(hint, type) and issubclass(hint, Struct) else _Field


class Struct:
    """A record whose fields start at zero, empty or unset."""

    numba_type: ClassVar[StructType]
    _fields: ClassVar[dict[str, _Field]]
    _n_words: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls._fields, cls._n_words = {}, 0
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if name not in Struct.__annotations__:
                field = cls._fields[name] = _field_class(hint)(name, cls._n_words, hint)
                setattr(cls, name, field)
                cls._n_words += field.n_words
        layout = {name: (field.offset, field.numba_type) for name, field in cls._fields.items()}
        cls.numba_type = StructType(cls.__name__, layout)

    def __init__(self, **values: Any) -> None:
        self._held: dict[str, Any] = {}
        # Margins keep two threads' structs off each other's cache lines.
        memory = bytearray(8 * self._n_words + 2 * _CACHE_LINE)
        own = memoryview(memory)[_CACHE_LINE:]
        self._words, self._reals = own.cast("q"), own.cast("d")
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(own))
        self.update(**values)

    def update(self, **values: Any) -> None:
        for name, value in values.items():
            self._fields[name].__set__(self, value)

    def as_dict(self) -> dict[str, Any]:
        """Give the fields that are set, by name."""
        named = {name: getattr(self, name) for name in self._fields}
        return {name: value for name, value in named.items() if value is not None}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), self.as_dict()

    def __setstate__(self, values: dict[str, Any]) -> None:
        self.update(**values)


register_model(StructType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, WORD.as_pointer())
)


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.fields[name][1] if name in struct.fields else None


def _field_address(context: Any, builder: Any, struct: StructType, words: Any, name: str) -> Any:
    offset, kind = struct.fields[name]
    pointer = builder.gep(words, [WORD(offset)], inbounds=True)
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, struct: StructType, words: Any, name: str) -> Any:
    value = builder.load(_field_address(context, builder, struct, words, name))
    return tag_access(builder, value, f"field {name}")


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct, given = signature.args
    value = context.cast(builder, args[1], given, struct.fields[name][1])
    pointer = _field_address(context, builder, struct, args[0], name)
    tag_access(builder, builder.store(value, pointer), f"field {name}")


@intrinsic
def run(typing: Any, step: Any, struct: Any) -> Any:
    """Call a step on `struct`. A step that is unset does nothing and gives 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, words = args
        prototype = ir.FunctionType(ir.DoubleType(), [words.type])
        result = cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        with builder.if_then(builder.icmp_unsigned("!=", address, WORD(0))):
            function = builder.inttoptr(address, prototype.as_pointer())
            builder.store(builder.call(function, [words]), result)
        return builder.load(result)

    return types.float64(step, struct), emit
