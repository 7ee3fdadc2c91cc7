"""What an axis split adds to a `Node`."""

from aorsf._core.jit import Floats, Ints, Longs, Step, Struct
from aorsf._core.tree.state import Node


class Scan(Struct):
    """One column's candidate cuts. Cut k sends the first k + 1 values left."""

    count: int
    value: Floats
    left_rows: Floats
    gain: Floats
    valid_gain: Floats  # The same, or minus infinity.
    best: int


class Split(Struct):
    """The best split so far. A factor's is a side, -1 or 1, for each of its levels in the node."""

    gain: float
    column: int
    cut: float
    n_tied: int
    n_levels: int
    levels: Ints
    sides: Floats
    left_is_heavier: bool
    missing_go: int  # NOWHERE if no row of the node lacks the column.


class Levels(Struct):
    """One factor's levels in the node. Arrays go by level, except `present`."""

    count: int
    present: Ints
    spare: Ints
    n_rows: Ints
    weight: Floats
    mean: Floats
    side: Floats
    by_class: Floats


class Logrank(Struct):
    """A survival node's terms, by position. c is a time's variance factor, n its weight at risk."""

    n_times: int  # Of the node's events.
    n_reached: Ints  # How many of those the row is at risk for; the sums below are over them.
    deaths: Floats
    factors: Floats  # sum(c)
    spread: Floats  # sum(c n)
    weights: Floats  # Two ladders, of the rows on the left, by `n_reached`.
    weighted_factors: Floats
    cuts: Ints
    scores: Floats


class Axis(Struct):
    """How an axis split is searched for, and the scratch for it."""

    scan_cuts: Step  # Fill the `Scan` along `ordered`.
    split_levels: Step  # Search the subsets of a factor, where no order will do.
    mtry: int
    draws_columns: bool  # Otherwise all are tried in order, and the first best wins.
    leaf_min_rows: int
    split_min_rows: int
    split_min_weight: float  # The root is exempt from both minima if `draws_columns`.
    gain_scale: float
    uses_entropy: bool  # Whether subsets of levels are scored by information, or by Gini.
    absent_is_missing: bool  # Otherwise a level that the node never saw joins the heavier side.
    routes_missing: bool  # Whether missing rows are tried on each side, or left out of the search.
    most_exhaustive: int
    n_levels: Ints  # By column; 0 for a number.
    rank: Ints  # Rows x columns, without ties, and NaN last.
    n_slots: int
    chances: Floats  # A binary tree of sums, whose last `n_slots` are the columns' chances.

    scan: Scan
    split: Split
    levels: Levels
    drawn: Ints
    drawn_chance: Floats
    ordered: Ints  # The node's positions, along the column in hand.
    level_at: Ints  # By position, for the factor in hand.
    position_at: Ints  # By rank.
    occupied: Longs  # A bit for each rank in the node.
    occupied_words: Longs
    left_weight: Floats
    left_squares: Floats
    right_squares: Floats
    class_total: Floats
    class_left: Floats
    logrank: Logrank


class AxisNode(Node):
    axis: Axis
