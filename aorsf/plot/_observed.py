"""What a survival plot shows of the outcomes: estimates with bands, and the numbers at risk."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from aorsf._display import style
from aorsf._scoring.follow_up import FollowUp
from aorsf._scoring.intervals import Sampling
from aorsf._validation.cohort import Cohort

_MOST_BAND_STEPS = 200
_LINE = 13  # Points from one line of the table to the next.


def draw_estimate(ax: Axes, rows: Cohort, pred_type: str, conf_level: float, color: Any) -> None:
    """The band holds at each time, and is symmetric in the log of the cumulative hazard."""
    follow_up, cause = (
        FollowUp(rows.outcome, rows.weights),
        rows.cause if pred_type == "risk" else None,
    )
    start = (rows.start or 0.0) if rows.outcome.entry is None else rows.outcome.entry.min()
    times, risks = (
        np.append(start, follow_up.sets.times),
        np.append(0.0, follow_up.incidence(cause)),
    )
    steps = np.append(np.flatnonzero(np.diff(risks) > 0) + 1, len(times) - 1)
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, _MOST_BAND_STEPS).round().astype(int))]
    sampling = Sampling(len(rows.weights), rows.subjects, conf_level)
    errors = np.array([sampling.std_error([follow_up.risk(time, cause)]) for time in times[steps]])
    free = 1 - risks[steps].clip(1e-12, 1 - 1e-12)
    spread = np.exp((sampling.quantile * errors / (-free * np.log(free))).clip(0, 30))
    band = np.array([1 - free ** (1 / spread), 1 - free**spread])
    if pred_type == "surv":
        risks, band = 1 - risks, 1 - band
    ax.step(times, risks, where="post", color=color, linestyle="--", linewidth=1.2)
    ax.fill_between(
        times[steps], band[0], band[1], step="post", color=color, alpha=0.12, linewidth=0
    )


def draw_at_risk(ax: Axes, groups: list[tuple[object, Cohort, Any]], label: str | None) -> None:
    """Write, under the ticks, how many rows of each group are still followed.

    An earlier call's table stays, and this one goes under it.
    """
    written = [note for note in ax.texts if note.get_gid() == "at risk"]
    lowest = min((note.get_position()[1] for note in written), default=0.0)
    first, last = ax.get_xlim()
    times = [time for time in ax.get_xticks() if first <= time <= last]

    def write(text: str, at: Any, line: int, shift: float = 0, **looks: Any) -> None:
        ax.annotate(
            text,
            (at or 0, 0),
            (shift, (lowest - (1.2 + line) * _LINE) if written else -(3.2 + line) * _LINE),
            xycoords="axes fraction" if at is None else ("data", "axes fraction"),
            textcoords="offset points",
            size="small",
            va="top",
            **looks,
        )

    write(
        "At risk" if label is None else f"At risk, {style.text(label)}",
        None,
        0,
        -22,
        ha="right",
        weight="bold",
    )
    for line, (name, rows, color) in enumerate(groups, len(groups) > 1):
        exit_, entry = rows.outcome.time, rows.outcome.entry
        if len(groups) > 1:
            write(style.text(name), None, line, -22, ha="right", color=color)
        for time in times:
            count = np.count_nonzero((exit_ >= time) & (entry is None or entry <= time))
            write(f"{count:,}", time, line, ha="center", color=color, gid="at risk")
