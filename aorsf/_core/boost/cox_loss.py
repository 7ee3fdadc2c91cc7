"""Boosting the Cox partial likelihood, on the same risk sets as a forest's nodes."""

from aorsf._core.boost.rounds import reached_leaf
from aorsf._core.boost.state import Boost, RowScores
from aorsf._core.jit import LANES, inlined, kernel, lane_numbers, run, store, where
from aorsf._core.oblique.algebra import (
    clear_coefficients,
    count_panels,
    form_information,
    take_newton_step,
)
from aorsf._core.oblique.state import ObliqueNode

ALL_ROWS, OUT_OF_BAG, IN_BAG, IN_FITTED_LEAF = range(4)


@inlined
def _is_selected(boost: Boost, row: int, selection: int) -> bool:
    if selection == ALL_ROWS:
        return True
    is_bagged = boost.node.bag.weight[row] > 0
    if selection == IN_FITTED_LEAF:
        return is_bagged and boost.items[row] >= 0
    return is_bagged == (selection == IN_BAG)


@inlined
def _deviance(boost: Boost, rows: RowScores, selection: int) -> float:
    """Make some rows a node, and give twice their negative log likelihood, for each event."""
    node, count = rows.risk_sets, 0
    for row in range(rows.n_rows):
        node.bag.order[count], node.model.eta[count] = row, rows.score[row]
        count += _is_selected(boost, row, selection)
    node.n_rows = count
    run(node.recipe.open_node, node)
    return -2.0 * run(node.recipe.update_model, node) / node.events.total


@kernel
def evaluate_cox(boost: Boost) -> float:
    return _deviance(boost, boost.node.scoring.rows, ALL_ROWS)


@kernel
def start_cox_round(boost: Boost) -> None:
    """Residuals come from the bag's own risk sets, which then stay in place for the leaves."""
    train, node = boost.train, boost.train.risk_sets
    boost.oob_loss_before = _deviance(boost, train, OUT_OF_BAG)
    _deviance(boost, train, IN_BAG)
    for i in range(node.n_rows):
        train.residual[node.bag.order[i]] = node.model.residual[i] / node.weight[i]


@kernel
def measure_cox_gain(boost: Boost) -> float:
    return boost.oob_loss_before - _deviance(boost, boost.train, OUT_OF_BAG)


@inlined
def _number_free_leaves(boost: Boost) -> int:
    """Give a column to each leaf that has enough rows, but the last, which is fixed at 0."""
    out, tree = boost.node.batch.out, boost.node.batch.tree - 1
    n_columns = 0
    for number in range(out.first_node[tree + 1] - out.first_node[tree]):
        is_fitted = boost.n_bagged[number] >= boost.node.axis.leaf_min_rows
        boost.column_of[number] = n_columns if is_fitted else -1
        n_columns += is_fitted
    return n_columns - 1


@inlined
def _label_rows(boost: Boost) -> bool:
    """Note each row's column, and tell whether a bagged row is in a leaf too small to fit."""
    has_unfitted = False
    for reached in range(boost.n_reached):
        number, members, count = reached_leaf(boost.train, reached)
        has_unfitted |= (boost.column_of[number] < 0) & (boost.n_bagged[number] > 0)
        for i in range(count):
            boost.items[members[i]] = boost.column_of[number]
    return has_unfitted


@inlined
def _fill_indicators(boost: Boost, node: ObliqueNode) -> None:
    for panel in range(count_panels(node.model.n_columns)):
        for i in range(node.n_rows):
            is_its_leaf = lane_numbers() == boost.items[node.bag.order[i]] - panel * LANES
            store(node.model.block, (panel, i * LANES), where(is_its_leaf, 1.0, 0.0))


@kernel
def fit_cox_leaves(boost: Boost) -> None:
    """One joint Newton step, with the leaves as dummy columns."""
    node = boost.train.risk_sets
    node.model.n_columns = _number_free_leaves(boost)
    if node.model.n_columns < 1:
        return
    if _label_rows(boost):
        _deviance(boost, boost.train, IN_FITTED_LEAF)
    _fill_indicators(boost, node)
    clear_coefficients(node)
    form_information(node)
    take_newton_step(node)
    for reached in range(boost.n_reached):
        number = reached_leaf(boost.train, reached)[0]
        if 0 <= boost.column_of[number] < node.model.n_columns:
            boost.step[number] = node.model.coef[boost.column_of[number]]
