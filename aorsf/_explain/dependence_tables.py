"""Read a request for dependence or ICE, and lay out its table."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._base.model import Model, bags_of, training_of
from aorsf._base.predicting.medians import MEDIAN
from aorsf._base.predicting.readout import Readout, choose_readout, readout_like
from aorsf._base.uncertainty.halves import sampling_spread, scale_of
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._design import ROUTE, as_days, as_frame
from aorsf._design.data.captions import with_captions
from aorsf._explain.grid import Population, Reduction, predict_on_grids, summarise
from aorsf._explain.pred_spec import every_combination, read_spec
from aorsf._runtime.arguments import check_level, check_memory, flag, number

_LABELS = ("class", "leaf", MEDIAN)


def training_rows(fit: Model, selection: int) -> Population:
    if selection == OUT_OF_BAG:
        bags_of(fit, "Out-of-bag dependence")
    training = training_of(fit, "Dependence without new_data")
    return Population(
        training.x,
        fit.index,
        selection,
        functools.cache(lambda: training.frame(imputed=False)),
        True,
    )


def own_rows(fit: Model) -> Population:
    """Take a forest's rows out of bag, and any other model's as they are."""
    return training_rows(fit, OUT_OF_BAG if fit.is_bagged else ALL_ROWS)


def new_rows(fit: Model, new_data: Any, na_action: str | None) -> Population:
    na_action = (
        fit.na_action if na_action is None and fit.na_action == ROUTE else na_action or "fail"
    )
    fit.checked_na_action(na_action)
    rows = fit.design.encode(
        new_data, "pass" if na_action == "omit" else na_action, fit.offer_of_route
    )
    if len(rows.x) == 0:
        raise ValueError("new_data has no complete rows to predict.")
    kept = slice(None) if rows.complete is None else rows.complete
    return Population(rows.x, rows.index[kept], ALL_ROWS, lambda: as_frame(new_data).iloc[kept])


def numeric_type(fit: Model, pred_type: Any) -> Any:
    if pred_type in _LABELS:
        raise ValueError(f"pred_type {pred_type!r} cannot be averaged; leave pred_type out.")
    usual = None if fit.usual_pred_type in _LABELS else fit.usual_pred_type
    return usual if pred_type is None else pred_type


def output_column(readout: Readout, repeats: int) -> dict[str, Any]:
    """Label each horizon or class, `repeats` times over."""
    n_columns = 0 if readout.columns is None else len(readout.columns)
    return readout.output_column(np.arange(n_columns).repeat(repeats))


class Request(NamedTuple):
    """The arguments that dependence and ICE share."""

    pred_spec: Any
    pred_horizon: Any
    pred_type: str | None
    expand_grid: bool
    boundary_checks: bool


class _Layout:
    def __init__(self, fit: Model, request: Request, n_kept: int) -> None:
        """`n_kept` is the result's rows for each grid point and output."""
        self.captions = fit.design.captions
        checks = flag("boundary_checks", request.boundary_checks)
        pred_type = numeric_type(fit, request.pred_type)
        readout = self.readout = choose_readout(fit, pred_type, request.pred_horizon, checks)
        spec, is_table = read_spec(fit, request.pred_spec, checks)
        expands = flag("expand_grid", request.expand_grid)
        is_table = is_table and expands
        sizes = [len(values) for values in spec.values()]
        n_points = sizes[0] if is_table else math.prod(sizes) if expands else sum(sizes)
        n_rows = n_points * n_kept * (1 if readout.columns is None else len(readout.columns))
        asked = f"A grid of {n_points:,} points, for a result of {n_rows:,} rows,"
        check_memory(2 * n_rows * (len(spec) + 5), asked, "Use fewer values in pred_spec.")
        if expands:
            self.grids = [pd.DataFrame(spec) if is_table else every_combination(spec)]
        else:
            self.grids = [pd.DataFrame({name: values}) for name, values in spec.items()]
        self.points = self.grids[0] if expands else _one_at_a_time(spec)  # As they are shown.

    def values(self, fit: Model, population: Population, reduce: Reduction) -> Floats:
        results = predict_on_grids(fit, population, self.grids, self.readout, reduce)
        return np.concatenate(results, axis=1)

    def frame(self, point: np.ndarray, before: dict[str, Any], after: dict[str, Any]) -> Any:
        """Put the grid's columns in the middle; a variable named like another column gets `_`."""
        variables = {}
        for name, values in self.points.items():
            while name in before or name in after or name in variables:
                name = f"{name}_"
            variables[name] = values.array.take(point)
        result = pd.DataFrame(before | variables | after, copy=False)
        is_grid = self.points is self.grids[0]
        names = list(variables) if is_grid else [grid.columns[0] for grid in self.grids]
        result.attrs.update(pred_type=self.readout.pred_type, variables=names)
        result.columns.name = self.readout.pred_type
        return with_captions(result, self.captions)


def _one_at_a_time(spec: dict[Any, Any]) -> pd.DataFrame:
    rows = []
    for name, values in spec.items():
        if isinstance(values, pd.Categorical) or values.dtype.kind == "b":
            rows += [(name, math.nan, level) for level in values.tolist()]
        else:
            rows += [(name, value, None) for value in as_days(values)]
    return pd.DataFrame(rows, columns=["variable", "value", "level"], dtype=object).astype(
        {"value": float}
    )


def dependence_table(
    fit: Model,
    population: Population,
    request: Request,
    prob_values: Any,
    prob_labels: Any,
    conf_level: float | None = None,
) -> pd.DataFrame:
    shares = [number("prob_values", share, 0, 1) for share in np.ravel(prob_values)]
    labels = ["mean", *np.ravel(prob_labels).tolist()]
    if len(labels) != len(shares) + 1 or len({*labels, "class", "pred_horizon"}) < len(labels) + 2:
        raise ValueError(
            f"prob_labels must give a distinct new name to each of the {len(shares)} prob_values."
        )
    layout = _Layout(fit, request, 1)
    values = layout.values(fit, population, summarise(np.array(shares)))
    n_outputs, n_points, _ = values.shape
    summaries = dict(zip(labels, values.reshape(-1, len(labels)).T, strict=True))
    if conf_level is not None:
        level, readout = check_level("conf_level", conf_level), layout.readout

        def means(part: Model, mask: np.ndarray) -> Floats:
            rows, like = population.for_part(part, mask), readout_like(readout, part)
            results = predict_on_grids(part, rows, layout.grids, like, summarise(np.empty(0)))
            return np.concatenate(results, axis=1).ravel()

        spread = sampling_spread(fit, means, scale_of(readout.pred_type))
        summaries |= spread.columns(
            summaries["mean"], level, np.resize(readout.ceilings, n_outputs).repeat(n_points)
        )
    point = np.tile(np.arange(n_points), n_outputs)
    return layout.frame(point, output_column(layout.readout, n_points), summaries)


def ice_table(fit: Model, population: Population, request: Request) -> pd.DataFrame:
    layout = _Layout(fit, request, len(population.x))
    values = layout.values(fit, population, lambda by_row: by_row)
    n_outputs, n_points, n_rows = values.shape
    point = np.tile(np.arange(n_points).repeat(n_rows), n_outputs)
    labels = population.index.to_flat_index().take(np.tile(np.arange(n_rows), n_outputs * n_points))
    identity = {"id_variable": point, "id_row": labels}
    outputs = output_column(layout.readout, n_points * n_rows)
    return layout.frame(point, identity | outputs, {"pred": values.ravel()})
