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
    design = prepare(declared, f"y ~ {term}", weights=[1, 1, 5, 1, 1, 1]).design
    neutral = [0.2, 0.5]
    assert_allclose(design.encode(NEW).x, [neutral, [0, 0], neutral, [0, 1], neutral])
    assert_allclose(design.encode(NEW[:1]).x, [neutral])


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
    design, new = prepare(declared, "y ~ g").design, {"g": ["z", None]}
    assert_allclose(design.encode(new, "impute_meanmode").x, [[2 / 6, 1 / 6], [0, 0]])
    whole = prepare(declared, "y ~ g", style=Style(is_linear=False)).design
    assert_allclose(whole.encode(new, "route").x, [[3], [np.nan]])


def test_only_the_training_data_can_declare_a_level(declared):
    design = prepare(declared, "y ~ g").design
    with pytest.raises(ValueError, match="not seen in training: 'q'"):
        design.encode({"g": pd.Categorical(["z", "q"])})
    with pytest.raises(ValueError, match="not seen in training: 'z'"):
        design.conform_column("g", pd.Series(["z"]))
