"""Refuse numbers whose squares or sums no float can hold."""

from collections.abc import Callable
from typing import Any

import numpy as np

# For values that are only compared, that enter a regression, and whose errors are squared twice.
COMPARED, REGRESSED, PREDICTED = 1e300, 1e100, 1e50


def check_magnitudes(x: np.ndarray, name_of: Callable[[int], Any], limit: float) -> None:
    with np.errstate(all="ignore"):  # One quick pass clears ordinary data.
        if (np.abs(np.log(np.einsum("ij,ij->j", x, x))) < np.log(PREDICTED)).all():
            return
    sizes = np.fmax(np.fmax.reduce(x), -np.fmin.reduce(x))
    is_extreme = (sizes > limit) | ((sizes > 0) & (sizes < 1 / limit))
    if is_extreme.any():
        column = int(is_extreme.argmax())
        raise ValueError(
            f"The values of {name_of(column)!r} reach {sizes[column]:.3g}, too "
            f"{'large' if sizes[column] > 1 else 'small'} to compute with. Change their unit, "
            f"so that the largest lies between {1 / limit:g} and {limit:g}."
        )
