"""Predict over a large grid of a few variables, with the others held at a typical value."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of
from aorsf._base.predicting.readout import Prediction, Readout, adds_offset
from aorsf._base.predicting.tally import Sums
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._design.formula.syntax import names_in
from aorsf._runtime.threads import batches

_MOST_CELLS = 1 << 23


def _with_held(grid: pd.DataFrame, held: dict[Any, Any]) -> pd.DataFrame:
    return pd.DataFrame(held | dict(grid.items()))


def _offset(model: Model, grid: pd.DataFrame) -> np.ndarray:
    rows = training_of(model, "An offset").frame()
    means = {name: rows[name].mean() for name in names_in(*model.design.parsed.offsets)}
    return model.design.encode_offset(_with_held(grid, means))


def predict_with_others_held(
    model: Model, grid: pd.DataFrame, readout: Readout, trees: range | None = None
) -> Prediction:
    """One block of coded rows is reused, since wide data would make the whole grid gigabytes."""
    design, fills = model.design, {v.name: v.fill for v in model.design.variables}
    typical = design.encode(_with_held(grid[:1], fills)).x
    block = typical.repeat(min(len(grid), _MOST_CELLS // typical.size + 1), axis=0)
    mixed = {name: fills[name] for c in design.columns if c.variables[1:] for name in c.variables}
    offset = _offset(model, grid) if adds_offset(model, readout.pred_type) else None
    values = []
    for points in batches(0, len(grid), len(block)):
        x = block[: len(points)]
        columns, coded = design.encode_grid(_with_held(grid.iloc[points], mixed))
        x[:, columns] = coded
        sums = Sums(model, x, readout, ALL_ROWS)
        if offset is not None:
            sums.start_from(offset[points])
        values.append(sums.add(model.workers, trees).values())
    return readout.label(np.concatenate(values), grid.index)
