import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from aorsf._design import join_outcome, prepare, revise

PLAIN = "Surv(time, status) ~ . - id"


@pytest.fixture
def gappy(pbc):
    pbc.loc[[3, 9], "age"] = np.nan
    pbc.loc[[9, 20], "sex"] = np.nan
    return pbc


@pytest.mark.parametrize("na_action", ["omit", "impute_meanmode"])
def test_the_callers_frame_is_neither_changed_nor_shared(gappy, na_action):
    before, weights = gappy.copy(deep=True), np.ones(276)
    training = prepare(gappy, PLAIN, weights=weights, na_action=na_action)
    pd.testing.assert_frame_equal(gappy, before)
    frame, time = training.frame(), training.outcome.time.copy()
    gappy.iloc[0] = gappy.iloc[1]
    weights[:] = 9
    pd.testing.assert_frame_equal(training.frame(), frame)
    assert (training.outcome.time == time).all()
    assert (revise(training).weights == 1).all()
    assert list(frame.columns) == list(gappy.columns.drop("id"))


@pytest.mark.parametrize("formula", ["0 ~ .", "0 ~ `1`"])
def test_numbers_are_held_once(formula):
    values = np.random.default_rng(0).normal(size=(5000, 31))
    values[0, 1] = np.nan
    data = pd.DataFrame(values, copy=False)
    training = prepare(data, formula, na_action="impute_meanmode")
    assert training.x.flags.c_contiguous
    assert training.x.flags.writeable
    assert not np.shares_memory(training.x, values)
    assert not np.shares_memory(training.outcome.values, values)
    assert len(pickle.dumps(training)) < training.x.nbytes + 4 * values[:, 0].nbytes


def test_copies(gappy, assert_same):
    training = prepare(gappy, PLAIN + " + poly(bili, 2)", na_action="omit")
    for clone in [pickle.loads(pickle.dumps(training)), copy.deepcopy(training)]:
        assert_same(revise(clone), training)
        assert clone.design == training.design


def test_imputation(gappy):
    with pytest.raises(ValueError, match=r"'age', 'sex' \(3 rows\)"):
        prepare(gappy, PLAIN)
    frame = prepare(gappy, PLAIN, na_action="impute_meanmode").frame()
    assert frame.age[9] == pytest.approx(gappy.age.mean())
    assert frame.sex[9] == "f"
    assert frame.stage.dtype == gappy.stage.dtype


def test_imputation_counts_weights_as_repeats(small):
    weights = [1, 1, 9, 2, 1, 1]
    weighted = prepare(small, "y ~ .", weights=weights)
    repeated = prepare(small.loc[small.index.repeat(weights)], "y ~ .")
    assert weighted.design.variables == repeated.design.variables


def test_ways_to_give_weights(small, assert_same):
    weights = pd.Series([1, 2, 3, 4, 5, 6])
    expected = prepare(small, "y ~ .", weights=weights.tolist())
    assert expected.weights.tolist() == weights.tolist()
    assert_same(prepare(small, "y ~ .", weights=weights[::-1]), expected)
    assert_same(prepare(small.set_axis(list("abcdef")), "y ~ .", weights=weights), expected)
    assert_same(prepare(small.assign(w=weights), "y ~ .", weights="w"), expected)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, 1, 1, 1, -1], "negative.*-1.0"),
        ([1, 1, 1, 1, 1, None], "missing"),
        ([1, 1, 1, 1, 1, np.inf], "infinite"),
        ([0] * 6, "all zero"),
        ([1, 2], "each of the 6 rows"),
        (2.5, "each of the 6 rows"),
        ("aa", "not a column.*'a'"),
        ("g", "must be numbers"),
        (pd.Series(1, index=list("abcdef")), "index"),
    ],
)
def test_bad_weights(small, weights, message):
    with pytest.raises((ValueError, TypeError), match=message):
        prepare(small, "y ~ a", weights=weights)


def test_weight_zero_leaves_a_row_out_everywhere(small, assert_same):
    odd = pd.DataFrame({"y": [np.nan], "a": [-np.inf], "b": ["n/a"], "g": ["rare"]}, index=[9])
    formula = "y ~ . + log(a) + scale(b)"
    training = prepare(pd.concat([odd, small]), formula, weights=[0] + [1] * 6)
    expected = prepare(small, formula)
    assert_same(training, expected)
    assert_same(revise(training), expected)
    assert training.design == expected.design
    pd.testing.assert_frame_equal(training.frame(), expected.frame())


@pytest.mark.parametrize(
    ("edit", "whole"),
    [
        ("~ . - age", PLAIN + " - age"),
        (". ~ . + log(age)", PLAIN + " + log(age)"),
        (PLAIN, PLAIN),
        ("age ~ .", "age ~ . - id - time - status"),
        ("~ bili + .", "Surv(time, status) ~ bili + (. - id)"),
        (". ~ sex * bili", "Surv(time, status) ~ sex * bili"),
    ],
)
def test_formula_edits(pbc, assert_same, edit, whole):
    revised = revise(prepare(pbc, PLAIN), formula=edit)
    assert_same(revised, prepare(pbc, whole))
    assert_same(revise(revised), revised)


def test_edits_show_in_the_formula_and_keep_labels(small):
    training = prepare(small.assign(flag=small.a > 3), "log(y) ~ a + flag")
    assert revise(training, formula="~ . - a").design.formula == "log(y) ~ a + flag - a"
    assert revise(training, formula="exp(.) ~ .^2").design.formula == "exp(log(y)) ~ (a + flag)^2"
    assert revise(training, formula="flag ~ .").outcome.levels.dtype == bool


def test_revising_gets_rows_back(gappy, assert_same):
    weights = np.arange(276) % 5
    omitted = prepare(gappy, PLAIN, weights=weights, na_action="omit")
    imputed = revise(omitted, weights=None, na_action="impute_meanmode")
    assert_same(imputed, prepare(gappy, PLAIN, na_action="impute_meanmode"))
    assert_same(revise(imputed, weights=weights, na_action="omit"), omitted)


def test_revising_with_new_data(pbc, assert_same):
    training = prepare(pbc, PLAIN)
    new = pbc[:100].drop(columns="id").assign(extra=1.0)
    assert_same(revise(training, data=new), prepare(pbc[:100], PLAIN))
    assert revise(training, data=new, formula="~ . + extra").design.columns[-1].name == "extra"
    for changes in [{"formula": "~ . + id"}, {"formula": "~ . + extra"}, {"weights": "id"}]:
        with pytest.raises(ValueError, match="pass data="):
            revise(training, **changes)


@pytest.mark.parametrize(
    "order",
    [np.random.default_rng(0).choice(276, n, replace) for n in (276, 99) for replace in (0, 1)],
)
def test_stored_weights_and_groups_follow_their_rows(pbc, order):
    weights, groups = np.arange(1.0, 277), np.arange(276) // 3
    training = prepare(pbc, PLAIN, weights=weights, groups=groups)
    revised = revise(training, data=pbc.take(order).assign(age=0))
    np.testing.assert_array_equal(revised.weights, weights[order])
    np.testing.assert_array_equal(revised.subjects.labels[revised.subjects.codes], groups[order])
    relabelled = revise(training, data=pbc.set_axis(pbc.index[::-1]))
    np.testing.assert_array_equal(relabelled.weights, weights)
    with pytest.raises(ValueError, match="Pass weights= for the new rows"):
        revise(training, data=pbc.take(order).reset_index(drop=True))


def test_a_default_index_is_not_read_as_positions_where_it_could_be_labels(small):
    resample, shuffled = small.take([0, 0, 5, 2, 2, 1]), small[::-1]
    weights = pd.Series([1.0, 2, 3, 4, 5, 6])
    with pytest.raises(ValueError, match=r"weights\[data.index\] by label"):
        prepare(resample, "y ~ .", weights=weights)
    assert prepare(resample[:3], "y ~ .", weights=weights).weights.tolist() == [1, 1, 6]
    with pytest.raises(ValueError, match="different indexes"):
        join_outcome(shuffled.drop(columns="y"), small.y)


@pytest.mark.parametrize("term", ["factor(bili > 2)", "ordered(round(bili / 10))"])
def test_a_coarsened_number_stays_a_number(pbc, term):
    data = pbc.assign(bili=pbc.bili.mask(pbc.index < 60))
    training = prepare(data, f"time ~ bili + {term}", na_action="impute_meanmode")
    assert training.x[0, 0] == pytest.approx(data.bili.mean())


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_weights_whose_products_leave_the_floats_are_refused(pbc, scale):
    with pytest.raises(ValueError, match="Divide them all"):
        prepare(pbc, PLAIN, weights=np.full(276, scale))
