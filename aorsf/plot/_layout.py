"""Which column of a dependence table goes on the x axis, which to colour and which to panels."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._display import style

_FEW_HORIZONS = 6
_MOST_PANELS = 36
_TITLES: dict[Hashable, str] = {"pred_horizon": "Horizon", "class": "Class"}


class Panel(NamedTuple):
    rows: pd.DataFrame
    x: Hashable
    hue: Hashable | None
    title: str


def title_of(column: Hashable, table: pd.DataFrame) -> str:
    return _TITLES.get(column) or str(style.caption(column, style.captions_of(table)))


def is_continuous(column: pd.Series) -> bool:
    return column.dtype.kind in "iufmM"


def distinct(column: pd.Series) -> list[Any]:
    """Give the values in order, which for a factor is that of its levels."""
    return column.drop_duplicates().sort_values().tolist()


def positions(column: pd.Series) -> np.ndarray:
    """Place values on an axis: durations in days, and levels at 0, 1, 2 and so on."""
    if column.dtype.kind == "m":
        return (column / pd.Timedelta(1, "D")).to_numpy()
    if is_continuous(column):
        return column.to_numpy()
    return pd.Index(distinct(column), dtype=object).get_indexer(column.astype(object))


def _tables(result: pd.DataFrame, value: str) -> Iterator[tuple[pd.DataFrame, list[Hashable]]]:
    """Give the table with its variables; for `expand_grid=False`, one table a variable."""
    before = result.columns[: result.columns.get_loc(value)]
    names = [name for name in before if name not in ("id_variable", "id_row", *_TITLES)]
    is_long = ["variable", "value", "level"]
    if not set(is_long) <= set(names):
        known = [name for name in result.attrs.get("variables", ()) if name in before]
        yield result, known or names
        return
    for name, rows in result.groupby("variable", sort=False, observed=True):
        levels = rows["level"].astype(object)
        is_factor = levels.notna().all()
        values = pd.Categorical(levels, levels.unique()) if is_factor else rows["value"].array
        table = rows.drop(columns=is_long)
        table.insert(0, name, values)
        yield table, [name]


def _choose_x(table: pd.DataFrame, variables: Sequence[Hashable]) -> Hashable:
    counts = {name: table[name].nunique() for name in variables}
    lines = [name for name in variables if is_continuous(table[name]) and counts[name] > 1]
    n_horizons = table["pred_horizon"].nunique() if "pred_horizon" in table else 0
    if n_horizons > max([_FEW_HORIZONS, *(counts[name] for name in lines)]):
        return "pred_horizon"
    return max(lines or variables, key=counts.__getitem__)


def arrange(result: pd.DataFrame, value: str, coloured: bool) -> list[Panel]:
    """Split a table into panels in which only `x`, and `hue` if `coloured`, vary."""
    panels = []
    for table, variables in _tables(result, value):
        if not variables:
            raise ValueError("This table has no predictor column to plot against.")
        x = _choose_x(table, variables)
        shared = [name for name in _TITLES if name in table and name not in variables]
        others = [name for name in (*variables, *shared) if name != x]
        varying = [name for name in others if table[name].nunique() > 1]
        hue = varying.pop(0) if varying and coloured else None
        named = [name for name in others if name != hue]
        groups = table.groupby(named, observed=True) if named else [((), table)]
        for values, rows in groups:
            parts = [
                f"{style.text(title_of(name, result))} = {style.text(level)}"
                for name, level in zip(named, values, strict=True)
            ]
            title = ("\n" if sum(map(len, parts)) > 30 else ", ").join(parts)
            panels.append(Panel(rows, x, hue, title))
    if len(panels) > _MOST_PANELS:
        raise ValueError(
            f"This table would take {len(panels)} panels, and the limit is {_MOST_PANELS}. "
            "Select fewer variables, values or horizons."
        )
    return panels
