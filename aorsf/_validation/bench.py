"""One model's unseen rows, on which to measure what a change to it loses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aorsf._base.folds import usual_folds
from aorsf._base.model import Model, training_of
from aorsf._base.predicting.recognition import APPARENT, LEFT_OUT
from aorsf._runtime.arguments import choice
from aorsf._runtime.job import Job
from aorsf._scoring.estimate import Estimate
from aorsf._scoring.forecast import INTEGRATED, Forecast, Plan
from aorsf._scoring.intervals import Sampling
from aorsf._scoring.scorer import LOSSES
from aorsf._validation.cohort import Cohort
from aorsf._validation.cross_validation import pooled
from aorsf._validation.gathering import hold_new_rows
from aorsf._validation.held_out import HeldOut
from aorsf._validation.reading import cohort_of, read_horizons
from aorsf._validation.refitting import refit_without


def _plan(fit: Model, cohort: Cohort, metric: Any, pred_horizon: Any) -> Plan:
    if metric is None and cohort.follows_paths:
        metric = "harrell_c"
    elif metric is None and fit.kind.has_events:
        is_at_one = pred_horizon is not None and np.size(pred_horizon) == 1
        metric = "brier" if is_at_one else "integrated_brier"
    elif metric is None:
        metric = "brier" if fit.kind.has_classes else "r_squared"
    choice("metric", metric, fit.kind.scorer.metrics, f" for {fit.tree_type}")
    horizons = read_horizons(pred_horizon, fit, cohort)
    if metric not in INTEGRATED and np.size(pred_horizon) > 1:
        raise ValueError(f"{metric!r} is scored at one pred_horizon; give one at a time.")
    return cohort.plan(metric, horizons if metric in INTEGRATED else horizons[:1], "metric")


@dataclass(frozen=True, eq=False)
class Bench:
    """New rows, a forest's out-of-bag rows, or else the folds of a cross-validation."""

    masks: list[np.ndarray]
    parts: list[HeldOut]  # The rows of each mask, and the model that predicts them.
    kept: np.ndarray  # The rows that have a prediction.
    cohort: Cohort  # Of those.
    plan: Plan
    is_own: bool  # Whether the rows also trained the models.

    @classmethod
    def of(cls, fit: Model, new_data: Any, metric: Any, pred_horizon: Any) -> Bench:
        if new_data is not None:
            cohort, held = hold_new_rows(fit, new_data)
        else:
            cohort = cohort_of(training_of(fit, "Importance without new_data"))
        cohort = replace(cohort.with_classes(), cause=fit.response.cause)
        plan, everyone = _plan(fit, cohort, metric, pred_horizon), np.ones(len(cohort.index), bool)
        if new_data is None and not fit.has_fair_bags:
            masks = usual_folds(training_of(fit, "Refitting"), cohort.cause)
            with Job("Refitting", len(masks), fit.workers) as job:
                parts = job.each(lambda mask, workers: refit_without(fit, mask, workers), masks)
            return cls(masks, parts, everyone, cohort, plan, True)
        held = HeldOut.of(fit) if new_data is None else held
        if APPARENT in held.scored_on:
            raise ValueError(
                "new_data holds rows that this model was fitted to, on which even noise looks "
                "important. Leave new_data out, to cross-validate, or pass new rows alone."
            )
        kept = held.has_prediction
        return cls([everyone], [held], kept, cohort.rows(kept), plan, LEFT_OUT in held.scored_on)

    @property
    def metric(self) -> str:
        return self.plan.metrics[0]

    def loss(self, forecasts: Sequence[Forecast]) -> Estimate:
        """Score a forecast for each mask, so that higher is worse."""
        whole = forecasts[0] if len(forecasts) == 1 else pooled(list(forecasts), self.masks)
        (score,) = self.cohort.scorer.scores(self.plan, whole.rows(self.kept))
        if np.isnan(score.estimate.value):
            raise ValueError(f"These rows cannot tell {self.metric!r}: {score.estimate.why}.")
        return score.estimate * (1.0 if self.metric in LOSSES else -1.0)

    def own_loss(self) -> Estimate:
        return self.loss([part.forecast(self.plan) for part in self.parts])

    def sampling(self, conf_level: float) -> Sampling:
        return Sampling(len(self.cohort.index), self.cohort.subjects, conf_level)

    def widened(self, loss: Estimate, overlap: float) -> Estimate:
        """A training row acts twice: as it is scored, and through the others' predictions."""
        return Estimate(loss.value, loss.influence * (overlap**0.5 if self.is_own else 1.0))
