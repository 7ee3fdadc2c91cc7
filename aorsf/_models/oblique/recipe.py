"""Translate an oblique forest's settings into the grower's steps and limits."""

import functools
import math
from collections.abc import Callable

import numpy as np
lazy from scipy.special import stdtrit

from aorsf._base.growing.axis import count_levels
from aorsf._base.growing.growth import UNLIMITED
from aorsf._base.profiles import centre_and_spread
from aorsf._base.response import Response
from aorsf._core.callback import Callback
from aorsf._core.jit import LANES, Floats, Kernel
from aorsf._core.oblique import directions, net, recoding
from aorsf._core.oblique.adaptive import append_mean, fit_adaptively
from aorsf._core.oblique.algebra import measure_noise
from aorsf._core.oblique.split import TABLED_DEGREES, find_oblique_split
from aorsf._core.oblique.state import (
    Oblique,
    ObliqueNode,
    ObliqueRecipe,
    add_adaptive,
    add_recoding,
    add_regression,
)
from aorsf._core.outcomes import scores, study_designs
from aorsf._core.tree.state import Limits
from aorsf._design import Numeric, Survival, Training
from aorsf._design.design import Design
from aorsf._design.ordering import Ordering
from aorsf._models.oblique.control import Control
from aorsf._models.oblique.settings import Settings

_ROWS_PER_COLUMN = 3
# Scaled weights that should add up to a whole number can fall a hair short of it.
_SLACK = 1e-7


def has_gaps(design: Design) -> np.ndarray:
    fills = design.gap_fills
    return np.zeros(len(design.columns), bool) if fills is None else np.isnan(fills)


def _direction_step(control: Control) -> Kernel:
    if control.method == "adaptive":
        return fit_adaptively
    if callable(control.method):
        return directions.ask_user
    if control.method == "glm":
        one_is_enough = control.max_iter == 1 or control.kind.regression.estimates_dispersion
        return directions.fit_one_step if one_is_enough else directions.fit_to_convergence
    return net.fit_elastic_net if control.method == "net" else directions.draw_direction


def new_recipe(settings: Settings, response: Response, design: Design) -> ObliqueRecipe:
    """Name only the steps that will run, since naming one compiles it."""
    kind, direction = response.kind, _direction_step(settings.control)
    rule = kind.split_rules[settings.split_rule]
    recodes = count_levels(design).any() or has_gaps(design).any()
    adapts = direction is fit_adaptively
    starts_at_zero = recodes or adapts or direction is directions.fit_one_step
    iterates = direction in (directions.fit_to_convergence, net.fit_elastic_net)
    recipe = ObliqueRecipe(
        open_node=study_designs.open_competing if response.causes else kind.open_node,
        write_leaf=kind.write_leaf if response.is_ordinary else study_designs.write_curves,
        find_split=study_designs.find_competing_split if response.causes else find_oblique_split,
        prepare_rule=rule.prepare,
        score_cuts=rule.score,
        find_direction=direction,
        start_model=kind.regression.start if starts_at_zero else None,
        measure_noise=measure_noise if recodes or adapts else None,
        update_model=kind.regression.update if iterates else None,
        append_means=kind.regression.append_means or (append_mean if adapts else None),
    )
    if recodes:
        recipe.update(choose_terms=recoding.choose_terms, fill_terms=recoding.fill_terms)
        recipe.update(place_terms=recoding.place_terms, write_terms=recoding.write_terms)
    if response.has_entry:
        recipe.update(score_rule=rule.score, score_cuts=scores.score_with_entry)
    return recipe


def add_causes(node: ObliqueNode, settings: Settings, response: Response) -> None:
    """With competing risks, the attempts at a split go from one cause to the next."""
    if response.causes:
        node.causes.served = study_designs.ANY_CAUSE if settings.cause is None else response.cause
        node.causes.update(open_one=response.kind.open_node, split_one=find_oblique_split)
        node.causes.n_turns = max(settings.n_retry, 1)


def new_limits(settings: Settings) -> Limits:
    has_events = settings.control.kind.has_events
    return Limits(
        leaf_min_obs=settings.leaf_min_obs - _SLACK,
        leaf_min_events=settings.leaf_min_events - _SLACK if has_events else -math.inf,
        split_min_obs=max(settings.split_min_obs, 2 * settings.leaf_min_obs) - _SLACK,
        split_min_events=max(settings.split_min_events, 2 * settings.leaf_min_events) - _SLACK,
        split_min_stat=settings.split_min_stat,
        max_depth=UNLIMITED,
        max_splits=UNLIMITED,
    )


@functools.lru_cache(maxsize=8)
def _critical_values(max_pvalue: float) -> Floats:
    degrees = np.concatenate([[np.inf], np.arange(1, TABLED_DEGREES + 1)])
    return stdtrit(degrees, max_pvalue / 2) ** 2


def _scales(control: Control, training: Training) -> tuple[Floats, Floats]:
    if control.scale_x:
        return centre_and_spread(training.x, training.weights)
    return np.zeros(training.x.shape[1]), np.ones(training.x.shape[1])


def _random_scales(control: Control, training: Training) -> Floats:
    """A 0/1 column points to its rarer level, so that the order of the levels plays no part."""
    x, design = training.x, training.design
    is_dummy = np.array([column.is_dummy for column in design.columns])
    lean = np.nansum(x - 0.5, axis=0) + np.nan_to_num(x[0] - 0.5) / 2
    scales = _scales(control, training)[1] * np.where(is_dummy & (lean > 0), -1, 1)
    return np.where(count_levels(design) > 0, 1.0, scales)


def new_workspace(
    settings: Settings, response: Response, design: Design, node: ObliqueNode, oblique: Oblique
) -> None:
    """Give a new node what oblique splits need."""
    gaps, n_levels = has_gaps(design), count_levels(design)
    node.oblique, node.batch.work_per_row = oblique, oblique.mtry * oblique.max_iter
    add_causes(node, settings, response)
    add_regression(node, oblique.mtry + min(oblique.mtry, int((gaps & (n_levels == 0)).sum())))
    if node.recipe.choose_terms:
        add_recoding(node, n_levels, gaps, oblique.mtry)
        node.recoding.draws_scores = settings.control.method == "random"
    if settings.control.method == "adaptive":
        add_adaptive(node)


def new_oblique(settings: Settings, training: Training) -> Oblique:
    control = settings.control
    regression, method = control.kind.regression, control.method
    capped = ("custom" if callable(method) else method) in regression.capped_methods
    # The other classes can be worth parting though the target has only a row or two.
    has_many_classes = len(getattr(training.outcome, "levels", ())) > 2
    least_support = 1 if method == "adaptive" and has_many_classes else regression.least_support
    return Oblique(
        mtry=settings.mtry,
        n_split=settings.n_split,
        n_attempts=1 if getattr(training.outcome, "causes", ()) else max(settings.n_retry, 1),
        min_support=_ROWS_PER_COLUMN if capped else least_support,
        support_per_column=_ROWS_PER_COLUMN * capped,
        has_intercept=regression.has_intercept and method != "adaptive",
        has_risk_sets=control.kind.has_events,
        estimates_dispersion=regression.estimates_dispersion,
        efron=control.ties == "efron",
        # The net's iterations follow a path of its own; one would leave it off the path.
        max_iter=max(control.max_iter, 20) if method == "net" else control.max_iter,
        epsilon=control.epsilon,
        net_mix=control.net_mix,
        target_df=control.target_df or settings.mtry,
        standardise=control.scale_x,
        column_scale=_random_scales(control, training) if method == "random" else (),
        tests_every_term=method == "adaptive",
        has_p_values=control.has_p_values,
        critical_values=_critical_values(settings.importance_max_pvalue),
    )


def user_direction(
    node: ObliqueNode, control: Control, training: Training, ordering: Ordering
) -> Callback:
    """Wrap the user's function as the step that fills this workspace's coefficients."""
    function: Callable[..., object] = control.method  # type: ignore[assignment]
    centre, spread = _scales(control, training)
    x, model, outcome = (node.sample.x - centre) / spread, node.model, training.outcome
    y = outcome.values if isinstance(outcome, Numeric) else None
    if isinstance(outcome, Survival):
        y = outcome.as_matrix()[ordering.rows]

    def fill_coefficients() -> None:
        n_rows, columns = node.n_rows, model.columns[: model.n_columns]
        rows = node.bag.order[node.start : node.start + n_rows][::-1]  # Earliest time first.
        is_own = node.bag.weight[rows] > 0  # Late entrants' twins are not the user's rows.
        rows = rows[is_own]
        y_node = node.y[:n_rows][::-1].copy() if y is None else y[rows]
        if y_node.ndim == 2:
            y_node[:, 1] = y_node[:, 1] == node.causes.current + 1
        x_node, scales = x[rows[:, None], columns], spread[columns]
        for term in range(len(columns) - model.n_recoded, len(columns)):
            values = model.block[term // LANES, term % LANES :: LANES][:n_rows][::-1][is_own]
            if node.recoding.is_scored[term]:
                scales[term] = (values.std() or 1.0) if control.scale_x else 1.0
            else:
                values = values + node.recoding.fill[term] - centre[columns[term]]
            x_node[:, term] = values / scales[term]
        returned = function(x_node, y_node, node.bag.weight[rows])
        model.coef[: len(columns)] = _check_coefficients(returned, len(columns)) / scales

    return Callback(fill_coefficients)


def _check_coefficients(returned: object, n_columns: int) -> Floats:
    coefs = np.asarray(returned).ravel()
    if coefs.dtype.kind not in "biuf" or len(coefs) != n_columns or not np.isfinite(coefs).all():
        raise ValueError(
            f"The control's function must return one finite number for each of the {n_columns} "
            f"columns of x_node, but it returned {returned!r}."
        )
    return coefs
