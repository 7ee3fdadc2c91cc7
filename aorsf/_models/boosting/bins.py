"""Bin the columns once, so that boosting can search histograms."""

import numpy as np

from aorsf._core.boost.binning import MOST_EXACT, Binning, bin_group
from aorsf._core.boost.state import Bins
from aorsf._core.jit import LANES, Floats, Ints
from aorsf._runtime.threads import Workers

MOST_LEVELS = 4_000  # Eight columns' bins have to fit the 16-bit codes.
_DEPTHS = 4  # Of an eight-way search among so many.


def bin_columns(x: Floats, n_levels: Ints, workers: Workers) -> Bins:
    """`x` is in column order. Columns are padded to a multiple of eight with empty ones."""
    (n_rows, n_columns), n_groups = x.shape, -(-x.shape[1] // LANES)
    codes = np.empty((n_groups, n_rows * LANES), np.uint16)

    def bins_of(group: int) -> tuple[Ints, Floats, Floats]:
        own = slice(group * LANES, min((group + 1) * LANES, n_columns))
        room = max(min(n_rows, MOST_EXACT), int(n_levels[own].max())) + LANES
        job = Binning(
            n_rows=n_rows,
            n_columns=own.stop - own.start,
            values=x.T[own],
            rising=np.sort(x.T[own]),
            n_levels=n_levels[own],
            codes=codes[group],
            first_bin=np.zeros(LANES + 1, np.int32),
            lowest=np.empty(LANES * room),
            highest=np.empty(LANES * room),
            starts=np.empty(n_rows + 1, np.int32),
            is_edge=np.zeros(n_rows, np.uint8),
            pivots=np.empty((_DEPTHS, room)),
        )
        bin_group(job)
        used = job.first_bin[-1]
        return np.diff(job.first_bin), job.lowest[:used].copy(), job.highest[:used].copy()

    groups = workers.quiet.map("", bins_of, range(n_groups))
    sizes, lowest, highest = map(np.concatenate, zip(*groups, strict=True))
    first_bin = np.append(0, np.cumsum(sizes))
    return Bins(n_groups=n_groups, codes=codes, first_bin=first_bin, lowest=lowest, highest=highest)
