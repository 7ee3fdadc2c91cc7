"""Plots of Shapley values."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from aorsf._display import style
from aorsf._explain.shapley.result import Shapley, as_numbers, one_output, quantity_of
from aorsf._runtime.arguments import listing, public, whole_number

_N_BINS = 80
_MOST_POINTS = 2000


def _place_of(why: Shapley, row: Any) -> int:
    labels = why.values.index.to_flat_index()
    if row is None and len(labels) == 1:
        return 0
    places = [place for place, label in enumerate(labels) if row is not None and label == row]
    if len(places) != 1:
        raise ValueError(
            f"row must be the label of one explained row, not {row!r}. They are {listing(labels)}."
        )
    return places[0]


def _name(why: Shapley, column: int) -> Any:
    return style.caption(why.data.columns[column], style.captions_of(why.data))


def _with_value(name: Any, value: Any) -> str:
    shown = "missing" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else value
    return style.text(f"{name} = {shown}")


@public
def waterfall(
    why: Shapley, row: Any = None, n_variables: int = 10, *, ax: Axes | None = None
) -> Axes:
    """Draw how one row's variables take the average prediction to its own.

    Parameters
    ----------
    why : Shapley
        The result of `shapley`, for one horizon or class.
    row : label, optional
        The row's index label. It is not needed if just one row was explained.
    n_variables : int
        How many get a bar of their own; the rest share one.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ age + bili + edema", n_tree=50)
    >>> plot.waterfall(fit.shapley(pbc_orsf.head(3), pred_horizon=1825), 0).get_xlabel()
    'Predicted risk at time 1825'
    """
    place, count = _place_of(one_output(why), row), whole_number("n_variables", n_variables, 1)
    if np.isnan(values := why.values.iloc[place].to_numpy()).any():
        raise ValueError("This row has missing predictors, and so no prediction.")
    order = np.argsort(-np.abs(values), kind="stable")
    shown, others = np.split(order, [count + (len(order) == count + 1)])
    names = [_with_value(_name(why, j), why.data.iat[place, j]) for j in shown]
    names += [f"{len(others)} other variables"] * (len(others) > 0)
    steps = np.append(values[shown], values[others].sum())[: len(names)]
    ends = why.base_value + steps[::-1].cumsum()[::-1]
    ax, heights = style.axes(ax, (6.8, 1.6 + 0.32 * len(steps))), np.arange(len(steps))
    colors = np.where(steps > 0, style.VERMILION, style.BLUE).tolist()
    ax.barh(heights, steps, 0.62, ends - steps, color=colors)
    ax.vlines(ends[1:], heights[:-1], heights[1:], color=style.GREY, linewidth=0.8, zorder=0)
    looks: dict[str, Any] = {"textcoords": "offset points", "fontsize": "small"}
    for height, step, end in zip(heights, steps, ends, strict=True):
        ax.annotate(f"{step:+.3g}", (max(end, end - step), height), (4, 0), va="center", **looks)
    marks = (("Average", why.base_value, len(steps) - 0.2), ("This row", ends[0], -0.8))
    for name, x, y in marks:
        ax.plot([x, x], [y, np.clip(y, 0, len(steps) - 1)], color=style.GREY, lw=0.8, zorder=0)
        box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1}
        ax.text(x, y, f"{name}: {x:.3g}", ha="center", va="center", fontsize="small", bbox=box)
    ax.set_yticks(heights, names)
    ax.use_sticky_edges = False
    ax.margins(x=0.16)
    ax.set(xlabel=style.text(quantity_of(why)), ylim=(len(steps) + 0.3, -1.3))
    return ax


def _swarm(values: np.ndarray, width: float) -> np.ndarray:
    """Stack the points of each bin alternately above and below the line."""
    bins = pd.Series(np.round(values / width))
    turn = bins.groupby(bins).cumcount().to_numpy()
    layers = (turn + 1) // 2 * (-1) ** turn
    return 0.4 * layers / max(np.abs(layers).max(), 5)


@public
def beeswarm(why: Shapley, n_variables: int = 12, *, ax: Axes | None = None) -> Axes:
    """Draw every row's Shapley values, coloured by where its own value ranks.

    A factor's levels rank in their order, and a missing value is grey. At most 2,000 rows are
    drawn, taken evenly.

    Parameters
    ----------
    why : Shapley
        The result of `shapley`, for one horizon or class.
    n_variables : int
        How many to show, from the largest mean absolute value.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ age + bili + edema", n_tree=50)
    >>> plot.beeswarm(fit.shapley()).get_yticklabels()[0].get_text()
    'bili'
    """
    sizes = one_output(why).values.abs().mean().to_numpy()
    shown = np.argsort(-sizes, kind="stable")[: whole_number("n_variables", n_variables, 1)]
    rows = np.flatnonzero(why.prediction.notna())
    rows = rows[:: -(-len(rows) // _MOST_POINTS)]
    values, ax = why.values.to_numpy()[rows], style.axes(ax, (6.8, 1.4 + 0.36 * len(shown)))
    colors = ScalarMappable(cmap=style.SEQUENTIAL)
    colors.set_clim(0, 1)
    for height, j in enumerate(shown):
        ranks = pd.Series(as_numbers(why.data.iloc[rows, j])).rank()
        places = ((ranks - ranks.min()) / (ranks.max() - ranks.min() or 1.0)).to_numpy()
        tints = np.where(np.isnan(places)[:, None], (0.6, 0.6, 0.6, 1), colors.to_rgba(places))
        swarm = _swarm(values[:, j], (np.ptp(values) or 1.0) / _N_BINS)
        ax.scatter(values[:, j], height + swarm, s=10, c=tints, linewidths=0)
    ax.axvline(0, color=style.GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(shown)), [style.text(_name(why, j)) for j in shown])
    quantity = quantity_of(why)
    label = style.text(f"Change in {quantity[0].lower()}{quantity[1:]}")
    ax.set(xlabel=label, ylim=(len(shown) - 0.4, -0.6))
    bar = ax.figure.colorbar(colors, ax=ax, aspect=40, label="The variable's value")
    bar.set_ticks([0, 1], labels=["Low", "High"])
    return ax
