"""Grow a forest on several threads, with the same result on any number of them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from aorsf._base.response import Response
from aorsf._core.jit import Ints, Longs
from aorsf._core.tree.assembly import Assembly
from aorsf._core.tree.state import Bagging, Node, Sample
from aorsf._core.tree.trees import Trees
from aorsf._core.tree.workspace import grow_batch
from aorsf._design import Classes, Numeric, Outcome, Survival, Training
from aorsf._design.ordering import Ordering
from aorsf._runtime.arguments import whole_number
from aorsf._runtime.threads import Workers

Seeds = int | tuple[int, ...]
UNLIMITED = 2**31
_ROWS_PER_BATCH = (4_000, 30_000)


def check_seed(name: str, seed: Any) -> int:
    """None draws from numpy's global state, so that `np.random.seed` acts as R's `set.seed`."""
    if seed is None:
        return int(np.random.randint(2**31 - 1))
    return whole_number(name, seed, -(2**63), 2**63 - 1)


def check_seeds(name: str, seeds: Any, n_trees: int) -> Seeds:
    """Give one seed, or one a tree."""
    checked = tuple(check_seed(name, seed) for seed in np.ravel(np.array(seeds, object)))
    if len(checked) not in (1, n_trees):
        raise ValueError(f"{name} must be one number or {n_trees}, one a tree, not {len(checked)}.")
    return checked[0] if len(checked) == 1 else checked


def seed_each_tree(seeds: Seeds, n_trees: int) -> Longs:
    """Forests share no streams, and a smaller forest is the start of a larger one."""
    if isinstance(seeds, tuple):
        return np.array(seeds, np.int64)
    return np.random.SeedSequence(seeds % 2**64).generate_state(n_trees, np.uint64).view(np.int64)


def sampling_units(training: Training) -> Ints:
    """Give what a bag draws to get each row: its subject, or itself."""
    subjects = training.subjects
    return np.arange(len(training.x), dtype=np.int32) if subjects is None else subjects.codes


def count_units(training: Training) -> int:
    return len(training.x if training.subjects is None else training.subjects.labels)


def add_study_design(
    sample: Sample, outcome: Outcome, ordering: Ordering, response: Response
) -> None:
    if isinstance(outcome, Survival) and not response.is_ordinary:
        sample.update(
            has_entry=response.has_entry,
            n_causes=max(len(outcome.causes), 1),
            cause=np.maximum(outcome.status[ordering.rows] - 1, 0),
            baseline=response.baseline,
        )


def new_sample(training: Training, ordering: Ordering, units: Ints) -> Sample:
    outcome, rows = training.outcome, ordering.rows
    weights = training.weights / training.weights.max()
    return Sample(
        n_rows=len(rows),
        n_columns=training.x.shape[1],
        n_classes=len(outcome.levels) if isinstance(outcome, Classes) else 0,
        x=training.x if isinstance(outcome, Numeric) else training.x.take(rows, axis=0),
        key=ordering.key,
        reach=() if ordering.reach is None else ordering.reach,
        y=outcome.values if isinstance(outcome, Numeric) else (),
        weight=ordering.signed(weights * (len(weights) / weights.sum())),
        unit=units[rows],
    )


def new_bagging(
    units: Ints, strata: list[tuple[int, int]], with_replacement: bool, seeds: Longs
) -> Bagging:
    """`units` has each row's unit, and `strata` each stratum's number of units and of draws."""
    n_units, n_draws = zip(*strata, strict=True)
    return Bagging(
        n_strata=len(strata),
        first_unit=np.cumsum([0, *n_units]),
        n_draws=n_draws,
        with_replacement=with_replacement,
        seeds=seeds,
        n_recorded=len(units),
        unit_of=np.concatenate([units, np.zeros(7, np.int32)]),
        in_bag=np.zeros((len(seeds), (len(units) + 7) // 8), np.uint8),
    )


def _tapering_batches(n_trees: int, n_rows: int, n_threads: int) -> list[range]:
    """Large batches keep Python out of the way; small last ones let threads finish together."""
    least, most = (max(rows // n_rows, 1) for rows in _ROWS_PER_BATCH)
    tasks, first = [], 0
    while first < n_trees:
        size = min(max((n_trees - first) // (2 * n_threads - 1), least), most)
        tasks.append(range(first, min(first + size, n_trees)))
        first += size
    return tasks


def grow_forest[SomeNode: Node](
    new_node: Callable[[], SomeNode], n_trees: int, n_rows: int, workers: Workers
) -> tuple[Trees, list[SomeNode]]:
    """Give the trees, and each thread's workspace with whatever it counted."""
    forest, nodes = Assembly(n_trees), []

    def work(queue: Iterator[range]) -> Iterator[float]:
        node = new_node()
        nodes.append(node)
        for batch in queue:
            yield from grow_batch(node, batch, forest)

    workers.run("Growing trees", work, _tapering_batches(n_trees, n_rows, workers.count), n_trees)
    return forest.finish(), nodes
