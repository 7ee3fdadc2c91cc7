"""The records of the format: their stable names, and the fields that each stores.

Every later release has to open the files that this one writes. To change a record, raise
`VERSION`, add a migration from the version before, and keep the old fixtures passing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from aorsf._core.trees import Trees
from aorsf._design import Classes, CodedColumn, Design, Numeric, Subjects, Survival, Training
from aorsf._design.columns import Part
from aorsf._design.formula import Formula
from aorsf._design.outcome import OutcomeCoding
from aorsf._design.source import Source
from aorsf._design.syntax import Node
from aorsf._design.variables import Variable
from aorsf._models.assessment import Rows
from aorsf._models.boost_run import BoostSettings
from aorsf._models.boosting import BoostedModel
from aorsf._models.cart import CartControl, CartModel
from aorsf._models.cart_tree import CartTree, Nodes, Splits
from aorsf._models.control import Control
from aorsf._models.forest_settings import ForestSettings
from aorsf._models.interaction_search import Search
from aorsf._models.item_sets import RitSettings
from aorsf._models.iterative import IterativeModel
from aorsf._models.links import Link
from aorsf._models.oblique import ObliqueModel, Tuning
from aorsf._models.oblique_settings import Settings
from aorsf._models.out_of_bag import Evaluation
from aorsf._models.paths import Features
from aorsf._models.profiles import Profile
from aorsf._models.random_forest import AxisForest
from aorsf._models.response import Response
from aorsf._runtime.threads import Workers

VERSION = 2
# By version: turns that version's "model" JSON into the next one's.
MIGRATIONS: dict[int, Callable[[Any], Any]] = {1: lambda model: model}


@dataclass(frozen=True, eq=False)
class MissingFunction:
    """Stands where a user's function was, since a file holds no code."""

    name: str

    def __call__(self, *_: Any) -> NoReturn:
        raise ValueError(
            f"This needs your function {self.name}(), which was not saved with the model. "
            "Pass it again as oobag_fun= or in control=, for example to orsf_update()."
        )


_MODEL = "design response index training na_action workers horizons trees in_bag profiles marks"
_FOREST = f"{_MODEL} seeds importance_type oobag_fun column_shares column_importance"
_AXIS_FOREST = f"{_FOREST} settings test_rows error_rises is_reweighted"
_RECORDS: dict[str, tuple[type, str]] = {
    "oblique_forest": (
        ObliqueModel,
        f"{_FOREST} given settings importance pred_oobag eval_oobag tuning anova_counts",
    ),
    "random_forest": (AxisForest, _AXIS_FOREST),
    "iterative_forest": (
        IterativeModel,
        f"{_AXIS_FOREST} rf_list iter_return selected_iter weights oob_error interaction search "
        "first_seed",
    ),
    "decision_tree": (CartModel, f"{_MODEL} control seed cart cptable"),
    "gradient_boosting": (
        BoostedModel,
        f"{_MODEL} settings all_trees scale train_error valid_error cv_error oobag_improve",
    ),
    "trees": (
        Trees,
        "first_node first_entry child missing kind start count cut size gain key value",
    ),
    "response": (
        Response,
        "tree_type classes n_seen_classes cutoff n_events event_times default_horizon last_time "
        "n_subjects causes events_by_cause cause baseline has_entry n_dropped n_imputed n_repeats",
    ),
    "workers": (Workers, "n_thread verbose"),
    "profile": (Profile, "grid bounds"),
    "missing_function": (MissingFunction, "name"),
    "design": (
        Design,
        "parsed variables columns atom_levels outcome_coding outcome_factors states",
    ),
    "formula": (
        Formula,
        "text outcome censored outcome_text outcome_names atoms terms atom_names predictor_names "
        "discrete_names offsets",
    ),
    "expression": (Node, "kind value args keywords"),
    "variable": (Variable, "name levels ordered fill kind declared shares"),
    "column": (CodedColumn, "name term variables is_dummy parts levels"),
    "part": (Part, "atom coding which"),
    "outcome_coding": (OutcomeCoding, "tree_type censored levels ordered"),
    "training": (
        Training,
        "design x outcome weights index na_action tree_type given_weights source known_names "
        "offset given_groups subjects n_imputed n_repeats n_withheld withheld_gaps",
    ),
    "source": (Source, "index labels arrays in_matrix kinds kept altered originals"),
    "subjects": (Subjects, "codes labels"),
    "survival_outcome": (Survival, "time status name entry causes"),
    "class_outcome": (Classes, "codes levels ordered name"),
    "numeric_outcome": (Numeric, "values name"),
    "test_rows": (Rows, "x index outcome weights"),
    "oblique_settings": (
        Settings,
        "control cause n_tree n_split n_retry n_thread mtry sample_with_replacement "
        "sample_fraction leaf_min_events leaf_min_obs split_rule split_min_events split_min_obs "
        "split_min_stat oobag_pred_type oobag_pred_horizon oobag_eval_every oobag_fun importance "
        "importance_max_pvalue group_factors tree_seeds attach_data na_action verbose_progress",
    ),
    "oblique_control": (
        Control,
        "tree_type method scale_x ties net_mix target_df max_iter epsilon",
    ),
    "tuning": (Tuning, "table metric"),
    "oob_evaluation": (Evaluation, "stat_values stat_type n_trees"),
    "forest_settings": (
        ForestSettings,
        "ntree mtry replace sampsize strata nodesize maxnodes cutoff mtry_select_prob seed classwt",
    ),
    "interaction_search": (
        Search,
        "features rit class_id class_cut min_nd oob_importance scale n_bootstrap",
    ),
    "features": (Features, "item_of names"),
    "rit_settings": (RitSettings, "depth branch n_trees min_size"),
    "cart_control": (CartControl, "minsplit minbucket cp maxsurrogate xval maxdepth"),
    "cart_tree": (CartTree, "nodes splits key value"),
    "cart_nodes": (Nodes, "child majority is_falling gain n_rows weight value risk complexity"),
    "cart_splits": (Splits, "node kind start count cut agreement adjusted"),
    "boost_settings": (
        BoostSettings,
        "distribution alpha n_trees interaction_depth n_minobsinnode shrinkage bag_fraction "
        "train_fraction cv_folds seed",
    ),
    "link": (Link, "distribution start present event_times baseline"),
}
CLASSES = {name: kind for name, (kind, _) in _RECORDS.items()}
FIELDS = {name: tuple(fields.split()) for name, (_, fields) in _RECORDS.items()}
_NAMES = {kind: name for name, kind in CLASSES.items()}


@cache
def record_name(kind: type) -> str | None:
    return next((_NAMES[base] for base in kind.__mro__ if base in _NAMES), None)
