"""Out-of-bag dependence on the most important variables, one at a time."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.forest import Forest
from aorsf._base.model import for_call
from aorsf._base.predicting.readout import AT_HORIZONS, Readout, choose_readout
from aorsf._design import level_position
from aorsf._explain.dependence_tables import numeric_type, own_rows
from aorsf._explain.grid import predict_on_grids, summarise
from aorsf._explain.importance import orsf_vi
from aorsf._explain.pred_spec import automatic_values
from aorsf._explain.summary_display import STATISTICS, Summary
from aorsf._runtime.arguments import public, whole_number


def _variable_importance(fit: Forest, importance: str | None) -> dict[Any, float]:
    """A variable ranks with the best of its terms."""
    if importance == "none":
        return {variable.name: np.nan for variable in fit.design.variables}
    by_term = orsf_vi(fit, importance=importance)
    sources = {column.term: column.variables for column in fit.design.columns}
    best: dict[Any, float] = {}
    for term, value in by_term.items():
        for name in sources[term]:
            best.setdefault(name, value)
    return best


def _chosen_outputs(fit: Forest, class_: Any) -> list[int]:
    levels = fit.class_levels
    if class_ is None:
        return list(range(len(levels or [0])))
    if levels is None:
        raise ValueError(f"class_ is for classification, not {fit.tree_type}.")
    return [level_position("class_", class_, tuple(levels))]


def _single_readout(fit: Forest, pred_type: str | None, pred_horizon: Any) -> Readout:
    pred_type = numeric_type(fit, pred_type)
    if pred_horizon is None and fit.horizons is not None and pred_type in (None, *AT_HORIZONS):
        pred_horizon = fit.horizons[:1]
    if np.size(pred_horizon) > 1:
        raise ValueError("A summary has one pred_horizon. orsf_pd_oob() takes several.")
    return choose_readout(fit, pred_type, pred_horizon)


@public
def orsf_summarize_uni(
    fit: Forest,
    n_variables: int | None = None,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    importance: str | None = None,
    class_: Any = None,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> Summary:
    """Summarise out-of-bag predictions at typical values of the most important variables.

    Parameters
    ----------
    fit : model
        A fitted model. Only a forest's predictions are out of bag.
    n_variables : int, optional
        How many variables; by default all.
    pred_horizon, pred_type, cause : optional
        As in `predict`, with one horizon.
    importance : {"anova", "negate", "permute", "none"}, optional
        What ranks the variables; by default the fit's, or negation if it has none.
    class_ : optional
        One class to show; by default all.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    Summary
        It prints as a table for each variable; ``to_frame()`` gives the figures.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> fit.orsf_summarize_uni(1, importance="negate")
    -- bili (VI Rank: 1) ---...
    <BLANKLINE>
             |---...- Risk -...---|
      Value       Mean     Median      25th %     75th %
       0.60  0.2...
    <BLANKLINE>
     Predicted risk at time t = 1788 for top 1 predictors
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    population = own_rows(fit)
    readout, outputs = _single_readout(fit, pred_type, pred_horizon), _chosen_outputs(fit, class_)
    limit = None if n_variables is None else whole_number("n_variables", n_variables, 1)
    ranks = _variable_importance(fit, importance)
    variables = {variable.name: variable for variable in fit.design.variables}
    spec = automatic_values(fit, [variables[name] for name in list(ranks)[:limit]])
    grids = [pd.DataFrame({name: values}) for name, values in spec.items()]
    quartiles = summarise(np.array([0.5, 0.25, 0.75]))
    results = predict_on_grids(fit, population, grids, readout, quartiles)

    rows = [
        (name, output, ranks[name], value, *statistics)
        for (name, values), result in zip(spec.items(), results, strict=True)
        for output in outputs
        for value, statistics in zip(values.tolist(), result[output], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["variable", "class", "importance", "value", *STATISTICS])
    if fit.response.classes is None:
        return Summary(table.drop(columns="class"), readout)
    table["class"] = pd.Categorical.from_codes(table["class"], dtype=fit.response.classes)
    return Summary(table, readout)
