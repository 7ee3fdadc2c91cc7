"""Plots of importance and of out-of-bag statistics."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from aorsf._base.model import Model, bags_of, trees_of
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._runtime.arguments import public, whole_number

_KINDS = {
    "anova": "ANOVA importance",
    "negate": "Negation importance",
    "rel_inf": "Relative influence",
    "permute": "Permutation importance",
    "drop": "Loss without the variable",
    "importance": "Importance",
}


def _own_importance(fit: Any) -> Any:
    trees_of(fit)
    if hasattr(fit, "gbm_perf"):
        return fit.summary()
    if hasattr(fit, "variable_importance"):
        return fit.variable_importance
    if callable(fit.importance):  # A random forest's; show the first of its overall measures.
        return fit.importance().iloc[:, -2:].iloc[:, 0]
    if fit.importance is None:
        raise ValueError("This fit holds no importance. Plot orsf_vi_permute(fit) instead.")
    return fit.importance


@public
def importance(
    result: Any, n_variables: int | None = 20, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw variable importance as bars, the largest on top.

    Parameters
    ----------
    result : Series, DataFrame or model
        The result of `orsf_vi`, `orsf_vi_drop` or `summary`, or a fit that holds its importance.
        Any confidence intervals are drawn as lines.
    n_variables : int or None
        How many variables to show; None shows all.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes, optional
        Where to draw. Bars go beside any that are there, in a new colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, penguins, plot
    >>> plot.importance(orsf(penguins, "species ~ .", n_tree=20)).get_xlabel()
    'ANOVA importance'
    """
    captions = None
    if isinstance(result, Model):
        result, captions = _own_importance(result), result.design.captions
    if isinstance(result, pd.DataFrame) and "rel_inf" in result:
        result = result["rel_inf"]
    bounds = None
    if isinstance(result, pd.DataFrame) and {"value", "conf_low", "conf_high"} <= set(result):
        result, bounds = result["value"].rename(result.columns.name), result
    if not isinstance(result, pd.Series):
        raise TypeError(f"Expected a fit or the Series from orsf_vi, not {type(result).__name__}.")
    count = None if n_variables is None else whole_number("n_variables", n_variables, 1)
    order = result.reset_index(drop=True).sort_values(ascending=False, kind="stable").index
    ax = style.axes(ax, (6.4, 1.2 + 0.24 * len(order[:count])))
    layer, captions = Layer(ax, label), captions or style.captions_of(result)
    names = result.index[order].tolist()
    shown = layer.choose_rows(names, count)
    places, rows = layer.places(names[k] for k in shown), order[shown]
    bars = ax.barh(places, result.to_numpy(float)[rows], height=0.7, color=layer.colors(1)[0])
    marks: list[Any] = [*bars]
    if bounds is not None:
        low, high = bounds[["conf_low", "conf_high"]].to_numpy(float)[rows].T
        marks.append(ax.hlines(places, low, high, color="black", linewidth=1.2))
    layer.add(bars)
    layer.share_slots(marks, axis=1)
    layer.name_rows(captions)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=6)
    metric = f" ({result.attrs['metric']})" if "metric" in result.attrs else ""
    kind = style.text(f"{_KINDS.get(result.name, result.name or 'Importance')}{metric}")
    ax.set_xlabel("Importance" if layer.earlier and kind != ax.get_xlabel() else kind)
    is_cut = len(rows) < len(result) and not layer.earlier
    ax.set_ylabel(f"Variable (top {len(rows)} of {len(result)})" if is_cut else "Variable")
    layer.legend(loc="lower right")
    return ax


def _mark_errors(layer: Layer, path: pd.DataFrame, best: int, color: Any, ring: Any) -> None:
    sizes, scores = path["n_predictors"].to_numpy(), path["stat_value_cv"].to_numpy(float)
    if "std_error" in path and np.isfinite(error := path["std_error"].iloc[best]):
        least = int((scores >= scores[best] - error).argmax())
        looks: dict[str, Any] = {"markersize": 13, "fillstyle": "none", "markeredgewidth": 1.5}
        (mark,) = layer.ax.plot(sizes[least], scores[least], "o", color=ring, **looks)
        layer.add(mark, f"Smallest within one standard error: {sizes[least]}")
    if "conf_low" in path:
        low, high = path[["conf_low", "conf_high"]].to_numpy(float).T
        band = layer.ax.fill_between(sizes, low, high, color=color, alpha=0.15, linewidth=0)
        layer.explain(band, "Confidence interval")


@public
def vs(result: pd.DataFrame, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the path of variable selection, and mark its best point.

    The best point has the highest cross-validated statistic, and among ties the fewest
    predictors. The out-of-bag statistic is optimistic, because the same rows chose the
    variables; it picks the point only if cross-validation was skipped. A ring marks the smallest
    model within one standard error of the best, and a band any confidence intervals.

    Parameters
    ----------
    result : DataFrame
        The result of `orsf_vs`.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes, optional
        Where to draw. What is already there stays, and this call takes a new colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, penguins, plot
    >>> plot.vs(orsf(penguins, "sex ~ .", n_tree=25).orsf_vs()).get_ylabel()
    'AUC-ROC'
    """
    style.check_frame(result, ["n_predictors", "stat_value", "stat_value_cv"], "orsf_vs")
    path = result.sort_values("n_predictors")
    sizes = path["n_predictors"].to_numpy()
    out_of_bag, validated = path[["stat_value", "stat_value_cv"]].to_numpy(float).T
    is_validated = not np.isnan(validated).all()
    ax = style.axes(ax)
    layer = Layer(ax, label)
    (color,) = layer.colors(1)
    # A path that shares its axes keeps to one colour.
    is_alone = label is None and not layer.earlier
    faint, mark, ring = (style.GREY, style.VERMILION, "black") if is_alone else [color] * 3
    dots: dict[str, Any] = {"marker": "o", "markersize": 3.5 if len(path) <= 40 else 0}
    (dashed,) = ax.plot(sizes, out_of_bag, color=faint, linestyle="--", **dots)
    if is_validated:
        layer.add(ax.plot(sizes, validated, color=color, lw=2, **dots)[0], "Cross-validated")
    layer.add(dashed, "Out-of-bag (optimistic)")
    deciding = validated if is_validated else out_of_bag
    if not np.isnan(deciding).all():
        best = np.nanargmax(deciding)
        (point,) = ax.plot(sizes[best], deciding[best], "D", color=mark, markersize=8)
        name = "Best" if is_validated else "Best out-of-bag"
        layer.add(point, f"{name}: {sizes[best]} predictor{'s' * int(sizes[best] != 1)}")
        if is_validated:
            _mark_errors(layer, path, int(best), color, ring)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("Number of predictors")
    ax.set_ylabel(style.text(result.attrs.get("stat_type", "Statistic")))
    layer.legend(loc="lower right")
    return ax


@public
def oob_history(fit: Model, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the out-of-bag statistic against the number of trees.

    Parameters
    ----------
    fit : model
        A forest fitted with `oobag_eval_every`. Each of its horizons gets a line.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes, optional
        Where to draw. What is already there stays, and this call takes a new colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, penguins, plot
    >>> fit = orsf(penguins, "sex ~ .", n_tree=50, oobag_eval_every=5)
    >>> plot.oob_history(fit).get_ylabel()
    'Out-of-bag AUC-ROC'
    """
    bags_of(fit, "A history of the out-of-bag statistic")
    history = getattr(fit, "eval_oobag", None)
    if history is None or len(history.n_trees) < 2:
        raise ValueError(
            "This fit has no history of its out-of-bag statistic. "
            "It needs several trees and, for orsf(), oobag_eval_every set below their number."
        )
    ax = style.axes(ax)
    layer, series, test = Layer(ax, label), history.stat_values.T, getattr(fit, "test", None)
    has_test = test is not None and test.history is not None
    names: list[Any] = ["Out of bag" * has_test] * len(series)
    heading = None
    if len(series) > 1 and fit.horizons is not None:
        names, heading = list(fit.horizons), "Horizon"
    for values, name, color in zip(series, names, layer.colors(len(series), True), strict=True):
        layer.add(ax.plot(history.n_trees, values, color=color)[0], name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlabel("Number of trees")
    ax.set_ylabel(f"Out-of-bag {style.text(history.stat_type)}")
    if test is not None and has_test:
        (line,) = ax.plot(history.n_trees, test.history.iloc[:, 0], color=layer.colors(1)[0])
        layer.add(line, "Test")
        ax.set_ylabel(style.text(history.stat_type[0].upper() + history.stat_type[1:]))
    layer.legend(heading)
    return ax
