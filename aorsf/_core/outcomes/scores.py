"""Split rules. Each scores eight cuts, one a lane, in a single pass over a node's rows."""

import math

from aorsf._core.jit import (
    Floats,
    Lanes,
    inlined,
    kernel,
    load,
    multiply_add,
    run,
    splat,
    store,
    where,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.outcomes.classification import class_weight
from aorsf._core.outcomes.survival import logrank_of_cuts
from aorsf._core.tree.state import size_of

_LARGE_SIDE, _CHARGE_PER_COLUMN = 1.3, 0.5  # Chosen by simulation; accuracy is flat around them.


@inlined
def _add_if_left(sums: Lanes, goes_left: Lanes, value: float) -> Lanes:
    return sums + where(goes_left, value, 0.0)


@inlined
def _sum_left(node: ObliqueNode, first: Floats, second: Floats, start: int, stop: int) -> Lanes:
    cuts, first_sum, second_sum = load(node.cuts.value, 0), splat(0.0), splat(0.0)
    for i in range(start, stop):
        goes_left = node.projection[i] <= cuts
        first_sum = _add_if_left(first_sum, goes_left, first[i])
        second_sum = _add_if_left(second_sum, goes_left, second[i])
    return first_sum, second_sum


@kernel
def score_logrank(node: ObliqueNode) -> None:
    cuts = node.cuts
    weight, events, score = logrank_of_cuts(node, node.y, load(cuts.value, 0))
    store(cuts.left_weight, 0, weight)
    store(cuts.left_events, 0, events)
    store(cuts.score, 0, score)


@kernel
def score_concordance(node: ObliqueNode) -> None:
    """Harrell's C or the AUC of the two sides, whichever way round is better."""
    cuts = node.cuts
    events, net_share = _sum_left(node, node.y, node.signal, 0, node.n_rows)
    store(cuts.left_weight, 0, _sum_left(node, node.weight, node.weight, 0, node.n_rows)[0])
    store(cuts.left_events, 0, events)
    store(cuts.score, 0, 0.5 + net_share * where(net_share < 0.0, -0.5, 0.5))


@kernel
def score_gini(node: ObliqueNode) -> None:
    """One less the children's mean Gini impurity."""
    weight, left_squares, right_squares = splat(0.0), splat(0.0), splat(0.0)
    for label in range(node.sample.n_classes):
        start, stop = node.class_stop[label], node.class_stop[label + 1]
        left = _sum_left(node, node.weight, node.weight, start, stop)[0]
        right = class_weight(node, label) - left
        weight += left
        left_squares = multiply_add(left, left, left_squares)
        right_squares = multiply_add(right, right, right_squares)
    purity = left_squares / weight + right_squares / (node.total - weight)
    store(node.cuts.left_weight, 0, weight)
    store(node.cuts.score, 0, purity / node.total)


@kernel
def score_variance(node: ObliqueNode) -> None:
    """The node's variance less its children's mean variance."""
    weight, deviation = _sum_left(node, node.weight, node.signal, 0, node.n_rows)
    store(node.cuts.left_weight, 0, weight)
    store(node.cuts.score, 0, deviation * deviation / (weight * (node.total - weight)))


@kernel
def score_evidence(node: ObliqueNode) -> None:
    """The chi-square of the two sides' difference. A cut with a small side has to earn more."""
    weight, deviation = _sum_left(node, node.weight, node.signal, 0, node.n_rows)
    other, large = node.total - weight, _LARGE_SIDE * math.sqrt(node.sample.n_rows)
    chi_square = deviation * deviation * node.total / (weight * other * node.model.noise)
    is_clear = chi_square > _CHARGE_PER_COLUMN * node.model.n_columns
    is_large = (weight > large) & (other > large)
    store(node.cuts.left_weight, 0, weight)
    store(node.cuts.score, 0, where(is_clear | is_large, chi_square, -1.0))


@kernel
def score_with_entry(node: ObliqueNode) -> None:
    """The rule's left weight is a net one, from which late entrants have dropped out again."""
    run(node.recipe.score_rule, node)
    values, size = load(node.cuts.value, 0), splat(0.0)
    for i in range(node.n_rows):
        size = _add_if_left(size, node.projection[i] <= values, size_of(node.weight[i]))
    store(node.cuts.left_weight, 0, size)
