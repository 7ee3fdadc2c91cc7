"""Terms whose meaning in R is easy to get wrong. The expected columns are `model.matrix`'s."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf._design import prepare, revise

NAN = np.nan


@pytest.fixture
def smokers(small):
    return small.assign(smoker=[1, 0, 1, 0, 1, 0], packs=[2, NAN, 4, NAN, 6, NAN])


@pytest.mark.parametrize("na_action", ["fail", "omit", "impute_meanmode"])
def test_a_gap_in_the_unused_branch_is_not_missing(smokers, na_action):
    training = prepare(smokers, "y ~ ifelse(smoker == 1, packs, 0)", na_action=na_action)
    assert training.x[:, 0].tolist() == [2, 0, 4, 0, 6, 0]
    assert_array_equal(training.design.encode(smokers, na_action).x, training.x)
    assert training.design.encode(smokers[1:2], na_action).x.tolist() == [[0]]


def test_a_gap_that_a_term_needs_is_missing(smokers):
    smokers.loc[2, "packs"], formula = NAN, "y ~ ifelse(smoker == 1, scale(packs), 0)"
    with pytest.raises(ValueError, match=r"'packs' \(1 row\)"):
        prepare(smokers, formula)
    training = prepare(smokers, formula, na_action="omit")
    assert_allclose(training.x[:, 0], np.array([-1, 0, 0, 1, 0]) / np.sqrt(2))
    assert training.design.encode(smokers, "omit").index.tolist() == [0, 1, 3, 4, 5]
    assert prepare(smokers, formula + " + packs", na_action="omit").index.tolist() == [0, 4]


@pytest.mark.parametrize("model", [aorsf.rpart, aorsf.gbm])
def test_models_that_route_gaps_see_the_chosen_branch(smokers, model):
    fit = model(pd.concat([smokers] * 10), "y ~ ifelse(smoker == 1, packs, 0)", seed=1)
    assert fit.training.x[:6, 0].tolist() == [2, 0, 4, 0, 6, 0]


def test_and_and_or_need_only_the_side_that_decides(smokers):
    training = prepare(smokers, "y ~ I(smoker & packs > 3) + I(!smoker | packs > 5)")
    assert training.x.T.tolist() == [[0, 0, 1, 0, 1, 0], [0, 1, 0, 1, 1, 1]]
    with pytest.raises(ValueError, match=r"'packs' \(3 rows\)"):
        prepare(smokers, "y ~ I(smoker | packs > 3)")


@pytest.mark.parametrize("na_action", ["fail", "omit", "impute_meanmode"])
def test_censored_rows_need_no_event_time(pbc, na_action):
    pbc["died_at"] = pbc["time"].where(pbc["status"] == 1)
    fits = [
        aorsf.orsf(pbc, f"Surv({time}, status) ~ bili", n_tree=5, tree_seeds=1, na_action=na_action)
        for time in ("time", "ifelse(status == 1, died_at, time)")
    ]
    pd.testing.assert_frame_equal(*(fit.evaluate(pbc) for fit in fits))
    assert fits[1].orsf_update().n_obs == 276


def test_a_subgroup_keeps_the_numbers_of_its_levels(pbc):
    terms = "as.numeric(stage) + as.numeric(factor(stage)) + I(stage >= 1) + I(stage > 2)"
    design = prepare(pbc[pbc["stage"] != "1"], f"time ~ {terms}").design
    expected = [[2, 1, 1, 0], [3, 2, 1, 1], [4, 3, 1, 1]]
    assert design.encode({"stage": ["2", "3", "4"]}).x.tolist() == expected
    assert design.encode({"stage": "4"}).x.tolist() == expected[2:]
    with pytest.raises(ValueError, match="5 is not among the levels"):
        prepare(pbc, "time ~ I(stage >= 5)")


def test_a_logical_is_a_factor_in_an_interaction(small):
    training = prepare(small.assign(k=small["b"] > 2), "y ~ k / a")
    assert [column.name for column in training.design.columns] == ["k", "k_False:a", "k_True:a"]
    assert training.x[:, 1:].T.tolist() == [[0, 2, 4, 7, 0, 0], [1, 0, 0, 0, 11, 2]]


@pytest.mark.parametrize(
    ("nested", "same"),
    [
        ("a %in% g", "a:g"),
        ("(a + g) %in% g", "a:g + g"),
        ("a %in% (b + g)", "a:b:g"),
        ("g + a %in% g", "g/a"),
    ],
)
def test_nesting_adds_no_main_effect(small, nested, same):
    assert_array_equal(prepare(small, f"y ~ {nested}").x, prepare(small, f"y ~ {same}").x)


@pytest.mark.parametrize("term", ["I(k == 1)", "I(k %in% c(1))", "ifelse(k, 1, 0)", "I(!(!k))"])
@pytest.mark.parametrize("usual", [0, 1])
def test_a_tested_column_is_imputed_with_its_commonest_value(small, term, usual):
    small["k"] = [NAN, usual, usual, usual, usual, 1 - usual]
    assert prepare(small, f"y ~ {term}", na_action="impute_meanmode").x[0, 0] == usual


def test_r_spellings_of_the_defaults(pbc):
    written = prepare(pbc, 'Surv(time, status, type = "right") ~ poly(age, 2, raw = T)')
    assert_allclose(written.x, np.column_stack([pbc["age"], pbc["age"] ** 2]))
    with pytest.raises(ValueError, match="write Surv"):
        prepare(pbc, 'Surv(time, status, type = "left") ~ age')


def test_words_have_no_censoring_code_of_zero(pbc):
    pbc["state"] = np.array(["alive", "dead", "transplanted"])[pbc.index % 3]
    with pytest.raises(ValueError, match=r"censored must be one of .*'alive'"):
        prepare(pbc, "Surv(time, state, censored=0) ~ age")


def test_a_continuous_column_keeps_its_mean_when_tested():
    data = {"y": np.arange(14.0), "dose": [NAN, 0, 0, *range(50, 61)]}
    training = prepare(data, "y ~ dose + I(dose == 0)", na_action="impute_meanmode")
    assert_allclose(training.x[0], [np.nanmean(data["dose"]), 0])


def test_a_boolean_in_an_interaction_is_imputed_with_one_of_its_values(small):
    small["k"] = pd.array([None, True, True, True, False, False], "boolean")
    assert prepare(small, "y ~ a:k", na_action="impute_meanmode").x[0].tolist() == [0, 1]


def test_what_chose_the_rows_also_codes_them(small):
    small["b"] = [NAN, NAN, 2, 1, 3, 3]
    training = prepare(small, "y ~ ifelse(a > mean(a), 0, b)", na_action="omit")
    assert training.x[:, 0].tolist() == [2, 0, 0, 3]
    small["b"] = [1, 1, NAN, NAN, NAN, 1]
    training = prepare(small, "y ~ ifelse(a > mean(a), b, 0)", na_action="omit")
    assert training.x[:, 0].tolist() == [0, 0, 0, 0]


def test_rows_that_other_terms_rule_out_may_hold_anything(smokers):
    smokers.loc[0, ["a", "b", "g"]] = [0, NAN, "rare"]
    formula = 'y ~ ifelse(g == "u" & smoker, packs, log(a)) + b'
    training = prepare(smokers, formula, na_action="omit")
    assert training.index.tolist() == [1, 2, 3, 4, 5]
    assert_array_equal(training.design.encode(smokers, "omit").x, training.x)


def test_an_update_keeps_the_columns_of_an_interaction(small):
    training = prepare(small, "y ~ a:g + g")
    assert revise(training).design.columns == training.design.columns
