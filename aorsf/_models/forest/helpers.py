"""randomForest's helpers, which fit several forests: imputation, and the search for `mtry`."""

import math
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.growing.growth import check_seed
from aorsf._design import read_inputs
from aorsf._design.data.table import Table
from aorsf._design.data.vector import with_clean_levels
from aorsf._design.roughfix import na_roughfix
from aorsf._models.forest.fit import random_forest
from aorsf._runtime.arguments import flag, number, public, whole_number


def _nearest_values(column: pd.Series, gaps: np.ndarray, near: np.ndarray) -> Any:
    """`near` is the rows with gaps x the others. A row that met none keeps what it has."""
    known, met = column[~gaps], near.any(axis=1)
    if column.dtype.kind in "iuf":
        means = near @ known.to_numpy(float) / np.where(met, near.sum(axis=1), 1)
        return np.where(met, means, column[gaps].to_numpy(float))
    codes, levels = pd.factorize(known)
    sums = near @ (codes[:, None] == np.arange(len(levels)))
    return np.where(
        met, np.asarray(levels, object)[sums.argmax(axis=1)], column[gaps].astype(object)
    )


@public
def rf_impute(
    data: Any = None,
    formula: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    iter: int = 5,
    ntree: int = 300,
    seed: int | None = None,
) -> pd.DataFrame:
    """Fill the predictors' gaps from the rows that a forest finds alike, as R's rfImpute does.

    It uses the outcome, so a model that is then scored on the same rows looks better than it is.
    To predict, prefer ``na_action="route"``.

    Parameters
    ----------
    data, formula, x, y
        As in `random_forest`. The outcome must have no gaps.
    iter : int
        How many forests to fit in turn. The first starts from `na_roughfix`.
    ntree : int
        The trees in each.
    seed : int, optional

    Returns
    -------
    DataFrame
        A copy of the data. A number is the mean of the observed ones, weighted by proximity, and a
        level is the one with the most proximity.

    Examples
    --------
    >>> from aorsf import penguins, rf_impute
    >>> gappy = penguins.assign(island=penguins.island.mask(penguins.index == 200))
    >>> rf_impute(gappy, "species ~ .", seed=1).island[200]
    'Biscoe'
    """
    frame, formula = read_inputs(data, formula, x, y)
    count, seed = whole_number("iter", iter, 1), check_seed("seed", seed)
    routed = random_forest(frame, formula, ntree=1, na_action="route", seed=seed)
    table, filled, rough = Table(frame), frame.copy(), na_roughfix(frame)
    gaps = {
        table.label(name): np.isnan(with_clean_levels(vector).values)
        for name, vector in table.read(routed.design.parsed.predictor_names).items()
    }
    gaps = {name: rows for name, rows in gaps.items() if rows.any()}
    for name in gaps:
        filled[name] = rough[name].astype(float) if rough[name].dtype.kind in "iu" else rough[name]
    for turn in range(count * bool(gaps)):
        near = random_forest(filled, formula, ntree=ntree, seed=seed + turn).proximity().to_numpy()
        for name, rows in gaps.items():
            column = filled[name].copy()
            column[rows] = _nearest_values(column, rows, near[rows][:, ~rows]).tolist()
            filled[name] = column
    return filled


@public
def tune_rf(
    x: Any,
    y: Any,
    mtry_start: int | None = None,
    ntree_try: int = 50,
    step_factor: float = 2,
    improve: float = 0.05,
    do_best: bool = False,
    seed: int | None = None,
) -> Any:
    """Step `mtry` down and then up while the out-of-bag error falls, as R's tuneRF does.

    `orsf_tune` searches more settings, and by a smoother score.

    Parameters
    ----------
    x, y
        Predictors and outcome, or data and a formula.
    mtry_start : int, optional
        By default `random_forest`'s.
    ntree_try : int
        The trees in each forest that is tried.
    step_factor : float
        What `mtry` is divided or multiplied by.
    improve : float
        The share by which the error must fall for the search to go on.
    do_best : bool
        True gives a forest of 500 trees with the best `mtry`.
    seed : int, optional

    Returns
    -------
    DataFrame or RandomForest
        ``mtry`` and ``oob_error``, by rising `mtry`.

    Examples
    --------
    >>> from aorsf import penguins, tune_rf
    >>> tune_rf(penguins, "species ~ .", seed=1).columns.tolist()
    ['mtry', 'oob_error']
    """
    factor, least = number("step_factor", step_factor, 1, above=True), number("improve", improve, 0)
    first = random_forest(x, y, mtry=mtry_start, ntree=ntree_try, seed=check_seed("seed", seed))
    errors = {first.mtry: first.out_of_bag.error or 0.0}
    best, most = errors[first.mtry], len(first.design.columns)
    for step in (lambda m: math.ceil(m / factor), lambda m: min(math.floor(m * factor), most)):
        mtry = first.mtry
        while (mtry := step(mtry)) not in errors:
            errors[mtry] = first.orsf_update(mtry=mtry).out_of_bag.error or 0.0
            if not errors[mtry] < best * (1 - least):
                break
            best = errors[mtry]
    table = pd.DataFrame(sorted(errors.items()), columns=["mtry", "oob_error"])
    if not flag("do_best", do_best):
        return table
    return first.orsf_update(mtry=int(table["mtry"][table["oob_error"].idxmin()]), ntree=500)
