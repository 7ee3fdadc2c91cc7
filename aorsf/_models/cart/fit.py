"""Fit a single classification or regression tree."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.folds import assign_folds
from aorsf._base.growing.growth import check_seed
from aorsf._core.jit import Ints
from aorsf._design import Survival, Training, prepare, read_inputs, warn_of_repeats
from aorsf._design.data.table import Table
from aorsf._design.data.weights import column_or_array
from aorsf._models.cart.growing import CartControl, fit_cart
from aorsf._models.cart.model import DecisionTree
from aorsf._runtime.arguments import choice, number, public, whole_number
from aorsf._runtime.threads import Workers

_METHODS = {"anova": "regression", "class": "classification"}


def _check_xval(xval: Any) -> int | tuple[int, ...]:
    if not pd.api.types.is_list_like(xval):
        return whole_number("xval", xval, 0)
    folds, labels = pd.factorize(pd.Series(list(xval)))
    if len(labels) < 2 or folds.min() < 0:
        raise ValueError("xval must be a count, or a label for each row with two or more folds.")
    return tuple(folds.tolist())


@public
def rpart_control(
    minsplit: int | None = None,
    minbucket: int | None = None,
    cp: float = 0.01,
    *,
    maxsurrogate: int = 5,
    xval: Any = 10,
    maxdepth: int = 30,
) -> CartControl:
    """Gather the settings of `rpart`.

    Parameters
    ----------
    minsplit : int, optional
        The fewest rows in a node that is split; by default 20, or three times `minbucket`.
    minbucket : int, optional
        The fewest rows in a leaf; by default a third of `minsplit`.
    cp : float
        A branch is kept if it saves more than this share of the root's risk for each split.
    maxsurrogate : int
        The most surrogates that a split keeps for missing values.
    xval : int or sequence
        The number of folds, 0 for none, or each row's fold, by position. A Series that is
        given straight to `rpart` matches by label, as weights do.
    maxdepth : int
        The depth of the deepest node; the root's is 0.

    Returns
    -------
    object
        For the `control` argument of `rpart`.

    Examples
    --------
    >>> from aorsf import rpart_control
    >>> rpart_control(minbucket=5).minsplit
    15
    """
    if minbucket is not None:
        minbucket = whole_number("minbucket", minbucket, 1)
    if minsplit is None:
        minsplit = 20 if minbucket is None else min(3 * minbucket, 2**31 - 1)
    minsplit = whole_number("minsplit", minsplit, 1)
    return CartControl(
        minsplit=minsplit,
        minbucket=minbucket or max(round(minsplit / 3), 1),
        cp=number("cp", cp, -1),
        maxsurrogate=whole_number("maxsurrogate", maxsurrogate, 0),
        xval=_check_xval(xval),
        maxdepth=whole_number("maxdepth", maxdepth, 0),
    )


def _settle_control(control: Any, settings: dict[str, Any]) -> CartControl:
    if isinstance(control, CartControl):
        control = asdict(control)
    if not isinstance(control, dict | None):
        raise TypeError(f"control must come from rpart_control(), not {type(control).__name__}.")
    given = {name: value for name, value in settings.items() if value is not None}
    return rpart_control(**{**(control or {}), **given})


def _folds(xval: int | tuple[int, ...], training: Training, seed: int) -> Ints:
    n_rows, kept = len(training.x), training.source.kept
    if isinstance(xval, int):
        return assign_folds(n_rows, min(max(xval, 1), n_rows), seed).astype(np.int32)
    labels, n_given = np.array(xval), len(training.source.index)
    if len(labels) not in (n_rows, n_given):
        raise ValueError(f"xval must label each of the {n_given} rows, not {len(labels)}.")
    labels = labels if len(labels) == n_rows else labels[kept]
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


@public
def rpart(
    data: Any = None,
    formula: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    method: str | None = None,
    cp: float | None = None,
    minsplit: int | None = None,
    minbucket: int | None = None,
    maxdepth: int | None = None,
    xval: Any = None,
    maxsurrogate: int | None = None,
    control: Any = None,
    weights: Any = None,
    na_action: str = "route",
    seed: int | None = None,
    n_thread: int = 0,
    verbose_progress: bool | None = None,
) -> DecisionTree:
    """Fit a classification or regression tree, as R's rpart does.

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
    method : {"anova", "class"}, optional
        Regression or classification. By default a factor, or any outcome with two values, is
        classified.
    cp, minsplit, minbucket, maxdepth, xval, maxsurrogate : optional
        As in `rpart_control`. They override `control`.
    control : optional
        The result of `rpart_control`, or a dict of its arguments.
    weights : array, Series or str, optional
        Case weights, or their column. `minsplit` and `minbucket` still count rows.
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
    control = _settle_control(
        control, {**sizes, "cp": cp, "xval": xval, "maxsurrogate": maxsurrogate}
    )
    workers, seed = Workers().overridden(n_thread, verbose_progress), check_seed("seed", seed)
    training = prepare(
        data,
        formula,
        weights=weights,
        na_action=na_action,
        tree_type=None if method is None else _METHODS[choice("method", method, _METHODS)],
        style=DecisionTree.style,
    )
    if isinstance(training.outcome, Survival):
        raise ValueError(
            "rpart() fits regression and classification trees. "
            "For a survival outcome use orsf(), random_forest() or gbm()."
        )
    folds = _folds(control.xval, training, seed)
    if folds.any() and isinstance(control.xval, int):
        warn_of_repeats(training, takes_groups=False)
    return DecisionTree(**fit_cart(training, control, folds, workers), seed=seed)
