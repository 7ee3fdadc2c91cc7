"""Work on tens of thousands of columns without a Python call for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

CACHED_CELLS = 1 << 16  # A block this large stays in the processor's cache.


def records[Record: tuple[Any, ...]](
    kind: type[Record], /, **fields: Iterable[Any]
) -> Iterator[Record]:
    """Make named tuples from their fields' values, as far as the shortest goes."""
    names, defaults = kind._fields, kind._field_defaults  # type: ignore[attr-defined]
    values = [fields[name] if name in fields else repeat(defaults[name]) for name in names]
    return map(tuple.__new__, repeat(kind), zip(*values, strict=False))


def stacks(columns: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield columns x rows, for as many at a time as stay in cache. Long ones are not copied."""
    step = max(CACHED_CELLS // max(len(columns[0]), 1), 1) if columns else 1
    for first in range(0, len(columns), step):
        some = columns[first : first + step]
        yield some[0][None] if step == 1 else np.concatenate(some).reshape(len(some), -1)


def column_sums(columns: Sequence[np.ndarray], weights: np.ndarray | None = None) -> np.ndarray:
    with np.errstate(all="ignore"):
        sums = [(some if weights is None else some * weights).sum(1) for some in stacks(columns)]
    return np.concatenate([[], *sums])
