"""What an oblique split adds to a `Node`."""

import numpy as np

from aorsf._core.jit import LANES, Floats, Ints, Longs, Step, Struct
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.state import Node, Recipe


class Oblique(Struct):
    """How an oblique split is searched for."""

    mtry: int
    n_split: int
    n_attempts: int
    min_support: int  # Fewest rows that inform a direction, as counted by `open_node`.
    support_per_column: int  # 0 where the method takes any number of columns.
    has_intercept: bool
    estimates_dispersion: bool
    efron: bool
    max_iter: int
    epsilon: float
    net_mix: float
    target_df: int
    standardise: bool
    column_scale: Floats
    has_p_values: bool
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
    n_used: Longs  # Causes x columns, over the accepted splits.
    n_significant: Longs


class Cuts(Struct):
    """Eight candidate cuts, and what `score_cuts` found for each."""

    pool: Floats
    value: Floats
    left_weight: Floats
    left_events: Floats
    score: Floats


class ObliqueRecipe(Recipe):
    score_cuts: Step
    score_rule: Step  # Delayed entry: what `score_cuts` would otherwise be.
    find_direction: Step  # Fill `coef` for the drawn `columns`.
    user_direction: Step
    start_model: Step  # Residuals and curvatures at zero.
    update_model: Step  # The same at `eta`; give the log likelihood.
    append_means: Step  # Cox only: add the risk sets' means to the block.


class ObliqueNode(Node):
    recipe: ObliqueRecipe
    oblique: Oblique
    model: Regression
    cuts: Cuts
    attempt: int


def add_regression(node: ObliqueNode, n_columns: int) -> None:
    """Make room for regressions on up to `n_columns` columns, and for their cuts."""
    n, n_panels = node.sample.n_rows, n_columns // LANES + 1
    width = n_panels * LANES
    counts = (max(node.sample.n_causes, 1), node.sample.n_columns)
    by_term = ("coef", "previous", "variance", "gradient", "diagonal", "spread")
    node.model = Regression(
        **{name: floats(width) for name in by_term},
        columns=ints(width),
        block=floats(n_panels, (2 * n + LANES) * LANES),
        running=floats((n + 1) * LANES),
        eta=floats(n),
        risk=floats(n),
        residual=floats(2 * n),
        curvature=floats(2 * n),
        matrix=floats(width + 1, width),
        n_used=np.zeros(counts, np.int64),
        n_significant=np.zeros(counts, np.int64),
    )
    by_lane = ("value", "left_weight", "left_events", "score")
    node.cuts = Cuts(pool=floats(n), **{name: floats(LANES) for name in by_lane})
