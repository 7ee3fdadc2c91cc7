"""`na_action="route"` against imputation, and against LightGBM's handling of missing values.

Run `python -m benchmarks.missing`. It needs lightgbm, which has no survival model.
"""

import argparse
from typing import get_args

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import r2_score, roc_auc_score

import aorsf
from benchmarks.factors import N_COLUMNS, SCORES, split
from benchmarks.simulate import FORMULAS, Outcome, simulate

HOLED = [f"x{j + 1}" for j in range(7)]  # All that have an effect.
GAPS = ("random", "by value", "by outcome")


def with_gaps(data: pd.DataFrame, gaps: str, seed: int) -> pd.DataFrame:
    """Hide about 30% of each column: at random, where it is high, or where the outcome is."""
    rng, chances = np.random.default_rng(seed), np.full((len(data), len(HOLED)), 0.3)
    if gaps == "by value":
        chances = expit(3 * data[HOLED].to_numpy() - 1.8)
    elif gaps == "by outcome":
        outcome = (-data["time"] if "time" in data else data["y"]).rank(pct=True).to_numpy()
        chances[:, :2] = 0.6 * outcome[:, None]
    return data.assign(**data[HOLED].mask(rng.random(chances.shape) < chances))


def boosted_score(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> float:
    """The number of rounds is chosen by five-fold cross-validation."""
    is_binary = isinstance(train["y"].dtype, pd.CategoricalDtype)
    y, truth = (rows["y"].cat.codes if is_binary else rows["y"] for rows in (train, test))
    settings = {"objective": "binary" if is_binary else "l2", "learning_rate": 0.05}
    settings |= {"num_leaves": 8, "num_threads": 1, "verbose": -1, "seed": seed}
    rows, stop = (
        lightgbm.Dataset(train.drop(columns="y"), y),
        lightgbm.early_stopping(30, verbose=False),
    )
    losses = lightgbm.cv(settings, rows, 1000, stratified=False, callbacks=[stop])
    model = lightgbm.train(settings, rows, len(next(iter(losses.values()))))
    return (roc_auc_score if is_binary else r2_score)(truth, model.predict(test.drop(columns="y")))


def score(
    learner: str, outcome: Outcome, data: pd.DataFrame, na_action: str, n_rows: int, seed: int
) -> float:
    train, test = split(data, n_rows, seed)
    if learner == "LightGBM":
        fills = train[HOLED].mean() if na_action == "impute_meanmode" else {}
        return 100 * boosted_score(train.fillna(fills), test.fillna(fills), seed)
    seeds = {"tree_seeds" if learner == "orsf" else "seed": seed}
    fit = getattr(aorsf, learner)(
        train, FORMULAS[outcome], na_action=na_action, n_thread=1, **seeds
    )
    return 100 * fit.evaluate(test, metrics=SCORES[outcome]).value[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=1000)
    options, results = parser.parse_args(), []
    for outcome in get_args(Outcome):
        data = simulate(outcome, 50_000, N_COLUMNS)
        for learner in ("orsf", "random_forest", "LightGBM")[: 2 + (outcome != "survival")]:
            for seed in range(options.seeds):
                complete = score(learner, outcome, data, "fail", options.rows, seed)
                for gaps in GAPS:
                    routed, imputed = (
                        score(
                            learner, outcome, with_gaps(data, gaps, seed), one, options.rows, seed
                        )
                        for one in ("route", "impute_meanmode")
                    )
                    figures = complete, routed, routed - imputed, complete - routed
                    results.append((gaps, outcome, learner, *figures))
    keys = ["gaps", "outcome", "learner"]
    table = pd.DataFrame(results, columns=[*keys, "complete", "routed", "over imputing", "loss"])
    groups = table.groupby(keys)
    means = groups.mean().assign(**{"SE over imputing": groups["over imputing"].sem()})
    print("Points of C, AUC or R squared on new rows. The loss is from the complete data's score.")
    print(means.round(2).reset_index().to_markdown(index=False))


if __name__ == "__main__":
    main()
