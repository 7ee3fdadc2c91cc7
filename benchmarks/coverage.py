"""How often the intervals of `evaluate`, `compare` and `cross_validate` hold the truth.

"new" scores two fixed models on fresh samples; the truth is their score on a million rows.
"oob" and "cv" fit two forests to each sample, and score them out of bag or by cross-validation;
the truth is those fits' score on 50,000 new rows.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import aorsf

N_ROWS, HORIZONS = 500, [3, 5]
PREDICTORS = [f"x{j}" for j in range(6)]


def predictors(n_rows: int, rng: np.random.Generator, per_subject: int = 1) -> pd.DataFrame:
    """A subject's rows share half of the variance of each predictor, and a hidden one."""
    subject = np.arange(n_rows) // per_subject
    x = (rng.normal(size=(n_rows, 7)) + rng.normal(size=(n_rows, 7))[subject]) / 2**0.5
    data = pd.DataFrame(x[:, :6], columns=PREDICTORS).assign(id=subject)
    return data.assign(score=0.7 * x[:, 0] - 0.5 * x[:, 1] + 0.3 * x[:, 2] + 0.3 * x[:, 6])


def survival(
    n_rows: int, rng: np.random.Generator, n_causes: int = 1, per_subject: int = 1
) -> pd.DataFrame:
    data = predictors(n_rows, rng, per_subject)
    means = [np.full(n_rows, 14.0), 10 * np.exp(-data.score), 20 * np.exp(data.x1 / 2)]
    waits = rng.exponential(means[: n_causes + 1])
    weight = rng.uniform(0.5, 2, n_rows)
    return data.assign(time=waits.min(axis=0), status=waits.argmin(axis=0), weight=weight)


def delayed(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    data = survival(3 * n_rows, rng).assign(entry=rng.uniform(-3, 3, 3 * n_rows).clip(0))
    return data[data.time > data.entry].head(n_rows)


def binary(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    data = predictors(n_rows, rng)
    return data.assign(y=rng.random(n_rows) < expit(1.3 * data.score - 0.8))


def three_classes(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    data = predictors(n_rows, rng)
    utility = np.outer(data.score, [-1, 0, 1]) + rng.gumbel(size=(n_rows, 3))
    return data.assign(y=pd.Categorical(utility.argmax(axis=1)))


def numbers(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    data = predictors(n_rows, rng)
    return data.assign(y=10 + data.score + rng.normal(size=n_rows) * np.exp(data.x3 / 4))


def risks(score: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({t: -np.expm1(-t / 10 * np.exp(score)) for t in HORIZONS})


class Design(NamedTuple):
    draw: Callable[[int, np.random.Generator], pd.DataFrame]
    outcome: str
    predict: Callable[[Any], Any]  # From a score.
    options: dict[str, Any]


_AT = {"pred_horizon": HORIZONS}
DESIGNS = {
    "survival": Design(survival, "Surv(time, status)", risks, _AT),
    "competing": Design(
        lambda n, rng: survival(n, rng, 2), "Surv(time, status, censored=0)", risks, _AT
    ),
    "delayed": Design(delayed, "Surv(entry, time, status)", risks, _AT),
    "weights, groups": Design(
        lambda n, rng: survival(n, rng, per_subject=3),
        "Surv(time, status)",
        risks,
        _AT | {"weights": "weight", "groups": "id"},
    ),
    "binary": Design(binary, "y", lambda score: expit(1.3 * score - 0.8), {}),
    "3 classes": Design(
        three_classes, "y", lambda score: softmax(np.outer(score, [-1, 0, 1]), axis=1), {}
    ),
    "numbers": Design(numbers, "y", lambda score: 10 + score, {}),
}


def estimates(result: aorsf.Comparison) -> pd.DataFrame:
    """Index the scores and the differences alike, at the last horizon."""
    table = pd.concat([result.scores, result.contrasts.assign(model="difference")])
    return table[table.pred_horizon != HORIZONS[0]].set_index(["model", "metric"])


def fixed_models(design: Design, data: pd.DataFrame) -> pd.DataFrame:
    """One model is nearly right. The other lacks a predictor, and is too high and too bold."""
    scores = {"good": data.eval("0.7 * x0 - 0.5 * x1 + 0.3 * x2"), "poor": data.eval("x0 + 0.3")}
    models = {name: design.predict(score) for name, score in scores.items()}
    result = aorsf.compare(models, data, design.outcome, **design.options)
    if design.draw in (numbers, three_classes):
        return estimates(result)
    benefit = result.net_benefit(0.3).query("model != 'treat all' and pred_horizon != 3")
    benefit = benefit.assign(metric="net_benefit").set_index(["model", "metric"])
    return pd.concat([estimates(result), benefit])


def covers(found: pd.DataFrame, truth: pd.DataFrame) -> pd.Series:
    return (found.conf_low <= truth.value) & (truth.value <= found.conf_high)


def on_new_rows(design: Design, n_samples: int, rng: np.random.Generator) -> pd.Series:
    truth = fixed_models(design, design.draw(1_000_000, rng))
    samples = (fixed_models(design, design.draw(N_ROWS, rng)) for _ in range(n_samples))
    return pd.concat([covers(one, truth) for one in samples], axis=1).mean(axis=1)


def on_own_rows(way: str, design: Design, n_samples: int, rng: np.random.Generator) -> pd.Series:
    population, hits = design.draw(50_000, rng), []
    formulas = {"good": " + ".join(PREDICTORS), "poor": "x0 + x2 + x3"}
    for seed in rng.integers(2**31, size=n_samples).tolist():
        data = design.draw(N_ROWS, rng)
        fits = {
            name: aorsf.orsf(data, f"{design.outcome} ~ {terms}", n_tree=100, tree_seeds=seed)
            for name, terms in formulas.items()
        }
        truth = estimates(aorsf.compare(fits, population, **design.options))
        folds = {"seed": seed, "verbose_progress": False}
        score = aorsf.compare if way == "oob" else partial(aorsf.cross_validate, **folds)
        hits.append(covers(estimates(score(fits, **design.options)), truth))
    return pd.concat(hits, axis=1).mean(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", choices=["new", "oob", "cv"])
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    rng, is_new = np.random.default_rng(options.seed), options.rows == "new"
    measure = on_new_rows if is_new else partial(on_own_rows, options.rows)
    names = DESIGNS if is_new else ("survival", "binary", "numbers")
    table = pd.DataFrame({name: measure(DESIGNS[name], options.samples, rng) for name in names})
    print((100 * table).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
