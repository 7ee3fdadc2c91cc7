"""Survival nodes: risk sets, the Cox model's terms, the split rules' terms and leaves."""

import math

from aorsf._core.jit import (
    LANES,
    Floats,
    Lanes,
    bits,
    chosen_first,
    count_bits,
    first_lanes,
    indices_from,
    inlined,
    kernel,
    lane_sum,
    load,
    load_indices,
    multiply_add,
    pick,
    rest,
    splat,
    store,
    store_indices,
    take,
    where,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.tree.state import CENSORED, Node, accumulate_weights, rows_of, size_of, write_entry

_MAX_ETA = 300.0  # Keeps products of a risk and a hazard finite when a fit diverges.


@inlined
def _gather_events(node: Node) -> None:
    rows, events, died, count = rows_of(node), node.events, splat(0.0), 0
    for i in range(0, node.n_rows, LANES):
        weight, key = take(node.bag.weight, rest(rows, i)), take(events.key_of_row, rest(rows, i))
        is_event = first_lanes(node.n_rows - i) & (key != CENSORED)
        store(node.weight, i, weight)
        store(node.y, i, where(is_event, weight, 0.0))
        store_indices(events.position, count, chosen_first(indices_from(i), bits(is_event)))
        store_indices(node.witness, count, chosen_first(load_indices(rows, i), bits(is_event)))
        died, count = died + where(is_event, weight, 0.0), count + count_bits(bits(is_event))
    accumulate_weights(node)
    events.total = lane_sum(died)
    events.count = node.n_witnesses = count


@inlined
def _find_ties(node: Node) -> None:
    events, key, start, stop = node.events, CENSORED, 0, 0
    for event in range(events.count):
        before, key = key, events.key_of_row[node.witness[event]]
        start = pick(key == before, start, events.position[event])
        events.key[event], events.tie_start[event] = key, start
    start = -1
    for event in range(events.count - 1, -1, -1):
        before, start = start, events.tie_start[event]
        events.tie_stop[event] = stop = pick(start == before, stop, events.position[event] + 1)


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


@inlined
def logrank_of_cuts(node: Node, deaths: Floats, cuts: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """For eight cuts of the projection, give the left side's weight, deaths and chi-square.

    That is (observed - expected deaths)^2 / its variance.
    """
    at_risk, observed, expected, variance = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for i in range(node.n_rows):
        goes_left = node.projection[i] <= cuts
        at_risk += where(goes_left, node.weight[i], 0.0)
        observed += where(goes_left, deaths[i], 0.0)
        expected = multiply_add(node.signal[i], at_risk, expected)
        pairs = at_risk * (node.cumulative[i + 1] - at_risk)
        variance = multiply_add(node.events.variance_factor[i], pairs, variance)
    excess = observed - expected
    return at_risk, observed, where(variance > 1e-10, excess * excess / variance, 0.0)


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
def _weigh_risk_sets(node: ObliqueNode, risk_before: Floats) -> None:
    """Form each event's risk set as a blend of the sets without and with its tied events.

    Breslow takes all of the tied events; Efron takes 1/k, 2/k, ... k/k of them.
    """
    events = node.events
    for event in range(0, events.count, LANES):
        starts, stops = rest(events.tie_start, event), rest(events.tie_stop, event)
        per_tie = 1.0 / (load(stops, 0) - load(starts, 0))
        taken = (load(events.position, event) + 1.0 - load(starts, 0)) * per_tie
        taken = taken if node.oblique.efron else splat(1.0)
        risk = (1.0 - taken) * take(risk_before, starts) + taken * take(risk_before, stops)
        store(events.start_share, event, (1.0 - taken) * (1.0 / risk))
        store(events.stop_share, event, taken * (1.0 / risk))
        deaths = take(node.cumulative, stops) - take(node.cumulative, starts)
        store(events.mean_deaths, event, deaths * per_tie)


@inlined
def _cumulate_hazard(node: ObliqueNode, hazard: Floats) -> None:
    """Leave row i's cumulative hazard in `hazard[i + 1]`."""
    events, so_far = node.events, 0.0
    _clear(hazard, node.n_rows + 1)
    for event in range(events.count):
        start, stop, deaths = (
            events.tie_start[event],
            events.tie_stop[event],
            events.mean_deaths[event],
        )
        to_start, to_stop = deaths * events.start_share[event], deaths * events.stop_share[event]
        hazard[start] += to_start
        hazard[stop] += to_stop
    for i in range(node.n_rows, 0, -1):
        hazard[i] = so_far = so_far + hazard[i]


@inlined
def _cox_terms(node: ObliqueNode, risk: Floats, risk_before: Floats) -> None:
    """With H the cumulative hazard, curvature is risk * H and the residual is deaths less that."""
    model, hazard = node.model, node.projection
    _weigh_risk_sets(node, risk_before)
    _cumulate_hazard(node, hazard)
    for i in range(0, node.n_rows, LANES):
        expected = load(risk, i) * load(hazard, i + 1)
        store(model.risk, i, load(risk, i))
        store(model.curvature, i, expected)
        store(model.residual, i, load(node.y, i) - expected)
    for event in range(0, node.events.count, LANES):
        store(model.curvature, node.n_rows + event, 0.0 - load(node.events.mean_deaths, event))
        store(model.residual, node.n_rows + event, splat(0.0))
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
        log_likelihood += events.mean_deaths[event] * math.log(per_risk)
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
