"""What is to be scored, and one model's predictions for that."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.estimate import Estimate
from aorsf._scoring.ties import Cells

RANK_METRICS = ("harrell_c", "uno_c", "auc")
INTEGRATED = ("integrated_brier", "integrated_ipa")


@dataclass(frozen=True, eq=False)
class Plan:
    metrics: tuple[str, ...]
    horizons: Floats = field(default_factory=lambda: np.empty(0))
    span: Floats = field(default_factory=lambda: np.empty(0))  # The times of the integrals.

    @property
    def times(self) -> Floats:
        return np.concatenate([self.horizons, self.span])


@dataclass(frozen=True, eq=False)
class Forecast:
    values: Floats  # Rows x a plan's times, the classes, or one mean. The span may be absent.
    scored_on: str
    classes: np.ndarray | None = None  # The predicted ones, where they are not the likeliest.
    cells: Cells | None = None
    only_ranks: bool = False

    def rows(self, rows: Any) -> Forecast:
        classes = None if self.classes is None else self.classes[rows]
        cells = self.cells and self.cells[rows]
        return replace(self, values=self.values[rows], classes=classes, cells=cells)

    def why_not(self, metric: str, plan: Plan) -> str:
        if self.only_ranks and metric not in RANK_METRICS:
            return "the model gives scores that rank the rows, and no probabilities"
        if metric in INTEGRATED and self.values.shape[1] < len(plan.times):
            return "the predictions are for one horizon"
        return ""


class Score(NamedTuple):
    metric: str
    estimate: Estimate
    horizon: float = np.nan
    class_: int = -1  # Where a metric is of one class against the rest.
