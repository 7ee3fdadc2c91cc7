"""Boosting's split search: least squares on histograms of binned columns, best leaf first."""

import math

import numpy as np

from aorsf._core.axis.scans import TIED, best_gain, find_cut, gains_from_sums
from aorsf._core.axis.split import cut_levels, write_split
from aorsf._core.boost.state import BinnedNode
from aorsf._core.jit import LANES, Floats, add_pair, inlined, kernel, rest
from aorsf._core.sort import sort_by
from aorsf._core.team import share
from aorsf._core.tree.state import N_ROWS, NUMBER, START, Queue, write_entry
from aorsf._core.tree.trees import midpoint

_SUM, _WEIGHT = range(2)


@inlined
def _histogram(node: BinnedNode, number: int) -> Floats:
    return rest(node.bins.histograms, (number, 0))


@inlined
def _newest(queue: Queue) -> range:
    """The places of the root, or of the last split's children."""
    return range(queue.n_pending - queue.n_unranked, queue.n_pending)


@inlined
def _derived(queue: Queue) -> int:
    """The place of the largest child, whose histogram is its parent's less its siblings'."""
    largest = queue.n_pending - queue.n_unranked
    for place in _newest(queue):
        if queue.pending[place, N_ROWS] > queue.pending[largest, N_ROWS]:
            largest = place
    return largest if queue.n_unranked > 1 else -1


@inlined
def _gather_residuals(node: BinnedNode, place: int) -> None:
    start = node.queue.pending[place, START]
    for i in range(start, start + node.queue.pending[place, N_ROWS]):
        weight = node.bag.weight[node.bag.order[i]]
        node.y[i], node.weight[i] = weight * node.sample.y[node.bag.order[i]], weight


@inlined
def _group_of(node: BinnedNode, number: int, plane: int) -> Floats:
    """The part of a histogram for the eight columns in hand, whose bins stay in cache."""
    first = 2 * node.bins.first_bin[node.member.part * LANES]
    return rest(_histogram(node, number), plane * (node.bins.width >> 1) + first)


@inlined
def _add_rows(node: BinnedNode, place: int, plane: int, histogram: Floats) -> None:
    codes, start = rest(node.bins.codes, (node.member.part, 0)), node.queue.pending[place, START]
    for i in range(start, start + node.queue.pending[place, N_ROWS]):
        row_codes = rest(codes, node.bag.order[i] * LANES)
        summed, weight = (node.y[i], node.weight[i]) if plane == 0 else (0.0, 1.0)
        for lane in range(LANES):
            add_pair(histogram, row_codes[lane], summed, weight)


@inlined
def _build_group(node: BinnedNode, plane: int) -> None:
    queue, first_bin = node.queue, rest(node.bins.first_bin, node.member.part * LANES)
    derived, size = _derived(queue), 2 * (first_bin[LANES] - first_bin[0])
    source = _group_of(node, node.bins.parent, plane)
    for place in _newest(queue):
        if place != derived and queue.pending[place, N_ROWS] > 0:
            built = _group_of(node, queue.pending[place, NUMBER], plane)
            for at in range(size):
                built[at] = 0.0
            _add_rows(node, place, plane, built)
            if derived >= 0:
                remainder = _group_of(node, queue.pending[derived, NUMBER], plane)
                for at in range(size):
                    remainder[at] = source[at] - built[at]
                source = remainder


@inlined
def _rows_in(node: BinnedNode, histogram: Floats, bin_: int) -> float:
    return histogram[node.bins.is_weighted * (node.bins.width >> 1) + 2 * bin_ + _WEIGHT]


@inlined
def _list_bins(node: BinnedNode, histogram: Floats, column: int) -> None:
    """Put the column's occupied bins in `ordered`; a factor's go by their mean residuals."""
    axis, levels, first = node.axis, node.axis.levels, node.bins.first_bin[column]
    count = 0
    for bin_ in range(node.bins.first_bin[column + 1] - first - 1):
        axis.ordered[count] = bin_
        count += _rows_in(node, histogram, first + bin_) > 0
    axis.scan.count = count
    if axis.n_levels[column] > 0:
        for k in range(count):
            at = 2 * (first + axis.ordered[k])
            levels.mean[axis.ordered[k]] = histogram[at + _SUM] / histogram[at + _WEIGHT]
        sort_by(levels.mean, axis.ordered, count, levels.spare)


@inlined
def _scan_column(node: BinnedNode, histogram: Floats, column: int) -> float:
    """Give the best drop in squares over the left, right and missing children."""
    axis, scan, first = node.axis, node.axis.scan, node.bins.first_bin[column]
    _list_bins(node, histogram, column)
    if scan.count < 2:
        return -math.inf
    summed, weight, n_rows = 0.0, 0.0, 0.0
    for k in range(scan.count):
        bin_ = first + axis.ordered[k]
        summed, weight = summed + histogram[2 * bin_ + _SUM], weight + histogram[2 * bin_ + _WEIGHT]
        n_rows += _rows_in(node, histogram, bin_)
        axis.left_squares[k], axis.left_weight[k], scan.left_rows[k] = summed, weight, n_rows
    baseline, absent = summed * summed / weight, node.bins.first_bin[column + 1] - 1
    if _rows_in(node, histogram, absent) > 0:
        lost, lost_weight = histogram[2 * absent + _SUM], histogram[2 * absent + _WEIGHT]
        baseline = (summed + lost) ** 2 / (weight + lost_weight) - lost * lost / lost_weight
    gains_from_sums(axis, weight, summed, baseline)
    for k in range(scan.count * (node.bins.direction[column] != 0)):
        rise = summed * axis.left_weight[k] - axis.left_squares[k] * weight
        scan.gain[k] = scan.gain[k] if rise * node.bins.direction[column] > 0 else -math.inf
    return best_gain(scan, axis.leaf_min_rows)


@inlined
def _can_split(node: BinnedNode, place: int) -> bool:
    return node.queue.pending[place, N_ROWS] >= 2 * node.axis.leaf_min_rows


@kernel
def search_group(node: BinnedNode) -> None:
    """Build and scan the newest nodes' histograms, for one group of columns."""
    for plane in range(1 + node.bins.is_weighted):
        _build_group(node, plane)
    first = node.member.part * LANES
    for child, place in enumerate(_newest(node.queue)):
        if _can_split(node, place):
            histogram = _histogram(node, node.queue.pending[place, NUMBER])
            for column in range(first, min(first + LANES, node.sample.n_columns)):
                node.bins.column_gain[child, column] = _scan_column(node, histogram, column)


@inlined
def _best_column(node: BinnedNode, child: int, number: int) -> float:
    best, gains = 0.0, rest(node.bins.column_gain, (child, 0))
    for column in range(node.sample.n_columns):
        if gains[column] > best * (1.0 + TIED):
            best, node.bins.best_column[number] = gains[column], column
    return best


@kernel
def rank_by_gain(node: BinnedNode) -> None:
    queue, bins, derived = node.queue, node.bins, _derived(node.queue)
    bins.parent = node.number
    for place in _newest(queue):
        if place != derived:
            _gather_residuals(node, place)
    share(node.member, bins.search_group, node, bins.n_groups * (queue.n_unranked > 0))
    for child, place in enumerate(_newest(queue)):
        number = queue.pending[place, NUMBER]
        gain = _best_column(node, child, number) if _can_split(node, place) else 0.0
        queue.priority[place] = bins.best_gain[number] = gain


@kernel
def open_binned(node: BinnedNode) -> float:
    node.total = 0.0  # Sizes are filled in with the leaves' values.
    return node.bins.best_gain[node.number] > 0


@kernel
def write_placeholder(node: BinnedNode) -> None:
    write_entry(node, 0, node.target, 0.0)
    node.n_written = 1


@kernel
def find_binned_split(node: BinnedNode) -> float:
    axis, bins, scan = node.axis, node.bins, node.axis.scan
    histogram, column = _histogram(node, node.number), bins.best_column[node.number]
    axis.split.column, axis.split.gain = column, _scan_column(node, histogram, column)
    find_cut(scan, axis.split.gain, 0)
    first = bins.first_bin[column]
    if axis.n_levels[column] > 0:
        axis.levels.count = scan.count
        for k in range(scan.count):
            axis.levels.present[k] = axis.ordered[k]
        cut_levels(axis, scan.best)
    else:
        below = bins.highest[first + axis.ordered[scan.best]]
        above = bins.lowest[first + axis.ordered[scan.best + 1]]
        # In boosting, a value exactly midway goes right.
        axis.split.cut = max(np.nextafter(midpoint(below, above), -math.inf), below)
    write_split(node)
    return 1
