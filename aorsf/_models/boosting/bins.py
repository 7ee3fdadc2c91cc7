"""Bin the columns once, so that boosting can search histograms."""

import numpy as np

from aorsf._core.boost.binning import Binning, assign_bins
from aorsf._core.boost.state import Bins
from aorsf._core.jit import LANES, Floats, Ints
from aorsf._runtime.threads import Workers

MOST_BINS = 255
MOST_EXACT = 1_023
_BINS_BY_ROWS = 200
MOST_LEVELS = 4_000  # Eight columns' bins have to fit the 16-bit codes.


def _edges(values: Floats, n_levels: int) -> tuple[Floats, Floats]:
    """Give each bin's lowest and highest value.

    Most bins hold equal numbers of rows; some have equal widths, to resolve long tails.
    """
    if n_levels:
        return np.arange(float(n_levels)), np.arange(float(n_levels))
    rising = np.sort(values)
    rising = rising[: np.searchsorted(rising, np.nan)] if not np.isnan(rising[0]) else np.zeros(1)
    starts = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1]]))
    if len(starts) > MOST_EXACT:
        by_rows = rising[np.arange(_BINS_BY_ROWS) * len(rising) // _BINS_BY_ROWS]
        by_width = np.linspace(rising[0], rising[-1], MOST_BINS - _BINS_BY_ROWS, endpoint=False)
        chosen = np.unique(np.searchsorted(rising, np.concatenate([by_rows, by_width])))
        # Edges that a spike or a gap swallows are spread over the distinct values instead.
        n_spare = MOST_BINS - len(chosen)
        starts = np.union1d(chosen, starts[np.arange(n_spare) * len(starts) // max(n_spare, 1)])
    return rising[starts], rising[np.append(starts[1:], len(rising)) - 1]


def _pivots(highest: Floats) -> Floats:
    n_depths = max(-(-(len(highest) - 1).bit_length() // 3), 1)
    pivots = np.full((n_depths, len(highest) + LANES), np.inf)
    for depth, row in enumerate(pivots):
        stride = LANES ** (n_depths - 1 - depth)
        row[: (len(highest) - 1) // stride] = highest[stride - 1 : -1 : stride]
    return pivots


def bin_columns(x: Floats, n_levels: Ints, workers: Workers) -> Bins:
    """`x` is in column order. Columns are padded to a multiple of eight with empty ones."""
    (n_rows, n_columns), n_groups = x.shape, -(-x.shape[1] // LANES)
    edges = workers.quiet.map("", lambda j: _edges(x[:, j], int(n_levels[j])), range(n_columns))
    edges += [(np.empty(0), np.empty(0))] * (n_groups * LANES - n_columns)
    first_bin = np.cumsum([0, *(len(lowest) + 1 for lowest, _ in edges)])
    codes = np.empty((n_groups, n_rows * LANES), np.uint16)

    def code_group(group: int) -> None:
        for lane, column in enumerate(range(group * LANES, (group + 1) * LANES)):
            first_code = 2 * (first_bin[column] - first_bin[group * LANES])
            highest = edges[column][1]
            if column >= n_columns:
                codes[group, lane::LANES] = first_code
                continue
            job = Binning(
                n_rows=n_rows, values=x[:, column], n_bins=len(highest), pivots=_pivots(highest)
            )
            job.update(n_depths=len(job.pivots), first_code=first_code, codes=codes[group, lane:])
            assign_bins(job)

    workers.quiet.map("", code_group, range(n_groups))
    lowest, highest = (
        np.concatenate([np.append(pair[side], np.nan) for pair in edges]) for side in (0, 1)
    )
    return Bins(n_groups=n_groups, codes=codes, first_bin=first_bin, lowest=lowest, highest=highest)
