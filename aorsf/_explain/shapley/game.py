"""What a model predicts when some variables keep a row's values, and the rest take another's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from aorsf._base.model import Model, trees_of
from aorsf._base.predicting.readout import Readout
from aorsf._base.predicting.tally import Sums
from aorsf._core.explain.coalitions import MOST_COALITIONS, SUBSETS, Coalitions, sum_coalitions
from aorsf._core.explain.usage import used_columns
from aorsf._core.jit import LANES, Floats
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._core.tree.trees import count_trees
from aorsf._core.tree.workspace import meets_missing
from aorsf._design.data.vector import Vector
from aorsf._runtime.threads import Workers, batches

_ROW_TREES_PER_CALL = 100_000
# Gives coalitions x players for some of the coalitions: whether each keeps the row's value.
type Members = Callable[[range], np.ndarray]


@dataclass(frozen=True)
class Cast:
    """The rows to explain and then the background rows, as the model takes them."""

    x: Floats
    offset: Floats | None
    vectors: dict[str, Vector]  # Their variables, if any column mixes several.


def mixes_variables(model: Model) -> bool:
    return any(len(column.variables) > 1 for column in model.design.columns)


@dataclass(frozen=True, eq=False)
class Game:
    """The players are the variables that some tree reads, and then any offset."""

    model: Model
    readout: Readout
    cast: Cast

    @cached_property
    def variables(self) -> list[Any]:
        design = self.model.design
        columns = compress(design.columns, used_columns(trees_of(self.model), len(design.columns)))
        used = {name for column in columns for name in column.variables}
        return [variable.name for variable in design.variables if variable.name in used]

    @property
    def n_players(self) -> int:
        return len(self.variables) + (self.cast.offset is not None)

    @cached_property
    def _player_of_column(self) -> np.ndarray:
        """A column that no tree reads may follow any player."""
        places = {name: place for place, name in enumerate(self.variables)}
        return np.array([places.get(one.variables[0], 0) for one in self.model.design.columns])

    @property
    def _has_complement(self) -> bool:
        """Whether each leaf has two shares that add up to 1, so that one of them will do."""
        return self.readout.link is None and self.model.kind.has_classes and self.readout.width == 2

    def _new_coalitions(self, rows: np.ndarray, other: int) -> Coalitions:
        n_rows, trees = len(rows), trees_of(self.model)
        return Coalitions(
            trees=trees,
            leaf=self.readout.new_leaf(),
            meets_missing=meets_missing(trees),
            x=np.asfortranarray(self.cast.x[np.append(rows, other)]),
            n_rows=n_rows,
            first_output=self._has_complement,
            n_outputs=self.readout.leaf_width - self._has_complement,
            lists=np.empty((n_rows * MOST_COALITIONS + 2, 3), np.int32),
            item_row=np.empty(n_rows * MOST_COALITIONS + 1, np.int32),
            item_bits=np.empty(n_rows * MOST_COALITIONS + 1, np.int64),
            rows=ints(n_rows + 1),
            held=np.empty(n_rows, np.int64),
            going=np.empty((2, n_rows), np.int64),
            kinds=np.zeros(MOST_COALITIONS + LANES, np.int64),
            unions=np.zeros(2 * SUBSETS, np.int64),
            projection=floats(n_rows * LANES),
            term=floats(n_rows + 1),
        )

    def _descend(self, game: Coalitions, members: np.ndarray, check: Callable[[], None]) -> Floats:
        """Give the sums over the trees, as rows x coalitions x outputs."""
        n_trees, n_rows, n_outputs = count_trees(game.trees), game.n_rows, game.n_outputs
        by_player = np.bitwise_or.reduce(members << np.arange(len(members))[:, None], axis=0)
        width = 1 if n_outputs == 1 else -(-n_outputs // LANES) * LANES
        size = n_rows * MOST_COALITIONS * width
        sums = floats(size)[:size].reshape(n_rows, MOST_COALITIONS, width)
        keeps_own = np.append(by_player, 0)[self._player_of_column]
        game.update(n_coalitions=len(members), keeps_own=keeps_own, sums=sums)
        for trees in batches(0, n_trees, _ROW_TREES_PER_CALL // (n_rows * -(-width // LANES))):
            game.first_tree, game.stop_tree = trees.start, trees.stop
            sum_coalitions(game)
            check()
        sums = sums[:, : len(members), :n_outputs]
        if self._has_complement:
            return np.concatenate([n_trees - sums, sums], axis=2)
        return sums if n_outputs == 1 else sums.cumsum(axis=1)

    def _recode(self, rows: np.ndarray, other: int, members: np.ndarray) -> Floats:
        """Code each hybrid row anew, as a column like `a:b` needs."""
        design, own = self.model.design, rows[:, None]
        keeps = dict(zip(map(str, self.variables), members.T, strict=False))
        never = np.zeros(len(members), bool)
        vectors = {
            name: vector.rows(np.where(keeps.get(name, never), own, other).ravel())
            for name, vector in self.cast.vectors.items()
        }
        x = design.fill_gaps(design.matrix(vectors, design.columns))
        sums = Sums(self.model, x, self.readout, ALL_ROWS).add(Workers(1, False)).totals
        return sums.reshape(len(rows), len(members), -1)

    def play(
        self, rows: np.ndarray, other: int, members: Members, count: int, check: Callable[[], None]
    ) -> Iterator[Floats]:
        """Yield predictions as rows x coalitions x outputs, for 64 coalitions at a time."""
        game, offset = self._new_coalitions(rows, other), self.cast.offset
        n_trees = np.full(len(rows), count_trees(game.trees), np.int32)
        for some in batches(0, count, MOST_COALITIONS):
            keeps = members(some)
            if self.cast.vectors:
                sums = self._recode(rows, other, keeps)
                check()
            else:
                sums = self._descend(game, keeps, check)
            if offset is not None:
                own = offset[rows, None]
                sums = sums + np.where(keeps[:, -1], own, offset[other])[:, :, None]
            yield self.readout.finish(sums, n_trees)
