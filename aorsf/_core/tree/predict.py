"""Sum the trees' predictions for a block of rows, always in tree order."""

from aorsf._core.jit import Floats, Ints, Struct, inlined, kernel, rest
from aorsf._core.tree.leaves import Leaf, read_leaf
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, Walk, route, select_rows


class Tally(Struct):
    walk: Walk
    leaf: Leaf
    first_row: int
    stop_row: int
    first_tree: int
    stop_tree: int
    tree_stride: int  # 0 sums the trees; the leaf's width keeps them apart.
    has_own_steps: bool
    own_steps: Ints  # Rows x outputs, where each row has horizons of its own.
    sums: Floats
    n_trees: Ints  # How many trees have predicted each row.


@inlined
def _add_leaf(tally: Tally, rows: Ints, n_rows: int, offset: int) -> None:
    leaf = tally.leaf
    if leaf.width == 1:
        for i in range(n_rows):
            tally.sums[rows[i], offset] += leaf.out[0]
    else:
        for i in range(n_rows):
            for place in range(leaf.width):
                tally.sums[rows[i], offset + place] += leaf.out[place]


@kernel
def tally_trees(tally: Tally) -> None:
    walk = tally.walk
    for tree in range(tally.first_tree, tally.stop_tree):
        n_rows = select_rows(walk, tree, tally.first_row, tally.stop_row)
        for i in range(n_rows):
            tally.n_trees[walk.rows[i]] += 1
        for reached in range(route(walk, tree, 0, n_rows)):
            number, count = walk.leaves[reached, NUMBER], walk.leaves[reached, N_ROWS]
            rows, offset = rest(walk.rows, walk.leaves[reached, START]), tree * tally.tree_stride
            for i in range(count if tally.has_own_steps else 1):
                if tally.has_own_steps:
                    tally.leaf.steps = rest(tally.own_steps, (rows[i], 0))
                read_leaf(tally.leaf, walk.trees, tree, number)
                _add_leaf(tally, rest(rows, i), 1 if tally.has_own_steps else count, offset)
