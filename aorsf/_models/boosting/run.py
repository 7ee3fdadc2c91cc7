"""One run of boosting, on some rows, with others held out."""

from collections.abc import Iterator

import numpy as np

from aorsf._base.growing.axis import count_levels, new_axis
from aorsf._base.growing.growth import UNLIMITED, new_bagging, sampling_units, seed_each_tree
from aorsf._core.axis.state import Axis
from aorsf._core.boost import histograms
from aorsf._core.boost.losses import POISSON_LIMIT
from aorsf._core.boost.rounds import keep_order, run_rounds
from aorsf._core.boost.state import ROWS_PER_BLOCK, BinnedNode, Bins, Boost, RowScores, Scoring
from aorsf._core.jit import LANES, Floats, Ints
from aorsf._core.oblique.state import Oblique, ObliqueNode, ObliqueRecipe, add_regression
from aorsf._core.outcomes import survival
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.grow import grow_trees
from aorsf._core.tree.routing import ASIDE
from aorsf._core.tree.state import Bagging, Limits, Recipe, Sample
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.trees import ENTRY_FIELDS, NODE_FIELDS, Trees, first_trees
from aorsf._core.tree.workspace import new_node, new_walk
from aorsf._design import Classes, Survival, Training, outcome_rows
from aorsf._design.ordering import dense_ranks, order_rows
from aorsf._models.boosting.bins import bin_columns
from aorsf._models.boosting.distributions import FAMILIES, present_classes, starting_score
from aorsf._models.boosting.helpers import assisted_by, new_helpers
from aorsf._models.boosting.settings import BoostSettings
from aorsf._runtime.arguments import check_memory
from aorsf._runtime.threads import Workers, batches

_WORK_PER_CALL = 100_000_000
_ROWS_PER_COPY = 2_048
_RUNAWAY = 100.0  # A rise in the training loss, as a multiple of a constant's.
_STEPS = ("evaluate", "fit_leaves", "measure_gain", "start_round")
DIVERGED = "Boosting diverged. Lower shrinkage or n_trees, or raise n_minobsinnode."


class DivergedError(ValueError):
    """The training loss ran away."""


def count_outputs(settings: BoostSettings, training: Training) -> int:
    is_multinomial = settings.distribution == "multinomial"
    return int(present_classes(training.outcome).sum()) if is_multinomial else 1


def most_splits(settings: BoostSettings, n_train: int) -> int:
    """Every split adds a leaf of at least `n_minobsinnode` bagged rows."""
    n_leaves = int(settings.bag_fraction * n_train) // settings.n_minobsinnode
    return min(settings.interaction_depth, max(n_leaves, 1))


def _in_column_order(x: Floats, rows: Ints) -> Floats:
    """Boosting reads whole columns. Copying in blocks keeps the transposition in cache."""
    result = np.empty((len(rows), x.shape[1]), order="F")
    for some in batches(0, len(rows), _ROWS_PER_COPY):
        result[some.start : some.stop] = x.take(rows[some.start : some.stop], axis=0)
    return result


def _numeric_outcome(training: Training, rows: Ints) -> Floats:
    outcome = training.outcome
    if isinstance(outcome, Classes):
        return (np.cumsum(present_classes(outcome)) - 1.0)[outcome.codes[rows]]
    return np.zeros(len(rows)) if isinstance(outcome, Survival) else outcome.values[rows]


def _risk_sets(key: Ints, weights: Floats, n_leaves: int) -> ObliqueNode:
    recipe = ObliqueRecipe(
        open_node=survival.open_survival,
        update_model=survival.update_cox,
        append_means=survival.append_risk_set_means,
    )
    sample = Sample(n_rows=len(key), key=key)
    node = new_node(ObliqueNode, sample, Bagging(), Limits(), recipe)
    node.oblique, node.bag.weight = Oblique(efron=False), weights
    add_regression(node, n_leaves)
    return node


class BoostRun:
    def __init__(
        self,
        training: Training,
        settings: BoostSettings,
        train: Ints,
        held_out: Ints,
        workers: Workers,
    ) -> None:
        self._training, self._settings = training, settings
        self._n_outputs = count_outputs(settings, training)
        self._n_splits = most_splits(settings, len(train))
        self._n_nodes = 3 * self._n_splits + 1
        self._out, family = self._new_trees(), FAMILIES[settings.distribution]
        (self.train, train), (self.held_out, _) = self._new_rows(train), self._new_rows(held_out)
        self._units = dense_ranks(sampling_units(training)[train])[0] if training.subjects else None
        self.oob_gain = np.zeros(settings.n_trees)
        self._boost = Boost(
            **{name: getattr(family, name) for name in _STEPS},
            **{name: floats(self._n_nodes) for name in ("step", "bagged_weight", "least", "most")},
            **{name: ints(self._n_nodes) for name in ("n_bagged", "column_of")},
            **{name: ints(len(train)) for name in ("items", "spare")},
            node=self._new_node(workers),
            grow=grow_trees,
            train=self.train,
            held_out=self.held_out,
            highest_score=max(POISSON_LIMIT, np.log1p(np.abs(self.train.y).max()) + 1),
            shrinkage=settings.shrinkage,
            longest_step=settings.longest_step,
            keep_order=keep_order if settings.var_monotone else None,
            oob_gain=self.oob_gain,
            loss_before=floats(len(train)),
            errors=floats(len(train)),
        )
        self._boost.node.scoring = Scoring(
            rows=self.train,
            score_block=family.score_block,
            distribution=family.code,
            alpha=settings.alpha,
            n_outputs=self._n_outputs,
        )
        self._helpers = new_helpers(self._boost.node, workers, self._new_axis)
        start = starting_score(settings.distribution, self._boost)
        self.start = np.full(self._n_outputs, start)
        self.train.score[:] += start
        self.held_out.score[:] += start
        first_loss = family.evaluate(self._boost)
        self._worst_loss = first_loss + _RUNAWAY * max(abs(first_loss), 1.0)

    def _new_trees(self) -> Trees:
        """Make room for the largest trees possible; what stays unwritten costs no memory."""
        n_trees = self._settings.n_trees * self._n_outputs
        n_entries = self._n_nodes + self._n_splits * int(count_levels(self._training.design).max())
        trees = Trees(first_node=np.zeros(n_trees + 1, int), first_entry=np.zeros(n_trees + 1, int))
        for names, size in ((NODE_FIELDS, self._n_nodes), (ENTRY_FIELDS, n_entries)):
            for name in names:
                setattr(trees, name, ())
                setattr(trees, name, np.zeros(n_trees * size + 1, getattr(trees, name).dtype))
        return trees

    def _new_rows(self, rows: Ints) -> tuple[RowScores, Ints]:
        """Also give the rows in the order in which they are held."""
        training, risk_sets = self._training, None
        if isinstance(training.outcome, Survival):
            ordering = order_rows(outcome_rows(training.outcome, rows))
            rows = rows[ordering.rows]
            risk_sets = _risk_sets(ordering.key, training.weights[rows], self._n_nodes)
        shape, x = (self._n_outputs, len(rows)), _in_column_order(training.x, rows)
        walk = new_walk(self._out, x, len(rows), ALL_ROWS, None, self._n_nodes)
        walk.meets_missing = bool(count_levels(training.design).any() or np.isnan(x.sum()))
        scores = RowScores(
            n_rows=len(rows),
            walk=walk,
            y=_numeric_outcome(training, rows),
            weight=training.weights[rows],
            score=np.zeros(shape) + (0 if training.offset is None else training.offset[rows]),
            residual=np.zeros(shape),
            curvature=np.zeros(shape),
            loss=floats(len(rows)),
            block_loss=floats(len(rows) // ROWS_PER_BLOCK + 1),
            total_weight=training.weights[rows].sum(),
            risk_sets=risk_sets,
            deviance=np.zeros(self._settings.n_trees),
        )
        return scores, rows

    def _new_axis(self, bins: Bins) -> Axis:
        most_bins, n_levels = (
            int(np.diff(bins.first_bin).max()),
            count_levels(self._training.design),
        )
        axis = new_axis(n_levels, most_bins, leaf_min_rows=self._settings.n_minobsinnode)
        axis.update(gain_scale=1.0, absent_is_missing=True, ordered=ints(most_bins))
        axis.scan.value[:] = np.arange(len(axis.scan.value))
        return axis

    def _new_node(self, workers: Workers) -> BinnedNode:
        settings, x, weights = self._settings, self.train.walk.x, self.train.weight
        n_rows, n_levels = len(x), count_levels(self._training.design)
        bins = bin_columns(x, n_levels, workers)
        signs = settings.var_monotone or {}
        columns = self._training.design.columns
        bins.update(direction=[signs.get(column.name, 0) for column in columns])
        bins.is_weighted = bool((weights != 1).any())
        bins.width = (2 * len(bins.lowest) // LANES + 1) * LANES * (1 + bins.is_weighted)
        request = f"A tree of {self._n_splits:,} splits"
        check_memory(self._n_nodes * bins.width, request, "Lower interaction_depth.")
        bins.histograms = floats(self._n_nodes, bins.width)
        bins.update(best_gain=floats(self._n_nodes), best_column=ints(self._n_nodes))
        bins.update(search_group=histograms.search_group, column_gain=floats(3, x.shape[1]))
        seeds = seed_each_tree(settings.seed, settings.n_trees).repeat(self._n_outputs)
        units = np.arange(n_rows) if self._units is None else self._units
        strata = [(n_units := int(units.max()) + 1, max(int(settings.bag_fraction * n_units), 1))]
        node = new_node(
            BinnedNode,
            Sample(n_rows=n_rows, n_columns=x.shape[1], x=x, weight=weights, unit=units),
            new_bagging(np.empty(0, np.int32), strata, False, seeds),
            Limits(max_depth=UNLIMITED, max_splits=self._n_splits),
            Recipe(
                rank_pending=histograms.rank_by_gain,
                open_node=histograms.open_binned,
                find_split=histograms.find_binned_split,
                write_leaf=histograms.write_placeholder,
            ),
        )
        node.update(axis=self._new_axis(bins), bins=bins, missing_go=ASIDE)
        node.batch.update(out=self._out, node_room=2**62, entry_room=2**62)
        return node

    def advance(self) -> Iterator[int]:
        """Run the rounds, yielding how many have just finished."""
        work = self.train.walk.x.size * self._n_outputs * self._n_splits.bit_length()
        for rounds in batches(0, self._settings.n_trees, _WORK_PER_CALL // work):
            self._boost.stop_round = rounds.stop
            with assisted_by(self._helpers):
                run_rounds(self._boost)
            has_run_away = self.train.deviance[rounds.start : rounds.stop] > self._worst_loss
            if has_run_away.any() or not np.isfinite(self.train.score).all():
                raise DivergedError(DIVERGED)
            yield len(rounds)

    def trees(self) -> Trees:
        return first_trees(self._out, self._settings.n_trees * self._n_outputs)
