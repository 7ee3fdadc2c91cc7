"""Turn a model into JSON and arrays, and back.

JSON's own values stand for themselves, and its arrays for tuples. An object names its kind under
"$": a record, one of `KINDS`, an "array", or the "same" as an earlier object that has an "id".
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from aorsf._design import Training
from aorsf._storage.archive import Reader, Writer, require
from aorsf._storage.hints import field_tests
from aorsf._storage.records import MissingFunction, Record
from aorsf._storage.values import KINDS

_PLAIN = (type(None), bool, int, str)


def _is_member(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind not in "OSUT"


def _identity(value: Any, is_record: bool) -> Any:
    """Give a key for what is worth storing once. Views of the same numbers share one."""
    if _is_member(value):
        return value.ctypes.data, value.shape, value.strides, value.dtype
    return id(value) if is_record or isinstance(value, pd.Index) or callable(value) else None


class Encoder:
    def __init__(self, writer: Writer, records: Sequence[Record]) -> None:
        self._writer, by_class = writer, {record.kind: record for record in records}
        self._record_of: Callable[[Any], Record | None] = cache(
            lambda kind: next(filter(None, map(by_class.get, kind.__mro__)), None)
        )
        # The values are held so that no other can take their address.
        self._seen: dict[Any, tuple[int, Any]] = {}
        self.functions: list[str] = []  # Those that were left out.

    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
            return value
        record = self._record_of(type(value))
        if isinstance(value, tuple) and not record:
            return [self.encode(item) for item in value]
        if (identity := _identity(value, bool(record) and not isinstance(value, tuple))) is None:
            return self._describe(value)
        if identity in self._seen:
            return {"$": "same", "as": self._seen[identity][0]}
        number = len(self._seen)
        self._seen[identity] = number, value
        return {**self._describe(value), "id": number}

    def _describe(self, value: Any) -> dict[str, Any]:
        if _is_member(value):
            return {"$": "array", **self._writer.write_array(value)}
        if record := self._record_of(type(value)):
            value = value.shareable() if isinstance(value, Training) else value
            fields = {
                name: self.encode(getattr(value, own)) for name, own in record.attributes.items()
            }
            return {"$": record.name, "fields": fields}
        for name, kind in KINDS.items():
            if isinstance(value, kind.types):
                return {"$": name, "parts": self.encode(kind.take_apart(value))}
        if callable(value):
            self.functions.append(getattr(value, "__name__", type(value).__name__))
            return self._describe(MissingFunction(self.functions[-1]))
        raise TypeError(f"it holds a label or column of type {type(value).__name__}")


class Decoder:
    def __init__(self, reader: Reader, records: Sequence[Record], version: int) -> None:
        self._reader, self._version = reader, version
        self._records = {record.name: record for record in records}
        self._seen: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        if type(node) is list:
            return tuple([self.decode(item) for item in node])
        if type(node) is not dict:
            return node
        name = node["$"]
        if name == "same":
            return self._seen[node["as"]]
        if name == "array":
            place = (node[key] for key in ("member", "shape", "dtype", "stored"))
            value = self._reader.read_array(*place)
        elif name in self._records:
            value = self._record(self._records[name], node["fields"])
        else:
            require(name in KINDS, f"it holds an unknown kind of value, {name!r}")
            value = KINDS[name].build(*self.decode(node["parts"]))
        if "id" in node:
            self._seen[node["id"]] = value
        return value

    def _record(self, record: Record, stored: dict[str, Any]) -> Any:
        fields = {name: self.decode(node) for name, node in stored.items()}
        for version in sorted(record.upgrades):
            fields = record.upgrades[version](fields) if self._version <= version else fields
        if unknown := sorted(fields.keys() - record.attributes.keys()):
            raise ValueError(f"{record.name} lacks or adds the fields {unknown}")
        tests = field_tests(record.kind, tuple(record.attributes.values()))
        for name, value in fields.items():
            if not tests[record.attributes[name]](value):
                raise ValueError(f"{record.name}.{name} has the wrong type")
        return record.kind(**{record.attributes[name]: value for name, value in fields.items()})
