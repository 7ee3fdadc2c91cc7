"""The records that describe a comparison, and how a call in Python or R is timed."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

BUDGET_SECONDS = 2.0


class Measurement(NamedTuple):
    seconds: float
    score: float | str


def median_seconds(run: Callable[[], Any]) -> tuple[float, Any]:
    """Warm `run` up, then repeat it until the budget is spent; also return its result."""
    result = run()
    times: list[float] = []
    while sum(times) < BUDGET_SECONDS:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


@dataclass(frozen=True)
class PythonCall:
    """Times `run(setup(data, threads), threads)`, then reports `score(result, data)`."""

    package: str
    run: Callable[[Any, int], Any]
    score: Callable[[Any, pd.DataFrame], float | str]
    setup: Callable[[pd.DataFrame, int], Any] = lambda data, threads: data

    @property
    def label(self) -> str:
        return self.package

    def installed(self) -> bool:
        return find_spec(self.package) is not None

    def measure(self, data: pd.DataFrame, threads: int) -> Measurement:
        prepared = self.setup(data, threads)
        seconds, result = median_seconds(lambda: self.run(prepared, threads))
        return Measurement(seconds, self.score(result, data))


@cache
def r_packages() -> list[str]:
    if shutil.which("Rscript") is None:
        return []
    listing = ["Rscript", "-e", "cat(.packages(all.available = TRUE))"]
    return subprocess.check_output(listing, text=True).split()


@dataclass(frozen=True)
class RCall:
    """R code, of which `run` is timed. It sees `data` and `threads`; `score` also sees `result`."""

    package: str
    run: str
    score: str
    setup: str = ""

    @property
    def label(self) -> str:
        return f"R {self.package}"

    def installed(self) -> bool:
        return {self.package, "jsonlite", "survival"} <= set(r_packages())

    def measure(self, data: pd.DataFrame, threads: int) -> Measurement:
        factors = {
            name: {"levels": list(map(str, column.cat.categories)), "ordered": column.cat.ordered}
            for name, column in data.select_dtypes("category").items()
        }
        job = asdict(self) | {"factors": factors, "threads": threads, "budget": BUDGET_SECONDS}
        # A threaded BLAS would give the peer more threads than it was asked to use.
        limits = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        with tempfile.TemporaryDirectory() as folder:
            data.to_csv(Path(folder, "data.csv"), index=False)
            Path(folder, "job.json").write_text(json.dumps(job))
            command = ["Rscript", str(Path(__file__).with_name("peer.R"))]
            subprocess.check_output(command, cwd=folder, env=os.environ | limits)
            return Measurement(**json.loads(Path(folder, "measurement.json").read_text()))


class Peer(NamedTuple):
    call: PythonCall | RCall
    target: float
    """The least acceptable ratio of the peer's time to ours."""


class Row(NamedTuple):
    name: str
    data: Callable[[], pd.DataFrame]
    score_name: str
    ours: PythonCall
    peers: list[Peer]
    group: str = ""
    """The rows of a group are also summarised, by the geometric mean of their ratios."""


class Check(NamedTuple):
    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None
