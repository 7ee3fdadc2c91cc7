"""The settings of `rpart` that limit a tree's size."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from aorsf._runtime.arguments import number, public, whole_number


@dataclass(frozen=True)
class CartControl:
    """The settings of `rpart`, as `rpart_control` returns them."""

    minsplit: int
    minbucket: int
    cp: float
    maxsurrogate: int
    xval: int | tuple[int, ...]  # A count, or each row's fold.
    maxdepth: int
    maxcompete: int = 4
    derived: tuple[str, ...] = ()  # Those of `minsplit` and `minbucket` that were not given.

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "derived"}

    def changed(self, changes: dict[str, Any]) -> CartControl:
        """Check the changes, and derive afresh what was not given."""
        given = {name: one for name, one in self.arguments().items() if name not in self.derived}
        return rpart_control(**given | changes)


def _check_xval(xval: Any) -> int | tuple[int, ...]:
    if not pd.api.types.is_list_like(xval):
        return whole_number("xval", xval, 0)
    folds, labels = pd.factorize(pd.Series(list(xval)))
    if len(labels) < 2 or folds.min() < 0:
        raise ValueError("xval must be a count, or a label for each row with two or more folds.")
    return tuple(folds.tolist())


@public
def rpart_control(
    minsplit: int | None = None,
    minbucket: int | None = None,
    cp: float = 0.01,
    *,
    maxcompete: int = 4,
    maxsurrogate: int = 5,
    xval: Any = 10,
    maxdepth: int = 30,
) -> CartControl:
    """Gather the settings of `rpart`.

    Parameters
    ----------
    minsplit : int, optional
        The fewest rows in a node that is split; by default 20, or three times `minbucket`.
    minbucket : int, optional
        The fewest rows in a leaf; by default a third of `minsplit`.
    cp : float
        A branch is kept if it saves more than this share of the root's risk for each split.
    maxcompete : int
        The most runners-up that `summary` lists for a split.
    maxsurrogate : int
        The most surrogates that a split keeps for missing values.
    xval : int or sequence
        The number of folds, 0 for none, or each row's fold, by position. A Series that is
        given straight to `rpart` matches by label, as weights do.
    maxdepth : int
        The depth of the deepest node; the root's is 0.

    Returns
    -------
    object
        For the `control` argument of `rpart`.

    Examples
    --------
    >>> from aorsf import rpart_control
    >>> rpart_control(minbucket=5).minsplit
    15
    """
    sizes = {"minsplit": minsplit, "minbucket": minbucket}
    if minbucket is not None:
        minbucket = whole_number("minbucket", minbucket, 1)
    if minsplit is None:
        minsplit = 20 if minbucket is None else min(3 * minbucket, 2**31 - 1)
    minsplit = whole_number("minsplit", minsplit, 1)
    return CartControl(
        minsplit=minsplit,
        minbucket=minbucket or max(round(minsplit / 3), 1),
        cp=number("cp", cp, -1),
        maxsurrogate=whole_number("maxsurrogate", maxsurrogate, 0),
        xval=_check_xval(xval),
        maxdepth=whole_number("maxdepth", maxdepth, 0),
        maxcompete=whole_number("maxcompete", maxcompete, 0),
        derived=tuple(name for name, size in sizes.items() if size is None),
    )


def settle_control(control: Any, settings: dict[str, Any]) -> CartControl:
    given = {name: value for name, value in settings.items() if value is not None}
    if isinstance(control, CartControl):
        derived = tuple(name for name in control.derived if name not in given)
        return replace(rpart_control(**control.arguments() | given), derived=derived)
    if not isinstance(control, dict | None):
        raise TypeError(f"control must come from rpart_control(), not {type(control).__name__}.")
    return rpart_control(**(control or {}) | given)
