"""The rows for boosting, against LightGBM with the same trees."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import aorsf
from benchmarks.calls import Peer, PythonCall, Row
from benchmarks.forests import PDX, pdx_rows
from benchmarks.simulate import simulate

# The defaults of gbm, with three splits a tree.
LIGHTGBM = {
    "num_leaves": 4,
    "min_data_in_leaf": 10,
    "bagging_fraction": 0.5,
    "bagging_freq": 1,
    "verbosity": -1,
}


def boosting_row(
    name: str,
    load: Callable[[], tuple[pd.DataFrame, pd.DataFrame]],
    outcome: str,
    n_trees: int,
    shrinkage: float,
    n_splits: int = 3,
    group: str = "",
) -> Row:
    """`load` gives the training and the test rows."""

    def ours(data: pd.DataFrame, threads: int) -> Any:
        settings = {"n_trees": n_trees, "interaction_depth": n_splits, "shrinkage": shrinkage}
        return aorsf.gbm(data, f"{outcome} ~ .", seed=1, n_thread=threads, **settings)

    def theirs(data: pd.DataFrame, threads: int) -> Any:
        import lightgbm

        is_binary = data[outcome].dtype == "category"
        settings = {
            "objective": "binary" if is_binary else "l2",
            "num_leaves": n_splits + 1,
            "learning_rate": shrinkage,
            "num_threads": threads,
        }
        rows = lightgbm.Dataset(data.drop(columns=outcome), as_numbers(data[outcome]))
        return lightgbm.train(LIGHTGBM | settings, rows, n_trees)

    def test_rmse(predict: Callable[[Any, pd.DataFrame], Any]) -> Callable[..., float]:
        def score(fit: Any, _: pd.DataFrame) -> float:
            test = load()[1]
            errors = predict(fit, test.drop(columns=outcome)) - as_numbers(test[outcome])
            return float(np.sqrt(np.mean(errors**2)))

        return score

    our_call = PythonCall("aorsf", ours, test_rmse(lambda fit, x: fit.predict(x, type="response")))
    their_call = PythonCall("lightgbm", theirs, test_rmse(lambda fit, x: fit.predict(x)))
    peers = [Peer(their_call, 1.5)]
    return Row(f"gbm {name}", lambda: load()[0], "test RMSE", our_call, peers, group)


def as_numbers(outcome: pd.Series) -> pd.Series:
    return outcome.cat.codes if outcome.dtype == "category" else outcome


def simulated(outcome: Any, n_rows: int, n_columns: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    data = simulate(outcome, n_rows * 6 // 5, n_columns)
    return data[:n_rows], data[n_rows:]


ROWS = [
    boosting_row(
        f"{outcome} {n_rows:,} x {n_columns:,}, {n_splits} splits",
        partial(simulated, outcome, n_rows, n_columns),
        "y",
        100,
        0.1,
        n_splits,
        "gbm",
    )
    for n_rows, n_columns in ((100_000, 30), (2_000, 1_000))
    for outcome in ("regression", "binary")
    for n_splits in (3, 30)
]
if PDX:
    ROWS.insert(0, boosting_row("pdx", pdx_rows, "Carbon_Sequestration_lb", 5_000, 0.0025))
