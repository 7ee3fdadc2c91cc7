"""The rows for fitting an oblique forest and predicting from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

import aorsf
from benchmarks.calls import Peer, PythonCall, RCall, Row
from benchmarks.simulate import FORMULAS, Outcome, simulate

SEED = 329
OOB_NAMES = {"survival": "OOB C", "binary": "OOB AUC", "regression": "OOB R2"}


@dataclass(frozen=True)
class Forest:
    """One model, stated once for both languages."""

    data: Callable[[], pd.DataFrame]
    formula: str
    score_name: str
    n_tree: int = 500
    survival_method: str | None = None

    def fit(self, data: pd.DataFrame, threads: int) -> Any:
        method = self.survival_method
        control = aorsf.orsf_control_survival(method=method) if method else None
        return aorsf.orsf(
            data,
            self.formula,
            control=control,
            n_tree=self.n_tree,
            n_thread=threads,
            tree_seeds=SEED,
        )

    def r_fit(self) -> str:
        arguments = f"data, {self.formula}, n_tree = {self.n_tree}, n_thread = threads"
        if method := self.survival_method:
            arguments += f", control = orsf_control_survival('{method}'), importance = 'none'"
        return f"orsf({arguments}, tree_seeds = {SEED})"

    def r_ranger(self) -> str:
        settings = f"num.trees = {self.n_tree}, num.threads = threads, seed = {SEED}"
        return f"ranger({self.formula}, data, {settings})"


def simulated(outcome: Outcome, n_rows: int, n_tree: int) -> Forest:
    return Forest(lambda: simulate(outcome, n_rows), FORMULAS[outcome], OOB_NAMES[outcome], n_tree)


def fit_row(name: str, forest: Forest, target: float, ranger: bool = True) -> Row:
    ours = PythonCall("aorsf", forest.fit, lambda fit, _: fit.eval_oobag.stat_values[-1, 0])
    peers = [Peer(RCall("aorsf", forest.r_fit(), "result$eval_oobag$stat_values[1]"), target)]
    if ranger:
        peers.append(Peer(RCall("ranger", forest.r_ranger(), "ranger_oob(result)"), 2))
    return Row(f"fit {name}", forest.data, forest.score_name, ours, peers)


def accurate_rows(name: str, forest: Forest, tree_type: str) -> list[Row]:
    """The adaptive control and the tuned forest, each against R's default fit."""
    control = aorsf.orsf_control(tree_type, "adaptive")

    def start(data: pd.DataFrame, threads: int) -> Any:
        settings = {"n_tree": forest.n_tree, "n_thread": threads, "tree_seeds": SEED}
        return partial(aorsf.orsf, data, forest.formula, **settings)

    default = fit_row(name, forest, 4, ranger=False)
    adaptive = replace(default.ours, setup=start, run=lambda fit, _: fit(control=control))
    tuned = replace(adaptive, run=lambda fit, _: fit(no_fit=True).orsf_tune())
    within_two_fits = [default.peers[0]._replace(target=0.5)]
    return [
        default._replace(name=f"adaptive {name}", ours=adaptive),
        default._replace(name=f"tune {name}", ours=tuned, peers=within_two_fits),
    ]


def harrell_c(risk: pd.DataFrame, data: pd.DataFrame) -> float:
    from lifelines.utils import concordance_index

    return concordance_index(data["time"], -risk.iloc[:, 0], data["status"])


def predict_row(name: str, forest: Forest, target: float, one_row: bool = False) -> Row:
    ours = PythonCall(
        "aorsf",
        setup=lambda data, threads: (forest.fit(data, threads), data.head(1) if one_row else data),
        run=lambda given, threads: aorsf.predict(*given, n_thread=threads),
        score=(lambda risk, _: risk.iloc[0, 0]) if one_row else harrell_c,
    )
    theirs = RCall(
        "aorsf",
        setup=f"fit <- {forest.r_fit()}; new_data <- {'data[1, ]' if one_row else 'data'}",
        run="predict(fit, new_data, n_thread = threads)",
        score="result[1]" if one_row else "harrell_c(result[, 1])",
    )
    score_name = "risk" if one_row else "training C"
    return Row(f"predict {name}", forest.data, score_name, ours, [Peer(theirs, target)])


PBC = Forest(lambda: aorsf.pbc_orsf, "Surv(time, status) ~ . - id", "OOB C")
AD_DATA = Forest(lambda: aorsf.ad_data, "Class ~ .", "OOB AUC")
SPECIES = Forest(lambda: aorsf.penguins, "species ~ bill_length_mm + flipper_length_mm", "OOB AUC")
BILL_LENGTH = Forest(lambda: aorsf.penguins, "bill_length_mm ~ .", "OOB R2")
PBC_NET = replace(PBC, n_tree=50, survival_method="net")

ROWS = [
    fit_row("pbc_orsf", PBC, 10),
    fit_row("ad_data", AD_DATA, 10),
    fit_row("penguins species", SPECIES, 5),
    fit_row("penguins bill length", BILL_LENGTH, 10),
    fit_row("survival 5,000 x 30, 100 trees", simulated("survival", 5_000, 100), 8, ranger=False),
    fit_row("binary 5,000 x 30, 100 trees", simulated("binary", 5_000, 100), 10),
    fit_row("regression 5,000 x 30, 100 trees", simulated("regression", 5_000, 100), 12),
    fit_row("survival 50,000 x 30, 10 trees", simulated("survival", 50_000, 10), 25, ranger=False),
    fit_row("binary 50,000 x 30, 10 trees", simulated("binary", 50_000, 10), 25),
    fit_row("regression 50,000 x 30, 10 trees", simulated("regression", 50_000, 10), 25),
    fit_row("pbc_orsf net, 50 trees", PBC_NET, 50, ranger=False),
    *accurate_rows("pbc_orsf", PBC, "survival"),
    *accurate_rows("ad_data", AD_DATA, "classification"),
    *accurate_rows("penguins bill length", BILL_LENGTH, "regression"),
    *accurate_rows("survival 5,000 x 30, 100 trees", simulated("survival", 5_000, 100), "survival"),
    *accurate_rows(
        "binary 5,000 x 30, 100 trees", simulated("binary", 5_000, 100), "classification"
    ),
    *accurate_rows(
        "regression 5,000 x 30, 100 trees", simulated("regression", 5_000, 100), "regression"
    ),
    predict_row("pbc_orsf, all rows", PBC, 8),
    predict_row("pbc_orsf, one row", PBC, 6, one_row=True),
    predict_row("survival 50,000 x 30, 10 trees", simulated("survival", 50_000, 10), 20),
]
