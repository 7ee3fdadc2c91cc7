"""One tree's score on its out-of-bag rows, given the leaf that each has reached."""

import math

from aorsf._core.explain.perturb_state import Trial
from aorsf._core.jit import inlined, kernel, rest
from aorsf._core.outcomes.concordance import harrell
from aorsf._core.sort import sort_by
from aorsf._core.tree.traverse import is_in_bag


@inlined
def _rank_leaves(trial: Trial) -> None:
    """Rank the leaves by each output, so that no score has to sort."""
    for output in range(trial.leaf.width):
        values, rank = rest(trial.values, (output, 0)), 0
        sort_by(values, trial.leaves, trial.n_leaves, trial.spare)
        for place in range(trial.n_leaves):
            number = trial.leaves[place]
            rank += values[number] != values[trial.leaves[max(place - 1, 0)]]
            trial.ranks[output, number] = rank


@kernel
def rank_leaves(trial: Trial) -> None:
    _rank_leaves(trial)


@kernel
def prepare_harrell(trial: Trial) -> None:
    whole, part, count = trial.timeline, trial.tree_timeline, 0
    for place in range(whole.n_rows):
        row = whole.rank[place]
        part.key[count], part.weight[count] = whole.key[place], whole.weight[place]
        trial.timeline_position[count] = trial.position_of[row]
        count += not is_in_bag(trial.walk, trial.tree, row)
    part.n_rows, part.n_ranks = count, trial.n_leaves
    _rank_leaves(trial)


@kernel
def score_harrell(trial: Trial) -> float:
    pairs = trial.tree_timeline
    for place in range(pairs.n_rows):
        pairs.rank[place] = trial.ranks[trial.leaf_at[trial.timeline_position[place]]]
    trial.scores[0] = harrell(pairs)
    return 1


@inlined
def _auc(trial: Trial, label: int) -> float:
    pairs, tallies = trial.pairs, trial.tallies  # Controls and cases at each rank.
    for place in range(2 * trial.n_leaves):
        tallies[place] = 0.0
    for position in range(pairs.n_rows):
        rank = trial.ranks[label, trial.leaf_at[position]]
        tallies[2 * rank + (pairs.key[position] == label)] += pairs.weight[position]
    controls, cases, concordant = 0.0, 0.0, 0.0
    for rank in range(trial.n_leaves):
        concordant += tallies[2 * rank + 1] * (controls + 0.5 * tallies[2 * rank])
        controls, cases = controls + tallies[2 * rank], cases + tallies[2 * rank + 1]
    return concordant / (cases * controls)


@kernel
def score_auc(trial: Trial) -> float:
    """The mean one-against-rest AUC, over the classes that have out-of-bag rows."""
    n_classes, summed, n_scored = trial.leaf.width, 0.0, 0.0
    for label in range(n_classes == 2, n_classes):  # Two classes have the same AUC.
        area = _auc(trial, label)
        if not math.isnan(area):
            summed, n_scored = summed + area, n_scored + 1.0
    trial.scores[0] = summed / n_scored
    return 1


@kernel
def measure_outcome(trial: Trial) -> None:
    """Put the out-of-bag rows' total sum of squares in `tallies`."""
    pairs, origin, weight, excess, squares = trial.pairs, trial.y[trial.row_at[0]], 0.0, 0.0, 0.0
    for position in range(pairs.n_rows):
        y = trial.y[trial.row_at[position]] - origin
        weight += pairs.weight[position]
        excess += pairs.weight[position] * y
        squares += pairs.weight[position] * y * y
    trial.tallies[0] = squares - excess * excess / weight if squares > 0 else math.nan


@kernel
def score_r_squared(trial: Trial) -> float:
    squares = 0.0
    for position in range(trial.pairs.n_rows):
        error = trial.y[trial.row_at[position]] - trial.values[trial.leaf_at[position]]
        squares += trial.pairs.weight[position] * error * error
    trial.scores[0] = 1.0 - squares / trial.tallies[0]
    return 1


@kernel
def score_squared_error(trial: Trial) -> float:
    """The mean squared error, negated so that higher is better."""
    squares, weight = 0.0, 0.0
    for position in range(trial.pairs.n_rows):
        error = trial.y[trial.row_at[position]] - trial.values[trial.leaf_at[position]]
        squares += trial.pairs.weight[position] * error * error
        weight += trial.pairs.weight[position]
    trial.scores[0] = -squares / weight
    return 1


@kernel
def score_accuracy(trial: Trial) -> float:
    """The share of right votes within each class, and then over all of them."""
    pairs, n_classes, class_weight = trial.pairs, trial.leaf.width, trial.tallies
    for label in range(n_classes):
        trial.scores[label], class_weight[label] = 0.0, 0.0
    for position in range(pairs.n_rows):
        label = pairs.key[position]
        trial.scores[label] += pairs.weight[position] * trial.values[label, trial.leaf_at[position]]
        class_weight[label] += pairs.weight[position]
    right, weight = 0.0, 0.0
    for label in range(n_classes):
        right, weight = right + trial.scores[label], weight + class_weight[label]
        trial.scores[label] /= class_weight[label]
    trial.scores[n_classes] = right / weight
    return 1
