"""The targeting operator characteristic."""

lazy from matplotlib.axes import Axes

from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._models.causal.ranking import RankedEffect
from aorsf._runtime.arguments import public


@public
def toc(result: RankedEffect, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw how much more than the average the top-ranked rows gain, with a pointwise band.

    Parameters
    ----------
    result : RankedEffect
        The result of `rank_average_treatment_effect`.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes, optional
        Where to draw. What is already there stays, and this call takes a new colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import causal_forest, penguins, plot
    >>> fit = causal_forest(penguins, "body_mass_g ~ species + year", "sex", seed=1)
    >>> plot.toc(fit.rank_average_treatment_effect()).get_xlabel()
    'Share treated, from the highest priority'
    """
    if not isinstance(result, RankedEffect):
        raise TypeError(
            f"Expected the result of rank_average_treatment_effect, not {type(result).__name__}."
        )
    ax, curves = style.axes(ax), result.toc.groupby("priority", sort=False)
    layer = Layer(ax, label)
    for (name, curve), color in zip(curves, layer.colors(curves.ngroups), strict=True):
        q, value, low, high = (
            curve.sort_values("q")[["q", "estimate", "conf_low", "conf_high"]].to_numpy().T
        )
        ax.fill_between(q, low, high, color=color, alpha=0.15, linewidth=0)
        area = result.estimates.loc[name]
        interval = f"({area.conf_low:.3g}, {area.conf_high:.3g})"
        summary = f"{name}: {result.target} {area.estimate:.3g} {interval}"
        layer.add(ax.plot(q, value, color=color, linewidth=2)[0], summary)
    ax.axhline(0, color=style.GREY, linewidth=0.8, linestyle="--")
    ax.set(
        xlabel="Share treated, from the highest priority",
        ylabel="Effect above the average",
        xlim=(0, 1),
    )
    layer.legend()
    return ax
