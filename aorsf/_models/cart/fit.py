"""Fit a single tree."""

from typing import Any

import pandas as pd

from aorsf._design import prepare, read_inputs
from aorsf._design.data.table import Table
from aorsf._design.data.weights import column_or_array
from aorsf._models.cart.control import settle_control
from aorsf._models.cart.model import DecisionTree
from aorsf._models.cart.parms import settle_parms, tree_type_for
from aorsf._runtime.arguments import public
from aorsf._runtime.threads import Workers


@public
def rpart(
    data: Any = None,
    formula: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    method: str | None = None,
    parms: Any = None,
    cp: float | None = None,
    minsplit: int | None = None,
    minbucket: int | None = None,
    maxdepth: int | None = None,
    xval: Any = None,
    maxcompete: int | None = None,
    maxsurrogate: int | None = None,
    control: Any = None,
    weights: Any = None,
    subset: Any = None,
    groups: Any = None,
    na_action: str = "route",
    seed: int | None = None,
    n_thread: int = 0,
    verbose_progress: bool | None = None,
) -> DecisionTree:
    """Fit a classification, regression, Poisson or survival tree, as R's rpart does.

    The search is exact, except that with three or more classes a factor that has over 16 levels
    in a node is split by the best of 512 random subsets.

    Parameters
    ----------
    data : DataFrame
        `data` and `formula` may swap places.
    formula : str
        An R formula.
    x, y : optional
        Predictors and outcome, in place of `data` and `formula`.
    method : {"anova", "class", "poisson", "exp"}, optional
        By default ``Surv(time, status)`` is ``"exp"``, ``cbind(time, events)`` is ``"poisson"``,
        and a factor, or any outcome with two values, is classified.
    parms : dict, optional
        For classes: ``split``, which is ``"gini"`` or ``"information"``; ``prior``, the classes'
        probabilities; and ``loss``, a matrix with a row for each true class and a column for each
        predicted one. For rates and survival: ``shrink``, the coefficient of variation of the
        prior on a node's rate, which is 1 by default, or 0 for no prior.
    cp, minsplit, minbucket, maxdepth, xval, maxcompete, maxsurrogate : optional
        As in `rpart_control`. They override `control`.
    control : optional
        The result of `rpart_control`, or a dict of its arguments.
    weights : array, Series or str, optional
        Case weights, or their column. `minsplit` and `minbucket` still count rows.
    subset : optional
        The rows to fit, as in `orsf`.
    groups : str or array, optional
        Each row's subject. A subject's rows stay in one fold.
    na_action : {"route", "fail", "omit", "impute_meanmode"}
        By default rows with no outcome or no predictor are dropped, and other missing values
        follow surrogate splits, or else the majority.
    seed : int, optional
        For the folds; by default drawn from numpy's global state.
    n_thread, verbose_progress : optional
        As in `orsf`.

    Returns
    -------
    DecisionTree

    Examples
    --------
    >>> from aorsf import penguins, rpart
    >>> rpart(penguins, "body_mass_g ~ .", maxdepth=1)
    n= 333
    <BLANKLINE>
    node), split, n, deviance, yval
          * denotes terminal node
    <BLANKLINE>
    1) root 333 215259700 4207.057
      2) species=Adelie,Chinstrap 214 40428630 3714.72 *
      3) species=Gentoo 119 29674440 5092.437 *
    """
    data, formula = read_inputs(data, formula, x, y)
    if isinstance(xval, pd.Series):
        xval = column_or_array("xval", xval, Table(data))
    sizes = {"minsplit": minsplit, "minbucket": minbucket, "maxdepth": maxdepth}
    shown = {"maxcompete": maxcompete, "maxsurrogate": maxsurrogate}
    control = settle_control(control, {**sizes, **shown, "cp": cp, "xval": xval})
    workers = Workers().overridden(n_thread, verbose_progress)
    training = prepare(
        data,
        formula,
        weights=weights,
        groups=groups,
        subset=subset,
        na_action=na_action,
        tree_type=tree_type_for(method),
        style=DecisionTree.style,
    )
    parms = settle_parms(training, method, parms)
    return DecisionTree.finished(training, control, parms, seed, workers)
