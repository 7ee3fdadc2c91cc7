"""The records that the grower and its steps share."""

from aorsf._core.axis_state import Axis, Bins
from aorsf._core.jit import Bytes, Floats, Ints, Longs, Step, Struct, Table, inlined, rest
from aorsf._core.random import Stream
from aorsf._core.surrogate_state import Surrogates
from aorsf._core.trees import Trees, project_split

CENSORED = -1
NUMBER, START, N_ROWS, N_CONSTANT, DEPTH = range(5)  # Columns of `Node.pending`.


class Sample(Struct):
    """The training rows, sorted once so that no node has to sort.

    Survival rows run from the latest time to the earliest, with a time's events last: a risk
    set is then a leading run of rows. Classification rows run by class.
    """

    n_rows: int
    n_columns: int
    n_classes: int
    x: Table
    key: Ints  # Class, or index of the event time, or CENSORED.
    reach: Ints  # Survival only: how many event times are at or before the row's time.
    y: Floats  # Regression only.
    weight: Floats
    unit: Ints  # What the bag draws to get this row.

    # Only for delayed entry and competing risks; see `study_designs`.
    has_entry: bool
    n_causes: int
    cause: Ints
    baseline: Floats  # Causes x (event times + 1): the whole sample's cumulative hazards.


class Bagging(Struct):
    """Bags are drawn from units, which are numbered stratum by stratum."""

    n_strata: int
    first_unit: Ints  # For each stratum, and one more for the end.
    n_draws: Ints
    with_replacement: bool
    seeds: Longs
    n_recorded: int
    unit_of: Ints  # For each recorded row, in the caller's order.
    in_bag: Bytes  # Trees x those rows, eight a byte, lowest bit first.
    draw_unevenly: Step  # Fill `draws`, where the units' chances differ.
    expected: Floats  # Each unit's mean number of draws.
    held_out: float  # The chance that a drawn unit is left out after all.


class Limits(Struct):
    """When to stop splitting. Sizes are sums of weights."""

    leaf_min_obs: float
    leaf_min_events: float
    split_min_obs: float
    split_min_events: float
    split_min_stat: float
    max_depth: int
    max_splits: int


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


class Recipe(Struct):
    """The steps in which one kind of tree differs from another. Each takes the `Node`."""

    rank_pending: Step  # Set `priority` for the new pending nodes. Unset: depth first.
    open_node: Step  # Gather the outcome; give the support for a split, or 0 for a leaf.
    write_leaf: Step
    find_split: Step  # Write the entries, `cut` and `projection`; give 1, or 0 for a leaf.
    prepare_rule: Step  # What the split rule needs, once a node.
    scan_cuts: Step  # Axis splits: fill the `Scan` along `ordered`.
    split_levels: Step  # Axis splits: search the subsets of a factor, where no order will do.
    score_cuts: Step
    score_rule: Step  # Delayed entry: what `score_cuts` would otherwise be.
    open_cause: Step  # Competing risks: `open_node` and `find_split` for one cause.
    split_cause: Step
    find_direction: Step  # Fill `coef` for the drawn `columns`.
    user_direction: Step
    start_model: Step  # Residuals and curvatures at zero.
    update_model: Step  # The same at `eta`; give the log likelihood.
    append_means: Step  # Cox only: add the risk sets' means to the block.


class Events(Struct):
    """A survival node's event rows, from the latest to the earliest."""

    count: int
    position: Ints
    key: Ints
    tie_start: Ints  # The events tied with this one sit at positions tie_start:tie_stop.
    tie_stop: Ints
    start_share: Floats  # A risk set's mean, from the running sums at those two positions.
    stop_share: Floats


class Model(Struct):
    """A regression on a node's drawn columns, with the intercept, if any, after them."""

    n_columns: int
    n_block_rows: int
    sum_squares: float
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
    signal: Floats  # By position: the terms of the split rule.
    variance_factor: Floats


class Node(Struct):
    """One thread's workspace: the node in hand, and the trees that it is writing."""

    sample: Sample
    bagging: Bagging
    limits: Limits
    oblique: Oblique
    axis: Axis
    bins: Bins
    surrogates: Surrogates
    recipe: Recipe
    stream: Stream
    events: Events
    model: Model
    cuts: Cuts

    # The batch of trees.
    out: Trees
    first_tree: int
    stop_tree: int
    tree: int
    n_nodes: int
    n_entries: int
    node_room: int
    entry_room: int
    extra_entries: int  # The most that a node writes beyond its own split.
    abandoned: bool
    work_per_row: int

    # The tree.
    draws: Ints
    bag_weight: Floats
    order: Ints  # In-bag rows; each node is a run of them.
    spare: Ints
    pending: Ints
    priority: Floats
    n_pending: int
    n_unranked: int
    n_splits: int
    column_pool: Ints  # Its first `n_constant` columns do not vary in the node.

    # The node. Arrays go by position in its run of rows.
    number: int
    depth: int
    start: int
    n_rows: int
    n_constant: int
    attempt: int
    support: int
    total: float
    total_events: float
    mean: float
    target: int
    key: Ints  # By row: the sample's, less the events of other causes.
    cause: int
    served_cause: int
    n_turns: int
    by_cause: Floats
    weight: Floats
    cumulative: Floats  # Weight before each position.
    y: Floats  # Event weight, target class indicator, or deviation from the mean.
    class_stop: Ints
    witness: Ints  # The rows among which a column has to vary.
    n_witnesses: int
    projection: Floats
    kind: int
    cut: float
    gain: float
    has_third_child: bool  # For missing values, of which there are `n_missing`.
    n_missing: int
    n_written: int  # Entries that the last step wrote at `n_entries`.


@inlined
def rows_of(node: Node) -> Ints:
    return rest(node.order, node.start)


@inlined
def write_entry(node: Node, place: int, key: int, value: float) -> None:
    node.out.key[node.n_entries + place] = key
    node.out.value[node.n_entries + place] = value


@inlined
def project_written(node: Node, rows: Ints, n_rows: int) -> None:
    """Project rows on the split just written, exactly as prediction will."""
    keys, values = rest(node.out.key, node.n_entries), rest(node.out.value, node.n_entries)
    x, count = node.sample.x, node.n_written
    project_split(x, rows, n_rows, node.kind, keys, values, count, node.projection)


@inlined
def size_of(weight: float) -> float:
    """A late entrant's twin has negative weight in risk sets, and no size."""
    return weight if weight > 0.0 else 0.0
