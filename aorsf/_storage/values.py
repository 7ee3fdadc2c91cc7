"""Labels, columns, indexes and frames, each as a stable name and a list of simpler parts.

Nothing here depends on how a version of pandas lays out its objects.
"""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

from aorsf._storage.archive import plain_dtype, require

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
_ZONE = re.compile(r"(?!dateutil/)[\w+-]+(/[\w+-]+)*")  # pandas reads "dateutil/..." as a path.


class Kind(NamedTuple):
    types: Any
    take_apart: Callable[[Any], tuple[Any, ...]]
    build: Callable[..., Any]


def _zone_parts(zone: dt.tzinfo) -> tuple[Any]:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo, then pytz
    name = name or getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]  # dateutil
    if _ZONE.fullmatch(name):
        return (name,)
    if (offset := zone.utcoffset(None)) is None:
        raise TypeError(f"the time zone {zone!r} has no name")
    return (offset,)


def _zone(name_or_offset: Any) -> dt.tzinfo:
    if isinstance(name_or_offset, dt.timedelta):
        return dt.timezone(name_or_offset)
    require(_ZONE.fullmatch(name_or_offset), f"{name_or_offset!r} is not a time zone")
    return pd.DatetimeTZDtype(tz=name_or_offset).tz


def _in_zone(utc: Any, zone: dt.tzinfo | None) -> Any:
    return utc if zone is None else utc.tz_localize("UTC").tz_convert(zone)


def _numpy_parts(scalar: np.generic) -> tuple[str, str]:
    dtype = plain_dtype(scalar.dtype.newbyteorder("<").str)
    return dtype.str, np.array(scalar, dtype).tobytes().hex()


def _objects(items: Any) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _text(items: tuple[Any, ...], has_na: bool) -> Any:
    """pandas' default text has NaN for missing values."""
    return pd.array(_objects(items), "string" if has_na else "str")


def _masked(values: np.ndarray, missing: np.ndarray) -> Any:
    return _MASKED["ifb".index(values.dtype.kind.replace("u", "i"))](values, missing)


def column_of(labelled: pd.Series | pd.Index) -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _arrow_parts(array: Any) -> tuple[Any, str]:
    plain = array.__arrow_array__().to_pandas(integer_object_nulls=True)
    return column_of(plain), str(array.dtype.pyarrow_dtype)


def _arrow(plain: Any, name: str) -> Any:
    """The values stay in their plain form without pyarrow, or if their type has no short name."""
    with suppress(ImportError, NameError, NotImplementedError, TypeError):
        name = "utf8" if name == "string" else name
        return pd.array(plain, pd.ArrowDtype.construct_from_string(f"{name}[pyarrow]"))
    return plain


def _index(values: Any, name: Any, frequency: str | None) -> pd.Index:
    index = pd.Index(values, values.dtype, name=name, tupleize_cols=False)
    if frequency is not None:
        with suppress(ValueError):  # A custom calendar is not in its name.
            return type(index)(index, freq=frequency)
    return index


def _index_parts(index: pd.Index) -> tuple[Any, Any, str | None]:
    is_regular = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    return column_of(index), index.name, index.freqstr if is_regular else None


def _range_index(start: int, stop: int, step: int, name: Any) -> pd.Index:
    require(len(range(start, stop, step)) < 2**31, "an index is too long")
    return pd.RangeIndex(start, stop, step, name=name)


def _series(values: Any, index: pd.Index, name: Any) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)


def _frame_parts(frame: pd.DataFrame) -> tuple[Any, ...]:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and dtypes <= {np.dtype(float), np.dtype(int)}:
        return frame.to_numpy(), frame.index, frame.columns
    return tuple(column_of(column) for _, column in frame.items()), frame.index, frame.columns


def _frame(values: Any, index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values, index, columns)
    rows = pd.RangeIndex(len(index))
    frame = pd.DataFrame({k: _series(column, rows, k) for k, column in enumerate(values)}, rows)
    return frame.set_axis(index).set_axis(columns, axis=1)


# The first whose type matches is used. Names and parts are part of the format.
KINDS: dict[str, Kind] = {
    "numpy_text": Kind(np.str_, lambda v: (str(v),), np.str_),
    "bytes": Kind(bytes, lambda v: (v.hex(),), bytes.fromhex),
    "numpy_scalar": Kind(
        np.generic, _numpy_parts, lambda t, v: np.frombuffer(bytes.fromhex(v), plain_dtype(t))[0]
    ),
    "float": Kind(float, lambda v: (repr(v),), float),
    "complex": Kind(complex, lambda v: (v.real, v.imag), complex),
    "decimal": Kind(Decimal, lambda v: (str(v),), Decimal),
    "fraction": Kind(Fraction, Fraction.as_integer_ratio, lambda a, b: Fraction(a, b)),
    "uuid": Kind(UUID, lambda v: (v.hex,), UUID),
    "list": Kind(list, tuple, lambda *items: list(items)),
    "set": Kind(frozenset, lambda v: tuple(sorted(v, key=repr)), lambda *items: frozenset(items)),
    "dict": Kind(dict, lambda v: tuple(v.items()), lambda *pairs: dict(pairs)),
    "na": Kind(type(pd.NA), lambda _: (), lambda: pd.NA),
    "nat": Kind(type(pd.NaT), lambda _: (), lambda: pd.NaT),
    "zone": Kind(dt.tzinfo, _zone_parts, _zone),
    "timestamp": Kind(
        pd.Timestamp, lambda v: (v.asm8, v.tz), lambda v, zone: _in_zone(pd.Timestamp(v), zone)
    ),
    "datetime": Kind(dt.datetime, lambda v: (pd.Timestamp(v),), pd.Timestamp.to_pydatetime),
    "date": Kind(dt.date, lambda v: (v.isoformat(),), dt.date.fromisoformat),
    "time": Kind(dt.time, lambda v: (v.isoformat(),), dt.time.fromisoformat),
    "duration": Kind(pd.Timedelta, lambda v: (v.asm8,), pd.Timedelta),
    "timedelta": Kind(dt.timedelta, lambda v: (v.days, v.seconds, v.microseconds), dt.timedelta),
    "period": Kind(
        pd.Period, lambda v: (v.ordinal, v.freqstr), lambda k, f: pd.Period(ordinal=k, freq=f)
    ),
    "interval": Kind(pd.Interval, lambda v: (v.left, v.right, v.closed), pd.Interval),
    "categories": Kind(
        pd.CategoricalDtype, lambda v: (v.categories, v.ordered), pd.CategoricalDtype
    ),
    # Arrays of numbers and times are members of the archive instead.
    "objects": Kind(
        np.ndarray,
        lambda v: (v.shape, tuple(v.ravel().tolist())),
        lambda shape, items: _objects(items).reshape(shape),
    ),
    "categorical": Kind(
        pd.Categorical,
        lambda v: (v.codes, v.dtype),
        lambda codes, dtype: pd.Categorical.from_codes(codes, dtype=dtype),
    ),
    "masked": Kind(
        _MASKED, lambda v: (v.to_numpy(v.dtype.numpy_dtype, na_value=0), v.isna()), _masked
    ),
    "text": Kind(
        (pd.arrays.StringArray, pd.arrays.ArrowStringArray),
        lambda v: (tuple(v.to_numpy(object, na_value=None)), v.dtype.na_value is pd.NA),
        _text,
    ),
    "arrow": Kind(pd.arrays.ArrowExtensionArray, _arrow_parts, _arrow),
    "timestamps": Kind(
        pd.arrays.DatetimeArray,
        lambda v: (v.to_numpy(f"M8[{v.unit}]"), v.tz),
        lambda v, zone: _in_zone(pd.DatetimeIndex(v), zone).array,
    ),
    "periods": Kind(
        pd.arrays.PeriodArray,
        lambda v: (v.asi8, v.freqstr),
        lambda v, frequency: pd.arrays.PeriodArray(v, pd.PeriodDtype(frequency)),
    ),
    "intervals": Kind(
        pd.arrays.IntervalArray,
        lambda v: (v.left, v.right, v.closed),
        pd.arrays.IntervalArray.from_arrays,
    ),
    "sparse": Kind(
        pd.arrays.SparseArray,
        lambda v: (np.asarray(v), v.fill_value),
        lambda v, fill: pd.arrays.SparseArray(v, fill_value=fill),
    ),
    "range_index": Kind(pd.RangeIndex, lambda v: (v.start, v.stop, v.step, v.name), _range_index),
    "multi_index": Kind(
        pd.MultiIndex,
        lambda v: (tuple(v.levels), tuple(v.codes), tuple(v.names)),
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "index": Kind(pd.Index, _index_parts, _index),
    "series": Kind(pd.Series, lambda v: (column_of(v), v.index, v.name), _series),
    "frame": Kind(pd.DataFrame, _frame_parts, _frame),
}
