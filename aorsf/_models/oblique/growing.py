"""Grow an oblique forest, or join several, and evaluate the result."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from aorsf._base.growing.executors import Grown, grow_on
from aorsf._base.growing.growth import (
    add_study_design,
    count_units,
    grow_forest,
    new_bagging,
    new_sample,
    sampling_units,
)
from aorsf._base.model import training_of
from aorsf._base.response import Response
from aorsf._core.jit import Floats, Longs
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.tree.workspace import new_node
from aorsf._design import Training
from aorsf._design.ordering import Ordering, order_rows
from aorsf._explain.combining import all_same, pool_trees
from aorsf._explain.importance import column_importance, orsf_vi
from aorsf._models.oblique.recipe import (
    new_limits,
    new_oblique,
    new_recipe,
    new_workspace,
    user_direction,
)
from aorsf._models.oblique.settings import Settings
from aorsf._runtime.arguments import listing
from aorsf._runtime.threads import Workers
from aorsf._validation.out_of_bag import evaluate_out_of_bag, recalibrated
lazy from aorsf._models.oblique.model import ObliqueForest

_MAY_DIFFER = {"n_tree", "tree_seeds", "n_thread", "verbose_progress", "oobag_eval_every"}


def anova_shares(fit: ObliqueForest, cause: int) -> Floats:
    """For each column, and then each level of the factors among them."""
    significant, used = fit.anova_counts[:, cause]
    return significant / np.maximum(used, 1)


def held_importance(fit: ObliqueForest) -> dict[str, Floats]:
    shares = anova_shares(fit, fit.response.cause)[: len(fit.design.columns)]
    return {"anova": shares} if fit.control.has_p_values else {}


def grow_oblique_trees(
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
    limits, recipe = new_limits(settings), new_recipe(settings, response, training.design)
    oblique = new_oblique(settings, training)
    is_custom = callable(settings.control.method)

    def workspace() -> ObliqueNode:
        node = new_node(ObliqueNode, sample, bagging, limits, recipe)
        new_workspace(settings, response, training.design, node, oblique)
        if is_custom:
            recipe.user_direction = user_direction(node, settings.control, training, ordering)
        return node

    # One thread calls a user's function, so that any state it keeps evolves reproducibly.
    workers = workers.overridden(n_thread=1) if is_custom else workers
    trees, nodes = grow_forest(workspace, len(seeds), sample.n_rows, workers)
    used = sum(node.model.n_used for node in nodes)
    significant = sum(node.model.n_significant for node in nodes)
    recipe.update(user_direction=None)  # It refers to its workspace, and would keep that alive.
    return Grown(trees, bagging.in_bag, np.array([significant, used]))


def fits_at_once(settings: Sequence[Settings]) -> int:
    """With two, one's Python runs beside the other's kernels. A user's functions go in turn."""
    return 1 if any(callable(one.control.method) or one.oobag_fun for one in settings) else 2


def evaluated[SomeForest: ObliqueForest](grown: SomeForest, anova_counts: Longs) -> SomeForest:
    """Give a copy with the ANOVA importance and the out-of-bag evaluation of its trees."""
    settings = grown.settings
    fit = replace(
        grown,
        anova_counts=anova_counts,
        pred_oobag=None,
        eval_oobag=None,
    )
    if fit.tuning and fit.tuning.recalibrates and fit.training and fit.in_bag is not None:
        fit.response = recalibrated(fit)
    fit.column_importance = held_importance(fit)
    if settings.oobag_pred_type != "none":
        fit.pred_oobag, fit.eval_oobag = evaluate_out_of_bag(
            fit, settings.oobag_pred_type, settings.oobag_eval_every, settings.oobag_fun
        )
    return fit


def grow[SomeForest: ObliqueForest](
    untrained: SomeForest, executor: Executor | None = None
) -> SomeForest:
    """Give a copy with its trees and their out-of-bag evaluation."""
    training = training_of(untrained, "Training")
    ordering = order_rows(training.outcome)
    settings = replace(untrained.settings, oobag_fun=None)  # It runs here, so it need not pickle.
    grower = partial(grow_oblique_trees, settings, untrained.response, training, ordering)
    seeds = untrained.seeds[: settings.n_tree]
    trees, in_bag, anova_counts = grow_on(executor, grower, seeds, untrained.workers)
    leaves_rows_out = untrained.settings.leaves_rows_out(count_units(training))
    grown = replace(untrained, trees=trees, in_bag=in_bag if leaves_rows_out else None)
    return evaluated(grown, anova_counts)


def record_importance(fit: ObliqueForest) -> None:
    """Compute the importance that the fit's settings ask for, and keep it with the fit."""
    if (kind := fit.settings.importance) != "none":
        fit.column_importance[kind] = column_importance(fit, kind, fit.oobag_fun)
        fit.importance = orsf_vi(fit, fit.settings.group_factors, kind)


def join_forests[SomeForest: ObliqueForest](forests: Sequence[SomeForest]) -> SomeForest:
    names = [field.name for field in fields(forests[0].given) if field.name not in _MAY_DIFFER]
    if odd := [name for name in names if not all_same([getattr(f.given, name) for f in forests])]:
        raise ValueError(f"Oblique forests must have the same settings, but {listing(odd)} differ.")
    fit = pool_trees(forests)
    joined: dict[str, Any] = {"n_tree": len(fit.seeds), "tree_seeds": tuple(fit.seeds.tolist())}
    fit.given = replace(fit.given, **joined)
    joined["oobag_eval_every"] = fit.given.oobag_eval_every or len(fit.seeds)
    if fit.training is None:
        kind = "anova" if fit.importance_type == "anova" else "none"
        joined |= {"oobag_pred_type": "none", "importance": kind}
    settings = fit.settings = replace(fit.settings, **joined)
    fit.importance_type, fit.importance = settings.importance, None
    fit.tuning = next((one.tuning for one in forests if one.tuning), None)
    if fit.training is None and fit.tuning:  # The first forest's line does not fit these trees.
        fit.tuning = replace(fit.tuning, recalibrates=False)
        fit.response = replace(fit.response, calibration=None)
    fit = evaluated(fit, np.sum([one.anova_counts for one in forests], axis=0))
    record_importance(fit)
    return fit
