"""Fit iterative random forests, which find stable, signed, high-order interactions."""

import math
from concurrent.futures import Executor
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.growing.executors import check_executor
from aorsf._base.growing.growth import check_seed
from aorsf._base.growing.unsplit import warn_if_unsplit
from aorsf._design import Training, read_inputs, warn_of_repeats
from aorsf._design.roughfix import prepare_for_forest
from aorsf._models.forest.assessment import read_test_rows
from aorsf._models.forest.paths import Features, check_has_sides
from aorsf._models.forest.settings import ForestSettings, settle
from aorsf._models.iterative.iterations import iterate, search_interactions
from aorsf._models.iterative.model import IterativeForest
from aorsf._models.iterative.search import Search, read_rit_param
from aorsf._runtime.arguments import choice, flag, public, whole_number
from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers


def _iterations(given: Any, n_iter: int, select_iter: bool) -> tuple[int, ...]:
    """Give the iterations to return; none stands for the selected one."""
    if given is None:
        return () if select_iter else (n_iter,)
    return tuple(whole_number("iter_return", k, 1, n_iter) for k in np.ravel(given).tolist())


def _with_default_mtry(settings: ForestSettings, n_columns: int) -> ForestSettings:
    """The square root, for regression too."""
    chances = settings.mtry_select_prob
    n_allowed = n_columns if chances is None else int(np.count_nonzero(chances))
    return replace(settings, mtry=min(math.isqrt(n_columns), n_allowed))


def _check_both_classes(search: Search, training: Training) -> None:
    is_sought = search.classes(training.outcome) == search.class_id
    if is_sought.all() or not is_sought.any():
        raise ValueError(
            f"The search compares class_id={search.class_id} with the other rows, but "
            f"{'every' if is_sought.any() else 'no'} row is in that class."
        )


@public
def irf(
    data: Any = None,
    formula: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    xtest: Any = None,
    ytest: Any = None,
    n_iter: int = 5,
    ntree: int = 500,
    mtry: int | None = None,
    mtry_select_prob: Any = None,
    iter_return: Any = None,
    int_return: int | None = None,
    select_iter: bool = False,
    rit_param: dict[str, Any] | None = None,
    varnames_grp: Any = None,
    n_bootstrap: int = 1,
    signed: bool = True,
    oob_importance: bool = True,
    scale: str = "difference",
    weights: Any = None,
    nodesize: int | None = None,
    maxnodes: int | None = None,
    na_action: Any = "fail",
    seed: int | None = None,
    n_thread: int = 0,
    verbose_progress: bool | None = None,
    executor: Executor | None = None,
) -> IterativeForest:
    """Fit an iterative random forest for classification or regression.

    Each iteration grows a forest that tries predictors in proportion to their importance in the
    last. The search then looks for sets of predictors that often share a path to a leaf.

    Parameters
    ----------
    data, formula, x, y, xtest, ytest
        As in `random_forest`.
    n_iter, ntree : int
        The number of iterations, and of trees in each forest.
    mtry : int, optional
        Predictors tried at each split; by default the square root of their number.
    mtry_select_prob : array, Series or dict, optional
        The first iteration's weights. A predictor with 0 is never tried.
    iter_return : int or a list of them, optional
        The iterations, from 1, whose forests go in ``rf_list``; by default the last, or the one
        that `select_iter` chose.
    int_return : int, optional
        The iteration to select and search. By default the last is selected, with no search.
    select_iter : bool
        Select and search the iteration of least out-of-bag error instead, the latest on ties.
    rit_param : dict, optional
        Any of ``depth`` (5), ``ntree`` (500) and ``nchild`` (2), which shape the intersection
        trees; ``class_id`` (1), the class to explain, as a position from 0 or as its text;
        ``min_nd`` (1), the fewest rows in a leaf that counts; and for regression ``class_cut``
        (the median), the outcome at which class 1 starts.
    varnames_grp, signed : optional
        As in `read_forest`.
    n_bootstrap : int
        The bootstrap forests that score each interaction. Use 10 or more to judge stability.
    oob_importance : bool
        Whether leaves are weighed by their out-of-bag rows alone.
    scale : {"difference", "log"}
        Whether ``cpe``, ``fsd`` and ``mip`` are differences, or logs of ratios as in R.
    weights, nodesize, maxnodes, na_action, seed, n_thread, verbose_progress, executor : optional
        As in `random_forest`, but `na_action` cannot be ``"route"``.

    Returns
    -------
    IterativeForest

    Examples
    --------
    >>> import numpy as np
    >>> from aorsf import irf
    >>> x = np.random.default_rng(1).normal(size=(400, 20))
    >>> fit = irf(x=x, y=(x[:, 0] > 0) & (x[:, 1] < 0), int_return=5, n_bootstrap=5, seed=1)
    >>> fit.interaction[["int", "stability"]].head(1)
           int  stability
    0  X1+_X2-        1.0
    """
    workers, seed = Workers().overridden(n_thread, verbose_progress), check_seed("seed", seed)
    check_executor(executor)
    data, formula = read_inputs(data, formula, x, y)
    training = prepare_for_forest(data, formula, na_action, weights)
    check_has_sides(training.outcome.tree_type, "irf")
    test_rows, n_iter = read_test_rows(training, xtest, ytest), whole_number("n_iter", n_iter, 1)
    is_searched = flag("select_iter", select_iter) or int_return is not None
    chosen = n_iter if int_return is None else whole_number("int_return", int_return, 1, n_iter)
    returned = _iterations(iter_return, n_iter, select_iter)
    settings = settle(
        training,
        ntree=ntree,
        mtry=mtry,
        nodesize=nodesize,
        maxnodes=maxnodes,
        mtry_select_prob=mtry_select_prob,
        seed=seed,
    )
    if mtry is None:
        settings = _with_default_mtry(settings, training.x.shape[1])
    search = Search(
        features=Features.of(training.design, varnames_grp, signed),
        oob_importance=flag("oob_importance", oob_importance),
        scale=choice("scale", scale, ("difference", "log")),
        n_bootstrap=whole_number("n_bootstrap", n_bootstrap, 1),
        **read_rit_param(rit_param, training.outcome),
    )
    if is_searched:
        _check_both_classes(search, training)
    kept, errors = {}, list[float]()
    with Job("Growing forests", n_iter + is_searched * search.n_bootstrap, workers) as job:
        forests = iterate(training, settings, seed, job.part(1.0), executor)
        for iteration, (forest, grew_it) in zip(range(1, n_iter + 1), forests, strict=False):
            forest.workers, forest.test_rows = workers, test_rows
            errors.append(forest.out_of_bag.error or 0.0)
            if select_iter and not errors[-1] > min(errors):
                chosen = iteration
            if iteration == chosen:
                selected, chances = forest, grew_it
            if iteration in returned:
                kept[iteration] = forest
        table = search_interactions(selected, search, seed, job, executor) if is_searched else None
    warn_of_repeats(training, takes_groups=False)
    warn_if_unsplit(selected, settings.obstacles)
    names = [column.name for column in training.design.columns]
    return IterativeForest(
        **{field.name: getattr(selected, field.name) for field in fields(selected)},
        rf_list=[kept[iteration] for iteration in returned] or [selected],
        iter_return=returned or (chosen,),
        selected_iter=chosen,
        weights=pd.Series(chances, pd.Index(names, tupleize_cols=False), name="weight", copy=True),
        oob_error=pd.Series(errors, pd.RangeIndex(1, n_iter + 1, name="iter"), name="oob_error"),
        interaction=table,
        search=search,
        first_seed=seed,
        first_settings=settings,
        selects=bool(select_iter),
    )
