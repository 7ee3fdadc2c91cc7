"""ROC and decision curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from aorsf._core.jit import Floats
from aorsf._design.ordering import dense_ranks
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._runtime.arguments import public
from aorsf._scoring.ranks import auc
from aorsf._validation.comparison import read_thresholds
from aorsf._validation.reading import Request
from aorsf.plot._curves import Curve, finish, list_curves, read_trial, square


def _roc_points(curve: Curve) -> tuple[Floats, Floats]:
    """The repeats of a cross-validation are stacked."""
    target, n_repeats = curve.target, len(curve.repeats)
    ranks, _ = dense_ranks(-np.concatenate([one.predicted for one in curve.agreements]))
    x, y = (
        np.bincount(ranks + 1, np.tile(target.weights * members, n_repeats)).cumsum()
        for members in (~target.observed, target.observed)
    )
    return x / x[-1], y / y[-1]


def _area(curve: Curve) -> float:
    is_case, weights = curve.target.observed, curve.target.weights
    if curve.target.why_one_sided:
        raise ValueError(
            f"A ROC curve needs both cases and controls, and {curve.label} has one kind."
        )
    areas = [auc(is_case, weights, one.values[:, curve.column], one.cells) for one in curve.repeats]
    return float(np.mean(areas))


@public
def roc(
    fit: Any,
    new_data: Any = None,
    pred_horizon: Any = None,
    *,
    class_: Any = None,
    cause: Any = None,
    weights: Any = None,
    pred_start: Any = None,
    na_action: str | None = None,
    apparent: bool = False,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ROC curve of each class against the rest, or of each horizon.

    Parameters
    ----------
    fit : model or Comparison
        A classification or survival model, or the result of `compare` or `cross_validate`.
    new_data, pred_horizon, cause, weights, pred_start, na_action, apparent : optional
        For a model, as in `evaluate`, whose ``"auc"`` is the area under a curve.
    class_ : optional
        One class to draw; by default the second of two, or else all.
    label : str, optional
        The model's name in the legend.
    ax : Axes, optional
        Where to draw. What is already there stays, and this call takes new colours.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> plot.roc(fit, pred_horizon=[365, 1825]).get_title()
    'Out of bag'
    """
    request = Request(
        pred_horizon=pred_horizon,
        cause=cause,
        weights=weights,
        pred_start=pred_start,
        na_action=na_action,
        apparent=apparent,
    )
    trial, _ = read_trial(fit, new_data, request)
    trial.check_probabilities("A ROC curve")
    curves = list_curves(trial, class_, needs_probabilities=False)
    areas = [_area(curve) for curve in curves]
    ax = square(ax, xlabel="1 - specificity", ylabel="Sensitivity")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    layer = Layer(ax, label)
    colors = layer.colors(len(curves))
    for curve, area, color in zip(curves, areas, colors, strict=True):
        (line,) = ax.plot(*_roc_points(curve), color=color, linewidth=1.8, gid="roc")
        layer.add(line, f"{curve.label} (AUC {area:.3f})")
    finish(layer, trial, class_, "lower right")
    return ax


def _net_benefits(curve: Curve, risks: list[Floats], thresholds: Floats) -> Floats:
    benefits = [[*map(float, curve.target.net_benefits(risk, thresholds))] for risk in risks]
    return np.mean(benefits, axis=0)


@public
def decision_curve(
    fit: Any,
    new_data: Any = None,
    pred_horizon: Any = None,
    *,
    thresholds: Any = None,
    class_: Any = None,
    cause: Any = None,
    weights: Any = None,
    pred_start: Any = None,
    na_action: str | None = None,
    apparent: bool = False,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the net benefit of acting on each model, beside treating all and treating none.

    A model is worth using at the thresholds where its curve lies above both.

    Parameters
    ----------
    fit : model or Comparison
        A classification or survival model, or the result of `compare` or `cross_validate`, whose
        ``net_benefit()`` gives the numbers with their intervals.
    new_data, pred_horizon, cause, weights, pred_start, na_action, apparent : optional
        For a model, as in `evaluate`.
    thresholds : list of numbers, optional
        The risks at which one would treat; by default up to where few rows reach them.
    class_, label, ax : optional
        As in `roc`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> plot.decision_curve(fit, pred_horizon=1825).get_ylabel()
    'Net benefit'
    """
    request = Request(
        pred_horizon=pred_horizon,
        cause=cause,
        weights=weights,
        pred_start=pred_start,
        na_action=na_action,
        apparent=apparent,
    )
    trial, _ = read_trial(fit, new_data, request)
    trial.check_probabilities("A decision curve")
    curves = list_curves(trial, class_, needs_probabilities=True)
    risks = [[one.predicted for one in curve.agreements] for curve in curves]
    if thresholds is None:
        highest = max(np.quantile(own[0], 0.98) for own in risks)
        thresholds = np.linspace(0, np.clip(1.05 * highest, 1e-3, 0.95), 96)
    at, ax = np.sort(read_thresholds(thresholds)), style.axes(ax)
    layer = Layer(ax, label)
    colors = layer.colors(len(curves))
    for curve, own, color in zip(curves, risks, colors, strict=True):
        looks = {"color": color, "linewidth": 1.8, "gid": "benefit", "zorder": 3}
        layer.add(ax.plot(at, _net_benefits(curve, own, at), **looks)[0], curve.label)
    targets = {(id(c.trial), c.column): (c, color) for c, color in zip(curves, colors, strict=True)}
    for k, (curve, color) in enumerate(targets.values()):
        of_all = _net_benefits(curve, [np.ones(len(curve.target.weights))], at)
        looks = {"color": color if len(targets) > 1 else style.GREY, "linestyle": "--"}
        (line,) = ax.plot(at, of_all, linewidth=1, label="Treat all", **looks)
        if not k:
            layer.explain(line, "Treat all")
    if not layer.earlier:
        layer.explain(ax.axhline(0, color="black", linewidth=1, label="Treat none"), "Treat none")
    top = max(max(np.asarray(line.get_ydata()).max() for line in ax.lines), 1e-3)
    ax.set(xlabel="Threshold risk", ylabel="Net benefit", ylim=(-0.15 * top, 1.08 * top))
    ax.margins(x=0)
    finish(layer, trial, class_, "upper right")
    return ax
