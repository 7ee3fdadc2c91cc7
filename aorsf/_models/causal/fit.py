"""`causal_forest`."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from aorsf._base.growing.executors import check_executor
from aorsf._design import prepare, warn_of_repeats
from aorsf._design.data.table import Table, data_and_formula
from aorsf._design.data.weights import read_weights, weight_column
from aorsf._models.causal.model import CausalForest
from aorsf._models.causal.nuisance import Study
from aorsf._models.causal.residuals import effects_of
from aorsf._models.causal.settings import CausalSettings
from aorsf._models.causal.treatment import check_arms, describe, read_treatment
from aorsf._runtime.arguments import check_memory, listing, public
from aorsf._runtime.threads import Workers


@public
def causal_forest(
    data: Any,
    formula: Any,
    treatment: Any,
    *,
    treated: Any = None,
    horizon: Any = None,
    target: str | None = None,
    w_hat: Any = None,
    y_hat: Any = None,
    c_hat: Any = None,
    weights: Any = None,
    groups: Any = None,
    n_tree: int = 1000,
    mtry: int | None = None,
    leaf_min_obs: int = 5,
    sample_fraction: float = 0.8,
    honesty_fraction: float = 0.5,
    na_action: str = "fail",
    seed: int | None = None,
    n_thread: int = 0,
    verbose_progress: bool | None = None,
    executor: Executor | None = None,
) -> CausalForest:
    """Estimate how the effect of a treatment differs from row to row.

    The effects are causal only if the covariates hold everything that drives both the treatment
    and the outcome, and nothing that the treatment changes. Censoring may depend on the covariates
    and the treatment, and on nothing else that foretells the event.

    Parameters
    ----------
    data : DataFrame
    formula : str
        The outcome and the covariates. The outcome is a number, two classes or
        ``Surv(time, status)``. ``.`` leaves the treatment out.
    treatment : str, Series or array
        A column with two values.
    treated : optional
        The value that counts as treated; by default the later level, such as 1 or True.
    horizon : number or timedelta
        For a censored outcome, the time up to which the arms are compared.
    target : {"RMST", "survival_probability"}, optional
        For a censored outcome: the effect on the mean survival time up to `horizon`, which is the
        default, or on the chance of surviving past it.
    w_hat : optional
        The chance of treatment: a number such as 0.5 for a randomised trial, a value for each row,
        a column's name, or a fitted model. One of aorsf's predicts its training rows out of bag or
        cross-fitted; one of scikit-learn's is copied and cross-fitted. By default a forest's.
    y_hat : optional
        In the same forms, the expected outcome whatever the treatment. A model that has the
        treatment among its predictors is averaged over it.
    c_hat : optional
        The chance of staying uncensored: one of aorsf's models fitted to the times of censoring,
        or a frame with a column for each time.
    weights, groups : optional
        Sampling weights and subjects or clusters, as in `orsf`.
    n_tree : int
        The number of trees for the effect.
    mtry : int, optional
        The columns that a split can use; by default 12 more than the root of their number.
    leaf_min_obs : int
        The fewest rows that choose a leaf. Small leaves also need evidence that the effect differs.
    sample_fraction : float
        The share of the subjects that each tree gets.
    honesty_fraction : float
        The share of those that choose its splits. The others estimate its leaves.
    na_action : {"fail", "omit", "impute_meanmode", "route"}
        As in `orsf`. Only ``"omit"`` accepts a missing treatment.
    seed : int, optional
        By default drawn from numpy's global state.
    n_thread, verbose_progress, executor : optional
        As in `orsf`.

    Returns
    -------
    CausalForest

    Examples
    --------
    >>> from aorsf import causal_forest, pbc_orsf
    >>> formula = "Surv(time, status) ~ . - id"
    >>> drug = "d_penicill_main"
    >>> fit = causal_forest(pbc_orsf, formula, "trt", treated=drug, horizon=1825, seed=1)
    >>> bool(fit.average_treatment_effect()["p_value"].item() > 0.05)
    True
    """
    settings = CausalSettings(n_tree, mtry, leaf_min_obs, sample_fraction, honesty_fraction, seed)
    settings, workers = settings.checked(), Workers().overridden(n_thread, verbose_progress)
    check_executor(executor)
    frame, formula = data_and_formula(data, formula)
    name, levels, arms = read_treatment(treatment, treated, table := Table(frame))
    columns = (treatment, w_hat, y_hat, weights)
    reserved = (name, *(one for given in columns for one in weight_column(given)))
    if (gaps := np.isnan(arms) & (read_weights(weights, table) > 0)).any():
        if na_action != "omit":
            raise ValueError(
                f"The treatment {name!r} is missing in rows {listing(frame.index[gaps].tolist())}. "
                'Drop them, or pass na_action="omit".'
            )
        weights = read_weights(weights, table) * ~gaps
    training = prepare(
        frame,
        formula,
        weights=weights,
        groups=groups,
        na_action=na_action,
        style=CausalForest.style,
        reserved=reserved,
    )
    is_treated = (arms if training.source.kept is None else arms[training.source.kept]) == 1
    contrast = describe(name, levels, training, target, horizon)
    check_arms(contrast, is_treated, training)
    warn_of_repeats(training)
    check_memory(settings.n_tree * (len(training.x) // 64 + 8), "These trees", "Lower n_tree.")
    study = Study(training, is_treated, table, name, levels, settings.seed, workers, executor)
    training = replace(training, outcome=effects_of(study, contrast, w_hat, y_hat, c_hat))
    return CausalForest.grown_from(
        training, settings.resolve(*training.x.shape), contrast, workers, executor
    )
