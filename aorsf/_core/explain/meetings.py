"""Count the trees in which each pair of rows shares a leaf."""

from aorsf._core.jit import Floats, Struct, kernel, rest
from aorsf._core.tree.traverse import N_ROWS, START, Walk, route, select_rows


class Neighbours(Struct):
    walk: Walk
    first_tree: int
    stop_tree: int
    n_rows: int
    counts: Floats  # Rows x rows.


@kernel
def count_meetings(job: Neighbours) -> None:
    walk = job.walk
    for tree in range(job.first_tree, job.stop_tree):
        for reached in range(route(walk, tree, 0, select_rows(walk, tree, 0, job.n_rows))):
            rows, count = rest(walk.rows, walk.leaves[reached, START]), walk.leaves[reached, N_ROWS]
            for i in range(count):
                met = rest(job.counts, (rows[i], 0))
                for j in range(count):
                    met[rows[j]] += 1.0
