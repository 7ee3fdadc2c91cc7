from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import restricted_mean_survival_time
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

import aorsf
from aorsf import causal_forest, gbm, orsf, plot
from aorsf._runtime.threads import Workers
from benchmarks.causal.settings import FORMULAS, HORIZON, OUTCOMES, draw
from tests.explain.test_shapley import brute_force
from tests.support import in_bag, same_trees


def rows(outcome="numeric", shape="slanted", n_rows=600, seed=0):
    return draw(outcome, shape, n_rows, np.random.default_rng(seed), 6)


def fitted(data, **options):
    outcome = "survival" if "time" in data else "numeric"
    usual = {"n_tree": 100, "seed": 1} | ({"horizon": HORIZON} if "time" in data else {})
    return causal_forest(data, FORMULAS[outcome], "w", **usual | options)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_it_finds_the_effect_despite_confounding(outcome):
    data, effects = rows(outcome, n_rows=4000)
    fit = fitted(data, n_tree=200)
    average = fit.average_treatment_effect().iloc[0]
    assert abs(average.estimate - effects.mean()) < 3 * average.std_error
    assert np.corrcoef(fit.predict(), effects)[0, 1] > 0.7
    assert fit.test_calibration().p_value.iloc[1] < 0.01
    assert fit.test_heterogeneity(5).p_value.item() < 0.05
    assert set(fit.importance.index[:2]) <= {"X1", "X2", "X3", "X4"}


def test_a_step_gets_axis_splits_and_a_slant_oblique_ones():
    widths = []
    for shape in ("stepped", "slanted"):
        trees = fitted(rows(shape=shape, n_rows=3000)[0]).trees
        widths.append(trees.count[trees.first_node[:-1]].mean())
    assert widths[0] < 2 < 3 < widths[1]


def test_own_effects_find_nothing_in_a_constant_effect():
    fits = [fitted(rows(shape="constant", n_rows=300, seed=k)[0], n_tree=40) for k in range(12)]
    found = pd.concat(fit.rank_average_treatment_effect().estimates for fit in fits)
    assert abs((found.estimate / found.std_error).mean()) < 0.7
    in_bag_effects = fits[0].predict(oobag=False)
    halves = fits[0].rank_average_treatment_effect(in_bag_effects > in_bag_effects.median())
    assert halves.estimates.p_value.item() > 0.01
    passed = fits[0].rank_average_treatment_effect(in_bag_effects.to_numpy())
    assert passed.estimates.estimate.item() == pytest.approx(found.estimate.iloc[0])


def test_leaves_hold_the_means_of_rows_that_chose_no_split():
    data = rows()[0]
    fit = fitted(data, n_tree=1, w_hat=0.4, y_hat=0.0, weights=1 + data.index % 3)
    bagged, trees = np.flatnonzero(in_bag(fit)[:, 0]), fit.trees
    assert len(bagged) == 480

    def with_outcome(values):
        outcome = replace(fit.training.outcome, values=values)
        return fit.refit(replace(fit.training, outcome=outcome), np.ones(600, bool), Workers(1))

    # A row that fills a leaf moves its value alone; one that chose the splits moves their gains.
    own, filling = fit.training.outcome, []
    for row in bagged:
        if np.array_equal(
            with_outcome(own.values + (np.arange(600) == row)).trees.gain, trees.gain
        ):
            filling.append(row)
    assert len(filling) == 240
    leaf = fit.predict(oobag=False, pred_type="leaf")[0]
    parts = pd.DataFrame({0: own.precision * own.values, 1: own.precision}).iloc[filling]
    for number, some in parts.groupby(leaf):
        stored = trees.value[trees.start[number] :][:2]
        assert_allclose(stored, np.average(some, axis=0, weights=1 + some.index % 3))


def test_subjects_stay_together_and_widen_the_interval():
    subjects = rows(n_rows=200)[0].assign(id=range(200))
    data = subjects.loc[subjects.index.repeat(3)].reset_index(drop=True)
    fit = fitted(data, groups="id")
    assert_array_equal(in_bag(fit)[::3], in_bag(fit)[2::3])
    once = fitted(subjects, groups="id").average_treatment_effect()
    assert fit.average_treatment_effect().std_error.item() == pytest.approx(
        once.std_error.item(), rel=0.25
    )


@pytest.mark.parametrize("target", ["RMST", "survival_probability"])
@pytest.mark.parametrize("is_tied", [False, True])
def test_a_trial_agrees_with_kaplan_meier(target, is_tied):
    rng = np.random.default_rng(2)
    w = rng.random(4000) < 0.5
    waits = rng.exponential([2.0 + w, 5.0 - 3 * w])
    waits = np.ceil(waits) if is_tied else waits
    data = pd.DataFrame(
        {"x": rng.normal(size=4000), "w": w, "time": waits.min(0), "status": waits[0] <= waits[1]}
    )
    curves = [KaplanMeierFitter().fit(one.time, one.status) for _, one in data.groupby("w")]
    found = [
        restricted_mean_survival_time(c, 3) if target == "RMST" else c.predict(3) for c in curves
    ]
    average = fitted(data, target=target, w_hat=0.5).average_treatment_effect().iloc[0]
    assert abs(average.estimate - np.diff(found)[0]) < 0.5 * average.std_error


def test_nuisance_models_can_be_given():
    data, effects = rows("survival", n_rows=1500)
    small, times = {"n_tree": 60, "tree_seeds": 1}, np.linspace(0, 3, 200)
    rates = np.exp(0.3 * data.w - 0.4 * np.tanh(data.X1)) / 5
    propensity = orsf(data, "w ~ . - time - status", **small)
    options = [
        {"w_hat": propensity},
        {"w_hat": gbm(data, "w ~ X1 + X5", seed=1)},
        {"w_hat": LogisticRegression().fit(data[["X5", "X1"]], data.w)},
        {"y_hat": orsf(data, FORMULAS["survival"], **small)},
        {"c_hat": orsf(data, "Surv(time, status == 0) ~ X1 + w", leaf_min_obs=50, **small)},
        {"c_hat": pd.DataFrame(np.exp(-np.outer(rates, times)), columns=times)[::-1]},
    ]
    for given in options:
        fit = fitted(data, **given)
        average = fit.average_treatment_effect().iloc[0]
        assert abs(average.estimate - effects.mean()) < 3 * average.std_error < 0.3
        if given.get("w_hat") is propensity:
            assert_allclose(fit.w_hat, propensity.pred_oobag[1].clip(0.01, 0.99))


def test_the_treated_level_sets_the_sign_and_stays_out_of_the_covariates():
    data = rows()[0].assign(w=lambda d: np.where(d.w, " drug", "placebo"), p=0.5)
    usual, turned = (fitted(data, treated=level, w_hat="p") for level in (None, "drug"))
    assert "Treated: w = placebo" in repr(usual) and "Treated: w = drug" in repr(turned)
    assert [one.name for one in usual.design.variables] == [f"X{j}" for j in range(1, 7)]
    averages = [fit.average_treatment_effect("overlap").estimate.item() for fit in (usual, turned)]
    assert averages[0] == pytest.approx(-averages[1]) and averages[1] > 0


def test_the_same_forest_anywhere():
    data = rows("survival")[0]
    with ThreadPoolExecutor(2) as pool:
        assert same_trees(fitted(data, n_thread=1), fitted(data, n_thread=2, executor=pool))


def test_it_answers_the_shared_verbs_with_factors_and_gaps(tmp_path):
    data = rows(shape="stepped", n_rows=1500)[0].drop(columns=["X3", "X4", "X6"])
    data["X2"] = pd.cut(data.X2, [-9, -0.5, 0.3, 9], labels=list("abc")).astype(object)
    data.loc[::9, ["X1", "X2"]] = None
    fit = fitted(data, na_action="route", n_tree=50)
    means = fit.orsf_pd_oob("X2", conf_level=0.95)
    assert means.conf_low[2] > means.conf_high[0]
    for ranks in (fit.orsf_vi_permute(), fit.orsf_vi_drop(), fit.orsf_vi_anova()):
        assert ranks.index[0] == "X2"
    why = fit.shapley(data[:1], background=data[5:12])
    assert_allclose(why.values, brute_force(fit, data[:1], data[5:12]), atol=1e-9)
    assert fit.evaluate(metrics="r_squared").value.item() > 0.01
    assert fit.tree().prediction.notna().all() and len(fit.orsf_vint()) == 3
    assert "X2" in repr(fit.orsf_summarize_uni(1))
    ranked = fit.rank_average_treatment_effect()
    assert_array_equal(plot.toc(ranked).lines[0].get_ydata(), ranked.toc.estimate)
    with pytest.warns(UserWarning, match="leaves out 167 rows"):
        assert fit.best_linear_projection("~ X2").p_value["X2_c"] < 0.01
    fit.save(tmp_path / "fit"), fit.save(tmp_path / "bare", data=False)
    assert_array_equal(aorsf.load(tmp_path / "fit").get_scores(), fit.get_scores())
    assert_array_equal(aorsf.load(tmp_path / "bare").predict(data), fit.predict(data))
    assert "Treated" in aorsf.load(tmp_path / "bare")._repr_html_()


def test_omitted_rows_keep_every_argument_in_line():
    data = rows()[0].assign(z=np.arange(600) / 600)
    gappy = data.assign(w=data.w.mask(data.index < 20), X1=data.X1.mask(data.index >= 590))
    chances = np.linspace(0.4, 0.6, 600)
    fit = causal_forest(gappy, "y ~ . - z", "w", w_hat=chances, na_action="omit", seed=1)
    same = causal_forest(data[20:590], "y ~ . - z", "w", w_hat=chances[20:590], seed=1)
    assert_allclose(fit.get_scores(), same.get_scores())
    assert_allclose(fit.best_linear_projection("~ z", gappy), same.best_linear_projection(data.z))
    assert_allclose(
        fit.rank_average_treatment_effect(data.z.to_numpy()).estimates,
        same.rank_average_treatment_effect(data.z).estimates,
    )


def test_poor_overlap_and_late_horizons_give_their_numbers():
    data = rows("survival", n_rows=1000)[0]
    with pytest.warns(UserWarning, match=r"Overlap is poor: \d+% .*overlap"):
        fit = fitted(data.assign(w=np.where(data.X1 > 0.8, 1, data.w)))
    with pytest.warns(UserWarning, match="Overlap is poor"):
        fit.average_treatment_effect()
    fit.average_treatment_effect("control")  # Every control has its like among the treated.
    with pytest.raises(ValueError, match="all but decide"):
        fitted(data.assign(part=data.w + data.X1))
    with pytest.raises(ValueError, match="'arm' tells who was treated"):
        fitted(data.assign(arm=np.where(data.w, "a", "b")), w_hat=0.5)
    with pytest.raises(ValueError, match=r"Only 0 of .* at most \d"):
        fitted(data, horizon=100)
    with pytest.warns(UserWarning, match="followed to|staying uncensored"):
        fitted(data, horizon=data.time[data.w == 1].nlargest(3).min())


def test_errors_name_the_cause():
    data = rows()[0]
    cases = {
        "must have two values": (data.assign(w=data.index % 3), {}),
        "missing in rows 0": (data.assign(w=data.w.mask(data.index == 0)), {}),
        "Only 3 rows": (data.assign(w=data.index < 3), {}),
        "needs two classes": (data.assign(y=pd.qcut(data.y, 3)), {}),
        "written as Surv": (data, {"horizon": 3}),
        "one positive horizon": (rows("survival")[0], {"horizon": None}),
        "must give chances": (data, {"w_hat": data.X1}),
        "the treated level": (data, {"w_hat": 0.7 - 0.4 * data.w}),
        "treatment as a predictor": (data, {"w_hat": orsf(data, "y ~ w", n_tree=5)}),
    }
    for message, (given, options) in cases.items():
        with pytest.raises(ValueError, match=message):
            fitted(given, **options)
    with pytest.raises(ValueError, match="also in the formula"):
        causal_forest(data, "y ~ X1 * w", "w")
    with pytest.raises(ValueError, match="only on its training rows"):
        fitted(data).evaluate(data)
    with pytest.raises(TypeError, match="causal_forest"):
        aorsf.get_scores(orsf(data, "y ~ .", n_tree=5))


def test_a_model_that_knows_its_rows_by_heart_does_not_erase_the_effect():
    data, effects = rows(n_rows=1000)
    by_heart = RandomForestRegressor(20, random_state=0).fit(data.filter(like="X"), data.y)
    fit = fitted(data, y_hat=by_heart)
    assert fit.average_treatment_effect().estimate.item() == pytest.approx(effects.mean(), abs=0.2)
    assert {"y", "w"}.isdisjoint(fit.best_linear_projection("~ .", data).index)
