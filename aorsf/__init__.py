"""R-style, formula-driven tree ensembles."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

import pandas as pd

from aorsf import datasets
from aorsf._base.predicting.prediction import predict
from aorsf._design.roughfix import na_roughfix
from aorsf._explain.combining import combine, grow
from aorsf._explain.dependence import (
    orsf_ice_inb,
    orsf_ice_new,
    orsf_ice_oob,
    orsf_pd_inb,
    orsf_pd_new,
    orsf_pd_oob,
)
from aorsf._explain.importance import orsf_vi, orsf_vi_anova, orsf_vi_negate, orsf_vi_permute
from aorsf._explain.interactions import orsf_vint
from aorsf._explain.losses import orsf_vi_drop
from aorsf._explain.nodes import treesize
from aorsf._explain.pred_spec import pred_spec_auto
from aorsf._explain.proximities import mds_plot, proximity
from aorsf._explain.report import summary
from aorsf._explain.shapley.result import Shapley
from aorsf._explain.shapley.verb import shapley
from aorsf._explain.summary import orsf_summarize_uni
from aorsf._explain.updating import orsf_tune, orsf_update
from aorsf._models.boosting.fit import gbm
from aorsf._models.boosting.model import GradientBoosting
from aorsf._models.boosting.more import gbm_more, interact_gbm
from aorsf._models.boosting.rounds import gbm_perf
from aorsf._models.cart.control import rpart_control
from aorsf._models.cart.fit import rpart
from aorsf._models.cart.model import DecisionTree, printcp, prune
from aorsf._models.causal.averages import average_treatment_effect, best_linear_projection
from aorsf._models.causal.fit import causal_forest
from aorsf._models.causal.model import CausalForest
from aorsf._models.causal.ranking import (
    RankedEffect,
    rank_average_treatment_effect,
    test_heterogeneity,
)
from aorsf._models.causal.scores import get_scores, test_calibration
from aorsf._models.forest.fit import random_forest
from aorsf._models.forest.helpers import rf_impute, tune_rf
from aorsf._models.forest.importance import importance
from aorsf._models.forest.model import RandomForest
from aorsf._models.forest.plots import var_imp_plot
from aorsf._models.forest.reading import read_forest
from aorsf._models.iterative.fit import irf
from aorsf._models.iterative.item_sets import rit
from aorsf._models.iterative.model import IterativeForest
from aorsf._models.iterative.plots import plot_int
from aorsf._models.oblique.control import (
    orsf_control,
    orsf_control_classification,
    orsf_control_regression,
    orsf_control_survival,
)
from aorsf._models.oblique.fit import orsf
from aorsf._models.oblique.model import ObliqueForest
from aorsf._models.oblique.scaling import orsf_scale_cph, orsf_unscale_cph
from aorsf._models.oblique.selection import orsf_vs
from aorsf._models.oblique.updating import orsf_time_to_train, orsf_train
from aorsf._runtime.spellings import function_hint
from aorsf._storage.files import save
from aorsf._validation.comparison import Comparison
from aorsf._validation.cross_validation import cross_validate
from aorsf._validation.evaluation import compare, evaluate
from aorsf.saving import load

# Declared only: `__getattr__` loads a fresh copy on each use.
ad_data: pd.DataFrame
concrete: pd.DataFrame
pbc_raw: pd.DataFrame
pbc_orsf: pd.DataFrame
penguins: pd.DataFrame
penguins_orsf: pd.DataFrame

__all__ = [
    "CausalForest",
    "Comparison",
    "DecisionTree",
    "GradientBoosting",
    "IterativeForest",
    "ObliqueForest",
    "RandomForest",
    "RankedEffect",
    "Shapley",
    "ad_data",
    "average_treatment_effect",
    "best_linear_projection",
    "causal_forest",
    "combine",
    "compare",
    "concrete",
    "cross_validate",
    "evaluate",
    "gbm",
    "gbm_more",
    "gbm_perf",
    "get_scores",
    "grow",
    "importance",
    "interact_gbm",
    "irf",
    "load",
    "mds_plot",
    "na_roughfix",
    "orsf",
    "orsf_control",
    "orsf_control_classification",
    "orsf_control_regression",
    "orsf_control_survival",
    "orsf_ice_inb",
    "orsf_ice_new",
    "orsf_ice_oob",
    "orsf_pd_inb",
    "orsf_pd_new",
    "orsf_pd_oob",
    "orsf_scale_cph",
    "orsf_summarize_uni",
    "orsf_time_to_train",
    "orsf_train",
    "orsf_tune",
    "orsf_unscale_cph",
    "orsf_update",
    "orsf_vi",
    "orsf_vi_anova",
    "orsf_vi_drop",
    "orsf_vi_negate",
    "orsf_vi_permute",
    "orsf_vint",
    "orsf_vs",
    "pbc_orsf",
    "pbc_raw",
    "penguins",
    "penguins_orsf",
    "plot_int",
    "pred_spec_auto",
    "predict",
    "printcp",
    "proximity",
    "prune",
    "random_forest",
    "rank_average_treatment_effect",
    "read_forest",
    "rf_impute",
    "rit",
    "rpart",
    "rpart_control",
    "save",
    "shapley",
    "summary",
    "test_calibration",
    "test_heterogeneity",
    "treesize",
    "tune_rf",
    "var_imp_plot",
]

_ON_DEMAND = ("plot", "sklearn")  # Their dependencies are slow to import.


def __getattr__(name: str) -> Any:
    if name in datasets.NAMES:
        return datasets.load(name)
    if name in _ON_DEMAND:
        return import_module(f"aorsf.{name}")
    if name == "__version__":
        return version("aorsf")
    if hint := function_hint(name, __all__):
        # `from aorsf import ...` would swallow the message of an AttributeError.
        raise ImportError(f"aorsf has no {name!r}.{hint}")
    raise AttributeError(f"module 'aorsf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_ON_DEMAND, *globals()})
