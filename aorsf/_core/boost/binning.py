"""Replace a column's values by the numbers of their bins."""

import math

from aorsf._core.jit import LANES, Floats, Shorts, Struct, inlined, kernel


class Binning(Struct):
    n_rows: int
    values: Floats
    n_bins: int
    highest: Floats  # Of each bin, rising.
    first_code: int
    codes: Shorts  # Every eighth is this column's.


@inlined
def _search(highest: Floats, n_bins: int, value: float) -> int:
    bin_, span = 0, n_bins
    while span > 1:
        half = span >> 1
        bin_, span = bin_ + half * (highest[bin_ + half - 1] < value), span - half
    return bin_


@kernel
def assign_bins(job: Binning) -> None:
    for row in range(job.n_rows):
        value = job.values[row]
        bin_ = job.n_bins if math.isnan(value) else _search(job.highest, job.n_bins, value)
        job.codes[row * LANES] = job.first_code + 2 * bin_
