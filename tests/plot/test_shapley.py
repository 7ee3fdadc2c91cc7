import numpy as np
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import plot
from tests.support import fit_task, simulate


@pytest.fixture(scope="module")
def why():
    rows = aorsf.pbc_orsf[5:30]
    return fit_task("survival").shapley(rows, pred_horizon=[365, 1825], background=10)


def test_a_waterfall_runs_from_the_average_to_the_row(why):
    one = why.at(1825)
    ax = plot.waterfall(one, 7, n_variables=4)
    first, last = ax.patches[-1], ax.patches[0]
    assert_allclose(
        [first.get_x(), last.get_x() + last.get_width()], [one.base_value, one.prediction[7]]
    )
    assert ax.get_yticklabels()[-1].get_text() == "13 other variables"
    with pytest.raises(ValueError, match="label of one explained row"):
        plot.waterfall(one, 0)
    with pytest.raises(ValueError, match=r"why.at\(1825\)"):
        plot.waterfall(why, 7)


def test_a_beeswarm_has_each_row_in_each_line(why):
    values = why.at(365).values
    ax = plot.beeswarm(why.at(365), 3)
    assert len(ax.collections) == 3
    assert_allclose(ax.collections[0].get_offsets()[:, 0], values[values.abs().mean().idxmax()])


def test_dependence_shades_its_confidence_on_a_fine_grid():
    fit = aorsf.orsf(simulate("regression", 150), "y ~ .", n_tree=20, tree_seeds=1)
    assert not plot.pd(fit, "x0").collections
    ax = plot.pd(fit, "x0", conf_level=0.9)
    table = fit.orsf_pd_oob(aorsf.pred_spec_auto("x0", n_points=40), conf_level=0.9)
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose([heights.min(), heights.max()], [table.conf_low.min(), table.conf_high.max()])
    assert len(plot.ice(fit, "x0").lines[0].get_xdata()) == 40


def test_the_smallest_good_model_is_marked():
    path = aorsf.orsf(simulate("regression", 150), "y ~ .", n_tree=20, tree_seeds=1).orsf_vs(1)
    path = path.assign(stat_value_cv=[0.1, 0.55, 0.58, 0.6, 0.59], std_error=0.03)
    assert np.ravel(plot.vs(path).lines[-1].get_xydata()).tolist() == [3, 0.58]
