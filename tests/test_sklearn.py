import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from joblib import cpu_count
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_estimator

import aorsf
from aorsf.sklearn import ObliqueForestClassifier, ObliqueForestRegressor, ObliqueSurvivalForest
from tests.support import brute_force_c, fit_task, oob_stat, same_trees, task

KINDS = {
    "survival": (ObliqueSurvivalForest, ["time", "status"]),
    "binary": (ObliqueForestClassifier, "sex"),
    "multiclass": (ObliqueForestClassifier, "species"),
    "regression": (ObliqueForestRegressor, "bill_length_mm"),
}
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "A bag draws a weighted row as one row.",
}


def problem(name, **settings):
    (kind, outcome), data = KINDS[name], task(name)[0]
    X = data.drop(columns=outcome).drop(columns="id", errors="ignore")
    return kind(**{"n_tree": 25, "random_state": 1, **settings}), X, data[outcome]


def of_numbers(kind):
    """The checks send one column of numbers, which become times here."""

    def outcome(self, y):
        times = np.abs(np.asarray(y, float).ravel())
        return kind._outcome(self, np.column_stack([times, np.ones(len(times))]))

    name = f"{kind.__name__}OfNumbers"
    globals()[name] = type(name, (kind,), {"_outcome": outcome, "__module__": __name__})
    return globals()[name]


ESTIMATORS = [getattr(aorsf.sklearn, name) for name in aorsf.sklearn.__all__[:-1]]
CHECKED = [of_numbers(kind) if "Survival" in kind.__name__ else kind for kind in ESTIMATORS]
SMALL = {"n_tree": 10, "ntree": 10, "n_minobsinnode": 2}


@pytest.mark.filterwarnings("ignore:Lowered", "ignore:No tree has a split")
@pytest.mark.parametrize("kind", CHECKED)
def test_estimator_checks(kind):
    model = kind(**{name: value for name, value in SMALL.items() if hasattr(kind, name)})
    results = check_estimator(
        model, expected_failed_checks=EXPECTED_FAILURES, on_skip=None, on_fail=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 40


@pytest.mark.parametrize("name", KINDS)
def test_the_forest_is_that_of_orsf(name):
    model, X, y = problem(name, mtry=3)
    weights = np.arange(len(X)) % 4
    fit = fit_task(name, mtry=3, weights=weights)
    backwards = X.index[::-1]  # Rows match by position, whatever their labels.
    model.fit(X, y.set_axis(backwards), pd.Series(weights, backwards))
    assert same_trees(model.forest_, fit)
    predicted = getattr(model, "predict_proba", model.predict)(X)
    expected = fit.predict(X, pred_type="risk_sum" if name == "survival" else None)
    np.testing.assert_array_equal(predicted, expected)
    np.testing.assert_array_equal(model.feature_importances_, fit.importance[X.columns])


@pytest.mark.parametrize("name", KINDS)
def test_pipelines_and_searches(name):
    model, X, y = problem(name)
    scale = make_column_transformer(
        (StandardScaler(), X.select_dtypes("number").columns), remainder="passthrough"
    )
    pipeline = make_pipeline(scale.set_output(transform="pandas"), model)
    shuffled = X.sample(frac=1, random_state=1).index
    assert cross_val_score(pipeline, X.loc[shuffled], y.loc[shuffled], cv=3).min() > 0.65


def test_a_parallel_search_equals_a_serial_one():
    model, X, y = problem("survival")
    serial, parallel = (
        GridSearchCV(model, {"mtry": [2, 6]}, cv=2, n_jobs=n_jobs).fit(X, y).cv_results_
        for n_jobs in (1, 2)
    )
    assert len(set(serial["mean_test_score"])) == 2
    np.testing.assert_array_equal(serial["mean_test_score"], parallel["mean_test_score"])


@pytest.mark.parametrize("levels", [["Gentoo", "none", "Adelie", "Chinstrap"], None])
def test_classes_are_sorted_whatever_their_categories(levels):
    model, X, y = problem("multiclass", n_tree=3)
    y = y.cat.set_categories(levels) if levels else y.astype(str)
    fit = aorsf.orsf(X.assign(y=y), "y ~ .", n_tree=3, tree_seeds=1)
    assert model.fit(X, y).classes_.tolist() == ["Adelie", "Chinstrap", "Gentoo"]
    np.testing.assert_array_equal(model.predict_proba(X), fit.predict(X)[model.classes_])
    best = fit.pred_oobag[model.classes_].dropna().idxmax(axis=1)
    assert model.oob_score_ == pytest.approx((best == y[best.index].astype(str)).mean())


def test_boolean_classes():
    model, X, y = problem("binary")
    assert model.fit(X, y == "male").predict(X).dtype == bool
    assert 0.8 < model.oob_score_ < model.score(X, y == "male")


@pytest.mark.parametrize("names", [["y", "a b", "event", "x`", "1", "~", "class"], range(7, 0, -1)])
def test_any_column_names_text_and_repeated_labels(names):
    model, X, y = problem("regression")
    odd = X.astype({"island": str}).set_axis(names, axis=1).set_axis([0] * len(X))
    expected = clone(model).fit(X, y)
    np.testing.assert_array_equal(model.fit(odd, y).predict(odd), expected.predict(X))
    np.testing.assert_array_equal(model.feature_importances_, expected.feature_importances_)
    assert model.oob_score_ == oob_stat(fit_task("regression"))


@pytest.mark.parametrize("n_columns", [97, 150])
def test_a_frame_of_many_blocks_is_left_as_it_is(n_columns):
    x = np.random.default_rng(1).uniform(size=(n_columns, 60))
    X = pd.DataFrame({f"x{j}": column for j, column in enumerate(x)}, copy=False)
    y = np.column_stack([x[0], x[1] > 0.3])
    model = ObliqueSurvivalForest(n_tree=5, random_state=1)
    assert same_trees(model.fit(X, y).forest_, model.fit(x.T, y).forest_)
    assert X.shape == (60, n_columns)


def test_survival_outcomes_and_scores():
    model, X, y = problem("survival")
    time, status = y.to_numpy().T
    records = np.array(list(zip(status, time, strict=True)), [("died", bool), ("days", float)])
    risk, weights = model.fit(X, y).predict(X), 1.0 + np.arange(len(X)) % 3
    out_of_bag = model.forest_.predict(pred_type="risk_sum", oobag=True).to_numpy()
    assert model.oob_score_ == pytest.approx(brute_force_c(time, status, out_of_bag, weights**0))
    for form in (records, pd.DataFrame(records), y.to_numpy(), y.assign(status=status + 1)):
        np.testing.assert_array_equal(model.fit(X, form).predict(X), risk)
        score = model.score(X, form, weights)
        assert score == pytest.approx(brute_force_c(time, status, risk, weights))


@pytest.mark.parametrize(
    ("method", "pred_type"),
    [("predict_survival_function", "surv"), ("predict_cumulative_hazard_function", "chf")],
)
def test_curves_equal_predictions_at_any_time(method, pred_type):
    model, X, y = problem("survival")
    predict = getattr(model.fit(X, y), method)
    curves, times = predict(X[:5]), [0, model.unique_times_[0], 1000.5, 9999]
    expected = model.forest_.predict(
        X[:5], pred_type=pred_type, pred_horizon=times, boundary_checks=False
    )
    np.testing.assert_allclose([curve(times) for curve in curves], expected, atol=1e-12)
    np.testing.assert_array_equal([curve.y for curve in curves], predict(X[:5], return_array=True))
    np.testing.assert_array_equal(curves[0].x, np.unique(y["time"][y["status"] == 1]))


@pytest.mark.parametrize("name", KINDS)
def test_an_estimator_without_bags_lacks_importances_and_can_be_displayed(name):
    model, X, y = problem(name, importance="none", sample_with_replacement=False, sample_fraction=1)
    assert not hasattr(model, "feature_importances_")
    model.fit(X, y)
    assert not hasattr(model, "feature_importances_")
    assert not hasattr(model, "oob_score_")
    assert type(model).__name__ in estimator_html_repr(model)


def test_displaying_an_estimator_computes_nothing(monkeypatch):
    model, X, y = problem("survival", importance="none")
    assert model.fit(X, y).feature_importances_.any()
    for method in ("orsf_vi", "predict"):
        monkeypatch.setattr(aorsf.ObliqueForest, method, lambda *_, **__: pytest.fail("computed"))
    assert "ObliqueSurvivalForest" in estimator_html_repr(model)
    assert {"fit", "forest_", "unique_times_"} <= dict(inspect.getmembers(model)).keys()


def test_missing_predictors_can_be_imputed():
    model, X, y = problem("survival", na_action="impute_meanmode")
    X.loc[::9, "bili"] = np.nan
    assert model.fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"na_action": "omit"}, "na_action"),
        ({"control": aorsf.orsf_control_regression()}, "orsf_control_survival"),
        ({}, "two columns"),
    ],
)
def test_bad_input(settings, message):
    model, X, y = problem("survival", **settings)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y if settings else y["time"])


def test_scikit_learn_is_optional():
    code = "import sys; sys.modules['sklearn'] = None; import aorsf; print('ok'); aorsf.sklearn"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "ok\n"
    assert "pip install scikit-learn" in result.stderr


@pytest.mark.parametrize("name", KINDS)
def test_the_other_estimators_are_their_functions(name):
    (_, X, y), (data, formula) = problem(name), task(name)
    forest, boosted = {
        "survival": ("RandomSurvivalForest", "GradientBoostingSurvival"),
        "regression": ("RandomForestRegressor", "GradientBoostingRegressor"),
    }.get(name, ("RandomForestClassifier", "GradientBoostingClassifier"))
    model = getattr(aorsf.sklearn, forest)(ntree=20, mtry=0.5, random_state=1).fit(X, y)
    assert same_trees(model.forest_, aorsf.random_forest(data, formula, ntree=20, mtry=0.5, seed=1))
    assert model.oob_score_ > 0.7 and model.feature_importances_.sum() == pytest.approx(1)
    model = getattr(aorsf.sklearn, boosted)(random_state=1).fit(X, y)
    assert same_trees(model.forest_, aorsf.gbm(data, formula, seed=1))
    assert not hasattr(model, "oob_score_")


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 1), (3, 3), (-1, cpu_count())])
def test_n_jobs_means_what_it_does_in_scikit_learn(n_jobs, expected):
    model, X, y = problem("binary", n_jobs=n_jobs)
    assert model.fit(X, y).forest_.workers.count == expected


@pytest.mark.parametrize("kind", ["Classifier", "Regressor", "Survival"])
def test_boosters_route_gaps_by_default_as_gbm_does(kind):
    assert getattr(aorsf.sklearn, f"GradientBoosting{kind}")().na_action == "route"
