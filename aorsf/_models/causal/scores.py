"""Each row's doubly robust score, and the test of the forest's calibration."""

from dataclasses import replace

import numpy as np
import pandas as pd
lazy from scipy.special import stdtr

from aorsf._base.growing.growth import count_units, sampling_units
from aorsf._base.model import require_family, training_of
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import predict_coded
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import OUT_OF_BAG
from aorsf._design import Training
from aorsf._design.outcome import Effects
from aorsf._models.causal.inference import as_table, regress
from aorsf._runtime.arguments import check_level, public
lazy from aorsf._models.causal.model import CausalForest


def rows_of(fit: CausalForest, purpose: str) -> Training:
    require_family(fit, "causal_forest", "a forest")
    return training_of(fit, purpose)


def effects_in(training: Training) -> Effects:
    assert isinstance(training.outcome, Effects)
    return training.outcome


def unshrunk(fit: CausalForest) -> CausalForest:
    return replace(fit, response=replace(fit.response, calibration=None), workers=fit.workers.quiet)


def out_of_bag(fit: CausalForest) -> Floats:
    """A row that is in every bag gets the overall effect."""
    training, quiet = rows_of(fit, "Scoring"), replace(fit, workers=fit.workers.quiet)
    own = effects_in(training)
    effects = predict_coded(quiet, training.x, choose_readout(fit, None), OUT_OF_BAG)[:, 0]
    return np.nan_to_num(
        effects, nan=np.average(own.values, weights=training.weights * own.precision)
    )


def robust_scores(own: Effects, effects: Floats) -> Floats:
    variance = own.propensity * (1 - own.propensity)
    return effects + own.precision * (own.values - effects) / variance


@public
def get_scores(fit: CausalForest) -> pd.Series:
    """Give each row's doubly robust score: a noisy estimate of its effect, with little bias.

    A mean of scores is an average effect. It is right if either the model of the treatment or that
    of the outcome is.

    Parameters
    ----------
    fit : CausalForest

    Returns
    -------
    Series

    Examples
    --------
    >>> from aorsf import causal_forest, penguins
    >>> fit = causal_forest(penguins, "body_mass_g ~ species + year", "sex", seed=1)
    >>> round(float(fit.get_scores().mean()), -2)
    700.0
    """
    own = effects_in(rows_of(fit, "get_scores()"))
    return pd.Series(robust_scores(own, out_of_bag(fit)), fit.index, name="score")


@public
def test_calibration(fit: CausalForest, conf_level: float = 0.95) -> pd.DataFrame:
    """Test whether the trees' out-of-bag effects come true, before they are recalibrated.

    The rows' own estimates are regressed on the mean predicted effect, and on each row's departure
    from it. A coefficient of 1 is perfect calibration. If the second is above 0, the forest has
    found real differences in the effect.

    Parameters
    ----------
    fit : CausalForest
    conf_level : float

    Returns
    -------
    DataFrame
        For ``mean_prediction`` and ``differential_prediction``: ``estimate``, ``std_error``,
        ``conf_low``, ``conf_high``, and the one-sided ``p_value`` of a coefficient of 0 or less.

    Examples
    --------
    >>> from aorsf import causal_forest, penguins
    >>> fit = causal_forest(penguins, "body_mass_g ~ species + year", "sex", seed=1)
    >>> round(float(fit.test_calibration().loc["mean_prediction", "estimate"]), 1)
    1.0
    """
    training, level = rows_of(fit, "test_calibration()"), check_level("conf_level", conf_level)
    own, effects = effects_in(training), out_of_bag(unshrunk(fit))
    mean = np.average(effects, weights=training.weights)
    if np.ptp(effects) <= 1e-12 * abs(mean) or mean == 0:
        raise ValueError("The trees give every row the same effect, so there is nothing to test.")
    x = np.column_stack([np.full(len(effects), mean), effects - mean])
    weights, freedom = training.weights * own.precision, count_units(training) - 2
    coefs, errors = regress(x, own.values, weights, sampling_units(training))
    names = ["mean_prediction", "differential_prediction"]
    table = as_table(coefs, errors, freedom, level, names).rename_axis("term")
    return table.assign(p_value=stdtr(freedom, -table["estimate"] / table["std_error"]))
