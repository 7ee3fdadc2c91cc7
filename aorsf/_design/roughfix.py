"""Fill missing values with medians and modes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._design.data.table import Table, as_frame, read_array
from aorsf._design.data.vector import with_clean_levels
from aorsf._design.data.weights import weight_column
from aorsf._design.design import ROUTE
from aorsf._design.formula.reading import Formula, read_formula
from aorsf._design.formula.syntax import walk
from aorsf._design.training import Style, Training, prepare, prepare_parsed, revise
from aorsf._runtime.arguments import public

_NO_SUBSET = "The other rows would help to fill the gaps; pass data[subset] instead."


def _holds_text(column: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(column, skipna=True) == "string")


def _filled(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "mM":
        return column.fillna(column.median()) if column.count() else column
    is_text = isinstance(column.dtype, pd.CategoricalDtype) or _holds_text(column)
    if not is_text and (column.notna().all() or column.isna().all()):
        return column
    vector = with_clean_levels(read_array(column.array, str(column.name)))
    if (gaps := np.isnan(vector.values)).all() or not gaps.any():
        return column
    if vector.levels is None and vector.kind != "logical":
        median = np.nanmedian(vector.values)
        if column.dtype.kind == "f" or (column.dtype.kind in "iu" and median % 1 == 0):
            return column.fillna(median)
        return pd.Series(vector.values, column.index, name=column.name).fillna(median)
    commonest = np.bincount(vector.values[~gaps].astype(int)).argmax()
    filled = column.copy()
    filled[gaps] = column.iloc[int((vector.values == commonest).argmax())]
    return filled


def _with_floats_filled(frame: pd.DataFrame) -> pd.DataFrame:
    """Fill the plain float columns as one block, since there can be thousands. Gives a copy."""
    is_plain = np.array([dtype == np.float64 for dtype in frame.dtypes], bool)
    numbered = frame.set_axis(range(frame.shape[1]), axis=1)
    floats = numbered.loc[:, is_plain]
    medians = floats.dropna(axis=1, how="all").median().reindex(floats.columns)
    filled = np.where(floats.isna(), medians, floats)
    parts = [pd.DataFrame(filled, frame.index, floats.columns), numbered.loc[:, ~is_plain]]
    return pd.concat(parts, axis=1)[numbered.columns].set_axis(frame.columns, axis=1)


@public
def na_roughfix(data: Any) -> Any:
    """Fill each column's missing values with its median, or with its commonest level.

    Parameters
    ----------
    data : DataFrame, Series or matrix
        It is left as it is. As in R, the outcome is filled too, and the first level wins a tie.
        A column with no observed value stays missing. To leave the outcome alone, pass this
        function as a forest's `na_action`.

    Returns
    -------
    DataFrame, Series or matrix

    Examples
    --------
    >>> from aorsf import na_roughfix
    >>> na_roughfix({"dose": [1, None, 2, 9], "arm": ["b", "a", None, "b"]})
       dose arm
    0   1.0   b
    1   2.0   a
    2   2.0   b
    3   9.0   b
    """
    if isinstance(data, pd.Series):
        return _filled(data.copy())
    frame = _with_floats_filled(as_frame(data))
    may_be_blank = np.array([dtype.kind in "OU" for dtype in frame.dtypes], bool)
    for position in np.flatnonzero(frame.isna().any().to_numpy() | may_be_blank):
        frame.isetitem(position, _filled(frame.iloc[:, position]).array)
    return frame.to_numpy(copy=True) if isinstance(data, np.ndarray) else frame


def prepare_for_forest(
    data: pd.DataFrame,
    formula: str,
    na_action: Any,
    weights: Any,
    groups: Any = None,
    routes_missing: bool = False,
    subset: Any = None,
) -> Training:
    """Code the rows for axis-based forests, whose `na_action` can also be `na_roughfix`."""
    style = Style(is_linear=False, routes_missing=routes_missing)
    if subset is not None and na_action is na_roughfix:
        raise ValueError(_NO_SUBSET)
    if na_action is not na_roughfix:
        return prepare(
            data,
            formula,
            weights=weights,
            groups=groups,
            na_action=na_action,
            style=style,
            subset=subset,
        )
    reserved = weight_column(weights) + weight_column(groups)
    parsed = read_formula(formula, Table(data).names, reserved)
    return _roughly_fixed(data, parsed, weights, groups, style)


def _roughly_fixed(
    data: pd.DataFrame, parsed: Formula, weights: Any, groups: Any, style: Style
) -> Training:
    table, filled = Table(data), na_roughfix(data)
    reserved = weight_column(weights) + weight_column(groups)
    table.require(parsed.all_names)
    if any(node.args and node.value == "is.na" for atom in parsed.atoms for node in walk(atom)):
        raise ValueError(
            "is.na() would find nothing, because na_roughfix fills the gaps before the formula "
            "sees them. Use na_action='impute_meanmode'."
        )
    # A made-up outcome, weight or subject would be no rough fix, so those gaps stay.
    for name in table.positions.keys() & {*parsed.outcome_names, *reserved}:
        filled[table.label(name)] = table.array(name)
    for name in parsed.discrete_names:
        if (column := table.frame[table.label(name)]).count():  # Levels have no median.
            filled[column.name] = column.fillna(column.mode().iloc[0])
    training = prepare_parsed(Table(filled), parsed, weights, groups, "omit", None, style)
    gaps = table.frame[list(map(table.label, parsed.predictor_names))].isna().to_numpy()
    gaps = gaps if training.source.kept is None else gaps[training.source.kept]
    n_imputed, places = int(gaps.any(axis=1).sum()), np.array(gaps.nonzero())
    return replace(
        training, na_action="fail", n_imputed=n_imputed, rough_gaps=places if n_imputed else None
    )


def revise_rough(training: Training, **changes: Any) -> Training:
    """Do as `revise` does. The gaps that `na_roughfix` filled are filled again by it."""
    was_rough = training.rough_gaps is not None
    is_rough = changes.get("na_action", na_roughfix if was_rough else None) is na_roughfix
    if not (was_rough or is_rough):
        return revise(training, **changes)
    if changes.get("data") is None and (gaps := training.rough_gaps) is not None:
        frame, kept = training.source.restore(training.x), training.source.kept
        places = np.arange(len(frame)) if kept is None else np.flatnonzero(kept)
        for k, variable in enumerate(training.design.variables):
            is_gap = np.isin(np.arange(len(frame)), places[gaps[0, gaps[1] == k]])
            frame[variable.name] = frame[variable.name].mask(is_gap)
        changes["data"] = frame
    if not is_rough:
        return revise(training, **changes)
    style = changes["style"]._replace(drops_unusable=True)
    changes.update(na_action=ROUTE, style=style)
    routed = revise(training, **changes)
    if routed.given_subset is not None:
        raise ValueError(_NO_SUBSET)
    parsed, frame = routed.design.parsed, routed.source.restore(routed.x)
    return _roughly_fixed(frame, parsed, routed.given_weights, routed.given_groups, style)
