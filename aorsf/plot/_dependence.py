"""Plots of partial dependence and individual conditional expectations."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from pandas import DataFrame

from aorsf._base.model import Model
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._explain import dependence
from aorsf._explain.pred_spec import pred_spec_auto
from aorsf._runtime.arguments import flag, public, whole_number
from aorsf.plot._layout import Panel, arrange, distinct, is_continuous, positions, title_of

_CONFIDENCE: list[Hashable] = ["conf_low", "conf_high"]
_FINE_POINTS = 40


def _quantity(result: DataFrame) -> str:
    inferred = "prob" if "class" in result else ""
    return style.PREDICTIONS.get(result.attrs.get("pred_type", inferred), "Prediction")


def _places(layer: Layer, column: Any) -> np.ndarray:
    """Put a factor's levels where earlier calls have them."""
    places = positions(column)
    return places if is_continuous(column) else layer.places(distinct(column))[places]


def _label(layer: Layer, panel: Panel, result: DataFrame, quantity: str) -> None:
    ax, column = layer.ax, panel.rows[panel.x]
    if not is_continuous(column):
        names = [style.text(level) for level in layer.names]
        ax.set_xticks(range(len(names)), names)
        if sum(map(len, names)) > 30:
            ax.set_xticks(range(len(names)), names, rotation=35, ha="right")
        ax.set_xlim(-0.5, len(names) - 0.5)
    name = "Time" if panel.x == "pred_horizon" else style.text(title_of(panel.x, result))
    ax.set_xlabel(f"{name} (days)" if column.dtype.kind == "m" else name)
    ax.set_ylabel(quantity)
    if layer.earlier and panel.title != ax.get_title():
        ax.set_title("")  # It would be true of one call only.
    elif panel.title:
        ax.set_title(panel.title, fontsize="medium")


def _outer_quantiles(result: DataFrame) -> list[Hashable]:
    """Name the lowest and the highest quantile column, whatever `prob_labels` called them."""
    if "lwr" in result and "upr" in result:
        return ["lwr", "upr"]
    quantiles = result.iloc[:, result.columns.get_loc("mean") + 1 :].select_dtypes("number")
    quantiles = quantiles.drop(columns=["std_error", *_CONFIDENCE], errors="ignore")
    ordered = quantiles.mean().sort_values(kind="stable").index
    return [ordered[0], ordered[-1]] if len(ordered) > 1 else []


def _draw_means(
    layer: Layer, panel: Panel, hues: list[Any], bands: dict[str, list[Hashable]]
) -> None:
    ax, rows, places = layer.ax, panel.rows, _places(layer, panel.rows[panel.x])
    is_line = is_continuous(rows[panel.x]) and rows[panel.x].nunique() > 1
    palette = layer.colors(len(hues), panel.hue is not None and is_continuous(rows[panel.hue]))
    is_alone = layer.label is None and not layer.earlier
    marks: list[Any] = []
    for k, (hue, color) in enumerate(zip(hues, palette, strict=True)):
        chosen = np.arange(len(rows))
        if panel.hue is not None:
            chosen = np.flatnonzero(rows[panel.hue] == hue)
        chosen = chosen[np.argsort(places[chosen], kind="stable")]
        x, part = places[chosen], rows.iloc[chosen]
        if not is_continuous(rows[panel.x]):
            x = x + 0.5 * (k - (len(hues) - 1) / 2) / len(hues)
        (line,) = ax.plot(
            x,
            part["mean"].to_numpy(float),
            color=color,
            linestyle="-" if is_line else "none",
            marker=style.MARKERS[k % len(style.MARKERS)] if len(x) <= 12 or not is_line else "",
            markersize=4 if is_line else 7,
            zorder=3,
        )
        layer.add(line, "Mean" * (is_alone and bool(bands)) if panel.hue is None else hue)
        marks.append(line)
        for depth, (name, limits) in enumerate(bands.items()):
            (low, high), alpha = part[limits].to_numpy(float).T, 0.1 if depth else 0.22
            if is_line:
                shade: Any = ax.fill_between(x, low, high, color=color, alpha=alpha, linewidth=0)
            else:
                shade = ax.vlines(x, low, high, color=color, alpha=1.5 * alpha, linewidth=5)
            layer.explain(shade, name)
            marks.append(shade)
    if not is_continuous(rows[panel.x]):
        layer.share_slots(marks, axis=0)


def _fine_table(fit: Model, variables: Any, kind: str, options: dict[str, Any]) -> DataFrame:
    if variables is None:
        raise TypeError(f'Name the variable to draw, as in plot.{kind}(fit, "age").')
    spec = pred_spec_auto(variables, n_points=_FINE_POINTS)
    rows = "oob" if fit.has_fair_bags else "inb"
    if kind == "pd":
        options = {"expand_grid": False} | options
    return getattr(dependence, f"orsf_{kind}_{rows}")(fit, spec, **options)


def _table(result: Any, variables: Any, kind: str, options: dict[str, Any]) -> DataFrame:
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(result, Model):
        return _fine_table(result, variables, kind, given)
    if variables is not None or given:
        raise TypeError(f"{next(iter(given), 'variables')} is for a fit, not for a finished table.")
    return result


@public
def pd(
    result: Any,
    variables: Any = None,
    *,
    pred_horizon: Any = None,
    conf_level: float | None = None,
    spread: bool | None = False,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw partial dependence, with its confidence band if it has one.

    The x axis shows time if there are many horizons, and otherwise the numeric variable with
    the most values, or a factor. The next variable, class or horizon sets the colour, and any
    others make panels. With ``expand_grid=False`` each variable gets a panel.

    Parameters
    ----------
    result : DataFrame or model
        The result of `orsf_pd_oob`, `orsf_pd_inb` or `orsf_pd_new`, or some of its rows; or a fit.
    variables : str or a list of them
        For a fit, those to draw, each in a panel at 40 points. A forest is taken out of bag.
    pred_horizon, conf_level : optional
        For a fit, as in `orsf_pd_oob`.
    spread : bool
        True also shades between the outer quantiles, which show how predictions differ from
        row to row, and not the uncertainty of the mean.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes or array of Axes, optional
        Where to draw; one for each panel. What is there stays, and this call takes new colours.

    Returns
    -------
    Axes or array of Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> plot.pd(fit.orsf_pd_oob({"bili": [1, 2, 3, 4, 5]})).get_ylabel()
    'Predicted risk'
    """
    options = {"pred_horizon": pred_horizon, "conf_level": conf_level}
    result = _table(result, variables, "pd", options)
    style.check_frame(result, ["mean"], "orsf_pd_oob, _inb or _new")
    panels = arrange(result, "mean", coloured=True)
    hues = {panel.hue for panel in panels}
    bands = {"Confidence interval": _CONFIDENCE} if set(_CONFIDENCE) <= set(result) else {}
    if spread is not None and flag("spread", spread):
        if not (limits := _outer_quantiles(result)):
            raise ValueError("spread=True needs two quantile columns, such as lwr and upr.")
        bands[f"Spread over rows\n({limits[0]} to {limits[1]})"] = limits
    drawn = style.panels(ax, len(panels))
    layers = [Layer(one, label) for one in drawn]
    for layer, panel in zip(layers, panels, strict=True):
        levels = [None]
        if panel.hue is not None:
            # Taken from the whole table, so that a colour means the same in every panel.
            levels = distinct((result if panel.hue in result else panel.rows)[panel.hue])
        _draw_means(layer, panel, levels, bands)
        _label(layer, panel, result, _quantity(result))
    # The panels share their y axis, so only now is it known where there is room.
    for layer, panel in zip(layers if len(hues) > 1 else layers[:1], panels, strict=False):
        title = None if panel.hue is None else title_of(panel.hue, result)
        layer.legend(title, outside=ax is None and len(hues) == 1)
    return drawn[0] if len(drawn) == 1 else np.array(drawn)


def _curves(panel: Panel, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the x values and a rows x values matrix. Labels may repeat, so rows go by position."""
    rows = panel.rows
    table = DataFrame({"x": places, "pred": rows["pred"].to_numpy(float)})
    table["label"] = rows["id_row"].factorize(use_na_sentinel=False)[0]
    table["point"] = rows["id_variable"].to_numpy() if "id_variable" in rows else 0
    table["repeat"] = table.groupby(["x", "point", "label"]).cumcount()
    wide = table.groupby(["label", "repeat", "x"])["pred"].first().unstack()
    return wide.columns.to_numpy(), wide.dropna(how="all").to_numpy()


@public
def ice(
    result: Any,
    variables: Any = None,
    *,
    pred_horizon: Any = None,
    center: bool = False,
    max_curves: int | None = 500,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw each row's conditional expectation as a thin line, with their mean on top.

    The x axis is chosen as in `pd`. Other variables, classes and horizons make panels.

    Parameters
    ----------
    result : DataFrame or model
        The result of `orsf_ice_oob`, `orsf_ice_inb` or `orsf_ice_new`, or some of its rows; or a
        fit.
    variables, pred_horizon : optional
        For a fit: the variable to draw, at 40 points, and the time.
    center : bool
        True starts every curve at 0, which makes their shapes easier to compare.
    max_curves : int or None
        The most lines in a panel, taken evenly through the rows. The mean uses all rows.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes or array of Axes, optional
        Where to draw; one for each panel. What is there stays, and this call takes new colours.

    Returns
    -------
    Axes or array of Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> plot.ice(fit.orsf_ice_oob({"bili": [1, 3, 5]}), center=True).get_ylabel()
    'Change in predicted risk'
    """
    result = _table(result, variables, "ice", {"pred_horizon": pred_horizon})
    style.check_frame(result, ["id_row", "pred"], "orsf_ice_oob, _inb or _new")
    center = flag("center", center)
    most = len(result) if max_curves is None else whole_number("max_curves", max_curves, 1)
    if result["pred"].isna().all():
        raise ValueError("Every prediction in this table is missing, so there is nothing to plot.")
    quantity = f"Change in {_quantity(result).lower()}" if center else _quantity(result)
    panels = arrange(result, "pred", coloured=False)
    drawn = style.panels(ax, len(panels))
    layers = [Layer(one, label) for one in drawn]
    for one, layer, panel in zip(drawn, layers, panels, strict=True):
        is_alone = label is None and not layer.earlier
        thin, thick = (style.GREY, style.VERMILION) if is_alone else layer.colors(1) * 2
        x, curves = _curves(panel, _places(layer, panel.rows[panel.x]))
        x = one.convert_xunits(x) if one.xaxis.update_units(x) else x
        curves = curves - curves[:, :1] if center else curves
        shown = curves[np.linspace(0, len(curves) - 1, min(most, len(curves))).round().astype(int)]
        lines = LineCollection(
            [np.column_stack([x, curve]) for curve in shown],
            color=thin,
            linewidth=0.5,
            alpha=float(np.clip(4 / np.sqrt(len(shown)), 0.15, 0.8)) / (1 if is_alone else 2),
        )
        one.add_collection(lines)
        marker = "" if is_continuous(panel.rows[panel.x]) and len(x) > 1 else "o"
        means = np.nanmean(curves, axis=0)
        (mean,) = one.plot(x, means, color=thick, linewidth=2.5, marker=marker, zorder=3)
        _label(layer, panel, result, quantity)
        name = "Rows" if len(shown) == len(curves) else f"{len(shown)} of {len(curves)} rows"
        layer.add(mean, "Mean")
        layer.explain(Line2D([], [], color=style.GREY, lw=0.5), name)
    layers[0].legend(outside=ax is None)
    return drawn[0] if len(drawn) == 1 else np.array(drawn)
