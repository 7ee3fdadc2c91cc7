"""What the R packages' help pages use, against figures from R."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

import aorsf
from aorsf import gbm, orsf, penguins, random_forest
from tests.support import DATA, in_bag, same_trees, simulate

R = json.loads((DATA / "ported.json").read_text())


def coded(term, rows=penguins):
    design = orsf(penguins, f"species ~ {term}", no_fit=True).design
    return design.encode(rows).x, design.columns[0]


def test_natural_splines_are_rs_also_beyond_the_data():
    beyond = pd.DataFrame({"bill_length_mm": [20, 35, 44.5, 50, 70]})
    assert_allclose(coded("ns(bill_length_mm, df=4)", beyond)[0], R["ns"], atol=1e-8)


@pytest.mark.parametrize(
    ("key", "breaks"), [("cut", "4"), ("breaks", "c(-Inf, 40, 45.5, Inf), right=FALSE")]
)
def test_cut_has_rs_intervals(key, breaks):
    x, column = coded(f"cut(bill_length_mm, {breaks})")
    assert np.bincount(x[:, 0].astype(int)).tolist() == list(R[key].values())
    assert [one.replace(" ", "") for one in R[key]] == list(column.levels)
    assert coded(f"cut(bill_length_mm, {breaks})", penguins[-1:])[0] == x[-1]


def test_relevel_and_labels():
    assert coded('relevel(island, ref="Torgersen")')[1].levels == ("Torgersen", "Biscoe", "Dream")
    assert coded('relevel(sex, "male")', penguins[1:2])[0] == 1
    assert coded('cut(year, c(0, 2007, 2008, 3000), labels=c("z", "y", "x"))')[1].levels == tuple(
        "zyx"
    )
    for term, message in {
        'relevel(sex, "mal")': "one of the levels",
        "cut(year, c(2007, 2009))": "outside the breaks",
    }.items():
        with pytest.raises(ValueError, match=message):
            coded(term)


def test_proximities_are_rs_and_count_shared_leaves():
    fit = random_forest(penguins, "species ~ .", ntree=2000, seed=1)
    assert np.abs(fit.proximity().to_numpy()[::20, 4::20] - R["proximity"]).mean() < 0.015
    small = fit.orsf_update(ntree=20)
    leaves, out = small.predict(oobag=False, pred_type="leaf").to_numpy(), ~in_bag(small)
    same, both = leaves[0] == leaves[1:], out[0] & out[1:]
    assert_allclose(small.proximity(penguins).iloc[0, 1:], same.mean(axis=1))
    assert_allclose(small.proximity().iloc[0, 1:], (same & both).sum(1) / both.sum(1).clip(1))
    with pytest.raises(ValueError, match="1 to 20,000 rows, not 20,001"):
        small.proximity(penguins.sample(20_001, replace=True))


def test_an_unsupervised_forest_finds_the_species():
    fit = random_forest(penguins.drop(columns="species"), ntree=200, seed=1)
    near = fit.proximity().to_numpy() - np.eye(333)
    assert (penguins.species.to_numpy()[near.argmax(axis=1)] == penguins.species).mean() > 0.9
    assert len(aorsf.mds_plot(fit, penguins.species).collections) == 3


def test_imputation_is_rs():
    gappy = penguins.assign(body_mass_g=penguins.body_mass_g.mask(penguins.index % 5 == 0))
    filled = aorsf.rf_impute(gappy, "species ~ .", seed=1)
    assert np.abs(filled.body_mass_g[::5] - R["imputed"]).mean() < 25
    pd.testing.assert_frame_equal(filled[gappy.notna()], gappy)


def test_tune_rf_widens_until_it_stops_paying():
    data = simulate("regression", 300, 24)
    table = aorsf.tune_rf(data, "y ~ .", mtry_start=2, seed=1)
    assert table.mtry.tolist()[:4] == [1, 2, 4, 8]
    best = aorsf.tune_rf(data, "y ~ .", mtry_start=2, do_best=True, seed=1)
    assert (best.mtry, best.ntree) == (table.mtry[table.oob_error.idxmin()], 500)


@pytest.mark.parametrize(
    "fitter",
    [lambda d: orsf(d, "sex ~ .", n_tree=20), lambda d: random_forest(d, "sex ~ .", ntree=20)],
)
def test_growing_keeps_the_first_trees(fitter):
    fit = fitter(penguins)
    larger = fit.grow(5).grow(5)
    assert larger.n_tree == 30
    assert_array_equal(larger.predict(penguins, n_trees=20), fit.predict(penguins))


@pytest.mark.parametrize("subset", [penguins.year > 2007, np.flatnonzero(penguins.year > 2007)])
def test_a_subset_is_those_rows_alone(subset):
    fit = random_forest(penguins, "sex ~ .", subset=subset, ntree=10, seed=1)
    assert same_trees(
        fit, random_forest(penguins[penguins.year > 2007], "sex ~ .", ntree=10, seed=1)
    )
    assert fit.orsf_update("~ . - year").n_obs == fit.n_obs


def test_monotone_stumps_are_rs_and_deeper_trees_stay_monotone():
    formula = "body_mass_g ~ bill_length_mm + bill_depth_mm + flipper_length_mm"
    fit = gbm(penguins, formula, bag_fraction=1, n_trees=50, var_monotone=[-1, 1, 1])
    assert_allclose(fit.predict(penguins[:20]), R["monotone"])
    deep = fit.orsf_update(
        interaction_depth=8, var_monotone={"bill_length_mm": -1}, bag_fraction=0.5, seed=1
    )
    curves = deep.orsf_ice_inb(aorsf.pred_spec_auto("bill_length_mm", n_points=50)).pred.to_numpy()
    steps = np.diff(curves.reshape(50, -1), axis=0)
    assert steps.max() <= 1e-9 and steps.min() < -1


def test_more_rounds_continue_the_model_and_cv_fitted_gives_the_cv_error():
    fit = gbm(penguins, "body_mass_g ~ .", n_trees=30, cv_folds=3, seed=1)
    more = fit.gbm_more(200)
    assert_array_equal(more.predict(penguins, n_trees=30), fit.predict(penguins, n_trees=30))
    assert ((more.cv_fitted - penguins.body_mass_g) ** 2).mean() == pytest.approx(
        more.cv_error.min()
    )


def test_friedmans_h_tells_a_product_from_a_sum():
    data = simulate(
        "regression", 3000, signal=lambda x: 3 * x[:, 0] * x[:, 1] + 2 * x[:, 2] + 2 * x[:, 3]
    )
    fit = gbm(data, "y ~ .", n_trees=300, interaction_depth=4, seed=1)
    assert fit.interact_gbm(data, ["x0", "x1"]) > 0.85 > 0.1 > fit.interact_gbm(i_var=["x2", "x3"])


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_multinomial_fit_stays_finite(seed):
    x, y = load_iris(return_X_y=True, as_frame=True)
    fit = gbm(x=x, y=y.astype("category"), shrinkage=0.5, n_trees=500, seed=seed)
    assert np.isfinite(fit.predict(x, type="response")).all(axis=None)
    assert (fit.predict(x, pred_type="class") == y).mean() > 0.98


def test_boosting_keeps_a_subject_in_one_fold():
    subjects = simulate("regression", 100, signal=lambda x: 0).assign(id=range(100))
    data = subjects.loc[subjects.index.repeat(4)].reset_index(drop=True)
    fit = gbm(data, "y ~ .", groups="id", interaction_depth=6, cv_folds=5, seed=1)
    assert fit.cv_error.min() > 0.9 * data.y.var()
    with pytest.raises(ValueError, match="parts the rows of 50"):
        fit.orsf_update(train_fraction=0.505)


def test_the_iterative_forests_vignette_steps():
    x = np.random.default_rng(1).normal(size=(400, 8))
    y = (x[:, :2] > 0).all(axis=1)
    fit = random_forest(x=x, y=y, ntree=50, seed=1)
    leaves = aorsf.read_forest(fit, x)
    ones = leaves.tree_info.prediction == 1
    found = aorsf.rit(leaves.node_feature[ones, :], leaves.tree_info.size_node[ones], 5, 2, seed=1)
    assert found.interaction[0] == ("X1+", "X2+")
    with pytest.raises(TypeError, match=r"Call it: importance\(\)"):
        random_forest(x=x, y=y, mtry_select_prob=fit.importance)


def test_y_can_be_scikit_survivals_array():
    data = aorsf.pbc_orsf[::-1]
    x, y = data[["age", "bili"]], np.rec.fromarrays([data.status > 0, data.time], names="dead,days")
    fit = random_forest(x=x, y=y, xtest=x, ytest=y, ntree=5, seed=1)
    assert same_trees(fit, random_forest(data, "Surv(time, status) ~ age + bili", ntree=5, seed=1))
    assert gbm(x=x, y=y).distribution == "coxph"


HINTS = {
    "gbm(penguins, 'year ~ .', n_cores=8)": "n_thread=",
    "gbm(penguins, 'year ~ .', **{'n.cores': 8})": "n_thread=",
    "gbm(penguins, 'year ~ .', **{'interaction.depth': 8})": "interaction_depth=",
    "orsf(penguins, 'year ~ .', seed=1)": "tree_seeds=",
    "random_forest(penguins, 'year ~ .', keep_forest=True)": "not needed",
    "random_forest(penguins, 'year ~ .', do_trace=True)": "not needed",
    "random_forest(penguins, 'year ~ .', nPerm=2)": "lacks it",
    "random_forest(penguins, 'year ~ .', ntree=2).predict(predict_all=True)": "pred_aggregate=",
    "orsf(penguins, 'year ~ strata(sex)')": r"variable by itself\.$",
    "orsf(penguins, 'year ~ rcs(body_mass_g)')": r"ns\(x, df=3\)\.$",
    "orsf(penguins, 'year ~ wibble(body_mass_g)')": r"instead\.$",
    "exec('from aorsf import randomForest')": r"random_forest\(data",
    "aorsf.varImpPlot": r"var_imp_plot\(\)",
    "aorsf.plotcp": r"plot\.cp",
    "gbm(penguins, 'year ~ .').getTree": r"fit\.tree\(0\)",
}


@pytest.mark.parametrize("call", HINTS)
def test_rs_spelling_gets_the_python_line(call):
    with pytest.raises((TypeError, ValueError, ImportError, AttributeError), match=HINTS[call]):
        eval(call)


def test_learned_intervals_take_in_new_extremes():
    beyond = pd.DataFrame({"bill_length_mm": [1.0, 99.0]})
    assert coded("cut(bill_length_mm, 4)", beyond)[0].ravel().tolist() == [0, 3]
