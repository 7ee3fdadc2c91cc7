"""Confounded treatments whose effect is slanted, stepped or constant, for each kind of outcome."""

import numpy as np
import pandas as pd
from scipy.special import expit

HORIZON = 3.0
SHAPES = ("slanted", "stepped", "constant")
OUTCOMES = ("numeric", "binary", "survival")
FORMULAS = {"numeric": "y ~ .", "binary": "y ~ .", "survival": "Surv(time, status) ~ ."}


def _effect(shape: str, x: np.ndarray) -> np.ndarray:
    if shape == "slanted":
        return 2 * expit(x[:, :4] @ [1.0, -1.0, 0.8, 0.6]) - 0.5
    return 1.0 * (x[:, 1] > 0.3) if shape == "stepped" else np.full(len(x), 0.5)


def draw(
    outcome: str, shape: str, n_rows: int, rng: np.random.Generator, n_columns: int = 10
) -> tuple[pd.DataFrame, np.ndarray]:
    """Give the rows, with the treatment in `w`, and each one's true effect."""
    x = rng.normal(size=(n_rows, n_columns))
    treated = rng.random(n_rows) < 0.15 + 0.7 * expit(x[:, 0] - 0.7 * x[:, 4])
    base, effect = 0.8 * x[:, 0] + 0.6 * np.maximum(x[:, 4], 0) + np.sin(x[:, 5]), _effect(shape, x)
    data = pd.DataFrame(x).rename(columns=lambda j: f"X{j + 1}").assign(w=1 * treated)
    if outcome == "numeric":
        return data.assign(y=base + treated * effect + rng.normal(size=n_rows)), effect
    if outcome == "binary":
        chances = 0.2 + 0.35 * expit(2 * base) + treated * 0.3 * effect
        return data.assign(y=1 * (rng.random(n_rows) < chances)), 0.3 * effect
    # A share are cured, so that the restricted mean moves by just the effect.
    rates = np.exp(0.2 * np.tanh(x[:, 5]))
    lost = HORIZON + np.expm1(-rates * HORIZON) / rates
    is_cured = rng.random(n_rows) < 0.15 + 0.3 * expit(2 * base) + treated * 0.6 * effect / lost
    event = np.where(is_cured, np.inf, rng.exponential(1 / rates))
    censoring = rng.exponential(5 * np.exp(0.4 * np.tanh(x[:, 0]) - 0.3 * treated))
    times = {"time": np.minimum(event, censoring), "status": 1 * (event <= censoring)}
    return data.assign(**times), 0.6 * effect
