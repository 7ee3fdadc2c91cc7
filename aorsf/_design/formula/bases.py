"""Natural splines and intervals, as R's `ns` and `cut` make them."""

from itertools import pairwise
from typing import Any

import numpy as np
lazy from scipy.interpolate import BSpline

from aorsf._core.jit import Floats
from aorsf._design.limits import MOST_SPLINE_COLUMNS, check_limit


def natural_basis(x: Floats, inner: list[float], low: float, high: float) -> Floats:
    """Keep the cubic B-splines' combinations that are straight at both ends, and go on straight."""
    knots = np.array([*[low] * 4, *inner, *[high] * 4])
    splines = BSpline(knots, np.eye(len(knots) - 4)[:, 1:], 3)
    straight = np.linalg.qr(splines([low, high], nu=2).T, "complete")[0][:, 2:]
    inside = x.clip(low, high)
    values = splines(inside) + (x - inside)[:, None] * splines(inside, nu=1)
    return np.einsum("ij,jk->ik", values, straight)


def break_points(x: Floats, breaks: Floats) -> Floats:
    """One number asks for so many equal intervals, a little wider than the values."""
    if len(breaks) > 1:
        if len(distinct := np.unique(breaks)) < len(breaks):
            raise ValueError("the breaks must be distinct")
        return distinct
    check_limit(breaks[0], MOST_SPLINE_COLUMNS, "the number of intervals is {}", "lower it")
    if not (breaks[0] >= 2 and np.ptp(x) > 0):
        raise ValueError("it needs two or more intervals, and values that differ")
    points = np.linspace(x.min(), x.max(), int(breaks[0]) + 1)
    points[[0, -1]] += np.ptp(x) / 1000 * np.array([-1, 1])
    return points


def intervals(x: Floats, points: Floats, right: bool, ends: bool) -> tuple[Floats, tuple[str, ...]]:
    """Give each value's interval, and their names. `ends` closes the one open end."""
    codes: Any = np.searchsorted(points, x, "left" if right else "right") - 1.0
    if ends:
        codes[x == points[0 if right else -1]] = 0 if right else len(points) - 2
    if len(outside := x[(codes < 0) | (codes > len(points) - 2)]):
        raise ValueError(
            f"{outside[0]:g} lies outside the breaks, {points[0]:g} to {points[-1]:g}; "
            "start them at -Inf and end them at Inf"
        )
    for digits in range(3, 18):
        shown = [f"{point:.{digits}g}".replace("inf", "Inf") for point in points]
        if len({*shown}) == len(shown):
            break
    opening, closing = "(]" if right else "[)"
    names = [f"{opening}{a},{b}{closing}" for a, b in pairwise(shown)]
    if ends:
        names[0 if right else -1] = f"[{names[0 if right else -1][1:-1]}]"
    return codes, tuple(names)
