"""The one grower: draw a bag, then split its nodes.

They go depth first, so that a subtree stays in cache, unless the recipe ranks them.
"""

from aorsf._core.jit import Ints, inlined, kernel, rest, run
from aorsf._core.random import below, reseed
from aorsf._core.tree.routing import ASIDE, LEFT, NOWHERE, divide
from aorsf._core.tree.state import (
    DEPTH,
    N_CONSTANT,
    N_ROWS,
    NUMBER,
    START,
    Node,
    Queue,
    rows_of,
)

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
        _draw_stratum(node, rest(node.bag.draws, first), stop - first, bagging.n_draws[stratum])
    for byte in range((bagging.n_recorded + 7) >> 3):
        packed = 0
        for bit in range(8):
            packed |= (node.bag.draws[bagging.unit_of[8 * byte + bit]] > 0) << bit
        bagging.in_bag[node.batch.tree, byte] = packed


@inlined
def _list_bagged_rows(node: Node) -> int:
    sample, n_bagged = node.sample, 0
    for row in range(sample.n_rows):
        copies = node.bag.draws[sample.unit[row]]
        node.bag.weight[row] = copies * sample.weight[row]
        node.bag.order[n_bagged] = row
        n_bagged += copies > 0
    return n_bagged


@inlined
def _push(node: Node, number: int, start: int, n_rows: int) -> None:
    queue = node.queue
    waiting = rest(queue.pending, (queue.n_pending, 0))
    waiting[NUMBER], waiting[START], waiting[N_ROWS] = number, start, n_rows
    waiting[N_CONSTANT], waiting[DEPTH] = node.n_constant, node.depth + 1
    queue.n_pending, queue.n_unranked = queue.n_pending + 1, queue.n_unranked + 1


@inlined
def _raise_most_urgent(queue: Queue) -> None:
    best = top = queue.n_pending - 1
    for place in range(top):
        if queue.priority[place] > queue.priority[best]:
            best = place
    queue.priority[best] = queue.priority[top]
    for field in range(DEPTH + 1):
        swapped = queue.pending[best, field], queue.pending[top, field]
        queue.pending[top, field], queue.pending[best, field] = swapped


@inlined
def _pop(node: Node) -> None:
    queue = node.queue
    if node.recipe.rank_pending and queue.n_splits < node.limits.max_splits:
        run(node.recipe.rank_pending, node)
        _raise_most_urgent(queue)
    queue.n_pending, queue.n_unranked = queue.n_pending - 1, 0
    waiting = rest(queue.pending, (queue.n_pending, 0))
    node.number, node.start, node.n_rows = waiting[NUMBER], waiting[START], waiting[N_ROWS]
    node.n_constant, node.depth = waiting[N_CONSTANT], waiting[DEPTH]


@kernel
def rank_breadth_first(node: Node) -> None:
    queue = node.queue
    for place in range(queue.n_pending - queue.n_unranked, queue.n_pending):
        queue.priority[place] = -queue.pending[place, NUMBER]


@inlined
def plant(node: Node) -> None:
    """Start a tree from a state that depends on its seed alone."""
    reseed(node.stream, node.bagging.seeds[node.batch.tree])
    for column in range(node.sample.n_columns):
        node.column_pool[column] = column
    node.n_constant, node.queue.n_splits, node.depth = 0, 0, -1
    _draw_bag(node)
    _push(node, 0, 0, _list_bagged_rows(node))
    node.batch.n_nodes += 1


@inlined
def _divide(node: Node, left: int) -> None:
    """Part the node's rows among its children, and put those in line."""
    rows, n_rows, has_third = rows_of(node), node.n_rows, node.missing_go == ASIDE
    n_left, n_right = divide(
        rows, n_rows, node.projection, node.cut, node.bag.spare, node.missing_go
    )
    if has_third:
        _push(node, left + 2, node.start + n_left + n_right, n_rows - n_left - n_right)
    _push(node, left + 1, node.start + n_left, n_right)
    _push(node, left, node.start, n_left)
    node.batch.n_nodes += 2 + has_third
    node.queue.n_splits += 1


@inlined
def _grow_node(node: Node) -> None:
    batch, limits = node.batch, node.limits
    out, tree = batch.out, batch.tree - batch.first_tree
    _pop(node)
    at = out.first_node[tree] + node.number
    node.support = int(run(node.recipe.open_node, node))
    has_room = (node.depth < limits.max_depth) & (node.queue.n_splits < limits.max_splits)
    if has_room and node.support > 0 and run(node.recipe.find_split, node) > 0:
        left = batch.n_nodes - out.first_node[tree]
        _divide(node, left)
        out.child[at], out.missing[at] = (
            left,
            (left + node.missing_go - LEFT) * (node.missing_go != NOWHERE),
        )
        out.kind[at], out.gain[at] = node.kind, node.gain
    else:
        node.cut = 0.0
        run(node.recipe.write_leaf, node)
        out.child[at], out.missing[at], out.kind[at], out.gain[at] = 0, 0, 0, 0.0
    out.start[at], out.count[at] = batch.n_entries - out.first_entry[tree], node.n_written
    out.size[at], out.cut[at] = node.total, node.cut
    batch.n_entries += node.n_written


@kernel
def grow_trees(node: Node) -> float:
    """Grow trees up to `stop_tree`. After any status but FINISHED, call again to carry on."""
    batch, work = node.batch, 0
    while batch.tree < batch.stop_tree:
        if work > _WORK_PER_CALL or batch.abandoned:
            return PAUSED
        if batch.n_nodes > batch.node_room or batch.n_entries > batch.entry_room:
            return OUT_OF_ROOM
        if node.queue.n_pending == 0:
            plant(node)
        _grow_node(node)
        work += node.n_rows * batch.work_per_row
        if node.queue.n_pending == 0:
            batch.tree += 1
            batch.out.first_node[batch.tree - batch.first_tree] = batch.n_nodes
            batch.out.first_entry[batch.tree - batch.first_tree] = batch.n_entries
    return FINISHED
