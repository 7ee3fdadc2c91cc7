"""Find the columns that a model's splits read."""

import numpy as np

from aorsf._core.jit import Bytes, Struct, kernel
from aorsf._core.tree.trees import Trees, column_at, count_trees, next_term


class Usage(Struct):
    trees: Trees
    n_trees: int
    is_used: Bytes


@kernel
def mark_used(usage: Usage) -> None:
    trees = usage.trees
    for tree in range(usage.n_trees):
        for at in range(trees.first_node[tree], trees.first_node[tree + 1]):
            entry = trees.first_entry[tree] + trees.start[at]
            stop = entry + trees.count[at] * (trees.child[at] != 0)
            while entry < stop:
                usage.is_used[column_at(trees, entry)] = 1
                entry = next_term(trees, at, entry)


def used_columns(trees: Trees, n_columns: int) -> np.ndarray:
    usage = Usage(trees=trees, n_trees=count_trees(trees), is_used=np.zeros(n_columns, np.uint8))
    mark_used(usage)
    return usage.is_used > 0
