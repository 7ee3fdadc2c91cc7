from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import aorsf
from aorsf import irf
from aorsf._core.tree.trees import Trees
from aorsf._models.iterative import iterations, search
from aorsf._runtime.threads import Workers
from tests.support import brute_force_auc, same_trees, simulate

TRIPLE = "X1+_X2+_X3+"


def rule(signs, n_rows, n_columns, seed=0):
    x = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return x, (x[:, : len(signs)] * signs > 0).all(axis=1) * 1


def small(**settings):
    x, y = rule([1, -1], 200, 9)
    defaults = {"x": x, "y": y, "n_iter": 3, "ntree": 40, "int_return": 3, "n_bootstrap": 3}
    return irf(**defaults | {"seed": 1} | settings)


def fixed_leaves(**rit_param):
    """Two trees on the corners of a cube. Each leaf's weights of class 1 and 0 are:

    a- 1 3,  a+b- 1 3,  a+b+ 2 1;   b- 1 5,  b+c- 1 1,  a-b+c+ 0 1,  a+b+c+ 2 0.
    """
    x = pd.DataFrame(2 * np.indices((2, 2, 2)).reshape(3, 8).T - 1, columns=["a", "b", "c"])
    y, weights = [0, 0, 1, 0, 0, 1, 0, 1], [1, 1, 1, 1, 3, 1, 1, 2]
    settings = {"ntree": 2, "oob_importance": False, "rit_param": rit_param, "seed": 1}
    fit = irf(x=x, y=y, weights=weights, **settings)
    fit.trees = Trees(
        first_node=[0, 5, 12],
        first_entry=[0, 5, 12],
        child=[1, 0, 3, 0, 0, 1, 0, 3, 0, 5, 0, 0],
        key=[0, 0, 1, 0, 1, 1, 0, 2, 0, 0, 0, 1],
        start=[*range(5), *range(7)],
        **dict.fromkeys(("count", "value"), np.ones(12)),
        **dict.fromkeys(("missing", "kind", "cut", "size", "gain"), np.zeros(12)),
    )
    return search.read_leaves(fit, fit.search, Workers()), fit.search


def fixed_scores(scale="difference", **rit_param):
    """Of a+b+, a+b+c+ and a-b-, which no leaf has."""
    candidates = search.Candidates([(3, 4), (3, 4, 5), (0, 1)])
    return candidates.score(fixed_leaves(**rit_param)[0], scale, Workers())


def test_metrics_by_hand():
    expected = [
        [4 / 8, 4 / 5, 4 / 8 - 1 / 14, 1, 4 / 8 - (5 / 8) ** 2, 1, 4 / 5 - 5 / 8, 1],
        [2 / 8, 1, 2 / 8, 1, 2 / 8 - (5 / 8) ** 2 * 2 / 8, 1, 0, 0],
        [0, 0, 0, 0, -1 / 8 * 2 / 8, 0, -1 / 5, 0],
    ]
    np.testing.assert_allclose(fixed_scores(), expected, rtol=1e-14)
    logs = [np.log([7, 32 / 25, 32 / 25]), [np.inf, np.log(64 / 25), 0], [0, -np.inf, -np.inf]]
    np.testing.assert_allclose(fixed_scores("log")[:, 2::2], logs, rtol=1e-14)


def test_class_id_and_min_nd_by_hand():
    np.testing.assert_allclose(fixed_scores(class_id=0)[0, :3], [1 / 14, 1 / 5, 1 / 14 - 4 / 8])
    np.testing.assert_allclose(fixed_scores(min_nd=2)[0, :3], [2 / 6, 2 / 3, 2 / 6 - 1 / 13])


def test_the_search_uses_only_leaves_that_predict_the_class():
    leaves, settings = fixed_leaves()
    assert search.find_sets(leaves, settings, 1, Workers()) == {(3, 4), (3, 4, 5)}
    assert search.find_sets(*fixed_leaves(min_nd=2), 1, Workers()) == set()


def test_the_table_averages_each_bootstrap(monkeypatch):
    searches, scores = [], []
    find, score = search.find_sets, search.Candidates.score
    monkeypatch.setattr(
        iterations, "find_sets", lambda *a: searches.append(find(*a)) or searches[-1]
    )
    monkeypatch.setattr(
        search.Candidates, "score", lambda *a: scores.append(score(*a)) or scores[-1]
    )
    fit = small(y=np.arange(200) % 2, n_thread=1)
    candidates = sorted(searches[0])
    table = fit.interaction.set_index("int").loc[map(fit.search.features.join, candidates)]
    shares = [sum(one in found for found in searches[1:]) / 3 for one in candidates]
    assert table["stability"].tolist() == shares and len(set(shares)) > 2
    np.testing.assert_allclose(table.iloc[:, :-1], sum(scores) / 3)
    assert fit.interaction["cpe"].is_monotonic_decreasing


def test_the_and_of_three_among_250_features():
    stabilities = []
    for seed in range(5):
        x, y = rule([1, 1, 1], 500, 250, seed)
        fit = irf(x=x[:250], y=y[:250], n_bootstrap=10, int_return=5, iter_return=4, seed=seed)
        risk = fit.rf_list[0].predict(x[250:], pred_simplify=True).to_numpy()
        assert brute_force_auc(y[250:] == 1, risk, np.ones(250)) >= 0.95
        stabilities.append(fit.interaction.head(3).set_index("int").loc[TRIPLE, "stability"])
    # One sample has so few cases that a bootstrap can miss the rule.
    assert min(stabilities) >= 0.9 and stabilities.count(1) >= 4


@pytest.mark.parametrize(
    ("signs", "n_rows", "name"),
    [([1, -1, 1], 400, "X1+_X2-_X3+"), ([1, -1, -1, 1], 1500, "X1+_X2-_X3-_X4+")],
)
def test_signs_and_order_four(signs, n_rows, name):
    x, y = rule(signs, n_rows, 50)
    table = irf(x=x, y=y, ntree=100, int_return=5, n_bootstrap=5, seed=1).interaction
    best = table[table["stability"] == 1].nlargest(1, "precision").iloc[0]
    assert best["int"] == name and best["sta_mip"] == 1


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_regression_in_any_unit_with_a_median_at_the_floor(unit):
    x, y = rule([1, -1], 300, 30)
    fit = small(x=x, y=unit * y * (5 + np.abs(x[:, 2])), n_iter=4, int_return=4)
    assert (fit.tree_type, fit.interaction["int"][0]) == ("regression", "X1+_X2-")
    assert fit.weights[:2].sum() > 0.9 * fit.weights.sum() and fit.mtry == 5


def test_a_noiseless_rule_survives_on_the_log_scale():
    x = np.sign(rule([1], 200, 4)[0])
    best = small(x=x, y=(x[:, :2] > 0).all(axis=1), scale="log").interaction.set_index("int")
    assert best.loc["X1+_X2+", ["cpe", "precision", "stability"]].tolist() == [np.inf, 1, 1]


def test_regression_can_draw_the_last_column():
    x = rule([1], 200, 5)[0]
    assert small(x=x, y=x[:, -1], mtry=1).weights.idxmax() == "X5"


def test_weights_are_the_last_importance():
    fit = small(iter_return=[1, 2, 3], mtry_select_prob=[1] * 8 + [0], mtry=8)
    gains = fit.rf_list[1].importance().iloc[:, 0].to_numpy()
    np.testing.assert_array_equal(fit.weights, [*np.maximum(gains[:8], 1e-5), 0])
    assert fit.mtry == np.count_nonzero(gains) < 8
    assert same_trees(fit, fit.rf_list[2]) and fit.selected_iter == 3


def test_bootstraps_reuse_mtry_and_the_first_weights():
    fit = small(int_return=1, mtry=2, mtry_select_prob=[1, 1] + [0] * 7)
    assert fit.interaction.iloc[0][["int", "stability"]].tolist() == ["X1+_X2-", 1]
    again = iterations._regrow(fit, np.arange(200), fit.settings.seed, Workers(), None)
    assert same_trees(fit, again) and not same_trees(fit, fit.rf_list[0])


@pytest.mark.parametrize("distinct", [True, False])
def test_bootstraps_are_stratified(distinct):
    classes = (np.arange(100) == 7) * 1
    for seed in range(10):
        rows = iterations.bootstrap_rows(classes, distinct, seed)
        assert classes[rows].sum() == 1 and len(set(rows)) < 80
        assert len(rows) == (len(set(rows)) if distinct else 100)


def test_select_iter_takes_the_latest_least_error():
    fit = small(n_iter=6, int_return=None, select_iter=True)
    assert fit.selected_iter == fit.oob_error[::-1].idxmin() and len(fit.interaction)
    assert fit.err_rate["OOB"].iloc[-1] == fit.oob_error.min()
    assert same_trees(fit, fit.rf_list[0])


def test_any_number_of_threads_gives_the_same_bits():
    first, *others = (small(y=np.arange(200) % 3, n_thread=count) for count in (1, 2, 7))
    for other in others:
        assert same_trees(first, other) and first.interaction.equals(other.interaction)


def test_it_acts_as_its_selected_forest():
    data = aorsf.penguins
    fit = irf("species ~ .", data=data, ntree=20, int_return=5, rit_param={"class_id": "Gentoo"})
    [forest], grid = fit.rf_list, {"bill_length_mm": [40, 50]}
    assert fit.predict(data).equals(forest.predict(data))
    assert fit.orsf_pd_oob(grid).equals(forest.orsf_pd_oob(grid))
    assert fit.workers == forest.workers == Workers()
    assert "Interactions for class Gentoo, over 1 bootstrap:" in repr(fit)
    with pytest.raises(TypeError, match="rf_list"):
        aorsf.combine(fit, replace(fit))


def test_printouts():
    x, y = rule([1, -1], 200, 2)
    fit = small(x=pd.DataFrame(x, columns=["<b>", "c"]), y=y)
    assert "<b>+_c-" in repr(fit) and "&lt;b&gt;+_c-" in fit._repr_html_()
    assert "<b>" not in fit._repr_html_()
    assert "Set int_return" in repr(small(int_return=None))
    assert "no interactions" in repr(small(x=x[:, :1]))


def test_one_progress_bar(capsys):
    small(verbose_progress=True, n_thread=2)
    shown = capsys.readouterr().err
    assert shown.count("Growing forests") == shown.count("\r") and "100%" in shown
    assert shown[shown.index("\r") :].count("\n") == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"int_return": 4}, "from 1 to 3"),
        ({"iter_return": [0]}, "iter_return"),
        ({"rit_param": {"n_child": 2}}, "nchild"),
        ({"rit_param": {"class_id": 2}}, "class_id"),
        ({"rit_param": {"class_cut": 0.5}}, "for regression"),
        ({"y": np.arange(200.0), "rit_param": {"class_cut": 500}}, "at most 199"),
        ({"varnames_grp": ["a"]}, "each predictor"),
        ({"y": simulate("survival", 200)[["time", "status"]]}, "not survival"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        small(**settings)


def test_the_score_of_rows_that_chose_the_weights_is_not_passed_off_as_honest():
    rng = np.random.default_rng(0)
    fit = irf(x=rng.normal(size=(100, 300)), y=rng.random(100) < 0.5, ntree=100, seed=1)
    assert fit.oob_error[5] < 0.35 < fit.oob_error[1]
    assert "OOB estimate" not in repr(fit)
    assert "(optimistic)" in repr(fit)
    with pytest.raises(ValueError, match="would flatter"):
        fit.evaluate()


@pytest.mark.parametrize("rit_param", [None, {"class_cut": 3}])
def test_an_outcome_with_a_ceiling_has_its_rule_found(rit_param):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 5))
    y = np.where((x[:, 0] > -0.7) & (x[:, 1] > -0.7), 3, rng.integers(1, 3, 500))
    fit = irf(x=x, y=y, ntree=50, n_iter=2, int_return=2, seed=1, rit_param=rit_param)
    assert fit.interaction["int"][0] == "X1+_X2+"


def test_later_forests_do_not_pass_their_out_of_bag_score_off_as_honest():
    first, second = irf(aorsf.penguins, "sex ~ .", ntree=5, n_iter=2, iter_return=[1, 2]).rf_list
    assert "optimistic" not in str(first)
    assert len(first.evaluate()) > 0
    for forest in (second, aorsf.combine(first, second)):
        assert "optimistic" in str(forest)
        with pytest.raises(ValueError, match="would flatter it"):
            forest.evaluate()
