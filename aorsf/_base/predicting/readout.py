"""Prediction types: which numbers to read from the leaves, and how to label them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model
from aorsf._base.predicting.links import LINK_TYPES, Link
from aorsf._base.response import Response
from aorsf._core.jit import Floats, Ints, Kernel
from aorsf._core.scratch import floats
from aorsf._core.tree import curves, leaves
from aorsf._design import as_days
from aorsf._runtime.arguments import choice, warn

AT_HORIZONS = ("risk", "surv", "chf")
_CALIBRATED = ("prob", "mean", "effect")
_OVER_EVENT_TIMES = ("mort", "risk_sum")
TAG = "tag"  # Not a prediction; see `leaves.read_tag`.
type Prediction = pd.DataFrame | pd.Series


@dataclass(frozen=True)
class Readout:
    """One prediction type at given horizons."""

    pred_type: str
    response: Response
    columns: pd.Index | None = None  # The horizons or classes.
    steps: Ints | None = None  # Horizons between the same two event times are read once.
    step_of_column: np.ndarray | None = None
    link: Link | None = None
    is_onward: bool = False  # Whether curves start from the first of `steps`.
    limits: Floats | None = None  # The distinct horizons of a restricted mean; `steps` picks some.
    stretch: float = 1.0  # Brings a sum over the event times to the scale of another model's.

    @property
    def width(self) -> int:
        """How many distinct numbers a row gets."""
        distinct = self.columns if self.steps is None else self.steps
        return 1 if distinct is None else len(distinct)

    @property
    def leaf_width(self) -> int:
        return self.width + self._is_ratio if self.link is None else len(self.link.start)

    @property
    def _is_ratio(self) -> bool:
        return self.response.kind.is_ratio and self.pred_type not in ("leaf", TAG)

    @property
    def _reads_curves(self) -> bool:
        is_plain = self.response.is_ordinary or self.pred_type == "leaf"
        return self.is_onward or self.limits is not None or not is_plain

    @property
    def _ends(self) -> Floats:
        """Where each area under the curve stops."""
        if self.limits is not None:
            return self.limits[self.steps]
        return self.response.event_times[-1:] if self.pred_type == "time" else np.array([np.inf])

    @property
    def reader(self) -> Kernel:
        if self.pred_type == TAG:
            return leaves.read_tag
        if self.link is not None:
            return leaves.read_values
        if self.response.loss is not None and self.pred_type in ("class", "vote"):
            return leaves.read_cheapest
        if self.is_onward:
            return curves.read_curve_onward
        if self._reads_curves:
            return curves.read_curve if self.pred_type in AT_HORIZONS else curves.read_curve_area
        return self.response.kind.readers[self.pred_type]

    @property
    def ceilings(self) -> Floats:
        """What each column cannot pass, where that is not 1."""
        return self.by_column(self._ends) if self.pred_type == "time" else np.array([np.inf])

    def _curve_fields(self) -> dict[str, Any]:
        response, times = self.response, self.response.event_times
        quantity = curves.ANY_EVENT
        if self.pred_type == "chf" or (self.pred_type == "mort" and not response.causes):
            quantity = curves.HAZARD
        elif self.pred_type in ("risk", "mort", "risk_sum") and response.causes:
            quantity = curves.INCIDENCE
        return {
            "n_causes": max(len(response.causes), 1),
            "cause": response.cause,
            "quantity": quantity,
            "baseline": response.baseline,
            "limits": self._ends,
            "measure": np.append(times, np.inf)
            if self.pred_type == "time"
            else np.arange(len(times) + 1),
            "rates": floats(len(response.causes)),
        }

    def new_leaf(self) -> leaves.Leaf:
        times = self.response.event_times
        return leaves.Leaf(
            **(self._curve_fields() if self._reads_curves else {}),
            read=self.reader,
            loss=() if self.response.loss is None else self.response.loss,
            width=self.leaf_width,
            n_times=len(times),
            times=times,
            steps=() if self.steps is None else self.steps,
            out=floats(self.leaf_width),
        )

    def split(self, most: int) -> list[tuple[slice, Readout]]:
        """Cut many horizons into readouts of at most `most` steps. Classes stay together."""
        if self.steps is None:
            return [(slice(None), self)]
        parts = [slice(first, first + most) for first in range(0, self.width, most)]
        return [(part, replace(self, steps=self.steps[part])) for part in parts]

    def finish(self, sums: Floats, n_trees: Ints | None) -> Floats:
        """Turn sums over trees, rows x anything x outputs, into the predicted quantity."""
        if self.link is not None:
            return sums if n_trees is None else self._through_link(self.link, sums)
        if n_trees is not None:
            sums = sums / np.where(n_trees > 0, n_trees, np.nan)[:, None, None]
        if self._is_ratio:
            sums = sums[..., :1] / sums[..., 1:]
        line = self.response.calibration
        if line is not None and n_trees is not None and self.pred_type in _CALIBRATED:
            return line.apply(sums)
        if self.pred_type == "time" and self._reads_curves:  # They give the time lost.
            return self._ends - sums
        if self.pred_type in _OVER_EVENT_TIMES:
            return self.stretch * sums
        return 1.0 - sums if self.pred_type == "surv" else sums

    def _through_link(self, link: Link, sums: Floats) -> Floats:
        if self.pred_type == "time":
            return link.restricted_means(sums, self._ends)
        return self.stretch * link.apply(self.pred_type, sums, self.steps)

    def output_column(self, places: np.ndarray) -> dict[str, Any]:
        """Name the horizon or class at each of these places among the columns."""
        if self.columns is None:
            return {}
        if self.response.classes is None:
            return {"pred_horizon": self.columns.take(places)}
        return {"class": pd.Categorical.from_codes(places, dtype=self.response.classes)}

    def by_column(self, values: Floats, axis: int = -1) -> Floats:
        """Spread an axis from distinct steps to the horizons asked for."""
        return values if self.step_of_column is None else values.take(self.step_of_column, axis)

    def label(self, values: Floats, index: pd.Index) -> Prediction:
        if self.pred_type == "class":
            support = values if self.response.cutoff is None else values / self.response.cutoff
            codes = np.where(np.isnan(values[:, 0]), -1, support.argmax(axis=1))
            classes = pd.Categorical.from_codes(codes, dtype=self.response.classes)
            return pd.Series(classes, index, name="class")
        if self.pred_type == "leaf":
            return pd.DataFrame(values if np.isnan(values).any() else values.astype(int), index)
        if self.columns is None:
            return pd.Series(values[:, 0], index, name=self.pred_type, copy=False)
        return pd.DataFrame(values, index, self.columns.rename(self.pred_type), copy=False)


def check_horizons(name: str, horizons: Any, response: Response, remedy: str | None) -> pd.Index:
    """Give the horizons as labels. Late ones are refused unless `remedy` is None."""
    days = as_days(horizons)
    if days.size == 0 or not (np.isfinite(days) & (days >= 0)).all():
        raise ValueError(f"{name} must be one or more times of 0 or later, not {horizons!r}.")
    if remedy is not None and days.max() > response.last_time:
        raise ValueError(
            f"{name} {days.max():g} is past the last follow-up in the training data, "
            f"{response.last_time:g}. {remedy}"
        )
    return pd.Index(np.ravel(horizons))


def steps_reached(response: Response, days: Floats) -> np.ndarray:
    """An event at time 0 happens just after the start, so that every curve starts from no risk."""
    return np.searchsorted(response.event_times, days, side="right") * (days > 0)


def adds_offset(model: Model, pred_type: str | None) -> bool:
    """R's own types leave it out, as R does."""
    return bool(model.design.parsed.offsets) and pred_type not in (*LINK_TYPES, "leaf")


def choose_readout(
    model: Model, pred_type: str | None, pred_horizon: Any = None, boundary_checks: bool = True
) -> Readout:
    response, link = model.response, model.link()
    known = [*model.kind.readers, *(LINK_TYPES if link else ())]
    pred_type = choice(
        "pred_type", known[0] if pred_type is None else pred_type, known, f" for {model.tree_type}"
    )
    link = None if pred_type == "leaf" else link
    if pred_type not in AT_HORIZONS and (pred_type != "time" or pred_horizon is None):
        if pred_horizon is not None:
            warn(f"pred_horizon has no effect on predictions of type {pred_type!r}.")
        is_single = pred_type == "leaf" or (
            link and pred_type in LINK_TYPES and len(link.start) == 1
        )
        if response.classes is None or is_single:
            return Readout(pred_type, response, link=link)
        return Readout(pred_type, response, response.classes.categories, link=link)
    horizons = model.horizons
    if pred_horizon is not None:
        remedy = (
            "Pass boundary_checks=False to carry the curves forward." if boundary_checks else None
        )
        horizons = check_horizons("pred_horizon", pred_horizon, response, remedy)
    if pred_type == "time":
        limits, step_of_column = np.unique(as_days(horizons), return_inverse=True)
        every = np.arange(len(limits), dtype=np.int32)
        return Readout(pred_type, response, horizons, every, step_of_column, link, limits=limits)
    reached = steps_reached(response, as_days(horizons))
    steps, step_of_column = np.unique(reached, return_inverse=True)
    return Readout(pred_type, response, horizons, steps.astype(np.int32), step_of_column, link)


def readout_like(readout: Readout, model: Model) -> Readout:
    """Ask the same of a model that was fitted to other rows, and so has other event times."""
    times, horizons = readout.response.event_times, None
    if model.kind.has_events and (readout.columns is not None or readout.pred_type == "time"):
        horizons = times[-1:] if readout.columns is None else readout.columns
    like = choose_readout(model, readout.pred_type, horizons, boundary_checks=False)
    if readout.pred_type not in _OVER_EVENT_TIMES:
        return like
    return replace(like, stretch=len(times) / len(model.response.event_times))
