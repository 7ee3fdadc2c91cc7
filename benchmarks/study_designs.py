"""Competing risks against randomForestSRC, and what each design costs over an ordinary fit."""

import io
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import aorsf
from benchmarks.calls import Check, Peer, PythonCall, RCall, Row, median_seconds, r_packages
from benchmarks.oblique import SEED
from benchmarks.simulate import simulate

COMPETING = "Surv(time, status, censored=0) ~ ."
MGUS2 = """
rows <- na.omit(with(survival::mgus2, data.frame(
  time = ifelse(pstat == 1, ptime, futime), status = ifelse(pstat == 1, 1, 2 * death),
  age, sex, hgb, creat, mspike
)))
write.csv(rows, row.names = FALSE)
"""


def mgus2() -> pd.DataFrame:
    """Progression (1) or death (2), from R's survival package."""
    text = subprocess.check_output(["Rscript", "-e", MGUS2], text=True)
    return pd.read_csv(io.StringIO(text), dtype={"sex": "category"})


def two_causes(n_rows: int) -> pd.DataFrame:
    data = simulate("survival", n_rows)
    is_second = data["x8"] + np.random.default_rng(SEED).logistic(size=n_rows) > 0
    return data.assign(status=data["status"] * (1 + is_second))


def competing_row(name: str, data: Any, n_tree: int) -> Row:
    """Both sides score their out-of-bag mortality for the first cause, by the same concordance."""

    def fit(data: pd.DataFrame, threads: int) -> Any:
        settings = {"n_tree": n_tree, "n_thread": threads, "oobag_pred_type": "mort"}
        return aorsf.orsf(data, COMPETING, tree_seeds=SEED, **settings)

    theirs = RCall(
        "randomForestSRC",
        setup="options(rf.cores = threads, mc.cores = threads)",
        run=f"rfsrc(Surv(time, status) ~ ., data, ntree = {n_tree}, seed = -{SEED})",
        score="survival::concordance(Surv(ifelse(data$status == 2, 1e9, data$time), "
        "data$status == 1) ~ result$predicted.oob[, 1], reverse = TRUE)$concordance",
    )
    ours = PythonCall("aorsf", fit, lambda fit, _: fit.eval_oobag.stat_values[-1, 0])
    return Row(f"competing risks {name}", data, "OOB C", ours, [Peer(theirs, 5)])


ROWS = [competing_row("5,000 x 30, 100 trees", partial(two_causes, 5_000), 100)]
if "survival" in r_packages():
    ROWS.insert(0, competing_row("mgus2", mgus2, 500))


def design_costs() -> Iterator[Check]:
    for n_rows, n_tree in ((500, 500), (20_000, 20)):
        data = simulate("survival", n_rows)
        late = data.assign(start=np.floor(data["time"] * np.linspace(0, 0.9, n_rows)))
        alone = {"groups": np.arange(n_rows)}
        designs = {
            "groups": (data, "Surv(time, status) ~ .", {"groups": np.arange(n_rows) // 4}),
            "delayed entry": (late, "Surv(start, time, status) ~ .", alone),
            "competing risks": (two_causes(n_rows), COMPETING, {}),
        }
        fit = partial(aorsf.orsf, n_tree=n_tree, n_thread=1, tree_seeds=SEED)
        ordinary, _ = median_seconds(partial(fit, data, "Surv(time, status) ~ ."))
        for name, (rows, formula, options) in designs.items():
            seconds, _ = median_seconds(partial(fit, rows, formula, **options))
            yield Check(f"{name}, {n_rows:,} rows: over an ordinary fit", seconds / ordinary, 2)
