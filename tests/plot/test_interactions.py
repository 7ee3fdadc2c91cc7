import numpy as np
import pandas as pd
import pytest

import aorsf
from aorsf import plot, plot_int
from aorsf._models.iterative import surfaces


@pytest.fixture(scope="module")
def study():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 4)), columns=["a", "a_b", "c+", 4])
    y = (x > 0).all(axis=1)
    return x, y, aorsf.irf(x=x, y=y, n_iter=2, ntree=40, int_return=2, n_bootstrap=3, seed=1)


def test_a_surface_by_hand_omits_empty_quadrants():
    x, y = np.array([[0, 0], [0, 2], [2, 2], [4, 2]]), np.array([1.0, 2, 4, 8])
    cuts = surfaces.Thresholds(np.array([[1.0, 1], [3, -1]]), np.array([1.0, 3]))
    heights = surfaces.surface(x, y, cuts, [np.array([0, 2, 4]), np.array([-2, 2])])
    np.testing.assert_allclose(heights, [[1, 9 / 4], [np.nan, 13 / 4], [np.nan, 30 / 4]])


def test_each_tree_gives_its_largest_leaf(study):
    read = study[2].read_forest()
    features, cuts = read.node_feature.toarray(), read.node_threshold.toarray()
    info = read.tree_info[(features[:, :2] | features[:, 4:6]).all(axis=1)]
    chosen = info.sort_values("size_node", ascending=False, kind="stable").drop_duplicates("tree")
    chosen = chosen[chosen["size_node"] >= 5].sort_index()
    found = surfaces.largest_cuts(read, [0, 1], 5)
    assert found.sizes.tolist() == chosen["size_node"].tolist()
    np.testing.assert_array_equal(found.thresholds, (cuts[:, :2] + cuts[:, 4:6])[chosen.index])


@pytest.mark.parametrize(
    ("name", "n_panels"), [("a+_a_b+", 1), ("a+_a_b+_c++", 2), (["a", "a_b", "c+", 4], 4)]
)
def test_only_the_high_corner_of_the_high_panel_is_raised(study, name, n_panels):
    x, y, fit = study
    panels = np.ravel(plot_int(x, y, name, fit.read_forest()))
    *others, last = (panel.collections[0].get_array() for panel in panels)
    assert len(panels) == n_panels and panels[0].get_ylabel() == "a_b"
    assert last[-1, -1] == pytest.approx(n_panels / 4, rel=0.3)
    assert max(last[0].max(), last[:, 0].max(), *(one.max() for one in others)) < 0.1


def test_factors_are_named():
    data = aorsf.penguins
    fit = aorsf.random_forest(data, "body_mass_g ~ .", ntree=50, seed=1)
    ax = plot_int(data, data["body_mass_g"], "sex+_flipper_length_mm+", fit)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["female", "male"]
    with pytest.raises(ValueError, match="unordered"):
        plot_int(data, data["body_mass_g"], "sex+_species", fit)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"int": "a+"}, "2 to 4"),
        ({"int": "a+_z+"}, "predictors of the forest"),
        ({"min_nd": 5000}, "min_nd"),
        ({"min_surface": 5000}, "min_surface"),
        ({"class_": "yes"}, "classes"),
    ],
)
def test_plot_int_refuses(study, settings, message):
    with pytest.raises(ValueError, match=message):
        plot_int(*study[:2], **{"int": "a+_c++", "read_forest": study[2]} | settings)


def test_the_legend_is_clear_of_the_dots(study):
    ax = plot.interactions(study[2])
    ax.figure.draw_without_rendering()
    (legend,) = ax.figure.legends
    assert not legend.get_window_extent().overlaps(ax.get_window_extent())


def test_the_dot_chart(study):
    table = pd.DataFrame({"int": [*"abc"], "cpe": [0.1, np.inf, 0.3], "stability": [0.2, 1, 0.5]})
    ax = plot.interactions(table)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "c", "a"]
    stable, infinite, unstable = (line.get_xydata().tolist() for line in ax.lines[:3])
    assert (stable, infinite, unstable) == ([[0.3, 1]], [[1, 0]], [[0.1, 2]])
    assert len(plot.interactions(study[2], n=2).get_yticks()) == 2
