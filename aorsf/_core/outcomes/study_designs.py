"""Delayed entry and competing risks, on the ordinary survival node.

A late entrant is two rows of the `Sample`: itself, and a censored twin of negative weight at
its entry time. Every running sum over a risk set then drops it again at that time, so the Cox
step, the split scores and Harrell's C need nothing more.

With several causes, each attempt at a split serves one, and sees the others as censoring.
"""

import math

from aorsf._core.jit import inlined, kernel, run
from aorsf._core.random import below
from aorsf._core.tree.state import CENSORED, Node, rows_of, size_of, write_entry

ANY_CAUSE = -1
# With delayed entry, a leaf's risk set can be tiny at any time. With fewer rows than this, one
# death would end the curve, and with none it would stay flat.
_FEWEST_AT_RISK = 2
_LARGEST_HAZARD = 0.9
_PRIOR_EVENTS = 1.0


@inlined
def _focus(node: Node, cause: int) -> float:
    """Open the node for one cause, moving its events behind the others at the same time."""
    rows, sample, n_kept, n_held = rows_of(node), node.sample, 0, 0
    for i in range(node.n_rows):
        row = rows[i]
        is_event = (sample.key[row] != CENSORED) & (
            (cause == ANY_CAUSE) | (sample.cause[row] == cause)
        )
        node.events.key_of_row[row] = sample.key[row] if is_event else CENSORED
        rows[n_kept], node.bag.spare[n_held] = row, row
        n_kept, n_held = n_kept + (not is_event), n_held + is_event
        if n_held > 0 and (i + 1 == node.n_rows or sample.key[rows[i + 1]] != sample.key[row]):
            for k in range(n_held):
                rows[n_kept + k] = node.bag.spare[k]
            n_kept, n_held = n_kept + n_held, 0
    return run(node.causes.open_one, node)


@inlined
def _tally_causes(node: Node) -> None:
    rows, sample, total = rows_of(node), node.sample, 0.0
    for cause in range(sample.n_causes):
        node.causes.sums[cause] = 0.0
    for i in range(node.n_rows):
        row = rows[i]
        total += size_of(node.bag.weight[row])
        node.causes.sums[sample.cause[row]] += node.bag.weight[row] * (sample.key[row] != CENSORED)
    node.total = total


@kernel
def open_competing(node: Node) -> float:
    """List the causes that have enough events to split on, and count them."""
    _tally_causes(node)
    count = 0
    for cause in range(node.sample.n_causes):
        node.class_stop[count] = cause
        is_served = node.causes.served in (ANY_CAUSE, cause)
        count += is_served and node.causes.sums[cause] >= node.limits.split_min_events
    return count if node.total >= node.limits.split_min_obs else 0


@kernel
def find_competing_split(node: Node) -> float:
    """Start from a random cause, and turn to the next one whenever an attempt fails."""
    n_causes = node.support
    first = below(node.stream, n_causes)
    for turn in range(node.causes.n_turns):
        node.causes.current = node.class_stop[(first + turn) % n_causes]
        if turn == 0 or n_causes > 1:
            node.support = int(_focus(node, node.causes.current))
        node.n_constant = 0  # Constant among one cause's events is not so among another's.
        if node.support > 0 and run(node.causes.split_one, node) > 0:
            return 1
    return 0


@inlined
def _relative_rate(node: Node, cause: int) -> float:
    """The leaf's events over those that the whole sample's hazard expects, shrunk towards 1."""
    rows, sample, observed, expected = rows_of(node), node.sample, 0.0, 0.0
    for i in range(node.n_rows):
        observed += node.y[i] * (sample.cause[rows[i]] == cause)
        expected += node.weight[i] * sample.baseline[cause, sample.reach[rows[i]]]
    return (observed + _PRIOR_EVENTS) / (max(expected, 0.0) + _PRIOR_EVENTS)


@inlined
def _write_rates(node: Node, time: int, borrows: bool) -> None:
    n_causes = node.sample.n_causes
    for cause in range(n_causes):
        rate = node.causes.sums[n_causes + cause] * borrows
        write_entry(node, node.n_written + cause, ~(time * n_causes + cause), rate)
    node.n_written += n_causes


@inlined
def _write_hazards(node: Node, time: int, last: int, more_enter: bool) -> None:
    """Store each cause's hazard at one time, whose risk set ends at position `last`."""
    rows, sample, deaths, i = rows_of(node), node.sample, 0.0, last
    for cause in range(sample.n_causes):
        node.causes.sums[cause] = 0.0
    while i >= 0 and sample.key[rows[i]] == time:
        node.causes.sums[sample.cause[rows[i]]] += node.weight[i]
        deaths, i = deaths + node.weight[i], i - 1
    # The curve cannot end while there are rows still to enter.
    at_risk = max(node.cumulative[last + 1], deaths / _LARGEST_HAZARD if more_enter else deaths)
    for cause in range(sample.n_causes):
        write_entry(
            node, node.n_written, time * sample.n_causes + cause, node.causes.sums[cause] / at_risk
        )
        node.n_written += node.causes.sums[cause] > 0


@kernel
def write_curves(node: Node) -> None:
    """Store the leaf's own hazards; where its risk set is thin, a multiple of the sample's."""
    rows, sample = rows_of(node), node.sample
    if sample.n_causes > 1:
        _focus(node, ANY_CAUSE)
    has_entry, n_at_risk = sample.has_entry, 0
    for i in range(node.n_rows):
        n_at_risk += 1 if node.weight[i] > 0 else -1
    for cause in range(sample.n_causes * has_entry):
        node.causes.sums[sample.n_causes + cause] = _relative_rate(node, cause)
    node.n_written, covered, borrows, n_to_enter = 0, 0, False, (node.n_rows - n_at_risk) >> 1
    for i in range(node.n_rows - 1, -1, -1):
        reach = sample.reach[rows[i]]
        if reach > covered:  # Rows 0 to i make the risk set at event times covered:reach.
            is_thin = has_entry and n_at_risk < _FEWEST_AT_RISK
            if is_thin != borrows:
                _write_rates(node, covered, is_thin)
            if not is_thin and sample.key[rows[i]] != CENSORED:
                _write_hazards(node, reach - 1, i, n_to_enter > 0)
            covered, borrows = reach, is_thin
        n_at_risk = n_at_risk + (1 if node.weight[i] < 0 else -1)
        n_to_enter = n_to_enter - (node.weight[i] < 0)
    if has_entry and not borrows:
        _write_rates(node, covered, True)
    node.cut = math.inf if has_entry else covered
