"""The `method` and `parms` of `rpart`, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._design import Classes, Survival, Training, level_position
from aorsf._runtime.arguments import choice, listing, number

TREE_TYPES = {
    "anova": "regression",
    "class": "classification",
    "poisson": "regression",
    "exp": "survival",
}
_NAMES = {"class": ("split", "prior", "loss"), "poisson": ("shrink",), "exp": ("shrink",)}
SPLITS = ("gini", "information")


@dataclass(frozen=True)
class Parms:
    """What does not apply to the method, or is left to the data, is None."""

    split: str | None = None
    prior: Floats | None = None
    loss: Floats | None = None  # True classes x predicted ones.
    shrink: float | None = None  # Every tree of rates has one.

    def as_argument(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: np.asarray(value).tolist() for name, value in given.items()}


def tree_type_for(method: Any) -> str | None:
    return None if method is None else TREE_TYPES[choice("method", method, TREE_TYPES)]


def _usual_method(training: Training) -> str:
    if isinstance(training.outcome, Classes):
        return "class"
    if isinstance(training.outcome, Survival):
        return "exp"
    return "poisson" if training.design.parsed.has_exposure else "anova"


def _class_order(name: str, labels: pd.Index, classes: pd.Index) -> np.ndarray:
    places = [level_position(f"A label of {name}", label, tuple(classes)) for label in labels]
    if sorted(places) != list(range(len(classes))):
        raise ValueError(f"{name} must name each of the classes {listing(classes.tolist())} once.")
    return np.argsort(places)


def _by_class(name: str, given: Any, classes: pd.Index, n_axes: int) -> Floats:
    """Read numbers in the classes' order, or by label if they have labels."""
    given = pd.Series(given) if isinstance(given, Mapping) else given
    try:
        values = np.array(given, float)
    except TypeError, ValueError:
        raise ValueError(f"{name} must hold numbers, in rows of one length.") from None
    if values.shape != (shape := (len(classes),) * n_axes):
        raise ValueError(
            f"{name} must have the shape {shape}, for the classes {listing(classes.tolist())}, "
            f"not {values.shape}."
        )
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{name} must hold finite numbers, none of them negative.")
    for axis, labels in enumerate(getattr(given, "axes", ())):
        if not isinstance(labels, pd.RangeIndex):
            values = values.take(_class_order(name, labels, classes), axis)
    return values


def read_prior(given: Any, classes: pd.Index) -> Floats:
    prior = _by_class("prior", given, classes, 1)
    if abs(prior.sum() - 1) > 1e-8:
        raise ValueError(f"prior must sum to 1, not {prior.sum():.10g}.")
    return prior


def read_loss(given: Any, classes: pd.Index) -> Floats:
    loss = _by_class("loss", given, classes, 2)
    if loss.diagonal().any():
        raise ValueError("loss must have zeros on its diagonal: a right answer costs nothing.")
    if not loss.any(axis=1).all():
        raise ValueError("loss has a row of zeros; some mistake must cost for each true class.")
    return loss


def _class_parms(given: dict[str, Any], outcome: Classes) -> Parms:
    prior, loss = given.get("prior"), given.get("loss")
    if prior is not None:
        prior = read_prior(prior, outcome.levels)
        if not prior[outcome.codes].all():
            raise ValueError("prior must be above 0 for each class that has rows.")
    split = choice("split", given.get("split", SPLITS[0]), SPLITS)
    return Parms(split, prior, None if loss is None else read_loss(loss, outcome.levels))


def settle_parms(training: Training, method: str | None, parms: Any) -> Parms:
    method = method or _usual_method(training)
    if not isinstance(parms, Mapping | None):
        raise TypeError(f"parms must be a dict, not {type(parms).__name__}.")
    given = {name: value for name, value in (parms or {}).items() if value is not None}
    if given and method not in _NAMES:
        raise ValueError(f'method="{method}" takes no parms.')
    for name in given:
        choice("A name in parms", name, _NAMES[method], f' for method="{method}"')
    if method in ("poisson", "exp"):
        return Parms(shrink=number("shrink", given.get("shrink", 1.0), 0))
    if training.offset is not None:
        raise ValueError('An offset() or cbind() needs method="poisson", or a Surv() outcome.')
    outcome = training.outcome
    return _class_parms(given, outcome) if isinstance(outcome, Classes) else Parms()
