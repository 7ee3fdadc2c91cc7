"""Read and check case weights."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._design.data.table import Table, is_default_index, matches_by_position, read_array
from aorsf._runtime.arguments import listing, nearest

_LARGEST_SCALE = 1e100  # A pair of rows weighs the product of two weights, which must fit a float.


def weight_column(weights: Any) -> tuple[str, ...]:
    """Return the name of the column that `weights` refers to, if it refers to one."""
    return (str(weights),) if isinstance(weights, str | int) else ()


def column_or_array(argument: str, given: Any, table: Table) -> Any:
    """Return one value for each row, from a column's name, a Series or an array."""
    if names := weight_column(given):
        if names[0] not in table.positions:
            raise ValueError(
                f"{argument}={given!r} is not a column of the data.{nearest(given, table.names)}"
            )
        table.require(names)
        return table.array(names[0])
    is_labelled = isinstance(given, pd.Series)
    array = _align(argument, given, table.frame.index).array if is_labelled else np.asarray(given)
    if array.shape != (len(table.frame),):
        raise ValueError(
            f"{argument} must hold one value for each of the {len(table.frame)} rows, "
            f"but has shape {array.shape}."
        )
    return array


def read_weights(weights: Any, table: Table) -> np.ndarray:
    """Return a new array with one weight for each row of the table."""
    if weights is None:
        return np.ones(len(table.frame))
    array = column_or_array("weights", weights, table)
    vector = read_array(array, "weights")
    if vector.levels is not None:
        raise TypeError(f"weights must be numbers, not {listing(vector.levels)}.")
    values = vector.values
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        raise ValueError(
            "weights cannot be negative, missing or infinite, "
            f"but has {listing(values[bad].tolist())}."
        )
    if not values.any():
        raise ValueError("weights are all zero, which leaves no rows to fit.")
    if not 1 / _LARGEST_SCALE <= (largest := values.max()) <= _LARGEST_SCALE:
        raise ValueError(
            f"The largest of the weights is {largest:g}, too extreme to compute with. "
            "Divide them all by it."
        )
    return values


def read_subset(subset: Any, table: Table) -> np.ndarray:
    """Mark the rows to fit, from True or False for each, or from their positions."""
    n_rows = len(table.frame)
    if not isinstance(subset, str) and pd.Series(subset).dtype.kind in "iu":
        places, mask = np.asarray(subset), np.zeros(n_rows, bool)
        is_numbered = is_default_index(table.frame.index, n_rows)
        if isinstance(subset, pd.Index | pd.Series) and not is_numbered:
            raise ValueError("subset could be labels or positions; pass data.index.isin(labels).")
        if not (0 <= places.min() <= places.max() < n_rows and len({*places}) == len(places)):
            raise ValueError(
                f"subset must be True or False for each row, or distinct positions from 0 to "
                f"{n_rows - 1:,}."
            )
        mask[places] = True
        return mask
    if isinstance(subset, str) and subset not in table.positions:
        raise ValueError(f"subset={subset!r} is not a column. Pass data.eval({subset!r}).")
    chosen = read_array(pd.Series(column_or_array("subset", subset, table)).array, "subset")
    if chosen.kind != "logical" or not (chosen.values == 1).any():
        raise ValueError("subset must be True or False for each row, and True for some.")
    return chosen.values == 1


def _align(argument: str, weights: pd.Series, index: pd.Index) -> pd.Series:
    if weights.index.equals(index):
        return weights
    has_labels = weights.index.is_unique and index.isin(weights.index).all()
    # With repeated labels, the default index could be either a resample's source or positions.
    if has_labels and (index.is_unique or not is_default_index(weights.index, len(index))):
        return weights.reindex(index)
    if matches_by_position(weights.index, index):
        return weights
    raise ValueError(
        f"The index of {argument} does not match the data's; "
        f"pass {argument}.to_numpy() to match rows by position, or {argument}[data.index] by label."
    )
