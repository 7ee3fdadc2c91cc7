"""What the outcomes alone say: survival, incidence, and the chance of being under observation."""

import numpy as np

from aorsf._core.jit import Floats
from aorsf._design import Survival


def weight_below(values: Floats, weights: Floats, limits: Floats) -> Floats:
    """Sum the weights of the values that are strictly below each limit."""
    order = np.argsort(values)
    return np.append(0.0, weights[order].cumsum())[np.searchsorted(values[order], limits)]


def just_after(times: Floats) -> Floats:
    return np.nextafter(times, np.inf)


class FollowUp:
    """Kaplan-Meier and Aalen-Johansen estimates, from lifelines' table of risk sets."""

    def __init__(self, outcome: Survival, weights: Floats, cause: int = 0) -> None:
        from lifelines.utils import survival_table_from_events

        weights = weights / weights.mean()
        table = survival_table_from_events(
            outcome.time, outcome.status > 0, outcome.entry, weights=weights
        )
        self.times, self._n_rows = table.index.to_numpy(float), len(weights)
        # A row is at risk only after its entry. Summing from the end keeps late risk sets exact.
        entering = 0.0 if outcome.entry is None else table["entrance"].to_numpy(float)
        at_risk = (table["removed"].to_numpy(float) - entering)[::-1].cumsum()[::-1]
        self._at_risk = np.where(at_risk > weights.min() / 2, at_risk, 0.0)
        divisor = np.where(self._at_risk > 0, at_risk, np.inf)
        outlives = 1 - table["observed"].to_numpy(float) / divisor
        self.survival = np.where(outlives > 1e-10, outlives, 0.0).cumprod()
        self._survival_before = np.append(1.0, self.survival[:-1])
        of_cause = weights * (outcome.status == cause + 1)
        events = np.bincount(np.searchsorted(self.times, outcome.time), of_cause, len(self.times))
        self.incidence = (self._survival_before * events / divisor).cumsum()

    def incidence_at(self, time: float) -> float:
        return float(np.append(0.0, self.incidence)[np.searchsorted(self.times, time, "right")])

    def survival_at(self, time: float) -> float:
        return float(np.append(1.0, self.survival)[np.searchsorted(self.times, time, "right")])

    def inverse_chance(self, times: Floats) -> Floats:
        """Give one over the chance of having entered before each time, and not yet being censored.

        The share at risk is that chance times the survival so far. Without entry times, this is
        the reverse Kaplan-Meier estimate just before the time. It stays flat after the last row.
        """
        ratio = self._survival_before / np.where(self._at_risk > 0, self._at_risk, np.inf)
        return self._n_rows * ratio[np.searchsorted(self.times[:-1], times)]
