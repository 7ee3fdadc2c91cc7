"""What every model holds."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._core.jit import Bytes, Floats
from aorsf._core.trees import Trees, count_trees, first_trees
from aorsf._design import Classes, Design, Survival, Training
from aorsf._models.links import Link
from aorsf._models.profiles import Profile, profile_variables
from aorsf._runtime.arguments import whole_number
from aorsf._runtime.threads import Workers


@dataclass(frozen=True)
class Response:
    """What prediction has to know of the training outcome."""

    tree_type: str
    classes: pd.CategoricalDtype | None = None
    n_events: int = 0
    event_times: Floats = field(default_factory=lambda: np.empty(0))
    median_time: float = 0.0
    last_time: float = 0.0
    cutoff: Floats | None = None  # A class is predicted by its votes over this.

    @classmethod
    def of(cls, training: Training) -> "Response":
        outcome = training.outcome
        if isinstance(outcome, Classes):
            return cls(outcome.tree_type, pd.CategoricalDtype(outcome.levels, outcome.ordered))
        if not isinstance(outcome, Survival):
            return cls(outcome.tree_type)
        deaths, times = np.sort(outcome.time[outcome.status > 0]), np.sort(outcome.time)
        return cls(
            outcome.tree_type,
            n_events=len(deaths),
            event_times=deaths[np.diff(deaths, prepend=-1.0) > 0],
            median_time=float(times[(len(times) - 1) // 2] + times[len(times) // 2]) / 2,
            last_time=float(times[-1]),
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Model:
    # The `pred_type` that each of R's `type` values means, by tree type.
    r_types: ClassVar[dict[str, dict[str, str]]] = {}
    routes_missing: ClassVar[bool] = False
    cuts_are_strict: ClassVar[bool] = False  # Rules read `x < c`; the stored cut is just under c.
    predicts_out_of_bag: ClassVar[bool] = False  # When there is no new data.

    design: Design
    response: Response
    index: pd.Index  # Of the training rows.
    training: Training | None
    na_action: str
    workers: Workers
    horizons: pd.Index | None = None  # The default ones, as the user wrote them.
    trees: Trees | None = None
    in_bag: Bytes | None = None  # None where no tree left a row out.
    profiles: dict[Any, Profile] | None = None  # Kept in place of `training`.

    def with_n_trees(self, n_trees: Any) -> Self:
        """View the model as it was after so many trees."""
        count = whole_number("n_trees", n_trees, 1, count_trees(trees_of(self)))
        return replace(self, trees=first_trees(trees_of(self), count))

    def link(self) -> Link | None:
        """How summed leaves become predictions, for a model that does not average its trees."""
        return None

    @property
    def tree_type(self) -> str:
        """``"survival"``, ``"classification"`` or ``"regression"``."""
        return self.response.tree_type

    @property
    def n_obs(self) -> int:
        """The number of training rows."""
        return len(self.index)

    @property
    def class_levels(self) -> list[object] | None:
        """The classes, in the order of the predicted columns."""
        return None if self.response.classes is None else self.response.classes.categories.tolist()


def trees_of(model: Model) -> Trees:
    if not isinstance(model, Model):
        raise TypeError(f"The first argument must be a fitted model, not {type(model).__name__}.")
    if model.trees is None:
        raise ValueError("This forest is untrained. Call orsf_train(fit) first.")
    return model.trees


def training_of(model: Model, purpose: str) -> Training:
    if model.training is None:
        raise ValueError(
            f"{purpose} needs the training data, which this fit does not hold. "
            "Fit it with attach_data=True."
        )
    return model.training


def bags_of(model: Model, purpose: str) -> Bytes:
    trees_of(model)
    if model.in_bag is None:
        raise ValueError(
            f"{purpose} needs out-of-bag rows, but every tree was grown on all the rows. "
            "Sample with replacement, or set sample_fraction below 1."
        )
    return model.in_bag


def profiles_of(model: Model, names: list[Any]) -> dict[Any, Profile]:
    if model.profiles is not None:
        return {name: model.profiles[name] for name in names}
    return profile_variables(training_of(model, "Describing its variables"), names)


def detach_data(model: Model) -> None:
    """Drop the training rows, and keep what dependence on new data has to know of them."""
    model.profiles = profiles_of(model, [variable.name for variable in model.design.variables])
    model.training = None
