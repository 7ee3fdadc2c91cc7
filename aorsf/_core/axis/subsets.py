"""Split a factor among three or more classes, where no order of its levels is sure to be best."""

import math

from aorsf._core.axis.scans import LEAST_SHARE, x_log_x
from aorsf._core.axis.state import AxisNode
from aorsf._core.jit import has_bit, inlined, kernel
from aorsf._core.random import below
from aorsf._core.tree.state import rows_of

_RANDOM_SUBSETS = 512


@inlined
def _tally_classes(node: AxisNode) -> None:
    axis, levels, rows = node.axis, node.axis.levels, rows_of(node)
    for label in range(node.sample.n_classes):
        axis.class_total[label] = 0.0
        for place in range(levels.count):
            levels.by_class[levels.present[place], label] = 0.0
    for i in range(node.n_rows):
        level, label = axis.level_at[i], node.sample.key[rows[i]]
        if level >= 0:
            levels.by_class[level, label] += node.weight[i]
            axis.class_total[label] += node.weight[i]


@inlined
def _information_gain(node: AxisNode) -> float:
    left_weight, weight, gain = 0.0, 0.0, 0.0
    for label in range(node.sample.n_classes):
        left, both = node.axis.class_left[label], node.axis.class_total[label]
        left_weight, weight = left_weight + left, weight + both
        gain += x_log_x(left) + x_log_x(both - left) - x_log_x(both)
    return gain - x_log_x(left_weight) - x_log_x(weight - left_weight) + x_log_x(weight)


@inlined
def _gain_of_sides(node: AxisNode) -> float:
    """Score the subset in `mean`, which this search uses for the sides that it is trying."""
    axis, levels, n_left, n_right = node.axis, node.axis.levels, 0, 0
    for label in range(node.sample.n_classes):
        axis.class_left[label] = 0.0
    for place in range(levels.count):
        level = levels.present[place]
        is_left = levels.mean[level] < 0
        n_left += levels.n_rows[level] * is_left
        n_right += levels.n_rows[level] * (not is_left)
        for label in range(node.sample.n_classes):
            axis.class_left[label] += levels.by_class[level, label] * is_left
    if min(n_left, n_right) < axis.leaf_min_rows:
        return -math.inf
    if axis.uses_entropy:
        return _information_gain(node)
    left_weight, weight, left_squares, right_squares, squares = 0.0, 0.0, 0.0, 0.0, 0.0
    for label in range(node.sample.n_classes):
        left, both = axis.class_left[label], axis.class_total[label]
        left_weight, weight, squares = left_weight + left, weight + both, squares + both * both
        left_squares, right_squares = left_squares + left * left, right_squares + (both - left) ** 2
    right_weight = max(weight - left_weight, LEAST_SHARE * weight)
    return left_squares / left_weight + right_squares / right_weight - squares / weight


@kernel
def search_subsets(node: AxisNode) -> float:
    """Try every subset of a few levels, or random ones of many. Set `side`; give the gain."""
    levels, best = node.axis.levels, -math.inf
    exhaustive = levels.count <= node.axis.most_exhaustive
    _tally_classes(node)
    for subset in range(1, 1 << (levels.count - 1) if exhaustive else _RANDOM_SUBSETS + 1):
        for place in range(levels.count):
            # Doubling the subset keeps the first level on the left.
            is_right = has_bit(2 * subset, place) if exhaustive else below(node.stream, 2)
            levels.mean[levels.present[place]] = 2 * is_right - 1
        gain = _gain_of_sides(node)
        if gain > best:
            best = gain
            for place in range(levels.count):
                levels.side[levels.present[place]] = levels.mean[levels.present[place]]
    return best
