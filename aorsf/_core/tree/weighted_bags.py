"""Draw a bag in which each unit has a chance of its own."""

from aorsf._core.jit import Floats, Ints, inlined, kernel, rest
from aorsf._core.random import below, uniform
from aorsf._core.tree.state import Node


@inlined
def _draw_with_replacement(node: Node, draws: Ints, expected: Floats, n_units: int, n: int) -> None:
    running, total = node.projection, 0.0
    for unit in range(n_units):
        total += expected[unit]
        running[unit], draws[unit] = total, 0
    for _ in range(n):
        target, unit, span = uniform(node.stream) * total, 0, n_units
        while span > 1:
            half = span >> 1
            unit, span = unit + half * (running[unit + half - 1] <= target), span - half
        draws[unit] += 1


@inlined
def _draw_systematically(node: Node, draws: Ints, expected: Floats, n_units: int) -> None:
    """Lay the chances end to end in a random order, and take a unit at each whole step."""
    order, running = node.bag.spare, uniform(node.stream)
    for unit in range(n_units):
        other = below(node.stream, unit + 1)
        order[unit] = order[other]
        order[other] = unit
    for place in range(n_units):
        running += expected[order[place]]
        draws[order[place]] = running >= 1.0
        running -= draws[order[place]]


@inlined
def _hold_some_out(node: Node, n_units: int) -> int:
    n_left = 0
    for unit in range(n_units):
        node.bag.draws[unit] *= uniform(node.stream) >= node.bagging.held_out
        n_left += node.bag.draws[unit]
    return n_left


@kernel
def draw_weighted_bag(node: Node) -> None:
    bagging, n_drawn = node.bagging, 0
    while n_drawn == 0:
        for stratum in range(bagging.n_strata):
            first, stop = bagging.first_unit[stratum], bagging.first_unit[stratum + 1]
            draws, expected = rest(node.bag.draws, first), rest(bagging.expected, first)
            if bagging.with_replacement:
                _draw_with_replacement(
                    node, draws, expected, stop - first, bagging.n_draws[stratum]
                )
            else:
                _draw_systematically(node, draws, expected, stop - first)
        n_drawn = _hold_some_out(node, bagging.first_unit[bagging.n_strata])
