"""Put a node's rows in the order of one column, without sorting them."""

import math

from aorsf._core.axis.state import AxisNode
from aorsf._core.jit import (
    LANES,
    inlined,
    load,
    lowest_bit,
    rest,
    splat,
    store,
    take_rows,
    where,
    without_lowest_bit,
)
from aorsf._core.sort import sort_by
from aorsf._core.tree.routing import LEFT
from aorsf._core.tree.state import rows_of

_FEW_ROWS = 48


@inlined
def _count_lower_ranks(node: AxisNode, column: int) -> None:
    """A few rows lie too far apart in a bitmap. Each one's place is the number below it."""
    axis, ranks, places = node.axis, node.axis.scan.value, node.axis.position_at
    for i in range(node.n_rows):
        ranks[i] = axis.rank[rows_of(node)[i], column]
    for i in range(0, node.n_rows, LANES):
        own, n_lower = load(ranks, i), splat(0.0)
        for other in range(node.n_rows):
            n_lower += where(ranks[other] < own, 1.0, 0.0)
        store(places, i, n_lower)
    for i in range(node.n_rows):
        axis.ordered[places[i]] = i


@inlined
def _mark_ranks(node: AxisNode, column: int) -> None:
    """Set a bit for each row's rank, for `_read_marks` to read off in order."""
    axis, ranks = node.axis, node.axis.ordered
    for i in range(node.n_rows):
        ranks[i] = axis.rank[rows_of(node)[i], column]
    for i in range(node.n_rows):
        rank = ranks[i]
        axis.position_at[rank] = i
        axis.occupied[rank >> 6] |= 1 << (rank & 63)
        axis.occupied_words[rank >> 12] |= 1 << ((rank >> 6) & 63)


@inlined
def _read_marks(node: AxisNode) -> None:
    axis, count = node.axis, 0
    for page in range((node.sample.n_rows >> 12) + 1):
        words, axis.occupied_words[page] = axis.occupied_words[page], 0
        while words:
            word = (page << 6) + lowest_bit(words)
            marks, axis.occupied[word] = axis.occupied[word], 0
            while marks:
                axis.ordered[count] = axis.position_at[(word << 6) + lowest_bit(marks)]
                marks, count = without_lowest_bit(marks), count + 1
            words = without_lowest_bit(words)


@inlined
def order_by_rank(node: AxisNode, column: int) -> None:
    """Order the rows by their ranks in the whole sample. Missing rows drop out."""
    axis, rows, count = node.axis, rows_of(node), node.n_rows
    if count <= _FEW_ROWS:
        _count_lower_ranks(node, column)
    else:
        _mark_ranks(node, column)
        _read_marks(node)
    for k in range(count):
        axis.scan.value[k] = node.sample.x[rows[axis.ordered[k]], column]
    while count > 0 and math.isnan(axis.scan.value[count - 1]):
        count -= 1
    axis.scan.count = count


@inlined
def _find_levels(node: AxisNode, column: int) -> None:
    """A missing value is one more level if those are routed, and otherwise -1."""
    axis, rows = node.axis, rows_of(node)
    if_missing = axis.n_levels[column] if axis.routes_missing else -1
    for i in range(0, node.n_rows, LANES):
        codes = take_rows(node.sample.x, rest(rows, i), column)
        store(axis.level_at, i, where(codes == codes, codes, if_missing))


@inlined
def put_missing_rows(node: AxisNode, n_known: int, side: int) -> None:
    """Give the missing rows, which `order_by_rank` left last, the highest value or the lowest."""
    axis, value, n_missing = node.axis, node.axis.scan.value, node.n_rows - n_known
    for k in range(n_missing):
        node.bag.spare[k], value[n_known + k] = axis.ordered[n_known + k], math.inf
    if side == LEFT:
        for k in range(n_known - 1, -1, -1):
            axis.ordered[k + n_missing], value[k + n_missing] = axis.ordered[k], value[k]
        for k in range(n_missing):
            axis.ordered[k], value[k] = node.bag.spare[k], -math.inf
    axis.scan.count = node.n_rows


@inlined
def tally_levels(node: AxisNode, column: int) -> None:
    """List the factor's levels in the node, with their rows, weights and mean outcomes."""
    levels, count = node.axis.levels, 0
    for place in range(levels.count):
        levels.n_rows[levels.present[place]] = 0
    _find_levels(node, column)
    for i in range(node.n_rows):
        level, weight, y = node.axis.level_at[i], node.weight[i], node.y[i]
        if level < 0:
            continue
        if levels.n_rows[level] == 0:
            levels.present[count], levels.weight[level], levels.mean[level] = level, 0.0, 0.0
            count += 1
        levels.n_rows[level] += 1
        levels.weight[level] += weight
        levels.mean[level] += weight * y
    for place in range(count):
        level = levels.present[place]
        levels.mean[level] /= levels.weight[level]
        levels.side[level] = level
    levels.count = count
    sort_by(levels.side, levels.present, count, levels.spare)


@inlined
def order_by_level_mean(node: AxisNode) -> None:
    """The best subset of levels is a leading run of them, once they are sorted by their means."""
    axis, levels, count = node.axis, node.axis.levels, 0
    sort_by(levels.mean, levels.present, levels.count, levels.spare)
    for place in range(levels.count):
        level = levels.present[place]
        for k in range(0, levels.n_rows[level], LANES):
            store(axis.scan.value, count + k, splat(place))
        levels.spare[level], count = count, count + levels.n_rows[level]
    for i in range(node.n_rows):
        level = axis.level_at[i]
        if level >= 0:
            k = levels.spare[level]
            levels.spare[level], axis.ordered[k] = k + 1, i
    axis.scan.count = count
