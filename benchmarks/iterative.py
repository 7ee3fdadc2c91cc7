"""The iterative random forest: against R's iRF, at the size of a genomics study, and on noise."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import aorsf
from benchmarks.calls import Peer, PythonCall, RCall, Row
from benchmarks.limits import Check, in_new_process

N_TRAIN = 250


def and_of_three(n_rows: int = 500, n_columns: int = 250, seed: int = 0) -> pd.DataFrame:
    x = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    data = pd.DataFrame(x, columns=[f"X{j + 1}" for j in range(n_columns)])
    return pd.concat([data, pd.Series((x[:, :3] > 0).all(axis=1) * 1, name="y")], axis=1)


def fit(data: pd.DataFrame, threads: int, n_bootstrap: int = 10) -> Any:
    settings = {"n_iter": 5, "int_return": 5, "n_bootstrap": n_bootstrap}
    return aorsf.irf(data, "y ~ .", **settings, n_thread=threads, seed=329)


def auc_and_top(result: Any, data: pd.DataFrame) -> str:
    test = data[N_TRAIN:]
    risk, is_case = result.predict(test, pred_simplify=True), test["y"] == 1
    auc = mannwhitneyu(risk[is_case], risk[~is_case]).statistic / is_case.sum() / (~is_case).sum()
    return f"{auc:.3f} {result.interaction['int'][0]}"


R_IRF = RCall(
    "iRF",
    setup=f"x <- as.matrix(data[names(data) != 'y']); y <- factor(data$y); train <- 1:{N_TRAIN}",
    run="iRF(x[train, ], y[train], n.iter = 5, int.return = 5, n.bootstrap = 10, "
    "n.core = threads, verbose = FALSE)",
    score="sprintf('%.3f %s', mean_auc(y[-train], predict(result$rf.list, x[-train, ], "
    "type = 'prob')), result$interaction$int[1])",
)
OURS = PythonCall("aorsf", fit, auc_and_top, setup=lambda data, threads: data[:N_TRAIN])
ROWS = [Row("irf 250 x 250", and_of_three, "test AUC, top", OURS, [Peer(R_IRF, 20)])]


def memory() -> Iterator[Check]:
    seconds, peak_bytes = in_new_process("genomics")
    name = "irf 7,000 x 300, 20 bootstraps"
    yield Check(f"{name}: s", seconds)
    yield Check(f"{name}: peak resident GB", peak_bytes / 1e9, at_most=2)


def shuffled() -> Iterator[Check]:
    tables = []
    for seed in range(20):
        data = and_of_three(N_TRAIN, seed=seed)
        data["y"] = np.random.default_rng(seed).permutation(data["y"])
        tables.append(fit(data, 0).interaction)
    stable = [table[table["stability"] >= 0.5] for table in tables]
    counts, pooled = [len(table) for table in stable], pd.concat(stable)
    is_sure = pooled[["stability", "sta_cpe", "sta_fsd", "sta_mip"]].min(axis=1) >= 0.9
    yield Check("shuffles", len(tables))
    yield Check("candidates, median", np.median([len(table) for table in tables]))
    yield Check("stability >= 0.5, median", np.median(counts))
    yield Check("stability >= 0.5, most", max(counts))
    yield Check("shuffles with any", np.count_nonzero(counts))
    yield Check("all four stabilities >= 0.9, in all shuffles", is_sure.sum())
    yield Check("highest precision of a stable one", pooled["precision"].max())
    yield Check("highest cpe of a stable one", pooled["cpe"].max())


SECTIONS = {"irf-memory": memory, "irf-shuffled": shuffled}
