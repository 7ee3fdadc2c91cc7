"""Whole forests against figures stored from R aorsf 0.1.6."""

import numpy as np
import pytest

import aorsf
from aorsf import orsf, orsf_control_classification, orsf_control_survival
from aorsf._core.trees import count_leaves
from tests.support import PBC, R_AORSF, oob_stat

CASES = {
    "pbc": ("pbc_orsf", {}),
    "ad_data": ("ad_data", {}),
    "penguins_species": ("penguins", {}),
    "penguins_species_2": ("penguins", {}),
    "penguins_bill_length": ("penguins", {}),
    "pbc_glm_20_iterations": ("pbc_orsf", {"control": orsf_control_survival()}),
    "pbc_net": ("pbc_orsf", {"control": orsf_control_survival("net")}),
    "pbc_random": ("pbc_orsf", {"control": orsf_control_survival("random")}),
    "pbc_split_cstat": ("pbc_orsf", {"split_rule": "cstat"}),
    "pbc_leaf_min_obs_20": ("pbc_orsf", {"leaf_min_obs": 20}),
    "pbc_without_replacement": ("pbc_orsf", {"sample_with_replacement": False}),
    "ad_data_glm_20_iterations": ("ad_data", {"control": orsf_control_classification()}),
}


@pytest.mark.parametrize("name", sorted(set(R_AORSF) - {"about", "with_10000_trees"}))
def test_accuracy_and_tree_size(name):
    (dataset, settings), expected = CASES[name], R_AORSF[name]
    data = getattr(aorsf, dataset)
    seeds = range(max(expected["seeds"], 5))
    fits = [orsf(data, expected["formula"], tree_seeds=seed, **settings) for seed in seeds]
    assert fits[0].mtry == expected["mtry"]
    assert np.mean([oob_stat(fit) for fit in fits]) >= expected["oob_stat"]["mean"] - 0.005
    leaves = np.mean([count_leaves(fit.trees) / 500 for fit in fits])
    assert leaves == pytest.approx(expected["leaves_per_tree"]["mean"], rel=0.1)


@pytest.mark.parametrize(
    ("name", "dataset", "formula"),
    [
        ("pbc_oob_risk_at_1788", "pbc_orsf", PBC),
        ("ad_data_oob_prob_impaired", "ad_data", "Class ~ ."),
        ("penguins_oob_bill_length", "penguins", "bill_length_mm ~ ."),
    ],
)
def test_out_of_bag_predictions(name, dataset, formula):
    fit = orsf(getattr(aorsf, dataset), formula, n_tree=10_000, tree_seeds=1)
    ours = fit.pred_oobag.to_numpy().reshape(fit.n_obs, -1)[:, 0]
    assert np.corrcoef(ours, R_AORSF["with_10000_trees"][name])[0, 1] >= 0.995


def test_class_order_does_not_move_the_probabilities():
    data = aorsf.ad_data
    swapped = data.assign(Class=data["Class"].cat.reorder_categories(["Control", "Impaired"]))
    first, second = (
        orsf(frame, "Class ~ .", n_tree=2000, tree_seeds=1).pred_oobag["Impaired"].mean()
        for frame in (data, swapped)
    )
    assert abs(first - second) < 0.005
    assert first == pytest.approx((data["Class"] == "Impaired").mean(), abs=0.007)


@pytest.mark.parametrize(("n_retry", "leaves"), [(0, 15.0), (1, 15.0), (2, 19.1), (3, 21.1)])
def test_n_retry_counts_attempts_in_all(n_retry, leaves):
    fit = orsf(aorsf.pbc_orsf, PBC, n_retry=n_retry, tree_seeds=1)
    assert count_leaves(fit.trees) / 500 == pytest.approx(leaves, rel=0.04)


def test_the_auc_rule_scores_sensitivity_and_specificity():
    settings = {"n_retry": 100, "split_rule": "cstat", "split_min_stat": 0.6, "tree_seeds": 1}
    control = orsf_control_classification("random")
    by_chance = orsf(aorsf.ad_data, "Class ~ .", control=control, **settings)
    assert oob_stat(by_chance) == pytest.approx(0.78, abs=0.03)
    assert oob_stat(orsf(aorsf.ad_data, "Class ~ .", **settings)) == pytest.approx(0.89, abs=0.015)
