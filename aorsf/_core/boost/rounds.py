"""Gradient boosting (Friedman 2001): each round grows a tree on the residuals of the last."""

import math

from aorsf._core.boost.state import BinnedNode, Boost, RowScores
from aorsf._core.jit import Ints, inlined, kernel, rest, run
from aorsf._core.team import work
from aorsf._core.tree.grow import plant
from aorsf._core.tree.traverse import N_ROWS, NUMBER, START, route, select_rows

_PATIENCE = 100_000  # Looks for work, after which a helper offers its core to others.


@inlined
def reached_leaf(rows: RowScores, reached: int) -> tuple[int, Ints, int]:
    leaves = rows.walk.leaves
    members = rest(rows.walk.rows, leaves[reached, START])
    return leaves[reached, NUMBER], members, leaves[reached, N_ROWS]


@inlined
def _route_all(rows: RowScores, tree: int) -> int:
    return route(rows.walk, tree, 0, select_rows(rows.walk, tree, 0, rows.n_rows))


@inlined
def _count_bagged(boost: Boost, n_nodes: int) -> None:
    for number in range(n_nodes):
        boost.step[number], boost.n_bagged[number], boost.bagged_weight[number] = 0.0, 0, 0.0
    for reached in range(boost.n_reached):
        number, members, count = reached_leaf(boost.train, reached)
        n_bagged, weight = 0, 0.0
        for i in range(count):
            n_bagged += boost.node.bag.weight[members[i]] > 0
            weight += boost.node.bag.weight[members[i]]
        boost.n_bagged[number], boost.bagged_weight[number] = n_bagged, weight


@kernel
def keep_order(boost: Boost) -> None:
    """From the root down, part a monotone split's two branches midway between their steps."""
    batch, step, least, most = boost.node.batch, boost.step, boost.least, boost.most
    out, tree = batch.out, batch.tree - 1
    least[0], most[0], root = -math.inf, math.inf, out.first_node[tree]
    for number in range(batch.n_nodes - root):
        step[number], left = (
            min(max(step[number], least[number]), most[number]),
            out.child[root + number],
        )
        if left > 0:
            sign = boost.node.bins.direction[
                out.key[out.first_entry[tree] + out.start[root + number]]
            ]
            middle = min(max(0.5 * (step[left] + step[left + 1]), least[number]), most[number])
            for child in range(left, left + 3):
                least[child], most[child] = least[number], most[number]
            if sign != 0:
                most[left + (sign < 0)] = least[left + (sign > 0)] = middle


@inlined
def _store_steps(boost: Boost, tree: int, n_nodes: int) -> None:
    """From the leaves up; a missing child with too few rows takes its siblings' mean."""
    out, step, weight = boost.node.batch.out, boost.step, boost.bagged_weight
    root = out.first_node[tree]
    for number in range(n_nodes - 1, -1, -1):
        left = out.child[root + number]
        if left > 0:
            summed = weight[left] * step[left] + weight[left + 1] * step[left + 1]
            weight[number] = weight[left] + weight[left + 1]
            if boost.n_bagged[left + 2] < boost.node.axis.leaf_min_rows:
                step[left + 2] = summed / weight[number]
            weight[number] += weight[left + 2]
            step[number] = (summed + weight[left + 2] * step[left + 2]) / weight[number]
            boost.n_bagged[number] = boost.node.sample.n_rows
    run(boost.keep_order, boost)
    for number in range(n_nodes):
        out.size[root + number] = weight[number]
        step[number] *= boost.shrinkage
        if out.child[root + number] == 0:
            out.value[out.first_entry[tree] + out.start[root + number]] = step[number]


@inlined
def _take_steps(boost: Boost, rows: RowScores, n_reached: int) -> None:
    score = rest(rows.score, (boost.output, 0))
    for reached in range(n_reached):
        number, members, count = reached_leaf(rows, reached)
        step = boost.step[number]
        for i in range(count):
            score[members[i]] += step


@inlined
def _add_tree(boost: Boost) -> None:
    node, tree = boost.node, boost.node.batch.tree
    node.sample.y, node.target = rest(boost.train.residual, (boost.output, 0)), boost.output
    node.batch.stop_tree = tree + 1
    while node.batch.tree == tree:
        run(boost.grow, node)
    n_nodes = node.batch.n_nodes - node.batch.out.first_node[tree]
    boost.n_reached = _route_all(boost.train, tree)
    _count_bagged(boost, n_nodes)
    run(boost.fit_leaves, boost)
    _store_steps(boost, tree, n_nodes)
    _take_steps(boost, boost.train, boost.n_reached)
    _take_steps(boost, boost.held_out, _route_all(boost.held_out, tree))


@kernel
def run_rounds(boost: Boost) -> None:
    """The training rows have to have been evaluated once before the first call."""
    while boost.round < boost.stop_round:
        plant(boost.node)
        run(boost.start_round, boost)
        for output in range(boost.node.scoring.n_outputs):  # They share a seed, and so a bag.
            boost.output = output
            _add_tree(boost)
        boost.node.scoring.rows = boost.held_out
        boost.held_out.deviance[boost.round] = run(boost.evaluate, boost)
        boost.node.scoring.rows = boost.train
        boost.train.loss, boost.loss_before = boost.loss_before, boost.train.loss
        boost.train.deviance[boost.round] = run(boost.evaluate, boost)
        boost.oob_gain[boost.round] = run(boost.measure_gain, boost)
        boost.round += 1


@kernel
def assist(node: BinnedNode) -> None:
    for _ in range(_PATIENCE):
        work(node.member, node)
