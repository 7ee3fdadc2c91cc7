"""How much each tree's out-of-bag score drops when a column is shuffled or negated.

Only rows whose path uses the column can change leaf, and only from the first node that uses
it. The traversal leaves each node's rows in one run, so just those runs are routed again.
"""

import math

from aorsf._core.concordance import Pairs
from aorsf._core.jit import Floats, Ints, Longs, Step, Struct, inlined, kernel, rest, run
from aorsf._core.leaves import Leaf, read_leaf
from aorsf._core.random import Stream, below, reseed
from aorsf._core.traverse import N_ROWS, NUMBER, START, Walk, is_in_bag, route

NONE = -1


class Trial(Struct):
    """One thread's workspace. Its walk has a private copy of `x` to perturb."""

    walk: Walk
    leaf: Leaf
    stream: Stream
    pairs: Pairs  # The tree's out-of-bag rows, by position.
    prepare: Step  # What `score` needs, once a tree.
    score: Step  # Fill `scores` from `leaf_at`; give 1.
    n_scores: int
    scores: Floats
    baseline: Floats
    drops: Floats  # Columns x scores, summed over the batch of trees.
    squared_drops: Floats
    first_tree: int
    stop_tree: int

    # The training rows.
    n_rows: int
    x: Floats
    order: Ints
    key: Ints  # In that order.
    weight: Floats
    y: Floats
    shuffles: bool
    centre: Floats  # To negate about.
    seeds: Longs

    # The tree's out-of-bag rows.
    row_at: Ints
    position_of: Ints
    donor_at: Ints
    leaf_at: Ints
    home_at: Ints  # The leaf when nothing is perturbed.
    routed: Ints  # Rows as the traversal left them.
    last_column: Ints  # By place in `routed`: the last column for which it was rerouted.

    # The tree's nodes.
    n_nodes: int
    n_leaves: int
    leaves: Ints
    values: Floats  # Outputs x nodes.
    ranks: Ints
    spare: Ints
    tallies: Floats
    run_start: Ints
    run_length: Ints

    # The splits that use each column, as linked lists from the root down.
    n_used: int
    used: Ints
    first_use: Ints
    next_use: Ints
    use_node: Ints


@inlined
def _list_out_of_bag(trial: Trial, tree: int) -> None:
    pairs, count = trial.pairs, 0
    for place in range(trial.n_rows):
        row = trial.order[place]
        trial.row_at[count], trial.position_of[row] = row, count
        pairs.key[count], pairs.weight[count] = trial.key[place], trial.weight[row]
        count += not is_in_bag(trial.walk, tree, row)
    pairs.n_rows = count


@inlined
def _shuffle_donors(trial: Trial, tree: int) -> None:
    """One shuffle serves every column, which takes some noise out of comparing them."""
    reseed(trial.stream, ~trial.seeds[tree])
    for position in range(trial.pairs.n_rows):
        other = below(trial.stream, position + 1)
        trial.donor_at[position] = trial.donor_at[other]
        trial.donor_at[other] = trial.row_at[position]


@inlined
def _read_leaves(trial: Trial, tree: int) -> None:
    trees = trial.walk.trees
    root = trees.first_node[tree]
    trial.n_nodes, trial.n_leaves = trees.first_node[tree + 1] - root, 0
    for number in range(trial.n_nodes):
        trial.run_start[number], trial.run_length[number] = trial.n_rows, 0
        if trees.child[root + number] == 0:
            read_leaf(trial.leaf, trees, tree, number)
            for output in range(trial.leaf.width):
                trial.values[output, number] = trial.leaf.out[output]
            trial.leaves[trial.n_leaves] = number
            trial.n_leaves += 1


@inlined
def _route_unperturbed(trial: Trial, tree: int) -> None:
    walk = trial.walk
    for position in range(trial.pairs.n_rows):
        walk.rows[position] = trial.row_at[position]
    for reached in range(route(walk, tree, 0, trial.pairs.n_rows)):
        number, start = walk.leaves[reached, NUMBER], walk.leaves[reached, START]
        trial.run_start[number], trial.run_length[number] = start, walk.leaves[reached, N_ROWS]
        for place in range(start, start + trial.run_length[number]):
            row = walk.rows[place]
            trial.routed[place], trial.last_column[place] = row, NONE
            trial.home_at[trial.position_of[row]] = trial.leaf_at[trial.position_of[row]] = number


@inlined
def _list_uses(trial: Trial, tree: int) -> None:
    """Go from the leaves up, joining the children's runs and listing each split's columns."""
    trees, n_uses = trial.walk.trees, 0
    trial.n_used = 0
    for number in range(trial.n_nodes - 1, -1, -1):
        at = trees.first_node[tree] + number
        left = trees.child[at]
        if left == 0 or trial.run_length[left] + trial.run_length[left + 1] == 0:
            continue
        trial.run_start[number] = min(trial.run_start[left], trial.run_start[left + 1])
        trial.run_length[number] = trial.run_length[left] + trial.run_length[left + 1]
        columns = rest(trees.key, trees.first_entry[tree] + trees.start[at])
        for term in range(trees.count[at]):
            column = columns[term]
            trial.used[trial.n_used] = column
            trial.n_used += trial.first_use[column] == NONE
            trial.use_node[n_uses], trial.next_use[n_uses] = number, trial.first_use[column]
            trial.first_use[column] = n_uses
            n_uses += 1


@inlined
def _reroute(trial: Trial, tree: int, number: int, column: int) -> int:
    """Route a node's rows with the column perturbed, and count those that change leaf."""
    walk, start, n_moved = trial.walk, trial.run_start[number], 0
    for i in range(trial.run_length[number]):
        row = walk.rows[i] = trial.routed[start + i]
        trial.last_column[start + i] = column
        if trial.shuffles:
            walk.x[row, column] = trial.x[trial.donor_at[trial.position_of[row]], column]
        else:
            walk.x[row, column] = 2.0 * trial.centre[column] - trial.x[row, column]
    for reached in range(route(walk, tree, number, trial.run_length[number])):
        leaf, rows = walk.leaves[reached, NUMBER], rest(walk.rows, walk.leaves[reached, START])
        for i in range(walk.leaves[reached, N_ROWS]):
            position = trial.position_of[rows[i]]
            walk.x[rows[i], column] = trial.x[rows[i], column]
            n_moved += leaf != trial.home_at[position]
            trial.leaf_at[position] = leaf
    return n_moved


@inlined
def _try_column(trial: Trial, tree: int, column: int) -> bool:
    use, n_moved = trial.first_use[column], 0
    trial.first_use[column] = NONE
    while use != NONE:
        number = trial.use_node[use]
        if trial.last_column[trial.run_start[number]] != column:  # No ancestor has done it.
            n_moved += _reroute(trial, tree, number, column)
        use = trial.next_use[use]
    if n_moved == 0:
        return True
    succeeded = run(trial.score, trial) == 1.0
    for j in range(trial.n_scores):
        drop = trial.baseline[j] - trial.scores[j]
        if not math.isnan(drop):  # Too few out-of-bag rows for a score: no evidence either way.
            trial.drops[column, j] += drop
            trial.squared_drops[column, j] += drop * drop
    for position in range(trial.pairs.n_rows):
        trial.leaf_at[position] = trial.home_at[position]
    return succeeded


@kernel
def perturb_trees(trial: Trial) -> float:
    """Add a batch of trees to `drops`. Give 0 if a user's score function failed."""
    for tree in range(trial.first_tree, trial.stop_tree):
        _list_out_of_bag(trial, tree)
        if trial.pairs.n_rows == 0:
            continue
        _shuffle_donors(trial, tree)
        _read_leaves(trial, tree)
        _route_unperturbed(trial, tree)
        _list_uses(trial, tree)
        run(trial.prepare, trial)
        if run(trial.score, trial) != 1.0:
            return 0
        for j in range(trial.n_scores):
            trial.baseline[j] = trial.scores[j]
        for place in range(trial.n_used):
            if not _try_column(trial, tree, trial.used[place]):
                return 0
    return 1
