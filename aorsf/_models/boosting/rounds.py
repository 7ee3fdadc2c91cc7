"""Choose the number of trees, and draw the losses behind that choice."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import require_family
from aorsf._core.jit import Floats
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._models.boosting.growing import by_round
from aorsf._runtime.arguments import choice, flag, public
lazy from aorsf._models.boosting.model import GradientBoosting

_KNOTS = 400


def smoothed(values: Floats) -> Floats:
    """Local quadratic regression with tricube weights, as stiff as R's gbm makes it."""
    n = len(values)
    span = 3.6 / min(max(4, n / 10), 50)
    rounds, knots = np.arange(n), np.unique(np.linspace(0, n - 1, _KNOTS).round())
    fitted = []
    for knot in knots:
        distance = np.abs(rounds - knot)
        radius = np.sort(distance)[min(max(int(n * span), 5), n) - 1] + 1e-9
        near = distance < radius
        root = (1 - (distance[near] / radius) ** 3) ** 1.5
        powers = np.vander((rounds[near] - knot) / radius, 3)
        fitted.append(
            np.linalg.lstsq(powers * root[:, None], values[near] * root, rcond=None)[0][2]
        )
    return np.interp(rounds, knots, fitted)


def selection_curve(fit: GradientBoosting, method: str | None) -> tuple[str, pd.Series]:
    """Give a method, by default the first that is available, and the curve that it minimises."""
    curves = {"test": fit.valid_error, "cv": fit.cv_error, "OOB": fit.oobag_improve}
    needs = {"test": "train_fraction below 1", "cv": "cv_folds", "OOB": "bag_fraction below 1"}
    if method is None:
        method = next((name for name, curve in curves.items() if curve is not None), "cv")
    curve = curves[choice("method", method, curves)]
    if curve is None:
        raise ValueError(
            f"Choosing the number of trees by {method!r} needs a fit with {needs[method]}."
        )
    if method == "OOB":
        curve = by_round("oobag_change", -np.cumsum(smoothed(curve.fillna(0).to_numpy())))
    return method, curve


@public
def draw_losses(
    fit: GradientBoosting, method: str | None = None, *, label: str | None = None, ax: Any = None
) -> Any:
    """Draw a boosted model's losses against its number of trees, and mark the best.

    Parameters
    ----------
    fit : GradientBoosting
        A fitted model.
    method : {"test", "cv", "OOB"}, optional
        What picks the best; see `aorsf.gbm_perf`.
    label : str, optional
        The name of this call's marks in the legend.
    ax : Axes, optional
        Where to draw. What is already there stays, and this call takes a new colour.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import gbm, penguins, plot
    >>> plot.gbm_perf(gbm(penguins, "sex ~ .", cv_folds=3)).get_ylabel()
    'Mean loss (bernoulli)'
    """
    require_family(fit, "gbm", "a model")
    method, deciding = selection_curve(fit, method)
    curves = {
        "Training": fit.train_error,
        "Held out": fit.valid_error,
        "Cross-validated": fit.cv_error,
    }
    ax = style.axes(ax)
    layer, best = Layer(ax, label), deciding.idxmin()
    colors = [style.GREY, style.VERMILION, style.BLUE, "black"]
    lines = ["-", "-", "-"]
    if label is not None or layer.earlier:  # One colour for the model, and a dash for each loss.
        colors, lines = layer.colors(1) * 4, [":", "-.", "-"]
    for (name, curve), color, line in zip(curves.items(), colors, lines, strict=False):
        if curve is not None:
            layer.add(ax.plot(curve.index, curve.to_numpy(), color=color, linestyle=line)[0], name)
    mark = ax.axvline(best, color=colors[-1], linestyle="--", linewidth=1)
    layer.add(mark, f"Best by {method}: {best}")
    ax.set_xlabel("Number of trees")
    ax.set_ylabel(f"Mean loss ({fit.distribution})")
    layer.legend()
    return ax


@public
def gbm_perf(fit: GradientBoosting, plot_it: bool = True, method: str | None = None) -> int:
    """Choose the number of trees.

    Parameters
    ----------
    fit : GradientBoosting
        A fitted model.
    plot_it : bool
        Whether to draw the curves too, as `aorsf.plot.gbm_perf` does.
    method : {"test", "cv", "OOB"}, optional
        The least held-out or cross-validated loss, or the most smoothed out-of-bag improvement,
        which tends to run low. By default the first of these that the fit has.

    Returns
    -------
    int

    Examples
    --------
    >>> from aorsf import gbm, gbm_perf, penguins
    >>> fit = gbm(penguins, "body_mass_g ~ .", n_trees=300, cv_folds=5, seed=1)
    >>> gbm_perf(fit, plot_it=False) == fit.cv_error.idxmin()
    True
    """
    require_family(fit, "gbm", "a model")
    method, curve = selection_curve(fit, method)
    if flag("plot_it", plot_it):
        draw_losses(fit, method)
    return int(curve.idxmin())
