"""A causal forest: its state, and its answers to shared code."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.forest import Forest, level_frequencies
from aorsf._base.growing.executors import grow_on
from aorsf._base.growing.growth import seed_each_tree
from aorsf._base.model import fields_from, training_of
from aorsf._core.jit import Floats
from aorsf._design import Training
from aorsf._design.training import Style
from aorsf._models.causal import averages, display, ranking, stored
from aorsf._models.causal.growing import grow_honest_trees
from aorsf._models.causal.scores import effects_in, get_scores, test_calibration
from aorsf._models.causal.settings import CausalSettings
from aorsf._models.causal.treatment import Contrast
from aorsf._models.verbs import Verbs
from aorsf._runtime.threads import Workers
from aorsf._validation.out_of_bag import recalibrated


@dataclass(eq=False, repr=False, kw_only=True)
class CausalForest(Forest, Verbs):
    """An oblique causal forest, as `causal_forest` returns it.

    It predicts the effect of the treatment. Dependence, Shapley values and importance are of that
    effect, and `evaluate` scores it out of bag by the R-loss.

    Attributes
    ----------
    importance : Series
        The ANOVA importance: how often a variable was significant for the effect, in the nodes.
    w_hat : Series
        Each row's chance of treatment, kept between 0.01 and 0.99.
    n_tree, mtry, seed : int
        The settings, as derived.
    """

    family: ClassVar[str] = "causal_forest"
    style: ClassVar[Style] = Style(routes_missing=True)
    attributes: ClassVar[str] = "importance w_hat n_tree mtry seed"
    predicts_out_of_bag: ClassVar[bool] = True
    predicts_effects: ClassVar[bool] = True

    settings: CausalSettings
    contrast: Contrast
    level_importance: Floats  # By ANOVA, for each level of the factors that are one column.
    fixed_slope: float | None = None  # In place of the calibration's own; see `settled`.

    @classmethod
    def grown_from(
        cls,
        training: Training,
        settings: CausalSettings,
        contrast: Contrast,
        workers: Workers,
        executor: Executor | None = None,
        fixed_slope: float | None = None,
    ) -> Self:
        """`training` has the rows' own effects for its outcome."""
        seeds, n_columns = seed_each_tree(settings.seed, settings.n_tree), training.x.shape[1]
        grown = grow_on(executor, partial(grow_honest_trees, settings, training), seeds, workers)
        significant, used = grown.counts[:, 0]
        shares = significant / np.maximum(used, 1)
        fit = cls(
            **fields_from(training, workers),
            trees=grown.trees,
            in_bag=grown.in_bag,
            seeds=seeds,
            importance_type="anova",
            column_shares=level_frequencies(training),
            column_importance={"anova": shares[:n_columns]},
            level_importance=shares[n_columns:],
            settings=settings,
            contrast=contrast,
            fixed_slope=fixed_slope,
        )
        fit.response = recalibrated(fit)
        return fit if fixed_slope is None else fit._with_slope(fixed_slope)

    def _with_slope(self, slope: float) -> Self:
        line = self.response.calibration
        return replace(
            self, response=replace(self.response, calibration=line and line.turned(slope))
        )

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> CausalForest:
        """The propensities and the expected outcomes stay as they are."""
        own = some_rows(training, rows)
        return self.grown_from(
            own, self.settings, self.contrast, workers, fixed_slope=self.fixed_slope
        )

    def settled(self) -> Self:
        """Shrunken effects err by about as much as the trees vary, so do not shrink those."""
        line = self.response.calibration
        slope = max(line.slope if line else 1.0, 1.0)
        return replace(self._with_slope(slope), fixed_slope=slope)

    def arguments(self) -> dict[str, Any]:
        return vars(self.settings) | vars(self.contrast)

    def join(self, forests: Any) -> Self:
        raise TypeError("Causal forests cannot be combined; fit one with more trees.")

    def anova_by_level(self) -> Floats:
        return self.level_importance

    @property
    def importance(self) -> pd.Series:
        return self.orsf_vi()

    @property
    def w_hat(self) -> pd.Series:
        return pd.Series(
            effects_in(training_of(self, "w_hat")).propensity, self.index, name="w_hat"
        )

    @property
    def n_tree(self) -> int:
        return self.settings.n_tree

    @property
    def mtry(self) -> int:
        return self.settings.mtry

    @property
    def seed(self) -> int:
        return self.settings.seed

    get_scores = get_scores
    test_calibration = test_calibration
    average_treatment_effect = averages.average_treatment_effect
    best_linear_projection = averages.best_linear_projection
    rank_average_treatment_effect = ranking.rank_average_treatment_effect
    test_heterogeneity = ranking.test_heterogeneity
    records: ClassVar[Any] = classmethod(stored.records)
    check_loaded = stored.check
    __repr__ = display.as_text
    _repr_html_ = display.as_html
