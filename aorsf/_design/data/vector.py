"""One column as floats, and what can be done with the levels of a factor."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aorsf._design.data.labels import as_number, clean_label, level_positions
from aorsf._runtime.arguments import listing, nearest


class Vector(NamedTuple):
    """A column of float64 with NaN for missing; for a factor, positions in `levels`.

    `kind` is "number", "integer", "logical", "text" or "factor" (levels declared by the user).
    """

    values: np.ndarray
    kind: str = "number"
    levels: tuple[Any, ...] | None = None
    ordered: bool = False
    imputed: np.ndarray | None = None  # The rows whose values were filled in, for `is.na`.

    def rows(self, selection: np.ndarray) -> Vector:
        imputed = None if self.imputed is None else self.imputed[selection]
        return self._replace(values=self.values[selection], imputed=imputed)

    def look_up(self, per_level: Sequence[float] | np.ndarray) -> np.ndarray:
        """Give each row its level's entry in `per_level`; missing rows stay missing."""
        codes = np.fmin(self.values, len(per_level)).astype(np.intp)  # fmin sends NaN to the end
        return np.append(np.asarray(per_level, dtype=np.float64), np.nan)[codes]

    def level_counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        size = len(self.levels or ())
        return np.bincount(np.fmin(self.values, size).astype(np.intp), weights, size + 1)[:size]


def with_clean_levels(vector: Vector, known: tuple[Any, ...] = ()) -> Vector:
    """Merge the labels that clean to the same, and make blank ones missing.

    A model's `known` levels stay as they are: it may have been saved with unclean ones.
    """
    given = vector.levels
    if (
        given is None
        or given == known
        or (tuple(map(clean_label, given)) == given and "" not in given)
    ):
        return vector
    kept = set(known)
    labels = [label if label in kept else clean_label(label) for label in given]
    # A stray spelling joins the clean one at its place in the declared order.
    clean = {old for old, new in zip(given, labels, strict=True) if old == new}
    places = (new for old, new in zip(given, labels, strict=True) if old == new or new not in clean)
    levels = [label for label in dict.fromkeys(places) if label != "" or label in kept]
    if not vector.ordered and list(given) == sorted(given, key=str):  # as astype("category") does
        levels.sort(key=str)
    positions = {level: position for position, level in enumerate(levels)}
    values = vector.look_up([positions.get(label, math.nan) for label in labels])
    return vector._replace(values=values, levels=tuple(levels))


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
