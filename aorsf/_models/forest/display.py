"""The printed and HTML summaries of a random forest."""

import pandas as pd

from aorsf._base.outcomes import REGRESSION
from aorsf._base.predicting.recognition import NEW, UNCHECKED
from aorsf._display.html import facts_html, tables_html
from aorsf._models.forest.assessment import Assessment
lazy from aorsf._models.forest.model import RandomForest


def assessments(fit: RandomForest) -> list[Assessment]:
    results = [None if fit.in_bag is None else fit.out_of_bag, fit.test]
    return [one for one in results if one is not None and one.rows.outcome is not None]


def _facts(fit: RandomForest) -> dict[str, str]:
    caution = {"OOB figures": "optimistic, as all rows chose the variables' weights"}
    return {
        "Type of random forest": fit.tree_type,
        "Number of trees": str(fit.ntree),
        "No. of variables tried at each split": str(fit.mtry),
        **fit.response.row_facts,
        **(caution if fit.is_reweighted else {}),
    }


def error_facts(results: Assessment) -> dict[str, str]:
    is_mixed = results.label == "Test" and results.scored_on not in (NEW, UNCHECKED)
    return _errors(results) | ({"Test rows": results.scored_on} if is_mixed else {})


def _errors(results: Assessment) -> dict[str, str]:
    error, is_test = results.error or 0.0, results.label == "Test"
    if results.model.kind is REGRESSION:
        share = f"{100 * results.explained(error):.2f}"
        if is_test:
            return {"Test set MSE": f"{error:.7g}", "Test set % Var explained": share}
        return {"Mean of squared residuals": f"{error:.7g}", "% Var explained": share}
    opening = "Test set" if is_test else "OOB estimate of"
    if results.model.kind.has_events:
        return {f"{opening} Harrell's C-index": f"{1 - error:.3f}"}
    return {f"{opening} error rate": f"{round(100 * error, 2):g}%"}


def _confusion_text(confusion: pd.DataFrame) -> pd.DataFrame:
    return confusion.map(lambda value: f"{round(value, 4):.10g}")


def fact_lines(facts: dict[str, str]) -> list[str]:
    return [f"{label:>36}: {value}" for label, value in facts.items()]


def as_text(fit: RandomForest) -> str:
    lines = ["Call:", f" random_forest(formula = {fit.design.formula})", *fact_lines(_facts(fit))]
    for results in assessments(fit):
        lines += ["", *fact_lines(error_facts(results))]
        if (confusion := results.confusion) is not None:
            lines += ["Confusion matrix:", _confusion_text(confusion).to_string()]
    return "\n".join(lines)


def as_html(fit: RandomForest) -> str:
    facts, tables = {"Formula": fit.design.formula} | _facts(fit), []
    for results in assessments(fit):
        facts |= error_facts(results)
        if (confusion := results.confusion) is not None:
            table = _confusion_text(confusion)
            table.insert(0, "", table.index, allow_duplicates=True)
            tables.append((f"{results.label} confusion matrix", table))
    footer = "Rows are observed classes, and columns predicted ones."
    return facts_html("Random forest", facts) + (tables_html(tables, footer) if tables else "")
