"""The elastic net (Friedman, Hastie and Tibshirani 2010) as a node's direction.

It follows the conventional path of 100 penalties down from the largest, and stops at the
first fit with `target_df` nonzero coefficients. Most penalties are only visited on a quadratic
model of the likelihood, which costs no pass over the rows; the stop is then made exact.
"""

import math

from aorsf._core.jit import LANES, Floats, inlined, kernel, load, multiply_add, rest, splat, store
from aorsf._core.oblique.algebra import (
    clear_coefficients,
    count_panels,
    count_terms,
    form_information,
    gather_block,
    sweep,
    update_model,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.outcomes.classification import class_weight
from aorsf._core.tree.state import size_of

_LAST_STEP = 99
_STEPS_PER_MODEL = 12
_MAX_SWEEPS = 200
# Squared moves, in standard errors, that count as none: for the result and for scouting.
_EXACT, _ROUGH = 1e-9, 1e-4


@inlined
def _measure_spread(node: ObliqueNode) -> None:
    """Penalties apply to standardised columns, by the node's own weighted deviations."""
    model = node.model
    for panel in range(count_panels(model.n_columns)):
        sums, squares = splat(0.0), splat(0.0)
        for i in range(node.n_rows):
            values = load(model.block, (panel, i * LANES))
            sums = multiply_add(size_of(node.weight[i]), values, sums)
            squares = multiply_add(size_of(node.weight[i]) * values, values, squares)
        store(model.spread, panel * LANES, (squares - sums * sums / node.total) / node.total)
    for j in range(model.n_columns):
        is_scaled = node.oblique.standardise and model.spread[j] > 0.0
        model.spread[j] = math.sqrt(model.spread[j]) if is_scaled else 1.0


@inlined
def _form_quadratic(node: ObliqueNode) -> None:
    """Approximate the likelihood at `coef`, with the unpenalised intercept profiled out."""
    model = node.model
    update_model(node)
    form_information(node)
    if node.oblique.has_intercept:
        sweep(model, count_terms(node), model.n_columns)
        model.coef[model.n_columns] += model.matrix[count_terms(node), model.n_columns]


@inlined
def _descend(node: ObliqueNode, penalty: float, tolerance: float) -> float:
    """Minimise the penalised quadratic by coordinates; give the first sweep's largest move."""
    model, m, n_terms = node.model, node.model.n_columns, count_terms(node)
    gradient, mix, dispersion = rest(model.matrix, (n_terms, 0)), node.oblique.net_mix, 1.0
    if node.oblique.estimates_dispersion:
        dispersion = node.sum_squares / node.total
    lasso, ridge = penalty * mix, penalty * (1.0 - mix) / math.sqrt(dispersion)
    first_move = 0.0
    for round_number in range(_MAX_SWEEPS):
        largest_move = 0.0
        for j in range(m):
            curvature, spread = max(model.matrix[j, j], 1e-300), model.spread[j]
            pull = gradient[j] + curvature * model.coef[j]
            shrunk = pull - min(max(pull, -lasso * spread), lasso * spread)
            move = shrunk / (curvature + ridge * spread * spread) - model.coef[j]
            model.coef[j] += move
            for at in range(0, m, LANES):
                slope = load(model.matrix, (j, at))
                store(gradient, at, multiply_add(-move, slope, load(gradient, at)))
            if node.oblique.has_intercept:
                model.coef[m] -= move * model.matrix[j, m]
            largest_move = max(largest_move, move * move * curvature / dispersion)
        first_move = largest_move if round_number == 0 else first_move
        if largest_move < tolerance:
            break
    return first_move


@inlined
def _reaches_target(node: ObliqueNode) -> bool:
    model, n_nonzero = node.model, 0
    for j in range(model.n_columns):
        n_nonzero += model.coef[j] != 0.0
    return n_nonzero >= min(node.oblique.target_df, model.n_columns)


@inlined
def _converge(node: ObliqueNode, penalty: float) -> bool:
    for _ in range(node.oblique.max_iter):
        _form_quadratic(node)
        # Newton's error squares with each step, so a rough move leaves an exact fit.
        if _descend(node, penalty, _EXACT) < _ROUGH:
            break
    return _reaches_target(node)


@inlined
def _largest_penalty(node: ObliqueNode) -> float:
    """Fit the intercept alone, and give the penalty at which the first column enters."""
    model, steepest = node.model, 0.0
    clear_coefficients(node)
    if node.sample.n_classes > 0:
        cases = class_weight(node, node.target)
        model.coef[model.n_columns] = math.log(cases / (node.total - cases))
    _form_quadratic(node)
    for j in range(model.n_columns):
        steepest = max(steepest, abs(model.matrix[count_terms(node), j]) / model.spread[j])
    return steepest / max(node.oblique.net_mix, 1e-3)


@inlined
def _copy(source: Floats, target: Floats, count: int) -> None:
    for j in range(count):
        target[j] = source[j]


@kernel
def fit_elastic_net(node: ObliqueNode) -> None:
    model = node.model
    gather_block(node)
    _measure_spread(node)
    largest = _largest_penalty(node)
    ratio = (1e-4 if node.n_rows >= model.n_columns else 1e-2) ** (1.0 / _LAST_STEP)

    step, falls_short, reached = 0, 0, False
    while not reached and step < _LAST_STEP:
        falls_short = step
        while not reached and step < min(falls_short + _STEPS_PER_MODEL, _LAST_STEP):
            step += 1
            _descend(node, largest * ratio**step, _ROUGH)
            reached = _reaches_target(node)
        reached = _converge(node, largest * ratio**step)

    _copy(model.coef, model.previous, count_terms(node))
    while reached and step - 1 > falls_short:  # The quadratic may have overshot.
        step -= 1
        reached = _converge(node, largest * ratio**step)
        if reached:
            _copy(model.coef, model.previous, count_terms(node))
    _copy(model.previous, model.coef, count_terms(node))
