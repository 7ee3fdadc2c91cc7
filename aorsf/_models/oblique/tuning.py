"""Choose an oblique forest's settings by their out-of-bag score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aorsf._base.model import require_family, training_of
from aorsf._base.outcomes import SURVIVAL
from aorsf._models.oblique.control import Control, orsf_control
from aorsf._models.oblique.growing import grow
from aorsf._models.oblique.settings import check, resolve
from aorsf._runtime.arguments import choice, public, whole_number
from aorsf._scoring.scorer import LOSSES
from aorsf._validation.held_out import HeldOut, choose_metrics, follows_paths

if TYPE_CHECKING:
    from aorsf._models.oblique.model import ObliqueForest


# None of these changes which rows a tree draws.
_SEARCHABLE = (
    "mtry",
    "leaf_min_obs",
    "n_split",
    "split_min_stat",
    "control",
    "n_retry",
    "leaf_min_events",
    "split_min_events",
    "split_min_obs",
)
_SEARCH_TREES = 250
# Multiples of the default mtry; leaf_min_obs; n_split; multiples of the default split_min_stat;
# and whether with ridge regression. Chosen on other splits than benchmarks/tuning.py reports.
_CANDIDATES = (
    (1, 5, 5, 1, False),
    (0.5, 5, 5, 1, False),
    (1, 5, 1, 1, True),
    (2, 5, 1, 1.5, True),
    (2, 5, 3, 3, True),
    (2, 10, 1, 1.5, True),
    (2, 10, 3, 3, True),
    (2, 20, 3, 1, True),
    (4, 5, 3, 3, True),
    (4, 10, 1, 1, True),
)


@dataclass(frozen=True, eq=False)
class Tuning:
    """The search of `orsf_tune`.

    Attributes
    ----------
    table : DataFrame
        Each candidate's settings and out-of-bag ``score``, with the chosen one first.
    metric : str
        What the score is, as `evaluate` names it.
    """

    table: pd.DataFrame
    metric: str


def _default_grid(fit: "ObliqueForest") -> list[dict[str, Any]]:
    n_columns, settings = len(fit.design.columns), fit.settings
    usual_mtry, usual_stat = math.ceil(math.sqrt(n_columns)), SURVIVAL.split_rules["logrank"].least
    # Only the log-rank statistic has a scale that does not depend on the data.
    is_logrank = settings.split_rule == "logrank"
    # The user's own choices stand, and ANOVA importance needs the p-values that ridge lacks.
    is_free = fit.given.control is None and fit.given.importance != "anova"
    ridge = orsf_control(fit.tree_type, "net", net_mix=0)
    return [
        {
            "mtry": min(math.ceil(width * usual_mtry), n_columns),
            "leaf_min_obs": min(leaf, fit.n_obs // 2),
            "n_split": n_split,
            "split_min_stat": bar * usual_stat if is_logrank else settings.split_min_stat,
            "control": ridge if is_ridge and is_free and is_logrank else fit.given.control,
        }
        for width, leaf, n_split, bar, is_ridge in _CANDIDATES
    ]


def _read_grid(grid: Any) -> list[dict[str, Any]]:
    if isinstance(grid, pd.DataFrame):
        candidates = grid.to_dict("records")
    elif isinstance(grid, Mapping):
        values = [one if pd.api.types.is_list_like(one) else [one] for one in grid.values()]
        candidates = [dict(zip(grid, chosen, strict=True)) for chosen in product(*values)]
    else:
        raise TypeError(f"grid must be a dict of lists or a data frame, not {type(grid).__name__}.")
    if not candidates or not candidates[0]:
        raise ValueError("grid is empty; give each setting at least one value.")
    for name in candidates[0]:
        choice("A setting in grid", name, _SEARCHABLE)
    return candidates


def _settings_to_try(fit: "ObliqueForest", grid: Any) -> list[dict[str, Any]]:
    """Check every candidate before any is grown, and drop those that repeat."""
    training = training_of(fit, "orsf_tune()")
    candidates = [{}, *_default_grid(fit)] if grid is None else _read_grid(grid)
    names = list(candidates[-1])
    distinct: dict[tuple[Any, ...], None] = {}
    for changes in candidates:
        settings = resolve(check(replace(fit.given, **changes)), training, fit.response)
        if settings.control.tree_type != fit.tree_type:
            raise ValueError(f"A control in grid must be for {fit.tree_type}, as the fit is.")
        distinct[tuple(getattr(settings, name) for name in names)] = None
    return [dict(zip(names, values, strict=True)) for values in distinct]


def _describe(control: Control) -> str:
    return control.description + f", net_mix={control.net_mix:g}" * (control.method == "net")


def _search(
    fit: "ObliqueForest", candidates: list[dict[str, Any]], metric: str, n_tree: int
) -> np.ndarray:
    rows, scores = None, []
    for changes in candidates:
        settings = replace(fit.settings, **changes, n_tree=n_tree, oobag_pred_type="none")
        forest = grow(replace(fit, settings=settings))
        rows = rows or HeldOut.of(forest)
        values = [value for *_, value in rows.scores([metric], rows.horizons(None), forest)]
        scores.append(np.mean(values))
        if np.isnan(scores[-1]):
            raise ValueError(
                f"The out-of-bag rows do not determine {metric!r} at the fit's horizons. "
                "Choose another metric, or an oobag_pred_horizon with events before and rows after."
            )
    return np.array(scores)


@public
def orsf_tune(
    fit: "ObliqueForest", grid: Any = None, metric: str | None = None, *, n_tree: Any = None
) -> "ObliqueForest":
    """Search settings by their out-of-bag score, and fit the forest again with the best.

    Every candidate grows on the same bootstrap samples. The winner was picked for its out-of-bag
    score, so that score is optimistic: report `evaluate` on new rows.

    Parameters
    ----------
    fit : ObliqueForest
        The forest to start from, trained or not. It is left as it is.
    grid : dict or DataFrame, optional
        Lists of values to cross, or a row for each candidate. By default the fit's own settings
        and a short list of `mtry`, `leaf_min_obs`, `n_split` and `split_min_stat`. For survival,
        some of those use a ridge `control`, which has no ANOVA importance; a fit that names its
        `control`, or ``importance="anova"``, keeps its own. A grid may also hold `n_retry`,
        `leaf_min_events`, `split_min_events` and `split_min_obs`.
    metric : str, optional
        One of `evaluate`'s, at the fit's horizons and averaged over them. By default
        ``"integrated_ipa"``, ``"brier"`` or ``"rmse"``, or ``"harrell_c"`` for start-stop rows
        of repeated subjects.
    n_tree : int, optional
        Trees for each candidate; by default 250, or the fit's if fewer. The result has the fit's.

    Returns
    -------
    ObliqueForest
        Its ``tuning.table`` has each candidate's settings and ``score``, the best first.

    Examples
    --------
    >>> from aorsf import orsf, orsf_tune, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", n_tree=50, tree_seeds=1)
    >>> orsf_tune(fit, {"leaf_min_obs": [100, 5]}).tuning.table.round(1)
       leaf_min_obs  score
    0             5    0.4
    1           100    0.3
    """
    require_family(fit, "orsf", "a forest")
    if metric is None:
        metric = "harrell_c" if follows_paths(fit) else fit.kind.scorer.tuning_metric
    (metric,) = choose_metrics(fit, [metric], "metric")
    n_tree = min(_SEARCH_TREES, fit.n_tree) if n_tree is None else n_tree
    n_tree, candidates = whole_number("n_tree", n_tree, 1, fit.n_tree), _settings_to_try(fit, grid)
    if not fit.settings.leaves_rows_out(fit.response.n_subjects or fit.n_obs):
        raise ValueError("orsf_tune() needs out-of-bag rows; lower sample_fraction.")
    scores = _search(fit, candidates, metric, n_tree)
    order = np.argsort(scores if metric in LOSSES else -scores, kind="stable")
    tuned = fit.orsf_update(no_fit=False, **candidates[order[0]])
    table = pd.DataFrame(candidates).assign(score=scores).take(order).reset_index(drop=True)
    if "control" in table:
        table["control"] = table["control"].map(_describe)
    tuned.tuning = Tuning(table, metric)
    return tuned
