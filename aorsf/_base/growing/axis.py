"""Set the grower up for exact axis splits, as random forests and single trees need."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aorsf._base.growing.growth import UNLIMITED
from aorsf._base.outcomes import OutcomeKind
from aorsf._core.axis.scans import scan_classes
from aorsf._core.axis.split import find_axis_split
from aorsf._core.axis.state import Axis, AxisNode, Levels, Logrank, Scan, Split
from aorsf._core.axis.subsets import search_subsets
from aorsf._core.jit import Floats, Ints
from aorsf._core.ladder import new_ladder
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.grow import rank_breadth_first
from aorsf._core.tree.state import Bagging, Limits, Recipe, Sample
from aorsf._core.tree.trees import Trees, first_entries
from aorsf._core.tree.workspace import new_node
from aorsf._design import Design
from aorsf._runtime.threads import Workers, batches

_CELLS_PER_TASK = 200_000


@dataclass(frozen=True)
class AxisRules:
    """When and how an axis tree splits."""

    mtry: int | None = None  # None tries every column, in order, and keeps the first best.
    chances: Floats | None = None  # Of drawing each column; at least `mtry` are positive.
    leaf_min_rows: int = 1
    split_min_rows: int = 2
    split_min_weight: float = 0.0
    max_depth: int = UNLIMITED
    max_leaves: int | None = None  # Reached breadth first.
    most_exhaustive: int = 10  # Levels up to which every subset is tried, for several classes.
    absent_is_missing: bool = False
    routes_missing: bool = False


def count_levels(design: Design) -> Ints:
    return np.array([len(column.levels or ()) for column in design.columns], np.int32)


def rank_columns(x: Floats, workers: Workers) -> Ints:
    """Rank each column's values, with ties in row order and NaN last."""
    n_rows, n_columns = x.shape
    ranks = np.empty((n_columns, n_rows), np.int32)

    def rank(columns: range) -> None:
        values = np.ascontiguousarray(x[:, columns.start : columns.stop].T)
        order = np.argsort(values, axis=1)
        rising = np.take_along_axis(values, order, axis=1)
        is_new = (rising[:, 1:] != rising[:, :-1]) & ~np.isnan(rising[:, :-1])
        if not is_new.all():  # numpy's fast sort orders ties differently by processor.
            order[:, 1:] |= np.cumsum(is_new, axis=1) << 32
            order = np.sort(order, axis=1) & 0xFFFFFFFF
        np.put_along_axis(ranks[columns.start : columns.stop], order, np.arange(n_rows), axis=1)

    workers.quiet.map("", rank, batches(0, n_columns, _CELLS_PER_TASK // n_rows))
    return np.ascontiguousarray(ranks.T)


def new_axis(n_levels: Ints, n_values: int, n_classes: int = 0, **settings: object) -> Axis:
    """Make the scratch for scanning up to `n_values` values of a column."""
    most = int(n_levels.max()) + 1
    by_value = ("left_weight", "left_squares", "right_squares")
    return Axis(
        **settings,
        **{name: floats(n_values) for name in by_value},
        **{name: floats(n_classes) for name in ("class_total", "class_left")},
        n_levels=n_levels,
        scan=Scan(
            value=floats(n_values),
            left_rows=np.arange(1.0, n_values + 9),
            gain=floats(n_values),
            valid_gain=floats(n_values),
        ),
        split=Split(levels=ints(most), sides=floats(most)),
        levels=Levels(
            **{name: ints(most) for name in ("present", "spare", "n_rows")},
            **{name: floats(most) for name in ("weight", "mean", "side")},
            by_class=np.zeros((most, n_classes)),
        ),
    )


def _new_logrank(n_rows: int) -> Logrank:
    return Logrank(
        **{name: floats(n_rows) for name in ("deaths", "factors", "spread", "scores")},
        **{name: new_ladder(n_rows + 1) for name in ("weights", "weighted_factors")},
        **{name: ints(n_rows) for name in ("n_reached", "cuts")},
    )


def _sum_tree(chances: Floats) -> Floats:
    levels = [np.pad(chances, (0, 2 ** math.ceil(math.log2(len(chances))) - len(chances)))]
    while len(levels[0]) > 1:
        levels.insert(0, levels[0][::2] + levels[0][1::2])
    return np.concatenate([[0.0], *levels])


def axis_workspaces(
    kind: OutcomeKind,
    sample: Sample,
    ranks: Ints,
    n_levels: Ints,
    bagging: Bagging,
    rules: AxisRules,
    node_class: type[AxisNode] = AxisNode,
) -> Callable[[], Any]:
    """Give what `grow_forest` calls for each thread's workspace. `ranks` are of `sample.x`."""
    n, mtry, has_many_classes = sample.n_rows, rules.mtry or sample.n_columns, sample.n_classes > 2
    recipe = Recipe(
        rank_pending=None if rules.max_leaves is None else rank_breadth_first,
        open_node=kind.open_node,
        write_leaf=kind.write_leaf,
        find_split=find_axis_split,
        prepare_rule=kind.prepare_scan,
    )
    max_splits = UNLIMITED if rules.max_leaves is None else rules.max_leaves - 1
    limits = Limits(max_depth=rules.max_depth, max_splits=max_splits)
    chances = np.empty(0) if rules.chances is None else _sum_tree(rules.chances)

    def workspace() -> AxisNode:
        node = new_node(node_class, sample, bagging, limits, recipe)
        node.batch.work_per_row = 3 * mtry
        node.axis = new_axis(
            n_levels,
            n,
            sample.n_classes,
            scan_cuts=scan_classes if has_many_classes else kind.scan,
            split_levels=search_subsets if has_many_classes and n_levels.max() > 2 else None,
            mtry=mtry,
            draws_columns=rules.mtry is not None,
            leaf_min_rows=rules.leaf_min_rows,
            split_min_rows=rules.split_min_rows,
            split_min_weight=rules.split_min_weight,
            gain_scale=2.0 if sample.n_classes == 2 else 1.0,
            absent_is_missing=rules.absent_is_missing,
            routes_missing=rules.routes_missing,
            most_exhaustive=rules.most_exhaustive,
            rank=ranks,
            n_slots=len(chances) // 2,
            chances=chances.copy(),
            drawn=ints(mtry),
            drawn_chance=floats(mtry),
            ordered=ints(n),
            level_at=ints(n),
            position_at=ints(n),
            occupied=np.zeros(n // 64 + 9, np.int64),
            occupied_words=np.zeros(n // 4096 + 9, np.int64),
            logrank=_new_logrank(n) if kind.has_events else None,
        )
        return node

    return workspace


def gain_by_column(trees: Trees, n_columns: int) -> Floats:
    """Sum the gains of axis splits."""
    splits = np.flatnonzero(trees.child)
    columns = trees.key[first_entries(trees)[splits]]
    return np.bincount(columns, trees.gain[splits], n_columns).astype(float)
