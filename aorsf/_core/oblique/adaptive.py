"""Let a step in one column compete with a shrunken direction and with a sparse one.

Each is judged by its score chi-square in the node, less a charge for the freedom that it used.
The charges were chosen by experiment, and accuracy is flat around them.
"""

import math

from aorsf._core.jit import (
    LANES,
    Floats,
    Lanes,
    bits,
    first_lanes,
    inlined,
    kernel,
    lane_sum,
    largest,
    load,
    lowest_bit,
    multiply_add,
    rest,
    splat,
    store,
    where,
)
from aorsf._core.oblique.algebra import (
    clear_coefficients,
    count_panels,
    count_plain,
    form_information,
    gather_block,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.random import below

_STEP_CHARGE = 2.0  # With the logarithm of the number of columns.
_LEVEL_CHARGE = 0.7  # What a step gains by chance from each further level of a factor.
_SPARSE_CHARGE, _TERM_CHARGE, _SEARCH_CHARGE = 0.5, 2.0, 0.75
_LOOK_AHEAD = 6.0  # How far a sparse direction's merit may fall before the search ends.
_CUTS_PER_LEAD, _MOST_CUTS = 3.0, 24.0
_LEAST_SIGNAL = 0.05
_FEW_ROWS = 32  # Four random steps a column are enough for these; more rows get eight.
_COLLINEAR = 1e-9


@kernel
def append_mean(node: ObliqueNode) -> None:
    """Like a risk set's mean, it centres the columns by its negative curvature."""
    model, n, residuals = node.model, node.n_rows, 0.0
    for panel in range(count_panels(model.n_columns)):
        sums, residuals = splat(0.0), 0.0
        for i in range(n):
            sums = multiply_add(model.stiffness[i], load(model.block, (panel, i * LANES)), sums)
            residuals += model.residual[i]
        store(model.block, (panel, n * LANES), sums / model.total_stiffness)
    model.curvature[n], model.residual[n] = -model.total_stiffness, -residuals
    model.n_block_rows = n + 1


@inlined
def _count_effective_rows(node: ObliqueNode) -> float:
    """The chi-square of a perfect fit. A Cox model has none."""
    model, squares = node.model, splat(0.0)
    for i in range(0, node.n_rows, LANES):
        pull, stiffness = load(model.pull, i), load(model.stiffness, i)
        squares += where(stiffness > 0.0, pull * pull / stiffness, 0.0)
    return lane_sum(squares) / model.noise


@inlined
def _evidence(node: ObliqueNode, gain: float) -> float:
    """Measure a gain against the noise that it leaves, so that a near-perfect fit stands out."""
    chi_square, n_rows = gain / node.model.noise, node.adaptive.n_effective_rows
    if node.oblique.has_risk_sets:
        return chi_square
    return -n_rows * math.log(max(1.0 - chi_square / n_rows, 1e-12))


@inlined
def _random_row(node: ObliqueNode, rows: Floats) -> Lanes:
    return load(rows, below(node.stream, node.n_rows) * LANES)


@inlined
def _better_step(node: ObliqueNode, pulls: Lanes, sizes: Lanes, best: Lanes) -> Lanes:
    total = node.model.total_stiffness
    least = 0.8 * total * node.limits.leaf_min_obs / node.total
    gain = pulls * pulls * total / (sizes * (total - sizes))
    return where((sizes > least) & (total - sizes > least) & (gain > best), gain, best)


@inlined
def _try_two_steps(node: ObliqueNode, rows: Floats, signs: Lanes, best: Lanes) -> Lanes:
    """Cut eight columns at once, just past two random rows in the direction of `signs`."""
    model = node.model
    cut0, cut1 = signs * _random_row(node, rows), signs * _random_row(node, rows)
    p0 = p1 = s0 = s1 = splat(0.0)
    for i in range(node.n_rows):
        values, pull, size = signs * load(rows, i * LANES), model.pull[i], model.stiffness[i]
        p0, s0 = p0 + where(values <= cut0, pull, 0.0), s0 + where(values <= cut0, size, 0.0)
        p1, s1 = p1 + where(values <= cut1, pull, 0.0), s1 + where(values <= cut1, size, 0.0)
    return _better_step(node, p0, s0, _better_step(node, p1, s1, best))


@inlined
def _strongest(gains: Floats, count: int) -> int:
    top, most = 0, -math.inf
    for at in range(0, count, LANES):
        some = where(first_lanes(count - at), load(gains, at), -math.inf)
        best = largest(some)
        top, most = (at + lowest_bit(bits(some == best)), best) if best > most else (top, most)
    return top


@inlined
def _best_step(node: ObliqueNode) -> tuple[int, float]:
    """Give the term with the best of a few random steps, and that step's merit."""
    model, gains, m = node.model, node.adaptive.gains, node.model.n_columns
    for panel in range(count_panels(m)):
        rows, best = rest(model.block, (panel, 0)), splat(0.0)
        # Each column goes up its slope and then down, so the order of two levels plays no part.
        signs = where(load(model.gradient, panel * LANES) < 0.0, -1.0, 1.0)
        for _ in range(4 if node.n_rows > _FEW_ROWS else 2):
            best, signs = _try_two_steps(node, rows, signs, best), 0.0 - signs
        store(gains, panel * LANES, best)
    for j in range(count_plain(model), m):
        if node.recoding.is_scored[j]:
            gains[j] -= _LEVEL_CHARGE * model.noise * (node.recoding.freedom[j] - 1.0)
    top = _strongest(gains, m)
    return top, _evidence(node, gains[top]) - _STEP_CHARGE - math.log(m)


@inlined
def _reset(node: ObliqueNode) -> None:
    """Set each term's gradient and information to what they are with no other term fitted."""
    for at in range(0, node.model.n_columns, LANES):
        store(node.adaptive.gradient, at, load(node.model.gradient, at))
        store(node.adaptive.information, at, load(node.model.diagonal, at))


@inlined
def _list_gains(node: ObliqueNode) -> float:
    """Fill in what each term would gain if it came next, and give the sum."""
    model, work, summed = node.model, node.adaptive, splat(0.0)
    for at in range(0, model.n_columns, LANES):
        gradient, information = load(work.gradient, at), load(work.information, at)
        is_term = first_lanes(model.n_columns - at)
        is_new = is_term & (information > _COLLINEAR * load(model.diagonal, at))
        store(work.gains, at, where(is_new, gradient * gradient / information, 0.0))
        summed += load(work.gains, at)
    return lane_sum(summed)


@inlined
def _dot(first: Floats, second: Floats, count: int) -> float:
    summed = splat(0.0)
    for at in range(0, count, LANES):
        summed += where(first_lanes(count - at), load(first, at) * load(second, at), 0.0)
    return lane_sum(summed)


@inlined
def _descend(node: ObliqueNode, ridge: float, before: float) -> float:
    """Take a step of conjugate gradients; give the squared gradient, for the next one."""
    model, work, m = node.model, node.adaptive, node.model.n_columns
    for at in range(0, m, LANES):
        scaled = load(work.gradient, at) / load(work.information, at)
        store(work.image, at, where(load(work.gains, at) > 0.0, scaled, 0.0))
    steepness = _dot(work.image, work.gradient, m)
    for at in range(0, m, LANES):
        earlier = load(work.direction, at) * (steepness / before) if before > 0.0 else splat(0.0)
        store(work.direction, at, load(work.image, at) + earlier)
    for at in range(0, m, LANES):
        image = load(work.direction, at) * load(work.information, at) * ridge
        for j in range(m):
            image = multiply_add(work.direction[j], load(model.matrix, (j, at)), image)
        store(work.image, at, image)
    curvature = _dot(work.direction, work.image, m)
    length = steepness / curvature if curvature > 0.0 else 0.0
    for at in range(0, m, LANES):
        store(model.coef, at, multiply_add(length, load(work.direction, at), load(model.coef, at)))
        store(
            work.gradient, at, multiply_add(-length, load(work.image, at), load(work.gradient, at))
        )
    return steepness


@inlined
def _fit_shrunken(node: ObliqueNode) -> float:
    """Put a ridge fit in `coef`, and give its merit. The weaker the terms, the larger the ridge."""
    model, work, m = node.model, node.adaptive, node.model.n_columns
    _reset(node)
    ridge, steepness = 1.0 / max(_list_gains(node) / (m * model.noise) - 1.0, _LEAST_SIGNAL), 0.0
    for _ in range(2):  # Stopping early only shrinks it further.
        steepness = _descend(node, ridge, steepness)
    for at in range(0, m, LANES):
        store(work.image, at, load(model.coef, at) * load(work.information, at))
    along = _dot(model.coef, model.gradient, m)
    curvature = along - ridge * _dot(model.coef, work.image, m)
    return _evidence(node, along * along / curvature if curvature > 0.0 else 0.0) - m


@inlined
def _enter(node: ObliqueNode, size: int, term: int) -> None:
    """Add a row to the Cholesky factor of the chosen terms, and take its part out of the others."""
    model, work = node.model, node.adaptive
    scale = 1.0 / math.sqrt(work.information[term])
    work.chosen[size], work.solved[size] = term, work.gradient[term] * scale
    for at in range(0, model.n_columns, LANES):
        row = load(model.matrix, (term, at))
        for earlier in range(size):
            row = multiply_add(-work.factor[earlier, term], load(work.factor, (earlier, at)), row)
        row *= scale
        store(work.factor, (size, at), row)
        store(work.information, at, load(work.information, at) - row * row)
        store(work.gradient, at, multiply_add(-work.solved[size], row, load(work.gradient, at)))


@inlined
def _select_forward(node: ObliqueNode) -> tuple[int, float]:
    """Enter the terms by their gains; give the best number of them, and its merit."""
    work, m = node.adaptive, node.model.n_columns
    charge, gain, best_size, best = _TERM_CHARGE + _SEARCH_CHARGE * math.log(m), 0.0, 0, -math.inf
    _reset(node)
    for at in range(0, m, LANES):
        store(node.model.wald, at, splat(0.0))
    for size in range(1, m + 1):
        if not _list_gains(node) > 0.0:
            break
        for at in range(0, m, LANES):  # A term is tested beside those that entered before it.
            gains = load(work.gains, at)
            store(node.model.wald, at, where(gains > 0.0, gains, load(node.model.wald, at)))
        term = _strongest(work.gains, m)
        gain += work.gains[term]
        merit = _evidence(node, gain) - _SPARSE_CHARGE - size * charge
        if merit < best - _LOOK_AHEAD:
            break
        if merit > best:
            best_size, best = size, merit
        _enter(node, size - 1, term)
    return best_size, best


@inlined
def _fit_chosen(node: ObliqueNode, size: int) -> None:
    work, coef = node.adaptive, node.model.coef
    clear_coefficients(node)
    for row in range(size - 1, -1, -1):
        left = work.solved[row]
        for later in range(row + 1, size):
            left -= work.factor[row, work.chosen[later]] * coef[work.chosen[later]]
        coef[work.chosen[row]] = left / work.factor[row, work.chosen[row]]


@kernel
def fit_adaptively(node: ObliqueNode) -> None:
    gather_block(node)
    clear_coefficients(node)
    form_information(node)
    if not node.oblique.has_risk_sets:
        node.adaptive.n_effective_rows = _count_effective_rows(node)
    shrunken = _fit_shrunken(node)
    size, sparse = _select_forward(node)
    term, step = _best_step(node)
    if step >= max(shrunken, sparse):
        clear_coefficients(node)
        node.model.coef[term] = -1.0 if node.model.gradient[term] < 0.0 else 1.0
        # The clearer it is that the truth is a step, the more exactly its place is sought.
        lead = step - max(shrunken, sparse, 0.0)
        node.cuts.n_wanted = int(min(1.0 + _CUTS_PER_LEAD * max(lead, 0.0), _MOST_CUTS))
    elif sparse > shrunken:
        _fit_chosen(node, size)
