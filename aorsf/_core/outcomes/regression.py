"""Regression nodes: deviations from the mean, the linear model's terms and leaves."""

from aorsf._core.jit import kernel
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.tree.state import Node, rows_of, write_entry


@kernel
def open_regression(node: Node) -> float:
    rows = rows_of(node)
    # Measuring from one of the node's own values keeps an offset from costing digits.
    origin, total, excess, varies = node.sample.y[rows[0]], 0.0, 0.0, False
    for i in range(node.n_rows):
        row = rows[i]
        weight, y = node.bag.weight[row], node.sample.y[row] - origin
        node.weight[i], node.y[i], node.witness[i] = weight, y, row
        total += weight
        excess += weight * y
        varies |= y != 0.0
    node.total, node.mean, node.n_witnesses = total, origin + excess / total, node.n_rows
    if not varies or total < node.limits.split_min_obs:
        return 0
    sum_squares = 0.0
    for i in range(node.n_rows):
        node.y[i] -= excess / total
        node.signal[i] = node.weight[i] * node.y[i]
        sum_squares += node.signal[i] * node.y[i]
    node.sum_squares = sum_squares
    return node.n_rows


@kernel
def write_mean(node: Node) -> None:
    write_entry(node, 0, 0, node.mean)
    node.n_written = 1


@kernel
def start_linear(node: ObliqueNode) -> None:
    model = node.model
    for i in range(node.n_rows):
        model.curvature[i], model.residual[i] = node.weight[i], node.signal[i]
    model.n_block_rows = node.n_rows


@kernel
def update_linear(node: ObliqueNode) -> float:
    model, log_likelihood = node.model, 0.0
    for i in range(node.n_rows):
        error = node.y[i] - model.eta[i]
        model.curvature[i], model.residual[i] = node.weight[i], node.weight[i] * error
        log_likelihood -= 0.5 * model.residual[i] * error
    model.n_block_rows = node.n_rows
    return log_likelihood
