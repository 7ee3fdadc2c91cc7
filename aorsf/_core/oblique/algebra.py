"""The linear algebra of a node's regression, on rows of eight columns at a time."""

from aorsf._core.jit import (
    HALF,
    LANES,
    Floats,
    Lanes,
    first_lanes,
    fold_halves,
    fold_neighbours,
    fold_pairs,
    inlined,
    kernel,
    lane_numbers,
    lane_sum,
    load,
    multiply_add,
    only,
    rest,
    run,
    splat,
    store,
    take_columns,
    vector_start,
    where,
)
from aorsf._core.oblique.state import ObliqueNode, Regression
from aorsf._core.tree.state import rows_of

# A column is collinear when earlier ones leave less than this share of its information.
_COLLINEAR = 1e-10


@inlined
def count_terms(node: ObliqueNode) -> int:
    return node.model.n_columns + node.oblique.has_intercept


@inlined
def count_plain(model: Regression) -> int:
    return model.n_columns - model.n_recoded


@inlined
def count_panels(n_terms: int) -> int:
    return (n_terms + LANES - 1) >> 3


@inlined
def _gather_panel(node: ObliqueNode, panel: int, width: int) -> None:
    model, x, rows, first = node.model, node.sample.x, rows_of(node), panel * LANES
    columns, is_plain = rest(model.columns, first), first_lanes(count_plain(model) - first)
    origin = take_columns(x, columns, node.witness[0])
    padding = where(first_lanes(count_terms(node) - first), 1.0, 0.0)
    for i in range(node.n_rows):
        values = take_columns(x, columns, rows[i]) - origin
        store(
            model.block, (panel, i * LANES), where(first_lanes(width) & is_plain, values, padding)
        )


@inlined
def gather_block(node: ObliqueNode) -> None:
    """Copy the drawn columns, then a column of ones for the intercept, into the block.

    Values are measured from one of the node's own rows, so neither a column's offset nor an
    outlier elsewhere in the data costs any digits.
    """
    for panel in range(count_panels(count_terms(node))):
        if count_plain(node.model) - panel * LANES <= HALF:
            _gather_panel(node, panel, HALF)
        else:
            _gather_panel(node, panel, LANES)
    if node.model.n_recoded > 0:
        run(node.recipe.fill_terms, node)


@inlined
def term_values(model: Regression, term: int) -> Floats:
    """View one term of the block: row i is at `i * LANES`."""
    return rest(model.block, (term >> 3, term - vector_start(term)))


@kernel
def measure_noise(node: ObliqueNode) -> None:
    """Find the variance that chance gives a sum of residuals, for each unit of curvature.

    It comes from the squared residuals, so that a row drawn twice does not count as two rows.
    """
    model, pulls, stiffness, squares = node.model, splat(0.0), splat(0.0), splat(0.0)
    for i in range(0, node.n_rows, LANES):
        is_row = first_lanes(node.n_rows - i)
        store(model.stiffness, i, where(is_row, load(model.curvature, i), 0.0))
        store(model.pull, i, where(is_row, load(model.residual, i), 0.0))
        pulls, stiffness = pulls + load(model.pull, i), stiffness + load(model.stiffness, i)
    model.total_stiffness = lane_sum(stiffness)
    level = lane_sum(pulls) / model.total_stiffness
    for i in range(0, node.n_rows, LANES):
        pull = multiply_add(-level, load(model.stiffness, i), load(model.pull, i))
        store(model.pull, i, pull)
        # A martingale's variance is that of its jumps, whenever its row entered.
        jump = load(node.y, i) if node.oblique.has_risk_sets else pull
        squares += where(first_lanes(node.n_rows - i), jump * jump, 0.0)
    model.noise = lane_sum(squares) / model.total_stiffness


@inlined
def _fill_tile(model: Regression, first: int, across: int, height: int, width: int) -> None:
    """Sum X' diag(curvature) X for 4 or 6 terms by a panel's, and X' residual, in 16 registers.

    The first four terms get only the first `width` of the panel's.
    """
    left, right = term_values(model, first), rest(model.block, (across, 0))
    s0 = s1 = s2 = s3 = s4 = s5 = gradient = splat(0.0)
    for i in range(model.n_block_rows):
        row, values = rest(left, i * LANES), load(right, i * LANES)
        gradient = multiply_add(model.residual[i], values, gradient)
        values *= model.curvature[i]
        s0, s1 = multiply_add(row[0], values, s0), multiply_add(row[1], values, s1)
        s2, s3 = multiply_add(row[2], values, s2), multiply_add(row[3], values, s3)
        if height > HALF:
            s4, s5 = multiply_add(row[4], values, s4), multiply_add(row[5], values, s5)
    at = across * LANES
    store(model.gradient, at, only(max(height, width), gradient))
    store(model.matrix, (first, at), only(width, s0))
    store(model.matrix, (first + 1, at), only(width, s1))
    store(model.matrix, (first + 2, at), only(width, s2))
    store(model.matrix, (first + 3, at), only(width, s3))
    if height > HALF:
        store(model.matrix, (first + 4, at), s4)
        store(model.matrix, (first + 5, at), s5)


@inlined
def _fill_lower_triangle(model: Regression, n_terms: int) -> None:
    """A panel against itself needs one narrow tile for up to six terms; the rest are wide."""
    for panel in range(count_panels(n_terms)):
        first = panel * LANES
        is_one_tile = HALF < n_terms - first <= 6
        if is_one_tile:
            _fill_tile(model, first, panel, 6, HALF)
        else:
            _fill_tile(model, first, panel, HALF, HALF)
        for some in range(first, min(first + LANES, n_terms), HALF):
            for across in range(panel + (some > first and not is_one_tile)):
                _fill_tile(model, some, across, HALF, LANES)


@inlined
def form_information(node: ObliqueNode) -> None:
    """Fill `matrix` with the information and, in the row below it, the gradient."""
    model, n_terms = node.model, count_terms(node)
    run(node.recipe.append_means, node)
    _fill_lower_triangle(model, n_terms)
    for j in range(count_plain(model), model.n_columns):
        model.matrix[j, j] += model.penalty[j]
        model.gradient[j] -= model.penalty[j] * model.coef[j]
    for j in range(n_terms):
        model.diagonal[j] = model.matrix[j, j]
        for earlier in range(j & -HALF):
            model.matrix[earlier, j] = model.matrix[j, earlier]
    for at in range(0, n_terms, LANES):
        store(model.matrix, (n_terms, at), load(model.gradient, at))


@inlined
def sweep(model: Regression, n_terms: int, pivot: int) -> None:
    """Apply the sweep operator (Goodnight 1979) to one term of the matrix and the gradient."""
    matrix, n_panels = model.matrix, count_panels(n_terms)
    inverse, panel = 1.0 / matrix[pivot, pivot], pivot >> 3
    for _ in range(n_panels):
        # The pivot's own panel goes last, since every panel reads its column.
        panel = panel + 1 if panel + 1 < n_panels else 0
        at = panel * LANES
        is_pivot = lane_numbers() == pivot - at
        scaled = where(is_pivot, -1.0, load(matrix, (pivot, at))) * inverse
        negated = 0.0 - scaled
        for j in range(n_terms + 1):
            row = where(is_pivot, 0.0, load(matrix, (j, at)))
            store(matrix, (j, at), multiply_add(matrix[j, pivot], negated, row))
        store(matrix, (pivot, at), scaled)


@inlined
def take_newton_step(node: ObliqueNode) -> None:
    """Add information^-1 gradient to `coef` and set `variance`. A collinear term stays put."""
    model, n_terms = node.model, count_terms(node)
    for j in range(n_terms):
        informative = model.matrix[j, j] > _COLLINEAR * abs(model.diagonal[j])
        model.variance[j] = informative
        if informative:
            sweep(model, n_terms, j)
    for j in range(n_terms):
        model.coef[j] += model.variance[j] * model.matrix[n_terms, j]
        model.variance[j] *= -model.matrix[j, j]


@inlined
def clear_coefficients(node: ObliqueNode) -> None:
    for at in range(0, count_terms(node), LANES):
        store(node.model.coef, at, splat(0.0))


@inlined
def _fold_two_rows(rows: Floats, row: int, coef: Lanes, width: int) -> Lanes:
    """Give four partial sums of one row's products, and four of the fourth row's after it."""
    first, second = load(rows, row * LANES) * coef, load(rows, (row + HALF) * LANES) * coef
    return fold_halves(only(width, first), only(width, second))


@inlined
def _add_panel(
    node: ObliqueNode, panel: int, coef: Lanes, width: int, constant: float, out: Floats
) -> None:
    """The first panel adds to the constant, and the others to what is in `out`."""
    for i in range(0, node.n_rows, LANES):
        rows = rest(node.model.block, (panel, i * LANES))
        even = fold_pairs(
            _fold_two_rows(rows, 0, coef, width), _fold_two_rows(rows, 2, coef, width)
        )
        odd = fold_pairs(_fold_two_rows(rows, 1, coef, width), _fold_two_rows(rows, 3, coef, width))
        store(out, i, fold_neighbours(even, odd) + (load(out, i) if panel else splat(constant)))


@inlined
def combine_block(node: ObliqueNode, n_terms: int, constant: float, out: Floats) -> None:
    """Set `out[i]` to a constant plus row i's first `n_terms` terms times their coefficients."""
    for panel in range(count_panels(n_terms)):
        n_left = n_terms - panel * LANES
        coef = where(first_lanes(n_left), load(node.model.coef, panel * LANES), 0.0)
        if n_left <= HALF:
            _add_panel(node, panel, coef, HALF, constant, out)
        else:
            _add_panel(node, panel, coef, LANES, constant, out)


@inlined
def update_model(node: ObliqueNode) -> float:
    """Move the residuals and curvatures to the current coefficients; give the log likelihood."""
    model, penalty = node.model, 0.0
    combine_block(node, count_terms(node), 0.0, model.eta)
    for j in range(count_plain(model), model.n_columns):
        penalty += 0.5 * model.penalty[j] * model.coef[j] ** 2
    return run(node.recipe.update_model, node) - penalty
