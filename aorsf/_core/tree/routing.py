"""Where a split sends a row. Growing, predicting, dependence and importance all ask here."""

import math

from aorsf._core.jit import (
    HALF,
    LANES,
    Floats,
    Ints,
    Lanes,
    Table,
    bits,
    chosen_first,
    count_bits,
    first_bits,
    inlined,
    load,
    load_indices,
    low_bits,
    multiply_add,
    only,
    pick,
    rest,
    splat,
    store,
    store_indices,
    take_rows,
    where,
)
from aorsf._core.tree.trees import BY_LEVEL, LINEAR

# Where missing values go. NaN is at most no cut, so it goes RIGHT unless something is done.
NOWHERE, LEFT, RIGHT, ASIDE = range(4)


@inlined
def _project_eight(x: Table, rows: Ints, columns: Ints, coefs: Floats, n_terms: int) -> Lanes:
    projection = splat(0.0)
    for term in range(n_terms):
        projection = multiply_add(coefs[term], take_rows(x, rows, columns[term]), projection)
    return projection


@inlined
def project(
    x: Table, rows: Ints, n_rows: int, columns: Ints, coefs: Floats, n_terms: int, out: Floats
) -> None:
    """Set `out[i]` to row `rows[i]`'s linear combination, always summed in the same order.

    This works in whole vectors, so `rows` must hold valid rows for seven places past its end.
    """
    i = 0
    while i + HALF < n_rows:
        store(out, i, _project_eight(x, rest(rows, i), columns, coefs, n_terms))
        i += LANES
    if i < n_rows:
        store(out, i, only(HALF, _project_eight(x, rest(rows, i), columns, coefs, n_terms)))


@inlined
def _find_level(keys: Ints, n_levels: int, level: int) -> int:
    """Give a level's place among `keys[1:]`, or 0, by binary search.

    A level is listed at its own place, or earlier by at most the number that are absent.
    """
    span = min(keys[n_levels] - n_levels + 2, n_levels)
    entry = max(min(level + 1, n_levels) - span, 0) + 1
    while span > 1:
        half = span >> 1
        entry, span = pick(keys[entry + half] <= level, entry + half, entry), span - half
    return pick(keys[entry] == level, entry, 0)


@inlined
def look_up_levels(
    x: Table,
    rows: Ints,
    n_rows: int,
    column: int,
    keys: Ints,
    values: Floats,
    count: int,
    out: Floats,
) -> None:
    """Project rows on a BY_LEVEL split's entries."""
    for i in range(n_rows):
        level = x[rows[i], column]
        out[i] = values[_find_level(keys, count - 1, int(level))] if level == level else level


@inlined
def add_term(
    x: Table, rows: Ints, n_rows: int, column: int, keys: Ints, values: Floats, out: Floats
) -> None:
    """Add a MIXED split's term for a factor, or for a column with gaps.

    Importance mirrors level k as the code -1 - k, which negates its term.
    """
    n_levels = keys[1]
    n_compared = n_levels * (n_levels <= LANES)
    for i in range(0, n_rows, LANES):
        given, score = take_rows(x, rest(rows, i), column), splat(0.0)
        levels = where(given < 0.0, -1.0 - given, given)
        for entry in range(2, 2 + n_compared):
            score = where(levels == keys[entry], values[entry], score)
        term = multiply_add(values[0], given, where(given < 0.0, 0.0 - score, score))
        store(out, i, load(out, i) + where(given == given, term, values[1]))
    for i in range(n_rows if n_levels > LANES else 0):
        code = x[rows[i], column]
        if code == code:
            place = _find_level(rest(keys, 1), n_levels, max(int(code), ~int(code)))
            out[i] += math.copysign(float(min(place, 1)), code + 0.5) * values[1 + place]


@inlined
def project_split(
    x: Table,
    rows: Ints,
    n_rows: int,
    kind: int,
    keys: Ints,
    values: Floats,
    count: int,
    out: Floats,
) -> None:
    if kind == BY_LEVEL:
        look_up_levels(x, rows, n_rows, keys[0], keys, values, count, out)
        return
    entry = count if kind == LINEAR else 0
    while entry < count and keys[entry] >= 0:
        entry += 1
    project(x, rows, n_rows, keys, values, entry, out)
    while entry < count:
        add_term(x, rows, n_rows, ~keys[entry], rest(keys, entry), rest(values, entry), out)
        entry += 2 + keys[entry + 1]


@inlined
def sides(projection: Lanes, cut: float) -> tuple[int, int]:
    """Give a bit for each of eight rows that goes left, and one for each that is missing."""
    return bits(projection <= cut), bits(projection == projection) ^ low_bits(LANES)


@inlined
def _set_missing_aside(rows: Ints, n_rows: int, projection: Floats, spare: Ints) -> int:
    """Move the missing rows to the end, in order, and count the others."""
    first = 0
    while first + LANES <= n_rows and sides(load(projection, first), 0.0)[1] == 0:
        first += LANES
    n_known = first
    for i in range(first, n_rows):
        row, value = rows[i], projection[i]
        rows[n_known], projection[n_known], spare[i - n_known] = row, value, row
        n_known += value == value
    for i in range(n_known, n_rows):
        rows[i] = spare[i - n_known]
    return n_known


@inlined
def divide(
    rows: Ints, n_rows: int, projection: Floats, cut: float, spare: Ints, missing_go: int
) -> tuple[int, int]:
    """Reorder the rows as left, right and missing, without a branch; count the first two."""
    n_known = _set_missing_aside(rows, n_rows, projection, spare) if missing_go == ASIDE else n_rows
    for i in range(0, n_rows * (missing_go == LEFT), LANES):
        store(projection, i, where(load(projection, i) > cut, math.inf, -math.inf))
    n_left, beyond = 0, load_indices(rows, n_known)  # Whole vectors spill into the next run.
    for i in range(0, n_known, LANES):
        some = load_indices(rows, i)
        left = sides(load(projection, i), cut)[0] & first_bits(n_known - i)
        store_indices(rows, n_left, chosen_first(some, left))
        store_indices(spare, i - n_left, chosen_first(some, ~left))
        n_left += count_bits(left)
    for i in range(0, n_known - n_left, LANES):
        store_indices(rows, n_left + i, load_indices(spare, i))
    store_indices(rows, n_known, beyond)
    return n_left, n_known - n_left
