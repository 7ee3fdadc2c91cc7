import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import aorsf
from aorsf._design import prepare, revise

ARROW_TEXT = pd.ArrowDtype(pa.string())
ARROW_FACTOR = pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))


@pytest.mark.parametrize(
    "dtype", [object, str, "string", "string[pyarrow]", ARROW_TEXT, "category"]
)
def test_every_text_dtype_is_one_factor(small, assert_same, dtype):
    training = prepare(small.astype({"g": dtype}), "y ~ .")
    assert_same(training, prepare(small, "y ~ ."))
    assert training.design.variables[2].levels == ("u", "v", "w")
    assert training.x[:, 2:].T.tolist() == [[1, 0, 2, 0, 1, 0]]
    gappy = small.assign(g=small.g.astype(dtype).mask(small.index == 0))
    assert prepare(gappy, "y ~ g", na_action="impute_meanmode").frame().g[0] == "u"


def test_arrow_dictionaries_are_factors(small):
    training = prepare(small.astype({"g": ARROW_FACTOR}), "y ~ g")
    assert training.frame().g.tolist() == small.g.tolist()


def test_declared_order_holds_and_unused_levels_are_ignored(small):
    small["g"] = pd.Categorical(small.g, ["x", "w", "v", "u"])
    whole, _, *crossed = prepare(small, "y ~ g * a").design.columns
    assert (*whole[:4], whole.levels) == ("g", "g", ("g",), False, ("w", "v", "u"))
    assert [column.name for column in crossed] == ["g_v:a", "g_u:a"]
    small["g"] = small.g.cat.as_ordered()
    assert prepare(small, "y ~ g").x.ravel().tolist() == [2, 3, 1, 3, 2, 3]


NULLABLE = ["Int64", "Float64", "boolean", "int64[pyarrow]", "double[pyarrow]", "bool[pyarrow]"]


@pytest.mark.parametrize("dtype", [*NULLABLE, "float32", "int8", bool, object, "Sparse[int]"])
def test_every_numeric_dtype_is_float64(small, assert_same, dtype):
    column = pd.Series([0, 1, 1, 0, 1, 0])
    expected = prepare(small.assign(a=column.astype(float)), "y ~ .")
    assert_same(prepare(small.assign(a=column.astype(dtype)), "y ~ ."), expected)


@pytest.mark.parametrize("dtype", [*NULLABLE, object])
def test_na_is_missing(small, assert_same, dtype):
    small["a"] = pd.Series([0, 1, pd.NA, 0, 1, 0], dtype="Int64").astype(dtype)
    omitted = prepare(small, "y ~ .", na_action="omit")
    assert omitted.index.tolist() == [0, 1, 3, 4, 5]
    assert revise(omitted, na_action="impute_meanmode").x[2, 0] == 0.4


@pytest.mark.parametrize(
    ("column", "error", "message"),
    [
        ([*map(str, np.arange(198) / 4), "<0.1", "2,3"], ValueError, "'2,3', '<0.1'.*to_numeric"),
        ([*np.arange(199) / 4, "<0.1"], ValueError, "'<0.1'"),
        (["1.5", "<0.1", "2,3", "1.5"] * 50, ValueError, "'2,3', '<0.1'"),
        ([str(k % 50) for k in range(200)], ValueError, "all numbers"),
        ([f"patient {k}" for k in range(200)], ValueError, "nearly every row.*- x"),
        (pd.date_range("2020", periods=200), TypeError, "'x' holds datetime.*- x"),
        (pd.date_range("2020", periods=200, tz="UTC"), TypeError, "'x' holds datetime"),
        (pd.date_range("2020", periods=200).date, TypeError, "'x' holds date"),
        ([[1]] * 200, TypeError, "'x' holds"),
        ([1j] * 200, TypeError, "'x' holds complex"),
        ([np.inf, -np.inf] * 100, ValueError, "infinite values in 'x'"),
        (np.nan, ValueError, "no observed value in 'x'"),
        (None, ValueError, "no observed value in 'x'"),
    ],
)
@pytest.mark.parametrize("na_action", ["fail", "omit", "impute_meanmode"])
def test_unusable_columns(column, error, message, na_action):
    data = pd.DataFrame({"y": np.arange(200), "a": 1.0, "x": column})
    with pytest.raises(error, match=message):
        prepare(data, "y ~ .", na_action=na_action)
    assert prepare(data, "y ~ . - x").x.shape == (200, 1)


def test_a_few_numerals_and_many_words_are_factors():
    data = {"y": range(240), "g": [f"g{k % 80}" for k in range(240)], "e": ["0", "0.5", "1"] * 80}
    assert [len(column.levels) for column in prepare(data, "y ~ .").design.columns] == [80, 3]


def test_constant_and_duplicated_columns_stay(small):
    training = prepare(small.assign(b=small.a, c=2, g="u"), "y ~ .")
    np.testing.assert_array_equal(training.x, np.c_[small.a, small.a, np.ones(6), np.full(6, 2)])


def test_values_keep_their_own_units_and_bits(small):
    data = small.assign(a=small.a * 1e-9, b=small.b + 1.7e9, g=[1e12, 1, 2, 3, 4, 5], h=1e99)
    np.testing.assert_array_equal(prepare(data, "y ~ .").x, data[["a", "b", "g", "h"]])


@pytest.mark.parametrize(
    "index",
    [
        [1] * 6,
        [5, 3, 9, 0, 1, 2],
        list("abcabc"),
        pd.MultiIndex.from_product([["p", "q"], [1, 1, 2]]),
    ],
)
def test_rows_are_tracked_by_position(small, index):
    small.loc[1, "a"] = np.nan
    small.index = index
    training = prepare(small, "y ~ log(a) + b", na_action="omit")
    expected = small.iloc[[0, 2, 3, 4, 5]]
    pd.testing.assert_index_equal(training.index, expected.index)
    pd.testing.assert_frame_equal(training.frame(), expected[["y", "a", "b"]])
    pd.testing.assert_index_equal(training.design.encode(small, "omit").index, expected.index)


def test_polars_and_dicts(small, assert_same):
    pl = pytest.importorskip("polars")
    columns = small.to_dict("list") | {"flag": [True, None, False, True, True, False]}
    expected = prepare(pd.DataFrame(columns), "y ~ .", na_action="impute_meanmode")
    frame = pl.DataFrame(columns)
    factors = [frame.cast({"g": dtype}) for dtype in (pl.Categorical, pl.Enum(["u", "v", "w"]))]
    for data in [columns, frame, *factors]:
        assert_same(prepare(data, "y ~ .", na_action="impute_meanmode"), expected)


@pytest.mark.parametrize(
    "convert", [np.asarray, list, pd.Series, lambda x: x[:, None].tolist(), lambda x: x[:, None]]
)
def test_x_can_be_one_column_or_a_list_of_rows(convert):
    x = np.arange(40.0)
    fit = aorsf.rpart(x=convert(x), y=2 * (x > 9) + (x > 29), xval=0)
    assert fit.predict([[0], [20], [39]]).tolist() == [0, 2, 3]
    assert fit.predict([{"X1": 20, "other": 1}]).tolist() == [2]
    with pytest.raises(ValueError, match="must have 1 columns"):
        fit.predict([[1, 2]])
