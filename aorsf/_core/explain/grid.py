"""Predict a block of rows at up to 64 grid points in one descent.

A row carries one bit for each grid point that is still with it. The traversal takes it as far
as the next fork, which is a split that reads a grid column. There the row's part of the
projection is computed once, and its bits are dealt between the children.
"""

from aorsf._core.jit import (
    LANES,
    Floats,
    Ints,
    Longs,
    Struct,
    Table,
    inlined,
    kernel,
    load,
    low_bits,
    mask_of,
    rest,
    store,
    where,
)
from aorsf._core.tree.leaves import Leaf, read_leaf
from aorsf._core.tree.routing import look_up_levels, project, sides
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, Walk, note_run, route, select_rows
from aorsf._core.tree.trees import LINEAR, count_columns

MOST_POINTS = 64
NOT_IN_GRID = -1
_LEFT, _MISSING, _RIGHT = range(3)


class Fan(Struct):
    walk: Walk
    leaf: Leaf
    first_row: int
    stop_row: int
    first_tree: int
    stop_tree: int
    n_points: int
    grid: Table  # Points x the grid's columns.
    slot_of: Ints  # For each column of x, its place among those, or NOT_IN_GRID.
    points: Ints  # 0, 1, 2, ...
    sums: Floats  # Rows x (outputs x points, padded to whole vectors).
    n_trees: Ints

    # A stack of lists of (row, bits), each waiting at a node.
    lists: Ints
    n_lists: int
    item_row: Ints
    item_bits: Longs
    n_items: int
    bits_of: Longs  # By row of the block, for the list in hand.
    going: Longs  # For each row at a fork: the points that go left, and the missing ones.

    # One fork's terms, parted.
    row_columns: Ints
    row_coefs: Floats
    grid_slots: Ints
    grid_coefs: Floats
    grid_part: Floats


@inlined
def _mark_forks(fan: Fan, tree: int) -> None:
    trees = fan.walk.trees
    root = trees.first_node[tree]
    for number in range(trees.first_node[tree + 1] - root):
        columns = rest(trees.key, trees.first_entry[tree] + trees.start[root + number])
        reads_grid = False
        for term in range(count_columns(trees, root + number)):
            reads_grid |= fan.slot_of[columns[term]] != NOT_IN_GRID
        fan.walk.stops_at[number] = reads_grid


@inlined
def _project_parts(fan: Fan, tree: int, at: int, rows: Ints, n_rows: int) -> None:
    walk, trees, n_own, n_grid = fan.walk, fan.walk.trees, 0, 0
    first = trees.first_entry[tree] + trees.start[at]
    for entry in range(first, first + count_columns(trees, at)):
        column, coef = trees.key[entry], trees.value[entry]
        slot = fan.slot_of[column]
        fan.row_columns[n_own], fan.row_coefs[n_own] = column, coef
        fan.grid_slots[n_grid], fan.grid_coefs[n_grid] = slot, coef
        n_own, n_grid = n_own + (slot == NOT_IN_GRID), n_grid + (slot != NOT_IN_GRID)
    project(walk.x, rows, n_rows, fan.row_columns, fan.row_coefs, n_own, walk.projection)
    grid, points, slots, out = fan.grid, fan.points, fan.grid_slots, fan.grid_part
    if trees.kind[at] == LINEAR:
        project(grid, points, fan.n_points, slots, fan.grid_coefs, n_grid, out)
    else:
        keys, values = rest(trees.key, first), rest(trees.value, first)
        look_up_levels(grid, points, fan.n_points, slots[0], keys, values, trees.count[at], out)


@inlined
def _push_list(fan: Fan, number: int, rows: Ints, n_rows: int, side: int) -> None:
    """List the rows that have any points on this side."""
    start = stop = fan.n_items
    for i in range(n_rows):
        left, missing = fan.going[_LEFT, i], fan.going[_MISSING, i]
        points = left if side == _LEFT else missing if side == _MISSING else ~(left | missing)
        going = fan.bits_of[rows[i] - fan.first_row] & points
        fan.item_row[stop], fan.item_bits[stop] = rows[i], going
        stop += going != 0
    note_run(fan.lists, fan.n_lists, number, start, stop - start)
    fan.n_lists, fan.n_items = fan.n_lists + (stop > start), stop


@inlined
def _fork(fan: Fan, tree: int, number: int, rows: Ints, n_rows: int) -> None:
    trees = fan.walk.trees
    at = trees.first_node[tree] + number
    _project_parts(fan, tree, at, rows, n_rows)
    for i in range(n_rows):
        fan.going[_LEFT, i] = fan.going[_MISSING, i] = 0
    for point in range(0, fan.n_points, LANES):
        grid_part = load(fan.grid_part, point)
        for i in range(n_rows):
            left, missing = sides(fan.walk.projection[i] + grid_part, trees.cut[at])
            fan.going[_LEFT, i] |= left << point
            if fan.walk.meets_missing:
                fan.going[_MISSING, i] |= missing << point
    if fan.walk.meets_missing:
        _push_list(fan, trees.missing[at], rows, n_rows, _MISSING)
    _push_list(fan, trees.child[at] + 1, rows, n_rows, _RIGHT)
    _push_list(fan, trees.child[at], rows, n_rows, _LEFT)


@inlined
def _add_leaf(fan: Fan, rows: Ints, n_rows: int) -> None:
    place = 0
    for output in range(fan.leaf.width):
        value = fan.leaf.out[output]
        for point in range(0, fan.n_points, LANES):
            for i in range(n_rows):
                arrived = mask_of(fan.bits_of[rows[i] - fan.first_row] >> point)
                sums = load(fan.sums, (rows[i], place))
                store(fan.sums, (rows[i], place), where(arrived, sums + value, sums))
            place += LANES


@inlined
def _descend(fan: Fan, tree: int, number: int, n_rows: int) -> None:
    walk = fan.walk
    for reached in range(route(walk, tree, number, n_rows)):
        stop, n_there = walk.leaves[reached, NUMBER], walk.leaves[reached, N_ROWS]
        rows = rest(walk.rows, walk.leaves[reached, START])
        if walk.stops_at[stop]:
            _fork(fan, tree, stop, rows, n_there)
        else:
            read_leaf(fan.leaf, walk.trees, tree, stop)
            _add_leaf(fan, rows, n_there)


@inlined
def _start_at_root(fan: Fan, tree: int) -> None:
    walk, every_point = fan.walk, low_bits(fan.n_points)
    n_rows = select_rows(walk, tree, fan.first_row, fan.stop_row)
    for i in range(n_rows):
        fan.n_trees[walk.rows[i]] += 1
        fan.item_row[i], fan.item_bits[i] = walk.rows[i], every_point
    note_run(fan.lists, 0, 0, 0, n_rows)
    fan.n_lists = 1


@kernel
def fan_out(fan: Fan) -> None:
    for tree in range(fan.first_tree, fan.stop_tree):
        _mark_forks(fan, tree)
        _start_at_root(fan, tree)
        while fan.n_lists > 0:
            fan.n_lists -= 1
            start, n_rows = fan.lists[fan.n_lists, START], fan.lists[fan.n_lists, N_ROWS]
            for i in range(n_rows):
                row = fan.walk.rows[i] = fan.item_row[start + i]
                fan.bits_of[row - fan.first_row] = fan.item_bits[start + i]
            fan.n_items = start
            _descend(fan, tree, fan.lists[fan.n_lists, NUMBER], n_rows)
