import pytest

import aorsf
from aorsf import plot

FORMULA = "Surv(time, status) ~ age + bili + sex"
SHOWN = r"Bilirubin, \$\nope{\$"


def fit_with(**attrs):
    data = aorsf.pbc_orsf.copy()
    data.attrs = attrs
    return aorsf.orsf(data, FORMULA, n_tree=20, tree_seeds=1)


@pytest.fixture(scope="module")
def fit():
    return fit_with(labels={"bili": r"Bilirubin, $\nope{$", "sex": "Sex", "chol": "Unused"})


@pytest.mark.parametrize(
    "draw",
    [
        plot.importance,
        lambda fit: plot.importance(fit.orsf_vi_negate()),
        lambda fit: plot.importance(fit.orsf_vi_permute(metric="auc")),
        lambda fit: plot.importance(fit.orsf_vi_drop("bili")),
        lambda fit: plot.interactions(fit.orsf_vint()),
        lambda fit: plot.beeswarm(fit.shapley(aorsf.pbc_orsf[:3])),
        lambda fit: plot.waterfall(fit.shapley(aorsf.pbc_orsf[:1])),
    ],
)
def test_rows_show_the_label(fit, draw):
    assert any(SHOWN in tick.get_text() for tick in draw(fit).get_yticklabels())


def test_axes_and_legends_show_the_label_and_tables_the_name(fit):
    table = fit.orsf_pd_oob({"bili": [1, 2], "sex": ["m", "f"]})
    ax = plot.pd(table)
    assert "bili" in table
    assert (ax.get_xlabel(), ax.figure.legends[0].get_title().get_text()) == (SHOWN, "Sex")
    ax = plot.decision_surface(fit, "bili", "age", resolution=5)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (SHOWN, "age")


def test_labels_outlast_an_update_and_a_file_which_holds_only_those_used(fit, tmp_path):
    fit.orsf_update(formula=". ~ . - age").save(path := tmp_path / "fit.aorsf")
    assert plot.ice(aorsf.load(path), "bili").get_xlabel() == SHOWN
    assert b"Unused" not in path.read_bytes()


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({"column_names_to_labels": {"bili": "From SPSS", "age": None}}, "From SPSS"),
        ({"labels": ["bili"]}, "bili"),
        ({"labels": {"bili": {1: "low"}}}, "bili"),
    ],
)
def test_only_text_counts_as_a_label(attrs, expected):
    assert plot.pd(fit_with(**attrs), "bili").get_xlabel() == expected
