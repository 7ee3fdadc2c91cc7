"""Further rounds of boosting, and Friedman's H statistic."""

from itertools import combinations
from typing import Any

import numpy as np

from aorsf._base.model import require_family
from aorsf._base.predicting.readout import choose_readout
from aorsf._explain.dependence_tables import new_rows, own_rows
from aorsf._explain.grid import Population, predict_coded_grids
from aorsf._explain.pred_spec import find_variables
from aorsf._runtime.arguments import public, whole_number
lazy from aorsf._models.boosting.model import GradientBoosting

_MOST_POINTS, _MOST_ROWS = 512, 64


@public
def gbm_more(fit: GradientBoosting, n_new_trees: int = 100) -> GradientBoosting:
    """Give a boosted model with more rounds.

    It is the model that asking for them all at once gives, so its cross-validation covers them too.

    Parameters
    ----------
    fit : GradientBoosting
        It is left as it is.
    n_new_trees : int

    Examples
    --------
    >>> from aorsf import gbm, gbm_more, penguins
    >>> gbm_more(gbm(penguins, "body_mass_g ~ .", seed=1), 50).n_trees
    150
    """
    require_family(fit, "gbm", "a model")
    return fit.orsf_update(n_trees=fit.n_trees + whole_number("n_new_trees", n_new_trees, 1))


@public
def interact_gbm(
    fit: GradientBoosting, data: Any = None, i_var: Any = None, n_trees: Any = None
) -> Any:
    """Give Friedman's H: how much of some variables' joint effect on the score is an interaction.

    It is 0 if their effects add up, and near 1 if neither has any alone. Where the joint effect is
    tiny, it is mostly noise. The dependence is taken at up to 512 rows' values, over up to 64 rows.

    Parameters
    ----------
    fit : GradientBoosting
    data : DataFrame, optional
        By default the training rows.
    i_var : list of str
        Two or more predictors.
    n_trees : int, optional
        By default all.

    Returns
    -------
    float, or an array with one for each of several classes

    Examples
    --------
    >>> from aorsf import gbm, interact_gbm, penguins
    >>> stumps = gbm(penguins, "body_mass_g ~ .", seed=1)
    >>> round(interact_gbm(stumps, i_var=["sex", "species"]), 6)
    0.0
    """
    require_family(fit, "gbm", "a model")
    given = list(i_var) if np.ndim(i_var) == 1 else []
    is_numbered = any(isinstance(one, int) and one not in fit.predictors.index for one in given)
    if is_numbered or not 2 <= len(given) <= 8:
        raise ValueError(
            f"i_var must list the names, not positions, of two to eight predictors, not {i_var!r}."
        )
    names = [variable.name for variable in find_variables(fit, given, "i_var")]
    model = fit.with_n_trees(fit.n_trees if n_trees is None else n_trees)
    rows, rng = (
        own_rows(fit) if data is None else new_rows(fit, data, None),
        np.random.default_rng(0),
    )
    points, others = (rng.permutation(rows.x)[:count] for count in (_MOST_POINTS, _MOST_ROWS))
    subsets = [some for size in range(len(names)) for some in combinations(names, size + 1)]
    columns = [
        np.flatnonzero([{*some} >= {*column.variables} for column in fit.design.columns])
        for some in subsets
    ]
    population = Population(others, rows.index[: len(others)], rows.selection, rows.frame)
    means = predict_coded_grids(model, population, points, columns, choose_readout(model, "link"))
    centred = [one - one.mean(axis=1, keepdims=True) for one in means]
    left = sum((-1) ** len(some) * one for some, one in zip(subsets, centred, strict=True))
    joint = (centred[-1] ** 2).sum(axis=1)
    strengths = np.sqrt(np.square(left).sum(axis=1) / np.where(joint > 0, joint, np.inf))
    return float(strengths[0]) if len(strengths) == 1 else strengths
