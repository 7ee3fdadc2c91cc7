"""Plots of models and of their interpretations.

Each function takes an optional `ax` and returns the matplotlib axes that it drew on, or an
array of them where there are several panels. Where results can share axes, a second call with
the same `ax` draws in a new colour, and `label` names each call in the legend.
"""

from aorsf._explain.proximities import mds_plot
from aorsf._models.boosting.rounds import draw_losses as gbm_perf
from aorsf._models.cart.plots import cp
from aorsf._models.causal.plots import toc
from aorsf._models.forest.plots import var_imp_plot
from aorsf._models.iterative.plots import interactions, plot_int
from aorsf.plot._accuracy import decision_curve, roc
from aorsf.plot._calibration import calibration
from aorsf.plot._dependence import ice, pd
from aorsf.plot._estimates import scores
from aorsf.plot._scores import importance, oob_history, vs
from aorsf.plot._shapley import beeswarm, waterfall
from aorsf.plot._surface import decision_surface
from aorsf.plot._survival import survival_curves
from aorsf.plot._tree import tree

__all__ = [
    "beeswarm",
    "calibration",
    "cp",
    "decision_curve",
    "decision_surface",
    "gbm_perf",
    "ice",
    "importance",
    "interactions",
    "mds_plot",
    "oob_history",
    "pd",
    "plot_int",
    "roc",
    "scores",
    "survival_curves",
    "toc",
    "tree",
    "var_imp_plot",
    "vs",
    "waterfall",
]
