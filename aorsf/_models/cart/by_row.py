"""The figures of each row's leaf: R's `type="vector"` and `"matrix"`, and residuals."""

import numpy as np
import pandas as pd

from aorsf._base.model import require_family, training_of, trees_of
from aorsf._base.predicting.readout import Prediction
from aorsf._base.response import cheapest_class
from aorsf._core.jit import Floats
from aorsf._models.cart.growing import reach_leaves
from aorsf._models.cart.methods import choose_method
from aorsf._models.cart.tree import leaf_places
from aorsf._runtime.arguments import public
lazy from aorsf._models.cart.model import DecisionTree


def node_counts(fit: DecisionTree) -> Floats:
    """Trees from format 1 keep none, but have no prior either."""
    nodes = fit.cart.nodes
    return nodes.value * nodes.weight[:, None] if nodes.counts is None else nodes.counts


def node_shares(fit: DecisionTree) -> Floats:
    """Give the probability of reaching each node, under any prior."""
    counts, weight, prior = node_counts(fit), fit.cart.nodes.weight, fit.rules.prior
    if prior is None:
        return weight / weight[0]
    return counts / np.where(counts[0] > 0, counts[0], np.inf) @ prior


def _node_matrix(fit: DecisionTree) -> pd.DataFrame:
    value, counts = fit.cart.nodes.value, node_counts(fit)
    if fit.class_levels is None:
        return pd.DataFrame({"rate": value[:, 0], "events": counts[:, 0]})
    columns = {"level": cheapest_class(value, fit.response.loss) + 1}
    for prefix, figures in (("count", counts), ("prob", value)):
        columns |= {f"{prefix}_{c}": figures[:, k] for k, c in enumerate(fit.class_levels)}
    return pd.DataFrame(columns).assign(nodeprob=node_shares(fit))


def in_r_form(fit: DecisionTree, r_type: str, predicted: Prediction) -> Prediction:
    """Look up the types that `r_types` answers with each row's leaf."""
    if fit.r_types[r_type] != ("leaf",):
        return predicted
    numbers = predicted.to_numpy(float)[:, 0]
    is_placed, places = ~np.isnan(numbers), np.full(len(numbers), -1)
    places[is_placed] = leaf_places(fit.cart, trees_of(fit), numbers[is_placed].astype(int))
    matrix = _node_matrix(fit).reindex(places).set_axis(predicted.index)
    return matrix if r_type == "matrix" else matrix["level"]


@public
def residuals(fit: DecisionTree) -> pd.Series:
    """Give the training rows' residuals, of R's usual type.

    Parameters
    ----------
    fit : DecisionTree
        A fitted tree.

    Returns
    -------
    Series
        The outcome less its prediction; the events less those expected; or, for a class, the
        loss of predicting as the tree does.

    Examples
    --------
    >>> from aorsf import penguins, rpart
    >>> int(rpart(penguins, "species ~ .", maxdepth=1).residuals().sum())
    71
    """
    require_family(fit, "rpart", "a tree")
    training = training_of(fit, "residuals()")
    method, leaves = choose_method(training, fit.rules), reach_leaves(fit, fit.cart, training.x)
    values = method.residuals(fit.cart.nodes, np.arange(fit.n_obs), leaves)
    return pd.Series(values, fit.index, name="residual")
