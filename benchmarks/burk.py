"""Our mean rank among the learners of Burk et al. (arXiv 2406.04098), on their sets and folds.

Run `python -m benchmarks.burk FOLDER SCORES`. FOLDER is a copy of their repository,
slds-lmu/paper_2023_survival_benchmark, which is GPL and so is not bundled. SCORES is a table of
their published means, with the columns `measure`, `task_id` and one for each learner.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter

import aorsf
from aorsf._design import Survival
from aorsf._scoring.survival import SurvivalScorer

FORMULA = "Surv(time, status) ~ ."
LEAST_CHANCE = 0.001
LAST_SHARE = 0.8


class Fold:
    """Test rows, scored by the authors' rules."""

    def __init__(self, train: pd.DataFrame, test: pd.DataFrame) -> None:
        self.train, self.test = train, test
        time, status = test.time.to_numpy(float), test.status.to_numpy(np.int32)
        times = np.unique(time)
        has_left = (time[:, None] < times).mean(axis=0) > LAST_SHARE
        self.times = times[: has_left.argmax() + 1] if has_left.any() else times
        censoring = KaplanMeierFitter().fit(train.time, 1 - train.status)
        at_own, at_times = (
            censoring.predict(t).to_numpy().clip(LEAST_CHANCE) for t in (time, self.times)
        )
        self._is_over = time[:, None] <= self.times
        self._weights = np.where(self._is_over, (status / at_own)[:, None], 1 / at_times)
        self._scorer = SurvivalScorer(Survival(time, status), np.ones(len(time)))

    def brier(self, risks: np.ndarray) -> float:
        scores = (self._weights * (self._is_over - risks) ** 2).mean(axis=0)
        return np.trapezoid(scores, self.times) / np.ptp(self.times)

    def null_brier(self) -> float:
        curve = KaplanMeierFitter().fit(self.train.time, self.train.status)
        return self.brier(1 - curve.predict(self.times).to_numpy())

    def concordance(self, risk: np.ndarray) -> float:
        return self._scorer.statistic(risk[:, None])[0]

    def scores(self, fit: Any) -> dict[str, float]:
        risks = fit.predict(self.test, pred_horizon=self.times, boundary_checks=False)
        ranking = fit.predict(self.test, pred_type="risk_sum")
        return {
            "isbs": self.brier(risks.to_numpy()),
            "harrell_c": self.concordance(ranking.to_numpy()),
        }


def read_folds(folder: Path, name: str) -> list[Fold]:
    data = pd.read_csv(folder / "datasets" / f"{name}.csv")
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    rows = pd.read_csv(folder / "resamplings" / "repeated_cv" / f"{name}.csv")
    return [
        Fold(*(data.iloc[fold.row_id[fold["set"] == part] - 1] for part in ("train", "test")))
        for _, fold in rows.groupby("iteration")
    ]


def compare(fold: Fold, seed: int) -> pd.DataFrame:
    default = aorsf.orsf(fold.train, FORMULA, tree_seeds=seed, verbose_progress=False)
    adaptive = default.orsf_update(control=aorsf.orsf_control_survival("adaptive"))
    fits = {"default": default, "adaptive": adaptive, "tuned": default.orsf_tune()}
    scores = {name: fold.scores(fit) for name, fit in fits.items()}
    return pd.DataFrame(scores | {"KM": {"isbs": fold.null_brier(), "harrell_c": 0.5}})


def report(measure: str, ours: pd.DataFrame, published: pd.DataFrame) -> None:
    """Rank each of our models on its own among the published learners."""
    theirs, sign = published.dropna(axis=1, how="all"), 1 if measure == "isbs" else -1
    print(f"{measure}; Kaplan-Meier differs by {(ours.KM - theirs.KM).abs().max():.4f} at most")
    for name in ("default", "adaptive", "tuned"):
        ranks = (sign * theirs.loc[ours.index].assign(ours=ours[name])).rank(axis=1)
        ours[f"{name} rank"], others = ranks.ours, ranks.drop(columns="ours").mean()
        print(
            f"{name}: mean rank {ranks.ours.mean():.2f} of {ranks.shape[1]}; "
            f"the best other is {others.idxmin()}, {others.min():.2f}"
        )
    print(ours.round(4).to_markdown(), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scores", type=Path)
    options = parser.parse_args()
    published = pd.read_csv(options.scores, index_col=["measure", "task_id"])
    means = {}
    for name in published.loc["isbs"].index:
        folds = read_folds(options.folder, name)
        means[name] = sum(compare(fold, seed) for seed, fold in enumerate(folds)) / len(folds)
    table = pd.concat(means).swaplevel()
    for measure in ("isbs", "harrell_c"):
        report(measure, table.loc[measure].copy(), published.loc[measure])


if __name__ == "__main__":
    main()
