import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from aorsf import orsf_control
from tests.support import FORMULAS, R_KERNELS, Root, simulate

OUTCOMES = {
    "survival": {"time": R_KERNELS["time"], "status": R_KERNELS["status"]},
    "classification": {"y": R_KERNELS["y01"]},
    "regression": {"y": R_KERNELS["y"]},
}


def direction(tree_type, data, weights=None, **control):
    root = Root(data, FORMULAS[tree_type], weights, control=orsf_control(tree_type, **control))
    return root.direction()


def on_stored_data(tree_type, case, **control):
    data = pd.DataFrame(R_KERNELS["x"]).add_prefix("x").assign(**OUTCOMES[tree_type])
    return direction(tree_type, data, R_KERNELS["w"] if case["weighted"] else None, **control)


@pytest.mark.parametrize("case", R_KERNELS["cox"])
def test_cox_equals_r(case):
    coef, variance = on_stored_data("survival", case, ties=case["ties"], max_iter=case["max_iter"])
    assert_allclose(coef, case["coef"], rtol=1e-6)
    assert_allclose(variance, case["var"], rtol=1e-6)


@pytest.mark.parametrize("case", R_KERNELS["logistic"])
def test_logistic_equals_r(case):
    coef, variance = on_stored_data("classification", case)
    assert_allclose(coef, case["coef"], rtol=1e-6)
    assert_allclose(variance, case["var"], rtol=1e-5)


@pytest.mark.parametrize("case", R_KERNELS["linear"])
def test_least_squares_equals_r(case):
    coef, unscaled = on_stored_data("regression", case)
    weights = np.array(R_KERNELS["w"]) if case["weighted"] else np.ones(120)
    errors = R_KERNELS["y"] - np.array(R_KERNELS["x"]) @ coef
    dispersion = weights @ (errors - np.average(errors, weights=weights)) ** 2 / (120 - 6)
    assert_allclose(coef, case["coef"], rtol=1e-9)
    assert_allclose(unscaled * dispersion, case["var"], rtol=1e-9)


@pytest.mark.parametrize("case", R_KERNELS["net"])
def test_elastic_net_equals_glmnet(case):
    tree_type = {"cox": "survival", "binomial": "classification", "gaussian": "regression"}
    control = {"net_mix": case["alpha"], "target_df": case["target_df"], "ties": "breslow"}
    coef, _ = on_stored_data(tree_type[case["family"]], case, method="net", **control)
    spread = np.std(R_KERNELS["x"], axis=0)
    assert_allclose(coef * spread, case["coef"] * spread, atol=2e-4)
    assert np.array_equal(coef != 0, np.array(case["coef"]) != 0)


def test_cox_on_several_panels_equals_lifelines():
    data = simulate("survival", 400, 19)
    reference = CoxPHFitter().fit(
        data, "time", "status", fit_options={"precision": 1e-12, "r_precision": 1e-14}
    )
    coef, variance = direction("survival", data)
    assert_allclose(coef, reference.params_, atol=1e-6)
    assert_allclose(variance, reference.standard_errors_**2, rtol=1e-5)


@pytest.mark.parametrize("n_columns", [1, 7, 8, 9, 16, 30])
def test_one_logistic_step_is_four_times_least_squares(n_columns):
    data = simulate("classification", 200, n_columns, signal=lambda x: x[:, 0])
    weights = np.random.default_rng(1).uniform(0.2, 3, 200)
    x = np.column_stack([data.drop(columns="y"), np.ones(200)])
    inverse = np.linalg.inv(x.T @ (weights[:, None] * x))
    coef, variance = direction("classification", data, weights, max_iter=1)
    assert_allclose(coef, 4 * (inverse @ x.T @ (weights * data["y"]))[:-1], atol=1e-10)
    assert_allclose(variance, 4 * np.diag(inverse)[:-1], rtol=1e-10)


def test_a_million_rows_with_an_offset_keep_their_accuracy():
    n = 1_000_000
    data = simulate("survival", n, 3)
    x, time, status = data.iloc[:, :3].to_numpy(), data["time"].to_numpy(int), data["status"]

    def at_risk(values):
        return np.bincount(time, values)[::-1].cumsum()[::-1]

    deaths, s0 = np.bincount(time, status), at_risk(np.ones(n))
    means = np.column_stack([at_risk(column) / s0 for column in x.T])
    second = np.array([[deaths @ (at_risk(a * b) / s0) for a in x.T] for b in x.T])
    information = second - means.T @ (deaths[:, None] * means)
    expected = np.linalg.solve(information, status @ x - deaths @ means)

    data["x1"] += 1.7e9
    coef, variance = direction("survival", data, max_iter=1, ties="breslow")
    assert_allclose(coef, expected, atol=1e-7)
    assert_allclose(variance, np.diag(np.linalg.inv(information)), rtol=1e-7)
    linear = np.linalg.lstsq(np.column_stack([x, np.ones(n)]), time, rcond=None)[0][:3]
    outcome = data.drop(columns="status").rename(columns={"time": "y"})
    assert_allclose(direction("regression", outcome)[0], linear, atol=1e-6)


def test_large_logistic_fit_equals_scipy():
    data = simulate("classification", 100_000, 3)
    x, y = np.column_stack([data.iloc[:, :3], np.ones(len(data))]), data["y"].to_numpy()
    best = minimize(
        lambda b: np.mean(np.logaddexp(0, x @ b) - y * (x @ b)),
        np.zeros(4),
        jac=lambda b: (expit(x @ b) - y) @ x / len(y),
        tol=1e-11,
    )
    assert_allclose(direction("classification", data)[0], best.x[:3], atol=1e-6)


@pytest.mark.parametrize("tree_type", FORMULAS)
@pytest.mark.parametrize("control", [{"max_iter": 1}, {}, {"method": "net"}])
def test_integer_weights_equal_repeated_rows(tree_type, control):
    data, weights = simulate(tree_type, 80), np.random.default_rng(2).integers(1, 4, 80)
    weighted = direction(tree_type, data, weights, ties="breslow", **control)
    repeated = direction(tree_type, data.loc[data.index.repeat(weights)], ties="breslow", **control)
    assert_allclose(weighted, repeated, atol=1e-8)


@pytest.mark.parametrize("tree_type", FORMULAS)
@pytest.mark.parametrize("max_iter", [1, 20])
def test_a_collinear_column_gets_zero(tree_type, max_iter):
    data = simulate(tree_type, 80, 3)
    expected, _ = direction(tree_type, data, max_iter=max_iter)
    coef, _ = direction(tree_type, data.assign(z=2 * data.x0 - data.x1 + 5), max_iter=max_iter)
    assert_allclose(coef[:3], expected, rtol=1e-7)
    assert coef[3] == 0


@pytest.mark.parametrize("method", ["glm", "net"])
def test_separation_gives_a_finite_direction_that_separates(method):
    data = simulate("classification", 400, 3).assign(y=lambda frame: frame.x0 > frame.x1)
    coef, _ = direction("classification", data, method=method, max_iter=200)
    assert np.corrcoef(data.iloc[:, :3] @ coef, data.x0 - data.x1)[0, 1] > 0.97
    ordered = simulate("survival", 60, 3).assign(time=lambda frame: np.exp(-frame.x0), status=1)
    coef, _ = direction("survival", ordered, method=method, max_iter=200)
    assert coef[0] > 5 * np.abs(coef[1:]).max()
