"""Plots of models and of their interpretations.

Each function takes an optional `ax` and returns the matplotlib axes that it drew on, or an
array of them where there are several panels.
"""

from aorsf.plot._accuracy import calibration, roc
from aorsf.plot._cp import cp
from aorsf.plot._dependence import ice, pd
from aorsf.plot._forest import var_imp_plot
from aorsf.plot._interactions import interactions, plot_int
from aorsf.plot._scores import gbm_perf, importance, oob_history, vs
from aorsf.plot._surface import decision_surface
from aorsf.plot._survival import survival_curves
from aorsf.plot._tree import tree

__all__ = [
    "calibration",
    "cp",
    "decision_surface",
    "gbm_perf",
    "ice",
    "importance",
    "interactions",
    "oob_history",
    "pd",
    "plot_int",
    "roc",
    "survival_curves",
    "tree",
    "var_imp_plot",
    "vs",
]
