"""Put rows in the order that the kernels expect; see `Sample`."""

from typing import NamedTuple

import numpy as np

from aorsf._core.jit import Floats, Ints
from aorsf._core.state import CENSORED
from aorsf._design import Classes, Numeric, Outcome


class Ordering(NamedTuple):
    rows: Ints
    key: Ints  # In that order.
    event_times: Floats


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
    ranks, times = dense_ranks(outcome.time)
    died = outcome.status > 0
    has_event = np.bincount(ranks, died, len(times)) > 0
    key = np.where(died, np.cumsum(has_event)[ranks] - 1, CENSORED).astype(np.int32)
    rows = _stable_order(2 * (len(times) - ranks) + died)
    return Ordering(rows, key[rows], times[has_event])
