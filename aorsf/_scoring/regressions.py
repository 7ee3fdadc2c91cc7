"""Regress outcomes on a few functions of their predictions, with each row's influence."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.follow_up import RiskSets

_MOST_STEPS = 40
_LEAST_INFORMATION = 1e-10


class Scale(NamedTuple):
    """The scale on which a calibration curve is a line."""

    onto: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]  # Of `back`.
    longest_step: float = 2.0


def _inside(shares: Floats) -> Floats:
    """Move exact 0s and 1s just beyond the other predictions, where they have a logarithm."""
    distances = np.minimum(shares, 1 - shares)
    margin = min(1e-3, distances[distances > 1e-12].min(initial=1.0) / 2)
    return np.clip(shares, margin, 1 - margin)


def _logit(shares: Floats) -> Floats:
    inside = _inside(shares)
    return np.log(inside / (1 - inside))


def _exp(scores: Floats) -> Floats:
    return np.exp(np.minimum(scores, 300.0))


def _expit(scores: Floats) -> Floats:
    return 1 / (1 + _exp(-scores))


IDENTITY = Scale(np.asarray, np.asarray, np.ones_like, math.inf)
LOGIT = Scale(_logit, _expit, lambda scores: _expit(scores) * _expit(-scores))
LOG_HAZARD = Scale(
    lambda risks: np.log(-np.log1p(-_inside(risks))),
    lambda scores: -np.expm1(-_exp(scores)),
    lambda scores: np.exp(scores - _exp(scores)),
)


class Regression(NamedTuple):
    coefs: Floats  # The intercept first.
    influence: Floats  # Coefficients x rows.


def _solve(
    equations: Callable[[Floats], tuple[Floats, Floats]], start: Floats, longest_step: float
) -> Floats | None:
    """Take Newton's steps on a score and its information. None if the solution is infinite."""
    coefs = start
    for _ in range(_MOST_STEPS if len(start) else 0):
        score, information = equations(coefs)
        if not np.isfinite(information).all():
            return None
        if np.linalg.eigvalsh(information)[0] < _LEAST_INFORMATION:
            return None
        step = np.linalg.solve(information, score)
        length = float(np.abs(step).max())
        coefs = coefs + step * min(1.0, longest_step / (length or 1.0))
        if length <= 1e-7 * (1 + np.abs(coefs).max()):
            return coefs
    return None if len(start) else start


def regress_means(
    terms: Floats,
    observed: Floats,
    weights: Floats,
    scale: Scale,
    through: Callable[[Floats], Floats],
    offset: Floats | float = 0.0,
) -> Regression | None:
    """Make the residuals uncorrelated with the terms, which are in rows and start with ones."""
    weighted = terms * weights

    def equations(coefs: Floats) -> tuple[Floats, Floats]:
        scores = offset + coefs @ terms
        information = (weighted * scale.slope(scores)) @ terms.T
        return weighted @ (observed - scale.back(scores)), information

    if (coefs := _solve(equations, np.zeros(len(terms)), scale.longest_step)) is None:
        return None
    parts = weighted * (observed - scale.back(offset + coefs @ terms))
    influence = np.array([through(part) for part in parts])
    return Regression(coefs, np.linalg.inv(equations(coefs)[1]) @ influence)


class Cox:
    """A Cox model with Efron's ties. Each event has a term of its own in the likelihood."""

    def __init__(self, sets: RiskSets, died: np.ndarray, weights: Floats, terms: Floats) -> None:
        self._sets, self._died, self._weights, self._terms = sets, died, weights, terms
        self._places = places = np.sort(sets.exit[died])
        self._n_tied = np.maximum(sets.leaving(died * 1.0), 1)
        self._gone = (np.arange(len(places)) - np.searchsorted(places, places)) / self._n_tied[
            places
        ]
        self._event_weight = (sets.leaving(weights * died) / self._n_tied)[places]

    def _at_risk(self, values: Floats) -> Floats:
        """Sum over each event's risk set, from which a share of the tied events has gone."""
        dying = self._sets.leaving(values * self._died)[self._places]
        return self._sets.at_risk(values)[self._places] - self._gone * dying

    def _by_time(self, by_event: Floats) -> np.ndarray:
        return np.bincount(self._places, by_event, len(self._n_tied))

    def _exposure(self, by_event: Floats) -> Floats:
        """Sum, for each row, over the events in whose risk sets it stands."""
        missed = self._by_time(by_event * self._gone)[self._sets.exit] * self._died
        return self._sets.while_at_risk(self._by_time(by_event)) - missed

    def _at_own_event(self, by_event: Floats) -> Floats:
        return (self._by_time(by_event) / self._n_tied)[self._sets.exit] * self._died

    def _state(self, coefs: Floats) -> tuple[Floats, Floats, Floats]:
        """Give the rows' hazard ratios; and each event's sum of them, and its mean terms."""
        ratios = _exp(coefs @ self._terms)
        total = self._at_risk(self._weights * ratios)
        sums = [self._at_risk(self._weights * ratios * term) for term in self._terms]
        return ratios, total, np.reshape(sums, (len(coefs), len(total))) / total

    def _equations(self, coefs: Floats) -> tuple[Floats, Floats]:
        ratios, total, means = self._state(coefs)
        expected = self._weights * ratios * self._exposure(self._event_weight / total)
        between = (means * self._event_weight) @ means.T
        score = self._terms @ (self._weights * self._died - expected)
        return score, (self._terms * expected) @ self._terms.T - between

    def fit(self) -> Regression | None:
        """The intercept is the log of the baseline's whole cumulative hazard."""
        with np.errstate(all="ignore"):
            coefs = _solve(self._equations, np.zeros(len(self._terms)), LOG_HAZARD.longest_step)
        if coefs is None:
            return None
        ratios, total, means = self._state(coefs)
        hazards = self._event_weight / total
        martingale = self._died - ratios * self._exposure(hazards)
        residuals = self._terms * martingale
        for residual, mean in zip(residuals, means, strict=True):
            residual += ratios * self._exposure(hazards * mean) - self._at_own_event(mean)
        of_coefs = np.linalg.inv(self._equations(coefs)[1]) @ (self._weights * residuals)
        directly = self._at_own_event(1 / total) - ratios * self._exposure(hazards / total)
        of_baseline = (self._weights * directly - (means @ hazards) @ of_coefs) / hazards.sum()
        return Regression(
            np.append(np.log(hazards.sum()), coefs), np.vstack([of_baseline, of_coefs])
        )
