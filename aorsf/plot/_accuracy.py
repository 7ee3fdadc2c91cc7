"""Calibration and ROC curves, on rows that the model has not seen."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from aorsf._base.model import Model
from aorsf._base.outcomes import REGRESSION
from aorsf._core.jit import Floats
from aorsf._design import level_position, outcome_rows
from aorsf._design.ordering import dense_ranks
from aorsf._display import style
from aorsf._runtime.arguments import public, whole_number
from aorsf._scoring.ranks import auc
from aorsf._scoring.survival import SurvivalScorer
from aorsf._scoring.ties import pooled_if_fairer
from aorsf._validation.held_out import HeldOut, refuse_paths

_SIZE = (5.2, 5.0)


class _Curve(NamedTuple):
    label: str
    predicted: Floats
    is_case: np.ndarray
    weights: Floats
    horizon: float | None = None

    def ranking(self, rows: HeldOut) -> Floats:
        area = partial(auc, self.is_case, self.weights)
        return pooled_if_fairer(area, self.predicted, rows.cells)


def _curves(rows: HeldOut, pred_horizon: Any, class_: Any, picture: str) -> list[_Curve]:
    """Give one for each horizon, or each class against the rest."""
    fit, horizons = rows.fit, rows.horizons(pred_horizon)
    refuse_paths(fit, picture)
    if fit.kind is REGRESSION:
        raise ValueError(f"{picture} needs a classification or survival model, not regression.")
    if (levels := fit.class_levels) is not None:
        shown = [1] if len(levels) == 2 else np.unique(rows.outcome.codes).tolist()
        shown = shown if class_ is None else [level_position("class_", class_, tuple(levels))]
        shares, codes = rows.predicted("prob"), rows.outcome.codes
        return [_Curve(str(levels[k]), shares[:, k], codes == k, rows.weights) for k in shown]
    if class_ is not None:
        raise ValueError("class_ is for classification; a competing risk is chosen with cause.")
    scorer: SurvivalScorer = rows.scorer
    curves = [
        _Curve(f"{horizon:.6g}", risk, *scorer.known_at(horizon), horizon)
        for horizon, risk in zip(horizons, rows.predicted("risk", horizons).T, strict=True)
    ]
    if lost := [curve.label for curve in curves if np.isnan(curve.weights).any()]:
        raise ValueError(
            f"These rows cannot tell who survives to {lost[0]}. Use an earlier pred_horizon or, "
            "if few have entered by the first events, a later pred_start."
        )
    return curves


def _square(ax: Axes | None, rows: HeldOut, **labels: str) -> Axes:
    ax = style.axes(ax, _SIZE)
    if not any(line.get_gid() == "diagonal" for line in ax.lines):
        ax.axline((0, 0), (1, 1), color=style.GREY, linestyle=":", linewidth=1, gid="diagonal")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal", **labels)
    response, title = rows.fit.response, rows.scored_on.capitalize()
    if response.causes:
        title += f", cause {style.text(response.causes[response.cause])}"
    ax.set_title(title, fontsize="medium")
    return ax


def _legend_title(fit: Model) -> str:
    return "Horizon" if fit.kind.has_events else "Class"


@public
def roc(
    fit: Model,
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
    fit : model
        A classification or survival model.
    new_data, pred_horizon, cause, weights, pred_start, na_action, apparent : optional
        As in `evaluate`, whose ``"auc"`` is the area under a curve.
    class_ : optional
        One class to draw; by default the second of two, or else all.
    label : str, optional
        The model's name in the legend.
    ax : Axes, optional
        Where to draw. ROC curves that are already there keep their colours and legend entries.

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
    rows = HeldOut.of(
        fit,
        new_data,
        cause=cause,
        weights=weights,
        pred_start=pred_start,
        na_action=na_action,
        apparent=apparent,
    )
    curves = _curves(rows, pred_horizon, class_, "A ROC curve")
    areas = [auc(curve.is_case, curve.weights, curve.predicted, rows.cells) for curve in curves]
    if np.isnan(areas).any():
        label = curves[int(np.isnan(areas).argmax())].label
        raise ValueError(f"A ROC curve needs both cases and controls, and {label} has one kind.")
    ax = style.axes(ax, _SIZE)
    lines, title = [line for line in ax.lines if line.get_gid() == "roc"], ax.get_title()
    _square(ax, rows, xlabel="1 - specificity", ylabel="Sensitivity")
    if lines and title != ax.get_title():
        ax.set_title("")  # No one title describes both.
    colors = style.colors(len(lines) + len(curves))[len(lines) :]
    for curve, area, color in zip(curves, areas, colors, strict=True):
        ranks, _ = dense_ranks(-curve.ranking(rows))
        x, y = (
            np.bincount(ranks + 1, curve.weights * members).cumsum()
            for members in (~curve.is_case, curve.is_case)
        )
        name = f"{curve.label} (AUC {area:.3f})"
        name = name if label is None else f"{label}: {name}"
        lines += ax.plot(x / x[-1], y / y[-1], color=color, linewidth=1.8, gid="roc", label=name)
    style.legend(ax, [(line, line.get_label()) for line in lines], _legend_title(fit))
    return ax


def _observed(rows: HeldOut, curve: _Curve, members: np.ndarray) -> float:
    is_case, weights = curve.is_case[members], rows.weights[members]
    if curve.horizon is not None:  # A group's own estimate allows it censoring of its own.
        own = SurvivalScorer(outcome_rows(rows.outcome, members), weights, rows.fit.response.cause)
        is_case, weights = own.known_at(curve.horizon)
    return float(weights @ is_case / weights.sum())


@public
def calibration(
    fit: Model,
    new_data: Any = None,
    pred_horizon: Any = None,
    *,
    n_bins: int = 10,
    class_: Any = None,
    cause: Any = None,
    weights: Any = None,
    pred_start: Any = None,
    na_action: str | None = None,
    apparent: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the observed against the mean predicted probability, in groups of similar predictions.

    For survival, the observed risk is each group's Kaplan-Meier or Aalen-Johansen estimate. A
    group that was not followed to the horizon gets no point.

    Parameters
    ----------
    fit : model
        A classification or survival model.
    new_data, pred_horizon, cause, weights, pred_start, na_action, apparent : optional
        As in `evaluate`.
    n_bins : int
        How many groups, cut at the quantiles of the predictions.
    class_ : optional
        One class to draw; by default the second of two, or else all.
    ax : Axes, optional
        Where to draw.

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
    rows = HeldOut.of(
        fit,
        new_data,
        cause=cause,
        weights=weights,
        pred_start=pred_start,
        na_action=na_action,
        apparent=apparent,
    )
    shares = np.linspace(0, 1, whole_number("n_bins", n_bins, 1, 1000) + 1)[1:-1]
    curves = _curves(rows, pred_horizon, class_, "A calibration curve")
    quantity = "risk" if fit.kind.has_events else "probability"
    ax = _square(ax, rows, xlabel=f"Predicted {quantity}", ylabel=f"Observed {quantity}")
    entries = []
    for k, (curve, color) in enumerate(zip(curves, style.colors(len(curves)), strict=True)):
        ranking = curve.ranking(rows)
        bins = np.searchsorted(np.quantile(ranking, shares), ranking)
        groups = [bins == one for one in np.unique(bins)]
        x = [np.average(curve.predicted[at], weights=rows.weights[at]) for at in groups]
        y = [_observed(rows, curve, at) for at in groups]
        marker = style.MARKERS[k % len(style.MARKERS)]
        entries.append((ax.plot(x, y, color=color, marker=marker, markersize=5)[0], curve.label))
    style.legend(ax, entries, _legend_title(fit))
    return ax
