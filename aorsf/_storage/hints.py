"""Check a loaded record's fields against their annotations."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import chain
from operator import call
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints

import numpy as np

from aorsf._core.jit import Bytes, Floats, Ints, Longs

Test = Callable[[Sequence[Any]], bool]  # Of many values at once, for the sake of wide data.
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


def _are(kinds: Any, values: Sequence[Any]) -> bool:
    return all(issubclass(kind, kinds) for kind in set(map(type, values)))


def _by_type(values: Sequence[Any]) -> list[Sequence[Any]]:
    kinds = set(map(type, values))
    return (
        [[v for v in values if type(v) is kind] for kind in kinds] if len(kinds) > 1 else [values]
    )


def _items(containers: Iterable[Iterable[Any]]) -> list[Any]:
    return list(chain.from_iterable(containers))


def _test_for(hint: Any) -> Test:
    origin, args = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda _: True
    if hint in _ARRAYS:
        return lambda vs: _are(np.ndarray, vs) and all(v.dtype.str[1:] in _ARRAYS[hint] for v in vs)
    if isinstance(hint, TypeAliasType):
        return _test_for(hint.__value__)
    if origin is None:
        return partial(_are, _SCALARS.get(hint, hint))
    if origin is Callable:
        return lambda vs: all(map(callable, vs))
    tests = [_test_for(arg) for arg in args if arg is not ...]
    if origin is UnionType:
        return lambda vs: all(any(test(alike) for test in tests) for alike in _by_type(vs))

    def test_contents(vs: Sequence[Any]) -> bool:
        if origin is tuple and ... not in args:
            by_place = map(call, tests, zip(*vs, strict=True), strict=True)
            return not vs or (set(map(len, vs)) == {len(tests)} and all(by_place))
        if origin is dict:
            return tests[0](_items(vs)) and tests[1](_items(map(dict.values, vs)))
        return tests[0](_items(vs))

    return lambda vs: set(map(type, vs)) <= {origin} and test_contents(vs)


@cache
def field_tests(kind: type, names: tuple[str, ...]) -> dict[str, Test]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: _test_for(hints[name]) for name in names}
