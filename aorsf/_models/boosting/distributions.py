"""Boosting's distributions: their steps, and the score that each starts from."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import expit

from aorsf._core.boost import cox_loss, losses
from aorsf._core.boost import state as boost_state
from aorsf._core.jit import Floats, Kernel
from aorsf._design import Classes, Numeric, Outcome
from aorsf._runtime.arguments import check_names, choice, listing, number


class Family(NamedTuple):
    tree_type: str
    code: int
    evaluate: Kernel = losses.evaluate_rows
    fit_leaves: Kernel = losses.fit_newton_leaves
    measure_gain: Kernel = losses.measure_row_gain
    start_round: Kernel | None = None
    score_block: Kernel | None = losses.score_rows


FAMILIES = {
    "gaussian": Family("regression", boost_state.GAUSSIAN),
    "laplace": Family("regression", boost_state.LAPLACE, fit_leaves=losses.fit_quantile_leaves),
    "quantile": Family("regression", boost_state.QUANTILE, fit_leaves=losses.fit_quantile_leaves),
    "poisson": Family("regression", boost_state.POISSON, fit_leaves=losses.fit_poisson_leaves),
    "bernoulli": Family("classification", boost_state.BERNOULLI),
    "adaboost": Family("classification", boost_state.ADABOOST),
    "huberized": Family("classification", boost_state.HUBERIZED),
    "multinomial": Family("classification", 0, score_block=losses.score_multinomial),
    "coxph": Family(
        "survival",
        0,
        cox_loss.evaluate_cox,
        cox_loss.fit_cox_leaves,
        cox_loss.measure_cox_gain,
        cox_loss.start_cox_round,
        None,
    ),
}


def read_distribution(distribution: Any) -> tuple[str | None, float]:
    """Give the name, and the quantile that it aims at."""
    if distribution is None:
        return None, 0.5
    given = dict(distribution) if isinstance(distribution, Mapping) else {"name": distribution}
    check_names(given, ("name", "alpha"), "distribution")
    name = choice("distribution", given.get("name"), FAMILIES)
    if ("alpha" in given) != (name == "quantile"):
        raise ValueError('Only quantiles take an alpha: {"name": "quantile", "alpha": 0.25}.')
    return name, number("alpha", given.get("alpha", 0.5), 0, 1 - 1e-12, above=True)


def present_classes(outcome: Outcome) -> np.ndarray:
    if isinstance(outcome, Classes):
        return np.bincount(outcome.codes, minlength=len(outcome.levels)) > 0
    return np.empty(0, bool)


def settle_distribution(name: str | None, outcome: Outcome) -> str:
    n_classes = int(present_classes(outcome).sum())
    if name is None:
        by_type = {"survival": "coxph", "regression": "gaussian"}
        return by_type.get(outcome.tree_type, "bernoulli" if n_classes == 2 else "multinomial")
    if n_classes > 2 and name != "multinomial":
        raise ValueError(f'{name!r} needs two classes, not {n_classes}. Use "multinomial".')
    if name == "poisson" and isinstance(outcome, Numeric):
        odd = outcome.values[(outcome.values < 0) | (outcome.values % 1 != 0)]
        if len(odd):
            raise ValueError(
                f'"poisson" needs counts, but the outcome has {listing(odd.tolist())}.'
            )
    return name


def _logistic_intercept(y: Floats, weights: Floats, offset: Floats) -> float:
    mean = np.average(y, weights=weights)
    start = math.log(mean / (1 - mean))
    if not offset.any():
        return start

    def excess(intercept: float) -> float:
        return float((weights * (y - expit(intercept + offset))).sum())

    return brentq(excess, start - offset.max() - 1, start - offset.min() + 1, xtol=1e-13)


def starting_score(name: str, boost: boost_state.Boost) -> float:
    """The rows' scores are still their offsets."""
    y, weights, offset = boost.train.y, boost.train.weight, boost.train.score[0]
    if name in ("multinomial", "coxph"):
        return 0.0
    if name in ("laplace", "quantile"):
        return losses.starting_quantile(boost)
    if name in ("gaussian", "huberized"):
        return float(np.average((y if name == "gaussian" else 2 * y - 1) - offset, weights=weights))
    if not y.any() or (name != "poisson" and y.all()):
        raise ValueError(
            "The outcome is constant in the rows to train on. Shuffle the rows before using "
            "train_fraction, or use fewer cv_folds."
        )
    if name == "poisson":
        return math.log((weights * y).sum() / (weights * np.exp(offset)).sum())
    if name == "adaboost":
        cases, controls = weights * y * np.exp(-offset), weights * (1 - y) * np.exp(offset)
        return math.log(cases.sum() / controls.sum()) / 2
    return _logistic_intercept(y, weights, offset)
