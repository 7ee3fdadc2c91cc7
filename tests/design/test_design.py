import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from aorsf._design import prepare

PLAIN = "Surv(time, status) ~ . - id"
RICH = PLAIN + " + log(bili) + I(age^1.5) + poly(chol, 3) + bs(ast) + scale(trig) + edema:albumin"


def test_columns_are_found_by_name(pbc):
    training = prepare(pbc, PLAIN)
    new = pbc.drop(columns=["id", "time", "status"]).iloc[:, ::-1].assign(when=pd.Timestamp(0))
    x, index, complete = training.design.encode(new)
    assert_array_equal(x, training.x)
    assert index.equals(pbc.index)
    assert complete is None
    with pytest.raises(ValueError, match=r"lacks the columns 'bili'.*'Bili'"):
        training.design.encode(pbc.rename(columns={"bili": "Bili"}))


def test_a_row_has_the_same_bits_alone_and_in_any_batch(pbc):
    training = prepare(pbc, RICH)
    for row in range(0, 276, 23):
        assert_array_equal(training.design.encode(pbc.iloc[[row]]).x, training.x[[row]])
    assert_array_equal(training.design.encode(pbc.iloc[0].to_dict()).x, training.x[:1])
    many = training.design.encode(pd.concat([pbc] * 20)).x
    assert_array_equal(many, np.tile(training.x, (20, 1)))


def test_levels_match_by_label(pbc):
    training = prepare(pbc, RICH)
    reordered = pbc.assign(
        edema=pbc.edema.cat.set_categories(["unused", "1", "0.5", "0"]),
        stage=pbc.stage.cat.reorder_categories(["4", "3", "2", "1"]),
    )
    assert_array_equal(training.design.encode(reordered).x, training.x)
    factors = ["edema", "stage", "ascites", "sex"]
    from_csv = pd.read_csv(io.StringIO(pbc[factors].to_csv(index=False)))
    assert from_csv.edema.dtype == float
    assert_array_equal(training.design.encode(pbc.assign(**from_csv)).x, training.x)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sex": "x"}, "'sex' has levels not seen in training: 'x'"),
        ({"edema": 3.0}, "'edema' has levels not seen in training: 3"),
        ({"age": "old"}, "'age' must hold numbers, but has 'old'"),
        ({"age": np.inf}, "infinite values in 'age'"),
        ({"bili": 0}, r"log\(bili\) is infinite"),
        ({"age": None, "sex": None}, "missing values in 'age', 'sex'"),
    ],
)
def test_bad_new_values(pbc, change, message):
    design = prepare(pbc, RICH).design
    with pytest.raises(ValueError, match=message):
        design.encode(pbc.assign(**change))
    with pytest.raises(ValueError, match=message):
        design.encode_grid(pd.DataFrame(change, index=[0]))


def test_missing_values(small):
    design = prepare(small, "y ~ a + factor(b) + g").design
    new = pd.DataFrame({"a": [None, 5], "b": [None, 2], "g": [None, "w"]}, index=["p", "q"])
    x, index, complete = design.encode(new, "pass")
    assert (x.tolist(), list(index), list(complete)) == (
        [[5, 1, 2]],
        ["p", "q"],
        [False, True],
    )
    assert list(design.encode(new, "omit").index) == ["q"]
    assert design.encode(new[:1], "pass").x.shape == (0, 3)
    assert design.encode(new, "impute_meanmode").x[0].tolist() == [4.5, 2, 0]
    with pytest.raises(ValueError, match=r"na_action must be.*Did you mean 'omit'"):
        design.encode(new, "na.omit")
    with pytest.raises(ValueError, match="not seen in training: 9"):
        design.encode(small.assign(b=9))


def test_no_rows(pbc):
    training = prepare(pbc, RICH)
    for empty in [pbc[:0], pd.DataFrame(columns=pbc.columns)]:
        assert training.design.encode(empty).x.shape == (0, training.x.shape[1])


def test_a_grid_equals_editing_the_columns(pbc):
    design = prepare(pbc, RICH).design
    grid = pd.DataFrame({"bili": [1.0, 2.0], "edema": [0.5, 1.0]})
    positions, values = design.encode_grid(grid)
    names = [design.columns[position].name for position in positions]
    assert names == ["edema", "bili", "log(bili)"]
    assert_array_equal(values, design.encode(pbc[:2].assign(**grid)).x[:, positions])
    with pytest.raises(ValueError, match=r"no predictor 'bil'.*'bili'"):
        design.encode_grid({"bil": [1]})


def test_a_design_is_plain_data(pbc):
    design = prepare(pbc, RICH + " + factor(copper > 70)").design
    fields = vars(design) | {"parsed": design.parsed._replace(discrete_names=())}
    assert json.loads(json.dumps(fields))["states"] == design.states
