import json

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.statistics import logrank_test
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf import orsf, orsf_control
from aorsf._design.ordering import order_rows
from aorsf._scoring.ranks import harrell_c
from tests.support import DATA, FORMULAS, PBC, UNSPLIT, Root, in_bag, oob_stat, same_trees, simulate

R = json.loads((DATA / "designs.json").read_text())
STORED = pd.DataFrame(R["data"])
ENTRY = "Surv(start, stop, cause > 0) ~ a + b"
ROWS = {"groups": np.arange(150)}
ONE_LEAF = {
    "n_tree": 1,
    "split_min_obs": 10**6,
    "sample_with_replacement": False,
    "sample_fraction": 1,
}


def predictors(n_rows, seed):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["x0", "x1", "x2", "x3"])


def delayed_entry(n_rows, seed=0):
    """Weibull times, seen only if they outlast an entry time; also the true survival."""
    rng, data = predictors(n_rows, seed)
    rate = np.exp(0.7 * data.x0 - 0.5 * data.x1)
    event, start = (
        10 * (rng.exponential(size=n_rows) / rate) ** (1 / 1.5),
        rng.uniform(0, 10, n_rows),
    )
    stop = np.minimum(event, start + rng.uniform(0, 25, n_rows))
    data = data.assign(start=start, stop=stop, event=stop == event)[event > start]
    return data, lambda time: np.exp(-rate[data.index] * (time / 10) ** 1.5)


def changing_covariate(n_subjects, seed=0):
    """Each year brings a new x0, which sets that year's hazard."""
    rng, data = predictors(6 * n_subjects, seed)
    data = data.assign(id=data.index // 6, start=data.index % 6)
    data["x0"] = data.groupby("id").x0.cumsum() * 0.7
    wait = rng.exponential(8 * np.exp(-data.x0))
    data = data.assign(stop=data.start + np.minimum(wait, 1), event=wait < 1)
    return data, data[data.groupby("id").event.cumsum() - data.event == 0]


def two_causes(n_rows, seed=0):
    rng, data = predictors(n_rows, seed)
    rates = {
        "relapse": 0.1 * np.exp(0.8 * data.x0),
        "death": 0.12 * np.exp(0.8 * data.x1 - 0.5 * data.x0),
    }
    times = pd.DataFrame({name: rng.exponential(1 / rate) for name, rate in rates.items()})
    times["alive"], every = rng.uniform(0, 25, n_rows), sum(rates.values())
    data = data.assign(time=times.min(axis=1), state=times.idxmin(axis=1))
    return data, lambda cause, time: rates[cause] / every * (1 - np.exp(-every * time))


COMPETING = 'Surv(time, state, censored="alive") ~ .'


@pytest.mark.parametrize("case", R["cox"])
def test_cox_with_entry_times_equals_r(case):
    control = orsf_control("survival", ties=case["ties"], max_iter=case["max_iter"])
    coef, variance = Root(STORED, ENTRY, "w", control=control, **ROWS).direction()
    assert_allclose([coef, variance], [case["coef"], case["var"]], rtol=1e-6)


@pytest.mark.parametrize("rule", ["logrank", "cstat"])
def test_splitting_a_row_in_time_changes_no_score(rule):
    whole = simulate("survival", 100).assign(start=0.0)
    middle = np.floor(whole.time / 2)
    parts = [whole.assign(time=middle, status=0)[middle > 0], whole.assign(start=middle)]
    halves, formula = pd.concat(parts), "Surv(start, time, status) ~ ."
    scores = Root(halves, formula, groups=halves.index, split_rule=rule).scores(halves.x0, [0, 0.5])
    assert_allclose(scores, Root(whole, formula, split_rule=rule).scores(whole.x0, [0, 0.5]))
    if rule == "logrank":
        left, right = whole[whole.x0 <= 0], whole[whole.x0 > 0]
        assert_allclose(
            scores[0], logrank_test(left.time, right.time, left.status, right.status).test_statistic
        )


def test_concordance_with_entry_times_equals_r():
    outcome = orsf(STORED, ENTRY, no_fit=True, **ROWS).training.outcome
    assert_allclose(
        harrell_c(order_rows(outcome), np.ones(150), STORED.a.to_numpy()), R["concordance"]
    )


@UNSPLIT
def test_a_leaf_is_the_left_truncated_kaplan_meier():
    horizons = np.arange(0, 31)
    curve = KaplanMeierFitter().fit(STORED.stop, STORED.cause > 0, entry=STORED.start)
    fit = orsf(STORED, ENTRY, **ONE_LEAF, **ROWS)
    assert_allclose(
        fit.predict(pred_type="surv", pred_horizon=horizons).iloc[0],
        curve.predict(horizons),
        atol=1e-10,
    )


@pytest.mark.parametrize(
    ("left", "key"), [("stop", "states"), ("start, stop", "states_with_entry")]
)
@UNSPLIT
def test_a_leaf_is_aalen_johansen(left, key):
    fit = orsf(STORED, f"Surv({left}, cause, censored=0) ~ a", weights="w", **ONE_LEAF, **ROWS)
    options = [{"pred_type": "surv"}, {"cause": 1}, {"cause": 2}]
    ours = [fit.predict(pred_horizon=R["horizons"], **option).iloc[0] for option in options]
    assert_allclose(np.transpose(ours), R[key], atol=1e-10)


@pytest.mark.parametrize("left", ["stop", "start, stop"])
def test_the_types_agree_with_each_other(left):
    fit = orsf(STORED, f"Surv({left}, cause, censored=0) ~ a + b", n_tree=30, tree_seeds=1, **ROWS)
    times = fit.response.event_times
    for start in (None, 1):
        options = {"pred_horizon": times, "pred_start": start}
        first, second = (fit.predict(cause=cause, **options) for cause in (1, 2))
        assert_allclose(first + second + fit.predict(pred_type="surv", **options), 1)
        assert (np.diff(second) > -1e-12).all()
    assert_allclose(
        fit.predict(pred_type="mort", cause=2), fit.predict(cause=2, pred_horizon=times).sum(axis=1)
    )
    survival = fit.predict(pred_type="surv", pred_horizon=times)
    assert_allclose(
        fit.predict(pred_type="time"), times[0] + survival.iloc[:, :-1] @ np.diff(times)
    )
    by_tree = fit.predict(pred_type="surv", pred_horizon=[3, 8], pred_aggregate=False)
    later = fit.predict(pred_type="surv", pred_horizon=8, pred_start=3)[8]
    alive = (by_tree[:, :, 0] > 0).all(axis=1)
    assert alive.sum() > 20
    assert_allclose(later[alive], (by_tree[alive, :, 1] / by_tree[alive, :, 0]).mean(axis=1))


def test_entry_at_zero_and_one_cause_give_the_ordinary_forest():
    data, options = aorsf.pbc_orsf, {"n_tree": 20, "tree_seeds": 1}
    ordinary = orsf(data, PBC, **options)
    for fit in (
        orsf(data.assign(start=0), "Surv(start, time, status) ~ . - id", **options),
        orsf(data, "Surv(time, status, censored=0) ~ . - id", **options),
        orsf(data, "Surv(time, status) ~ .", groups="id", **options),
    ):
        assert same_trees(fit, ordinary)
        assert fit.pred_oobag.equals(ordinary.pred_oobag)


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_repeated_rows_flatter_the_score_only_without_groups(tree_type):
    subjects = simulate(tree_type, 200, signal=lambda x: 0)
    data = subjects.loc[subjects.index.repeat(5)].rename_axis("id").reset_index()
    fit = orsf(data, FORMULAS[tree_type], groups="id", n_tree=200, tree_seeds=1)
    bags = in_bag(fit).reshape(200, 5, -1)
    assert (bags == bags[:, :1]).all()
    assert "N subjects: 200" in str(fit)
    assert "id" not in fit.importance
    chance = 0 if tree_type == "regression" else 0.5
    assert chance - 0.2 < oob_stat(fit) < chance + 0.07
    assert fit.orsf_vs(4)["stat_value_cv"].max() < chance + 0.08
    with pytest.warns(UserWarning, match="800 of the 1,000 rows are exact copies.*groups="):
        flattered = fit.orsf_update("~ . - id", groups=None)
    assert oob_stat(flattered) > chance + 0.3
    assert "Copies of other rows: 800" in repr(flattered)


def test_delayed_entry_recovers_the_true_survival():
    (data, truth), horizons = delayed_entry(16_000), [1, 3, 6, 10, 15]
    options = {
        "n_tree": 100,
        "tree_seeds": 1,
        "oobag_pred_type": "surv",
        "oobag_pred_horizon": horizons,
    }
    fit = orsf(data, "Surv(start, stop, event) ~ .", **options)
    expected = np.column_stack([truth(time) for time in horizons])
    assert np.abs(fit.pred_oobag.mean() - expected.mean(axis=0)).max() < 0.03
    assert np.corrcoef(fit.pred_oobag[10], expected[:, 3])[0, 1] > 0.9
    ignoring = orsf(data, "Surv(stop, event) ~ . - start", **options)
    assert np.abs(ignoring.pred_oobag.mean() - expected.mean(axis=0)).max() > 0.08
    for kind in ("anova", "negate", "permute"):
        assert set(fit.orsf_vi(importance=kind).index[:2]) == {"x0", "x1"}


def test_an_early_death_in_a_thin_risk_set_does_not_end_the_curve():
    data = delayed_entry(600)[0].query("start > 1").reset_index(drop=True)
    data.loc[0, ["start", "stop", "event"]] = 0, 0.5, True
    fit = orsf(data, "Surv(start, stop, event) ~ .", n_tree=50, tree_seeds=1)
    assert fit.predict(pred_type="surv", pred_horizon=1, pred_aggregate=False).min() > 0
    assert fit.predict(pred_type="surv", pred_horizon=1).mean().item() > 0.7


@pytest.mark.parametrize(
    "method", ["glm", "adaptive", "net", "random", lambda x, y, w: x.T @ (w * y[:, 1])]
)
def test_every_control_works_on_every_design(method):
    options = {"control": orsf_control("survival", method), "n_tree": 20, "tree_seeds": 1}
    assert oob_stat(orsf(delayed_entry(800)[0], "Surv(start, stop, event) ~ .", **options)) > 0.6
    one, two = (orsf(two_causes(500)[0], COMPETING, n_thread=count, **options) for count in (1, 2))
    assert oob_stat(one) > 0.6
    assert same_trees(one, two)


def test_following_the_path_beats_the_baseline():
    _, train = changing_covariate(1000)
    paths, seen = changing_covariate(1000, seed=1)
    fit = orsf(train, "Surv(start, stop, event) ~ .", groups="id", n_tree=100, tree_seeds=1)
    died, options = (
        seen.query("stop <= 5").groupby("id").event.any(),
        {"pred_horizon": 5, "pred_simplify": True},
    )
    along = fit.predict(
        paths.drop(columns=["stop", "event"]).sample(frac=1, random_state=0), groups="id", **options
    )
    baseline = fit.predict(paths[paths.start == 0].set_index("id"), **options)
    assert along.index.name == "id"
    assert ((along - died) ** 2).mean() < 0.85 * ((baseline - died) ** 2).mean()
    assert along.mean() == pytest.approx(died.mean(), abs=0.03)
    assert len(fit.predict(groups="id", oobag=True)) == 1000


@pytest.mark.parametrize("pred_type", ["risk", "surv", "chf"])
@pytest.mark.parametrize("left", ["cause > 0", "cause, censored=0"])
def test_a_path_joins_the_curves_of_its_rows(pred_type, left):
    fit = orsf(STORED, f"Surv(start, stop, {left}) ~ a + b", n_tree=20, tree_seeds=1, **ROWS)
    path = pd.DataFrame({"a": [-1.0, 2.0], "b": [1, 0], "start": [2, 7], "who": "p"})
    options = {"pred_type": pred_type, "pred_horizon": [12, 7, 1]}
    ours = fit.predict(path, groups="who", **options).loc["p"]
    first, survives = (
        fit.predict(path[:1], pred_type=kind, pred_horizon=7, pred_start=2).iloc[0, 0]
        for kind in (pred_type, "surv")
    )
    second = fit.predict(path[1:], pred_type=pred_type, pred_horizon=12, pred_start=7).iloc[0, 0]
    joined = {"risk": first + survives * second, "surv": first * second, "chf": first + second}
    assert_allclose(ours, [joined[pred_type], first, pred_type == "surv"])


def test_incidence_is_right_where_one_less_kaplan_meier_is_not():
    data, truth = two_causes(3000)
    fit = orsf(data, COMPETING, n_tree=100, tree_seeds=1)
    counts = data.state.value_counts()
    assert f"N events by cause: death: {counts['death']}, relapse: {counts['relapse']}" in str(fit)
    for cause, variable in (("relapse", "x0"), ("death", "x1")):
        for time in (2, 5, 12):
            ours = fit.predict(oobag=True, cause=cause, pred_horizon=time)[time]
            assert ours.mean() == pytest.approx(truth(cause, time).mean(), abs=0.02)
            assert ours.corr(truth(cause, time)) > 0.9
        naive = orsf(data, f"Surv(time, state == '{cause}') ~ .", n_tree=30, oobag_pred_horizon=12)
        assert naive.pred_oobag[12].mean() > truth(cause, 12).mean() + 0.1
        for kind in ("anova", "negate", "permute"):
            importance = fit.orsf_vi(importance=kind, cause=cause)
            assert importance[variable] > 2 * importance[["x2", "x3"]].max()
        curve = fit.orsf_pd_new({variable: [1.0]}, data[:50], cause=cause)["mean"]
        assert_allclose(curve, fit.predict(data[:50].assign(**{variable: 1.0}), cause=cause).mean())


def test_splits_can_serve_one_cause():
    fit = orsf(two_causes(1500)[0], COMPETING, cause="relapse", n_tree=50, tree_seeds=1)
    assert fit.predict().equals(fit.predict(cause="relapse"))
    assert fit.importance["x1"] < 0.1 < fit.importance["x0"]
    with pytest.raises(ValueError, match="No split served"):
        fit.orsf_vi_anova(cause="death")
    with pytest.raises(ValueError, match="Did you mean 'death'"):
        fit.predict(cause="deaths")


@pytest.mark.parametrize("left", ["time, cause > 0", "time, cause, censored=0"])
def test_those_who_outlive_their_leaves_are_still_at_risk(left):
    rng, data = predictors(2000, 0)
    event, censor = rng.exponential(np.exp(-data.x0)), rng.exponential(3, 2000)
    data = data.assign(
        time=np.minimum(event, censor), cause=(event <= censor) * rng.choice([1, 2], 2000)
    )
    fit = orsf(data, f"Surv({left}) ~ x0", n_tree=100, tree_seeds=1)
    new, options = pd.DataFrame({"x0": [-1, 0, 1, 2]}), {"pred_start": 1, "pred_horizon": 2}
    survival = fit.predict(new, pred_type="surv", **options)[2]
    assert_allclose(survival, np.exp(-np.exp(new.x0)), atol=0.15)
    if fit.response.causes:
        risks = [fit.predict(new, cause=cause, **options)[2] for cause in (1, 2)]
        assert_allclose(sum(risks), 1 - survival)
        assert_allclose(risks[0], risks[1], atol=0.35)
    assert fit.predict(pred_start=0).round(12).equals(fit.predict().round(12))


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(("gap", "recurs"), [(0, True), (1, True), (1, False)])
def test_recurrent_events_and_next_day_starts_count_as_intervals(gap, recurs, is_shuffled):
    rng, data = predictors(300, 0)
    stop = pd.Series(rng.integers(5, 200, 300)).groupby(data.index // 3).cumsum()
    is_first, is_last = data.index % 3 == 0, data.index % 3 == 2
    data = data.assign(
        start=(stop.shift() + gap).mask(is_first, 0), stop=stop, event=is_last ^ recurs
    )
    with pytest.raises(ValueError, match="consecutive intervals"):
        orsf(
            data.sample(frac=1, random_state=0) if is_shuffled else data,
            "Surv(start, stop, event) ~ .",
        )


def test_intervals_without_groups_are_refused():
    _, data = changing_covariate(200)
    continuous = data.assign(**{name: data[name] + data.id / 37 for name in ("start", "stop")})
    for rows in (
        data,
        data.sample(frac=1, random_state=0),
        continuous.sample(frac=1, random_state=0),
    ):
        with pytest.raises(ValueError, match=r"consecutive intervals.*groups="):
            orsf(rows, "Surv(start, stop, event) ~ . - id")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_plain_delayed_entry_is_not_taken_for_intervals(seed, decimals):
    data = delayed_entry(1000, seed)[0].round(decimals).query("stop > start")
    for rows in (data, data.sort_values("start"), data.sort_values("stop")):
        assert orsf(rows, "Surv(start, stop, event) ~ .", no_fit=True).n_obs == len(data)


@pytest.mark.parametrize(
    ("change", "formula", "message"),
    [
        ({"stop": [0, 5, 9, 9]}, "Surv(start, stop, event) ~ x", r"rows 'a' are empty"),
        ({"stop": [4, 5, 9, 9]}, "Surv(start, stop, event) ~ x", r"overlap.*\('a', 'b'\)"),
        ({"id": [1, 1, None, 2]}, "Surv(stop, event) ~ x", r"groups is missing in rows 'c'"),
        ({"event": [0, 1, 2, 0]}, "Surv(stop, event) ~ x", r"Surv\(stop, event, censored=0\)"),
        ({"event": list("aabc")}, "Surv(stop, event, censored='z') ~ x", "censored must be one of"),
    ],
)
def test_clear_errors(change, formula, message):
    columns = {
        "id": [1, 1, 2, 3],
        "start": [0, 3, 0, 0],
        "stop": [3, 5, 9, 9],
        "event": [0, 1, 1, 0],
    }
    data = pd.DataFrame(columns | {"x": [1, 2, 3, 4]} | change, index=list("abcd"))
    with pytest.raises(ValueError, match=message):
        orsf(data, formula, groups="id")


def test_other_models_refuse_these_outcomes():
    for left in ("start, stop, cause > 0", "stop, cause, censored=0"):
        with pytest.raises(ValueError, match="Only orsf"):
            aorsf.gbm(STORED, f"Surv({left}) ~ a")


def test_a_subjects_rows_share_a_fold():
    from aorsf._base.folds import assign_training_folds

    _, data = changing_covariate(50)
    training = orsf(data, "Surv(start, stop, event) ~ .", groups="id", no_fit=True).training
    assert_array_equal(
        data.assign(fold=assign_training_folds(training, 5, 1)).groupby("id").fold.nunique(), 1
    )


@pytest.mark.parametrize("sampsize", [None, [20, 30]])
def test_random_forests_sample_subjects_too(sampsize):
    subjects = simulate("classification", 200, signal=lambda x: 0)
    data = subjects.loc[subjects.index.repeat(5)].rename_axis("id").reset_index()
    fit = aorsf.random_forest(data, "y ~ .", groups="id", replace=False, sampsize=sampsize, seed=1)
    bags = in_bag(fit).reshape(200, 5, -1)
    assert (bags == bags[:, :1]).all()
    assert 0.35 < fit.err_rate.iloc[-1, 0] < 0.6
    if sampsize:
        assert_array_equal(bags[subjects.y == 1, 0].sum(axis=0), 30)


def test_paths_of_the_training_rows_need_the_fits_groups():
    fit = orsf(STORED, ENTRY, n_tree=2, tree_seeds=1, **ROWS)
    assert_array_equal(fit.predict(**ROWS), fit.predict(STORED, **ROWS))
    for other in ("typo", np.arange(150) // 2):
        with pytest.raises(ValueError, match="not what the forest was fitted with"):
            fit.predict(groups=other)


@pytest.mark.parametrize("is_grouped", [False, True])
def test_intervals_are_not_scored_as_if_each_were_a_subject(is_grouped):
    data = delayed_entry(500)[0]
    fit = orsf(
        data, "Surv(start, stop, event) ~ .", groups=data.index if is_grouped else None, n_tree=5
    )
    with pytest.raises(ValueError, match="consecutive intervals"):
        fit.evaluate(changing_covariate(100)[1], pred_horizon=3)


def test_the_printout_says_when_its_score_is_of_any_cause():
    fit = orsf(two_causes(200)[0], COMPETING, n_tree=5, oobag_pred_type="surv")
    assert "Harrell's C-index, any cause" in str(fit)
    with pytest.raises(ValueError, match="cause must be one of"):
        fit.predict(cause=["death", "relapse"])
    with pytest.raises(ValueError, match="groups="):
        orsf(STORED, f"{ENTRY} + cluster(w)")
