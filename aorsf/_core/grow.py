"""The one grower: draw a bag, then split its nodes.

They go depth first, so that a subtree stays in cache, unless the recipe ranks them.
"""

import math

from aorsf._core.jit import Ints, inlined, kernel, rest, run
from aorsf._core.random import below, reseed
from aorsf._core.state import (
    DEPTH,
    N_CONSTANT,
    N_ROWS,
    NUMBER,
    START,
    Node,
    project_written,
    rows_of,
)
from aorsf._core.trees import partition

FINISHED, PAUSED, OUT_OF_ROOM = 0.0, 1.0, 2.0

# Python regains control after this much work, to show progress and to notice Ctrl-C.
_WORK_PER_CALL = 2_000_000


@inlined
def _draw_stratum(node: Node, draws: Ints, n_units: int, wanted: int) -> None:
    if node.bagging.with_replacement:
        for unit in range(n_units):
            draws[unit] = 0
        for _ in range(wanted):
            draws[below(node.stream, n_units)] += 1
    else:
        for unit in range(n_units):
            draws[unit] = below(node.stream, n_units - unit) < wanted
            wanted -= draws[unit]


@inlined
def _draw_bag(node: Node) -> None:
    bagging = node.bagging
    run(bagging.draw_unevenly, node)
    for stratum in range(0 if bagging.draw_unevenly else bagging.n_strata):
        first, stop = bagging.first_unit[stratum], bagging.first_unit[stratum + 1]
        _draw_stratum(node, rest(node.draws, first), stop - first, bagging.n_draws[stratum])
    for byte in range((bagging.n_recorded + 7) >> 3):
        packed = 0
        for bit in range(8):
            packed |= (node.draws[bagging.unit_of[8 * byte + bit]] > 0) << bit
        bagging.in_bag[node.tree, byte] = packed


@inlined
def _list_bagged_rows(node: Node) -> int:
    sample, n_bagged = node.sample, 0
    for row in range(sample.n_rows):
        copies = node.draws[sample.unit[row]]
        node.bag_weight[row] = copies * sample.weight[row]
        node.order[n_bagged] = row
        n_bagged += copies > 0
    return n_bagged


@inlined
def _push(node: Node, number: int, start: int, n_rows: int) -> None:
    top = node.n_pending
    node.pending[top, NUMBER], node.pending[top, START] = number, start
    node.pending[top, N_ROWS], node.pending[top, N_CONSTANT] = n_rows, node.n_constant
    node.pending[top, DEPTH] = node.depth + 1
    node.n_pending, node.n_unranked = top + 1, node.n_unranked + 1


@inlined
def _raise_most_urgent(node: Node) -> None:
    run(node.recipe.rank_pending, node)
    best = top = node.n_pending - 1
    for place in range(top):
        if node.priority[place] > node.priority[best]:
            best = place
    node.priority[best] = node.priority[top]
    for field in range(DEPTH + 1):
        swapped = node.pending[best, field], node.pending[top, field]
        node.pending[top, field], node.pending[best, field] = swapped


@inlined
def _pop(node: Node) -> None:
    if node.recipe.rank_pending and node.n_splits < node.limits.max_splits:
        _raise_most_urgent(node)
    top = node.n_pending - 1
    node.number, node.start = node.pending[top, NUMBER], node.pending[top, START]
    node.n_rows, node.n_constant = node.pending[top, N_ROWS], node.pending[top, N_CONSTANT]
    node.depth = node.pending[top, DEPTH]
    node.n_pending, node.n_unranked = top, 0


@kernel
def rank_breadth_first(node: Node) -> None:
    for place in range(node.n_pending - node.n_unranked, node.n_pending):
        node.priority[place] = -node.pending[place, NUMBER]


@inlined
def plant(node: Node) -> None:
    """Start a tree from a state that depends on its seed alone."""
    reseed(node.stream, node.bagging.seeds[node.tree])
    for column in range(node.sample.n_columns):
        node.column_pool[column] = column
    node.n_constant, node.n_splits, node.depth = 0, 0, -1
    _draw_bag(node)
    _push(node, 0, 0, _list_bagged_rows(node))
    node.n_nodes += 1


@inlined
def _divide(node: Node, left: int) -> None:
    """Part the node's rows among its children, and put those in line."""
    rows, n_known = rows_of(node), node.n_rows - node.n_missing
    n_left = partition(rows, node.n_rows, node.projection, node.cut, node.spare)
    if node.n_missing > 0:
        others, n_others = rest(rows, n_left), node.n_rows - n_left
        project_written(node, others, n_others)
        partition(others, n_others, node.projection, math.inf, node.spare)
    if node.has_third_child:
        _push(node, left + 2, node.start + n_known, node.n_missing)
    _push(node, left + 1, node.start + n_left, n_known - n_left)
    _push(node, left, node.start, n_left)
    node.n_nodes, node.n_splits = node.n_nodes + 2 + node.has_third_child, node.n_splits + 1


@inlined
def _grow_node(node: Node) -> None:
    out, limits, tree = node.out, node.limits, node.tree - node.first_tree
    _pop(node)
    at = out.first_node[tree] + node.number
    node.support = int(run(node.recipe.open_node, node))
    has_room = (node.depth < limits.max_depth) & (node.n_splits < limits.max_splits)
    if has_room and node.support > 0 and run(node.recipe.find_split, node) > 0:
        left = node.n_nodes - out.first_node[tree]
        _divide(node, left)
        out.child[at], out.missing[at] = left, (left + 2) * node.has_third_child
        out.kind[at], out.gain[at] = node.kind, node.gain
    else:
        node.cut = 0.0
        run(node.recipe.write_leaf, node)
        out.child[at], out.missing[at], out.kind[at], out.gain[at] = 0, 0, 0, 0.0
    out.start[at], out.count[at] = node.n_entries - out.first_entry[tree], node.n_written
    out.size[at], out.cut[at] = node.total, node.cut
    node.n_entries += node.n_written


@kernel
def grow_trees(node: Node) -> float:
    """Grow trees up to `stop_tree`. After any status but FINISHED, call again to carry on."""
    work = 0
    while node.tree < node.stop_tree:
        if work > _WORK_PER_CALL or node.abandoned:
            return PAUSED
        if node.n_nodes > node.node_room or node.n_entries > node.entry_room:
            return OUT_OF_ROOM
        if node.n_pending == 0:
            plant(node)
        _grow_node(node)
        work += node.n_rows * node.work_per_row
        if node.n_pending == 0:
            node.tree += 1
            node.out.first_node[node.tree - node.first_tree] = node.n_nodes
            node.out.first_entry[node.tree - node.first_tree] = node.n_entries
    return FINISHED
