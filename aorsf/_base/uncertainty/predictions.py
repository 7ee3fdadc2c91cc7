"""Lay predictions out in a long frame, with their intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of
from aorsf._base.predicting.medians import MEDIAN, survival_after, time_to_reach
from aorsf._base.predicting.query import Query
from aorsf._base.predicting.readout import Readout, choose_readout, readout_like, steps_reached
from aorsf._base.predicting.tally import predict_coded
from aorsf._base.uncertainty.halves import Statistic, sampling_spread, scale_of
from aorsf._base.uncertainty.noise import prediction_bounds
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._runtime.arguments import check_memory

_N_GAUGE_ROWS = 100


def _gauge(fit: Model) -> Statistic:
    """Predict fixed blends of training rows, so that no row's interval depends on its batch."""
    x, rng = training_of(fit, "An interval").x, np.random.default_rng(0)
    first, second = x[rng.integers(len(x), size=(2, _N_GAUGE_ROWS))]
    blends, readout = (
        np.where(rng.random(first.shape) < 0.5, first, second),
        choose_readout(fit, None),
    )
    scale = scale_of(readout.pred_type)
    return lambda part, _: scale.onto(
        predict_coded(part, blends, readout_like(readout, part), ALL_ROWS)
    )


def _confidence(
    fit: Model, query: Query, readout: Readout, values: Floats, level: float
) -> dict[str, Floats]:
    def predict(part: Model, mask: np.ndarray) -> Floats:
        # A part's curves stay flat after its own last row.
        part = replace(part, response=replace(part.response, last_time=fit.response.last_time))
        return query.for_part(mask).answer(part, readout_like(readout, part))

    spread = sampling_spread(fit, predict, scale_of(readout.pred_type), _gauge(fit))
    return spread.columns(values, level, readout.ceilings)


def _confidence_of_medians(
    fit: Model, query: Query, medians: Floats, level: float
) -> dict[str, Floats]:
    """Woodruff's method: find where the curve crosses the ends of its own interval at 0.5."""
    times = np.where(np.isnan(medians), fit.response.last_time, medians)

    def survival(part: Model, mask: np.ndarray) -> Floats:
        return survival_after(part, query.for_part(mask), steps_reached(part.response, times))

    spread = sampling_spread(fit, survival, scale_of("surv"), _gauge(fit))
    around = spread.columns(np.full(medians.shape, 0.5), level)
    early, late = (time_to_reach(fit, query, around[end]) for end in ("conf_high", "conf_low"))
    slope = (late - early)[:, None] / np.maximum(around["conf_high"] - around["conf_low"], 1e-300)
    return {
        "std_error": slope * spread.std_error,
        "conf_low": early[:, None],
        "conf_high": late[:, None],
    }


def with_intervals(
    fit: Model,
    query: Query,
    readout: Readout,
    values: Floats,
    conf_level: float | None,
    pred_level: float | None,
) -> pd.DataFrame:
    """`values` is rows x columns, and each row's columns stay together."""
    check_memory(100 * values.size, "These intervals", "Ask for fewer rows or horizons at a time.")
    columns = {"value": values}
    if conf_level is not None and readout.pred_type == MEDIAN:
        columns |= _confidence_of_medians(fit, query, values, conf_level)
    elif conf_level is not None:
        columns |= _confidence(fit, query, readout, values, conf_level)
    if pred_level is not None:
        columns |= prediction_bounds(fit, query, values[:, 0], pred_level)
    index, width = query.index, values.shape[1]
    labels = readout.output_column(np.tile(np.arange(width), len(index)))
    numbers = {name: query.restore_missing(one).ravel() for name, one in columns.items()}
    result = pd.DataFrame(labels | numbers, index.repeat(width))
    return result.rename_axis(columns=readout.pred_type)
