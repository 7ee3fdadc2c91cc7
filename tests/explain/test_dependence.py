import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf import orsf, pred_spec_auto
from aorsf._explain import grid as grid_module
from tests.support import FORMULAS, PBC, R_AORSF, TASKS, fit_task, in_bag, simulate, task


def slow_ice(fit, data, grid, rows, **options):
    """Edit the columns and predict: outputs x points x rows."""
    results = []
    for point in grid.to_dict("records"):
        by_tree = fit.predict(data.assign(**point), pred_aggregate=False, **options)
        by_tree = by_tree.reshape(len(data), fit.n_tree, -1)
        counts = ~in_bag(fit) if rows == "oob" else np.ones(by_tree.shape[:2])
        with np.errstate(invalid="ignore"):
            results.append(np.einsum("rto,rt->or", by_tree, counts * 1.0) / counts.sum(axis=1))
    return np.stack(results, axis=1)


def check_against_slow(fit, data, grid, rows, **options):
    expected = slow_ice(fit, data, grid, rows, **options)
    arguments = (grid, data) if rows == "new" else (grid,)
    ice, dependence = (
        getattr(fit, f"orsf_{kind}_{rows}")(*arguments, boundary_checks=False, **options)
        for kind in ("ice", "pd")
    )
    assert_allclose(ice["pred"], expected.ravel(), atol=1e-12)
    assert_allclose(dependence["mean"], np.nanmean(expected, axis=2).ravel(), atol=1e-12)
    quantiles = np.nanquantile(expected, [0.025, 0.5, 0.975], axis=2).reshape(3, -1)
    assert_allclose(dependence[["lwr", "medn", "upr"]].T, quantiles, atol=1e-12)
    for name in grid:
        assert_array_equal(ice[name], grid[name].to_numpy()[ice["id_variable"]])


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("rows", ["oob", "inb", "new"])
@pytest.mark.parametrize("n_points", [1, 9, 70])
def test_random_grids_equal_the_slow_definition(name, rows, n_points):
    fit, (data, _) = fit_task(name, n_tree=6, tree_seeds=n_points), task(name)
    rng = np.random.default_rng(n_points)
    names = rng.choice([variable.name for variable in fit.design.variables], 3, replace=False)
    grid = pd.DataFrame({str(name): rng.choice(data[name], n_points) for name in names})
    options = {"pred_horizon": [2000, 0, 500, 2000]} if name == "survival" else {}
    check_against_slow(fit, data, grid, rows, **options)


@pytest.mark.parametrize("pred_type", ["surv", "chf", "mort", "time"])
def test_every_survival_type(pred_type):
    grid = pd.DataFrame({"bili": [1, 3.3], "stage": ["4", "2"]})
    check_against_slow(fit_task("survival"), aorsf.pbc_orsf, grid, "oob", pred_type=pred_type)


@pytest.mark.parametrize("rows", ["oob", "new"])
@pytest.mark.parametrize(
    "terms", ["log(bili) + poly(bili, 2) + sex", "bili:age + sex * bili", "I(bili / chol) + sex"]
)
def test_transformed_terms_follow_their_variable(terms, rows):
    data = aorsf.pbc_orsf
    fit = orsf(data, f"Surv(time, status) ~ albumin + {terms}", n_tree=8, tree_seeds=1)
    grid = pd.DataFrame({"bili": [0.7, 2, 6], "sex": ["m", "f", "m"]})
    check_against_slow(fit, data, grid, rows)
    automatic = fit.orsf_pd_oob(pred_spec_auto("bili"))
    assert_allclose(automatic["bili"], data.bili.quantile([0.1, 0.25, 0.5, 0.75, 0.9]))


def test_panels_and_threads_change_no_bits(monkeypatch):
    fit = fit_task("survival", n_tree=200)
    request = {"pred_spec": {"bili": np.linspace(1, 5, 30)}, "pred_horizon": range(100, 3000, 99)}
    whole = fit.orsf_pd_oob(**request, n_thread=1)
    assert fit.orsf_pd_oob(**request, n_thread=3).equals(whole)
    monkeypatch.setattr(grid_module, "_PANEL_NUMBERS", 20_000)
    assert fit.orsf_pd_oob(**request, n_thread=2).equals(whole)


def test_memory_is_bounded():
    data = simulate("survival", 5_000)
    fit = orsf(data, FORMULAS["survival"], n_tree=2, leaf_min_obs=500)
    fit.orsf_pd_inb({"x0": 0})
    tracemalloc.start()  # All the predictions together would be 1.1 GB.
    fit.orsf_pd_inb({"x0": np.linspace(-1, 1, 200)}, pred_horizon=range(140), n_thread=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300e6


def test_layout():
    fit = fit_task("survival")
    spec = {"edema": [0.5, 1.0], "bili": [1, 2, 3]}
    table = fit.orsf_pd_oob(spec, pred_horizon=[900, 100])
    assert list(table) == ["pred_horizon", "edema", "bili", "mean", "lwr", "medn", "upr"]
    assert table["pred_horizon"].tolist() == [900] * 6 + [100] * 6
    assert table["edema"].tolist() == ["0.5", "1"] * 6
    assert table["bili"].tolist() == [1, 1, 2, 2, 3, 3] * 2
    apart = fit.orsf_pd_oob(spec, expand_grid=False, prob_values=[0.1], prob_labels=["low"])
    assert list(apart) == ["pred_horizon", "variable", "value", "level", "mean", "low"]
    assert apart["level"].tolist()[:2] == ["0.5", "1"]
    assert apart["value"].tolist()[2:] == [1, 2, 3]
    assert_array_equal(apart["mean"][2:], fit.orsf_pd_oob({"bili": [1, 2, 3]})["mean"])
    classes = fit_task("multiclass").orsf_pd_oob("sex")
    assert_allclose(classes.groupby("sex", observed=True)["mean"].sum(), 1)
    assert classes["class"].tolist() == ["Adelie"] * 2 + ["Chinstrap"] * 2 + ["Gentoo"] * 2


def test_a_variable_named_like_a_result_column_survives():
    data = aorsf.penguins.rename(columns={"sex": "class", "year": "mean"})
    table = orsf(data, "species ~ .", n_tree=20).orsf_pd_oob({"class": "male", "mean": 2008})
    assert table[["class_", "mean_"]].drop_duplicates().to_numpy().tolist() == [["male", 2008]]
    assert table["mean"].sum() == pytest.approx(1)


def test_ice_rows_carry_their_own_labels():
    data = aorsf.pbc_orsf.set_index(pd.Index([f"patient {k}" for k in range(276, 0, -1)]))
    fit = orsf(data, PBC, n_tree=50, tree_seeds=1)
    ice = fit.orsf_ice_oob({"sex": "f"}).set_index("id_row")["pred"]
    women = data.index[data.sex == "f"]
    assert_allclose(ice[women], fit.pred_oobag.loc[women, 1788], atol=1e-12)
    holed = data.head(3).assign(age=[50, np.nan, 60])
    kept = fit.orsf_ice_new({"sex": "f"}, holed, na_action="omit")
    assert kept["id_row"].tolist() == ["patient 276", "patient 274"]


def test_automatic_grids():
    data = aorsf.penguins.assign(big=lambda frame: frame.body_mass_g > 4000, flat=1.0)
    fit = orsf(data, "bill_length_mm ~ .", n_tree=20, attach_data=False)
    grids = {
        name: fit.orsf_pd_new(pred_spec_auto(name), data)[name].tolist()
        for name in ("year", "big", "flat", "island")
    }
    assert grids == {
        "year": [2007, 2008, 2009],
        "big": [False, True],
        "flat": [1],
        "island": ["Biscoe", "Dream", "Torgersen"],
    }


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ({"bili": [1, 30]}, {}, r"10 to 90% range.*30.*boundary_checks=False"),
        ({"billy": 1}, {}, "Did you mean 'bili'"),
        ({"id": 1}, {}, "does not use"),
        ({}, {}, "at least one"),
        ({"bili": []}, {}, "no values"),
        ({"bili": [1, np.nan]}, {}, "complete"),
        ({"sex": "x"}, {}, "'x'"),
        ({"bili": 1}, {"pred_type": "leaf"}, "cannot be averaged"),
        ({"bili": 1}, {"prob_values": [0.5]}, "prob_labels"),
        (
            dict.fromkeys(["bili", "age", "chol"], np.arange(1.0, 1001)),
            {"boundary_checks": False},
            r"1,000,000,000 points.* would take \d+ GB",
        ),
    ],
)
def test_clear_errors(spec, options, message):
    with pytest.raises(ValueError, match=message):
        fit_task("survival", n_tree=2).orsf_pd_oob(spec, **options)


def test_dependence_agrees_with_r():
    stored = R_AORSF["with_10000_trees"]
    fit = fit_task("survival", n_tree=3000)
    for key, name in [("pbc_pd_oob_bili", "bili"), ("pbc_pd_oob_sex", "sex")]:
        expected = pd.DataFrame(stored[key])
        ours = fit.orsf_pd_oob(
            {name: expected[name].unique()}, pred_horizon=expected.pred_horizon.unique()
        )
        both = ours.merge(expected, on=["pred_horizon", name], validate="1:1")
        assert len(both) == len(expected)
        assert_allclose(both["mean_x"], both["mean_y"], atol=0.03)

    fit = orsf(aorsf.ad_data, "Class ~ .", n_tree=3000, tree_seeds=1)
    summary = fit.orsf_summarize_uni(1, class_="Impaired")
    ours, expected = summary.to_frame(), pd.DataFrame(stored["ad_data_summarize_tau"])
    assert list(ours) == ["variable", "class", "importance", "value", "mean", "medn", "lwr", "upr"]
    assert set(ours["variable"]) == {"tau"}
    assert [line.split()[0] for line in str(summary).splitlines()[4:9]] == list(expected["value"])
    assert_allclose(ours["mean"], expected["mean"], atol=0.03)


@pytest.mark.parametrize("name", TASKS)
def test_the_summary_is_dependence_in_order_of_importance(name):
    fit = fit_task(name)
    table = fit.orsf_summarize_uni(3).to_frame()
    assert table["variable"].unique().tolist() == fit.importance.index[:3].tolist()
    for variable, rows in table.groupby("variable"):
        expected = fit.orsf_pd_oob(pred_spec_auto(variable), prob_values=[0.25, 0.5, 0.75])
        assert_allclose(rows[["mean", "lwr", "medn", "upr"]], expected.iloc[:, -4:])


def test_the_summary_prints_levels_as_text():
    data = aorsf.penguins.assign(code=lambda frame: frame.sex.cat.rename_categories(["007", "<b>"]))
    summary = orsf(data, "body_mass_g ~ code", n_tree=30).orsf_summarize_uni()
    assert " 007 " in str(summary)
    assert "&lt;b&gt;" in summary._repr_html_()
    assert str(summary).endswith("Predicted expected value for top 1 predictors")


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_the_true_pair_ranks_first(tree_type):
    data = simulate(tree_type, 1500, signal=lambda x: 2 * (x[:, 1] > 0) * x[:, 3] + 0.5 * x[:, 0])
    top = orsf(data, FORMULAS[tree_type], n_tree=100, tree_seeds=1).orsf_vint(sep=" x ").iloc[0]
    assert top["interaction"] == "x1 x x3"
    table = top["pd_values"]
    separate = pd.get_dummies(table[["x1", "x3"]].astype(str), dtype=float)
    left = table["link"] - separate @ np.linalg.lstsq(separate, table["link"], rcond=None)[0]
    assert top["score"] == pytest.approx(np.sqrt(np.mean(left**2)))


SHAPES = {
    "crossover": lambda x: 2.0 * ((x[:, 0] > 0) != (x[:, 1] > 0)) - 1,
    "product beside an additive pair": lambda x: x[:, 0] * x[:, 1] + x[:, 2] + x[:, 3],
}


@pytest.mark.parametrize("tree_type", FORMULAS)
@pytest.mark.parametrize("shape", SHAPES)
def test_interactions_keep_the_sign_of_an_effect(shape, tree_type):
    n_right = 0
    for seed in range(10):
        data = simulate(tree_type, 2000, 4, seed, SHAPES[shape])
        data = data.assign(x0=data.x0 > 0, x1=data.x1 > 0) if shape == "crossover" else data
        fit = orsf(data, FORMULAS[tree_type], n_tree=30, tree_seeds=seed)
        n_right += fit.orsf_vint()["interaction"][0] == "x0..x1"
    assert n_right >= 9


def test_a_grid_of_counts_reaches_both_bounds():
    counts = np.repeat([0, 1, 2, 3, 4, 6, 9, 20], [96, 24, 20, 16, 12, 8, 8, 16])
    data = simulate("regression", 200).assign(nodes=counts, rare=1 * (np.arange(200) < 9))
    fit = orsf(data, "y ~ .", n_tree=10, tree_seeds=1)
    assert fit.orsf_pd_oob(pred_spec_auto("nodes")).nodes.tolist() == [0, 1, 2, 3, 9]
    assert fit.orsf_pd_oob(pred_spec_auto("rare")).rare.tolist() == [0, 1]


@pytest.mark.parametrize("name", TASKS)
def test_no_call_changes_the_fit(name):
    fit, (data, _) = fit_task(name, n_tree=10), task(name)
    variable = fit.design.variables[1].name
    fit.predict()
    before = pickle.dumps(fit)
    for result in (
        fit.orsf_vi(),
        fit.orsf_vi_negate(),
        fit.orsf_vi_permute(),
        fit.orsf_pd_oob(variable),
        fit.orsf_ice_new(variable, data),
        fit.orsf_summarize_uni(2).to_frame(),
        fit.orsf_vint(),
        fit.orsf_vs(cv_folds=2),
        fit.tree(0),
        fit.predict(),
    ):
        numbers = result.index if result.ndim == 1 else result.select_dtypes(float).columns
        result[numbers] *= 2
    assert pickle.dumps(fit) == before


def test_the_automatic_grid_spans_the_observed_values():
    data = aorsf.pbc_orsf
    data = data.assign(chol=data.chol.mask(data.index < 150), age=data.age * (data.index < 100))
    formula = "Surv(time, status) ~ chol + age + factor(bili > 2)"
    fit = orsf(data, formula, n_tree=20, tree_seeds=1, na_action="impute_meanmode")
    for name in ("chol", "bili"):
        expected = data[name].quantile([0.1, 0.25, 0.5, 0.75, 0.9])
        assert_allclose(fit.orsf_pd_oob(pred_spec_auto(name))[name], expected)
    ages = fit.orsf_pd_oob(pred_spec_auto("age")).age.tolist()
    assert (len(ages), ages[0]) == (5, 0)
    assert ages[-1] == pytest.approx(data.age.quantile(0.9, "higher"))


def test_automatic_grids_follow_the_weights_as_in_r():
    data = pd.DataFrame({"y": np.arange(6.0), "a": [1, 2, 4, 7, 11, 20]})
    fit = aorsf.rpart(data, "y ~ a", weights=[1, 3, 1, 2, 5, 1])
    assert np.allclose(fit.orsf_pd_inb("a")["a"], [2, 3, 8, 10.2, 11.36])  # collapse::fnth


def test_a_frame_of_values_can_be_taken_one_variable_at_a_time():
    fit = aorsf.orsf(aorsf.pbc_orsf, "time ~ bili + age + I(status == 1)", n_tree=20)
    grid = {"bili": [1, 2], "age": [40, 50]}
    tables = [fit.orsf_pd_oob(spec, expand_grid=False) for spec in (grid, pd.DataFrame(grid))]
    pd.testing.assert_frame_equal(*tables)


def test_a_boolean_takes_no_value_in_between():
    fit = aorsf.orsf(aorsf.pbc_orsf.assign(k=lambda d: d.age > 50), "time ~ k + bili", n_tree=5)
    with pytest.raises(ValueError, match="True or False for 'k'"):
        fit.orsf_pd_oob({"k": [0, 0.25, 1]})
