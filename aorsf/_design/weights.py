"""Read and check case weights."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._design.table import Table, read_array
from aorsf._runtime.arguments import listing, nearest


def weight_column(weights: Any) -> tuple[str, ...]:
    """Return the name of the column that `weights` refers to, if it refers to one."""
    return (str(weights),) if isinstance(weights, str | int) else ()


def read_weights(weights: Any, table: Table) -> np.ndarray:
    """Return a new array with one weight for each row of the table."""
    n_rows = len(table.frame)
    if weights is None:
        return np.ones(n_rows)
    if names := weight_column(weights):
        if names[0] not in table.positions:
            raise ValueError(
                f"weights={weights!r} is not a column of the data.{nearest(weights, table.names)}"
            )
        table.require(names)
        array = table.array(names[0])
    elif isinstance(weights, pd.Series):
        array = _align(weights, table.frame.index).array
    else:
        array = np.asarray(weights)
    if array.shape != (n_rows,):
        raise ValueError(
            f"weights must hold one number for each of the {n_rows} rows, "
            f"but has shape {array.shape}."
        )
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
    return values


def _align(weights: pd.Series, index: pd.Index) -> pd.Series:
    if weights.index.equals(index):
        return weights
    if weights.index.is_unique and index.is_unique and index.isin(weights.index).all():
        return weights.reindex(index)
    if weights.index.equals(pd.RangeIndex(len(weights))):  # it has no labels of its own
        return weights
    raise ValueError(
        "The index of weights does not match the data's; "
        "pass weights.to_numpy() to match rows by position."
    )
