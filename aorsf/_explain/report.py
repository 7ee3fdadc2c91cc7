"""`summary`, and the table of what a model needs of new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, trees_of
from aorsf._display.html import tables_html
from aorsf._display.numbers import significant
from aorsf._explain.importance import orsf_vi
from aorsf._runtime.arguments import check_names
from aorsf._validation.evaluation import evaluate

_SHOWN_VARIABLES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """A forest's printout, with its out-of-bag `scores` and its `importance`."""

    fit: Any
    scores: pd.DataFrame | None
    importance: pd.Series | None

    def _sections(self) -> list[tuple[str, pd.DataFrame]]:
        tables = {}
        if self.scores is not None:
            tables["Scores, out of bag"] = self.scores.drop(columns="scored_on")
        if self.importance is not None:
            tables["Importance"] = self.importance.head(_SHOWN_VARIABLES).reset_index()
        return [
            (title, table.dropna(axis=1, how="all").map(_shown)) for title, table in tables.items()
        ]

    def __repr__(self) -> str:
        tables = (f"{title}\n{table.to_string(index=False)}" for title, table in self._sections())
        return "\n\n".join([repr(self.fit), *tables])

    def _repr_html_(self) -> str:
        return self.fit._repr_html_() + tables_html(self._sections(), "")


def _shown(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if np.isnan(value) else significant(value)


def report_on(fit: Any, **options: Any) -> Any:
    check_names(options, (), "summary")
    has_rows = fit.training is not None and fit.in_bag is not None
    scores = evaluate(fit) if has_rows and fit.has_fair_bags else None
    is_known = has_rows or fit.importance_type in fit.column_importance
    return Report(fit, scores, orsf_vi(fit) if is_known else None)


def summary(fit: Model, *arguments: Any, **options: Any) -> Any:
    """Say more of a fit than printing it does.

    Parameters
    ----------
    fit : model
        A fitted model.
    *arguments, **options
        For `gbm`: ``n_trees``, how many rounds to count, by default all; and ``normalize``,
        whether to scale the total to 100.

    Returns
    -------
    object
        For a forest: its printout, with its out-of-bag ``scores`` and its ``importance``. For
        `rpart`, as in R: the complexity table, the importance, and each node's splits. For `gbm`,
        as in R: a frame of ``var`` and ``rel_inf``, the summed gains of each predictor's splits.

    Examples
    --------
    >>> from aorsf import gbm, penguins, summary
    >>> summary(gbm(penguins, "body_mass_g ~ .", seed=1)).index[0]
    'flipper_length_mm'
    """
    trees_of(fit)
    return fit._summarise(*arguments, **options)  # type: ignore[attr-defined]


def list_predictors(fit: Model) -> pd.DataFrame:
    """The columns that new rows need: ``kind``, and ``levels`` or ``min`` and ``max``."""
    variables = fit.design.variables
    index = pd.Index([one.name for one in variables], name="variable", tupleize_cols=False)
    kinds = [
        "ordered" if one.ordered else "factor" if one.levels else one.kind for one in variables
    ]
    levels = [one.levels and list(one.levels) for one in variables]
    table = pd.DataFrame({"kind": kinds, "levels": levels, "min": np.nan, "max": np.nan}, index)
    if fit.training is not None:
        is_number = table["levels"].isna().to_numpy()
        numbers = fit.training.frame(imputed=False)[index[is_number]].astype(float)
        table.loc[is_number, ["min", "max"]] = np.transpose([numbers.min(), numbers.max()])
    return table
