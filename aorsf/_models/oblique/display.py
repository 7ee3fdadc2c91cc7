"""The printed summary of an oblique forest."""

from aorsf._core.tree.trees import count_leaves
from aorsf._display.html import facts_html, facts_text
lazy from aorsf._models.oblique.model import ObliqueForest


def _statistic(fit: ObliqueForest) -> str:
    if fit.eval_oobag is None:
        return "none"
    values = fit.eval_oobag.stat_values[-1]
    if len(values) > 3:
        return f"{values.min():.2f} to {values.max():.2f}"
    return ", ".join(f"{value:.2f}" for value in values)


def _causes(fit: ObliqueForest) -> dict[str, object]:
    response = fit.response
    if not response.causes:
        return {}
    counts = zip(response.causes, response.events_by_cause, strict=True)
    return {
        "N events by cause": ", ".join(f"{cause}: {count}" for cause, count in counts),
        "Splits serve": "all causes" if fit.settings.cause is None else "the predicted cause",
        "Predicted cause": response.causes[response.cause],
    }


def _tuning(fit: ObliqueForest) -> dict[str, object]:
    if fit.tuning is None:
        return {}
    scores, line = fit.tuning.table["score"], fit.response.calibration
    return {
        "Tuned by": f"OOB {fit.tuning.metric}, best of {len(scores)}",
        "Winning OOB score": f"{scores.iloc[0]:.3g}",
        "Recalibrated": line and f"out of bag, with slope {line.slope:.2f}",
        "Caution": "tuned OOB scores are optimistic; evaluate on new data",
    }


def title(fit: ObliqueForest) -> str:
    opening = "Untrained oblique" if fit.trees is None else "Oblique"
    return f"{opening} random {fit.tree_type} forest"


def facts(fit: ObliqueForest) -> dict[str, str]:
    settings, is_survival = fit.settings, fit.kind.has_events
    leaves = 0 if fit.trees is None else count_leaves(fit.trees) / fit.n_tree
    rows = {
        "Linear combinations": fit.control.description,
        "N observations": fit.n_obs,
        **fit.response.row_facts,
        "N subjects": fit.response.n_subjects,
        "N events": fit.response.n_events if is_survival else None,
        **_causes(fit),
        "N classes": fit.class_levels and len(fit.class_levels),
        "N trees": fit.n_tree,
        "N predictors total": len(fit.design.variables),
        "N predictors per node": fit.mtry,
        "Average leaves per tree": f"{round(leaves, 3):.10g}",
        "Min observations in leaf": settings.leaf_min_obs,
        "Min events in leaf": settings.leaf_min_events if is_survival else None,
        "OOB stat value": _statistic(fit),
        "OOB stat type": "none" if fit.eval_oobag is None else fit.eval_oobag.stat_type,
        "Variable importance": settings.importance,
        **_tuning(fit),
    }
    return {label: str(value) for label, value in rows.items() if value is not None}


def as_text(fit: ObliqueForest) -> str:
    return facts_text(title(fit), facts(fit))


def as_html(fit: ObliqueForest) -> str:
    return facts_html(title(fit), facts(fit))
