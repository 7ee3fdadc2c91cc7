"""Reweight the predictors, and then bootstrap the search."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.growing.axis import rank_columns
from aorsf._base.model import training_of
from aorsf._core.jit import Floats, Longs
from aorsf._design import Training
from aorsf._models.forest.model import RandomForest
from aorsf._models.forest.settings import ForestSettings
from aorsf._models.iterative.search import (
    Candidates,
    Search,
    find_sets,
    interaction_table,
    read_leaves,
)
from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers

_LEAST_WEIGHT = 1e-5
_ITERATION, _SEARCH, _BOOTSTRAP_ROWS, _BOOTSTRAP_FOREST, _BOOTSTRAP_SEARCH = range(5)


def _seed_for(seed: int, purpose: int, place: int = 0) -> int:
    sequence = np.random.SeedSequence(seed % 2**64, spawn_key=(purpose, place))
    return int(sequence.generate_state(1, np.uint64)[0] >> np.uint64(1))


def iterate(
    training: Training,
    settings: ForestSettings,
    seed: int,
    workers: Workers,
    executor: Executor | None = None,
) -> Iterator[tuple[RandomForest, Floats]]:
    """Yield each iteration's forest, with the weights that grew it."""
    ranks, mtry, given = rank_columns(training.x, workers), settings.mtry, settings.mtry_select_prob
    weights = np.ones(training.x.shape[1]) if given is None else given
    is_allowed = weights > 0
    for iteration in count():
        settings = replace(settings, seed=_seed_for(seed, _ITERATION, iteration))
        forest = RandomForest.grown_from(training, settings, workers, ranks, executor)
        forest.is_reweighted = iteration > 0
        yield forest, weights
        if (gains := forest.mean_gains()).any():
            # The floor shrinks with the gains, or an outcome in small units would lie under it.
            weights = np.maximum(gains, _LEAST_WEIGHT * min(gains.max(), 1.0)) * is_allowed
            n_tried = min(mtry, int(np.count_nonzero(gains)))
            settings = replace(settings, mtry=n_tried, mtry_select_prob=weights / weights.max())


def bootstrap_rows(classes: np.ndarray, distinct: bool, seed: int) -> Longs:
    """Resample each class. Under `distinct` no row has a twin, which could be in a tree's bag."""
    generator = np.random.default_rng(seed)
    strata = (np.flatnonzero(classes == label) for label in np.unique(classes))
    rows = np.concatenate([generator.choice(members, len(members)) for members in strata])
    return np.unique(rows) if distinct else np.sort(rows)


def _regrow(
    forest: RandomForest, rows: Longs, seed: int, workers: Workers, executor: Executor | None
) -> RandomForest:
    resampled = some_rows(training_of(forest, "A bootstrap"), rows)
    settings = replace(forest.settings, sampsize=(len(rows),), seed=seed)
    return RandomForest.grown_from(resampled, settings, workers, executor=executor)


def search_interactions(
    forest: RandomForest, search: Search, seed: int, job: Job, executor: Executor | None = None
) -> pd.DataFrame:
    """Take candidates from the forest, and score them on bootstrap forests that are not kept."""
    workers = job.part(0.0)
    leaves = read_leaves(forest, search, workers)
    candidates = Candidates(sorted(find_sets(leaves, search, _seed_for(seed, _SEARCH), workers)))
    classes = search.classes(training_of(forest, "A bootstrap").outcome)

    def score(place: int, n_threads: int) -> Floats:
        workers = job.part(1.0, n_threads)
        rows_seed, forest_seed, search_seed = (
            _seed_for(seed, purpose, place)
            for purpose in (_BOOTSTRAP_ROWS, _BOOTSTRAP_FOREST, _BOOTSTRAP_SEARCH)
        )
        rows = bootstrap_rows(classes, search.oob_importance, rows_seed)
        regrown = _regrow(forest, rows, forest_seed, workers, executor)
        leaves = read_leaves(regrown, search, workers.quiet)
        found = find_sets(leaves, search, search_seed, workers.quiet)
        scores = candidates.score(leaves, search.scale, workers.quiet)
        return np.column_stack([scores, [one in found for one in candidates.sets]])

    names = [search.features.join(one) for one in candidates.sets]
    return interaction_table(names, job.map(score, search.n_bootstrap))
