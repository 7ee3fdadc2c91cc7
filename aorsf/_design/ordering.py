"""Put rows in the order that the kernels expect; see `Sample`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aorsf._core.jit import Floats, Ints
from aorsf._core.tree.state import CENSORED
from aorsf._design import Classes, Numeric, Outcome, Survival


class Ordering(NamedTuple):
    rows: Ints
    key: Ints  # In that order.
    event_times: Floats
    reach: Ints | None = None  # Survival only.
    sign: Floats | None = None  # With delayed entry: -1 for a twin, whose row is listed again.

    def signed(self, weights: Floats) -> Floats:
        """Put weights in this order."""
        return weights[self.rows] if self.sign is None else weights[self.rows] * self.sign


def dense_ranks(values: np.ndarray) -> tuple[Ints, np.ndarray]:
    """Number the distinct values from the smallest; give those numbers and the values."""
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks.astype(np.int32), distinct


def _stable_order(ranks: np.ndarray) -> Ints:
    """numpy's fast sort orders ties differently by processor, so leave it none."""
    return np.sort((ranks.astype(np.int64) << 32) | np.arange(len(ranks))).astype(np.int32)


def order_rows(outcome: Outcome) -> Ordering:
    if isinstance(outcome, Numeric):
        rows = np.arange(len(outcome.values), dtype=np.int32)
        return Ordering(rows, np.zeros_like(rows), np.empty(0))
    if isinstance(outcome, Classes):
        rows = _stable_order(outcome.codes)
        return Ordering(rows, outcome.codes[rows], np.empty(0))
    time, died, n_rows = outcome.time, outcome.status > 0, len(outcome.time)
    late = np.empty(0, np.int32)
    if outcome.entry is not None:
        late = np.flatnonzero(outcome.entry >= time[died].min(initial=np.inf)).astype(np.int32)
        time, died = np.concatenate([time, outcome.entry[late]]), np.pad(died, (0, len(late)))
    ranks, times = dense_ranks(time)
    has_event = np.bincount(ranks, died, len(times)) > 0
    order = _stable_order(2 * (len(times) - ranks) + died)
    reach = np.cumsum(has_event, dtype=np.int32)[ranks[order]]
    key = np.where(died[order], reach - 1, CENSORED)
    if len(late) == 0:
        return Ordering(order, key, times[has_event], reach)
    rows = np.concatenate([np.arange(n_rows, dtype=np.int32), late])[order]
    return Ordering(rows, key, times[has_event], reach, np.where(order < n_rows, 1.0, -1.0))


def order_for_cause(outcome: Survival, cause: int) -> Ordering:
    """For the concordance of an incidence, a row that had another cause never has this one."""
    is_other = (outcome.status > 0) & (outcome.status != cause + 1)
    time, status = np.where(is_other, np.inf, outcome.time), outcome.status * ~is_other
    return order_rows(replace(outcome, time=time, status=status))
