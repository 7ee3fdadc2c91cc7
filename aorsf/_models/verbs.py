"""Bind the functions that take a fit first as its methods, from their one definition."""

import inspect
from typing import Any, ClassVar

import pandas as pd

from aorsf._base.predicting import prediction
from aorsf._explain import (
    combining,
    dependence,
    importance,
    interactions,
    nodes,
    proximities,
    report,
    updating,
)
from aorsf._explain.losses import orsf_vi_drop
from aorsf._explain.shapley.verb import shapley
from aorsf._explain.summary import orsf_summarize_uni
from aorsf._runtime.arguments import nearest
from aorsf._runtime.spellings import attribute_hint
from aorsf._storage import files
from aorsf._validation.cross_validation import cross_validate
from aorsf._validation.evaluation import evaluate


class Verbs:
    attributes: ClassVar[str]

    predict = prediction.predict
    evaluate = evaluate
    cross_validate = cross_validate
    shapley = shapley
    save = files.save
    tree = nodes.tree
    orsf_pd_inb = dependence.orsf_pd_inb
    orsf_pd_new = dependence.orsf_pd_new
    orsf_ice_inb = dependence.orsf_ice_inb
    orsf_ice_new = dependence.orsf_ice_new
    combine = combining.combine
    orsf_pd_oob = dependence.orsf_pd_oob
    orsf_ice_oob = dependence.orsf_ice_oob
    orsf_vi = importance.orsf_vi
    orsf_vi_anova = importance.orsf_vi_anova
    orsf_vi_negate = importance.orsf_vi_negate
    orsf_vi_permute = importance.orsf_vi_permute
    orsf_vi_drop = orsf_vi_drop
    orsf_update = updating.orsf_update
    orsf_tune = updating.orsf_tune
    summary = report.summary
    proximity = proximities.proximity
    grow = combining.grow
    treesize = nodes.treesize
    orsf_vint = interactions.orsf_vint
    orsf_summarize_uni = orsf_summarize_uni

    # A model may do these its own way.
    _update = updating.update_by_hooks
    _tune = updating.tune_by_hooks
    _summarise = report.report_on

    @property
    def formula(self: Any) -> str:
        """The formula, as it was written."""
        return self.design.formula

    @property
    def data(self: Any) -> pd.DataFrame | None:
        """The rows that were fitted, in the columns that were used; None if they were dropped."""
        return self.training and self.training.frame(imputed=False)

    @property
    def trained(self: Any) -> bool:
        """Whether there are trees."""
        return self.trees is not None

    predictors = property(report.list_predictors)

    def __getattr__(self: Any, name: str) -> Any:
        """Settings are attributes, as in R."""
        if not name.startswith("_") and "design" in vars(self) and not hasattr(type(self), name):
            if name in (settings := self.arguments()):
                return settings[name]
            hint = attribute_hint(name) or nearest(name, dir(self))
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.{hint}")
        return object.__getattribute__(self, name)

    def __dir__(self: Any) -> list[str]:
        """Completion in a notebook offers the public names alone."""
        methods = inspect.getmembers(type(self), lambda member: hasattr(member, "__wrapped__"))
        shared = "combine orsf_update tree_type n_obs class_levels formula data trained predictors"
        own = {*shared.split(), *self.attributes.split(), *self.arguments()}
        return list(own | {name for name, _ in methods if not name.startswith("_")})
