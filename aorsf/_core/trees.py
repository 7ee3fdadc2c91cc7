"""The one tree format, and the rule by which a split sends rows left or right."""

import numpy as np

from aorsf._core.jit import (
    LANES,
    Bytes,
    Floats,
    Ints,
    Longs,
    Struct,
    Table,
    bits,
    chosen_first,
    count_bits,
    inlined,
    lane_numbers,
    load,
    load_indices,
    multiply_add,
    rest,
    splat,
    store,
    store_indices,
    take_rows,
)

NODE_FIELDS = ("child", "missing", "kind", "start", "count", "cut", "size", "gain")
ENTRY_FIELDS = ("key", "value")
LINEAR, BY_LEVEL = range(2)


class Trees(Struct):
    """Trees laid end to end in flat arrays.

    Each node owns a run of (key, value) entries:

    ==============  ========================  ==============================
    node            key                       value
    ==============  ========================  ==============================
    LINEAR split    column                    coefficient, in its own units
    BY_LEVEL split  first, the column;        the projection of other levels;
                    then its levels, rising   their projections, -1 or 1
    survival leaf   event time * causes       hazard: events / at risk
                    + cause, as indices
                    the same, inverted (~)    from then on, a multiple of
                                              the whole sample's hazard
    class leaf      class                     share
    numeric leaf    0                         mean
    boosted leaf    class, or 0               step
    ==============  ========================  ==============================

    A row goes left when its projection on a split's entries is at most the cut, and to
    `missing` when it is NaN. An axis split is LINEAR with one column. Nodes and entries count
    from their own tree's first, so trees join by concatenation, and links only point forward.
    """

    first_node: Longs  # For each tree, and one more for the end.
    first_entry: Longs
    child: Ints  # The left child, followed by the right one; 0 in a leaf.
    missing: Ints  # A third child, a surrogate split or either child; 0 if there is none.
    kind: Bytes
    start: Ints
    count: Ints
    cut: Floats  # In a survival leaf, how many event times its entries speak for.
    size: Floats  # In-bag weight.
    gain: Floats  # The split's score.
    key: Ints
    value: Floats


def count_trees(trees: Trees) -> int:
    return len(trees.first_node) - 1


def first_trees(trees: Trees, n_trees: int) -> Trees:
    """View the start of a forest."""
    arrays = trees.as_dict()
    for offsets, names in (("first_node", NODE_FIELDS), ("first_entry", ENTRY_FIELDS)):
        arrays[offsets] = arrays[offsets][: n_trees + 1]
        arrays.update({name: arrays[name][: arrays[offsets][-1]] for name in names})
    return Trees(**arrays)


def count_leaves(trees: Trees) -> int:
    return int(np.count_nonzero(trees.child == 0))


def leaf_entries(trees: Trees) -> np.ndarray:
    """List the places of all the leaves' entries."""
    first = trees.first_entry[:-1].repeat(np.diff(trees.first_node)) + trees.start
    first, counts = first[trees.child == 0], trees.count[trees.child == 0]
    return np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def largest_tree(trees: Trees) -> int:
    """Count the nodes of the tree that has most."""
    return int(np.diff(trees.first_node).max())


@inlined
def project(
    x: Table, rows: Ints, n_rows: int, columns: Ints, coefs: Floats, n_terms: int, out: Floats
) -> None:
    """Set `out[i]` to row `rows[i]`'s linear combination, always summed in the same order.

    This works in whole vectors, so `rows` must hold valid rows for seven places past its end.
    """
    for i in range(0, n_rows, LANES):
        projection = splat(0.0)
        for term in range(n_terms):
            values = take_rows(x, rest(rows, i), columns[term])
            projection = multiply_add(coefs[term], values, projection)
        store(out, i, projection)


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
    """Project rows on a BY_LEVEL split's entries, by binary search.

    A level is listed at its own place, or earlier by at most the number that are absent.
    """
    n_levels = count - 1
    n_places = min(keys[n_levels] - n_levels + 2, n_levels)
    for i in range(n_rows):
        level, span = x[rows[i], column], n_places
        own_place = int(level) + 1 if level < n_levels else n_levels  # NaN takes the last.
        entry = max(own_place - n_places, 0) + 1
        while span > 1:
            half = span >> 1
            entry, span = entry + half * (keys[entry + half] <= level), span - half
        out[i] = values[entry * (keys[entry] == level)] if level == level else level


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
    if kind == LINEAR:
        project(x, rows, n_rows, keys, values, count, out)
    else:
        look_up_levels(x, rows, n_rows, keys[0], keys, values, count, out)


@inlined
def count_columns(trees: Trees, at: int) -> int:
    """A split's columns are its first so many keys; a leaf has none."""
    return (trees.count[at] if trees.kind[at] == LINEAR else 1) * (trees.child[at] != 0)


@inlined
def partition(rows: Ints, n_rows: int, projection: Floats, cut: float, spare: Ints) -> int:
    """Move the rows that go left to the front, in order and without a branch; count them."""
    n_left, beyond = 0, load_indices(rows, n_rows)  # Whole vectors spill into the next run.
    for i in range(0, n_rows, LANES):
        some = load_indices(rows, i)
        left = bits((load(projection, i) <= cut) & (lane_numbers() < n_rows - i))
        store_indices(rows, n_left, chosen_first(some, left))
        store_indices(spare, i - n_left, chosen_first(some, ~left))
        n_left += count_bits(left)
    for i in range(0, n_rows - n_left, LANES):
        store_indices(rows, n_left + i, load_indices(spare, i))
    store_indices(rows, n_rows, beyond)
    return n_left


@inlined
def midpoint(below: float, above: float) -> float:
    middle = 0.5 * below + 0.5 * above
    return middle if middle < above else below
