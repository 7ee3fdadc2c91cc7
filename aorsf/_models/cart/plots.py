"""A single tree's cross-validated error, by size."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from aorsf._base.model import require_family
from aorsf._display import style
from aorsf._runtime.arguments import public

_MOST_TICKS = 9


@public
def cp(fit: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each subtree's cross-validated error, with one standard error either side.

    The dashed line is one standard error above the least error. Each subtree is labelled with
    a `cp` that gives it: the geometric mean of its range.

    Parameters
    ----------
    fit : DecisionTree
        A tree from `rpart`, with `xval` above 1.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import penguins, plot, rpart
    >>> plot.cp(rpart(penguins, "species ~ .", seed=1)).get_xlabel()
    'cp'
    """
    require_family(fit, "rpart", "a tree")
    table = fit.cptable
    if "xerror" not in table:
        raise ValueError("This plot needs a cross-validated tree; fit it with xval=10.")
    cps, error, spread = (table[name].to_numpy() for name in ("CP", "xerror", "xstd"))
    typical = np.append(np.inf, np.sqrt(np.maximum(cps[1:] * cps[:-1], 0)))
    places, ax = np.arange(len(table)), style.axes(ax)
    ax.errorbar(places, error, spread, color=style.BLUE, marker="o", markersize=4, capsize=2)
    ax.axhline((error + spread)[error.argmin()], color=style.GREY, linestyle="--", linewidth=0.9)
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    ax.set_xticks(ticks, [f"{value:.2g}" for value in typical[ticks]])
    top = ax.secondary_xaxis("top")
    top.set_xticks(ticks, [str(count + 1) for count in table["nsplit"].iloc[ticks]])
    top.set_xlabel("Leaves")
    ax.set(xlabel="cp", ylabel="Cross-validated relative error")
    return ax
