"""Find the missing values that matter to a formula."""

from collections.abc import Callable, Iterable, Mapping
from itertools import compress

import numpy as np

from aorsf._design.bulk import column_sums
from aorsf._design.data.vector import Vector
from aorsf._design.formula.functions import SELECTORS
from aorsf._design.formula.syntax import Expression, names_in, quote, walk
from aorsf._runtime.arguments import listing

Missing = dict[str, np.ndarray]  # A mask of rows for each column that has any.


def find_missing(vectors: Mapping[str, Vector]) -> Missing:
    """Infinity is an error."""
    is_suspect = ~np.isfinite(column_sums([vector.values for vector in vectors.values()]))
    suspects = {name: vectors[name].values for name in compress(vectors, is_suspect.tolist())}
    if infinite := [name for name, values in suspects.items() if np.isinf(values).any()]:
        raise ValueError(
            f"There are infinite values in {listing(infinite)}; "
            "replace them with numbers, or with NaN to mark them missing."
        )
    gaps = {name: np.isnan(values) for name, values in suspects.items()}
    return {name: rows for name, rows in gaps.items() if rows.any()}  # Or the sum overflowed.


def _selects(expression: Expression) -> bool:
    return any(node.args and node.value in SELECTORS for node in walk(expression))


def needed_by(
    expressions: Iterable[Expression],
    vectors: Mapping[str, Vector],
    missing: Missing,
    evaluate: Callable[[Expression, dict[str, Vector]], Vector],
) -> Missing:
    """Keep the gaps that rule a row out. `ifelse(smoker, packs, 0)` can do without some."""
    needed: Missing = {}
    for expression in sorted(expressions, key=_selects) if missing else ():
        gaps = {name: missing[name] for name in names_in(expression) if name in missing}
        if gaps and _selects(expression):
            is_out = np.zeros_like(next(iter(gaps.values())))
            rows = np.flatnonzero(~np.any([is_out, *needed.values()], axis=0))
            if len(rows):  # The others are already out, and may hold anything.
                inputs = {name: vectors[name].rows(rows) for name in names_in(expression)}
                values = evaluate(expression, inputs).values
                is_out[rows] = np.isnan(values if values.ndim == 1 else values[:, 0])
            gaps = {name: (gap & is_out) | needed.get(name, False) for name, gap in gaps.items()}
        needed |= gaps
    return {name: rows for name, rows in needed.items() if rows.any()}


def check_observed(missing: Missing, outcome_names: tuple[str, ...]) -> None:
    if empty := [name for name, rows in missing.items() if rows.all()]:
        is_outcome = empty[0] in outcome_names
        leave_out = f"leave it out with '- {quote(empty[0])}'"
        remedy = "choose another outcome" if is_outcome else leave_out
        raise ValueError(f"There is no observed value in {listing(empty)}; {remedy}.")


def complete_rows(missing: Missing) -> np.ndarray:
    return ~np.logical_or.reduce(list(missing.values()))


def missing_error(missing: Missing, remedy: str) -> ValueError:
    n_rows = np.count_nonzero(~complete_rows(missing))
    return ValueError(
        f"There are missing values in {listing(missing, 20)} "
        f"({n_rows} {'row' if n_rows == 1 else 'rows'}); {remedy}."
    )
