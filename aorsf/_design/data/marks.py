"""Reduce each row to one number, to tell which rows are the same."""

from functools import lru_cache

import numpy as np

from aorsf._design.bulk import CACHED_CELLS
from aorsf._design.outcome import Outcome

_LOOSE_BITS = 16  # The last of a float's 52, which a trip through a text file can change.
_FEWEST_REPEATS, _LEAST_SHARE, _TIMES_CHANCE = 5, 0.02, 3
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 32, 64


@lru_cache(maxsize=8)
def _multipliers(n_columns: int) -> np.ndarray:
    return np.random.SeedSequence(n_columns).generate_state(n_columns, np.uint64) | np.uint64(1)


def _cell_marks(values: np.ndarray) -> np.ndarray:
    """Every NaN gets one mark, and so do both zeros."""
    bits = np.fmin(values + 0.0, np.inf).view(np.uint64)
    bits += 1 << (_LOOSE_BITS - 1)
    bits >>= _LOOSE_BITS
    bits ^= bits >> 32  # Whole numbers end in zeros, which a product would keep.
    return bits


def mark_rows(x: np.ndarray) -> np.ndarray:
    step, multipliers = CACHED_CELLS // x.shape[1] + 1, _multipliers(x.shape[1])
    marks = np.empty(len(x), np.uint64)
    for start in range(0, len(x), step):
        marks[start : start + step] = _cell_marks(x[start : start + step]) @ multipliers
    return marks.view(np.int64)


def mark_outcomes(outcome: Outcome) -> np.ndarray:
    columns = [value for value in vars(outcome).values() if isinstance(value, np.ndarray)]
    return mark_rows(np.array(columns, float).T) * 3  # Unlike that of the same predictors.


def count_copies(marks: np.ndarray) -> int:
    """Count the rows that equal an earlier one."""
    rising = np.sort(marks)
    return int(np.count_nonzero(rising[1:] == rising[:-1]))


def most_copies(x: np.ndarray) -> int:
    """Bound the number of repeated rows by one column's repeats, which is far quicker."""
    x = x[:, :: -(-x.shape[1] // _SAMPLED_COLUMNS)]
    head = np.sort(x[:_SAMPLED_ROWS], axis=0)
    finest = (head[1:] > head[:-1]).sum(axis=0).argmax()
    return count_copies(_cell_marks(x[:, finest]))


def _shuffled(values: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(values)


def _count_repeated(marks: np.ndarray) -> int:
    return int(np.count_nonzero(np.unique(marks, return_counts=True)[1] > 1))


def _repeats_by_chance(x: np.ndarray, marks: np.ndarray) -> int:
    """Rows that agree by chance do so as often with their finest column shuffled, or moved on."""
    columns = range(0, x.shape[1], -(-x.shape[1] // _SAMPLED_COLUMNS))
    finest = min(columns, key=lambda j: count_copies(x[:, j]))
    values, rank = np.unique(x[:, finest], return_inverse=True)
    by_value = (_cell_marks(values) * _multipliers(x.shape[1])[finest]).view(np.int64)
    others = marks - by_value[rank]
    return max(
        _count_repeated(others + by_value[_shuffled(rank)]),
        len(np.intersect1d(marks, others + np.roll(by_value, 1)[rank])),
    )


def count_unlikely_copies(x: np.ndarray, outcome: Outcome) -> int:
    """Count repeated rows; or give 0 for coarse values, and for a replicated experiment."""
    least = max(_FEWEST_REPEATS, _LEAST_SHARE * len(x))
    if most_copies(x) < least or (n_alike := count_copies(marks := mark_rows(x))) < least:
        return 0
    outcomes = mark_outcomes(outcome)
    n_copies, by_chance = (count_copies(marks + one) for one in (outcomes, _shuffled(outcomes)))
    if n_copies < least or n_copies - by_chance <= (n_alike - by_chance) / 2:
        return 0
    most = _TIMES_CHANCE * _repeats_by_chance(x, marks) + _FEWEST_REPEATS
    return n_copies if _count_repeated(marks) > most else 0
