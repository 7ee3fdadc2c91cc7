"""The pictures of an iterative forest: its interactions, and one's response surface."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from aorsf._design import ROUTE, Classes, Design, Numeric, join_outcome
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._models.forest import reading
from aorsf._models.iterative import surfaces
from aorsf._runtime.arguments import choice, number, public, whole_number

_TIMES = " \N{MULTIPLICATION SIGN} "
_LABELS = {
    "cpe": "Class prevalence enrichment (cpe)",
    "fsd": "Feature selection dependence (fsd)",
    "mip": "Increase in precision (mip)",
    "prevalence": "Prevalence",
    "precision": "Precision",
    "stability": "Stability",
}


def _pair_names(table: pd.DataFrame) -> list[Any]:
    """Name the rows of `orsf_vint`, by the variables' labels if they have any."""
    names, captions = table["interaction"].tolist(), style.captions_of(table)
    if captions and "pd_values" in table:
        pairs = (values.columns[:2] for values in table["pd_values"])
        names = [_TIMES.join(str(style.caption(one, captions)) for one in pair) for pair in pairs]
    if "class" in table and table["class"].nunique() > 1:
        names = [f"{name} ({level})" for name, level in zip(names, table["class"], strict=True)]
    return names


def _draw_dots(
    layer: Layer, values: np.ndarray, places: np.ndarray, is_stable: np.ndarray | None
) -> None:
    ax, (color,), marks = layer.ax, layer.colors(1), []
    kinds: list[tuple[str, Any, str | None]] = [("", True, None)]
    if is_stable is not None:
        kinds = [("0.5 or more", is_stable, None), ("Under 0.5", ~is_stable, "white")]
    for name, rows, fill in kinds:
        looks: dict[str, Any] = {"color": color, "markerfacecolor": fill, "linestyle": ""}
        finite = rows & np.isfinite(values)
        marks += ax.plot(values[finite], places[finite], marker="o", **looks)
        layer.add(marks[-1], name)
        for edge, marker, infinity in ((0, "<", -np.inf), (1, ">", np.inf)):
            if len(ends := places[rows & (values == infinity)]):
                at_edge: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "clip_on": False}
                marks += ax.plot([edge] * len(ends), ends, marker=marker, **at_edge, **looks)
    layer.share_slots(marks, axis=1)


@public
def interactions(
    result: Any,
    metric: str | None = None,
    n: int = 20,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw interactions as dots, the strongest on top.

    An iterative forest's are filled where their stability reaches 0.5.

    Parameters
    ----------
    result : DataFrame or IterativeForest
        The result of `orsf_vint`; or a fit from `irf`, or its ``interaction`` table.
    metric : {"cpe", "fsd", "mip", "prevalence", "precision", "stability"}, optional
        For an iterative forest, what to draw and rank by; by default ``"cpe"``. Infinite values
        are arrowheads at the edge. `orsf_vint` has only its ``"score"``.
    n : int
        The most interactions to show.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes, optional
        Where to draw. Dots go beside any that are there, in a new colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import irf, orsf, penguins, plot
    >>> fit = irf(penguins, "sex ~ .", n_iter=2, ntree=50, int_return=2, seed=1)
    >>> plot.interactions(fit, "precision").get_xlabel()
    'Precision'
    >>> fit = orsf(penguins, "body_mass_g ~ species + sex + flipper_length_mm", n_tree=50)
    >>> plot.interactions(fit.orsf_vint()).get_xlabel()
    'Interaction score'
    """
    table = result if isinstance(result, pd.DataFrame) else getattr(result, "interaction", result)
    if table is None:
        raise ValueError("This fit did not search for interactions; give irf() an int_return.")
    is_pairs = isinstance(table, pd.DataFrame) and "interaction" in table
    known = {"score": "Interaction score"} if is_pairs else _LABELS
    metric = next(iter(known)) if metric is None else choice("metric", metric, known)
    needed = (metric,) if is_pairs else ("int", metric, "stability")
    style.check_frame(table, needed, "orsf_vint() or irf()")
    table, n = table.sort_values(metric, ascending=False, kind="stable"), whole_number("n", n, 1)
    owns_figure, ax = ax is None, style.axes(ax, (6.4, 1.4 + 0.24 * min(n, len(table))))
    layer, names = Layer(ax, label), _pair_names(table) if is_pairs else table["int"].tolist()
    rows = layer.choose_rows(names, n)
    is_stable = None if is_pairs else table["stability"].to_numpy()[rows] >= 0.5
    places = layer.places(names[k] for k in rows)
    _draw_dots(layer, table[metric].to_numpy(float)[rows], places, is_stable)
    layer.name_rows()
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.grid(axis="y", linestyle=":")
    ax.set_xlabel(known[metric])
    # Among the rows, the legend's dots would read as data.
    layer.legend(None if is_pairs else "Stability", outside=owns_figure)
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


def _name(design: Design, column: int) -> str:
    return style.text(style.caption(design.columns[column].name, design.captions))


def _side(design: Design, column: int, cut: float, is_high: bool) -> str:
    name = _name(design, column)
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
            axis.set_label_text(_name(design, column))
            if names:
                axis.set_ticks(list(names), list(names.values()))
    panels[0].figure.colorbar(mesh, ax=panels, label=style.text(label))
    return panels[0] if len(panels) == 1 else np.array(panels)
