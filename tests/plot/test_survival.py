import numpy as np
import pytest
from lifelines import KaplanMeierFitter

import aorsf
from aorsf import plot
from tests.support import fit_task


def test_a_few_rows_get_their_own_steps(fits, legend_of):
    fit, rows = fits["survival"], aorsf.pbc_orsf.head(2).set_axis(["_a", "b"])
    ax = plot.survival_curves(fit, rows, pred_type="risk")
    risk = fit.predict(rows, pred_horizon=ax.lines[0].get_xdata())
    assert np.allclose([line.get_ydata() for line in ax.lines], risk)
    assert ax.lines[0].get_drawstyle() == "steps-post"
    assert legend_of(ax) == ["_a", "b"]


def test_groups_get_weighted_means_and_kaplan_meier(legend_of):
    data, weights = aorsf.pbc_orsf, np.linspace(0.5, 2, 276)
    fit = fit_task("survival", weights=weights)
    ax = plot.survival_curves(fit, by="sex", kaplan_meier=True)
    for k, sex in enumerate(legend_of(ax)[:2]):
        rows, w = data[data.sex == sex], weights[data.sex == sex]
        curves = fit.predict(rows, pred_type="surv", pred_horizon=ax.lines[k].get_xdata())
        assert np.allclose(ax.lines[k].get_ydata(), np.average(curves, axis=0, weights=w))
        times, drawn = ax.lines[2 + k].get_data()
        hazard = [w @ (rows.status * (rows.time == t)) / (w @ (rows.time >= t)) for t in times]
        assert np.allclose(drawn, np.cumprod(1 - np.array(hazard)))


def test_omitted_rows_leave_both_curves():
    fit, data = fit_task("survival", na_action="omit"), aorsf.pbc_orsf
    data.loc[data.index[:50], "bili"] = np.nan
    first, second = (plot.survival_curves(fit, rows, "sex", True) for rows in (data, data[50:]))
    for one, other in zip(first.lines, second.lines, strict=True):
        assert np.array_equal(one.get_xydata(), other.get_xydata())


def test_errors_name_the_cause(fits):
    with pytest.raises(ValueError, match="survival model"):
        plot.survival_curves(fits["binary"])
    with pytest.raises(ValueError, match="Did you mean 'sex'"):
        plot.survival_curves(fits["survival"], by="Sex")
    with pytest.raises(ValueError, match="qcut"):
        plot.survival_curves(fits["survival"], by="age")


def test_the_band_and_the_numbers_at_risk_are_kaplan_meiers():
    data = aorsf.pbc_orsf
    ax = plot.survival_curves(fit_task("survival"), kaplan_meier=True)
    theirs = KaplanMeierFitter().fit(data.time, data.status).confidence_interval_
    corners = ax.collections[0].get_paths()[0].vertices
    at_the_end = corners[corners[:, 0] == data.time.max(), 1]
    assert np.allclose([at_the_end.min(), at_the_end.max()], theirs.iloc[-1], atol=0.005)
    counts = {text.xy[0]: text.get_text() for text in ax.texts if text.get_gid() == "at risk"}
    assert counts == {t: str((data.time >= t).sum()) for t in range(0, 5000, 1000)}
