"""The log-rank chi-square of one ordered column's cuts."""

import math

from aorsf._core.axis.scans import valid_cuts
from aorsf._core.axis.state import AxisNode
from aorsf._core.jit import (
    LANES,
    bits,
    chosen_first,
    count_bits,
    indices_from,
    inlined,
    kernel,
    load,
    splat,
    store,
    store_indices,
)
from aorsf._core.ladder import add_at, clear_ladder, sum_below
from aorsf._core.outcomes.survival import fill_logrank_terms, logrank_of_cuts

_FEW_CUTS = 64  # Up to so many, a pass over the rows for every eight beats the ladders.


@kernel
def prepare_logrank_scan(node: AxisNode) -> None:
    """Sum the log-rank terms over the times at which each row is at risk.

    `y` becomes its observed less expected deaths, for a unit of weight.
    """
    terms, hazard, factors, spread, n_times = node.axis.logrank, 0.0, 0.0, 0.0, 0
    fill_logrank_terms(node)
    for i in range(node.n_rows - 1, -1, -1):
        hazard, factors = hazard + node.signal[i], factors + node.events.variance_factor[i]
        spread += node.events.variance_factor[i] * node.cumulative[i + 1]
        n_times += node.signal[i] != 0.0
        terms.deaths[i], node.y[i] = node.y[i], node.y[i] / node.weight[i] - hazard
        terms.spread[i], terms.factors[i], terms.n_reached[i] = spread, factors, n_times
    terms.n_times = n_times


@inlined
def _scan_every_cut(node: AxisNode) -> None:
    """It takes O(n log n). The variance is sum(c L (n - L)), with L the left weight at risk.

    A row that moves left adds to L^2 through each row already there, while both are at risk.
    """
    axis, terms = node.axis, node.axis.logrank
    n_ranks, excess, variance, moved = terms.n_times + 1, 0.0, 0.0, 0.0
    clear_ladder(terms.weights, n_ranks)
    clear_ladder(terms.weighted_factors, n_ranks)
    for k in range(axis.scan.count):
        i = axis.ordered[k]
        weight, factors, rank = node.weight[i], terms.factors[i], terms.n_reached[i]
        with_later = factors * (moved - sum_below(terms.weights, n_ranks, rank))
        with_earlier = sum_below(terms.weighted_factors, n_ranks, rank)
        shared = 2.0 * (with_later + with_earlier) + weight * factors
        variance += weight * (terms.spread[i] - shared)
        excess, moved = excess + weight * node.y[i], moved + weight
        add_at(terms.weights, n_ranks, rank, weight)
        add_at(terms.weighted_factors, n_ranks, rank, weight * factors)
        axis.scan.gain[k] = excess * excess / variance if variance > 1e-8 else 0.0


@inlined
def _list_valid_cuts(node: AxisNode) -> int:
    """Stop once there are more than a few."""
    axis, count, k = node.axis, 0, 0
    while k < axis.scan.count and count <= _FEW_CUTS:
        valid = bits(valid_cuts(axis.scan, k, axis.leaf_min_rows))
        store_indices(axis.logrank.cuts, count, chosen_first(indices_from(k), valid))
        count, k = count + count_bits(valid), k + LANES
    return count


@inlined
def _score_listed_cuts(node: AxisNode, n_cuts: int) -> None:
    """A row's projection is its place in the order. Missing rows have none, and stay right."""
    axis, terms = node.axis, node.axis.logrank
    for i in range(0, node.n_rows, LANES):
        store(node.projection, i, splat(math.inf))
    for k in range(axis.scan.count):
        node.projection[axis.ordered[k]] = k
    for first in range(0, n_cuts, LANES):
        store(terms.scores, first, logrank_of_cuts(node, terms.deaths, load(terms.cuts, first))[2])
    for place in range(n_cuts):
        axis.scan.gain[terms.cuts[place]] = terms.scores[place]


@kernel
def scan_logrank(node: AxisNode) -> None:
    n_cuts = _list_valid_cuts(node)
    if n_cuts > _FEW_CUTS:
        _scan_every_cut(node)
    elif n_cuts > 0:
        _score_listed_cuts(node, n_cuts)
