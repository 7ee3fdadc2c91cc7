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
from aorsf._core.ladder import add_at, clear_ladder, sum_below
from aorsf._core.outcomes.survival import fill_logrank_terms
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


@kernel
def prepare_logrank_scan(node: AxisNode) -> None:
    """Sum the log-rank terms over the times at which each row is at risk.

    `y` becomes its observed less expected deaths, for a unit of weight. With c the variance
    factor and n the weight at risk, `variance_factor` becomes sum(c) and `signal` sum(c n).
    """
    hazard, factors, spread = 0.0, 0.0, 0.0
    fill_logrank_terms(node)
    for i in range(node.n_rows - 1, -1, -1):
        hazard, factors = hazard + node.signal[i], factors + node.events.variance_factor[i]
        spread += node.events.variance_factor[i] * node.cumulative[i + 1]
        node.y[i] = node.y[i] / node.weight[i] - hazard
        node.signal[i], node.events.variance_factor[i] = spread, factors


@kernel
def scan_logrank(node: AxisNode) -> None:
    """The log-rank chi-square of every cut, in O(n log n).

    Its variance is sum(c L (n - L)), with L the left weight at risk. A row that moves left
    adds to L^2 through each row already there, for as long as both are at risk.
    """
    axis, n = node.axis, node.n_rows
    clear_ladder(axis.ladder, n)
    clear_ladder(axis.second_ladder, n)
    excess, variance, all_factors = 0.0, 0.0, 0.0
    for k in range(axis.scan.count):
        i = axis.ordered[k]
        weight, factors = node.weight[i], node.events.variance_factor[i]
        with_later = factors * sum_below(axis.ladder, n, i)
        with_earlier = all_factors - sum_below(axis.second_ladder, n, i)
        shared = 2.0 * (with_later + with_earlier) + weight * factors
        variance += weight * (node.signal[i] - shared)
        excess += weight * node.y[i]
        all_factors += weight * factors
        add_at(axis.ladder, n, i, weight)
        add_at(axis.second_ladder, n, i, weight * factors)
        axis.scan.gain[k] = excess * excess / variance if variance > 1e-8 else 0.0


@inlined
def best_gain(scan: Scan, leaf_min_rows: int) -> float:
    """Void the cuts between equal values or too near an end, and give the best gain left."""
    most_left, best = scan.left_rows[scan.count - 1] - leaf_min_rows, splat(-math.inf)
    for k in range(0, scan.count, LANES):
        left_rows = load(scan.left_rows, k)
        distinct = (load(scan.value, k) < load(scan.value, k + 1)) & (first_lanes(scan.count - k))
        valid = distinct & (left_rows >= leaf_min_rows) & (left_rows <= most_left)
        gain = where(valid, load(scan.gain, k), -math.inf)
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
