"""Predict the treatment, the outcome or the censoring of rows that the predictor has not seen."""

import math
import numbers
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from sklearn.base import clone

from aorsf._base.folds import refit_to, usual_folds
from aorsf._base.model import Model, training_of
from aorsf._base.predicting.prediction import encode_rows
from aorsf._base.predicting.recognition import APPARENT
from aorsf._core.jit import Floats
from aorsf._design import Numeric, Outcome, Training
from aorsf._design.columns import CodedColumn
from aorsf._design.data.labels import level_positions
from aorsf._design.data.table import Table
from aorsf._design.data.weights import column_or_array
from aorsf._models.oblique.control import orsf_control
from aorsf._models.oblique.fit import usual_settings
from aorsf._models.oblique.growing import grow
from aorsf._models.oblique.model import ObliqueForest
from aorsf._runtime.arguments import listing
from aorsf._runtime.threads import Workers
from aorsf._validation import outsiders
from aorsf._validation.held_out import HeldOut
from aorsf._validation.out_of_bag import recalibrated


class Helper(NamedTuple):
    """The size of a helper forest. Its leaves grow with the root of the number of rows."""

    stream: int
    n_tree: int
    leaf_per_root: float
    knows_arm: bool = False


PROPENSITY_FOREST, OUTCOME_FOREST = Helper(1, 150, 0.5), Helper(2, 200, 0.06)
SURVIVAL_FOREST, CENSORING_FOREST = Helper(3, 100, 0.3, True), Helper(4, 100, 0.7, True)


@dataclass(frozen=True, eq=False)
class Study:
    """The rows of a causal forest, and what its helper models need to be grown."""

    training: Training
    is_treated: np.ndarray
    table: Table  # As the user gave it.
    treatment: str
    levels: tuple[Any, ...]
    seed: int
    workers: Workers
    executor: Executor | None

    @property
    def kept(self) -> Any:
        return slice(None) if self.training.source.kept is None else self.training.source.kept

    def grow(self, outcome: Outcome, helper: Helper) -> Model:
        """Grow an adaptive forest for another outcome of the same rows."""
        training = replace(self.training, outcome=outcome)
        if helper.knows_arm:
            design = training.design
            column = CodedColumn(self.treatment, self.treatment, (), False, ())
            fills = None if design.gap_fills is None else np.append(design.gap_fills, 0.0)
            design = replace(design, columns=(*design.columns, column), gap_fills=fills)
            training = replace(
                training, design=design, x=np.column_stack([training.x, self.is_treated])
            )
        given = usual_settings(
            control=orsf_control(outcome.tree_type, "adaptive"),
            n_tree=helper.n_tree,
            leaf_min_obs=max(round(helper.leaf_per_root * math.sqrt(len(training.x))), 3),
            sample_with_replacement=False,
            sample_fraction=0.8,
            oobag_pred_type="none",
            tree_seeds=(self.seed + helper.stream) % 2**63,
        )
        forest = grow(
            replace(ObliqueForest.specify(training, given), workers=self.workers), self.executor
        )
        return replace(forest, response=recalibrated(forest)) if forest.kind.calibrate else forest

    def with_treatment(self, arm: int) -> pd.DataFrame:
        frame = self.table.frame.iloc[self.kept].copy(deep=False)
        frame[self.table.label(self.treatment)] = self.levels[arm]
        return frame

    def numbers(self, name: str, given: Any) -> Floats:
        """Read predictions: one number, a column's name, or a value for each row."""
        if isinstance(given, numbers.Real) and str(given) not in self.table.positions:
            return np.full(len(self.is_treated), float(given))
        values = pd.Series(column_or_array(name, given, self.table)).iloc[self.kept]
        if not np.isfinite(found := pd.to_numeric(values, errors="coerce").to_numpy(float)).all():
            odd = self.training.index[~np.isfinite(found)]
            raise ValueError(f"{name} is not a number in rows {listing(odd.tolist())}.")
        return found


def unseen(
    fit: Model, frame: pd.DataFrame, edited: pd.DataFrame | None, ask: Callable[[HeldOut], Floats]
) -> Floats:
    """Ask a user's model about each row out of bag or, if it has no bags, by cross-fitting."""
    na_action = "fail" if fit.na_action == "omit" else None
    held = HeldOut.of(fit, frame, na_action=na_action)
    held = held if edited is None else replace(held, rows=encode_rows(fit, edited, na_action))
    if held.places is None:
        raise ValueError(
            "It was saved without its rows, so it cannot leave a row's own outcome out of its "
            "prediction. Pass predictions that were made without each row."
        )
    values = ask(held)
    if APPARENT in held.scored_on:
        training = training_of(fit, "Cross-fitting")
        for mask in usual_folds(training, fit.response.cause):
            own = np.append(mask, False)[held.places]
            values[own] = ask(replace(held, fit=refit_to(fit, training, ~mask, fit.workers)))[own]
    if np.isnan(values).any():
        raise ValueError("Some rows are in every tree's bag. Grow more trees.")
    return values


def _share_of(label: Any, classes: list[Any], shares: Floats) -> Floats:
    if np.isnan(place := level_positions([label], classes)[0]):
        raise ValueError(f"Its classes are {listing(classes)}, and {label!r} is not among them.")
    return shares[:, int(place)]


def predicted_mean(
    model: Any, study: Study, label: Any, observed: Floats, arm: int | None = None
) -> Floats:
    """Give a fitted model's mean, or its probability of `label`, perhaps with one arm for all.

    A scikit-learn model cannot tell its training rows, so copies are cross-fitted to `observed`.
    """
    frame = study.table.frame.iloc[study.kept]
    edited = None if arm is None else study.with_treatment(arm)
    if isinstance(model, Model):
        if model.kind.has_events:
            raise ValueError("It is a survival model.")
        kind = "prob" if model.class_levels else "mean"
        values = unseen(model, frame, edited, lambda held: held.predicted(kind))
        return _share_of(label, model.class_levels, values) if model.class_levels else values[:, 0]
    inputs, asked = (
        outsiders.inputs_of(model, one, []) for one in (frame, frame if edited is None else edited)
    )
    values = np.empty(len(frame))
    for mask in usual_folds(replace(study.training, outcome=Numeric(observed)), 0):
        copy = clone(model).fit(inputs[~mask], observed[~mask])
        is_classifier = hasattr(copy, "predict_proba")
        values[mask] = (
            copy.predict_proba(asked[mask])[:, 1] if is_classifier else copy.predict(asked[mask])
        )
    return values


def reads_treatment(model: Any, study: Study) -> bool:
    if isinstance(model, Model):
        return study.treatment in model.design.parsed.predictor_names
    return study.treatment in map(str, getattr(model, "feature_names_in_", ()))
