"""Say why a model has no split at all."""

from collections.abc import Callable, Iterator

import numpy as np

from aorsf._base.model import Model, training_of, trees_of
from aorsf._design import Training
from aorsf._runtime.arguments import warn


def heavy_row(training: Training) -> str:
    """Describe a row that outweighs all the others, if there is one."""
    share, label = training.weights.max() / training.weights.sum(), training.weights.argmax()
    if share <= 0.5:
        return ""
    return (
        f"weights gives row {training.index[[label]].tolist()[0]!r} {share:.1%} of the total, so "
    )


def warn_if_unsplit(fit: Model, obstacles: Callable[[Training], Iterator[str]]) -> None:
    """`obstacles` yields the settings that rule a split out, the surest first."""
    if trees_of(fit).child.any():
        return
    training = training_of(fit, "Fitting")
    varies = (np.fmax.reduce(training.x) > np.fmin.reduce(training.x)).any()
    cause = next(obstacles(training)) if varies else "no predictor varies"
    warn(f"No tree has a split, so every row gets the same prediction: {cause}.")
