"""Predict rows from the trees that have not seen them, where there are such."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, bags_of, training_of
from aorsf._base.predicting.prediction import encode_rows, offset_of
from aorsf._base.predicting.query import Query
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.recognition import LEFT_OUT, describe_rows, recognise, with_bags_for
from aorsf._core.jit import Floats
from aorsf._design import Encoded, Outcome
from aorsf._scoring.forecast import Forecast, Plan
from aorsf._scoring.ties import Cells
from aorsf._validation.out_of_bag import find_cells


def follows_paths(fit: Model) -> bool:
    return fit.design.has_entry and (fit.response.n_subjects or fit.n_obs) < fit.n_obs


def check_bags(fit: Model) -> None:
    if not fit.has_fair_bags:
        problem = (
            "This model has no out-of-bag rows, and its training rows would flatter it."
            if fit.in_bag is None
            else "All the training rows chose this iteration's weights, so its out-of-bag rows "
            "would flatter it."
        )
        raise ValueError(
            f"{problem} Pass new_data that it was not fitted to, or apparent=True; "
            "or use cross_validate()."
        )


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A model and coded rows. Any model with the same bags can stand in for it."""

    fit: Model  # With a bag bit for each of `rows`.
    rows: Encoded
    offset: Floats | None
    scored_on: str
    places: np.ndarray | None = None  # Among the training rows; see `recognise`.

    @classmethod
    def of(
        cls,
        fit: Model,
        frame: pd.DataFrame | None = None,
        outcome: Outcome | None = None,
        na_action: str | None = None,
        apparent: bool = False,
    ) -> HeldOut:
        """Without a frame, take the training rows."""
        if frame is None:
            if not apparent:
                check_bags(fit)
            training_of(fit, "Scoring without new_data")
        rows = encode_rows(fit, frame, na_action)
        is_own = frame is None
        places = np.arange(fit.n_obs) if is_own else recognise(fit, rows.x, rows.index, outcome)
        scored_on = describe_rows(places, fit.has_fair_bags and not apparent)
        if places is not None and LEFT_OUT in scored_on:
            fit = with_bags_for(fit, places)
        offset = offset_of(fit, frame, rows) if fit.design.parsed.offsets else None
        return cls(fit, rows, offset, scored_on, places)

    @cached_property
    def has_prediction(self) -> np.ndarray:
        if LEFT_OUT not in self.scored_on:
            return np.ones(len(self.rows.x), bool)
        always_in = np.bitwise_and.reduce(bags_of(self.fit, "Scoring"), axis=0)
        return np.unpackbits(always_in, count=len(self.rows.x), bitorder="little") == 0

    @cached_property
    def cells(self) -> Cells | None:
        return find_cells(self.fit, self.rows.x) if LEFT_OUT in self.scored_on else None

    def predicted(
        self,
        pred_type: str | None,
        times: Any = None,
        start: float | None = None,
        fit: Model | None = None,
    ) -> np.ndarray:
        """Give rows x columns, or the codes of the classes."""
        fit = fit or self.fit
        readout = choose_readout(fit, pred_type, times, boundary_checks=False)
        places = np.arange(len(self.rows.x)) if LEFT_OUT in self.scored_on else None
        values = Query(self.rows, self.offset, places, start).answer(fit, readout)
        if pred_type == "class":
            return readout.label(values, self.rows.index).cat.codes.to_numpy()
        return values

    def forecast(
        self, plan: Plan, start: float | None = None, fit: Model | None = None
    ) -> Forecast:
        times = plan.times if self.fit.kind.has_events else None
        classes = self.predicted("class", fit=fit) if "accuracy" in plan.metrics else None
        return Forecast(
            self.predicted(None, times, start, fit), self.scored_on, classes, self.cells
        )
