"""Stand in for a censored outcome by one whose mean is right if either of two models is.

With G the chance of staying uncensored and Q(s) the expected outcome of those alive at s, a row
that was seen until U gets (its outcome, or else Q(U)) / G(U), less the sum of Q(s) times the rise
of 1 / G(s) up to U.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model
from aorsf._base.predicting.medians import survival_after
from aorsf._base.predicting.query import Query
from aorsf._base.predicting.readout import steps_reached
from aorsf._core.jit import Floats
from aorsf._design import Survival, as_days
from aorsf._design.ordering import dense_ranks
from aorsf._models.causal.nuisance import CENSORING_FOREST, SURVIVAL_FOREST, Study, unseen
from aorsf._models.causal.treatment import RMST, Contrast
from aorsf._runtime.arguments import warn
from aorsf._scoring.follow_up import FollowUp
from aorsf._validation import outsiders
from aorsf._validation.gathering import blaming
from aorsf._validation.held_out import HeldOut

_N_STRETCHES = 24
_LEAST_CHANCE = 0.05
_LEAST_FOLLOWED = 10


def check_horizon(study: Study, outcome: Survival, horizon: float) -> None:
    """Each arm needs rows that reach the horizon, unless nearly all of it has had the event."""
    for arm, level in enumerate(study.levels):
        rows = study.is_treated == arm
        own = Survival(outcome.time[rows], outcome.status[rows])
        n_followed = int((own.time >= horizon).sum())
        alive = FollowUp(own, np.full(rows.sum(), 1 / rows.sum())).survival_at(horizon)
        if n_followed >= _LEAST_FOLLOWED or alive < _LEAST_CHANCE:
            continue
        latest = min(np.sort(outcome.time[study.is_treated == k])[-_LEAST_FOLLOWED] for k in (0, 1))
        message = (
            f"Only {n_followed} of the {rows.sum():,} rows with {study.treatment} = {level!r} were "
            f"followed to horizon={horizon:g}, though about {alive:.0%} of them live that long. "
            f"Use a horizon of at most {latest:g}, which {_LEAST_FOLLOWED} rows of each arm reach."
        )
        if not n_followed:
            raise ValueError(message)
        warn(message)


def _own_chances(study: Study, outcome: Survival, is_lost: Any, ends: Floats) -> Floats:
    """Count time in ranks, in which an event comes just before a censoring at its time."""
    ranks, distinct = dense_ranks(outcome.time)[0], np.unique(outcome.time)
    losses = Survival(2.0 * ranks + 1 + is_lost, is_lost.astype(outcome.status.dtype))
    forest = study.grow(
        losses,
        CENSORING_FOREST,
    )
    held = HeldOut.of(forest)
    at_ends = held.predicted("surv", 2.0 * np.searchsorted(distinct, ends) + 2)
    query = Query(held.rows, places=np.arange(len(ranks)))
    own = survival_after(forest, query, steps_reached(forest.response, losses.time)[:, None])
    return np.column_stack([at_ends, own])


def _given_chances(
    given: Any, study: Study, outcome: Survival, is_lost: Any, ends: Floats
) -> Floats:
    if isinstance(given, Model) and given.kind.has_events:
        lost = np.unique(outcome.time[is_lost])
        times = np.union1d(lost[:: -(-len(lost) // 200)], ends)
        frame = study.table.frame.iloc[study.kept]
        curves = unseen(given, frame, None, lambda held: held.predicted("surv", times))
    elif isinstance(given, pd.DataFrame):
        table = (
            outsiders.aligned(given, study.table.frame.index).iloc[study.kept].sort_index(axis=1)
        )
        times, curves = as_days(table.columns), table.to_numpy(float)
        curves = 1 - curves if given.columns.name == "risk" else curves
    else:
        raise TypeError(
            "It must be one of aorsf's survival models, fitted to the times of censoring, or a "
            "frame of the chances of staying uncensored, with a column for each time."
        )
    if not (curves.min() >= 0 and curves.max() <= 1 and (np.diff(curves) <= 1e-9).all()):
        raise ValueError("Each row must hold chances of staying uncensored, which fall over time.")
    curves = np.pad(curves, ((0, 0), (1, 0)), constant_values=1.0)
    before, after = (np.searchsorted(times, outcome.time, side) for side in ("left", "right"))
    own = np.take_along_axis(curves, np.where(is_lost, after, before)[:, None], axis=1)
    return np.column_stack([curves[:, np.searchsorted(times, ends, "right")], own])


def _expected_outcomes(
    study: Study, outcome: Survival, times: Floats, contrast: Contrast
) -> Floats:
    """Give Q, as rows x times."""
    forest = study.grow(
        outcome,
        SURVIVAL_FOREST,
    )
    held, horizons = HeldOut.of(forest), np.array([*times, contrast.horizon])
    survival = np.maximum(held.predicted("surv", horizons), 1e-6)
    if contrast.target != RMST:
        return survival[:, -1:] / survival[:, :-1]
    areas = held.predicted("time", horizons)
    return np.minimum(times + (areas[:, -1:] - areas[:, :-1]) / survival[:, :-1], horizons[-1])


def uncensored(study: Study, contrast: Contrast, given: Any) -> Floats:
    outcome, horizon = study.training.outcome, contrast.horizon
    assert isinstance(outcome, Survival) and horizon is not None
    check_horizon(study, outcome, horizon)
    has_event, is_lost = (outcome.status > 0) & (outcome.time <= horizon), outcome.status == 0
    if not has_event.any():
        raise ValueError(f"No row has an event by horizon={horizon:g}; use a later one.")
    is_lost &= outcome.time < horizon
    outcome = replace(
        outcome, time=np.minimum(outcome.time, horizon), status=outcome.status * has_event
    )
    values: Any = outcome.time if contrast.target == RMST else 1.0 - has_event
    if not is_lost.any():
        return values
    # Q is taken as flat over stretches that hold equally many censorings.
    lost, shares = outcome.time[is_lost], np.arange(1, _N_STRETCHES + 1) / _N_STRETCHES
    ends = np.unique(np.quantile(lost, shares, method="inverted_cdf"))
    middles = pd.Series(lost).groupby(np.searchsorted(ends, lost)).median().to_numpy()
    with blaming("c_hat"):
        arguments = (study, outcome, is_lost, ends)
        chances = _own_chances(*arguments) if given is None else _given_chances(given, *arguments)
    if (is_thin := chances[:, -2] < _LEAST_CHANCE).mean() > 0.05:
        warn(
            f"{is_thin.mean():.0%} of the rows have under a {_LEAST_CHANCE:.0%} chance of staying "
            f"uncensored to horizon={horizon:g}, so their effects rest on the model. Use an "
            "earlier horizon."
        )
    inverse = 1 / np.maximum(chances, _LEAST_CHANCE)
    rises = np.diff(np.minimum(inverse[:, :-1], inverse[:, -1:]), prepend=1.0)
    expected = _expected_outcomes(study, outcome, middles, contrast)
    stretch = np.searchsorted(ends, outcome.time).clip(max=len(ends) - 1)
    values = np.where(is_lost, expected[np.arange(len(stretch)), stretch], values)
    # A given curve can fall after the last censoring.
    rises[:, -1] += inverse[:, -1] - 1 - rises.sum(axis=1)
    return values * inverse[:, -1] - (expected * rises).sum(axis=1)
