"""A single tree's split: the best axis split, and other columns' splits that mimic it.

A numeric split's `cut` is here the least value that goes to the high side.
"""

import math

import numpy as np

from aorsf._core.axis.order import order_by_rank, tally_levels
from aorsf._core.axis.scans import TIED
from aorsf._core.axis.state import AxisNode
from aorsf._core.jit import Floats, Ints, Step, Struct, inlined, kernel, rest, run
from aorsf._core.outcomes.classification import class_weight
from aorsf._core.tree.routing import project_split
from aorsf._core.tree.state import rows_of, write_entry
from aorsf._core.tree.trees import BY_LEVEL, LINEAR, midpoint

_LEAST_ROWS = 2  # On each side of a numeric surrogate.
# Keys of the notes that follow a split's own entries. Each surrogate then has CUT, AGREEMENT
# and ADJUSTED, and its entries.
MAJORITY, IS_FALLING, CUT, AGREEMENT, ADJUSTED = range(-5, 0)


class Surrogates(Struct):
    """Sides are -1 for left, 1 for right, and 0 or NaN for unknown."""

    find_primary: Step
    is_tilted: bool
    tilt: Floats  # By row: its exposure or altered prior, which scales its weight in the search.
    find_tilted: Step  # The search that `find_primary` then runs.
    least_risk: float  # No subtree of a node with this little risk can repay its cost.
    most: int
    factors_only: bool  # Where no value is missing, only an absent level needs a surrogate.
    side: Floats  # By position, under the primary split.
    left_weight: float
    right_weight: float
    agreement: Floats  # By column: the weight that its best split sends the same way.
    threshold: Floats  # The least value on the high side.
    sign: Floats  # 1 if low values go left, or -1.
    level_left: Floats
    level_right: Floats
    rows: Ints
    projection: Floats


class SurrogateNode(AxisNode):
    surrogates: Surrogates


@inlined
def _risk(node: SurrogateNode) -> float:
    if node.sample.n_classes == 0:
        return node.sum_squares
    commonest = 0.0
    for label in range(node.sample.n_classes):
        commonest = max(commonest, class_weight(node, label))
    return node.total - commonest


@inlined
def _append(node: SurrogateNode, key: int, value: float) -> None:
    write_entry(node, node.n_written, key, value)
    node.n_written += 1


@inlined
def _note_sides(node: SurrogateNode) -> None:
    """Record where the primary split sends each row, and which side is heavier and lower."""
    mimic, rows, is_on_cut = node.surrogates, rows_of(node), False
    left, right, left_sum, right_sum = 0.0, 0.0, 0.0, 0.0
    left_tilted, right_tilted = 0.0, 0.0
    for i in range(node.n_rows):
        is_left, is_right = node.projection[i] <= node.cut, node.projection[i] > node.cut
        y = node.y[i] if node.sample.n_classes == 0 else float(node.sample.key[rows[i]])
        mimic.side[i] = 1.0 * is_right - 1.0 * is_left
        left, right = left + node.weight[i] * is_left, right + node.weight[i] * is_right
        tilted = node.weight[i] * mimic.tilt[rows[i]] if mimic.is_tilted else node.weight[i]
        left_tilted, right_tilted = left_tilted + tilted * is_left, right_tilted + tilted * is_right
        left_sum += tilted * y * is_left
        right_sum += tilted * y * is_right
        is_on_cut |= node.projection[i] == node.cut
    if is_on_cut:  # No number lies between the two sides.
        node.cut = np.nextafter(node.cut, math.inf)
    mimic.left_weight, mimic.right_weight = left, right
    _append(node, MAJORITY, 1.0 if right > left else -1.0)
    _append(node, IS_FALLING, 1.0 if left_sum / left_tilted >= right_sum / right_tilted else 0.0)


@inlined
def _mimic_by_cut(node: SurrogateNode, column: int) -> float:
    mimic, axis, value = node.surrogates, node.axis, node.axis.scan.value
    order_by_rank(node, column)
    left, right, n_known = 0.0, 0.0, 0
    for k in range(axis.scan.count):
        side, weight = mimic.side[axis.ordered[k]], node.weight[axis.ordered[k]]
        left, right = left + weight * (side < 0), right + weight * (side > 0)
        n_known += side != 0
    best, lead, n_low = 0.0, 0.0, 0  # `lead` is the low rows' left weight less their right.
    for k in range(axis.scan.count - 1):
        side = mimic.side[axis.ordered[k]]
        lead, n_low = lead - side * node.weight[axis.ordered[k]], n_low + (side != 0)
        agreement = max(right + lead, left - lead)
        has_rows = min(n_low, n_known - n_low) >= _LEAST_ROWS
        if agreement > best * (1.0 + TIED) and has_rows and value[k] < value[k + 1]:
            best, middle = agreement, midpoint(value[k], value[k + 1])
            mimic.threshold[column] = middle if middle > value[k] else value[k + 1]
            mimic.sign[column] = 1.0 if right + lead >= left - lead else -1.0
    return best


@inlined
def _mimic_by_levels(node: SurrogateNode, column: int) -> float:
    """Send each level where most of it goes: set its `side`, and give the agreement."""
    mimic, levels, rows = node.surrogates, node.axis.levels, rows_of(node)
    tally_levels(node, column)
    for place in range(levels.count):
        mimic.level_left[levels.present[place]] = mimic.level_right[levels.present[place]] = 0.0
    balance, agreement = 0.0, 0.0
    for i in range(node.n_rows):
        code = node.sample.x[rows[i], column]
        if not math.isnan(code):
            mimic.level_left[int(code)] += node.weight[i] * (mimic.side[i] < 0)
            mimic.level_right[int(code)] += node.weight[i] * (mimic.side[i] > 0)
            balance += node.weight[i] * mimic.side[i]
    for place in range(levels.count):
        level = levels.present[place]
        left, right = mimic.level_left[level], mimic.level_right[level]
        goes_right = right > left or (right == left and balance >= 0)
        levels.side[level] = 2.0 * goes_right - 1.0 if left + right > 0 else 0.0
        agreement += max(left, right)
    return agreement


@inlined
def _count_misses(node: SurrogateNode, column: int) -> int:
    """Count the rows that the levels' sides send against the primary split."""
    rows, count = rows_of(node), 0
    for i in range(node.n_rows):
        code = node.sample.x[rows[i], column]
        if not math.isnan(code):
            count += node.axis.levels.side[int(code)] * node.surrogates.side[i] < 0
    return count


@inlined
def _settle_rows(node: SurrogateNode, kind: int, first: int, cut: float) -> None:
    """Give a side to the rows that have none yet, by the entries from `first` on."""
    mimic, rows, n_open = node.surrogates, rows_of(node), 0
    for i in range(node.n_rows):
        mimic.rows[n_open] = rows[i]
        n_open += math.isnan(node.projection[i])
    at, count = node.batch.n_entries + first, node.n_written - first
    keys, values = rest(node.batch.out.key, at), rest(node.batch.out.value, at)
    project_split(node.sample.x, mimic.rows, n_open, kind, keys, values, count, mimic.projection)
    place = 0
    for i in range(node.n_rows if n_open > 0 else 0):
        if math.isnan(node.projection[i]):
            if not math.isnan(mimic.projection[place]):
                node.projection[i] = -math.inf if mimic.projection[place] <= cut else math.inf
            place += 1


@inlined
def _write_surrogate(node: SurrogateNode, column: int) -> None:
    mimic, levels = node.surrogates, node.axis.levels
    majority = max(mimic.left_weight, mimic.right_weight)
    known, is_factor = mimic.left_weight + mimic.right_weight, node.axis.n_levels[column] > 0
    threshold, sign = mimic.threshold[column], mimic.sign[column]
    cut = np.nextafter(threshold, -math.inf) if sign > 0 else -threshold
    _append(node, CUT, 0.0 if is_factor else cut)
    _append(node, AGREEMENT, mimic.agreement[column] / known)
    _append(node, ADJUSTED, (mimic.agreement[column] - majority) / (known - majority))
    first = node.n_written
    _append(node, column, math.nan if is_factor else sign)
    if is_factor:
        _mimic_by_levels(node, column)
        for place in range(levels.count):
            if levels.side[levels.present[place]] != 0:
                _append(node, levels.present[place], levels.side[levels.present[place]])
    _settle_rows(node, BY_LEVEL if is_factor else LINEAR, first, 0.0 if is_factor else cut)


@inlined
def _add_surrogates(node: SurrogateNode) -> None:
    """Write those that beat the majority rule, from the best down."""
    mimic = node.surrogates
    for column in range(node.sample.n_columns):
        if column == node.axis.split.column:
            mimic.agreement[column] = 0.0
        elif node.axis.n_levels[column] > 0:
            mimic.agreement[column] = _mimic_by_levels(node, column)
            if _count_misses(node, column) < 2:  # R's rule, kept so that the trees are the same.
                mimic.agreement[column] = 0.0
        else:
            mimic.agreement[column] = _mimic_by_cut(node, column)
    for _ in range(mimic.most):
        best, to_beat = -1, max(mimic.left_weight, mimic.right_weight)
        for column in range(node.sample.n_columns):
            if mimic.agreement[column] > to_beat * (1.0 + TIED):
                best, to_beat = column, mimic.agreement[column]
        if best < 0:
            return
        _write_surrogate(node, best)
        mimic.agreement[best] = 0.0


@kernel
def find_split_with_surrogates(node: SurrogateNode) -> float:
    mimic = node.surrogates
    if _risk(node) <= mimic.least_risk or run(mimic.find_primary, node) == 0:
        return 0
    _note_sides(node)
    for i in range(node.n_rows):
        node.projection[i] = mimic.side[i] * math.inf  # NaN while there is no side.
    if mimic.most > 0 and (node.kind == BY_LEVEL or not mimic.factors_only):
        _add_surrogates(node)
    for i in range(node.n_rows):
        if math.isnan(node.projection[i]):
            node.projection[i] = math.inf if mimic.right_weight > mimic.left_weight else -math.inf
    return 1
