import numpy as np
import pytest
from lifelines import KaplanMeierFitter

import aorsf
from aorsf import plot


def drawn(ax, gid):
    return next(line for line in ax.lines if line.get_gid() == gid).get_data()


@pytest.mark.parametrize("name", ["survival", "binary", "multiclass"])
def test_the_area_under_roc_is_the_auc(fits, name):
    lines = plot.roc(fits[name]).lines[1:]
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in lines]
    assert len(lines) == (3 if name == "multiclass" else 1)
    assert np.mean(areas) == pytest.approx(fits[name].evaluate(metrics="auc").value[0])


def test_calibration_shows_each_groups_kaplan_meier_risk(fits):
    fit, data = fits["survival"], aorsf.pbc_orsf
    x, y = drawn(plot.calibration(fit, data, 1500, n_bins=2), "groups")
    risk = fit.predict(data, pred_horizon=1500, pred_simplify=True, oobag=True)
    for k, (_, rows) in enumerate(data.groupby(risk > risk.median())):
        assert x[k] == pytest.approx(risk[rows.index].mean())
        assert y[k] == pytest.approx(
            1 - KaplanMeierFitter().fit(rows.time, rows.status).predict(1500)
        )


def test_calibration_of_one_class(fits, legend_of):
    ax = plot.calibration(fits["multiclass"], class_="Gentoo", n_bins=1)
    assert legend_of(ax) == ["Gentoo"]
    assert drawn(ax, "groups")[1][0] == pytest.approx((aorsf.penguins.species == "Gentoo").mean())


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


@pytest.fixture(scope="module")
def result():
    data = aorsf.pbc_orsf
    formulas = {"$a$": "age", "_b": "age + bili"}
    fits = {
        k: aorsf.orsf(data, f"Surv(time, status) ~ {v}", n_tree=50, tree_seeds=1)
        for k, v in formulas.items()
    }
    return aorsf.cross_validate(fits, pred_horizon=1500, folds=3, repeats=2, seed=1)


@pytest.mark.parametrize("draw", [plot.roc, plot.calibration, plot.decision_curve])
def test_a_comparison_gets_a_curve_for_each_model(result, draw, legend_of):
    ax = draw(result)
    assert [label.split()[0] for label in legend_of(ax)[:2]] == [r"\$a\$", "_b"]
    assert ax.get_title() == "Cross-validated, horizon 1500"
    with pytest.raises(ValueError, match="pred_horizon is already settled"):
        draw(result, pred_horizon=100)


def test_a_decision_curve_draws_the_net_benefit(result):
    lines, table = (
        plot.decision_curve(result, thresholds=[0.1, 0.3]).lines,
        result.net_benefit([0.1, 0.3]),
    )
    assert np.allclose(np.concatenate([lines[k].get_ydata() for k in (2, 0, 1)]), table.value)


@pytest.mark.parametrize("contrasts", [False, True])
def test_scores_are_drawn_with_their_intervals(result, contrasts):
    ax = plot.scores(result, "auc", contrasts=contrasts)
    table = (result.contrasts if contrasts else result.scores).query("metric == 'auc'")
    assert np.allclose(
        np.array(ax.collections[0].get_segments())[:, :, 0], table[["conf_low", "conf_high"]]
    )
    assert len(plot.scores(result, contrasts=contrasts)) == 11


def test_the_smooth_curve_finds_a_known_miscalibration():
    rng = np.random.default_rng(0)
    p = rng.uniform(0.1, 0.9, 5000)
    ax = plot.calibration(aorsf.compare({"m": p}, {"y": rng.random(5000) < p**2}, "y"))
    x, y = drawn(ax, "calibration")
    assert np.abs(y - x**2).max() < 0.03
    band = ax.collections[0].get_paths()[0]
    assert band.contains_points(np.column_stack([x, x**2])[1:-1]).mean() > 0.8
    assert not band.contains_points(np.column_stack([x, x])).any()
