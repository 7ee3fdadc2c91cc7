import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import evaluate, orsf
from aorsf._design import Survival
from aorsf._scoring.survival import SurvivalScorer
from aorsf._validation import held_out
from tests.models.oblique.test_study_designs import COMPETING, changing_covariate, two_causes
from tests.support import (
    DATA,
    FORMULAS,
    PBC,
    TASKS,
    UNSPLIT,
    brute_force_c,
    fit_task,
    oob_stat,
    simulate,
)

STORED = json.loads((DATA / "metrics.json").read_text())
RISK_REGRESSION = json.loads((DATA / "competing_metrics.json").read_text())
WEIGHTED = ["uno_c", "auc", "brier", "ipa"]


def values(*args, **kwargs):
    return evaluate(*args, **kwargs).set_index("metric").value


def predicting(monkeypatch, predictions):
    """Make every model predict the stored numbers."""

    def predicted(rows, pred_type, times=None, start=None, fit=None):
        if pred_type == "class":
            return np.argmax(predictions, axis=1)
        return np.array(pd.DataFrame(predictions if times is None else predictions[list(times)]))

    monkeypatch.setattr(held_out.HeldOut, "predicted", predicted)


@pytest.mark.parametrize("name", ["untied", "tied", "competing"])
@UNSPLIT
def test_survival_equals_scikit_survival_and_risk_regression(name, monkeypatch):
    case = STORED.get(name, RISK_REGRESSION)
    data = pd.DataFrame({key: case[key] for key in ("time", "status")}).assign(x=lambda d: d.index)
    fit = orsf(data[:150], "Surv(time, status, censored=0) ~ x", n_tree=1)
    predicting(monkeypatch, pd.DataFrame(case["risk"], columns=np.array(case["horizons"], float)))
    censoring = "scored" if name == "competing" else "training"
    ours = values(fit, data[-150:], case["horizons"], censoring=censoring, apparent=True)
    for metric in set(case) & set(ours.index):
        assert_allclose(ours[metric], case[metric], atol=1e-9, err_msg=metric)
    assert {"auc", "brier"} < set(case)


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_classes_and_numbers_equal_scikit_learn(name, monkeypatch):
    case, is_number = STORED[name], name == "regression"
    data = pd.DataFrame({"y": case["y"], "x": range(60)})
    fit = orsf(data, "y ~ x" if is_number else "factor(y) ~ x", n_tree=1)
    predicting(monkeypatch, (pd.Series if is_number else pd.DataFrame)(case["predicted"]))
    metrics = fit.kind.scorer.metrics
    ours = values(fit, data, weights=case["weights"], metrics=metrics, apparent=True)
    assert_allclose(ours, [case[metric] for metric in ours.index], atol=1e-9)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("n_tree", [2, 25])  # Two trees leave some rows in every bag.
def test_out_of_bag_is_the_fits_own_weighted_statistic(name, n_tree):
    weights = np.linspace(0.2, 3, 276 if name == "survival" else 333)
    fit = fit_task(name, weights=weights, n_tree=n_tree)
    own = {"survival": "harrell_c", "regression": "r_squared"}.get(name, "auc")
    assert values(fit)[own] == pytest.approx(oob_stat(fit))
    assert fit.evaluate().value.notna().all()


@pytest.mark.parametrize("tree_type", FORMULAS)
@pytest.mark.parametrize("model", ["orsf", "random_forest", "rpart", "gbm"])
def test_every_model_scores_new_rows(model, tree_type):
    train, test = simulate(tree_type, 300), simulate(tree_type, 200, seed=1)
    fit = getattr(aorsf, model)(train, FORMULAS[tree_type])
    assert values(fit, test)["r_squared" if tree_type == "regression" else "auc"] > 0.4
    counts = np.arange(200) % 3
    # In a Cox model with Efron's ties, a repeated row also ties with itself.
    others = [*fit.kind.scorer.metrics, "oe_ratio", "calibration_intercept"]
    at = {"pred_horizon": [20, 40], "metrics": others} if tree_type == "survival" else {}
    repeated = test.loc[test.index.repeat(counts)]
    assert_allclose(values(fit, test, weights=counts, **at), values(fit, repeated, **at))
    if model in ("rpart", "gbm"):
        with pytest.raises(ValueError, match="Pass new_data"):
            fit.evaluate()


@pytest.mark.parametrize("n_causes", [1, 2])
@pytest.mark.parametrize("is_delayed", [False, True])
def test_weights_recover_the_scores_of_the_complete_population(is_delayed, n_causes):
    rng, n, horizon = np.random.default_rng(0), 60_000, 6.0
    x = rng.normal(size=n)
    waits = rng.exponential([8 * np.exp(-x), 12 * np.exp(x / 2)])[:n_causes]
    time, status = np.ceil(waits.min(axis=0)), waits.argmin(axis=0) + 1  # Heavily tied.
    risk, is_case = 1 / (1 + np.exp(0.3 - x)), (status == 1) & (time <= horizon)
    entry = rng.integers(-2, 8, n).clip(0) * is_delayed * 1.0
    censor = entry + rng.integers(1, 12, n)
    seen = time > entry
    outcome = Survival(
        np.minimum(time, censor)[seen], (status * (time <= censor))[seen], entry=entry[seen]
    )
    scorer = SurvivalScorer(outcome, np.ones(seen.sum()))
    whole = SurvivalScorer(Survival(time, status), np.ones(n))
    for metric in WEIGHTED:
        truth = getattr(whole, metric)(risk, horizon).value
        margin = 0.015 if metric == "ipa" else 0.005
        assert getattr(scorer, metric)(risk[seen], horizon).value == pytest.approx(
            truth, abs=margin
        )
    assert whole.brier(risk, horizon).value == pytest.approx(np.mean((is_case - risk) ** 2))
    time, status, risk = time[:300], status[:300], risk[:300]
    few = SurvivalScorer(Survival(time, status), np.ones(300))
    expected = brute_force_c(
        np.where(status == 1, time, np.inf), (status == 1) & (time < horizon), risk, np.ones(300)
    )
    assert few.uno_c(risk, horizon).value == pytest.approx(expected)


def test_late_times_are_no_error():
    data = aorsf.pbc_orsf
    fit = orsf(data[data.time < 3000], PBC, n_tree=20, tree_seeds=1)
    assert values(fit, data, [1000, 3500]).notna().all()
    with pytest.warns(UserWarning, match="auc, brier.*no row is followed to 9000"):
        assert values(fit, data, 9000)[["auc", "brier"]].isna().all()


def test_a_cohort_with_more_censoring_gets_its_true_score():
    def cohort(n_rows, mean_follow_up):
        rng = np.random.default_rng(n_rows)
        x = rng.normal(size=n_rows)
        event, censor = rng.exponential(np.exp(-x)), rng.exponential(mean_follow_up, n_rows)
        rows = {"x": x, "time": np.minimum(event, censor), "status": event <= censor}
        return pd.DataFrame(rows), event <= 1

    (train, _), (test, died) = cohort(500, 20), cohort(4000, 1)
    fit = orsf(train, "Surv(time, status) ~ x", n_tree=30, tree_seeds=1)
    truth = ((fit.predict(test, pred_horizon=1)[1] - died) ** 2).mean()
    assert values(fit, test, 1).brier == pytest.approx(truth, abs=0.012)
    assert values(fit, test, 1, censoring="training").brier < 0.6 * truth


def test_a_class_with_no_rows_leaves_the_brier_score_of_two_as_it_is():
    data = aorsf.penguins.query("species != 'Gentoo'")
    declared, plain = (
        values(orsf(rows, "species ~ .", n_tree=20, tree_seeds=1)).brier
        for rows in (data, data.astype({"species": object}))
    )
    assert declared == pytest.approx(plain, rel=0.3)


def test_each_cause_is_scored():
    data, _ = two_causes(400)
    fit = orsf(data, COMPETING, n_tree=30, tree_seeds=1)
    assert values(fit).harrell_c == pytest.approx(oob_stat(fit))
    risk = fit.predict(data, cause="relapse", pred_horizon=3, pred_simplify=True, oobag=True)
    time, status = data.time.where(data.state != "death", np.inf), data.state == "relapse"
    expected = brute_force_c(*map(np.asarray, (time, status, risk)), np.ones(400))
    assert values(fit, data, 3, cause="relapse").harrell_c == pytest.approx(expected)


def test_paths_have_only_the_risk_set_concordance():
    _, data = changing_covariate(150)
    fit = orsf(data, "Surv(start, stop, event) ~ .", groups="id", n_tree=30, tree_seeds=1)
    assert values(fit).to_dict() == {"harrell_c": pytest.approx(oob_stat(fit))}
    with pytest.raises(ValueError, match="covariates change"):
        fit.evaluate(metrics="brier")


def test_a_risk_set_that_dies_out_needs_a_later_start():
    data = simulate("survival", 200).eval("time = time + 2").assign(start=2.0)
    data.loc[0, ["start", "time", "status"]] = 0, 1, 1
    fit = orsf(data, "Surv(start, time, status) ~ .", n_tree=50, tree_seeds=1)
    with pytest.warns(UserWarning, match="pred_start"):
        assert values(fit)[WEIGHTED].isna().all()
    assert values(fit, pred_start=2).ipa > 0.2


def test_missing_values_follow_na_action():
    fit, data = fit_task("survival"), aorsf.pbc_orsf.astype({"time": float})
    data.loc[data.index[0], "time"] = data.loc[data.index[1], "bili"] = np.nan
    assert_allclose(values(fit, data, na_action="omit"), values(fit, data[2:]))
    with pytest.raises(ValueError, match="outcome"):
        evaluate(fit, data)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("survival", {"metrics": "uno"}, "Did you mean 'uno_c'"),
        ("survival", {"weights": "age"}, "for new_data"),
        ("survival", {"cause": 1}, "competing risks"),
        ("survival", {"pred_horizon": -1}, "0 or later"),
        ("binary", {"pred_horizon": 1}, "for survival"),
        ("binary", {"pred_start": 1}, "for survival"),
    ],
)
def test_errors_name_the_cause(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(fit_task(name), **arguments)
