"""Cross-validation folds, and subsets of the training rows."""

from dataclasses import replace

import numpy as np

from aorsf._design import Classes, Outcome, Subjects, Survival, Training, outcome_rows


def assign_folds(
    n_rows: int, n_folds: int, seed: int, outcome: Outcome | None = None
) -> np.ndarray:
    """Deal the rows into folds at random; given an outcome, spread its values evenly."""
    shuffled = np.random.default_rng(seed % 2**64).permutation(n_rows)
    if isinstance(outcome, Classes):
        strata = outcome.codes
    elif isinstance(outcome, Survival):
        strata = outcome.status
    elif outcome is not None:
        strata = np.argsort(np.argsort(outcome.values, kind="stable")) // n_folds
    else:
        strata = np.zeros(n_rows, int)
    folds = np.empty(n_rows, int)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(n_rows) % n_folds
    return folds


def assign_training_folds(training: Training, n_folds: int, seed: int) -> np.ndarray:
    """Keep each subject in one fold. Its stratum is that of its last row."""
    if training.subjects is None:
        return assign_folds(len(training.x), n_folds, seed, training.outcome)
    codes, labels = training.subjects
    last_rows = np.empty(len(labels), int)
    last_rows[codes] = np.arange(len(codes))
    return assign_folds(len(labels), n_folds, seed, outcome_rows(training.outcome, last_rows))[
        codes
    ]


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
    )
