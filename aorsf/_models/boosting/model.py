"""A boosted model: its state, and its predictors' influence."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.growing.axis import gain_by_column
from aorsf._base.growing.growth import count_units
from aorsf._base.growing.unsplit import warn_if_unsplit
from aorsf._base.model import Model, training_of, trees_of
from aorsf._base.predicting.links import LINK_TYPES, Link
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.trees import Trees, count_trees, first_trees
from aorsf._design import Survival, warn_of_repeats
from aorsf._design.training import Style, Training
from aorsf._models.boosting import display, more, stored
from aorsf._models.boosting.growing import fit_boosted
from aorsf._models.boosting.rounds import gbm_perf
from aorsf._models.boosting.run import DIVERGED
from aorsf._models.boosting.settings import BoostSettings, settle
from aorsf._models.verbs import Verbs
from aorsf._runtime.arguments import (
    check_names,
    flag,
    whole_number,
)
from aorsf._runtime.threads import Workers
from aorsf._validation.tuning import retuned

_LARGEST_LOG_RISK = 300.0  # The Cox kernel clips scores here, so a larger one was not fitted.


def relative_influence(
    fit: GradientBoosting, n_trees: int | None = None, normalize: bool = True, **others: Any
) -> pd.DataFrame:
    """Sum the gains of each predictor's splits."""
    check_names(others, ("n_trees", "normalize"), "summary")
    count = fit.n_trees if n_trees is None else whole_number("n_trees", n_trees, 1, fit.n_trees)
    trees = first_trees(fit.all_trees, count * len(fit.scale.start))
    gains = gain_by_column(trees, len(fit.design.columns))
    if flag("normalize", normalize) and gains.any():
        gains = 100 * gains / gains.sum()
    names = [column.name for column in fit.design.columns]
    return pd.DataFrame({"var": names, "rel_inf": gains}, names).iloc[
        np.argsort(-gains, kind="stable")
    ]


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoosting(Model, Verbs):
    """Gradient boosted trees, as `gbm` returns them.

    Attributes
    ----------
    train_error, valid_error, cv_error : Series or None
        The mean loss of the training, held-out and cross-validated rows, by number of trees.
    oobag_improve : Series or None
        Each round's drop in the mean loss of the rows that it left out.
    cv_fitted : Series, DataFrame or None
        Each training row's score from the fold that held it out, at the best cross-validated round.
    """

    family: ClassVar[str] = "gbm"
    style: ClassVar[Style] = Style(is_linear=False, routes_missing=True, takes_offset=True)
    attributes: ClassVar[str] = (
        "train_error valid_error cv_error oobag_improve n_trees best_n_trees distribution init_f "
        "scored_class seed cv_fitted tuning"
    )
    cuts_are_strict: ClassVar[bool] = True
    searchable: ClassVar[tuple[str, ...]] = (
        *("n_trees", "interaction_depth", "n_minobsinnode", "shrinkage", "bag_fraction"),
    )
    r_types: ClassVar[dict[str, tuple[str, ...]]] = {name: (name,) for name in LINK_TYPES}

    settings: BoostSettings
    all_trees: Trees  # `trees` are those that predict by default.
    scale: Link
    train_error: pd.Series
    valid_error: pd.Series | None
    cv_error: pd.Series | None
    oobag_improve: pd.Series | None
    cv_fitted: pd.Series | pd.DataFrame | None = None

    @classmethod
    def grown_from(cls, training: Training, settings: BoostSettings, workers: Workers) -> Self:
        """Run the rounds, and keep to the best number of them if any rows were held out."""
        fit = cls(**fit_boosted(training, settings, workers))
        return fit.with_n_trees(gbm_perf(fit, plot_it=False) if fit.is_validated else fit.n_trees)

    @classmethod
    def finished(cls, training: Training, workers: Workers, **arguments: Any) -> Self:
        """Give what the user gets, with any warnings."""
        fit = cls.grown_from(training, settle(training, **arguments), workers)
        if fit.is_validated:
            warn_of_repeats(training)
        warn_if_unsplit(fit.with_all_trees(), fit.settings.obstacles)
        return fit

    def arguments(self) -> dict[str, Any]:
        given = dict(vars(self.settings))
        alpha, _ = given.pop("alpha"), given.pop("longest_step")
        if self.distribution == "quantile":
            given["distribution"] = {"name": "quantile", "alpha": alpha}
        return given

    def fitted_to(
        self, training: Training, changes: dict[str, Any], executor: Executor | None
    ) -> Self:
        if executor is not None:
            raise ValueError("Each round of boosting needs the last, so gbm takes no executor.")
        given = self.arguments()
        given["var_monotone"] = self.settings.for_design(training.design).var_monotone
        if training.design.parsed.outcome_text != self.design.parsed.outcome_text:
            given["distribution"] = None
        return self.finished(training, self.workers, **given | changes)

    def with_settings(self, changes: dict[str, Any]) -> Self:
        return replace(self, settings=replace(self.settings, **changes))

    @property
    def aims_at_quantile(self) -> bool:
        return self.distribution in ("quantile", "laplace")

    def cross_validated_loss(self) -> float:
        training = training_of(self, "orsf_tune()")
        folds = {"cv_folds": min(10, count_units(training)), "train_fraction": 1.0}
        errors = np.asarray(self.fitted_to(training, folds, None).cv_error)
        return float(errors.min() if self.is_validated else errors[-1])

    def usual_grid(self) -> dict[str, list[Any]]:
        rate = self.settings.shrinkage
        return {"interaction_depth": [1, 2, 4], "shrinkage": [rate / 3, rate, min(2 * rate, 1.0)]}

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> Self:
        settings = retuned(self, training, rows, workers).settings.for_design(training.design)
        return self.grown_from(some_rows(training, rows), settings, workers)

    def without_rows(self) -> Self:
        return replace(super().without_rows(), cv_fitted=None)

    @property
    def is_validated(self) -> bool:
        return self.valid_error is not None or self.cv_error is not None

    def with_all_trees(self) -> Self:
        return replace(self, trees=self.all_trees)

    def link(self) -> Link:
        return self.scale

    def with_n_trees(self, n_trees: Any) -> Self:
        count = whole_number("n_trees", n_trees, 1, self.n_trees) * len(self.scale.start)
        if self.trees is not None and count == count_trees(self.trees):
            return self
        model = replace(self, trees=first_trees(self.all_trees, count))
        if self.kind.has_events:
            model.scale = replace(self.scale, baseline=_breslow_hazard(model))
        return model

    @property
    def n_fitted(self) -> int:
        return self.settings.n_training_rows(self.n_obs)

    @property
    def scored_class(self) -> Any:
        """Of two classes, the one that a higher score favours; otherwise None."""
        if self.class_levels is None or len(self.scale.start) > 1:
            return None
        return self.class_levels[np.flatnonzero(self.scale.present)[-1]]

    @property
    def n_trees(self) -> int:
        """The number of rounds that were run."""
        return self.settings.n_trees

    @property
    def best_n_trees(self) -> int:
        """The number that predicts by default: the test optimum, or the CV one, or all."""
        return count_trees(trees_of(self)) // len(self.scale.start)

    @property
    def distribution(self) -> str:
        """The loss."""
        return self.settings.distribution

    @property
    def init_f(self) -> float:
        """The score before any tree."""
        return float(self.scale.start[0])

    @property
    def seed(self) -> int:
        """The seed that fits this model again."""
        return self.settings.seed

    gbm_perf = gbm_perf
    gbm_more = more.gbm_more
    interact_gbm = more.interact_gbm
    _summarise = relative_influence
    records: ClassVar[Any] = classmethod(stored.records)
    check_loaded = stored.check
    __repr__ = display.as_text


def _breslow_hazard(model: GradientBoosting) -> Floats:
    training = training_of(model, "A survival curve at another n_trees")
    outcome, times = training.outcome, model.response.event_times
    assert isinstance(outcome, Survival)
    link, workers = choose_readout(model, "link"), model.workers.quiet
    score = Sums(model, training.x, link, ALL_ROWS).add(workers).values()[:, 0]
    score += 0 if training.offset is None else training.offset
    if np.abs(score).max() > _LARGEST_LOG_RISK:
        remedy = "" if training.offset is None else " Or centre the offset() near 0."
        raise ValueError(DIVERGED + remedy)
    weights = training.weights.copy()
    weights[model.n_fitted :] = 0
    reached = np.searchsorted(times, outcome.time, side="right")
    at_risk = np.bincount(reached, weights * np.exp(score), len(times) + 1)[::-1].cumsum()[::-1]
    deaths = np.bincount(reached, weights * outcome.status, len(times) + 1)
    return np.cumsum(deaths / np.where(deaths > 0, at_risk, 1.0))
