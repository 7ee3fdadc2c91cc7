"""The records of a boosted model in training."""

from aorsf._core.axis.state import AxisNode
from aorsf._core.jit import Floats, Ints, Shorts, Step, Struct
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.team import Member
from aorsf._core.tree.traverse import Walk

GAUSSIAN, LAPLACE, QUANTILE, BERNOULLI, ADABOOST, HUBERIZED, POISSON = range(7)
ROWS_PER_BLOCK = 2_048


class Bins(Struct):
    """Boosting's binned columns, and a histogram and a best split for each node of a tree."""

    n_groups: int
    codes: Shorts  # Groups of eight columns x (rows x 8): twice the bin, from the group's first.
    first_bin: Ints  # By column. Each column's last bin is for missing values.
    lowest: Floats  # By bin.
    highest: Floats
    width: int
    is_weighted: bool
    histograms: Floats  # Nodes x bins x (weighted residual, weight); if weighted, then (0, rows).
    search_group: Step
    parent: int  # The node that was split last.
    column_gain: Floats  # Its children x columns.
    best_gain: Floats
    best_column: Ints
    direction: Ints  # By column: 1 if the score may only rise with it, -1 only fall, else 0.


class RowScores(Struct):
    """The training rows, or the held-out ones. Two-way arrays are outputs x rows."""

    n_rows: int
    walk: Walk
    y: Floats
    weight: Floats
    score: Floats  # F, with any offset.
    residual: Floats  # z, the direction in which the loss falls.
    curvature: Floats
    loss: Floats
    block_loss: Floats
    total_weight: float
    risk_sets: ObliqueNode  # Cox only.
    deviance: Floats  # After each round.


class Scoring(Struct):
    """What is needed to bring some rows' losses up to date."""

    rows: RowScores
    score_block: Step  # Do so for the block of rows that a member of the team holds.
    distribution: int
    alpha: float
    n_outputs: int


class BinnedNode(AxisNode):
    """A thread's workspace. A helper's has its own `axis` and `member`, and shares the rest."""

    bins: Bins
    scoring: Scoring
    member: Member


class Boost(Struct):
    node: BinnedNode
    grow: Step
    evaluate: Step  # Bring `node.scoring.rows` up to date with their scores; give their mean loss.
    start_round: Step  # Once the bag is drawn.
    fit_leaves: Step  # Set `step` for each of the leaves that the training rows reached.
    keep_order: Step  # Bound the steps of monotone columns' branches.
    measure_gain: Step  # Give the round's drop in out-of-bag loss.
    train: RowScores
    held_out: RowScores

    highest_score: float  # Poisson only.
    shrinkage: float
    longest_step: float
    round: int
    stop_round: int
    oob_gain: Floats  # By round.
    loss_before: Floats
    oob_loss_before: float

    # The tree in hand, by node number.
    output: int
    n_reached: int
    step: Floats
    least: Floats
    most: Floats
    n_bagged: Ints
    bagged_weight: Floats
    column_of: Ints
    errors: Floats  # By row.
    items: Ints
    spare: Ints
