"""The dot chart of a random forest's importance."""

from typing import Any

import numpy as np

from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._models.forest.importance import importance
from aorsf._runtime.arguments import flag, public, whole_number
lazy from aorsf._models.forest.model import RandomForest


@public
def var_imp_plot(
    fit: RandomForest,
    sort: bool = True,
    n_var: int = 30,
    type: int | None = None,
    class_: Any = None,
    scale: bool = True,
    *,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw a random forest's importance as dots, with a panel for each type.

    Parameters
    ----------
    fit : RandomForest
        A fitted forest.
    sort : bool
        Whether the largest goes on top.
    n_var : int
        The most variables to show.
    type, class_, scale : optional
        As in `importance`.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes or a list of them, optional
        Where to draw. Dots go beside any that are there, in a new colour.

    Returns
    -------
    Axes, or an array of two

    Examples
    --------
    >>> from aorsf import penguins, random_forest, var_imp_plot
    >>> fit = random_forest(penguins, "body_mass_g ~ .", ntree=20, importance=True)
    >>> [ax.get_xlabel() for ax in var_imp_plot(fit)]
    ['%IncMSE', 'IncNodePurity']
    """
    sort, n_var = flag("sort", sort), whole_number("n_var", n_var, 1)
    table = importance(fit, type, scale, class_).iloc[:, -2:]
    height = 1.2 + 0.24 * min(n_var, len(table))
    panels = style.panels(ax, table.shape[1], (6.4, height), sharey=False)
    if ax is None:
        figure: Any = panels[0].figure
        figure.set_figheight(height)
    for panel, (measure, values) in zip(panels, table.items(), strict=True):
        ranked = values.sort_values(ascending=False, kind="stable") if sort else values
        layer = Layer(panel, label)
        names = ranked.index.tolist()
        rows = layer.choose_rows(names, n_var)
        shown, places = ranked.to_numpy()[rows], layer.places(names[k] for k in rows)
        (dots,) = panel.plot(shown, places, "o", color=layer.colors(1)[0], clip_on=False)
        layer.add(dots)
        layer.share_slots([dots], axis=1)
        layer.name_rows(fit.design.captions)
        panel.autoscale(axis="x")
        panel.set_xlim(left=min(0.0, 1.1 * panel.dataLim.xmin))
        panel.grid(axis="y", linestyle=":")
        panel.set_xlabel(style.text(measure))
        if panel is panels[0]:  # Among the rows, the legend's dots would read as data.
            layer.legend(outside=ax is None)
    return panels[0] if len(panels) == 1 else np.array(panels)
