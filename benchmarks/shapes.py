"""Time every public call on awkward shapes: `python -m benchmarks.shapes [REGEX]`.

Each time is also set against the same call on the plain shape of that outcome, scaled up in
line with the number of cells. The calls furthest above that line are listed first.
"""

import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.boosting import LIGHTGBM, as_numbers
from benchmarks.calls import RCall
from benchmarks.every_call import N_TREE, Case, every_call
from benchmarks.simulate import FORMULAS, Outcome, simulate

N_ROWS, N_COLUMNS = 5_000, 30


class Shape(NamedTuple):
    outcome: Outcome
    change: Callable[[pd.DataFrame], pd.DataFrame] = lambda data: data
    n_rows: int = N_ROWS
    n_columns: int = N_COLUMNS
    mtry: int | None = None
    is_weighted: bool = False

    def data(self) -> pd.DataFrame:
        return self.change(simulate(self.outcome, self.n_rows, self.n_columns))

    def weights(self) -> np.ndarray | None:
        return np.random.default_rng(1).uniform(0.1, 3, self.n_rows) if self.is_weighted else None


def _levels(values: pd.Series, count: int) -> pd.Series:
    return pd.qcut(values, count, labels=[f"k{k}" for k in range(count)]).cat.as_unordered()


def _jittered(data: pd.DataFrame) -> pd.DataFrame:
    return data.assign(time=data["time"] + np.random.default_rng(1).random(len(data)))


SHAPES = {
    "survival": Shape("survival"),
    "binary": Shape("binary"),
    "regression": Shape("regression"),
    "100 rows": Shape("survival", n_rows=100),
    "100,000 rows": Shape("survival", n_rows=100_000),
    "200 x 20,000": Shape("binary", n_rows=200, n_columns=20_000),
    "10 classes": Shape("binary", lambda d: d.assign(y=_levels(d["x1"] + d["x9"] * d["x10"], 10))),
    "200 levels": Shape("regression", lambda d: d.assign(x4=_levels(d["x4"], 200))),
    "binary columns": Shape("survival", lambda d: d.assign(**(d.filter(like="x") > 1) * 1)),
    "2% events": Shape("survival", lambda d: d.assign(status=d["status"] * (d.index % 25 == 0))),
    "ten times": Shape("survival", lambda d: d.assign(time=d["time"] // 61 + 1)),
    "distinct times": Shape("survival", _jittered),
    "weights": Shape("survival", is_weighted=True),
    "mtry 50": Shape("survival", n_columns=100, mtry=50),
}


def seconds(call: Callable[[], Any]) -> float:
    """The median of the runs after the first, within 0.2 s. A long first run stands alone."""
    times: list[float] = []
    while not times or (times[0] < 3 and (len(times) < 2 or sum(times[1:]) < 0.2)):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def _lightgbm(shape: Shape, data: pd.DataFrame) -> Any:
    import lightgbm

    y, n_classes = as_numbers(data["y"]), data["y"].nunique()
    objective = {"objective": "l2" if shape.outcome == "regression" else "binary"}
    if shape.outcome == "binary" and n_classes > 2:
        objective = {"objective": "multiclass", "num_class": n_classes}
    rows = lightgbm.Dataset(data.drop(columns="y"), y)
    return lightgbm.train(LIGHTGBM | objective | {"num_threads": 1}, rows, 100)


def peer_seconds(shape: Shape) -> dict[str, float]:
    """R is left out of the largest two shapes, and ranger of survival, to keep the run short."""
    data, formula, times = shape.data(), FORMULAS[shape.outcome], {}
    setup = f"weights <- {'runif(nrow(data), 0.1, 3)' if shape.is_weighted else 'NULL'}"
    settings = f"n_tree = {N_TREE}, mtry = {shape.mtry or 'NULL'}, weights = weights, n_thread = 1"
    r_calls = [RCall("aorsf", f"orsf(data, {formula}, {settings})", "0", setup)]
    if shape.outcome != "survival":
        mtry = N_COLUMNS // 3 if shape.outcome == "regression" else "NULL"
        settings = f"num.trees = {N_TREE}, mtry = {mtry}, num.threads = 1"
        r_calls.append(RCall("ranger", f"ranger({formula}, data, {settings})", "0"))
        if find_spec("lightgbm"):
            times["peer: LightGBM"] = seconds(lambda: _lightgbm(shape, data))
    for call in r_calls:
        if shape.n_rows <= N_ROWS and shape.n_columns <= 100 and call.installed():
            times[f"peer: {call.label}"] = call.measure(data, 1).seconds
    return times


def main() -> None:
    pattern, measured = "".join(sys.argv[1:2]), {}
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            if name in FORMULAS or re.search(pattern, name):
                print(name, file=sys.stderr)
                path = Path(folder, "fit.aorsf")
                case = Case(shape.data(), FORMULAS[shape.outcome], shape.weights(), shape.mtry)
                measured[name] = {call: seconds(run) for call, run in every_call(case, path)}
                measured[name] |= peer_seconds(shape)
    table = pd.DataFrame(measured).sort_index(
        key=lambda names: names.str.startswith("peer"), kind="stable"
    )
    cells = (table * 1e3).map(lambda ms: "" if np.isnan(ms) else f"{ms:,.{int(ms < 10)}f}")
    print(tabulate(cells, "keys", "github", disable_numparse=True), end="\n\n")
    gaps = {}
    for name in table:
        shape = SHAPES[name]
        scale = max(shape.n_rows * shape.n_columns / (N_ROWS * N_COLUMNS), 1)
        gaps[name] = (table[name] / table[shape.outcome] / scale).filter(regex="^(?!peer)")
    worst = pd.concat(gaps).nlargest(15).rename("over linear").round(1)
    print(
        tabulate(worst.reset_index(), ["shape", "call", "over linear"], "github", showindex=False)
    )


if __name__ == "__main__":
    main()
