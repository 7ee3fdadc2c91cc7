"""A boosted model: its state, and its predictors' influence."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.growing.axis import gain_by_column
from aorsf._base.model import Model, require_family, training_of, trees_of
from aorsf._base.predicting.links import LINK_TYPES, Link
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.trees import Trees, count_trees, first_trees
from aorsf._design import Survival
from aorsf._design.training import Style, Training
from aorsf._models.boosting import display, stored
from aorsf._models.boosting.growing import fit_boosted
from aorsf._models.boosting.rounds import gbm_perf
from aorsf._models.boosting.run import DIVERGED, BoostSettings
from aorsf._models.verbs import Verbs
from aorsf._runtime.arguments import (
    flag,
    public,
    whole_number,
)
from aorsf._runtime.threads import Workers

_LARGEST_LOG_RISK = 300.0  # The Cox kernel clips scores here, so a larger one was not fitted.


@public
def summary(
    fit: GradientBoosting, n_trees: int | None = None, normalize: bool = True
) -> pd.DataFrame:
    """Give each predictor's relative influence: the summed gains of its splits.

    Parameters
    ----------
    fit : GradientBoosting
        A fitted model.
    n_trees : int, optional
        How many rounds to count; by default all.
    normalize : bool
        Whether to scale the total to 100.

    Returns
    -------
    DataFrame
        ``var`` and ``rel_inf``, largest first, indexed by the predictor.

    Examples
    --------
    >>> from aorsf import gbm, penguins
    >>> gbm(penguins, "body_mass_g ~ .", seed=1).summary().index[0]
    'flipper_length_mm'
    """
    require_family(fit, "gbm", "a model")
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
    """

    family: ClassVar[str] = "gbm"
    style: ClassVar[Style] = Style(is_linear=False, routes_missing=True, takes_offset=True)
    attributes: ClassVar[str] = (
        "train_error valid_error cv_error oobag_improve n_trees best_n_trees distribution init_f "
        "scored_class seed"
    )
    cuts_are_strict: ClassVar[bool] = True
    r_types: ClassVar[dict[str, tuple[str, ...]]] = {name: (name,) for name in LINK_TYPES}

    settings: BoostSettings
    all_trees: Trees  # `trees` are those that predict by default.
    scale: Link
    train_error: pd.Series
    valid_error: pd.Series | None
    cv_error: pd.Series | None
    oobag_improve: pd.Series | None

    @classmethod
    def grow(cls, training: Training, settings: BoostSettings, workers: Workers) -> Self:
        """Run the rounds, and keep to the best number of them if any rows were held out."""
        fit = cls(**fit_boosted(training, settings, workers))
        return fit.with_n_trees(gbm_perf(fit, plot_it=False) if fit.is_validated else fit.n_trees)

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> Self:
        return self.grow(some_rows(training, rows), self.settings, workers)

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
    summary = summary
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
