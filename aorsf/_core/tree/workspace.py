"""Allocate each thread's scratch, and drive the grower over a batch of trees."""

from collections.abc import Iterator

import numpy as np

from aorsf._core.callback import Callback
from aorsf._core.jit import Bytes, Floats
from aorsf._core.random import Stream
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.assembly import Assembly
from aorsf._core.tree.grow import FINISHED, OUT_OF_ROOM, grow_trees
from aorsf._core.tree.state import (
    DEPTH,
    Bag,
    Bagging,
    Batch,
    Causes,
    Events,
    Limits,
    Node,
    Queue,
    Recipe,
    Sample,
)
from aorsf._core.tree.traverse import Walk
from aorsf._core.tree.trees import ENTRY_FIELDS, NODE_FIELDS, Trees, first_trees, largest_tree


def new_node[SomeNode: Node](
    kind: type[SomeNode], sample: Sample, bagging: Bagging, limits: Limits, recipe: Recipe
) -> SomeNode:
    """Make the workspace that every tree needs. The caller fills the fields that `kind` adds."""
    n, keys = sample.n_rows, () if sample.key is None else sample.key
    events = Events(
        **{name: ints(n) for name in ("position", "key", "tie_start", "tie_stop")},
        **{
            name: floats(n)
            for name in ("start_share", "stop_share", "mean_deaths", "variance_factor")
        },
        key_of_row=np.copy(keys) if sample.n_causes > 1 else keys,
    )
    node = kind(
        **{name: floats(n) for name in ("weight", "cumulative", "y", "signal", "projection")},
        sample=sample,
        bagging=bagging,
        limits=limits,
        recipe=recipe,
        stream=Stream(),
        batch=Batch(out=Trees(**dict.fromkeys(("first_node", *NODE_FIELDS, *ENTRY_FIELDS), ()))),
        bag=Bag(draws=ints(n), weight=floats(n), order=ints(n), spare=ints(n)),
        queue=Queue(pending=np.empty((2 * n + 2, DEPTH + 1), "i4"), priority=np.empty(2 * n + 2)),
        column_pool=ints(sample.n_columns),
        witness=ints(n),
        events=events,
        causes=Causes(sums=floats(2 * sample.n_causes)),
        class_stop=ints(sample.n_classes + sample.n_causes),
    )
    make_room(node.batch, sample)
    return node


def make_room(batch: Batch, sample: Sample) -> None:
    """Enlarge the output, keeping a margin that any one node fits in."""
    batch.node_room = max(2 * batch.n_nodes, sample.n_rows // 2, 4096)
    batch.entry_room = max(2 * batch.n_entries, 4 * batch.node_room)
    leaf_margin = (sample.n_rows + 1) * (1 + sample.n_causes)
    entry_margin = leaf_margin + sample.n_columns + sample.n_classes + batch.extra_entries
    for names, used, size in (
        (NODE_FIELDS, batch.n_nodes, batch.node_room + 4),
        (ENTRY_FIELDS, batch.n_entries, batch.entry_room + entry_margin),
    ):
        for name in names:
            old = getattr(batch.out, name)
            new = np.empty(size, old.dtype)
            new[:used] = old[:used]
            setattr(batch.out, name, new)


def grow_batch(node: Node, trees: range, forest: Assembly) -> Iterator[int]:
    """Add some trees to the forest, yielding the number just finished as it goes."""
    batch, out, status = node.batch, node.batch.out, None
    batch.first_tree, batch.stop_tree = trees.start, trees.stop
    batch.tree, batch.n_nodes, batch.n_entries = trees.start, 0, 0
    if len(out.first_node) <= len(trees):
        out.first_node, out.first_entry = np.zeros((2, len(trees) + 1), np.int64)
    while status != FINISHED:
        before, status = batch.tree, grow_trees(node)
        if batch.abandoned:
            steps = node.recipe.as_dict().values()
            raise next(step.failure for step in steps if isinstance(step, Callback))
        if status == OUT_OF_ROOM:
            make_room(batch, node.sample)
        yield batch.tree - before
    forest.add(trees.start, first_trees(out, len(trees)).as_dict())


def meets_missing(trees: Trees) -> bool:
    return bool(trees.missing[trees.first_node[:-1]].any())


def new_walk(
    trees: Trees, x: Floats, n_rows: int, selection: int, in_bag: Bytes | None, n_nodes: int = 0
) -> Walk:
    """Make room for `n_rows` rows of `x` at a time, and trees as large as these or `n_nodes`."""
    n_nodes, n_runs = n_nodes or largest_tree(trees), n_rows + 3
    return Walk(
        trees=trees,
        x=x,
        meets_missing=meets_missing(trees),
        in_bag=() if in_bag is None else in_bag,
        selection=selection,
        rows=ints(n_rows),
        spare=ints(n_rows),
        projection=floats(n_rows),
        pending=np.empty((n_runs, 3), np.int32),
        stops_at=np.zeros(n_nodes, np.uint8),
        leaves=np.empty((n_runs, 3), np.int32),
    )
