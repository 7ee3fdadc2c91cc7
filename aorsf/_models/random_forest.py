"""An axis-based forest's state, and growing it."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats, Ints, Longs
from aorsf._core.state import Bagging
from aorsf._core.trees import count_trees
from aorsf._design import Training
from aorsf._models.assessment import Assessment, Rows
from aorsf._models.axis import axis_workspaces, count_levels, gain_by_column, rank_columns
from aorsf._models.executors import Grown, grow_on
from aorsf._models.forest import Forest
from aorsf._models.forest_settings import ForestSettings
from aorsf._models.growth import (
    check_seed,
    count_units,
    grow_forest,
    new_bagging,
    new_sample,
    sampling_units,
    seed_each_tree,
)
from aorsf._models.model import fields_from, training_of, trees_of
from aorsf._models.ordering import order_rows
from aorsf._models.out_of_bag import Evaluation
from aorsf._models.prediction import predict
from aorsf._models.readout import Prediction
from aorsf._models.recognition import LEFT_OUT
from aorsf._models.weighted_bags import draw_by_weight
from aorsf._runtime.threads import Workers

ERROR_NAMES = {
    "regression": "mean squared error",
    "classification": "error rate",
    "survival": "1 - Harrell's C-index",
}


def _bagging(settings: ForestSettings, training: Training, seeds: Longs) -> tuple[Ints, Bagging]:
    units, sizes = sampling_units(training), [count_units(training)]
    if settings.strata is not None:
        units = np.argsort(np.argsort(settings.strata, kind="stable")).astype(np.int32)[units]
        sizes = np.bincount(settings.strata).tolist()
    strata = list(zip(sizes, settings.sampsize, strict=True))
    return units, new_bagging(units, strata, settings.replace, seeds)


def _grow(
    settings: ForestSettings, training: Training, ranks: Ints, seeds: Longs, workers: Workers
) -> Grown:
    tree_type, ordering = training.outcome.tree_type, order_rows(training.outcome)
    units, bagging = _bagging(settings, training, seeds)
    weights = draw_by_weight(bagging, units, settings.weights_of(training))
    workspace = axis_workspaces(
        tree_type,
        new_sample(replace(training, weights=weights), ordering, units),
        ranks if tree_type == "regression" else ranks.take(ordering.rows, axis=0),
        count_levels(training.design),
        bagging,
        settings.rules(tree_type),
    )
    trees, _ = grow_forest(workspace, len(seeds), len(training.x), workers)
    return Grown(trees, bagging.in_bag, np.zeros(0, np.int64))


@dataclass(eq=False, repr=False, kw_only=True)
class AxisForest(Forest):
    """Summaries are derived from these fields on demand, so `replace` leaves none stale."""

    r_types: ClassVar[dict[str, dict[str, str]]] = {
        "regression": {"response": "mean"},
        "classification": {"response": "class", "class": "class", "prob": "prob", "vote": "vote"},
        "survival": {"response": "risk_sum"},
    }
    predicts_out_of_bag: ClassVar[bool] = True

    settings: ForestSettings
    test_rows: Rows | None = None
    # The mean and the mean square over trees of the rise in error, by column and error.
    error_rises: Floats | None = None
    is_reweighted: bool = False  # By `irf`, from all the rows, which flatters out-of-bag scores.

    @classmethod
    def grow(
        cls,
        training: Training,
        settings: ForestSettings,
        workers: Workers,
        ranks: Ints | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Grow the trees and nothing more. Fits can share `rank_columns(training.x, workers)`."""
        shared = fields_from(training, workers)
        shared["response"] = replace(shared["response"], cutoff=settings.cutoff)
        seeds = seed_each_tree(check_seed("seed", settings.seed), settings.ntree)
        ranks = rank_columns(training.x, workers) if ranks is None else ranks
        grown = grow_on(executor, partial(_grow, settings, training, ranks), seeds, workers)
        leaves_rows_out = settings.replace or sum(settings.sampsize) < count_units(training)
        return cls(
            **shared,
            trees=grown.trees,
            in_bag=grown.in_bag if leaves_rows_out else None,
            seeds=seeds,
            importance_type="permute",  # What ranks the variables, since factors have no sign.
            column_shares=np.ones(training.x.shape[1]),
            settings=settings,
        )

    @property
    def has_fair_bags(self) -> bool:
        return self.in_bag is not None and not self.is_reweighted

    def mean_gains(self) -> Floats:
        """Each column's summed drop in impurity, per tree."""
        return gain_by_column(trees_of(self), len(self.design.columns)) / self.ntree

    @cached_property
    def out_of_bag(self) -> Assessment:
        training = self.training
        if training is None:
            raise ValueError(
                "This forest was saved with data=False, or joins forests that were grown on "
                "different rows, so it has no out-of-bag results. Predict new data instead."
            )
        if self.in_bag is None:
            raise ValueError(
                "There are no out-of-bag results, because every tree was grown on all the rows. "
                "Sample with replacement, or lower sampsize."
            )
        rows = Rows(training.x, self.index, training.outcome, training.weights)
        return Assessment(replace(self), rows, "OOB", LEFT_OUT)  # A copy makes no reference cycle.

    @cached_property
    def test(self) -> Assessment | None:
        rows = self.test_rows
        return None if rows is None else Assessment.of_test_rows(self, rows)

    @property
    def ntree(self) -> int:
        return count_trees(trees_of(self))

    n_tree = ntree

    @property
    def mtry(self) -> int:
        return self.settings.mtry

    @property
    def seed(self) -> int | None:
        return self.settings.seed

    @property
    def pred_horizon(self) -> Floats | None:
        return None if self.horizons is None else self.horizons.to_numpy(float, copy=True)

    @property
    def oob_times(self) -> pd.Series:
        training_of(self, "oob_times")
        times = np.zeros(self.n_obs, int)
        for bag in () if self.in_bag is None else self.in_bag:
            times += np.unpackbits(~bag, count=self.n_obs, bitorder="little")
        return pd.Series(times, self.index, name="oob_times")

    @property
    def predicted(self) -> pd.Series:
        return self.out_of_bag.predicted

    @property
    def votes(self) -> pd.DataFrame | None:
        return self.out_of_bag.votes

    @property
    def mse(self) -> pd.Series | None:
        return self.out_of_bag.mse

    @property
    def rsq(self) -> pd.Series | None:
        return self.out_of_bag.rsq

    @property
    def err_rate(self) -> pd.DataFrame | None:
        return self.out_of_bag.err_rate

    @property
    def confusion(self) -> pd.DataFrame | None:
        return self.out_of_bag.confusion

    @property
    def pred_oobag(self) -> Prediction | None:
        return None if self.in_bag is None else predict(self, verbose_progress=False)

    @property
    def eval_oobag(self) -> Evaluation | None:
        if self.in_bag is None or (history := self.out_of_bag.history) is None:
            return None
        errors = history.to_numpy(copy=True)[:, :1]
        return Evaluation(errors, ERROR_NAMES[self.tree_type], history.index.to_numpy())


def check_axis_forest(fit: object) -> None:
    if not isinstance(fit, AxisForest):
        raise TypeError(
            f"fit must be a forest from random_forest(), not {type(fit).__name__}. "
            "An oblique forest has orsf_vi(), and a boosted model summary()."
        )
