"""Allocate each thread's scratch, and drive the grower over a batch of trees."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from aorsf._core.assembly import Assembly
from aorsf._core.callback import Callback
from aorsf._core.grow import FINISHED, OUT_OF_ROOM, grow_trees
from aorsf._core.jit import LANES, Bytes, Floats
from aorsf._core.random import Stream
from aorsf._core.scratch import floats, ints
from aorsf._core.state import DEPTH, Bagging, Cuts, Events, Limits, Model, Node, Recipe, Sample
from aorsf._core.traverse import Walk
from aorsf._core.trees import ENTRY_FIELDS, NODE_FIELDS, Trees, largest_tree


def add_model(node: Node, n_columns: int) -> None:
    """Make room for regressions on up to `n_columns` columns."""
    n, n_panels = node.sample.n_rows, n_columns // LANES + 1
    width = n_panels * LANES
    counts = (max(node.sample.n_causes, 1), node.sample.n_columns)
    by_term = ("coef", "previous", "variance", "gradient", "diagonal", "spread")
    node.model.update(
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


def new_node(
    sample: Sample, bagging: Bagging, limits: Limits, recipe: Recipe, **parts: Any
) -> Node:
    """Make the workspace that every tree needs; `parts` are the fields that only some do."""
    n = sample.n_rows
    events = Events(
        **{name: ints(n) for name in ("position", "key", "tie_start", "tie_stop")},
        **{name: floats(n) for name in ("start_share", "stop_share")},
    )
    cuts = Cuts(
        **{name: floats(n) for name in ("pool", "signal", "variance_factor")},
        **{name: floats(LANES) for name in ("value", "left_weight", "left_events", "score")},
    )
    node = Node(
        **{name: floats(n) for name in ("bag_weight", "weight", "cumulative", "y", "projection")},
        **{name: ints(n) for name in ("draws", "order", "spare", "witness")},
        **parts,
        sample=sample,
        bagging=bagging,
        limits=limits,
        recipe=recipe,
        stream=Stream(),
        events=events,
        model=Model(),
        cuts=cuts,
        out=Trees(**dict.fromkeys(("first_node", *NODE_FIELDS, *ENTRY_FIELDS), ())),
        pending=np.empty((2 * n + 2, DEPTH + 1), np.int32),
        priority=np.empty(2 * n + 2),
        column_pool=ints(sample.n_columns),
        class_stop=ints(sample.n_classes + sample.n_causes),
        key=() if sample.key is None else sample.key.copy() if sample.n_causes > 1 else sample.key,
        by_cause=floats(2 * sample.n_causes),
    )
    make_room(node)
    return node


def make_room(node: Node) -> None:
    """Enlarge the output, keeping a margin that any one node fits in."""
    sample, out = node.sample, node.out
    node.node_room = max(2 * node.n_nodes, sample.n_rows // 2, 4096)
    node.entry_room = max(2 * node.n_entries, 4 * node.node_room)
    leaf_margin = (sample.n_rows + 1) * (1 + sample.n_causes)
    entry_margin = leaf_margin + sample.n_columns + sample.n_classes + node.extra_entries
    for names, used, size in (
        (NODE_FIELDS, node.n_nodes, node.node_room + 4),
        (ENTRY_FIELDS, node.n_entries, node.entry_room + entry_margin),
    ):
        for name in names:
            old = getattr(out, name)
            new = np.empty(size, old.dtype)
            new[:used] = old[:used]
            setattr(out, name, new)


def grow_batch(node: Node, batch: range, forest: Assembly) -> Iterator[int]:
    """Add a batch of trees to the forest, yielding the number just finished as it goes."""
    out = node.out
    node.first_tree, node.stop_tree = batch.start, batch.stop
    node.tree, node.n_nodes, node.n_entries = batch.start, 0, 0
    if len(out.first_node) <= len(batch):
        out.first_node, out.first_entry = np.zeros((2, len(batch) + 1), np.int64)
    status = None
    while status != FINISHED:
        before, status = node.tree, grow_trees(node)
        if node.abandoned:
            raise cast(Callback, node.recipe.user_direction).failure
        if status == OUT_OF_ROOM:
            make_room(node)
        yield node.tree - before
    lengths = dict.fromkeys(NODE_FIELDS, node.n_nodes) | dict.fromkeys(ENTRY_FIELDS, node.n_entries)
    arrays = {
        name: array[: lengths.get(name, len(batch) + 1)] for name, array in out.as_dict().items()
    }
    forest.add(batch.start, arrays)


def new_walk(
    trees: Trees, x: Floats, n_rows: int, selection: int, in_bag: Bytes | None, n_nodes: int = 0
) -> Walk:
    """Make room for `n_rows` rows of `x` at a time, and trees as large as these or `n_nodes`."""
    n_nodes, n_runs = n_nodes or largest_tree(trees), n_rows + 3
    return Walk(
        trees=trees,
        x=x,
        meets_missing=bool(trees.missing[trees.first_node[:-1]].any()),
        in_bag=() if in_bag is None else in_bag,
        selection=selection,
        rows=ints(n_rows),
        spare=ints(n_rows),
        projection=floats(n_rows),
        pending=np.empty((n_runs, 3), np.int32),
        stops_at=np.zeros(n_nodes, np.uint8),
        leaves=np.empty((n_runs, 3), np.int32),
    )
