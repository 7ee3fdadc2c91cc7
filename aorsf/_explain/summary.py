"""Out-of-bag dependence on the most important variables, one at a time."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._core.traverse import OUT_OF_BAG
from aorsf._design import level_position
from aorsf._explain.dependence_tables import numeric_type, training_rows
from aorsf._explain.grid import predict_on_grids, summarise
from aorsf._explain.importance import column_importance, ranked, ranking_kind
from aorsf._explain.pred_spec import automatic_values
from aorsf._models.forest import Forest
from aorsf._models.readout import AT_HORIZONS, Readout, choose_readout
from aorsf._runtime.arguments import whole_number
from aorsf._runtime.threads import Workers

STATISTICS = ["mean", "medn", "lwr", "upr"]


def _variable_importance(fit: Forest, importance: str | None, workers: Workers) -> dict[Any, float]:
    """A variable ranks with the best of its terms."""
    if importance == "none":
        return {variable.name: np.nan for variable in fit.design.variables}
    kind = ranking_kind(fit, importance)
    by_term = ranked(fit, column_importance(fit, kind, fit.oobag_fun, workers), kind, True)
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


def summary_table(
    fit: Forest, n_variables: int | None, options: dict[str, Any]
) -> tuple[pd.DataFrame, Readout]:
    population = training_rows(fit, OUT_OF_BAG)
    fit = fit.for_cause(options["cause"])
    workers = fit.workers.overridden(options["n_thread"], options["verbose_progress"])
    readout = _single_readout(fit, options["pred_type"], options["pred_horizon"])
    outputs = _chosen_outputs(fit, options["class_"])
    limit = None if n_variables is None else whole_number("n_variables", n_variables, 1)
    importance = _variable_importance(fit, options["importance"], workers)
    variables = {variable.name: variable for variable in fit.design.variables}
    spec = automatic_values(fit, [variables[name] for name in list(importance)[:limit]])
    grids = [pd.DataFrame({name: values}) for name, values in spec.items()]
    quartiles = summarise(np.array([0.5, 0.25, 0.75]))
    results = predict_on_grids(fit, population, grids, readout, workers, quartiles)

    rows = [
        (name, output, importance[name], value, *statistics)
        for (name, values), result in zip(spec.items(), results, strict=True)
        for output in outputs
        for value, statistics in zip(values.tolist(), result[output], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["variable", "class", "importance", "value", *STATISTICS])
    if fit.response.classes is None:
        return table.drop(columns="class"), readout
    table["class"] = pd.Categorical.from_codes(table["class"], dtype=fit.response.classes)
    return table, readout
