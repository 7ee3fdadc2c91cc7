"""The workspace of permutation and negation importance."""

from aorsf._core.jit import Floats, Ints, Longs, Step, Struct
from aorsf._core.outcomes.concordance import Pairs
from aorsf._core.random import Stream
from aorsf._core.tree.leaves import Leaf
from aorsf._core.tree.traverse import Walk

NONE = -1


class Trial(Struct):
    """One thread's workspace."""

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
    n_columns: int
    order: Ints
    key: Ints  # In that order.
    weight: Floats
    y: Floats
    timeline: Pairs  # Survival: all the training rows, with `rank` holding their numbers.
    tree_timeline: Pairs  # Those out of bag.
    timeline_position: Ints
    tree: int
    shuffles: bool
    centre: Floats  # To negate about.
    seeds: Longs
    level: int  # The one level of each factor that is perturbed, or NONE for whole columns.
    n_levels: Ints

    # The tree's out-of-bag rows.
    row_at: Ints
    position_of: Ints
    donor_at: Ints
    leaf_at: Ints
    home_at: Ints  # The leaf when nothing is perturbed.
    routed: Ints  # Rows as the traversal left them.
    routed_donor: Ints
    places: Ints  # 0, 1, 2, ...
    last_column: Floats  # By place in `routed`: the last column for which it was rerouted.
    changers: Ints  # The places to reroute for the column in hand.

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
    projected_at: Ints  # Where its rows are in `projections`, or NONE.
    projections: Floats
    projection_room: int

    # The splits that use each column, as linked lists from the root down.
    n_used: int
    used: Ints
    first_use: Ints
    next_use: Ints
    use_node: Ints
    use_coef: Floats

    # Edited copies of the rows that change side, column after column.
    copies: Walk
    n_copies: int
    copy_room: int  # Beyond this there is still space for one column's.
    copy_position: Ints
    copy_leaf: Ints
    copies_stop: Ints  # For each of the `used` columns.
