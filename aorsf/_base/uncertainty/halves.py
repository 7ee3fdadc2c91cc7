"""The sampling variance of anything that a model says, from refits to disjoint parts of its rows.

Two disjoint halves are independent samples, so they show the variance at half the size. An average
over all the rows has half that variance at the full size, and a leaf of five rows has all of it.
Quarters show where between those the model lies.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from aorsf._base.folds import can_be_fitted, refit_to
from aorsf._base.growing.growth import count_units, sampling_units
from aorsf._base.model import Model, training_of
from aorsf._core.jit import Floats
from aorsf._design import Training
from aorsf._runtime.job import Job
from aorsf._runtime.threads import batches

_N_HALVINGS, _N_QUARTERINGS = 30, 10
_LEAST_SUBJECTS = 40
_MOST_TRIES = 50
# Takes a refitted model, and the mask of the training rows that it was fitted to.
type Statistic = Callable[[Model, np.ndarray], Floats]


class Scale(NamedTuple):
    """One on which the variance hardly depends on the value."""

    onto: Callable[[Floats], Floats] = np.asarray
    back: Callable[[Floats], Floats] = np.asarray


_ANGLES = Scale(
    lambda shares: np.arcsin(np.sqrt(shares.clip(0, 1))),
    lambda angles: np.sin(angles.clip(0, np.pi / 2)) ** 2,
)
_ROOTS = Scale(lambda amounts: np.sqrt(amounts.clip(0)), lambda roots: roots.clip(0) ** 2)
_SCALES = dict.fromkeys(("risk", "surv", "prob", "vote"), _ANGLES) | dict.fromkeys(
    ("chf", "mort", "risk_sum", "time"), _ROOTS
)


def scale_of(pred_type: str) -> Scale:
    return _SCALES.get(pred_type, Scale())


class Spread(NamedTuple):
    std_error: Floats
    scaled_error: Floats  # On the scale.
    scale: Scale

    def columns(self, values: Floats, conf_level: float, most: Any = np.inf) -> dict[str, Floats]:
        margin = stdtrit(_N_HALVINGS, (1 + conf_level) / 2) * self.scaled_error
        low, high = (self.scale.back(self.scale.onto(values) + m) for m in (-margin, margin))
        return {
            "std_error": self.std_error,
            "conf_low": np.minimum(low, values),
            "conf_high": np.maximum(np.minimum(high, most), values),
        }


def _partition(fit: Model, training: Training, n_parts: int, seed: int) -> list[np.ndarray]:
    """Stratifying would hide how the outcome's own mean varies."""
    rng, units = np.random.default_rng(seed), sampling_units(training)
    for _ in range(_MOST_TRIES):
        parts = (rng.permutation(count_units(training)) % n_parts)[units]
        masks = [parts == part for part in range(n_parts)]
        if all(can_be_fitted(training.outcome, mask, fit.response.cause) for mask in masks):
            return masks
    raise ValueError(
        "An interval comes from refitting to quarters of the subjects, and there are too few "
        "events, or rows of the rarer outcome, for each quarter to have some."
    )


def _variance(values: Floats) -> Floats:
    """Give the sum of squares over the first axis and its degrees of freedom, without NaN."""
    is_known = np.isfinite(values).all(axis=0)
    squares = np.where(is_known, values, 0.0).var(axis=0) * len(values)
    return np.array([squares, is_known * (len(values) - 1)])


def _pooled(sums: Floats) -> Floats:
    return sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


def sampling_spread(
    fit: Model, statistic: Statistic, scale: Scale, gauge: Statistic | None = None
) -> Spread:
    """`gauge` is what tells how the variance falls with size; by default the statistic itself."""
    training, settled = training_of(fit, "An interval"), fit.settled()
    if count_units(training) < _LEAST_SUBJECTS:
        raise ValueError(
            f"An interval comes from refitting to quarters of the subjects, which needs at least "
            f"{_LEAST_SUBJECTS} of them, not {count_units(training)}."
        )

    def vary(job: Job, first: int, place: int, n_threads: int) -> dict[str, Floats]:
        is_halving, found, gauged = first + place < _N_HALVINGS, [], []
        for mask in _partition(fit, training, 2 if is_halving else 4, first + place):
            part = refit_to(settled, training, mask, job.part(0.0, n_threads))
            if is_halving or gauge is None:
                found.append(statistic(part, mask))
            gauged.append(scale.onto(found[-1]) if gauge is None else gauge(part, mask))
        job.advance(1)
        if not is_halving:
            return {"quarters": _variance(np.array(gauged))}
        measured = {"plain": found, "scaled": scale.onto(np.array(found)), "halves": gauged}
        return {name: _variance(np.array(values)) for name, values in measured.items()}

    sums: dict[str, Floats] = {}
    with Job("Refitting", count := _N_HALVINGS + _N_QUARTERINGS, fit.workers) as job:
        for some in batches(0, count, max(10, fit.workers.count)):
            for result in job.map(partial(vary, job, some.start), len(some)):
                sums |= {name: sums.get(name, 0.0) + one for name, one in result.items()}
    of_halves, of_quarters = (np.nansum(_pooled(sums[name])) for name in ("halves", "quarters"))
    fall = np.clip(of_halves / of_quarters, 0.5, 1.0) if of_quarters > 0 else 1.0
    plain, scaled = (np.sqrt(fall * _pooled(sums[name])) for name in ("plain", "scaled"))
    return Spread(plain, scaled, scale)
