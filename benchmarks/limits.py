"""The limits that need no peer: start-up, memory and growth."""

import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import aorsf
from benchmarks.calls import Check, median_seconds
from benchmarks.oblique import PBC, Forest, simulated
from benchmarks.simulate import FORMULAS, simulate
from benchmarks.study_designs import design_costs, time_varying


def in_new_process(probe: str, **environment: str) -> Any:
    command = [sys.executable, "-m", "benchmarks.probes", probe]
    root = Path(__file__).parent.parent
    printed = subprocess.check_output(command, cwd=root, env=os.environ | environment, text=True)
    return json.loads(printed.splitlines()[-1])


def startup() -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as empty_cache:
        probe = partial(in_new_process, NUMBA_CACHE_DIR=empty_cache)
        seconds, loaded = probe("import_cost")
        yield Check("import, s", seconds)
        for module, is_loaded in loaded.items():
            yield Check(f"import loads {module}", is_loaded, at_most=0)
        yield Check("functions compiled by import", probe("import_compilations"), at_most=0)
        seconds, _ = probe("first_fit")
        yield Check("first fit, empty cache, s", seconds, at_most=3.5)
        seconds, compilations = probe("first_fit")
        yield Check("first fit of a second process, s", seconds)
        yield Check("functions compiled by a second process", compilations, at_most=0)
    with tempfile.TemporaryDirectory() as empty_cache:
        seconds = in_new_process("five_models", NUMBA_CACHE_DIR=empty_cache)
        yield Check("all five models, empty cache, s", seconds, at_most=15)


def memory() -> Iterator[Check]:
    seconds, peak_bytes = in_new_process("million_rows")
    name = "survival 1,000,000 x 30, 100 trees"
    yield Check(f"{name}: s", seconds)
    yield Check(f"{name}: peak resident GB", peak_bytes / 1e9, at_most=2.5)


def fit_seconds(forest: Forest, threads: int) -> float:
    return median_seconds(partial(forest.fit, forest.data(), threads))[0]


def fit_bytes(forest: Forest) -> int:
    """The peak that a warm fit allocates, numba's arrays included.

    Resident size would not do: at 5,000 rows it is nearly all the interpreter's.
    """
    data = forest.data()
    tracemalloc.start()
    forest.fit(data, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def growth() -> Iterator[Check]:
    for outcome in FORMULAS:
        forests = {n: simulated(outcome, n, n_tree=20) for n in (5_000, 50_000, 500_000)}
        seconds = {n: fit_seconds(forest, 1) for n, forest in forests.items()}
        peak = {n: fit_bytes(forest) for n, forest in forests.items()}
        for few, many in pairwise(forests):
            name = f"{outcome}, {many:,} over {few:,} rows, 20 trees"
            yield Check(f"{name}: time", seconds[many] / seconds[few], at_most=16)
            yield Check(f"{name}: peak memory", peak[many] / peak[few], at_most=11)
        for n in (5_000, 50_000):
            forest = simulated(outcome, n, n_tree=100)
            speed_up = fit_seconds(forest, 1) / fit_seconds(forest, 2)
            name = f"{outcome}, {n:,} rows, 100 trees: two-thread speed-up"
            yield Check(name, speed_up, at_least=1.8)


def wide() -> Iterator[Check]:
    data = simulate("survival", 200, 20_000)
    fit = partial(aorsf.orsf, data, FORMULAS["survival"], n_tree=20, tree_seeds=1)
    with tempfile.TemporaryDirectory() as folder:
        path, forest = Path(folder, "wide.aorsf"), fit()
        calls = {
            "orsf": (fit, 55),
            "orsf_update": (partial(forest.orsf_update, "~ . - x9"), 196),
            "save": (partial(forest.save, path), 292),
            "load": (partial(aorsf.load, path), None),
        }
        for name, (call, target) in calls.items():
            yield Check(f"200 x 20,000, {name}: ms", 1e3 * median_seconds(call)[0], at_most=target)


def refits() -> Iterator[Check]:
    calls: dict[str, Callable[[Any], Any]] = {
        "orsf_vs": lambda fit: fit.orsf_vs(),
        "orsf_tune": lambda fit: fit.orsf_tune(),
        "cross_validate": lambda fit: aorsf.cross_validate(fit, n_thread=fit.workers.count),
        "an interval": lambda fit: fit.predict(PBC.data().head(), conf_level=0.95),
    }
    for name, call in calls.items():
        one, two = (median_seconds(partial(call, PBC.fit(PBC.data(), n)))[0] for n in (1, 2))
        yield Check(f"pbc_orsf, {name}: ms on one thread", 1e3 * one)
        yield Check(f"pbc_orsf, {name}: two-thread speed-up", one / two)


def interpretation() -> Iterator[Check]:
    calls: dict[str, Callable[[Any], Any]] = {
        "permute": lambda fit: fit.orsf_vi_permute(),
        "negate": lambda fit: fit.orsf_vi_negate(),
        "pd_oob, 5 x 5": lambda fit: fit.orsf_pd_oob(["x1", "x2"]),
        "ice_oob": lambda fit: fit.orsf_ice_oob("x1"),
        "summarize_uni, 5": lambda fit: fit.orsf_summarize_uni(5),
        "vint, 4": lambda fit: fit.orsf_vint(["x1", "x2", "x5", "x6"]),
        "vs, by 10": lambda fit: fit.orsf_vs(10, 10, cv_folds=0),
    }
    forests = [simulated("survival", n, n_tree=20) for n in (5_000, 50_000)]
    few, many = (forest.fit(forest.data(), 1) for forest in forests)
    for name, call in calls.items():
        ratio = median_seconds(partial(call, many))[0] / median_seconds(partial(call, few))[0]
        yield Check(f"{name}: time at 50,000 over 5,000 survival rows", ratio, at_most=18)


# Memory runs before growth, because on Linux a child's peak starts from its parent's.
SECTIONS: dict[str, Callable[[], Iterator[Check]]] = {
    "startup": startup,
    "memory": memory,
    "growth": growth,
    "wide": wide,
    "refits": refits,
    "pbcseq": time_varying,
    "designs": design_costs,
    "interpretation": interpretation,
}
