import datetime

import numpy as np
import pandas as pd
import pytest

from aorsf._design import as_days, prepare

SURV = "Surv(y, s) ~ a"
EVENTS = np.array([1, 0, 1, 1, 0, 0])


@pytest.mark.parametrize(
    "wrap", [np.asarray, pd.Categorical, lambda s: pd.Categorical(s.astype(str))]
)
@pytest.mark.parametrize("status", [EVENTS, EVENTS + 1, EVENTS == 1, EVENTS + 1.0])
def test_status_codings(small, status, wrap):
    outcome = prepare(small.assign(s=wrap(status)), SURV).outcome
    assert outcome.status.tolist() == EVENTS.tolist()
    assert (outcome.tree_type, outcome.status.dtype) == ("survival", np.int32)


def test_all_ones_are_events_and_time_may_be_zero(small):
    outcome = prepare(small.assign(s=1, y=range(6)), SURV).outcome
    assert (outcome.status.sum(), outcome.time[0]) == (6, 0)


@pytest.mark.parametrize(
    ("status", "test"),
    [
        ([2, 0, 2, 2, 1, 0], "s == 2"),
        (pd.Categorical(list("202210")), "s == 2"),
        (1 - EVENTS, "s == 0"),
        (np.where(EVENTS, "dead", "alive"), "s == 'dead'"),
        (list("axbayy"), "s %in% c('a', 'b')"),
    ],
)
def test_expressions_in_surv_are_evaluated(small, status, test):
    outcome = prepare(small.assign(s=status), f"Surv(y / 365.25, {test}) ~ a").outcome
    assert outcome.status.tolist() == EVENTS.tolist()
    np.testing.assert_array_equal(outcome.time, small.y / 365.25)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"s": [0, 1, 2, 0, 1, 2]}, r"0, 1, 2.*Surv\(y, s == \.\.\.\)"),
        ({"s": ["dead", "alive"] * 3}, r"'alive', 'dead'.*Surv\(y, s == \.\.\.\)"),
        ({"y": EVENTS, "s": [5, 9, 30, 2, 8, 4]}, r"swapped.*Surv\(s, y\)"),
        ({"s": 0}, "no events"),
        ({"s": 1, "y": 3}, "constant"),
        ({"s": 1, "y": [1, -2, 3, 4, 5, 6]}, r"negative values \(-2.0\)"),
        ({"s": 1, "y": [1, np.inf, 3, 4, 5, 6]}, "infinite values in 'y'"),
    ],
)
def test_bad_survival_outcomes(small, changes, message):
    with pytest.raises(ValueError, match=message):
        prepare(small.assign(**changes), SURV)


@pytest.mark.parametrize(
    "dtype", ["timedelta64[ns]", "timedelta64[s]", "duration[s][pyarrow]", object]
)
def test_timedelta_times_are_days(small, dtype):
    data = small.assign(s=1, y=pd.to_timedelta(small.y, unit="D").astype(dtype))
    np.testing.assert_array_equal(prepare(data, SURV).outcome.time, small.y)


def test_as_days():
    for one in [1.5, pd.Timedelta(36, "h"), datetime.timedelta(1.5), np.timedelta64(36, "h")]:
        assert as_days(one).tolist() == [1.5]
        assert as_days([900, one, 0]).tolist() == [900, 1.5, 0]
    assert as_days(pd.to_timedelta([1, 2], unit="D").to_numpy()).tolist() == [1, 2]
    for bad in ["365", True, [None], [[1, 2]]]:
        with pytest.raises(TypeError, match="number or a timedelta"):
            as_days(bad)


@pytest.mark.parametrize(
    ("y", "levels"),
    [
        (["b", "a"] * 3, ["a", "b"]),
        ([True, False] * 3, [False, True]),
        ([7, 3] * 3, [3, 7]),
        ([2.0, 0.5] * 3, [0.5, 2.0]),
        (pd.Categorical(["a", "z"] * 3, ["z", "a", "unused"]), ["z", "a", "unused"]),
    ],
)
def test_classes_keep_their_labels(small, y, levels):
    outcome = prepare(small.assign(y=y), "y ~ a").outcome
    pd.testing.assert_index_equal(outcome.levels, pd.Index(levels))
    assert (outcome.codes.tolist(), outcome.name) == ([1, 0] * 3, "y")


def test_the_formula_or_the_control_overrides_the_guess(small):
    assert prepare(small, "b ~ a").outcome.tree_type == "regression"
    assert prepare(small, "as.factor(b) ~ .").outcome.levels.tolist() == [1, 2, 3]
    assert prepare(small, "b ~ a", tree_type="classification").outcome.levels.tolist() == [1, 2, 3]
    binary = prepare(small.assign(y=EVENTS), "y ~ a", tree_type="regression")
    assert binary.outcome.values.tolist() == EVENTS.tolist()


@pytest.mark.parametrize(
    ("left", "tree_type"),
    [
        ("age", "survival"),
        ("age", "classification"),
        ("sex", "regression"),
        ("time + status", "regression"),
    ],
)
def test_a_control_that_does_not_suit_the_outcome(pbc, left, tree_type):
    with pytest.raises(ValueError, match=f"is for {tree_type}"):
        prepare(pbc, f"{left} ~ bili", tree_type=tree_type)


@pytest.mark.parametrize("y", [1.5, "a", pd.Categorical(["a"] * 6, ["a", "b"])])
def test_constant_outcome(small, y):
    with pytest.raises(ValueError, match="'y' is constant"):
        prepare(small.assign(y=y), "y ~ a")


def test_missing_outcome(small):
    small.loc[1, "y"] = np.nan
    assert prepare(small, "y ~ .", na_action="omit").index.tolist() == [0, 2, 3, 4, 5]
    for action in ["fail", "impute_meanmode"]:
        with pytest.raises(ValueError, match=r"missing values in 'y'.*omit"):
            prepare(small, "y ~ .", na_action=action)


def test_new_outcomes_use_the_training_coding(small):
    design = prepare(small.assign(s=EVENTS + 1), SURV).design
    assert design.encode_outcome(small.assign(s=1)).status.tolist() == [0] * 6
    with pytest.raises(ValueError, match="1/2 in training, but has 0"):
        design.encode_outcome(small.assign(s=0))
    design = prepare(small, "g ~ a").design
    assert design.encode_outcome({"g": ["w", "v"]}).codes.tolist() == [2, 1]
    with pytest.raises(ValueError, match="not seen in training: 'x'"):
        design.encode_outcome({"g": ["x"]})
    scaled = prepare(small, "scale(y) ~ a")
    assert scaled.design.encode_outcome(small[:1]).values[0] == scaled.outcome.values[0]
