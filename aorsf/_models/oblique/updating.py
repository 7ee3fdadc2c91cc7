"""Train a forest that was only specified, and fit one again with changes."""

import time
from concurrent.futures import Executor
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from aorsf._base.growing.executors import check_executor
from aorsf._base.growing.growth import seed_each_tree
from aorsf._base.growing.unsplit import warn_if_unsplit
from aorsf._base.model import detach_data, require_family, training_of
from aorsf._design.training import revise, warn_of_repeats
from aorsf._explain.updating import overwrite, tuning_after
from aorsf._models.oblique.growing import grow, record_importance
from aorsf._models.oblique.settings import Settings, check
from aorsf._runtime.arguments import check_names, flag, public, whole_number
lazy from aorsf._models.oblique.model import ObliqueForest

_SETTINGS = [field.name for field in fields(Settings)]


def trained(
    untrained: ObliqueForest, executor: Executor | None = None, warns: bool = True
) -> ObliqueForest:
    fit = grow(untrained, executor)
    record_importance(fit)
    if warns:
        warn_of_repeats(training_of(fit, "Training"))
        warn_if_unsplit(fit, fit.settings.obstacles)
    if not fit.settings.attach_data:
        detach_data(fit)
    return fit


@public
def orsf_train(
    fit: ObliqueForest, attach_data: bool | None = None, *, executor: Executor | None = None
) -> ObliqueForest:
    """Grow the trees of a forest that was specified with ``no_fit=True``.

    Parameters
    ----------
    fit : ObliqueForest
        It is trained in place, as in R.
    attach_data : bool, optional
        As in `orsf`; by default as the forest was specified.
    executor : concurrent.futures.Executor, optional
        As in `orsf`.

    Returns
    -------
    ObliqueForest
        The same object.

    Examples
    --------
    >>> from aorsf import orsf, orsf_train, penguins
    >>> fit = orsf(penguins, "species ~ .", no_fit=True)
    >>> orsf_train(fit).eval_oobag.stat_type
    'AUC-ROC'
    """
    require_family(fit, "orsf", "a forest")
    check_executor(executor)
    changes: dict[str, Any] = {}
    if attach_data is not None:
        changes["attach_data"] = flag("attach_data", attach_data)
    given, settings = replace(fit.given, **changes), replace(fit.settings, **changes)
    return overwrite(fit, trained(replace(fit, given=given, settings=settings), executor))


@public
def orsf_time_to_train(fit: ObliqueForest, n_tree_subset: int | None = None) -> pd.Timedelta:
    """Estimate how long a forest takes to train, by training a part of it.

    Parameters
    ----------
    fit : ObliqueForest
        Usually one from ``orsf(..., no_fit=True)``. It is left as it is.
    n_tree_subset : int, optional
        How many trees to grow; by default a tenth of them.

    Returns
    -------
    Timedelta
        The estimate, without the one-off time to compile.

    Examples
    --------
    >>> from aorsf import orsf, orsf_time_to_train, penguins
    >>> orsf_time_to_train(orsf(penguins, "species ~ .", no_fit=True))
    Timedelta('0 days 00:00:...')
    """
    require_family(fit, "orsf", "a forest")
    subset = -(-fit.n_tree // 10) if n_tree_subset is None else n_tree_subset
    subset = min(whole_number("n_tree_subset", subset, 1), fit.n_tree)

    def seconds_for(n_tree: int) -> float:
        settings = replace(fit.settings, n_tree=n_tree)
        started = time.perf_counter()
        trained(replace(fit, settings=settings, workers=fit.workers.quiet), warns=False)
        return time.perf_counter() - started

    # A tree a thread shows the cost that does not grow with the trees. The first run compiles.
    few = min(fit.workers.count, subset)
    fixed = min(seconds_for(few), seconds_for(few))
    if subset == few:
        return pd.Timedelta(fixed * fit.n_tree / few, "s")
    per_tree = max(seconds_for(subset) - fixed, 0.0) / (subset - few)
    return pd.Timedelta(fixed + per_tree * (fit.n_tree - few), "s")


def update_oblique(
    fit: ObliqueForest, formula: str | None, changes: dict[str, Any], executor: Executor | None
) -> ObliqueForest:
    others = ["data", "formula", "weights", "groups", "no_fit", "executor"]
    check_names(changes, [*_SETTINGS, *others], "orsf_update")
    no_fit = changes.pop("no_fit", None)
    no_fit = fit.trees is None if no_fit is None else flag("no_fit", no_fit)
    inputs = {name: changes.pop(name) for name in ("data", "weights", "groups") if name in changes}
    if "n_tree" in changes and isinstance(seeds := fit.given.tree_seeds, tuple):
        n_tree = whole_number("n_tree", changes["n_tree"], 1)
        changes.setdefault("tree_seeds", (*seeds, *seed_each_tree(seeds[0], n_tree))[:n_tree])
    tuned = [] if fit.tuning is None else list(fit.tuning.table)
    rule = changes.get("split_rule", fit.given.split_rule)
    if "split_min_stat" in tuned and rule not in (fit.given.split_rule, fit.settings.split_rule):
        changes.setdefault("split_min_stat", None)  # The tuned one is on the old rule's scale.
    given = check(replace(fit.given, **changes))
    training = revise(
        training_of(fit, "orsf_update()"),
        formula=formula,
        na_action=given.na_action,
        tree_type=given.control and given.control.tree_type,
        **inputs,
    )
    updated = fit.specify(training, given)
    updated.tuning = tuning_after(fit, training, {*changes, *inputs})
    return updated if no_fit else trained(updated, executor)
