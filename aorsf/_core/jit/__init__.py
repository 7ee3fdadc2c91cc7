"""The small numba dialect that every kernel is written in.

Most nodes of a forest hold a few dozen rows, so calls, reference counts and loop remainders
would cost more than the arithmetic. Kernels therefore take one `Struct` by pointer, index
bare buffers, and spell out their vectors. Explicit vectors also fix the order of every sum,
which keeps results identical on any number of threads.
"""

from aorsf._core.jit.access import load, store, take, take_columns, take_rows
from aorsf._core.jit.bitsets import (
    count_bits,
    first_bits,
    has_bit,
    low_bits,
    lowest_bit,
    pick,
    vector_start,
    without_lowest_bit,
)
from aorsf._core.jit.buffers import Bytes, Floats, Ints, Longs, Shorts, Table, add_pair, rest
from aorsf._core.jit.indices import chosen_first, indices_from, load_indices, store_indices
from aorsf._core.jit.kernels import Kernel, inlined, kernel
from aorsf._core.jit.lanes import (
    Lanes,
    absolute,
    bits,
    first_lanes,
    fold_halves,
    fold_neighbours,
    fold_pairs,
    lane_numbers,
    lane_sum,
    largest,
    mask_of,
    multiply_add,
    smallest,
    splat,
    where,
)
from aorsf._core.jit.narrowing import HALF, only
from aorsf._core.jit.registers import LANES
from aorsf._core.jit.structs import Step, Struct, run
