"""`shapley`: read the rows and the background, and label the result."""

import numbers
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._base.growing.growth import check_seed
from aorsf._base.model import Model, for_call, training_of
from aorsf._base.predicting.prediction import encode_rows, offset_of
from aorsf._base.predicting.query import Query
from aorsf._base.predicting.readout import Readout, adds_offset, choose_readout
from aorsf._base.predicting.tally import predict_coded
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS
from aorsf._design import ROUTE, Encoded, as_frame, level_position
from aorsf._design.data.captions import with_captions
from aorsf._design.data.missing import find_missing
from aorsf._design.data.table import Table
from aorsf._design.data.vector import Vector
from aorsf._design.training import as_array
from aorsf._explain.dependence_tables import numeric_type
from aorsf._explain.shapley.game import Cast, Game, mixes_variables
from aorsf._explain.shapley.result import Shapley
from aorsf._explain.shapley.solving import MOST_ROUNDS, Solver
from aorsf._runtime.arguments import check_memory, flag, number, public, warn, whole_number
from aorsf._runtime.job import Job

_N_BACKGROUND = 100
_ALWAYS_EXACT, _MOST_EXACT = 10, 20
_MOST_BACKGROUND = 10_000
_OFFSET = "offset()"


class _Rows(NamedTuple):
    coded: Encoded
    offset: Floats | None
    shown: dict[str, Vector]  # As they came, for every label in `coded.index`.
    vectors: dict[str, Vector]  # As the model takes them, for each row of `coded.x`.


def _read(fit: Model, frame: pd.DataFrame, na_action: str | None, has_offset: bool) -> _Rows:
    design, na_action = fit.design, na_action or fit.na_action
    coded = encode_rows(fit, frame, na_action)
    offset = offset_of(fit, frame, coded) if has_offset else None
    is_whole = len(coded.x) == len(frame)
    complete = np.ones(len(frame), bool) if is_whole else design.complete_rows(Table(frame), False)
    given = design.read(Table(frame, "new_data"), design.parsed.predictor_names)
    shown = design.conform(given)
    filled = design.conform(given, find_missing(given)) if na_action == "impute_meanmode" else shown
    vectors = {name: one.rows(complete) for name, one in filled.items()}
    if coded.complete is None:
        shown = {name: one.rows(complete) for name, one in shown.items()}
    return _Rows(coded, offset, shown, vectors)


def _choose_background(fit: Model, background: Any, seed: int) -> tuple[pd.DataFrame, Floats]:
    """Draw evenly along the shuffled rows' weights, so that equal weights repeat no row."""
    if background is not None and not isinstance(background, numbers.Real):
        frame = as_frame(background, "background")
        if len(frame) > _MOST_BACKGROUND:
            raise ValueError(
                f"background has {len(frame):,} rows, and the limit is {_MOST_BACKGROUND:,}. Each "
                "costs as much as the first; pass background.sample(100)."
            )
        return frame, np.ones(len(frame))
    count = _N_BACKGROUND if background is None else background
    count = whole_number("background", count, 1, _MOST_BACKGROUND)
    training = training_of(fit, "shapley() without a background")
    frame, rng = training.frame(imputed=False), np.random.default_rng(seed % 2**64)
    if len(frame) <= count:
        return frame, training.weights
    order = rng.permutation(len(frame))
    reached = training.weights[order].cumsum()
    drawn = order[np.searchsorted(reached, (np.arange(count) + rng.random()) / count * reached[-1])]
    rows, repeats = np.unique(drawn, return_counts=True)
    return frame.iloc[rows], repeats.astype(float)


def _joined(one: Vector, other: Vector) -> Vector:
    """The levels of one start with all those of the other."""
    filled = [
        np.zeros(len(v.values), bool) if v.imputed is None else v.imputed for v in (one, other)
    ]
    return one._replace(
        values=np.append(one.values, other.values),
        levels=one.levels and max(one.levels, other.levels or (), key=len),
        imputed=np.append(*filled),
    )


def _cast(fit: Model, rows: _Rows, others: _Rows) -> Cast:
    offsets = [some.offset for some in (rows, others) if some.offset is not None]
    offset = np.concatenate(offsets) if offsets else None
    names = rows.vectors if mixes_variables(fit) else ()
    vectors = {name: _joined(rows.vectors[name], others.vectors[name]) for name in names}
    return Cast(np.vstack([rows.coded.x, others.coded.x]), offset, vectors)


def _tolerance(tolerance: Any, n_players: int) -> float:
    if number("tolerance", tolerance, 0, 1) == 0 and n_players > _MOST_EXACT:
        raise ValueError(
            f"Exact values double in cost with each variable, and the limit is {_MOST_EXACT}; "
            f"this model uses {n_players}. Pass a tolerance above 0."
        )
    return 0.0 if n_players <= _ALWAYS_EXACT else float(tolerance)


def _solve(solver: Solver, n_rows: int, names: list[Any]) -> Floats:
    """Give the values and their errors, as 2 x rows x variables x the readout's width."""
    game, width = solver.game, solver.game.readout.width
    check_memory(
        6 * n_rows * len(names) * width,
        f"Explaining {n_rows:,} rows x {len(names):,} variables x {width:,} values",
        "Ask for fewer rows or horizons at a time.",
    )
    results, n_short = np.zeros((2, n_rows, len(names), width)), 0
    place_of = {name: place for place, name in enumerate(names)}
    places = [place_of[name] for name in game.variables] + [-1] * (game.cast.offset is not None)
    with Job("Explaining", n_rows * solver.n_draws, game.model.workers) as job:
        for rows in solver.blocks(n_rows) if places else ():
            shares = solver.solve(rows, job)
            results[:, rows[:, None], places] = shares.values, np.sqrt(shares.variances)
            n_short += int(solver.is_short(shares).sum())
    if n_short:
        warn(
            f"After {MOST_ROUNDS} rounds of sampling, {n_short:,} rows' standard errors are still "
            "over the tolerance. std_error has them."
        )
    return results


def _outputs(fit: Model, readout: Readout, class_: Any) -> list[int]:
    """Give the places of the columns to report. Of two classes, the second tells all."""
    if readout.columns is None or not fit.kind.has_classes:
        if class_ is not None:
            raise ValueError("class_ is for predictions that have a column for each class.")
        return list(range(1 if readout.columns is None else len(readout.columns)))
    if class_ is not None:
        return [level_position("class_", class_, tuple(readout.columns))]
    return [1] if readout.width == 2 else list(range(readout.width))


def _labelled(
    results: Floats, predicted: Floats, base: Floats, data: pd.DataFrame, readout: Readout, at: Any
) -> Shapley:
    """The arrays have the readout's columns along their last axis; `at` picks some."""
    pred_type, index = readout.pred_type, data.index
    labels = pd.Index([None]) if readout.columns is None else readout.columns[at]
    labels = labels.rename("pred_horizon" if readout.response.classes is None else "class")
    is_one = len(at) == 1
    columns = data.columns if is_one else pd.MultiIndex.from_product([labels, data.columns])
    values, errors = (
        pd.DataFrame(one[:, :, at].swapaxes(1, 2).reshape(len(index), -1), index, columns)
        for one in results
    )
    if is_one:
        prediction = pd.Series(predicted[:, at[0]], index, name=pred_type)
        output = labels.tolist()[0]
        return Shapley(values, errors, float(base[at[0]]), prediction, data, pred_type, output)
    prediction = pd.DataFrame(predicted[:, at], index, labels)
    return Shapley(values, errors, pd.Series(base[at], labels), prediction, data, pred_type)


@public
def shapley(
    fit: Model,
    new_data: Any = None,
    *,
    pred_horizon: Any = None,
    pred_type: str | None = None,
    class_: Any = None,
    cause: Any = None,
    background: Any = None,
    tolerance: float = 0.01,
    na_action: str | None = None,
    boundary_checks: bool = True,
    seed: int = 0,
    n_thread: int | None = None,
    verbose_progress: bool | None = None,
) -> Shapley:
    """Say why each row's prediction differs from the average one, variable by variable.

    Start from a background row, and give it the explained row's values one variable at a time.
    A variable's Shapley value is the change in the prediction at its turn, averaged over all
    orders and background rows. It describes the model, and is not a causal effect.

    Parameters
    ----------
    fit : model
        A fitted model.
    new_data : DataFrame, optional
        The rows to explain; by default the training rows, predicted by all the trees.
    pred_horizon, pred_type, cause, na_action, boundary_checks : optional
        As in `predict`. The default type is the risk, the probability or the mean.
    class_ : optional
        The class to explain; by default the second of two, or all of three or more.
    background : DataFrame or int, optional
        The rows to compare with, or how many training rows to draw by their weights; by default
        100. The time is in proportion to their number.
    tolerance : float
        Values are exact for up to 10 variables. For more, orders are sampled until no standard
        error in a row exceeds this share of the sum of its absolute values. 0 asks for exact
        values, for up to 20 variables.
    seed : int
        For the background rows and the orders.
    n_thread, verbose_progress : optional
        As in `orsf`; by default the fit's.

    Returns
    -------
    Shapley
        Whether exact or sampled, a row's values add up to its prediction less the base value.

    Examples
    --------
    >>> from aorsf import orsf, pbc_orsf
    >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ age + bili + edema", tree_seeds=1)
    >>> why = fit.shapley(pbc_orsf.head(1), pred_horizon=1825)
    >>> why.values.round(1)
    variable  age  bili  edema
    0         0.0   0.3    0.3
    """
    fit, seed = for_call(fit, cause, n_thread, verbose_progress), check_seed("seed", seed)
    checks = flag("boundary_checks", boundary_checks)
    readout = choose_readout(fit, numeric_type(fit, pred_type), pred_horizon, checks)
    at, has_offset = _outputs(fit, readout, class_), adds_offset(fit, readout.pred_type)
    if new_data is None:
        new_data = training_of(fit, "shapley() without new_data").frame(imputed=False)
    rows = _read(fit, as_frame(new_data, "new_data"), na_action, has_offset)
    frame, weights = _choose_background(fit, background, seed)
    fills = [one for one in (na_action, fit.na_action) if one in (ROUTE, "impute_meanmode")]
    others = _read(fit, frame, fills[0] if fills else "pass", has_offset)
    if others.coded.complete is not None:
        weights = weights[others.coded.complete]
    for name, some in (("new_data", rows), ("background", others)):
        if not len(some.coded.x):
            raise ValueError(f"{name} has no complete rows.")

    cast, n_rows = _cast(fit, rows, others), len(rows.coded.x)
    game, weights = Game(fit, readout, cast), weights / weights.sum()
    tolerance = _tolerance(tolerance, game.n_players)
    solver = Solver(game, np.arange(n_rows, len(cast.x)), weights, tolerance, seed)
    columns = {one.name: as_array(rows.shown[str(one.name)]) for one in fit.design.variables}
    restore_missing = Query(rows.coded).restore_missing
    if rows.offset is not None:
        columns[_OFFSET] = restore_missing(rows.offset)
    data = pd.DataFrame(columns, rows.coded.index).rename_axis(columns="variable")
    results = readout.by_column(_solve(solver, n_rows, list(columns)))
    predicted = predict_coded(fit, cast.x, readout, ALL_ROWS, cast.offset)
    return _labelled(
        np.array([restore_missing(one) for one in results]),
        restore_missing(predicted[:n_rows]),
        weights @ predicted[n_rows:],
        with_captions(data, fit.design.captions),
        readout,
        at,
    )
