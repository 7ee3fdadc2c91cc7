import numpy as np
import pytest
from lifelines import KaplanMeierFitter

import aorsf
from aorsf import plot


@pytest.mark.parametrize("name", ["survival", "binary", "multiclass"])
def test_the_area_under_roc_is_the_auc(fits, name):
    lines = plot.roc(fits[name]).lines[1:]
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in lines]
    assert len(lines) == (3 if name == "multiclass" else 1)
    assert np.mean(areas) == pytest.approx(fits[name].evaluate(metrics="auc").value[0])


def test_calibration_shows_each_groups_kaplan_meier_risk(fits):
    fit, data = fits["survival"], aorsf.pbc_orsf
    x, y = plot.calibration(fit, data, 1500, n_bins=2).lines[1].get_data()
    risk = fit.predict(data, pred_horizon=1500, pred_simplify=True, oobag=True)
    for k, (_, rows) in enumerate(data.groupby(risk > risk.median())):
        assert x[k] == pytest.approx(risk[rows.index].mean())
        assert y[k] == pytest.approx(
            1 - KaplanMeierFitter().fit(rows.time, rows.status).predict(1500)
        )


def test_calibration_of_one_class(fits, legend_of):
    ax = plot.calibration(fits["multiclass"], class_="Gentoo", n_bins=1)
    assert legend_of(ax) == ["Gentoo"]
    assert ax.lines[1].get_ydata()[0] == pytest.approx((aorsf.penguins.species == "Gentoo").mean())


def test_errors_name_the_cause(fits):
    with pytest.raises(ValueError, match="not regression"):
        plot.roc(fits["regression"])
    with pytest.raises(ValueError, match="cases and controls"):
        plot.roc(fits["survival"], pred_horizon=1)
    with pytest.raises(ValueError, match="earlier pred_horizon"):
        plot.calibration(fits["survival"], pred_horizon=9000)


def test_roc_overlays_several_fits(legend_of):
    data, ax, expected = aorsf.penguins, None, []
    for name, fitter in {"_tree": aorsf.rpart, "boosted": aorsf.gbm}.items():
        fit = fitter(data, "sex ~ .", seed=1)
        ax = plot.roc(fit, data, label=name, ax=ax)
        expected.append(f"{name}: male (AUC {fit.evaluate(data, metrics='auc').value[0]:.3f})")
    assert legend_of(ax) == expected
    assert len({line.get_color() for line in ax.lines}) == len(ax.lines) == 3
