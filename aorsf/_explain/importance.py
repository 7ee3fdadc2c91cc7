"""Variable importance by ANOVA, negation or permutation."""

from functools import partial
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.forest import Forest
from aorsf._base.growing.axis import count_levels
from aorsf._base.model import for_call, trees_of
from aorsf._base.outcomes import TreeScore
from aorsf._base.uncertainty.halves import Scale, sampling_spread
from aorsf._core.jit import Floats
from aorsf._design.columns import level_names
from aorsf._design.data.captions import with_captions
from aorsf._explain.losses import shuffled_losses
from aorsf._explain.perturbation import mean_drops
from aorsf._runtime.arguments import check_level, choice, flag, public
from aorsf._scoring.scorer import StatFunction, check_function


def _scores_trees(fit: Forest) -> bool:
    return fit.is_bagged and fit.kind.tree_score is not None


def _tree_score(fit: Forest) -> TreeScore:
    if fit.kind.tree_score is None:
        raise ValueError(
            "One tree of this forest cannot be scored alone. Use orsf_vi_anova, orsf_vi_permute "
            "or orsf_vi_drop."
        )
    return fit.kind.tree_score


def column_importance(fit: Forest, kind: str, function: StatFunction | None) -> Floats:
    """Give each coded column's importance, from the fit if it already holds that."""
    if kind in fit.column_importance and (kind == "anova" or function is fit.oobag_fun):
        return fit.column_importance[kind]
    if kind == "anova":
        raise ValueError(fit.why_no_anova)
    seeds = fit.seeds if kind == "permute" else None
    return mean_drops(fit, seeds, fit.workers, _tree_score(fit), function)[0][:, 0]


def _level_importance(fit: Forest, kind: str, function: StatFunction | None) -> Floats:
    """Give a value for each level of each factor that is one column."""
    if kind == "anova":
        return fit.anova_by_level()
    seeds, n_levels = fit.seeds if kind == "permute" else None, count_levels(fit.design)
    workers, scoring = fit.workers.quiet, _tree_score(fit)
    drops = [
        mean_drops(fit, seeds, workers, scoring, function, level=level)[0][:, 0]
        for level in range(n_levels.max())
    ]
    return np.transpose(drops)[np.arange(n_levels.max()) < n_levels[:, None]]


def ranked(fit: Forest, by_column: Floats, kind: str) -> pd.Series:
    """Label importances and sort them. A term of several columns gets their weighted mean."""
    labels = [column.term for column in fit.design.columns]
    groups = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    group_of = np.array([groups[label] for label in labels])
    shares = np.maximum(fit.column_shares, 1e-300)
    values = np.bincount(group_of, shares / np.bincount(group_of, shares)[group_of] * by_column)
    return _largest_first(list(groups), values, kind)


def _largest_first(names: list[Any], values: np.ndarray, kind: str) -> pd.Series:
    order = np.argsort(-values, kind="stable")
    index = pd.Index(
        [names[place] for place in order.tolist()], name="variable", tupleize_cols=False
    )
    return pd.Series(values[order], index, name=kind)


def ranking_kind(fit: Forest, importance: str | None) -> str:
    """By default the fit's own importance, or negation if it has none."""
    trees_of(fit)
    if not fit.is_bagged:
        raise TypeError(
            f"This importance needs a forest, not {type(fit).__name__}. Use orsf_vi_permute."
        )
    if importance is None:
        return "negate" if fit.importance_type == "none" else fit.importance_type
    return choice("importance", importance, ("anova", "negate", "permute"))


def _measure(kind: str, by_term: bool, function: StatFunction | None, fit: Forest) -> pd.Series:
    by_column = column_importance(fit, kind, function or fit.oobag_fun)
    if by_term:
        return ranked(fit, by_column, kind)
    names = [column.name for column in fit.design.columns]
    if not (fit.style.is_linear and (is_factor := count_levels(fit.design) > 0).any()):
        return _largest_first(names, by_column, kind)
    names = [*compress(names, ~is_factor), *chain(*level_names(fit.design.columns))]
    by_level = _level_importance(fit, kind, function or fit.oobag_fun)
    return _largest_first(names, np.append(by_column[~is_factor], by_level), kind)


@public
def orsf_vi(
    fit: Forest,
    group_factors: bool = True,
    importance: str | None = None,
    oobag_fun: StatFunction | None = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
    *,
    cause: Any = None,
    conf_level: float | None = None,
) -> Any:
    """Give each variable's importance, computing it if the fit does not already hold it.

    Parameters
    ----------
    fit : model
        A fitted model. `rpart` and `gbm` have only `orsf_vi_permute`.
    group_factors : bool
        True gives one value for each term, and perturbs a factor whole. False lists the coded
        columns, and each level of an oblique forest's factors, which takes a pass a level.
    importance : {"anova", "negate", "permute"}, optional
        By default the fit's, or negation if it has none.
    oobag_fun : callable, optional
        The statistic for negation and permutation, as in `orsf`; by default the fit's. For
        survival, its ``s_vec`` is one tree's ``"risk_sum"``.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.
    cause : optional
        With competing risks, the cause that is scored, or whose splits ANOVA counts; by default
        the fit's.
    conf_level : float, optional
        Add a confidence interval, such as 0.95, for the importance that this way of fitting gives
        on average over training sets. It takes the time of about 40 fits with their importance.

    Returns
    -------
    Series or DataFrame
        Largest first. With `conf_level`, a frame of ``value``, ``std_error``, ``conf_low`` and
        ``conf_high``.

    Examples
    --------
    >>> from aorsf import orsf, orsf_vi, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> orsf_vi(fit, importance="permute").index[0]
    'bili'
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    is_usual = importance is None and not fit.is_bagged
    if is_usual or (importance == "permute" and not _scores_trees(fit)):
        return orsf_vi_permute(fit, group_factors, oobag_fun, conf_level=conf_level)
    kind = ranking_kind(fit, importance)
    check_function("oobag_fun", oobag_fun)
    measure = partial(_measure, kind, flag("group_factors", group_factors), oobag_fun)
    if conf_level is None:
        return with_captions(measure(fit), fit.design.captions)
    level, found = check_level("conf_level", conf_level), measure(fit)

    def again(part: Any, _: np.ndarray) -> Floats:
        return measure(part).reindex(found.index).to_numpy()

    columns = sampling_spread(fit, again, Scale()).columns(found.to_numpy(), level)
    table = pd.DataFrame({"value": found, **columns}).rename_axis(columns=kind)
    return with_captions(table, fit.design.captions)


@public
def orsf_vi_anova(
    fit: Forest,
    group_factors: bool = True,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
    *,
    cause: Any = None,
) -> pd.Series:
    """Give the share of each variable's coefficients that were significant in their nodes.

    Parameters
    ----------
    fit : model
        A fitted oblique forest.
    group_factors : bool
        True gives one value for each term; False, one for each coded column or level.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.
    cause : optional
        With competing risks, the cause that counts; by default the fit's.

    Returns
    -------
    Series
        Largest first.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> fit.orsf_vi_anova().index[0]
    'ascites'
    """
    return orsf_vi(fit, group_factors, "anova", None, n_thread, verbose_progress, cause=cause)


@public
def orsf_vi_negate(
    fit: Forest,
    group_factors: bool = True,
    oobag_fun: StatFunction | None = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
    *,
    cause: Any = None,
) -> pd.Series:
    """Give the trees' mean loss of out-of-bag score when a variable is mirrored about its mean.

    A factor's levels have their scores negated, and gaps stay as they are.

    Parameters
    ----------
    fit : model
        A fitted forest.
    group_factors : bool
        True gives one value for each term; False, one for each coded column or level.
    oobag_fun : callable, optional
        The score, as in `orsf_vi`; by default the fit's.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.
    cause : optional
        With competing risks, the cause that counts; by default the fit's.

    Returns
    -------
    Series
        Largest first.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> fit.orsf_vi_negate().index[0]
    'bili'
    """
    return orsf_vi(fit, group_factors, "negate", oobag_fun, n_thread, verbose_progress, cause=cause)


@public
def orsf_vi_permute(
    fit: Any,
    group_factors: bool = True,
    oobag_fun: StatFunction | None = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
    *,
    cause: Any = None,
    conf_level: float | None = None,
    new_data: Any = None,
    metric: str | None = None,
    pred_horizon: Any = None,
) -> Any:
    """Give the loss of score when a variable is shuffled.

    For a forest this is by default the mean of each tree's loss out of bag, as in R. Given
    `new_data`, `metric` or `pred_horizon`, and for any other model, it is the whole model's loss,
    averaged over ten shuffles.

    Parameters
    ----------
    fit : model
        A fitted model.
    group_factors, oobag_fun, n_thread, verbose_progress, cause, conf_level : optional
        As in `orsf_vi`. `oobag_fun` is only for the trees' loss.
    new_data : DataFrame, optional
        Rows to score; an interval is then for this fitted model. Without them a forest is scored
        out of bag, and any other model by ten-fold cross-validation.
    metric, pred_horizon : optional
        As in `orsf_vi_drop`.

    Returns
    -------
    Series or DataFrame
        As from `orsf_vi`.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> fit.orsf_vi_permute().index[0]
    'bili'
    >>> fit.orsf_vi_permute(metric="auc", pred_horizon=1825, conf_level=0.95).columns.tolist()
    ['value', 'std_error', 'conf_low', 'conf_high']
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    if _scores_trees(fit) and new_data is None and metric is None and pred_horizon is None:
        return orsf_vi(fit, group_factors, "permute", oobag_fun, conf_level=conf_level)
    if oobag_fun is not None:
        raise ValueError("oobag_fun scores a forest's trees; for the whole model, name a metric.")
    level = 0.95 if conf_level is None else check_level("conf_level", conf_level)
    by_term = flag("group_factors", group_factors)
    table = shuffled_losses(fit, new_data, metric, pred_horizon, by_term, level)
    with_captions(table, fit.design.captions)
    if conf_level is None:
        return table["value"].rename("permute")
    return table.rename_axis(columns="permute")
