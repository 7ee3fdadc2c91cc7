"""Take out what the covariates say of the treatment and of the outcome."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model
from aorsf._core.jit import Floats
from aorsf._design import Classes, Numeric, Survival
from aorsf._design.outcome import Effects
from aorsf._models.causal.censoring import uncensored
from aorsf._models.causal.nuisance import (
    OUTCOME_FOREST,
    PROPENSITY_FOREST,
    Study,
    predicted_mean,
    reads_treatment,
    unseen,
)
from aorsf._models.causal.treatment import RMST, Contrast
from aorsf._runtime.arguments import warn
from aorsf._validation import outsiders
from aorsf._validation.gathering import blaming
from aorsf._validation.held_out import HeldOut

_EDGE, _FLOOR = 0.05, 0.01


def describe_overlap(propensity: Floats) -> str:
    """Give nothing unless more than a twentieth of the rows lie near an edge."""
    if (share := (np.minimum(propensity, 1 - propensity) < _EDGE).mean()) <= 0.05:
        return ""
    return (
        f"Overlap is poor: {share:.0%} of the rows have a chance of treatment outside {_EDGE} to "
        f"{1 - _EDGE} (from {propensity.min():.3f} to {propensity.max():.3f})."
    )


def _propensity(study: Study, given: Any) -> Floats:
    if given is None:
        classes = Classes(study.is_treated.astype(np.int32), pd.Index([0, 1]))
        forest = study.grow(
            classes,
            PROPENSITY_FOREST,
        )
        chances = HeldOut.of(forest).predicted("prob")[:, 1]
    else:
        with blaming("w_hat"):
            if not outsiders.is_model(given):
                chances = study.numbers("w_hat", given)
            elif reads_treatment(given, study):
                raise ValueError("It uses the treatment as a predictor.")
            else:
                chances = predicted_mean(given, study, study.levels[1], 1.0 * study.is_treated)
            if not (chances.min() >= 0 and chances.max() <= 1):
                raise ValueError(
                    f"It must give chances, not {chances.min():g} to {chances.max():g}."
                )
            if chances[study.is_treated].mean() < chances[~study.is_treated].mean() - 0.05:
                raise ValueError(
                    f"It must give the chance of {study.levels[1]!r}, the treated level."
                )
    if (
        (np.minimum(chances, 1 - chances) < 2 * _FLOOR).mean()
        > 0.5
        > abs(2 * chances.mean() - 1) - 0.4
    ):
        raise ValueError(
            f"{describe_overlap(chances)} The covariates all but decide the treatment, so there is "
            "nobody to compare with. Drop any covariate that records the treatment or follows "
            "from it, or keep the rows that could have had either."
        )
    if poor := describe_overlap(chances):
        warn(
            f"{poor} Their effects are extrapolated. "
            'Average with target_sample="overlap", or drop them.'
        )
    return chances.clip(_FLOOR, 1 - _FLOOR)


def _survival_mean(model: Any, study: Study, contrast: Contrast, arm: int | None) -> Floats:
    if not (isinstance(model, Model) and model.kind.has_events):
        raise TypeError(f"It must be one of aorsf's survival models, or the {contrast.quantity}.")
    kind = "time" if contrast.target == RMST else "surv"
    frame, edited = (
        study.table.frame.iloc[study.kept],
        None if arm is None else study.with_treatment(arm),
    )
    return unseen(model, frame, edited, lambda held: held.predicted(kind, contrast.horizon))[:, 0]


def _expected(
    study: Study, contrast: Contrast, y: Floats, propensity: Floats, given: Any
) -> Floats:
    """Give each row's mean outcome, not knowing its treatment."""
    if given is None:
        forest = study.grow(
            Numeric(y),
            OUTCOME_FOREST,
        )
        return HeldOut.of(forest).predicted("mean")[:, 0]
    with blaming("y_hat"):
        if not outsiders.is_model(given):
            return study.numbers("y_hat", given)
        outcome = study.training.outcome
        label = outcome.levels[outcome.codes.max()] if isinstance(outcome, Classes) else None
        mean = partial(predicted_mean, given, study, label, y)
        if isinstance(outcome, Survival):
            mean = partial(_survival_mean, given, study, contrast)
        if not reads_treatment(given, study):
            return mean(None)
        return propensity * mean(1) + (1 - propensity) * mean(0)


def effects_of(study: Study, contrast: Contrast, w_hat: Any, y_hat: Any, c_hat: Any) -> Effects:
    outcome, propensity = study.training.outcome, _propensity(study, w_hat)
    if isinstance(outcome, Survival):
        y = uncensored(study, contrast, c_hat)
    elif c_hat is not None:
        raise ValueError("c_hat is for an outcome written as Surv(time, status).")
    else:
        y = (
            1.0 * (outcome.codes == outcome.codes.max())
            if isinstance(outcome, Classes)
            else outcome.values
        )
    residuals = y - _expected(study, contrast, y, propensity, y_hat)
    own = residuals / (study.is_treated - propensity)
    return Effects(own, outcome.name, is_treated=study.is_treated, propensity=propensity)
