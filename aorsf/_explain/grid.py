"""Predict every row at every point of some grids, a panel at a time, so memory stays bounded."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of, trees_of
from aorsf._base.predicting.readout import Readout, adds_offset
from aorsf._base.predicting.tally import row_blocks
from aorsf._core.explain.grid import MOST_POINTS, NOT_IN_GRID, Fan, fan_out
from aorsf._core.jit import LANES, Floats, Ints
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.trees import count_trees
from aorsf._core.tree.workspace import new_walk
from aorsf._design import ROUTE
from aorsf._design.formula.syntax import names_in
from aorsf._runtime.arguments import listing
from aorsf._runtime.threads import Workers, batches

# Takes outputs x points x rows, and gives outputs x points x anything.
Reduction = Callable[[Floats], Floats]

_PANEL_NUMBERS = 1 << 23
_WORK_PER_CALL = 4_000_000
_MOST_ROWS = 32_768


@dataclass(frozen=True)
class Population:
    """The rows to average over, and which trees predict each."""

    x: Floats
    index: pd.Index
    selection: int
    frame: Callable[[], pd.DataFrame]  # Their variables, uncoded.
    is_training: bool = False

    def for_part(self, part: Model, mask: np.ndarray) -> Population:
        """Give the rows of a model that was refitted to some of the training rows."""
        if not self.is_training:
            return self
        x = training_of(part, "Dependence").x
        return Population(x, self.index[mask], self.selection, lambda: self.frame()[mask])


@dataclass(eq=False)
class _Panel:
    """Some points and outputs of one grid, for all rows. Threads share its blocks of rows."""

    make_x: Callable[[], Floats]
    columns: np.ndarray
    values: Floats
    readout: Readout
    result: Floats
    offset: Floats | None
    n_unfinished: int = 0
    buffers: tuple[Floats, Floats, Ints] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def open(self) -> tuple[Floats, Floats, Ints]:
        with self.lock:
            if self.buffers is None:
                x, padded = self.make_x(), -(-len(self.values) // LANES) * LANES
                shape = (len(x), self.readout.leaf_width, padded)
                sums = floats(int(np.prod(shape)))[: np.prod(shape)].reshape(shape)
                if self.offset is not None:
                    sums += self.offset[:, None, None]
                self.buffers = x, sums, np.zeros(len(x), np.int32)
            return self.buffers

    def close(self, reduce: Reduction) -> None:
        with self.lock:
            self.n_unfinished -= 1
            if self.n_unfinished > 0 or self.buffers is None:
                return
            (_, sums, n_trees), self.buffers = self.buffers, None
        means = self.readout.finish(sums[:, :, : len(self.values)].swapaxes(1, 2), n_trees)
        self.result[:] = reduce(np.ascontiguousarray(means.T))


def _edited(model: Model, population: Population, point: pd.DataFrame) -> Floats:
    frame = population.frame().copy(deep=False)
    for name, values in point.items():
        frame[name] = values.array.repeat(len(frame))
    return model.design.encode(frame, ROUTE if model.na_action == ROUTE else "impute_meanmode").x


def _offset(model: Model, population: Population, grid: pd.DataFrame) -> Floats:
    if shared := set(names_in(*model.design.parsed.offsets)).intersection(map(str, grid.columns)):
        raise ValueError(
            f"{listing(shared)} is also in the offset(), which a grid cannot vary. "
            'Use pred_type="link" or "response", which leave the offset out.'
        )
    return model.design.encode_offset(population.frame())


def _panels(
    model: Model, population: Population, grid: pd.DataFrame, readout: Readout, result: Floats
) -> Iterator[_Panel]:
    columns, values = model.design.encode_grid(grid)
    names = set(grid.columns)
    n_affected = sum(not names.isdisjoint(column.variables) for column in model.design.columns)
    offset = _offset(model, population, grid) if adds_offset(model, readout.pred_type) else None
    room = _PANEL_NUMBERS // len(population.x)
    n_points = min(max(room // readout.width // LANES * LANES, LANES), MOST_POINTS)
    # A term that mixes a grid variable with another one has to be recoded at each point.
    recodes = n_affected > len(columns)
    for points in batches(0, len(grid), 1 if recodes else n_points):
        some = slice(points.start, points.stop)
        make_x = (
            partial(_edited, model, population, grid[some]) if recodes else lambda: population.x
        )
        for outputs, part in readout.split(max(room // n_points, 1)):
            yield _Panel(make_x, columns, values[some], part, result[outputs, some], offset)


def _new_fan(model: Model, population: Population, n_rows: int) -> Fan:
    trees, n_columns = trees_of(model), population.x.shape[1]
    return Fan(
        **{name: ints(n_columns) for name in ("row_columns", "grid_slots")},
        **{name: floats(n_columns) for name in ("row_coefs", "grid_coefs")},
        bits_of=np.zeros(n_rows, np.int64),
        going=np.zeros((2, n_rows), np.int64),
        walk=new_walk(trees, population.x, n_rows, population.selection, model.in_bag),
        lists=np.empty((n_rows * MOST_POINTS + 2, 3), np.int32),
        item_row=np.empty(n_rows * MOST_POINTS + 1, np.int32),
        item_bits=np.empty(n_rows * MOST_POINTS + 1, np.int64),
        grid_part=floats(MOST_POINTS),
    )


def _load_panel(fan: Fan, panel: _Panel) -> None:
    fan.walk.x, fan.sums, fan.n_trees = panel.open()
    slot_of = np.full(fan.walk.x.shape[1], NOT_IN_GRID, np.int32)
    slot_of[panel.columns] = np.arange(len(panel.columns))
    n_points = len(panel.values)
    points = np.arange(MOST_POINTS) % n_points
    leaf = panel.readout.new_leaf()
    fan.update(n_points=n_points, grid=panel.values, slot_of=slot_of, points=points, leaf=leaf)


def predict_on_grids(
    model: Model,
    population: Population,
    grids: list[pd.DataFrame],
    readout: Readout,
    reduce: Reduction,
) -> list[Floats]:
    """Give, for each grid, horizons or classes x points x what `reduce` makes of the rows."""
    n_reduced = reduce(np.zeros((1, 1, len(population.x)))).shape[2]
    results = [np.empty((readout.width, len(grid), n_reduced)) for grid in grids]
    panels = [
        panel
        for grid, result in zip(grids, results, strict=True)
        for panel in _panels(model, population, grid, readout, result)
    ]
    _fill(model, population, panels, reduce)
    return [readout.by_column(result, axis=0) for result in results]


def predict_coded_grids(
    model: Model,
    population: Population,
    points: Floats,
    columns: list[np.ndarray],
    readout: Readout,
) -> list[Floats]:
    """For each set of columns, give outputs x points: the mean with those taken from a point."""
    results, panels = [np.empty((readout.width, len(points), 1)) for _ in columns], []
    for own, result in zip(columns, results, strict=True):
        for some in batches(0, len(points), MOST_POINTS):
            at = slice(some.start, some.stop)
            panels.append(
                _Panel(lambda: population.x, own, points[at, own], readout, result[:, at], None)
            )
    _fill(model, population, panels, summarise(np.empty(0)))
    return [result[:, :, 0] for result in results]


def _fill(model: Model, population: Population, panels: list[_Panel], reduce: Reduction) -> None:
    n_rows, n_trees, workers = len(population.x), count_trees(trees_of(model)), model.workers
    # Rows are split between threads only where the panels cannot keep them busy.
    splitters = workers if len(panels) < 4 * workers.count else Workers(1)
    blocks = row_blocks(n_rows, n_trees, splitters, _MOST_ROWS)
    for panel in panels:
        panel.n_unfinished = len(blocks)

    def work(queue: Iterator[tuple[_Panel, range]]) -> Iterator[float]:
        fan = _new_fan(model, population, len(blocks[0]))
        for panel, rows in queue:
            _load_panel(fan, panel)
            fan.first_row, fan.stop_row = rows.start, rows.stop
            work_per_tree = len(rows) * len(panel.values) * (1 + panel.readout.leaf_width // LANES)
            for trees in batches(0, n_trees, _WORK_PER_CALL // work_per_tree):
                fan.first_tree, fan.stop_tree = trees.start, trees.stop
                fan_out(fan)
                yield len(rows) * len(trees)
            panel.close(reduce)

    tasks = [(panel, rows) for panel in panels for rows in blocks]
    workers.run("Computing dependence", work, tasks, len(panels) * n_rows * n_trees)


def summarise(probabilities: Floats) -> Reduction:
    """Reduce to the mean and some quantiles, over the rows that any tree predicted."""

    def reduce(values: Floats) -> Floats:
        known = ~np.isnan(values[0, 0])
        if not known.any():
            raise ValueError("No row has a prediction from these trees. Grow more of them.")
        values = values if known.all() else values[:, :, known]
        mean = values.mean(axis=2, keepdims=True)
        if len(probabilities) == 0:
            return mean
        values.sort(axis=2)  # Faster than np.quantile's selection, at any size.
        place = probabilities * (values.shape[2] - 1)
        lower, upper = (values[:, :, side(place).astype(int)] for side in (np.floor, np.ceil))
        return np.concatenate([mean, lower + (upper - lower) * (place % 1)], axis=2)

    return reduce
