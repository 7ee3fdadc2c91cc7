"""An iterative forest: the selected forest, with what the iterations and the search found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.folds import some_rows
from aorsf._base.model import Model
from aorsf._design.training import Style, Training
from aorsf._models.forest.model import RandomForest
from aorsf._models.forest.settings import ForestSettings
from aorsf._models.iterative import display, stored
from aorsf._models.iterative.iterations import iterate
from aorsf._models.iterative.search import Search
from aorsf._runtime.threads import Workers
from aorsf._storage.records import Record


@dataclass(eq=False, repr=False, kw_only=True)
class IterativeForest(RandomForest):
    """An iterative random forest, as `irf` returns it.

    It predicts and explains as its selected forest does, and has that `RandomForest`'s attributes.

    Attributes
    ----------
    interaction : DataFrame or None
        A row for each interaction, by falling ``cpe``; None if there was no search.
    selected_iter : int
        The selected iteration, counted from 1.
    weights : Series
        The predictors' relative chances of being tried, which grew the selected forest.
    rf_list : list of RandomForest
        The forests of the iterations in ``iter_return``.
    oob_error : Series
        Each iteration's out-of-bag mean squared error, or share misclassified.
    """

    style: ClassVar[Style] = Style(is_linear=False)
    attributes: ClassVar[str] = (
        f"{RandomForest.attributes} interaction selected_iter weights rf_list iter_return oob_error"
    )

    rf_list: list[RandomForest]
    iter_return: tuple[int, ...]
    selected_iter: int
    weights: pd.Series
    oob_error: pd.Series
    interaction: pd.DataFrame | None
    search: Search
    first_seed: int  # The one that all the others come from.
    # What it takes to iterate again. Files of format 1 lack it.
    first_settings: ForestSettings | None = None
    selects: bool = False

    @classmethod
    def records(cls) -> list[Record]:
        return [*RandomForest.records(), *stored.records(cls)]

    def check_loaded(self) -> None:
        super().check_loaded()
        stored.check(self)

    def refit(self, training: Training, rows: np.ndarray, workers: Workers) -> RandomForest:
        if self.first_settings is None:
            raise ValueError("This model was saved without its first weights. Fit it again.")
        settings = self.first_settings.for_rows(training, rows, self.design)
        iterations = iterate(some_rows(training, rows), settings, self.first_seed, workers)
        count = len(self.oob_error) if self.selects else self.selected_iter
        latest_first = [forest for forest, _ in islice(iterations, count)][::-1]
        if not self.selects:
            return latest_first[0]
        return min(latest_first, key=lambda forest: forest.out_of_bag.error or 0.0)

    fitted_to, usual_grid = Model.fitted_to, Model.usual_grid

    def without_rows(self) -> Self:
        return replace(super().without_rows(), rf_list=[one.without_rows() for one in self.rf_list])

    def join(self, forests: Sequence[Self]) -> Self:
        raise TypeError("Interaction tables cannot be combined; combine the forests in rf_list.")

    @property
    def seed(self) -> int:
        return self.first_seed

    __repr__ = display.as_text
    _repr_html_ = display.as_html
