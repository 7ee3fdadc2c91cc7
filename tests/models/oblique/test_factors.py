"""An unordered factor is one variable of an oblique forest."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf import orsf, orsf_control
from tests.storage.examples import rows
from tests.support import (
    DATA,
    FORMULAS,
    PBC,
    fit_task,
    follow_table,
    importance_by_hand,
    oob_stat,
    simulate,
    walk_by_hand,
)

KINDS = ["anova", "negate", "permute"]


def factor(codes):
    return pd.Categorical.from_codes(codes, [f"k{code:02}" for code in range(codes.max() + 1)])


def with_factor(tree_type, n_levels, n_rows=300):
    """The level `g` stands for a hidden cause, and `two` is noise."""
    rng = np.random.default_rng(n_levels)
    data = simulate(tree_type, n_rows, 4)
    codes = rng.permutation(n_levels)[pd.qcut(data.pop("x0"), n_levels, labels=False)]
    return data.assign(g=factor(codes), two=factor(rng.integers(2, size=n_rows)))


def reordered(column, order):
    return column.cat.reorder_categories(column.cat.categories[order])


def least_squares(x, y, w):
    return np.linalg.lstsq(x - x.mean(axis=0), y if y.ndim == 1 else y[:, 1])[0]


METHODS = {
    "one step": {"max_iter": 1},
    "glm": {"max_iter": 20},
    "adaptive": {"method": "adaptive"},
    "net": {"method": "net"},
    "random": {"method": "random"},
    "function": {"method": least_squares},
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("tree_type", [*FORMULAS, "three classes"])
def test_the_order_of_levels_changes_nothing(tree_type, method):
    if tree_type == "three classes":
        data, tree_type = with_factor("regression", 11), "classification"
        data["y"] = pd.qcut(data.y, 3, labels=list("abc"))
    else:
        data = with_factor(tree_type, 11)
    order = np.random.default_rng(0).permutation(11)
    shuffled = data.assign(g=reordered(data.g, order), two=reordered(data.two, [1, 0]))
    control = orsf_control(tree_type, **METHODS[method])
    first, second = (
        orsf(frame, FORMULAS[tree_type], control=control, n_tree=5, tree_seeds=1)
        for frame in (data, shuffled)
    )
    assert_allclose(first.predict(data), second.predict(data), atol=1e-12)
    for kind in KINDS[not control.has_p_values :]:
        expected = first.orsf_vi(importance=kind)
        assert expected["g"] != 0
        assert_allclose(second.orsf_vi(importance=kind)[expected.index], expected, atol=1e-12)


def test_dependence_on_edema_ignores_the_order_of_its_levels():
    named = aorsf.pbc_orsf.edema.cat.rename_categories(["none", "treated", "despite"])
    first, second = (
        orsf(aorsf.pbc_orsf.assign(edema=edema), PBC, n_tree=100, tree_seeds=1)
        .orsf_pd_oob({"edema": ["none", "treated", "despite"]}, pred_horizon=1826)["mean"]
        .to_numpy()
        for edema in (named, named.astype(str))
    )
    assert_allclose(first, second, atol=1e-12)
    assert (np.diff(first) > 0.02).all()


@pytest.mark.parametrize("kind", ["negate", "permute"])
def test_twice_the_signal_gives_about_twice_the_importance(kind):
    rng = np.random.default_rng(0)
    data, codes = simulate("regression", 1500, signal=lambda x: x[:, 0]), np.arange(1500) % 6
    effects = rng.normal(size=6)
    data = data.assign(g=factor(codes), y=data.y + (effects / effects.std() * 2**0.5)[codes])
    found = orsf(data, "y ~ .", n_tree=50, tree_seeds=1).orsf_vi(importance=kind)
    assert 1.5 < found["g"] / found["x0"] < 2.7


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_a_noise_factor_of_many_levels_is_cheap_and_ranks_low(tree_type):
    data = simulate(tree_type, 1000, 8, signal=lambda x: x[:, :4] @ [1, -0.8, 0.6, 0.5])
    noisy = data.assign(g=factor(np.random.default_rng(1).integers(60, size=1000)))
    plain, fit = (orsf(one, FORMULAS[tree_type], n_tree=150, tree_seeds=1) for one in (data, noisy))
    assert oob_stat(fit) > oob_stat(plain) - 0.01
    for kind in KINDS:
        found = fit.orsf_vi(importance=kind)
        assert found["g"] < 0.4 * found[["x0", "x1", "x2", "x3"]].min()


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_a_factor_of_many_levels_that_matters_is_found(tree_type):
    fit = orsf(with_factor(tree_type, 60, 1000), FORMULAS[tree_type], n_tree=50, tree_seeds=1)
    assert [fit.orsf_vi(importance=kind).index[0] for kind in KINDS[1:]] == ["g", "g"]
    # Small nodes cannot show 60 levels to differ, so ANOVA is only sure to put it above its like.
    shuffled = fit.training.frame().assign(g=factor(np.arange(1000) % 60))
    assert fit.importance["g"] > 5 * fit.orsf_update(data=shuffled).importance["g"]


def test_mtry_and_selection_count_variables():
    fit = orsf(with_factor("regression", 51), "y ~ .", n_tree=20, tree_seeds=1)
    assert (fit.mtry, fit.training.x.shape[1]) == (3, 5)
    root = fit.orsf_update(mtry=5).tree(0).at[0, "coefficients"]
    assert {name.split("_")[0] for name in root} == {"x1", "x2", "x3", "g", "two"}
    assert sum(name.startswith("g_") for name in root) > 45
    path = fit.orsf_vs(n_predictor_min=1, cv_folds=2)
    assert path["n_predictors"].tolist() == [1, 2, 3, 4, 5]
    assert path["predictors_included"][1] == ["x1", "g"]
    assert path["stat_value_cv"][1] > 0.3


@pytest.mark.parametrize("kind", KINDS)
def test_ungrouped_importance_lists_every_level(kind):
    data = simulate("regression", 600, 2, signal=lambda x: x[:, 0])
    codes = np.arange(600) % 5
    data = data.assign(g=factor(codes), two=factor(np.arange(600) % 2), y=data.y + 3 * (codes == 0))
    fit = orsf(data, "y ~ .", n_tree=30, tree_seeds=1, importance=kind, group_factors=False)
    levels = [f"g_k0{code}" for code in range(5)]
    assert set(fit.importance.index) == {"x0", "x1", "two_k01", *levels}
    assert fit.importance[levels].idxmax() == "g_k00"
    assert fit.importance["x0"] == fit.orsf_vi(importance=kind)["x0"]


def test_a_level_never_takes_another_name():
    data = with_factor("regression", 3).rename(columns={"x1": "g_k00"})
    data["g_k01_a"] = (
        data.g.cat.rename_categories(["b", "c", "d"]).sample(frac=1, random_state=0).array
    )
    data["g"] = data.g.cat.rename_categories({"k01": "k01_a_b"})
    fit = orsf(data, "y ~ .", n_tree=5, tree_seeds=1, mtry=6)
    names = set(fit.orsf_vi(False).index)
    assert len(names) == 10
    assert {"g_k00", "g_k00_", "g_k01_a_b", "g_k01_a_b_"} < names
    assert set(fit.tree(0).at[0, "coefficients"]) == names


@pytest.mark.parametrize("kind", ["negate", "permute"])
def test_importance_of_many_levels_equals_a_plain_loop(kind):
    fit = orsf(with_factor("regression", 12, 150), "y ~ .", n_tree=2, tree_seeds=1)
    for by_level in (False, True):
        expected = importance_by_hand(fit, kind, by_level)
        assert_allclose(fit.orsf_vi(not by_level, kind)[expected.index], expected, atol=1e-12)


@pytest.mark.parametrize("n_levels", [3, 8, 9, 30])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_the_table_of_a_tree_reproduces_its_routing(n_levels, has_gaps):
    data = with_factor("regression", n_levels)
    if has_gaps:
        holed = ["g", "x1", "two"]
        data[holed] = data[holed].mask(np.random.default_rng(0).random((300, 3)) < 0.2)
    formula = "y ~ . + is.na(x1)"  # The table has one name for this column and for the gap's term.
    fit = orsf(data, formula, n_tree=3, tree_seeds=1, mtry=4, na_action="route")
    gaps = data.isna().rename(columns={"two": "two_k01"}).add_prefix("is.na(").add_suffix(")")
    records = pd.get_dummies(data).fillna(0).join(gaps).to_dict("records")
    leaves = fit.predict(data, pred_type="leaf")
    for tree in range(3):
        nodes = fit.tree(tree)
        assert [follow_table(nodes, row) for row in records] == leaves[tree].tolist()


def test_a_declared_level_without_rows_scores_zero():
    data = with_factor("regression", 12)
    fit = orsf(data[data.g != "k05"], "y ~ .", n_tree=3, tree_seeds=1)
    new = data[data.g == "k05"]
    nodes = fit.tree(0)
    expected = [follow_table(nodes, row) for row in pd.get_dummies(new).to_dict("records")]
    assert fit.predict(new, pred_type="leaf")[0].tolist() == expected


def test_a_function_gets_one_column_of_scores():
    data, seen = with_factor("regression", 6), []

    def record(x, y, w):
        seen.append((x.copy(), y.copy()))
        return np.ones(x.shape[1])

    control = orsf_control("regression", record)
    whole = {"sample_with_replacement": False, "sample_fraction": 1, "oobag_pred_type": "none"}
    fit = orsf(data, "y ~ g", control=control, n_tree=1, tree_seeds=1, **whole)
    x, y = seen[0]
    assert x.shape == (300, 1)
    assert x.std() == pytest.approx(1)
    means = data.groupby("g", observed=True).y.transform("mean").set_axis(data.y)[y]
    assert np.corrcoef(x[:, 0], means)[0, 1] == pytest.approx(1)
    assert fit.predict(data).corr(data.y) > 0.6


def test_a_statistic_of_the_user_scores_factors_and_levels():
    fit = fit_task("regression", n_tree=4)
    for grouped in (True, False):
        expected = fit.orsf_vi_permute(grouped)
        own = fit.orsf_vi_permute(grouped, lambda y, w, s: -2 * np.mean((y - s) ** 2) / y.var())
        assert_allclose(own[expected.index], 2 * expected, atol=1e-12)


def test_a_file_of_format_1_keeps_its_dummies_until_it_is_updated():
    fit, data = aorsf.load(DATA / "format-1" / "oblique_survival.aorsf"), rows()
    x = np.column_stack([data.a, data.b, data.g == "u", data.g == "v"])
    assert_array_equal(fit.predict(data, pred_type="leaf")[0], walk_by_hand(fit.trees, 0, x))
    for kind in KINDS:
        by_column = fit.orsf_vi(False, kind)
        assert set(by_column.index) == {"a", "b", "g_u", "g_v"}
        mean = np.average(by_column[["g_u", "g_v"]], weights=x[:, 2:].sum(axis=0))
        assert fit.orsf_vi(importance=kind)["g"] == pytest.approx(mean)
    expected = [fit.predict(data.assign(g=level)).to_numpy().mean() for level in "uvw"]
    assert_allclose(fit.orsf_pd_inb({"g": list("uvw")})["mean"], expected)
    assert fit.orsf_vs(n_predictor_min=3, cv_folds=0)["n_predictors"].tolist() == [3, 4]
    fresh = orsf(data, "Surv(time, dead) ~ a + b + g", n_tree=4, tree_seeds=1)
    assert fit.orsf_update().predict(data).equals(fresh.predict(data))


@pytest.mark.parametrize("tree_type", FORMULAS)
@pytest.mark.parametrize("n_levels", [6, 60])
def test_anova_ranks_a_factor_above_a_number_with_half_its_signal(tree_type, n_levels):
    rng = np.random.default_rng(100)
    codes, effects = rng.integers(n_levels, size=600), rng.normal(size=n_levels)
    data = simulate(
        tree_type, 600, 6, signal=lambda x: 0.7 * x[:, 0] + effects[codes] / effects.std()
    )
    fit = orsf(data.assign(g=factor(codes)), FORMULAS[tree_type], n_tree=200, tree_seeds=1)
    assert fit.importance["g"] > 0.9 * fit.importance["x0"]
