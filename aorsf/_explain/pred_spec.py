"""Turn a `pred_spec` into grids of points."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, profiles_of
from aorsf._base.profiles import Profile
from aorsf._design import Variable, as_days, as_frame
from aorsf._runtime.arguments import listing, nearest, whole_number


@dataclass(frozen=True)
class AutoSpec:
    """The result of `pred_spec_auto`."""

    variables: tuple[Any, ...]
    n_points: int | None = None


def pred_spec_auto(*variables: Any, n_points: int | None = None) -> AutoSpec:
    """Name variables whose grid is to come from the training data.

    A number gets its 10, 25, 50, 75 and 90% quantiles, which count the fit's weights. Where
    some of those coincide, its commonest other values make up the five. A factor gets all its
    levels.

    Parameters
    ----------
    *variables
        Their names.
    n_points : int, optional
        For a smooth curve, so many evenly spaced values over the 10 to 90% range instead.

    Returns
    -------
    object
        A `pred_spec` for the dependence and ICE functions.

    Examples
    --------
    >>> from aorsf import orsf, penguins, pred_spec_auto
    >>> fit = orsf(penguins, "body_mass_g ~ .", n_tree=50)
    >>> fit.orsf_pd_oob(pred_spec_auto("bill_depth_mm"))["bill_depth_mm"].tolist()
    [14.32, 15.6, 17.3, 18.7, 19.5]
    """
    count = None if n_points is None else whole_number("n_points", n_points, 2, 10_000)
    is_list = len(variables) == 1 and pd.api.types.is_list_like(variables[0])
    return AutoSpec(tuple(variables[0]) if is_list else variables, count)


def find_variables(fit: Model, names: Iterable[Any], argument: str) -> list[Variable]:
    known = {str(variable.name): variable for variable in fit.design.variables}
    names = [str(name) for name in names]
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"{argument} names {listing(unknown)}, which the model does not use as a predictor."
            f"{nearest(unknown[0], known)}"
        )
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{argument} must name at least one predictor, and none twice.")
    return [known[name] for name in names]


def _typed(fit: Model, variable: Variable, values: Any) -> Any:
    """Check a variable's values, and give a factor's as the training levels that they mean."""
    values = pd.Series(values if pd.api.types.is_list_like(values) else [values])
    if values.empty:
        raise ValueError(f"pred_spec has no values for {variable.name!r}.")
    coded = fit.design.conform_column(variable.name, values)
    if variable.levels is not None:
        return pd.Categorical.from_codes(coded.astype(int), list(variable.levels), variable.ordered)
    if variable.kind == "logical":
        if not np.isin(coded, (0, 1)).all():
            raise ValueError(f"pred_spec must give True or False for {variable.name!r}.")
        return coded > 0
    return values.to_numpy() if values.dtype.kind in "ium" else coded


def _check_bounds(fit: Model, spec: dict[Any, Any]) -> None:
    for name, profile in profiles_of(fit, list(spec)).items():
        if profile.bounds is not None:
            low, high = profile.bounds
            values, slack = as_days(spec[name]), 1e-9 * (high - low)
            if len(outside := values[(values < low - slack) | (values > high + slack)]):
                raise ValueError(
                    f"pred_spec has values of {name!r} outside the 10 to 90% range of the "
                    f"training data, {low:g} to {high:g}: {listing(np.unique(outside).tolist())}. "
                    "Pass boundary_checks=False to use them anyway."
                )


def _spaced(profile: Profile, n_points: int | None) -> np.ndarray:
    """A count keeps to whole numbers, and a variable of few values to those."""
    usual = np.array(profile.grid)
    if n_points is None or profile.bounds is None or len(usual) < 5:
        return usual
    low, high = profile.bounds
    if (usual % 1 == 0).all() and 4 <= high - low < n_points:
        return np.arange(np.ceil(low), np.floor(high) + 1)
    return np.linspace(low, high, n_points) if high > low else usual


def automatic_values(
    fit: Model, variables: list[Variable], n_points: int | None = None
) -> dict[Any, Any]:
    profiles = profiles_of(fit, [variable.name for variable in variables])
    return {
        variable.name: _spaced(profiles[variable.name], n_points)
        if variable.levels is None
        else pd.Categorical(variable.levels, list(variable.levels), variable.ordered)
        for variable in variables
    }


def read_spec(fit: Model, pred_spec: Any, boundary_checks: bool) -> tuple[dict[Any, Any], bool]:
    """Give each variable's values, and whether they are already the rows of a grid."""
    if isinstance(pred_spec, str | list | tuple):
        pred_spec = pred_spec_auto(pred_spec)
    if isinstance(pred_spec, AutoSpec):
        variables = find_variables(fit, pred_spec.variables, "pred_spec")
        return automatic_values(fit, variables, pred_spec.n_points), False
    is_table = not isinstance(pred_spec, Mapping)
    columns = dict(as_frame(pred_spec, "pred_spec").items()) if is_table else pred_spec
    variables = find_variables(
        fit, as_frame(pred_spec).columns if is_table else columns, "pred_spec"
    )
    spec = {
        variable.name: _typed(fit, variable, values)
        for variable, values in zip(variables, columns.values(), strict=True)
    }
    if boundary_checks:
        _check_bounds(fit, spec)
    return spec, is_table


def every_combination(spec: dict[Any, Any]) -> pd.DataFrame:
    """The first variable changes fastest, as in R's expand.grid."""
    sizes = [len(values) for values in spec.values()]
    places = np.unravel_index(np.arange(math.prod(sizes)), sizes, order="F")
    columns = {name: values[at] for (name, values), at in zip(spec.items(), places, strict=True)}
    return pd.DataFrame(columns, copy=False)
