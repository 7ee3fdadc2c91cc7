"""A random forest's predictions and errors, on its out-of-bag rows or on test rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, trees_of
from aorsf._base.outcomes import REGRESSION
from aorsf._base.predicting.readout import Readout, choose_readout
from aorsf._base.predicting.recognition import LEFT_OUT, describe_rows, recognise, with_bags_for
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.tree.trees import count_trees
from aorsf._design import Classes, Design, Outcome, Training, join_outcome
from aorsf._design.data.source import own_labels
from aorsf._design.formula.reading import read_formula
from aorsf._runtime.threads import batches
from aorsf._scoring.numbers import explained
from aorsf._validation.out_of_bag import find_cells, growing_predictions


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Coded rows to assess a forest on."""

    x: Floats
    index: pd.Index
    outcome: Outcome | None
    weights: Floats


def code_outcome(design: Design, frame: pd.DataFrame, formula: str) -> Outcome:
    """Code an outcome that was joined to its rows, and that no transformation applies to."""
    parsed = read_formula(formula, tuple(map(str, frame.columns)), ())
    if len(parsed.outcome) != len(design.parsed.outcome):
        raise ValueError("y must have a time and a status for survival, else one column.")
    parsed = design.parsed._replace(outcome=parsed.outcome, outcome_names=parsed.outcome_names)
    return replace(design, parsed=parsed, outcome_factors={}).encode_outcome(frame)


def read_test_rows(
    training: Training, xtest: Any, ytest: Any, or_else: str = ""
) -> CodedRows | None:
    """As in R, `ytest` holds values of the formula's left side, after any transformation."""
    if xtest is None:
        if ytest is not None:
            raise ValueError("ytest needs xtest, the predictors of the same rows.")
        return None
    design, omits = training.design, training.na_action == "omit"
    try:
        x, index, complete = design.encode(xtest, "pass" if omits else training.na_action, or_else)
        kept, outcome = np.ones(len(index), bool) if complete is None else complete, None
        if ytest is not None:
            frame, formula = join_outcome(xtest, ytest)
            if omits:
                known = frame.iloc[:, -len(design.parsed.outcome) :].notna().all(axis=1).to_numpy()
                x, kept = x[known[kept]], kept & known
            outcome = code_outcome(design, frame[kept], formula)
    except ValueError as error:
        raise ValueError(f"In xtest and ytest: {error}") from None
    if not len(x):
        raise ValueError("xtest has no complete rows.")
    return CodedRows(x, own_labels(index[kept]), outcome, np.ones(len(x)))


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """Predictions and errors, each computed when it is first read.

    `RandomForest` describes the attributes. Those that do not apply are None.
    """

    model: Model
    rows: CodedRows
    label: str  # "OOB" or "Test".
    scored_on: str

    def __repr__(self) -> str:
        names = "predicted, votes, mse, rsq, err_rate, confusion"
        return f"<{self.label} results for {len(self.rows.x)} rows: {names}>"

    @classmethod
    def of_test_rows(cls, model: Model, rows: CodedRows) -> Assessment:
        """Training rows among them are predicted out of bag, if they are to be scored."""
        places = (
            None if rows.outcome is None else recognise(model, rows.x, rows.index, rows.outcome)
        )
        scored_on = describe_rows(places, model.has_fair_bags)
        view = (
            with_bags_for(model, places) if places is not None and LEFT_OUT in scored_on else model
        )
        return cls(replace(view), rows, "Test", scored_on)

    @property
    def selection(self) -> int:
        return OUT_OF_BAG if LEFT_OUT in self.scored_on else ALL_ROWS

    @cached_property
    def _readout(self) -> Readout:
        return choose_readout(self.model, self.model.kind.tree_error.pred_type)

    def _sums(self) -> Sums:
        return Sums(self.model, self.rows.x, self._readout, self.selection)

    @cached_property
    def values(self) -> Floats:
        """The whole forest's means, shares of votes or summed risks."""
        return self._sums().add(self.model.workers.quiet).values()

    @cached_property
    def _scorer(self) -> Any:
        has_ties = self.selection == OUT_OF_BAG and self.model.kind.has_events
        cells = find_cells(self.model, self.rows.x) if has_ties else None
        assert self.rows.outcome is not None
        return self.model.scorer(self.rows.outcome, self.rows.weights, cells)

    def _over_cutoff(self, values: Floats) -> Floats:
        cutoff = self.model.response.cutoff
        return values if cutoff is None else values / cutoff

    def _errors(self) -> list[float]:
        return self._scorer.errors(self._over_cutoff(self.values))

    @property
    def error(self) -> float | None:
        """The whole forest's mean squared error, share misclassified, or 1 - Harrell's C."""
        return None if self.rows.outcome is None else float(self._errors()[0])

    @cached_property
    def history(self) -> pd.DataFrame | None:
        """The errors after each number of trees."""
        if self.rows.outcome is None:
            return None
        counts = pd.RangeIndex(1, count_trees(trees_of(self.model)) + 1, name="n_trees")
        scorer, stages = replace(self._scorer), batches(0, len(counts), 1)
        predictions = growing_predictions(self._sums(), scorer, stages, self.model.workers.quiet)
        errors = [scorer.errors(self._over_cutoff(values)) for values in predictions]
        return pd.DataFrame(errors, counts, [self.label, *(self.model.class_levels or ())])

    def explained(self, mse: Any) -> Any:
        """Turn a mean squared error into a share of these rows' variance."""
        return explained(self._scorer.outcome.values, self.rows.weights, mse)

    @property
    def predicted(self) -> pd.Series:
        is_vote = self._readout.pred_type == "vote"
        readout = replace(self._readout, pred_type="class") if is_vote else self._readout
        return readout.label(self.values.copy(), self.rows.index)

    @property
    def votes(self) -> pd.DataFrame | None:
        if not self.model.kind.has_classes:
            return None
        return self._readout.label(self.values.copy(), self.rows.index)

    @property
    def mse(self) -> pd.Series | None:
        if self.model.kind is not REGRESSION or self.history is None:
            return None
        return self.history.iloc[:, 0].copy().rename("mse")

    @property
    def rsq(self) -> pd.Series | None:
        return None if self.mse is None else self.explained(self.mse).rename("rsq")

    @property
    def err_rate(self) -> pd.DataFrame | None:
        if self.model.kind is REGRESSION or self.history is None:
            return None
        return self.history.copy()

    @property
    def confusion(self) -> pd.DataFrame | None:
        outcome = self.rows.outcome
        if not isinstance(outcome, Classes):
            return None
        counts = self._scorer.confusion(self._over_cutoff(self.values))
        is_whole = (counts % 1 == 0).all() and counts.max() < 2**53
        table = pd.DataFrame(counts.astype(int) if is_whole else counts, *[outcome.levels] * 2)
        errors = self._errors()[1:]
        table.insert(len(counts), "class_error", errors, allow_duplicates=True)
        return table
