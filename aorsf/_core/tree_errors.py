"""The scores behind a random forest's permutation importance, as in `tree_scores`."""

from aorsf._core.jit import kernel
from aorsf._core.perturb_state import Trial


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
