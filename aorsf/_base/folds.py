"""Cross-validation folds, and refits to some of the training rows."""

from dataclasses import replace

import numpy as np

from aorsf._base.growing.growth import count_units, sampling_units
from aorsf._base.model import Model
from aorsf._design import Classes, Outcome, Subjects, Survival, Training, outcome_rows
from aorsf._design.refilling import refilled
from aorsf._runtime.threads import Workers

N_FOLDS = 10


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
        n_imputed=0,
        rough_gaps=None,
        x=training.x[rows],
        outcome=outcome_rows(training.outcome, rows),
        weights=training.weights[rows],
        index=training.index[rows],
        offset=None if training.offset is None else training.offset[rows],
    )


def can_be_fitted(outcome: Outcome, rows: np.ndarray, cause: int) -> bool:
    """Whether the rows have an event of the cause, or more than one value of the outcome."""
    if isinstance(outcome, Survival):
        return bool((outcome.status[rows] == cause + 1).any())
    return bool(np.ptp((outcome.codes if isinstance(outcome, Classes) else outcome.values)[rows]))


def usual_folds(training: Training, cause: int) -> list[np.ndarray]:
    """Give the masks that stand in for bags, in a model that has none."""
    count = min(N_FOLDS, count_units(training))
    masks = list(assign_training_folds(training, count, 0) == np.arange(count)[:, None])
    if not all(can_be_fitted(training.outcome, ~mask, cause) for mask in masks):
        raise ValueError("Cross-validation needs the rare outcome in at least two subjects.")
    return masks


def refit_to(
    fit: Model,
    training: Training,
    rows: np.ndarray,
    workers: Workers,
    columns: np.ndarray | None = None,
) -> Model:
    """Fit a model to the rows of a mask, which alone decide what fills a gap.

    With no `columns` left, they all stay and are constant.
    """
    training = refilled(training, rows)
    if columns is not None and len(columns):
        design = training.design.of_columns(columns)
        training = replace(training, design=design, x=training.x.take(columns, axis=1))
    elif columns is not None:
        training = replace(training, x=np.zeros_like(training.x))
    model = fit.refit(training, rows, workers)
    model.response = replace(model.response, cause=fit.response.cause)
    return model
