"""What prediction has to know of the training outcome."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.outcomes import OUTCOMES, OutcomeKind
from aorsf._core.jit import Floats
from aorsf._core.tree.leaves import SAME_LOSS
from aorsf._design import Classes, Survival, Training, level_position
from aorsf._scoring.calibration import Calibration

# While rows are still to enter, the whole sample's risk set counts as at least this large.
_THIN = 10.0


@dataclass(frozen=True)
class Response:
    tree_type: str
    classes: pd.CategoricalDtype | None = None
    n_seen_classes: int = 0  # Those that have rows.
    cutoff: Floats | None = None  # A class is predicted by its votes over this.
    loss: Floats | None = None  # True classes x predicted ones; a leaf votes for the cheapest.
    n_events: int = 0
    event_times: Floats = field(default_factory=lambda: np.empty(0))
    default_horizon: float = 0.0
    last_time: float = 0.0
    n_subjects: int | None = None  # Where rows were grouped.
    causes: tuple[Any, ...] = ()  # Of competing risks.
    events_by_cause: tuple[int, ...] = ()
    cause: int = 0  # The one that is predicted.
    baseline: Floats | None = None  # Survival; see `Sample`.
    has_entry: bool = False  # Whether any row enters after the first event.
    n_dropped: int = 0  # Rows with a missing value or no weight.
    n_imputed: int = 0
    n_repeats: int = 0
    calibration: Calibration | None = None  # Of "prob" or "mean", once the trees are averaged.

    @classmethod
    def of(cls, training: Training) -> Response:
        outcome, subjects = training.outcome, training.subjects
        kept = training.source.kept
        response = cls(
            outcome.tree_type,
            n_subjects=subjects and len(subjects.labels),
            n_dropped=training.n_withheld + (0 if kept is None else int((~kept).sum())),
            n_imputed=training.n_imputed,
            n_repeats=training.n_repeats,
        )
        if isinstance(outcome, Classes):
            classes = pd.CategoricalDtype(outcome.levels, outcome.ordered)
            n_seen = int(np.count_nonzero(np.bincount(outcome.codes)))
            return replace(response, classes=classes, n_seen_classes=n_seen)
        if not isinstance(outcome, Survival):
            return response
        follow_up = outcome.time
        if subjects is not None and outcome.entry is not None:
            follow_up = pd.Series(follow_up).groupby(subjects.codes).max().to_numpy()
        deaths, times = np.sort(outcome.time[outcome.status > 0]), np.sort(follow_up)
        event_times = deaths[np.diff(deaths, prepend=-1.0) > 0]
        return replace(
            response,
            n_events=len(deaths),
            event_times=event_times,
            default_horizon=default_horizon(times, event_times),
            last_time=float(times[-1]),
            causes=outcome.causes,
            events_by_cause=tuple(np.bincount(outcome.status, minlength=2)[1:].tolist()),
            baseline=_sample_hazards(outcome, training.weights, event_times),
            has_entry=outcome.entry is not None and bool((outcome.entry.max() >= deaths[:1]).any()),
        )

    @property
    def kind(self) -> OutcomeKind:
        return OUTCOMES[self.tree_type]

    @property
    def is_ordinary(self) -> bool:
        """Whether there is one kind of event, and every row is at risk for the first."""
        return not self.causes and not self.has_entry

    @property
    def row_facts(self) -> dict[str, str]:
        """What a printout says of rows that were not used as they came."""
        counts = {
            "Rows dropped": self.n_dropped,
            "Rows with imputed values": self.n_imputed,
            "Copies of other rows": self.n_repeats,
        }
        remarks = {"Copies of other rows": " (they flatter the scores)"}
        return {name: f"{n}{remarks.get(name, '')}" for name, n in counts.items() if n}

    def for_cause(self, cause: Any) -> Response:
        if cause is None:
            return self
        if not self.causes:
            raise ValueError(
                "cause is for competing risks: Surv(time, event, censored=0) with several causes."
            )
        return replace(self, cause=level_position("cause", cause, self.causes))


def cheapest_class(shares: Floats, loss: Floats | None) -> np.ndarray:
    """Give each row's first class with the least expected loss; by default its commonest."""
    if loss is None:
        return shares.argmax(axis=1)
    costs = shares @ loss
    return (costs <= SAME_LOSS * costs.min(axis=1, keepdims=True)).argmax(axis=1)


def default_horizon(times: Floats, event_times: Floats) -> float:
    """The median of the sorted times, or the first after it at which anyone has a risk."""
    median = float(times[(len(times) - 1) // 2] + times[len(times) // 2]) / 2
    first_positive = times[(times > 0).argmax()]
    return float(max(median, first_positive, event_times[0] if len(event_times) else 0.0))


def _sample_hazards(outcome: Survival, weights: Floats, event_times: Floats) -> Floats:
    weights, size = weights / weights.mean(), len(event_times) + 1

    def reach_and_weight_beyond(times: Floats) -> tuple[np.ndarray, Floats]:
        reach = np.searchsorted(event_times, times, "right")
        return reach, np.bincount(reach, weights, size)[::-1].cumsum()[::-1]

    stops, at_risk = reach_and_weight_beyond(outcome.time)
    if outcome.entry is not None:
        _, entering = reach_and_weight_beyond(outcome.entry)
        at_risk = np.maximum(at_risk - entering, np.where(entering > 0, _THIN, 1e-300))
    causes = range(1, max(len(outcome.causes), 1) + 1)
    deaths = [np.bincount(stops, weights * (outcome.status == cause), size) for cause in causes]
    return np.cumsum(deaths / at_risk, axis=1)
