"""What every model holds."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.outcomes import OutcomeKind
from aorsf._base.predicting.links import Link
from aorsf._base.profiles import Profile, profile_variables
from aorsf._base.response import Response
from aorsf._core.jit import Bytes, Floats, Longs
from aorsf._core.tree.trees import Trees, count_trees, first_trees
from aorsf._design import Design, Training
from aorsf._design.design import OR_ROUTE, ROUTE
from aorsf._design.outcome import Outcome
from aorsf._design.training import Style
from aorsf._runtime.arguments import choice, whole_number
from aorsf._runtime.threads import Workers
from aorsf._scoring.scorer import Scorer
from aorsf._scoring.ties import Cells


@dataclass(frozen=True, eq=False)
class Tuning:
    """The search of `orsf_tune`.

    Attributes
    ----------
    table : DataFrame
        Each candidate's settings and held-out ``score``, with the chosen one first.
    metric : str
        What the score is, as `evaluate` names it.
    recalibrates : bool
        Whether probabilities or means are stretched to fit the out-of-bag outcomes.
    """

    table: pd.DataFrame
    metric: str
    recalibrates: bool = False
    # What it takes to search again. Files of format 1 lack it.
    candidates: tuple[dict[str, Any], ...] = ()
    n_tree: int = 0
    favours_first: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class Model:
    """Shared code asks a model through these attributes and hooks, and never which one it is."""

    family: ClassVar[str] = ""  # The function that fits it.
    style: ClassVar[Style] = Style()
    attributes: ClassVar[str] = ""  # Those that are public.
    r_types: ClassVar[dict[str, tuple[str, ...]]] = {}  # R's `type`: the `pred_type`s it can mean.
    link_type: ClassVar[str] = "link"  # The default `pred_type`, if there is a `link`.
    is_bagged: ClassVar[bool] = False
    cuts_are_strict: ClassVar[bool] = False  # Rules read `x < c`; the stored cut is just under c.
    predicts_out_of_bag: ClassVar[bool] = False  # When there is no new data.
    predicts_effects: ClassVar[bool] = False
    searchable: ClassVar[tuple[str, ...]] = ()  # The settings that `orsf_tune` can vary.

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
    tuning: Tuning | None = None

    @classmethod
    def records(cls) -> list[Any]:
        """List the `Record`s that a saved file needs beside the shared ones."""
        raise NotImplementedError

    def check_loaded(self) -> None:
        """Raise a ValueError unless the model's own fields are safe to use."""
        raise NotImplementedError

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> Model:
        """Fit the rows of a mask as the user fitted them all, any tuning included.

        `training` is the model's own, perhaps imputed anew or with fewer columns. The result is
        for predicting coded rows.
        """
        raise NotImplementedError

    @property
    def aims_at_quantile(self) -> bool:
        return False

    def cross_validated_loss(self) -> float:
        """Give the loss that such a model minimises, on held-out rows."""
        raise NotImplementedError

    def arguments(self) -> dict[str, Any]:
        """Give the settings of the fitting function, as they were derived."""
        raise NotImplementedError

    def fitted_to(
        self, training: Training, changes: dict[str, Any], executor: Executor | None
    ) -> Self:
        """Fit these rows as the fitting function would, with some of `arguments` changed."""
        raise TypeError(f"A {type(self).__name__} cannot be updated; fit it again instead.")

    def with_settings(self, changes: dict[str, Any]) -> Self:
        """View the model as one that `refit` grows with these checked, `searchable` settings."""
        raise NotImplementedError

    def usual_grid(self) -> dict[str, list[Any]]:
        """Give the values that `orsf_tune` crosses by default."""
        raise TypeError(f"A {type(self).__name__} has no settings for orsf_tune() to search.")

    def settled(self) -> Self:
        """View the model as one whose `refit` keeps the settings that a search chose."""
        return replace(self, tuning=self.tuning and replace(self.tuning, candidates=({},)))

    def without_rows(self) -> Self:
        """Give a copy that has nothing about any one row."""
        bare = replace(self, index=pd.RangeIndex(self.n_obs), in_bag=None)
        detach_data(bare)
        bare.marks = None
        return bare

    def with_all_trees(self) -> Self:
        """View the model with any trees that it does not use by default."""
        return self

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

    def in_r_form(self, r_type: str, predicted: Any) -> Any:
        """Finish a prediction that was asked for by one of the `r_types`."""
        return predicted

    def scorer(self, outcome: Outcome, weights: Floats, cells: Cells | None = None) -> Scorer:
        return self.kind.scorer(outcome, weights, self.response.cause, cells=cells)

    @property
    def na_actions(self) -> tuple[str, ...]:
        """Those that prediction can use."""
        return self.style.na_actions

    @property
    def offer_of_route(self) -> str:
        """The end of the message that refuses new rows with gaps."""
        if ROUTE in self.na_actions:
            return OR_ROUTE
        return f", or refit with na_action={ROUTE!r}" * self.style.routes_missing

    def checked_na_action(self, na_action: Any, *others: str) -> str:
        if isinstance(na_action, str) and na_action == ROUTE and ROUTE not in self.na_actions:
            raise ValueError(
                'Only a forest fitted with na_action="route", by orsf() or random_forest(), '
                "can route missing values."
            )
        return choice("na_action", na_action, (*self.na_actions, *others))

    @property
    def kind(self) -> OutcomeKind:
        return self.response.kind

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
    def n_real_rows(self) -> int:
        """How many of the rows, from the first, are the user's."""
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


def for_call[SomeModel: Model](
    model: SomeModel, cause: Any, n_thread: Any, verbose_progress: Any
) -> SomeModel:
    """View a model with the arguments that most verbs take."""
    trees_of(model)
    workers = model.workers.overridden(n_thread, verbose_progress)
    view = model.for_cause(cause)
    return view if workers is model.workers else replace(view, workers=workers)


def require_family(fit: object, family: str, noun: str, hint: str = "") -> None:
    if getattr(fit, "family", None) != family:
        raise TypeError(f"fit must be {noun} from {family}(), not {type(fit).__name__}.{hint}")


def training_of(model: Model, purpose: str) -> Training:
    if model.training is None:
        raise ValueError(
            f"{purpose} needs the training data, which this fit does not hold. "
            "To keep them, save it with data=True, combine only forests that share their rows, "
            "and in orsf() leave attach_data=True."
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
