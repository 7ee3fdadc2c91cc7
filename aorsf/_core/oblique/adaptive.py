"""Adaptive directions."""

import math

from aorsf._core.jit import (
    LANES,
    inlined,
    kernel,
    lane_numbers,
    lane_sum,
    load,
    multiply_add,
    rest,
    splat,
    store,
    where,
)
from aorsf._core.oblique.algebra import (
    clear_coefficients,
    count_panels,
    count_terms,
    form_information,
    gather_block,
    sweep,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.random import below


@inlined
def _screen_steps(node: ObliqueNode) -> None:
    model, work = node.model, node.adaptive
    total = model.total_stiffness
    least = total * node.limits.leaf_min_obs / node.total * work.k[9]
    for panel in range(count_panels(model.n_columns)):
        rows, best = rest(model.block, (panel, 0)), splat(0.0)
        for _ in range(int(work.k[0])):
            c0, c1 = (
                load(rows, below(node.stream, node.n_rows) * LANES),
                load(rows, below(node.stream, node.n_rows) * LANES),
            )
            c2, c3 = (
                load(rows, below(node.stream, node.n_rows) * LANES),
                load(rows, below(node.stream, node.n_rows) * LANES),
            )
            g0 = g1 = g2 = g3 = h0 = h1 = h2 = h3 = splat(0.0)
            for i in range(node.n_rows):
                v, g, h = load(rows, i * LANES), model.pull[i], model.stiffness[i]
                g0, h0 = where(v <= c0, g0 + g, g0), where(v <= c0, h0 + h, h0)
                g1, h1 = where(v <= c1, g1 + g, g1), where(v <= c1, h1 + h, h1)
                g2, h2 = where(v < c2, g2 + g, g2), where(v < c2, h2 + h, h2)
                g3, h3 = where(v < c3, g3 + g, g3), where(v < c3, h3 + h, h3)
            for gg, hh in ((g0, h0), (g1, h1), (g2, h2), (g3, h3)):
                gain = gg * gg * total / (hh * (total - hh))
                best = where((hh > least) & (total - hh > least) & (gain > best), gain, best)
        store(work.step_gain, panel * LANES, best)


@inlined
def _evidence(node: ObliqueNode, gain: float) -> float:
    chi = gain / node.model.noise
    if not node.oblique.has_intercept:
        return chi
    n = node.adaptive.k[30]
    return -n * math.log(max(1.0 - chi / n, 1e-12))


@inlined
def _restore(node: ObliqueNode) -> None:
    model, m = node.model, node.model.n_columns
    for j in range(m + 1):
        for at in range(0, m, LANES):
            store(model.matrix, (j, at), load(node.adaptive.saved, (j, at)))


@inlined
def _gain(node: ObliqueNode) -> float:
    model, saved, m = node.model, node.adaptive.saved, node.model.n_columns
    along, square = splat(0.0), splat(0.0)
    for at in range(0, m, LANES):
        coef, image = where(lane_numbers() < m - at, load(model.coef, at), 0.0), splat(0.0)
        for j in range(m):
            image = multiply_add(model.coef[j], load(saved, (j, at)), image)
        along += where(coef != 0.0, coef * load(saved, (m, at)), 0.0)
        square += where(coef != 0.0, coef * image, 0.0)
    return lane_sum(along) ** 2 / max(lane_sum(square), 1e-300)


@inlined
def _offer(node: ObliqueNode, merit: float, kind: int) -> None:
    work = node.adaptive
    if merit > work.k[31]:
        work.k[31], work.k[32] = merit, kind
        for at in range(0, node.model.n_columns, LANES):
            store(work.best, at, load(node.model.coef, at))


@inlined
def _ridge(node: ObliqueNode, base: float, by_strength: float) -> None:
    model, m = node.model, node.model.n_columns
    _restore(node)
    for j in range(m):
        model.matrix[j, j] *= 1.0 + base + by_strength / node.adaptive.strength[j]
    for j in range(m):
        model.variance[j] = model.matrix[j, j] > 1e-10 * model.diagonal[j]
        if model.variance[j]:
            sweep(model, m, j)
    for j in range(m):
        model.coef[j] = model.variance[j] * model.matrix[m, j]


@kernel
def fit_adaptively(node: ObliqueNode) -> None:
    model, work, m, k = node.model, node.adaptive, node.model.n_columns, node.adaptive.k
    gather_block(node)
    clear_coefficients(node)
    form_information(node)
    n_terms = count_terms(node)
    if node.oblique.has_intercept:
        sweep(model, n_terms, m)
        squares = 0.0
        for i in range(node.n_rows):
            squares += model.pull[i] ** 2 / model.stiffness[i]
        k[30] = squares / model.noise
    for j in range(m + 1):
        for at in range(0, m, LANES):
            store(work.saved, (j, at), load(model.matrix, (j if j < m else n_terms, at)))
    k[31], k[32] = -math.inf, 0
    _screen_steps(node)
    top, top_merit, mean = 0, -math.inf, 0.0
    for j in range(m):
        is_usable = work.saved[j, j] > 1e-10 * model.diagonal[j]
        z = work.saved[m, j] ** 2 / work.saved[j, j] / model.noise if is_usable else 0.0
        work.strength[j] = max(z, 1e-3)
        mean += z / m
        merit = _evidence(node, work.step_gain[j])
        if j >= m - model.n_recoded and node.recoding.is_scored[j]:
            merit -= k[10] * (node.recoding.freedom[j] - 1.0)
        if merit > top_merit and is_usable:
            top, top_merit = j, merit
    for j in range(m):
        work.strength[j] = work.strength[j] ** k[11]
    for j in range(m):
        model.coef[j] = 1.0 if j == top else 0.0
    _offer(node, top_merit - k[1] - k[2] * math.log(m), 0)
    _ridge(node, k[3] + k[12] / max(mean - 1.0, 0.05), k[4])
    _offer(node, _evidence(node, _gain(node)) - k[5] * m, 1)
    _restore(node)
    for j in range(m):
        model.variance[j] = 0.0
    gain, best_merit = 0.0, -math.inf
    for size in range(1, m + 1):
        top, top_gain = -1, 0.0
        for j in range(m):
            if model.variance[j] == 0.0 and model.matrix[j, j] > 1e-9 * model.diagonal[j]:
                more = model.matrix[m, j] ** 2 / model.matrix[j, j]
                if more > top_gain:
                    top, top_gain = j, more
        if top < 0:
            break
        gain += top_gain
        merit = _evidence(node, gain) - size * (k[6] + k[7] * math.log(m)) - k[13]
        if merit < best_merit - k[14]:
            break
        best_merit = max(merit, best_merit)
        sweep(model, m, top)
        model.variance[top] = 1.0
        for j in range(m):
            model.coef[j] = model.variance[j] * model.matrix[m, j]
        _offer(node, merit, 2)
    for j in range(m):
        model.coef[j] = work.best[j]
    if k[32] == 0:
        node.cuts.n_wanted = int(k[8])
    elif k[31] > k[15]:
        node.cuts.n_wanted = int(k[16])
    work.tally[int(k[32])] += 1
