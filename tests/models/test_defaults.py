"""What a default call prints is right, and says what it is."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf import combine, gbm, orsf, random_forest, rpart
from tests.support import FORMULAS, PBC, in_bag, simulate


@pytest.mark.parametrize(("grow", "seed"), [(orsf, "tree_seeds"), (random_forest, "seed")])
def test_combined_forests_match_classes_by_label(grow, seed):
    data = aorsf.penguins
    turned = data.assign(
        species=data.species.cat.reorder_categories(["Gentoo", "Adelie", "Chinstrap"])
    )
    first, second = (
        grow(rows, "species ~ .", **{seed: k}) for k, rows in enumerate([data, turned])
    )
    joined = combine(first, second)
    assert_allclose(
        joined.predict(data), (first.predict(data) + second.predict(data)[first.class_levels]) / 2
    )
    assert joined.evaluate(metrics="accuracy").value[0] > 0.97


def test_levels_that_count_must_be_in_one_order():
    data = aorsf.penguins
    turned = data.assign(
        island=data.island.cat.reorder_categories(["Dream", "Torgersen", "Biscoe"])
    )
    for formula, need in [("as.numeric(island) ~ year", "outcome"), ("sex ~ island", "predictors")]:
        with pytest.raises(ValueError, match=f"the same {need}"):
            combine(*(random_forest(rows, formula, ntree=3) for rows in (data, turned)))


def rare_cases(n_rows, seed):
    return simulate("classification", n_rows, 5, seed, lambda x: 1.5 * x[:, 0] - 0.7 * x[:, 1] - 4)


def test_weights_that_balance_the_classes_find_more_cases():
    train, test = rare_cases(2000, 0), rare_cases(6000, 1).query("y == 1")
    weights = 1 / train.groupby("y").y.transform("size")
    plain, weighted, by_class = (
        random_forest(train, "y ~ .", ntree=100, seed=1, **options)
        for options in ({}, {"weights": weights}, {"classwt": {1: 0.5, 0: 0.5}})
    )
    recalls = [(fit.predict(test, type="response") == 1).mean() for fit in (plain, weighted)]
    assert recalls[0] < 0.15 and 0.22 < recalls[1] < 0.4
    assert_allclose(by_class.predict(test), weighted.predict(test), atol=0.05)
    assert weighted.oob_times.min() > 5
    assert 1 - weighted.confusion.class_error[1] == pytest.approx(recalls[1], abs=0.1)


@pytest.mark.parametrize("replace", [True, False])
def test_rows_are_drawn_in_proportion_to_their_weights(replace):
    data, weights = simulate("regression", 90), np.arange(90) % 3 + 1
    fit = random_forest(data, "y ~ .", weights=weights, sampsize=18, replace=replace, seed=1)
    expected = 1 - (1 - weights / 180) ** 18 if replace else weights / 10
    assert_allclose(in_bag(fit).mean(axis=1).reshape(-1, 3).mean(axis=0), expected[:3], atol=0.012)
    assert replace or (in_bag(fit).sum(axis=0) == 18).all()


def test_copies_are_noticed_only_beyond_chance():
    data = simulate("classification", 200, signal=lambda x: 0)
    for model in (random_forest, rpart, aorsf.irf):
        with pytest.warns(UserWarning, match="30 of the 230 rows are exact copies"):
            model(pd.concat([data, data[:30]]), "y ~ .")
    replicated = pd.concat([data, data.assign(y=data.y[::-1].to_numpy())])
    for rows in (replicated, simulate("classification", 2000).round()):
        assert "Copies" not in repr(orsf(rows, "y ~ .", n_tree=5))


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (orsf, {"weights": [1e5] + [1] * 399}, r"row 0 99.6% of the total.*leaf_min_obs=5"),
        (orsf, {"split_min_events": 399}, "split_min_events=399"),
        (orsf, {"split_min_stat": 1e4}, "split_min_stat=10000"),
        (random_forest, {"maxnodes": 1}, "maxnodes"),
        (random_forest, {"weights": [1e12] + [1] * 399}, "row 0 100.0% of the total"),
    ],
)
def test_a_forest_without_a_split_names_the_cause(model, options, cause):
    with pytest.warns(UserWarning, match=f"No tree has a split.*{cause}"):
        model(simulate("survival", 400), FORMULAS["survival"], **options)


@pytest.mark.parametrize("model", [orsf, random_forest, rpart, gbm])
@pytest.mark.parametrize("scale", [1e-170, 1e-99, 1e-49, 1e49, 1e99, 1e160, 4e307])
@pytest.mark.parametrize("column", ["x0", "y"])
def test_an_extreme_scale_fits_or_is_refused(model, scale, column):
    data = simulate("regression", 200, 2)
    scaled = data.assign(**{column: data[column] / data[column].abs().max() * scale})
    limit = 1e50 if column == "y" else 1e100 if model is orsf else 1e300
    if not 1 / limit < scale < limit:
        with pytest.raises(ValueError, match=f"values of '{column}' reach .* Change their unit"):
            model(scaled, "y ~ .")
    else:
        predicted = model(scaled, "y ~ .").predict(scaled)
        assert (predicted / predicted.max()).corr(data.y) > 0.8


def test_results_name_their_type():
    data = aorsf.pbc_orsf
    fit = orsf(data, PBC, n_tree=5)
    for pred_type in ("risk", "surv", "chf"):
        result = fit.predict(data, pred_type=pred_type, pred_horizon=[365, 730])
        assert (result.columns.name, result.columns.tolist()) == (pred_type, [365, 730])
        assert fit.orsf_pd_inb({"bili": [1]}, pred_type=pred_type).columns.name == pred_type
    assert "for the class 'male'" in repr(gbm(aorsf.penguins, "sex ~ ."))


@pytest.mark.parametrize("model", [orsf, random_forest, rpart, gbm, aorsf.irf])
def test_printouts_count_dropped_and_imputed_rows(model):
    data = simulate("regression", 100)
    holed = data.assign(x0=data.x0.mask(data.index < 7))
    assert "Rows " not in repr(model(data, "y ~ ."))
    assert "Rows dropped: 7" in repr(model(holed, "y ~ .", na_action="omit"))
    assert "imputed values: 7" in repr(model(holed, "y ~ .", na_action="impute_meanmode"))


def people(dtype):
    names = pd.Series([f"person{k:03}" for k in range(200)], dtype=dtype)
    data = simulate("regression", 200).assign(who=names, w=1 * (np.arange(200) != 7))
    data.loc[9, "x0"] = np.nan
    return data.set_index([names.rename("name"), "x4"])


@pytest.mark.parametrize("dtype", ["category", object, "string[pyarrow]"])
@pytest.mark.parametrize("model", [orsf, random_forest, rpart, gbm, aorsf.irf])
@pytest.mark.parametrize("n_levels", [1, 2])
def test_files_and_pickles_hold_no_label_of_other_rows(model, dtype, n_levels, tmp_path):
    data = people(dtype)
    data = (data if n_levels == 2 else data.droplevel(1))[:100]
    for groups in (
        [{"groups": "who"}, {"groups": data.who}] if model in (orsf, random_forest) else [{}]
    ):
        fit = model(data, "y ~ x0 + x1", weights="w", na_action="omit", **groups)
        fit.save(tmp_path / "fit")
        for content in ((tmp_path / "fit").read_bytes(), pickle.dumps(fit)):
            held = [k for k in range(200) if f"person{k:03}".encode() in content]
            assert held == [k for k in range(100) if k not in (7, 9)]


def test_a_loaded_fit_asks_for_the_rows_that_it_left_out(tmp_path):
    data = people(object)
    fit = orsf(data, "y ~ x0 + x1 + x2", weights=data.w, na_action="omit", n_tree=5)
    fit.save(tmp_path / "fit")
    loaded = aorsf.load(tmp_path / "fit")
    assert_array_equal(
        loaded.orsf_update("~ . - x2").predict(), fit.orsf_update("~ . - x2").predict()
    )
    for change in ({"formula": "~ . - x0"}, {"na_action": "impute_meanmode"}, {"weights": None}):
        assert fit.orsf_update(**change).n_obs == 199
        with pytest.raises(ValueError, match=r"bring back the 2 rows.*data="):
            loaded.orsf_update(**change)
