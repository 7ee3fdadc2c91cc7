"""How the model is saved, and checked when it is loaded."""

from aorsf._models.forest.assessment import CodedRows
from aorsf._models.forest.settings import ForestSettings
from aorsf._runtime.arguments import whole_number
from aorsf._storage.archive import require
from aorsf._storage.data_checks import check_rows
from aorsf._storage.model_checks import check_forest
from aorsf._storage.records import FOREST_FIELDS, Record
from aorsf._storage.tree_checks import require_shape, within
lazy from aorsf._models.forest.model import RandomForest

FIELDS = f"{FOREST_FIELDS} settings test_rows error_rises is_reweighted"


def records(model: type) -> list[Record]:
    return [
        Record("random_forest", model, FIELDS),
        Record(
            "forest_settings",
            ForestSettings,
            "ntree mtry replace sampsize strata nodesize maxnodes cutoff mtry_select_prob seed "
            "classwt asked",
        ),
        Record("test_rows", CodedRows, "x index outcome weights"),
    ]


def check_settings(settings: ForestSettings, n_columns: int) -> None:
    whole_number("mtry", settings.mtry, 1, n_columns)
    whole_number("nodesize", settings.nodesize, 1)
    if settings.strata is not None:
        require(within(settings.strata, 0, len(settings.sampsize) - 1), "a stratum is unknown")
    if settings.mtry_select_prob is not None:
        require_shape("mtry_select_prob", settings.mtry_select_prob, n_columns)


def check(forest: RandomForest) -> None:
    settings, n_columns = forest.settings, len(forest.design.columns)
    require(forest.trees is not None, "there are no trees")
    check_forest(forest, settings.ntree)
    check_settings(settings, n_columns)
    if (rows := forest.test_rows) is not None:
        check_rows(forest, rows.x, rows.index, rows.outcome, rows.weights, allows_unused=True)
    if forest.error_rises is not None:
        n_errors = len(forest.class_levels or ()) + 1
        require_shape("error_rises", forest.error_rises, 2, n_columns, n_errors)
