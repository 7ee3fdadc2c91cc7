"""Scores and their differences, as points with intervals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._runtime.arguments import choice, flag, public
from aorsf._validation.comparison import Comparison

_NAMES = {
    "harrell_c": "Harrell's C",
    "uno_c": "Uno's C",
    "auc": "AUC",
    "brier": "Brier score",
    "ipa": "Index of prediction accuracy",
    "integrated_brier": "Integrated Brier score",
    "integrated_ipa": "Integrated IPA",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "r_squared": "R squared",
    "oe_ratio": "Observed / expected",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "ici": "Integrated calibration index",
}
_IDEALS = {"oe_ratio": 1.0, "calibration_slope": 1.0, "calibration_intercept": 0.0}


def _row_labels(table: pd.DataFrame) -> pd.Series:
    """Name each row by whatever tells it from the others of its metric."""
    labels = table.loc[:, :"pred_horizon"].drop(columns="metric")
    if "reference" in labels:
        labels["model"] = (
            labels["model"].map(str) + " \N{MINUS SIGN} " + labels.pop("reference").map(str)
        )
    shown = [name for name in labels if name == "model" or labels[name].nunique() > 1]
    prefixes = {"model": "", "class": "", "pred_horizon": "at "}

    def label(row: tuple[Any, ...]) -> str:
        pairs = zip(shown, row[1:], strict=True)
        known = [(name, one) for name, one in pairs if name not in prefixes or pd.notna(one)]
        return ", ".join(prefixes.get(n, f"{n}=") + style.plain(one) for n, one in known)

    return pd.Series(map(label, labels[shown].itertuples(name=None)), table.index)


@public
def scores(
    result: Any,
    metrics: Any = None,
    *,
    contrasts: bool = False,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw each score with its interval, in a panel for each metric.

    Parameters
    ----------
    result : Comparison or DataFrame
        The result of `compare`, `cross_validate` or `evaluate`.
    metrics : str or a list of them, optional
        Those to draw; by default all.
    contrasts : bool
        True draws the differences between the models instead.
    label : str, optional
        What to call these rows.
    ax : Axes or an array of them, optional
        Where to draw, one for each metric. The rows go under any that are there, in new colours.

    Returns
    -------
    Axes, or an array of them

    Examples
    --------
    >>> from aorsf import compare, orsf, pbc_orsf, plot
    >>> fits = {f: orsf(pbc_orsf, f"Surv(time, status) ~ {f}") for f in ("age", "age + bili")}
    >>> plot.scores(compare(fits), "auc", contrasts=True).get_xlabel()
    'Difference in AUC'
    """
    if flag("contrasts", contrasts) and not len(getattr(result, "contrasts", ())):
        raise ValueError("Differences need the result of comparing two or more models.")
    if isinstance(result, Comparison):
        result = result.contrasts if contrasts else result.scores
    style.check_frame(result, ["metric", "pred_horizon", "value", "conf_low"], "evaluate()")
    table, is_paired = result.assign(_label=_row_labels(result)), "reference" in result
    known = table["metric"].unique().tolist()
    names = (
        known
        if metrics is None
        else [choice("metrics", n, known) for n in np.ravel(metrics).tolist()]
    )
    height = 0.8 + 0.28 * table["metric"].value_counts().max()
    panels = style.panels(ax, len(names), (5.6, height + 0.5), sharey=False, row_height=height)
    models = table["model"] if "model" in table else pd.Series(0, table.index)
    for name, panel in zip(names, panels, strict=True):
        rows = table[table["metric"] == name]
        layer = Layer(panel, label)
        colors = dict(zip(models.unique(), layer.colors(models.nunique()), strict=True))
        _draw_intervals(layer, rows, [colors[one] for one in models[table["metric"] == name]])
        if (ideal := 0.0 if is_paired else _IDEALS.get(name)) is not None:
            panel.axvline(ideal, color=style.GREY, linestyle=":", linewidth=1)
        title = _NAMES.get(name, style.text(name))
        panel.set_xlabel(f"Difference in {title}" if is_paired else title)
    return panels[0] if len(panels) == 1 else np.array(panels)


def _draw_intervals(layer: Layer, rows: pd.DataFrame, colors: list[Any]) -> None:
    names = [": ".join(filter(None, (layer.label, name))) for name in rows["_label"]]
    ax, places = layer.ax, layer.places([*layer.names, *names])[-len(names) :]
    ax.hlines(places, rows["conf_low"], rows["conf_high"], colors, linewidth=1.8)
    layer.add(ax.scatter(rows["value"], places, c=colors, s=28, zorder=3))
    layer.name_rows()
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.tick_params(axis="y", length=0)
