"""Fit any model again, with changes that the user names or that a search finds."""

from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.growing.executors import check_executor
from aorsf._base.model import Model, Tuning, training_of
from aorsf._design import Training
from aorsf._design.roughfix import revise_rough
from aorsf._runtime.arguments import check_names, flag, public
from aorsf._runtime.job import Job
from aorsf._scoring.scorer import LOSSES
from aorsf._validation.tuning import OWN_LOSS, held_out_loss, read_grid, tuning_metric

_INPUTS = ("data", "weights", "groups", "subset", "na_action")
_WORKERS = ("n_thread", "verbose_progress")


def overwrite[SomeModel: Model](fit: SomeModel, finished: SomeModel) -> SomeModel:
    """Swap the whole state at once, so that Ctrl-C cannot leave half a fit."""
    fit.__dict__ = finished.__dict__
    return fit


def tuning_after(fit: Model, training: Training, changed: Collection[str]) -> Tuning | None:
    """Keep the record of a search while the same rows still chose the settings."""
    outcomes = {(fit.design.parsed.outcome_text, fit.tree_type)}
    outcomes.add((training.design.parsed.outcome_text, training.outcome.tree_type))
    is_kept = (
        fit.tuning
        and len(outcomes) == 1
        and {"data", "subset", *fit.tuning.table}.isdisjoint(changed)
    )
    return fit.tuning if is_kept else None


def _check_model(fit: Any) -> None:
    if not isinstance(fit, Model):
        raise TypeError(f"The first argument must be a model, not {type(fit).__name__}.")


def update_by_hooks(
    fit: Any, formula: str | None, changes: dict[str, Any], executor: Executor | None
) -> Any:
    check_names(changes, [*fit.arguments(), *_INPUTS, *_WORKERS], "orsf_update")
    inputs = {name: changes[name] for name in _INPUTS if name in changes}
    training = training_of(fit, "Fitting again")
    if inputs or formula is not None:
        training = revise_rough(training, formula=formula, style=fit.style, **inputs)
    view = replace(fit, workers=fit.workers.overridden(*map(changes.get, _WORKERS)))
    settings = {name: one for name, one in changes.items() if name not in (*_INPUTS, *_WORKERS)}
    updated = view.fitted_to(training, settings, executor)
    updated.tuning = tuning_after(fit, training, changes)
    return updated


def orsf_update[SomeModel: Model](
    fit: SomeModel,
    formula: str | None = None,
    *,
    modify_in_place: bool = False,
    executor: Executor | None = None,
    **changes: Any,
) -> SomeModel:
    """Fit a model again with some arguments changed.

    Settings that were left at their defaults, such as `mtry`, are derived afresh. The seed is kept,
    so both forests draw the same bags; ``tree_seeds=None`` or ``seed=None`` draws a new one.

    Parameters
    ----------
    fit : model
        One from `orsf`, `random_forest`, `rpart` or `gbm`.
    formula : str, optional
        A new formula, where ``.`` stands for that side of the old one: ``"~ . - age"``.
        A column that the fit did not use needs ``data=`` too.
    modify_in_place : bool
        True changes `fit` itself.
    executor : concurrent.futures.Executor, optional
        As in `orsf`.
    **changes
        The fitting function's settings, and its `data`, `weights`, `groups`, `subset` and
        `na_action`. An oblique forest that was untrained stays so, unless ``no_fit=False``.

    Returns
    -------
    model

    Examples
    --------
    >>> from aorsf import orsf, orsf_update, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=20)
    >>> smaller = orsf_update(fit, "~ . - age - edema", n_tree=10)
    >>> smaller.n_tree, smaller.mtry
    (10, 4)
    """
    _check_model(fit)
    check_executor(executor)
    in_place, model = flag("modify_in_place", modify_in_place), fit
    updated = model._update(formula, changes, executor)  # type: ignore[attr-defined]
    return overwrite(fit, updated) if in_place else updated


def tune_by_hooks(fit: Any, grid: Any, metric: str | None, n_tree: Any) -> Any:
    usual = fit.usual_grid()
    if n_tree is not None:
        raise ValueError(
            "n_tree is for an oblique forest; each candidate here has the fit's trees."
        )
    metric, losses, tried = tuning_metric(fit, metric), {}, {}
    candidates = read_grid(usual if grid is None else grid, fit.searchable)
    names, quiet = list(candidates[0]), replace(fit, workers=fit.workers.quiet, tuning=None)
    with Job("Tuning", len(candidates), fit.workers) as job:
        for changes in candidates:
            candidate = orsf_update(quiet, **changes)
            values = tuple(candidate.arguments()[name] for name in names)
            tried[values], losses[values] = changes, held_out_loss(candidate, metric)
            job.advance(1)
    order = np.argsort(list(losses.values()), kind="stable")
    settings = tuple(dict(zip(names, values, strict=True)) for values in losses)
    scores = np.array(list(losses.values())) * (1 if metric in (*LOSSES, OWN_LOSS) else -1)
    table = pd.DataFrame(settings).assign(score=scores).take(order).reset_index(drop=True)
    tuned = orsf_update(fit, **list(tried.values())[order[0]])
    tuned.tuning = Tuning(table, metric, candidates=settings)
    return tuned


@public
def orsf_tune[SomeModel: Model](
    fit: SomeModel, grid: Any = None, metric: str | None = None, *, n_tree: Any = None
) -> SomeModel:
    """Search settings by their held-out score, and fit the model again with the best.

    A forest is scored out of bag, and `rpart` and `gbm` by ten-fold cross-validation. Every
    candidate has the same seed. The winner was picked for its score, so that score is optimistic:
    report `evaluate` on new rows, or `cross_validate`, which repeats the search.

    Parameters
    ----------
    fit : model
        One from `orsf`, trained or not, `random_forest`, `rpart` or `gbm`. It is left as it is.
    grid : dict or DataFrame, optional
        Lists of values to cross, or a row for each candidate. An error lists the settings that a
        model can search. For an oblique forest the default is the fit itself and six adaptive
        forests, and a fit that names its `control` keeps it; that search also recalibrates
        probabilities and means, and for survival keeps its first candidate unless another is
        clearly better.
    metric : str, optional
        One of `evaluate`'s, other than of calibration, at the fit's horizons and averaged over
        them. By default ``"integrated_ipa"``, ``"brier"`` or ``"rmse"``, or ``"harrell_c"`` for
        start-stop rows of repeated subjects. A `gbm` of a quantile or the median uses its own loss.
    n_tree : int, optional
        For an oblique forest, each candidate's trees; by default 30% of the fit's, but 50 if it
        has that many.

    Returns
    -------
    model
        Its ``tuning.table`` has each candidate's settings and ``score``, the chosen one first.

    Examples
    --------
    >>> from aorsf import orsf, orsf_tune, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50, tree_seeds=1)
    >>> orsf_tune(fit, {"leaf_min_obs": [100, 5]}).tuning.table.round(1)
       leaf_min_obs  score
    0             5    0.4
    1           100    0.3
    """
    _check_model(fit)
    return fit._tune(grid, metric, n_tree)  # type: ignore[attr-defined]
