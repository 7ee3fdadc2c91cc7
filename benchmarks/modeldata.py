"""Brier skill and R squared on the data sets of R's modeldata, beside LightGBM.

Run `python -m benchmarks.modeldata`, with `Rscript` on PATH and modeldata installed.
"""

import argparse
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aorsf

# Each set's outcome, and then the columns to leave out.
GROUPS = {
    "main": {
        "mlc_churn": "churn",
        "deliveries": "time_to_delivery",
        "concrete": "compressive_strength",
        "attrition": "Attrition",
        "ames": "Sale_Price",
        "ad_data": "Class",
        "meats": "fat water protein",
        "two_class_dat": "Class",
    },
    "design": {
        "Sacramento": "price",
        "biomass": "HHV sample dataset",
        "cells": "class case",
        "chem_proc_yield": "yield",
        "credit_data": "Status",
        "hpc_data": "class",
        "parabolic": "class",
    },
    "unseen": {
        "car_prices": "Price",
        "Chicago": "ridership date",
        "hepatic_injury_qsar": "class",
        "hotel_rates": "avg_price_per_room arrival_date",
        "ischemic_stroke": "stroke",
        "lending_club": "Class",
        "pd_speech": "class",
        "scat": "Species",
        "stackoverflow": "Remote",
        "taxi": "tip",
    },
}
EXPORT = """
arguments <- commandArgs(TRUE)
frame <- get(data(list = arguments[1], package = "modeldata"))
frame[] <- lapply(frame, function(column) if (is.ordered(column)) as.integer(column) else column)
write.csv(frame, arguments[2], row.names = FALSE)
"""
MOST_ROWS = 3000


def load(name: str, columns: str) -> pd.DataFrame:
    """Give the complete rows, with the outcome as `y`."""
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "export.R"), Path(folder, "data.csv")
        script.write_text(EXPORT)
        subprocess.run(["Rscript", script, name, table], check=True)
        data = pd.read_csv(table, keep_default_na=False, na_values="NA")
    outcome, *others = columns.split()
    data = data.drop(columns=others).dropna().rename(columns={outcome: "y"})
    data = data.assign(y=np.log(data.y)) if name == "ames" else data
    return data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))


def splits(data: pd.DataFrame, seeds: range) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    for seed in seeds:
        rows = data.sample(min(len(data), MOST_ROWS), random_state=seed)
        yield rows.iloc[: 2 * len(rows) // 3], rows.iloc[2 * len(rows) // 3 :]


def as_numbers(y: pd.Series) -> np.ndarray:
    return pd.get_dummies(y).to_numpy(float) if y.dtype == "category" else y.to_numpy()[:, None]


def skill(train: pd.DataFrame, test: pd.DataFrame, predicted: Any) -> float:
    """The share, in percent, of the squared error of the training mean that is saved."""
    y = as_numbers(test.y)
    error = ((y - np.reshape(predicted, y.shape)) ** 2).sum()
    return 100 * (1 - error / ((y - as_numbers(train.y).mean(axis=0)) ** 2).sum())


def lightgbm_predictions(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    import lightgbm

    settings = {"num_leaves": 10, "learning_rate": 0.03, "min_child_samples": 10, "verbose": -1}
    settings |= {"subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.6, "n_jobs": 1}
    model = lightgbm.LGBMClassifier if train.y.dtype == "category" else lightgbm.LGBMRegressor
    fit = model(n_estimators=250, random_state=1, **settings).fit(train.drop(columns="y"), train.y)
    predict = getattr(fit, "predict_proba", fit.predict)
    shares = predict(test.drop(columns="y"))
    if train.y.dtype != "category":
        return shares
    return pd.DataFrame(shares, columns=fit.classes_)[train.y.cat.categories].to_numpy()


def compare(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    default = aorsf.orsf(train, "y ~ .", tree_seeds=1)
    fits = {
        "orsf": default,
        "adaptive": default.orsf_update(control=aorsf.orsf_control(default.tree_type, "adaptive")),
        "tuned": default.orsf_tune(),
        "random_forest": aorsf.random_forest(train, "y ~ .", seed=1),
    }
    predicted = {name: fit.predict(test).to_numpy() for name, fit in fits.items()}
    if find_spec("lightgbm"):
        predicted["LightGBM"] = lightgbm_predictions(train, test)
    return {name: skill(train, test, values) for name, values in predicted.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=["main", "unseen"])
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--first-split", type=int, default=100, help="design used those below 100")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".* exact copies of others")
    seeds = range(options.first_split, options.first_split + options.splits)
    for group in options.groups:
        scores = {
            name: pd.DataFrame(compare(*pair) for pair in splits(load(name, columns), seeds)).mean()
            for name, columns in GROUPS[group].items()
        }
        table = pd.DataFrame(scores).T
        table.loc["Mean"] = table.mean()
        print(f"{group}:\n{table.round(1).to_markdown()}\n")
    if not find_spec("lightgbm"):
        print("Not installed: lightgbm.")


if __name__ == "__main__":
    main()
