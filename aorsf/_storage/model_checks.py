"""Check a loaded model, since kernels index bare pointers."""

from aorsf._base.forest import IMPORTANCE_TYPES, Forest
from aorsf._base.model import Model
from aorsf._base.predicting.readout import check_horizons
from aorsf._core.tree.trees import count_trees
from aorsf._runtime.arguments import choice
from aorsf._storage.archive import require
from aorsf._storage.data_checks import check_design, check_response, check_training
from aorsf._storage.tree_checks import check_trees, require_shape


def check_forest(forest: Forest, n_trees: int) -> None:
    require(forest.trees is None or count_trees(forest.trees) == n_trees, "trees are missing")
    if (trees := forest.trees) is not None:  # Importance takes each node's rows as one run.
        is_child = (trees.missing == trees.child) | (trees.missing == trees.child + 1)
        require(((trees.missing == 0) | is_child).all(), "a link for missing values is wrong")
    require_shape("seeds", forest.seeds, n_trees)
    if forest.in_bag is not None:
        require_shape("in_bag", forest.in_bag, n_trees, (forest.n_obs + 7) // 8)
    choice("importance", forest.importance_type, IMPORTANCE_TYPES)
    for by_column in (forest.column_shares, *forest.column_importance.values()):
        require_shape("an importance", by_column, len(forest.design.columns))


def check_model(model: Model) -> None:
    """Raise an error unless every function of the package can safely take this model."""
    require(isinstance(model, Model), "it holds no model")
    takes_designs, design = model.style.takes_study_designs, model.design
    check_design(design)
    check_response(model.response, takes_designs)
    require(
        (design.outcome_coding.tree_type == model.tree_type or model.kind.is_ratio)
        and (takes_designs or not design.has_entry),
        "the formula is for another kind of model",
    )
    require(model.kind.is_ratio == model.predicts_effects, "the outcome is for another model")
    choice("na_action", model.na_action, model.style.na_actions)
    model.workers.overridden(model.workers.n_thread, model.workers.verbose)
    if (loss := model.response.loss) is not None:
        require_shape("the loss matrix", loss, *[len(model.class_levels or ())] * 2)
    require(model.n_obs > 0, "it was fitted to no rows")
    if model.kind.has_events:
        check_horizons("The default horizon", model.horizons, model.response, None)
    if model.training is not None:
        check_training(model.training, model)
    else:
        names = {variable.name for variable in design.variables}
        require(names <= (model.profiles or {}).keys(), "a variable has no description")
    if model.marks is not None:
        require_shape("the rows' marks", model.marks, 2, model.n_obs)
    require(model.in_bag is None or model.is_bagged, "only a forest has bags")
    if model.trees is not None:
        check_trees(model.trees, model)
    model.check_loaded()
