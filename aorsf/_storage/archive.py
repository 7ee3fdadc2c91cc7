"""The container: an uncompressed zip of `model.json` and one member for each array."""

import json
import math
import os
import re
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from aorsf._runtime.arguments import check_memory

DOCUMENT = "model.json"
_DTYPE = re.compile(r"\|[biu]1|<[iu][248]|<f[248]|<c(8|16)|<[Mm]8(\[\d*[A-Za-z]{1,2}\])?")


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def plain_dtype(name: str) -> np.dtype:
    """Allow only numbers and times, whose bytes cannot hold a pointer."""
    require(_DTYPE.fullmatch(name), f"arrays of type {name!r} cannot be stored")
    return np.dtype(name)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Give a new file, which takes the place of `path` only once it is whole and on disk."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: its folder does not exist.")
    partial = path.with_name(f".aorsf-{uuid.uuid4().hex}.partial")
    try:
        with partial.open("x+b") as file:
            if path.is_file():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _narrowed(array: np.ndarray) -> np.ndarray:
    """Most of a tree's integers fit one byte. Widening them again is faster than inflating."""
    if array.dtype.kind == "i" and array.size:
        low, high = array.min(), array.max()
        for dtype in (np.uint8, np.int16, np.int32):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return array.astype(dtype)
    return array


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def write_array(self, array: np.ndarray) -> dict[str, Any]:
        """Give what `Reader.read_array` needs to find it again."""
        narrow, name = _narrowed(array), f"arrays/{len(self._archive.filelist)}"
        dtype, stored = (plain_dtype(a.dtype.newbyteorder("<").str) for a in (array, narrow))
        content = np.ascontiguousarray(narrow, stored).reshape(-1).view(np.uint8)
        self._archive.writestr(zipfile.ZipInfo(name), content.data)
        return {"member": name, "shape": array.shape, "dtype": dtype.str, "stored": stored.str}

    def write_document(self, document: dict[str, Any]) -> None:
        text = json.dumps(document, allow_nan=False, separators=(",", ":"))
        self._archive.writestr(zipfile.ZipInfo(DOCUMENT), text)


class Reader:
    """Reads each member at most once, so what is loaded is bounded by the size of the file."""

    def __init__(self, archive: zipfile.ZipFile, file_size: int) -> None:
        members = archive.infolist()
        self._archive, self._unread = archive, {member.filename: member for member in members}
        require(
            all(member.compress_type == zipfile.ZIP_STORED for member in members),
            "its members are compressed, and a saved model's are not",
        )
        declared = sum(max(member.file_size, member.compress_size) for member in members)
        require(declared <= file_size, f"it declares {declared:,} bytes but has {file_size:,}")
        self._n_bytes = declared
        self._reserve(0)

    def _reserve(self, n_bytes: int) -> None:
        self._n_bytes += n_bytes
        check_memory(self._n_bytes // 8, "the model", "Load it on a larger one")

    def _read(self, name: str) -> bytes:
        require(name in self._unread, f"it lacks {name}")
        return self._archive.read(self._unread.pop(name))  # This checks the member's CRC.

    def read_document(self) -> Any:
        return json.loads(self._read(DOCUMENT))

    def read_array(self, member: str, shape: list[int], dtype: str, stored: str) -> np.ndarray:
        content, wide, narrow = self._read(member), plain_dtype(dtype), plain_dtype(stored)
        require(
            math.prod(shape) * narrow.itemsize == len(content),
            f"{member} declares the shape {shape} but has {len(content):,} bytes",
        )
        require(narrow == wide or {narrow.kind, wide.kind} <= {*"iu"}, f"{member} changes type")
        self._reserve(math.prod(shape) * (wide.itemsize - narrow.itemsize))
        array = np.frombuffer(content, narrow).reshape(shape)
        return array != 0 if wide.kind == "b" else array.astype(wide.newbyteorder("="))
