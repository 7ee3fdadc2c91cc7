"""What the adaptive control and `orsf_tune` gain on held-out halves of public survival data.

Run `python -m benchmarks.tuning`. The data come from the SurvSet package (Drysdale, 2022).
"""

import argparse
import time
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from SurvSet.data import SurvLoader

import aorsf
from benchmarks.calls import RCall

# The adaptive control and the default grid were designed on the first group, and not the second.
DESIGN_SETS = (
    "prostate Melanoma pbc Pbc3 colon wpbc phpl04K8a stagec retinopathy burn actg LeukSurv "
    "d.oropha.rec zinc TRACE vlbw Unemployment"
)
OTHER_SETS = (
    "veteran cancer GBSG2 whas500 grace mgus cost ova uis nki70 e1684 pharmacoSmoking rdata"
)
FORMULA = "Surv(time, event) ~ ."
R_FIT = RCall(
    "aorsf", f"orsf(data, {FORMULA}, n_thread = threads)", "result$eval_oobag$stat_values[1]"
)


def halves(data: pd.DataFrame, split: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split at random, and fill gaps and unseen levels from the training half."""
    order = np.random.default_rng(split).permutation(len(data))
    train, test = data.iloc[order[::2]].copy(), data.iloc[order[1::2]].copy()
    for name in data.columns.difference(["time", "event"]):
        if train[name].nunique() < 2:
            del train[name]
        elif name.startswith("fac_"):
            for half in (train, test):  # Some labels are blank, or numbers beside a word.
                half[name] = "level " + half[name].astype("string")
            kind = pd.CategoricalDtype(sorted(train[name].dropna().unique()))
            fill = train[name].mode().iloc[0]
            for half in (train, test):
                half[name] = half[name].where(half[name].isin(kind.categories), fill).astype(kind)
        else:
            fill = train[name].mean()
            train[name], test[name] = train[name].fillna(fill), test[name].fillna(fill)
    return train, test


def timed(run: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return run(), time.process_time() - started


def compare(data: pd.DataFrame, split: int, with_r: bool) -> dict[str, float]:
    train, test = halves(data, split)
    settings = {"tree_seeds": split, "n_thread": 1, "verbose_progress": False}
    fit, fit_seconds = timed(lambda: aorsf.orsf(train, FORMULA, **settings))
    tuned, tune_seconds = timed(fit.orsf_tune)
    adaptive = fit.orsf_update(control=aorsf.orsf_control_survival("adaptive"))
    before, middle, after = (
        100 * one.evaluate(test, metrics="integrated_ipa").value[0]
        for one in (fit, adaptive, tuned)
    )
    result = {"default": before, "adaptive": middle - before, "tuned": after - before}
    result["time / fit"] = tune_seconds / fit_seconds
    if with_r:
        result["time / R fit"] = tune_seconds / R_FIT.measure(train, 1).seconds
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--first-split", type=int, default=100)
    parser.add_argument("--r", action="store_true", help="time R aorsf on each set's first split")
    options, results = parser.parse_args(), {}
    if options.r and not R_FIT.installed():
        parser.error("--r needs Rscript on PATH, with aorsf, jsonlite and survival.")
    splits = range(options.first_split, options.first_split + options.splits)
    for name in f"{DESIGN_SETS} {OTHER_SETS}".split():
        data = SurvLoader().load_dataset(name)["df"].drop(columns="pid").query("time > 0")
        if not results:
            compare(data, 0, False)  # Loads the kernels.
        for split in splits:
            results[name, split] = compare(data, split, options.r and split == splits[0])
    by_set = pd.DataFrame(results).T.groupby(level=0, sort=False).mean()
    print(by_set.round(2).to_markdown(), end="\n\n")
    groups = {"All": by_set.index, "Design": DESIGN_SETS.split(), "Other": OTHER_SETS.split()}
    for (label, names), model in product(groups.items(), ("adaptive", "tuned")):
        gains = by_set[model][names]
        print(
            f"{label} sets, {model}: gain {gains.mean():.2f}, "
            f"standard error over sets {gains.sem():.2f}, "
            f"positive in {(gains > 0).sum()} of {len(gains)}"
        )
    print(by_set.filter(like="time").agg(["median", "max"]).round(2).to_markdown())


if __name__ == "__main__":
    main()
