import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter, WeibullAFTFitter
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import aorsf
from aorsf import compare, orsf
from aorsf.sklearn import ObliqueSurvivalForest
from tests.models.oblique.test_study_designs import COMPETING, two_causes
from tests.support import FORMULAS, simulate

SURV, X = "Surv(time, status)", [f"x{j}" for j in range(5)]
NUMBERS = ["value", "std_error", "conf_low", "conf_high"]


def fitted(tree_type):
    train, test = (
        simulate(tree_type, 300),
        simulate(tree_type, 200, seed=1).rename(lambda k: k + 300),
    )
    return orsf(train, FORMULAS[tree_type], n_tree=30, tree_seeds=1), train, test


def assert_tie(result):
    assert len(result.contrasts)
    assert_allclose(result.contrasts.value, 0, atol=1e-7)


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_a_model_ties_with_its_own_predictions_in_any_order(tree_type):
    fit, _, test = fitted(tree_type)
    result = compare({"fit": fit, "plain": fit.predict(test).sample(frac=1, random_state=0)}, test)
    close = result.contrasts.query("metric != 'accuracy'")  # A forest's class is a vote.
    assert_allclose(close.value, 0, atol=1e-9)
    assert (close.p_value > 0.999).all()
    own = result.scores.query("model == 'fit'").drop(columns="model")
    pd.testing.assert_frame_equal(own, fit.evaluate(test))


def test_each_model_is_set_against_each_earlier_one():
    _, _, test = fitted("regression")
    result = compare(["x0", "x1", "x2"], test, "y", metrics="mae")
    pairs = result.contrasts[["model", "reference"]].to_numpy().tolist()
    assert pairs == [["x1", "x0"], ["x2", "x0"], ["x2", "x1"]]
    assert result.contrasts.value[2] == pytest.approx(np.diff(result.scores.value)[1])


@pytest.mark.parametrize("start", [None, 5])
@pytest.mark.parametrize("kind", ["cox", "stratified", "weibull"])
def test_lifelines_models(kind, start):
    _, train, test = fitted("survival")
    train, test = (rows.assign(x4=1 * (rows.x4 > 0)) for rows in (train, test))
    model = (
        WeibullAFTFitter()
        if kind == "weibull"
        else CoxPHFitter(strata=["x4"] if kind != "cox" else None)
    )
    model.fit(train, "time", "status")
    curves = model.predict_survival_function(test, [start or 0, 20, 40]).T
    risks = 1 - curves[[20, 40]].div(curves[start] if start else 1, axis=0)
    models = {"model": model, "plain": risks}
    assert_tie(compare(models, test, SURV, pred_horizon=[40, 20], pred_start=start))


def test_evenly_spaced_horizons_are_labels_too():
    fit, _, test = fitted("survival")
    risks = fit.predict(test, pred_horizon=[40, 20])
    risks.columns = pd.RangeIndex(40, 0, -20)
    assert_tie(compare({"fit": fit, "plain": risks}, test, pred_horizon=[20, 40]))


def test_a_model_with_step_functions():
    _, train, test = fitted("survival")
    model = ObliqueSurvivalForest(n_tree=20, random_state=1).fit(
        train[X], train[["time", "status"]]
    )
    plain = model.forest_.predict(test, pred_type="surv", pred_horizon=[20, 40])
    assert_tie(compare({"a": model, "b": plain}, test, SURV, pred_horizon=[20, 40]))


def test_scikit_learn_models_are_matched_by_column_and_class():
    _, train, test = fitted("classification")
    train["y"], test["y"] = (np.where(rows.y, "a", "b") for rows in (train, test))
    model, columns = LogisticRegression().fit(train[X[::-1]], train.y), X[::-1]
    test["y"], of_a = pd.Categorical(test.y, ["b", "a"]), model.predict_proba(test[columns])[:, 0]
    models = {"model": model, "second": of_a, "named": pd.Series(1 - of_a, test.index, name="b")}
    assert_tie(compare(models, test, "y"))
    scores = compare(LinearSVC().fit(train[X], train.y), test, "y").scores
    assert scores.metric.tolist() == ["auc"]
    assert scores.value[0] > 0.75
    _, train, test = fitted("regression")
    line = LinearRegression().fit(train[X], train.y)
    r_squared = compare(line, test, "y", metrics="r_squared").scores.value[0]
    assert r_squared == pytest.approx(line.score(test[X], test.y))


def test_our_models_are_matched_by_class_and_row():
    data = aorsf.penguins
    turned = data.assign(sex=data.sex.cat.reorder_categories(["male", "female"]))[::-1]
    fits = [orsf(rows, "sex ~ .", n_tree=50, tree_seeds=1) for rows in (data, turned)]
    for rows in (None, data):
        result = compare(fits, rows, metrics=["auc", "accuracy"])
        assert result.scores.model.unique().tolist() == ["orsf 1", "orsf 2"]
        assert (result.scores.value > 0.85).all()
        assert (result.scores.scored_on == "out of bag").all()


def test_the_outcome_may_have_other_names_than_in_training():
    fit, _, test = fitted("survival")
    result = compare(fit, test.rename(columns={"time": "days"}), "Surv(days, status)")
    assert_allclose(result.scores[NUMBERS], fit.evaluate(test)[NUMBERS])


def test_a_row_that_one_model_omits_is_scored_by_none():
    fit, _, test = fitted("regression")
    test.loc[300, "x0"], guess = np.nan, test.x1.where(test.index != 301)
    omitted = compare({"fit": fit, "guess": guess}, test, na_action="omit")
    whole = compare({"fit": fit, "guess": guess[2:]}, test[2:])
    pd.testing.assert_frame_equal(omitted.contrasts, whole.contrasts)


def test_subgroups_are_scored_on_their_own():
    fit, _, test = fitted("survival")
    test["arm"] = np.resize(["a", " a", "b ", None], 200)
    table = fit.evaluate(test, [20, 40], by="arm")
    assert table.arm.dropna().unique().tolist() == ["a", "b"]
    for rows, own in [
        (test.arm.isna(), table.arm.isna()),
        (test.arm.str.strip() == "a", table.arm == "a"),
    ]:
        assert_allclose(
            table[own][NUMBERS], fit.evaluate(test[rows.fillna(False)], [20, 40])[NUMBERS]
        )
    crossed = fit.evaluate(test, metrics="harrell_c", by=["arm", (test.x0 > 0).rename("value")])
    assert (crossed.columns[:2].tolist(), len(crossed)) == (["arm", "value_"], 6)


def test_a_nan_says_why():
    fit, _, test = fitted("survival")
    with pytest.warns(UserWarning, match=r"auc \(status=0 model=orsf\): no row is a case"):
        result = compare(fit, test, metrics="auc", by="status")
    assert "no row is a case" in str(result)
    with pytest.warns(UserWarning, match="brier .*no probabilities"):
        assert compare({"x": test.x0}, test, SURV, metrics="brier").scores.value.isna().all()


def test_new_rows_take_the_fits_subjects():
    data = simulate("regression", 300).assign(id=np.arange(300) // 3)
    fit = orsf(data[:150], "y ~ .", groups="id", n_tree=30, tree_seeds=1)
    named = fit.evaluate(data[150:], groups=data.id)
    pd.testing.assert_frame_equal(fit.evaluate(data[150:]), named)
    pd.testing.assert_frame_equal(fit.evaluate(data[:150].drop(columns="id")), fit.evaluate())
    with pytest.warns(UserWarning, match="groups="):
        assert (fit.evaluate(data[150:].drop(columns="id")).std_error != named.std_error).all()


def test_each_of_three_classes_has_a_calibration():
    fit = orsf(aorsf.penguins, "island ~ bill_length_mm + body_mass_g", n_tree=50, tree_seeds=1)
    table = fit.evaluate(metrics=["auc", "oe_ratio"]).dropna(subset="class").set_index("class")
    expected = aorsf.penguins.island.value_counts(normalize=True) / fit.pred_oobag.mean()
    assert_allclose(table.value, expected[table.index])


def test_net_benefit_is_of_the_flagged_rows_kaplan_meier_risk():
    fit, _, test = fitted("survival")
    table = compare(fit, test, pred_horizon=30).net_benefit(0.4)
    flagged = test[fit.predict(test, pred_horizon=30)[30] >= 0.4]
    risk = 1 - KaplanMeierFitter().fit(flagged.time, flagged.status).predict(30)
    assert table.model.tolist() == ["treat all", "orsf"]
    assert_allclose(table.value[1], len(flagged) / 200 * (risk - (1 - risk) * 0.4 / 0.6))


def test_names_stay_text_in_html():
    _, _, test = fitted("regression")
    result = compare({"<b>": "x0", "$a$": "x1"}, test, "y", conf_level=0.9)
    assert "&lt;b&gt;" in result._repr_html_()
    assert "$a$" not in result._repr_html_()
    assert "difference (90% CI)" in str(result)


def test_errors_name_the_model_and_the_cause():
    fit, train, test = fitted("survival")
    risk, cox = fit.predict(test, pred_horizon=30), CoxPHFitter().fit(train, "time", "status")
    others = {
        "none for rows 300": risk[1:],
        "none for rows": risk.reset_index(drop=True),
        "Rows 0 are not in the data": pd.concat([risk, risk[:1].set_axis([0])]),
        "199 predictions for 200 rows": np.zeros(199),
        "columns are 20": risk.set_axis([20], axis=1),
        "rows 300 are missing": risk.mask(risk == risk.iloc[0]),
        "fitted to an array": LinearRegression().fit(np.eye(2), [0, 1]),
        "It is for regression": fitted("regression")[0],
        "first model's is": orsf(train, "Surv(2 * time, status) ~ x0", n_tree=5),
    }
    for message, other in others.items():
        with pytest.raises(ValueError, match=f"Model 'other': .*{message}"):
            compare({"fit": fit, "other": other}, test, pred_horizon=30)
    with pytest.raises(ValueError, match="Name the outcome"):
        compare(cox, test)
    with pytest.raises(ValueError, match="between 0 and 1"):
        compare(fit, test, conf_level=95)
    with pytest.raises(ValueError, match="only one has rows 0"):
        compare([fit, orsf(train[1:], FORMULAS["survival"], n_tree=5)])
    data, _ = two_causes(200)
    with pytest.raises(ValueError, match="overstates"):
        compare([orsf(data, COMPETING, n_tree=5), cox], data)


def test_a_predicted_time_ranks_the_other_way_from_a_risk():
    fit, _, test = fitted("survival")
    times = fit.predict(test, pred_type="time", pred_horizon=30)
    scores = compare({"time": times}, test, SURV, pred_horizon=30).scores
    assert scores.metric.tolist() == ["harrell_c", "uno_c", "auc"]
    assert (scores.value > 0.7).all()
