"""What is gained by treating first those whom a rule ranks highest (Yadlowsky et al.)."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import ndtr

from aorsf._base.folds import refit_to
from aorsf._base.growing.growth import count_units, sampling_units
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.predicting.tally import predict_coded
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._design import Training
from aorsf._design.data.table import Table
from aorsf._design.data.weights import column_or_array
from aorsf._design.ordering import dense_ranks
from aorsf._display.html import tables_html
from aorsf._models.causal.inference import as_table
from aorsf._models.causal.scores import (
    effects_in,
    out_of_bag,
    robust_scores,
    rows_of,
    unshrunk,
)
from aorsf._runtime.arguments import check_level, choice, listing, number, public, whole_number
from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers
lazy from aorsf._models.causal.model import CausalForest

TARGETS = ("AUTOC", "QINI")
_N_HALVES, _N_FOLDS = 400, 5
_OVERLAP = 2.0  # Under a constant effect each pair of rows counts twice: each ranks the other.
# The folds share the nuisance models, so they are not quite independent. Chosen by simulation.
_SHARED_NUISANCE = 1.2
_OWN = "own effects"


class Ranked(NamedTuple):
    """Rows from the highest priority down."""

    scores: Floats
    weights: Floats
    ties: np.ndarray
    subjects: np.ndarray

    @classmethod
    def of(
        cls, scores: Floats, priorities: Floats, weights: Floats, subjects: np.ndarray
    ) -> Ranked:
        order = np.argsort(-priorities, kind="stable")
        ties = dense_ranks(-priorities[order])[0]
        return cls(scores[order], weights[order], ties, dense_ranks(subjects)[0][order])

    def gains(self, target: str, shares: Floats, is_in: Any = slice(None)) -> Floats:
        """Give the area, and then the TOC at each share. Tied rows come in a random order."""
        weights, ties = self.weights[is_in], self.ties[is_in]
        totals = np.bincount(ties, weights)
        excess = self.scores[is_in] - np.average(self.scores[is_in], weights=weights)
        gained = (weights * np.bincount(ties, weights * excess)[ties] / totals[ties]).cumsum()
        reached, total = weights.cumsum(), weights.sum()
        area = np.average(gained / (reached if target == "AUTOC" else total), weights=weights)
        curve = np.interp(shares * total, np.append(0, reached), np.append(0, gained))
        return np.append(area, np.where(shares < 1, curve / (shares * total), 0.0))

    def halves(self, target: str, shares: Floats) -> Floats:
        """Random halves of the subjects vary about the whole as the whole does about the truth."""
        rng, count = np.random.default_rng(0), self.subjects.max() + 1
        draws = ((rng.permutation(count) < count // 2)[self.subjects] for _ in range(_N_HALVES))
        return np.array([self.gains(target, shares, is_in) for is_in in draws])


@dataclass(frozen=True, eq=False, repr=False)
class RankedEffect:
    """The result of `rank_average_treatment_effect`, which `plot.toc` draws.

    Attributes
    ----------
    estimates : DataFrame
        For each priority, and each less the one before: ``estimate``, ``std_error``,
        ``conf_low``, ``conf_high`` and ``p_value``.
    toc : DataFrame
        The same for the targeting operator characteristic: the average effect in the top share
        ``q`` of the rows, less that in all of them.
    target : str
    """

    estimates: pd.DataFrame
    toc: pd.DataFrame
    target: str

    def _shown(self) -> tuple[str, pd.DataFrame]:
        table = self.estimates.map(lambda value: f"{value:.3g}").reset_index()
        return f"Rank-weighted average treatment effect: {self.target}", table

    def __repr__(self) -> str:
        title, table = self._shown()
        return f"{title}\n{table.to_string(index=False)}"

    def _repr_html_(self) -> str:
        return tables_html([self._shown()], "")


def _random_folds(fit: CausalForest, training: Training, count: int) -> np.ndarray:
    order = np.random.default_rng(fit.seed % 2**64).permutation(count_units(training))
    return (order % count)[sampling_units(training)]


def _predict_unseen(
    fit: CausalForest, training: Training, splits: list[tuple[np.ndarray, np.ndarray]]
) -> list[Floats]:
    """For each pair of masks, learn from the first and rank the second."""

    def predict(masks: tuple[np.ndarray, np.ndarray], workers: Workers) -> Floats:
        model: Any = refit_to(fit, training, masks[0], workers)
        model = unshrunk(model)
        return predict_coded(model, training.x[masks[1]], choose_readout(model, None), ALL_ROWS)[
            :, 0
        ]

    with Job("Cross-fitting", len(splits), fit.workers) as job:
        return job.each(predict, splits)


def _cross_fitted(fit: CausalForest, training: Training) -> Floats:
    """Rank within each fold, since a fold's forest is shifted against that fold's own effect."""
    folds, ranks = _random_folds(fit, training, _N_FOLDS), np.empty(fit.n_obs)
    splits = [(folds != fold, folds == fold) for fold in np.unique(folds)]
    for (_, own), effects in zip(splits, _predict_unseen(fit, training, splits), strict=True):
        ranks[own] = (pd.Series(effects).rank() - 0.5) / len(effects)
    return ranks


def _trend(along: Floats, priorities: Floats) -> int:
    """Give 1 or -1 if the priorities only rise or only fall along some values, and otherwise 0."""
    known = ~np.isnan(along + priorities)
    order = np.argsort(along[known])
    moves, steps = np.diff(priorities[known][order]), np.diff(along[known][order])
    return 0 if moves[steps == 0].any() else int((moves >= 0).all()) - int((moves <= 0).all())


def _sign_if_own(fit: CausalForest, training: Training, priorities: Floats) -> int:
    """Recognise the forest's own effects, also if they were rounded, cut or turned round."""
    if any(_trend(column, priorities) for column in training.x.T):
        return 0
    quiet = replace(fit, workers=fit.workers.quiet)
    in_bag = predict_coded(quiet, training.x, choose_readout(fit, None), ALL_ROWS)[:, 0]
    return _trend(out_of_bag(fit), priorities) or _trend(in_bag, priorities)


def _read_priority(given: Any, training: Training) -> Floats:
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    kept = (
        None
        if isinstance(given, str) or np.size(given) == len(training.x)
        else training.source.kept
    )
    if isinstance(given, pd.Series) and not given.index.equals(training.source.index):
        kept = None
    frame = training.frame(imputed=False) if kept is None else training.source.restore(training.x)
    values = pd.Series(column_or_array("priorities", given, Table(frame)))
    return pd.to_numeric(values if kept is None else values[kept], errors="coerce").to_numpy(float)


def _fair_priority(fit: CausalForest, name: Any, given: Any) -> tuple[Floats, bool]:
    """Give priorities that have not seen their own rows, and whether they were cross-fitted."""
    training = rows_of(fit, "A rank-weighted effect")
    if given is None:
        return _cross_fitted(fit, training), True
    values = _read_priority(given, training)
    if sign := _sign_if_own(fit, training, values):
        ranks = pd.Series(sign * _cross_fitted(fit, training)).rank().to_numpy() - 0.5
        known = np.sort(values[~np.isnan(values)])  # Any ties among them stay.
        return known[(ranks / len(ranks) * len(known)).astype(int)], True
    if np.isnan(values).any():
        odd = training.index[np.isnan(values)].tolist()
        raise ValueError(f"The priority {name!r} is not a number in rows {listing(odd)}.")
    return values, False


def _name_priorities(priorities: Any) -> dict[Any, Any]:
    if isinstance(priorities, dict) and priorities:
        return priorities
    if isinstance(priorities, pd.DataFrame) and priorities.shape[1] > 1:
        return dict(priorities.items())
    name = priorities if isinstance(priorities, str) else getattr(priorities, "name", None)
    return {_OWN if priorities is None else name or "priority": priorities}


@public
def rank_average_treatment_effect(
    fit: CausalForest,
    priorities: Any = None,
    target: str = "AUTOC",
    *,
    q: Any = None,
    conf_level: float = 0.95,
) -> RankedEffect:
    """Measure how much more those who rank highest gain from treatment than the average row.

    It is 0 if the ranking has nothing to do with the effect.

    Parameters
    ----------
    fit : CausalForest
    priorities : str, Series, array or a dict of them, optional
        A number for each training row, highest first: a covariate, or a risk that was predicted
        out of bag. By default, and for None in a dict, the forest's own effects. Those are
        cross-fitted in five folds, also when you pass ``fit.predict()``.
    target : {"AUTOC", "QINI"}
        The area under the TOC curve, which suits an effect that few rows have; or that weighted by
        the share treated, which suits one that varies gradually.
    q : list of numbers, optional
        The shares at which to give the curve; by default 0.05, 0.1 and so on.
    conf_level : float
        The level of the intervals, which are for these rankings in the population.

    Returns
    -------
    RankedEffect

    Examples
    --------
    >>> from aorsf import causal_forest, penguins
    >>> fit = causal_forest(penguins, "body_mass_g ~ species + year", "sex", seed=1)
    >>> fit.rank_average_treatment_effect({"forest": None, "year": "year"}).estimates.index.tolist()
    ['forest', 'year', 'year - forest']
    """
    training, level = rows_of(fit, "A rank-weighted effect"), check_level("conf_level", conf_level)
    choice("target", target, TARGETS)
    shares = (
        np.arange(1, 21) / 20
        if q is None
        else np.array([number("q", one, 0, 1, above=True) for one in np.ravel(q).tolist()])
    )
    scores, results = robust_scores(effects_in(training), out_of_bag(fit)), {}
    for name, given in _name_priorities(priorities).items():
        values, is_own = _fair_priority(fit, name, given)
        ranked = Ranked.of(scores, values, training.weights, sampling_units(training))
        noise = ranked.halves(target, shares) * (_OVERLAP**0.5 if is_own else 1.0)
        results[name] = np.vstack([ranked.gains(target, shares), noise])
    names = list(results)
    results |= {f"{b} - {a}": results[b] - results[a] for a, b in pairwise(names)}
    freedom, tables = count_units(training) - 1, {}
    for name, found in results.items():
        tables[name] = as_table(found[0], found[1:].std(axis=0, ddof=1), freedom, level)
    areas = pd.concat({name: one[:1] for name, one in tables.items()}, names=["priority", None])
    curves = pd.concat(
        {name: tables[name][1:].set_axis(shares) for name in names}, names=["priority", "q"]
    )
    return RankedEffect(areas.droplevel(1), curves.reset_index(), target)


@public
def test_heterogeneity(
    fit: CausalForest, folds: int | None = None, target: str = "AUTOC"
) -> pd.DataFrame:
    """Test whether the effect varies at all, by Wager's sequential test.

    Each fold is ranked by a forest that was fitted to the folds before it. The folds' rank-weighted
    effects are then independent under a constant effect, so they and their variances add up.
    Summing each fold's t statistic instead rejects too often when the scores are skewed.

    Parameters
    ----------
    fit : CausalForest
    folds : int, optional
        By default 10, or as many as leave ten subjects in each.
    target : {"AUTOC", "QINI"}
        As in `rank_average_treatment_effect`.

    Returns
    -------
    DataFrame
        The ``statistic``, which is standard normal under a constant effect, and its two-sided
        ``p_value``.

    Examples
    --------
    >>> from aorsf import causal_forest, penguins
    >>> fit = causal_forest(penguins, "body_mass_g ~ species + year", "sex", seed=1)
    >>> fit.test_heterogeneity().columns.tolist()
    ['statistic', 'p_value']
    """
    training = rows_of(fit, "test_heterogeneity()")
    most = max(count_units(training) // 10, 2)
    count = min(10, most) if folds is None else whole_number("folds", folds, 2, most)
    choice("target", target, TARGETS)
    fold_of, units = _random_folds(fit, training, count), sampling_units(training)
    scores, area, variance = robust_scores(effects_in(training), out_of_bag(fit)), 0.0, 0.0
    splits = [(fold_of < fold, fold_of == fold) for fold in range(1, count)]
    for (_, own), effects in zip(splits, _predict_unseen(fit, training, splits), strict=True):
        if np.ptp(effects) > 1e-9 * np.abs(effects).max():  # Too few rows grow no split.
            ranked = Ranked.of(scores[own], effects, training.weights[own], units[own])
            area += ranked.gains(target, np.empty(0))[0]
            variance += ranked.halves(target, np.empty(0)).var(ddof=1)
    statistic = area / (_SHARED_NUISANCE * variance) ** 0.5 if variance > 0 else 0.0
    return pd.DataFrame({"statistic": [statistic], "p_value": [2 * ndtr(-abs(statistic))]})
