"""What a prediction aims at: a number, a class, or an event by a horizon."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aorsf._core.jit import Floats
from aorsf._scoring.estimate import Estimate, unknown, weighted_mean
from aorsf._scoring.follow_up import FollowUp
from aorsf._scoring.ranks import auc_with_parts
from aorsf._scoring.regressions import IDENTITY, Cox, Regression, Scale, regress_means


@dataclass(frozen=True, eq=False)
class Target:
    observed: np.ndarray  # A number, or whether the row is a case.
    shares: Floats  # The rows' own weights, which add up to 1.
    weights: Floats  # Those by which the rows whose outcome is known stand in for all.
    scale: Scale

    @property
    def why_unknown(self) -> str:
        return ""

    @property
    def why_one_sided(self) -> str:
        """Why cases cannot be set against controls."""
        if self.why_unknown or self.scale is IDENTITY:
            return self.why_unknown
        if not self.weights[self.observed].any():
            return "no row is a case"
        return "" if self.weights[~self.observed].any() else "every row is a case"

    @property
    def population(self) -> Floats:
        """The weights of `average`."""
        return self.shares

    def through(self, parts: Floats) -> Floats:
        """Turn the rows' parts in a sum over `weights` into their influence on it."""
        return parts

    def mean(self, values: Floats) -> Estimate:
        """Average something that depends on the outcome."""
        parts = self.weights * values
        return Estimate(float(parts.sum()), self.through(parts) - parts.sum() * self.shares)

    def average(self, values: np.ndarray) -> Estimate:
        """Average something that is known of every row."""
        return weighted_mean(values, self.shares)

    def rate(self, among: np.ndarray | None = None) -> Estimate:
        """Give the mean outcome, of all the rows or of some."""
        weights = self.shares if among is None else self.shares * among
        return weighted_mean(self.observed, weights / weights.sum())

    def regress(self, terms: Floats) -> Regression | None:
        return regress_means(terms, self.observed, self.weights, self.scale, self.through)

    def auc(self, score: Floats) -> Estimate:
        if why := self.why_one_sided:
            return unknown(why)
        area, parts = auc_with_parts(self.observed, self.weights, score)
        return Estimate(area, self.through(parts))

    def net_benefits(self, risk: Floats, thresholds: Floats) -> Iterator[Estimate]:
        """Count the true positives, less the false ones at each threshold's odds."""
        n_flagged, share, rate = 0, Estimate(0.0), Estimate(0.0)
        for threshold in thresholds:
            flagged = risk >= threshold
            if self.why_unknown or not flagged.any():
                yield unknown(self.why_unknown) if self.why_unknown else Estimate(0.0)
                continue
            if flagged.sum() != n_flagged:
                n_flagged, share, rate = flagged.sum(), self.average(flagged), self.rate(flagged)
            yield share * (rate - threshold) / (1 - threshold)


@dataclass(frozen=True, eq=False)
class CensoredTarget(Target):
    follow_up: FollowUp
    horizon: float
    cause: int
    places: np.ndarray | None  # Of each row's `inverse_chance`; None if other rows gave those.
    problem: str

    @property
    def why_unknown(self) -> str:
        return self.problem

    @property
    def population(self) -> Floats:
        """Rows that enter late have already survived, so they alone are not the population."""
        return self.shares if self.follow_up.outcome.entry is None else self.weights

    def by_place(self, parts: Floats) -> np.ndarray:
        n_places = len(self.follow_up.survival)
        if self.places is None:
            return np.zeros(n_places)
        return np.bincount(self.places, parts, n_places)

    def through(self, parts: Floats) -> Floats:
        return parts + self.follow_up.chance_influence(self.by_place(parts))

    def average(self, values: np.ndarray) -> Estimate:
        return super().average(values) if self.population is self.shares else self.mean(values)

    def rate(self, among: np.ndarray | None = None) -> Estimate:
        """Some rows get an estimate of their own, which allows them censoring of their own."""
        own = self.follow_up
        if among is not None:
            own = FollowUp(own.outcome, self.shares * among, own.sets)
        return own.risk(self.horizon, self.cause)

    def regress(self, terms: Floats) -> Regression | None:
        if self.follow_up.outcome.status.max() > 1 or self.cause > 0:
            return super().regress(terms)
        return Cox(self.follow_up.sets, self.observed, self.shares, terms[1:]).fit()
