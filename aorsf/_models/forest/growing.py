"""Draw a random forest's bags, and grow its trees."""

from dataclasses import replace

import numpy as np

from aorsf._base.growing.axis import axis_workspaces, count_levels
from aorsf._base.growing.executors import Grown
from aorsf._base.growing.growth import (
    count_units,
    grow_forest,
    new_bagging,
    new_sample,
    sampling_units,
)
from aorsf._base.outcomes import OUTCOMES, REGRESSION
from aorsf._core.jit import Floats, Ints, Longs
from aorsf._core.tree.state import Bagging
from aorsf._core.tree.weighted_bags import draw_weighted_bag
from aorsf._design.design import ROUTE
from aorsf._design.ordering import order_rows
from aorsf._design.training import Training
from aorsf._models.forest.settings import ForestSettings
from aorsf._runtime.threads import Workers

# Left to chance, a heavy row would be in every bag and have no out-of-bag prediction.
_LEAST_LEFT_OUT = 0.2


def _capped_chances(weights: Floats, n_draws: int) -> Floats:
    """Chances in proportion to the weights, none above 1, that add up to `n_draws`."""
    if n_draws >= len(weights):
        return np.ones(len(weights))
    falling = np.sort(weights)[::-1]
    scales = (n_draws - np.arange(len(weights))) / falling[::-1].cumsum()[::-1]
    return np.minimum(weights * scales[(scales * falling <= 1).argmax()], 1.0)


def draw_by_weight(bagging: Bagging, units: Ints, weights: Floats) -> Floats:
    """Turn weights into chances of being drawn; in leaves of one row or class they would cancel.

    Give what is left of each row's weight for the trees.
    """
    if weights.min() == weights.max():
        return weights
    by_unit = np.bincount(units, weights) / np.bincount(units)
    expected, relative, most = np.zeros(len(by_unit)), np.ones(len(by_unit)), 0.0
    for first, stop, n_draws in zip(
        bagging.first_unit, bagging.first_unit[1:], bagging.n_draws, strict=False
    ):
        own = by_unit[first:stop]
        draws = (
            own * n_draws / own.sum() if bagging.with_replacement else _capped_chances(own, n_draws)
        )
        if n_draws > 0:
            expected[first:stop], relative[first:stop] = draws, draws / draws.mean()
        if bagging.with_replacement or n_draws < len(own):
            most = max(most, draws.max())
    left_out = np.exp(-most) if bagging.with_replacement else 1 - most
    held_out = (_LEAST_LEFT_OUT - left_out) / (1 - left_out) if left_out < _LEAST_LEFT_OUT else 0.0
    bagging.update(draw_unevenly=draw_weighted_bag, expected=expected, held_out=held_out)
    return weights / relative[units]


def _bagging(settings: ForestSettings, training: Training, seeds: Longs) -> tuple[Ints, Bagging]:
    units, sizes = sampling_units(training), [count_units(training)]
    if settings.strata is not None:
        units = np.argsort(np.argsort(settings.strata, kind="stable")).astype(np.int32)[units]
        sizes = np.bincount(settings.strata).tolist()
    strata = list(zip(sizes, settings.sampsize, strict=True))
    return units, new_bagging(units, strata, settings.replace, seeds)


def grow_axis_trees(
    settings: ForestSettings, training: Training, ranks: Ints, seeds: Longs, workers: Workers
) -> Grown:
    kind, ordering = OUTCOMES[training.outcome.tree_type], order_rows(training.outcome)
    units, bagging = _bagging(settings, training, seeds)
    weights = draw_by_weight(bagging, units, settings.weights_of(training))
    workspace = axis_workspaces(
        kind,
        new_sample(replace(training, weights=weights), ordering, units),
        ranks if kind is REGRESSION else ranks.take(ordering.rows, axis=0),
        count_levels(training.design),
        bagging,
        replace(settings.rules(kind), routes_missing=training.na_action == ROUTE),
    )
    trees, _ = grow_forest(workspace, len(seeds), len(training.x), workers)
    return Grown(trees, bagging.in_bag, np.zeros(0, np.int64))
