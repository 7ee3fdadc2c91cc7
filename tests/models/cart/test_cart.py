import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import prune, rpart, rpart_control
from tests.support import DATA, PBC

CASES = json.loads((DATA / "rpart.json").read_text())["cases"]


def with_gaps(data, outcome, every):
    i = np.arange(1, len(data) + 1)
    return data.assign(
        **{
            name: data[name].mask((i * (i // 7) + i * j + j) % every == 0)
            for j, name in enumerate(data, 1)
            if name not in outcome
        }
    )


def fit_case(name):
    case = CASES[name]
    data, outcome = getattr(aorsf, case["data"]), re.findall(r"\w+", case["formula"].split("~")[0])
    i = np.arange(1, len(data) + 1)
    fit = rpart(
        with_gaps(data, outcome, 11) if case["gaps"] else data,
        case["formula"],
        weights=1 + np.sin(i) / 2 if case["weighted"] else None,
        xval=i % 5,
        **dict(case["control"]),
    )
    return fit, case, with_gaps(data, outcome, 5)[i % 3 == 0]


@pytest.mark.parametrize("name", CASES)
def test_nodes_equal_r(name):
    fit, case, _ = fit_case(name)
    frame = fit.frame
    assert frame.index.tolist() == case["node"]
    assert frame["split"].tolist() == case["split"]
    assert frame["var"].tolist() == case["frame"]["var"]
    if fit.class_levels:
        frame["yval"] = frame["yval"].cat.codes + 1
    for column in ("n", "wt", "dev", "yval"):
        assert_allclose(frame[column], case["frame"][column], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_cptable_equals_r(name):
    fit, case, _ = fit_case(name)
    expected = pd.DataFrame(case["cptable"]).map(float)  # JSON holds Inf and NaN as text.
    n_same = 3 if name == "loss" else 5  # R's cross-validation reads the losses transposed.
    assert_allclose(fit.cptable.iloc[:, :n_same], expected.iloc[:, :n_same], rtol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_importance_equals_r(name):
    fit, case, _ = fit_case(name)
    assert fit.variable_importance.to_dict() == pytest.approx(case["importance"], rel=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_predictions_with_missing_values_equal_r(name):
    fit, case, new = fit_case(name)
    # R predicts by another majority than it fits by, which shows in rows with no predictor.
    rows = new.notna().sum(axis=1).to_numpy() > 1
    assert rows.mean() > 0.95
    assert_allclose(fit.predict(new)[rows], np.array(case["predicted"])[rows], rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["classes"]])
def test_predicted_classes_equal_r(name):
    fit, case, new = fit_case(name)
    rows = new.notna().sum(axis=1).to_numpy() > 1
    predicted = fit.predict(new, pred_type="class").map(str)
    assert predicted[rows].tolist() == np.array(case["classes"])[rows].tolist()


@pytest.mark.parametrize("name", CASES)
def test_competing_and_surrogate_splits_equal_r(name):
    fit, case, _ = fit_case(name)
    splits = fit.summary().splits
    assert_allclose(splits["improve"].fillna(splits["agree"]), case["splits"]["improve"], rtol=1e-6)
    assert splits["var"].tolist() == case["splits"]["var"]


@pytest.mark.parametrize("name", CASES)
def test_residuals_and_the_matrix_type_equal_r(name):
    fit, case, _ = fit_case(name)
    assert_allclose(fit.residuals()[:30], case["residuals"], rtol=1e-6, atol=1e-9)
    rows = getattr(aorsf, case["data"])[:10]
    assert_allclose(fit.predict(rows, type="matrix"), case["matrix"], rtol=1e-6)
    first = np.reshape(case["matrix"], (10, -1))[:, 0]
    assert_allclose(fit.predict(rows, type="vector"), first, rtol=1e-6)


def test_each_row_of_the_cptable_is_a_pruned_tree():
    fit, _, _ = fit_case("bill_gaps")
    y, before = aorsf.penguins["bill_length_mm"], (repr(fit), fit.cptable.copy())
    for row in fit.cptable.itertuples():
        pruned = fit.prune(row.CP)
        assert pruned.tree()["split"].count() == row.nsplit
        assert ((y - pruned.predict()) ** 2).mean() / y.var(ddof=0) == pytest.approx(row.rel_error)
        assert pruned.cptable.equals(fit.cptable.loc[: row.Index])
    assert repr(fit) == before[0] == repr(prune(fit, 0))
    assert fit.cptable.equals(before[1])


@pytest.mark.parametrize("name", ["bill_gaps", "species_gaps"])
def test_dependence_is_the_slow_definition(name):
    fit, _, new = fit_case(name)
    for variable, values in {
        "island": ["Biscoe", "Dream", "Torgersen"],
        "flipper_length_mm": [186.0, 206.5, 220.0],
        "sex": ["female", "male"],
    }.items():
        slow = [np.atleast_1d(fit.predict(new.assign(**{variable: v})).mean()) for v in values]
        result = fit.orsf_pd_new({variable: values}, new, na_action="route")
        for value, means in zip(values, slow, strict=True):
            assert_allclose(result.loc[result[variable] == value, "mean"], means)


def test_a_level_that_a_node_never_saw_follows_its_surrogate():
    level, z = np.repeat(["a", "b", "c"], [20, 30, 50]), np.arange(100.0)
    data = pd.DataFrame({"far": 1 * (z >= 50), "level": level, "z": z % 50})
    fit = rpart(data.assign(y=np.repeat([0, 10, 100], [20, 30, 50])), "y ~ .", cp=0)
    assert fit.predict({"far": [0, 0], "level": ["c", "c"], "z": [3, 40]}).tolist() == [0, 10]


def test_fitting_and_prediction_share_one_majority():
    x, y = [0] * 10 + [1] * 15 + [np.nan] * 3, [0] * 10 + [9] * 15 + [0] * 3
    weights = np.repeat([2, 1, 1], [10, 15, 3])
    fit = rpart({"x": x, "z": np.ones(28), "y": y}, "y ~ .", weights=weights, method="anova")
    assert fit.frame["n"].tolist() == [28, 13, 15]
    assert fit.predict().tolist() == y


def test_a_value_on_the_cut_goes_high_and_adjacent_values_part():
    settings = {"method": "anova", "minsplit": 2}
    fit = rpart({"x": [1, 1, 3, 3], "y": [0, 0, 8, 8]}, "y ~ x", **settings)
    assert fit.predict({"x": [2]}).tolist() == [8]
    fit = rpart({"x": [1, 1, 1 + 2**-52, 1 + 2**-52], "y": [0, 0, 8, 8]}, "y ~ x", **settings)
    assert fit.predict().tolist() == [0, 0, 8, 8]


@pytest.mark.parametrize(
    "settings", [{"minsplit": 10**6}, {"minbucket": 10**9}, {"maxdepth": 0}, {"cp": 5}]
)
def test_settings_beyond_the_data_leave_the_root(settings):
    data = aorsf.penguins.iloc[::10]
    fit = rpart(data, "body_mass_g ~ .", xval=1000, maxsurrogate=1000, **settings)
    assert_allclose(fit.predict(data), data["body_mass_g"].mean())
    assert fit.cptable["xerror"].tolist() == pytest.approx([(34 / 33) ** 2])
    assert fit.variable_importance.empty
    assert repr(fit).endswith("*")


def test_a_full_tree_fits_every_row():
    fit = rpart(aorsf.penguins, "sex ~ .", cp=-1, minsplit=2, seed=1)
    assert (fit.predict(type="class") == aorsf.penguins["sex"]).all()
    assert np.isfinite(fit.cptable).all(axis=None)


def test_threads_control_and_pickling_change_nothing():
    first = rpart(aorsf.penguins, "sex ~ .", cp=0.002, seed=3, n_thread=1)
    second = rpart("sex ~ .", aorsf.penguins, control=rpart_control(cp=0.002), seed=3, n_thread=3)
    second = pickle.loads(pickle.dumps(second))
    assert first.cptable.equals(second.cptable)
    assert first.predict().equals(second.predict())


def test_fold_labels_follow_the_rows_that_are_kept():
    data, folds = aorsf.penguins, np.arange(333) % 4
    data["sex"] = data["sex"].mask(data.index < 7)
    expected = rpart(data[7:], "sex ~ .", xval=folds[7:]).cptable
    assert rpart(data, "sex ~ .", xval=folds).cptable.equals(expected)


def test_printing_and_html():
    data = aorsf.penguins.rename(columns={"island": "<b>"})
    fit = rpart(data, "species ~ .")
    assert "    6) <b>=Dream,Torgersen 7 2 Chinstrap (0.2857143 0.7142857 0.0000000) *" in repr(fit)
    assert "&lt;b&gt;=Biscoe" in fit._repr_html_()


def test_errors_name_the_cause():
    with pytest.raises(ValueError, match="goes with survival"):
        rpart(aorsf.pbc_orsf, PBC, method="anova")
    for settings, message in [({"xval": [1, 2]}, "333 rows"), ({"method": "gini"}, "'anova'")]:
        with pytest.raises(ValueError, match=message):
            rpart(aorsf.penguins, "sex ~ .", **settings)
    with pytest.raises(TypeError, match="from rpart"):
        prune(aorsf.penguins, 0.1)


def test_equally_strong_splits_stay_together_as_in_r():
    table = rpart(aorsf.pbc_orsf, "trt ~ time", xval=0).cptable
    assert table["nsplit"].tolist() == [0, 4, 8, 16, 19]
    assert_allclose(table["CP"], [0.0368, 0.0165, 0.0147, 0.0123, 0.01], atol=5e-5)


def test_a_series_of_folds_matches_by_label():
    data = aorsf.penguins
    folds = pd.Series(np.arange(len(data)) // 50, data.index)
    tables = [rpart(data, "sex ~ .", xval=given).cptable for given in (folds[::-1], folds.tolist())]
    pd.testing.assert_frame_equal(*tables)
