"""Every public call, set up for one shape of data."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import aorsf
from aorsf import plot, sklearn

N_TREE = 20
Calls = Iterator[tuple[str, Callable[[], Any]]]


class Case(NamedTuple):
    data: pd.DataFrame
    formula: str
    weights: np.ndarray | None
    mtry: int | None

    def fitter(self, function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
        shared = {"weights": self.weights, "n_thread": 1, "verbose_progress": False}
        return partial(function, self.data, self.formula, **shared, **settings)


def _drawn(function: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[[], None]:
    def draw() -> None:
        function(*arguments, **options)
        plt.gcf().canvas.draw()
        plt.close("all")

    return draw


def _oblique(case: Case, orsf: Callable[..., Any], fit: Any, path: Path) -> Calls:
    data, other, n_columns = case.data, orsf(tree_seeds=2), len(fit.design.columns)
    numbers = data.filter(like="x").select_dtypes("number")
    scaled = aorsf.orsf_scale_cph(numbers)
    yield "orsf", orsf
    yield "orsf, adaptive", partial(orsf, control=aorsf.orsf_control(fit.tree_type, "adaptive"))
    yield "orsf_train", fit.orsf_train
    yield "orsf_time_to_train", fit.orsf_time_to_train
    yield "orsf_update", partial(fit.orsf_update, "~ . - x9")
    yield "combine", partial(fit.combine, other)
    yield "print", partial(str, fit)
    yield "predict", partial(fit.predict, data)
    yield "predict, a row", partial(fit.predict, data[:1])
    yield "evaluate", partial(fit.evaluate, data)
    yield "compare", partial(aorsf.compare, [fit, other], data)
    yield "cross_validate", partial(aorsf.cross_validate, fit, folds=3, repeats=1)
    yield "save", partial(fit.save, path)
    yield "load", partial(aorsf.load, path)
    yield "orsf_vs", partial(fit.orsf_vs, n_columns // 2, n_columns // 2, cv_folds=2)
    yield "orsf_tune", fit.orsf_tune
    yield "orsf_scale_cph", partial(aorsf.orsf_scale_cph, numbers)
    yield "orsf_unscale_cph", partial(aorsf.orsf_unscale_cph, scaled)


def _interpretation(case: Case, fit: Any) -> Calls:
    for name in ("orsf_vi", "orsf_vi_anova", "orsf_vi_negate", "orsf_vi_permute", "tree"):
        yield name, getattr(fit, name)
    for kind, spec in (("pd", ["x1", "x4"]), ("ice", ["x1"])):
        for rows, more in (("oob", ()), ("inb", ()), ("new", (case.data,))):
            yield f"orsf_{kind}_{rows}", partial(getattr(fit, f"orsf_{kind}_{rows}"), spec, *more)
    yield "orsf_summarize_uni", partial(fit.orsf_summarize_uni, 3)
    yield "orsf_vint", partial(fit.orsf_vint, ["x1", "x5", "x6"])
    yield "orsf_vi_drop", partial(fit.orsf_vi_drop, ["x1"])
    yield "shapley", partial(fit.shapley, case.data[:5])
    yield "predict, interval", partial(fit.predict, case.data[:100], conf_level=0.95)


def _estimator(case: Case, tree_type: str) -> Calls:
    kind = {
        "survival": sklearn.ObliqueSurvivalForest,
        "classification": sklearn.ObliqueForestClassifier,
        "regression": sklearn.ObliqueForestRegressor,
    }[tree_type]
    estimator = kind(n_tree=N_TREE, mtry=case.mtry, n_thread=1, random_state=1)
    x = case.data.filter(like="x")
    y = case.data[["time", "status"]] if tree_type == "survival" else case.data["y"]
    yield "estimator.fit", partial(estimator.fit, x, y, sample_weight=case.weights)
    yield "estimator.predict", partial(estimator.predict, x)
    yield "estimator.score", partial(estimator.score, x, y)


def _plots(fit: Any) -> Calls:
    n_columns, history = len(fit.design.columns), fit.orsf_update(oobag_eval_every=5)
    yield "plot.importance", _drawn(plot.importance, fit)
    yield "plot.pd", _drawn(plot.pd, fit.orsf_pd_oob(["x1", "x2"]))
    yield "plot.ice", _drawn(plot.ice, fit.orsf_ice_oob("x1"))
    yield "plot.vs", _drawn(plot.vs, fit.orsf_vs(n_columns // 2, n_columns // 2, cv_folds=0))
    yield "plot.oob_history", _drawn(plot.oob_history, history)
    yield "plot.tree", _drawn(plot.tree, fit)
    yield "plot.decision_surface", _drawn(plot.decision_surface, fit, "x1", "x2")
    if fit.tree_type != "regression":
        yield "plot.roc", _drawn(plot.roc, fit)
        yield "plot.calibration", _drawn(plot.calibration, fit)
        yield "plot.decision_curve", _drawn(plot.decision_curve, fit)
    if fit.tree_type == "survival":
        yield "plot.survival_curves", _drawn(plot.survival_curves, fit, kaplan_meier=True)


def _forest_and_boosting(case: Case) -> Calls:
    random_forest = case.fitter(aorsf.random_forest, ntree=N_TREE, mtry=case.mtry, seed=1)
    gbm = case.fitter(aorsf.gbm, interaction_depth=3, seed=1)
    forest, boosted = random_forest(), gbm()
    gappy = case.data.mask(np.random.default_rng(1).random(case.data.shape) < 0.02)
    yield "random_forest", lambda: str(random_forest())
    yield "predict, random_forest", partial(forest.predict, case.data)
    yield "importance", partial(forest.importance, type=1)
    yield "var_imp_plot", _drawn(forest.var_imp_plot)
    yield "na_roughfix", partial(aorsf.na_roughfix, gappy)
    yield "grow", partial(forest.grow, N_TREE)
    yield "proximity", partial(forest.proximity, case.data[:1000])
    yield "gbm", gbm
    yield "gbm_more", partial(aorsf.gbm_more, boosted, 10)
    yield "interact_gbm", partial(aorsf.interact_gbm, boosted, i_var=["x1", "x2"])
    yield "predict, gbm", partial(boosted.predict, case.data)
    yield "summary", boosted.summary
    yield "gbm_perf", _drawn(boosted.gbm_perf)


def _single_and_iterative(case: Case) -> Calls:
    rpart = case.fitter(aorsf.rpart, seed=1)
    irf = case.fitter(aorsf.irf, ntree=N_TREE, n_iter=2, int_return=2, seed=1)
    single, iterative = rpart(), irf()
    leaves = iterative.read_forest()
    yield "rpart", rpart
    yield "predict, rpart", partial(single.predict, case.data)
    yield "prune", partial(single.prune, 0.02)
    yield "plot.cp", _drawn(plot.cp, single)
    yield "irf", irf
    yield "read_forest", iterative.read_forest
    yield "rit", partial(aorsf.rit, leaves.node_feature, leaves.tree_info["size_node"], seed=1)
    if drawable := [name for name in iterative.interaction["int"] if "x4" not in name]:
        pair = drawable[0].split("_")[:2]  # x4 can be a factor, which has no axis.
        yield "plot.interactions", _drawn(plot.interactions, iterative)
        yield "plot_int", _drawn(aorsf.plot_int, case.data, case.data["y"], pair, leaves, min_nd=1)


def _causal(case: Case) -> Calls:
    treated = case._replace(data=case.data.assign(w=np.arange(len(case.data)) % 2))
    horizon = case.data["time"].median() if "time" in case.data else None
    causal_forest = treated.fitter(
        aorsf.causal_forest, treatment="w", horizon=horizon, n_tree=10 * N_TREE, seed=1
    )
    fit = causal_forest()
    yield "causal_forest", causal_forest
    yield "predict, causal_forest", partial(fit.predict, case.data)
    yield "average_treatment_effect", fit.average_treatment_effect
    yield "rank_average_treatment_effect", fit.rank_average_treatment_effect


def every_call(case: Case, path: Path) -> Calls:
    plt.switch_backend("agg")
    orsf = case.fitter(aorsf.orsf, n_tree=N_TREE, mtry=case.mtry, tree_seeds=1)
    fit = orsf()
    yield from _oblique(case, orsf, fit, path)
    yield from _interpretation(case, fit)
    yield from _estimator(case, fit.tree_type)
    yield from _plots(fit)
    yield from _forest_and_boosting(case)
    if fit.tree_type != "survival":
        yield from _single_and_iterative(case)
    if len(fit.class_levels or ()) <= 2:
        yield from _causal(case)
