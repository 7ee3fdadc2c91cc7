"""A boosted model's state, and fitting it with its cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._core.traverse import ALL_ROWS
from aorsf._core.trees import Trees, count_trees, first_trees
from aorsf._design import Classes, Survival, Training, outcome_rows
from aorsf._models.axis import count_levels
from aorsf._models.bins import MOST_LEVELS
from aorsf._models.boost_run import DIVERGED, BoostRun, BoostSettings, count_outputs, most_splits
from aorsf._models.distributions import present_classes
from aorsf._models.folds import assign_folds
from aorsf._models.links import LINK_TYPES, Link
from aorsf._models.model import Model, fields_from, training_of, trees_of
from aorsf._models.readout import choose_readout
from aorsf._models.tally import Sums
from aorsf._runtime.arguments import check_memory, choice, clamp, listing, whole_number
from aorsf._runtime.threads import Workers

_KNOTS = 400
_LARGEST_LOG_RISK = 300.0  # The Cox kernel clips scores here, so a larger one was not fitted.


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedModel(Model):
    """`trees` are those that predict by default, and `all_trees` every one that was grown."""

    routes_missing: ClassVar[bool] = True
    cuts_are_strict: ClassVar[bool] = True
    r_types: ClassVar[dict[str, dict[str, str]]] = {
        tree_type: {name: name for name in LINK_TYPES}
        for tree_type in ("survival", "classification", "regression")
    }

    settings: BoostSettings
    all_trees: Trees
    scale: Link
    train_error: pd.Series
    valid_error: pd.Series | None
    cv_error: pd.Series | None
    oobag_improve: pd.Series | None

    def link(self) -> Link:
        return self.scale

    def with_n_trees(self, n_trees: Any) -> Self:
        count = whole_number("n_trees", n_trees, 1, self.n_trees) * len(self.scale.start)
        if self.trees is not None and count == count_trees(self.trees):
            return self
        model = replace(self, trees=first_trees(self.all_trees, count))
        if self.tree_type == "survival":
            model.scale = replace(self.scale, baseline=_breslow_hazard(model))
        return model

    @property
    def n_fitted(self) -> int:
        return _count_training_rows(self.settings, self.n_obs)

    @property
    def scored_class(self) -> Any:
        """Of two classes, the one that a higher score favours; otherwise None."""
        if self.class_levels is None or len(self.scale.start) > 1:
            return None
        return self.class_levels[np.flatnonzero(self.scale.present)[-1]]

    @property
    def n_trees(self) -> int:
        """The number of rounds that were run."""
        return self.settings.n_trees

    @property
    def best_n_trees(self) -> int:
        """The number that predicts by default: the test optimum, or the CV one, or all."""
        return count_trees(trees_of(self)) // len(self.scale.start)

    @property
    def distribution(self) -> str:
        """The loss."""
        return self.settings.distribution

    @property
    def init_f(self) -> float:
        """The score before any tree."""
        return float(self.scale.start[0])

    @property
    def seed(self) -> int:
        """The seed that fits this model again."""
        return self.settings.seed


def _count_training_rows(settings: BoostSettings, n_rows: int) -> int:
    return int(settings.train_fraction * n_rows + 1e-9)


def _breslow_hazard(model: BoostedModel) -> Floats:
    training = training_of(model, "A survival curve at another n_trees")
    outcome, times = training.outcome, model.response.event_times
    assert isinstance(outcome, Survival)
    link, workers = choose_readout(model, "link"), model.workers.quiet
    score = Sums(model, training.x, link, ALL_ROWS).add(workers).values()[:, 0]
    score += 0 if training.offset is None else training.offset
    if np.abs(score).max() > _LARGEST_LOG_RISK:
        remedy = "" if training.offset is None else " Or centre the offset() near 0."
        raise ValueError(DIVERGED + remedy)
    weights = training.weights.copy()
    weights[_count_training_rows(model.settings, len(score)) :] = 0
    reached = np.searchsorted(times, outcome.time, side="right")
    at_risk = np.bincount(reached, weights * np.exp(score), len(times) + 1)[::-1].cumsum()[::-1]
    deaths = np.bincount(reached, weights * outcome.status, len(times) + 1)
    return np.cumsum(deaths / np.where(deaths > 0, at_risk, 1.0))


def _fit_to_data(settings: BoostSettings, training: Training) -> BoostSettings:
    n_train = _count_training_rows(settings, len(training.x))
    whole_number("cv_folds", settings.cv_folds, 0, max(n_train, 1))
    n_fold = n_train - (-(-n_train // settings.cv_folds) if settings.cv_folds else 0)
    n_bagged = int(settings.bag_fraction * n_fold)
    if n_bagged < 2:
        raise ValueError(
            f"A tree would get {n_bagged} of the {len(training.x)} rows. "
            "Raise bag_fraction or train_fraction."
        )
    n_levels = count_levels(training.design)
    if n_levels.max() > MOST_LEVELS:
        raise ValueError(
            f"gbm() takes factors of up to {MOST_LEVELS:,} levels, and "
            f"{training.design.columns[n_levels.argmax()].name!r} has more. Merge some."
        )
    n_nodes = 3 * most_splits(settings, n_train) + 1
    size = 6 * n_nodes * settings.n_trees * count_outputs(settings, training)
    check_memory(size, f"{settings.n_trees:,} trees", "Lower n_trees.")
    least = clamp({"n_minobsinnode": settings.n_minobsinnode}, {"n_minobsinnode": n_bagged // 2})
    return replace(settings, n_minobsinnode=least["n_minobsinnode"])


def _partitions(settings: BoostSettings, training: Training) -> list[tuple[Any, Any]]:
    """Give the rows to train on and to hold out: for the whole fit, then for each fold."""
    rows = np.arange(len(training.x), dtype=np.int32)
    train, held_out = np.split(rows, [_count_training_rows(settings, len(rows))])
    partitions = [(train, held_out)]
    if settings.cv_folds:
        is_stratified = training.outcome.tree_type != "regression"
        outcome = outcome_rows(training.outcome, train) if is_stratified else None
        folds = assign_folds(len(train), settings.cv_folds, settings.seed, outcome)
        partitions += [(train[folds != k], train[folds == k]) for k in range(settings.cv_folds)]
    if isinstance(training.outcome, Classes):
        codes, levels = training.outcome.codes, training.outcome.levels
        if absent := [levels[k] for k in np.setdiff1d(codes, codes[train])]:
            raise ValueError(
                f"The leading rows that train_fraction takes have no {listing(absent)}. "
                "Shuffle the rows first."
            )
    if isinstance(training.outcome, Survival):
        status = training.outcome.status
        if any(len(part) and not status[part].any() for pair in partitions for part in pair):
            raise ValueError(
                "Some training or held-out rows have no events. Shuffle the rows before using "
                "train_fraction, or use fewer cv_folds."
            )
    return partitions


def _curve(name: str, values: Floats) -> pd.Series:
    return pd.Series(values, pd.RangeIndex(1, len(values) + 1, name="n_trees"), name=name)


def fit_boosted(training: Training, settings: BoostSettings, workers: Workers) -> dict[str, Any]:
    """Give the fields of a `BoostedModel`, whose `trees` are then still to be chosen."""
    settings = _fit_to_data(settings, training)
    partitions, runs = _partitions(settings, training), []
    losses = np.zeros((len(partitions), settings.n_trees))

    def work(queue: Iterator[int]) -> Iterator[float]:
        for place in queue:
            helpers = workers if len(partitions) == 1 else Workers(1)
            run = BoostRun(training, settings, *partitions[place], helpers)
            yield from run.advance()
            losses[place] = run.held_out.deviance
            runs.extend([run] if place == 0 else [])

    workers.run("Boosting", work, range(len(partitions)), len(partitions) * settings.n_trees)
    [run], shared, sizes = (
        runs,
        fields_from(training, workers),
        [len(rows) for _, rows in partitions],
    )
    present, is_bagged = present_classes(training.outcome), settings.bag_fraction < 1
    cv_error = np.average(losses[1:], axis=0, weights=sizes[1:]) if settings.cv_folds else None
    event_times = shared["response"].event_times
    return {
        **shared,
        "settings": settings,
        "all_trees": run.trees(),
        "scale": Link(settings.distribution, run.start, present, event_times, np.empty(0)),
        "train_error": _curve("train_error", run.train.deviance),
        "valid_error": _curve("valid_error", losses[0]) if sizes[0] else None,
        "cv_error": None if cv_error is None else _curve("cv_error", cv_error),
        "oobag_improve": _curve("oobag_improve", run.oob_gain) if is_bagged else None,
    }


def smoothed(values: Floats) -> Floats:
    """Local quadratic regression with tricube weights, as stiff as R's gbm makes it."""
    n = len(values)
    span = 3.6 / min(max(4, n / 10), 50)
    rounds, knots = np.arange(n), np.unique(np.linspace(0, n - 1, _KNOTS).round())
    fitted = []
    for knot in knots:
        distance = np.abs(rounds - knot)
        radius = np.sort(distance)[min(max(int(n * span), 5), n) - 1] + 1e-9
        near = distance < radius
        root = (1 - (distance[near] / radius) ** 3) ** 1.5
        powers = np.vander((rounds[near] - knot) / radius, 3)
        fitted.append(
            np.linalg.lstsq(powers * root[:, None], values[near] * root, rcond=None)[0][2]
        )
    return np.interp(rounds, knots, fitted)


def selection_curve(fit: BoostedModel, method: str | None) -> tuple[str, pd.Series]:
    """Give a method, by default the first that is available, and the curve that it minimises."""
    curves = {"test": fit.valid_error, "cv": fit.cv_error, "OOB": fit.oobag_improve}
    needs = {"test": "train_fraction below 1", "cv": "cv_folds", "OOB": "bag_fraction below 1"}
    if method is None:
        method = next((name for name, curve in curves.items() if curve is not None), "cv")
    curve = curves[choice("method", method, curves)]
    if curve is None:
        raise ValueError(
            f"Choosing the number of trees by {method!r} needs a fit with {needs[method]}."
        )
    if method == "OOB":
        curve = _curve("oobag_change", -np.cumsum(smoothed(curve.fillna(0).to_numpy())))
    return method, curve
