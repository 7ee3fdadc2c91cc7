"""What every bagged forest holds, oblique or not."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from aorsf._core.jit import Floats, Longs
from aorsf._design import Training
from aorsf._models.model import Model
from aorsf._models.statistics import StatFunction


@dataclass(eq=False, repr=False, kw_only=True)
class Forest(Model):
    is_bagged: ClassVar[bool] = True

    seeds: Longs  # One a tree.
    importance_type: str  # What the fit computed, or "none".
    oobag_fun: StatFunction | None = None
    column_shares: Floats  # How much each column counts within its term.
    column_importance: dict[str, Floats] = field(default_factory=dict)


def level_frequencies(training: Training) -> Floats:
    shares = np.ones(training.x.shape[1])
    dummies = [j for j, column in enumerate(training.design.columns) if column.is_dummy]
    shares[dummies] = np.einsum("i,ij->j", training.weights, training.x[:, dummies])
    return shares
