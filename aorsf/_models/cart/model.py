"""A single tree: its state, and pruning it."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.growing.axis import gain_by_column
from aorsf._base.model import Model, require_family, trees_of
from aorsf._design.training import Style, Training
from aorsf._models.cart import display, stored
from aorsf._models.cart.growing import CartControl, fit_cart
from aorsf._models.cart.tree import SAME_COMPLEXITY, CartTree, as_trees, subtree
from aorsf._models.verbs import Verbs
from aorsf._runtime.arguments import number, public
from aorsf._runtime.threads import Workers


@public
def prune(fit: DecisionTree, cp: float) -> DecisionTree:
    """Collapse the splits whose complexity is at most `cp`.

    Parameters
    ----------
    fit : DecisionTree
        A fitted tree, which stays as it is.
    cp : float
        A value from ``fit.cptable`` gives that row's tree.

    Returns
    -------
    DecisionTree

    Examples
    --------
    >>> from aorsf import penguins, prune, rpart
    >>> prune(rpart(penguins, "species ~ .", seed=1), cp=0.1).cptable["nsplit"].tolist()
    [0, 1, 2]
    """
    require_family(fit, "rpart", "a tree")
    cp = max(number("cp", cp, -1), fit.control.cp)
    tree = subtree(fit.cart, cp)
    table = fit.cptable.iloc[: (fit.cptable["CP"] > cp + SAME_COMPLEXITY).sum() + 1].copy()
    table.loc[len(table), "CP"] = cp
    control = replace(fit.control, cp=cp)
    return replace(fit, cart=tree, trees=as_trees(tree), cptable=table, control=control)


@public
def printcp(fit: DecisionTree) -> None:
    """Print the variables in use, the root's error and ``fit.cptable``.

    Parameters
    ----------
    fit : DecisionTree
        A fitted tree.

    Examples
    --------
    >>> from aorsf import penguins, printcp, rpart
    >>> printcp(rpart(penguins, "species ~ .", xval=0))
    Classification tree:
    ...
    Root node error: 187/333 = 0.56156
    ...
    """
    require_family(fit, "rpart", "a tree")
    print(display.cp_text(fit))


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(Model, Verbs):
    """A single tree, as `rpart` returns it.

    Attributes
    ----------
    cptable : DataFrame
        A row for each nested subtree: ``CP``, the least that gives it; ``nsplit``; and, as
        shares of the root's risk, its ``rel_error``, its cross-validated ``xerror`` and that
        figure's standard error ``xstd``. The last two need `xval`.
    """

    family: ClassVar[str] = "rpart"
    style: ClassVar[Style] = Style(is_linear=False, routes_missing=True, drops_unusable=True)
    attributes: ClassVar[str] = "cptable frame variable_importance control seed"
    cuts_are_strict: ClassVar[bool] = True
    r_types: ClassVar[dict[str, tuple[str, ...]]] = {
        **{name: (name,) for name in ("prob", "class")},
        **dict.fromkeys(("vector", "matrix"), ("mean",)),
    }

    control: CartControl
    seed: int
    cart: CartTree
    cptable: pd.DataFrame

    prune = prune
    printcp = printcp

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> DecisionTree:
        one_fold = np.zeros(np.count_nonzero(rows), np.int32)
        return replace(self, **fit_cart(some_rows(training, rows), self.control, one_fold, workers))

    def arguments(self) -> dict[str, Any]:
        return vars(self.control) | {"seed": self.seed}

    def without_rows(self) -> Self:
        xval = self.control.xval
        control = replace(self.control, xval=xval if isinstance(xval, int) else len(set(xval)))
        return replace(super().without_rows(), control=control)

    @property
    def frame(self) -> pd.DataFrame:
        """The printed nodes, under R's numbers: ``var``, ``n``, ``wt``, ``dev``, ``yval``..."""
        return display.node_frame(self)

    @property
    def variable_importance(self) -> pd.Series:
        """Each used variable's summed gains; a surrogate gets its adjusted agreement's share."""
        gains = gain_by_column(trees_of(self), len(self.design.columns))
        values = pd.Series(gains, [column.name for column in self.design.columns])
        return values[gains > 0].sort_values(ascending=False, kind="stable").rename("importance")

    records: ClassVar[Any] = classmethod(stored.records)
    check_loaded = stored.check
    __repr__ = display.as_text
    _repr_html_ = display.as_html
