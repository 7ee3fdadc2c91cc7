"""When each row's survival curve first reaches a level, without holding the whole curve."""

import numpy as np

from aorsf._base.model import Model
from aorsf._base.predicting.query import Query
from aorsf._base.predicting.readout import Readout, choose_readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats

MEDIAN = "median"
_PROBES = np.arange(1, 16) / 16
_ROUNDING = 1e-12


def survival_after(fit: Model, query: Query, steps: np.ndarray) -> Floats:
    """`steps` has, for each row, rising counts of event times."""
    if link := fit.link():
        ratios = query.answer(fit, choose_readout(fit, "response"))
        return np.exp(-ratios * link.baseline[steps])
    readout = Readout("surv", fit.response, steps=np.zeros(steps.shape[1], np.int32))
    sums = Sums(query.bagged(fit), query.rows.x, readout, query.selection, own_steps=steps)
    return sums.add(fit.workers.quiet).values()


def time_to_reach(fit: Model, query: Query, levels: Floats | float) -> Floats:
    """Give NaN where the curve stays above the row's level."""
    times, n_rows = fit.response.event_times, len(query.rows.x)
    above, reached = np.zeros((n_rows, 1), int), np.full((n_rows, 1), len(times) + 1)
    while (reached - above > 1).any():
        steps = (above + (reached - above) * _PROBES).astype(np.int32)
        survival = survival_after(fit, query, steps)
        is_down = (survival <= np.reshape(levels, (-1, 1)) + _ROUNDING) & (steps > above)
        above = np.where(is_down, above, steps).max(axis=1, keepdims=True)
        reached = np.where(is_down, steps, reached).min(axis=1, keepdims=True)
    return np.append(times, np.nan)[reached[:, 0] - 1]
