"""Choose an oblique forest's settings by their out-of-bag score."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._base.model import Tuning, training_of
from aorsf._models.oblique.control import Control, orsf_control
from aorsf._models.oblique.growing import fits_at_once, grow
from aorsf._models.oblique.settings import Settings, check, resolve
from aorsf._runtime.arguments import whole_number
from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers
from aorsf._scoring.scorer import LOSSES
from aorsf._validation.held_out import HeldOut
from aorsf._validation.reading import cohort_of, read_horizons
from aorsf._validation.tuning import read_grid, tuning_metric
lazy from aorsf._models.oblique.model import ObliqueForest

_SEARCHABLE = (
    "mtry",
    "leaf_min_obs",
    "n_split",
    "split_min_stat",
    "control",
    "n_retry",
    "leaf_min_events",
    "split_min_events",
    "split_min_obs",
)
_WIDEST = 48  # A split costs the square of its `mtry`.
_SEARCH_SHARE, _FEWEST_TREES = 0.3, 50


class _Variation(NamedTuple):
    """None keeps the control's own default."""

    width: float = 1  # A multiple of its `mtry`.
    leaf_min_obs: int | None = None
    n_split: int | None = None
    bar: float = 1  # A multiple of its `split_min_stat`.


_VARIATIONS = (
    _Variation(),
    _Variation(2),
    _Variation(4, n_split=2),
    _Variation(1, 1),
    _Variation(0.5, 1, 2),
    _Variation(1, 15, 1),
)
_VARIATIONS_WITH_EVENTS = (
    _Variation(),
    _Variation(1, 5, bar=0.55),
    _Variation(1.5, 3, 5, 0.55),
    _Variation(2, 25, bar=0.65),
    _Variation(2, bar=1.5),
    _Variation(0.5, bar=0.8),
)
# Scores of censored times are so noisy that the best of several is, on average, no better than the
# first. So another has to beat it by this much, over the square root of the number of events.
_MARGIN = 0.12


def _resolved(fit: ObliqueForest, changes: dict[str, Any]) -> Settings:
    given = check(replace(fit.given, **changes))
    return resolve(given, training_of(fit, "orsf_tune()"), fit.response)


def _starting_point(fit: ObliqueForest) -> ObliqueForest:
    """Specify the forest afresh, since an older file codes its factors as a refit would not."""
    training_of(fit, "orsf_tune()")
    n_units = fit.response.n_subjects or fit.n_obs
    if not fit.settings.leaves_rows_out(n_units):
        raise ValueError("orsf_tune() needs out-of-bag rows; lower sample_fraction.")
    if replace(fit.settings, sample_with_replacement=False).leaves_rows_out(n_units):
        return fit.orsf_update(no_fit=True)
    # The bootstrap ignored `sample_fraction`, but adaptive candidates would draw every row.
    return fit.orsf_update(no_fit=True, sample_with_replacement=True)


def _default_grid(fit: ObliqueForest) -> list[dict[str, Any]]:
    """Vary the defaults of the user's control, or of the adaptive one; then add the fit itself."""
    control = fit.given.control or orsf_control(fit.tree_type, "adaptive")
    unset = dict.fromkeys(("mtry", "leaf_min_obs", "n_split", "split_min_stat"), None)
    usual = _resolved(fit, {**unset, "control": control})
    widest = min(max(usual.mtry, _WIDEST), len(fit.design.columns))
    # Only the log-rank statistic has a scale that does not depend on the data.
    is_logrank, grid = usual.split_rule == "logrank", []
    for width, leaf, n_split, bar in (
        _VARIATIONS_WITH_EVENTS if fit.kind.has_events else _VARIATIONS
    ):
        changes = {
            "mtry": min(math.ceil(width * usual.mtry), widest),
            "leaf_min_obs": min(leaf or usual.leaf_min_obs, max(fit.n_obs // 2, 1)),
            "n_split": n_split,
            "split_min_stat": bar * usual.split_min_stat
            if is_logrank
            else fit.given.split_min_stat,
            "split_min_obs": 2 if leaf == 1 else usual.split_min_obs,
        }
        grid.append({**changes, "control": control})
    return [*grid, {}]


def _settings_to_try(fit: ObliqueForest, grid: Any) -> list[dict[str, Any]]:
    """Check every candidate before any is grown, and drop those that repeat."""
    candidates = _default_grid(fit) if grid is None else read_grid(grid, _SEARCHABLE)
    names = list(candidates[0])
    distinct: dict[tuple[Any, ...], None] = {}
    for changes in candidates:
        settings = _resolved(fit, changes)
        if settings.control.tree_type != fit.tree_type:
            raise ValueError(f"A control in grid must be for {fit.tree_type}, as the fit is.")
        distinct[tuple(getattr(settings, name) for name in names)] = None
    return [dict(zip(names, values, strict=True)) for values in distinct]


def _describe(control: Control) -> str:
    return control.description + f", net_mix={control.net_mix:g}" * (control.method == "net")


def _search(fit: ObliqueForest, untrained: ObliqueForest) -> tuple[np.ndarray, np.ndarray]:
    """Score the fit's candidates on the rows of `untrained`, and order them from the best."""
    tuning = fit.tuning
    assert tuning is not None
    cohort = replace(cohort_of(training_of(untrained, "orsf_tune()")), cause=fit.response.cause)
    horizons, by_bags = read_horizons(None, fit, cohort), {}

    def score(changes: dict[str, Any], workers: Workers) -> float:
        settings = replace(_resolved(fit, changes), n_tree=tuning.n_tree, oobag_pred_type="none")
        mtry = min(settings.mtry, len(untrained.design.columns))
        forest = grow(replace(untrained, settings=replace(settings, mtry=mtry), workers=workers))
        if (bags := (settings.sample_with_replacement, settings.sample_fraction)) not in by_bags:
            rows = HeldOut.of(forest)
            scored = cohort.rows(rows.has_prediction)
            by_bags[bags] = rows, scored.scorer, scored.plan([tuning.metric], horizons, "metric")
        rows, scorer, plan = by_bags[bags]
        forecast = rows.forecast(plan, fit=forest).rows(rows.has_prediction)
        return np.mean([one.estimate.value for one in scorer.scores(plan, forecast)])

    at_once = fits_at_once([_resolved(fit, changes) for changes in tuning.candidates])
    with Job("Tuning", len(tuning.candidates), untrained.workers) as job:
        scores = job.each(score, tuning.candidates, at_once)
    if np.isnan(scores).any():
        raise ValueError(
            f"The out-of-bag rows do not determine {tuning.metric!r} at the fit's horizons. "
            "Choose another metric, or an oobag_pred_horizon with events before and rows after."
        )
    merits = np.array(scores) * (-1 if tuning.metric in LOSSES else 1)
    if tuning.favours_first:
        merits[0] += _MARGIN / math.sqrt(untrained.response.n_events)
    return np.array(scores), np.argsort(-merits, kind="stable")


def search_again(fit: ObliqueForest, untrained: ObliqueForest) -> Settings:
    """Give the settings that a tuned fit's search chooses on the rows of `untrained`."""
    if fit.tuning is None or not fit.tuning.candidates:
        raise ValueError(
            "This forest was saved without the candidates of its search, which has to be "
            "repeated. Run orsf_tune() on it again."
        )
    if len(fit.tuning.candidates) == 1:
        return fit.settings
    tuning = replace(fit.tuning, n_tree=min(fit.tuning.n_tree, fit.n_tree))
    _, order = _search(replace(fit, tuning=tuning), untrained)
    return _resolved(fit, tuning.candidates[order[0]])


def tune_oblique(fit: ObliqueForest, grid: Any, metric: str | None, n_tree: Any) -> ObliqueForest:
    fit = _starting_point(fit)
    metric = tuning_metric(fit, metric)
    if n_tree is None:
        n_tree = min(max(round(_SEARCH_SHARE * fit.n_tree), _FEWEST_TREES), fit.n_tree)
    n_tree, candidates = whole_number("n_tree", n_tree, 1, fit.n_tree), _settings_to_try(fit, grid)
    fit.tuning = tuning = Tuning(
        table=pd.DataFrame(candidates),
        metric=metric,
        recalibrates=grid is None and bool(fit.kind.calibrate),
        candidates=tuple(candidates),
        n_tree=n_tree,
        favours_first=grid is None and fit.kind.has_events and metric not in LOSSES,
    )
    scores, order = _search(fit, fit)
    table = tuning.table.assign(score=scores).take(order).reset_index(drop=True)
    if "control" in table:
        table["control"] = table["control"].map(_describe)
    winner = check(replace(fit.given, **candidates[order[0]]))
    tuned = fit.specify(training_of(fit, "orsf_tune()"), winner)
    tuned.tuning = replace(tuning, table=table)
    return tuned.orsf_train()
