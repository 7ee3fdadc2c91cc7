"""Variable importance by ANOVA, negation or permutation."""

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._explain.perturbation import DEFAULT_SCORING, mean_drops
from aorsf._models.growth import seed_each_tree
from aorsf._models.oblique import ObliqueModel
from aorsf._models.oblique_settings import NO_P_VALUES
from aorsf._models.statistics import StatFunction
from aorsf._runtime.threads import Workers


def column_importance(
    fit: ObliqueModel, kind: str, function: StatFunction | None, workers: Workers
) -> Floats:
    """Give each coded column's importance, from the fit if it already holds that."""
    if kind in fit.column_importance and (kind == "anova" or function is fit.settings.oobag_fun):
        return fit.column_importance[kind]
    if kind == "anova":
        raise ValueError(NO_P_VALUES)
    seeds = seed_each_tree(fit.tree_seeds, fit.n_tree) if kind == "permute" else None
    return mean_drops(fit, seeds, workers, DEFAULT_SCORING[fit.tree_type], function)[0][:, 0]


def ranked(fit: ObliqueModel, by_column: Floats, kind: str, group_factors: bool) -> pd.Series:
    """Label importances and sort them. A factor gets its columns' frequency-weighted mean."""
    labels = [column.term if group_factors else column.name for column in fit.design.columns]
    groups = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    group_of = [groups[label] for label in labels]
    shares = np.maximum(fit.column_shares, 1e-300)
    values = np.bincount(group_of, shares / np.bincount(group_of, shares)[group_of] * by_column)
    order, names = np.argsort(-values, kind="stable"), list(groups)
    index = pd.Index([names[place] for place in order], name="variable", tupleize_cols=False)
    return pd.Series(values[order], index, name=kind)
