"""A single tree's other split rules: information, Poisson deviance and altered priors."""

import math

from aorsf._core.axis.scans import x_log_x
from aorsf._core.axis.state import AxisNode
from aorsf._core.axis.surrogates import SurrogateNode
from aorsf._core.jit import inlined, kernel, run
from aorsf._core.tree.state import rows_of


@inlined
def _add_side_information(node: AxisNode, first: int, step: int, shift: int) -> float:
    """Add to each cut the log likelihood of one of its sides, and give that of all the rows."""
    axis, weight, summed = node.axis, 0.0, 0.0
    for label in range(node.sample.n_classes):
        axis.class_left[label] = 0.0
    for turn in range(axis.scan.count):
        k = first + step * turn
        i = axis.ordered[k]
        label = node.sample.key[rows_of(node)[i]]
        before = axis.class_left[label]
        axis.class_left[label], weight = before + node.weight[i], weight + node.weight[i]
        summed += x_log_x(axis.class_left[label]) - x_log_x(before)
        if k >= shift:
            axis.scan.gain[k - shift] += summed - x_log_x(weight)
    return summed - x_log_x(weight)


@kernel
def scan_information(node: AxisNode) -> None:
    """The drop in weight x entropy."""
    scan = node.axis.scan
    for k in range(scan.count):
        scan.gain[k] = 0.0
    baseline = _add_side_information(node, 0, 1, 0)
    _add_side_information(node, scan.count - 1, -1, 1)
    for k in range(scan.count):
        scan.gain[k] -= baseline


@inlined
def _log_likelihood(events: float, expected: float) -> float:
    return events * math.log(events / expected) if events > 0.0 else 0.0


@kernel
def scan_rates(node: AxisNode) -> None:
    """The drop in Poisson deviance. `weight` is the exposure, and `y` the rate."""
    axis, exposure, events = node.axis, 0.0, 0.0
    for k in range(axis.scan.count):
        i = axis.ordered[k]
        exposure, events = exposure + node.weight[i], events + node.weight[i] * node.y[i]
        axis.left_weight[k], axis.left_squares[k] = exposure, events
    rate, exposure, events = events / exposure, 0.0, 0.0
    for k in range(axis.scan.count - 1, -1, -1):
        left = _log_likelihood(axis.left_squares[k], rate * axis.left_weight[k])
        axis.scan.gain[k] = 2.0 * (left + _log_likelihood(events, rate * exposure))
        i = axis.ordered[k]
        exposure, events = exposure + node.weight[i], events + node.weight[i] * node.y[i]


@kernel
def find_tilted_split(node: SurrogateNode) -> float:
    """Search under the tilted weights. Surrogates go by the plain ones."""
    rows, events = rows_of(node), 0.0
    for i in range(node.n_rows):
        node.weight[i] *= node.surrogates.tilt[rows[i]]
    if node.sample.n_classes == 0:
        for i in range(node.n_rows):
            node.y[i] = node.sample.y[rows[i]]
            events += node.weight[i] * node.y[i]
        node.sum_squares = events  # The scale of the gains' rounding error.
    is_found = run(node.surrogates.find_tilted, node)
    for i in range(node.n_rows):
        node.weight[i] = node.bag.weight[rows[i]]
    return is_found
