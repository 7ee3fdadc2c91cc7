"""Turn a model into JSON and arrays, and back.

JSON's own values stand for themselves, and its arrays for tuples. An object names its kind under
"$": a record, one of `KINDS`, an "array", or the "same" as an earlier object that has an "id".
A long tuple of records is stored by field, as "records", and one of tuples end to end, as "tuples".
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise, starmap
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from aorsf._design import Training
from aorsf._storage.archive import Reader, Writer, require
from aorsf._storage.hints import field_tests
from aorsf._storage.records import MissingFunction, Record
from aorsf._storage.values import KINDS

_PLAIN = {type(None), bool, int, str}
_LONG = 100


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
            return self._encode_items(value)
        if (identity := _identity(value, bool(record) and not isinstance(value, tuple))) is None:
            return self._describe(value)
        if identity in self._seen:
            return {"$": "same", "as": self._seen[identity][0]}
        number = len(self._seen)
        self._seen[identity] = number, value
        return {**self._describe(value), "id": number}

    def _encode_items(self, items: tuple[Any, ...]) -> Any:
        kinds = set(map(type, items))
        if kinds <= _PLAIN or (kinds == {float} and all(map(math.isfinite, items))):
            return list(items)
        if len(items) >= _LONG and kinds == {tuple}:
            joined = self._encode_items(tuple(chain.from_iterable(items)))
            return {"$": "tuples", "lengths": list(map(len, items)), "items": joined}
        is_table = len(items) >= _LONG and len(kinds) == 1 and isinstance(items[0], tuple)
        if is_table and (record := self._record_of(type(items[0]))):
            fields = {
                name: self._encode_items(tuple(map(attrgetter(own), items)))
                for name, own in record.attributes.items()
            }
            return {"$": "records", "of": record.name, "fields": fields}
        return [self.encode(item) for item in items]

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
            is_flat = {list, dict}.isdisjoint(map(type, node))
            return tuple(node if is_flat else map(self.decode, node))
        if type(node) is not dict:
            return node
        name = node["$"]
        if name == "same":
            return self._seen[node["as"]]
        if name == "tuples":
            return _cut_up(self.decode(node["items"]), node["lengths"])
        if name == "records":
            columns = {field: self.decode(stored) for field, stored in node["fields"].items()}
            return self._build(self._records[node["of"]], columns)
        if name == "array":
            place = (node[key] for key in ("member", "shape", "dtype", "stored"))
            value = self._reader.read_array(*place)
        elif name in self._records:
            columns = {field: (self.decode(stored),) for field, stored in node["fields"].items()}
            [value] = self._build(self._records[name], columns)
        else:
            require(name in KINDS, f"it holds an unknown kind of value, {name!r}")
            value = KINDS[name].build(*self.decode(node["parts"]))
        if "id" in node:
            self._seen[node["id"]] = value
        return value

    def _build(self, record: Record, columns: dict[str, Any]) -> tuple[Any, ...]:
        """Make one or more records, from each field's values in all of them."""
        for version in sorted(old for old in record.upgrades if self._version <= old):
            rows = [record.upgrades[version](row) for row in _rows(columns)]
            columns = {name: [row[name] for row in rows] for name in rows[0]}
        if unknown := sorted(columns.keys() - record.attributes.keys()):
            raise ValueError(f"{record.name} lacks or adds the fields {unknown}")
        tests = field_tests(record.kind, tuple(record.attributes.values()))
        for name, values in columns.items():
            if not tests[record.attributes[name]](values):
                raise ValueError(f"{record.name}.{name} has the wrong type")
        by_attribute = {record.attributes[name]: values for name, values in columns.items()}
        if tuple(by_attribute) == getattr(record.kind, "_fields", None):
            return tuple(starmap(record.kind, zip(*columns.values(), strict=True)))
        return tuple(record.kind(**row) for row in _rows(by_attribute))


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _cut_up(items: tuple[Any, ...], lengths: list[int]) -> tuple[Any, ...]:
    require(min(lengths) >= 0 and sum(lengths) == len(items), "some tuples' lengths are wrong")
    return tuple([items[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))])
