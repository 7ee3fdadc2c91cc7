"""How the model is saved, and checked when it is loaded."""

from aorsf._base.growing.axis import count_levels
from aorsf._design.design import ROUTE
from aorsf._design.outcome import Effects
from aorsf._models.causal.scores import effects_in
from aorsf._models.causal.settings import CausalSettings
from aorsf._models.causal.treatment import Contrast
from aorsf._storage.archive import require
from aorsf._storage.model_checks import check_forest
from aorsf._storage.records import FOREST_FIELDS, Record
from aorsf._storage.tree_checks import require_shape, within
lazy from aorsf._models.causal.model import CausalForest


def records(model: type) -> list[Record]:
    return [
        Record(
            "causal_forest",
            model,
            f"{FOREST_FIELDS} settings contrast level_importance fixed_slope",
        ),
        Record(
            "causal_settings",
            CausalSettings,
            "n_tree mtry leaf_min_obs sample_fraction honesty_fraction seed",
        ),
        Record("contrast", Contrast, "treatment levels quantity target horizon"),
        Record("effects_outcome", Effects, "values name is_treated propensity"),
    ]


def check(forest: CausalForest) -> None:
    settings = forest.settings
    require(forest.trees is not None, "it has no trees")
    require(
        None not in vars(settings).values() and settings.checked() == settings, "a setting is wrong"
    )
    check_forest(forest, settings.n_tree)
    require(len(forest.contrast.levels) == 2, "the treatment lacks two levels")
    require((forest.design.gap_fills is None) != (forest.na_action == ROUTE), "gap_fills is wrong")
    require_shape(
        "the levels' importance", forest.level_importance, int(count_levels(forest.design).sum())
    )
    if forest.training is not None:
        own = effects_in(forest.training)
        for name in ("is_treated", "propensity"):
            require_shape(name, getattr(own, name), forest.n_obs)
        require(
            own.is_treated.dtype == bool and within(own.propensity, 1e-3, 1 - 1e-3),
            "an arm or its chance is wrong",
        )
