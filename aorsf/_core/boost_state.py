"""The records of a boosted model in training."""

from aorsf._core.jit import Floats, Ints, Step, Struct
from aorsf._core.state import Node
from aorsf._core.traverse import Walk

GAUSSIAN, LAPLACE, QUANTILE, BERNOULLI, ADABOOST, HUBERIZED, POISSON = range(7)


class Rows(Struct):
    """The training rows, or the held-out ones. Two-way arrays are outputs x rows."""

    n_rows: int
    walk: Walk
    y: Floats
    weight: Floats
    score: Floats  # F, with any offset.
    residual: Floats  # z, the direction in which the loss falls.
    curvature: Floats
    loss: Floats
    risk_sets: Node  # Cox only.
    deviance: Floats  # After each round.


class Boost(Struct):
    node: Node
    grow: Step
    evaluate: Step  # Bring `rows` up to date with their scores; give their mean loss.
    start_round: Step  # Once the bag is drawn.
    fit_leaves: Step  # Set `step` for each of the leaves that the training rows reached.
    measure_gain: Step  # Give the round's drop in out-of-bag loss.
    train: Rows
    held_out: Rows
    rows: Rows

    distribution: int
    alpha: float
    highest_score: float  # Poisson only.
    shrinkage: float
    n_outputs: int
    round: int
    stop_round: int
    oob_gain: Floats  # By round.
    loss_before: Floats
    oob_loss_before: float

    # The tree in hand, by node number.
    output: int
    n_reached: int
    step: Floats
    n_bagged: Ints
    bagged_weight: Floats
    column_of: Ints
    errors: Floats  # By row.
    items: Ints
    spare: Ints
