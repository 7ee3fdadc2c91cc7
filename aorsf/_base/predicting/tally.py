"""Run the prediction kernel over blocks of rows, on several threads."""

from collections.abc import Iterator

import numpy as np

from aorsf._base.model import Model, trees_of
from aorsf._base.predicting.readout import Readout
from aorsf._core.jit import Floats, Ints
from aorsf._core.tree.predict import Tally, tally_trees
from aorsf._core.tree.traverse import OUT_OF_BAG
from aorsf._core.tree.trees import count_trees
from aorsf._core.tree.workspace import new_walk
from aorsf._runtime.arguments import check_memory
from aorsf._runtime.threads import Workers, batches

# Large blocks share each node's overhead among many rows; small ones stay in cache.
_MOST_ROWS = 131_072
_LEAST_WORK = 20_000  # Row-trees that repay a thread.
_WORK_PER_CALL = 500_000


def row_blocks(n_rows: int, n_trees: int, workers: Workers, most: int = _MOST_ROWS) -> list[range]:
    """Cut the rows into equal blocks, as many for each thread."""
    n_threads = max(min(workers.count, n_rows * n_trees // _LEAST_WORK), 1)
    n_blocks = n_threads * max(-(-n_rows // (most * n_threads)), 1)
    return batches(0, n_rows, -(-n_rows // n_blocks))


class Sums:
    """Running sums of the trees' predictions for the rows of `x`."""

    def __init__(
        self,
        model: Model,
        x: Floats,
        readout: Readout,
        selection: int,
        by_tree: bool = False,
        own_steps: Ints | None = None,
    ) -> None:
        """`own_steps` gives each row horizons of its own, in place of the readout's."""
        self._own_steps, self.n_summed = own_steps, 0
        self._model, self._x, self._readout = model, x, readout
        self._selection, self._by_tree = selection, by_tree
        self._all_trees = range(count_trees(trees_of(model)))
        n_kept = len(self._all_trees) if by_tree else 1
        n_columns = 1 if readout.columns is None else len(readout.columns)
        check_memory(
            len(x) * n_kept * (readout.width + n_columns),
            f"Predicting {len(x):,} rows x {n_kept * n_columns:,} values",
            "Ask for fewer rows or horizons at a time.",
        )
        self._sums = np.zeros((len(x), n_kept, readout.leaf_width))
        self._n_trees = np.zeros(len(x), np.int32)

    def start_from(self, offset: Floats) -> None:
        self._sums += offset[:, None, None]

    def add(self, workers: Workers, trees: range | None = None) -> Sums:
        trees = self._all_trees if trees is None else trees
        blocks = row_blocks(len(self._x), len(trees), workers)

        def work(queue: Iterator[range]) -> Iterator[float]:
            tally = self._new_tally(len(blocks[0]))
            for rows in queue:
                tally.first_row, tally.stop_row = rows.start, rows.stop
                for some in batches(trees.start, trees.stop, _WORK_PER_CALL // len(rows)):
                    tally.first_tree, tally.stop_tree = some.start, some.stop
                    tally_trees(tally)
                    yield len(rows) * len(some)

        if blocks:
            workers.run("Predicting", work, blocks, len(self._x) * len(trees))
        self.n_summed = trees.stop
        return self

    def _new_tally(self, n_rows: int) -> Tally:
        model = self._model
        return Tally(
            walk=new_walk(trees_of(model), self._x, n_rows, self._selection, model.in_bag),
            leaf=self._readout.new_leaf(),
            tree_stride=self._readout.leaf_width * self._by_tree,
            has_own_steps=self._own_steps is not None,
            own_steps=() if self._own_steps is None else self._own_steps,
            sums=self._sums,
            n_trees=self._n_trees,
        )

    @property
    def totals(self) -> Floats:
        """The sums as they stand: rows x 1 x what a leaf gives."""
        return self._sums

    def values(self, readout: Readout | None = None) -> Floats:
        """Give rows x columns, or rows x trees x columns; NaN where no tree predicted."""
        readout, bags = readout or self._readout, self._model.in_bag
        if not self._by_tree:
            return readout.by_column(readout.finish(self._sums, self._n_trees)[:, 0])
        if self._selection == OUT_OF_BAG and bags is not None:
            bags = bags[: len(self._all_trees)]
            self._sums[np.unpackbits(bags, 1, len(self._x), bitorder="little").T > 0] = np.nan
        return self._sums if readout.link else readout.by_column(readout.finish(self._sums, None))


def predict_coded(
    model: Model, x: Floats, readout: Readout, selection: int, offset: Floats | None = None
) -> Floats:
    """Give rows x columns, from the model's own threads."""
    sums = Sums(model, x, readout, selection)
    if offset is not None:
        sums.start_from(offset)
    return sums.add(model.workers).values()
