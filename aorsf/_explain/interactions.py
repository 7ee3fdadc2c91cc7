"""Pairwise interaction scores from double-centred partial dependence."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, for_call
from aorsf._base.predicting.readout import Readout, choose_readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.jit import Floats
from aorsf._design.data.captions import with_captions
from aorsf._explain.dependence_tables import output_column, own_rows
from aorsf._explain.grid import Population, Reduction, predict_on_grids
from aorsf._explain.pred_spec import automatic_values, every_combination, find_variables
from aorsf._runtime.arguments import check_memory, public

_NUMBERS_PER_PAIR = 2_000  # Two small data frames.
_FLOOR = 0.02  # Added before a logarithm, as a share of the mean risk.
_TINY = 1e-12


def _log_cumulative_hazard(risk: Floats, floor: Floats) -> Floats:
    return np.log(floor - np.log1p(-risk * (1 - _FLOOR / 2)))


def _log_odds(share: Floats, floor: Floats) -> Floats:
    return np.log((share + floor) / (1 - share + floor))


_LINKS = {"risk": _log_cumulative_hazard, "prob": _log_odds}


def _mean_and_link(fit: Model, population: Population, readout: Readout) -> Reduction:
    """Average the rows' predictions, and then the same on the scale where effects add up.

    A forest flattens risks near 0 and 1, which would pass for an interaction, so there a row
    counts by its binomial variance.
    """
    own = Sums(fit, population.x, readout, population.selection).add(fit.workers.quiet).values().T
    if not (known := ~np.isnan(own[0])).any():
        raise ValueError("No row has a prediction from these trees. Grow more of them.")
    link, own = _LINKS.get(readout.pred_type), own[:, None, known]
    weights, rate = own * (1 - own) + _TINY, own.mean(axis=2, keepdims=True)
    floor = _FLOOR * np.minimum(rate, 1 - rate) + _TINY

    def reduce(values: Floats) -> Floats:
        values = values if known.all() else values[:, :, known]
        mean = linked = values.mean(axis=2)
        if link is not None:
            linked = (link(values, floor) * weights).sum(axis=2) / weights.sum(axis=2)
        return np.stack(np.broadcast_arrays(mean, linked), axis=2)

    return reduce


def _score(surface: Floats) -> float:
    """The root mean square of what the two variables' separate effects leave."""
    left = surface - surface.mean(axis=0) - surface.mean(axis=1)[:, None] + surface.mean()
    return float(np.sqrt(np.mean(left**2))) if min(surface.shape) > 1 else 0.0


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

    A pair's out-of-bag dependence is computed on the automatic grid, as the log cumulative
    hazard at the fit's first horizon, the log odds or the mean. The score is the root mean square
    of what remains once each variable's own effect is taken out, so it is 0 if the two add up.

    Parameters
    ----------
    fit : model
        A fitted model. Only a forest's dependence is out of bag.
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
        dependence behind each score: the ``mean`` prediction, and the ``link`` that was scored.
        Classification has a row for each ``class``.

    Examples
    --------
    >>> from aorsf import orsf, penguins
    >>> fit = orsf(penguins, "body_mass_g ~ .", n_tree=50)
    >>> fit.orsf_vint(["sex", "flipper_length_mm"])["interaction"].tolist()
    ['sex..flipper_length_mm']
    """
    fit = for_call(fit, cause, n_thread, verbose_progress)
    population, variables = own_rows(fit), list(fit.design.variables)
    if predictors is not None:
        named = [predictors] if isinstance(predictors, str) else predictors
        variables = find_variables(fit, named, "predictors")
    n_pairs = math.comb(len(variables), 2)
    if n_pairs == 0:
        raise ValueError("An interaction needs two predictors, and there is only one.")
    check_memory(n_pairs * _NUMBERS_PER_PAIR, f"{n_pairs:,} pairs", "Name fewer in predictors.")
    readout = choose_readout(fit, None, None if fit.horizons is None else fit.horizons[:1])
    pairs = [dict(pair) for pair in combinations(automatic_values(fit, variables).items(), 2)]
    grids = [every_combination(pair) for pair in pairs]
    reduce = _mean_and_link(fit, population, readout)
    means = predict_on_grids(fit, population, grids, readout, reduce)

    rows = []
    for output in range(readout.width):
        for pair, grid, mean in zip(pairs, grids, means, strict=True):
            values, linked = mean[output].T
            surface = linked.reshape([len(axis) for axis in pair.values()], order="F")
            table = grid.copy(deep=False)
            table.insert(2, "mean", values, allow_duplicates=True)
            table.insert(3, "link", linked, allow_duplicates=True)
            rows.append((sep.join(map(str, pair)), _score(surface), table))
    names, scores, tables = zip(*rows, strict=True)
    nested = np.fromiter(tables, object, len(tables))
    columns = {"interaction": names, "score": scores, "pd_values": nested}
    classes = output_column(readout, n_pairs) if fit.class_levels else {}
    result = with_captions(pd.DataFrame(classes | columns), fit.design.captions)
    return result.sort_values("score", ascending=False, kind="stable", ignore_index=True)
