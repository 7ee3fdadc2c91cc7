"""Whole forests against figures stored from R aorsf 0.1.6."""

import numpy as np
import pytest

import aorsf
from aorsf import orsf, orsf_control_classification, orsf_control_survival
from aorsf._core.tree.trees import count_leaves
from tests.support import PBC, R_AORSF, oob_stat

BY_AUC = {"n_retry": 100, "split_rule": "cstat", "split_min_stat": 0.6}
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
    **{f"pbc_n_retry_{k}": ("pbc_orsf", {"n_retry": k}) for k in range(3)},
    "ad_data_cstat": ("ad_data", BY_AUC),
    "ad_data_cstat_random": (
        "ad_data",
        BY_AUC | {"control": orsf_control_classification("random")},
    ),
}


@pytest.mark.parametrize("name", sorted(set(R_AORSF) - {"about", "with_10000_trees"}))
def test_accuracy_and_tree_size(name):
    (dataset, settings), expected = CASES[name], R_AORSF[name]
    data = getattr(aorsf, dataset)
    seeds = range(max(expected["seeds"], 5))
    fits = [orsf(data, expected["formula"], tree_seeds=seed, **settings) for seed in seeds]
    assert fits[0].mtry == expected["mtry"]
    mean, spread = expected["oob_stat"]["mean"], expected["oob_stat"]["sd"]
    assert np.mean([oob_stat(fit) for fit in fits]) == pytest.approx(mean, abs=0.005 + 2 * spread)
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
    theirs = np.array(R_AORSF["with_10000_trees"][name])
    assert np.corrcoef(ours, theirs)[0, 1] >= 0.995
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.08 * theirs.std())
    assert ours.std() == pytest.approx(theirs.std(), rel=0.05)


def test_class_order_does_not_move_the_probabilities():
    data = aorsf.ad_data
    swapped = data.assign(Class=data["Class"].cat.reorder_categories(["Control", "Impaired"]))
    first, second = (
        orsf(frame, "Class ~ .", n_tree=2000, tree_seeds=1).pred_oobag["Impaired"].mean()
        for frame in (data, swapped)
    )
    assert abs(first - second) < 0.005
    assert first == pytest.approx((data["Class"] == "Impaired").mean(), abs=0.007)
