"""Pairwise interaction scores from partial dependence (Greenwell, Boehmke and McCarthy 2018)."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._core.traverse import OUT_OF_BAG
from aorsf._explain.dependence_tables import output_column, training_rows
from aorsf._explain.grid import predict_on_grids, summarise
from aorsf._explain.pred_spec import automatic_values, every_combination, find_variables
from aorsf._models.model import Model
from aorsf._models.readout import choose_readout
from aorsf._runtime.arguments import check_memory, public

_NUMBERS_PER_PAIR = 2_000  # Two small data frames.


def _score(surface: Floats) -> float:
    """How much one variable's effect changes with the other, both ways round."""
    if min(surface.shape) < 2:
        return 0.0
    return float(sum(surface.std(axis, ddof=1).std(ddof=1) for axis in (0, 1)) / 2)


@public
def orsf_vint(
    fit: Model,
    predictors: Any = None,
    sep: str = "..",
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
    *,
    cause: Any = None,
) -> pd.DataFrame:
    """Score how strongly each pair of variables interacts.

    A pair's out-of-bag dependence is computed on the automatic grid, as mortality,
    log(probability + 0.01) or the mean. Its deviation over one variable is taken at each value
    of the other; the score is the deviation of those, averaged over both ways round.

    Parameters
    ----------
    fit : forest
        A fitted forest.
    predictors : list, optional
        The variables to pair; by default all.
    sep : str
        What joins the two names.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.
    cause : optional
        As in `predict`.

    Returns
    -------
    DataFrame
        ``interaction``, ``score`` (largest first) and ``pd_values``, a data frame of the
        dependence behind each score. Classification has a row for each ``class``.

    Examples
    --------
    >>> from aorsf import orsf, penguins
    >>> fit = orsf(penguins, "body_mass_g ~ .", n_tree=50)
    >>> fit.orsf_vint(["sex", "flipper_length_mm"])["interaction"].tolist()
    ['sex..flipper_length_mm']
    """
    population = training_rows(fit, OUT_OF_BAG)
    fit = fit.for_cause(cause)
    variables = list(fit.design.variables)
    if predictors is not None:
        named = [predictors] if isinstance(predictors, str) else predictors
        variables = find_variables(fit, named, "predictors")
    n_pairs = math.comb(len(variables), 2)
    if n_pairs == 0:
        raise ValueError("An interaction needs two predictors, and there is only one.")
    check_memory(n_pairs * _NUMBERS_PER_PAIR, f"{n_pairs:,} pairs", "Name fewer in predictors.")
    readout = choose_readout(fit, "mort" if fit.tree_type == "survival" else None)
    workers = fit.workers.overridden(n_thread, verbose_progress)
    pairs = [dict(pair) for pair in combinations(automatic_values(fit, variables).items(), 2)]
    grids = [every_combination(pair) for pair in pairs]
    means = predict_on_grids(fit, population, grids, readout, workers, summarise(np.empty(0)))

    rows = []
    for output in range(readout.width):
        for pair, grid, mean in zip(pairs, grids, means, strict=True):
            values = mean[output, :, 0]
            scaled = np.log(values + 0.01) if readout.pred_type == "prob" else values
            surface = scaled.reshape([len(axis) for axis in pair.values()], order="F")
            table = grid.copy(deep=False)
            table.insert(2, "mean", values, allow_duplicates=True)
            rows.append((sep.join(map(str, pair)), _score(surface), table))
    names, scores, tables = zip(*rows, strict=True)
    nested = np.fromiter(tables, object, len(tables))
    columns = {"interaction": names, "score": scores, "pd_values": nested}
    result = pd.DataFrame(output_column(readout, n_pairs) | columns)
    return result.sort_values("score", ascending=False, kind="stable", ignore_index=True)
