"""An oblique forest: its state, and its answers to shared code."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from aorsf._base.forest import Forest, level_frequencies
from aorsf._base.growing.growth import Seeds, seed_each_tree
from aorsf._base.model import fields_from
from aorsf._base.predicting.readout import Prediction
from aorsf._core.jit import Floats, Longs
from aorsf._design.outcome import as_days
from aorsf._design.training import LINEAR_STYLE, Style, Training
from aorsf._models.oblique import display, refitting, stored
from aorsf._models.oblique.control import Control
from aorsf._models.oblique.growing import anova_shares, held_importance, join_forests
from aorsf._models.oblique.selection import orsf_vs
from aorsf._models.oblique.settings import NO_P_VALUES, Settings, resolve
from aorsf._models.oblique.tuning import tune_oblique
from aorsf._models.oblique.updating import orsf_time_to_train, orsf_train, update_oblique
from aorsf._models.verbs import Verbs
from aorsf._runtime.threads import Workers
from aorsf._validation.out_of_bag import Evaluation


@dataclass(eq=False, repr=False, kw_only=True)
class ObliqueForest(Forest, Verbs):
    """An oblique random forest, as `orsf` returns it.

    Every function that takes a fit first is also its method.

    Attributes
    ----------
    importance : Series or None
        The importance computed with the fit, largest first.
    pred_oobag : DataFrame, Series or None
        The out-of-bag predictions, in the form that `predict` gives.
    eval_oobag : Evaluation or None
        The out-of-bag statistic: `stat_values` (evaluations x horizons) and `stat_type`.
    tuning : Tuning or None
        The search that `orsf_tune` made: its `table` and `metric`.
    """

    family: ClassVar[str] = "orsf"
    style: ClassVar[Style] = LINEAR_STYLE
    attributes: ClassVar[str] = (
        "importance pred_oobag eval_oobag tuning n_tree mtry control tree_seeds pred_horizon"
    )

    given: Settings  # As the user gave them, so that an update derives the rest afresh.
    settings: Settings
    importance: pd.Series | None = None
    pred_oobag: Prediction | None = None
    eval_oobag: Evaluation | None = None
    # By cause and column: how many of its coefficients were significant, and how many there were.
    anova_counts: Longs = field(default_factory=lambda: np.zeros((2, 1, 0), np.int64))

    @classmethod
    def specify(cls, training: Training, given: Settings) -> Self:
        """Make an untrained forest."""
        shared = fields_from(training, Workers())
        response = shared["response"].for_cause(given.cause)
        settings = resolve(given, training, response)
        workers = Workers().overridden(settings.n_thread, settings.verbose_progress)
        shared.update(workers=workers, response=response, horizons=settings.oobag_pred_horizon)
        return cls(
            **shared,
            given=given,
            settings=settings,
            column_shares=level_frequencies(training),
            seeds=seed_each_tree(settings.tree_seeds, settings.n_tree),
            importance_type=settings.importance,
            oobag_fun=settings.oobag_fun,
        )

    def for_cause(self, cause: Any) -> Self:
        view = super().for_cause(cause)
        if view.response.cause != self.response.cause:  # What the fit holds is of its own cause.
            counts = self.anova_counts[:, view.response.cause]
            view.column_importance = held_importance(view) if counts.any() else {}
        return view

    def arguments(self) -> dict[str, Any]:
        return vars(self.settings)

    def without_rows(self) -> Self:
        return replace(super().without_rows(), pred_oobag=None)

    def join(self, forests: Sequence[Self]) -> Self:
        return join_forests(forests)

    def anova_by_level(self) -> Floats:
        return anova_shares(self, self.response.cause)[len(self.design.columns) :]

    @property
    def why_no_anova(self) -> str:
        no_splits = "No split served this cause. Fit with it as cause=, or use permutation."
        return no_splits if self.control.has_p_values else NO_P_VALUES

    @property
    def usual_pred_type(self) -> str | None:
        return None if self.given.oobag_pred_type == "none" else self.given.oobag_pred_type

    @property
    def n_tree(self) -> int:
        """The number of trees."""
        return self.settings.n_tree

    @property
    def mtry(self) -> int:
        """The most columns in one split."""
        return self.settings.mtry

    @property
    def control(self) -> Control:
        """How the linear combinations are found."""
        return self.settings.control

    @property
    def tree_seeds(self) -> Seeds:
        """The seed or seeds that grow this forest again."""
        return self.settings.tree_seeds

    @property
    def pred_horizon(self) -> Floats | None:
        """The default horizons of a survival forest."""
        return None if self.horizons is None else as_days(self.horizons)

    refit = refitting.refit
    orsf_train = orsf_train
    orsf_time_to_train = orsf_time_to_train
    _tune = tune_oblique
    _update = update_oblique
    orsf_vs = orsf_vs
    records: ClassVar[Any] = classmethod(stored.records)
    check_loaded = stored.check
    __repr__ = display.as_text
    _repr_html_ = display.as_html
