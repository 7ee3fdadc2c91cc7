"""Grow honest trees: some of a tree's rows choose its splits, and others fill its leaves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aorsf._base.growing.executors import Grown
from aorsf._base.growing.growth import count_units, sampling_units
from aorsf._base.response import Response
from aorsf._core.jit import Longs
from aorsf._core.outcomes.effects import Honesty, fill_leaves
from aorsf._core.random import Stream
from aorsf._core.scratch import ints
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.workspace import new_walk
from aorsf._design import Training
from aorsf._design.ordering import order_rows
from aorsf._design.outcome import Effects
from aorsf._models.causal.settings import CausalSettings
from aorsf._models.oblique.control import orsf_control
from aorsf._models.oblique.fit import usual_settings
from aorsf._models.oblique.growing import grow_oblique_trees
from aorsf._models.oblique.settings import resolve
from aorsf._runtime.threads import Workers, batches

_ROWS_PER_BATCH = 200_000


def _fill(
    grown: Grown, training: Training, seeds: Longs, counts: tuple[int, int], workers: Workers
) -> None:
    outcome, units, n_rows = training.outcome, sampling_units(training), len(training.x)
    assert isinstance(outcome, Effects)
    parts = outcome.precision[:, None] * np.column_stack([outcome.values, np.ones(n_rows)])
    row_of_unit = np.empty(count_units(training), np.int32)
    row_of_unit[units] = np.arange(n_rows)

    def work(queue: Iterator[range]) -> Iterator[float]:
        job = Honesty(
            walk=new_walk(grown.trees, training.x, n_rows, ALL_ROWS, grown.in_bag),
            stream=Stream(),
            seeds=seeds,
            n_rows=n_rows,
            n_units=len(row_of_unit),
            n_free=len(row_of_unit) - counts[0],
            n_wanted=counts[1],
            unit=units,
            row_of_unit=row_of_unit,
            is_drawn=ints(len(row_of_unit)),
            weight=training.weights,
            parts=parts,
            overall=np.average(parts, axis=0, weights=training.weights),
        )
        for trees in queue:
            job.first_tree, job.stop_tree = trees.start, trees.stop
            fill_leaves(job)
            yield len(trees)

    workers.quiet.run("", work, batches(0, len(seeds), _ROWS_PER_BATCH // n_rows), len(seeds))


def grow_honest_trees(
    settings: CausalSettings, training: Training, seeds: Longs, workers: Workers
) -> Grown:
    """A regression on the rows' own effects, by their precision, splits on the causal gradient."""
    outcome, response, n_units = training.outcome, Response.of(training), count_units(training)
    assert isinstance(outcome, Effects)
    given = usual_settings(
        control=orsf_control("regression", "adaptive"),
        n_tree=len(seeds),
        mtry=min(settings.mtry, training.x.shape[1]),
        leaf_min_obs=min(settings.leaf_min_obs, max(len(training.x) // 2, 1)),
        sample_fraction=settings.sample_fraction * settings.honesty_fraction,
        oobag_pred_type="none",
        tree_seeds=0,
        n_retry=1,
        n_split=3,
    )
    splitting = resolve(given, training, response)
    weighted = replace(training, weights=training.weights * outcome.precision)
    grown = grow_oblique_trees(splitting, response, weighted, order_rows(outcome), seeds, workers)
    n_splitting = splitting.n_draws(n_units)
    n_filling = max(round(settings.sample_fraction * n_units) - n_splitting, 1)
    _fill(grown, training, seeds, (n_splitting, n_filling), workers)
    return grown
