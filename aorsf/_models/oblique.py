"""An oblique forest's state, and growing it."""

from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats, Longs
from aorsf._core.state import Node
from aorsf._core.workspace import add_model, new_node
from aorsf._design import Training, as_days
from aorsf._models import oblique_recipe
from aorsf._models.control import Control
from aorsf._models.executors import Grown, grow_on
from aorsf._models.forest import Forest, level_frequencies
from aorsf._models.growth import (
    Seeds,
    add_study_design,
    count_units,
    grow_forest,
    new_bagging,
    new_sample,
    sampling_units,
    seed_each_tree,
)
from aorsf._models.model import training_of
from aorsf._models.oblique_settings import Settings, resolve
from aorsf._models.ordering import Ordering, order_rows
from aorsf._models.out_of_bag import Evaluation, evaluate_out_of_bag
from aorsf._models.readout import Prediction
from aorsf._models.response import Response
from aorsf._runtime.threads import Workers


@dataclass(frozen=True, eq=False)
class Tuning:
    """The search of `orsf_tune`.

    Attributes
    ----------
    table : DataFrame
        Each candidate's settings and out-of-bag ``score``, with the chosen one first.
    metric : str
        What the score is, as `evaluate` names it.
    """

    table: pd.DataFrame
    metric: str


@dataclass(eq=False, repr=False, kw_only=True)
class ObliqueModel(Forest):
    given: Settings  # As the user gave them, so that an update derives the rest afresh.
    settings: Settings
    importance: pd.Series | None = None
    pred_oobag: Prediction | None = None
    eval_oobag: Evaluation | None = None
    tuning: Tuning | None = None
    # By cause and column: how many of its coefficients were significant, and how many there were.
    anova_counts: Longs = field(default_factory=lambda: np.zeros((2, 1, 0), np.int64))

    @classmethod
    def specify(cls, training: Training, given: Settings) -> Self:
        """Make an untrained forest."""
        response = Response.of(training).for_cause(given.cause)
        settings = resolve(given, training, response)
        return cls(
            design=training.design,
            response=response,
            index=training.index,
            training=training,
            na_action=settings.na_action,
            workers=Workers().overridden(settings.n_thread, settings.verbose_progress),
            horizons=settings.oobag_pred_horizon,
            given=given,
            settings=settings,
            column_shares=level_frequencies(training),
            seeds=seed_each_tree(settings.tree_seeds, settings.n_tree),
            importance_type=settings.importance,
            oobag_fun=settings.oobag_fun,
        )

    def for_cause(self, cause: Any) -> Self:
        view = super().for_cause(cause)
        if view.response.cause != self.response.cause:  # What the fit holds is of its own cause.
            counts = self.anova_counts[:, view.response.cause]
            view.column_importance = _anova(self.settings, counts) if counts.any() else {}
        return view

    @property
    def usual_pred_type(self) -> str | None:
        return None if self.given.oobag_pred_type == "none" else self.given.oobag_pred_type

    @property
    def n_tree(self) -> int:
        """The number of trees."""
        return self.settings.n_tree

    @property
    def mtry(self) -> int:
        """The most columns in one split."""
        return self.settings.mtry

    @property
    def control(self) -> Control:
        """How the linear combinations are found."""
        return self.settings.control

    @property
    def tree_seeds(self) -> Seeds:
        """The seed or seeds that grow this forest again."""
        return self.settings.tree_seeds

    @property
    def pred_horizon(self) -> Floats | None:
        """The default horizons of a survival forest."""
        return None if self.horizons is None else as_days(self.horizons)


_Forest = TypeVar("_Forest", bound=ObliqueModel)


def _anova(settings: Settings, counts: Longs) -> dict[str, Floats]:
    return {"anova": counts[0] / np.maximum(counts[1], 1)} if settings.control.has_p_values else {}


def check_oblique(fit: object) -> None:
    if not isinstance(fit, ObliqueModel):
        raise TypeError(f"fit must be a forest from orsf(), not {type(fit).__name__}.")


def _grow(
    settings: Settings,
    response: Response,
    training: Training,
    ordering: Ordering,
    seeds: Longs,
    workers: Workers,
) -> Grown:
    units, n_units = sampling_units(training), count_units(training)
    sample, strata = new_sample(training, ordering, units), [(n_units, settings.n_draws(n_units))]
    add_study_design(sample, training.outcome, ordering, response)
    bagging = new_bagging(units, strata, settings.sample_with_replacement, seeds)
    limits, recipe = (
        oblique_recipe.new_limits(settings),
        oblique_recipe.new_recipe(settings, response),
    )
    oblique = oblique_recipe.new_oblique(settings, training)
    is_custom = callable(settings.control.method)

    def workspace() -> Node:
        work = oblique.mtry * oblique.max_iter
        node = new_node(sample, bagging, limits, recipe, oblique=oblique, work_per_row=work)
        node.update(**oblique_recipe.cause_fields(settings, response))
        add_model(node, oblique.mtry)
        if is_custom:
            recipe.user_direction = oblique_recipe.user_direction(
                node, settings.control, training, ordering
            )
        return node

    # One thread calls a user's function, so that any state it keeps evolves reproducibly.
    workers = workers.overridden(n_thread=1) if is_custom else workers
    trees, nodes = grow_forest(workspace, len(seeds), sample.n_rows, workers)
    used = sum(node.model.n_used for node in nodes)
    significant = sum(node.model.n_significant for node in nodes)
    recipe.update(user_direction=None)  # It refers to its workspace, and would keep that alive.
    return Grown(trees, bagging.in_bag, np.array([significant, used]))


def evaluated(grown: _Forest, anova_counts: Longs, ordering: Ordering | None = None) -> _Forest:
    """Give a copy with the ANOVA importance and the out-of-bag evaluation of its trees."""
    settings = grown.settings
    fit = replace(
        grown,
        anova_counts=anova_counts,
        column_importance=_anova(settings, anova_counts[:, grown.response.cause]),
        pred_oobag=None,
        eval_oobag=None,
    )
    if settings.oobag_pred_type != "none":
        training = training_of(fit, "Out-of-bag evaluation")
        fit.pred_oobag, fit.eval_oobag = evaluate_out_of_bag(
            fit,
            training,
            ordering or order_rows(training.outcome),
            settings.oobag_pred_type,
            settings.oobag_eval_every,
            settings.oobag_fun,
        )
    return fit


def grow(untrained: _Forest, executor: Executor | None = None) -> _Forest:
    """Give a copy with its trees and their out-of-bag evaluation."""
    training = training_of(untrained, "Training")
    ordering = order_rows(training.outcome)
    settings = replace(untrained.settings, oobag_fun=None)  # It runs here, so it need not pickle.
    grower = partial(_grow, settings, untrained.response, training, ordering)
    seeds = untrained.seeds[: settings.n_tree]
    trees, in_bag, anova_counts = grow_on(executor, grower, seeds, untrained.workers)
    leaves_rows_out = untrained.settings.leaves_rows_out(count_units(training))
    grown = replace(untrained, trees=trees, in_bag=in_bag if leaves_rows_out else None)
    return evaluated(grown, anova_counts, ordering)
