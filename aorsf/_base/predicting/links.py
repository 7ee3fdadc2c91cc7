"""Turn a boosted model's summed leaves into each kind of prediction."""

from dataclasses import dataclass

import numpy as np

from aorsf._core.jit import Floats, Ints

LINK_TYPES = ("link", "response")
_CELLS = 1 << 22


def _expit(score: Floats) -> Floats:
    return np.exp(-np.logaddexp(0.0, -score))


def _summed_survival(risk: Floats, baseline: Floats, spans: Floats | float) -> Floats:
    parts = np.array_split(risk.reshape(-1, 1), risk.size * len(baseline) // _CELLS + 1)
    sums = [(np.exp(-part * baseline) * spans).sum(axis=1) for part in parts]
    return np.concatenate(sums).reshape(risk.shape)


@dataclass(frozen=True)
class Link:
    distribution: str
    start: Floats  # F before any tree, for each output.
    present: np.ndarray  # For each declared class, whether it has rows.
    event_times: Floats
    baseline: Floats  # Cox: the cumulative hazard at F = 0, after 0, 1, 2, ... event times.

    @property
    def is_identity(self) -> bool:
        return self.distribution == "gaussian"

    def apply(self, pred_type: str, sums: Floats, steps: Ints | None) -> Floats:
        """Outputs run along the last axis."""
        score = self.start + sums
        if pred_type == "link":
            return self._all_classes(score, -np.inf) if len(self.start) > 1 else score
        if pred_type in ("prob", "class", "vote"):
            return self._probabilities(score)
        if pred_type in ("mean", "response"):
            return self._response(score)
        return self._survival(pred_type, np.exp(score), steps)

    def restricted_means(self, sums: Floats, ends: Floats) -> Floats:
        ratios, times = np.exp(self.start + sums), np.append(self.event_times, np.inf)
        spans = (np.diff(np.minimum(times, end), prepend=0) for end in ends)
        return np.concatenate([_summed_survival(ratios, self.baseline, s) for s in spans], axis=-1)

    def _all_classes(self, values: Floats, absent: float) -> Floats:
        result = np.full((*values.shape[:-1], len(self.present)), absent)
        result[..., self.present] = values
        return result

    def _response(self, score: Floats) -> Floats:
        if self.distribution == "multinomial":
            return self._probabilities(score)
        if self.distribution in ("bernoulli", "adaboost"):
            return _expit(score if self.distribution == "bernoulli" else 2.0 * score)
        return np.exp(score) if self.distribution in ("poisson", "coxph") else score

    def _probabilities(self, score: Floats) -> Floats:
        if self.distribution == "multinomial":
            odds = np.exp(score - score.max(axis=-1, keepdims=True))
            return self._all_classes(odds / odds.sum(axis=-1, keepdims=True), 0.0)
        is_hinge = self.distribution == "huberized"
        second = (np.clip(score, -1, 1) + 1) / 2 if is_hinge else self._response(score)
        return self._all_classes(np.concatenate([1 - second, second], axis=-1), 0.0)

    def _survival(self, pred_type: str, risk: Floats, steps: Ints | None) -> Floats:
        if pred_type == "mort":
            return risk * self.baseline.sum()
        if pred_type == "risk_sum":
            return len(self.event_times) - _summed_survival(risk, self.baseline[1:], 1.0)
        hazard = risk * self.baseline[steps]
        if pred_type == "chf":
            return hazard
        return np.exp(-hazard) if pred_type == "surv" else -np.expm1(-hazard)
