"""The two decorators that compile: `kernel` for entry points and steps, `inlined` for helpers."""

import ctypes
import functools
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, get_type_hints

from numba import types
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from aorsf._core.jit.cache import KernelCache
from aorsf._core.jit.structs import STEP_PROTOTYPE, Struct

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_rewrites": True}


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from kernels, at no cost for the call."""
    register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    return function


@functools.cache
def _announce_compilation() -> None:
    # A notebook shows stderr in red, as it does an error; a script's stdout may be data.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    print("aorsf: compiling for this machine, once; this takes a few seconds.", file=stream)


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
        signature = (struct.numba_type,), returns
        compiled: Any = CFunc(self._function, signature, {}, dict(_OPTIONS), _AnnouncingCompiler)
        compiled._cache = KernelCache(self._function)
        # Ctrl-C is raised on the main thread, where LLVM's callbacks to Python would swallow it.
        with ThreadPoolExecutor(1) as elsewhere:
            elsewhere.submit(compiled.compile).result()
        return compiled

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
