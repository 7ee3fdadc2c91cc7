"""How often two rows share a leaf, and a map of that."""

from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from scipy.linalg import eigh

from aorsf._base.model import Model, bags_of, training_of, trees_of
from aorsf._base.predicting.prediction import encode_rows
from aorsf._core.explain.meetings import Neighbours, count_meetings
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.tree.trees import count_trees
from aorsf._core.tree.workspace import new_walk
from aorsf._design.data.table import Table
from aorsf._design.data.weights import column_or_array
from aorsf._display import style
from aorsf._display.legends import legend
from aorsf._runtime.arguments import check_memory, flag, public
from aorsf._runtime.threads import batches

MOST_ROWS = 20_000
_PAIRS_PER_CALL = 200_000_000


def _count_shared(fit: Model, x: Floats, selection: int) -> Floats:
    trees, n_rows = trees_of(fit), len(x)
    walk = new_walk(trees, x, n_rows, selection, fit.in_bag)
    job = Neighbours(walk=walk, n_rows=n_rows, counts=np.zeros((n_rows, n_rows)))

    def work(_: Any) -> Any:
        for some in batches(0, count_trees(trees), _PAIRS_PER_CALL // n_rows**2):
            job.first_tree, job.stop_tree = some.start, some.stop
            count_meetings(job)
            yield len(some)

    fit.workers.run("Counting proximities", work, [None], count_trees(trees))
    return job.counts


@public
def proximity(fit: Model, new_data: Any = None, oob_prox: bool | None = None) -> pd.DataFrame:
    """Give, for each pair of rows, the share of the trees in which they reach the same leaf.

    Parameters
    ----------
    fit : forest
    new_data : DataFrame, optional
        By default the training rows. At most 20,000.
    oob_prox : bool, optional
        Whether to count only the trees that left both rows out; by default for the training rows.

    Returns
    -------
    DataFrame
        Rows x rows, with 1 on the diagonal.

    Examples
    --------
    >>> from aorsf import penguins, random_forest
    >>> random_forest(penguins, "species ~ .", seed=1).proximity().shape
    (333, 333)
    """
    is_oob = new_data is None if oob_prox is None else flag("oob_prox", oob_prox)
    if is_oob and new_data is not None:
        raise ValueError("oob_prox is for the training rows; leave new_data out.")
    bags = bags_of(fit, "An out-of-bag proximity") if is_oob else None
    rows = encode_rows(fit, new_data, None)
    count = fit.n_real_rows if new_data is None else len(rows.x)
    if not 0 < count <= MOST_ROWS:
        raise ValueError(
            f"Proximities take a number for each pair of rows, so there must be 1 to "
            f"{MOST_ROWS:,} rows, not {count:,}. Pass some of them as new_data."
        )
    check_memory(count**2 * 3 // 2, f"The proximities of {count:,} rows", "Pass fewer as new_data.")
    shares = _count_shared(fit, rows.x[:count], OUT_OF_BAG if is_oob else ALL_ROWS)
    if bags is None:
        shares /= count_trees(trees_of(fit))
    else:
        left_out = np.unpackbits(~bags, 1, count, bitorder="little").astype(np.float32)
        both = left_out.T @ left_out
        shares /= np.maximum(both, 1, out=both)
    np.fill_diagonal(shares, 1.0)
    return pd.DataFrame(shares, rows.index[:count], rows.index[:count], copy=False)


def scaled_to_a_plane(distances: Floats) -> Floats:
    """Classical multidimensional scaling, as R's cmdscale does it."""
    squares = distances**2
    centred = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares.mean() - squares
    sizes, axes = eigh(centred / 2, subset_by_index=[len(centred) - 2, len(centred) - 1])
    return (axes * np.sqrt(sizes.clip(0)))[:, ::-1]


@public
def mds_plot(fit: Model, fac: Any = None, *, ax: Axes | None = None) -> Axes:
    """Map the training rows, so that those that often share a leaf lie close together.

    Parameters
    ----------
    fit : forest
    fac : str, Series or array, optional
        What colours the rows; by default their class.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from aorsf import mds_plot, penguins, random_forest
    >>> mds_plot(random_forest(penguins, "species ~ .", seed=1)).get_xlabel()
    'Dimension 1'
    """
    near, training = proximity(fit), training_of(fit, "mds_plot()")
    points = scaled_to_a_plane(1 - near.to_numpy())
    if fac is not None:
        labels = pd.Series(column_or_array("fac", fac, Table(training.frame()[: len(near)])))
    else:
        codes = getattr(training.outcome, "codes", np.zeros(len(near), int))[: len(near)]
        labels = pd.Series(np.array(fit.class_levels or [""], object)[codes])
    codes, levels = pd.factorize(labels, sort=True, use_na_sentinel=False)
    ax, entries = style.axes(ax), []
    for k, (level, color) in enumerate(zip(levels, style.colors(len(levels)), strict=True)):
        marker = style.MARKERS[k % len(style.MARKERS)]
        x, y = points[codes == k].T
        entries.append((ax.scatter(x, y, s=16, color=color, marker=marker), level))
    ax.set(xlabel="Dimension 1", ylabel="Dimension 2")
    if len(entries) > 1:
        legend(ax, entries)
    return ax
