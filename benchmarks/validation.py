"""The rows and the section for scoring models, with intervals."""

import time
import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import aorsf
from benchmarks import coverage
from benchmarks.calls import Check, Peer, PythonCall, RCall, Row

_SCORE = """Score(list(a = matrix(data$a), b = matrix(data$b)), Hist(time, status) ~ 1, data,
    times = 5, metrics = c("auc", "brier"), null.model = FALSE, progress.bar = NULL)"""


def two_risks(n_rows: int) -> pd.DataFrame:
    data = coverage.survival(n_rows, np.random.default_rng(1))
    risks = {"a": coverage.risks(data.score)[5], "b": coverage.risks(data.x0)[5]}
    return data[["time", "status"]].assign(**risks)


def compare(data: pd.DataFrame, metrics: list[str] | None) -> aorsf.Comparison:
    return aorsf.compare(["a", "b"], data, "Surv(time, status)", pred_horizon=5, metrics=metrics)


def _row(n_rows: int) -> Row:
    ours = PythonCall(
        "aorsf",
        lambda data, _: compare(data, ["auc", "brier"]),
        lambda result, _: result.contrasts.value[0],
    )
    theirs = RCall("riskRegression", _SCORE, "result$AUC$contrasts$delta.AUC", "library(prodlim)")
    name, data = f"compare {n_rows:,} rows", partial(two_risks, n_rows)
    return Row(name, data, "difference in AUC", ours, [Peer(theirs, 10)])


def growth() -> Iterator[Check]:
    """Every metric, for two models."""
    compare(two_risks(1000), None)
    for n_rows in (10_000, 100_000, 1_000_000):
        data, start = two_risks(n_rows), time.perf_counter()
        compare(data, None)
        yield Check(f"{n_rows:,} rows, seconds", time.perf_counter() - start)
        tracemalloc.start()
        compare(data, None)
        yield Check(f"{n_rows:,} rows, MB", tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


ROWS = [_row(1000), _row(100_000)]
SECTIONS = {"validation": growth}
