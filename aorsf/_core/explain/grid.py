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
    vector_start,
    where,
)
from aorsf._core.tree.leaves import Leaf, read_leaf
from aorsf._core.tree.routing import add_term, look_up_levels, project, sides
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, Walk, note_run, route, select_rows
from aorsf._core.tree.trees import BY_LEVEL, LINEAR, column_at, next_term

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
    for at in range(root, trees.first_node[tree + 1]):
        entry, reads_grid = trees.first_entry[tree] + trees.start[at], False
        stop = entry + trees.count[at] * (trees.child[at] != 0)
        if trees.kind[at] == LINEAR:
            for plain in range(entry, stop):
                reads_grid |= fan.slot_of[trees.key[plain]] != NOT_IN_GRID
            entry = stop
        while entry < stop:
            reads_grid |= fan.slot_of[column_at(trees, entry)] != NOT_IN_GRID
            entry = next_term(trees, at, entry)
        fan.walk.stops_at[at - root] = reads_grid


@inlined
def _project_plain_terms(fan: Fan, entry: int, stop: int, rows: Ints, n_rows: int) -> int:
    """Part the leading plain terms between the rows and the points; give the entry after them."""
    walk, trees, n_own, n_grid = fan.walk, fan.walk.trees, 0, 0
    while entry < stop and trees.key[entry] >= 0:
        column, coef = trees.key[entry], trees.value[entry]
        slot, entry = fan.slot_of[column], entry + 1
        fan.row_columns[n_own], fan.row_coefs[n_own] = column, coef
        fan.grid_slots[n_grid], fan.grid_coefs[n_grid] = slot, coef
        n_own, n_grid = n_own + (slot == NOT_IN_GRID), n_grid + (slot != NOT_IN_GRID)
    project(walk.x, rows, n_rows, fan.row_columns, fan.row_coefs, n_own, walk.projection)
    project(
        fan.grid, fan.points, fan.n_points, fan.grid_slots, fan.grid_coefs, n_grid, fan.grid_part
    )
    return entry


@inlined
def _project_parts(fan: Fan, tree: int, at: int, rows: Ints, n_rows: int) -> None:
    walk, trees, grid, points = fan.walk, fan.walk.trees, fan.grid, fan.points
    first, count = trees.first_entry[tree] + trees.start[at], trees.count[at]
    entry = _project_plain_terms(
        fan, first, first + count * (trees.kind[at] != BY_LEVEL), rows, n_rows
    )
    while entry < first + count:
        keys, values, column = (
            rest(trees.key, entry),
            rest(trees.value, entry),
            column_at(trees, entry),
        )
        slot = fan.slot_of[column]
        if trees.kind[at] == BY_LEVEL:
            look_up_levels(grid, points, fan.n_points, slot, keys, values, count, fan.grid_part)
        elif slot == NOT_IN_GRID:
            add_term(walk.x, rows, n_rows, column, keys, values, walk.projection)
        else:
            add_term(grid, points, fan.n_points, slot, keys, values, fan.grid_part)
        entry = next_term(trees, at, entry)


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
    for output in range(fan.leaf.width):
        value, place = fan.leaf.out[output], output * vector_start(fan.n_points + LANES - 1)
        if value == 0.0:  # As most classes' are.
            continue
        for point in range(0, fan.n_points, LANES):
            for i in range(n_rows):
                arrived = mask_of(fan.bits_of[rows[i] - fan.first_row] >> point)
                sums = load(fan.sums, (rows[i], place))
                store(fan.sums, (rows[i], place), sums + where(arrived, value, 0.0))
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
