"""A random forest's two importances: the rise in error, and the drop in impurity."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import require_family
from aorsf._core.jit import Floats
from aorsf._explain.perturbation import mean_drops
from aorsf._models.forest.settings import CONVENTIONS
from aorsf._runtime.arguments import flag, listing, public, whole_number
lazy from aorsf._models.forest.model import RandomForest


def require_random_forest(fit: object) -> None:
    hint = " An oblique forest has orsf_vi(), and a boosted model summary()."
    require_family(fit, "random_forest", "a forest", hint)


def error_rises(fit: RandomForest) -> Floats:
    """Give `RandomForest.error_rises`. The overall error comes last, after each class's."""
    n_scores = len(fit.class_levels or ()) + 1
    return np.array(mean_drops(fit, fit.seeds, fit.workers, fit.kind.tree_error, None, n_scores))


def _permutation_table(fit: RandomForest, scale: bool) -> Floats:
    mean, mean_square = error_rises(fit) if fit.error_rises is None else fit.error_rises
    variance = mean_square - mean**2
    # Equal rises in every tree leave only rounding error.
    varies = scale & (variance > 1e-12 * mean_square)
    return mean / np.sqrt(np.where(varies, variance / fit.ntree, 1.0))


@public
def importance(
    fit: RandomForest, type: int | None = None, scale: bool = True, class_: Any = None
) -> pd.DataFrame:
    """Give a random forest's variable importance, as R's randomForest defines it.

    Parameters
    ----------
    fit : RandomForest
        A fitted forest.
    type : {1, 2}, optional
        1 is the trees' mean rise in out-of-bag error when a predictor is shuffled; despite R's
        name ``%IncMSE``, it is not a percentage. 2 is the summed gain of a predictor's splits,
        per tree. By default 2, and also 1 if the forest was fitted with ``importance=True``.
    scale : bool
        Whether to divide type 1 by its standard error over the trees.
    class_ : optional
        Give type 1 for the rows of this class alone.

    Returns
    -------
    DataFrame
        A row for each predictor, in the formula's order.

    Examples
    --------
    >>> from aorsf import importance, penguins, random_forest
    >>> fit = random_forest(penguins, "sex ~ .", importance=True, seed=1)
    >>> importance(fit).columns.tolist()
    ['female', 'male', 'MeanDecreaseAccuracy', 'MeanDecreaseGini']
    """
    require_random_forest(fit)
    kind, scale = None if type is None else whole_number("type", type, 1, 2), flag("scale", scale)
    classes, (by_error, by_gain) = fit.class_levels or [], CONVENTIONS[fit.kind].measures
    if class_ is not None and (kind == 2 or class_ not in classes):
        raise ValueError(
            f"class_ goes with type 1 and must be one of the classes ({listing(classes)}), "
            f"not {class_!r}."
        )
    names = [column.name for column in fit.design.columns]
    index = pd.Index(names, name="variable", tupleize_cols=False)
    gains = pd.DataFrame({by_gain: fit.mean_gains()}, index)
    if kind == 2 or (kind is None and class_ is None and fit.error_rises is None):
        return gains
    rises = pd.DataFrame(_permutation_table(fit, scale), index, [*classes, by_error])
    if class_ is not None:
        return rises.iloc[:, [classes.index(class_)]]
    return rises.iloc[:, [-1]] if kind == 1 else pd.concat([rises, gains], axis=1)
