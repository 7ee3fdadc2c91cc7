"""Check a loaded model, since kernels index bare pointers."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from aorsf._core.trees import count_trees
from aorsf._design import Style
from aorsf._models import oblique_settings
from aorsf._models.boosting import BoostedModel
from aorsf._models.cart import CartModel
from aorsf._models.control import orsf_control
from aorsf._models.distributions import FAMILIES
from aorsf._models.forest import Forest
from aorsf._models.iterative import IterativeModel
from aorsf._models.model import Model, trees_of
from aorsf._models.oblique import ObliqueModel
from aorsf._models.random_forest import AxisForest
from aorsf._models.readout import check_horizons
from aorsf._runtime.arguments import choice, number, whole_number
from aorsf._storage.archive import require
from aorsf._storage.data_checks import check_design, check_response, check_rows, check_training
from aorsf._storage.tree_checks import check_cart_tree, check_trees, require_shape, within


def _check_forest(forest: Forest, n_trees: int) -> None:
    require(forest.trees is None or count_trees(forest.trees) == n_trees, "trees are missing")
    require_shape("seeds", forest.seeds, n_trees)
    if forest.in_bag is not None:
        require_shape("in_bag", forest.in_bag, n_trees, (forest.n_obs + 7) // 8)
    choice("importance", forest.importance_type, oblique_settings.IMPORTANCE_TYPES)
    for by_column in (forest.column_shares, *forest.column_importance.values()):
        require_shape("an importance", by_column, len(forest.design.columns))


def _check_oblique(forest: ObliqueModel) -> None:
    settings, response, training = forest.settings, forest.response, forest.training
    n_columns = len(forest.design.columns)
    for one in (forest.given, settings):
        require(one.tree_seeds is not None, "the seeds are missing")
        oblique_settings.check(one)
        if one.control is not None:
            orsf_control(**vars(one.control))
    _check_forest(forest, settings.n_tree)
    require(settings.control.tree_type == forest.tree_type, "the control is for another outcome")
    require(isinstance(settings.mtry, int) and settings.mtry <= n_columns, "mtry is not valid")
    require(not any(column.levels for column in forest.design.columns), "a factor has no dummies")
    require(training is not None or forest.trees is not None, "it has neither trees nor rows")
    if forest.trees is not None:
        n_causes = max(len(response.causes), 1)
        require_shape("anova_counts", forest.anova_counts, 2, n_causes, n_columns)
    if training is not None:
        # Resolving would lower sizes that are too large, with a warning.
        require(
            settings.leaf_min_obs <= max(forest.n_obs // 2, 1)
            and (
                not response.n_events or settings.leaf_min_events <= max(response.n_events // 2, 1)
            ),
            "the leaves are too large for the rows",
        )
        horizons = settings.oobag_pred_horizon
        resolved = oblique_settings.resolve(settings, training, response)
        require(
            replace(resolved, oobag_pred_horizon=None, oobag_eval_every=None)
            == replace(settings, oobag_pred_horizon=None, oobag_eval_every=None)
            and (horizons is None) == (resolved.oobag_pred_horizon is None),
            "the settings are not those of a fit",
        )


def _check_axis_forest(forest: AxisForest) -> None:
    settings, n_columns = forest.settings, len(forest.design.columns)
    _check_forest(forest, settings.ntree)
    whole_number("mtry", settings.mtry, 1, n_columns)
    whole_number("nodesize", settings.nodesize, 1)
    if settings.strata is not None:
        require(within(settings.strata, 0, len(settings.sampsize) - 1), "a stratum is unknown")
    if settings.mtry_select_prob is not None:
        require_shape("mtry_select_prob", settings.mtry_select_prob, n_columns)
    if (rows := forest.test_rows) is not None:
        check_rows(forest, rows.x, rows.index, rows.outcome, rows.weights, allows_unused=True)
    if forest.error_rises is not None:
        n_errors = len(forest.class_levels or ()) + 1
        require_shape("error_rises", forest.error_rises, 2, n_columns, n_errors)


def _check_iterative(forest: IterativeModel) -> None:
    features = forest.search.features
    require_shape("the table of features", features.item_of, 2, len(forest.design.columns))
    require(within(features.item_of, 0, len(features.names) - 1), "a feature has no name")
    whole_number("class_id", forest.search.class_id, 0, len(forest.class_levels or (0, 1)) - 1)
    for member in forest.rf_list:
        require(not isinstance(member, IterativeModel), "an iteration is not a random forest")
        check_model(member)


def _check_boosted(model: BoostedModel) -> None:
    settings, link = model.settings, model.scale
    family = FAMILIES[choice("distribution", settings.distribution, FAMILIES)]
    require(
        link.distribution == settings.distribution and family.tree_type == model.tree_type,
        "the distribution does not suit the outcome",
    )
    number("train_fraction", settings.train_fraction, 0, 1, above=True)
    require_shape("the mask of classes", link.present, len(model.class_levels or ()))
    require(link.present.dtype == bool, "the mask of classes is not valid")
    n_outputs = int(link.present.sum()) if link.distribution == "multinomial" else 1
    require_shape("the starting score", link.start, whole_number("outputs", n_outputs, 1))
    require(np.array_equal(link.event_times, model.response.event_times), "the event times differ")
    if model.tree_type == "survival":
        require_shape("the baseline hazard", link.baseline, len(link.event_times) + 1)
    check_trees(model.all_trees, model)
    n_used, n_grown = count_trees(trees_of(model)), count_trees(model.all_trees)
    require(
        n_used <= n_grown == settings.n_trees * n_outputs and n_used % n_outputs == 0,
        "trees are missing",
    )


def _check_cart(model: CartModel) -> None:
    require(model.tree_type != "survival", "a single tree has no survival outcome")
    for name, value in asdict(model.control).items():
        if name != "xval":
            number(name, value, -1 if name == "cp" else 0)
    check_cart_tree(model)


def check_model(model: Model) -> None:
    """Raise an error unless every function of the package can safely take this model."""
    require(isinstance(model, Model), "it holds no model")
    is_oblique, design = isinstance(model, ObliqueModel), model.design
    check_design(design)
    check_response(model.response, is_oblique)
    require(
        design.outcome_coding.tree_type == model.tree_type and (is_oblique or not design.has_entry),
        "the formula is for another kind of model",
    )
    choice("na_action", model.na_action, Style(routes_missing=model.routes_missing).na_actions)
    model.workers.overridden(model.workers.n_thread, model.workers.verbose)
    require(model.n_obs > 0, "it was fitted to no rows")
    if model.tree_type == "survival":
        check_horizons("The default horizon", model.horizons, model.response, None)
    if model.training is not None:
        check_training(model.training, model)
    else:
        names = {variable.name for variable in design.variables}
        require(names <= (model.profiles or {}).keys(), "a variable has no description")
    if model.marks is not None:
        require_shape("the rows' marks", model.marks, 2, model.n_obs)
    require(model.trees is not None or is_oblique, "there are no trees")
    require(model.in_bag is None or isinstance(model, Forest), "only a forest has bags")
    if model.trees is not None:
        check_trees(model.trees, model)
    for kind, check in _CHECKS.items():
        if isinstance(model, kind):
            check(model)


_CHECKS: dict[type, Callable[[Any], None]] = {
    ObliqueModel: _check_oblique,
    AxisForest: _check_axis_forest,
    IterativeModel: _check_iterative,
    BoostedModel: _check_boosted,
    CartModel: _check_cart,
}
