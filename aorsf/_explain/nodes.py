"""One tree as a data frame."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._core.trees import count_trees
from aorsf._models.model import Model, trees_of
from aorsf._models.readout import Readout, choose_readout
from aorsf._runtime.arguments import public, whole_number


def _rule(coefficients: dict[Any, float], cut: float) -> str:
    terms = (
        f"{'-' if coef < 0 else '+'} {abs(coef):.5g}*{name}" for name, coef in coefficients.items()
    )
    return f"{' '.join(terms).removeprefix('+ ')} <= {cut:.6g}"


class _Tree:
    def __init__(self, fit: Model, number: int) -> None:
        trees = trees_of(fit)
        nodes = slice(*trees.first_node[number : number + 2])
        self.child, self.start, self.count, self.cut, self.size = (
            getattr(trees, name)[nodes] for name in ("child", "start", "count", "cut", "size")
        )
        entries = slice(*trees.first_entry[number : number + 2])
        self.key, self.value = trees.key[entries], trees.value[entries]
        self.splits = np.flatnonzero(self.child).tolist()

    def entries(self, node: int) -> tuple[np.ndarray, Floats]:
        run = slice(self.start[node], self.start[node] + self.count[node])
        return self.key[run], self.value[run]

    def parents_and_depths(self) -> tuple[np.ndarray, np.ndarray]:
        parent, depth = np.full(len(self.child), -1), np.zeros(len(self.child), int)
        for node in self.splits:
            children = slice(self.child[node], self.child[node] + 2)
            parent[children], depth[children] = node, depth[node] + 1
        return parent, depth

    def predictions(self, readout: Readout) -> Floats:
        leaf, values = readout.new_leaf(), np.zeros((len(self.child), readout.width))
        for node in np.flatnonzero(self.child == 0).tolist():
            key, value = self.entries(node)
            leaf.update(key=key, value=value, count=len(key))
            readout.reader(leaf)
            values[node] = leaf.out[: readout.width]
        for node in self.splits[::-1]:
            children = slice(self.child[node], self.child[node] + 2)
            values[node] = self.size[children] @ values[children] / self.size[children].sum()
        return values


def _numbers(values: np.ndarray, present: np.ndarray) -> Any:
    return pd.arrays.IntegerArray(values.astype(np.int64), ~present)


def _prediction_columns(readout: Readout, values: Floats) -> tuple[dict[str, Any], str]:
    classes = readout.response.classes
    if classes is not None:
        shares = {f"prob_{label}": values[:, k] for k, label in enumerate(classes.categories)}
        commonest = pd.Categorical.from_codes(values.argmax(axis=1), dtype=classes)
        return {"prediction": commonest, **shares}, "Class"
    if readout.columns is None:
        return {"prediction": values[:, 0]}, "Mean"
    horizon = readout.columns[0]
    label = f"Risk at {horizon:.10g}" if isinstance(horizon, float) else f"Risk at {horizon}"
    return {"prediction": readout.by_column(values)[:, 0]}, label


@public
def tree(fit: Model, i: int = 0, pred_horizon: Any = None) -> pd.DataFrame:
    """Show one tree's nodes.

    A row goes left when the sum of its values times the ``coefficients`` is at most ``cut``.
    Values are in the variables' own units: a factor's column, such as ``sex_f``, is 0 or 1, and
    an ordered factor counts its levels from 1.

    Parameters
    ----------
    fit : model
        A fitted model.
    i : int
        The tree, counted from 0.
    pred_horizon : number or timedelta, optional
        The time of a survival tree's risks; by default the fit's first.

    Returns
    -------
    DataFrame
        Indexed by ``node``, the number that ``pred_type="leaf"`` reports; the root is 0. It has
        ``parent``, ``left``, ``right``, ``depth``, ``split`` (the rule, rounded for reading),
        ``coefficients``, ``cut``, ``size`` (in-bag weight), ``prediction`` and, for classes,
        each ``prob_<class>``. A split's prediction is its leaves' mean, weighted by size.

    Examples
    --------
    >>> from aorsf import orsf, penguins
    >>> fit = orsf(penguins, "species ~ bill_length_mm + flipper_length_mm", n_tree=5)
    >>> sorted(fit.tree(0).loc[0, "coefficients"])
    ['bill_length_mm', 'flipper_length_mm']
    """
    nodes = _Tree(fit, whole_number("i", i, 0, count_trees(trees_of(fit)) - 1))
    if np.size(pred_horizon) > 1:
        raise ValueError("A tree's table has one pred_horizon.")
    readout, is_split = choose_readout(fit, None, pred_horizon), nodes.child > 0
    coefficients, rules = np.full((2, len(is_split)), None)
    for node in nodes.splits:
        columns, coefs = nodes.entries(node)
        names = [fit.design.columns[column].name for column in columns]
        coefficients[node] = dict(zip(names, coefs.tolist(), strict=True))
        rules[node] = _rule(coefficients[node], nodes.cut[node])
    parent, depth = nodes.parents_and_depths()
    predictions, label = _prediction_columns(readout, nodes.predictions(readout))
    table = pd.DataFrame(
        {
            "parent": _numbers(parent, parent >= 0),
            "left": _numbers(nodes.child, is_split),
            "right": _numbers(nodes.child + 1, is_split),
            "depth": depth,
            "split": pd.Series(rules, dtype=object),
            "coefficients": coefficients,
            "cut": np.where(is_split, nodes.cut, np.nan),
            "size": nodes.size,
            **predictions,
        }
    ).rename_axis("node")
    table.attrs["prediction"] = label
    return table
