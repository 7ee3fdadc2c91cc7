import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import aorsf
from aorsf import plot
from aorsf._display.legends import legend

ODD = r"_a $\nope{$"
SHOWN = r"_a \$\nope{\$"


@pytest.fixture(scope="module")
def pair():
    options = {"n_tree": 30, "oobag_eval_every": 10, "tree_seeds": 1}
    sides = ("age + bili + sex", "age + bili + sex + albumin")
    return [aorsf.orsf(aorsf.pbc_orsf, f"Surv(time, status) ~ {one}", **options) for one in sides]


def other(fitter, **options):
    return fitter(aorsf.penguins, "body_mass_g ~ species + year", seed=1, **options)


DRAW = {
    "roc": plot.roc,
    "calibration": plot.calibration,
    "decision_curve": plot.decision_curve,
    "oob_history": plot.oob_history,
    "importance": plot.importance,
    "pd": lambda fit, **given: plot.pd(fit, "bili", **given),
    "pd of a factor": lambda fit, **given: plot.pd(fit, "sex", spread=True, **given),
    "ice": lambda fit, **given: plot.ice(fit, "bili", max_curves=20, **given),
    "survival_curves": lambda fit, **given: plot.survival_curves(fit, None, "sex", True, **given),
    "vs": lambda fit, **given: plot.vs(fit.orsf_vs(n_predictor_min=2), **given),
    "interactions": lambda fit, **given: plot.interactions(fit.orsf_vint(), **given),
    "gbm_perf": lambda _, **given: plot.gbm_perf(other(aorsf.gbm, cv_folds=2), **given),
    "var_imp_plot": lambda _, **given: plot.var_imp_plot(other(aorsf.random_forest), **given),
    "toc": lambda _, **given: plot.toc(
        other(aorsf.causal_forest, treatment="sex").rank_average_treatment_effect(), **given
    ),
}


def only_legend(ax):
    (box,) = filter(None, [ax.get_legend(), *ax.figure.legends])
    return box


def colors_under(box, label):
    pairs = zip(box.legend_handles, box.get_texts(), strict=True)
    own = [handle for handle, text in pairs if text.get_text().startswith(label)]
    return {to_hex(h.get_color() if hasattr(h, "get_color") else h.get_facecolor()) for h in own}


def hides_something(ax, box):
    """Compare the pixels under the legend with and without the marks."""
    figure = ax.figure
    figure.canvas.draw()
    figure.set_layout_engine("none")
    left, bottom, right, top = box.get_window_extent().extents.round().astype(int)
    box.set_visible(False)

    def pixels():
        figure.canvas.draw()
        return np.array(figure.canvas.buffer_rgba())[::-1][bottom:top, left:right]

    before = pixels()
    assert before.size
    for mark in (*ax.lines, *ax.collections, *ax.patches):
        mark.set_visible(False)
    return (before != pixels()).any()


@pytest.mark.parametrize("name", DRAW)
def test_a_second_call_gets_new_colours_and_a_legend_that_hides_nothing(name, pair):
    ax = DRAW[name](pair[0], label=ODD)
    assert DRAW[name](pair[1], label="second", ax=ax) is ax
    box = only_legend(ax)
    first, second = colors_under(box, SHOWN), colors_under(box, "second")
    assert first and second and not first & second
    assert not hides_something(ax, box)


def test_calls_without_labels_are_numbered_until_the_axes_are_cleared(pair, legend_of):
    ax = plot.oob_history(pair[0])
    assert ax.get_legend() is None
    plot.oob_history(pair[1], ax=ax)
    assert legend_of(ax) == ["Series 1", "Series 2"]
    ax.clear()
    plot.oob_history(pair[1], label="alone", ax=ax)
    assert legend_of(ax) == ["alone"]


def test_colours_outlast_the_palette_and_avoid_the_users_own(pair):
    _, ax = plt.subplots()
    ax.plot([10, 30], [0.8, 0.8], color="#0072B2")
    for _ in range(14):
        plot.oob_history(pair[0], ax=ax)
    assert len({to_hex(line.get_color()) for line in ax.lines}) == 15


def test_bars_are_matched_by_name_and_do_not_overlap():
    ax = plot.importance(pd.Series({"a": 3.0, "b": 2.0}))
    for values in ({"c": 9.0, "d": 8.0, "a": 1.0}, {"b": 5.0, "a": 4.0}):
        plot.importance(pd.Series(values), 1, ax=ax)
    names = [tick.get_text() for tick in ax.get_yticklabels()]
    bars = sorted(ax.patches, key=lambda bar: bar.get_y())
    found = [(names[round(bar.get_center()[1])], bar.get_width()) for bar in bars]
    assert found == [("a", 3), ("a", 1), ("a", 4), ("b", 2), ("b", 5), ("c", 9)]
    assert (np.diff([bar.get_y() for bar in bars]) >= bars[0].get_height()).all()


def test_levels_are_matched_by_name():
    ax = plot.pd(pd.DataFrame({"arm": ["b", "c"], "mean": [1.0, 2.0]}))
    plot.pd(pd.DataFrame({"arm": ["a", "c"], "mean": [3.0, 4.0]}), ax=ax)
    names = [tick.get_text() for tick in ax.get_xticklabels()]
    found = {y: names[round(x)] for line in ax.lines for x, y in line.get_xydata()}
    assert found == {1: "b", 2: "c", 3: "a", 4: "c"}


def test_scores_go_under_those_already_drawn(pair):
    tables = [fit.evaluate(metrics="auc") for fit in pair]
    ax = plot.scores(tables[0], label=ODD)
    plot.scores(tables[1], label="second", ax=ax)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [SHOWN, "second"]
    dots = ax.collections[1::2]
    assert [one.get_offsets().tolist() for one in dots] == [
        [[table.value[0], k]] for k, table in enumerate(tables)
    ]
    assert (dots[0].get_facecolor() != dots[1].get_facecolor()).any()


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_legend_with_no_room_goes_under_the_axes_and_stays_on_the_page(layout):
    figure, ax = plt.subplots(layout=layout)
    ax.set_xlabel("x")
    lines = ax.plot([0, 1], [np.arange(40), np.arange(40)])
    box = legend(ax, [(line, "curve") for line in lines[:4]])
    figure.canvas.draw()
    extent = box.get_window_extent()
    assert 0 <= extent.y0 < extent.y1 <= ax.xaxis.label.get_window_extent().y0


def test_pairs_are_drawn_by_their_score(pair):
    table = pair[1].orsf_vint()
    ax = plot.interactions(table[::-1], n=4)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == table["interaction"][:4].tolist()
    assert ax.lines[0].get_xdata().tolist() == table["score"][:4].tolist()
    with pytest.raises(ValueError, match="score"):
        plot.interactions(table, "cpe")
