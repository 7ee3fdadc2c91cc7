"""Bind the functions that take a fit first as its methods, from their one definition."""

from typing import Any

from aorsf._display.summary import Summary
from aorsf._explain import combining, dependence, importance, interactions, nodes
from aorsf._explain.summary import summary_table
from aorsf._models import prediction
from aorsf._models.forest import Forest
from aorsf._models.model import Model
from aorsf._runtime.arguments import public
from aorsf._storage import files
from aorsf.metrics import evaluate


@public
def orsf_summarize_uni(
    fit: Forest,
    n_variables: int | None = None,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    importance: str | None = None,
    class_: Any = None,
    cause: Any = None,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> Summary:
    """Summarise out-of-bag predictions at typical values of the most important variables.

    Parameters
    ----------
    fit : forest
        A fitted forest.
    n_variables : int, optional
        How many variables; by default all.
    pred_horizon, pred_type, cause : optional
        As in `predict`, with one horizon.
    importance : {"anova", "negate", "permute", "none"}, optional
        What ranks the variables; by default the fit's, or negation if it has none.
    class_ : optional
        One class to show; by default all.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    Summary
        It prints as a table for each variable; ``to_frame()`` gives the figures.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
    >>> fit.orsf_summarize_uni(1, importance="negate")
    -- bili (VI Rank: 1) ---...
    <BLANKLINE>
             |---...- Risk -...---|
      Value       Mean     Median      25th %     75th %
       0.60  0.2...
    <BLANKLINE>
     Predicted risk at time t = 1788 for top 1 predictors
    """
    return Summary(*summary_table(fit, n_variables, locals()))


class ModelMethods(Model):
    predict = prediction.predict
    evaluate = evaluate
    save = files.save
    tree = nodes.tree
    orsf_pd_inb = dependence.orsf_pd_inb
    orsf_pd_new = dependence.orsf_pd_new
    orsf_ice_inb = dependence.orsf_ice_inb
    orsf_ice_new = dependence.orsf_ice_new


class ForestMethods(Forest, ModelMethods):
    combine = combining.combine
    orsf_pd_oob = dependence.orsf_pd_oob
    orsf_ice_oob = dependence.orsf_ice_oob
    orsf_vi = importance.orsf_vi
    orsf_vi_anova = importance.orsf_vi_anova
    orsf_vi_negate = importance.orsf_vi_negate
    orsf_vi_permute = importance.orsf_vi_permute
    orsf_vint = interactions.orsf_vint
    orsf_summarize_uni = orsf_summarize_uni
