"""Turn weights into chances of being drawn. In leaves of one row or class they would cancel."""

import numpy as np

from aorsf._core.jit import Floats, Ints
from aorsf._core.state import Bagging
from aorsf._core.weighted_bags import draw_weighted_bag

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
    """Set the bags' chances, and give what is left of each row's weight for the trees."""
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
