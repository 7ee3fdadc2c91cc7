from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import aorsf
from aorsf import random_forest, read_forest, rit
from aorsf._models.forest import paths
from aorsf._models.iterative import item_sets
from tests.support import in_bag, simulate, walk_by_hand


def path_by_hand(trees, tree, leaf):
    """(column, side, cut) from the root down."""
    root, steps = trees.first_node[tree], []
    child = trees.child[root : trees.first_node[tree + 1]]
    while leaf:
        [parent] = np.flatnonzero((child > 0) & ((child == leaf) | (child == leaf - 1)))
        column = trees.key[trees.first_entry[tree] + trees.start[root + parent]]
        steps.insert(0, (column, leaf - child[parent], trees.cut[root + parent]))
        leaf = parent
    return steps


@pytest.mark.parametrize("first_split", [True, False])
@pytest.mark.parametrize("tree_type", ["classification", "regression"])
def test_leaves_match_a_walk_by_hand(tree_type, first_split, monkeypatch):
    monkeypatch.setattr(paths, "_CELLS_PER_CALL", 50)
    data = simulate(tree_type, 80, 3)
    fit = random_forest(data, "y ~ .", ntree=4, seed=1)
    read, x = read_forest(fit, first_split=first_split), fit.training.x
    reached = np.array([walk_by_hand(fit.trees, tree, x) for tree in range(4)])
    kind = "class" if tree_type == "classification" else "mean"
    predicted = fit.predict(data, pred_type=kind, pred_aggregate=False)
    features, cuts, rows = (
        one.toarray() for one in (read.node_feature, read.node_threshold, read.node_obs)
    )
    for place, leaf in enumerate(read.tree_info.itertuples()):
        expected = {}
        for column, side, cut in path_by_hand(fit.trees, leaf.tree, leaf.node_idx):
            if not (first_split and {column, column + 3} & set(expected)):
                expected.setdefault(column + 3 * side, cut)
        assert {j: cuts[place, j] for j in np.flatnonzero(features[place])} == expected
        is_here = reached[leaf.tree] == leaf.node_idx
        assert np.array_equal(rows[:, place], is_here & ~in_bag(fit)[:, leaf.tree])
        assert leaf.size_node == rows[:, place].sum()
        assert leaf.prediction == predicted[is_here, leaf.tree][0]
        left = fit.trees.child[fit.trees.first_node[leaf.tree] + leaf.parent]
        assert leaf.node_idx - left in (0, 1)


def test_a_cut_at_zero_is_kept():
    data = pd.DataFrame({"x": [-1, 1] * 10, "y": [0, 1] * 10})
    read = read_forest(random_forest(data, "y ~ x", ntree=1, seed=1))
    assert read.node_feature.toarray().tolist() == [[1, 0], [0, 1]]
    assert read.node_threshold.data.tolist() == [0, 0]


def test_merging_signs_and_groups():
    fit = random_forest(simulate("regression", 60, 3), "y ~ .", ntree=3, seed=1)
    full = read_forest(fit).node_feature.toarray()
    unsigned = read_forest(fit, signed=False)
    assert np.array_equal(unsigned.node_feature.toarray(), full[:, :3] | full[:, 3:])
    grouped = read_forest(fit, varnames_grp=["g", "h", "g"])
    assert grouped.feature_names == ["g-", "h-", "g+", "h+"]
    assert np.array_equal(grouped.node_feature.toarray()[:, 2], full[:, 3] | full[:, 5])


def test_a_factor_has_a_sign_only_with_two_levels():
    data = aorsf.penguins.assign(y=lambda d: -d["body_mass_g"])
    read = read_forest(random_forest(data, "y ~ sex + species", ntree=9, seed=1), data)
    assert read.feature_names[:3] == ["sex-", "species", "sex+"]
    rows = read.node_obs @ read.node_feature.toarray()
    assert set(data["sex"][rows[:, 2] > 0]) == {"male"}
    assert not rows[:, 3].any()


def test_new_rows_are_never_out_of_bag():
    data = simulate("regression", 60)
    fit = random_forest(data, "y ~ .", ntree=3, seed=1)
    assert (read_forest(fit, data[::-1]).node_obs.sum(axis=1) == 3).all()
    with pytest.raises(ValueError, match="training rows"):
        read_forest(fit, data[::-1], oob_importance=True)


@pytest.mark.parametrize(("depth", "least"), [(2, 2), (3, 1), (4, 3)])
def test_rit_finds_exactly_the_possible_intersections(depth, least, monkeypatch):
    monkeypatch.setattr(item_sets, "_CELLS_PER_CALL", 500)
    rng = np.random.default_rng(depth)
    z, weights = rng.random((7, 70)) < 0.5, np.array([0, 1, 2, 1, 3, 2, 0])
    subsets = (rows for k in range(depth) for rows in combinations(range(1, 6), k + 1))
    possible = {tuple(np.flatnonzero(z[list(rows)].all(axis=0))) for rows in subsets}
    found = rit(sparse.csc_array(z), weights, depth, 2, 40_000, least, seed=1)
    assert set(found["interaction"]) == {one for one in possible if len(one) >= least}
    shares = [weights @ z[:, list(one)].all(axis=1) / 9 for one in found["interaction"]]
    assert found["prevalence"].tolist() == shares == sorted(shares, reverse=True)


def test_rit_draws_by_weight():
    z = [[1, 1, 0, 0], [0, 0, 1, 1]]
    runs = [rit(z, [4, 1], n_trees=1, seed=seed)["interaction"].tolist() for seed in range(300)]
    assert runs.count([(0, 1)]) / 300 == pytest.approx(0.64, abs=0.08)
    assert rit(np.zeros((0, 3))).empty and rit(np.eye(3)).empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"z": [[2, 1]]}, "0 and 1"),
        ({"weights": [1, 2]}, "one a row"),
        ({"weights": [-1]}, "at least 0"),
        ({"names": ["a"]}, "2 columns"),
        ({"depth": 1}, "depth"),
    ],
)
def test_rit_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        rit(**{"z": [[1, 1]]} | arguments)
