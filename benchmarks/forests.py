"""The rows for axis-based random forests. AORSF_PDX names the folder of the Portland trees."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import aorsf
from benchmarks.calls import Peer, PythonCall, RCall, Row
from benchmarks.oblique import SEED
from benchmarks.simulate import simulate

PDX = os.environ.get("AORSF_PDX", "")


def pdx_rows() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training rows and the test rows."""
    rows = pd.read_csv(Path(PDX, "pdx_train_rows.csv"))["row"]
    data = pd.read_csv(Path(PDX, "pdx_trees.csv"))
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    return data.iloc[rows], data.drop(rows)


def fit_row(
    name: str, data: Callable[[], pd.DataFrame], formula: str, ntree: int, mtry: int
) -> Row:
    def fit(data: pd.DataFrame, threads: int) -> float | None:
        forest = aorsf.random_forest(
            data, formula, ntree=ntree, mtry=mtry, seed=SEED, n_thread=threads
        )
        return forest.out_of_bag.error  # Computed on demand, and part of ranger's fit.

    settings = f"num.trees = {ntree}, mtry = {mtry}, num.threads = threads, seed = {SEED}"
    ranger = RCall("ranger", f"ranger({formula}, data, {settings})", "result$prediction.error")
    ours = PythonCall("aorsf", fit, lambda error, _: error)
    return Row(f"random_forest {name}", data, "OOB error", ours, [Peer(ranger, 3)])


ROWS = [
    fit_row("binary 50,000 x 30, 10 trees", lambda: simulate("binary", 50_000), "y ~ .", 10, 5),
    fit_row(
        "regression 50,000 x 30, 10 trees", lambda: simulate("regression", 50_000), "y ~ .", 10, 10
    ),
]
if PDX:
    ROWS.insert(0, fit_row("pdx", lambda: pdx_rows()[0], "Carbon_Sequestration_lb ~ .", 500, 2))
else:
    print("Skipping the Portland trees: AORSF_PDX is not set.", file=sys.stderr)
