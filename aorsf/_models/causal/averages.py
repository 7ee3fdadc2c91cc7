"""The average effect, and its best linear projection."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.growing.growth import sampling_units
from aorsf._core.jit import Floats
from aorsf._design import Training, as_frame, prepare
from aorsf._design.columns import with_dummies
from aorsf._design.data.table import matches_by_position
from aorsf._design.data.weights import weight_column
from aorsf._design.formula.syntax import quote
from aorsf._design.outcome import Effects
from aorsf._models.causal.inference import as_table, independent_columns, regress
from aorsf._models.causal.residuals import describe_overlap
from aorsf._models.causal.scores import effects_in, out_of_bag, robust_scores, rows_of
from aorsf._runtime.arguments import check_level, choice, listing, public, warn
from aorsf._scoring.intervals import Sampling
from aorsf._validation.reading import Request, cohort_of, with_own_columns
lazy from aorsf._models.causal.model import CausalForest

_SCORE = "the score"


def _ratio_parts(own: Effects, effects: Floats, target_sample: str) -> tuple[Floats, Floats]:
    """Each average is the ratio of two sums over the rows."""
    if target_sample == "overlap":
        return own.precision * own.values, own.precision
    scores = robust_scores(own, effects)
    if target_sample == "all":
        return scores, np.ones(len(scores))
    is_in = own.is_treated == (target_sample == "treated")
    chance = own.propensity if target_sample == "treated" else 1 - own.propensity
    return is_in * effects + chance * (scores - effects), 1.0 * is_in


def _warn_of_overlap(own: Effects, target_sample: str) -> None:
    """The treated need like controls, but not the other way round."""
    limits = {"all": (0, 1), "treated": (0.5, 1), "control": (0, 0.5), "overlap": (0.5, 0.5)}
    if describe_overlap(own.propensity.clip(*limits[target_sample])):
        warn(f'{describe_overlap(own.propensity)} target_sample="overlap" is more reliable.')


@public
def average_treatment_effect(
    fit: CausalForest, target_sample: str = "all", by: Any = None, conf_level: float = 0.95
) -> pd.DataFrame:
    """Estimate the average effect, from the doubly robust scores.

    Parameters
    ----------
    fit : CausalForest
    target_sample : {"all", "treated", "control", "overlap"}
        Whom to average over. ``"overlap"`` weights each row by how uncertain its treatment was,
        and is the one to use where some rows were all but sure of theirs.
    by : str, list of str, Series or array, optional
        Subgroups, which must not have been chosen by looking at the effects.
    conf_level : float
        The level of the intervals, which are for the average in the population.

    Returns
    -------
    DataFrame
        Any subgroups, ``estimate``, ``std_error``, ``conf_low``, ``conf_high`` and ``p_value``.

    Examples
    --------
    >>> from aorsf import causal_forest, penguins
    >>> fit = causal_forest(penguins, "body_mass_g ~ species + year", "sex", seed=1)
    >>> fit.average_treatment_effect(by="species")[["species", "estimate"]].round(-2)
         species  estimate
    0     Adelie     700.0
    1  Chinstrap     400.0
    2     Gentoo     800.0
    """
    training, level = rows_of(fit, "An average effect"), check_level("conf_level", conf_level)
    choice("target_sample", target_sample, ("all", "treated", "control", "overlap"))
    own = effects_in(training)
    _warn_of_overlap(own, target_sample)
    above, below = _ratio_parts(own, out_of_bag(fit), target_sample) * training.weights
    labels, found = [], []
    for label, cohort, rows in with_own_columns(
        cohort_of(training), training, Request(by=by)
    ).split():
        sampling = Sampling(len(cohort.index), cohort.subjects, level)
        labels.append(label)
        if np.ptp(1 * own.is_treated[rows]) == 0 or sampling.n_subjects < 2:
            warn(f"NaN for {label}: all its rows are in one arm, or of one subject.")
            found.append((np.nan, np.nan, np.nan))
            continue
        mean = above[rows].sum() / below[rows].sum()
        influence = (above[rows] - mean * below[rows]) / below[rows].sum()
        found.append(
            (mean, sampling.covariance([influence[None]])[0, 0] ** 0.5, sampling.n_subjects - 1)
        )
    estimates, errors, freedom = np.transpose(found)
    return pd.concat([pd.DataFrame(labels), as_table(estimates, errors, freedom, level)], axis=1)


def _own_rows(given: Any, training: Training) -> pd.DataFrame:
    frame, source = as_frame(given), training.source
    if frame.index.is_unique and training.index.isin(frame.index).all() and source.index.is_unique:
        return frame.loc[training.index]
    if frame.index.equals(source.index) or matches_by_position(frame.index, source.index):
        return (frame if source.kept is None else frame[source.kept]).set_axis(training.index)
    raise ValueError("The covariates must have the rows that the forest was fitted to, by label.")


def _covariates(
    terms: Any, data: Any, training: Training, treatment: str
) -> tuple[Floats, list[Any], np.ndarray]:
    """Give the columns, their names, and a mask of the rows that have them all."""
    if terms is None:
        return np.empty((len(training.x), 0)), [], np.ones(len(training.x), bool)
    if isinstance(terms, list | tuple) and all(isinstance(name, str) for name in terms):
        terms = " + ".join(map(quote, terms))
    elif not isinstance(terms, str):
        terms, data = "~ .", terms.to_frame() if isinstance(terms, pd.Series) else terms
    if "~" in terms and terms.split("~")[0].strip():
        raise ValueError(f'Give the right side alone, as in "~ age + sex", not {terms!r}.')
    frame = training.frame() if data is None else _own_rows(data, training)
    frame = frame.assign(**{_SCORE: np.arange(len(frame)) + 0.5})
    design = weight_column(training.given_weights) + weight_column(training.given_groups)
    reserved = (treatment, *training.design.parsed.outcome_names, *design)
    formula = f"`{_SCORE}` ~ {terms.split('~')[-1]}"
    coded = prepare(frame, formula, na_action="omit", reserved=reserved)
    kept = np.ones(len(frame), bool) if coded.source.kept is None else coded.source.kept
    return *with_dummies(coded.x, coded.design.columns, coded.design.atom_levels), kept


@public
def best_linear_projection(
    fit: CausalForest,
    terms: Any = None,
    data: Any = None,
    *,
    target_sample: str = "all",
    conf_level: float = 0.95,
) -> pd.DataFrame:
    """Summarise how the effect varies, by the straight line that comes closest to it.

    The doubly robust scores are regressed on the terms, with HC3 standard errors. The effect need
    not really be linear.

    Parameters
    ----------
    fit : CausalForest
    terms : str or DataFrame, optional
        The right side of a formula, such as ``"~ age + sex"``, or a table of covariates. There is
        always an intercept. Rows with a missing term are left out, with a warning.
    data : DataFrame, optional
        The training rows, where the formula needs columns that the forest did not use.
    target_sample : {"all", "overlap"}
        As in `average_treatment_effect`.
    conf_level : float
        The level of the intervals, which are for the line in the population.

    Returns
    -------
    DataFrame
        By term: ``estimate``, ``std_error``, ``conf_low``, ``conf_high`` and ``p_value``. As in R,
        a term that the earlier ones already give, such as a column of ones, is left out.

    Examples
    --------
    >>> from aorsf import causal_forest, penguins
    >>> fit = causal_forest(penguins, "body_mass_g ~ species + year", "sex", seed=1)
    >>> fit.best_linear_projection("~ species").index.tolist()
    ['(Intercept)', 'species_Chinstrap', 'species_Gentoo']
    """
    training, level = rows_of(fit, "A projection"), check_level("conf_level", conf_level)
    own, weights = effects_in(training), training.weights
    _warn_of_overlap(own, choice("target_sample", target_sample, ("all", "overlap")))
    if target_sample == "overlap":
        weights = weights * own.propensity * (1 - own.propensity)
    x, names, kept = _covariates(terms, data, training, fit.contrast.treatment)
    if not kept.all():
        odd = listing(training.index[~kept].tolist(), 3)
        warn(f"The projection leaves out {(~kept).sum():,} rows that lack a term: {odd}.")
    x, subjects = np.column_stack([np.ones(len(x)), x]), sampling_units(training)[kept]
    is_new = independent_columns(x)
    if (freedom := len(np.unique(subjects)) - int(is_new.sum())) < 1:
        raise ValueError(f"There are too few subjects for {is_new.sum():,} coefficients.")
    scores = robust_scores(own, out_of_bag(fit))[kept]
    coefs, errors = regress(x[:, is_new], scores, weights[kept], subjects)
    index = [name for name, is_in in zip(["(Intercept)", *names], is_new, strict=True) if is_in]
    return as_table(coefs, errors, freedom, level, index).rename_axis("term")
