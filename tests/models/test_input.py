"""Ordinary but awkward input, through whole fits. tests/design covers its coding."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

import aorsf
from aorsf import orsf, orsf_control
from aorsf.sklearn import ObliqueForestClassifier, ObliqueForestRegressor
from tests.support import FORMULAS, PBC, fit_task, oob_stat, simulate

every_tree_type = pytest.mark.parametrize("tree_type", FORMULAS)


def fit_to(tree_type, data, **settings):
    return orsf(data, FORMULAS[tree_type], **{"n_tree": 100, "tree_seeds": 1, **settings})


@every_tree_type
@pytest.mark.parametrize("method", ["default", "glm", "net", "random"])
@pytest.mark.parametrize("change", ["x0 * 1e-9", "x0 + 1.7e9", "x0 * 1e9", "outlier"])
def test_scale_offset_and_one_huge_value_cost_no_accuracy(tree_type, method, change):
    data = simulate(tree_type, 300, signal=lambda x: 2 * x[:, 0])
    control = None if method == "default" else orsf_control(tree_type, method)
    changed = data.x0.where(data.index != 3, 1e12) if change == "outlier" else data.eval(change)
    before, after = (
        fit_to(tree_type, frame, control=control).pred_oobag.drop(3).to_numpy().reshape(299, -1)
        for frame in (data, data.assign(x0=changed))
    )
    accuracy = [abs(np.corrcoef(oob[:, 0], data.x0.drop(3))[0, 1]) for oob in (before, after)]
    assert accuracy[1] == pytest.approx(accuracy[0], abs=0.04 if change == "outlier" else 0.01)
    assert accuracy[1] > 0.85


@every_tree_type
@pytest.mark.parametrize("importance", ["anova", "negate", "permute"])
def test_constant_and_duplicated_columns(tree_type, importance):
    data = simulate(tree_type, 200).assign(flat=3.0, one_level="a", twin=lambda frame: frame.x0)
    fit = fit_to(tree_type, data, importance=importance)
    assert fit.importance[["flat", "one_level"]].tolist() == [0, 0]
    assert set(fit.importance.index[:3]) == {"x0", "twin", "x1"}


@every_tree_type
@pytest.mark.parametrize("shape", ["80 levels", "one predictor", "only factors", "wide"])
def test_awkward_shapes_learn(tree_type, shape):
    data = simulate(tree_type, 400, 1, signal=lambda x: 4 * x[:, 0])
    if shape == "80 levels":
        data["x0"] = pd.qcut(data.x0, 80, labels=[f"level {k}" for k in range(80)]).astype(str)
    elif shape == "only factors":
        data = data.assign(x0=np.where(data.x0 > 0, "a", "b"), g=np.tile(list("uvwx"), 100))
    elif shape == "wide":
        data = simulate(tree_type, 60, 600, signal=lambda x: 4 * x[:, 0])
        copies = data.x0.to_numpy()[:, None] + 0.5 * data.iloc[:, 1:100].to_numpy()
        data.iloc[:, 1:100] = copies
    assert oob_stat(fit_to(tree_type, data)) > (0.45 if tree_type == "regression" else 0.7)


@every_tree_type
def test_only_constant_predictors_give_the_overall_answer(tree_type):
    with pytest.warns(UserWarning, match="no predictor varies"):
        fit = fit_to(tree_type, simulate(tree_type, 50, 2).assign(x0=1, x1=2))
    assert len(fit.trees.child) == 100
    assert fit.predict().drop_duplicates().shape[0] == 1


@every_tree_type
@pytest.mark.parametrize("n_rows", [2, 3, 11])
@pytest.mark.filterwarnings("ignore:Lowered")
def test_tiny_data(tree_type, n_rows):
    data = simulate(tree_type, n_rows)
    outcome = {"time": np.arange(n_rows), "status": 1} if "time" in data else {"y": data.index % 2}
    control = orsf_control(tree_type)
    with pytest.warns(UserWarning, match="split_min_obs=10") if n_rows < 10 else nullcontext():
        fit = fit_to(tree_type, data.assign(**outcome), control=control, importance="permute")
    assert np.isfinite(fit.predict().to_numpy()).all()
    assert np.isfinite(fit.importance).all()


def test_a_declared_class_with_no_rows():
    data = aorsf.penguins
    wider = data.assign(
        species=data.species.cat.set_categories(["Emperor", *data.species.cat.categories])
    )
    fit = orsf(wider, "species ~ .", n_tree=25, importance="permute")
    assert (fit.predict(data)["Emperor"] == 0).all()
    assert oob_stat(fit) > 0.99
    assert fit.importance.index[0] == "bill_length_mm"


def test_one_rare_level_does_not_spoil_a_grid_search():
    data = simulate("regression", 120)
    x = data.drop(columns="y").assign(g=pd.Categorical(["rare", *"ab" * 59, "a"]))
    estimator = ObliqueForestRegressor(n_tree=20, random_state=1)
    search = GridSearchCV(estimator, {"mtry": [2, 3]}, cv=3).fit(x, data.y)
    assert (search.cv_results_["mean_test_score"] > 0.2).all()


def test_pred_spec_is_cleaned_like_the_data():
    fit = orsf(aorsf.penguins, "body_mass_g ~ .", n_tree=10)
    assert fit.orsf_pd_oob({"sex": [" male "]}).equals(fit.orsf_pd_oob({"sex": ["male"]}))


def test_a_comparison_in_the_outcome_is_evaluated():
    assert "N events: 165" in str(orsf(aorsf.pbc_orsf, "Surv(time, status == 0) ~ age", n_tree=1))


def test_settings_beyond_the_data_are_clamped_with_one_warning():
    with pytest.warns(UserWarning, match="mtry from 99 to 17") as caught:
        fit = fit_task("survival", mtry=99, leaf_min_obs=999, leaf_min_events=999, no_fit=True)
    assert [warning.filename.endswith("support.py") for warning in caught] == [True]
    assert (fit.mtry, fit.settings.leaf_min_obs, fit.settings.leaf_min_events) == (17, 138, 55)


def test_all_rows_in_every_tree():
    everything = {"sample_with_replacement": False, "sample_fraction": 1}
    fit = fit_task("survival", **everything)
    assert fit.predict().notna().all(axis=None)
    assert "OOB stat value: none" in str(fit)
    with pytest.raises(ValueError, match="every tree was grown on all the rows"):
        fit.predict(oobag=True)
    for setting in ({"importance": "permute"}, {"oobag_pred_type": "risk"}):
        with pytest.raises(ValueError, match="every row in every tree"):
            fit_task("survival", **everything, **setting)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_tree": 0}, "n_tree must be a whole number of at least 1, not 0"),
        ({"n_tree": 2.5}, "n_tree must be a whole number"),
        ({"n_tree": True}, "n_tree must be a whole number"),
        ({"n_tree": None}, "n_tree must be a whole number"),
        ({"n_tree": 2 * 10**9}, "would take"),
        ({"ntree": 5}, "no argument 'ntree'. Write .*n_tree="),
        ({"mtry": 0}, "mtry must be"),
        ({"n_thread": -1}, "n_thread must be"),
        ({"sample_fraction": 0}, "sample_fraction must be above 0 and at most 1"),
        ({"split_rule": "gini"}, "'logrank', 'cstat' for survival"),
        ({"split_rule": "cstat", "split_min_stat": 3.84}, "at most 1"),
        ({"importance": "permutation"}, "Did you mean 'permute'"),
        ({"importance": "anova", "control": orsf_control("survival", "net")}, '"negate" or'),
        ({"control": "net"}, "control must come from"),
        ({"control": orsf_control("regression")}, "is for regression"),
        ({"tree_seeds": [1, 2]}, "one number or 500"),
        ({"tree_seeds": 0.5}, "tree_seeds must be a whole number"),
        ({"oobag_pred_horizon": 1e5}, "past the last follow-up"),
        ({"oobag_fun": "auc"}, "oobag_fun must be a function"),
        ({"na_action": "pass"}, "na_action must be one of"),
        ({"verbose_progress": "yes"}, "True or False"),
        ({"weights": np.zeros(276)}, "weights"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        orsf(aorsf.pbc_orsf, PBC, **settings)


@pytest.mark.parametrize("every", [1, 9])
def test_the_classifier_answers_in_the_commonest_spelling(every):
    x, y = aorsf.penguins.drop(columns="species"), aorsf.penguins.species.astype(str)
    spaced = y.mask(y.index % every == 0, y + " ")
    clean, messy = (
        ObliqueForestClassifier(n_tree=20, random_state=1).fit(x, v) for v in (y, spaced)
    )
    assert messy.classes_.tolist() == [label + " " * (every == 1) for label in clean.classes_]
    assert (messy.predict_proba(x) == clean.predict_proba(x)).all()
    assert messy.oob_score_ == clean.oob_score_


def test_roughfix_fills_blank_text():
    assert aorsf.na_roughfix({"g": ["a", " ", "", "", "b", "b"]}).g.tolist() == [*"abbbbb"]


def test_test_rows_with_an_unused_level_can_be_saved(tmp_path):
    rows, is_dream = aorsf.penguins, aorsf.penguins.island == "Dream"
    fit = aorsf.random_forest(rows[~is_dream], "body_mass_g ~ .", ntree=5, xtest=rows[is_dream])
    aorsf.save(fit, tmp_path / "fit")
    assert aorsf.load(tmp_path / "fit").test.predicted.equals(fit.test.predicted)
