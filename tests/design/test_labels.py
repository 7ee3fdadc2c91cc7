import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from aorsf._design import prepare

text_or_category = pytest.mark.parametrize("dtype", [object, "string[pyarrow]", "category"])
CLEAN = ["é x", "b", "é x", "a", "b", "a"]
MESSY = [unicodedata.normalize("NFD", "é  x"), " b", "é\xa0x", "\ufeffa", "b\t", "\uff41"]


def count_values(training):
    return [len(set(column)) for column in training.x.T]


def with_column(values, dtype=object):
    column = pd.Series(np.resize(np.array(values, object), 240)).astype(dtype)
    return pd.DataFrame({"y": np.arange(240), "a": np.arange(240) % 7, "x": column})


@text_or_category
@pytest.mark.parametrize(
    "formula",
    ["y ~ g", "g ~ a", "Surv(y, g, censored=' b') ~ a", "Surv(y, g == 'b ') ~ a", "y ~ factor(g)"],
)
def test_messy_labels_give_the_fit_of_clean_ones(small, assert_same, dtype, formula):
    messy = small.assign(g=pd.Series(MESSY, dtype=dtype))
    clean = prepare(small.assign(g=CLEAN), formula)
    assert_same(prepare(messy, formula), clean)
    assert_array_equal(clean.design.encode(messy).x, clean.x)
    for field, value in vars(clean.design.encode_outcome(messy)).items():
        assert np.array_equal(value, getattr(clean.outcome, field))
    assert messy.g.tolist() == MESSY


def test_cleaning_keeps_a_declared_order(small):
    g = pd.Categorical(["hi ", "lo", "mid", "hi", "lo", "hi"], ["hi ", "lo", "mid", "hi"], True)
    assert prepare(small.assign(g=g), "y ~ g").x.ravel().tolist() == [3, 1, 2, 3, 1, 3]


@text_or_category
@pytest.mark.parametrize("formula", ["y ~ g", "g ~ a", "Surv(y, g, censored='u') ~ a"])
def test_blank_text_is_missing(small, dtype, formula):
    data = small.assign(g=pd.Series(["u", "", "v", " ", "u", "v"], dtype=dtype))
    with pytest.raises(ValueError, match=r"missing values in 'g' \(2 rows\)"):
        prepare(data, formula)
    assert prepare(data, formula, na_action="omit").index.tolist() == [0, 2, 4, 5]


def test_a_model_saved_with_unclean_levels_still_predicts(small):
    design, old = prepare(small.assign(g=list("pqrspq")), "y ~ g").design, ("", "a", "a ", "b ")
    variable = design.variables[0]._replace(levels=old, fill="a")
    design = replace(design, variables=(variable,), atom_levels=(old,))
    coded = design.encode({"g": [*old, "b", " b"]}).x
    assert_array_equal(coded[:, 0], [0, 1, 2, 3, 3, 3])


@text_or_category
@pytest.mark.parametrize("slip", ["Alive", "."])
@pytest.mark.parametrize("left", ["{}", "Surv(y, {}, censored='alive')", "Surv(y, {} == 'dead')"])
def test_a_slip_in_the_outcome_is_refused_unless_meant(dtype, slip, left):
    data = with_column([slip, *["alive", "dead"] * 120], dtype)
    with pytest.raises(ValueError, match=rf"'{slip}'.*'alive'.*factor\(x\)"):
        prepare(data, left.format("x") + " ~ a")
    assert len(prepare(data, left.format("factor(x)") + " ~ a").x) == 240


def test_spelling_out_both_cases_says_that_they_are_meant():
    data = with_column(["dead", "Dead", "alive"])
    assert prepare(data, "Surv(y, x %in% c('dead', 'Dead')) ~ a").outcome.status.sum() == 160


@text_or_category
def test_predictors_that_differ_in_case_get_one_warning(dtype):
    data = with_column(["AA", "Aa", "aa"], dtype).assign(z=["m", "M"] * 120)
    with pytest.warns(UserWarning, match="'x' has 'AA', 'Aa', 'aa'; 'z' has 'M', 'm'") as caught:
        assert count_values(prepare(data, "y ~ x + z")) == [3, 2]
    assert len(caught) == 1
    assert count_values(prepare(data, "y ~ factor(x)")) == [3]


@text_or_category
@pytest.mark.parametrize("formula", ["y ~ .", "x ~ a"])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"{k / 10}" for k in range(40)] + ["."] * 60, r"apart from '\.'"),
        ([f"{k / 10}" for k in range(40)], "all numbers"),
        *[
            ([form.format(k) for k in range(10, 28)], "measurements or dates, such as .*10")
            for form in ["{} kg", "{}kg", "{},5", "{}%", "$1,0{}", "2020-01-{}", "{}JAN2020"]
        ],
        ([f"patient {k}" for k in range(240)], "nearly every row"),
    ],
)
def test_measurements_and_identifiers_are_no_factors(dtype, formula, values, message):
    data = with_column(values, dtype)
    with pytest.raises(ValueError, match=message):
        prepare(data, formula)
    assert count_values(prepare(data, "y ~ factor(x)")) == [len(set(values))]


@text_or_category
@pytest.mark.parametrize(
    "values",
    [
        ["1", "2", "3", "4", "unknown"],
        ["0", "0.5", "1", "unknown"],
        ["10 mg", "20 mg", "placebo"],
        ["<50", "50-64", ">=65"],
        [f"{k}{arm}" for k in range(1, 23) for arm in "pq"],
    ],
)
def test_codes_doses_and_bands_are_factors(dtype, values):
    assert set(prepare(with_column(values, dtype), "y ~ x").design.variables[0].levels) == {*values}


@pytest.mark.parametrize("codes", [range(80), list(map(str, range(80)))])
def test_categories_may_be_many_whole_numbers(codes):
    assert len(prepare(with_column(codes, "category"), "y ~ x").design.columns[0].levels) == 80


def test_row_numbers_must_be_named(small):
    data = small.reset_index(names="Unnamed: 0")
    with pytest.raises(ValueError, match="row numbers"):
        prepare(data, "y ~ .")
    assert prepare(data, "y ~ . - `Unnamed: 0`").x.shape[1] == 3
    assert prepare(data, "y ~ . + `Unnamed: 0`").x.shape[1] == 4


@pytest.mark.parametrize(
    "test", ["g == 'V'", "'V' != g", "g %in% c('V')", "factor(g) == 'V'", "b == 'V'"]
)
@pytest.mark.parametrize("formula", ["y ~ I({})", "y ~ ifelse({}, a, 0)", "Surv(y, {}) ~ a"])
def test_a_test_for_a_level_that_does_not_exist(small, formula, test):
    with pytest.raises(ValueError, match="has no level 'V'"):
        prepare(small, formula.format(test))


def test_a_test_may_name_a_declared_level_or_some_absent_ones(small):
    with pytest.warns(UserWarning, match="no level 'V'.*Did you mean 'v'"):
        assert prepare(small, "y ~ I(g %in% c('u', 'V'))").x.sum() == 3
    design = prepare(small.astype({"g": pd.CategoricalDtype([*"uvwz"])}), "y ~ I(g == 'z')").design
    assert design.encode({"g": ["z", "u"]}).x.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    "column",
    [pl.Series([{"p": 1, "q": 2}] * 6), pl.Series([[1, 2]] * 6, dtype=pl.Array(pl.Int8, 2))],
)
def test_a_nested_polars_column_matters_only_when_used(small, assert_same, column):
    data = pl.DataFrame(small.to_dict("list")).with_columns(nested=column)
    assert_same(prepare(data, "y ~ . - nested"), prepare(small, "y ~ ."))
    with pytest.raises(TypeError, match="- nested"):
        prepare(data, "y ~ .")
