"""What is compared with what: the treatment's two levels, and the outcome's scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.growing.growth import count_units
from aorsf._design import Classes, Survival, Training, as_days, level_position
from aorsf._design.data.table import Table, read_array
from aorsf._design.data.vector import as_factor, drop_unused_levels, with_clean_levels
from aorsf._design.data.weights import column_or_array, weight_column
from aorsf._runtime.arguments import choice, listing

RMST, SURVIVAL = "RMST", "survival_probability"
_LEAST_IN_ARM, _LEAST_SUBJECTS = 10, 6


@dataclass(frozen=True)
class Contrast:
    treatment: str
    levels: tuple[Any, ...]  # The control's, and then the treated one.
    quantity: str  # Whose difference the effect is.
    target: str | None = None
    horizon: float | None = None


def read_treatment(given: Any, treated: Any, table: Table) -> tuple[str, tuple[Any, ...], Any]:
    """Give its name, its levels, and 0, 1 or NaN for each row."""
    name = str(given if weight_column(given) else getattr(given, "name", None) or "treatment")
    array = pd.Series(column_or_array("treatment", given, table)).array
    vector = drop_unused_levels(as_factor(with_clean_levels(read_array(array, name))))
    if len(levels := vector.levels or ()) != 2:
        raise ValueError(
            f"The treatment {name!r} must have two values, and has {len(levels)}: "
            f"{listing(levels)}. Recode it, or compare two arms at a time."
        )
    if treated is None or level_position("treated", treated, levels) == 1:
        return name, levels, vector.values
    return name, levels[::-1], 1 - vector.values


def _parts_the_arms(values: np.ndarray, is_treated: np.ndarray, is_factor: bool) -> bool:
    treated, controls = (values[arm & ~np.isnan(values)] for arm in (is_treated, ~is_treated))
    if min(len(treated), len(controls)) < _LEAST_IN_ARM:
        return False
    if is_factor:
        return not np.isin(treated, controls).any()
    return bool(treated.min() > controls.max() or treated.max() < controls.min())


def check_arms(contrast: Contrast, is_treated: np.ndarray, training: Training) -> None:
    if contrast.treatment in training.design.parsed.all_names:
        raise ValueError(
            f"The treatment {contrast.treatment!r} is also in the formula. The right side lists "
            "the covariates alone, and `.` leaves the treatment out."
        )
    for column, values in zip(training.design.columns, training.x.T, strict=True):
        if _parts_the_arms(values, is_treated, column.levels is not None):
            raise ValueError(
                f"The covariate {column.term!r} tells who was treated, so there is nobody to "
                "compare with. Take it out of the formula."
            )
    if count_units(training) < _LEAST_SUBJECTS:
        raise ValueError(f"A causal forest needs at least {_LEAST_SUBJECTS} subjects or clusters.")
    for level, count in zip(contrast.levels, np.bincount(is_treated, minlength=2), strict=True):
        if count < _LEAST_IN_ARM:
            raise ValueError(
                f"Only {count} rows have {contrast.treatment} = {level!r}, and each arm needs at "
                f"least {_LEAST_IN_ARM}."
            )


def describe(
    name: str, levels: tuple[Any, ...], training: Training, target: Any, horizon: Any
) -> Contrast:
    outcome = training.outcome
    if not isinstance(outcome, Survival):
        if horizon is not None or target is not None:
            raise ValueError("horizon and target are for an outcome written as Surv(time, status).")
        if not isinstance(outcome, Classes):
            return Contrast(name, levels, f"mean {outcome.name}")
        if len(seen := outcome.levels[np.unique(outcome.codes)].tolist()) != 2:
            raise ValueError(
                f"An effect needs two classes, and {outcome.name!r} has {listing(seen)}. Compare "
                f"one with the rest, as in '{outcome.name} == {seen[-1]!r} ~ .'."
            )
        return Contrast(name, levels, f"probability that {outcome.name} is {seen[1]}")
    if horizon is None or np.size(horizon) != 1 or not 0 < as_days(horizon)[0] < np.inf:
        raise ValueError(
            "A censored outcome needs one positive horizon=, the time up to which the arms are "
            f"compared. Half of these rows were followed to {np.median(outcome.time):g}."
        )
    target, time = choice("target", target or RMST, (RMST, SURVIVAL)), float(as_days(horizon)[0])
    quantity = "mean survival time up to" if target == RMST else "probability of surviving past"
    return Contrast(name, levels, f"{quantity} {time:g}", target, time)
