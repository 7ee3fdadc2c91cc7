"""How often a causal forest's intervals for averages hold, and how often its tests reject.

Under a constant effect a test should reject 5% of the time; under a slanted one, that is its power.
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import aorsf
from benchmarks.causal.settings import FORMULAS, HORIZON, OUTCOMES, draw


def averages(fit: Any, population: pd.DataFrame, effects: np.ndarray) -> Iterator[tuple[str, bool]]:
    found = {
        "all": (fit.average_treatment_effect(), effects.mean()),
        "treated": (fit.average_treatment_effect("treated"), effects[population.w == 1].mean()),
        "subgroup": (
            fit.average_treatment_effect(by=fit.training.frame().X2 > 0)[1:],
            effects[population.X2 > 0].mean(),
        ),
        "projection": (
            fit.best_linear_projection("~ X2")[1:],
            np.polyfit(population.X2, effects, 1)[0],
        ),
    }
    top = np.argsort(population.X2.to_numpy())
    gains = effects[top].cumsum() / np.arange(1, len(top) + 1) - effects.mean()
    found["AUTOC"] = (
        fit.rank_average_treatment_effect(-fit.training.frame().X2).estimates,
        gains.mean(),
    )
    for name, (table, truth) in found.items():
        yield f"covers {name}", table.conf_low.item() <= truth <= table.conf_high.item()


def tests(fit: Any) -> Iterator[tuple[str, bool]]:
    yield "calibration rejects", fit.test_calibration().p_value.iloc[1] < 0.05
    yield "ranking rejects", fit.rank_average_treatment_effect().estimates.p_value.item() < 0.05
    yield "sequential rejects", fit.test_heterogeneity().p_value.item() < 0.05


def simulate(outcome: str, shape: str, options: argparse.Namespace) -> pd.Series:
    rng, found = np.random.default_rng(options.seed), []
    population, effects = draw(outcome, shape, 200_000, rng)
    given = {"n_tree": options.trees, "verbose_progress": False}
    given |= {"horizon": HORIZON} if outcome == "survival" else {}
    for seed in range(options.samples):
        data = draw(outcome, shape, options.rows, rng)[0]
        fit = aorsf.causal_forest(data, FORMULAS[outcome], "w", seed=seed, **given)
        is_tests = options.what == "tests"
        found.append(dict(tests(fit) if is_tests else averages(fit, population, effects)))
    return 100 * pd.DataFrame(found).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["averages", "tests"])
    parser.add_argument("--shapes", nargs="+", default=["constant", "slanted"])
    for name, default in (("samples", 200), ("rows", 1000), ("trees", 200), ("seed", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    table = {(o, s): simulate(o, s, options) for s in options.shapes for o in OUTCOMES}
    print(pd.DataFrame(table).round(1).to_string())


if __name__ == "__main__":
    main()
