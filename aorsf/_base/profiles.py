"""Where each variable's training values lie, for choosing and checking grids."""

from typing import Any, NamedTuple

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design import Training

_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
# A value this many central ranges beyond the central 90% would swamp its column's moments.
_WILD = 1000.0


class Profile(NamedTuple):
    grid: tuple[Any, ...]  # The automatic one.
    bounds: tuple[float, float] | None = None  # The 10% and 90% quantiles of a number.


def _quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """R's usual quantiles, in which each value takes up a stretch as long as its weight."""
    if np.ptp(weights) == 0:
        return np.quantile(values, _QUANTILES)
    order, shares = np.argsort(values, kind="stable"), np.array(_QUANTILES)
    reached, places = np.append(0, np.cumsum(weights[order])), np.arange(len(values) + 1)
    place = np.interp(shares * reached[-1], reached, places) - shares
    return np.interp(place, places[:-1], values[order])


def _numeric_profile(values: np.ndarray, weights: np.ndarray) -> Profile:
    quantiles = _quantiles(values, weights)
    bounds = (float(quantiles[0]), float(quantiles[-1]))
    if (quantiles[1:] > quantiles[:-1]).all():
        return Profile(tuple(quantiles.tolist()), bounds)
    distinct, which = np.unique(values, return_inverse=True)
    counts = np.bincount(which, weights)
    # With ties, keep to values that occur. The outer ones still reach the bounds.
    places = np.searchsorted(distinct, quantiles).clip(max=len(distinct) - 1)
    places[0] -= distinct[places[0]] > quantiles[0]
    counts[places] = np.inf
    chosen = np.argsort(-counts, kind="stable")[: len(_QUANTILES)]
    return Profile(tuple(distinct[np.sort(chosen)].tolist()), bounds)


def profile_variables(training: Training, names: list[Any]) -> dict[Any, Profile]:
    design, frame, profiles = training.design, None, {}
    variables = {variable.name: variable for variable in design.variables}
    plain = {column.name: j for j, column in enumerate(design.columns) if not column.is_dummy}
    is_imputed = training.na_action == "impute_meanmode" and len(training.source.altered) > 0
    for name in names:
        variable = variables[name]
        if variable.levels is not None:
            profiles[name] = Profile(variable.levels)
            continue
        if not is_imputed and name in plain and design.columns[plain[name]].variables == (name,):
            values = training.x[:, plain[name]]
        else:  # The matrix lacks its observed values.
            frame = training.frame(imputed=False) if frame is None else frame
            values = frame[name].to_numpy(float)
        is_known = ~np.isnan(values)
        values, weights = values[is_known], training.weights[is_known]
        if variable.kind == "logical":
            profiles[name] = Profile(tuple(np.unique(values).astype(bool).tolist()))
        elif str(name) in design.parsed.discrete_names:
            profiles[name] = Profile(tuple(np.unique(values).tolist()))
        else:
            profiles[name] = _numeric_profile(values, weights)
    return profiles


def centre_and_spread(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Give each column's weighted mean and standard deviation, without wild or missing values."""
    n_known, columns = (~np.isnan(x)).sum(axis=0), np.arange(x.shape[1])
    low, high = np.sort(x, axis=0)[[n_known // 20, n_known - 1 - n_known // 20], columns]
    reach = np.where(high > low, _WILD * (high - low), np.inf)
    tame = weights[:, None] * ((x >= low - reach) & (x <= high + reach))
    tame[:, n_known == 0] = 1.0  # As in a fold, or in a product whose parts are never both known.
    x = np.nan_to_num(x)
    centre = np.average(x, axis=0, weights=tame)
    spread = np.sqrt(np.average((x - centre) ** 2, axis=0, weights=tame))
    return centre, np.where(spread > 0, spread, 1.0)
