"""One record for each kind of outcome: its steps in the grower, its readers and its metrics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from aorsf._core.axis import logrank, scans
from aorsf._core.explain import tree_scores
from aorsf._core.jit import Floats, Kernel
from aorsf._core.outcomes import classification, effects, regression, scores, survival
from aorsf._core.tree import leaves
from aorsf._design.outcome import Classes, Effects, Numeric, Survival
from aorsf._scoring.calibration import Calibration, calibrate_means, calibrate_shares
from aorsf._scoring.classes import ClassScorer
from aorsf._scoring.effects import EffectScorer, calibrate_effects
from aorsf._scoring.numbers import NumberScorer
from aorsf._scoring.scorer import Scorer
from aorsf._scoring.survival import SurvivalScorer


class NodeRegression(NamedTuple):
    name: str
    start: Kernel
    update: Kernel
    append_means: Kernel | None = None
    has_intercept: bool = True
    estimates_dispersion: bool = False  # Least squares, which one step fits.
    capped_methods: tuple[str, ...] = ("glm",)  # A node's size caps their number of columns.
    least_support: int = 1  # What the others need.


class SplitRule(NamedTuple):
    prepare: Kernel | None
    score: Kernel
    least: float = 0.0  # The default `split_min_stat`.
    most: float = math.inf


class TreeScore(NamedTuple):
    """What one tree predicts, and the steps that score it for importance."""

    pred_type: str
    prepare: Kernel | None
    score: Kernel


@dataclass(frozen=True, eq=False)
class OutcomeKind:
    name: str
    open_node: Kernel
    write_leaf: Kernel
    regression: NodeRegression
    split_rules: dict[str, SplitRule]  # The first is the default, as among `readers`.
    readers: dict[str, Kernel]
    shown_type: str  # The `pred_type` that gives one value for a picture.
    scorer: type[Scorer]
    tree_score: TreeScore | None  # None where one tree's prediction means nothing.
    tree_error: TreeScore  # As randomForest has it.
    prepare_scan: Kernel | None = None  # For axis splits.
    scan: Kernel = scans.scan_sums
    calibrate: Callable[[Any, Floats, Floats], Calibration] | None = None  # The default type.
    has_events: bool = False
    has_classes: bool = False
    is_ratio: bool = False  # Whether a leaf holds two numbers, whose sums are divided.


_HARRELL = TreeScore("risk_sum", tree_scores.prepare_harrell, tree_scores.score_harrell)
SURVIVAL = OutcomeKind(
    name=Survival.tree_type,
    has_events=True,
    open_node=survival.open_survival,
    write_leaf=survival.write_hazards,
    regression=NodeRegression(
        "Cox",
        survival.start_cox,
        survival.update_cox,
        survival.append_risk_set_means,
        has_intercept=False,
    ),
    split_rules={
        "logrank": SplitRule(survival.prepare_logrank, scores.score_logrank, 3.841459),
        "cstat": SplitRule(survival.prepare_concordance, scores.score_concordance, 0.55, 1),
    },
    prepare_scan=logrank.prepare_logrank_scan,
    scan=logrank.scan_logrank,
    readers={
        "risk": leaves.read_risk,
        "surv": leaves.read_risk,
        "chf": leaves.read_cumulative_hazard,
        "mort": leaves.read_mortality,
        "risk_sum": leaves.read_summed_risk,
        "time": leaves.read_restricted_mean,
        "leaf": leaves.read_number,
    },
    shown_type="risk",
    scorer=SurvivalScorer,
    tree_score=_HARRELL,
    tree_error=_HARRELL,
)
CLASSIFICATION = OutcomeKind(
    name=Classes.tree_type,
    has_classes=True,
    open_node=classification.open_classification,
    write_leaf=classification.write_shares,
    regression=NodeRegression(
        "Logistic",
        classification.start_logistic,
        classification.update_logistic,
        capped_methods=("glm", "random", "custom"),
        least_support=3,
    ),
    split_rules={
        "gini": SplitRule(None, scores.score_gini, most=1),
        "cstat": SplitRule(classification.prepare_auc, scores.score_concordance, 0.55, 1),
    },
    readers={
        "prob": leaves.read_values,
        "class": leaves.read_vote,
        "vote": leaves.read_vote,
        "leaf": leaves.read_number,
    },
    shown_type="class",
    scorer=ClassScorer,
    calibrate=calibrate_shares,
    tree_score=TreeScore("prob", tree_scores.rank_leaves, tree_scores.score_auc),
    tree_error=TreeScore("vote", None, tree_scores.score_accuracy),
)
REGRESSION = OutcomeKind(
    name=Numeric.tree_type,
    open_node=regression.open_regression,
    write_leaf=regression.write_mean,
    regression=NodeRegression(
        "Linear",
        regression.start_linear,
        regression.update_linear,
        estimates_dispersion=True,
        capped_methods=("glm", "net"),
    ),
    split_rules={"variance": SplitRule(None, scores.score_variance)},
    readers={"mean": leaves.read_values, "leaf": leaves.read_number},
    shown_type="mean",
    scorer=NumberScorer,
    calibrate=calibrate_means,
    tree_score=TreeScore("mean", tree_scores.measure_outcome, tree_scores.score_r_squared),
    tree_error=TreeScore("mean", None, tree_scores.score_squared_error),
)
CAUSAL = replace(
    REGRESSION,
    name=Effects.tree_type,
    is_ratio=True,
    split_rules={"evidence": SplitRule(None, scores.score_evidence)},
    write_leaf=effects.write_empty_ratio,
    readers={"effect": leaves.read_values, "leaf": leaves.read_number},
    shown_type="effect",
    scorer=EffectScorer,
    calibrate=calibrate_effects,
    tree_score=None,
)
OUTCOMES = {kind.name: kind for kind in (SURVIVAL, CLASSIFICATION, REGRESSION, CAUSAL)}
