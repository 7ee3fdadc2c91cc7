import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aorsf._design import Style, prepare

NEW = pd.DataFrame({"g": ["t", "u", "uv", "w", "z"], "a": 2.0})


@pytest.fixture
def declared(small):
    return small.astype({"g": pd.CategoricalDtype(["t", "u", "uv", "v", "w", "z"])})


@pytest.mark.parametrize("term", ["g", "factor(g)", "as.factor(g)"])
def test_dummies_take_their_training_frequencies(declared, term):
    design = prepare(declared, f"y ~ a + {term}:a", weights=[1, 1, 5, 1, 1, 1]).design
    neutral, new = [1, 0.2, 0.5], NEW.assign(a=1)
    assert_allclose(design.encode(new).x, [neutral, [1, 0, 0], neutral, [1, 0, 1], neutral])
    assert_allclose(design.encode(new[:1]).x, [neutral])
    two_levels = prepare(declared[declared.g != "w"], f"y ~ {term}").design
    assert_allclose(two_levels.encode(NEW).x[:, 0], [0.4, 0, 0.4, 0.4, 0.4])


def test_a_whole_factor_gets_the_code_past_its_levels_beside_neutral_dummies(declared):
    design = prepare(declared, "y ~ g * a", style=Style(is_linear=False)).design
    x = design.encode(NEW).x
    assert x[:, 0].tolist() == [3, 0, 3, 2, 3]
    assert_allclose(x[:2, 2:], [[2 * 2 / 6, 2 * 1 / 6], [0, 0]])


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("g", [0.5, 1, 1.5, 3, 3.5]),
        ("ordered(g)", [0.5, 1, 1.5, 3, 3.5]),
        ("ordered(g, c('z', 'w', 't', 'v', 'u', 'uv'))", [1.5, 3, 3.5, 1, 0.5]),
        ("as.numeric(g)", [1, 2, 3, 5, 6]),
        ("I(g > 'u')", [0, 0, 1, 1, 1]),
    ],
)
def test_an_ordered_level_lies_between_its_neighbours(declared, term, expected):
    design = prepare(declared.assign(g=declared.g.cat.as_ordered()), f"y ~ {term}").design
    assert design.encode(NEW).x.ravel().tolist() == expected
    assert [design.encode(NEW[k : k + 1]).x.item() for k in range(5)] == expected


def test_gaps_beside_an_unused_level(declared):
    design, new = prepare(declared, "y ~ g * a").design, {"g": ["z", None], "a": [1, 1]}
    unused = [3, 1, 2 / 6, 1 / 6]
    assert_allclose(design.encode(new, "impute_meanmode").x, [unused, [0, 1, 0, 0]])
    assert_allclose(design.encode(new, "route").x, [unused, [np.nan, 1, np.nan, np.nan]])


def test_only_the_training_data_can_declare_a_level(declared):
    design = prepare(declared, "y ~ g").design
    with pytest.raises(ValueError, match="not seen in training: 'q'"):
        design.encode({"g": pd.Categorical(["z", "q"])})
    with pytest.raises(ValueError, match="not seen in training: 'z'"):
        design.conform_column("g", pd.Series(["z"]))
