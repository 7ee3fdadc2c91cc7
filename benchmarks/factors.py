"""What a factor of many levels costs `orsf`, in accuracy and in memory.

Run `python -m benchmarks.factors`. With `--memory`, which needs Linux or macOS, it instead fits
100,000 rows with a factor of 10,000 levels.
"""

import argparse
import sys
from typing import get_args

import numpy as np
import pandas as pd

import aorsf
from benchmarks.simulate import FORMULAS, Outcome, simulate

SCORES = {"survival": "harrell_c", "binary": "auc", "regression": "r_squared"}
KINDS = ("anova", "negate", "permute")
N_TEST, N_COLUMNS = 5000, 10  # Seven of the columns have an effect.


def random_factor(n_levels: int, n_rows: int, seed: int) -> pd.Categorical:
    codes = np.random.default_rng(seed).integers(n_levels, size=n_rows)
    return pd.Categorical.from_codes(codes, [f"level{code}" for code in range(n_levels)])


def split(data: pd.DataFrame, n_rows: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    shuffled = data.sample(n_rows + N_TEST, random_state=seed)
    return shuffled[:n_rows], shuffled[n_rows:]


def noise_factor(outcome: Outcome, n_rows: int, seed: int) -> dict[str, float]:
    """Against the fit without the factor, and the fit with a number that is noise in its place."""
    data = simulate(outcome, 50_000, N_COLUMNS)
    extras = {
        "without": {},
        "number": {"g": np.random.default_rng(seed).normal(size=len(data))},
        "factor": {"g": random_factor(60, len(data), seed)},
    }
    scores = {}
    for name, extra in extras.items():
        train, test = split(data.assign(**extra), n_rows, seed)
        fit = aorsf.orsf(train, FORMULAS[outcome], tree_seeds=seed, n_thread=1)
        scores[name] = 100 * fit.evaluate(test, metrics=SCORES[outcome]).value[0]
    costs = {f"cost of {name}": scores["without"] - scores[name] for name in ("number", "factor")}
    ranks = {f"rank, {kind}": fit.orsf_vi(importance=kind).index.get_loc("g") + 1 for kind in KINDS}
    return {"score": scores["without"]} | costs | ranks


def peak_memory(effect: float) -> None:
    import resource

    data = simulate("regression", 100_000, N_COLUMNS)
    data["g"] = random_factor(10_000, len(data), 0)
    data["y"] += effect * np.random.default_rng(1).normal(size=10_000)[data["g"].cat.codes]
    fit = aorsf.orsf(data, "y ~ .", tree_seeds=1, n_thread=1, verbose_progress=False)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    trees = sum(array.nbytes for array in fit.trees.as_dict().values()) / 1e9
    score = fit.eval_oobag.stat_values[-1, 0]
    print(f"Peak {peak:.2f} GB, trees {trees:.2f} GB, out-of-bag R squared {score:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--memory", type=float, metavar="SD", help="of the levels' effects")
    options = parser.parse_args()
    if options.memory is not None:
        peak_memory(options.memory)
        return
    results = {
        (outcome, n_rows, seed): noise_factor(outcome, n_rows, seed)
        for outcome in get_args(Outcome)
        for n_rows in (300, 2000)
        for seed in range(options.seeds)
    }
    print(f"Points of C, AUC or R squared on new rows; ranks among {N_COLUMNS + 1} variables.")
    print(pd.DataFrame(results).T.groupby(level=[0, 1], sort=False).mean().round(2).to_markdown())


if __name__ == "__main__":
    main()
