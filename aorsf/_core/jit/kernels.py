"""The two decorators that compile: `kernel` for entry points and steps, `inlined` for helpers."""

import ctypes
import functools
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, get_type_hints

from numba import types
from numba.core.ccallback import CFunc
from numba.extending import lower_builtin, type_callable

from aorsf._core.jit.cache import KernelCache
from aorsf._core.jit.compiler import OPTIONS, KernelCompiler, compile_helper
from aorsf._core.jit.structs import STEP_PROTOTYPE, Struct
from aorsf._runtime.collector import collector_paused


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from kernels, at no cost for the call."""

    def typer(context: Any) -> Callable[..., Any]:
        def signature_for(*arguments: Any) -> Any:
            return compile_helper(function, arguments).signature

        signature_for.pysig = inspect.signature(function)  # type: ignore[attr-defined]
        return signature_for

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        helper = compile_helper(function, signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal(builder, helper.fndesc, signature, args)

    type_callable(function)(typer)
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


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
        compiled: Any = CFunc(self._function, signature, {}, dict(OPTIONS), KernelCompiler)
        compiled._cache = KernelCache(self._function)
        # Ctrl-C is raised on the main thread, where LLVM's callbacks to Python would swallow it.
        with collector_paused(), ThreadPoolExecutor(1) as elsewhere:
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
