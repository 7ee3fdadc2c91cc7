"""The printed summary of a causal forest."""

import warnings

from aorsf._core.tree.trees import count_leaves
from aorsf._display.html import facts_html, facts_text
from aorsf._models.causal.averages import average_treatment_effect
from aorsf._models.causal.residuals import describe_overlap
from aorsf._models.causal.scores import effects_in
lazy from aorsf._models.causal.model import CausalForest

_TITLE = "Oblique causal forest"


def _from_rows(fit: CausalForest) -> dict[str, object]:
    if fit.training is None:
        return {}
    own = effects_in(fit.training)
    with warnings.catch_warnings(action="ignore"):  # The summary itself says so.
        average = average_treatment_effect(fit).iloc[0]
    remark = " (poor overlap)" * bool(describe_overlap(own.propensity))
    return {
        "N treated": int(own.is_treated.sum()),
        "Chance of treatment": f"{own.propensity.min():.2f} to {own.propensity.max():.2f}{remark}",
        "Average effect": "{estimate:.3g} (95% CI {conf_low:.3g} to {conf_high:.3g})".format(
            **average
        ),
    }


def facts(fit: CausalForest) -> dict[str, str]:
    contrast, line = fit.contrast, fit.response.calibration
    rows = {
        "Treated": f"{contrast.treatment} = {contrast.levels[1]}",
        "Control": f"{contrast.treatment} = {contrast.levels[0]}",
        "Effect on": contrast.quantity,
        "N observations": fit.n_obs,
        **fit.response.row_facts,
        "N subjects": fit.response.n_subjects,
        **_from_rows(fit),
        "N trees": fit.n_tree,
        "N predictors total": len(fit.design.variables),
        "Average leaves per tree": fit.trees and f"{count_leaves(fit.trees) / fit.n_tree:.1f}",
        "Calibration slope": line and f"{line.slope:.2f}",
    }
    return {label: str(value) for label, value in rows.items() if value is not None}


def as_text(fit: CausalForest) -> str:
    return facts_text(_TITLE, facts(fit))


def as_html(fit: CausalForest) -> str:
    return facts_html(_TITLE, facts(fit))
