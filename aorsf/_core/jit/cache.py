"""Keep compiled kernels on disk where that is possible. A failure costs only a compilation.

numba's own cache watches only a kernel's own file, and raises on a full disk or a damaged
index. On Windows its names overflow a path, and its probe of a read-only folder all but hangs.
"""

import functools
import hashlib
import pickle
import secrets
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import config, serialize
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

_CORE = Path(__file__).parents[1]
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(_CORE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _folders() -> list[Path]:
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "aorsf")]
    return [_CORE / "__pycache__", Path(user_cache_dir("aorsf", appauthor=False))]


class KernelCache:
    """One file for a kernel, behind the two methods that numba calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(function.__globals__["__file__"]).read_bytes()
        self._kernel = function.__module__, function.__qualname__, zlib.crc32(source)

    def _paths(self, codegen: Any) -> list[Path]:
        versions = sys.version, numba.__version__, llvmlite.__version__
        target = codegen.magic_tuple(), bool(config.BOUNDSCHECK)
        key = repr((self._kernel, _source_digest(), versions, target))
        name = hashlib.sha256(key.encode()).hexdigest()[:16]
        return [folder / f"{name}.nbc" for folder in _folders()]

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        for path in self._paths(context.codegen()):
            with suppress(Exception):  # Unpickling can raise anything.
                stored = path.read_bytes()
                checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if hashlib.sha256(payload).digest() == checksum:  # Damaged code would crash.
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals:  # Addresses that hold only in this process.
            return
        payload = serialize.dumps(compiled._reduce())
        for path in self._paths(compiled.codegen):
            with suppress(OSError):
                _write_whole(path, hashlib.sha256(payload).digest() + payload)
                return


def _write_whole(path: Path, contents: bytes) -> None:
    """Other processes may be reading or writing the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(contents)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
