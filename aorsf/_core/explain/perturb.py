"""How much each tree's out-of-bag score drops when a column is shuffled or negated.

A row can change leaf only from the first split at which it changes side. The traversal leaves
each node's rows in one run, so those rows are found with one term's change to the stored
projections, and only they are routed again, as edited copies, many columns at a time.
"""

import math

from aorsf._core.explain.perturb_state import NONE, Trial
from aorsf._core.jit import (
    LANES,
    bits,
    chosen_first,
    count_bits,
    first_bits,
    inlined,
    kernel,
    load,
    load_indices,
    low_bits,
    mask_of,
    rest,
    run,
    store,
    store_indices,
    take_rows,
    vector_start,
    where,
)
from aorsf._core.random import below, reseed
from aorsf._core.tree.leaves import read_leaf
from aorsf._core.tree.routing import project_split, sides
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, is_in_bag, route, select_rows
from aorsf._core.tree.trees import BY_LEVEL, column_at, next_term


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
            trial.routed_donor[place] = trial.donor_at[trial.position_of[row]]
            trial.home_at[trial.position_of[row]] = trial.leaf_at[trial.position_of[row]] = number


@inlined
def _store_projections(trial: Trial, at: int, entry: int, number: int, used: int) -> int:
    trees, count = trial.walk.trees, trial.run_length[number]
    if trees.kind[at] == BY_LEVEL or used + count > trial.projection_room:
        trial.projected_at[number] = NONE
        return used
    rows, out = rest(trial.routed, trial.run_start[number]), rest(trial.projections, used)
    columns, coefs = rest(trees.key, entry), rest(trees.value, entry)
    project_split(trial.walk.x, rows, count, trees.kind[at], columns, coefs, trees.count[at], out)
    trial.projected_at[number] = used
    return used + count


@inlined
def _list_uses(trial: Trial, tree: int) -> None:
    """Go from the leaves up, joining the children's runs and listing each split's columns."""
    trees, n_uses, n_projected = trial.walk.trees, 0, 0
    trial.n_used = 0
    for number in range(trial.n_nodes - 1, -1, -1):
        at = trees.first_node[tree] + number
        left = trees.child[at]
        for child in range(left, max(left + 1, trees.missing[at]) + 1 if left else 0):
            trial.run_start[number] = min(trial.run_start[number], trial.run_start[child])
            trial.run_length[number] += trial.run_length[child]
        if left == 0 or trial.run_length[number] == 0:
            continue
        first = trees.first_entry[tree] + trees.start[at]
        n_projected = _store_projections(trial, at, first, number, n_projected)
        entry = first
        while entry < first + trees.count[at]:
            column = column_at(trees, entry)
            # Without a coefficient, every row counts as missing and is routed again.
            trial.use_coef[n_uses] = trees.value[entry] if trees.key[entry] >= 0 else math.nan
            trial.used[trial.n_used] = column
            trial.n_used += trial.first_use[column] == NONE
            trial.use_node[n_uses], trial.next_use[n_uses] = number, trial.first_use[column]
            trial.first_use[column] = n_uses
            n_uses, entry = n_uses + 1, next_term(trees, at, entry)


@inlined
def _changes_side(trial: Trial, number: int, cut: float, column: int, coef: float, i: int) -> int:
    """Give a bit for each of eight rows of the node's run that may now go the other way."""
    if trial.projected_at[number] == NONE:
        return low_bits(LANES)
    place = trial.run_start[number] + i
    before = load(trial.projections, trial.projected_at[number] + i)
    old = take_rows(trial.walk.x, rest(trial.routed, place), column)
    if trial.shuffles:
        new = take_rows(trial.walk.x, rest(trial.routed_donor, place), column)
    else:
        new = 2.0 * trial.centre[column] - old
    left, missing = sides(before - coef * old + coef * new, cut)
    return (sides(before, cut)[0] ^ left) | missing  # A value that is missing now or was before.


@inlined
def _copy_row(trial: Trial, place: int, column: int) -> None:
    x, row = trial.walk.x, trial.routed[place]
    source, copy = rest(x, (row, 0)), rest(trial.copies.x, (trial.n_copies, 0))
    if trial.n_columns > LANES * trial.n_used:
        for k in range(trial.n_used):
            copy[trial.used[k]] = source[trial.used[k]]
    else:
        for at in range(0, trial.n_columns - LANES, LANES):
            store(copy, at, load(source, at))
        for at in range(vector_start(max(trial.n_columns - 1, 0)), trial.n_columns):
            copy[at] = source[at]
    old = source[column]
    new = (
        x[trial.routed_donor[place], column] if trial.shuffles else 2.0 * trial.centre[column] - old
    )
    copy[column] = (
        new if (trial.level == NONE) | (trial.level == old) | (trial.level == new) else old
    )
    trial.copy_position[trial.n_copies] = trial.position_of[row]
    trial.n_copies += 1


@inlined
def _list_changers(trial: Trial, column: int, first: int, changing: int, count: int) -> int:
    """Append those of eight places that change side and are not yet listed for this column."""
    last = load(trial.last_column, first)
    new = changing & ~bits(last == column)
    store(trial.last_column, first, last + where(mask_of(new), column - last, 0.0))
    store_indices(trial.changers, count, chosen_first(load_indices(trial.places, first), new))
    return count + count_bits(new)


@inlined
def _copy_changers(trial: Trial, tree: int, column: int) -> None:
    """Copy each row that changes side at any split on the column, once."""
    trees, count, use = trial.walk.trees, 0, trial.first_use[column]
    trial.first_use[column] = NONE
    while use != NONE and (trial.level == NONE or trial.level < trial.n_levels[column]):
        number = trial.use_node[use]
        cut, length = trees.cut[trees.first_node[tree] + number], trial.run_length[number]
        for i in range(0, length, LANES):
            changing = _changes_side(trial, number, cut, column, trial.use_coef[use], i)
            changing &= first_bits(length - i)
            count = _list_changers(trial, column, trial.run_start[number] + i, changing, count)
        use = trial.next_use[use]
    for k in range(count):
        _copy_row(trial, trial.changers[k], column)


@inlined
def _route_copies(trial: Trial, tree: int) -> None:
    walk = trial.copies
    for reached in range(route(walk, tree, 0, select_rows(walk, tree, 0, trial.n_copies))):
        rows = rest(walk.rows, walk.leaves[reached, START])
        for i in range(walk.leaves[reached, N_ROWS]):
            trial.copy_leaf[rows[i]] = walk.leaves[reached, NUMBER]


@inlined
def _score_column(trial: Trial, column: int, start: int, stop: int) -> bool:
    for copy in range(start, stop):
        trial.leaf_at[trial.copy_position[copy]] = trial.copy_leaf[copy]
    succeeded = run(trial.score, trial) == 1.0
    for j in range(trial.n_scores):
        drop = trial.baseline[j] - trial.scores[j]
        if not math.isnan(drop):  # Too few out-of-bag rows for a score: no evidence either way.
            trial.drops[column, j] += drop
            trial.squared_drops[column, j] += drop * drop
    for copy in range(start, stop):
        trial.leaf_at[trial.copy_position[copy]] = trial.home_at[trial.copy_position[copy]]
    return succeeded


@inlined
def _try_columns(trial: Trial, tree: int) -> bool:
    n_copied = 0
    while n_copied < trial.n_used:
        first, start, trial.n_copies = n_copied, 0, 0
        while n_copied < trial.n_used and trial.n_copies <= trial.copy_room:
            _copy_changers(trial, tree, trial.used[n_copied])
            trial.copies_stop[n_copied], n_copied = trial.n_copies, n_copied + 1
        _route_copies(trial, tree)
        for k in range(first, n_copied):
            stop = trial.copies_stop[k]
            if stop > start and not _score_column(trial, trial.used[k], start, stop):
                return False
            start = stop
    return True


@kernel
def perturb_trees(trial: Trial) -> float:
    """Add a batch of trees to `drops`. Give 0 if a user's score function failed."""
    for tree in range(trial.first_tree, trial.stop_tree):
        trial.tree = tree
        _list_out_of_bag(trial, tree)
        if trial.pairs.n_rows == 0:
            continue
        if trial.shuffles:  # Negation has no seeds to read.
            _shuffle_donors(trial, tree)
        _read_leaves(trial, tree)
        _route_unperturbed(trial, tree)
        _list_uses(trial, tree)
        run(trial.prepare, trial)
        if run(trial.score, trial) != 1.0:
            return 0
        for j in range(trial.n_scores):
            trial.baseline[j] = trial.scores[j]
        if not _try_columns(trial, tree):
            return 0
    return 1
