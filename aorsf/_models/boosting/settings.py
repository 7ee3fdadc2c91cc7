"""The arguments of `gbm`, checked against the data."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.growing.growth import check_seed
from aorsf._design import Design, Training
from aorsf._models.boosting.distributions import FAMILIES, read_distribution, settle_distribution
from aorsf._runtime.arguments import listing, nearest, number, whole_number


@dataclass(frozen=True)
class BoostSettings:
    """`gbm` documents these."""

    distribution: str
    alpha: float
    n_trees: int
    interaction_depth: int
    n_minobsinnode: int
    shrinkage: float
    bag_fraction: float
    train_fraction: float
    cv_folds: int
    seed: int
    var_monotone: dict[Any, int] | None = None  # By column; only those that are constrained.
    longest_step: float = math.inf  # Of a leaf's Newton step.

    def n_training_rows(self, n_rows: int) -> int:
        return int(self.train_fraction * n_rows + 1e-9)

    def for_design(self, design: Design) -> BoostSettings:
        names = {column.name for column in design.columns}
        kept = {name: sign for name, sign in (self.var_monotone or {}).items() if name in names}
        return replace(self, var_monotone=kept or None)

    def obstacles(self, training: Training) -> Iterator[str]:
        yield f"no cut gained and left n_minobsinnode={self.n_minobsinnode} rows on each side"


def _directions(given: Any, training: Training, distribution: str) -> dict[Any, int] | None:
    columns = {column.name: column for column in training.design.columns}
    if given is not None and not isinstance(given, Mapping | pd.Series):
        if np.size(given) != len(columns):
            raise ValueError(
                f"var_monotone must be a dict, or have a value for each of {listing(columns)}."
            )
        given = dict(zip(columns, np.ravel(given).tolist(), strict=True))
    signs = {}
    for name, sign in () if given is None else given.items():
        if name not in columns:
            raise ValueError(f"var_monotone names no predictor {name!r}.{nearest(name, columns)}")
        if whole_number("Each of var_monotone", sign, -1, 1):
            if columns[name].levels or distribution == "multinomial":
                raise ValueError(
                    f"{name!r} cannot be monotone: both it and the outcome need an order."
                )
            signs[name] = int(sign)
    return signs or None


def settle(training: Training, **given: Any) -> BoostSettings:
    name, alpha = read_distribution(given["distribution"])
    if name and FAMILIES[name].tree_type != training.outcome.tree_type:
        raise ValueError(f"{name!r} is not for {training.outcome.tree_type}; fit a new gbm().")
    name = settle_distribution(name, training.outcome)
    counts = ("n_trees", "interaction_depth", "n_minobsinnode")
    sizes: dict[str, Any] = {one: whole_number(one, given[one], 1) for one in counts}
    for one in ("bag_fraction", "train_fraction"):
        sizes[one] = number(one, given[one], 0, 1, above=True)
    n_folds = whole_number("cv_folds", given["cv_folds"], 0)
    return BoostSettings(
        **sizes,
        distribution=name,
        alpha=alpha,
        shrinkage=number("shrinkage", given["shrinkage"], 0, above=True),
        cv_folds=n_folds if n_folds > 1 else 0,
        seed=check_seed("seed", given["seed"]),
        var_monotone=_directions(given["var_monotone"], training, name),
    )
