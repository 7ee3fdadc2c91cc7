import tracemalloc

import numpy as np
import pandas as pd
import pytest

import aorsf
from aorsf import plot
from tests.support import FORMULAS, simulate


def drawn(ax):
    corners = ax.collections[0].get_coordinates()
    centres = np.asarray(corners[1:, 1:] + corners[:-1, :-1]).reshape(-1, 2) / 2
    return pd.DataFrame(centres, columns=["x0", "x1"]), ax.collections[0].get_array().ravel()


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_the_surface_is_the_prediction_with_the_rest_held(tree_type):
    data = simulate(tree_type, 150, 3)
    fit = aorsf.orsf(data, FORMULAS[tree_type], n_tree=5, tree_seeds=1)
    ax = plot.decision_surface(fit, x="x0", y="x1", resolution=12)
    grid, values = drawn(ax)
    pred_type = "class" if tree_type == "classification" else None
    expected = fit.predict(grid.assign(x2=data.x2.mean()), pred_type=pred_type)
    assert np.allclose(values, expected.to_numpy(float).ravel())
    points = {tuple(point) for dots in ax.collections[1:] for point in dots.get_offsets()}
    assert points == set(zip(data.x0, data.x1, strict=True))


def test_depth_one_is_the_first_split():
    fit = aorsf.orsf(simulate("regression", 150, 2), "y ~ .", n_tree=3, tree_seeds=1)
    grid, values = drawn(plot.decision_surface(fit, "x0", "x1", tree=2, max_depth=1, resolution=20))
    nodes = fit.tree(2)
    root = nodes.loc[0]
    goes_left = sum(grid[name] * value for name, value in root.coefficients.items()) <= root.cut
    assert np.allclose(values, nodes.prediction[np.where(goes_left, root.left, root.right)])


def test_errors_name_the_cause(fits):
    with pytest.raises(ValueError, match="'sex' is a factor"):
        plot.decision_surface(fits["survival"], "bili", "sex")
    with pytest.raises(ValueError, match="tree=0"):
        plot.decision_surface(fits["survival"], "bili", "age", max_depth=1)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ x0 * x2 + x1:x3 + log(abs(x0 + x3))"])
def test_blocks_of_the_grid_and_mixed_terms_give_the_prediction(formula, monkeypatch):
    monkeypatch.setattr("aorsf._explain.held_predictors._MOST_CELLS", 100)
    data = simulate("regression", 150, 4)
    fit = aorsf.orsf(data, formula, n_tree=5, tree_seeds=1)
    grid, values = drawn(plot.decision_surface(fit, "x0", "x1", resolution=12))
    assert np.allclose(values, fit.predict(grid.assign(x2=data.x2.mean(), x3=data.x3.mean())))


def test_the_surface_includes_an_offset_that_follows_an_axis():
    data = simulate("regression", 150, 3)
    fit = aorsf.gbm(data, "y ~ x0 + x1 + offset(x0 + x2)", n_trees=10, seed=1)
    grid, values = drawn(plot.decision_surface(fit, "x0", "x1", resolution=12))
    assert np.allclose(values, fit.predict(grid.assign(x2=data.x2.mean()), pred_type="mean"))


def test_wide_data_need_no_grid_of_every_column():
    fit = aorsf.orsf(simulate("regression", 30, 2000), "y ~ .", n_tree=2, tree_seeds=1)
    tracemalloc.start()
    plot.decision_surface(fit, "x0", "x1")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200 * 200 * 2000 * 8 / 4
