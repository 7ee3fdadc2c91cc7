import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aorsf import gbm, orsf, random_forest
from tests.models.test_every_model import FITTERS
from tests.support import FORMULAS, simulate


def with_proxy(tree_type, n_rows=500, seed=0):
    data = simulate(tree_type, n_rows, seed=seed)
    return data.assign(x2=0.8 * data.x0 + 0.6 * data.x2)


@pytest.mark.parametrize("name", FITTERS)
def test_only_causes_are_missed(name):
    table = FITTERS[name](with_proxy("regression"), "y ~ .").orsf_vi_drop()
    assert set(table.index[table.p_value < 0.01]) == {"x0", "x1"}
    assert abs(table.value["x2"]) < 0.04


@pytest.mark.parametrize("metric", ["brier", "auc"])
def test_the_loss_is_that_of_a_refit_at_a_horizon(metric):
    data = with_proxy("survival")
    fit, reduced = (
        orsf(data, f"Surv(time, status) ~ {terms}", mtry=2, n_tree=30, tree_seeds=1)
        for terms in ("x0 * x1 + x2 + x3", "x1 + x3")
    )
    table = fit.orsf_vi_drop({"both": ["x0", "x2"]}, metric=metric, pred_horizon=20)
    full, less = (one.evaluate(pred_horizon=20, metrics=metric).value[0] for one in (fit, reduced))
    assert table.value["both"] == pytest.approx(abs(full - less))


def test_dropping_everything_loses_all_that_was_explained():
    data = with_proxy("regression")
    data.loc[::9, "x1"] = np.nan
    options = {"na_action": "impute_meanmode", "mtry_select_prob": [1, 1, 0, 0, 0], "mtry": 2}
    fit = random_forest(data, "y ~ .", ntree=50, seed=1, **options)
    table = fit.orsf_vi_drop(
        {"all": list(data.filter(like="x")), "drawn": ["x0", "x1"], "x0": "x0"}
    )
    assert table.value["all"] == pytest.approx(fit.rsq.iloc[-1], abs=0.02)
    assert table.value["x0"] > 0.2


def test_shuffling_a_linear_effect_costs_twice_its_variance():
    train, test = (simulate("regression", 3000, seed=seed) for seed in (0, 1))
    fit = gbm(train, "y ~ .", n_trees=300, seed=1)
    table = fit.orsf_vi_permute(new_data=test, conf_level=0.95).sort_index()
    assert_allclose(table.value, 2 * np.array([2.25, 1, 0, 0, 0]) / 4.25, atol=0.08)
    assert table.std_error["x0"] > 5 * table.std_error["x4"]


@pytest.mark.parametrize("name", FITTERS)
def test_every_model_has_permutation_importance(name):
    fit = FITTERS[name](simulate("classification", 300), "y ~ .")
    once, again = (fit.orsf_vi_permute(metric="auc", n_thread=count) for count in (1, 2))
    assert once.index[:2].tolist() == ["x0", "x1"]
    pd.testing.assert_series_equal(once, again, check_exact=True)


def test_errors_name_the_cause():
    fit = orsf(simulate("survival", 100), FORMULAS["survival"], n_tree=20, tree_seeds=1)
    cases = {
        "Did you mean 'x1'": {"variables": "X1"},
        "at least one": {"variables": {"none": []}},
        "one pred_horizon": {"metric": "auc", "pred_horizon": [10, 20]},
        "metric must be": {"metric": "ici"},
        "no row is a case": {"metric": "auc", "pred_horizon": 0},
    }
    for message, options in cases.items():
        with pytest.raises(ValueError, match=message):
            fit.orsf_vi_drop(**options)


def test_training_rows_cannot_pass_for_new_ones():
    data = simulate("regression", 100)
    with pytest.raises(ValueError, match="even noise looks important"):
        gbm(data, "y ~ .", seed=1).orsf_vi_permute(new_data=data)
