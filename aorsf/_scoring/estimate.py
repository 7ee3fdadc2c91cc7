"""A number with its influence function, which arithmetic carries along."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from aorsf._core.jit import Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """A row's influence is its weight times the derivative of the value by that weight."""

    value: float
    influence: Any = 0.0
    why: str = ""  # Why the value is NaN.

    def __add__(self, other: Estimate | float) -> Estimate:
        return self._joined(other, self.value + float(other), 1.0, 1.0)

    def __sub__(self, other: Estimate | float) -> Estimate:
        return self._joined(other, self.value - float(other), 1.0, -1.0)

    def __rsub__(self, other: float) -> Estimate:
        return self._joined(other, other - self.value, -1.0, 1.0)

    def __mul__(self, other: Estimate | float) -> Estimate:
        return self._joined(other, self.value * float(other), float(other), self.value)

    def __truediv__(self, other: Estimate | float) -> Estimate:
        quotient = self.value / float(other)
        return self._joined(other, quotient, 1 / float(other), -quotient / float(other))

    def __float__(self) -> float:
        return float(self.value)

    def root(self) -> Estimate:
        root = math.sqrt(self.value)
        return Estimate(root, self.influence / (2 * root or 1.0), self.why)

    def _joined(self, other: Any, value: float, by_self: float, by_other: float) -> Estimate:
        if not isinstance(other, Estimate):
            return Estimate(value, by_self * self.influence, self.why)
        influence = by_self * self.influence + by_other * other.influence
        return Estimate(value, influence, self.why or other.why)


def unknown(why: str) -> Estimate:
    return Estimate(math.nan, why=why)


def weighted_mean(values: Any, shares: Floats) -> Estimate:
    """The shares add up to 1."""
    mean = float(shares @ values)
    return Estimate(mean, shares * (values - mean))


def mean_of[Number: (float, "Estimate")](numbers: Sequence[Number]) -> Number:
    return sum(numbers[1:], numbers[0]) / len(numbers) if len(numbers) > 1 else numbers[0]
