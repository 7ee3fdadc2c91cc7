"""The rows to score: their outcomes, weights, subjects and subgroups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.outcomes import OUTCOMES, OutcomeKind
from aorsf._core.jit import Floats
from aorsf._design import Classes, Survival, as_days, level_position, outcome_rows
from aorsf._design.data.table import Table, read_array
from aorsf._design.data.vector import with_clean_levels
from aorsf._design.data.weights import column_or_array, weight_column
from aorsf._design.ordering import dense_ranks
from aorsf._runtime.arguments import choice, listing
from aorsf._scoring.forecast import Plan

_MOST_SUBGROUPS = 200
_RESULT_COLUMNS = (
    "model reference metric class pred_horizon threshold value std_error conf_low conf_high "
    "p_value scored_on"
)


def read_subgroups(by: Any, table: Table) -> pd.DataFrame | None:
    """Give a column for each of `by`: a name, a list of names, or a value for each row."""
    if by is None:
        return None
    is_list = isinstance(by, list | tuple) and 0 < len(by) != len(table.frame)
    columns = {}
    for one in by if is_list else [by]:
        name = str(one if weight_column(one) else getattr(one, "name", None) or "by")
        values = pd.Series(column_or_array("by", one, table))
        if values.dtype.kind in "OU":  # Labels are cleaned as they are in a formula.
            vector = with_clean_levels(read_array(values.array, name))
            if vector.levels is not None:
                codes = np.nan_to_num(vector.values, nan=-1).astype(int)
                values = pd.Series(pd.Categorical.from_codes(codes, list(vector.levels)))
        columns[name + "_" * (name in _RESULT_COLUMNS.split())] = values
    return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False)
class Cohort:
    index: pd.Index
    outcome: Any
    weights: Floats
    subjects: np.ndarray | None = None
    subgroups: pd.DataFrame | None = None
    cause: int = 0
    classes: tuple[int, ...] = ()
    start: float | None = None  # The rows have outlasted this.
    reference: tuple[Survival, Floats] | None = None  # The rows that censoring weights come from.
    follows_paths: bool = False  # Whether these are start-stop rows of repeated subjects.

    @property
    def kind(self) -> OutcomeKind:
        return OUTCOMES[self.outcome.tree_type]

    @cached_property
    def scorer(self) -> Any:
        return self.kind.scorer(
            self.outcome, self.weights, self.cause, self.reference, classes=self.classes
        )

    def rows(self, kept: np.ndarray) -> Cohort:
        if kept.all():
            return self
        return replace(
            self,
            index=self.index[kept],
            outcome=outcome_rows(self.outcome, kept),
            weights=self.weights[kept],
            subjects=None if self.subjects is None else dense_ranks(self.subjects[kept])[0],
            subgroups=None if self.subgroups is None else self.subgroups[kept],
        )

    def with_classes(self, predicted: np.ndarray | None = None) -> Cohort:
        """Count the classes that have rows, or a probability from some model."""
        if not isinstance(self.outcome, Classes):
            return self
        seen = np.bincount(self.outcome.codes, minlength=len(self.outcome.levels)) > 0
        seen = seen if predicted is None else seen | predicted
        return replace(self, classes=tuple(np.flatnonzero(seen | (len(seen) == 2)).tolist()))

    def for_cause(self, cause: Any) -> Cohort:
        if cause is None:
            return self
        if not getattr(self.outcome, "causes", ()):
            raise ValueError(
                "cause is for competing risks: Surv(time, event, censored=0) with several causes."
            )
        return replace(self, cause=level_position("cause", cause, self.outcome.causes))

    @property
    def cause_label(self) -> Any:
        causes = getattr(self.outcome, "causes", ())
        return causes[self.cause] if causes else None

    def starting(self, pred_start: Any) -> tuple[Cohort, np.ndarray]:
        """Give the rows as they stand at a start, and a mask of those that outlast it."""
        if pred_start is None:
            return self, np.ones(len(self.index), bool)
        if not self.kind.has_events or np.size(pred_start) != 1:
            raise ValueError("pred_start must be one time, and is for survival forests.")
        start, outcome = float(as_days(pred_start)[0]), self.outcome
        if outcome.entry is not None:
            outcome = replace(outcome, entry=np.maximum(outcome.entry, start))
        return replace(self, outcome=outcome, start=start), outcome.time > start

    def split(self) -> Iterator[tuple[dict[str, Any], Cohort, Any]]:
        """Yield each subgroup's labels, its rows, and their mask. A missing value is a label."""
        if self.subgroups is None:
            yield {}, self, slice(None)
            return
        names = list(self.subgroups)
        codes = self.subgroups.groupby(names, dropna=False, observed=True).ngroup().to_numpy()
        if len(first := np.unique(codes, return_index=True)[1]) > _MOST_SUBGROUPS:
            raise ValueError(
                f"by={listing(names)} makes {len(first):,} subgroups, and the limit is "
                f"{_MOST_SUBGROUPS}. Group the values first, for example with pandas.qcut."
            )
        for row in first:
            members = codes == codes[row]
            yield {n: self.subgroups[n].iloc[row] for n in names}, self.rows(members), members

    def refuse_paths(self, request: str) -> None:
        if self.follows_paths:
            raise ValueError(
                f"{request} has no meaning for start-stop rows of repeated subjects: it compares a "
                "risk predicted at the start with what happened by a horizon, and these covariates "
                'change in between. "harrell_c" compares the rows at risk at each event. For the '
                "rest, fit and evaluate one row a subject, as it stood at a landmark time."
            )

    def plan(self, metrics: Any, horizons: Floats, argument: str = "metrics") -> Plan:
        """None stands for all the metrics that apply."""
        if metrics is None:
            metrics = ["harrell_c"] if self.follows_paths else self.scorer.usual_metrics()
        names = list(metrics) if pd.api.types.is_list_like(metrics) else [metrics]
        if not names:
            raise ValueError(f"{argument} is empty; name at least one.")
        known = self.kind.scorer.metrics + self.kind.scorer.calibration_metrics
        for name in names:
            if choice(argument, name, known, f" for {self.kind.name}") != "harrell_c":
                self.refuse_paths(repr(name))
        return self.scorer.plan(list(dict.fromkeys(names)), horizons)
