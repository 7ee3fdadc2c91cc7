"""A node's direction from one Newton step, from convergence, by chance or from the user."""

from aorsf._core.jit import inlined, kernel, run
from aorsf._core.oblique.algebra import (
    clear_coefficients,
    count_terms,
    form_information,
    gather_block,
    take_newton_step,
    update_model,
)
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.random import uniform

_MAX_HALVINGS = 10


@kernel
def fit_one_step(node: ObliqueNode) -> None:
    """Take one Newton step from zero, which for regression is least squares."""
    gather_block(node)
    clear_coefficients(node)
    form_information(node)
    take_newton_step(node)


@inlined
def _halve_until_no_worse(node: ObliqueNode, floor: float) -> float:
    model, log_likelihood = node.model, floor
    for _ in range(_MAX_HALVINGS):
        log_likelihood = update_model(node)
        if log_likelihood >= floor:
            break
        for j in range(count_terms(node)):
            model.coef[j] = 0.5 * (model.coef[j] + model.previous[j])
    return log_likelihood


@kernel
def fit_to_convergence(node: ObliqueNode) -> None:
    """Take Newton steps until the log likelihood changes by a share under `epsilon`."""
    model, epsilon = node.model, node.oblique.epsilon
    gather_block(node)
    clear_coefficients(node)
    log_likelihood, converged = update_model(node), False
    for iteration in range(node.oblique.max_iter):
        for j in range(count_terms(node)):
            model.previous[j] = model.coef[j]
        form_information(node)
        take_newton_step(node)
        if converged or iteration + 1 == node.oblique.max_iter:
            break
        before, tolerance = log_likelihood, epsilon * abs(log_likelihood)
        log_likelihood = _halve_until_no_worse(node, before - tolerance)
        converged = log_likelihood - before <= tolerance


@kernel
def draw_direction(node: ObliqueNode) -> None:
    model = node.model
    gather_block(node)
    for j in range(model.n_columns):
        model.coef[j] = uniform(node.stream) / node.oblique.column_scale[model.columns[j]]


@kernel
def ask_user(node: ObliqueNode) -> None:
    gather_block(node)
    node.batch.abandoned = run(node.recipe.user_direction, node) != 1.0
