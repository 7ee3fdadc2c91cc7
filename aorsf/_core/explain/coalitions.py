"""Predict a block of rows in up to 64 coalitions, against one background row, in one descent.

In a coalition some columns keep the row's values, and the others take the background's. A row
carries one bit for each coalition that is still with it. A split reads few columns, so to it
many coalitions are alike; it projects one of each kind, eight kinds at a time.
"""

from aorsf._core.jit import (
    LANES,
    Floats,
    Ints,
    Longs,
    Struct,
    Table,
    has_bit,
    inlined,
    kernel,
    load,
    low_bits,
    lowest_bit,
    mask_of,
    multiply_add,
    rest,
    splat,
    store,
    where,
    without_lowest_bit,
)
from aorsf._core.tree.leaves import Leaf, read_leaf
from aorsf._core.tree.routing import add_term, look_up_levels, sides
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, note_run
from aorsf._core.tree.trees import BY_LEVEL, Trees, column_at, next_term

MOST_COALITIONS = 64
HALF = LANES // 2
SUBSETS = 1 << HALF
_LEFT, _MISSING, _RIGHT = range(3)


class Coalitions(Struct):
    trees: Trees
    leaf: Leaf
    first_tree: int
    stop_tree: int
    meets_missing: bool
    x: Table  # The rows, and then the background row.
    n_rows: int
    n_coalitions: int
    keeps_own: Longs  # For each column, the coalitions in which it has the row's value.
    first_output: int
    n_outputs: int
    # Rows x coalitions, for one output. For several, rows x coalitions x outputs in whole
    # vectors, and each coalition holds its change from the one before.
    sums: Floats

    # A stack of lists of (row, bits), each waiting at a node.
    lists: Ints
    n_lists: int
    item_row: Ints
    item_bits: Longs
    n_items: int

    # The list in hand.
    rows: Ints
    held: Longs
    going: Longs  # For each row: the coalitions that go left, and the missing ones.
    kinds: Longs  # The coalitions of each kind.
    unions: Longs  # Those of every subset of four kinds, and then of the next four.
    projection: Floats  # Rows x eight kinds.
    term: Floats


@inlined
def _sort_into_kinds(game: Coalitions, at: int, first: int, present: int) -> int:
    """Part the coalitions by which of the split's columns they keep; count the kinds."""
    trees, kinds, n_kinds, entry = game.trees, game.kinds, 1, first
    kinds[0] = present
    while entry < first + trees.count[at]:
        keeps = game.keeps_own[column_at(trees, entry)]
        for kind in range(n_kinds):
            inside, outside = kinds[kind] & keeps, kinds[kind] & ~keeps
            is_parted = (inside != 0) & (outside != 0)
            kinds[kind], kinds[n_kinds] = inside if is_parted else kinds[kind], outside
            n_kinds += is_parted
        entry = next_term(trees, at, entry)
    for spare in range(LANES):
        kinds[n_kinds + spare] = 0
    return n_kinds


@inlined
def _list_unions(game: Coalitions, kinds: Longs) -> None:
    for half in range(2):
        unions = rest(game.unions, half * SUBSETS)
        for kind in range(HALF):
            for subset in range(1 << kind):
                unions[(1 << kind) + subset] = unions[subset] | kinds[half * HALF + kind]


@inlined
def _union(game: Coalitions, lanes: int) -> int:
    return game.unions[lanes % SUBSETS] | game.unions[SUBSETS + lanes // SUBSETS]


@inlined
def _look_up_term(game: Coalitions, at: int, entry: int, n_rows: int) -> None:
    """Give the term of a factor, or of a column with gaps, in the list's first rows."""
    trees, column = game.trees, column_at(game.trees, entry)
    keys, values = rest(trees.key, entry), rest(trees.value, entry)
    if trees.kind[at] == BY_LEVEL:
        look_up_levels(game.x, game.rows, n_rows, column, keys, values, trees.count[at], game.term)
        return
    for i in range(0, n_rows, LANES):
        store(game.term, i, splat(0.0))
    add_term(game.x, game.rows, n_rows, column, keys, values, game.term)


@inlined
def _project_kinds(game: Coalitions, at: int, first: int, kinds: Longs, n_rows: int) -> None:
    """Sum the terms in the order that `project_split` does, so that each gets the same bits."""
    trees, out, entry = game.trees, game.projection, first
    for i in range(n_rows):
        store(out, i * LANES, splat(0.0))
    while entry < first + trees.count[at]:
        column, lanes = column_at(trees, entry), 0
        for kind in range(LANES):
            lanes |= (kinds[kind] & game.keeps_own[column] != 0) << kind
        keeps = mask_of(lanes)
        if trees.kind[at] != BY_LEVEL and trees.key[entry] >= 0:
            coef, other = trees.value[entry], game.x[game.n_rows, column]
            for i in range(n_rows):
                values = where(keeps, game.x[game.rows[i], column], other)
                store(out, i * LANES, multiply_add(coef, values, load(out, i * LANES)))
        else:
            _look_up_term(game, at, entry, n_rows + 1)
            for i in range(n_rows):
                terms = where(keeps, game.term[i], game.term[n_rows])
                store(out, i * LANES, load(out, i * LANES) + terms)
        entry = next_term(trees, at, entry)


@inlined
def _push_list(game: Coalitions, number: int, n_rows: int, side: int) -> None:
    start = stop = game.n_items
    for i in range(n_rows):
        left, missing = game.going[_LEFT, i], game.going[_MISSING, i]
        going = left if side == _LEFT else missing if side == _MISSING else ~(left | missing)
        game.item_row[stop], game.item_bits[stop] = game.rows[i], game.held[i] & going
        stop += game.held[i] & going != 0
    note_run(game.lists, game.n_lists, number, start, stop - start)
    game.n_lists, game.n_items = game.n_lists + (stop > start), stop


@inlined
def _fork(game: Coalitions, tree: int, at: int, n_rows: int) -> None:
    trees, present = game.trees, 0
    for i in range(n_rows):
        game.rows[i], game.held[i] = (
            game.item_row[game.n_items + i],
            game.item_bits[game.n_items + i],
        )
        game.going[_LEFT, i] = game.going[_MISSING, i] = 0
        present |= game.held[i]
    game.rows[n_rows] = game.n_rows
    first, cut = trees.first_entry[tree] + trees.start[at], trees.cut[at]
    for kind in range(0, _sort_into_kinds(game, at, first, present), LANES):
        _list_unions(game, rest(game.kinds, kind))
        _project_kinds(game, at, first, rest(game.kinds, kind), n_rows)
        for i in range(n_rows):
            left, missing = sides(load(game.projection, i * LANES), cut)
            game.going[_LEFT, i] |= _union(game, left)
            if game.meets_missing:
                game.going[_MISSING, i] |= _union(game, missing)
    if game.meets_missing:
        _push_list(game, trees.missing[at], n_rows, _MISSING)
    _push_list(game, trees.child[at] + 1, n_rows, _RIGHT)
    _push_list(game, trees.child[at], n_rows, _LEFT)


@inlined
def _add_one_output(game: Coalitions, row: int, arrived: int) -> None:
    value, sums = game.leaf.out[game.first_output], rest(game.sums, (row, 0))
    for first in range(0, MOST_COALITIONS, LANES):
        so_far = load(sums, first)
        store(sums, first, where(mask_of(arrived >> first), so_far + value, so_far))


@inlined
def _add_changes(game: Coalitions, row: int, arrived: int) -> None:
    """Neighbouring coalitions mostly share a leaf, so mark where a run starts and stops."""
    changes, width = arrived ^ (arrived << 1), -(-game.n_outputs // LANES) * LANES
    while changes:
        coalition, changes = lowest_bit(changes), without_lowest_bit(changes)
        sign = 1.0 if has_bit(arrived, coalition) else -1.0
        sums = rest(game.sums, (row, coalition * width))
        for j in range(0, width, LANES):
            store(sums, j, multiply_add(sign, load(game.leaf.out, j), load(sums, j)))


@kernel
def sum_coalitions(game: Coalitions) -> None:
    trees = game.trees
    for tree in range(game.first_tree, game.stop_tree):
        for row in range(game.n_rows):
            game.item_row[row], game.item_bits[row] = row, low_bits(game.n_coalitions)
        note_run(game.lists, 0, 0, 0, game.n_rows)
        game.n_lists = 1
        while game.n_lists > 0:
            game.n_lists -= 1
            number, start = game.lists[game.n_lists, NUMBER], game.lists[game.n_lists, START]
            at, n_rows = trees.first_node[tree] + number, game.lists[game.n_lists, N_ROWS]
            game.n_items = start
            if trees.child[at] != 0:
                _fork(game, tree, at, n_rows)
                continue
            read_leaf(game.leaf, trees, tree, number)
            for item in range(start, start + n_rows):
                if game.n_outputs == 1:
                    _add_one_output(game, game.item_row[item], game.item_bits[item])
                else:
                    _add_changes(game, game.item_row[item], game.item_bits[item])
