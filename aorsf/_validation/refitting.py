"""Fit a model to some rows, and predict the others."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
lazy from lifelines import CoxPHFitter
lazy from lifelines.exceptions import ConvergenceError
lazy from scipy.linalg import qr

from aorsf._base.folds import refit_to, some_rows
from aorsf._base.model import Model, training_of
from aorsf._base.predicting.recognition import NEW
from aorsf._core.jit import Floats
from aorsf._design import Encoded, Survival, Training
from aorsf._design.columns import with_dummies
from aorsf._design.refilling import refilled
from aorsf._runtime.threads import Workers, batches
from aorsf._scoring.follow_up import RiskSets
from aorsf._scoring.forecast import Forecast, Plan
from aorsf._validation import outsiders
from aorsf._validation.cohort import Cohort
from aorsf._validation.held_out import HeldOut

_CELLS_AT_ONCE = 1 << 21


def refit_without(fit: Model, is_left_out: np.ndarray, workers: Workers) -> HeldOut:
    """Give the model that the other training rows make, with the rows that it has not seen."""
    training = training_of(fit, "Refitting")
    model = refit_to(fit, training, ~is_left_out, workers)
    left_out = some_rows(refilled(training, ~is_left_out), is_left_out)
    return HeldOut(model, Encoded(left_out.x, left_out.index, None), left_out.offset, NEW)


def our_forecast(
    fit: Model, plan: Plan, start: float | None, is_left_out: np.ndarray, workers: Workers
) -> Forecast:
    return refit_without(fit, is_left_out, workers).forecast(plan, start)


def outsiders_forecast(
    model: Any,
    inputs: pd.DataFrame,
    cohort: Cohort,
    scored: Cohort,
    plan: Plan,
    is_left_out: np.ndarray,
    workers: Workers,
) -> Forecast:
    """It is fitted to the rows of `cohort` as they are, and predicts on the terms of `scored`."""
    fitted = outsiders.refitted(model, inputs[~is_left_out], cohort.rows(~is_left_out))
    return outsiders.forecast_of(fitted, inputs[is_left_out], scored, plan)


def _cox_columns(training: Training, teachers: np.ndarray) -> Floats:
    """Give factors a column a level, fill gaps with means, and keep what the teachers determine."""
    x, _ = with_dummies(training.x, training.design.columns, training.design.atom_levels)
    n_known = np.maximum((~np.isnan(x[teachers])).sum(axis=0), 1)
    x = np.nan_to_num(x - np.nansum(x[teachers], axis=0) / n_known)
    x = x[:, np.ptp(x[teachers], axis=0) > 0]
    x /= x[teachers].std(axis=0)
    if not x.shape[1]:
        return x
    triangle, order = qr(x[teachers], mode="r", pivoting=True)
    sizes = np.abs(triangle.diagonal())
    return x[:, np.sort(order[: np.count_nonzero(sizes > 1e-7 * sizes[0])])]


def _cox_coefs(x: Floats, outcome: Survival, died: np.ndarray, weights: Floats) -> Floats:
    if not (x.shape[1] and died.any()):
        return np.zeros(x.shape[1])
    rows = pd.DataFrame(x).add_prefix("x").assign(time=outcome.time, died=died)
    given = {"entry": outcome.entry, "weights": weights if np.ptp(weights) else None}
    given = {name: values for name, values in given.items() if values is not None}
    options: dict[str, Any] = {f"{name}_col": name for name in given}
    options["fit_options"] = {"step_size": 0.5}  # Its usual steps diverge, even on pbc_orsf.
    try:
        with warnings.catch_warnings():
            # These concern its coefficients' standard errors, and not its predictions.
            warnings.filterwarnings("ignore", "(?s).*(weights are not integers|successfully but)")
            cox = CoxPHFitter().fit(rows.assign(**given), "time", "died", **options)
    except ConvergenceError as error:
        raise ValueError(
            f"A Cox model of {x.shape[1]} columns does not converge on {died.sum()} events. "
            "Use fewer predictors, or pass a fitted CoxPHFitter that has a penalizer."
        ) from error
    return cox.params_.to_numpy()


def _incidences(ratios: Floats, hazards: Floats, cause: int, steps: np.ndarray) -> Floats:
    """Join causes x rows of hazard ratios, and causes x times of baseline hazards."""
    if len(ratios) == 1:
        return -np.expm1(-ratios.T * np.append(0.0, hazards.cumsum())[steps])
    risks = []
    for rows in batches(0, ratios.shape[1], _CELLS_AT_ONCE // max(hazards.shape[1], 1)):
        some = ratios[:, rows.start : rows.stop]
        of_any, own = some.T @ hazards, np.outer(some[cause], hazards[cause])
        leaving = np.exp(of_any - of_any.cumsum(axis=1)) * -np.expm1(-of_any)
        so_far = (leaving * own / np.where(of_any > 0, of_any, 1.0)).cumsum(axis=1)
        risks.append(np.pad(so_far, ((0, 0), (1, 0)))[:, steps])
    return np.concatenate(risks)


def cox_forecast(
    training: Training, scored: Cohort, plan: Plan, is_left_out: np.ndarray, workers: Workers
) -> Forecast:
    """Fit a model for each cause. Breslow's baseline is ours, since lifelines' ignores entry."""
    training, teachers = refilled(training, ~is_left_out), ~is_left_out
    x, taught = _cox_columns(training, teachers), some_rows(training, teachers)
    outcome: Any = taught.outcome
    sets, weights = RiskSets(outcome), taught.weights / taught.weights.mean()
    is_step = (sets.leaving(1.0 * outcome.status) > 0) & (sets.times > (scored.start or -np.inf))
    ratios, hazards = [], []
    for cause in range(max(len(outcome.causes), 1)):
        died = outcome.status == cause + 1
        ratios.append(np.exp((x @ _cox_coefs(x[teachers], outcome, died, weights)).clip(-50, 50)))
        at_risk = sets.at_risk(weights * ratios[-1][teachers])
        hazards.append(sets.leaving(weights * died)[is_step] / at_risk[is_step])
    steps = np.searchsorted(sets.times[is_step], plan.times, "right")
    risks = _incidences(np.array(ratios)[:, is_left_out], np.array(hazards), scored.cause, steps)
    return Forecast(risks, NEW)
