"""Predicted survival curves."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from aorsf._base.model import Model, training_of, trees_of
from aorsf._base.predicting.prediction import predict
from aorsf._base.predicting.readout import check_horizons
from aorsf._design import as_days, as_frame
from aorsf._design.data.subjects import read_subjects
from aorsf._design.data.table import Table
from aorsf._design.data.weights import weight_column
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._runtime.arguments import check_level, choice, flag, nearest, public
from aorsf._runtime.threads import batches
from aorsf._validation.cohort import Cohort
from aorsf._validation.held_out import follows_paths
from aorsf.plot._observed import draw_at_risk, draw_estimate

_MOST_STEPS = 1000  # Finer than a figure can show.
_MOST_GROUPS = 16
_MOST_ROWS = 500
_ROWS_AT_ONCE = 5000


def _rows(fit: Model, new_data: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """Give the rows that get a prediction, and their weights."""
    if new_data is None:
        training = training_of(fit, "Plotting without new_data")
        return training.frame(), training.weights
    rows = as_frame(new_data, "new_data")
    if fit.na_action == "omit":
        rows = rows.loc[fit.design.encode(rows, "pass").complete]
    if rows.empty:
        raise ValueError("new_data has no complete rows to plot.")
    return rows, np.ones(len(rows))


def _groups(rows: pd.DataFrame, by: Hashable) -> list[tuple[object, np.ndarray]]:
    if by not in rows.columns:
        raise ValueError(
            f"by={by!r} is not a column; pass new_data that has it.{nearest(by, rows.columns)}"
        )
    codes, levels = pd.factorize(rows[by], sort=True)
    if len(levels) > _MOST_GROUPS:
        raise ValueError(
            f"by={by!r} has {len(levels)} values, and the limit is {_MOST_GROUPS}. "
            "Group them first, for example with pandas.qcut."
        )
    groups = [*enumerate(levels), *([(-1, "Missing")] if (codes < 0).any() else [])]
    return [(level, np.flatnonzero(codes == code)) for code, level in groups]


class _Curves(NamedTuple):
    """What is drawn: a model's survival or risk, from a start."""

    fit: Model
    pred_type: str
    start: float | None

    @property
    def times(self) -> np.ndarray:
        response, start = self.fit.response, self.start or 0.0
        times = np.unique(np.maximum([0.0, *response.event_times, response.last_time], start))
        places = np.linspace(0, len(times) - 1, min(len(times), _MOST_STEPS))
        return times[places.round().astype(int)]

    @property
    def label(self) -> str:
        causes, is_risk = self.fit.response.causes, self.pred_type == "risk"
        if not causes:
            return "Risk" if is_risk else "Survival probability"
        cause = style.text(causes[self.fit.response.cause])
        return f"Cumulative incidence of {cause}" if is_risk else "Event-free survival"

    def predicted(self, rows: pd.DataFrame) -> np.ndarray:
        return predict(
            self.fit, rows, pred_type=self.pred_type, pred_horizon=self.times, pred_start=self.start
        ).to_numpy()

    def mean(self, rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        parts = [slice(part.start, part.stop) for part in batches(0, len(rows), _ROWS_AT_ONCE)]
        sums = [weights[part] @ self.predicted(rows.iloc[part]) for part in parts]
        return np.sum(sums, axis=0) / weights.sum()


def _choose_curves(fit: Model, pred_type: str | None, cause: Any, pred_start: Any) -> _Curves:
    trees_of(fit)
    if not fit.kind.has_events:
        raise ValueError(f"Survival curves need a survival model, not one for {fit.tree_type}.")
    if pred_type is None:
        pred_type = "risk" if fit.response.causes else "surv"
    start = None
    if pred_start is not None:
        if np.size(pred_start) != 1:
            raise ValueError(f"pred_start must be one time, not {pred_start!r}.")
        checked = check_horizons("pred_start", pred_start, fit.response, "Use an earlier one.")
        start = float(as_days(checked)[0])
    return _Curves(fit.for_cause(cause), choice("pred_type", pred_type, ("surv", "risk")), start)


def _choose_rows(
    curves: _Curves, new_data: Any, kaplan_meier: bool
) -> tuple[pd.DataFrame, np.ndarray, Cohort | None]:
    """Give the rows, their weights and, for the overlay, their outcome."""
    if follows_paths(curves.fit) and (new_data is None or kaplan_meier):
        raise ValueError(
            "These curves hold each row's covariates fixed, so they describe neither start-stop "
            "rows of repeated subjects nor their Kaplan-Meier estimate. Pass new_data with the "
            "covariates to hold, and no kaplan_meier; predict(groups=) follows a subject's path."
        )
    rows, weights = _rows(curves.fit, new_data)
    if not kaplan_meier and (curves.start is None or new_data is not None):
        return rows, weights, None
    fit, subjects = curves.fit, None
    if (training := fit.training) is not None and training.subjects is not None:
        if new_data is None:
            subjects = training.subjects.codes
        elif (names := weight_column(training.given_groups)) and names[0] in Table(rows).positions:
            subjects = read_subjects(names[0], Table(rows)).codes
    outcome = fit.design.encode_outcome(rows)
    cohort = Cohort(rows.index, outcome, weights, subjects, cause=fit.response.cause)
    cohort, later = cohort.starting(curves.start)
    if not later.any():
        raise ValueError("No row is followed past pred_start; use an earlier one.")
    return rows.iloc[later], weights[later], cohort.rows(later) if kaplan_meier else None


@public
def survival_curves(
    fit: Model,
    new_data: Any = None,
    by: Hashable | None = None,
    kaplan_meier: bool = False,
    *,
    pred_type: str | None = None,
    cause: Any = None,
    pred_start: Any = None,
    conf_level: float = 0.95,
    at_risk: bool = True,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw predicted survival curves, one for each row or the mean of each group.

    Parameters
    ----------
    fit : model
        A survival model.
    new_data : DataFrame, optional
        The rows to predict; by default the training rows, with their weights. Without `by`,
        more than 8 rows are drawn as thin lines (500 at most) under the mean of them all.
    by : str, optional
        A column whose groups each get a mean curve.
    kaplan_meier : bool
        True adds the Kaplan-Meier estimate of the same rows, which must then have the outcome.
        On the training rows the agreement is optimistic. A competing risk gets Aalen-Johansen's.
        With delayed entry the estimate also stands for those who did not live to enter, so the
        mean of the rows, who did, tends to look better.
    pred_type : {"surv", "risk"}, optional
        Whether the curves fall from 1, the default, or rise from 0, as competing risks do.
    cause : optional
        With competing risks, whose cumulative incidence the risk is; by default the fit's.
    pred_start : number or timedelta, optional
        Draw the curves given survival to this time. Training rows, and rows for
        `kaplan_meier`, count only if they outlast it.
    conf_level : float
        The level of the Kaplan-Meier estimate's band, which holds at each time.
    at_risk : bool
        Whether the numbers at risk go under a Kaplan-Meier estimate.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes, optional
        Where to draw. What is already there stays, and this call takes a new colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf, plot
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=20)
    >>> len(plot.survival_curves(fit, by="sex", kaplan_meier=True).lines)
    4
    """
    drawn = _choose_curves(fit, pred_type, cause, pred_start)
    conf_level, at_risk = check_level("conf_level", conf_level), flag("at_risk", at_risk)
    rows, weights, cohort = _choose_rows(drawn, new_data, flag("kaplan_meier", kaplan_meier))
    times, everyone = drawn.times, np.arange(len(rows))
    is_few = by is None and len(rows) <= len(style.COLORS)
    groups = [("Mean", everyone)] if by is None else _groups(rows, by)
    curves = [(label, everyone[[k]]) for k, label in enumerate(rows.index)] if is_few else groups
    means = [drawn.mean(rows.iloc[at], weights[at]) for _, at in curves]
    is_new, target = ax is None, style.axes(ax, (7.2, 4.2))

    def step(x: np.ndarray, y: np.ndarray, **looks: Any) -> Line2D:
        return target.step(x, y, where="post", **looks)[0]

    layer = Layer(target, label)
    palette, is_alone = layer.colors(len(curves)), label is None and not layer.earlier
    for (name, _), mean, color in zip(curves, means, palette, strict=True):
        layer.add(step(times, mean, color=color, linewidth=2, zorder=3), name)
    if by is None and not is_few:
        shown = rows.iloc[:: -(-len(rows) // _MOST_ROWS)]
        thin, alpha = (style.GREY, 0.25) if is_alone else (palette[0], 0.12)
        step(times, drawn.predicted(shown).T, color=thin, lw=0.5, alpha=alpha)
        name = "Rows" if len(shown) == len(rows) else f"{len(shown)} of {len(rows)} rows"
        layer.explain(Line2D([], [], color=style.GREY, lw=0.5), name)
    first, last = target.get_xlim()
    if layer.earlier:
        first, last = min(first, times[0]), max(last, times[-1])
    else:
        first = times[0]
    target.set(xlabel="Time", ylabel=drawn.label, xlim=(first, last), ylim=(0, 1.02))
    if cohort is not None:
        tints = ["black"] if by is None and (is_alone or is_few) else palette
        observed = [
            (name, cohort.rows(np.isin(everyone, at)), color)
            for (name, at), color in zip(groups, tints, strict=True)
        ]
        end = 1.03 * max(times[-1], cohort.outcome.time.max())
        target.set_xlim(right=max(end, last) if layer.earlier else end)
        for _, members, color in observed:
            draw_estimate(target, members, drawn.pred_type, conf_level, color)
        if at_risk:
            draw_at_risk(target, observed, label)
        is_incidence = fit.response.causes and drawn.pred_type == "risk"
        name = "Aalen-Johansen" if is_incidence else "Kaplan-Meier"
        layer.explain(Line2D([], [], color="black", linestyle="--", lw=1.2), name)
    heading = "Row" if is_few else None if by is None else style.caption(by, fit.design.captions)
    layer.legend(heading, outside=is_new)
    return target
