"""Rows that a model has not seen, with its predictions of them and their metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, bags_of, training_of, trees_of
from aorsf._base.predicting.covariate_paths import check_start
from aorsf._base.predicting.prediction import along_paths, encode_rows, offset_of
from aorsf._base.predicting.readout import check_horizons, choose_readout
from aorsf._base.predicting.recognition import LEFT_OUT, describe_rows, recognise, with_bags_for
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._design import Encoded, Outcome, Survival, as_days, outcome_rows
from aorsf._design.data.subjects import check_not_empty, looks_like_intervals
from aorsf._design.data.table import Table
from aorsf._design.data.weights import read_weights
from aorsf._runtime.arguments import choice, flag
from aorsf._scoring.scorer import Score
from aorsf._scoring.ties import Cells
from aorsf._validation.out_of_bag import find_cells


def follows_paths(fit: Model) -> bool:
    return fit.design.has_entry and (fit.response.n_subjects or fit.n_obs) < fit.n_obs


def refuse_paths(fit: Model, request: str) -> None:
    if follows_paths(fit):
        raise ValueError(
            f"{request} has no meaning for start-stop rows of repeated subjects: it compares a "
            "risk predicted at the start with what happened by a horizon, and these covariates "
            'change in between. "harrell_c" compares the rows at risk at each event. For the '
            "rest, fit and evaluate one row a subject, as it stood at a landmark time."
        )


def choose_metrics(fit: Model, metrics: Any, argument: str = "metrics") -> list[str]:
    known = fit.kind.scorer.metrics
    if metrics is None:
        return ["harrell_c"] if follows_paths(fit) else list(known)
    names = list(metrics) if pd.api.types.is_list_like(metrics) else [metrics]
    if not names:
        raise ValueError(f"{argument} is empty; name at least one.")
    for name in names:
        if choice(argument, name, known, f" for {fit.tree_type}") != "harrell_c":
            refuse_paths(fit, repr(name))
    return list(dict.fromkeys(names))


def _check_bags(fit: Model) -> None:
    if not fit.has_fair_bags:
        problem = (
            "This model has no out-of-bag rows, and its training rows would flatter it."
            if fit.in_bag is None
            else "All the training rows chose this iteration's weights, so its out-of-bag rows "
            "would flatter it."
        )
        raise ValueError(f"{problem} Pass new_data that it was not fitted to, or apparent=True.")


def _ever_out_of_bag(fit: Model, n_rows: int) -> np.ndarray:
    always_in = np.bitwise_and.reduce(bags_of(fit, "Scoring"), axis=0)
    return np.unpackbits(always_in, count=n_rows, bitorder="little") == 0


def _has_links(outcome: Outcome) -> bool:
    entry = getattr(outcome, "entry", None)
    return (
        isinstance(outcome, Survival) and entry is not None and looks_like_intervals(outcome, entry)
    )


def _expects_links(fit: Model) -> bool:
    """Rows that only look like intervals were vouched for in training, by giving `groups`."""
    if fit.training is None:
        return fit.response.n_subjects is not None
    return follows_paths(fit) or _has_links(fit.training.outcome)


def _read_new_rows(
    fit: Model, new_data: Any, weights: Any, na_action: str
) -> tuple[pd.DataFrame, Outcome, Floats]:
    table = Table(new_data, "new_data")
    if table.frame.empty:
        raise ValueError("new_data has no rows.")
    weights = read_weights(weights, table)
    kept = weights > 0
    if na_action == "omit":
        kept &= fit.design.complete_rows(table)
    if not kept.any():
        raise ValueError("new_data has no complete rows.")
    frame = table.frame if kept.all() else table.frame.iloc[kept]
    outcome = fit.design.encode_outcome(frame)
    check_not_empty(outcome, frame.index)
    if _has_links(outcome) and not _expects_links(fit):
        raise ValueError(
            "new_data looks like consecutive intervals of the same subjects, and this forest "
            "was fitted to one row a subject. Evaluate one row a subject, or fit to intervals."
        )
    return frame, outcome, weights[kept]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows to score, each predicted without the trees that saw it, where there are such.

    Any model with the same bags can use it.
    """

    fit: Model  # With a bag bit for each of `rows`.
    rows: Encoded
    offset: Floats | None
    kept: np.ndarray  # Which of the predicted rows have an outcome below.
    outcome: Any
    weights: Floats
    scored_on: str
    start: float | None
    censoring: str

    @classmethod
    def of(
        cls,
        fit: Model,
        new_data: Any = None,
        *,
        cause: Any = None,
        weights: Any = None,
        pred_start: Any = None,
        na_action: str | None = None,
        censoring: str = "scored",
        apparent: bool = False,
    ) -> "HeldOut":
        trees_of(fit)
        fit, frame, start = fit.for_cause(cause), None, None
        na_action = fit.checked_na_action(na_action or fit.na_action)
        leaves_out = not flag("apparent", apparent)
        if new_data is not None:
            frame, outcome, weights = _read_new_rows(fit, new_data, weights, na_action)
            rows = encode_rows(fit, frame, na_action)
            places = recognise(fit, rows.x, rows.index, outcome)
        elif weights is not None:
            raise ValueError("weights is for new_data; out-of-bag rows have the fit's weights.")
        else:
            if leaves_out:
                _check_bags(fit)
            training = training_of(fit, "Scoring without new_data")
            rows, outcome = encode_rows(fit, None, None), training.outcome
            weights = training.weights
            places = np.arange(fit.n_obs)
        scored_on = describe_rows(places, leaves_out and fit.has_fair_bags)
        kept = np.ones(len(rows.x), bool)
        if places is not None and LEFT_OUT in scored_on:
            fit = with_bags_for(fit, places)
            kept = _ever_out_of_bag(fit, len(rows.x))
        if pred_start is not None:
            if not isinstance(outcome, Survival) or np.size(pred_start) != 1:
                raise ValueError("pred_start must be one time, and is for survival forests.")
            start = float(as_days(pred_start)[0])
            kept &= outcome.time > start
            if outcome.entry is not None:
                outcome = replace(outcome, entry=np.maximum(outcome.entry, start))
        if not kept.any():
            raise ValueError("No row is left to score: none is out of bag, or past pred_start.")
        return cls(
            fit=fit,
            rows=rows,
            offset=offset_of(fit, frame, rows) if fit.design.parsed.offsets else None,
            kept=kept,
            outcome=outcome_rows(outcome, kept),
            weights=weights[kept],
            scored_on=scored_on,
            start=start,
            censoring=choice("censoring", censoring, ("scored", "training")),
        )

    @cached_property
    def cells(self) -> Cells | None:
        cells = find_cells(self.fit, self.rows.x) if LEFT_OUT in self.scored_on else None
        return None if cells is None else cells[self.kept]

    def predicted(self, pred_type: str, times: Any = None, fit: Model | None = None) -> Any:
        fit, selection = fit or self.fit, OUT_OF_BAG if LEFT_OUT in self.scored_on else ALL_ROWS
        readout = choose_readout(fit, pred_type, times, boundary_checks=False)
        if self.start is not None:
            start = check_start(fit, readout, self.start)
            result = along_paths(fit, self.rows, readout, start, None, selection, fit.workers)
        else:
            sums = Sums(fit, self.rows.x, readout, selection)
            if self.offset is not None:
                sums.start_from(self.offset)
            result = readout.label(sums.add(fit.workers).values(), self.rows.index)
        return (result.cat.codes if pred_type == "class" else result).to_numpy()[self.kept]

    def horizons(self, pred_horizon: Any) -> Floats:
        fit = self.fit
        if pred_horizon is None:
            return as_days(fit.response.default_horizon if fit.horizons is None else fit.horizons)
        if not fit.kind.has_events:
            raise ValueError(f"pred_horizon is for survival, not {fit.tree_type}.")
        return as_days(check_horizons("pred_horizon", pred_horizon, fit.response, None))

    @cached_property
    def scorer(self) -> Any:
        reference = None
        if self.censoring == "training" and self.fit.kind.has_events:
            if self.outcome.entry is not None:
                raise ValueError(
                    'With entry times, censoring must be "scored": the training rows may have had '
                    "nobody at risk when these were."
                )
            training = training_of(self.fit, 'censoring="training"')
            outcome: Any = training.outcome
            later = outcome.time > (-np.inf if self.start is None else self.start)
            reference = (outcome_rows(outcome, later), training.weights[later])
        return replace(self.fit.scorer(self.outcome, self.weights, self.cells), reference=reference)

    def scores(
        self, metrics: Sequence[str], horizons: Floats, fit: Model | None = None
    ) -> list[Score]:
        return self.scorer.scores(metrics, cache(partial(self.predicted, fit=fit)), horizons)
