from collections import Counter

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from lifelines.statistics import logrank_test
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose

from aorsf._core.jit import kernel
from aorsf._core.oblique.cuts import choose_cut
from aorsf._core.oblique.state import ObliqueNode
from aorsf._design import Survival
from aorsf._design.ordering import order_rows
from aorsf._scoring.ranks import auc, harrell_c
from tests.support import FORMULAS, R_KERNELS, Root, brute_force_auc, brute_force_c, simulate

CUTS = [-1.0, -0.3, 0.0, 0.4, 1.1]
WEIGHTS = np.random.default_rng(3).uniform(0.2, 3, 150)


def test_logrank_equals_r():
    x = np.array(R_KERNELS["x"])[:, 0]
    data = pd.DataFrame({"x": x, "time": R_KERNELS["time"], "status": R_KERNELS["status"]})
    cases = pd.DataFrame(R_KERNELS["logrank"])
    assert_allclose(Root(data, FORMULAS["survival"]).scores(x, cases.cut), cases.chisq, rtol=1e-10)


def test_logrank_of_a_large_node_equals_lifelines():
    data = simulate("survival", 300_000, 2)
    left, right = data[data.x0 <= 0.4], data[data.x0 > 0.4]
    expected = logrank_test(left.time, right.time, left.status, right.status).test_statistic
    assert_allclose(Root(data, FORMULAS["survival"]).scores(data.x0, [0.4]), expected, rtol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_concordance_rules_equal_brute_force_either_way_round(sign):
    data = simulate("survival", 150)
    time, status, x = data.time.to_numpy(), data.status.to_numpy(), data.x0.to_numpy()
    root = Root(data, FORMULAS["survival"], WEIGHTS, split_rule="cstat")
    expected = [brute_force_c(time, status, 1.0 * (x > cut), WEIGHTS) for cut in CUTS]
    assert_allclose(root.scores(sign * x, sign * np.array(CUTS)), expected, rtol=1e-12)

    data = simulate("classification", 150)
    root = Root(data, "y ~ .", WEIGHTS, split_rule="cstat")
    expected = [brute_force_auc(data.y.to_numpy(), 1.0 * (x > cut), WEIGHTS) for cut in CUTS]
    assert_allclose(root.scores(sign * x, sign * np.array(CUTS)), expected, rtol=1e-12)


def test_gini_and_variance_equal_their_definitions():
    data = simulate("regression", 150)
    x, y = data.x0.to_numpy(), data.y.to_numpy()
    labels = np.digitize(y, [-2, 0, 1])

    def mean_over_children(impurity, cut):
        sides = (x <= cut, x > cut)
        return sum(WEIGHTS[side].sum() * impurity(side) for side in sides) / WEIGHTS.sum()

    def gini(side):
        return 1 - ((np.bincount(labels[side], WEIGHTS[side]) / WEIGHTS[side].sum()) ** 2).sum()

    def variance(side):
        return np.cov(y[side], aweights=WEIGHTS[side], ddof=0)

    purity = [1 - mean_over_children(gini, cut) for cut in CUTS]
    assert_allclose(Root(data.assign(y=labels), "factor(y) ~ .", WEIGHTS).scores(x, CUTS), purity)
    reduction = [variance(x == x) - mean_over_children(variance, cut) for cut in CUTS]
    assert_allclose(Root(data, "y ~ .", WEIGHTS).scores(x, CUTS), reduction)


@pytest.mark.parametrize(
    ("tree_type", "rule"),
    [
        ("survival", "logrank"),
        ("survival", "cstat"),
        ("classification", "gini"),
        ("classification", "cstat"),
        ("regression", "variance"),
    ],
)
def test_integer_weights_equal_repeated_rows(tree_type, rule):
    data, weights = simulate(tree_type, 80), np.random.default_rng(2).integers(1, 4, 80)
    copies = data.loc[data.index.repeat(weights)]
    weighted = Root(data, FORMULAS[tree_type], weights, split_rule=rule)
    repeated = Root(copies, FORMULAS[tree_type], split_rule=rule)
    assert_allclose(weighted.scores(data.x0, CUTS), repeated.scores(copies.x0, CUTS), rtol=1e-10)
    assert_allclose(weighted.leaf(), repeated.leaf(), rtol=1e-12)


@pytest.mark.parametrize("n_rows", [150, 200_000])
def test_a_leaf_gives_kaplan_meier_and_nelson_aalen(n_rows):
    data = simulate("survival", n_rows, 2)
    weights = np.random.default_rng(4).integers(1, 5, n_rows)
    keys, hazards = Root(data, FORMULAS["survival"], weights).leaf()
    times = np.unique(data.time[data.status == 1])
    assert np.array_equal(keys, np.arange(len(times)))
    curve = KaplanMeierFitter().fit(data.time, data.status, weights=weights)
    assert_allclose(np.cumprod(1 - hazards), curve.predict(times), atol=1e-10)
    curve = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(
        data.time, data.status, weights=weights
    )
    assert_allclose(np.cumsum(hazards), curve.predict(times), atol=1e-10)


def c_index(time, status, risk, weights):
    return harrell_c(order_rows(Survival(np.array(time, float), np.array(status))), weights, risk)


@pytest.mark.parametrize("n_levels", [1, 7, 8, 9, 64, 65, 10_000])
def test_harrell_c_and_auc_equal_brute_force(n_levels):
    data = simulate("survival", 150, seed=n_levels)
    time, status = data.time.to_numpy(), data.status.to_numpy()
    risk = 1.0 * (np.argsort(np.argsort(data.x0.to_numpy())) * n_levels // 150)
    assert_allclose(
        c_index(time, status, risk, WEIGHTS), brute_force_c(time, status, risk, WEIGHTS)
    )
    assert_allclose(auc(status > 0, WEIGHTS, risk), brute_force_auc(status, risk, WEIGHTS))


def test_harrell_c_equals_r_and_lifelines():
    risk = np.array(R_KERNELS["x"])[:, 0]
    ours = c_index(R_KERNELS["time"], R_KERNELS["status"], risk, np.ones(120))
    assert ours == pytest.approx(R_KERNELS["concordance"], abs=1e-12)
    data, weights = simulate("survival", 20_000, 2), np.arange(20_000) % 3 + 1
    copies = data.loc[data.index.repeat(weights)]
    expected = concordance_index(copies.time, -copies.x0, copies.status)
    assert c_index(data.time, data.status, data.x0.to_numpy(), weights) == pytest.approx(expected)


@kernel
def _choose_cut(node: ObliqueNode) -> float:
    return choose_cut(node)


def chosen_cuts(root, projection, n_draws):
    root.project(projection)
    return [round(root.node.cut, 8) if _choose_cut(root.node) else None for _ in range(n_draws)]


def test_cuts_are_midpoints_drawn_evenly_from_the_valid_ones():
    data = pd.DataFrame({"x": np.arange(20.0), "y": np.arange(20.0) ** 2})
    counts = Counter(chosen_cuts(Root(data, "y ~ x", n_split=1), data.x, 5500))
    assert sorted(counts) == list(np.arange(4.5, 15))
    assert min(counts.values()) > 420
    assert max(counts.values()) < 580


@pytest.mark.parametrize("seed", range(5))
def test_enough_cuts_find_the_best_valid_one(seed):
    data = simulate("survival", 60, seed=seed)
    x = data.x0.round(1).to_numpy()
    root = Root(data, FORMULAS["survival"], n_split=60, leaf_min_events=6, split_min_stat=0)
    values = np.unique(x)
    valid = [
        cut
        for cut in (values[1:] + values[:-1]) / 2
        if all(side.sum() >= 5 and data.status[side].sum() >= 6 for side in (x <= cut, x > cut))
    ]
    best = max(valid, key=lambda cut: root.scores(x, [cut])[0])
    assert_allclose(chosen_cuts(root, x, 20), best, atol=1e-8)


def test_a_single_valid_cut_among_many_rows_is_found():
    data = pd.DataFrame({"x": np.arange(10_000.0), "y": np.arange(10_000.0)})
    root = Root(data, "y ~ x", leaf_min_obs=5_000)
    assert chosen_cuts(root, data.x, 5) == [4999.5] * 5
    assert chosen_cuts(root, np.zeros(10_000), 1) == [None]
