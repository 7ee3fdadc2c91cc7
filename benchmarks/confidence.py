"""How often the intervals for what a model says hold, and how `orsf_vi_drop` tests.

Each sample has 400 rows. x0, x1 and x2 act on the outcome; x3 is only correlated with x0, at 0.8;
x4 and x5 are noise. "own" is the mean of a number over the samples, which its interval is for.
"truth" is the same number from the true model, which a biased forest can miss.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import aorsf
from benchmarks.simulate import FORMULAS, Outcome

N_ROWS, HORIZON, GRID = 400, 5, [-1.0, -0.3, 0.4, 1.0]
NAMES = [f"x{j}" for j in range(6)]
QUIET = {"verbose_progress": False}
MODELS: dict[str, Callable[..., Any]] = {
    "orsf": lambda data, formula, seed: aorsf.orsf(
        data, formula, n_tree=200, tree_seeds=seed, **QUIET
    ),
    "random_forest": lambda data, formula, seed: aorsf.random_forest(
        data, formula, ntree=200, seed=seed, **QUIET
    ),
    "gbm": lambda data, formula, seed: aorsf.gbm(
        data, formula, interaction_depth=2, seed=seed, **QUIET
    ),
    "rpart": lambda data, formula, seed: aorsf.rpart(data, formula, xval=0, **QUIET),
}


def predictors(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    x = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=NAMES)
    return x.assign(x3=0.8 * x.x0 + 0.6 * x.x3)


def signal(x: pd.DataFrame) -> np.ndarray:
    return (0.9 * x.x0 - 0.7 * np.sin(1.5 * x.x1) + 0.35 * x.x2).to_numpy()


def true_value(outcome: Outcome, x: pd.DataFrame) -> np.ndarray:
    if outcome == "survival":
        return -np.expm1(-HORIZON / 10 * np.exp(signal(x)))
    return expit(1.5 * signal(x)) if outcome == "binary" else signal(x)


def draw(outcome: Outcome, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    x = predictors(n_rows, rng)
    if outcome == "survival":
        waits = rng.exponential([np.full(n_rows, 14.0), 10 * np.exp(-signal(x))])
        return x.assign(time=waits.min(axis=0), status=waits.argmin(axis=0))
    if outcome == "binary":
        return x.assign(y=rng.random(n_rows) < true_value(outcome, x))
    return x.assign(y=signal(x) + rng.normal(size=n_rows) * np.exp(x.x2 / 3))


def tables(fit: Any, points: pd.DataFrame, verbs: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    at: dict[str, Any] = {"pred_horizon": HORIZON} if fit.tree_type == "survival" else {}
    kind = {"survival": "risk", "classification": "prob", "regression": "mean"}[fit.tree_type]
    level, grid = {"conf_level": 0.95}, {"x0": GRID}
    dependence = fit.orsf_pd_oob if fit.is_bagged else fit.orsf_pd_inb
    calls = {
        "predict": lambda: fit.predict(points, pred_type=kind, pred_simplify=True, **at, **level),
        "time": lambda: fit.predict(points, pred_type="time", **at, **level),
        "median": lambda: fit.predict(points[signal(points) > 0], pred_type="median", **level),
        "pd": lambda: dependence(grid, boundary_checks=False, **at, **level).tail(len(GRID)),
        "permute": lambda: fit.orsf_vi_permute(**level).sort_index(),
        "shuffle": lambda: fit.orsf_vi_permute(metric=metric, **at, **level).sort_index(),
        "drop": lambda: fit.orsf_vi_drop().sort_index(),
        "vs": lambda: fit.orsf_vs(2, **level),
    }
    metric = "r_squared" if fit.tree_type == "regression" else "brier"
    for verb in (verb for verb in verbs if at or verb not in ("time", "median")):
        yield verb, calls[verb]().rename(columns={"mean": "value", "stat_value_cv": "value"})


def coverage(found: list[pd.DataFrame], target: np.ndarray) -> float:
    return 100 * np.mean([(one.conf_low <= target) & ~(target > one.conf_high) for one in found])


def intervals(outcome: Outcome, options: argparse.Namespace) -> dict[str, float]:
    rng, found = np.random.default_rng(options.seed), dict[str, list[pd.DataFrame]]()
    points, population = predictors(40, rng), predictors(100_000, rng)
    truths = {
        "predict": true_value(outcome, points),
        "pd": np.array([true_value(outcome, population.assign(x0=at)).mean() for at in GRID]),
    }
    for seed in range(options.samples):
        fit = MODELS[options.model](draw(outcome, N_ROWS, rng), FORMULAS[outcome], seed)
        for verb, table in tables(fit, points, options.verbs):
            found.setdefault(verb, []).append(table)
    result = {}
    for verb, all_ in found.items():
        result[f"{verb}: own"] = coverage(all_, np.nanmean([one.value for one in all_], axis=0))
        if verb in truths:
            result[f"{verb}: truth"] = coverage(all_, truths[verb])
        if verb == "drop":
            rejected = 100 * np.mean([one.p_value < 0.05 for one in all_], axis=0)
            result |= {f"drop rejects {n}": share for n, share in zip(NAMES, rejected, strict=True)}
    return result


def prediction_intervals(options: argparse.Namespace) -> pd.DataFrame:
    """The noise grows with x2, so its thirds show whether the intervals follow."""
    rng, found = np.random.default_rng(options.seed), []
    for name, fitter in MODELS.items():
        for seed in range(options.samples):
            fit, new = (
                fitter(draw("regression", N_ROWS, rng), "y ~ .", seed),
                draw("regression", 900, rng),
            )
            for level in (0.5, 0.9, 0.95):
                bounds = fit.predict(new, pred_type="mean", pred_level=level)
                holds = 100 * new.y.between(bounds.pred_low, bounds.pred_high)
                thirds = holds.groupby(pd.qcut(new.x2, 3, ["quiet", "middle", "noisy"])).mean()
                found.append({"model": name, "level": level, "all": holds.mean(), **thirds})
    return pd.DataFrame(found).groupby(["model", "level"]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = ["predict", "time", "median", "pd", "permute", "shuffle", "drop", "vs"]
    parser.add_argument("verbs", nargs="+", choices=[*verbs, "pred_level"])
    parser.add_argument("--model", choices=MODELS, default="orsf")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    if "pred_level" in options.verbs:
        options.verbs.remove("pred_level")
        print(prediction_intervals(options).round(1).to_string())
    outcomes = [one for one in FORMULAS if one != "survival" or options.model != "rpart"]
    if options.verbs:
        print(pd.DataFrame({one: intervals(one, options) for one in outcomes}).round(1).to_string())


if __name__ == "__main__":
    main()
