from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

import aorsf
from aorsf import cross_validate, gbm, irf, na_roughfix, orsf, random_forest, rpart
from aorsf._runtime.threads import Workers
from aorsf._validation.comparison import trial_of
from aorsf._validation.cross_validation import _assign
from aorsf._validation.reading import cohort_of
from aorsf._validation.refitting import refit_without
from tests.models.oblique.test_study_designs import COMPETING, delayed_entry, two_causes
from tests.support import FORMULAS, simulate

QUICK = {"folds": 4, "repeats": 2, "seed": 1}
SMALL = {"n_tree": 20, "tree_seeds": 1}
FITTERS = {
    "orsf": lambda d: orsf(d, "y ~ .", na_action="impute_meanmode", **SMALL),
    "tuned": lambda d: orsf(d, "y ~ .", na_action="omit", **SMALL).orsf_tune(
        {"mtry": [1, 3, 5], "leaf_min_obs": [3, 5, 8]}
    ),
    "forest": lambda d: random_forest(d, "y ~ .", ntree=20, na_action=na_roughfix, seed=1),
    "irf": lambda d: irf(
        d, "y ~ .", ntree=20, n_iter=3, select_iter=True, na_action="omit", seed=1
    ),
    "rpart": lambda d: rpart(d, "y ~ .", seed=1),
    "gbm": lambda d: gbm(d, "y ~ . - x4 + offset(x4)", cv_folds=3, shrinkage=0.5, seed=1),
}


def predictions(result, name):
    return trial_of(result).forecasts[name][0].values


@pytest.mark.parametrize("name", FITTERS)
def test_a_refit_is_the_fit_of_those_rows_alone(name, tmp_path):
    data, is_left_out = simulate("regression", 200), np.arange(200) >= 150
    if name not in ("tuned", "irf"):
        data["x0"] = (data.x0 + 3 * is_left_out).mask(np.arange(200) % 5 == 0)
    FITTERS[name](data).save(tmp_path / "fit")
    held = refit_without(aorsf.load(tmp_path / "fit"), is_left_out, Workers(1, False))
    rest = data[150:].fillna(data[:150].median()) if name == "forest" else data[150:]
    expected = FITTERS[name](data[:150]).predict(rest, pred_type="mean")
    assert_allclose(held.predicted(None)[:, 0], expected)


def test_folds_are_stratified_and_keep_subjects_together():
    data = simulate("survival", 240).assign(id=np.arange(240) // 3)
    plain, grouped = (
        _assign(
            cohort_of(orsf(data, "Surv(time, status) ~ x0", groups=g, no_fit=True).training),
            5,
            2,
            1,
        )
        for g in (None, "id")
    )
    assert np.ptp([data.status[mask].sum() for mask in plain]) <= 1
    assert all(set(data.id[mask]).isdisjoint(data.id[~mask]) for mask in grouped)
    assert (np.sum(grouped[:5], axis=0) == 1).all()
    assert not any((grouped[0] == mask).all() for mask in grouped[5:])


def test_noise_scores_as_noise_for_every_model():
    data = simulate("classification", 300, 12, signal=lambda x: 0)
    models = [fitter(data) for name, fitter in FITTERS.items() if name != "gbm"]
    models += [gbm(data, "y ~ .", seed=1), LogisticRegression()]
    models.append(random_forest(data, "y ~ .", ntree=20, sampsize=[40, 40], seed=1))
    scores = cross_validate(models, metrics="auc", **QUICK).scores
    assert len(scores) == 8
    assert scores.value.between(0.38, 0.6).all()
    assert (scores.scored_on == "cross-validated").all()


def test_cox_is_lifelines_on_the_same_formula():
    data = aorsf.pbc_orsf[["time", "status", "age", "albumin", "sex"]]
    fit = orsf(data, "Surv(time, status) ~ age + albumin + sex", no_fit=True, **SMALL)
    theirs = CoxPHFitter().fit(data, "time", "status", formula="age + albumin + sex")
    result = cross_validate(
        {"cox": "cox", "theirs": theirs, "fit": fit}, pred_horizon=1500, **QUICK
    )
    # lifelines joins the steps of a curve by lines.
    assert_allclose(
        predictions(result, "cox")[:, 0], predictions(result, "theirs")[:, 0], atol=0.02
    )
    alone = cross_validate("cox", data, fit.design.formula, pred_horizon=1500, **QUICK)
    assert_allclose(predictions(alone, "cox"), predictions(result, "cox"))


@pytest.mark.parametrize("design", ["competing", "delayed"])
def test_cox_and_forest_are_calibrated_in_other_designs(design):
    data = (two_causes if design == "competing" else delayed_entry)(600)[0]
    fit = orsf(
        data, COMPETING if design == "competing" else "Surv(start, stop, event) ~ .", **SMALL
    )
    more = {"cause": "relapse"} if design == "competing" else {"pred_start": 1}
    scores = cross_validate(["cox", fit], pred_horizon=4, folds=3, repeats=1, seed=1, **more).scores
    assert scores.query("metric == 'oe_ratio'").value.between(0.88, 1.12).all()
    assert (scores.query("metric == 'auc'").value > 0.6).all()


def test_errors_grow_with_the_overlap_of_the_folds():
    data = simulate("regression", 150)
    result = cross_validate(
        [LinearRegression(), rpart(data, "y ~ .")], metrics="mae", folds=5, seed=1
    )
    losses = [
        np.mean([abs(one.values[:, 0] - data.y) for one in repeats], axis=0)
        for repeats in trial_of(result).forecasts.values()
    ]
    assert_allclose(result.scores.value, np.mean(losses, axis=1))
    steady, unsteady = result.scores.std_error / pd.DataFrame(losses).sem(axis=1)
    assert 1 < steady < 1.1 < unsteady <= 2**0.5 + 1e-9


def test_the_same_result_anywhere():
    data = simulate("survival", 150)
    models = [
        orsf(data, FORMULAS["survival"], **SMALL),
        gbm(data[::-1], FORMULAS["survival"], seed=1),
    ]
    here = cross_validate(models, by=data.x4 > 0, **QUICK).contrasts
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for where in ({"n_thread": 1}, {"executor": pool}):
            there = cross_validate(models, by=data.x4 > 0, **where, **QUICK).contrasts
            pd.testing.assert_frame_equal(here, there, check_exact=True)
    assert here.query("metric == 'harrell_c'").value.abs().max() < 0.1


def test_errors_name_the_cause():
    data = simulate("regression", 100).assign(id=np.arange(100) // 2)
    fit = orsf(data, "y ~ . - id", **SMALL)
    cases = {
        "only one has rows 0": ([fit, rpart(data[1:], "y ~ .")], {}),
        "part its subjects": ([fit, fit.orsf_update(data=data, groups="id")], {}),
        "is for survival": ([fit, "cox"], {}),
        "folds must be": (fit, {"folds": 1}),
        "not those of data": (fit, {"data": data[:50]}),
        "stores only the columns": (fit, {"by": "id"}),
        "data and a formula": ("cox", {}),
        "at least two subjects": (rpart(data, "id == 0 ~ x0"), {"groups": data.id}),
    }
    for message, (models, arguments) in cases.items():
        with pytest.raises(ValueError, match=message):
            cross_validate(models, **arguments)
    with pytest.raises(TypeError, match="cannot be refitted"):
        cross_validate({"fit": fit, "guess": data.x0})


def test_data_that_was_sorted_under_the_same_labels_is_refused():
    data = simulate("regression", 100)
    models = [orsf(data, "y ~ .", **SMALL), LinearRegression()]
    assert len(cross_validate(models, data[::-1], **QUICK).contrasts)
    with pytest.raises(ValueError, match="other values of"):
        cross_validate(models, data.sort_values("x0", ignore_index=True))
