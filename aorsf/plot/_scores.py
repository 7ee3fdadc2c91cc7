"""Plots of importance and of out-of-bag statistics."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from aorsf._base.model import Model, bags_of, trees_of
from aorsf._display import style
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
def importance(result: Any, n_variables: int | None = 20, *, ax: Axes | None = None) -> Axes:
    """Draw variable importance as bars, the largest on top.

    Parameters
    ----------
    result : Series, DataFrame or model
        The result of `orsf_vi`, `orsf_vi_drop` or `summary`, or a fit that holds its importance.
        Any confidence intervals are drawn as lines.
    n_variables : int or None
        How many variables to show; None shows all.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, penguins, plot
    >>> plot.importance(orsf(penguins, "species ~ .", n_tree=20)).get_xlabel()
    'ANOVA importance'
    """
    if isinstance(result, Model):
        result = _own_importance(result)
    if isinstance(result, pd.DataFrame) and "rel_inf" in result:
        result = result["rel_inf"]
    bounds = None
    if isinstance(result, pd.DataFrame) and {"value", "conf_low", "conf_high"} <= set(result):
        result, bounds = result["value"].rename(result.columns.name), result
    if not isinstance(result, pd.Series):
        raise TypeError(f"Expected a fit or the Series from orsf_vi, not {type(result).__name__}.")
    count = None if n_variables is None else whole_number("n_variables", n_variables, 1)
    shown = result.sort_values(ascending=False, kind="stable").iloc[:count]
    ax = style.axes(ax, (6.4, 1.2 + 0.24 * len(shown)))
    positions = np.arange(len(shown))
    ax.barh(positions, shown.to_numpy(float), height=0.7, color=style.BLUE)
    if bounds is not None:
        low, high = bounds.loc[shown.index, ["conf_low", "conf_high"]].to_numpy(float).T
        ax.hlines(positions, low, high, color="black", linewidth=1.2)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=6)
    ax.set_yticks(positions, [style.text(name) for name in shown.index])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    metric = f" ({result.attrs['metric']})" if "metric" in result.attrs else ""
    ax.set_xlabel(style.text(f"{_KINDS.get(result.name, result.name or 'Importance')}{metric}"))
    is_cut = len(shown) < len(result)
    ax.set_ylabel(f"Variable (top {len(shown)} of {len(result)})" if is_cut else "Variable")
    return ax


def _mark_errors(ax: Axes, path: pd.DataFrame, best: int) -> list[tuple[Any, str]]:
    sizes, scores = path["n_predictors"].to_numpy(), path["stat_value_cv"].to_numpy(float)
    entries: list[tuple[Any, str]] = []
    if "std_error" in path and np.isfinite(error := path["std_error"].iloc[best]):
        least = int((scores >= scores[best] - error).argmax())
        looks: dict[str, Any] = {"markersize": 13, "fillstyle": "none", "markeredgewidth": 1.5}
        (ring,) = ax.plot(sizes[least], scores[least], "o", color="black", **looks)
        entries.append((ring, f"Smallest within one standard error: {sizes[least]}"))
    if "conf_low" in path:
        low, high = path[["conf_low", "conf_high"]].to_numpy(float).T
        band = ax.fill_between(sizes, low, high, color=style.BLUE, alpha=0.15, linewidth=0)
        entries.append((band, "Confidence interval"))
    return entries


@public
def vs(result: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the path of variable selection, and mark its best point.

    The best point has the highest cross-validated statistic, and among ties the fewest
    predictors. The out-of-bag statistic is optimistic, because the same rows chose the
    variables; it picks the point only if cross-validation was skipped. A ring marks the smallest
    model within one standard error of the best, and a band any confidence intervals.

    Parameters
    ----------
    result : DataFrame
        The result of `orsf_vs`.
    ax : Axes, optional
        Where to draw.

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
    dots: dict[str, Any] = {"marker": "o", "markersize": 3.5 if len(path) <= 40 else 0}
    (line,) = ax.plot(sizes, out_of_bag, color=style.GREY, linestyle="--", **dots)
    entries = [(line, "Out-of-bag (optimistic)")]
    if is_validated:
        (line,) = ax.plot(sizes, validated, color=style.BLUE, linewidth=2, **dots)
        entries.insert(0, (line, "Cross-validated"))
    deciding = validated if is_validated else out_of_bag
    if not np.isnan(deciding).all():
        best = np.nanargmax(deciding)
        (point,) = ax.plot(sizes[best], deciding[best], "D", color=style.VERMILION, markersize=8)
        name = "Best" if is_validated else "Best out-of-bag"
        entries.append((point, f"{name}: {sizes[best]} predictor{'s' * int(sizes[best] != 1)}"))
        entries += _mark_errors(ax, path, int(best)) if is_validated else []
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("Number of predictors")
    ax.set_ylabel(style.text(result.attrs.get("stat_type", "Statistic")))
    style.legend(ax, entries)
    return ax


@public
def oob_history(fit: Model, *, ax: Axes | None = None) -> Axes:
    """Draw the out-of-bag statistic against the number of trees.

    Parameters
    ----------
    fit : model
        A forest fitted with `oobag_eval_every`. Each of its horizons gets a line.
    ax : Axes, optional
        Where to draw.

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
    series = history.stat_values.T
    lines = [
        ax.plot(history.n_trees, values, color=color)[0]
        for values, color in zip(series, style.colors(len(series), ordered=True), strict=True)
    ]
    if len(lines) > 1 and fit.horizons is not None:
        style.legend(ax, list(zip(lines, fit.horizons, strict=True)), "Horizon")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlabel("Number of trees")
    ax.set_ylabel(f"Out-of-bag {style.text(history.stat_type)}")
    if (test := getattr(fit, "test", None)) is not None and test.history is not None:
        (line,) = ax.plot(history.n_trees, test.history.iloc[:, 0], color=style.VERMILION)
        style.legend(ax, [(lines[0], "Out of bag"), (line, "Test")])
        ax.set_ylabel(history.stat_type[0].upper() + history.stat_type[1:])
    return ax
