"""Cross-validation folds, and subsets of the training rows."""

from dataclasses import replace

import numpy as np

from aorsf._design import Classes, Outcome, Survival, Training, outcome_rows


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


def some_rows(training: Training, rows: np.ndarray) -> Training:
    """Take rows for growing and scoring. The result's `frame` no longer applies."""
    return replace(
        training,
        x=training.x[rows],
        outcome=outcome_rows(training.outcome, rows),
        weights=training.weights[rows],
        index=training.index[rows],
    )
