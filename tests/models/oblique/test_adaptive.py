"""The adaptive control: which direction wins, its arithmetic, and its defaults."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.linalg import cg

import aorsf
from aorsf import orsf, orsf_control
from tests.support import FORMULAS, Root, oob_stat, same_trees, simulate


def adaptive(tree_type):
    return orsf_control(tree_type, "adaptive")


def root_direction(data, weights=None):
    root = Root(data, "y ~ .", weights, control=adaptive("regression"), mtry=data.shape[1] - 1)
    return root.direction()[0], root.node.cuts.n_wanted


@pytest.mark.parametrize("n_columns", [5, 8, 19])
def test_a_sparse_truth_gets_least_squares_on_its_own_columns(n_columns):
    data = simulate("regression", 400, n_columns, signal=lambda x: 3 * x[:, 1] - 2 * x[:, 4])
    data["x4"] = 0.5 * data.x4 + data.x1 + 100
    weights = np.linspace(0.5, 1.5, 400)
    coef, _ = root_direction(data, weights)
    chosen = np.flatnonzero(coef)
    assert {1, 4} <= {*chosen} and len(chosen) <= 3
    x = np.column_stack([data.iloc[:, chosen], np.ones(400)]) * weights[:, None] ** 0.5
    assert_allclose(coef[chosen], np.linalg.lstsq(x, data.y * weights**0.5)[0][:-1], rtol=1e-8)


def test_many_small_effects_get_two_steps_towards_ridge_regression():
    data = simulate("regression", 400, 12, signal=lambda x: 0.12 * x.sum(axis=1))
    x, y = (part.to_numpy() - part.to_numpy().mean(axis=0) for part in (data.iloc[:, :-1], data.y))
    information, gradient = x.T @ x, x.T @ y
    diagonal = information.diagonal()
    ridge = 1 / (np.mean(gradient**2 / diagonal) / y.var() - 1)
    expected, _ = cg(
        information + ridge * np.diag(diagonal), gradient, maxiter=2, M=np.diag(1 / diagonal)
    )
    assert_allclose(root_direction(data)[0], expected, rtol=1e-8)


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_a_step_is_cut_on_its_column_and_a_slope_obliquely(tree_type):
    def roots(signal):
        data = simulate(tree_type, 600, 4, signal=signal)
        fit = orsf(
            data, FORMULAS[tree_type], control=adaptive(tree_type), mtry=4, n_tree=20, tree_seeds=1
        )
        return [fit.tree(k).iloc[0] for k in range(20)]

    steps = roots(lambda x: 4.0 * (x[:, 2] > 0.3) - 2)
    assert np.mean([root.coefficients == {"x2": 1.0} for root in steps]) >= 0.7
    assert np.median([root.cut for root in steps]) == pytest.approx(0.3, abs=0.1)
    assert all(
        {"x0", "x1"} <= root.coefficients.keys() for root in roots(lambda x: x[:, 0] - x[:, 1])
    )


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_it_beats_the_default_where_the_truth_is_sharp(tree_type):
    def signal(x):
        return 3.0 * (x[:, 0] > 0.8) - 3.0 * (x[:, 1] < -0.5) * (x[:, 2] > 0)

    data = simulate(tree_type, 800, 10, signal=signal)
    default = orsf(data, FORMULAS[tree_type], n_tree=150, tree_seeds=1)
    fit = default.orsf_update(control=adaptive(tree_type))
    metric = default.kind.scorer.tuning_metric
    new = simulate(tree_type, 3000, 10, 1, signal)
    ours, usual = (one.evaluate(new, metrics=metric).value[0] for one in (fit, default))
    assert ours > 1.05 * usual if tree_type == "survival" else ours < 0.98 * usual
    assert set(fit.importance.index[:3]) == {"x0", "x1", "x2"}


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_units_constants_and_threads_change_nothing(tree_type):
    data = simulate(tree_type, 200).assign(same=1.0, twin=lambda frame: frame.x0)
    fit = orsf(
        data, FORMULAS[tree_type], control=adaptive(tree_type), n_tree=30, tree_seeds=1, n_thread=1
    )
    assert same_trees(fit, fit.orsf_update(n_thread=3))
    scaled = fit.orsf_update(data=data.assign(x1=data.x1 * 2.0**40, x2=data.x2 * 2.0**-40))
    assert_allclose(scaled.pred_oobag, fit.pred_oobag)


def test_it_brings_defaults_only_for_what_the_user_leaves_alone():
    def settings(data, formula, **given):
        one = orsf(data, formula, no_fit=True, **given).settings
        return (
            one.mtry,
            one.n_split,
            one.leaf_min_obs,
            one.sample_with_replacement,
            one.split_min_stat,
        )

    pbc, control = (aorsf.pbc_orsf, "Surv(time, status) ~ . - id"), adaptive("survival")
    assert settings(*pbc)[:4] == (5, 5, 5, True)
    assert settings(*pbc, control=control) == (8, 2, 8, True, 9)
    assert settings(*pbc, control=control, leaf_min_obs=5, split_rule="cstat") == (
        8,
        2,
        5,
        True,
        0.55,
    )
    classes = (aorsf.ad_data, "Class ~ .")
    assert settings(*classes, control=adaptive("classification")) == (24, 8, 4, False, 0)
    assert settings(*classes, control=adaptive("classification"), sample_with_replacement=True)[3]


@pytest.mark.parametrize("formula", ["species ~ .", "body_mass_g ~ ."])
def test_every_verb(formula, tmp_path):
    tree_type = "classification" if "species" in formula else "regression"
    fit = orsf(aorsf.penguins, formula, control=adaptive(tree_type), n_tree=40, tree_seeds=1)
    assert oob_stat(fit) > 0.85
    for kind in ("anova", "negate", "permute"):
        assert "year" in fit.orsf_vi(importance=kind).index[-3:]
    assert fit.orsf_vs(n_predictor_min=5, cv_folds=2).n_predictors.tolist() == [5, 6, 7]
    assert fit.orsf_summarize_uni(2).to_frame()["mean"].notna().all()
    fit.combine(fit.orsf_update(tree_seeds=2)).save(tmp_path / "fit")
    assert aorsf.load(tmp_path / "fit").n_tree == 80
