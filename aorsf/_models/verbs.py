"""Bind the functions that take a fit first as its methods, from their one definition."""

import inspect
from typing import ClassVar

from aorsf._base.predicting import prediction
from aorsf._explain import combining, dependence, importance, interactions, nodes, summary
from aorsf._explain.losses import orsf_vi_drop
from aorsf._explain.shapley.verb import shapley
from aorsf._storage import files
from aorsf._validation.evaluation import evaluate


class Verbs:
    attributes: ClassVar[str]

    predict = prediction.predict
    evaluate = evaluate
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
    orsf_vint = interactions.orsf_vint
    orsf_summarize_uni = summary.orsf_summarize_uni

    def __dir__(self) -> list[str]:
        """Completion in a notebook offers the public names alone."""
        methods = inspect.getmembers(type(self), lambda member: hasattr(member, "__wrapped__"))
        shared = ["combine", "tree_type", "n_obs", "class_levels"]
        return [*shared, *self.attributes.split(), *(name for name, _ in methods)]
