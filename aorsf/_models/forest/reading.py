"""List a random forest's leaves, as an iterative forest's search reads them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from aorsf._base.model import bags_of, trees_of
from aorsf._base.predicting.prediction import encode_rows
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.tree.trees import BY_LEVEL
from aorsf._design import Design
from aorsf._models.forest.importance import require_random_forest
from aorsf._models.forest.paths import (
    Features,
    check_has_sides,
    leaf_predictions,
    read_paths,
    visit_leaves,
)
from aorsf._runtime.arguments import flag, public
lazy from aorsf._models.forest.model import RandomForest


class NamedSets(sparse.csr_array):
    """A sparse array whose rows pandas can select, and whose columns keep their names."""

    columns: list[str] | None = None

    def __getitem__(self, key: Any) -> Any:
        rows, *others = key if isinstance(key, tuple) else (key,)
        rows = rows.to_numpy() if isinstance(rows, pd.Series) else rows
        part = super().__getitem__((rows, *others) if others else rows)
        if isinstance(part, NamedSets) and all(
            isinstance(k, slice) and k == slice(None) for k in others
        ):
            part.columns = self.columns
        return part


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


def _selection(fit: RandomForest, x: np.ndarray, oob_importance: Any) -> int:
    is_training = fit.training is not None and np.array_equal(x, fit.training.x, equal_nan=True)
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
    fit: RandomForest,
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
    require_random_forest(fit)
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

    def by_feature(values: np.ndarray) -> NamedSets:
        shape = len(leaves), len(features.names)
        table = NamedSets((values, paths.sets.items, paths.sets.first), shape, copy=True)
        table.columns = list(features.names)
        return table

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
