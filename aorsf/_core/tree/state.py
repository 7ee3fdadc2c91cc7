"""The records that the grower and its steps share."""

from aorsf._core.jit import Bytes, Floats, Ints, Longs, Step, Struct, Table, inlined, rest
from aorsf._core.random import Stream
from aorsf._core.tree.routing import project_split
from aorsf._core.tree.trees import Trees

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


class Recipe(Struct):
    """The steps in which one kind of tree differs from another. Each takes the `Node`."""

    rank_pending: Step  # Set `priority` for the new pending nodes. Unset: depth first.
    open_node: Step  # Gather the outcome; give the support for a split, or 0 for a leaf.
    write_leaf: Step
    find_split: Step  # Write the entries, `cut` and `projection`; give 1, or 0 for a leaf.
    prepare_rule: Step  # What the split rule needs, once a node.


class Batch(Struct):
    """The trees that one thread is writing."""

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


class Bag(Struct):
    """The rows of the tree in hand."""

    draws: Ints  # By unit.
    weight: Floats  # By row.
    order: Ints  # Each node is a run of these.
    spare: Ints


class Queue(Struct):
    """The nodes that wait to be grown."""

    pending: Ints
    priority: Floats
    n_pending: int
    n_unranked: int
    n_splits: int


class Causes(Struct):
    """Competing risks; see `study_designs`."""

    open_one: Step  # `open_node` and `find_split` for one cause.
    split_one: Step
    current: int
    served: int
    n_turns: int
    sums: Floats


class Events(Struct):
    """A survival node's event rows, from the latest to the earliest."""

    count: int
    total: float
    key_of_row: Ints  # The sample's, less the events of other causes.
    variance_factor: Floats  # By position, for the log-rank test.
    position: Ints
    key: Ints
    tie_start: Ints  # The events tied with this one sit at positions tie_start:tie_stop.
    tie_stop: Ints
    start_share: Floats  # A risk set's mean, from the running sums at those two positions.
    stop_share: Floats
    mean_deaths: Floats  # The weight of its tied events, over their number.


class Node(Struct):
    """The node in hand. A split rule subclasses it, to add its settings and scratch."""

    sample: Sample
    bagging: Bagging
    limits: Limits
    recipe: Recipe
    stream: Stream
    batch: Batch
    bag: Bag
    queue: Queue
    column_pool: Ints  # Its first `n_constant` columns do not vary in the node.
    n_constant: int
    number: int
    depth: int
    start: int
    n_rows: int

    # What `open_node` gathers. Arrays go by position in the node's run of rows.
    support: int
    total: float
    weight: Floats
    cumulative: Floats  # Weight before each position.
    y: Floats  # Event weight, target class indicator, or deviation from the mean.
    signal: Floats  # The terms of the split rule.
    witness: Ints  # The rows among which a column has to vary.
    n_witnesses: int
    events: Events
    causes: Causes
    mean: float
    sum_squares: float
    target: int  # A class.
    class_stop: Ints

    # What `find_split` or `write_leaf` gives.
    projection: Floats
    kind: int
    cut: float
    gain: float
    missing_go: int  # ASIDE gives them a third child.
    n_written: int  # Entries, from the batch's `n_entries` on.


@inlined
def rows_of(node: Node) -> Ints:
    return rest(node.bag.order, node.start)


@inlined
def accumulate_weights(node: Node) -> None:
    total = 0.0
    for i in range(node.n_rows):
        node.cumulative[i + 1] = total = total + node.weight[i]
    node.total = total


@inlined
def write_entry(node: Node, place: int, key: int, value: float) -> None:
    node.batch.out.key[node.batch.n_entries + place] = key
    node.batch.out.value[node.batch.n_entries + place] = value


@inlined
def project_written(node: Node, rows: Ints, n_rows: int) -> None:
    """Project rows on the split just written, exactly as prediction will."""
    keys = rest(node.batch.out.key, node.batch.n_entries)
    values = rest(node.batch.out.value, node.batch.n_entries)
    x, count = node.sample.x, node.n_written
    project_split(x, rows, n_rows, node.kind, keys, values, count, node.projection)


@inlined
def size_of(weight: float) -> float:
    """A late entrant's twin has negative weight in risk sets, and no size."""
    return weight if weight > 0.0 else 0.0
