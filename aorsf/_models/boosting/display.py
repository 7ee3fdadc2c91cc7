"""The printed summary of a boosted model."""

from aorsf._base.growing.axis import gain_by_column
from aorsf._base.model import trees_of
lazy from aorsf._models.boosting.model import GradientBoosting


def as_text(fit: GradientBoosting) -> str:
    influence = gain_by_column(trees_of(fit), len(fit.design.columns))
    lines = [
        f"gbm(formula = {fit.design.formula})",
        f"A gradient boosted model with {fit.distribution} loss function.",
        f"{fit.n_trees} iterations were performed.",
        *(f"{name}: {value}." for name, value in fit.response.row_facts.items()),
    ]
    if (scored := fit.scored_class) is not None:
        lines.insert(2, f"The score and the response are for the class {scored!r}.")
    for name, curve in (("cross-validation", fit.cv_error), ("test-set", fit.valid_error)):
        if curve is not None:
            lines.append(f"The best {name} iteration was {curve.idxmin()}.")
    n_used = (influence > 0).sum()
    lines.append(
        f"There were {len(influence)} predictors of which {n_used} had non-zero influence."
    )
    return "\n".join(lines)
