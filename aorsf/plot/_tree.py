"""A diagram of one tree."""

import re
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from aorsf._base.model import Model, trees_of
from aorsf._display import style
from aorsf._runtime.arguments import public, whole_number

# The diagram is laid out in inches for this font size, then scaled to fit the axes.
_FONT = 8
_LINE = 0.145
_SLOT = 1.3
_GAP = 0.6
_RULE_LETTERS, _LEAF_LETTERS = 32, 16
_RULE_LINES = 8
_BRANCHES = {"left": "yes", "right": "no", "missing": "missing"}


def _wrapped(rule: str) -> list[str]:
    """Break a rule between its terms where they fit on a line."""
    lines = [""]
    for term in re.split(r" (?=[-+<>≤≥]=? )", rule):
        if lines[-1] and len(lines[-1]) + len(term) < _RULE_LETTERS:
            lines[-1] += f" {term}"
        else:
            lines += textwrap.wrap(term, _RULE_LETTERS)
    lines = lines[1:]
    # The end holds the cut, so it is the middle that goes.
    return lines if len(lines) <= _RULE_LINES else [*lines[: _RULE_LINES - 2], "…", lines[-1]]


def _caption(node: pd.Series, is_end: bool) -> list[str]:
    size = f"n = {node['size']:.0f}" if node["size"] % 1 == 0 else f"n = {node['size']:.1f}"
    if not is_end:
        return [*_wrapped(node["split"]), size]
    value = node["prediction"]
    if isinstance(value, float):
        value = f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
    number = f"{'Leaf' if pd.isna(node['split']) else 'Node'} {node.name}"
    return [number, *textwrap.wrap(str(value), _LEAF_LETTERS), size]


def _across(children: dict[int, list[int]]) -> dict[int, float]:
    """Give each end node a slot, from left to right, and centre parents over their children."""
    place: dict[int, float] = {}
    waiting = [0]
    while waiting:
        number = waiting.pop()
        if number in children:
            waiting += reversed(children[number])
        else:
            place[number] = _SLOT * (len(place) + 0.5)
    for number in sorted(children, reverse=True):
        place[number] = (place[children[number][0]] + place[children[number][-1]]) / 2
    return place


def _branch(nodes: pd.DataFrame, parent: int, child: int) -> str:
    links = nodes.loc[parent].reindex(list(_BRANCHES)).dropna()
    return next(_BRANCHES[side] for side, number in links.items() if number == child)


def _draw(nodes: pd.DataFrame, ax: Axes | None) -> Axes:
    children = {int(k): list(group) for k, group in nodes.groupby("parent").groups.items()}
    captions = {k: _caption(node, k not in children) for k, node in nodes.iterrows()}
    heights = pd.Series({k: _LINE * len(lines) + 0.1 for k, lines in captions.items()})
    bands = heights.groupby(nodes["depth"]).max() + _GAP
    top = nodes["depth"].map(bands.cumsum() - bands)
    across = _across(children)
    width, height = max(across.values()) + _SLOT / 2, bands.sum() - _GAP + 0.1
    scale = min(1.0, 60 / max(width, height))
    if ax is None:
        ax = style.axes(None, (max(scale * width, 5) + 0.2, scale * height + 0.6))
    else:
        ax = style.axes(ax)
        room = np.array(ax.get_window_extent().size) / ax.figure.dpi
        scale = min(1.25, *(room / np.array([width, height])))
    font: dict[str, Any] = {"fontsize": _FONT * scale, "ha": "center", "color": "black"}
    for number, lines in captions.items():
        is_leaf = pd.isna(nodes.at[number, "split"])
        box = {
            "boxstyle": "round,pad=0.4",
            "facecolor": "white" if number in children else "#DCECF6",
            "edgecolor": style.GREY if number in children else style.BLUE,
            "linestyle": "-" if is_leaf or number in children else "--",
        }
        caption = style.text("\n".join(lines))
        ax.text(across[number], top[number] + 0.05, caption, va="top", bbox=box, **font)
        for child in children.get(number, ()):
            fork = top[child] - 0.7 * _GAP
            x = [across[number], across[number], across[child], across[child]]
            y = [top[number] + 0.1, fork, fork, top[child] + 0.1]
            ax.plot(x, y, color=style.GREY, linewidth=0.9)
            blank = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            answer = _branch(nodes, number, child)
            ax.text(x[-1], fork + 0.3 * _GAP, answer, va="center", bbox=blank, **font)
    ax.set(xlim=(0, width), ylim=(height, -0.05))
    ax.set_axis_off()
    return ax


@public
def tree(
    result: Any,
    i: int | None = None,
    *,
    max_depth: int | None = 3,
    pred_horizon: Any = None,
    cause: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one tree, with each split's rule and each leaf's number, prediction and size.

    The numbers are the index of ``fit.tree(i)``, which ``pred_type="leaf"`` reports.
    A rule of more than eight lines loses its middle; ``fit.tree(i)`` has it in full.

    Parameters
    ----------
    result : DataFrame or model
        The result of ``fit.tree(i)``, or a fit.
    i : int, optional
        For a fit, which tree to draw; by default the first, 0.
    max_depth : int or None
        How many levels of splits to show; None shows all. A dashed box marks a node whose own
        splits are hidden.
    pred_horizon : number or timedelta, optional
        For a survival fit, the time of the risk.
    cause : optional
        With competing risks, whose cumulative incidence the risk is; by default the fit's.
    ax : Axes, optional
        Where to draw; the text shrinks to fit. By default the figure is sized to the tree.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=5, tree_seeds=1)
    >>> plot.tree(fit, 0, max_depth=2).get_title()
    'Risk at time = 1788 (dashed nodes split further)'
    """
    if isinstance(result, Model):
        trees_of(result)
        fit: Any = result
        result = fit.tree(0 if i is None else i, pred_horizon=pred_horizon, cause=cause)
    elif i is not None or pred_horizon is not None or cause is not None:
        raise ValueError(
            "i, pred_horizon and cause apply to a fit; for a table, pass them to fit.tree."
        )
    style.check_frame(result, ["parent", "depth", "split", "size", "prediction"], "fit.tree")
    # A branch for missing values that no row took is left out.
    nodes = result = result[result["size"] > 0]
    if max_depth is not None:
        nodes = result[result["depth"] <= whole_number("max_depth", max_depth, 0)]
    ax = _draw(nodes, ax)
    note = " (dashed nodes split further)" if len(nodes) < len(result) else ""
    ax.set_title(style.text(result.attrs.get("prediction", "Prediction")) + note, fontsize="medium")
    return ax
