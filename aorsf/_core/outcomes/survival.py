"""Survival nodes: risk sets, the Cox model's terms, the split rules' terms and leaves."""

import math

from aorsf._core.jit import LANES, Floats, inlined, kernel, load, multiply_add, splat, store
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.tree.state import CENSORED, Node, rows_of, size_of, write_entry

_MAX_ETA = 300.0  # Keeps products of a risk and a hazard finite when a fit diverges.


@inlined
def _gather_events(node: Node) -> None:
    rows, events = rows_of(node), node.events
    total, total_events, count = 0.0, 0.0, 0
    for i in range(node.n_rows):
        row = rows[i]
        weight, key = node.bag.weight[row], node.events.key_of_row[row]
        is_event = key != CENSORED
        total += weight
        total_events += weight * is_event
        node.weight[i], node.y[i], node.cumulative[i + 1] = weight, weight * is_event, total
        events.position[count], events.key[count], node.witness[count] = i, key, row
        count += is_event
    node.total, node.events.total = total, total_events
    events.count = node.n_witnesses = count


@inlined
def _find_ties(node: Node) -> None:
    events = node.events
    first_key, last_key, start, stop = CENSORED, CENSORED, 0, 0
    for forward in range(events.count):
        backward = events.count - 1 - forward
        opens, closes = events.position[forward], events.position[backward] + 1
        start = start if events.key[forward] == first_key else opens
        stop = stop if events.key[backward] == last_key else closes
        first_key, last_key = events.key[forward], events.key[backward]
        events.tie_start[forward], events.tie_stop[backward] = start, stop


@inlined
def _deaths_and_at_risk(node: Node, event: int) -> tuple[float, float]:
    at_risk = node.cumulative[node.events.tie_stop[event]]
    return at_risk - node.cumulative[node.events.tie_start[event]], at_risk


@inlined
def _clear(values: Floats, count: int) -> None:
    for i in range(0, count, LANES):
        store(values, i, splat(0.0))


@inlined
def _size(node: Node) -> float:
    size = 0.0
    for i in range(node.n_rows):
        size += size_of(node.weight[i])
    return size


@kernel
def open_survival(node: Node) -> float:
    _gather_events(node)
    _find_ties(node)
    if node.sample.has_entry:
        node.total = _size(node)
    limits = node.limits
    large_enough = node.total >= limits.split_min_obs
    return node.events.count if large_enough and node.events.total >= limits.split_min_events else 0


@kernel
def write_hazards(node: Node) -> None:
    """Store each event time's hazard; both Kaplan-Meier and Nelson-Aalen follow from those."""
    events, n_steps = node.events, 0
    for event in range(events.count - 1, -1, -1):
        deaths, at_risk = _deaths_and_at_risk(node, event)
        write_entry(node, n_steps, events.key[event], deaths / at_risk)
        n_steps += events.position[event] == events.tie_start[event]
    node.n_written, node.cut = n_steps, node.sample.reach[rows_of(node)[0]]


@inlined
def fill_logrank_terms(node: Node) -> None:
    """Put each time's hazard and hypergeometric factor at the last row of its risk set."""
    _clear(node.signal, node.n_rows)
    _clear(node.events.variance_factor, node.n_rows)
    for event in range(node.events.count):
        deaths, at_risk = _deaths_and_at_risk(node, event)
        # Fractional weights can leave under one death, where the tie correction has no meaning.
        survivors = at_risk - deaths
        tie_correction = survivors / max(at_risk - 1.0, survivors, 1e-300)
        last, per_head = node.events.tie_stop[event] - 1, 1.0 / at_risk
        node.signal[last] = deaths * per_head
        node.events.variance_factor[last] = deaths * per_head * per_head * tie_correction


@kernel
def prepare_logrank(node: Node) -> None:
    fill_logrank_terms(node)


@kernel
def prepare_concordance(node: Node) -> None:
    """Give each row its net share of the comparable pairs: those it outlives, less the rest."""
    signal, events = node.signal, node.events
    event, earlier_deaths, tied_deaths, n_pairs = events.count - 1, 0.0, 0.0, 0.0
    for i in range(node.n_rows - 1, -1, -1):
        signal[i] = node.weight[i] * earlier_deaths
        if event >= 0 and events.position[event] == i:
            outlived_by = node.weight[i] * node.cumulative[events.tie_start[event]]
            signal[i] -= outlived_by
            n_pairs += outlived_by
            tied_deaths += node.weight[i]
            if i == events.tie_start[event]:
                earlier_deaths, tied_deaths = earlier_deaths + tied_deaths, 0.0
            event -= 1
    for i in range(node.n_rows):
        signal[i] /= max(n_pairs, 1e-300)


@inlined
def _weigh_risk_sets(node: ObliqueNode, risk_before: Floats, jumps: Floats) -> None:
    """Form each event's risk set as a blend of the sets without and with its tied events.

    Breslow takes all of the tied events; Efron takes 1/k, 2/k, ... k/k of them.
    """
    events, model = node.events, node.model
    _clear(jumps, node.n_rows + 1)
    for event in range(events.count):
        start, stop = events.tie_start[event], events.tie_stop[event]
        per_tie = 1.0 / (stop - start)
        taken = (events.position[event] + 1 - start) * per_tie if node.oblique.efron else 1.0
        mean_deaths = _deaths_and_at_risk(node, event)[0] * per_tie
        per_risk = 1.0 / ((1.0 - taken) * risk_before[start] + taken * risk_before[stop])
        events.start_share[event] = (1.0 - taken) * per_risk
        events.stop_share[event] = taken * per_risk
        jumps[start] += mean_deaths * events.start_share[event]
        jumps[stop] += mean_deaths * events.stop_share[event]
        model.curvature[node.n_rows + event] = -mean_deaths
        model.residual[node.n_rows + event] = 0.0


@inlined
def _cox_terms(node: ObliqueNode, risk: Floats, risk_before: Floats) -> None:
    """With H the cumulative hazard, curvature is risk * H and the residual is deaths less that."""
    model, jumps, hazard = node.model, node.projection, 0.0
    _weigh_risk_sets(node, risk_before, jumps)
    for i in range(node.n_rows - 1, -1, -1):
        hazard += jumps[i + 1]
        model.risk[i] = risk[i]
        model.curvature[i] = risk[i] * hazard
        model.residual[i] = node.y[i] - model.curvature[i]
    model.n_block_rows = node.n_rows + node.events.count


@kernel
def start_cox(node: ObliqueNode) -> None:
    _cox_terms(node, node.weight, node.cumulative)


@kernel
def update_cox(node: ObliqueNode) -> float:
    model, events = node.model, node.events
    risk_before, log_likelihood = model.running, 0.0
    risk_before[0] = 0.0
    for i in range(node.n_rows):
        eta = min(max(model.eta[i], -_MAX_ETA), _MAX_ETA)
        model.risk[i] = node.weight[i] * math.exp(eta)
        risk_before[i + 1] = risk_before[i] + model.risk[i]
        log_likelihood += node.y[i] * eta
    _cox_terms(node, model.risk, risk_before)
    for event in range(events.count):
        per_risk = events.start_share[event] + events.stop_share[event]
        log_likelihood -= model.curvature[node.n_rows + event] * math.log(per_risk)
    return log_likelihood


@kernel
def append_risk_set_means(node: ObliqueNode) -> None:
    """Their negative curvature turns the block's weighted Gram matrix into Cox's information."""
    model, events = node.model, node.events
    for panel in range((model.n_columns + LANES - 1) // LANES):
        running = splat(0.0)
        store(model.running, 0, running)
        for i in range(node.n_rows):
            running += model.risk[i] * load(model.block, (panel, i * LANES))
            store(model.running, (i + 1) * LANES, running)
        for event in range(events.count):
            untied = events.start_share[event] * load(
                model.running, events.tie_start[event] * LANES
            )
            whole = load(model.running, events.tie_stop[event] * LANES)
            mean = multiply_add(events.stop_share[event], whole, untied)
            store(model.block, (panel, (node.n_rows + event) * LANES), mean)
