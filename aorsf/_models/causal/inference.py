"""Averages and regressions of scores, with errors that allow for weights and subjects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import stdtr, stdtrit

from aorsf._core.jit import Floats

_COLLINEAR = 1e-7


def as_table(
    estimates: Any, errors: Any, freedom: Any, level: float, index: Sequence[Any] | None = None
) -> pd.DataFrame:
    """The p-value is two-sided, for an estimate of 0."""
    table = pd.DataFrame({"estimate": estimates, "std_error": errors}, index)
    margin = stdtrit(freedom, (1 + level) / 2) * table["std_error"]
    ratios = (table["estimate"] / table["std_error"]).mask(table["estimate"] == 0, 0.0)
    return table.assign(
        conf_low=table["estimate"] - margin,
        conf_high=table["estimate"] + margin,
        p_value=2 * stdtr(freedom, -ratios.abs()),
    )


def independent_columns(x: Floats) -> np.ndarray:
    """Mark each column that the earlier ones do not already give."""
    basis, is_new = np.empty((len(x), 0)), np.zeros(x.shape[1], bool)
    for j, column in enumerate(x.T):
        left = column - basis @ (basis.T @ column)
        left -= basis @ (basis.T @ left)
        if (length := np.linalg.norm(left)) > _COLLINEAR * np.linalg.norm(column):
            basis, is_new[j] = np.column_stack([basis, left / length]), True
    return is_new


def regress(x: Floats, y: Floats, weights: Floats, subjects: np.ndarray) -> tuple[Floats, Floats]:
    """Give least squares, with HC3 errors: those of leaving out one subject at a time."""
    roots = np.sqrt(weights)
    basis, triangle = np.linalg.qr(x * roots[:, None])
    projected = basis.T @ (roots * y)
    residuals = roots * y - basis @ projected
    sizes, order = np.bincount(subjects), np.argsort(subjects, kind="stable")
    moves = []
    for size in np.unique(sizes[sizes > 0]):
        rows = order[sizes[subjects[order]] == size].reshape(-1, size)
        own, errors = basis[rows], residuals[rows][:, :, None]
        across = own.swapaxes(1, 2)
        # Solve in whichever is fewer: a subject's rows, or the coefficients.
        is_few = size <= x.shape[1]
        leverage = own @ across if is_few else across @ own
        rest = np.eye(leverage.shape[1]) * (1 + 1e-12) - leverage
        solved = np.linalg.solve(rest, errors if is_few else across @ errors)
        moves.append((across @ solved if is_few else solved)[:, :, 0])
    changes = np.linalg.solve(triangle, np.concatenate(moves).T)
    return np.linalg.solve(triangle, projected), np.sqrt((changes**2).sum(axis=1))
