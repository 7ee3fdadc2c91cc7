"""Cut a group of eight columns into bins, and replace their values by the bins' numbers.

Most bins hold equal numbers of rows; some have equal widths, to resolve long tails.
"""

import math

from aorsf._core.jit import (
    LANES,
    Bytes,
    Floats,
    Ints,
    Shorts,
    Struct,
    bits,
    count_bits,
    inlined,
    kernel,
    load,
    pick,
    rest,
    splat,
    store,
)

MOST_BINS = 255
MOST_EXACT = 1_023
_BINS_BY_ROWS = 200


class Binning(Struct):
    n_rows: int
    n_columns: int
    values: Floats  # Columns x rows.
    rising: Floats  # The same, sorted, with NaN last.
    n_levels: Ints
    codes: Shorts  # Rows x 8.

    # The columns' bins, end to end. Each column's last is for missing values.
    first_bin: Ints
    lowest: Floats
    highest: Floats

    starts: Ints  # Where each distinct value, and then each bin, begins in `rising`.
    is_edge: Bytes  # By distinct value.
    pivots: Floats  # Depths x pivots of an eight-way search tree; the last are the bins' highest.


@inlined
def _list_distinct(job: Binning, rising: Floats, n_known: int) -> int:
    count, job.starts[0] = 1, 0
    for row in range(1, n_known):
        job.starts[count] = row
        count += rising[row] != rising[row - 1]
    return count


@inlined
def _mark_edge(job: Binning, rising: Floats, n_distinct: int, value: float) -> bool:
    """Mark the first distinct value that is at least `value`; tell whether that is news."""
    low, high = 0, n_distinct - 1
    while low < high:
        middle = (low + high) >> 1
        is_below = rising[job.starts[middle]] < value
        low, high = pick(is_below, middle + 1, low), pick(is_below, high, middle)
    was_edge, job.is_edge[low] = job.is_edge[low], 1
    return was_edge == 0


@inlined
def _merge_distinct(job: Binning, rising: Floats, n_known: int, n_distinct: int) -> int:
    width, n_spare = (rising[n_known - 1] - rising[0]) / (MOST_BINS - _BINS_BY_ROWS), MOST_BINS
    for k in range(_BINS_BY_ROWS):
        n_spare -= _mark_edge(job, rising, n_distinct, rising[k * n_known // _BINS_BY_ROWS])
    for k in range(MOST_BINS - _BINS_BY_ROWS):
        n_spare -= _mark_edge(job, rising, n_distinct, k * width + rising[0])
    # Edges that a spike or a gap swallows are spread over the distinct values instead.
    for k in range(n_spare):
        job.is_edge[k * n_distinct // n_spare] = 1
    n_bins = 0
    for k in range(n_distinct):
        if job.is_edge[k]:
            job.starts[n_bins], job.is_edge[k], n_bins = job.starts[k], 0, n_bins + 1
    return n_bins


@inlined
def _write_edges(job: Binning, column: int, lowest: Floats, highest: Floats) -> int:
    """Give each bin its lowest and highest value, and count the bins."""
    rising, n_known = rest(job.rising, (column, 0)), job.n_rows
    while n_known > 0 and math.isnan(rising[n_known - 1]):
        n_known -= 1
    if job.n_levels[column] > 0 or n_known == 0:
        for level in range(max(job.n_levels[column], 1)):
            lowest[level], highest[level] = level, level
        return max(job.n_levels[column], 1)
    n_bins = _list_distinct(job, rising, n_known)
    if n_bins > MOST_EXACT:
        n_bins = _merge_distinct(job, rising, n_known, n_bins)
    job.starts[n_bins] = n_known
    for bin_ in range(n_bins):
        lowest[bin_], highest[bin_] = rising[job.starts[bin_]], rising[job.starts[bin_ + 1] - 1]
    return n_bins


@inlined
def _write_pivots(job: Binning, highest: Floats, n_bins: int) -> int:
    """Give the depth of the search tree, whose row 0 is the lowest."""
    depth, stride = 0, 1
    while stride < n_bins:
        n_pivots = (n_bins - 1) // stride
        for k in range(n_pivots):
            job.pivots[depth, k] = highest[(k + 1) * stride - 1]
        store(job.pivots, (depth, n_pivots), splat(math.inf))
        depth, stride = depth + 1, stride * LANES
    return depth


@inlined
def _search(job: Binning, n_depths: int, value: float) -> int:
    bin_ = 0
    for depth in range(n_depths - 1, -1, -1):
        bin_ = LANES * bin_ + count_bits(bits(load(job.pivots, (depth, LANES * bin_)) < value))
    return bin_


@kernel
def bin_group(job: Binning) -> None:
    """A column past the last has only the bin for missing values."""
    for column in range(LANES):
        first, is_real = job.first_bin[column], column < job.n_columns
        lowest, highest = rest(job.lowest, first), rest(job.highest, first)
        n_bins = _write_edges(job, column, lowest, highest) if is_real else 0
        lowest[n_bins], highest[n_bins] = math.nan, math.nan
        job.first_bin[column + 1], n_depths = (
            first + n_bins + 1,
            _write_pivots(job, highest, n_bins),
        )
        for row in range(job.n_rows):
            value = job.values[column, row] if is_real else math.nan
            bin_ = n_bins if math.isnan(value) else _search(job, n_depths, value)
            job.codes[row * LANES + column] = 2 * (first + bin_)
