import numpy as np
import pandas as pd
import pytest

from aorsf.datasets import load


@pytest.fixture
def pbc():
    return load("pbc_orsf")


@pytest.fixture
def small():
    return pd.DataFrame(
        {
            "y": [0.5, 1.5, 4.0, 2.5, 3.0, 9.0],
            "a": [1.0, 2.0, 4.0, 7.0, 11.0, 2.0],
            "b": [3.0, 1.0, 2.0, 1.0, 3.0, 3.0],
            "g": ["v", "u", "w", "u", "v", "u"],
        }
    )


@pytest.fixture
def assert_same():
    """Check that two trainings would give the same fit."""

    def check(first, second):
        np.testing.assert_array_equal(first.x, second.x)
        np.testing.assert_array_equal(first.weights, second.weights)
        assert [c.name for c in first.design.columns] == [c.name for c in second.design.columns]
        assert [v[:4] for v in first.design.variables] == [v[:4] for v in second.design.variables]
        assert first.outcome.tree_type == second.outcome.tree_type
        for field in set(vars(first.outcome)) - {"name"}:
            assert np.array_equal(getattr(first.outcome, field), getattr(second.outcome, field))

    return check
