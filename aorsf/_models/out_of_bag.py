"""Out-of-bag predictions, and the history of their statistic."""

from dataclasses import dataclass, replace

import numpy as np

from aorsf._core.jit import Floats
from aorsf._core.traverse import OUT_OF_BAG
from aorsf._core.trees import count_trees
from aorsf._design import Survival, Training
from aorsf._models.model import Model, trees_of
from aorsf._models.ordering import Ordering, order_for_cause
from aorsf._models.prediction import predict
from aorsf._models.readout import Prediction, Readout, choose_readout
from aorsf._models.statistics import StatFunction, harrell_c, score_rows, stat_type
from aorsf._models.tally import Sums
from aorsf._models.ties import Cells, find_cells
from aorsf._runtime.threads import batches

_EVENT_FREE = ("surv", "time")


@dataclass(frozen=True)
class Evaluation:
    """The out-of-bag statistic as the forest grew.

    Attributes
    ----------
    stat_values : ndarray
        Evaluations x horizons. The last row is the whole forest's.
    stat_type : str
        The statistic's name.
    n_trees : ndarray
        The number of trees behind each row.
    """

    stat_values: Floats
    stat_type: str
    n_trees: np.ndarray


def score(
    training: Training,
    ordering: Ordering,
    readout: Readout,
    values: Floats,
    function: StatFunction | None,
    cells: Cells | None = None,
) -> list[float]:
    """Score predictions of the training rows, leaving out those that are NaN."""
    if function is None and isinstance(training.outcome, Survival):
        is_event_free = readout.pred_type in _EVENT_FREE
        if readout.response.causes and not is_event_free:
            ordering = order_for_cause(training.outcome, readout.response.cause)
        risks = -values if is_event_free else values
        return [harrell_c(ordering, training.weights, risk, cells) for risk in risks.T]
    rows = np.flatnonzero(~np.isnan(values[:, 0])).astype(np.int32)
    if len(rows) == 0:
        return [np.nan] * (1 if readout.response.classes is not None else values.shape[1])
    return score_rows(training.outcome, training.weights, rows, values[rows], function, cells)


def evaluate_out_of_bag(
    model: Model,
    training: Training,
    ordering: Ordering,
    pred_type: str | None,
    every: int,
    function: StatFunction | None,
) -> tuple[Prediction, Evaluation]:
    readout = choose_readout(model, None if pred_type == "leaf" else pred_type)
    sums = Sums(model, training.x, readout, OUT_OF_BAG)
    stages = batches(0, count_trees(trees_of(model)), every)
    workers = (
        model.workers if len(stages) == 1 and not model.workers.verbose else model.workers.quiet
    )
    history, cells = [], find_cells(model, training.x)
    for trees in stages:
        values = sums.add(workers, trees).values()
        cells = cells and replace(cells, n_trees=trees.stop)
        history.append(score(training, ordering, readout, values, function, cells))
    n_trees = np.array([trees.stop for trees in stages])
    name = stat_type(model.tree_type, function)
    if function is None and model.response.causes and readout.pred_type in _EVENT_FREE:
        name += ", any cause"
    evaluation = Evaluation(np.array(history), name, n_trees)
    if pred_type == "leaf":
        return predict(model, pred_type="leaf", oobag=True, verbose_progress=False), evaluation
    return readout.label(values, model.index), evaluation
