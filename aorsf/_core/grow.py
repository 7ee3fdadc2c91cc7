"""The one grower: draw a bag, then split depth first, so that a subtree stays in cache."""

from aorsf._core.jit import inlined, kernel, run
from aorsf._core.random import below, reseed
from aorsf._core.state import Node, rows_of
from aorsf._core.trees import partition

FINISHED, PAUSED, OUT_OF_ROOM = 0.0, 1.0, 2.0
NUMBER, START, N_ROWS, N_CONSTANT = range(4)

# Python regains control after this much work, to show progress and to notice Ctrl-C.
_WORK_PER_CALL = 2_000_000


@inlined
def _draw_units(node: Node) -> None:
    n_units, wanted, draws = node.sample.n_rows, node.bagging.n_draws, node.draws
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
def _record_bag(node: Node) -> None:
    for byte in range((node.sample.n_rows + 7) >> 3):
        packed = 0
        for bit in range(8):
            packed |= (node.draws[8 * byte + bit] > 0) << bit
        node.bagging.in_bag[node.tree, byte] = packed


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
    node.pending[top, NUMBER] = number
    node.pending[top, START] = start
    node.pending[top, N_ROWS] = n_rows
    node.pending[top, N_CONSTANT] = node.n_constant
    node.n_pending = top + 1


@inlined
def _pop(node: Node) -> int:
    top = node.n_pending - 1
    node.start = node.pending[top, START]
    node.n_rows = node.pending[top, N_ROWS]
    node.n_constant = node.pending[top, N_CONSTANT]
    node.n_pending = top
    return node.pending[top, NUMBER]


@inlined
def _plant(node: Node) -> None:
    """Start a tree from a state that depends on its seed alone."""
    reseed(node.stream, node.bagging.seeds[node.tree])
    for column in range(node.sample.n_columns):
        node.column_pool[column] = column
    node.n_constant = 0
    _draw_units(node)
    _record_bag(node)
    _push(node, 0, 0, _list_bagged_rows(node))
    node.n_nodes += 1


@inlined
def _grow_node(node: Node) -> None:
    out, tree = node.out, node.tree - node.first_tree
    at = out.first_node[tree] + _pop(node)
    node.support = int(run(node.recipe.open_node, node))
    if node.support > 0 and run(node.recipe.find_split, node) > 0:
        n_left = partition(rows_of(node), node.n_rows, node.projection, node.cut, node.spare)
        left = node.n_nodes - out.first_node[tree]
        node.n_nodes += 2
        _push(node, left + 1, node.start + n_left, node.n_rows - n_left)
        _push(node, left, node.start, n_left)
        out.child[at], out.cut[at] = left, node.cut
    else:
        run(node.recipe.write_leaf, node)
        out.child[at], out.cut[at] = 0, 0.0
    out.start[at] = node.n_entries - out.first_entry[tree]
    out.count[at] = node.n_written
    out.size[at] = node.total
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
            _plant(node)
        _grow_node(node)
        work += node.n_rows * node.oblique.max_iter * node.oblique.mtry
        if node.n_pending == 0:
            node.tree += 1
            node.out.first_node[node.tree - node.first_tree] = node.n_nodes
            node.out.first_entry[node.tree - node.first_tree] = node.n_entries
    return FINISHED
