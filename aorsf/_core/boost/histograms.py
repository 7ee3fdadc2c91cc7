"""Boosting's split search: least squares on histograms of binned columns, best leaf first."""

import math

import numpy as np

from aorsf._core.axis.scans import TIED, best_gain, find_cut, gains_from_sums
from aorsf._core.axis.split import cut_levels, write_split
from aorsf._core.boost.state import BinnedNode
from aorsf._core.jit import LANES, Floats, Ints, add_pair, inlined, kernel, load, rest, splat, store
from aorsf._core.sort import sort_by
from aorsf._core.tree.state import N_ROWS, NUMBER, START, write_entry
from aorsf._core.tree.trees import midpoint

_SUM, _WEIGHT = range(2)


@inlined
def _histogram(node: BinnedNode, number: int) -> Floats:
    return rest(node.bins.histograms, (number, 0))


@inlined
def _add_rows(node: BinnedNode, histogram: Floats, rows: Ints, n_rows: int) -> None:
    """Add `y` and `weight` by position, for eight columns at a time, whose bins stay in cache."""
    bins = node.bins
    for group in range(bins.n_groups):
        codes = rest(bins.codes, (group, 0))
        part = rest(histogram, 2 * bins.first_bin[group * LANES])
        for i in range(n_rows):
            row_codes, summed, weight = rest(codes, rows[i] * LANES), node.y[i], node.weight[i]
            for lane in range(LANES):
                add_pair(part, row_codes[lane], summed, weight)


@inlined
def _build(node: BinnedNode, place: int) -> None:
    histogram = _histogram(node, node.queue.pending[place, NUMBER])
    n_rows = node.queue.pending[place, N_ROWS]
    rows = rest(node.bag.order, node.queue.pending[place, START])
    for at in range(0, node.bins.width, LANES):
        store(histogram, at, splat(0.0))
    for i in range(n_rows):
        weight = node.bag.weight[rows[i]]
        node.y[i], node.weight[i] = weight * node.sample.y[rows[i]], weight
    for plane in range(1 + node.bins.is_weighted):
        _add_rows(node, rest(histogram, plane * (node.bins.width >> 1)), rows, n_rows)
        for i in range(n_rows * node.bins.is_weighted):
            node.y[i], node.weight[i] = 0.0, 1.0


@inlined
def _build_children(node: BinnedNode, first: int) -> None:
    """The largest child's histogram is its parent's less its siblings'."""
    largest = first
    for place in range(first, node.queue.n_pending):
        if node.queue.pending[place, N_ROWS] > node.queue.pending[largest, N_ROWS]:
            largest = place
    remainder = _histogram(node, node.queue.pending[largest, NUMBER])
    source = _histogram(node, node.number)
    for place in range(first, node.queue.n_pending):
        if place != largest and node.queue.pending[place, N_ROWS] > 0:
            _build(node, place)
            sibling = _histogram(node, node.queue.pending[place, NUMBER])
            for at in range(0, node.bins.width, LANES):
                store(remainder, at, load(source, at) - load(sibling, at))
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
def _best_column(node: BinnedNode, number: int) -> float:
    best, histogram = 0.0, _histogram(node, number)
    for column in range(node.sample.n_columns):
        gain = _scan_column(node, histogram, column)
        if gain > best * (1.0 + TIED):
            best, node.bins.best_column[number] = gain, column
    return best


@kernel
def rank_by_gain(node: BinnedNode) -> None:
    first = node.queue.n_pending - node.queue.n_unranked
    if node.queue.n_unranked == 1:
        _build(node, first)
    elif node.queue.n_unranked > 1:
        _build_children(node, first)
    for place in range(first, node.queue.n_pending):
        number = node.queue.pending[place, NUMBER]
        is_large = node.queue.pending[place, N_ROWS] >= 2 * node.axis.leaf_min_rows
        gain = _best_column(node, number) if is_large else 0.0
        node.queue.priority[place] = node.bins.best_gain[number] = gain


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
