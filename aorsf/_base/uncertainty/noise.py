"""Conformal prediction intervals, from held-out residuals over their local size."""

import math
from dataclasses import replace

import numpy as np

from aorsf._base.folds import refit_to, some_rows, usual_folds
from aorsf._base.growing.axis import AxisRules, axis_workspaces, count_levels, rank_columns
from aorsf._base.growing.growth import (
    count_units,
    grow_forest,
    new_bagging,
    new_sample,
    sampling_units,
    seed_each_tree,
)
from aorsf._base.model import Model, fields_from, training_of
from aorsf._base.outcomes import REGRESSION
from aorsf._base.predicting.query import Query
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import predict_coded
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._design import Numeric, Training
from aorsf._design.ordering import order_rows
from aorsf._design.refilling import refilled
from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers

_N_TREES = 200
_LEAST_SIZE = 0.05  # Of the mean residual, so that no interval shrinks to nothing.


def _held_out_means(fit: Model, training: Training) -> Floats:
    readout = choose_readout(fit, "mean")
    if fit.has_fair_bags:
        return predict_coded(fit, training.x, readout, OUT_OF_BAG, training.offset)[:, 0]
    masks, means = usual_folds(training, fit.response.cause), np.empty(fit.n_obs)

    def predict_fold(mask: np.ndarray, workers: Workers) -> None:
        part = refit_to(fit, training, ~mask, workers)
        rows, own = some_rows(refilled(training, ~mask), mask), choose_readout(part, "mean")
        means[mask] = predict_coded(part, rows.x, own, ALL_ROWS, rows.offset)[:, 0]

    with Job("Refitting", len(masks), fit.workers) as job:
        job.each(predict_fold, masks)
    return means


def _grow_sizes(fit: Model, training: Training) -> Model:
    """Grow an axis forest with large leaves. The rows' last column is the prediction."""
    units, n_units, workers = sampling_units(training), count_units(training), fit.workers.quiet
    bagging = new_bagging(units, [(n_units, n_units // 2)], False, seed_each_tree(0, _N_TREES))
    least = max(math.isqrt(len(units)), 5)
    workspace = axis_workspaces(
        REGRESSION,
        new_sample(training, order_rows(training.outcome), units),
        rank_columns(training.x, workers),
        np.append(count_levels(fit.design), 0).astype(np.int32),
        bagging,
        AxisRules(-(-training.x.shape[1] // 2), leaf_min_rows=least, routes_missing=True),
    )
    trees, _ = grow_forest(workspace, _N_TREES, len(units), workers)
    return Model(**fields_from(training, workers), trees=trees, in_bag=bagging.in_bag)


def _upper_bound(scores: Floats, weights: Floats, level: float) -> float:
    """The new row counts as one more score, which could be the largest."""
    order = np.argsort(scores, kind="stable")
    reached = weights[order].cumsum() / (weights.sum() + weights.mean())
    return float(scores[order[min(int(np.searchsorted(reached, level - 1e-12)), len(order) - 1)]])


def prediction_bounds(fit: Model, query: Query, means: Floats, level: float) -> dict[str, Floats]:
    training, tail = training_of(fit, "A prediction interval"), (1 - level) / 2
    if fit.n_obs < (needed := math.ceil(1 / tail - 1e-9) - 1):
        raise ValueError(
            f"pred_level={level:g} needs at least {needed:,} training rows, not {fit.n_obs:,}."
        )
    held_out = _held_out_means(fit, training)
    assert isinstance(training.outcome, Numeric)
    residuals = np.nan_to_num(training.outcome.values - held_out)
    weights = training.weights * ~np.isnan(held_out)
    sizes = replace(
        training,
        x=np.column_stack([training.x, held_out]),
        outcome=replace(training.outcome, values=np.abs(residuals)),
        weights=np.maximum(weights, 1e-12 * training.weights),
    )
    forest = _grow_sizes(fit, sizes)
    floor = _LEAST_SIZE * np.average(np.abs(residuals), weights=weights) or 1.0
    readout = choose_readout(forest, "mean")
    scores = residuals / (floor + predict_coded(forest, sizes.x, readout, OUT_OF_BAG)[:, 0])
    x = np.column_stack([query.rows.x, means])
    size = floor + predict_coded(query.bagged(forest), x, readout, query.selection)[:, 0]
    below, above = (_upper_bound(sign * scores, weights, 1 - tail) for sign in (-1, 1))
    return {"pred_low": means - below * size, "pred_high": means + above * size}
