"""How the model is saved, and checked when it is loaded."""

from dataclasses import replace

from aorsf._base.growing.axis import count_levels
from aorsf._design.design import ROUTE
from aorsf._models.oblique.control import Control, orsf_control
from aorsf._models.oblique.settings import Settings, resolve
from aorsf._models.oblique.settings import check as check_settings
from aorsf._storage.archive import require
from aorsf._storage.model_checks import check_forest
from aorsf._storage.records import FOREST_FIELDS, Record
from aorsf._storage.tree_checks import require_shape
from aorsf._validation.out_of_bag import Evaluation
lazy from aorsf._models.oblique.model import ObliqueForest


def records(model: type) -> list[Record]:
    return [
        Record(
            "oblique_forest",
            model,
            f"{FOREST_FIELDS} given settings importance pred_oobag eval_oobag anova_counts",
        ),
        Record(
            "oblique_settings",
            Settings,
            "control cause n_tree n_split n_retry n_thread mtry sample_with_replacement "
            "sample_fraction leaf_min_events leaf_min_obs split_rule split_min_events "
            "split_min_obs "
            "split_min_stat oobag_pred_type oobag_pred_horizon oobag_eval_every oobag_fun "
            "importance "
            "importance_max_pvalue group_factors tree_seeds attach_data na_action verbose_progress",
        ),
        Record(
            "oblique_control",
            Control,
            "tree_type method scale_x ties net_mix target_df max_iter epsilon",
        ),
        Record("oob_evaluation", Evaluation, "stat_values stat_type n_trees"),
    ]


def check(forest: ObliqueForest) -> None:
    settings, response, training = forest.settings, forest.response, forest.training
    n_columns = len(forest.design.columns)
    for one in (forest.given, settings):
        require(one.tree_seeds is not None, "the seeds are missing")
        check_settings(one)
        if one.control is not None:
            orsf_control(**vars(one.control))
    check_forest(forest, settings.n_tree)
    require(settings.control.tree_type == forest.tree_type, "the control is for another outcome")
    require(isinstance(settings.mtry, int) and settings.mtry <= n_columns, "mtry is not valid")
    require((forest.design.gap_fills is None) != (forest.na_action == ROUTE), "gap_fills is wrong")
    require(training is not None or forest.trees is not None, "it has neither trees nor rows")
    if (history := forest.eval_oobag) is not None:
        values = history.stat_values
        require(values.ndim == 2 and 0 < len(values) == len(history.n_trees), "eval_oobag is wrong")
    if forest.trees is not None:
        n_causes = max(len(response.causes), 1)
        require_shape(
            "anova_counts",
            forest.anova_counts,
            2,
            n_causes,
            n_columns + int(count_levels(forest.design).sum()),
        )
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
        resolved = resolve(settings, training, response)
        require(
            replace(resolved, oobag_pred_horizon=None, oobag_eval_every=None)
            == replace(settings, oobag_pred_horizon=None, oobag_eval_every=None)
            and (horizons is None) == (resolved.oobag_pred_horizon is None),
            "the settings are not those of a fit",
        )
