import pytest

from aorsf.datasets import NAMES, load


def test_shapes_and_outcomes():
    shapes = [(276, 20), (333, 8), (333, 8), (333, 131), (418, 20), (1030, 9)]
    assert [load(name).shape for name in NAMES] == shapes
    assert load("pbc_raw").dropna().bili.tolist() == load("pbc_orsf").bili.tolist()
    assert load("pbc_orsf").status.sum() == 111
    assert load("ad_data").Class.value_counts(sort=False).to_dict() == {
        "Impaired": 91,
        "Control": 242,
    }
    assert load("penguins").equals(load("penguins_orsf"))


@pytest.mark.parametrize("name", NAMES[:4])
def test_columns_are_complete_numbers_or_factors(name):
    frame = load(name)
    assert frame.notna().all(axis=None)
    assert {str(dtype) for dtype in frame.dtypes} == {"int64", "float64", "category"}


def test_levels_and_exact_numbers():
    pbc = load("pbc_orsf")
    assert pbc.sex.cat.categories.tolist() == ["m", "f"]
    assert pbc.edema.cat.categories.tolist() == ["0", "0.5", "1"]
    assert (pbc.stage.cat.ordered, pbc.edema.cat.ordered) == (True, False)
    assert pbc.age[:2].tolist() == [58.7652292950034, 56.4462696783025]


def test_each_load_is_a_fresh_copy():
    first = load("pbc_orsf")
    first.loc[0, ["age", "sex"]] = [0.0, "m"]
    assert load("pbc_orsf").loc[0, ["age", "sex"]].tolist() == [58.7652292950034, "f"]


def test_unknown_name():
    with pytest.raises(ValueError, match="Did you mean 'penguins'"):
        load("penguin")
