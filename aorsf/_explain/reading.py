"""`read_forest` and `rit`: the steps of an iterative forest's search, for use by hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from aorsf._core.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.trees import BY_LEVEL
from aorsf._design import Design
from aorsf._models.growth import check_seed
from aorsf._models.item_sets import RitSettings, intersect, new_sets, weigh
from aorsf._models.model import bags_of, trees_of
from aorsf._models.paths import (
    Features,
    check_has_sides,
    leaf_predictions,
    read_paths,
    visit_leaves,
)
from aorsf._models.prediction import encode_rows
from aorsf._models.random_forest import AxisForest, check_axis_forest
from aorsf._runtime.arguments import flag, public, whole_number
from aorsf._runtime.threads import Workers


@dataclass(frozen=True, eq=False, repr=False)
class ForestLeaves:
    """A forest's leaves, as `read_forest` returns and describes them."""

    tree_info: pd.DataFrame
    node_feature: sparse.csr_array
    node_threshold: sparse.csr_array
    node_step: sparse.csr_array
    node_obs: sparse.csr_array
    features: Features
    design: Design

    @property
    def feature_names(self) -> list[str]:
        return list(self.features.names)

    def __repr__(self) -> str:
        (n_rows, n_leaves), n_features = self.node_obs.shape, self.node_feature.shape[1]
        return (
            f"<{n_leaves:,} leaves, {n_features:,} features and {n_rows:,} rows: "
            "tree_info, node_feature, node_threshold, node_obs, feature_names>"
        )


def _selection(fit: AxisForest, x: np.ndarray, oob_importance: Any) -> int:
    is_training = fit.training is not None and np.array_equal(x, fit.training.x)
    if oob_importance is None:
        oob_importance = is_training and fit.in_bag is not None
    if not flag("oob_importance", oob_importance):
        return ALL_ROWS
    bags_of(fit, "oob_importance=True")
    if not is_training:
        raise ValueError("oob_importance=True needs x to be the training rows, in their order.")
    return OUT_OF_BAG


@public
def read_forest(
    fit: AxisForest,
    x: Any = None,
    *,
    varnames_grp: Any = None,
    oob_importance: bool | None = None,
    first_split: bool = True,
    signed: bool = True,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> ForestLeaves:
    """List a random forest's leaves, with the features on their paths and the rows in them.

    Parameters
    ----------
    fit : RandomForest or IterativeForest
        A forest for classification or regression.
    x : DataFrame or array, optional
        The rows to send down the trees; by default the training rows.
    varnames_grp : list or dict, optional
        A name for each predictor. Those that share one count as one feature.
    oob_importance : bool, optional
        Whether a leaf counts only its tree's out-of-bag rows; by default, if `x` is the
        training rows.
    first_split : bool
        Whether a path keeps only its first split on each predictor.
    signed : bool
        Whether the low and the high side of a split are separate features.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    ForestLeaves
        With these attributes:

        - ``tree_info`` (DataFrame). A row a leaf: ``prediction`` (the mean, or the class's position
          from 0), ``node_idx``, ``parent`` and ``tree``, all counted from 0, and ``size_node``, its
          rows in `node_obs`.
        - ``node_feature`` (sparse array). Leaves x `feature_names`: 1 where the path has that
          feature.
        - ``node_threshold``, ``node_step`` (sparse array). In the same cells, the feature's first
          cut and the number of the node that it led to.
        - ``node_obs`` (sparse array). Rows x leaves: 1 where the row reaches the leaf.
        - ``feature_names`` (list of str). Every low side (``x-``) and then every high side
          (``x+``), or the names without signs.

    Examples
    --------
    >>> from aorsf import penguins, random_forest, read_forest
    >>> fit = random_forest(penguins, "sex ~ bill_depth_mm + body_mass_g", ntree=10)
    >>> read_forest(fit).feature_names
    ['bill_depth_mm-', 'body_mass_g-', 'bill_depth_mm+', 'body_mass_g+']
    """
    check_axis_forest(fit)
    check_has_sides(fit.tree_type, "read_forest")
    trees, workers = trees_of(fit), fit.workers.overridden(n_thread, verbose_progress)
    features, coded = Features.of(fit.design, varnames_grp, signed), encode_rows(fit, x, None).x
    rows, reached = visit_leaves(fit, coded, _selection(fit, coded, oob_importance), workers)
    paths = read_paths(trees, features, flag("first_split", first_split), workers)
    leaves, splits, roots = paths.leaves, paths.parent[paths.steps], trees.first_node[paths.tree_of]
    info = {
        "prediction": leaf_predictions(fit, paths),
        "node_idx": leaves - roots[leaves],
        "parent": np.maximum(paths.parent[leaves] - roots[leaves], -1),
        "tree": paths.tree_of[leaves],
        "size_node": np.bincount(reached, minlength=len(leaves)),
    }

    def by_feature(values: np.ndarray) -> sparse.csr_array:
        shape = len(leaves), len(features.names)
        return sparse.csr_array((values, paths.sets.items, paths.sets.first), shape, copy=True)

    # A factor's cut lies between the codes of two levels; more levels than that have none.
    level_cuts = np.where(trees.count[splits] == 3, 0.5, np.nan)
    return ForestLeaves(
        pd.DataFrame(info),
        by_feature(np.ones(len(splits), np.int32)),
        by_feature(np.where(trees.kind[splits] == BY_LEVEL, level_cuts, trees.cut[splits])),
        by_feature(paths.steps - roots[paths.steps]),
        sparse.csr_array((np.ones_like(rows), (rows, reached)), (len(coded), len(leaves))),
        features,
        fit.design,
    )


def _read_sets(z: Any) -> sparse.csr_array:
    matrix = sparse.csr_array(z if sparse.issparse(z) else np.asarray(z, float), copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.ndim != 2 or (matrix.data != 1).any():
        raise ValueError("z must be a table of 0 and 1, with a row a set and a column an item.")
    return matrix


@public
def rit(
    z: Any,
    weights: Any = None,
    depth: int = 10,
    branch: int = 5,
    n_trees: int = 100,
    min_inter_sz: int = 2,
    *,
    names: Any = None,
    seed: int | None = None,
    verbose_progress: bool | None = None,
) -> pd.DataFrame:
    """Find the sets of items that many rows share, by random intersection trees.

    Parameters
    ----------
    z : array, sparse array or DataFrame
        0 and 1, with a row for each set and a column for each item.
    weights : array, optional
        Each row's relative chance of being drawn.
    depth : int
        The most rows that are intersected along one branch.
    branch : int
        The children of each node.
    n_trees : int
        The number of trees.
    min_inter_sz : int
        The smallest set to report. A branch stops when it has shrunk to this size.
    names : list, optional
        The items' names; by default a frame's columns, or positions from 0.
    seed, verbose_progress : optional
        As in `random_forest`.

    Returns
    -------
    DataFrame
        ``interaction``, a tuple of items, by falling ``prevalence``: the exact weighted share of
        the rows that hold it.

    Examples
    --------
    >>> from aorsf import rit
    >>> rit([[1, 1, 1], [1, 1, 0], [1, 1, 0], [0, 0, 1]], names=["a", "b", "c"], seed=1).head(1)
      interaction  prevalence
    0      (a, b)        0.75
    """
    workers, matrix = Workers().overridden(None, verbose_progress), _read_sets(z)
    n_rows, n_items = matrix.shape
    labels = list(getattr(z, "columns", range(n_items)) if names is None else names)
    if len(labels) != n_items:
        raise ValueError(f"names must name the {n_items} columns of z, but has {len(labels)}.")
    chances = np.ones(n_rows) if weights is None else np.asarray(weights, float)
    if chances.shape != (n_rows,):
        raise ValueError(f"weights must have {n_rows} values, one a row, not {chances.shape}.")
    if not np.isfinite(chances).all() or (chances < 0).any() or (n_rows and not chances.any()):
        raise ValueError("weights must be finite and at least 0, and not all 0.")
    settings = RitSettings(
        whole_number("depth", depth, 2),
        whole_number("branch", branch, 1),
        whole_number("n_trees", n_trees, 1),
        whole_number("min_inter_sz", min_inter_sz, 1),
    )
    sets = new_sets(np.diff(matrix.indptr), matrix.indices)
    found = sorted(intersect(sets, chances, settings, check_seed("seed", seed), workers))
    sums = weigh(sets, np.column_stack([chances, chances]), [(), *found], workers)[:, 0]
    named = pd.Series([tuple(labels[item] for item in one) for one in found], dtype=object)
    table = pd.DataFrame({"interaction": named, "prevalence": sums[1:] / sums[0]})
    return table.sort_values("prevalence", ascending=False, kind="stable", ignore_index=True)
