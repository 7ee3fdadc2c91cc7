"""Score every cut of one ordered column, and pick the best."""

import math

from aorsf._core.axis.state import Axis, AxisNode, Scan
from aorsf._core.jit import (
    LANES,
    Lanes,
    bits,
    first_lanes,
    inlined,
    kernel,
    largest,
    load,
    lowest_bit,
    splat,
    store,
    where,
    without_lowest_bit,
)
from aorsf._core.tree.state import rows_of

# Gains this close are equal on paper.
TIED = 1e-11
# A side's weight, found by subtraction, is rounding noise below this share of the node's.
LEAST_SHARE = 1e-14


@inlined
def x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0.0 else 0.0


@inlined
def _right_weight(weight: float, left_weight: Lanes) -> Lanes:
    right_weight, least = weight - left_weight, LEAST_SHARE * weight
    return where(right_weight > least, right_weight, least)


@inlined
def gains_from_sums(axis: Axis, weight: float, summed: float, baseline: float) -> None:
    """The drop in squares is sum^2 / weight over the sides; `left_squares` holds the left sums."""
    for k in range(0, axis.scan.count, LANES):
        left_weight, left = load(axis.left_weight, k), load(axis.left_squares, k)
        right_weight, right = _right_weight(weight, left_weight), summed - left
        explained = left * left * right_weight + right * right * left_weight
        store(axis.scan.gain, k, explained / (left_weight * right_weight) - baseline)


@kernel
def scan_sums(node: AxisNode) -> None:
    """The drop in the residual sum of squares; for two classes, half that in weight x Gini."""
    axis, weight, summed = node.axis, 0.0, 0.0
    for k in range(axis.scan.count):
        i = axis.ordered[k]
        weight += node.weight[i]
        summed += node.weight[i] * node.y[i]
        axis.left_weight[k], axis.left_squares[k] = weight, summed
    gains_from_sums(axis, weight, summed, summed * summed / weight)


@inlined
def _running_squares(node: AxisNode, k: int, squares: float) -> float:
    """Add the k-th row to its class, and update the sum of the classes' squared weights."""
    i = node.axis.ordered[k]
    label, weight = node.sample.key[rows_of(node)[i]], node.weight[i]
    before = node.axis.class_left[label]
    node.axis.class_left[label] = before + weight
    return squares + weight * (2.0 * before + weight)


@kernel
def scan_classes(node: AxisNode) -> None:
    """The drop in weight x Gini, which is the rise in sum(class weight^2) / weight."""
    axis, count, weight, squares = node.axis, node.axis.scan.count, 0.0, 0.0
    for label in range(node.sample.n_classes):
        axis.class_left[label] = 0.0
    for k in range(count):
        weight += node.weight[axis.ordered[k]]
        squares = _running_squares(node, k, squares)
        axis.left_weight[k], axis.left_squares[k] = weight, squares
    baseline, squares = squares / weight, 0.0
    for label in range(node.sample.n_classes):
        axis.class_left[label] = 0.0
    for k in range(count - 1, -1, -1):
        axis.right_squares[k] = squares
        squares = _running_squares(node, k, squares)
    for k in range(0, count, LANES):
        left_weight = load(axis.left_weight, k)
        left, right = load(axis.left_squares, k), load(axis.right_squares, k)
        right_weight = _right_weight(weight, left_weight)
        store(axis.scan.gain, k, left / left_weight + right / right_weight - baseline)


@inlined
def valid_cuts(scan: Scan, k: int, leaf_min_rows: int) -> Lanes:
    """Of eight cuts from the k-th on, mark those between distinct values and far from an end."""
    left_rows, most_left = load(scan.left_rows, k), scan.left_rows[scan.count - 1] - leaf_min_rows
    distinct = (load(scan.value, k) < load(scan.value, k + 1)) & first_lanes(scan.count - k)
    return distinct & (left_rows >= leaf_min_rows) & (left_rows <= most_left)


@inlined
def best_gain(scan: Scan, leaf_min_rows: int) -> float:
    """Void the cuts that are not valid, and give the best gain left."""
    best = splat(-math.inf)
    for k in range(0, scan.count, LANES):
        gain = where(valid_cuts(scan, k, leaf_min_rows), load(scan.gain, k), -math.inf)
        store(scan.valid_gain, k, gain)
        best = where(gain > best, gain, best)
    return largest(best)


@inlined
def find_cut(scan: Scan, gain: float, n_skipped: int) -> int:
    """Point `best` at the cut that has this gain, after `n_skipped` others; count all of them."""
    n_found = 0
    for k in range(0, scan.count, LANES):
        found = bits(load(scan.valid_gain, k) >= gain * (1.0 - TIED))
        while found:
            if n_found == n_skipped:
                scan.best = k + lowest_bit(found)
            found, n_found = without_lowest_bit(found), n_found + 1
    return n_found
