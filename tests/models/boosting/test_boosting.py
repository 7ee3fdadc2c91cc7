import json

import numpy as np
import pandas as pd
import pytest
from lifelines import NelsonAalenFitter
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf import gbm, gbm_perf
from aorsf._base.folds import assign_folds
from aorsf._models.boosting.rounds import smoothed
from tests.support import DATA, FORMULAS, PBC, TASKS, simulate, task

R_GBM = json.loads((DATA / "gbm.json").read_text())


def as_in_r(case):
    if case["distribution"] == "coxph":
        data = aorsf.pbc_orsf.assign(time=lambda frame: frame.time + frame.id / 1000)
    else:
        data = aorsf.penguins
        data = data.assign(
            male=1 * (data.sex == "male"), count=(data.body_mass_g / 500).round() - 5
        )
    row = np.arange(len(data))
    data = data.assign(
        w=0.5 + (row * 0.618034) % 1 if case["variant"] == "weights" else 1, o=np.sin(row) / 4
    )
    if case["variant"] == "missing":
        for name in {"flipper_length_mm", "island", "bili", "trt"} & set(data):
            data[name] = data[name].mask(row % 7 == len(name) % 7)
    if case["variant"] == "few missing":  # Too few for a leaf of their own.
        for name in {"flipper_length_mm", "bili"} & set(data):
            data[name] = data[name].mask(row % 47 == 3)
    return data


@pytest.mark.parametrize(
    "case", R_GBM["cases"], ids=lambda c: f"{c['distribution']}-{c['variant']}"
)
def test_equals_r_without_randomness(case):
    data, settings = as_in_r(case), {"n_trees": 20, "interaction_depth": 3, "bag_fraction": 1}
    fit = gbm(data, case["formula"], distribution=case["distribution"], weights="w", **settings)
    assert_allclose(fit.predict(data)[::3], case["every_third"], atol=1e-6)
    loss = case["train_error"]
    if fit.distribution == "multinomial":  # R's figure is not the loss of its own scores.
        shares = fit.predict(pred_type="prob").to_numpy()[data.index, data.species.cat.codes]
        loss = np.average(-np.log(shares), weights=data.w)
    elif fit.distribution == "coxph" and case["variant"] == "weights":  # Likewise.
        score, time = fit.predict().to_numpy(), data.time.to_numpy()
        at_risk = (time >= time[:, None]) @ (data.w * np.exp(score))
        loss = 2 * np.average(np.log(at_risk) - score, weights=data.w * data.status)
    assert fit.train_error[20] == pytest.approx(loss, abs=1e-6)
    influence = pd.Series(case["influence"])
    # Where two columns make the same split, rounding picks which one R credits.
    assert_allclose(fit.summary()["rel_inf"][influence.index], influence, atol=0.02)


def test_huberized_takes_newton_steps_from_the_mean():
    data = simulate("classification", 200)
    sign, settings = 2 * data.y - 1, {"n_trees": 15, "bag_fraction": 1, "shrinkage": 0.8}
    fit = gbm(data, "y ~ .", distribution="huberized", **settings)
    score, leaves = np.full(200, sign.mean()), fit.predict(data, pred_type="leaf")
    for tree in range(15):
        residual, active = 2 * sign * np.clip(1 - sign * score, 0, 2), 2.0 * (sign * score < 1)
        sums = pd.DataFrame({"z": residual, "h": active}).groupby(leaves[tree]).transform("sum")
        score = score + 0.8 * (sums.z / sums.h).fillna(0)
    assert_allclose(fit.predict(data), score)
    margin = sign * score
    loss = np.where(margin < -1, -4 * margin, np.maximum(1 - margin, 0) ** 2)
    assert fit.train_error[15] == pytest.approx(loss.mean())


def test_cox_does_not_depend_on_the_order_of_ties():
    data = simulate("survival", 200).assign(time=lambda frame: frame.time // 20)
    first, second = (gbm(rows, FORMULAS["survival"], bag_fraction=1) for rows in (data, data[::-1]))
    assert_allclose(first.predict(data), second.predict(data), atol=1e-9)


def test_cox_curves():
    data = aorsf.pbc_orsf
    flat = gbm(data, PBC, n_trees=1, shrinkage=1e-12).predict(
        pred_type="chf", pred_horizon=[900, 0]
    )
    hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(data.time, data.status)
    assert_allclose(flat.iloc[0], hazard.predict([900, 0]), atol=1e-9)
    fit, times = gbm(data, PBC, seed=1), np.unique(data.time[data.status == 1])
    for n_trees in (7, 100):
        options = {"n_trees": n_trees, "pred_horizon": times}
        chf = fit.predict(pred_type="chf", **options)
        assert_allclose(fit.predict(**options), 1 - np.exp(-chf))
        assert_allclose(fit.predict(pred_type="mort", n_trees=n_trees), chf.sum(axis=1))
        area = times[0] + np.exp(-chf).iloc[:, :-1] @ np.diff(times)
        assert_allclose(fit.predict(pred_type="time", n_trees=n_trees), area)
        own = fit.predict(pred_type="chf", pred_horizon=data.time, n_trees=n_trees)
        assert np.trace(own) == pytest.approx(111)  # Breslow's estimate explains every death.
    assert concordance_index(data.time, -fit.predict(), data.status) > 0.85


@pytest.mark.parametrize("name", TASKS)
def test_any_number_of_trees_equals_a_shorter_fit(name):
    data, formula = task(name)
    long, short = (gbm(data, formula, n_trees=count, seed=3) for count in (30, 8))
    options = {"pred_horizon": [500]} if name == "survival" else {"type": "response"}
    assert_array_equal(long.predict(data, n_trees=8, **options), short.predict(data, **options))
    staged = long.predict(data, n_trees=[30, 8], **options)
    assert_array_equal(staged[8], short.predict(data, **options))
    assert_array_equal(staged[30], long.predict(data, **options))
    assert_array_equal(long.summary(8), short.summary())
    steps = short.predict(data, pred_aggregate=False).sum(axis=1)
    assert_allclose(short.init_f + steps, short.predict(data), atol=1e-12)


def test_types():
    data = aorsf.penguins
    for distribution, factor in (("bernoulli", 1), ("adaboost", 2)):
        fit = gbm(data, "sex ~ .", distribution=distribution, seed=1)
        male = 1 / (1 + np.exp(-factor * fit.predict(data)))
        assert_allclose(fit.predict(data, type="response"), male)
        assert_allclose(fit.predict(data, pred_type="prob"), np.column_stack([1 - male, male]))
        assert_array_equal(fit.predict(data, pred_type="class") == "male", male > 0.5)
    counts = gbm(data, "body_mass_g ~ .", distribution="poisson", shrinkage=0.5)
    assert counts.predict(pred_type="mean").mean() == pytest.approx(
        data.body_mass_g.mean(), rel=0.01
    )
    with pytest.raises(TypeError, match="no argument 'data'"):
        fit.predict(data=data)
    with pytest.raises(ValueError, match="n_trees must be a whole number from 1 to 100"):
        fit.predict(n_trees=101)


def test_held_out_and_cross_validated_errors_equal_refits():
    data, settings = (
        simulate("regression", 203),
        {"n_trees": 60, "bag_fraction": 1, "shrinkage": 0.7},
    )

    def squared_errors(train, test):
        predicted = gbm(train, "y ~ .", **settings).predict(test, n_trees=range(1, 61))
        return predicted.sub(test.y, axis=0) ** 2

    fit = gbm(data, "y ~ .", train_fraction=0.75, cv_folds=4, seed=5, **settings)
    train, folds = data[:152], assign_folds(152, 4, 5)
    assert_allclose(fit.valid_error, squared_errors(train, data[152:]).mean())
    pooled = pd.concat(squared_errors(train[folds != k], train[folds == k]) for k in range(4))
    assert_allclose(fit.cv_error, pooled.mean())
    assert gbm_perf(fit, plot_it=False) == fit.valid_error.idxmin() == fit.best_n_trees < 60
    assert fit.gbm_perf(False, "cv") == fit.cv_error.idxmin()
    assert fit.predict().equals(fit.predict(n_trees=fit.best_n_trees))
    assert f"best cross-validation iteration was {fit.cv_error.idxmin()}." in str(fit)
    alone = gbm(data, "y ~ .", train_fraction=0.75, cv_folds=4, seed=5, n_thread=1, **settings)
    assert alone.cv_error.equals(fit.cv_error)
    with pytest.raises(ValueError, match="bag_fraction below 1"):
        fit.gbm_perf(False, "OOB")


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_out_of_bag_improvement_stops_before_cross_validation(tree_type):
    fit = gbm(simulate(tree_type, 600), FORMULAS[tree_type], n_trees=400, cv_folds=5, seed=1)
    assert 15 < fit.gbm_perf(False, "OOB") <= fit.gbm_perf(False, "cv")
    early = fit.train_error[1] - fit.train_error[15]
    assert fit.oobag_improve.loc[2:15].sum() == pytest.approx(early, rel=0.3)
    assert fit.trees.size[0] == 300


def test_the_smoother_is_rs_loess():
    assert_allclose(smoothed(np.array(R_GBM["improve"])), R_GBM["smoothed"], atol=1e-6)


def test_binning_keeps_the_accuracy_and_rare_values():
    data = simulate("regression", 20_000, 9)
    data["x2"] = np.where(data.index % 50 == 0, data.x2.abs(), 0)
    data["y"] += 20 * data.x2
    fit = gbm(data[:15_000], "y ~ .", n_trees=300, interaction_depth=3, seed=1)
    assert ((fit.predict(data[15_000:]) - data.y[15_000:]) ** 2).mean() < 1.15


@pytest.mark.parametrize("name", TASKS)
def test_dependence_equals_the_slow_definition_with_missing_values(name):
    data, formula = task(name)
    factor, number, holed = (
        ("edema", "bili", "age")
        if name == "survival"
        else ("island", "body_mass_g", "bill_depth_mm")
    )
    data[holed] = data[holed].mask(data.index % 5 == 0)
    fit = gbm(data, formula, n_trees=40, interaction_depth=6, n_minobsinnode=3, seed=1)
    ice = fit.orsf_ice_new([factor, number], data)
    pred_type = {"survival": "risk", "regression": "mean"}.get(name, "prob")
    for _, rows in ice.groupby("id_variable"):
        edited = data.assign(**rows[[factor, number]].iloc[0])
        expected = fit.predict(edited, pred_type=pred_type).to_numpy().ravel(order="F")
        assert_allclose(rows["pred"], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("species ~ .", {"distribution": "bernoulli"}, "needs two classes"),
        ("species ~ .", {"distribution": "gaussian"}, "is for regression"),
        ("bill_depth_mm ~ .", {"distribution": "poisson"}, "needs counts"),
        ("year ~ .", {"distribution": "quantile"}, "alpha"),
        ("year ~ .", {"distribution": "gausian"}, "Did you mean 'gaussian'"),
        ("year ~ .", {"bag_fraction": 0.001}, "Raise bag_fraction"),
        ("I(species == 'Gentoo') ~ sex", {"train_fraction": 0.3}, "Shuffle the rows"),
    ],
)
def test_bad_settings(formula, settings, message):
    with pytest.raises(ValueError, match=message):
        gbm(aorsf.penguins, formula, **settings)


def test_only_boosting_takes_an_offset():
    with pytest.raises(ValueError, match="Only gbm"):
        aorsf.orsf(aorsf.penguins, "body_mass_g ~ sex + offset(year)")


def test_a_huge_depth_takes_only_the_room_that_the_leaves_allow():
    x = np.random.default_rng(0).normal(size=(100_000, 30))
    settings = {"x": x, "y": x[:, 0], "n_trees": 1, "n_minobsinnode": 5_000, "seed": 1}
    huge, enough = (gbm(interaction_depth=depth, **settings) for depth in (10**6, 9))
    assert_array_equal(huge.predict(x[:100]), enough.predict(x[:100]))


def test_a_class_that_train_fraction_leaves_out_is_named():
    with pytest.raises(ValueError, match=r"no 'Gentoo'\. Shuffle"):
        gbm(aorsf.penguins.sort_values("species"), "species ~ .", train_fraction=0.6)


def test_divergence_is_an_error_and_never_a_missing_risk():
    settings = {"shrinkage": 2, "n_trees": 500, "interaction_depth": 6, "n_minobsinnode": 2}
    with pytest.raises(ValueError, match="diverged"):
        gbm(aorsf.pbc_orsf, "Surv(time, status) ~ . - id", seed=1, **settings)


def test_counts_above_the_usual_limit_on_the_score():
    x = simulate("regression", 300).drop(columns="y")
    fit = gbm(x=x, y=np.round(np.exp(21 + 0.1 * x.x0)), distribution="poisson", seed=1)
    assert fit.predict(x).corr(x.x0) > 0.97


def test_a_loss_that_runs_away_while_staying_finite_is_an_error_too():
    settings = {"shrinkage": 2.5, "n_trees": 30, "bag_fraction": 1}
    with pytest.raises(ValueError, match="diverged"):
        gbm(aorsf.penguins, "body_mass_g ~ .", **settings)


def test_a_constant_offset_changes_no_risk():
    fits = [
        (gbm(data, "Surv(time, status) ~ bili + offset(o)", seed=1), data)
        for data in (aorsf.pbc_orsf.assign(o=o) for o in (0, 3))
    ]
    for call in (
        lambda fit, data: fit.predict(data, pred_horizon=1825),
        lambda fit, data: fit.predict(pred_type="time"),
        lambda fit, data: fit.orsf_pd_new({"bili": [1, 5]}, data),
        lambda fit, data: fit.evaluate(data).value,
    ):
        assert_allclose(call(*fits[0]), call(*fits[1]), atol=1e-9)


def test_a_mean_count_includes_the_exposure_and_rs_types_do_not():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "years": rng.uniform(1, 9, 400)})
    data["y"] = rng.poisson(data.years * np.exp(data.x / 2))
    fit = gbm(data, "y ~ x + years + offset(log(years))", distribution="poisson", seed=1)
    gappy = data.assign(x=data.x.mask(data.index % 5 == 0))
    rate, count = (fit.predict(gappy, pred_type=t, na_action="omit") for t in ("response", "mean"))
    assert_allclose(count, rate * data.years[rate.index])
    at_one = fit.predict(data.assign(x=1), pred_type="mean")
    assert_allclose(fit.orsf_ice_inb({"x": [1]}).pred, at_one)
    with pytest.raises(ValueError, match="also in the offset"):
        fit.orsf_pd_inb({"years": [3]})


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_a_tree_grown_on_several_threads_has_the_same_bits(tree_type):
    data, settings = simulate(tree_type, 9000), {"n_trees": 20, "interaction_depth": 5, "seed": 1}
    data = data.join(data.filter(like="x").add_prefix("z")[::-1].reset_index(drop=True))
    alone, shared = (gbm(data, FORMULAS[tree_type], n_thread=n, **settings) for n in (1, 3))
    assert alone.predict(data).equals(shared.predict(data))
    assert alone.train_error.equals(shared.train_error)
