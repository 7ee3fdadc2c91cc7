"""How the model is saved, and checked when it is loaded."""

from aorsf._models.forest.paths import Features
from aorsf._models.forest.stored import FIELDS, check_settings
from aorsf._models.iterative.item_sets import RitSettings
from aorsf._models.iterative.search import Search
from aorsf._runtime.arguments import whole_number
from aorsf._storage.archive import require
from aorsf._storage.model_checks import check_model
from aorsf._storage.records import Record
from aorsf._storage.tree_checks import require_shape, within
lazy from aorsf._models.iterative.model import IterativeForest


def records(model: type) -> list[Record]:
    return [
        Record(
            "iterative_forest",
            model,
            f"{FIELDS} rf_list iter_return selected_iter weights oob_error interaction search "
            "first_seed first_settings selects",
        ),
        Record(
            "interaction_search",
            Search,
            "features rit class_id class_cut min_nd oob_importance scale n_bootstrap",
        ),
        Record("features", Features, "item_of names"),
        Record("rit_settings", RitSettings, "depth branch n_trees min_size"),
    ]


def check(forest: IterativeForest) -> None:
    features = forest.search.features
    require_shape("the table of features", features.item_of, 2, len(forest.design.columns))
    require(within(features.item_of, 0, len(features.names) - 1), "a feature has no name")
    whole_number("class_id", forest.search.class_id, 0, len(forest.class_levels or (0, 1)) - 1)
    if forest.first_settings is not None:
        check_settings(forest.first_settings, len(forest.design.columns))
    for member in forest.rf_list:
        require(type(member) is not type(forest), "an iteration is not a random forest")
        check_model(member)
