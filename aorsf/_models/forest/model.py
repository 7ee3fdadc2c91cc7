"""An axis-based forest's state, and growing it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.forest import Forest
from aorsf._base.growing.axis import gain_by_column, rank_columns
from aorsf._base.growing.executors import grow_on
from aorsf._base.growing.growth import (
    check_seed,
    count_units,
    seed_each_tree,
)
from aorsf._base.growing.unsplit import warn_if_unsplit
from aorsf._base.model import fields_from, training_of, trees_of
from aorsf._base.predicting.prediction import predict
from aorsf._base.predicting.readout import Prediction
from aorsf._base.predicting.recognition import LEFT_OUT
from aorsf._core.jit import Floats, Ints
from aorsf._core.tree.trees import count_trees
from aorsf._design import Training, warn_of_repeats
from aorsf._design.training import Style
from aorsf._explain.combining import all_same, pool_trees
from aorsf._models.forest import display, stored
from aorsf._models.forest.assessment import Assessment, CodedRows
from aorsf._models.forest.growing import grow_axis_trees
from aorsf._models.forest.importance import error_rises, importance
from aorsf._models.forest.plots import var_imp_plot
from aorsf._models.forest.reading import read_forest
from aorsf._models.forest.settings import CONVENTIONS, ForestSettings, settle
from aorsf._models.verbs import Verbs
from aorsf._runtime.arguments import flag, warn
from aorsf._runtime.threads import Workers
from aorsf._validation.out_of_bag import Evaluation
from aorsf._validation.tuning import retuned

UNSUPERVISED = "real or shuffled"  # The outcome of a forest that was given none.


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForest(Forest, Verbs):
    """A random forest, as `random_forest` returns it.

    Results are out of bag, and those that do not apply to the outcome are None.

    Attributes
    ----------
    predicted : Series
        Each training row's mean, class or summed risk.
    votes : DataFrame
        Each class's share of the trees' votes.
    mse, rsq : Series
        The mean squared error and the share of variance explained, by number of trees.
    err_rate : DataFrame
        By number of trees: the share misclassified, overall and in each class, or 1 - Harrell's C.
    confusion : DataFrame
        Observed classes in rows and predicted ones in columns, with ``class_error``.
    test : object or None
        The attributes above, for `xtest` and `ytest`.
    oob_times : Series
        How many trees left each row out.
    pred_oobag, eval_oobag
        As in `ObliqueForest`, except that the statistic is the error, after every tree.
    ntree, mtry, seed : int
        The settings, as derived.
    """

    family: ClassVar[str] = "random_forest"
    style: ClassVar[Style] = Style(is_linear=False, routes_missing=True)
    attributes: ClassVar[str] = (
        "predicted votes mse rsq err_rate confusion test oob_times pred_oobag eval_oobag "
        "tuning pred_horizon ntree n_tree mtry seed"
    )
    r_types: ClassVar[dict[str, tuple[str, ...]]] = {
        "response": ("mean", "class", "risk_sum"),
        **{name: (name,) for name in ("class", "prob", "vote")},
    }
    predicts_out_of_bag: ClassVar[bool] = True
    searchable: ClassVar[tuple[str, ...]] = ("mtry", "nodesize", "maxnodes")

    # Summaries are derived from these on demand, so `replace` leaves none stale.
    settings: ForestSettings
    test_rows: CodedRows | None = None
    # The mean and the mean square over trees of the rise in error, by column and error.
    error_rises: Floats | None = None
    is_reweighted: bool = False  # By `irf`, from all the rows, which flatters out-of-bag scores.

    @classmethod
    def grown_from(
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
        grown = grow_on(
            executor, partial(grow_axis_trees, settings, training, ranks), seeds, workers
        )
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

    @classmethod
    def finished(
        cls,
        training: Training,
        settings: ForestSettings,
        workers: Workers,
        executor: Executor | None,
        test_rows: CodedRows | None,
        importance: bool,
    ) -> Self:
        """Give what the user gets, with any warnings."""
        fit = cls.grown_from(training, settings, workers, executor=executor)
        fit.test_rows = test_rows
        warn_of_repeats(training)
        warn_if_unsplit(fit, settings.obstacles)
        fit.error_rises = error_rises(fit) if importance else None
        return fit

    def arguments(self) -> dict[str, Any]:
        settings = {name: one for name, one in vars(self.settings).items() if name != "asked"}
        return settings | {"importance": self.error_rises is not None}

    def fitted_to(
        self, training: Training, changes: dict[str, Any], executor: Executor | None
    ) -> Self:
        given = (
            self.settings.as_given(training_of(self, "orsf_update()"), training, changes) | changes
        )
        importance = flag("importance", given.pop("importance", self.error_rises is not None))
        settings = settle(training, training.source.restore(training.x), **given)
        test_rows = self.test_rows if training is self.training else None
        return self.finished(training, settings, self.workers, executor, test_rows, importance)

    def with_settings(self, changes: dict[str, Any]) -> Self:
        return replace(self, settings=replace(self.settings, **changes))

    def usual_grid(self) -> dict[str, list[Any]]:
        chances, (n_rows, most) = (
            self.settings.mtry_select_prob,
            training_of(self, "orsf_tune()").x.shape,
        )
        most = most if chances is None else int(np.count_nonzero(chances))
        usual = CONVENTIONS[self.kind]
        widths = {min(math.ceil(k * usual.mtry(most)), most) for k in (0.5, 1, 2, 4)}
        sizes = {min(size, n_rows // 2) for size in (usual.nodesize, 10, 30)}
        return {"mtry": sorted(widths), "nodesize": sorted(sizes)}

    @property
    def n_real_rows(self) -> int:
        is_unsupervised = self.design.parsed.outcome_names == (UNSUPERVISED,)
        return self.n_obs // 2 if is_unsupervised else self.n_obs

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> RandomForest:
        if self.is_reweighted:
            raise ValueError("All the rows chose this iteration's weights. Use irf()'s own result.")
        tuned = retuned(self, training, rows, workers)
        settings = tuned.settings.for_rows(training, rows, self.design)
        return RandomForest.grown_from(some_rows(training, rows), settings, workers)

    def without_rows(self) -> Self:
        settings = replace(self.settings, strata=None)
        return replace(super().without_rows(), test_rows=None, settings=settings)

    def with_rows(self, change: Callable[[Any], Any]) -> Self:
        return replace(super().with_rows(change), test_rows=change(self.test_rows))

    def join(self, forests: Sequence[Self]) -> Self:
        fit = pool_trees(forests)
        if len({one.mtry for one in forests}) > 1:
            warn(f"The forests differ in mtry; the result reports the first one's, {fit.mtry}.")
        tests = [one.test_rows for one in forests if one.test_rows is not None]
        if not all_same(tests):
            warn("The forests have different test rows, so the result has none.")
            tests = []
        fit.settings = replace(fit.settings, ntree=fit.ntree, seed=None)
        fit.is_reweighted = any(one.is_reweighted for one in forests)
        fit.test_rows = tests[0] if tests else None
        is_wanted = fit.in_bag is not None and any(one.error_rises is not None for one in forests)
        fit.error_rises = error_rises(fit) if is_wanted else None
        return fit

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
        rows = CodedRows(training.x, self.index, training.outcome, training.weights)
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
    def pred_oobag(self) -> Prediction | None:
        return None if self.in_bag is None else predict(self, verbose_progress=False)

    @property
    def eval_oobag(self) -> Evaluation | None:
        if self.in_bag is None or (history := self.out_of_bag.history) is None:
            return None
        errors = history.to_numpy(copy=True)[:, :1]
        return Evaluation(errors, self.kind.scorer.error_name, history.index.to_numpy())

    importance = importance
    read_forest = read_forest
    predicted = property(attrgetter("out_of_bag.predicted"))
    votes = property(attrgetter("out_of_bag.votes"))
    mse = property(attrgetter("out_of_bag.mse"))
    rsq = property(attrgetter("out_of_bag.rsq"))
    err_rate = property(attrgetter("out_of_bag.err_rate"))
    confusion = property(attrgetter("out_of_bag.confusion"))
    var_imp_plot = var_imp_plot
    records: ClassVar[Any] = classmethod(stored.records)
    check_loaded = stored.check
    __repr__ = display.as_text
    _repr_html_ = display.as_html
