"""The arguments of `orsf`: checked as given, then fitted to the data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.forest import IMPORTANCE_TYPES
from aorsf._base.growing.growth import check_seeds, count_units
from aorsf._base.growing.unsplit import heavy_row
from aorsf._base.outcomes import OutcomeKind
from aorsf._base.predicting.readout import check_horizons
from aorsf._base.response import Response
from aorsf._design import Classes, Survival, Training
from aorsf._models.oblique.control import Control, orsf_control
from aorsf._runtime.arguments import (
    check_memory,
    choice,
    clamp,
    count_or_share,
    flag,
    is_share,
    number,
    whole_number,
)
from aorsf._scoring.scorer import StatFunction, check_function

NO_P_VALUES = (
    'ANOVA importance needs p-values, which only method="glm" and "adaptive" give. '
    'Use "negate" or "permute" importance instead.'
)

_USUAL = {
    "n_retry": 3,
    "n_split": 5,
    "leaf_min_obs": 5,
    "sample_with_replacement": True,
    "sample_fraction": 0.632,
}
# Those of method="adaptive". Censored times say little, so their trees stay smooth and small.
_ADAPTIVE = {
    "n_split": 8,
    "leaf_min_obs": 4,
    "sample_with_replacement": False,
    "sample_fraction": 0.8,
}
_ADAPTIVE_WITH_EVENTS = _USUAL | {"n_split": 2, "n_retry": 2, "leaf_min_obs": 8}
_ADAPTIVE_LOG_RANK = 9.0
_LEAST_COUNTS = {
    "n_tree": 1,
    "n_split": 1,
    "n_retry": 0,
    "n_thread": 0,
    "mtry": 1,
    "leaf_min_events": 1,
    "leaf_min_obs": 1,
    "split_min_events": 1,
    "split_min_obs": 1,
    "oobag_eval_every": 1,
}


@dataclass(frozen=True)
class Settings:
    """`orsf` documents these. Those typed Any are None until `resolve` derives them."""

    control: Any
    cause: Any
    n_tree: int
    n_split: Any
    n_retry: Any
    n_thread: int
    mtry: Any
    sample_with_replacement: Any
    sample_fraction: Any
    leaf_min_events: int
    leaf_min_obs: Any
    split_rule: Any
    split_min_events: int
    split_min_obs: int
    split_min_stat: Any
    oobag_pred_type: Any
    oobag_pred_horizon: Any
    oobag_eval_every: Any
    oobag_fun: StatFunction | None
    importance: Any
    importance_max_pvalue: float
    group_factors: bool
    tree_seeds: Any
    attach_data: bool
    na_action: str
    verbose_progress: bool | None

    def n_draws(self, n_units: int) -> int:
        if self.sample_with_replacement:
            return n_units
        return max(round(n_units * self.sample_fraction), 1)

    def obstacles(self, training: Training) -> Iterator[str]:
        outcome, n_units = training.outcome, count_units(training)
        sizes = training.weights / training.weights.mean() * self.n_draws(n_units) / n_units
        amounts = {"obs": sizes}
        if isinstance(outcome, Survival):
            amounts["events"] = sizes[outcome.status > 0]
        for what, weights in amounts.items():
            total, noun = weights.sum(), "rows" if what == "obs" else what
            least, in_leaf = (getattr(self, f"{node}_min_{what}") for node in ("split", "leaf"))
            if total < least:
                yield f"split_min_{what}={least}, and a tree's {noun} weigh about {total:.3g}"
            if (side := min(total / 2, total - weights.max())) < in_leaf:
                yield (
                    f"{heavy_row(training)}the {noun} on one side of a cut weigh about {side:.3g} "
                    f"at most, under leaf_min_{what}={in_leaf}"
                )
        informing = np.bincount(outcome.codes) if isinstance(outcome, Classes) else None
        if len(amounts.get("events", sizes)) < 4 or (
            informing is not None and informing.sum() - informing.max() < 4
        ):
            yield "a direction needs three rows of each class, or three events, in a tree's bag"
        yield (
            f"no cut both scored split_min_stat={self.split_min_stat:g} and left "
            f"leaf_min_obs={self.leaf_min_obs} on each side"
        )

    def leaves_rows_out(self, n_units: int) -> bool:
        return self.sample_with_replacement or self.n_draws(n_units) < n_units


def check(given: Settings) -> Settings:
    """Check what does not depend on the data, and fix the seed."""
    checked: dict[str, Any] = {}
    derived = {*_USUAL, "mtry", "oobag_eval_every"}
    values = {
        name: one for name, one in vars(given).items() if one is not None or name not in derived
    }
    for name, least in _LEAST_COUNTS.items():
        if name in values and not (name == "mtry" and is_share(values[name])):
            checked[name] = whole_number(name, values[name], least)
    for name in sorted(values.keys() & {"sample_with_replacement", "group_factors", "attach_data"}):
        checked[name] = flag(name, values[name])
    for name in sorted(values.keys() & {"sample_fraction", "importance_max_pvalue"}):
        checked[name] = number(name, values[name], 0, 1, above=True)
    if given.control is not None and not isinstance(given.control, Control):
        raise TypeError(
            "control must come from orsf_control_survival(), orsf_control_classification() or "
            f"orsf_control_regression(), not {given.control!r}."
        )
    if given.importance is not None:
        choice("importance", given.importance, IMPORTANCE_TYPES)
    check_function("oobag_fun", given.oobag_fun)
    seeds = check_seeds("tree_seeds", given.tree_seeds, checked["n_tree"])
    return replace(given, **checked, tree_seeds=seeds)


def default_mtry(control: Control, n_columns: int) -> int:
    width = 1 if control.method != "adaptive" else 1.5 if control.kind.has_events else 2
    return min(math.ceil(width * math.ceil(math.sqrt(n_columns))), n_columns)


def _with_defaults(given: Settings, control: Control, training: Training) -> Settings:
    defaults: dict[str, Any] = _USUAL | {"mtry": default_mtry(control, training.x.shape[1])}
    if control.method == "adaptive":
        defaults |= _ADAPTIVE_WITH_EVENTS if control.kind.has_events else _ADAPTIVE
        if control.kind.has_events and given.split_rule in (None, "logrank"):
            defaults["split_min_stat"] = _ADAPTIVE_LOG_RANK
    return replace(
        given, **{name: one for name, one in defaults.items() if getattr(given, name) is None}
    )


def _resolve_sizes(given: Settings, training: Training, response: Response) -> dict[str, int]:
    n_rows, n_columns = training.x.shape
    limits = {"mtry": n_columns, "leaf_min_obs": n_rows // 2}
    if response.kind.has_events:
        limits["leaf_min_events"] = response.n_events // 2
    values = {name: getattr(given, name) for name in limits}
    return clamp(values | {"mtry": count_or_share("mtry", given.mtry, n_columns)}, limits)


def _resolve_split_rule(given: Settings, kind: OutcomeKind) -> dict[str, Any]:
    rules = kind.split_rules
    rule = next(iter(rules)) if given.split_rule is None else given.split_rule
    choice("split_rule", rule, rules, f" for {kind.name}")
    least = rules[rule].least if given.split_min_stat is None else given.split_min_stat
    most = rules[rule].most
    return {"split_rule": rule, "split_min_stat": number("split_min_stat", least, 0, most)}


def _resolve_out_of_bag(given: Settings, n_units: int, response: Response) -> dict[str, Any]:
    types = [*response.kind.readers, "none"]
    pred_type = given.oobag_pred_type
    if pred_type is None:
        pred_type = types[0] if given.leaves_rows_out(n_units) else "none"
    choice("oobag_pred_type", pred_type, types, f" for {response.tree_type}")
    if not given.leaves_rows_out(n_units) and (
        pred_type != "none" or given.importance in ("negate", "permute")
    ):
        raise ValueError(
            "Out-of-bag predictions and importance need rows that a tree leaves out, but "
            f"sample_fraction={given.sample_fraction:g} puts every row in every tree. Lower it, "
            "or leave oobag_pred_type and importance unset."
        )
    horizons = given.oobag_pred_horizon
    if not response.kind.has_events:
        if horizons is not None:
            raise ValueError(f"oobag_pred_horizon is for survival, not {response.tree_type}.")
    elif horizons is None:
        horizons = pd.Index([response.default_horizon])
    else:
        horizons = check_horizons("oobag_pred_horizon", horizons, response, "Use an earlier one.")
    return {
        "oobag_pred_type": pred_type,
        "oobag_pred_horizon": horizons,
        "oobag_eval_every": min(given.oobag_eval_every or given.n_tree, given.n_tree),
    }


def resolve(given: Settings, training: Training, response: Response) -> Settings:
    """Derive every setting that was left at None, and check the rest against the data."""
    control = given.control or orsf_control(response.tree_type, max_iter=1)
    given = _with_defaults(given, control, training)
    if given.importance == "anova" and not control.has_p_values:
        raise ValueError(NO_P_VALUES)
    # Every tree records its bag, and holds at least a seed and a root.
    least_size = given.n_tree * (len(training.x) // 64 + 8)
    check_memory(least_size, f"A forest of {given.n_tree:,} trees", "Lower n_tree.")
    derived = {
        "control": control,
        "importance": given.importance or ("anova" if control.has_p_values else "none"),
        **_resolve_split_rule(given, response.kind),
        **_resolve_out_of_bag(given, count_units(training), response),
        **_resolve_sizes(given, training, response),
    }
    return replace(given, **derived)
