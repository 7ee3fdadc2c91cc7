import numpy as np
import pytest
from lifelines import AalenJohansenFitter, KaplanMeierFitter
from numpy.testing import assert_allclose

from aorsf import orsf, plot
from tests.models.oblique.test_study_designs import (
    COMPETING,
    changing_covariate,
    delayed_entry,
    two_causes,
)

ENTRY = "Surv(start, stop, event) ~ ."
SMALL = {"n_tree": 10, "tree_seeds": 1}


@pytest.mark.parametrize("start", [None, 3])
def test_the_overlay_is_left_truncated(start):
    data, _ = delayed_entry(400)
    ax = plot.survival_curves(orsf(data, ENTRY, **SMALL), kaplan_meier=True, pred_start=start)
    times, drawn = ax.lines[-1].get_data()
    expected = KaplanMeierFitter().fit(data.stop, data.event, entry=data.start).predict
    assert_allclose(drawn, expected(times) / expected(start or times[0]), atol=1e-12)
    assert ax.lines[0].get_xydata()[0].tolist() == [start or 0, 1]


def test_a_competing_risk_gets_its_incidence(legend_of):
    data, _ = two_causes(200)
    fit = orsf(data, COMPETING, **SMALL)
    ax = plot.survival_curves(fit, kaplan_meier=True, cause="relapse")
    times, mean = ax.lines[0].get_data()
    assert_allclose(mean, fit.predict(data, cause="relapse", pred_horizon=times).mean())
    codes = data.state.map({"alive": 0, "relapse": 1, "death": 2})
    expected = AalenJohansenFitter(calculate_variance=False).fit(data.time, codes, 1)
    assert_allclose(ax.lines[-1].get_ydata(), expected.cumulative_density_.iloc[:, 0])
    assert legend_of(ax)[-1] == "Aalen-Johansen"
    ax = plot.decision_surface(fit, "x0", "x1", cause="relapse", pred_horizon=4, resolution=9)
    assert legend_of(ax) == ["Censored", "Another cause", "relapse"]
    assert len(ax.collections[-1].get_offsets()) == (data.state == "relapse").sum()
    title = plot.tree(fit, cause="relapse", pred_horizon=4).get_title()
    assert title.startswith("Risk of relapse at time = 4")


@pytest.mark.parametrize("design", ["entry", "causes", "paths"])
def test_a_trees_table_holds_its_predictions(design):
    data, formula, groups, cause = {
        "entry": (delayed_entry(300)[0], ENTRY, None, None),
        "causes": (two_causes(200)[0], COMPETING, None, "relapse"),
        "paths": (changing_covariate(100)[1], ENTRY, "id", None),
    }[design]
    everyone = {"sample_with_replacement": False, "sample_fraction": 1}
    fit = orsf(data, formula, groups=groups, **SMALL, **everyone)
    nodes, leaves = fit.tree(1, 4, cause=cause), fit.predict(data, pred_type="leaf")[1]
    risks = fit.predict(data, pred_horizon=4, cause=cause, pred_aggregate=False)[:, 1]
    assert_allclose(nodes.prediction[leaves], risks)
    assert_allclose(nodes["size"][leaves], np.bincount(leaves)[leaves])
    ax = plot.decision_surface(fit, "x0", "x1", tree=1, pred_horizon=4, cause=cause, resolution=9)
    assert np.isin(ax.collections[0].get_array(), nodes.prediction).all()


def test_paths_get_curves_only_for_fixed_covariates():
    _, data = changing_covariate(100)
    fit = orsf(data, ENTRY, groups="id", **SMALL)
    assert len(plot.survival_curves(fit, data.head(2)).lines) == 2
    for picture in (plot.survival_curves, plot.roc, plot.calibration):
        with pytest.raises(ValueError, match="repeated subjects"):
            picture(fit)
