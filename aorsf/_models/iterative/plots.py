"""The pictures of an iterative forest: its interactions, and one's response surface."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from aorsf._design import ROUTE, Classes, Design, Numeric, join_outcome
from aorsf._display import style
from aorsf._models.forest import reading
from aorsf._models.iterative import surfaces
from aorsf._runtime.arguments import choice, number, public, whole_number

_LABELS = {
    "cpe": "Class prevalence enrichment (cpe)",
    "fsd": "Feature selection dependence (fsd)",
    "mip": "Increase in precision (mip)",
    "prevalence": "Prevalence",
    "precision": "Precision",
    "stability": "Stability",
}


@public
def interactions(result: Any, metric: str = "cpe", n: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw an iterative forest's interactions as dots, filled where stability reaches 0.5.

    Parameters
    ----------
    result : IterativeForest or DataFrame
        A fit from `irf`, or its ``interaction`` table.
    metric : {"cpe", "fsd", "mip", "prevalence", "precision", "stability"}
        What to draw and rank by. Infinite values are arrowheads at the edge.
    n : int
        The most interactions to show.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from aorsf import irf, penguins, plot
    >>> fit = irf(penguins, "sex ~ .", n_iter=2, ntree=50, int_return=2, seed=1)
    >>> plot.interactions(fit, "precision").get_xlabel()
    'Precision'
    """
    table = result if isinstance(result, pd.DataFrame) else getattr(result, "interaction", result)
    if table is None:
        raise ValueError("This fit did not search for interactions; give irf() an int_return.")
    style.check_frame(table, ("int", choice("metric", metric, _LABELS), "stability"), "irf()")
    shown = table.sort_values(metric, ascending=False, kind="stable").head(whole_number("n", n, 1))
    owns_figure = ax is None
    ax = style.axes(ax, (6.4, 1.4 + 0.24 * len(shown)))
    values, is_stable = shown[metric].to_numpy(), shown["stability"].to_numpy() >= 0.5
    entries = []
    for label, rows, fill in (("0.5 or more", is_stable, None), ("Under 0.5", ~is_stable, "white")):
        looks: dict[str, Any] = {"color": style.BLUE, "markerfacecolor": fill, "linestyle": ""}
        finite = np.flatnonzero(rows & np.isfinite(values))
        entries.append((ax.plot(values[finite], finite, marker="o", **looks)[0], label))
        for edge, marker, infinity in ((0, "<", -np.inf), (1, ">", np.inf)):
            if len(places := np.flatnonzero(rows & (values == infinity))):
                at_edge: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "clip_on": False}
                ax.plot([edge] * len(places), places, marker=marker, **at_edge, **looks)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.set_yticks(range(len(shown)), [style.text(name) for name in shown["int"]])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.grid(axis="y", linestyle=":")
    ax.set_xlabel(_LABELS[metric])
    # Among the rows, the legend's dots would read as data.
    style.legend(ax, entries, "Stability", outside=owns_figure)
    return ax


def _response(design: Design, x: Any, y: Any, class_: Any) -> tuple[np.ndarray, str]:
    """Give numbers to average, and what their mean is called."""
    join_outcome(x, y)  # Checks that the rows match.
    values, coding = pd.Series(np.ravel(y)), design.outcome_coding
    if values.isna().any():
        raise ValueError("y has missing values; drop those rows.")
    if coding.tree_type == Numeric.tree_type:
        return values.to_numpy(float), "Mean outcome"
    assert coding.tree_type == Classes.tree_type
    levels = list(coding.levels)
    class_ = levels[min(1, len(levels) - 1)] if class_ is None else class_
    if class_ not in levels or not values.isin(levels).all():
        raise ValueError(f"y and class_ must hold the forest's classes, {levels}.")
    return (values == class_).to_numpy(float), f"Share in class {class_}"


def _levels(design: Design, column: int) -> dict[int, str]:
    """Name a factor's codes."""
    part, *others = design.columns[column].parts
    levels = None if others else design.atom_levels[part.atom]
    return dict(enumerate(map(style.text, levels or ()), int(part.coding == "codes")))


def _side(design: Design, column: int, cut: float, is_high: bool) -> str:
    name = style.text(design.columns[column].name)
    if levels := _levels(design, column):
        return f"{name}: {', '.join(v for code, v in levels.items() if (code > cut) == is_high)}"
    return f"{name} {'>' if is_high else '≤'} {cut:.4g}"


def _edges(grid: np.ndarray, is_factor: bool) -> np.ndarray:
    margin = 0.5 if is_factor or len(grid) < 3 else 0.0
    return np.concatenate([grid[:1] - margin, (grid[1:] + grid[:-1]) / 2, grid[-1:] + margin])


@public
def plot_int(
    x: Any,
    y: Any,
    int: Any,
    read_forest: Any,
    qcut: float = 0.5,
    grid_size: int = 50,
    min_nd: int = 5,
    min_surface: int = 100,
    *,
    class_: Any = None,
    ax: Any = None,
) -> Any:
    """Draw the mean outcome over an interaction of two to four predictors.

    Each tree's largest leaf that uses them all cuts the first two into quadrants. The surface
    averages the quadrants' means over the trees. Further predictors divide the rows into panels.

    Parameters
    ----------
    x, y
        The rows to average, such as test rows.
    int : str or list
        A name from the ``interaction`` table, or a list of predictors. Signs are ignored.
    read_forest : ForestLeaves, IterativeForest or RandomForest
        What `read_forest` returned, or a forest to read.
    qcut : float
        The quantile of a further predictor's cuts that divides its panels.
    grid_size : int
        The steps along each axis, at quantiles of `x`.
    min_nd : int
        The fewest rows in a leaf that is used.
    min_surface : int
        The fewest rows in a panel that is drawn.
    class_ : optional
        The class whose share is drawn; by default the second.
    ax : Axes or a list of them, optional
        Where to draw.

    Returns
    -------
    Axes, or an array of them

    Examples
    --------
    >>> from aorsf import irf, penguins, plot_int
    >>> fit = irf(penguins, "sex ~ .", n_iter=2, ntree=50, seed=1)
    >>> plot_int(penguins, penguins["sex"], "bill_depth_mm+_body_mass_g+", fit).get_xlabel()
    'bill_depth_mm'
    """
    is_read = isinstance(read_forest, reading.ForestLeaves)
    rows = x if getattr(read_forest, "training", None) is None else None
    leaves = read_forest if is_read else reading.read_forest(read_forest, rows)
    design, columns = leaves.design, surfaces.read_interaction(int, leaves)
    coded, (response, label) = (
        design.encode(x, ROUTE).x[:, columns],
        _response(design, x, y, class_),
    )
    if not (is_known := ~np.isnan(coded).any(axis=1)).any():
        raise ValueError("No row of x has a value for all these predictors.")
    coded, response = coded[is_known], response[is_known]  # A gap has no place on the axes.
    cuts = surfaces.largest_cuts(leaves, columns, whole_number("min_nd", min_nd, 1))
    shares = np.linspace(0, 1, whole_number("grid_size", grid_size, 1) + 1)
    grid = [np.unique(np.quantile(coded[:, k], shares, method="nearest")) for k in (0, 1)]
    further = np.quantile(cuts.thresholds[:, 2:], number("qcut", qcut, 0, 1), axis=0)
    least, drawn = whole_number("min_surface", min_surface, 1), {}
    for sides in product((False, True), repeat=len(further)):
        rows = ((coded[:, 2:] > further) == sides).all(axis=1)
        if rows.sum() >= least:
            parts = [_side(design, *one) for one in zip(columns[2:], further, sides, strict=True)]
            drawn["\n".join(parts)] = surfaces.surface(coded[rows], response[rows], cuts, grid)
    if not drawn:
        raise ValueError(f"No panel has min_surface={least} rows; lower it, or pass more rows.")
    panels, values = style.panels(ax, len(drawn), (5.6, 4.4)), list(drawn.values())
    looks: dict[str, Any] = {"vmin": np.nanmin(values), "vmax": np.nanmax(values)}
    levels = [_levels(design, column) for column in columns[:2]]
    edges = [_edges(points, bool(names)) for points, names in zip(grid, levels, strict=True)]
    for panel, (title, heights) in zip(panels, drawn.items(), strict=True):
        mesh = panel.pcolormesh(*edges, heights.T, cmap=style.SEQUENTIAL, **looks)
        panel.set_title(title, fontsize="medium")
        for axis, column, names in zip((panel.xaxis, panel.yaxis), columns, levels, strict=False):
            axis.set_label_text(style.text(design.columns[column].name))
            if names:
                axis.set_ticks(list(names), list(names.values()))
    panels[0].figure.colorbar(mesh, ax=panels, label=style.text(label))
    return panels[0] if len(panels) == 1 else np.array(panels)
