"""The rows for interpreting an oblique forest."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import aorsf
from benchmarks.calls import Peer, PythonCall, RCall, Row
from benchmarks.oblique import AD_DATA, PBC, Forest


class Figure(NamedTuple):
    """Something to read from both results, to show that they agree."""

    name: str
    ours: Callable[[Any], float | str]
    in_r: str


def explain_row(
    name: str,
    forest: Forest,
    run: Callable[[Any, int], Any],
    r_run: str,
    figure: Figure,
    target: float,
) -> Row:
    ours = PythonCall("aorsf", run, lambda result, _: figure.ours(result), forest.fit)
    theirs = RCall("aorsf", r_run, figure.in_r, f"fit <- {forest.r_fit()}")
    return Row(name, forest.data, figure.name, ours, [Peer(theirs, target)])


TOP_VARIABLE = Figure("top variable", lambda vi: vi.index[0], "names(result)[1]")
MEAN_RISK = Figure("mean risk", lambda table: table["mean"].mean(), "mean(result$mean)")


def importance_row(kind: str, name: str, forest: Forest) -> Row:
    function = f"orsf_vi_{kind}"
    return explain_row(
        f"{kind} {name}",
        forest,
        lambda fit, threads: getattr(aorsf, function)(fit, n_thread=threads),
        f"{function}(fit, n_thread = threads)",
        TOP_VARIABLE,
        20,
    )


GRID = {
    "bili": np.linspace(1, 5, 20),
    "edema": ["0", "0.5", "1"],
    "trt": ["d_penicill_main", "placebo"],
}
R_GRID = (
    "list(bili = seq(1, 5, length.out = 20), edema = levels(data$edema), trt = levels(data$trt))"
)

# R's orsf_summarize_uni and orsf_vs take their thread count from the fit.
ROWS = [
    importance_row("negate", "pbc_orsf", PBC),
    importance_row("negate", "ad_data", AD_DATA),
    importance_row("permute", "pbc_orsf", PBC),
    importance_row("permute", "ad_data", AD_DATA),
    explain_row(
        "pd_oob pbc_orsf, 20 bili x edema x trt",
        PBC,
        lambda fit, threads: aorsf.orsf_pd_oob(fit, GRID, n_thread=threads),
        f"orsf_pd_oob(fit, {R_GRID}, n_thread = threads)",
        MEAN_RISK,
        15,
    ),
    explain_row(
        "pd_oob pbc_orsf, sex x 1,461 horizons",
        PBC,
        lambda fit, threads: aorsf.orsf_pd_oob(
            fit, {"sex": ["m", "f"]}, pred_horizon=np.arange(365, 1826), n_thread=threads
        ),
        "orsf_pd_oob(fit, list(sex = c('m', 'f')), pred_horizon = 365:1825, n_thread = threads)",
        MEAN_RISK,
        10,
    ),
    explain_row(
        "summarize_uni pbc_orsf",
        PBC,
        lambda fit, threads: aorsf.orsf_summarize_uni(fit, n_thread=threads),
        "orsf_summarize_uni(fit)",
        Figure(
            "mean risk", lambda summary: summary.to_frame()["mean"].mean(), "mean(result$dt$mean)"
        ),
        20,
    ),
    explain_row(
        "vint pbc_orsf",
        PBC,
        lambda fit, threads: aorsf.orsf_vint(fit, n_thread=threads),
        "orsf_vint(fit, n_thread = threads)",
        Figure(
            "top pair",
            lambda table: table["interaction"].iloc[table["score"].argmax()],
            "result$interaction[which.max(result$score)]",
        ),
        20,
    ),
    explain_row(
        "vs ad_data to 1",
        AD_DATA,
        lambda fit, threads: aorsf.orsf_vs(fit, n_predictor_min=1, cv_folds=0, n_thread=threads),
        "orsf_vs(fit, n_predictor_min = 1)",
        Figure("best OOB AUC", lambda table: table["stat_value"].max(), "max(result$stat_value)"),
        20,
    ),
]
