import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from aorsf import gbm, plot, rpart
from tests.support import fit_task, task


def test_importing_the_package_loads_no_plotting_library():
    code = "import sys, aorsf; print({'matplotlib', 'lifelines'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_importance_has_the_largest_on_top(fits):
    fit, (_, given) = fits["survival"], plt.subplots()
    assert plot.importance(fit, 5, ax=given) is given
    assert [bar.get_width() for bar in given.patches] == fit.importance.head(5).tolist()
    assert [tick.get_text() for tick in given.get_yticklabels()] == list(fit.importance.index[:5])
    assert given.yaxis_inverted()
    assert given.get_ylabel() == "Variable (top 5 of 17)"


def test_names_are_not_mathtext():
    ax = plot.importance(pd.Series({r"$\nope{$": 1.0}, name="negate"))
    assert ax.get_yticklabels()[0].get_text() == r"\$\nope{\$"
    assert ax.get_xlabel() == "Negation importance"


@pytest.mark.parametrize(
    ("validated", "best", "label"),
    [
        ([0.6, 0.7, 0.7], [2, 0.7], "Best: 2 predictors"),
        (np.nan, [1, 0.9], "Best out-of-bag: 1 predictor"),
    ],
)
def test_selection_marks_the_best_validated_point(validated, best, label, legend_of):
    path = {"n_predictors": [1, 2, 3], "stat_value": [0.9, 0.8, 0.7], "stat_value_cv": validated}
    ax = plot.vs(pd.DataFrame(path))
    assert ax.lines[-1].get_xydata().tolist() == [best]
    assert legend_of(ax)[-2:] == ["Out-of-bag (optimistic)", label]


def test_history_has_a_line_for_each_horizon(legend_of):
    fit = fit_task("survival", oobag_eval_every=10, oobag_pred_horizon=[500, 1000])
    ax = plot.oob_history(fit)
    assert ax.lines[0].get_xdata().tolist() == [10, 20, 25]
    assert np.array_equal([line.get_ydata() for line in ax.lines], fit.eval_oobag.stat_values.T)
    assert legend_of(ax) == ["500", "1000"]


def test_errors_name_the_remedy(fits):
    with pytest.raises(ValueError, match="oobag_eval_every"):
        plot.oob_history(fits["binary"])
    with pytest.raises(ValueError, match="holds no importance"):
        plot.importance(fit_task("binary", importance="none"))
    with pytest.raises(TypeError, match="orsf_vs"):
        plot.vs(fits["binary"])


def test_boosting_and_a_single_tree_show_their_own_importance():
    boosted, single = gbm(*task("regression"), seed=1), rpart(*task("regression"), seed=1)
    for fit, values in ((boosted, boosted.summary().rel_inf), (single, single.variable_importance)):
        assert [bar.get_width() for bar in plot.importance(fit).patches] == values.tolist()
    with pytest.raises(ValueError, match="needs a forest"):
        plot.oob_history(boosted)
