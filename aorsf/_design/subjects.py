"""Read and check which rows belong to one subject."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._design.outcome import Outcome, Survival
from aorsf._design.table import Table
from aorsf._design.weights import column_or_array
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
    return Subjects(
        codes.astype(np.int32), labels.rename(groups if isinstance(groups, str) else None)
    )


def looks_like_intervals(outcome: Survival, entry: np.ndarray) -> bool:
    """Whether many rows start where a censored one stops, beyond what coarse times explain."""
    censored, enough = outcome.status == 0, max(_FEWEST_LINKS, len(entry) / 20)
    starts, stops = entry[entry > entry.min()], outcome.time[censored]
    in_sequence = np.count_nonzero((entry[1:] == outcome.time[:-1]) & censored[:-1])
    times, n_starts = np.unique(starts, return_counts=True)
    n_stops = np.diff(
        [np.searchsorted(np.sort(stops), times, side) for side in ("left", "right")], axis=0
    )[0]
    by_chance = (n_starts * n_stops).sum() / len(entry)
    if in_sequence >= enough and in_sequence > 2 * by_chance:
        return True
    # In shuffled rows, each later interval still has its own predecessor.
    n_linked = np.minimum(n_starts, n_stops).sum()
    if n_linked == len(starts) >= enough:
        return True
    events = outcome.time[~censored]
    rate_by_chance = np.isin(starts, events).mean() * len(stops) / len(events) if len(starts) else 0
    return bool(n_linked >= enough and n_linked > 3 * rate_by_chance * len(starts) + _FEWEST_LINKS)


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
