"""Fit an oblique forest again, to some of its rows."""

from dataclasses import replace

import numpy as np

from aorsf._base.folds import some_rows
from aorsf._base.model import fields_from
from aorsf._design import Training
from aorsf._models.oblique.growing import grow
from aorsf._models.oblique.tuning import search_again
from aorsf._runtime.threads import Workers
lazy from aorsf._models.oblique.model import ObliqueForest


def refit(
    fit: ObliqueForest, training: Training, rows: np.ndarray, workers: Workers
) -> ObliqueForest:
    shared = fields_from(some_rows(training, rows), workers)
    shared["horizons"] = fit.horizons
    shared["response"] = replace(shared["response"], cause=fit.response.cause)
    untrained = replace(fit, **shared)
    settings = fit.settings if fit.tuning is None else search_again(fit, untrained)
    mtry = min(settings.mtry, training.x.shape[1])
    return grow(replace(untrained, settings=replace(settings, mtry=mtry, oobag_pred_type="none")))
