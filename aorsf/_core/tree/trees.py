"""The one tree format."""

import numpy as np

from aorsf._core.jit import (
    Bytes,
    Floats,
    Ints,
    Longs,
    Struct,
    inlined,
)

NODE_FIELDS = ("child", "missing", "kind", "start", "count", "cut", "size", "gain")
ENTRY_FIELDS = ("key", "value")
LINEAR, BY_LEVEL, MIXED = range(3)


class Trees(Struct):
    """Trees laid end to end in flat arrays.

    Each node owns a run of (key, value) entries:

    ==============  ========================  ==============================
    node            key                       value
    ==============  ========================  ==============================
    LINEAR split    column                    coefficient, in its own units
    BY_LEVEL split  first, the column;        the projection of other levels;
                    then its levels, rising   their projections, -1 or 1
    MIXED split     as LINEAR; then, for each factor or column with gaps:
                    the column, inverted (~)  coefficient; 0 for a factor
                    how many levels follow    the term of a missing value
                    its levels, rising        their terms; other levels add 0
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


def tree_of_nodes(trees: Trees) -> np.ndarray:
    return np.repeat(np.arange(count_trees(trees), dtype=np.int32), np.diff(trees.first_node))


def first_entries(trees: Trees) -> np.ndarray:
    """Give each node's first entry among the whole forest's."""
    return trees.first_entry[:-1].repeat(np.diff(trees.first_node)) + trees.start


def runs(first: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the entries of some nodes, and where each node's begin in that list."""
    begins = np.cumsum(counts) - counts
    entries = np.repeat(first - begins, counts)
    return entries + np.arange(len(entries)), begins


def largest_tree(trees: Trees) -> int:
    """Count the nodes of the tree that has most."""
    return int(np.diff(trees.first_node).max())


@inlined
def column_at(trees: Trees, entry: int) -> int:
    return max(trees.key[entry], ~trees.key[entry])


@inlined
def next_term(trees: Trees, at: int, entry: int) -> int:
    """Step from one of a split's columns to the next, or past its entries."""
    if trees.kind[at] == BY_LEVEL:
        return entry + trees.count[at]
    return entry + 1 if trees.key[entry] >= 0 else entry + 2 + trees.key[entry + 1]


@inlined
def midpoint(below: float, above: float) -> float:
    middle = 0.5 * below + 0.5 * above
    return middle if middle < above else below
