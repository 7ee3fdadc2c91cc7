"""Out-of-bag predictions, and the history of their statistic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aorsf._base.model import Model, training_of, trees_of
from aorsf._base.predicting.prediction import predict
from aorsf._base.predicting.readout import TAG, Prediction, Readout, choose_readout
from aorsf._base.predicting.tally import Sums
from aorsf._base.response import Response
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.tree.trees import count_leaves, count_trees
from aorsf._design.data.marks import mark_rows, most_copies
from aorsf._design.ordering import dense_ranks
from aorsf._design.outcome import outcome_rows
from aorsf._runtime.threads import Workers, batches
from aorsf._scoring.estimate import Estimate
from aorsf._scoring.forecast import Forecast, Plan
from aorsf._scoring.scorer import Scorer, StatFunction
from aorsf._scoring.ties import Cells

_EVENT_FREE = ("surv", "time")
_FEW_LEAVES = 4  # With more in a tree, only equal rows share every leaf.
_LEAST_SHARE = 1e-3  # Of the pairs. Fewer ties cannot move a statistic's third digit.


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


def find_cells(fit: Model, x: Floats) -> Cells | None:
    """Give None if too few pairs of rows share all their leaves to matter."""
    if not (fit.kind.has_events or fit.kind.has_classes):
        return None
    trees = trees_of(fit)
    if count_leaves(trees) < _FEW_LEAVES * count_trees(trees):
        tags = Sums(fit, x, Readout(TAG, fit.response), ALL_ROWS).add(fit.workers.quiet).values()
        marks = tags[:, 0]
    elif (most_copies(x) + 1) ** 2 <= _LEAST_SHARE * len(x) ** 2:
        return None
    else:
        marks = mark_rows(x)
    cells = dense_ranks(marks)[0]
    sizes = np.bincount(cells).astype(float)
    matters = sizes @ (sizes - 1) > _LEAST_SHARE * len(x) ** 2
    return Cells(cells, count_trees(trees)) if matters else None


def statistic(
    readout: Readout, scorer: Scorer, values: Floats, function: StatFunction | None
) -> list[float]:
    """Harrell's C takes a chance of staying free of events as a negative risk of any cause."""
    if function is None and readout.pred_type in _EVENT_FREE:
        return replace(scorer, cause=None).statistic(-values)
    return scorer.statistic(values, function)


def statistic_with_influence(readout: Readout, scorer: Scorer, values: Floats) -> Estimate:
    """Give `statistic` at the first horizon. It is NaN where the rows cannot tell."""
    if readout.pred_type in _EVENT_FREE:
        merged = replace(scorer.outcome, status=np.minimum(scorer.outcome.status, 1))
        scorer, values = replace(scorer, outcome=merged, cause=0), -values
    plan = Plan((scorer.statistic_metric,), np.zeros(1))
    return scorer.scores(plan, Forecast(values, ""))[0].estimate


def growing_predictions(
    sums: Sums, scorer: Scorer, stages: list[range], workers: Workers
) -> Iterator[Floats]:
    """Yield the predictions after each batch of trees, with the scorer's ties to match."""
    for trees in stages:
        scorer.cells = scorer.cells and replace(scorer.cells, n_trees=trees.stop)
        yield sums.add(workers, trees).values()


def evaluate_out_of_bag(
    model: Model, pred_type: str | None, every: int, function: StatFunction | None
) -> tuple[Prediction, Evaluation]:
    training, history = training_of(model, "Out-of-bag evaluation"), []
    readout = choose_readout(model, None if pred_type == "leaf" else pred_type)
    sums = Sums(model, training.x, readout, OUT_OF_BAG)
    stages = batches(0, count_trees(trees_of(model)), every)
    is_quiet = len(stages) > 1 or model.workers.verbose
    scorer = model.scorer(training.outcome, training.weights, find_cells(model, training.x))
    for values in growing_predictions(
        sums, scorer, stages, model.workers.quiet if is_quiet else model.workers
    ):
        history.append(statistic(readout, scorer, values, function))
    name = scorer.name_statistic(function)
    if function is None and model.response.causes and readout.pred_type in _EVENT_FREE:
        name += ", any cause"
    evaluation = Evaluation(np.array(history), name, np.array([trees.stop for trees in stages]))
    if pred_type == "leaf":
        return predict(model, pred_type="leaf", oobag=True, verbose_progress=False), evaluation
    return readout.label(values, model.index), evaluation


def recalibrated(model: Model) -> Response:
    """Give the model's response with a calibration fitted to its out-of-bag predictions."""
    training, response = (
        training_of(model, "Calibration"),
        replace(model.response, calibration=None),
    )
    readout = choose_readout(replace(model, response=response), None)
    values = Sums(model, training.x, readout, OUT_OF_BAG).add(model.workers.quiet).values()
    known = ~np.isnan(values[:, 0])
    if model.kind.calibrate is None or not known.any():
        return response
    rows = outcome_rows(training.outcome, known), training.weights[known], values[known]
    return replace(response, calibration=model.kind.calibrate(*rows))
