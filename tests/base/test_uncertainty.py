import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aorsf import gbm, orsf, random_forest, rpart
from tests.models.oblique.test_study_designs import COMPETING, delayed_entry, two_causes
from tests.models.test_every_model import FITTERS
from tests.support import FORMULAS, UNSPLIT, simulate

SMALL, SURV = {"n_tree": 20, "tree_seeds": 1}, FORMULAS["survival"]
SURVIVAL = {
    "orsf": lambda: (d := simulate("survival", 200), orsf(d, SURV, **SMALL)),
    "forest": lambda: (d := simulate("survival", 200), random_forest(d, SURV, ntree=20, seed=1)),
    "gbm": lambda: (d := simulate("survival", 200), gbm(d, SURV + " - x4 + offset(x4)", seed=1)),
    "competing": lambda: (d := two_causes(200)[0], orsf(d, COMPETING, **SMALL)),
    "delayed": lambda: (
        d := delayed_entry(200)[0],
        orsf(d, "Surv(start, stop, event) ~ .", **SMALL),
    ),
}


@pytest.mark.parametrize("name", SURVIVAL)
def test_restricted_means_and_medians_are_those_of_the_curve(name):
    data, fit = SURVIVAL[name]()
    times = np.append(0, fit.response.event_times)
    curves = fit.predict(data, pred_type="surv", pred_horizon=times).to_numpy()
    ends = [times[-1] * 2, times[20] + 1e-3, 0, times[-1]]
    spans = np.array([np.diff(np.minimum([*times, np.inf], end)) for end in ends])
    areas = fit.predict(data, pred_type="time", pred_horizon=ends, boundary_checks=False)
    assert_allclose(areas, curves @ spans.T, atol=1e-9, rtol=0.01 * (name == "delayed"))
    assert_allclose(areas.iloc[:, -1], fit.predict(data, pred_type="time"))
    is_down = curves <= 0.5 + 1e-12
    medians = np.where(is_down.any(axis=1), times[is_down.argmax(axis=1)], np.nan)
    assert_array_equal(fit.predict(data, pred_type="median"), medians)
    assert np.isfinite(medians).any()
    if name == "orsf":
        assert (
            fit.predict(data, pred_type="time", pred_horizon=5, conf_level=0.99).conf_high.max()
            == 5
        )


@UNSPLIT
@pytest.mark.parametrize("per_subject", [1, 4])
def test_the_error_of_a_plain_mean_is_the_textbook_one(per_subject):
    subjects = simulate("regression", 200).assign(id=range(200))
    data = subjects.loc[subjects.index.repeat(per_subject)].reset_index(drop=True)
    fit = orsf(data, "y ~ x0", groups="id", split_min_stat=1e9, n_tree=200, tree_seeds=1)
    error = fit.predict(data[:1], conf_level=0.95).std_error.item()
    assert 0.75 < error / subjects.y.sem() < 1.35


@pytest.mark.parametrize("name", FITTERS)
def test_every_model_has_intervals_that_repeat(name):
    data = simulate("classification", 200)
    fit = FITTERS[name](data, "y ~ .")
    table = fit.predict(data[:6], pred_type="prob", conf_level=0.9, n_thread=2)
    assert_allclose(table.value, fit.predict(data[:6], pred_type="prob").stack())
    assert table["class"].tolist() == [0, 1] * 6
    assert (
        (table.conf_low >= 0) & (table.conf_low < table.conf_high) & (table.conf_high <= 1)
    ).all()
    alone = fit.predict(data[2:3], pred_type="prob", conf_level=0.9, n_thread=1)
    pd.testing.assert_frame_equal(table.loc[[2]], alone, check_exact=True, check_index_type=False)


@pytest.mark.parametrize("pred_type", ["mort", "time", "median", "chf"])
def test_errors_match_the_spread_over_fresh_samples(pred_type):
    rows = simulate("survival", 12, seed=99, signal=lambda x: 0).assign(x0=0.5, x1=0.0)
    fits = [orsf(simulate("survival", 300, seed=k), SURV, **SMALL) for k in range(25)]
    options = {"pred_type": pred_type} | ({"pred_horizon": 30} if pred_type == "chf" else {})
    spread = np.nanstd([np.ravel(fit.predict(rows, **options)) for fit in fits], axis=0).mean()
    errors = [fit.predict(rows, conf_level=0.95, **options).std_error.mean() for fit in fits[:3]]
    assert 0.65 < np.mean(errors) / spread < 1.5


def test_curves_have_bands_out_of_bag_from_a_start_and_past_gaps():
    data, fit = SURVIVAL["orsf"]()
    rows, options = data[:3].assign(x0=data.x0[:3].mask(data.index[:3] == 1)), {"oobag": True}
    options |= {"pred_horizon": [10, 40], "pred_start": 10, "na_action": "pass"}
    table = fit.predict(rows, conf_level=0.95, **options)
    assert_array_equal(table.value, fit.predict(rows, **options).to_numpy().ravel())
    assert table.std_error.isna().tolist() == [False, False, True, True, False, False]
    assert (table.conf_high.iloc[0], table.std_error.iloc[1] > 0) == (0, True)


def test_dependence_and_importance_keep_their_values():
    data = simulate("regression", 200)
    data.loc[::7, "x1"] = np.nan
    fit = orsf(data, "y ~ . + x0:x1", na_action="impute_meanmode", **SMALL)
    plain, table = (fit.orsf_pd_oob("x0", conf_level=level) for level in (None, 0.95))
    pd.testing.assert_frame_equal(table[plain.columns], plain)
    assert table.conf_high.iloc[0] < table.conf_low.iloc[-1]
    importance = fit.orsf_vi_permute(conf_level=0.95)
    assert_array_equal(importance.value, fit.orsf_vi_permute())
    assert importance.conf_low["x0"] > 0 > importance.conf_low["x4"]


def test_a_tuned_forest_is_not_searched_again(monkeypatch):
    fit = orsf(simulate("regression", 100), "y ~ .", **SMALL).orsf_tune({"mtry": [2, 3]})
    monkeypatch.setattr("aorsf._models.oblique.tuning._search", None)
    assert (fit.predict(conf_level=0.95).std_error > 0).all()


@pytest.mark.parametrize("name", FITTERS)
def test_prediction_intervals_hold_and_widen_with_the_noise(name):
    data, rng = simulate("regression", 3000), np.random.default_rng(5)
    data["y"] = data.x0 + rng.normal(size=3000) * np.where(data.x4 > 0, 2.0, 0.5)
    new = data[1000:]
    table = FITTERS[name](data[:1000], "y ~ .").predict(new, pred_level=0.9)
    holds, widths = new.y.between(table.pred_low, table.pred_high), table.pred_high - table.pred_low
    assert 0.87 < holds.mean() < 0.93
    assert holds.groupby(new.x4 > 0).mean().between(0.83, 0.97).all()
    assert widths[new.x4 > 0].mean() > 2 * widths[new.x4 < 0].mean()


def test_errors_name_the_cause():
    data = simulate("classification", 100)
    fit, rare = orsf(data, "y ~ .", **SMALL), data.assign(y=data.index < 3)
    cases = {
        "between 0 and 1": (fit, {"conf_level": 95}),
        "class has no interval": (fit, {"conf_level": 0.9, "pred_type": "class"}),
        "numeric outcome": (fit, {"pred_level": 0.9}),
        "one of these at a time": (fit, {"conf_level": 0.9, "pred_aggregate": False}),
        "at least 40": (rpart(data[:30], "x0 ~ ."), {"conf_level": 0.9}),
        "at least 199 training rows": (rpart(data, "x0 ~ ."), {"pred_level": 0.99}),
        "too few events": (orsf(rare, "y ~ .", **SMALL), {"conf_level": 0.9}),
        "needs the training data": (fit.orsf_update(attach_data=False), {"conf_level": 0.9}),
    }
    for message, (model, options) in cases.items():
        with pytest.raises(ValueError, match=message):
            model.predict(data[:2], **options)
