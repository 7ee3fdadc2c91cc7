import numpy as np
import pytest

from aorsf._core.jit import Floats, Ints, Struct, kernel
from aorsf._core.scratch import floats, ints
from aorsf._core.trees import partition


class Run(Struct):
    rows: Ints
    n_rows: int
    projection: Floats
    spare: Ints


@kernel
def part_at_zero(run: Run) -> float:
    return partition(run.rows, run.n_rows, run.projection, 0.0, run.spare)


@pytest.mark.parametrize("share_left", [0, 0.1, 0.5, 0.9, 1])
def test_partition_is_stable_and_leaves_the_next_run_alone(share_left):
    generator = np.random.default_rng(1)
    for n_rows in range(50):
        rows, projection = generator.permutation(70).astype(np.int32), floats(70)
        goes_left = generator.random(70) < share_left
        on_each_side = generator.choice([-1, 0], 70), generator.choice([1, np.nan], 70)
        projection[:70] = np.where(goes_left, *on_each_side)
        own, left = rows[:n_rows], goes_left[:n_rows]
        expected = [*own[left], *own[~left], *rows[n_rows:]]
        run = Run(rows=rows, n_rows=n_rows, projection=projection, spare=ints(70))
        assert part_at_zero(run) == left.sum()
        assert run.rows.tolist() == expected
