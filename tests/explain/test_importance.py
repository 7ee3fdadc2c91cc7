import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import orsf, orsf_control
from tests.support import (
    FORMULAS,
    PBC,
    R_AORSF,
    TASKS,
    brute_force_auc,
    brute_force_c,
    fit_task,
    importance_by_hand,
    simulate,
)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("kind", ["negate", "permute"])
def test_equals_a_plain_loop_over_the_trees(name, kind):
    weights = np.random.default_rng(1).uniform(0.5, 2, 276 if name == "survival" else 333)
    fit = fit_task(name, n_tree=3, weights=weights)
    for by_level in (False, True):
        expected = importance_by_hand(fit, kind, by_level)
        assert_allclose(fit.orsf_vi(not by_level, kind)[expected.index], expected, atol=1e-12)
    during = fit_task(name, n_tree=3, weights=weights, importance=kind)
    assert during.importance.equals(fit.orsf_vi(importance=kind))
    assert during.orsf_vi_anova().equals(fit.importance)


@pytest.mark.parametrize("name", TASKS)
def test_a_users_statistic(name):
    def built_in(y_mat, w_vec, s_vec):
        if name == "survival":
            return brute_force_c(*y_mat.T, s_vec, w_vec)
        if name == "regression":
            return 1 - np.mean((y_mat - s_vec) ** 2) / y_mat.var()
        return brute_force_auc(y_mat, s_vec, w_vec)

    fit = fit_task(name, n_tree=4)
    expected = fit.orsf_vi_permute()
    doubled = fit.orsf_vi_permute(oobag_fun=lambda *arrays: 2 * built_in(*arrays))
    assert_allclose(doubled[expected.index], 2 * expected, atol=1e-12)
    with pytest.raises(ZeroDivisionError):
        fit.orsf_vi_negate(oobag_fun=lambda *arrays: 1 / 0)


def test_a_term_of_dummies_gets_their_mean_by_frequency():
    data = aorsf.penguins
    fit = orsf(data, "body_mass_g ~ sex:species + year", n_tree=25, tree_seeds=1)
    counts = ("sex_" + data.sex.astype(str) + ":species_" + data.species.astype(str)).value_counts()
    by_column = fit.orsf_vi_anova(group_factors=False)[counts.index]
    assert fit.importance["sex:species"] == pytest.approx(np.average(by_column, weights=counts))


def test_negation_ignores_the_reference_level():
    data = aorsf.pbc_orsf
    flipped = data.assign(
        **{
            name: data[name].cat.reorder_categories(data[name].cat.categories[::-1])
            for name in ("sex", "ascites")
        }
    )
    first, second = (orsf(frame, PBC, tree_seeds=1).orsf_vi_negate() for frame in (data, flipped))
    assert_allclose(first[["sex", "ascites"]], second[["sex", "ascites"]], atol=0.001)


@pytest.mark.parametrize("key", ["pbc", "ad_data", "penguins_species", "penguins_bill_length"])
@pytest.mark.parametrize("kind", ["anova", "permute"])
def test_agrees_with_r(key, kind):
    data = getattr(aorsf, {"pbc": "pbc_orsf", "ad_data": "ad_data"}.get(key, "penguins"))
    expected = pd.Series(R_AORSF[key][f"vi_{kind}"])
    ours = orsf(
        data, R_AORSF[key]["formula"], n_tree=2000, tree_seeds=1, importance=kind
    ).importance
    if (key, kind) == ("penguins_bill_length", "permute"):
        # R shuffles one dummy at a time, which understates the factor that matters most here.
        assert 2 < ours["species"] / expected["species"] < 2.7
        # That factor also takes over some of what the numbers get, so only their pattern agrees.
        numbers = data.columns.intersection(expected.index).difference(["species", "island", "sex"])
        assert ours[numbers].corr(expected[numbers]) >= 0.99
        assert 0.65 < ours[numbers].mean() / expected[numbers].mean() < 0.85
        return
    assert ours[expected.index].corr(expected) >= 0.95
    assert ours[expected.index].mean() == pytest.approx(expected.mean(), rel=0.15)
    assert ours[expected.index].std() == pytest.approx(expected.std(), rel=0.15)


@pytest.mark.parametrize("tree_type", FORMULAS)
@pytest.mark.parametrize("kind", ["anova", "negate", "permute"])
def test_the_true_variables_rank_first(tree_type, kind):
    fit = orsf(simulate(tree_type, 500, 12), FORMULAS[tree_type], n_tree=100, tree_seeds=1)
    assert set(fit.orsf_vi(importance=kind).index[:2]) == {"x0", "x1"}


def test_a_fit_without_p_values_ranks_by_negation():
    fit = fit_task("survival", control=orsf_control("survival", "random"))
    assert fit.orsf_vi().equals(fit.orsf_vi_negate())
    with pytest.raises(ValueError, match='"negate" or "permute"'):
        fit.orsf_vi_anova()


def test_other_models_say_what_they_lack():
    with pytest.raises(ValueError, match="for oblique forests"):
        aorsf.random_forest(aorsf.penguins, "sex ~ .", ntree=2).orsf_vi_anova()
