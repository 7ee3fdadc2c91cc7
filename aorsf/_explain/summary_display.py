"""The result of `orsf_summarize_uni`, printed as R prints it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
lazy from tabulate import tabulate

from aorsf._base.predicting.readout import Readout
from aorsf._display.html import tables_html
from aorsf._display.numbers import significant

_QUANTITIES = {
    "risk": "Risk",
    "surv": "Survival",
    "chf": "Cumulative hazard",
    "mort": "Mortality",
    "risk_sum": "Summed risk",
    "time": "Survival time",
    "prob": "Probability",
    "vote": "Share of votes",
    "mean": "Expected value",
    "effect": "Effect",
}
STATISTICS = ["mean", "medn", "lwr", "upr"]
_HEADERS = ["Value", "Mean", "Median", "25th %", "75th %"]


def _value_labels(values: list[Any]) -> list[str]:
    """Round numbers for a table, but never so far that two of them read the same."""
    if not all(isinstance(value, float) for value in values):
        return [str(value) for value in values]
    largest = max(abs(value) for value in values)
    decimals = 2 if largest < 10 else 1 if largest < 100 else 0
    for form in (f".{decimals}f", *(f".{digits}g" for digits in range(3, 18))):
        labels = [format(value, form) for value in values]
        if len(set(labels)) == len(labels):
            break
    return labels


class Summary:
    """Predictions at typical values of each variable. Print it, or call `to_frame`."""

    def __init__(self, table: pd.DataFrame, readout: Readout) -> None:
        self._table, self._quantity = table, _QUANTITIES[readout.pred_type]
        self._horizon = (
            None if readout.steps is None or readout.columns is None else readout.columns[0]
        )

    def to_frame(self) -> pd.DataFrame:
        """Give the figures as a data frame; ``lwr`` and ``upr`` are quartiles over the rows."""
        return self._table.copy()

    def _sections(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for rank, (name, rows) in enumerate(self._table.groupby("variable", sort=False), 1):
            title = f"{name} (VI Rank: {rank})" if rows["importance"].notna().all() else str(name)
            by_class = rows.groupby("class", observed=True) if "class" in rows else [(None, rows)]
            for label, part in by_class:
                cells = [_value_labels(part["value"].tolist())]
                cells += [[significant(value) for value in part[column]] for column in STATISTICS]
                heading = title if label is None else f"{title}, class {label}"
                yield heading, pd.DataFrame(dict(zip(_HEADERS, cells, strict=True)))

    def _footer(self) -> str:
        horizon = f"{self._horizon:.10g}" if isinstance(self._horizon, float) else self._horizon
        when = "" if horizon is None else f" at time t = {horizon}"
        count = self._table["variable"].nunique()
        return f"Predicted {self._quantity.lower()}{when} for top {count} predictors"

    def __repr__(self) -> str:
        blocks = []
        for heading, cells in self._sections():
            options: dict[str, Any] = {"stralign": "right", "disable_numparse": True}
            table = tabulate(cells.to_numpy(), _HEADERS, "plain", **options)
            header = table.partition("\n")[0]
            indent = header.index("Value") + len("Value") + 2
            span = f" {self._quantity} ".center(len(header) - indent - 2, "-")
            rule = f"-- {heading} ".ljust(len(header), "-")
            blocks.append(f"{rule}\n\n{' ' * indent}|{span}|\n{table}")
        return "\n\n".join([*blocks, f" {self._footer()}"])

    def _repr_html_(self) -> str:
        return tables_html(list(self._sections()), self._footer())
