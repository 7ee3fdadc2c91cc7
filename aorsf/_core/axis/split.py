"""The exact CART split: the best cut of any one of some columns."""

import math

from aorsf._core.axis.order import (
    order_by_level_mean,
    order_by_rank,
    put_missing_rows,
    tally_levels,
)
from aorsf._core.axis.scans import TIED, best_gain, find_cut
from aorsf._core.axis.state import Axis, AxisNode
from aorsf._core.jit import inlined, kernel, run
from aorsf._core.random import below, uniform
from aorsf._core.sort import sort_by
from aorsf._core.tree.routing import LEFT, RIGHT
from aorsf._core.tree.state import project_written, rows_of, write_entry
from aorsf._core.tree.trees import BY_LEVEL, LINEAR, midpoint


@inlined
def _set_chance(axis: Axis, column: int, chance: float) -> None:
    slot = axis.n_slots + column
    axis.chances[slot] = chance
    while slot > 1:
        chance += axis.chances[slot ^ 1]
        slot >>= 1
        axis.chances[slot] = chance


@inlined
def _draw_by_chance(node: AxisNode) -> None:
    """Draw each column in proportion to the chances of those that remain."""
    axis = node.axis
    for draw in range(axis.mtry):
        slot, target = 1, uniform(node.stream) * axis.chances[1]
        while slot < axis.n_slots:
            left = axis.chances[2 * slot]
            goes_right = (target >= left) & (axis.chances[2 * slot + 1] > 0.0)
            slot, target = 2 * slot + goes_right, target - left * goes_right
        axis.drawn[draw], axis.drawn_chance[draw] = slot - axis.n_slots, axis.chances[slot]
        _set_chance(axis, slot - axis.n_slots, 0.0)
    for draw in range(axis.mtry):
        _set_chance(axis, axis.drawn[draw], axis.drawn_chance[draw])


@inlined
def _draw_evenly(node: AxisNode) -> None:
    pool = node.column_pool
    for draw in range(node.axis.mtry):
        left_to_draw = node.sample.n_columns - draw
        place = draw + (below(node.stream, left_to_draw) if node.axis.draws_columns else 0)
        pool[draw], pool[place] = pool[place], pool[draw]
        node.axis.drawn[draw] = pool[draw]


@inlined
def _takes_the_lead(node: AxisNode, gain: float, n_equal: int) -> bool:
    """A forest picks among tied splits at random; a single tree keeps the first."""
    split = node.axis.split
    if gain > split.gain * (1.0 + TIED):
        split.gain, split.n_tied = gain, n_equal
        return True
    split.n_tied += n_equal
    return node.axis.draws_columns and below(node.stream, split.n_tied) < n_equal


@inlined
def keep_sides(axis: Axis) -> None:
    """Copy each level's side into the best split."""
    levels, split, balance = axis.levels, axis.split, 0.0
    for place in range(levels.count):
        level = split.levels[place] = levels.present[place]
        split.sides[level] = levels.side[level]
        balance += levels.side[level] * levels.weight[level]
    split.n_levels, split.left_is_heavier = levels.count, balance <= 0


@inlined
def cut_levels(axis: Axis, last_left: float) -> None:
    """Turn each level's place in the order into its side."""
    for place in range(axis.levels.count):
        axis.levels.side[axis.levels.present[place]] = -1.0 if place <= last_left else 1.0
    keep_sides(axis)


@inlined
def _try_cuts(node: AxisNode, column: int, missing_go: int) -> None:
    axis, scan, split = node.axis, node.axis.scan, node.axis.split
    if scan.count < 2 or scan.value[0] == scan.value[scan.count - 1]:
        return
    run(node.axis.scan_cuts, node)
    gain = best_gain(scan, axis.leaf_min_rows)
    if gain < split.gain * (1.0 - TIED):
        return
    n_equal = find_cut(scan, gain, 0)
    if not _takes_the_lead(node, gain, n_equal):
        return
    if axis.draws_columns and n_equal > 1:
        find_cut(scan, gain, below(node.stream, n_equal))
    split.column, split.cut = column, midpoint(scan.value[scan.best], scan.value[scan.best + 1])
    split.missing_go = missing_go
    if scan.value[scan.best + 1] == math.inf:  # Every known value goes left, however large.
        split.cut = math.inf
    if axis.n_levels[column] > 0:
        cut_levels(axis, split.cut)


@inlined
def _try_column(node: AxisNode, column: int) -> None:
    axis = node.axis
    if axis.n_levels[column] == 0:
        order_by_rank(node, column)
    else:
        tally_levels(node, column)
        if node.axis.split_levels and axis.levels.count > 2:
            gain = run(node.axis.split_levels, node)
            if gain >= axis.split.gain * (1.0 - TIED) and _takes_the_lead(node, gain, 1):
                axis.split.column = column
                keep_sides(axis)
            return
        order_by_level_mean(node)
    n_known = axis.scan.count
    has_gaps = axis.routes_missing and n_known < node.n_rows
    for turn in range(1 + has_gaps):
        if has_gaps:
            put_missing_rows(node, n_known, RIGHT - turn)
        _try_cuts(node, column, (RIGHT - turn) * has_gaps)


@inlined
def write_split(node: AxisNode) -> None:
    """Store the best split, and project the node's rows on it."""
    axis, split = node.axis, node.axis.split
    node.gain = split.gain * axis.gain_scale
    if axis.n_levels[split.column] == 0:
        write_entry(node, 0, split.column, 1.0)
        node.kind, node.cut, node.n_written = LINEAR, split.cut, 1
    else:
        otherwise = -1.0 if split.left_is_heavier else 1.0
        write_entry(node, 0, split.column, math.nan if axis.absent_is_missing else otherwise)
        for place in range(split.n_levels):
            axis.levels.side[split.levels[place]] = split.levels[place]
        sort_by(axis.levels.side, split.levels, split.n_levels, axis.levels.spare)
        for place in range(split.n_levels):
            write_entry(node, 1 + place, split.levels[place], split.sides[split.levels[place]])
        node.kind, node.cut, node.n_written = BY_LEVEL, 0.0, 1 + split.n_levels
    project_written(node, rows_of(node), node.n_rows)


@inlined
def _unlist_missing_level(axis: Axis) -> None:
    split, missing, count = axis.split, axis.n_levels[axis.split.column], 0
    for place in range(split.n_levels):
        split.levels[count] = split.levels[place]
        count += split.levels[place] != missing
    side = LEFT if split.sides[missing] < 0 else RIGHT
    split.missing_go, split.n_levels = side * (count < split.n_levels), count


@inlined
def _heavier_side(node: AxisNode) -> int:
    left = 0.0
    for i in range(node.n_rows):
        left += node.weight[i] * (node.projection[i] <= node.cut)
    return LEFT if 2.0 * left >= node.total else RIGHT


@inlined
def _least_gain(node: AxisNode) -> float:
    """A gain under this is rounding error."""
    is_regression = node.sum_squares > 0
    return 1e-12 * (node.sum_squares if is_regression else node.total)


@kernel
def find_axis_split(node: AxisNode) -> float:
    axis = node.axis
    is_small = node.n_rows < axis.split_min_rows or node.total < axis.split_min_weight
    if is_small and not (axis.draws_columns and node.depth == 0):
        return 0
    if axis.n_slots > 0:
        _draw_by_chance(node)
    else:
        _draw_evenly(node)
    run(node.recipe.prepare_rule, node)
    axis.split.gain, axis.split.column, axis.split.n_tied = _least_gain(node), -1, 0
    for draw in range(axis.mtry):
        _try_column(node, axis.drawn[draw])
    if axis.split.column < 0:
        return 0
    if axis.routes_missing and axis.n_levels[axis.split.column] > 0:
        _unlist_missing_level(axis)
    write_split(node)
    if axis.routes_missing:
        node.missing_go = axis.split.missing_go or _heavier_side(node)
    return 1
