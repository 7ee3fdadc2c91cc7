"""The axis kernels against brute force, through forests of one or two splits."""

import itertools

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import logrank_test

from aorsf import random_forest
from tests.support import FORMULAS, TASKS, in_bag, same_trees, simulate, task


def stumps(data, formula="y ~ .", **settings):
    """Single splits of all the rows."""
    defaults = {"ntree": 1, "maxnodes": 2, "replace": False, "sampsize": len(data), "seed": 1}
    return random_forest(data, formula, **defaults | settings)


def goes_left(fit, data):
    return fit.predict(data, pred_type="leaf")[0].to_numpy() == 1


def root_columns(fit):
    trees = fit.trees
    return trees.key[trees.first_entry[:-1] + trees.start[trees.first_node[:-1]]]


def gain(y, weights, left):
    """Weight x Gini is the sum of squares of the class indicators."""

    def squares(rows):
        centred = y[rows] - np.average(y[rows], axis=0, weights=weights[rows])
        return (weights[rows] @ centred**2).sum()

    return squares(left | ~left) - squares(left) - squares(~left)


def candidates(column):
    values = sorted(set(column))
    if column.dtype.kind == "f":
        return [(column <= value).to_numpy() for value in values[:-1]]
    sizes = range(1, len(values) // 2 + 1)
    return [column.isin(s).to_numpy() for k in sizes for s in itertools.combinations(values, k)]


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("columns", [["a", "b"], ["f"], ["a", "b", "f"]])
@pytest.mark.parametrize("seed", range(3))
def test_the_split_is_the_best(n_classes, columns, seed):
    rng, n = np.random.default_rng(seed), 70
    x = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n).round()})
    x = x.assign(f=rng.choice(list("pqrstuv"), n))[columns]
    y = rng.choice(list("ABCD")[:n_classes], n) if n_classes else rng.normal(size=n)
    weights = rng.uniform(0.2, 3, n)
    fit = stumps(x.assign(y=y), mtry=len(columns), weights=weights)
    coded, weights = pd.get_dummies(y).to_numpy(float) if n_classes else y, weights / weights.mean()
    best = max(gain(coded, weights, left) for name in x for left in candidates(x[name]))
    assert fit.trees.gain[0] == pytest.approx(best, rel=1e-10)
    assert gain(coded, weights, goes_left(fit, x)) == pytest.approx(best, rel=1e-10)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("n_rows", "digits"), [(40, 1), (90, 4)], ids=["few cuts", "many"])
def test_the_survival_split_has_the_largest_log_rank(seed, n_rows, digits):
    data = simulate("survival", n_rows, 1, seed, lambda x: x[:, 0]).round({"x0": digits})

    def statistic(left):
        one, other = data[left], data[~left]
        return logrank_test(one.time, other.time, one.status, other.status).test_statistic

    fit = stumps(data, FORMULAS["survival"])
    best = max(statistic(left) for left in candidates(data.x0) if 3 <= left.sum() <= n_rows - 3)
    assert fit.trees.gain[0] == pytest.approx(best)
    assert statistic(goes_left(fit, data)) == pytest.approx(best)


def test_ties_are_broken_at_random_and_cuts_are_midpoints():
    data = pd.DataFrame({"a": [1, 2, 4], "b": [1, 2, 4], "y": ["u", "v", "u"]})
    fit = stumps(data, ntree=2000, mtry=2)
    cuts = fit.trees.cut[fit.trees.first_node[:-1]]
    shares = pd.crosstab(root_columns(fit), cuts, normalize=True)
    assert shares.columns.tolist() == [1.5, 3]
    np.testing.assert_allclose(shares, np.full((2, 2), 0.25), atol=0.035)


def test_columns_are_drawn_in_proportion():
    data, chances = simulate("regression", 20), np.array([1, 0, 2, 3, 4]) / 10
    columns = root_columns(stumps(data, ntree=4000, mtry=1, mtry_select_prob=chances))
    np.testing.assert_allclose(np.bincount(columns) / 4000, chances, atol=0.025)
    assert 1 not in columns
    # The first column wins whenever it is one of the two drawn.
    fit = stumps(data.assign(y=data.x0), ntree=4000, mtry=2, mtry_select_prob=chances)
    expected = 0.1 + (chances[1:] * 0.1 / (1 - chances[1:])).sum()
    assert (root_columns(fit) == 0).mean() == pytest.approx(expected, abs=0.025)


def test_strata_get_their_sizes():
    data, formula = task("multiclass")
    data = data.sample(frac=1, random_state=1)
    for by, strata, sizes in (("species", None, [5, 20, 9]), ("island", "island", [7, 0, 30])):
        fit = random_forest(data, formula, ntree=9, replace=False, strata=strata, sampsize=sizes)
        drawn = pd.DataFrame(in_bag(fit)).groupby(data[by].to_numpy()).sum()
        assert (sizes == drawn.T).all(axis=None)


def test_maxnodes_grows_level_by_level():
    x = np.arange(200.0)
    fit = stumps(pd.DataFrame({"x": x, "y": x}), maxnodes=6)
    assert np.flatnonzero(fit.trees.child).tolist() == [0, 1, 2, 3, 4]
    assert fit.trees.size[fit.trees.child == 0].tolist() == [50, 50, 25, 25, 25, 25]


@pytest.mark.parametrize("labels", [[0.5, 2.0, 7.0], ["u", "v"], ["u", "v", "w"]])
def test_hundreds_of_levels(labels):
    rng = np.random.default_rng(0)
    level = rng.permutation(np.arange(3000) % 300)
    data = pd.DataFrame({"f": pd.Categorical(level), "y": rng.choice(labels, 300)[level]})
    predicted = stumps(data, maxnodes=None).predict(data, type="response")
    assert predicted.tolist() == data.y.tolist()


@pytest.mark.parametrize("name", TASKS)
def test_threads_change_no_bit(name):
    one, many = (
        random_forest(*task(name), ntree=80, importance=True, seed=3, n_thread=k) for k in (1, 3)
    )
    assert same_trees(one, many)
    assert one.importance().equals(many.importance())
    assert one.predicted.equals(many.predicted)
