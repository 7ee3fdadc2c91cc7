"""What the outcomes alone say: survival, incidence, and the chance of being under observation."""

from functools import cached_property

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design import Survival
from aorsf._design.ordering import dense_ranks
from aorsf._scoring.estimate import Estimate


def just_after(times: Floats) -> Floats:
    return np.nextafter(times, np.inf)


def _from_the_end(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]


def _inverse(values: Floats) -> Floats:
    return 1 / np.where(values > 0, values, np.inf)


class RiskSets:
    """Each row's places among the distinct times. It is at risk after its entry, up to its exit."""

    def __init__(self, outcome: Survival) -> None:
        time, entry = outcome.time, outcome.entry
        places, self.times = dense_ranks(time if entry is None else np.concatenate([time, entry]))
        self.exit = places[: len(time)].astype(np.intp)
        self.entry = None if entry is None else places[len(time) :].astype(np.intp)

    def leaving(self, values: Floats) -> np.ndarray:
        """Sum the rows' values by the time of their exit."""
        return np.bincount(self.exit, values, len(self.times))

    def at_risk(self, values: Floats) -> Floats:
        """Sum the values of each risk set. Summing from the end keeps the late ones exact."""
        entering = 0.0 if self.entry is None else np.bincount(self.entry, values, len(self.times))
        return _from_the_end(self.leaving(values) - entering)

    def while_at_risk(self, by_time: Floats) -> Floats:
        """Sum, for each row, over the times at which it is at risk."""
        so_far = by_time.cumsum()
        return so_far[self.exit] if self.entry is None else so_far[self.exit] - so_far[self.entry]


class FollowUp:
    """Kaplan-Meier and Aalen-Johansen estimates. A weight of 0 leaves a row out."""

    def __init__(self, outcome: Survival, weights: Floats, sets: RiskSets | None = None) -> None:
        self.outcome, self.shares = outcome, weights / weights.sum()
        self.sets = sets = sets or RiskSets(outcome)
        at_risk, least = sets.at_risk(self.shares), self.shares[weights > 0].min()
        self._per_share = _inverse(np.where(at_risk > least / 2, at_risk, 0.0))
        outlives = 1 - sets.leaving(self.shares * (outcome.status > 0)) * self._per_share
        self._outlives = np.where(outlives > 1e-10, outlives, 0.0)
        self.survival = self._outlives.cumprod()
        # One over the chance of having entered before each time, and not yet being censored: the
        # share at risk is that chance times the survival so far. Without entry times, this is the
        # reverse Kaplan-Meier estimate just before the time.
        self.inverse_chance = np.append(1.0, self.survival[:-1]) * self._per_share

    def place_of(self, times: Floats) -> np.ndarray:
        """Find times in `inverse_chance`, which stays flat after the last row."""
        return np.searchsorted(self.sets.times[:-1], times)

    def survival_at(self, time: float) -> float:
        n_passed = np.searchsorted(self.sets.times, time, "right")
        return float(self.survival[n_passed - 1]) if n_passed else 1.0

    def _stand_ins(self, cause: int | None) -> Floats:
        """Give the share of the population that each row with the cause stands for."""
        status = self.outcome.status
        has_cause = status > 0 if cause is None else status == cause + 1
        return self.shares * self.inverse_chance[self.sets.exit] * has_cause

    def incidence(self, cause: int | None) -> Floats:
        """Give the risk of a cause, or of any, by each of the distinct times."""
        return self.sets.leaving(self._stand_ins(cause)).cumsum()

    def risk(self, horizon: float, cause: int | None) -> Estimate:
        parts = self._stand_ins(cause) * (self.outcome.time <= horizon)
        influence = parts + self.chance_influence(self.sets.leaving(parts))
        return Estimate(float(parts.sum()), influence - parts.sum() * self.shares)

    @cached_property
    def _per_survivor(self) -> Floats:
        return self._per_share * _inverse(self._outlives)

    def chance_influence(self, by_place: Floats) -> Floats:
        """Give the rows' influence, by way of `inverse_chance`, on a sum that is weighted by it.

        `by_place` holds how much of the sum each of its values weighs.
        """
        from_here = _from_the_end(by_place)
        through_survival = (from_here - by_place) * self._per_survivor
        at_risk = self.sets.while_at_risk(through_survival - from_here * self._per_share)
        by_dying = through_survival[self.sets.exit] * (self.outcome.status > 0)
        return self.shares * (from_here[0] + at_risk - by_dying)
