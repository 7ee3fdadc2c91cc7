"""Sampled Shapley values: their speed beside shap's at equal error, and their standard errors.

The error is the mean absolute one over the mean absolute value, against a long run of ours.
"""

import argparse
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
lazy import shap
lazy from sklearn.datasets import load_breast_cancer

import aorsf
from benchmarks.simulate import simulate

N_ROWS, N_PEER_ROWS = 100, 10


def timed(run: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run(*arguments, **options)
    return time.perf_counter() - start, result


def beside_shap(n_thread: int) -> None:
    x, y = load_breast_cancer(return_X_y=True, as_frame=True)
    options = {"n_thread": n_thread, "verbose_progress": False, "tree_seeds": 1}
    fit = aorsf.orsf(x.assign(y=y > 0), "y ~ .", **options)
    rows, background = x.sample(N_ROWS, random_state=1), x.sample(100, random_state=2)
    truth = fit.shapley(rows, background=background, tolerance=3e-4, seed=1).values.to_numpy()

    def error(values: np.ndarray) -> float:
        return (
            abs(values[:N_PEER_ROWS] - truth[:N_PEER_ROWS]).mean() / abs(truth[:N_PEER_ROWS]).mean()
        )

    seconds, why = timed(fit.shapley, rows, background=background)
    ours, our_error = seconds / N_ROWS, error(why.values.to_numpy())
    alone = timed(fit.shapley, rows[:1], background=background)[0]
    covered = (abs(why.values - truth) <= 1.96 * why.std_error).to_numpy().mean()
    print(f"aorsf: {1e3 * ours:.1f} ms a row ({1e3 * alone:.0f} for one), error {our_error:.2%}")
    print(f"within 1.96 standard errors of the long run: {covered:.1%}")
    if not find_spec("shap"):
        return print("Not installed: shap.")

    def predict(hybrids: np.ndarray) -> np.ndarray:
        return fit.predict(pd.DataFrame(hybrids, columns=x.columns)).to_numpy()[:, 1]

    explainer = shap.PermutationExplainer(predict, background.to_numpy(), seed=1)
    explainer(rows[:1].to_numpy(), silent=True)
    for budget in (500, 2000, 8000, 16_000):
        some = rows[:N_PEER_ROWS].to_numpy()
        seconds, theirs = timed(explainer, some, max_evals=budget, silent=True)
        each, their_error = seconds / N_PEER_ROWS, error(theirs.values)
        print(
            f"shap, {budget}: {1e3 * each:.0f} ms, error {their_error:.2%}, ratio {each / ours:.0f}"
        )
        if their_error <= our_error:
            break


def large_forest(n_thread: int) -> None:
    data = simulate("survival", 2000, 50)
    fit = aorsf.orsf(data, "Surv(time, status) ~ .", n_thread=n_thread, verbose_progress=False)
    seconds, _ = timed(fit.shapley, data[:1000])
    print(f"1,000 rows of a survival forest fitted to 2,000 x 50: {seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    n_thread = parser.parse_args().threads
    beside_shap(n_thread)
    large_forest(n_thread)


if __name__ == "__main__":
    main()
