"""Fit a boosted model, with its cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.folds import assign_folds, assign_subject_folds
from aorsf._base.growing.axis import count_levels
from aorsf._base.growing.growth import sampling_units
from aorsf._base.model import Model, fields_from
from aorsf._base.predicting.links import Link
from aorsf._base.predicting.readout import Readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.trees import Trees, first_trees
from aorsf._design.ordering import dense_ranks
from aorsf._design.outcome import Classes, Numeric, Survival, outcome_rows
from aorsf._design.training import Training
from aorsf._models.boosting.bins import MOST_LEVELS
from aorsf._models.boosting.distributions import present_classes
from aorsf._models.boosting.run import BoostRun, DivergedError, count_outputs, most_splits
from aorsf._models.boosting.settings import BoostSettings
from aorsf._runtime.arguments import check_memory, clamp, listing, whole_number
from aorsf._runtime.threads import Workers

_SAFE_STEP = 2.0  # In log odds.


def _fit_to_data(settings: BoostSettings, training: Training) -> BoostSettings:
    n_train = settings.n_training_rows(len(training.x))
    whole_number("cv_folds", settings.cv_folds, 0, max(n_train, 1))
    n_fold = n_train - (-(-n_train // settings.cv_folds) if settings.cv_folds else 0)
    n_bagged = int(settings.bag_fraction * n_fold)
    if n_bagged < 2:
        raise ValueError(
            f"A tree would get {n_bagged} of the {len(training.x)} rows. "
            "Raise bag_fraction or train_fraction."
        )
    n_levels = count_levels(training.design)
    if n_levels.max() > MOST_LEVELS:
        raise ValueError(
            f"gbm() takes factors of up to {MOST_LEVELS:,} levels, and "
            f"{training.design.columns[n_levels.argmax()].name!r} has more. Merge some."
        )
    n_nodes = 3 * most_splits(settings, n_train) + 1
    size = 6 * n_nodes * settings.n_trees * count_outputs(settings, training)
    check_memory(size, f"{settings.n_trees:,} trees", "Lower n_trees.")
    least = clamp({"n_minobsinnode": settings.n_minobsinnode}, {"n_minobsinnode": n_bagged // 2})
    return replace(settings, n_minobsinnode=least["n_minobsinnode"])


def _partitions(settings: BoostSettings, training: Training) -> list[tuple[Any, Any]]:
    """Give the rows to train on and to hold out: for the whole fit, then for each fold."""
    rows = np.arange(len(training.x), dtype=np.int32)
    train, held_out = np.split(rows, [settings.n_training_rows(len(rows))])
    partitions, units = [(train, held_out)], sampling_units(training)
    if training.subjects and len(parted := np.intersect1d(units[train], units[held_out])):
        raise ValueError(
            f"train_fraction parts the rows of "
            f"{listing(training.subjects.labels[parted].tolist())}. "
            "Sort the rows by subject and end it between two, or use cv_folds."
        )
    if settings.cv_folds:
        is_stratified = not isinstance(training.outcome, Numeric)
        outcome = outcome_rows(training.outcome, train) if is_stratified else None
        folds = assign_folds(len(train), settings.cv_folds, settings.seed, outcome)
        if training.subjects:
            own, subjects = outcome_rows(training.outcome, train), dense_ranks(units[train])[0]
            whole_number("cv_folds", settings.cv_folds, 0, int(subjects.max()) + 1)
            folds = assign_subject_folds(own, subjects, settings.cv_folds, settings.seed)
        partitions += [(train[folds != k], train[folds == k]) for k in range(settings.cv_folds)]
    if isinstance(training.outcome, Classes):
        codes, levels = training.outcome.codes, training.outcome.levels
        if absent := [levels[k] for k in np.setdiff1d(codes, codes[train])]:
            raise ValueError(
                f"The leading rows that train_fraction takes have no {listing(absent)}. "
                "Shuffle the rows first."
            )
    if isinstance(training.outcome, Survival):
        status = training.outcome.status
        if any(len(part) and not status[part].any() for pair in partitions for part in pair):
            raise ValueError(
                "Some training or held-out rows have no events. Shuffle the rows before using "
                "train_fraction, or use fewer cv_folds."
            )
    return partitions


def by_round(name: str, values: Floats) -> pd.Series:
    return pd.Series(values, pd.RangeIndex(1, len(values) + 1, name="n_trees"), name=name)


def _cv_fitted(
    model: Model, link: Link, folds: list[tuple[Any, Floats, Trees]], n_rounds: int
) -> pd.Series | pd.DataFrame:
    """Each fold has its held-out rows, its starting score and its trees."""
    assert model.training is not None
    scores = np.full((model.n_obs, len(link.start)), np.nan)
    readout = Readout("link", model.response, link=link)
    for rows, start, trees in folds:
        own = replace(model, trees=first_trees(trees, n_rounds * len(start)))
        sums = Sums(own, model.training.x[rows], readout, ALL_ROWS).add(model.workers.quiet)
        scores[rows] = start + sums.totals[:, 0]
    if len(link.start) == 1:
        return pd.Series(scores[:, 0], model.index, name="cv_fitted")
    return pd.DataFrame(scores, model.index, pd.Index(model.class_levels)[link.present])


def fit_boosted(training: Training, settings: BoostSettings, workers: Workers) -> dict[str, Any]:
    """Give the fields of a `GradientBoosting`, whose `trees` are then still to be chosen."""
    try:
        return _run(training, settings, workers)
    except DivergedError:
        if settings.distribution not in ("bernoulli", "multinomial"):
            raise
    # A leaf of near-certain rows, one of them wrong, has no curvature and so a huge step.
    return _run(training, replace(settings, longest_step=_SAFE_STEP), workers)


def _run(training: Training, settings: BoostSettings, workers: Workers) -> dict[str, Any]:
    settings = _fit_to_data(settings, training)
    partitions, runs = _partitions(settings, training), []
    folds: list[tuple[Any, Floats, Trees]] = []
    losses = np.zeros((len(partitions), settings.n_trees))

    def work(queue: Iterator[int]) -> Iterator[float]:
        for place in queue:
            helpers = Workers(max(workers.count // len(partitions), 1))
            run = BoostRun(training, settings, *partitions[place], helpers)
            yield from run.advance()
            losses[place] = run.held_out.deviance
            runs.extend([run] if place == 0 else [])
            folds.extend([(partitions[place][1], run.start, run.trees())] if place else [])

    workers.run("Boosting", work, range(len(partitions)), len(partitions) * settings.n_trees)
    [run], shared = runs, fields_from(training, workers)
    sizes = [len(rows) for _, rows in partitions]
    present, is_bagged = present_classes(training.outcome), settings.bag_fraction < 1
    cv_error = np.average(losses[1:], axis=0, weights=sizes[1:]) if settings.cv_folds else None
    event_times = shared["response"].event_times
    link = Link(settings.distribution, run.start, present, event_times, np.empty(0))
    best = 0 if cv_error is None else int(np.argmin(np.nan_to_num(cv_error, nan=np.inf))) + 1
    return {
        **shared,
        "settings": settings,
        "all_trees": run.trees(),
        "scale": link,
        "cv_fitted": _cv_fitted(Model(**shared), link, folds, best) if best else None,
        "train_error": by_round("train_error", run.train.deviance),
        "valid_error": by_round("valid_error", losses[0]) if sizes[0] else None,
        "cv_error": None if cv_error is None else by_round("cv_error", cv_error),
        "oobag_improve": by_round("oobag_improve", run.oob_gain) if is_bagged else None,
    }
