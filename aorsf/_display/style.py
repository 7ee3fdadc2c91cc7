"""The colours, labels and axes that all plots share. matplotlib loads only when they draw."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes

# Okabe and Ito's colour-blind-safe palette, with the colours that are faint on white last.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
BLUE, VERMILION = COLORS[:2]
GREY = "#666666"
SEQUENTIAL = "viridis"
OWN_FIGURE = "aorsf"  # The gid of a figure that we made, and so may resize.
MARKERS = "os^DvPX*"
PREDICTIONS = {
    "risk": "Predicted risk",
    "surv": "Predicted survival",
    "chf": "Predicted cumulative hazard",
    "mort": "Predicted mortality",
    "risk_sum": "Predicted summed risk",
    "time": "Predicted restricted mean time",
    "prob": "Predicted probability",
    "vote": "Share of votes",
    "link": "Predicted score",
    "response": "Predicted response",
    "mean": "Predicted mean",
    "effect": "Predicted effect",
}


def plain(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)


def text(value: object) -> str:
    """Write a user's name or value so that matplotlib shows it as it is."""
    return plain(value).replace("$", r"\$")


def captions_of(result: Any) -> Mapping[str, str]:
    """Give the variables' labels that a Series or a frame carries."""
    labels = result.attrs.get("labels")
    return labels if isinstance(labels, Mapping) else {}


def caption(name: Any, captions: Mapping[str, str]) -> Any:
    """Give a variable's label, or else its name."""
    return captions.get(str(name), name)


def colors(count: int, ordered: bool = False) -> list[Any]:
    """Give distinct hues, or a ramp for values that are ordered or many."""
    if count > len(COLORS) or (ordered and count > 2):
        return [tuple(color) for color in plt.get_cmap(SEQUENTIAL)(np.linspace(0, 0.85, count))]
    return list(COLORS[:count])


def panels(
    ax: Any,
    count: int,
    size: tuple[float, float] = (6.4, 4.2),
    sharey: bool = True,
    row_height: float = 2.8,
) -> list[Axes]:
    """Check the user's axes, or make a figure with `count` of them."""
    if ax is not None:
        given = list(np.ravel(ax))
        if not all(isinstance(one, plt.Axes) for one in given):
            raise TypeError(f"ax must be matplotlib axes, not {type(ax).__name__}.")
        if len(given) < count:
            raise ValueError(f"This plot has {count} panels; pass that many axes as ax, or none.")
        return given[:count]
    n_columns = 2 if count == 4 else min(count, 3)
    n_rows = -(-count // n_columns)
    size = size if count == 1 else (3.1 * n_columns + 1.6, row_height * n_rows + 0.5)
    figure = plt.figure(figsize=size, layout="constrained")
    figure.set_gid(OWN_FIGURE)
    made: list[Axes] = []
    for position in range(1, count + 1):
        shared = made[0] if made and sharey else None
        made.append(figure.add_subplot(n_rows, n_columns, position, sharey=shared))
        made[-1].spines[["top", "right"]].set_visible(False)
    return made


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    return panels(ax, 1, size)[0]


def check_frame(result: Any, columns: Iterable[str], source: str) -> None:
    if not isinstance(result, pd.DataFrame):
        raise TypeError(f"Expected the data frame from {source}, not {type(result).__name__}.")
    if absent := [name for name in columns if name not in result.columns]:
        raise ValueError(f"Expected the data frame from {source}; this has no {absent[0]!r}.")
    if result.empty:
        raise ValueError(f"The data frame from {source} has no rows to plot.")
