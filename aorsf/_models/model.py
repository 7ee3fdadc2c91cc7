"""What every model holds."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import pandas as pd

from aorsf._core.jit import Bytes, Longs
from aorsf._core.trees import Trees, count_trees, first_trees
from aorsf._design import Design, Training
from aorsf._models.links import Link
from aorsf._models.profiles import Profile, profile_variables
from aorsf._models.response import Response
from aorsf._runtime.arguments import whole_number
from aorsf._runtime.threads import Workers


@dataclass(eq=False, repr=False, kw_only=True)
class Model:
    # The `pred_type` that each of R's `type` values means, by tree type.
    r_types: ClassVar[dict[str, dict[str, str]]] = {}
    is_bagged: ClassVar[bool] = False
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
    marks: Longs | None = None  # Likewise, to recognise its rows by.

    def with_n_trees(self, n_trees: Any) -> Self:
        """View the model as it was after so many trees."""
        count = whole_number("n_trees", n_trees, 1, count_trees(trees_of(self)))
        return replace(self, trees=first_trees(trees_of(self), count))

    def for_cause(self, cause: Any) -> Self:
        """View the model as one that predicts this cause; None keeps its own."""
        trees_of(self)
        return self if cause is None else replace(self, response=self.response.for_cause(cause))

    @property
    def usual_pred_type(self) -> str | None:
        """What the user chose, when fitting, in place of the default `pred_type`."""
        return None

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
    def n_fitted(self) -> int:
        """How many of the rows, from the first, the trees were grown on."""
        return self.n_obs

    @property
    def has_fair_bags(self) -> bool:
        """Whether a row played no part in the trees that left it out."""
        return self.in_bag is not None

    @property
    def class_levels(self) -> list[object] | None:
        """The classes, in the order of the predicted columns."""
        return None if self.response.classes is None else self.response.classes.categories.tolist()


def fields_from(training: Training, workers: Workers) -> dict[str, Any]:
    """Give the fields of a `Model` that follow from its rows."""
    response = Response.of(training)
    return {
        "design": training.design,
        "response": response,
        "index": training.index,
        "training": training,
        "na_action": training.na_action,
        "workers": workers,
        "horizons": pd.Index([response.default_horizon]) if response.n_events else None,
    }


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
            "Fit it with attach_data=True, save it with data=True, and combine only forests "
            "that share their rows."
        )
    return model.training


def bags_of(model: Model, purpose: str) -> Bytes:
    trees_of(model)
    if not model.is_bagged:
        raise ValueError(f"{purpose} needs a forest; {type(model).__name__} keeps no bags.")
    if model.in_bag is None and model.training is None:
        raise ValueError(
            f"{purpose} needs out-of-bag rows, which this fit does not hold. A model saved with "
            "data=False has none, nor have forests combined from different rows."
        )
    if model.in_bag is None:
        raise ValueError(
            f"{purpose} needs out-of-bag rows, but every tree was grown on all the rows. "
            "Sample with replacement, or lower sample_fraction or sampsize."
        )
    return model.in_bag


def profiles_of(model: Model, names: list[Any]) -> dict[Any, Profile]:
    if model.profiles is not None:
        return {name: model.profiles[name] for name in names}
    return profile_variables(training_of(model, "Describing its variables"), names)


def detach_data(model: Model) -> None:
    """Drop the training rows, and keep what dependence on new data has to know of them."""
    model.profiles = profiles_of(model, [variable.name for variable in model.design.variables])
    model.marks = model.marks if model.training is None else model.training.marks
    model.training = None
