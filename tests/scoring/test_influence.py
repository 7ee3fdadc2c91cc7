"""Influence functions against numerical derivatives, and standard errors against R's."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from aorsf import compare
from aorsf._design import Classes, Numeric, Survival
from aorsf._scoring.agreement import CALIBRATION_METRICS
from aorsf._scoring.forecast import Forecast
from aorsf._validation.cohort import Cohort
from tests.support import DATA

R = json.loads((DATA / "validation.json").read_text())
SIMULATED, GBSG = pd.DataFrame(R["simulated"]), pd.read_csv(DATA / "gbsg.csv")
SURV, N = "Surv(time, status)", 80


def case(design):
    rng = np.random.default_rng(1)
    x = rng.normal(size=N).round(1)
    risk = 1 / (1 + np.exp(-x))
    if design == "numbers":
        return Numeric(5 + x + rng.normal(size=N)), 5 + x[:, None]
    if design == "classes":
        codes = np.digitize(x + rng.normal(size=N), [-0.5, 0.5])
        return Classes(codes, pd.Index([*"abc"])), np.column_stack([1 - risk, risk, risk]) * [
            1,
            0.4,
            0.6,
        ]
    entry = rng.integers(-3, 3, N).clip(0) * 1.0 if "delayed" in design else None
    time = np.ceil(rng.exponential(5 * np.exp(-x / 2))) + (0 if entry is None else entry)
    status = rng.choice([0, 1, 1, 2 if "competing" in design else 1], N)
    if design == "closed":
        time, status = np.minimum(time, 4), status * (time <= 4)
    return Survival(time, status, entry=entry), risk[:, None] ** [1.5, 1, 1.5, 1]


@pytest.mark.parametrize(
    "design",
    ["numbers", "classes", "plain", "closed", "delayed", "competing", "delayed competing"],
)
def test_influence_is_the_derivative_by_each_weight(design):
    outcome, values = case(design)
    weights = np.random.default_rng(2).uniform(0.5, 2, N)
    cohort = Cohort(pd.RangeIndex(N), outcome, weights).with_classes()
    plan = cohort.plan(cohort.scorer.metrics + CALIBRATION_METRICS, np.array([2.0, 4.0]))

    def estimates(weights):
        scorer = replace(cohort, weights=weights).scorer
        found = [score.estimate for score in scorer.scores(plan, Forecast(values, ""))]
        return [*found, *scorer.target(plan, 0).net_benefits(values[:, 0], [0.3])]

    influences = np.array([one.influence for one in estimates(weights)])
    assert np.isfinite(influences).all()
    for row in range(0, N, 4):
        step = 1e-5 * weights * (np.arange(N) == row)
        up, down = (np.array([*map(float, estimates(weights + s))]) for s in (step, -step))
        assert_allclose(influences[:, row], (up - down) / 2e-5, atol=2e-6, rtol=1e-4)


def test_the_stratos_figures():
    result = compare({"cox": "full"}, GBSG, SURV, pred_horizon=5)
    earlier = compare({"cox": "full_499"}, GBSG, SURV, pred_horizon=4.99)
    at_5, at_499 = (one.scores.set_index("metric") for one in (result, earlier))
    printed = {"harrell_c": 0.652, "uno_c": 0.635, "oe_ratio": 1.017, "calibration_slope": 1.056}
    assert at_5.value[[*printed]].round(3).to_dict() == printed
    assert at_499.value[["auc", "brier", "ipa"]].round(3).tolist() == [0.677, 0.225, 0.101]
    assert round(at_5.value["ici"], 2) == 0.03
    assert result.net_benefit(0.23).value.iloc[-1] == pytest.approx(0.362, abs=6e-4)
    bounds = at_499.loc[["harrell_c", "uno_c", "auc", "brier"], ["conf_low", "conf_high"]]
    assert_allclose(
        bounds, [[0.62, 0.685], [0.603, 0.668], [0.623, 0.732], [0.209, 0.24]], atol=4e-3
    )
    assert_allclose(at_5.value[["auc", "brier"]], at_499.value[["auc", "brier"]], atol=4e-3)


@pytest.mark.parametrize(
    ("name", "data", "models", "outcome", "horizon"),
    [
        ("gbsg", GBSG, ["small_499", "full_499"], SURV, 4.99),
        ("competing", SIMULATED, ["a", "b"], "Surv(time, status, censored=0)", 5),
        ("binary", SIMULATED, ["a", "b"], "y", None),
    ],
)
@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_errors_and_contrasts_equal_risk_regressions(name, data, models, outcome, horizon, metric):
    result, theirs = (
        compare(models, data, outcome, pred_horizon=horizon, metrics=metric),
        R[name][metric],
    )
    assert_allclose(result.scores.value, theirs["value"], rtol=1e-6)
    assert_allclose(result.scores.std_error, theirs["std_error"], rtol=0.005)
    assert_allclose(result.contrasts.value, theirs["difference"], rtol=1e-6)
    assert_allclose(result.contrasts.std_error, theirs["difference_error"], rtol=0.005)
    assert_allclose(result.contrasts.p_value, theirs["p_value"], atol=2e-3)


def test_slope_and_concordance_equal_r_survivals():
    def row(metric, **more):
        result = compare(
            ["b"], SIMULATED, "Surv(time, status == 1)", pred_horizon=5, metrics=metric, **more
        )
        return result.scores.loc[0, ["value", "std_error"]].tolist()

    slope = row("calibration_slope", weights="weight", groups="id")
    assert_allclose(slope, np.multiply(R["slope"], [1, (100 / 99) ** 0.5]), rtol=1e-5)
    assert_allclose(row("harrell_c"), np.multiply(R["harrell_c"], [1, (400 / 399) ** 0.5]))


def test_numbers_equal_least_squares_and_the_paired_t_test():
    data = SIMULATED.assign(amount=SIMULATED.time)
    result = compare(["a", "b"], data, "amount", conf_level=0.9)
    scores, contrasts = result.scores.query("model == 'b'").set_index("metric"), result.contrasts
    assert scores.value["calibration_slope"] == pytest.approx(
        stats.linregress(data.b, data.amount).slope
    )
    assert scores.value["calibration_intercept"] == pytest.approx((data.amount - data.b).mean())
    test = stats.ttest_rel(abs(data.amount - data.b), abs(data.amount - data.a))
    ours = contrasts.set_index("metric").loc["mae", ["conf_low", "conf_high", "p_value"]]
    assert_allclose(ours.tolist(), [*test.confidence_interval(0.9), test.pvalue])


def test_copies_of_a_subject_and_the_scale_of_weights_add_no_certainty():
    once = compare(["b"], SIMULATED, "y").scores
    thrice = pd.concat([SIMULATED] * 3)
    again = compare(["b"], thrice, "y", groups=thrice.index, weights=np.full(1200, 50)).scores
    assert_allclose(again.loc[:, "value":"conf_high"], once.loc[:, "value":"conf_high"], atol=1e-4)


def test_a_perfect_score_has_an_interval_and_an_infinite_slope_says_why():
    data = pd.DataFrame({"y": np.arange(40) >= 30, "p": np.linspace(0.01, 0.66, 40)})
    with pytest.warns(UserWarning, match="calibration_slope, ici .*separate the cases"):
        scores = compare(["p"], data, "y").scores.set_index("metric")
    assert scores.conf_low["auc"] == pytest.approx(0.025 ** (1 / 10))
    assert scores.conf_low["accuracy"] == pytest.approx(stats.binomtest(40, 40).proportion_ci().low)


def test_the_interval_of_a_calibrated_models_ici_reaches_zero():
    rng, lows = np.random.default_rng(0), []
    for _ in range(40):
        p = rng.beta(2, 3, 300)
        models = {"right": p, "wrong": p**0.4}
        lows.append(compare(models, {"y": rng.random(300) < p}, "y", metrics="ici").scores.conf_low)
    assert (np.array(lows)[:, 0] == 0).mean() >= 0.85
    assert (np.array(lows)[:, 1] > 0.1).all()
