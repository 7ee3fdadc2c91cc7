"""Simulated data: correlated normal columns, a few linear effects, one product and one sine."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

Outcome = Literal["survival", "binary", "regression"]
FORMULAS: dict[Outcome, str] = {
    "survival": "Surv(time, status) ~ .",
    "binary": "y ~ .",
    "regression": "y ~ .",
}
CORRELATION = 0.3


def simulate(outcome: Outcome, n_rows: int, n_columns: int = 30) -> pd.DataFrame:
    """Draw predictors x1, x2, ... and the outcome that `FORMULAS` names, the same on every call."""
    rng = np.random.default_rng(329)
    x = rng.normal(scale=np.sqrt(1 - CORRELATION), size=(n_columns, n_rows))
    x += rng.normal(scale=np.sqrt(CORRELATION), size=n_rows)
    signal = 0.8 * x[0] - 0.6 * x[1] + 0.4 * x[2] + 0.3 * x[3] + 0.5 * x[4] * x[5]
    signal += np.sin(2 * x[6])
    data = pd.DataFrame(x.T, columns=[f"x{j + 1}" for j in range(n_columns)], copy=False)
    if outcome == "survival":
        event = rng.exponential(365 * np.exp(-signal))
        censoring = rng.uniform(0, 600, n_rows)  # censors about half
        data["time"] = np.ceil(np.minimum(event, censoring))  # whole days, so times tie
        data["status"] = (event <= censoring).astype(int)
    elif outcome == "binary":
        is_case = rng.random(n_rows) < expit(signal)
        data["y"] = pd.Categorical.from_codes(is_case.astype(int), ["no", "yes"])
    else:
        data["y"] = signal + rng.normal(size=n_rows)
    return data
