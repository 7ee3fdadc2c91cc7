"""Read a forest's leaves: the rows that reach each, and the splits on the way to it."""

from aorsf._core.jit import Ints, Longs, Struct, inlined, kernel, rest
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, Walk, route, select_rows


class Visits(Struct):
    walk: Walk
    n_rows: int
    first_tree: int
    stop_tree: int
    leaf_at: Ints  # Each node's place among the forest's leaves.
    rows: Ints
    leaves: Ints


@kernel
def list_visits(visits: Visits) -> float:
    """Write a (row, leaf) pair for each row that each tree predicts, and count them."""
    walk, count = visits.walk, 0
    for tree in range(visits.first_tree, visits.stop_tree):
        for reached in range(route(walk, tree, 0, select_rows(walk, tree, 0, visits.n_rows))):
            leaf = visits.leaf_at[walk.trees.first_node[tree] + walk.leaves[reached, NUMBER]]
            rows = rest(walk.rows, walk.leaves[reached, START])
            for i in range(walk.leaves[reached, N_ROWS]):
                visits.rows[count], visits.leaves[count] = rows[i], leaf
                count += 1
    return count


class Tracing(Struct):
    """Nodes count from the forest's first. A step is the node that a split leads to."""

    parent: Longs  # -1 at a root.
    column: Ints  # By step: the column that was split, and the item that this side stands for.
    item: Ints
    first_split: bool
    leaves: Longs
    n_leaves: int
    n_traced: int
    last_seen: Longs  # By column: the latest leaf whose path used it.
    path: Longs
    room: int
    steps: Longs  # With space for one more path past `room`.
    n_steps: Ints  # By leaf.


@inlined
def _insert(tracing: Tracing, steps: Longs, count: int, step: int) -> int:
    """Keep the steps in order of their items, with only the first for each item."""
    item, place = tracing.item[step], count
    while place > 0 and tracing.item[steps[place - 1]] > item:
        place -= 1
    if place > 0 and tracing.item[steps[place - 1]] == item:
        return count
    for later in range(count, place, -1):
        steps[later] = steps[later - 1]
    steps[place] = step
    return count + 1


@inlined
def _trace(tracing: Tracing, leaf: int, steps: Longs) -> int:
    node, depth, count = leaf, 0, 0
    while tracing.parent[node] >= 0:
        tracing.path[depth] = node
        node, depth = tracing.parent[node], depth + 1
    for level in range(depth - 1, -1, -1):
        step = tracing.path[level]
        if not (tracing.first_split and tracing.last_seen[tracing.column[step]] == leaf):
            count = _insert(tracing, steps, count, step)
        tracing.last_seen[tracing.column[step]] = leaf
    return count


@kernel
def trace_paths(tracing: Tracing) -> float:
    """Trace further leaves until `steps` is full, and count the steps written."""
    n_written = 0
    while tracing.n_traced < tracing.n_leaves and n_written < tracing.room:
        count = _trace(tracing, tracing.leaves[tracing.n_traced], rest(tracing.steps, n_written))
        tracing.n_steps[tracing.n_traced] = count
        tracing.n_traced += 1
        n_written += count
    return n_written
