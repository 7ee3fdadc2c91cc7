"""numba's compiler, less the work that kernels have no use for.

numba would optimise every helper, and make machine code of it, before inlining it. Here that
happens once, to the whole kernel. Loops are left as they are written: most run a few dozen
times, so the remainder of an unrolled one would be just another branch to mispredict.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


@functools.cache
def _announce_compilation() -> None:
    # A notebook shows stderr in red, as it does an error; a script's stdout may be data.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    print("aorsf: compiling for this machine, once; this takes a few seconds.", file=stream)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout


class _HelperLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        options.loop_vectorization = True
        builder = llvm.create_pass_builder(self.codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class KernelCompiler(compiler.CompilerBase):
    library_class: type[_Library] = _KernelLibrary

    def define_pipelines(self) -> list[PassManager]:
        _announce_compilation()
        state, passes = self.state, PassManager("kernel")
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for one in _PASSES:
            passes.add_pass(one, one.name())
        passes.finalize()
        return [passes]


class _HelperCompiler(KernelCompiler):
    library_class = _HelperLibrary


# Kernels allocate nothing, so they need no reference counts.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def compile_helper(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return _compiled_helper(function, tuple(map(types.unliteral, arguments)))


@functools.cache
def _compiled_helper(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, OPTIONS | {"forceinline": True, "nopython": True})
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(
        *contexts, function, arguments, None, flags, {}, pipeline_class=_HelperCompiler
    )
