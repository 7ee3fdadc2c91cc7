"""Curves from a later start, and along a subject's changing covariates.

Each row's covariates hold from its start until the subject's next row starts. Over that stretch
the subject follows the mean of its leaves' curves, each restarted at the stretch's beginning.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of
from aorsf._base.predicting.readout import AT_HORIZONS, Readout, check_horizons, steps_reached
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats, Ints
from aorsf._design import Encoded, Subjects, as_days
from aorsf._runtime.arguments import listing
from aorsf._runtime.threads import Workers


def check_start(fit: Model, readout: Readout, pred_start: Any) -> float:
    if readout.pred_type not in AT_HORIZONS or readout.link is not None:
        raise ValueError(
            'pred_start and groups apply to a survival forest\'s "risk", "surv" and "chf".'
        )
    if pred_start is None:
        return 0.0
    starts = as_days(check_horizons("pred_start", pred_start, fit.response, "Use an earlier one."))
    if len(starts) != 1 or starts[0] > as_days(readout.columns).min():
        raise ValueError(
            f"pred_start must be one time, no later than any pred_horizon, not {pred_start!r}."
        )
    return float(starts[0])


def read_paths(fit: Model, new_data: Any, groups: Any, rows: Encoded) -> tuple[Subjects, Floats]:
    """Give each row's subject and start."""
    if not fit.design.has_entry:
        raise ValueError(
            "groups follows covariates over time, which needs Surv(start, stop, event)."
        )
    if new_data is None:
        training = training_of(fit, "Predicting without new_data")
        if training.subjects is None:
            raise ValueError("This forest was fitted without groups; pass new_data as well.")
        if not np.array_equal(groups, training.given_groups):
            raise ValueError("groups is not what the forest was fitted with; pass new_data too.")
        subjects, starts = training.subjects, training.outcome.entry  # type: ignore[union-attr]
    else:
        subjects, starts = fit.design.encode_paths(new_data, groups)
    assert starts is not None
    if len(rows.x) < len(starts):
        raise ValueError('A path needs all its rows, so use na_action="impute_meanmode".')
    if (repeats := pd.MultiIndex.from_arrays([subjects.codes, starts]).duplicated(False)).any():
        raise ValueError(
            f"Rows {listing(rows.index[repeats].tolist())} of one subject start together."
        )
    return subjects, starts


def follow_paths(
    fit: Model,
    x: Floats,
    subjects: Ints,
    starts: Floats,
    pred_start: float,
    readout: Readout,
    selection: int,
    workers: Workers,
) -> Floats:
    """Give subjects x horizons. Subjects are numbered from 0."""
    assert readout.steps is not None
    order = np.lexsort((starts, subjects))
    is_first = np.diff(subjects[order], prepend=-1) > 0
    first = steps_reached(fit.response, np.maximum(starts[order], pred_start))
    last = np.where(np.roll(is_first, -1), len(fit.response.event_times), np.roll(first, -1))
    steps = np.empty((len(x), readout.width + 2), np.int32)
    steps[order] = np.column_stack([first, readout.steps.clip(first[:, None], last[:, None]), last])

    def curve(pred_type: str) -> Floats:
        """Rows, in order, x (start, horizons, stop)."""
        shape = np.zeros(steps.shape[1], np.int32)
        own = replace(
            readout, pred_type=pred_type, steps=shape, step_of_column=None, is_onward=True
        )
        return Sums(fit, x, own, selection, own_steps=steps).add(workers).values()[order]

    if len(x) == 0:
        return readout.by_column(np.empty((0, readout.width)))
    runs = np.flatnonzero(is_first)
    if readout.pred_type == "chf":
        return readout.by_column(np.add.reduceat(curve("chf")[:, 1:-1], runs))
    onward = curve("surv")[:, 1:]
    if readout.pred_type == "risk" and fit.response.causes:
        earlier = pd.Series(np.where(is_first, 1.0, np.roll(onward[:, -1], 1)))
        reaches = earlier.groupby(subjects[order]).cumprod().to_numpy()[:, None]
        gained = reaches * curve("risk")[:, 1:-1]
        return readout.by_column(np.add.reduceat(gained, runs))
    survives = np.multiply.reduceat(onward[:, :-1], runs)
    return readout.by_column(survives if readout.pred_type == "surv" else 1 - survives)
