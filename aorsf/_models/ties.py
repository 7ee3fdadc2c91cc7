"""Keep rows tied that a forest cannot tell apart.

Two such rows differ out of bag only because each one's prediction lacks its own outcome and
holds the other's. That ranks them backwards, so a rank statistic has to count them as a tie.
"""

from collections.abc import Callable

import numpy as np

from aorsf._core.jit import Floats, Ints
from aorsf._core.traverse import ALL_ROWS
from aorsf._core.trees import count_leaves, count_trees
from aorsf._design.marks import count_copies, mark_rows
from aorsf._models.model import Model, trees_of
from aorsf._models.ordering import dense_ranks
from aorsf._models.readout import TAG, Readout
from aorsf._models.tally import Sums

_FEW_LEAVES = 4  # With more in a tree, only equal rows share every leaf.
_LEAST_SHARE = 1e-3  # Of the pairs. Fewer ties cannot move a statistic's third digit.


def find_cells(fit: Model, x: Floats) -> Ints | None:
    """Number the sets of rows that share a leaf in every tree; None if too few pairs do."""
    if fit.tree_type == "regression":
        return None
    trees = trees_of(fit)
    if count_leaves(trees) < _FEW_LEAVES * count_trees(trees):
        tags = Sums(fit, x, Readout(TAG, fit.response), ALL_ROWS).add(fit.workers.quiet).values()
        marks = tags[:, 0]
    else:
        is_own = fit.training is not None and x is fit.training.x
        marks = fit.training.marks[0] if fit.training and is_own else mark_rows(x)
    if count_copies(marks) == 0:
        return None
    cells = dense_ranks(marks)[0]
    sizes = np.bincount(cells).astype(float)
    return cells if sizes @ (sizes - 1) > _LEAST_SHARE * len(x) ** 2 else None


def with_ties(statistic: Callable[[Floats], float], scores: Floats, cells: Ints | None) -> float:
    """Give a share of concordant pairs, in which the pairs within a cell count a half.

    Ranking by cell, with and without the scores inside it, differs by just those pairs.
    """
    if cells is None:
        return statistic(scores)
    by_cell = np.where(np.isnan(scores), np.nan, cells * float(len(cells)))
    within = statistic(by_cell + dense_ranks(scores)[0]) - statistic(by_cell)
    return statistic(scores) - within


def pooled_if_fairer(
    statistic: Callable[[Floats], float], scores: Floats, cells: Ints | None
) -> Floats:
    """Give one score a row, for a picture: its own or its cell's mean, whichever ranks fairly."""
    if cells is None:
        return scores
    fair = with_ties(statistic, scores, cells)
    pooled = (np.bincount(cells, scores) / np.maximum(np.bincount(cells), 1))[cells]
    return min(scores, pooled, key=lambda values: abs(statistic(values) - fair))
