import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import aorsf
from aorsf import orsf, orsf_control, orsf_scale_cph, orsf_train, orsf_unscale_cph, orsf_update
from tests.support import (
    FORMULAS,
    PBC,
    TASKS,
    brute_force_auc,
    fit_task,
    in_bag,
    oob_stat,
    same_trees,
    simulate,
    task,
)

ALL_ROWS = {"sample_with_replacement": False, "sample_fraction": 1}


@pytest.fixture
def pbc():
    return aorsf.pbc_orsf


def test_the_printout(pbc):
    fit = orsf(pbc.assign(status=pbc.status + 1), PBC, tree_seeds=1)
    leaves = (fit.trees.child == 0).sum() / 500
    assert (
        str(fit)
        == repr(fit)
        == f"""\
---------- Oblique random survival forest

     Linear combinations: Accelerated Cox regression
          N observations: 276
                N events: 111
                 N trees: 500
      N predictors total: 17
   N predictors per node: 5
 Average leaves per tree: {leaves:g}
Min observations in leaf: 5
      Min events in leaf: 1
          OOB stat value: 0.84
           OOB stat type: Harrell's C-index
     Variable importance: anova

-----------------------------------------"""
    )
    classes, numbers = str(fit_task("multiclass")), str(fit_task("regression", no_fit=True))
    assert all(text in classes for text in ("N classes: 3", "Logistic regression", "AUC-ROC"))
    assert numbers.startswith("---------- Untrained oblique random regression forest")
    assert "events" not in classes + numbers


def test_ways_to_call(pbc):
    options = {"n_tree": 3, "tree_seeds": 1}
    first, *others = (
        orsf(pbc, PBC, **options),
        orsf(PBC, data=pbc, **options),
        orsf(PBC, pbc, **options),
        orsf(formula=PBC, data=pbc, **options),
        pbc.pipe(orsf, "time + status ~ . - id", **options),
    )
    assert all(same_trees(first, other) for other in others)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("method", ["glm", "net", "random"])
def test_any_number_of_threads_gives_the_same_bits(name, method):
    control = orsf_control(fit_task(name, no_fit=True).tree_type, method)
    one, *others = (
        fit_task(name, control=control, n_tree=90, importance="permute", n_thread=count)
        for count in (1, 2, 5)
    )
    for other in others:
        assert same_trees(one, other)
        assert one.pred_oobag.equals(other.pred_oobag)
        assert one.importance.equals(other.importance)
    assert oob_stat(one) > 0.75


def test_seeds():
    np.random.seed(329)
    first = fit_task("survival", tree_seeds=None)
    assert not same_trees(first, fit_task("survival", tree_seeds=None))
    np.random.seed(329)
    assert same_trees(first, fit_task("survival", tree_seeds=first.tree_seeds))
    assert same_trees(first, fit_task("survival", tree_seeds=None))  # The state was left alone.
    listed = fit_task("survival", n_tree=3, tree_seeds=[5, 6, 5]).predict(pred_type="leaf")
    assert listed[0].equals(listed[2])
    assert not listed[0].equals(listed[1])


def test_sampling_schemes():
    bootstrap = fit_task("regression", n_tree=300)
    assert in_bag(bootstrap).mean() == pytest.approx(1 - np.exp(-1), abs=0.01)
    assert_array_equal(bootstrap.trees.size[bootstrap.trees.first_node[:-1]], 333)
    subsample = in_bag(
        fit_task("regression", n_tree=300, sample_with_replacement=False, sample_fraction=0.3)
    )
    assert_array_equal(subsample.sum(axis=0), 100)
    assert stats.chisquare(subsample.sum(axis=1)).pvalue > 0.01


@pytest.mark.parametrize("seed", range(4))
def test_every_node_respects_its_limits(pbc, seed):
    limits = {"leaf_min_obs": 4 + seed, "leaf_min_events": 1 + seed, "split_min_obs": 25}
    fit = orsf(pbc, PBC, n_tree=10, tree_seeds=seed, sample_with_replacement=False, **limits)
    assert fit.trees.size[fit.trees.child > 0].min() >= 25
    splits = pd.concat([fit.tree(i) for i in range(10)])["coefficients"].dropna()
    assert max(len({name.split("_")[0] for name in split}) for split in splits) == fit.mtry
    leaves, bagged = fit.predict(pred_type="leaf"), in_bag(fit)
    for tree in range(10):
        counts = pbc.status[bagged[:, tree]].groupby(leaves[tree]).agg(["size", "sum"])
        assert_array_equal(
            counts["size"], fit.trees.size[fit.trees.first_node[tree] + counts.index]
        )
        assert (counts.min() >= [4 + seed, 1 + seed]).all()


def test_out_of_bag_statistics_equal_independent_ones(pbc):
    fit = orsf(pbc, PBC, n_tree=40, oobag_pred_horizon=[500, 2000], oobag_eval_every=15)
    assert fit.eval_oobag.n_trees.tolist() == [15, 30, 40]
    for n_tree, recorded in zip([15, 30, 40], fit.eval_oobag.stat_values, strict=True):
        risk = orsf_update(fit, n_tree=n_tree).pred_oobag.dropna()
        rows = pbc.loc[risk.index]
        assert_allclose(
            recorded, [concordance_index(rows.time, -risk[h], rows.status) for h in risk]
        )

    data, weights = aorsf.penguins, np.arange(333) % 3 + 1.0
    fit = orsf(data, "species ~ year + body_mass_g + bill_depth_mm", weights=weights, tree_seeds=1)
    by_class = [
        brute_force_auc((data.species == label).to_numpy(), shares.to_numpy(), weights)
        for label, shares in fit.pred_oobag.items()
    ]
    assert oob_stat(fit) == pytest.approx(np.mean(by_class))
    fit, y = fit_task("regression", weights=weights, n_tree=60), data.bill_length_mm
    error = np.average((y - fit.pred_oobag) ** 2, weights=weights)
    assert oob_stat(fit) == pytest.approx(1 - error / np.cov(y, aweights=weights, ddof=0))


@pytest.mark.parametrize(
    ("name", "pred_type"),
    [("survival", kind) for kind in ("surv", "chf", "mort", "time", "leaf")]
    + [("multiclass", "class"), ("regression", "leaf")],
)
def test_out_of_bag_types(name, pred_type):
    fit = fit_task(name, oobag_pred_type=pred_type)
    assert fit.pred_oobag.equals(fit.predict(oobag=True, pred_type=pred_type))
    assert oob_stat(fit) > 0.75


def test_oobag_fun(pbc):
    def c_index(y_mat, w_vec, s_vec):
        assert_array_equal(w_vec, 1)
        return concordance_index(y_mat[:, 0], -s_vec, y_mat[:, 1])

    fit = fit_task("survival", oobag_fun=c_index)
    assert fit.eval_oobag.stat_type == "User-specified function"
    assert oob_stat(fit) == pytest.approx(oob_stat(fit_task("survival")))
    fit = fit_task("multiclass", oobag_fun=lambda y, w, s: -np.mean((y - s) ** 2))
    errors = pd.get_dummies(aorsf.penguins.species).to_numpy() - fit.pred_oobag.to_numpy()
    assert oob_stat(fit) == pytest.approx(-np.mean(errors**2))
    with pytest.raises(TypeError, match="oobag_fun must return one number"):
        fit_task("regression", oobag_fun=lambda y, w, s: s)


def test_anova_counts_significant_coefficients():
    data = simulate("regression", 40, 3, signal=lambda x: 0.4 * x[:, 0])
    x = np.column_stack([data.iloc[:, :3], np.ones(40)])
    coef, (squares,), *_ = np.linalg.lstsq(x, data.y, rcond=None)
    t = coef / np.sqrt(np.diag(np.linalg.inv(x.T @ x)) * squares / 36)
    p_values = 2 * stats.t.sf(np.abs(t[:3]), 36)
    root_only = {"n_tree": 1, "mtry": 3, "split_min_obs": 40, **ALL_ROWS}
    for limit in np.concatenate([p_values * 0.999, p_values * 1.001]):
        fit = orsf(data, "y ~ .", importance_max_pvalue=limit, **root_only)
        assert_array_equal(fit.importance[["x0", "x1", "x2"]], p_values < limit)


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_a_custom_function_runs_through_the_same_grower(name):
    def least_squares(x_node, y_node, w_node):
        root = np.sqrt(w_node)
        x = np.column_stack([x_node, np.ones(len(x_node))])
        return np.linalg.lstsq(x * root[:, None], y_node * root, rcond=None)[0][:-1]

    data, formula = task(name)
    formula = formula.replace(".", "bill_depth_mm + flipper_length_mm + body_mass_g")
    settings = {"n_tree": 5, "tree_seeds": 1, "split_min_obs": 300}
    built_in = orsf(data, formula, **settings)
    own = orsf(data, formula, control=orsf_control(built_in.tree_type, least_squares), **settings)
    assert_array_equal(own.predict(pred_type="leaf"), built_in.predict(pred_type="leaf"))
    assert "Custom user function" in str(own)
    assert own.importance is None


@pytest.mark.parametrize("scale_x", [True, False])
def test_what_a_custom_function_sees(pbc, scale_x):
    seen = []

    def record(*arrays):
        seen.append(arrays)
        return np.ones((arrays[0].shape[1], 1))

    control = orsf_control("survival", record, scale_x=scale_x)
    orsf(pbc, "Surv(time, status) ~ age", control=control, n_tree=1, **ALL_ROWS)
    x, y, w = seen[0]
    age = (pbc.age - pbc.age.mean()) / pbc.age.std(ddof=0) if scale_x else pbc.age
    assert (np.diff(y[:, 0]) >= 0).all()
    assert_allclose(
        sorted(zip(*y.T, x[:, 0], strict=True)), sorted(zip(pbc.time, pbc.status, age, strict=True))
    )
    assert_array_equal(w, 1)


@pytest.mark.parametrize("returned", [[1.0], [np.nan] * 5, None, "abcde"])
def test_a_custom_function_that_misbehaves(returned):
    with pytest.raises(ValueError, match="one finite number for each of the 5 columns"):
        fit_task("survival", control=orsf_control("survival", lambda x, y, w: returned))
    with pytest.raises(ZeroDivisionError):
        fit_task("survival", control=orsf_control("survival", lambda x, y, w: 1 / 0))


def test_weights(pbc):
    plain = fit_task("survival")
    assert same_trees(plain, fit_task("survival", weights=np.full(276, 0.37)))
    weights = np.arange(276) % 3
    named = orsf(pbc.assign(w=weights), PBC, weights="w", n_tree=25, tree_seeds=1)
    subset = orsf(pbc[weights > 0], PBC, weights=weights[weights > 0], n_tree=25, tree_seeds=1)
    assert same_trees(named, subset)
    assert named.pred_oobag.equals(subset.pred_oobag)
    heavy = fit_task("survival", weights=1 + 4 * pbc.status)
    assert heavy.predict().mean().item() > plain.predict().mean().item() + 0.04


def test_na_action(pbc):
    holed = pbc.assign(chol=pbc.chol.where(pbc.index % 7 > 0))
    options = {"n_tree": 5, "tree_seeds": 1}
    omitted = orsf(holed, PBC, na_action="omit", **options)
    assert omitted.pred_oobag.equals(orsf(holed.dropna(), PBC, **options).pred_oobag)
    imputed = orsf_update(omitted, na_action="impute_meanmode")
    filled = orsf(holed.fillna({"chol": holed.chol.mean()}), PBC, **options)
    assert_allclose(imputed.predict(holed), filled.predict())


def test_train_and_update(pbc):
    untrained = fit_task("survival", no_fit=True)
    with pytest.raises(ValueError, match="orsf_train"):
        untrained.predict(pbc)
    assert untrained.orsf_time_to_train(10) > pd.Timedelta(0)
    assert untrained.orsf_update(n_tree=3).trees is None
    assert orsf_train(untrained) is untrained
    fit = fit_task("survival")
    assert same_trees(untrained, fit)
    smaller = orsf_update(fit, "~ . - age - edema", leaf_min_obs=9)
    direct = orsf(pbc, PBC + " - age - edema", n_tree=25, tree_seeds=1, leaf_min_obs=9)
    assert same_trees(smaller, direct)
    assert (smaller.mtry, fit.mtry) == (4, 5)
    assert orsf_update(fit, n_tree=3, modify_in_place=True) is fit
    assert fit.predict(pred_type="leaf").shape == (276, 3)
    with pytest.raises(TypeError, match="n_tree="):
        fit.orsf_update(ntree=4)


def test_without_the_data_a_fit_still_predicts(pbc):
    fit = fit_task("survival", attach_data=False, importance="negate")
    assert fit.predict(pbc).equals(fit_task("survival").predict(pbc))
    assert fit.pred_oobag.equals(fit_task("survival").pred_oobag)
    assert fit.predict(pbc, oobag=True).equals(fit.pred_oobag)
    for call in (fit.predict, fit.orsf_update):
        with pytest.raises(ValueError, match="attach_data=True"):
            call()


def test_copies_predict_the_same(pbc):
    fit = fit_task("survival")
    for other in (copy.deepcopy(fit), pickle.loads(pickle.dumps(fit))):
        assert other.predict(oobag=True).equals(fit.pred_oobag)


def test_scaling_round_trip():
    x = pd.DataFrame({"a": [1.0, 2, 6, 7], "b": 0.1}, index=list("wxyz"))
    scaled = orsf_scale_cph(x, w=[2, 1, 1, 0])
    assert_allclose(scaled, np.column_stack([(x.a - 2.5) / 1.75, np.zeros(4)]), atol=1e-15)
    pd.testing.assert_frame_equal(orsf_unscale_cph(scaled), x)
    with pytest.raises(ValueError, match="result of orsf_scale_cph"):
        orsf_unscale_cph(x)
    with pytest.raises(ValueError, match="4 finite weights"):
        orsf_scale_cph(x, w=[1, 2])


def test_trees_larger_than_the_first_allocation():
    data = simulate("regression", 12_000)
    fit = orsf(data, FORMULAS["regression"], n_tree=2, leaf_min_obs=1, split_min_obs=2, **ALL_ROWS)
    assert np.diff(fit.trees.first_node).min() > 10_000
    assert np.corrcoef(fit.predict(), data.y)[0, 1] > 0.95


def test_training_can_drop_the_rows():
    fit = fit_task("survival", no_fit=True).orsf_train(attach_data=False)
    assert fit.training is None
    assert same_trees(fit, fit_task("survival"))
