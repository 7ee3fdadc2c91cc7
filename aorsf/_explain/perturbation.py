"""Drive the kernel that shuffles or negates each column, tree by tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from aorsf._base.growing.axis import count_levels
from aorsf._base.model import Model, bags_of, training_of, trees_of
from aorsf._base.outcomes import TreeScore
from aorsf._base.predicting.readout import choose_readout
from aorsf._base.profiles import centre_and_spread
from aorsf._core.callback import Callback
from aorsf._core.explain.perturb import perturb_trees
from aorsf._core.explain.perturb_state import NONE, Trial
from aorsf._core.jit import LANES, Floats, Longs
from aorsf._core.ladder import new_ladder
from aorsf._core.outcomes.concordance import Pairs
from aorsf._core.random import Stream
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.tree.trees import count_trees, largest_tree
from aorsf._core.tree.workspace import new_walk
from aorsf._design import Numeric, Survival, Training
from aorsf._design.ordering import Ordering, order_for_cause, order_rows
from aorsf._runtime.arguments import listing
from aorsf._runtime.threads import Workers, batches
from aorsf._scoring.scorer import Scorer, StatFunction

_ROWS_PER_BATCH = 8_000
_COPIED_CELLS = 50_000
_STORED_DEPTH = 12  # Projections kept for each row; about a third of the rows are out of bag.


def _timelines(model: Model, training: Training, n_nodes: int) -> dict[str, Any]:
    assert isinstance(training.outcome, Survival)
    ordering = order_for_cause(training.outcome, model.response.cause)
    n, weights = len(ordering.rows), ordering.signed(training.weights)
    return {
        "timeline": Pairs(n_rows=n, key=ordering.key, weight=weights, rank=ordering.rows),
        "tree_timeline": Pairs(
            key=ints(n), weight=floats(n), rank=ints(n), ladder=new_ladder(n_nodes)
        ),
        "timeline_position": ints(n),
    }


def _new_trial(
    model: Model, training: Training, ordering: Ordering, scoring: TreeScore, n_scores: int
) -> Trial:
    trees, (n_rows, n_columns) = trees_of(model), training.x.shape
    n_nodes, n_entries = largest_tree(trees), int(np.diff(trees.first_entry).max())
    leaf = choose_readout(model, scoring.pred_type).new_leaf()
    n_copies = n_rows + max(_COPIED_CELLS // n_columns, n_rows // 3)
    own = slice(None) if ordering.sign is None else ordering.sign > 0
    by_row = "row_at position_of donor_at leaf_at home_at routed routed_donor changers"
    by_node = ("leaves", "spare", "run_start", "run_length", "projected_at")
    return Trial(
        **{name: ints(n_rows) for name in by_row.split()},
        **{name: ints(n_nodes) for name in by_node},
        **{name: ints(n_entries) for name in ("used", "next_use", "use_node", "copies_stop")},
        **{name: np.zeros(n_scores) for name in ("scores", "baseline")},
        walk=new_walk(trees, training.x, n_rows, OUT_OF_BAG, model.in_bag),
        copies=new_walk(trees, np.zeros((n_copies, n_columns)), n_copies, ALL_ROWS, None),
        copy_room=n_copies - n_rows,
        copy_position=ints(n_copies),
        copy_leaf=ints(n_copies),
        places=np.arange(n_rows + LANES, dtype=np.int32),
        last_column=floats(n_rows),
        leaf=leaf,
        use_coef=floats(n_entries),
        projections=floats(_STORED_DEPTH * n_rows),
        projection_room=_STORED_DEPTH * n_rows,
        **(_timelines(model, training, n_nodes) if model.kind.has_events else {}),
        stream=Stream(),
        pairs=Pairs(key=ints(n_rows), weight=floats(n_rows)),
        n_scores=n_scores,
        n_rows=n_rows,
        n_columns=n_columns,
        order=ordering.rows[own],
        key=ordering.key[own],
        weight=training.weights,
        y=training.outcome.values if isinstance(training.outcome, Numeric) else (),
        values=np.zeros((leaf.width, n_nodes)),
        ranks=np.zeros((leaf.width, n_nodes), np.int32),
        tallies=np.zeros(2 * max(n_nodes, leaf.width)),
        first_use=np.full(n_columns, NONE, np.int32),
    )


def _user_score(trial: Trial, scorer: Scorer, function: StatFunction) -> Callback:
    rows, leaves, values = trial.row_at, trial.leaf_at, trial.values
    scores, pairs = trial.scores, trial.pairs

    def fill_scores() -> None:
        predicted = values[:, leaves[: pairs.n_rows]].T
        scores[:] = scorer.statistic_of(rows[: pairs.n_rows], predicted, function)

    return Callback(fill_scores)


def mean_drops(
    model: Model,
    shuffle_seeds: Longs | None,
    workers: Workers,
    scoring: TreeScore,
    function: StatFunction | None = None,
    n_scores: int = 1,
    level: int = NONE,
) -> tuple[Floats, Floats]:
    """Give the mean and the mean square, over trees, of each column's drop in each score.

    Columns are shuffled, or negated about their means if there are no seeds. With a `level`, only
    that level of each factor is.
    """
    purpose = "Permutation or negation importance"
    bags_of(model, purpose)
    training, n_trees = training_of(model, purpose), count_trees(trees_of(model))
    ordering, shuffles = order_rows(training.outcome), shuffle_seeds is not None
    factors = [column.name for column in model.design.columns if column.levels]
    if factors and not shuffles and not model.style.is_linear:
        raise ValueError(
            f"This model splits {listing(factors)} by level, and a level cannot be negated. "
            "Use permutation importance."
        )
    centre, n_levels = np.empty(0), count_levels(model.design)
    if not shuffles:  # Mirrored about -0.5, a level's code negates its score; see `add_term`.
        centre = np.where(n_levels > 0, -0.5, centre_and_spread(training.x, training.weights)[0])
    # Batches do not depend on the threads, so neither does the order of the sum.
    tasks = batches(0, n_trees, _ROWS_PER_BATCH // model.n_obs)
    sums = np.zeros((len(tasks), 2, training.x.shape[1], n_scores))

    def work(queue: Iterator[int]) -> Iterator[float]:
        trial = _new_trial(model, training, ordering, scoring, n_scores)
        trial.update(shuffles=shuffles, seeds=shuffle_seeds if shuffles else (), centre=centre)
        trial.update(level=level, n_levels=n_levels)
        callback = function and _user_score(
            trial, model.scorer(training.outcome, training.weights), function
        )
        trial.update(prepare=scoring.prepare, score=callback or scoring.score)
        for task in queue:
            trial.drops, trial.squared_drops = sums[task]
            trial.first_tree, trial.stop_tree = tasks[task].start, tasks[task].stop
            if not perturb_trees(trial) and callback:
                raise callback.failure
            yield len(tasks[task])

    workers = workers if function is None else workers.overridden(n_thread=1)
    workers.run("Computing importance", work, range(len(tasks)), n_trees)
    mean, mean_square = sums.sum(axis=0) / n_trees
    return mean, mean_square
