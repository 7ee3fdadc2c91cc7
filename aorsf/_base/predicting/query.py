"""Coded rows and what is asked of them, which a refitted model can answer too."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aorsf._base.model import Model
from aorsf._base.predicting.covariate_paths import check_start, follow_paths
from aorsf._base.predicting.readout import Readout
from aorsf._base.predicting.recognition import UNSEEN, with_bags_for
from aorsf._base.predicting.tally import predict_coded
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._design import Encoded, Subjects


@dataclass(frozen=True)
class Query:
    rows: Encoded
    offset: Floats | None = None
    places: np.ndarray | None = None  # Among the training rows, to predict out of bag.
    start: Any = None
    paths: tuple[Subjects, Floats] | None = None  # Each row's subject and start.

    @property
    def selection(self) -> int:
        return ALL_ROWS if self.places is None else OUT_OF_BAG

    @property
    def follows_paths(self) -> bool:
        return self.start is not None or self.paths is not None

    @property
    def index(self) -> Any:
        return self.rows.index if self.paths is None else self.paths[0].labels

    def bagged[SomeModel: Model](self, fit: SomeModel) -> SomeModel:
        return fit if self.places is None else with_bags_for(fit, self.places)

    def for_part(self, mask: np.ndarray) -> Query:
        """Ask the same of a model that was fitted to these training rows alone."""
        if self.places is None:
            return self
        renumbered = np.append(np.where(mask, mask.cumsum() - 1, UNSEEN), UNSEEN)
        return replace(self, places=renumbered[self.places])

    def answer(self, fit: Model, readout: Readout) -> Floats:
        """Give rows, or subjects, x columns."""
        fit, x = self.bagged(fit), self.rows.x
        if not self.follows_paths:
            return predict_coded(fit, x, readout, self.selection, self.offset)
        subjects = np.arange(len(x), dtype=np.int32) if self.paths is None else self.paths[0].codes
        starts = np.zeros(len(x)) if self.paths is None else self.paths[1]
        start = check_start(fit, readout, self.start)
        return follow_paths(fit, x, subjects, starts, start, readout, self.selection, fit.workers)

    def restore_missing(self, values: Floats) -> Floats:
        """Put NaN in place of the rows that `na_action="pass"` set aside."""
        if self.rows.complete is None or self.paths is not None:
            return values
        restored = np.full((len(self.rows.index), *values.shape[1:]), np.nan)
        restored[self.rows.complete] = values
        return restored
