"""Classification nodes: class runs, the logistic model's terms and leaves."""

import math

from aorsf._core.jit import (
    LANES,
    first_lanes,
    inlined,
    kernel,
    load_indices,
    pick,
    rest,
    store,
    store_indices,
    take,
    where,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.tree.state import Node, accumulate_weights, rows_of, write_entry


@inlined
def class_weight(node: Node, label: int) -> float:
    return node.cumulative[node.class_stop[label + 1]] - node.cumulative[node.class_stop[label]]


@inlined
def _class_stop(node: Node, label: int, start: int) -> int:
    """Find the first row of a later class, by bisection."""
    rows, span = rows_of(node), node.n_rows - start
    if span == 0 or node.sample.key[rows[start]] != label:
        return start
    while span > 1:
        half = span >> 1
        start = pick(node.sample.key[rows[start + half]] == label, start + half, start)
        span -= half
    return start + 1


@inlined
def _gather_classes(node: Node) -> None:
    """Class k ends up at positions class_stop[k]:class_stop[k + 1]."""
    rows = rows_of(node)
    for i in range(0, node.n_rows, LANES):
        store(node.weight, i, take(node.bag.weight, rest(rows, i)))
        store_indices(node.witness, i, load_indices(rows, i))
    accumulate_weights(node)
    node.n_witnesses = node.n_rows
    for label in range(node.sample.n_classes):
        node.class_stop[label + 1] = _class_stop(node, label, node.class_stop[label])


@inlined
def _choose_target(node: Node) -> int:
    """Pick the class that splits the rows most evenly from the rest; give the smaller side."""
    support = 0
    for label in range(node.sample.n_classes):
        n_class = node.class_stop[label + 1] - node.class_stop[label]
        smaller_side = min(n_class, node.n_rows - n_class)
        if smaller_side >= support:
            support, node.target = smaller_side, label
    return support


@kernel
def open_classification(node: Node) -> float:
    _gather_classes(node)
    support = _choose_target(node)
    if support == 0 or node.total < node.limits.split_min_obs:
        return 0
    first, stop = node.class_stop[node.target], node.class_stop[node.target + 1]
    for i in range(0, node.n_rows, LANES):
        store(node.y, i, where(first_lanes(first - i), 0.0, where(first_lanes(stop - i), 1.0, 0.0)))
    return support


@kernel
def write_shares(node: Node) -> None:
    n_present = 0
    for label in range(node.sample.n_classes):
        share = class_weight(node, label) / node.total
        write_entry(node, n_present, label, share)
        n_present += share > 0
    node.n_written = n_present


@kernel
def prepare_auc(node: Node) -> None:
    """Summed over one side of a cut, these give sensitivity + specificity - 1."""
    cases = class_weight(node, node.target)
    per_case, per_control = 1.0 / cases, 1.0 / (node.total - cases)
    for i in range(node.n_rows):
        node.signal[i] = node.weight[i] * (per_case if node.y[i] > 0 else -per_control)


@kernel
def start_logistic(node: ObliqueNode) -> None:
    model = node.model
    for i in range(node.n_rows):
        model.curvature[i] = 0.25 * node.weight[i]
        model.residual[i] = (node.y[i] - 0.5) * node.weight[i]
    model.n_block_rows = node.n_rows


@kernel
def update_logistic(node: ObliqueNode) -> float:
    model, log_likelihood = node.model, 0.0
    for i in range(node.n_rows):
        eta, weight = model.eta[i], node.weight[i]
        odds_against = math.exp(-abs(eta))
        likelier = 1.0 / (1.0 + odds_against)
        unlikelier = odds_against * likelier
        model.curvature[i] = weight * likelier * unlikelier
        model.residual[i] = weight * (node.y[i] - (likelier if eta > 0 else unlikelier))
        log_likelihood += weight * (node.y[i] * eta - max(eta, 0.0) + math.log(likelier))
    model.n_block_rows = node.n_rows
    return log_likelihood
