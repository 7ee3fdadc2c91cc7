"""The study designs: against randomForestSRC and Cox, and their cost over an ordinary fit."""

import io
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import aorsf
from benchmarks.calls import Check, Peer, PythonCall, RCall, Row, median_seconds, r_packages
from benchmarks.oblique import SEED
from benchmarks.simulate import simulate

COMPETING = "Surv(time, status, censored=0) ~ ."
MGUS2 = """
rows <- na.omit(with(survival::mgus2, data.frame(
  time = ifelse(pstat == 1, ptime, futime), status = ifelse(pstat == 1, 1, 2 * death),
  age, sex, hgb, creat, mspike
)))
write.csv(rows, row.names = FALSE)
"""


def from_r(program: str) -> pd.DataFrame:
    """Read a table of R's survival package."""
    text = subprocess.check_output(["Rscript", "-e", program], text=True)
    return pd.read_csv(io.StringIO(text), dtype={"sex": "category"})


def two_causes(n_rows: int) -> pd.DataFrame:
    data = simulate("survival", n_rows)
    is_second = data["x8"] + np.random.default_rng(SEED).logistic(size=n_rows) > 0
    return data.assign(status=data["status"] * (1 + is_second))


def competing_row(name: str, data: Any, n_tree: int) -> Row:
    """Both sides score their out-of-bag mortality for the first cause, by the same concordance."""

    def fit(data: pd.DataFrame, threads: int) -> Any:
        settings = {"n_tree": n_tree, "n_thread": threads, "oobag_pred_type": "mort"}
        return aorsf.orsf(data, COMPETING, tree_seeds=SEED, **settings)

    theirs = RCall(
        "randomForestSRC",
        setup="options(rf.cores = threads, mc.cores = threads)",
        run=f"rfsrc(Surv(time, status) ~ ., data, ntree = {n_tree}, seed = -{SEED})",
        score="survival::concordance(Surv(ifelse(data$status == 2, 1e9, data$time), "
        "data$status == 1) ~ result$predicted.oob[, 1], reverse = TRUE)$concordance",
    )
    ours = PythonCall("aorsf", fit, lambda fit, _: fit.eval_oobag.stat_values[-1, 0])
    return Row(f"competing risks {name}", data, "OOB C", ours, [Peer(theirs, 5)])


ROWS = [competing_row("5,000 x 30, 100 trees", partial(two_causes, 5_000), 100)]
if "survival" in r_packages():
    ROWS.insert(0, competing_row("mgus2", partial(from_r, MGUS2), 500))


def design_costs() -> Iterator[Check]:
    for n_rows, n_tree in ((500, 500), (20_000, 20)):
        data = simulate("survival", n_rows)
        late = data.assign(start=np.floor(data["time"] * np.linspace(0, 0.9, n_rows)))
        alone = {"groups": np.arange(n_rows)}
        designs = {
            "groups": (data, "Surv(time, status) ~ .", {"groups": np.arange(n_rows) // 4}),
            "delayed entry": (late, "Surv(start, time, status) ~ .", alone),
            "competing risks": (two_causes(n_rows), COMPETING, {}),
        }
        fit = partial(aorsf.orsf, n_tree=n_tree, n_thread=1, tree_seeds=SEED)
        ordinary, _ = median_seconds(partial(fit, data, "Surv(time, status) ~ ."))
        for name, (rows, formula, options) in designs.items():
            seconds, _ = median_seconds(partial(fit, rows, formula, **options))
            yield Check(f"{name}, {n_rows:,} rows: over an ordinary fit", seconds / ordinary, 2)


PBCSEQ = """
visits <- survival::pbcseq
following <- ave(visits$day, visits$id, FUN = function(day) c(day[-1], NA))
visits$stop <- ifelse(is.na(following), visits$futime, following)
visits$death <- as.integer(is.na(following) & visits$status == 2)
columns <- c("id", "day", "stop", "death", "age", "edema", "bili", "albumin",
             "protime", "ast", "stage")
write.csv(visits[visits$stop > visits$day, columns], row.names = FALSE)
"""


def risk_set_concordance(rows: pd.DataFrame, risk: pd.Series) -> float:
    deaths, start, stop = (
        rows["death"].to_numpy() > 0,
        rows["day"].to_numpy(),
        rows["stop"].to_numpy(),
    )
    times, scores = stop[deaths, None], risk.to_numpy()
    outlives = (start < times) & ((stop > times) | ((stop == times) & ~deaths))
    return float(((np.sign(scores[deaths, None] - scores) + 1) / 2)[outlives].mean())


def time_varying() -> Iterator[Check]:
    """Five folds of patients from pbcseq, against Cox models of the current laboratory values."""
    from lifelines import CoxTimeVaryingFitter

    visits = from_r(PBCSEQ)
    logged = visits.assign(**np.log(visits[["bili", "albumin", "protime", "ast"]]))
    scores: dict[str, list[float]] = {"oblique forest": [], "Cox": [], "Cox on logarithms": []}
    for fold in range(5):
        held_out = visits["id"] % 5 == fold
        formula = "Surv(day, stop, death) ~ ."
        forest = aorsf.orsf(visits[~held_out], formula, groups="id", tree_seeds=SEED)
        risks = [forest.predict(visits[held_out], pred_type="mort")]
        for rows in (visits, logged):
            cox = CoxTimeVaryingFitter().fit(
                rows[~held_out], "death", "day", "stop", id_col="id", fit_options={"step_size": 0.3}
            )
            risks.append(cox.predict_partial_hazard(rows[held_out]))
        for values, risk in zip(scores.values(), risks, strict=True):
            values.append(risk_set_concordance(visits[held_out], risk))
    for name, values in scores.items():
        yield Check(f"pbcseq, cross-validated C: {name}", float(np.mean(values)))
