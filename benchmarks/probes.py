"""Measurements that need a fresh process. Each imports for itself, so nothing is preloaded."""

import json
import sys
from importlib import import_module
from time import perf_counter


def import_cost() -> tuple[float, dict[str, bool]]:
    start = perf_counter()
    import_module("aorsf")
    seconds = perf_counter() - start
    return seconds, {name: name in sys.modules for name in ("lifelines", "matplotlib", "sklearn")}


def import_compilations() -> int:
    from numba.core.event import install_recorder

    with install_recorder("numba:compile") as recorder:
        import_module("aorsf")
    return sum(event.is_start for _, event in recorder.buffer)


def first_fit() -> tuple[float, int]:
    from numba.core.event import install_recorder

    from benchmarks.oblique import PBC

    data = PBC.data()
    with install_recorder("numba:compile") as recorder:
        start = perf_counter()
        PBC.fit(data, threads=0)
        seconds = perf_counter() - start
    return seconds, sum(event.is_start for _, event in recorder.buffer)


def five_models() -> float:
    import aorsf

    data, formula = aorsf.penguins, "species ~ ."
    start = perf_counter()
    fit = aorsf.orsf(aorsf.pbc_orsf, "Surv(time, status) ~ . - id")
    fit.orsf_vi_permute(), fit.orsf_pd_oob({"bili": [1, 5]}), fit.orsf_tune()
    for model in (aorsf.random_forest, aorsf.rpart, aorsf.gbm):
        model(data, formula).predict(data)
    aorsf.irf(data, "sex ~ .", n_iter=2, n_bootstrap=2)
    return perf_counter() - start


def peak_bytes() -> int:
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def genomics() -> tuple[float, int]:
    from benchmarks.iterative import and_of_three, fit

    data = and_of_three(7_000, 300)
    # Noise in the labels keeps the trees deep, as on real data.
    data["y"] ^= data.index % 10 == 0
    start = perf_counter()
    fit(data, threads=2, n_bootstrap=20)
    return perf_counter() - start, peak_bytes()


def million_rows() -> tuple[float, int]:
    from benchmarks.oblique import simulated

    forest = simulated("survival", 1_000_000, n_tree=100)
    data = forest.data()
    start = perf_counter()
    forest.fit(data, threads=2)
    return perf_counter() - start, peak_bytes()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
