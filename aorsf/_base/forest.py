"""What every bagged forest holds, oblique or not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from aorsf._base.model import Model
from aorsf._core.jit import Floats, Longs
from aorsf._design import Training
from aorsf._design.design import ROUTE
from aorsf._design.training import Style
from aorsf._scoring.scorer import StatFunction

IMPORTANCE_TYPES = ("anova", "negate", "permute", "none")


@dataclass(eq=False, repr=False, kw_only=True)
class Forest(Model):
    is_bagged: ClassVar[bool] = True

    seeds: Longs  # One a tree.
    importance_type: str  # What the fit computed, or "none".
    oobag_fun: StatFunction | None = None
    column_shares: Floats  # How much each column counts within its term.
    column_importance: dict[str, Floats] = field(default_factory=dict)

    @property
    def na_actions(self) -> tuple[str, ...]:
        return Style(routes_missing=self.na_action == ROUTE).na_actions

    @property
    def why_no_anova(self) -> str:
        return "ANOVA importance is for oblique forests. Use permutation importance."

    def anova_by_level(self) -> Floats:
        """Give the ANOVA importance of each level of each factor that is one column."""
        raise ValueError(self.why_no_anova)

    def with_rows(self, change: Callable[[Any], Any]) -> Self:
        """Give a copy in which `change` is applied to each set of rows that the forest holds."""
        return replace(self, training=change(self.training))

    def join(self, forests: Sequence[Self]) -> Self:
        """Make one forest of some like this one; `pool_trees` does the shared part."""
        raise NotImplementedError


def level_frequencies(training: Training) -> Floats:
    shares = np.ones(training.x.shape[1])
    dummies = [j for j, column in enumerate(training.design.columns) if column.is_dummy]
    shares[dummies] = np.einsum("i,ij->j", training.weights, np.nan_to_num(training.x[:, dummies]))
    return shares
