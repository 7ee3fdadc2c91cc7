"""Replace a column's values by the numbers of their bins."""

import math

from aorsf._core.jit import LANES, Floats, Shorts, Struct, bits, count_bits, inlined, kernel, load


class Binning(Struct):
    n_rows: int
    values: Floats
    n_bins: int
    n_depths: int
    pivots: Floats  # Depths x pivots of an eight-way search tree; the last are the bins' highest.
    first_code: int
    codes: Shorts  # Every eighth is this column's.


@inlined
def _search(job: Binning, value: float) -> int:
    bin_ = 0
    for depth in range(job.n_depths):
        bin_ = LANES * bin_ + count_bits(bits(load(job.pivots, (depth, LANES * bin_)) < value))
    return bin_


@kernel
def assign_bins(job: Binning) -> None:
    for row in range(job.n_rows):
        value = job.values[row]
        bin_ = job.n_bins if math.isnan(value) else _search(job, value)
        job.codes[row * LANES] = job.first_code + 2 * bin_
