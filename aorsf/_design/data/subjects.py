"""Read and check which rows belong to one subject."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._design.data.source import own_labels
from aorsf._design.data.table import Table
from aorsf._design.data.weights import column_or_array
from aorsf._design.outcome import Outcome, Survival
from aorsf._runtime.arguments import listing

_FEWEST_LINKS = 5


class Subjects(NamedTuple):
    codes: np.ndarray  # by row, numbered in order of appearance
    labels: pd.Index


def read_subjects(groups: Any, table: Table, rows: Any = slice(None)) -> Subjects:
    codes, labels = pd.factorize(pd.Series(column_or_array("groups", groups, table)[rows]))
    if (codes < 0).any():
        absent = table.frame.index[rows][codes < 0]
        raise ValueError(f"groups is missing in rows {listing(absent.tolist())}; fill it in.")
    name = groups if isinstance(groups, str) else None
    return Subjects(codes.astype(np.int32), own_labels(labels).rename(name))


def _tally_links(starts: np.ndarray, stops: np.ndarray) -> tuple[int, int]:
    """Count the starts that can each have a stop of their own, and all the pairs that meet."""
    times, n_starts = np.unique(starts, return_counts=True)
    stops = np.sort(stops)
    n_stops = np.searchsorted(stops, times, "right") - np.searchsorted(stops, times, "left")
    return int(np.minimum(n_starts, n_stops).sum()), int((n_starts * n_stops).sum())


def _are_linked(outcome: Survival, entry: np.ndarray, goes_on: np.ndarray) -> bool:
    """Whether many rows start where one of `goes_on` stops, beyond what coarse times explain."""
    starts, stops = entry[entry > entry.min()], outcome.time[goes_on]
    (n_linked, n_pairs), enough = _tally_links(starts, stops), max(_FEWEST_LINKS, len(entry) / 20)
    in_sequence = np.count_nonzero((entry[1:] == outcome.time[:-1]) & goes_on[:-1])
    if in_sequence >= enough and in_sequence > 2 * n_pairs / len(entry):
        return True
    if n_linked < enough:
        return False
    # In shuffled rows, each later interval still has its own predecessor. Chance would link
    # starts to the events as often, or to stops that are moved by two steps of their grid.
    if goes_on.all():
        step = np.diff(np.unique([*stops, 0.0])).min()
        moved = max(
            _tally_links(np.rint(starts / step), np.rint(stops / step) + k)[0] for k in (-2, 2)
        )
        return n_linked == len(starts) and n_linked > 1.25 * moved
    events = outcome.time[~goes_on]
    by_chance = np.isin(starts, events).sum() * len(stops) / len(events)
    return bool(n_linked == len(starts) or n_linked > 3 * by_chance + _FEWEST_LINKS)


def looks_like_intervals(outcome: Survival, entry: np.ndarray) -> bool:
    """A subject goes on after censoring, or after a recurring event; maybe on the next day."""
    gaps = (0, 1) if (entry % 1 == 0).all() else (0,)
    return any(
        _are_linked(outcome, entry - gap, goes_on)
        for gap in gaps
        for goes_on in (outcome.status == 0, np.ones(len(entry), bool))
    )


def check_not_empty(outcome: Outcome, index: pd.Index) -> None:
    if not isinstance(outcome, Survival) or outcome.entry is None:
        return
    if (empty := outcome.time <= outcome.entry).any():
        raise ValueError(
            f"The intervals of rows {listing(index[empty].tolist())} are empty: each stop has to "
            "come after its start. Correct or drop them."
        )


def check_intervals(outcome: Outcome, subjects: Subjects | None, index: pd.Index) -> None:
    if subjects is not None and len(subjects.labels) < 2:
        raise ValueError("groups has only one subject, so no tree could leave one out.")
    if not isinstance(outcome, Survival) or outcome.entry is None:
        return
    check_not_empty(outcome, index)
    if subjects is None:
        if looks_like_intervals(outcome, outcome.entry):
            raise ValueError(
                "These rows look like consecutive intervals of the same subjects: many start where "
                "another stops. Sampling them apart would flatter every out-of-bag figure, so name "
                "the subject with groups='id'. If each row is a subject, pass groups=data.index."
            )
        return
    order = np.lexsort((outcome.entry, subjects.codes))
    earlier, later = order[:-1], order[1:]
    overlaps = (subjects.codes[earlier] == subjects.codes[later]) & (
        outcome.entry[later] < outcome.time[earlier]
    )
    if overlaps.any():
        pairs = zip(index[earlier[overlaps]].tolist(), index[later[overlaps]].tolist(), strict=True)
        raise ValueError(f"A subject's intervals overlap in these pairs of rows: {listing(pairs)}.")
