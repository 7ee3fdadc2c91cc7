"""Check a loaded record's fields against their annotations."""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints

import numpy as np

from aorsf._core.jit import Bytes, Floats, Ints, Longs

Test = Callable[[Any], bool]
_ARRAYS: dict[Any, tuple[str, ...]] = {
    Floats: ("f8",),
    Ints: ("i4", "i8"),
    Longs: ("i4", "i8"),
    Bytes: ("u1",),
}
_SCALARS: dict[Any, Any] = {
    int: int | np.integer,
    float: float | int | np.floating,
    bool: bool | np.bool_,
}


def _test_for(hint: Any) -> Test:
    origin, args = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda _: True
    if hint in _ARRAYS:
        return lambda v: isinstance(v, np.ndarray) and v.dtype.str[1:] in _ARRAYS[hint]
    if isinstance(hint, TypeAliasType):
        return _test_for(hint.__value__)
    if origin is None:
        kinds = _SCALARS.get(hint, hint)
        return lambda v: isinstance(v, kinds)
    if origin is Callable:
        return callable
    tests = [_test_for(arg) for arg in args if arg is not ...]
    if origin is UnionType:
        return lambda v: any(test(v) for test in tests)
    if origin is dict:
        return lambda v: (
            type(v) is dict and all(map(tests[0], v)) and all(map(tests[1], v.values()))
        )
    if origin is tuple and ... not in args:
        return lambda v: (
            type(v) is tuple
            and len(v) == len(tests)
            and all(test(item) for test, item in zip(tests, v, strict=True))
        )
    return lambda v: type(v) is origin and all(map(tests[0], v))


@cache
def field_tests(kind: type, names: tuple[str, ...]) -> dict[str, Test]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: _test_for(hints[name]) for name in names}
