"""Keep rows tied that a forest cannot tell apart.

Two such rows differ out of bag only because each one's prediction lacks its own outcome and
holds the other's. That ranks them backwards, so a rank statistic has to count them as a tie.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from aorsf._core.jit import Floats, Ints
from aorsf._design.ordering import dense_ranks
from aorsf._scoring.estimate import Estimate, mean_of

_LARGE_CELL = 10
_N_FOLDS, _N_SHIFTS = 10, 12


@dataclass(frozen=True)
class Cells:
    """Each row's set of rows that share its leaf in every tree."""

    codes: Ints
    n_trees: int

    def __getitem__(self, rows: np.ndarray) -> Cells:
        return replace(self, codes=self.codes[rows])

    def means(self, values: Floats) -> Floats:
        known = ~np.isnan(values)
        sums = np.bincount(self.codes, np.where(known, values, 0.0))
        return (sums / np.maximum(np.bincount(self.codes, known), 1))[self.codes]

    def as_in_folds(self, scores: Floats) -> list[Floats]:
        """Shift each large cell as leaving out a tenth of the rows would, several times over.

        One row's outcome can decide the order of two cells that hardly differ. Cross-validation
        blurs that order, and so does not swing to 0.25 on a useless predictor.
        """
        sizes = np.bincount(self.codes)
        if (sizes > 0).sum() * _LARGE_CELL > len(scores):
            return [scores]
        # Scores vary within a cell by a row's own share of it, and by which trees left it out.
        spread = self.means((scores - self.means(scores)) ** 2)
        over_bags = spread / (1 / sizes[self.codes] + math.e / self.n_trees)
        steps = [NormalDist().inv_cdf((k + 0.5) / _N_SHIFTS) for k in range(_N_SHIFTS)]
        shifts = np.random.default_rng(0).permuted(np.tile(steps, (len(sizes), 1)), axis=1)
        deviation = np.sqrt(over_bags / (_N_FOLDS - 1))
        return [scores + sign * deviation * z[self.codes] for z in shifts.T for sign in (1, -1)]


def with_ties[Share: (float, Estimate)](
    statistic: Callable[[Floats], Share], scores: Floats, cells: Cells | None
) -> Share:
    """Give a share of concordant pairs, in which the pairs within a cell count a half.

    Ranking by cell, with and without the scores inside it, differs by just those pairs.
    """
    if cells is None:
        return statistic(scores)
    by_cell = np.where(np.isnan(scores), np.nan, cells.codes * float(len(scores)))
    within = statistic(by_cell + dense_ranks(scores)[0]) - statistic(by_cell)
    return mean_of([statistic(shifted) for shifted in cells.as_in_folds(scores)]) - within


def pooled_if_fairer(
    statistic: Callable[[Floats], float], scores: Floats, cells: Cells | None
) -> Floats:
    """Give one score a row, for a picture: its own or its cell's mean, whichever ranks fairly."""
    if cells is None:
        return scores
    fair = with_ties(statistic, scores, cells)
    return min(scores, cells.means(scores), key=lambda values: abs(statistic(values) - fair))
