"""Honest leaves for treatment effects: rows that chose no split fill in a ratio's two parts."""

from aorsf._core.jit import Floats, Ints, Longs, Struct, inlined, kernel, rest
from aorsf._core.random import Stream, below, reseed
from aorsf._core.tree.state import Node, write_entry
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, Walk, is_in_bag, route

NUMERATOR, DENOMINATOR = range(2)
# A leaf that gets no row holds the overall ratio, with next to no say.
_EMPTY = 1e-9


class Honesty(Struct):
    walk: Walk
    stream: Stream
    seeds: Longs
    first_tree: int
    stop_tree: int
    n_rows: int
    n_units: int
    n_free: int  # The units that did not choose a tree's splits.
    n_wanted: int
    unit: Ints  # By row.
    row_of_unit: Ints  # Any one.
    is_drawn: Ints
    weight: Floats
    parts: Floats  # Rows x (numerator, denominator).
    overall: Floats  # Their means.


@kernel
def write_empty_ratio(node: Node) -> None:
    write_entry(node, NUMERATOR, NUMERATOR, 0.0)
    write_entry(node, DENOMINATOR, DENOMINATOR, 0.0)
    node.n_written = 2


@inlined
def _draw_fresh_rows(job: Honesty, tree: int) -> int:
    """List the rows of some units that are not yet in the bag, and add them to it."""
    walk, n_free, wanted, n_listed = job.walk, job.n_free, job.n_wanted, 0
    reseed(job.stream, ~job.seeds[tree])
    for unit in range(job.n_units):
        is_free = not is_in_bag(walk, tree, job.row_of_unit[unit])
        job.is_drawn[unit] = is_free & (below(job.stream, n_free) < wanted)
        n_free, wanted = n_free - is_free, wanted - job.is_drawn[unit]
    for row in range(job.n_rows):
        walk.in_bag[tree, row >> 3] |= job.is_drawn[job.unit[row]] << (row & 7)
        walk.rows[n_listed] = row
        n_listed += job.is_drawn[job.unit[row]]
    return n_listed


@inlined
def _values_of(job: Honesty, tree: int, at: int) -> Floats:
    trees = job.walk.trees
    return rest(trees.value, trees.first_entry[tree] + trees.start[at])


@inlined
def _fill_leaf(job: Honesty, values: Floats, rows: Ints, n_rows: int) -> None:
    numerator, denominator, total = 0.0, 0.0, 0.0
    for i in range(n_rows):
        weight = job.weight[rows[i]]
        numerator += weight * job.parts[rows[i], NUMERATOR]
        denominator += weight * job.parts[rows[i], DENOMINATOR]
        total += weight
    values[NUMERATOR], values[DENOMINATOR] = numerator / total, denominator / total


@kernel
def fill_leaves(job: Honesty) -> None:
    walk, trees = job.walk, job.walk.trees
    for tree in range(job.first_tree, job.stop_tree):
        root = trees.first_node[tree]
        for at in range(root, trees.first_node[tree + 1]):
            for part in range(2 * (trees.child[at] == 0)):
                _values_of(job, tree, at)[part] = _EMPTY * job.overall[part]
        for reached in range(route(walk, tree, 0, _draw_fresh_rows(job, tree))):
            values = _values_of(job, tree, root + walk.leaves[reached, NUMBER])
            rows = rest(walk.rows, walk.leaves[reached, START])
            _fill_leaf(job, values, rows, walk.leaves[reached, N_ROWS])
