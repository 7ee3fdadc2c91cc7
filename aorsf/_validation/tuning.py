"""Search a model's settings by their held-out score."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of
from aorsf._design import Training
from aorsf._runtime.arguments import choice
from aorsf._runtime.threads import Workers
from aorsf._scoring.agreement import CALIBRATION_METRICS
from aorsf._validation.bench import Bench
from aorsf._validation.held_out import follows_paths
from aorsf._validation.reading import cohort_of

OWN_LOSS = "deviance"


def read_grid(grid: Any, searchable: tuple[str, ...]) -> list[dict[str, Any]]:
    if isinstance(grid, pd.DataFrame):
        candidates = grid.to_dict("records")
    elif isinstance(grid, Mapping):
        values = [one if pd.api.types.is_list_like(one) else [one] for one in grid.values()]
        candidates = [dict(zip(grid, chosen, strict=True)) for chosen in product(*values)]
    else:
        raise TypeError(f"grid must be a dict of lists or a data frame, not {type(grid).__name__}.")
    if not candidates or not candidates[0]:
        raise ValueError("grid is empty; give each setting at least one value.")
    for name in candidates[0]:
        choice("A setting in grid", name, searchable)
    return candidates


def tuning_metric(fit: Model, metric: str | None) -> str:
    if metric is None and fit.aims_at_quantile:  # The usual scores would reward the mean.
        return OWN_LOSS
    if metric is None:
        metric = "harrell_c" if follows_paths(fit) else fit.kind.scorer.tuning_metric
    if metric in CALIBRATION_METRICS:
        raise ValueError(f"A model that ignores its predictors can have a perfect {metric!r}.")
    cohort_of(training_of(fit, "orsf_tune()")).plan([metric], np.ones(1), "metric")
    return metric


def held_out_loss(fit: Model, metric: str) -> float:
    if metric == OWN_LOSS:
        return fit.cross_validated_loss()
    return Bench.of(replace(fit, workers=fit.workers.quiet), None, metric, None).own_loss().value


def retuned[SomeModel: Model](
    fit: SomeModel, training: Training, rows: np.ndarray, workers: Workers
) -> SomeModel:
    """View a model with the settings that its search chooses on the rows of a mask."""
    tuning, plain = fit.tuning, replace(fit, tuning=None)
    if tuning is None or len(tuning.candidates) < 2:
        return plain
    views = [plain.with_settings(changes) for changes in tuning.candidates]
    losses = [held_out_loss(view.refit(training, rows, workers), tuning.metric) for view in views]
    return views[int(np.argmin(losses))]
