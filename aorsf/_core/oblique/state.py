"""What an oblique split adds to a `Node`."""

import numpy as np

from aorsf._core.jit import LANES, Bytes, Floats, Ints, Longs, Step, Struct
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.state import Node, Recipe
from aorsf._core.tree.workspace import make_room


class Oblique(Struct):
    """How an oblique split is searched for."""

    mtry: int
    n_split: int
    n_attempts: int
    min_support: int  # Fewest rows that inform a direction, as counted by `open_node`.
    support_per_column: int  # 0 where the method takes any number of columns.
    has_intercept: bool
    has_risk_sets: bool
    estimates_dispersion: bool
    efron: bool
    max_iter: int
    epsilon: float
    net_mix: float
    target_df: int
    standardise: bool
    column_scale: Floats
    has_p_values: bool
    tests_every_term: bool  # The direction then sets `wald`, also for the terms that it leaves out.
    critical_values: Floats  # Of the squared Wald statistic, by degrees of freedom.


class Regression(Struct):
    """A regression on a node's drawn columns, with the intercept, if any, after them."""

    n_columns: int
    n_block_rows: int
    columns: Ints
    coef: Floats
    previous: Floats
    variance: Floats
    block: Floats  # Panels of eight columns x (rows x 8).
    running: Floats
    eta: Floats
    risk: Floats
    residual: Floats
    curvature: Floats
    gradient: Floats
    matrix: Floats  # The information, with the gradient in the row below it.
    diagonal: Floats
    spread: Floats
    n_used: Longs  # Causes x (columns, then levels), over the accepted splits.
    n_significant: Longs
    wald: Floats  # By term: coefficient^2 / variance.
    threshold: float  # What that must pass to be significant.
    n_recoded: int  # The last so many terms are for factors and gaps; see `recoding`.
    penalty: Floats  # By term, for those.
    origin: float  # What the block's projection lacks.
    magnitude: float  # Of the projection's terms, for its rounding error.

    # Residuals and curvatures at zero, with the intercept taken out; see `measure_noise`.
    pull: Floats
    stiffness: Floats
    total_stiffness: float
    noise: float


class Recoding(Struct):
    """The factors and the columns with gaps. Each has a slot for every level, and one for gaps."""

    n_levels: Ints  # By column; 0 for a number, whose known values share one slot.
    first_slot: Ints  # By column, and one more for the end. A plain column has no slots.
    first_count: Ints  # By column: where its levels follow the columns in `n_used`.
    draws_scores: bool
    is_new: Bytes  # By slot: whether the last tally did not meet it.
    sums: Floats  # Slots x (pull, stiffness).
    score: Floats
    number: Floats  # 0, 1, 2, ...
    present: Ints  # Column after column, with a spare place each: its slots in the node.
    n_present: Ints  # By column.
    spare: Ints
    drawn: Ints
    slot_of: Ints  # Drawn columns x the node's rows.

    # By term.
    drawn_as: Ints  # Its place in `drawn`.
    is_scored: Ints  # Otherwise it is a number with its gaps filled.
    fill: Floats
    gain: Floats  # On its own.
    freedom: Floats  # Of the levels, before shrinking.
    ratio: Floats  # Of the variation between levels to what chance gives.


class Cuts(Struct):
    """Eight candidate cuts, and what `score_cuts` found for each."""

    pool: Floats
    value: Floats
    left_weight: Floats
    left_events: Floats
    score: Floats
    n_wanted: int


class Adaptive(Struct):
    """Scratch for `fit_adaptively`, by term."""

    n_effective_rows: float
    gradient: Floats
    information: Floats
    gains: Floats
    direction: Floats
    image: Floats
    chosen: Ints  # In the order in which they entered, as are the next two.
    solved: Floats
    factor: Floats


class ObliqueRecipe(Recipe):
    score_cuts: Step
    score_rule: Step  # Delayed entry: what `score_cuts` would otherwise be.
    find_direction: Step  # Fill `coef` for the drawn `columns`.
    user_direction: Step
    measure_noise: Step  # Once a node.
    choose_terms: Step  # These four are for factors and gaps.
    fill_terms: Step
    place_terms: Step
    write_terms: Step
    start_model: Step  # Residuals and curvatures at zero.
    update_model: Step  # The same at `eta`; give the log likelihood.
    append_means: Step  # Add the risk sets' means, or the node's, to the block.


class ObliqueNode(Node):
    recipe: ObliqueRecipe
    oblique: Oblique
    model: Regression
    cuts: Cuts
    recoding: Recoding
    adaptive: Adaptive


def add_regression(node: ObliqueNode, n_columns: int) -> None:
    """Make room for regressions on up to `n_columns` columns, and for their cuts."""
    n, n_panels = node.sample.n_rows, n_columns // LANES + 1
    width = n_panels * LANES
    counts = (max(node.sample.n_causes, 1), node.sample.n_columns)
    by_term = ("coef", "previous", "variance", "gradient", "diagonal", "spread", "penalty", "wald")
    node.model = Regression(
        **{name: floats(width) for name in by_term},
        columns=ints(width),
        block=floats(n_panels, (2 * n + LANES) * LANES),
        running=floats((n + 1) * LANES),
        eta=floats(n),
        pull=floats(n),
        stiffness=floats(n),
        risk=floats(n),
        residual=floats(2 * n),
        curvature=floats(2 * n),
        matrix=floats(width + 1, width),
        n_used=np.zeros(counts, np.int64),
        n_significant=np.zeros(counts, np.int64),
    )
    by_lane = ("value", "left_weight", "left_events", "score")
    node.cuts = Cuts(pool=floats(n), **{name: floats(LANES) for name in by_lane})


def add_recoding(node: ObliqueNode, n_levels: Ints, has_gaps: np.ndarray, mtry: int) -> None:
    """Make room for the factors, and for the columns that have gaps."""
    sizes = np.where(n_levels > 0, n_levels + 1, 2 * has_gaps)
    n_slots, n_drawn = int(sizes.sum()), min(mtry, int(np.count_nonzero(sizes)))
    node.recoding = Recoding(
        **{name: floats(2 * mtry) for name in ("fill", "gain", "freedom", "ratio")},
        **{name: ints(2 * mtry) for name in ("drawn", "drawn_as", "is_scored")},
        **{name: ints(n_slots + len(sizes)) for name in ("present", "spare")},
        n_levels=n_levels,
        first_slot=np.append(0, np.cumsum(sizes)),
        is_new=np.ones(n_slots, np.uint8),
        sums=np.zeros((n_slots, 2)),
        score=floats(n_slots),
        number=np.arange(n_slots),
        n_present=ints(len(sizes)),
        slot_of=np.empty((n_drawn, node.sample.n_rows + LANES), np.int32),
    )
    counts = (len(node.model.n_used), len(sizes) + int(n_levels.sum()))
    node.model.n_used, node.model.n_significant = np.zeros((2, *counts), np.int64)
    node.recoding.first_count = len(sizes) + np.cumsum(n_levels) - n_levels
    node.batch.extra_entries = n_slots + n_drawn
    make_room(node.batch, node.sample)


def add_adaptive(node: ObliqueNode) -> None:
    width = len(node.model.matrix) - 1
    by_term = {
        name: floats(width)
        for name in ("gradient", "information", "gains", "direction", "image", "solved")
    }
    node.adaptive = Adaptive(**by_term, chosen=ints(width), factor=floats(width, width))
