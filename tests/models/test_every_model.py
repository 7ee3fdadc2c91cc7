"""Ordinary and awkward input gives the right result in every model."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aorsf

FITTERS = {
    "orsf": lambda *args, **options: aorsf.orsf(*args, n_tree=30, tree_seeds=1, **options),
    "random_forest": lambda *args, **options: aorsf.random_forest(
        *args, ntree=30, seed=1, **options
    ),
    "irf": lambda *args, **options: aorsf.irf(*args, ntree=30, n_iter=2, seed=1, **options),
    "rpart": lambda *args, **options: aorsf.rpart(*args, seed=1, xval=0, **options),
    "gbm": lambda *args, **options: aorsf.gbm(*args, seed=1, **options),
}
pytestmark = pytest.mark.parametrize("fit", FITTERS.values(), ids=FITTERS)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "a": rng.integers(1, 100, 200) * 1.0,
            "b": rng.integers(0, 9, 200),
            "flag": rng.random(200) < 0.5,
        }
    )
    frame["g"] = rng.choice(["0", "0.5", "1"], 200)
    return frame.assign(y=frame.a / 10 + 3 * (frame.g == "0.5") + rng.normal(size=200))


def means(model, rows, **options):
    return model.predict(rows, pred_type="mean", **options)


def accuracy(model, rows):
    return means(model, rows).corr(rows.y)


SAME_FIT = {
    "text": lambda d: d.astype({"g": object}),
    "string": lambda d: d.astype({"g": "string"}),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "unused level": lambda d: d.astype({"g": pd.CategoricalDtype(["0", "0.5", "z", "1"])}),
    "stray spaces": lambda d: d.assign(g=d.g.mask(d.flag, " " + d.g + "\xa0")),
    "spaced categories": lambda d: d.assign(g=d.g.mask(d.flag, " " + d.g).astype("category")),
    "nullable": lambda d: d.astype({"a": "Float64", "b": "Int64", "flag": "boolean"}),
    "narrow": lambda d: d.astype({"a": "float32", "b": "int8"}),
    "objects": lambda d: d.astype({"a": object}),
    "repeated index": lambda d: d.set_index(d.b.rename("key")),
    "two-level index": lambda d: d.set_index([d.g.rename("k"), d.b.rename("m")]),
    "dict": lambda d: d.to_dict("list"),
    "polars": lambda d: pytest.importorskip("polars").DataFrame(d.to_dict("list")),
    "odd names": lambda d: d.rename(columns={"a": "alk.phos", "b": "wt loss", "g": "lambda"}),
    "code as a name": lambda d: d.rename(columns={"a": "__import__('os')", "b": 3, "g": "µg"}),
}


@pytest.mark.parametrize("change", SAME_FIT.values(), ids=SAME_FIT)
def test_the_same_data_in_another_form_give_the_same_fit(fit, data, change):
    changed, before = change(data), data.copy()
    predicted = means(fit("y ~ .", data=changed), changed)
    assert_array_equal(predicted, means(fit(data, "y ~ ."), data))
    assert not isinstance(changed, pd.DataFrame) or predicted.index.equals(changed.index)
    assert data.equals(before)


def test_formulas_mean_what_they_do_in_r(fit, data):
    model = fit(
        data.rename(columns={"y": "scale"}), "scale ~ log(a) + I(b^2) + a:b + factor(b) + g"
    )
    by_hand = data.assign(
        l=np.log(data.a), s=data.b**2, f=data.b.astype("category"), p=data.a * data.b
    )
    assert_allclose(means(model, data), means(fit(by_hand, "y ~ l + s + f + g + p"), by_hand))


AWKWARD = {
    "constant and twin": lambda d: d.assign(flat=1, twin=d.a),
    "tiny": lambda d: d.assign(a=d.a * 1e-9),
    "offset": lambda d: d.assign(a=d.a + 1.7e9),
    "outlier": lambda d: d.assign(a=d.a.where(d.index > 0, 1e12)),
    "80 levels": lambda d: d.assign(a=pd.cut(d.a, 80).astype(str)),
    "one predictor": lambda d: d[["a", "y"]],
    "only factors": lambda d: d[["g", "y"]].assign(a=pd.cut(d.a, 5)),
}


@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_awkward_predictors_still_inform(fit, data, change):
    assert accuracy(fit(change(data), "y ~ ."), change(data)) > 0.8


@pytest.mark.parametrize(
    ("change", "formula", "message"),
    [
        (lambda d: d, "y ~ . - flg", "Did you mean 'flag'"),
        (lambda d: d.rename(columns={"b": "a"}), "y ~ .", "duplicate"),
        (lambda d: d.assign(y=1), "y ~ .", "constant"),
        (lambda d: d.assign(a=d.a.astype(str).mask(d.b == 0, "<0.1")), "y ~ .", "'<0.1'"),
        (lambda d: d.assign(name=[f"p{k}" for k in d.index]), "y ~ .", "- name"),
        (lambda d: d.assign(day=pd.Timestamp("2020")), "y ~ .", "'day' holds date"),
        (lambda d: d.assign(a=d.a.mask(d.b == 0, np.inf)), "y ~ .", "infinite"),
        (lambda d: d.assign(a=np.nan), "y ~ .", "no observed value"),
        (lambda d: d, "Surv(a, b) ~ g", "b == "),
        (lambda d: d.assign(a=d.a.astype(str).mask(d.b < 6, ".")), "y ~ .", r"apart from '\.'"),
        (lambda d: d.assign(a=pd.Categorical(d.a.astype(str) + " kg")), "y ~ .", " kg'"),
        (lambda d: d.assign(y=np.where(d.b, d.flag.map(str), "true")), "y ~ .", "'True', 'true'"),
        (lambda d: d.reset_index(names="Unnamed: 0"), "y ~ .", "- `Unnamed: 0`"),
        (lambda d: d, "y ~ a + I(g == 'V')", "no level 'V'"),
    ],
)
def test_bad_data_get_a_clear_error(fit, data, change, formula, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(change(data), formula)


def test_classes(fit, data):
    high = data.y > 6
    for outcome, levels in [
        (high, [False, True]),
        (np.where(high, 7, 3), [3, 7]),
        (np.where(high, "hi", "a"), ["a", "hi"]),
    ]:
        model = fit(data.assign(y=outcome), "y ~ .")
        assert model.class_levels == levels
        assert (model.predict(data, pred_type="class") == outcome).mean() > 0.85
    declared = pd.Categorical(np.where(high, "hi", "lo"), ["lo", "none", "hi"])
    shares = fit(data.assign(y=declared), "y ~ .").predict(data, pred_type="prob")
    assert (shares["none"] == 0).all()
    assert_allclose(shares.sum(axis=1), 1)


def test_new_data(fit, data):
    model = fit(data, "y ~ .")
    whole = means(model, data)
    assert_array_equal(means(model, data.iloc[:, -2::-1].assign(extra=1)), whole)
    assert_array_equal(means(model, data.astype({"g": float})), whole)
    assert_array_equal(
        means(model, data[7:8].astype({"g": pd.CategoricalDtype(["1", "0.5", "0"])})), whole[7:8]
    )
    assert means(model, data[:0]).shape == (0,)
    with pytest.raises(ValueError, match="not seen in training: 'new'"):
        means(model, data.assign(g="new"))
    holed = data.assign(a=data.a.mask(data.index == 1))
    with pytest.raises(ValueError, match="missing values in 'a'"):
        means(model, holed, na_action="fail")
    assert means(model, holed, na_action="pass").equals(whole.mask(data.index == 1))
    filled = means(model, holed.fillna(data.a.mean()))
    assert means(model, holed, na_action="impute_meanmode").equals(filled)


@pytest.mark.parametrize("n_seen", [2, 3])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_declared_level_with_no_rows_predicts(fit, data, tmp_path, n_seen, ordered):
    """It is declared first, but in an unordered factor must not pass for the first level."""
    seen = ["rare", *"uv"[: n_seen - 1]]
    g = np.where(data.index % 8 == 0, "rare", np.resize(seen[1:], 200))
    dtype = pd.CategoricalDtype(["none", *seen], ordered)
    rows = pd.DataFrame({"g": pd.Series(g, dtype=dtype), "y": 10.0 * (g == "rare") + data.b / 90})
    model, new = fit(rows, "y ~ g"), pd.DataFrame({"g": ["none", *seen]})
    predicted = means(model, new)
    assert_array_equal(predicted[1:], means(model, new[1:]))
    assert predicted[0] == predicted[1] if ordered else predicted[0] < 5 < predicted[1]
    aorsf.save(model, tmp_path / "fit")
    assert means(aorsf.load(tmp_path / "fit"), new).equals(predicted)
    with pytest.raises(ValueError, match="not seen in training: 'new'"):
        means(model, {"g": ["none", "new"]})


def test_missing_outcomes_and_zero_weights_leave_rows_out(fit, data):
    kept = data.index % 4 > 0
    expected = means(fit(data[kept], "y ~ ."), data)
    holed = data.assign(y=data.y.where(kept))
    assert_array_equal(means(fit(holed, "y ~ .", na_action="omit"), data), expected)
    assert_array_equal(means(fit(data.assign(w=kept * 1), "y ~ .", weights="w"), data), expected)
    with pytest.raises(ValueError, match="missing values in 'y'"):
        fit(holed, "y ~ .", na_action="fail")
    for weights in (-1.0 * kept, np.where(kept, 1, np.nan), 0 * kept):
        with pytest.raises(ValueError, match="weights"):
            fit(data, "y ~ .", weights=weights)
    with pytest.raises(TypeError, match="Did you mean 'weights'"):
        fit(data, "y ~ .", weight=kept)


def test_completion_lists_public_names_alone(fit):
    fit = fit(aorsf.penguins, "sex ~ .")
    assert {"predict", "evaluate", "save", "n_obs"} <= set(dir(fit))
    assert {"design", "trees", "workers", "records", "for_cause"}.isdisjoint(dir(fit))
    assert all(hasattr(fit, name) for name in dir(fit))
    assert "fit" not in inspect.signature(fit.predict).parameters
