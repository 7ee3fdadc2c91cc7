"""What the scikit-learn estimators add to a fit."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import aorsf
from benchmarks.calls import Check


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _fit_afresh(kind: type, X: object, y: object, threads: int) -> None:
    """As in a search, and as with `orsf`, no earlier forest stays in memory."""
    kind(random_state=1, n_thread=threads).fit(X, y)


def estimator_costs() -> Iterator[Check]:
    pbc, penguins, kinds = aorsf.pbc_orsf.drop(columns="id"), aorsf.penguins, aorsf.sklearn
    for kind, data, outcome, formula in (
        (kinds.ObliqueSurvivalForest, pbc, ["time", "status"], "time + status ~ ."),
        (kinds.ObliqueForestClassifier, penguins, "species", "species ~ ."),
        (kinds.ObliqueForestRegressor, penguins, "body_mass_g", "body_mass_g ~ ."),
    ):
        for threads in (1, 2):
            wrapped = partial(_fit_afresh, kind, data.drop(columns=outcome), data[outcome], threads)
            plain = partial(aorsf.orsf, data, formula, tree_seeds=1, n_thread=threads)
            # Alternating the two cancels the machine's drift.
            ratio = statistics.median(_seconds(wrapped) / _seconds(plain) for _ in range(61))
            yield Check(f"{kind.__name__} / orsf, threads: {threads}", ratio, at_most=1.1)


SECTIONS = {"estimators": estimator_costs}
