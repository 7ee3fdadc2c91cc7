"""A single tree: its state, and pruning it."""

from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.growing.axis import gain_by_column
from aorsf._base.growing.growth import check_seed
from aorsf._base.model import Model, require_family, trees_of
from aorsf._base.predicting.links import Link
from aorsf._core.jit import Floats
from aorsf._design import warn_of_repeats
from aorsf._design.roughfix import revise_rough
from aorsf._design.training import Style, Training
from aorsf._models.cart import by_row, display, stored, summary
from aorsf._models.cart.control import CartControl
from aorsf._models.cart.growing import choose_folds, fit_cart
from aorsf._models.cart.parms import Parms, settle_parms, tree_type_for
from aorsf._models.cart.tree import SAME_COMPLEXITY, CartTree, as_trees, subtree
from aorsf._models.verbs import Verbs
from aorsf._runtime.arguments import number, public
from aorsf._runtime.threads import Workers
from aorsf._validation.tuning import retuned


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
    style: ClassVar[Style] = Style(
        is_linear=False,
        routes_missing=True,
        drops_unusable=True,
        takes_offset=True,
        takes_exposure=True,
    )
    attributes: ClassVar[str] = "cptable frame variable_importance control seed tuning"
    cuts_are_strict: ClassVar[bool] = True
    link_type: ClassVar[str] = "response"
    searchable: ClassVar[tuple[str, ...]] = ("cp", "minsplit", "minbucket", "maxdepth")

    control: CartControl
    seed: int
    cart: CartTree
    cptable: pd.DataFrame
    rules: Parms = field(default_factory=Parms)
    baseline: Floats | None = None  # Survival; see `Link`.

    prune = prune
    printcp = printcp
    residuals = by_row.residuals
    in_r_form = by_row.in_r_form

    @classmethod
    def finished(
        cls, training: Training, control: CartControl, parms: Parms, seed: Any, workers: Workers
    ) -> Self:
        """Give what the user gets, with its cross-validation and any warnings."""
        seed = check_seed("seed", seed)
        folds = choose_folds(control.xval, training, seed)
        if folds.any() and isinstance(control.xval, int):
            warn_of_repeats(training)
        return cls(**fit_cart(training, control, parms, folds, workers), seed=seed)

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> Self:
        view, one_fold = retuned(self, training, rows, workers), np.zeros(rows.sum(), np.int32)
        part = some_rows(training, rows)
        return replace(view, **fit_cart(part, view.control, self.rules, one_fold, workers))

    def arguments(self) -> dict[str, Any]:
        own = {"method": self.method, "parms": self.rules.as_argument(), "seed": self.seed}
        return self.control.arguments() | own

    def fitted_to(
        self, training: Training, changes: dict[str, Any], executor: Executor | None
    ) -> Self:
        if executor is not None:
            raise ValueError("rpart grows a single tree, so it takes no executor.")
        given = self.arguments()
        if training.design.parsed.outcome_text != self.design.parsed.outcome_text:
            given |= {"method": None, "parms": None}
        elif changes.get("method", self.method) != self.method:
            given["parms"] = None
        given |= changes
        tree_type = tree_type_for(given["method"])
        if tree_type != training.outcome.tree_type and (tree_type or "method" in changes):
            training = revise_rough(training, tree_type=tree_type, style=self.style)
        parms = settle_parms(training, given["method"], given["parms"])
        limits = {name: changes[name] for name in self.control.arguments() if name in changes}
        control = self.control.changed(limits)
        return self.finished(training, control, parms, given["seed"], self.workers)

    def with_settings(self, changes: dict[str, Any]) -> Self:
        return replace(self, control=self.control.changed(changes))

    def usual_grid(self) -> dict[str, list[Any]]:
        return {"cp": [0.03, 0.01, 0.003, 0.001], "minsplit": [40, 20, 10]}

    def link(self) -> Link | None:
        """A rate multiplies the exposure, or the whole sample's hazard."""
        if not self.cart.is_rate:
            return None
        distribution = "coxph" if self.kind.has_events else "poisson"
        baseline = np.empty(0) if self.baseline is None else self.baseline
        no_classes = np.empty(0, bool)
        return Link(distribution, np.zeros(1), no_classes, self.response.event_times, baseline)

    @property
    def method(self) -> str:
        """``"anova"``, ``"class"``, ``"poisson"`` or ``"exp"``."""
        if self.cart.is_rate:
            return "exp" if self.kind.has_events else "poisson"
        return "class" if self.kind.has_classes else "anova"

    @property
    def r_types(self) -> dict[str, tuple[str, ...]]:  # type: ignore[override]
        if self.cart.is_rate:
            return {"vector": ("response",), "matrix": ("leaf",)}
        if self.kind.has_classes:
            return {
                "prob": ("prob",),
                "class": ("class",),
                "vector": ("leaf",),
                "matrix": ("leaf",),
            }
        return {"vector": ("mean",), "matrix": ("mean",)}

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

    _summarise = summary.summarise
    records: ClassVar[Any] = classmethod(stored.records)
    check_loaded = stored.check
    __repr__ = display.as_text
    _repr_html_ = display.as_html
