"""Training rows never pass for new ones, and rows that look alike stay tied."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf import orsf, plot, random_forest
from tests.support import FORMULAS, UNSPLIT, brute_force_auc, oob_stat, simulate

FORESTS = {
    "orsf": lambda *args, **options: orsf(*args, n_tree=100, tree_seeds=1, **options),
    "random_forest": lambda *args, **options: random_forest(*args, ntree=100, seed=1, **options),
}
every_forest = pytest.mark.parametrize("grow", FORESTS.values(), ids=FORESTS)


def noise(tree_type="classification", n_rows=300, seed=0):
    return simulate(tree_type, n_rows, 7, seed, signal=lambda x: 0)


@every_forest
@pytest.mark.parametrize("tree_type", FORMULAS)
def test_training_rows_are_scored_out_of_bag_in_any_form(grow, tree_type, tmp_path):
    data = noise(tree_type)
    fit = grow(data, FORMULAS[tree_type])
    expected, shuffled = fit.evaluate(), data.sample(frac=1, random_state=1)
    data.to_csv(tmp_path / "rows.csv", index=False)
    for rows in (data, shuffled, shuffled.to_dict("list"), pd.read_csv(tmp_path / "rows.csv")):
        pd.testing.assert_frame_equal(fit.evaluate(rows), expected)
    assert set(expected.scored_on) == {"out of bag"}


@every_forest
def test_a_mix_of_rows_gets_each_its_own_trees(grow):
    train, new = noise(), noise(seed=1)  # They share their labels.
    fit, mix = grow(train, "y ~ ."), pd.concat([train[250:50:-1], new[100:150]])
    shares = pd.concat([fit.predict(oobag=True)[250:50:-1], fit.predict(new[100:150])])
    assert fit.predict(mix, oobag=True).equals(shares)
    scored = fit.evaluate(mix, metrics="auc").iloc[0]
    area = brute_force_auc(mix.y.to_numpy() == 1, shares[1].to_numpy(), np.ones(250))
    assert (scored.value, scored.scored_on) == (pytest.approx(area), "new data and out of bag")
    assert fit.evaluate(new).scored_on[0] == "new data"


def test_the_apparent_score_is_named_and_comes_only_on_request():
    data = noise()
    fit = FORESTS["orsf"](data, "y ~ .")
    for rows in (data, None):
        scored = fit.evaluate(rows, metrics="auc", apparent=True)
        assert scored.value[0] > 0.95 and scored.scored_on[0] == "apparent"
    assert plot.roc(fit, data).get_title() == "Out of bag"
    assert plot.calibration(fit, data, apparent=True).get_title() == "Apparent"
    for model in (
        aorsf.rpart(data, "y ~ ."),
        aorsf.gbm(data, "y ~ ."),
        aorsf.irf(data, "y ~ .", ntree=9),
    ):
        assert model.evaluate(data, metrics="auc").scored_on[0] == "apparent"
        assert model.evaluate(noise(seed=1), metrics="auc").scored_on[0] == "new data"
    assert (
        aorsf.gbm(data, "y ~ .", train_fraction=0.5).evaluate(data[150:]).scored_on[0] == "new data"
    )


def test_a_fit_without_its_data_knows_its_rows_or_says_that_it_cannot(tmp_path):
    data = noise()
    fit = FORESTS["orsf"](data, "y ~ .", attach_data=False)
    assert fit.evaluate(data).value[0] == pytest.approx(oob_stat(fit))
    fit.save(tmp_path / "bare", data=False)
    assert aorsf.load(tmp_path / "bare").evaluate(data).scored_on[0] == "given data"


def test_test_rows_that_were_trained_on_are_out_of_bag_too():
    data = noise()
    fit = FORESTS["random_forest"](data, "y ~ .", xtest=data, ytest=data.y)
    assert fit.test.confusion.equals(fit.confusion)
    assert "Test rows: out of bag" in repr(fit)


def test_new_coarse_rows_are_not_taken_for_training_rows():
    train, new = ((simulate("classification", 300, 2, seed) > 0) for seed in (0, 1))
    fit = FORESTS["orsf"](train, "y ~ .")
    assert fit.evaluate(new).scored_on[0] == "new data"
    assert fit.evaluate(train[::3]).scored_on[0] == "out of bag"


@every_forest
def test_oobag_takes_true_rows_and_refuses_edited_ones(grow):
    data = noise()
    fit = grow(data, "y ~ .", weights=data.index % 5 > 0)
    shares = fit.predict(data, oobag=True)
    assert_array_equal(shares[data.index % 5 > 0], fit.predict(oobag=True))
    assert_array_equal(shares[::5], fit.predict(data[::5]))
    with pytest.raises(ValueError, match="have other values than in training"):
        fit.predict(data.assign(x0=data.x0[::-1].to_numpy()), oobag=True)
    with pytest.raises(ValueError, match="there are none"):
        fit.predict(data[::5], oobag=True)


def cross_validated(grow, data, formula, metric):
    folds = np.random.default_rng(0).permutation(len(data)) % 5
    fits = [(grow(data[folds != k], formula), data[folds == k]) for k in range(5)]
    return np.mean([fit.evaluate(rows, metrics=metric).value[0] for fit, rows in fits])


@every_forest
@pytest.mark.parametrize("terms", ["ascites", "edema", "ascites + hepato", "stage + spiders"])
@pytest.mark.parametrize(
    ("outcome", "metric"), [("Surv(time, status)", "harrell_c"), ("status", "auc")]
)
def test_coarse_predictors_score_as_in_cross_validation(grow, terms, outcome, metric):
    data, formula = aorsf.pbc_orsf, f"{outcome} ~ {terms}"
    fit, expected = grow(data, formula), cross_validated(grow, data, formula, metric)
    assert fit.evaluate(metrics=metric).value[0] == pytest.approx(expected, abs=0.03)
    if isinstance(fit, aorsf.ObliqueForest):
        assert oob_stat(fit) == pytest.approx(expected, abs=0.03)
    elif metric == "harrell_c":
        assert 1 - oob_stat(fit) == pytest.approx(expected, abs=0.03)


@UNSPLIT
@pytest.mark.parametrize("tree_type", ["survival", "classification"])
def test_a_forest_that_tells_no_rows_apart_scores_a_half(tree_type):
    data, formula = noise(tree_type), FORMULAS[tree_type]
    constant = data.assign(**{f"x{j}": 1 for j in range(7)})
    for fit in (
        orsf(constant, formula, tree_seeds=1),
        orsf(data, formula, split_min_obs=999, tree_seeds=1),
    ):
        with pytest.warns(UserWarning, match="slope: every row has the same prediction"):
            scores = fit.evaluate().query("metric in ('auc', 'harrell_c', 'uno_c')").value
        assert_allclose([oob_stat(fit), *scores], 0.5)


def test_the_roc_curve_of_a_coarse_predictor_has_the_area_that_it_prints():
    fit = FORESTS["orsf"](aorsf.pbc_orsf, "status ~ ascites")
    x, y = plot.roc(fit).lines[-1].get_data()
    assert np.trapezoid(y, x) == pytest.approx(oob_stat(fit))
