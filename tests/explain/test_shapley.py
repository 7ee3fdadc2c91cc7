import itertools
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import gbm, irf, orsf, random_forest, rpart
from tests.models.oblique.test_study_designs import COMPETING, two_causes
from tests.support import FORMULAS, UNSPLIT, simulate

SMALL, SURV = {"n_tree": 8, "tree_seeds": 1}, "Surv(time, status) ~ "
AXIS = {"ntree": 8, "seed": 1}


def mixed(tree_type, gaps=0.0):
    data, rng = simulate(tree_type, 240, 3), np.random.default_rng(1)
    data["x1"] = data.x1.round()  # So that a half lies on a cut.
    data["g"] = pd.Categorical(
        pd.qcut(data.x0 + rng.normal(size=240), 12, list("abcdefghijkl")), ordered=False
    )
    for name in ("x0", "g"):
        data[name] = data[name].mask(rng.random(240) < gaps)
    return data


def three_classes():
    data = mixed("regression")
    return data.assign(y=pd.qcut(data.y, 3, ["low", "mid", "top"]))


def brute_force(fit, row, background, **options):
    names, n = [one.name for one in fit.design.variables], len(fit.design.variables)
    worth = {}
    for kept in itertools.product([False, True], repeat=n):
        hybrids = background.copy()
        for name in itertools.compress(names, kept):
            hybrids[name] = row[name].array.repeat(len(hybrids))
        worth[kept] = np.atleast_1d(fit.predict(hybrids, **options).to_numpy().mean(axis=0))
    return np.array(
        [
            sum(
                (worth[(*kept[:j], True, *kept[j + 1 :])] - value)
                / (n * math.comb(n - 1, sum(kept)))
                for kept, value in worth.items()
                if not kept[j]
            )
            for j in range(n)
        ]
    ).T


AT = {"pred_horizon": [60, 10, 10.5, *range(20, 30)]}
CASES = {
    "orsf survival": lambda: (
        d := mixed("survival"),
        orsf(d, SURV + ".", **SMALL),
        AT | {"pred_type": "surv"},
    ),
    "restricted mean": lambda: (
        d := mixed("survival"),
        orsf(d, SURV + ".", **SMALL),
        AT | {"pred_type": "time"},
    ),
    "competing": lambda: (
        d := two_causes(200)[0],
        orsf(d, COMPETING, **SMALL),
        {"cause": "relapse", "pred_type": "risk"},
    ),
    "routed": lambda: (
        d := mixed("regression", 0.3),
        orsf(d, "y ~ .", na_action="route", **SMALL),
        {"pred_type": "mean"},
    ),
    "terms": lambda: (
        d := mixed("regression", 0.3),
        orsf(d, "y ~ x0 * x1 + is.na(x0) + poly(x2, 2) + g", na_action="impute_meanmode", **SMALL),
        {"pred_type": "mean"},
    ),
    "calibrated": lambda: (
        d := mixed("classification"),
        orsf(d, "y ~ .", n_tree=30, tree_seeds=1).orsf_tune(),
        {"pred_type": "prob"},
    ),
    "forest": lambda: (
        d := three_classes(),
        random_forest(d, "y ~ .", **AXIS),
        {"pred_type": "vote"},
    ),
    "routed forest": lambda: (
        d := mixed("survival", 0.3),
        random_forest(d, SURV + ".", na_action="route", **AXIS),
        {"pred_type": "mort"},
    ),
    "irf": lambda: (
        d := mixed("classification"),
        irf(d, "y ~ .", n_iter=2, **AXIS),
        {"pred_type": "prob"},
    ),
    "rpart": lambda: (
        d := mixed("regression", 0.3),
        rpart(d, "y ~ .", cp=0.001, xval=0),
        {"pred_type": "mean"},
    ),
    "gbm classes": lambda: (
        d := three_classes(),
        gbm(d, "y ~ .", interaction_depth=3, seed=1),
        {"pred_type": "prob"},
    ),
    "gbm survival": lambda: (
        d := mixed("survival", 0.3),
        gbm(d, SURV + ".", interaction_depth=3, seed=1),
        AT | {"pred_type": "risk"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_exact_values_equal_brute_force(name):
    data, fit, options = CASES[name]()
    rows, background = data[:4].copy(), data[100:109]
    if "g" in rows:
        rows["x1"] += 0.5
    why = fit.shapley(rows, background=background, **options)
    assert not why.std_error.to_numpy().any()
    for k in range(4):
        found = why.values.iloc[k].to_numpy().reshape(-1, why.data.shape[1])
        expected = brute_force(fit, rows[k : k + 1], background, **options)[-len(found) :]
        assert_allclose(found, expected, atol=1e-9)
        assert_allclose(found.sum(axis=1) + why.base_value, why.prediction.iloc[k], atol=1e-9)


@pytest.fixture(scope="module")
def wide():
    data = simulate("classification", 300, 13, signal=lambda x: 2 * x[:, :3].prod(1) + x[:, 3])
    return data, orsf(data, "y ~ .", n_tree=20, tree_seeds=1)


def test_sampled_values_add_up_and_know_their_errors(wide):
    data, fit = wide
    exact, sampled = (fit.shapley(data[:15], background=20, tolerance=t) for t in (0, 0.01))
    assert_allclose(sampled.values.sum(axis=1) + sampled.base_value, fit.predict(data[:15])[1])
    assert 0.8 < ((sampled.values - exact.values) / sampled.std_error).stack().std() < 1.25
    assert (sampled.std_error.max(axis=1) <= 0.01 * sampled.values.abs().sum(axis=1)).all()


def test_a_row_gets_the_same_bits_in_any_batch_and_on_any_threads(wide):
    data, fit = wide
    together, alone = fit.shapley(data[:9], n_thread=2), fit.shapley(data[4:5], n_thread=1)
    pd.testing.assert_frame_equal(together.values[4:5], alone.values, check_exact=True)


def test_more_variables_than_a_word_has_bits():
    data = simulate("regression", 300, 70)
    fit = gbm(data, "y ~ .", n_trees=600, shrinkage=0.5, seed=1)  # Stumps add up.
    why = fit.shapley(data[:3], background=data[5:6])
    assert (why.values != 0).any().sum() > 40
    for name in ("x0", "x69"):
        changed = data.loc[[5] * 3].assign(**{name: data[name].to_numpy()[:3]})
        assert_allclose(why.values[name], fit.predict(changed) - why.base_value, atol=1e-9)


def test_an_offset_is_one_more_variable():
    data = simulate("regression", 100)
    fit = gbm(data, "y ~ x0 + offset(x1)", seed=1)
    why = fit.shapley(data[:5])
    assert_allclose(why.values["offset()"], data.x1[:5] - data.x1.mean())
    assert_allclose(why.prediction, fit.predict(data[:5], pred_type="mean"))


def test_the_background_follows_the_weights():
    data = simulate("regression", 400)
    weights = np.where(data.x0 > 0, 9.0, 1.0)
    fit = orsf(data, "y ~ .", weights=weights, **SMALL)
    for count, tolerance in ((400, 1e-9), (200, 0.2)):
        base = fit.shapley(data[:1], background=count).base_value
        assert base == pytest.approx(np.average(fit.predict(data), weights=weights), abs=tolerance)


def test_rows_with_gaps_are_passed_or_omitted():
    data = mixed("regression", 0.3)
    fit = orsf(data, "y ~ .", na_action="omit", **SMALL)
    passed, omitted = (fit.shapley(data[:20], na_action=one) for one in ("pass", None))
    assert passed.values.index.equals(data.index[:20])
    pd.testing.assert_frame_equal(passed.values.dropna(), omitted.values, check_index_type=False)
    assert omitted.data.index.equals(data[:20].dropna().index)


@UNSPLIT
def test_a_model_without_splits_has_nothing_to_share():
    data = simulate("regression", 50)
    assert not rpart(data, "y ~ .", cp=1).shapley(data[:2]).values.to_numpy().any()


def test_outputs_are_picked_and_handed_to_shap():
    data = three_classes().rename(columns={"x0": "<b>"})
    fit = orsf(data, "y ~ .", **SMALL)
    why, one = fit.shapley(data[:5]), fit.shapley(data[:5], class_="top")
    pd.testing.assert_frame_equal(why.at("top").values, one.values)
    pd.testing.assert_frame_equal(why.values["top"], one.values)
    explanation = why.to_explanation()
    assert_allclose(explanation[:, :, 2].values, one.values)
    assert_allclose(
        explanation.values.sum(axis=1) + explanation.base_values, why.prediction, atol=1e-9
    )
    assert "&lt;b&gt;" in why._repr_html_()
    assert "Exact" in repr(one)


def test_errors_name_the_cause(tmp_path):
    data = simulate("survival", 200, 25)
    fit = orsf(data, FORMULAS["survival"], **SMALL)
    cases = {
        "limit is 20": {"tolerance": 0},
        "cannot be averaged": {"pred_type": "median"},
        "class_ is for": {"class_": 1},
        "limit is 10,000": {"background": data.sample(10_001, replace=True)},
        "background has no complete": {"background": data.assign(x0=np.nan)},
    }
    for message, options in cases.items():
        with pytest.raises(ValueError, match=message):
            fit.shapley(data[:1], **options)
    fit.save(tmp_path / "bare", data=False)
    with pytest.raises(ValueError, match="without a background"):
        aorsf.load(tmp_path / "bare").shapley(data[:1])
    assert aorsf.load(tmp_path / "bare").shapley(data[:1], background=data[1:3]).values.size == 25
