"""Choose the best of a few random cuts of a projection, without sorting it.

Candidates are the projections of random rows. A candidate that leaves too little on one side
rules out everything beyond it, as in quickselect, so even a node with a single valid cut
finds it in a logarithmic number of passes.
"""

import math

from aorsf._core.jit import (
    LANES,
    Floats,
    absolute,
    bits,
    count_bits,
    first_lanes,
    inlined,
    largest,
    load,
    low_bits,
    lowest_bit,
    mask_of,
    run,
    smallest,
    splat,
    store,
    where,
    without_lowest_bit,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.random import below
from aorsf._core.tree.trees import midpoint

_ROUNDING = 1e-13


@inlined
def _fill_pool(node: ObliqueNode) -> None:
    """Lift each candidate just clear of rounding error.

    Rows whose projections are equal on paper then stay together, and a row that lies exactly
    midway goes left, in whatever order its terms are summed.
    """
    for i in range(0, node.n_rows, LANES):
        values = load(node.projection, i)
        size = node.model.magnitude + absolute(values)
        store(node.cuts.pool, i, values + _ROUNDING * size)


@inlined
def _draw_candidates(node: ObliqueNode, n_pool: int) -> int:
    """Move up to eight values out of the pool, and count those that remain."""
    cuts = node.cuts
    store(cuts.value, 0, splat(math.nan))
    for lane in range(min(LANES, n_pool)):
        drawn = below(node.stream, n_pool)
        n_pool -= 1
        cuts.value[lane], cuts.pool[drawn] = cuts.pool[drawn], cuts.pool[n_pool]
    return n_pool


@inlined
def _bracket_valid_cuts(node: ObliqueNode) -> tuple[float, float]:
    """Give the largest candidate that is too low and the smallest that is too high."""
    cuts, limits = node.cuts, node.limits
    values, weight = load(cuts.value, 0), load(cuts.left_weight, 0)
    events = load(cuts.left_events, 0)
    too_low = (weight < limits.leaf_min_obs) | (events < limits.leaf_min_events)
    too_high = (node.total - weight < limits.leaf_min_obs) | (
        node.events.total - events < limits.leaf_min_events
    )
    drawn = values == values
    low = largest(where(drawn & too_low, values, -math.inf))
    return low, smallest(where(drawn & too_high, values, math.inf))


@inlined
def _prune_pool(node: ObliqueNode, n_pool: int, low: float, high: float) -> int:
    pool, tried, n_kept = node.cuts.pool, load(node.cuts.value, 0), 0
    for i in range(n_pool):
        value = pool[i]
        pool[n_kept] = value
        n_kept += (low < value) & (value < high) & (bits(tried == value) == 0)
    return n_kept


@inlined
def _midway_to_next(node: ObliqueNode, value: float) -> float:
    nearest = splat(math.inf)
    for i in range(0, node.n_rows, LANES):
        others = load(node.projection, i)
        others = where((others > value) & first_lanes(node.n_rows - i), others, math.inf)
        nearest = where(others < nearest, others, nearest)
    return midpoint(value, smallest(nearest))


@inlined
def _repeated_lanes(values: Floats) -> int:
    repeated, all_eight = 0, load(values, 0)
    for lane in range(LANES - 1):
        repeated |= bits(all_eight == values[lane]) & ~low_bits(lane + 1)
    return repeated


@inlined
def _first_few(lanes: int, count: int) -> int:
    """Keep the lowest `count` bits that are set."""
    later = lanes
    for _ in range(min(count, LANES)):
        later = without_lowest_bit(later)
    return lanes ^ later


@inlined
def choose_cut(node: ObliqueNode) -> bool:
    """Set `node.cut` to the best of `n_wanted` valid cuts, if its score is high enough."""
    cuts, n_pool, wanted = node.cuts, node.n_rows, node.cuts.n_wanted
    _fill_pool(node)
    best_score, best_value = -math.inf, 0.0
    while n_pool > 0:
        n_pool = _draw_candidates(node, n_pool)
        run(node.recipe.score_cuts, node)
        low, high = _bracket_valid_cuts(node)
        values = load(cuts.value, 0)
        valid = bits((low < values) & (values < high)) & ~_repeated_lanes(cuts.value)
        counted, scores = _first_few(valid, wanted), load(cuts.score, 0)
        scores = where(mask_of(counted) & (scores > best_score), scores, -math.inf)
        top = largest(scores)
        if top > best_score:
            best_score, best_value = top, cuts.value[lowest_bit(bits(scores == top))]
        wanted -= count_bits(counted)
        n_pool = _prune_pool(node, n_pool, low, high) if wanted > 0 else 0
    if best_score < node.limits.split_min_stat:
        return False
    node.cut, node.gain = _midway_to_next(node, best_value), best_score
    return True
