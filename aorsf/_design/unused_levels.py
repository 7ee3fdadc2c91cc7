"""Code the levels that were declared, but had no training rows, so that they predict neutrally."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aorsf._design.data.vector import Vector, with_levels
from aorsf._design.formula.functions import FACTOR_MAKERS
from aorsf._design.formula.syntax import Expression, deparse
from aorsf._design.variables import Variable


def code_unused_levels(
    factor: Vector, seen: tuple[Any, ...], sources: Sequence[Variable], term: Expression
) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's code, and the share of each `seen` level for the dummies to take.

    An unused level gets the code past the seen ones, which no split lists. In an ordered factor it
    lies between its neighbours. `sources` are the variables that the factor was made from.
    """
    declared = [level for source in sources for level in source.declared]
    if term.value in FACTOR_MAKERS and (term.args[1:] or "levels" in dict(term.keywords)):
        declared = list(factor.levels or ())  # The formula gives the order.
    levels = tuple(dict.fromkeys([*seen, *declared]))
    codes = np.minimum(np.arange(len(levels), dtype=np.float64), len(seen))
    if factor.ordered:
        rank = {level: position for position, level in enumerate(declared)}
        ranks = np.array([rank.get(level, len(rank)) for level in levels])
        known, unused = np.split(ranks, [len(seen)])
        codes[len(seen) :] = np.interp(unused, known, codes[: len(seen)], -0.5, len(seen) - 0.5)
    shares = dict(zip(sources[0].levels or (), sources[0].shares, strict=True))
    if shares.keys() != set(seen):  # A term such as ifelse() made levels of its own.
        shares = dict.fromkeys(seen, 1 / len(seen))
    rows = Vector(with_levels(factor, levels, deparse(term)))
    return rows.look_up(codes), np.array([shares[level] for level in seen])
