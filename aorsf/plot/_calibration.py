"""Calibration curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from aorsf._core.jit import Floats
from aorsf._design import outcome_rows
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._runtime.arguments import public, whole_number
from aorsf._scoring.survival import SurvivalScorer
from aorsf._validation.reading import Request
from aorsf.plot._curves import Curve, finish, list_curves, read_trial, square

_SHOWN = (0.01, 0.99)  # Quantiles of the predictions. Beyond them a curve rests on too few rows.
_N_POINTS, _N_SPIKES, _USUAL_BINS = 100, 60, 10
_STRIP = 0.1  # The height of the spikes, as a share of the range.


def _smooth(curve: Curve, conf_level: float) -> Floats | None:
    """Give the predictions, the curve, and the two edges of its pointwise band."""
    if not (fitted := [one for one in curve.agreements if one.curve]):
        return None
    first, scale = fitted[0], curve.target.scale
    lowest, highest = first.predicted[first.rows_at(_SHOWN)]
    grid = np.linspace(lowest, highest, _N_POINTS)
    scores = np.mean([one.curve_at(grid) for one in fitted], axis=0)
    sampling, terms = curve.trial.sampling(conf_level), first.terms_at(grid)
    influences = [one.curve.regression.influence for one in fitted if one.curve]
    covariance = sampling.covariance([one for one in influences if len(one) == len(terms)])
    margin = sampling.quantile * np.sqrt((terms * (covariance @ terms)).sum(axis=0).clip(0))
    return np.array([grid, *map(scale.back, (scores, scores - margin, scores + margin))])


def _observed(curve: Curve, members: np.ndarray) -> float:
    cohort = curve.trial.cohort
    if cohort.kind.has_events:
        own = SurvivalScorer(outcome_rows(cohort.outcome, members), cohort.weights[members])
        if own.known_at(curve.trial.plan.horizons[curve.column]).why_unknown:
            return np.nan
    return curve.target.rate(members).value


def _groups(curve: Curve, n_bins: int) -> Floats:
    """Give each group's mean prediction and mean outcome."""
    ranking, weights = np.mean([one.predicted for one in curve.agreements], 0), curve.target.shares
    bins = np.searchsorted(np.quantile(ranking, np.linspace(0, 1, n_bins + 1)[1:-1]), ranking)
    groups = [bins == one for one in np.unique(bins)]
    return np.array(
        [(np.average(ranking[at], weights=weights[at]), _observed(curve, at)) for at in groups]
    ).T


def _draw_spikes(ax: Axes, curves: list[Curve], colors: list[Any], low: float, high: float) -> None:
    """Show where the predictions lie, in a strip under the curves and any earlier strip."""
    edges, base = np.linspace(low, high, _N_SPIKES + 1), low
    if any(one.get_gid() == "spikes" for one in ax.collections):
        base = min(low, ax.get_ylim()[0])
    floor = base - (_STRIP + 0.03) * (high - low)
    counts = [
        np.histogram(one.agreements[0].predicted, edges, weights=one.target.shares)[0]
        for one in curves
    ]
    for k, (count, color) in enumerate(zip(counts, colors, strict=True)):
        x = edges[:-1] + np.diff(edges) * (k + 1) / (len(curves) + 1)
        heights, width = count / np.max(counts) * _STRIP * (high - low), 1.6 / len(curves) ** 0.5
        ax.vlines(x, floor, floor + heights, color=color, linewidth=width, gid="spikes")
    margin = 0.02 * (high - low)
    ax.set(xlim=(low - margin, high + margin), ylim=(floor, high + margin))
    ax.set_yticks([tick for tick in ax.get_xticks() if low - margin <= tick <= high + margin])


def _limits(ax: Axes, curves: list[Curve], gid: str) -> tuple[float, float]:
    drawn = [
        np.ravel(np.asarray(line.get_xydata()))
        for line in ax.lines
        if line.get_gid() in (gid, "groups")
    ]
    values = np.concatenate([*drawn, *(one.agreements[0].predicted for one in curves)])
    kind, low, high = curves[0].trial.cohort.kind, np.nanmin(values), np.nanmax(values)
    if kind.has_events or kind.has_classes:
        return 0.0, float(np.clip(1.15 * high, 1e-3, 1.0))
    return (low, high) if low < high else (low - 1, high + 1)


@public
def calibration(
    fit: Any,
    new_data: Any = None,
    pred_horizon: Any = None,
    *,
    n_bins: int | None = None,
    class_: Any = None,
    cause: Any = None,
    weights: Any = None,
    pred_start: Any = None,
    na_action: str | None = None,
    apparent: bool = False,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the observed against the predicted: a smooth curve, its band, and the predictions.

    The curve is the one behind `evaluate`'s ``"ici"``, between the 1st and 99th percentiles. Its
    band holds at each point, at 95% or at a result's `conf_level`. The spikes at the foot show
    where the predictions lie.

    Parameters
    ----------
    fit : model or Comparison
        A fitted model, or the result of `compare` or `cross_validate`.
    new_data, pred_horizon, cause, weights, pred_start, na_action, apparent : optional
        For a model, as in `evaluate`.
    n_bins : int, optional
        Add a point for each of so many groups, cut at the quantiles of the predictions. By default
        10 for a single curve, and none for several. For survival it is the group's Kaplan-Meier
        or Aalen-Johansen estimate; a group that was not followed to the horizon gets none.
    class_, label, ax : optional
        As in `roc`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50)
    >>> plot.calibration(fit, pred_horizon=1825, n_bins=5).get_ylabel()
    'Observed risk'
    """
    request = Request(
        pred_horizon=pred_horizon,
        cause=cause,
        weights=weights,
        pred_start=pred_start,
        na_action=na_action,
        apparent=apparent,
    )
    trial, conf_level = read_trial(fit, new_data, request)
    trial.cohort.refuse_paths("A calibration curve")
    curves, kind = list_curves(trial, class_, needs_probabilities=True), trial.cohort.kind
    n_bins = (
        _USUAL_BINS * (len(curves) == 1)
        if n_bins is None
        else whole_number("n_bins", n_bins, 0, 1000)
    )
    quantity = "risk" if kind.has_events else "probability" if kind.has_classes else "mean"
    ax = square(ax, xlabel=f"Predicted {quantity}", ylabel=f"Observed {quantity}")
    layer, n_drawn = Layer(ax, label), sum(line.get_gid() == "calibration" for line in ax.lines)
    colors = layer.colors(len(curves))
    for k, (curve, color) in enumerate(zip(curves, colors, strict=True), n_drawn):
        smooth = _smooth(curve, conf_level)
        x, y, low, high = np.empty((4, 0)) if smooth is None else smooth
        ax.fill_between(x, low, high, color=color, alpha=0.15, linewidth=0)
        layer.add(ax.plot(x, y, color=color, linewidth=1.8, gid="calibration")[0], curve.label)
        if n_bins or smooth is None or np.ptp(x) == 0:
            marker = style.MARKERS[k % len(style.MARKERS)]
            ax.plot(
                *_groups(curve, n_bins or _USUAL_BINS), marker, color=color, ms=4.5, gid="groups"
            )
    _draw_spikes(ax, curves, colors, *_limits(ax, curves, "calibration"))
    finish(layer, trial, class_, "upper left")
    return ax
