"""The two decorators that compile: `kernel` for entry points and steps, `inlined` for helpers."""

import ctypes
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from numba import cfunc, types
from numba.core import config
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from aorsf._core.jit.structs import STEP_PROTOTYPE, Struct

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_rewrites": True}


def inlined(function: _Function) -> _Function:
    """Make a function callable from kernels, at no cost for the call."""
    register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    return function


@functools.cache
def _source_digest() -> str:
    """numba's cache watches only a kernel's own file, so ours is keyed on all of them."""
    digest = hashlib.sha256(bytes(bool(config.BOUNDSCHECK)))
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@functools.cache
def _announce_compilation() -> None:
    print("aorsf: compiling for this machine, once; this takes a few seconds.", file=sys.stderr)


class _AnnouncingCompiler(Compiler):
    def define_pipelines(self) -> Any:
        _announce_compilation()
        return super().define_pipelines()


class Kernel:
    """A function of one `Struct`, compiled on first use and run without the GIL."""

    def __init__(self, function: Callable[[Any], float | None]) -> None:
        self._function = function
        self._name = function.__qualname__
        self.__module__, self.__doc__ = function.__module__, function.__doc__

    @functools.cached_property
    def _compiled(self) -> Any:
        hints = get_type_hints(self._function)
        returns = types.float64 if hints.pop("return") is float else types.none
        [struct] = hints.values()
        self._function.__qualname__ = f"{self._name}_{_source_digest()}"
        build = functools.partial(
            cfunc, returns(struct.numba_type), pipeline_class=_AnnouncingCompiler, **_OPTIONS
        )
        try:
            return build(cache=True)(self._function)
        except RuntimeError:  # Neither the install nor the home folder is writable.
            return build(cache=False)(self._function)

    @functools.cached_property
    def address(self) -> int:
        return self._compiled.address

    @functools.cached_property
    def _call(self) -> Callable[[int], float]:
        return ctypes.cast(self.address, STEP_PROTOTYPE)

    def __call__(self, struct: Struct) -> float:
        return self._call(struct.address)

    def __reduce__(self) -> str:
        return self._name


kernel = Kernel
