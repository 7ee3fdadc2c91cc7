"""A model's predictions over two of its predictors."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize, to_rgb

from aorsf._base.model import Model, training_of, trees_of
from aorsf._base.predicting.readout import choose_readout
from aorsf._design import Classes, Numeric, Outcome, Survival
from aorsf._display import style
from aorsf._display.legends import legend
from aorsf._explain.held_predictors import predict_with_others_held
from aorsf._explain.nodes import risk_label
from aorsf._runtime.arguments import flag, nearest, public, whole_number
from aorsf._validation.held_out import follows_paths


def _check_predictors(fit: Model, x: Hashable, y: Hashable) -> None:
    variables = {variable.name: variable for variable in fit.design.variables}
    for name in (x, y):
        if name not in variables:
            raise ValueError(f"The model has no predictor {name!r}.{nearest(name, variables)}")
        if variables[name].levels is not None:
            raise ValueError(f"x and y must be numeric, and {name!r} is a factor; use plot.pd.")
    if x == y:
        raise ValueError(f"x and y must be two predictors, but both are {x!r}.")


def _span(values: np.ndarray, resolution: int) -> np.ndarray:
    """Cover the values with a margin, but keep their sign, which a log or a root may need."""
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.03 * (high - low) or 0.5
    return np.linspace(
        max(low - margin, low / 2 if low >= 0 else -np.inf), high + margin, resolution
    )


def _tree_predictions(
    fit: Any, grid: pd.DataFrame, tree: int, max_depth: int | None, pred_horizon: Any
) -> tuple[pd.Series, str]:
    nodes = fit.tree(tree, pred_horizon=pred_horizon)
    fit = fit.with_all_trees()
    leaves = predict_with_others_held(fit, grid, choose_readout(fit, "leaf"), range(tree, tree + 1))
    reached = nodes.index.get_indexer(leaves[0])
    if max_depth is not None:
        depth = nodes["depth"].to_numpy(int)
        parent = nodes.index.get_indexer(nodes["parent"].fillna(0).to_numpy(int))
        while (is_deep := depth[reached] > max_depth).any():
            reached = np.where(is_deep, parent[reached], reached)
    return nodes["prediction"].iloc[reached], nodes.attrs["prediction"]


def _model_predictions(fit: Model, grid: pd.DataFrame, pred_horizon: Any) -> tuple[pd.Series, str]:
    readout = choose_readout(fit, fit.kind.shown_type, pred_horizon)
    values = predict_with_others_held(fit, grid, readout)
    if values.ndim == 1:
        return values, ""
    return values.iloc[:, 0], risk_label(fit, values.columns[0])


def _draw_classes(
    ax: Axes, mesh: list[np.ndarray], values: pd.Series, outcome: Classes, points: np.ndarray
) -> list[tuple[Any, object]]:
    palette = style.colors(len(outcome.levels))
    tints = ListedColormap([0.72 + 0.28 * np.array(to_rgb(color)) for color in palette])
    codes = pd.Categorical(values, outcome.levels).codes.reshape(mesh[0].shape)
    ax.pcolormesh(*mesh, codes, cmap=tints, vmin=-0.5, vmax=len(palette) - 0.5, rasterized=True)
    entries: list[tuple[Any, object]] = []
    for k, (level, color) in enumerate(zip(outcome.levels, palette, strict=True)):
        x, y = points[outcome.codes[: len(points)] == k].T
        marker = style.MARKERS[k % len(style.MARKERS)]
        dots = ax.scatter(x, y, s=26, color=color, marker=marker, edgecolor="white", linewidth=0.4)
        entries.append((dots, level))
    return entries


def _draw_numbers(
    ax: Axes,
    mesh: list[np.ndarray],
    values: pd.Series,
    outcome: Outcome,
    points: np.ndarray,
    label: str,
) -> None:
    surface = values.to_numpy(float).reshape(mesh[0].shape)
    observed = outcome.values[: len(points)] if isinstance(outcome, Numeric) else np.empty(0)
    everything = np.append(surface, observed)
    scale: dict[str, Any] = {
        "cmap": style.SEQUENTIAL,
        "norm": Normalize(everything.min(), everything.max()),
    }
    image = ax.pcolormesh(*mesh, surface, rasterized=True, **scale)
    ax.figure.colorbar(image, ax=ax, label=label)
    if len(observed):
        x, y = points.T
        ax.scatter(x, y, c=observed, s=22, edgecolor="white", linewidth=0.6, **scale)


def _mark_events(
    ax: Axes, fit: Model, outcome: Survival, points: np.ndarray
) -> list[tuple[Any, object]]:
    causes, cause = fit.response.causes, fit.response.cause
    is_censored, is_cause = outcome.status == 0, outcome.status == cause + 1
    kinds = [("No event" if follows_paths(fit) else "Censored", is_censored, "white", "o")]
    if causes:
        kinds.append(("Another cause", ~is_censored & ~is_cause, style.VERMILION, "^"))
    kinds.append((causes[cause] if causes else "Event", is_cause, "black", "o"))
    entries: list[tuple[Any, object]] = []
    for label, members, color, marker in kinds:
        (x, y), edge = points[members].T, "black" if color == "white" else "white"
        dots = ax.scatter(x, y, s=20, color=color, marker=marker, edgecolor=edge, lw=0.6)
        entries.append((dots, label))
    return entries


@public
def decision_surface(
    fit: Model,
    x: Hashable,
    y: Hashable,
    *,
    tree: int | None = None,
    max_depth: int | None = None,
    pred_horizon: Any = None,
    cause: Any = None,
    points: bool = True,
    resolution: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """Draw the predicted class, mean or risk over two numeric predictors.

    Other predictors are held at their mean or their commonest level.

    Parameters
    ----------
    fit : model
        A fitted model that holds its training data.
    x, y : str
        The predictors on the two axes.
    tree : int, optional
        Draw only this tree, counted from 0.
    max_depth : int, optional
        Stop that tree after so many splits; 1 shows its first split.
    pred_horizon : number or timedelta, optional
        The time of the risk; by default the fit's first horizon.
    cause : optional
        With competing risks, whose cumulative incidence the risk is; by default the fit's.
    points : bool
        Whether to add the training rows, marked by their outcome.
    resolution : int
        The number of grid points along each axis.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, penguins, plot
    >>> fit = orsf(penguins, "species ~ bill_length_mm + flipper_length_mm", n_tree=5)
    >>> ax = plot.decision_surface(fit, "bill_length_mm", "flipper_length_mm", tree=0, max_depth=1)
    >>> ax.get_title()
    'Tree 0, to depth 1'
    """
    trees_of(fit)
    fit, training = fit.for_cause(cause), training_of(fit, "A decision surface")
    _check_predictors(fit, x, y)
    resolution = whole_number("resolution", resolution, 2, 2000)
    if np.size(pred_horizon) > 1:
        raise ValueError(f"pred_horizon must be a single time, not {pred_horizon!r}.")
    if max_depth is not None:
        max_depth = whole_number("max_depth", max_depth, 0)
        if tree is None:
            raise ValueError("max_depth applies to a single tree; pass tree=0 as well.")
    observed = training.frame()[[x, y]].to_numpy(float)
    mesh = list(np.meshgrid(*(_span(values, resolution) for values in observed.T)))
    grid = pd.DataFrame({x: mesh[0].ravel(), y: mesh[1].ravel()})
    if tree is None:
        values, label = _model_predictions(fit, grid, pred_horizon)
    else:
        tree = whole_number("tree", tree, 0)
        values, label = _tree_predictions(fit, grid, tree, max_depth, pred_horizon)
    shown, outcome = observed if flag("points", points) else observed[:0], training.outcome
    is_new, ax = ax is None, style.axes(ax, (7.2, 4.8))
    captions = fit.design.captions
    ax.set_xlabel(style.text(style.caption(x, captions)))
    ax.set_ylabel(style.text(style.caption(y, captions)))
    if tree is not None:
        depth = "" if max_depth is None else f", to depth {max_depth}"
        ax.set_title(f"Tree {tree}{depth}", fontsize="medium")
    if tree is not None and fit.link():  # Steps are not on the outcome's scale.
        _draw_numbers(ax, mesh, values, outcome, shown[:0], style.text(label))
        ax.scatter(shown[:, 0], shown[:, 1], s=14, color="white", edgecolor="black", linewidth=0.6)
    elif isinstance(outcome, Classes):
        entries = _draw_classes(ax, mesh, values, outcome, shown)
        legend(ax, entries, style.caption(outcome.name, captions) or "Class", outside=is_new)
    else:
        if isinstance(outcome, Numeric):
            name = style.caption(outcome.name, captions)
            label = f"Predicted {name}" + (" (points: observed)" if points else "")
        _draw_numbers(ax, mesh, values, outcome, shown, style.text(label))
        if isinstance(outcome, Survival) and points:
            legend(ax, _mark_events(ax, fit, outcome, shown))
    return ax
