"""Predicted survival curves."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from aorsf._design import as_frame
from aorsf._models.model import Model, training_of, trees_of
from aorsf._models.prediction import predict
from aorsf._runtime.arguments import choice, flag, nearest, public
from aorsf._runtime.threads import batches
from aorsf.plot import _style as style

_MOST_STEPS = 1000  # Finer than a figure can show.
_MOST_GROUPS = 16
_MOST_ROWS = 500
_ROWS_AT_ONCE = 5000


def _times(fit: Model) -> np.ndarray:
    times = np.unique([0.0, *fit.response.event_times, fit.response.last_time])
    return times[np.linspace(0, len(times) - 1, min(len(times), _MOST_STEPS)).round().astype(int)]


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


def _survival(fit: Model, rows: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    return predict(fit, rows, pred_type="surv", pred_horizon=times).to_numpy()


def _mean_survival(
    fit: Model, rows: pd.DataFrame, weights: np.ndarray, times: np.ndarray
) -> np.ndarray:
    parts = [slice(part.start, part.stop) for part in batches(0, len(rows), _ROWS_AT_ONCE)]
    sums = [weights[part] @ _survival(fit, rows.iloc[part], times) for part in parts]
    return np.sum(sums, axis=0) / weights.sum()


def _kaplan_meier(outcome: Any, members: np.ndarray, weights: np.ndarray) -> pd.Series:
    from lifelines import KaplanMeierFitter
    from lifelines.exceptions import StatisticalWarning

    with warnings.catch_warnings():
        # It warns that fractional weights bias the variance, which is not drawn.
        warnings.simplefilter("ignore", StatisticalWarning)
        estimate = KaplanMeierFitter().fit(
            outcome.time[members], outcome.status[members], weights=weights[members]
        )
    return estimate.survival_function_.iloc[:, 0]


@public
def survival_curves(
    fit: Model,
    new_data: Any = None,
    by: Hashable | None = None,
    kaplan_meier: bool = False,
    *,
    pred_type: str = "surv",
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
        On the training rows the agreement is optimistic.
    pred_type : {"surv", "risk"}
        Whether the curves fall from 1 or rise from 0.
    ax : Axes, optional
        Where to draw.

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
    trees_of(fit)
    if fit.tree_type != "survival":
        raise ValueError(f"Survival curves need a survival model, not one for {fit.tree_type}.")
    is_risk = choice("pred_type", pred_type, ("surv", "risk")) == "risk"
    (rows, weights), times = _rows(fit, new_data), _times(fit)
    outcome = fit.design.encode_outcome(rows) if flag("kaplan_meier", kaplan_meier) else None
    everyone = np.arange(len(rows))
    is_few = by is None and len(rows) <= len(style.COLORS)
    groups = [("Mean", everyone)] if by is None else _groups(rows, by)
    curves = [(label, everyone[[k]]) for k, label in enumerate(rows.index)] if is_few else groups
    means = [_mean_survival(fit, rows.iloc[at], weights[at], times) for _, at in curves]
    is_new, target = ax is None, style.axes(ax, (7.2, 4.2))

    def step(x: Any, survival: np.ndarray, **looks: Any) -> Line2D:
        return target.step(x, 1 - survival if is_risk else survival, where="post", **looks)[0]

    palette = style.colors(len(curves))
    entries: list[tuple[Any, object]] = [
        (step(times, mean, color=color, linewidth=2, zorder=3), label)
        for (label, _), mean, color in zip(curves, means, palette, strict=True)
    ]
    if by is None and not is_few:
        shown = rows.iloc[:: -(-len(rows) // _MOST_ROWS)]
        step(times, _survival(fit, shown, times).T, color=style.GREY, lw=0.5, alpha=0.25)
        name = "Rows" if len(shown) == len(rows) else f"{len(shown)} of {len(rows)} rows"
        entries.append((Line2D([], [], color=style.GREY, lw=0.5), name))
    if outcome is not None:
        for (_, members), color in zip(groups, ["black"] if by is None else palette, strict=True):
            observed = _kaplan_meier(outcome, members, weights)
            step(observed.index, observed.to_numpy(), color=color, linestyle="--", linewidth=1.2)
        entries.append((Line2D([], [], color="black", linestyle="--", lw=1.2), "Kaplan-Meier"))
    target.set(xlabel="Time", ylabel="Risk" if is_risk else "Survival probability")
    target.set(xlim=(0, None), ylim=(0, 1.02))
    style.legend(target, entries, "Row" if is_few else by, outside=is_new)
    return target
