"""Read the columns of a user's table, whatever their dtypes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from aorsf._design.bulk import records
from aorsf._design.data.vector import Vector, with_clean_levels
from aorsf._design.formula.syntax import quote
from aorsf._runtime.arguments import listing, nearest

_NUMERIC_KINDS = {"f": "number", "i": "integer", "u": "integer", "b": "logical"}
_NUMERIC_OBJECTS = {
    "integer": "integer",
    "boolean": "logical",
    **dict.fromkeys(["floating", "mixed-integer-float", "decimal", "empty"], "number"),
}
_NO_NUMPY_COLUMN = ("Struct", "Array", "List", "Int128", "UInt128")  # types of polars
# Up to this many rows, one copy of all numeric columns is cheaper than a Series for each.
_BULK_READ_ROWS = 4096
_COMPARED_COLUMNS = 9
_FEW_COLUMNS = 98  # From 100, pandas may warn that inserting one more is slow.


def data_and_formula(first: Any, second: Any) -> tuple[pd.DataFrame, str]:
    """Return (data, formula) from the two given in either order."""
    data, formula = (second, first) if isinstance(first, str) else (first, second)
    if not isinstance(formula, str) or isinstance(data, str) or data is None:
        raise TypeError(
            "Give a data frame and a formula string such as 'y ~ .', in either order; "
            f"got {type(first).__name__} and {type(second).__name__}."
        )
    return as_frame(data), formula


def read_inputs(data: Any, formula: Any, x: Any, y: Any) -> tuple[pd.DataFrame, str]:
    """Return (data, formula) from those, or from predictors `x` and an outcome `y`."""
    if x is None and y is None:
        if isinstance(data, str) or isinstance(formula, str) or formula is None:
            return data_and_formula(data, formula)
        return join_outcome(data, formula)
    if isinstance(x, bool) or isinstance(y, bool):
        raise TypeError("x= and y= take data here. A fit always keeps its rows, in fit.data.")
    if x is None or y is None or data is not None or formula is not None:
        raise TypeError("Give either data and a formula, or both x= and y=.")
    return join_outcome(x, y)


def is_default_index(index: pd.Index, n_rows: int) -> bool:
    return index.equals(pd.RangeIndex(n_rows))


def matches_by_position(own: pd.Index, rows: pd.Index) -> bool:
    """The default index stands for positions, unless the rows' labels could refer to it."""
    return own.equals(rows) or (is_default_index(own, len(own)) and not rows.isin(own).all())


def join_outcome(x: Any, y: Any) -> tuple[pd.DataFrame, str]:
    """Add `y` to a shallow copy of `x`: one column, or two for time and status."""
    frame = (
        x.to_frame("X1" if x.name is None else x.name)
        if isinstance(x, pd.Series)
        else as_frame(x, "x")
    )
    y = _from_polars(y) if _is_polars(y, "Series") else y
    if names := getattr(getattr(y, "dtype", None), "names", None):  # As scikit-survival has it.
        y = pd.DataFrame(
            {name: y[name] for name in sorted(names, key=lambda n: y[n].dtype == bool)}
        )
        y = y.set_axis(frame.index if len(y) == len(frame) else y.index)
    outcome = as_frame(y, "y") if np.ndim(y) == 2 and not isinstance(y, list) else pd.DataFrame(y)
    joined = with_outcome(frame, [values.array for _, values in outcome.items()])
    is_labelled = isinstance(x, pd.DataFrame | pd.Series) and hasattr(y, "iloc")
    if is_labelled and not matches_by_position(outcome.index, frame.index):
        raise ValueError("x and y have different indexes; align them, or pass y as an array.")
    return joined


def with_outcome(frame: pd.DataFrame, columns: Sequence[Any]) -> tuple[pd.DataFrame, str]:
    """Add the outcome's columns by position, under names that the frame does not use."""
    shape = (len(columns[0]) if columns else 0, len(columns))
    if shape not in ((len(frame), 1), (len(frame), 2)):
        raise ValueError(
            f"y must have one value, or a time and a status, for each of the {len(frame)} rows "
            f"of x, but its shape is {shape}."
        )
    labels, named = frame.columns.tolist(), {}
    for name, values in zip(["y", "event"], columns, strict=False):
        while name in labels:
            name += "_"
        named[name] = values
    if len(labels) < _FEW_COLUMNS:  # Inserting is several times cheaper, as a small fit shows.
        data = frame.copy(deep=False)
        for name, values in named.items():
            data.insert(data.shape[1], name, values)
    else:
        data = pd.concat([frame, pd.DataFrame(named, index=frame.index)], axis=1)
    return data, f"{' + '.join(named)} ~ ."


def as_frame(data: Any, argument: str = "data") -> pd.DataFrame:
    """Name the columns of an array, or of a list of rows, X1, X2 and so on."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, list) or (isinstance(data, np.ndarray) and data.ndim in (1, 2)):
        frame = pd.DataFrame(data, copy=False)
        if isinstance(frame.columns, pd.RangeIndex):
            frame.columns = [f"X{j + 1}" for j in frame.columns]
        return frame
    if _is_polars(data, "DataFrame"):
        data = {column.name: column for column in data.get_columns()}
    if not isinstance(data, Mapping):
        raise TypeError(
            f"{argument} must be a pandas or polars data frame, a dict of columns or an array, "
            f"not {type(data).__name__}."
        )
    columns = {k: _from_polars(v) if _is_polars(v, "Series") else v for k, v in data.items()}
    one_row = all(pd.api.types.is_scalar(column) for column in columns.values())
    return pd.DataFrame(columns, index=[0] if one_row else None)


def _is_polars(value: Any, class_name: str) -> bool:
    return type(value).__module__.startswith("polars") and type(value).__name__ == class_name


def _from_polars(column: Any) -> Any:
    dtype = type(column.dtype).__name__
    if dtype == "Enum":
        return pd.Categorical(column.to_list(), categories=column.dtype.categories.to_list())
    if dtype in _NO_NUMPY_COLUMN:
        return np.fromiter(column.to_list(), object, len(column))
    return pd.Categorical(column.to_list()) if dtype == "Categorical" else column.to_numpy()


class Table:
    """A frame whose columns are found by the text of their labels, and rows by position."""

    def __init__(self, data: Any, argument: str = "data") -> None:
        self.frame = as_frame(data, argument)
        self.argument = argument
        self.labels = self.frame.columns.tolist()
        self.names = tuple(map(str, self.labels))
        self.positions = dict(zip(self.names, range(len(self.names)), strict=True))
        self._arrays: dict[str, Any] = {}

    def label(self, name: str) -> Any:
        return self.labels[self.positions[name]]

    def labels_of(self, names: Iterable[str]) -> list[Any]:
        return list(map(self.labels.__getitem__, self._places(names)))

    def _places(self, names: Iterable[str]) -> list[int]:
        return list(map(self.positions.__getitem__, names))

    def require(self, names: Sequence[str]) -> None:
        if absent := [name for name in names if name not in self.positions]:
            spare = sorted(set(self.names).difference(names))
            raise ValueError(
                f"{self.argument} lacks the columns {listing(absent)}.{nearest(absent[0], spare)}"
            )
        if len(self.positions) < len(self.names):
            counts = Counter(self.names)
            if repeated := [name for name in names if counts[name] > 1]:
                raise ValueError(
                    f"{self.argument} has duplicate column names: {listing(repeated)}; rename them."
                )

    def array(self, name: str) -> Any:
        """Return a column as a numpy or pandas array, which may share the frame's memory."""
        if name not in self._arrays:
            series = self.frame[self.label(name)]
            plain = isinstance(series.dtype, np.dtype)
            self._arrays[name] = series.to_numpy() if plain else series.array
        return self._arrays[name]

    def mostly_repeats(self, other: Table, rows: np.ndarray) -> bool:
        """Whether most of the first few shared columns hold these rows of `other`."""
        shared = [name for name in other.names if name in self.positions][:_COMPARED_COLUMNS]
        self.require(shared)
        pairs = [(self.array(name), other.array(name)[rows]) for name in shared]
        same = [pd.Index(ours, object).equals(pd.Index(theirs, object)) for ours, theirs in pairs]
        return 2 * sum(same) > len(same)

    def numeric_kinds(self, names: Sequence[str], nullable: bool = False) -> dict[str, str]:
        """Return the kinds of the columns of numpy's numeric dtypes, or also pandas'."""
        dtypes = self.frame.dtypes.tolist()
        return {
            name: _NUMERIC_KINDS[dtype.kind]
            for name in names
            if (dtype := dtypes[self.positions[name]]).kind in _NUMERIC_KINDS
            and (nullable or isinstance(dtype, np.dtype))
        }

    def finite_block(self, names: Sequence[str]) -> np.ndarray | None:
        """Return a few rows of finite numbers as one matrix, with no work for each column."""
        if len(self.frame) > _BULK_READ_ROWS:
            return None
        self.require(names)
        block = self.frame.take(self._places(names), axis=1)
        if not all(isinstance(t, np.dtype) and t.kind in _NUMERIC_KINDS for t in set(block.dtypes)):
            return None
        values = np.array(block.to_numpy(np.float64), order="C")
        return values if np.isfinite(values).all() else None

    def read(
        self, names: Sequence[str], known: Mapping[str, tuple[Any, ...]] | None = None
    ) -> dict[str, Vector]:
        """Return the named columns, with clean labels or else a model's `known` levels.

        They may share the frame's memory: never write to them.
        """
        self.require(names)
        known = known or {}
        kinds = self.numeric_kinds(names)
        if len(self.frame) <= _BULK_READ_ROWS and len(kinds) > 4:
            arrays = self.frame.take(self._places(kinds), axis=1).to_numpy(np.float64).T
        else:
            arrays = [np.asarray(self.array(name), np.float64) for name in kinds]
        vectors: dict[str, Any] = dict.fromkeys(names)
        vectors.update(zip(kinds, records(Vector, values=arrays, kind=kinds.values()), strict=True))
        for name in filterfalse(kinds.__contains__, names):
            given = read_array(self.array(name), name)
            vectors[name] = with_clean_levels(given, known.get(name, ()))
        return vectors


def read_array(array: Any, name: str) -> Vector:
    if isinstance(array, pd.Categorical):
        levels = tuple(array.categories.tolist())
        return Vector(_float_codes(array.codes), "factor", levels, bool(array.ordered))
    series = pd.Series(array, dtype=array.dtype, copy=False)
    if series.dtype.kind == "m":
        missing = np.timedelta64("NaT", "ns")
        return Vector(to_days(series.to_numpy("timedelta64[ns]", na_value=missing)))
    kind = _NUMERIC_KINDS.get(series.dtype.kind)
    content = pd.api.types.infer_dtype(series, skipna=True) if kind is None else ""
    if kind is None and content != "string":
        if isinstance(series.dtype, pd.ArrowDtype) and hasattr(
            series.dtype.pyarrow_dtype, "index_type"
        ):  # an Arrow dictionary, which is Arrow's categorical
            return read_array(array.__arrow_array__().to_pandas().array, name)
        # None, NaN, NA and NaT would blur the type of the observed objects.
        content = pd.api.types.infer_dtype(series.dropna().astype(object).to_numpy())
        kind = _NUMERIC_OBJECTS.get(content)
    observed = series.notna().to_numpy()
    values = np.full(len(series), np.nan)
    if kind is not None:
        values[observed] = series[observed].to_numpy(np.float64)
        return Vector(values, kind)
    if content.startswith("timedelta"):
        values[observed] = to_days(series[observed])
        return Vector(values)
    if content == "string" or (
        content.startswith("mixed") and all(map(pd.api.types.is_scalar, series))
    ):
        text = series[observed] if content == "string" else series[observed].map(str)
        values[observed], distinct = pd.factorize(text, sort=True)
        return Vector(values, "text", tuple(distinct.tolist()))
    raise TypeError(
        f"Column {name!r} holds {content} values ({series.dtype}), which a model cannot use. "
        "Convert it to numbers (for dates, say the days since a start), "
        f"or leave it out with '- {quote(name)}'."
    )


def to_days(durations: Any) -> np.ndarray:
    return np.asarray(pd.to_timedelta(durations) / np.timedelta64(1, "D"), dtype=np.float64)


def _float_codes(codes: np.ndarray) -> np.ndarray:
    values = codes.astype(np.float64)
    values[codes < 0] = np.nan
    return values
