"""The oblique split: draw columns, find a direction, try cuts, and retry."""

import math

from aorsf._core.jit import LANES, bits, first_bits, inlined, kernel, rest, run, take_rows
from aorsf._core.oblique.algebra import combine_block, count_plain
from aorsf._core.oblique.cuts import choose_cut
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.random import below
from aorsf._core.tree.state import write_entry
from aorsf._core.tree.trees import LINEAR

# Critical values are tabled for up to this many degrees of freedom; entry 0 is the limit.
TABLED_DEGREES = 512


@inlined
def _varies(node: ObliqueNode, column: int) -> bool:
    x = node.sample.x
    first = x[node.witness[0], column]
    last = x[node.witness[node.n_witnesses - 1], column]
    if (first < last) | (first > last):
        return True
    for i in range(0, node.n_witnesses, LANES):
        values = take_rows(x, rest(node.witness, i), column)
        differs = ~bits(values == first) if first == first else bits(values == values)
        if differs & first_bits(node.n_witnesses - i):
            return True
    return False


@inlined
def _draw_columns(node: ObliqueNode, wanted: int) -> int:
    """Draw varying columns, and set constant ones aside for the node's descendants too."""
    pool, undrawn_stop, n_drawn = node.column_pool, node.sample.n_columns, 0
    while n_drawn < wanted and node.n_constant < undrawn_stop:
        place = node.n_constant + below(node.stream, undrawn_stop - node.n_constant)
        column = pool[place]
        if _varies(node, column):
            undrawn_stop -= 1
            pool[place], pool[undrawn_stop] = pool[undrawn_stop], column
            node.model.columns[n_drawn] = column
            n_drawn += 1
        else:
            pool[place], pool[node.n_constant] = pool[node.n_constant], column
            node.n_constant += 1
    return n_drawn


@inlined
def _project(node: ObliqueNode) -> None:
    """Project the node's rows on the direction, from the block, which is in cache where `x` is not.

    Its sums differ from prediction's by less than the margin that `choose_cut` leaves for rounding.
    """
    model, origin, magnitude = node.model, 0.0, 0.0
    for j in range(count_plain(model)):
        term = model.coef[j] * node.sample.x[node.witness[0], model.columns[j]]
        origin, magnitude = origin + term, magnitude + abs(term)
    model.origin, model.magnitude = origin, magnitude
    if model.n_recoded > 0:
        run(node.recipe.place_terms, node)
    combine_block(node, model.n_columns, model.origin, node.projection)


@inlined
def _wald_threshold(node: ObliqueNode) -> float:
    """Give what coefficient^2 / variance must pass to be significant."""
    model, critical = node.model, node.oblique.critical_values
    if node.oblique.tests_every_term:
        return critical[0] * model.noise
    if not node.oblique.estimates_dispersion:
        return critical[0]
    unexplained, degrees = node.sum_squares, max(node.n_rows - model.n_columns - 1, 1)
    for j in range(model.n_columns):
        unexplained -= model.coef[j] * model.gradient[j]
    # Past the table, t^2 approaches its limit as 1 / degrees.
    tabled = min(degrees, TABLED_DEGREES)
    t_squared = critical[0] + (critical[tabled] - critical[0]) * tabled / degrees
    return t_squared * max(unexplained, 0.0) / degrees


@inlined
def _write_direction(node: ObliqueNode) -> None:
    """Store the nonzero coefficients, and count the significant ones."""
    model, cause, n_terms = node.model, node.causes.current, 0
    model.threshold = _wald_threshold(node) if node.oblique.has_p_values else math.inf
    for j in range(0 if node.oblique.tests_every_term else model.n_columns):
        model.wald[j] = model.coef[j] ** 2 / model.variance[j]
    for j in range(count_plain(model)):
        column, coef = model.columns[j], model.coef[j]
        write_entry(node, n_terms, column, coef)
        n_terms += coef != 0.0
        model.n_used[cause, column] += (coef != 0.0) | node.oblique.tests_every_term
        model.n_significant[cause, column] += model.wald[j] > model.threshold
    node.kind, node.n_written = LINEAR, n_terms
    if model.n_recoded > 0:
        run(node.recipe.write_terms, node)


@kernel
def find_oblique_split(node: ObliqueNode) -> float:
    oblique, wanted = node.oblique, node.oblique.mtry
    if node.support < oblique.min_support:
        return 0
    if oblique.support_per_column > 0:
        wanted = min(wanted, node.support // oblique.support_per_column)
    run(node.recipe.prepare_rule, node)
    run(node.recipe.start_model, node)  # At zero, its terms do not depend on the columns drawn.
    run(node.recipe.measure_noise, node)
    for _ in range(oblique.n_attempts):
        node.model.n_columns, node.cuts.n_wanted = _draw_columns(node, wanted), oblique.n_split
        if node.model.n_columns == 0 or node.batch.abandoned:
            return 0
        run(node.recipe.choose_terms, node)
        if node.model.n_columns > 0:
            run(node.recipe.find_direction, node)
            _project(node)
            if choose_cut(node):
                _write_direction(node)
                return 1
    return 0
