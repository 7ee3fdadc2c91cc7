"""The one traversal: send a block of rows down a tree by partitioning their indices."""

from aorsf._core.jit import (
    LANES,
    Bytes,
    Floats,
    Ints,
    Struct,
    Table,
    chosen_first,
    count_bits,
    first_bits,
    has_bit,
    indices_from,
    inlined,
    rest,
    splat,
    store,
    store_indices,
    vector_start,
)
from aorsf._core.tree.routing import ASIDE, LEFT, RIGHT, divide, project_split
from aorsf._core.tree.trees import Trees

ALL_ROWS, OUT_OF_BAG = range(2)
NUMBER, START, N_ROWS = range(3)


class Walk(Struct):
    """One thread's rows on their way through the trees."""

    trees: Trees
    x: Table
    meets_missing: bool  # Whether any projection can be NaN.
    in_bag: Bytes
    selection: int
    rows: Ints
    spare: Ints
    projection: Floats
    pending: Ints
    stops_at: Bytes  # By node number: splits that count as leaves, for the caller to take.
    leaves: Ints  # Each leaf reached: its NUMBER, and the START and N_ROWS of its run of rows.


@inlined
def is_in_bag(walk: Walk, tree: int, row: int) -> bool:
    return has_bit(walk.in_bag[tree, row >> 3], row & 7)


@inlined
def select_rows(walk: Walk, tree: int, first_row: int, stop_row: int) -> int:
    """List the rows that this tree predicts, and count them."""
    n_selected = 0
    for row in range(vector_start(first_row), stop_row, LANES):
        chosen = first_bits(stop_row - row) & (-1 << max(first_row - row, 0))
        if walk.selection == OUT_OF_BAG:
            chosen &= ~walk.in_bag[tree, row >> 3]
        store_indices(walk.rows, n_selected, chosen_first(indices_from(row), chosen))
        n_selected += count_bits(chosen)
    store(walk.rows, n_selected, splat(0.0))  # Whole vectors read on, and must find real rows.
    return n_selected


@inlined
def note_run(table: Ints, place: int, number: int, start: int, n_rows: int) -> None:
    table[place, NUMBER], table[place, START], table[place, N_ROWS] = number, start, n_rows


@inlined
def route(walk: Walk, tree: int, number: int, n_rows: int) -> int:
    """Take the first `n_rows` rows from node `number` to their leaves; count those leaves."""
    trees, pending = walk.trees, walk.pending
    root, first_entry = trees.first_node[tree], trees.first_entry[tree]
    note_run(pending, 0, number, 0, n_rows)
    n_pending, n_leaves = int(n_rows > 0), 0
    while n_pending > 0:
        n_pending -= 1
        number, start = pending[n_pending, NUMBER], pending[n_pending, START]
        n_rows, at = pending[n_pending, N_ROWS], root + number
        left = trees.child[at]
        if (left == 0) | (walk.stops_at[number] != 0):
            note_run(walk.leaves, n_leaves, number, start, n_rows)
            n_leaves += 1
            continue
        rows, entry = rest(walk.rows, start), first_entry + trees.start[at]
        keys, values, out = rest(trees.key, entry), rest(trees.value, entry), walk.projection
        project_split(walk.x, rows, n_rows, trees.kind[at], keys, values, trees.count[at], out)
        side = trees.missing[at] - left + LEFT
        missing_go = (side if LEFT <= side <= RIGHT else ASIDE) * walk.meets_missing
        n_left, n_right = divide(rows, n_rows, out, trees.cut[at], walk.spare, missing_go)
        n_known = n_left + n_right
        if n_known < n_rows:
            note_run(pending, n_pending, trees.missing[at], start + n_known, n_rows - n_known)
            n_pending += 1
        note_run(pending, n_pending, left + 1, start + n_left, n_right)
        n_pending += n_right > 0
        note_run(pending, n_pending, left, start, n_left)
        n_pending += n_left > 0
    return n_leaves
