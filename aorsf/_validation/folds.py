"""Cross-validation folds, and subsets of the training rows."""

from dataclasses import replace

import numpy as np

from aorsf._base.growing.growth import sampling_units
from aorsf._design import Classes, Outcome, Subjects, Survival, Training, outcome_rows


def assign_folds(
    n_rows: int, n_folds: int, seed: int, outcome: Outcome | None = None, by_time: bool = False
) -> np.ndarray:
    """Deal the rows into folds at random; given an outcome, spread its values evenly."""
    shuffled = np.random.default_rng(seed % 2**64).permutation(n_rows)
    if isinstance(outcome, Classes):
        strata = outcome.codes
    elif isinstance(outcome, Survival) and by_time:
        order = shuffled[np.lexsort((outcome.time[shuffled], outcome.status[shuffled]))]
        strata = np.argsort(order) // n_folds * (outcome.status.max() + 1) + outcome.status
    elif isinstance(outcome, Survival):
        strata = outcome.status
    elif outcome is not None:
        strata = np.argsort(np.argsort(outcome.values, kind="stable")) // n_folds
    else:
        strata = np.zeros(n_rows, int)
    folds = np.empty(n_rows, int)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(n_rows) % n_folds
    return folds


def assign_subject_folds(
    outcome: Outcome, subjects: np.ndarray, n_folds: int, seed: int, by_time: bool = False
) -> np.ndarray:
    """Keep each subject in one fold. Its stratum is that of its last row."""
    last_rows = np.empty(subjects.max() + 1, int)
    last_rows[subjects] = np.arange(len(subjects))
    outcomes = outcome_rows(outcome, last_rows)
    return assign_folds(len(last_rows), n_folds, seed, outcomes, by_time)[subjects]


def assign_training_folds(training: Training, n_folds: int, seed: int) -> np.ndarray:
    return assign_subject_folds(training.outcome, sampling_units(training), n_folds, seed)


def some_rows(training: Training, rows: np.ndarray) -> Training:
    """Take rows for growing and scoring. The result's `frame` no longer applies."""
    subjects = training.subjects
    if subjects is not None:
        kept, codes = np.unique(subjects.codes[rows], return_inverse=True)
        subjects = Subjects(codes.astype(np.int32), subjects.labels[kept])
    return replace(
        training,
        subjects=subjects,
        x=training.x[rows],
        outcome=outcome_rows(training.outcome, rows),
        weights=training.weights[rows],
        index=training.index[rows],
        offset=None if training.offset is None else training.offset[rows],
    )
