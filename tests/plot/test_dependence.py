import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import aorsf
from aorsf import plot

BILI = {"bili": [1, 2, 4]}


@pytest.mark.parametrize("labels", [("lwr", "medn", "upr"), ("low", "mid", "high")])
def test_one_variable_has_a_line_and_the_spread(fits, labels, legend_of):
    table = fits["survival"].orsf_pd_oob(BILI, prob_labels=labels)
    assert not plot.pd(table).collections
    ax = plot.pd(table, spread=True)
    assert np.array_equal(ax.lines[0].get_xydata(), table[["bili", "mean"]])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*table[labels[0]], *table[labels[2]]}
    assert legend_of(ax) == ["Mean", f"Spread over rows\n({labels[0]} to {labels[2]})"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("bili", "Predicted risk")


def test_a_factor_has_points_in_level_order(legend_of):
    arm = pd.Categorical(["a", "z", "a", "z"], ["z", "a"])
    site = pd.Categorical(["_x", "_x", r"$\no$", r"$\no$"], ["_x", r"$\no$"])
    ax = plot.pd(pd.DataFrame({"arm": arm, "site": site, "mean": [1.0, 2, 3, 4]}))
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["z", "a"]
    assert [line.get_ydata().tolist() for line in ax.lines] == [[2, 1], [4, 3]]
    assert ax.lines[0].get_linestyle() == "None"
    assert legend_of(ax) == ["_x", r"\$\no\$"]


def test_many_horizons_go_on_the_x_axis_and_few_in_colour(fits, legend_of):
    times = list(range(200, 2001, 200))
    table = fits["survival"].orsf_pd_oob({"sex": ["m", "f"]}, pred_horizon=times)
    ax = plot.pd(table)
    for line, sex in zip(ax.lines, legend_of(ax), strict=True):
        assert np.array_equal(line.get_xydata(), table[table.sex == sex][["pred_horizon", "mean"]])
    ax = plot.pd(fits["survival"].orsf_pd_oob(BILI, pred_horizon=[500, 1000]))
    assert (ax.get_xlabel(), legend_of(ax)) == ("bili", ["500", "1000"])


def test_classes_are_told_apart_without_attrs(fits, legend_of):
    table = fits["multiclass"].orsf_pd_oob({"bill_length_mm": [40, 45, 50]})
    table.attrs.clear()
    ax = plot.pd(table)
    assert legend_of(ax) == ["Adelie", "Chinstrap", "Gentoo"]
    assert ax.lines[2].get_ydata().tolist() == table[table["class"] == "Gentoo"]["mean"].tolist()
    assert ax.get_ylabel() == "Predicted probability"


def test_a_third_variable_makes_panels(fits):
    table = fits["survival"].orsf_pd_oob(aorsf.pred_spec_auto("bili", "edema", "sex"))
    panels = plot.pd(table)
    for ax, (sex, rows) in zip(panels, table.groupby("sex", observed=True), strict=True):
        assert ax.get_title().startswith(f"sex = {sex}")
        assert {y for line in ax.lines for y in line.get_ydata()} == set(rows["mean"])
    with pytest.raises(ValueError, match="2 panels"):
        plot.pd(table, ax=plt.subplots()[1])


def test_separate_variables_get_a_panel_each(fits):
    table = fits["survival"].orsf_pd_oob({**BILI, "sex": ["m", "f"]}, expand_grid=False)
    panels = plot.pd(table)
    assert [ax.get_xlabel() for ax in panels] == ["bili", "sex"]
    assert [y for ax in panels for y in ax.lines[0].get_ydata()] == table["mean"].tolist()


@pytest.mark.parametrize("center", [False, True])
def test_ice_keeps_rows_with_one_label_apart(fits, center):
    fit, rows = fits["survival"], aorsf.pbc_orsf.head(4).set_axis(["a", "a", "b", "b"])
    curves = np.hstack([fit.predict(rows.assign(bili=value)) for value in BILI["bili"]])
    curves = curves - center * curves[:, :1]
    ax = plot.ice(fit.orsf_ice_new(BILI, rows), center=center)
    assert np.allclose(np.array(ax.collections[0].get_segments())[:, :, 1], curves)
    assert np.allclose(ax.lines[0].get_ydata(), curves.mean(axis=0))


def test_thinned_ice_keeps_the_mean_of_all_rows(fits, legend_of):
    fit = fits["survival"]
    ax = plot.ice(fit.orsf_ice_oob(BILI), max_curves=10)
    assert len(ax.collections[0].get_segments()) == 10
    assert np.allclose(ax.lines[0].get_ydata(), fit.orsf_pd_oob(BILI)["mean"])
    assert legend_of(ax) == ["Mean", "10 of 276 rows"]
