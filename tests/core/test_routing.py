import numpy as np
import pytest

from aorsf._core.jit import Floats, Ints, Struct, Table, kernel
from aorsf._core.scratch import floats, ints
from aorsf._core.tree.routing import ASIDE, divide, look_up_levels


class Run(Struct):
    rows: Ints
    n_rows: int
    projection: Floats
    spare: Ints


@kernel
def part_at_zero(run: Run) -> float:
    return divide(run.rows, run.n_rows, run.projection, 0.0, run.spare, ASIDE)[0]


@pytest.mark.parametrize("share_left", [0, 0.1, 0.5, 0.9, 1])
def test_dividing_is_stable_and_leaves_the_next_run_alone(share_left):
    generator = np.random.default_rng(1)
    for n_rows in range(50):
        rows, projection = generator.permutation(70).astype(np.int32), floats(70)
        goes_left = generator.random(70) < share_left
        on_each_side = generator.choice([-1, 0], 70), generator.choice([1, np.nan], 70)
        projection[:70] = np.where(goes_left, *on_each_side)
        own, left = rows[:n_rows], goes_left[:n_rows]
        expected = [
            *own[left],
            *own[projection[:n_rows] > 0],
            *own[np.isnan(projection[:n_rows])],
            *rows[n_rows:],
        ]
        run = Run(rows=rows, n_rows=n_rows, projection=projection, spare=ints(70))
        assert part_at_zero(run) == left.sum()
        assert run.rows.tolist() == expected


class FactorSplit(Struct):
    x: Table
    rows: Ints
    keys: Ints
    values: Floats
    count: int
    out: Floats


@kernel
def look_up_all(split: FactorSplit) -> None:
    look_up_levels(split.x, split.rows, 13, 0, split.keys, split.values, split.count, split.out)


def test_every_level_is_found_whichever_others_are_absent():
    x, rows = np.array([*range(12), np.nan])[:, None], np.arange(13)
    for subset in range(1, 2**10):
        listed = [level for level in range(10) if subset >> level & 1]
        keys, values = [0, *listed], [-1.0, *listed]
        split = FactorSplit(
            x=x, rows=rows, keys=keys, values=values, count=len(keys), out=np.zeros(13)
        )
        look_up_all(split)
        expected = [level if level in listed else -1 for level in range(12)]
        np.testing.assert_array_equal(split.out, [*expected, np.nan])
