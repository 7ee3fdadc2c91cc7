"""The one tree format, and the rule by which a split sends rows left or right."""

import numpy as np

from aorsf._core.jit import (
    LANES,
    Floats,
    Ints,
    Longs,
    Struct,
    inlined,
    multiply_add,
    rest,
    splat,
    store,
    take_rows,
)

NODE_FIELDS = ("child", "start", "count", "cut", "size")
ENTRY_FIELDS = ("key", "value")


class Trees(Struct):
    """Trees laid end to end in flat arrays.

    Each node owns a run of (key, value) entries:

    ==============  ========================  ==============================
    node            key                       value
    ==============  ========================  ==============================
    split           column                    coefficient, in its own units
    survival leaf   index of an event time    hazard: events / at risk
    class leaf      class                     share
    numeric leaf    0                         mean
    ==============  ========================  ==============================

    A row goes left when its projection on a split's entries is at most the cut. `child` and
    `start` count from their own tree's first node and entry, so trees join by concatenation.
    """

    first_node: Longs  # For each tree, and one more for the end.
    first_entry: Longs
    child: Ints  # The left child, followed by the right one; 0 in a leaf.
    start: Ints
    count: Ints
    cut: Floats
    size: Floats  # In-bag weight.
    key: Ints
    value: Floats


def count_trees(trees: Trees) -> int:
    return len(trees.first_node) - 1


def count_leaves(trees: Trees) -> int:
    return int(np.count_nonzero(trees.child == 0))


def largest_tree(trees: Trees) -> int:
    """Count the nodes of the tree that has most."""
    return int(np.diff(trees.first_node).max())


@inlined
def project(
    x: Floats, rows: Ints, n_rows: int, columns: Ints, coefs: Floats, n_terms: int, out: Floats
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
def partition(rows: Ints, n_rows: int, projection: Floats, cut: float, spare: Ints) -> int:
    """Move the rows that go left to the front, in order and without a branch; count them."""
    n_left = 0
    for i in range(n_rows):
        row = rows[i]
        rows[n_left] = row
        spare[i - n_left] = row
        n_left += projection[i] <= cut
    for i in range(n_rows - n_left):
        rows[n_left + i] = spare[i]
    return n_left
