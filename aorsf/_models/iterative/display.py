"""The printed and HTML summaries of an iterative random forest."""

import pandas as pd

from aorsf._display.html import facts_html, tables_html
from aorsf._models.forest.display import assessments, error_facts, fact_lines
lazy from aorsf._models.iterative.model import IterativeForest

_N_SHOWN = 10
_COLUMNS = ["prevalence", "precision", "cpe", "fsd", "mip", "stability"]


def _facts(fit: IterativeForest) -> dict[str, str]:
    heaviest = (fit.weights / fit.weights.sum()).nlargest(3)
    facts = {
        "Formula": fit.design.formula,
        "Type of random forest": fit.tree_type,
        "Selected iteration": f"{fit.selected_iter} of {len(fit.oob_error)}",
        "Number of trees": str(fit.ntree),
        "No. of variables tried at each split": str(fit.mtry),
        **fit.response.row_facts,
        "Largest weights": ", ".join(f"{name} {share:.0%}" for name, share in heaviest.items()),
        "OOB error of iteration 1": f"{fit.oob_error[1]:.3g}",
    }
    if len(later := fit.oob_error.iloc[1:]):  # The same rows chose their weights.
        facts["Later OOB errors (optimistic)"] = ", ".join(f"{error:.3g}" for error in later)
    for assessed in assessments(fit):
        if assessed is fit.test or fit.selected_iter == 1:
            facts |= error_facts(assessed)
    return facts


def _heading(fit: IterativeForest) -> str:
    search, classes = fit.search, fit.class_levels
    side = f"outcomes {'of at least' if search.class_id else 'under'} {search.class_cut or 0:.4g}"
    target = f"class {classes[search.class_id]}" if classes else side
    count = search.n_bootstrap
    return f"Interactions for {target}, over {count} bootstrap{'s' * (count > 1)}"


def _interactions(fit: IterativeForest) -> tuple[pd.DataFrame | None, str]:
    """Give the top of the table as text, and a closing remark."""
    if fit.interaction is None:
        return None, "Set int_return or select_iter to search for interactions."
    if fit.interaction.empty:
        return None, "The search found no interactions."
    top = fit.interaction.head(_N_SHOWN)
    table = pd.concat([top["int"], top[_COLUMNS].map("{:.3f}".format)], axis=1)
    return table, f"Showing {len(top)} of {len(fit.interaction)}; see .interaction for all."


def as_text(fit: IterativeForest) -> str:
    table, remark = _interactions(fit)
    shown = [] if table is None else [f"{_heading(fit)}:", table.to_string(index=False)]
    return "\n".join(["Iterative random forest", *fact_lines(_facts(fit)), "", *shown, remark])


def as_html(fit: IterativeForest) -> str:
    table, remark = _interactions(fit)
    tables = [] if table is None else [(_heading(fit), table)]
    return facts_html("Iterative random forest", _facts(fit)) + tables_html(tables, remark)
