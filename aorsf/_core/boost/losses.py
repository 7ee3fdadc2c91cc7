"""Boosting's row-by-row losses, and the leaf values that minimise them."""

import math

from aorsf._core.boost.rounds import reached_leaf
from aorsf._core.boost.state import (
    ADABOOST,
    BERNOULLI,
    GAUSSIAN,
    HUBERIZED,
    LAPLACE,
    POISSON,
    ROWS_PER_BLOCK,
    BinnedNode,
    Boost,
)
from aorsf._core.jit import Floats, inlined, kernel, rest
from aorsf._core.sort import sort_by
from aorsf._core.team import share

POISSON_LIMIT = 19.0


@inlined
def _terms(distribution: int, alpha: float, y: float, score: float) -> tuple[float, float, float]:
    """Give a row's residual, curvature and loss."""
    error, sign = y - score, 2.0 * y - 1.0
    if distribution == GAUSSIAN:
        return error, 1.0, error * error
    if distribution == BERNOULLI:
        odds_against = math.exp(-abs(score))
        likelier = 1.0 / (1.0 + odds_against)
        unlikelier = odds_against * likelier
        loss = 2.0 * (max(score, 0.0) - math.log(likelier) - y * score)
        return y - (likelier if score > 0 else unlikelier), likelier * unlikelier, loss
    if distribution == ADABOOST:
        loss = math.exp(-sign * score)
        return sign * loss, loss, loss
    if distribution == HUBERIZED:
        shortfall = 1.0 - sign * score
        clipped = min(max(shortfall, 0.0), 2.0)
        loss = 4.0 * (shortfall - 1.0) if shortfall > 2.0 else clipped * clipped
        return 2.0 * sign * clipped, 2.0 * (shortfall > 0.0), loss
    if distribution == POISSON:
        mean = math.exp(score)
        return y - mean, mean, 2.0 * (mean - y * score)
    slope = (alpha if error > 0 else alpha - 1.0) * (2.0 if distribution == LAPLACE else 1.0)
    return slope, 1.0, slope * error


@inlined
def _block(node: BinnedNode) -> range:
    first = node.member.part * ROWS_PER_BLOCK
    return range(first, min(first + ROWS_PER_BLOCK, node.scoring.rows.n_rows))


@kernel
def score_rows(node: BinnedNode) -> None:
    rows, loss = node.scoring.rows, 0.0
    distribution, alpha = node.scoring.distribution, node.scoring.alpha
    for row in _block(node):
        terms = _terms(distribution, alpha, rows.y[row], rows.score[row])
        rows.residual[row], rows.curvature[row], rows.loss[row] = terms
        loss += rows.weight[row] * terms[2]
    rows.block_loss[node.member.part] = loss


@kernel
def score_multinomial(node: BinnedNode) -> None:
    rows, n_outputs, loss = node.scoring.rows, node.scoring.n_outputs, 0.0
    for row in _block(node):
        top, summed = -math.inf, 0.0
        for label in range(n_outputs):
            top = max(top, rows.score[label, row])
        for label in range(n_outputs):
            rows.residual[label, row] = math.exp(rows.score[label, row] - top)
            summed += rows.residual[label, row]
        for label in range(n_outputs):
            chance = rows.residual[label, row] / summed
            rows.residual[label, row] = (rows.y[row] == label) - chance
            rows.curvature[label, row] = chance * (1.0 - chance)
        rows.loss[row] = top + math.log(summed) - rows.score[int(rows.y[row]), row]
        loss += rows.weight[row] * rows.loss[row]
    rows.block_loss[node.member.part] = loss


@kernel
def evaluate_rows(boost: Boost) -> float:
    node, rows, loss = boost.node, boost.node.scoring.rows, 0.0
    n_blocks = (rows.n_rows + ROWS_PER_BLOCK - 1) // ROWS_PER_BLOCK
    share(node.member, node.scoring.score_block, node, n_blocks)
    for block in range(n_blocks):
        loss += rows.block_loss[block]
    return loss / rows.total_weight


@kernel
def measure_row_gain(boost: Boost) -> float:
    rows, gain, weight = boost.train, 0.0, 0.0
    for row in range(rows.n_rows):
        left_out = rows.weight[row] - boost.node.bag.weight[row]
        gain = gain + left_out * (boost.loss_before[row] - rows.loss[row])
        weight = weight + left_out
    return gain / weight


@inlined
def _bagged_sums(boost: Boost, first: Floats, second: Floats, reached: int) -> tuple[float, float]:
    _, members, count = reached_leaf(boost.train, reached)
    first_sum, second_sum = 0.0, 0.0
    for i in range(count):
        weight = boost.node.bag.weight[members[i]]
        first_sum += weight * first[members[i]]
        second_sum += weight * second[members[i]]
    return first_sum, second_sum


@kernel
def fit_newton_leaves(boost: Boost) -> None:
    residuals = rest(boost.train.residual, (boost.output, 0))
    curvatures = rest(boost.train.curvature, (boost.output, 0))
    for reached in range(boost.n_reached):
        residual, curvature = _bagged_sums(boost, residuals, curvatures, reached)
        step = residual / curvature if curvature > 0 else 0.0
        step = min(max(step, -boost.longest_step), boost.longest_step)
        boost.step[reached_leaf(boost.train, reached)[0]] = step


@kernel
def fit_poisson_leaves(boost: Boost) -> None:
    train = boost.train
    for reached in range(boost.n_reached):
        number, members, count = reached_leaf(train, reached)
        observed, expected = _bagged_sums(boost, train.y, train.curvature, reached)
        step = math.log(observed / expected) if observed > 0 else -1.0
        lowest, highest = math.inf, -math.inf
        for i in range(count):
            lowest = min(lowest, train.score[members[i]])
            highest = max(highest, train.score[members[i]])
        # The bounds stop a leaf from running away, but never push it.
        step = min(step, max(boost.highest_score - highest, 0.0))
        boost.step[number] = max(step, min(-POISSON_LIMIT - lowest, 0.0))


@inlined
def _quantile_of_errors(boost: Boost, weights: Floats, count: int) -> float:
    """The first of `items` whose share of the weight exceeds `alpha`; a median splits a tie."""
    values, items, alpha = boost.errors, boost.items, boost.node.scoring.alpha
    sort_by(values, items, count, boost.spare)
    total, so_far = 0.0, 0.0
    for k in range(count):
        total += weights[items[k]]
    for k in range(count - 1):
        so_far += weights[items[k]]
        if so_far > alpha * total * (1.0 + 1e-12):
            return values[items[k]]
        if boost.node.scoring.distribution == LAPLACE and so_far >= alpha * total * (1.0 - 1e-12):
            return 0.5 * (values[items[k]] + values[items[k + 1]])
    return values[items[count - 1]]


@kernel
def starting_quantile(boost: Boost) -> float:
    train = boost.train
    for row in range(train.n_rows):
        boost.items[row], boost.errors[row] = row, train.y[row] - train.score[row]
    return _quantile_of_errors(boost, train.weight, train.n_rows)


@kernel
def fit_quantile_leaves(boost: Boost) -> None:
    train, weights = boost.train, boost.node.bag.weight
    for reached in range(boost.n_reached):
        number, members, count = reached_leaf(train, reached)
        n_bagged = 0
        for i in range(count):
            row = boost.items[n_bagged] = members[i]
            boost.errors[row] = train.y[row] - train.score[row]
            n_bagged += weights[row] > 0
        if n_bagged > 0:
            boost.step[number] = _quantile_of_errors(boost, weights, n_bagged)
