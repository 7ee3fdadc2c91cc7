"""How the model is saved, and checked when it is loaded."""

import numpy as np

from aorsf._base.model import trees_of
from aorsf._base.predicting.links import Link
from aorsf._core.tree.trees import count_trees
from aorsf._models.boosting.distributions import FAMILIES
from aorsf._models.boosting.settings import BoostSettings
from aorsf._runtime.arguments import choice, number, whole_number
from aorsf._storage.archive import require
from aorsf._storage.records import MODEL_FIELDS, Record
from aorsf._storage.tree_checks import check_trees, require_shape
lazy from aorsf._models.boosting.model import GradientBoosting


def records(model: type) -> list[Record]:
    return [
        Record(
            "gradient_boosting",
            model,
            f"{MODEL_FIELDS} settings all_trees scale train_error valid_error cv_error "
            "oobag_improve cv_fitted",
        ),
        Record(
            "boost_settings",
            BoostSettings,
            "distribution alpha n_trees interaction_depth n_minobsinnode shrinkage bag_fraction "
            "train_fraction cv_folds seed var_monotone longest_step",
        ),
        Record("link", Link, "distribution start present event_times baseline"),
    ]


def check(model: GradientBoosting) -> None:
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
    if model.kind.has_events:
        require_shape("the baseline hazard", link.baseline, len(link.event_times) + 1)
    check_trees(model.all_trees, model)
    for trees in (trees_of(model), model.all_trees):
        require(
            ((trees.missing == trees.child + 2) | (trees.child == 0)).all(),
            "a third child is wrong",
        )
    n_used, n_grown = count_trees(trees_of(model)), count_trees(model.all_trees)
    require(
        n_used <= n_grown == settings.n_trees * n_outputs and n_used % n_outputs == 0,
        "trees are missing",
    )
