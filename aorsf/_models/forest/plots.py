"""The dot chart of a random forest's importance."""

from typing import Any

import numpy as np

from aorsf._display import style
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
    ax : Axes or a list of them, optional
        Where to draw.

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
        shown = (values.sort_values(ascending=False, kind="stable") if sort else values).iloc[
            :n_var
        ]
        positions = np.arange(len(shown))
        panel.plot(shown.to_numpy(), positions, "o", color=style.BLUE, clip_on=False)
        panel.set_yticks(positions, [style.text(name) for name in shown.index])
        panel.set_ylim(len(shown) - 0.4, -0.6)
        panel.set_xlim(left=min(0.0, 1.1 * shown.min()))
        panel.grid(axis="y", linestyle=":")
        panel.set_xlabel(style.text(measure))
    return panels[0] if len(panels) == 1 else np.array(panels)
