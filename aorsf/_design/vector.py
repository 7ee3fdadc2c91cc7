"""One column as floats, and what can be done with the levels of a factor."""

import math
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from aorsf._design.syntax import quote
from aorsf._runtime.arguments import listing, nearest

_TRUTH = {"true": 1.0, "false": 0.0}
_MAX_NUMERIC_TEXT_LEVELS = 20
_DAMAGED_NUMBER = re.compile(r"[<>=≤≥~$€£\s]*[-+]?[\d.,]*\d[\d.,]*\s*%?")


class Vector(NamedTuple):
    """A column of float64 with NaN for missing; for a factor, positions in `levels`.

    `kind` is "number", "integer", "logical", "text" or "factor" (levels declared by the user).
    """

    values: np.ndarray
    kind: str = "number"
    levels: tuple[Any, ...] | None = None
    ordered: bool = False

    def rows(self, selection: np.ndarray) -> "Vector":
        return self._replace(values=self.values[selection])

    def look_up(self, per_level: Sequence[float] | np.ndarray) -> np.ndarray:
        """Give each row its level's entry in `per_level`; missing rows stay missing."""
        codes = np.fmin(self.values, len(per_level)).astype(np.intp)  # fmin sends NaN to the end
        return np.append(np.asarray(per_level, dtype=np.float64), np.nan)[codes]

    def level_counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        size = len(self.levels or ())
        return np.bincount(np.fmin(self.values, size).astype(np.intp), weights, size + 1)[:size]


def all_finite(values: np.ndarray) -> bool:
    """Check in one pass, unless the sum overflows. Call it with numpy's warnings off."""
    return math.isfinite(np.add.reduce(values)) or bool(np.isfinite(values).all())


def as_number(label: Any) -> float:
    """Return the number that a label spells, or NaN."""
    try:
        return float(label)
    except (TypeError, ValueError):
        return _TRUTH.get(str(label).lower(), math.nan)


def as_factor(vector: Vector) -> Vector:
    """Make the distinct values of a numeric vector its levels."""
    if vector.levels is not None:
        return vector._replace(kind="factor")
    missing = np.isnan(vector.values)
    distinct = np.unique(vector.values[~missing])
    codes = np.where(missing, np.nan, np.searchsorted(distinct, vector.values))
    if vector.kind == "logical":
        return Vector(codes, "factor", tuple(bool(value) for value in distinct))
    levels = tuple(int(value) if value.is_integer() else value for value in distinct.tolist())
    return Vector(codes, "factor", levels)


def as_numeric(vector: Vector, name: Any) -> Vector:
    """Read a factor's labels as the numbers that they spell."""
    if vector.levels is None:
        return vector
    vector = drop_unused_levels(vector)
    numbers = {level: as_number(level) for level in vector.levels or ()}
    if words := [level for level, number in numbers.items() if not math.isfinite(number)]:
        raise ValueError(f"{name!r} must hold numbers, but has {listing(words)}; convert it first.")
    return Vector(vector.look_up(list(numbers.values())))


def drop_unused_levels(vector: Vector) -> Vector:
    if vector.levels is None or (used := vector.level_counts() > 0).all():
        return vector
    levels = tuple(level for level, keep in zip(vector.levels, used, strict=True) if keep)
    return vector._replace(values=vector.look_up(np.cumsum(used) - 1), levels=levels)


def used_levels(vector: Vector) -> tuple[Any, ...]:
    return drop_unused_levels(as_factor(vector)).levels or ()


def level_positions(labels: Sequence[Any], levels: Sequence[Any]) -> np.ndarray:
    """Find each label among `levels`, or give NaN. The number 1.0 matches the text "1"."""
    exact = {level: position for position, level in enumerate(levels)}
    return np.array(
        [exact[label] if label in exact else _position_by_value(label, levels) for label in labels],
        dtype=np.float64,
    )


def _position_by_value(label: Any, levels: Sequence[Any]) -> float:
    number = as_number(label)
    matches = [
        position
        for position, level in enumerate(levels)
        if isinstance(level, str) != isinstance(label, str)
        and (as_number(level) == number or str(level) == str(label))
    ]
    return matches[0] if len(matches) == 1 else math.nan


def level_position(argument: str, label: Any, levels: tuple[Any, ...]) -> int:
    position = level_positions((label,), levels)[0] if isinstance(label, Hashable) else math.nan
    if math.isnan(position):
        raise ValueError(
            f"{argument} must be one of {listing(levels)}, not {label!r}.{nearest(label, levels)}"
        )
    return int(position)


def with_levels(vector: Vector, levels: tuple[Any, ...], name: Any) -> np.ndarray:
    """Return each row's position in the training `levels`, matching by label."""
    if vector.levels == levels:
        return vector.values
    vector = drop_unused_levels(as_factor(vector))
    labels = vector.levels or ()
    positions = level_positions(labels, levels)
    if unseen := [labels[position] for position in np.flatnonzero(np.isnan(positions))]:
        hint = nearest(unseen[0], levels) if isinstance(unseen[0], str) else ""
        raise ValueError(
            f"{name!r} has levels not seen in training: {listing(unseen)}. "
            f"Recode or drop those rows; the known levels are {listing(levels)}.{hint}"
        )
    return vector.look_up(positions)


def looks_like_identifier(n_distinct: int, n_rows: float) -> bool:
    return n_distinct > 10 and n_distinct > 0.9 * n_rows


def check_text(vector: Vector, name: Any, remedy: str) -> None:
    """Refuse text that is unlikely to be meant as a factor: damaged numbers and identifiers."""
    levels, counts = vector.levels or (), vector.level_counts()
    numeric = np.array(
        [math.isfinite(as_number(level)) and level.lower() not in _TRUTH for level in levels]
    )
    damaged = np.array([bool(_DAMAGED_NUMBER.fullmatch(level)) for level in levels])
    mostly_numbers = counts[numeric | damaged].sum() > counts.sum() / 2
    if mostly_numbers and (not numeric.all() or len(levels) > _MAX_NUMERIC_TEXT_LEVELS):
        odd = [levels[position] for position in np.flatnonzero(~numeric)]
        found = f"mostly numbers, apart from {listing(odd)}" if odd else "all numbers"
        raise ValueError(
            f"{name!r} is text that is {found}. Convert it with pd.to_numeric, "
            f"write factor({quote(name)}) if these are categories, or {remedy}."
        )
    if looks_like_identifier(len(levels), counts.sum()):
        raise ValueError(
            f"{name!r} is text with a new value in nearly every row ({listing(levels, 3)}), "
            f"like an identifier; {remedy}."
        )
