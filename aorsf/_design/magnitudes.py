"""Refuse numbers whose squares or sums no float can hold."""

from collections.abc import Callable
from typing import Any

import numpy as np

_LARGEST_SQUARED, _LARGEST_ADDED = 1e100, 1e300


def check_magnitudes(x: np.ndarray, name_of: Callable[[int], Any], is_squared: bool) -> None:
    """`is_squared` is for columns that enter a regression, and not only comparisons."""
    limit = _LARGEST_SQUARED if is_squared else _LARGEST_ADDED
    sizes = np.fmax(np.fmax.reduce(x), -np.fmin.reduce(x))
    is_extreme = (sizes > limit) | (is_squared & (sizes > 0) & (sizes < 1 / limit))
    if is_extreme.any():
        column = int(is_extreme.argmax())
        raise ValueError(
            f"The values of {name_of(column)!r} reach {sizes[column]:.3g}, too "
            f"{'large' if sizes[column] > 1 else 'small'} to compute with. Change their unit, "
            f"so that the largest lies between {1 / limit:g} and {limit:g}."
        )
