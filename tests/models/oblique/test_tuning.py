import numpy as np
import pandas as pd
import pytest

from aorsf import combine, orsf, orsf_control, orsf_tune
from tests.models.oblique.test_study_designs import (
    COMPETING,
    changing_covariate,
    delayed_entry,
    two_causes,
)
from tests.support import TASKS, fit_task, same_trees


@pytest.mark.parametrize("name", TASKS)
def test_the_best_of_the_real_out_of_bag_scores_is_refitted(name):
    fit = fit_task(name, weights=np.linspace(1, 2, 276 if name == "survival" else 333))
    tuned = orsf_tune(fit, {"mtry": [1, 3], "leaf_min_obs": [100, 5]})
    table, metric = tuned.tuning.table, tuned.tuning.metric
    refits = [fit.orsf_update(**row) for row in table.drop(columns="score").to_dict("records")]
    assert np.allclose(table.score, [one.evaluate(metrics=metric).value[0] for one in refits])
    assert table.score[0] == (table.score.max() if name == "survival" else table.score.min())
    assert all(np.array_equal(one.in_bag, fit.in_bag) for one in refits)
    assert same_trees(tuned, refits[0])
    assert fit.tuning is None


def test_the_printout_warns_while_the_same_rows_chose_the_settings():
    tuned = fit_task("survival", no_fit=True).orsf_tune(pd.DataFrame({"mtry": [2, 4]}), n_tree=10)
    assert tuned.n_tree == 25
    assert "optimistic" in repr(tuned)
    assert "optimistic" in tuned._repr_html_()
    other = tuned.orsf_update(tree_seeds=2)
    assert "optimistic" in repr(other)
    assert "optimistic" in repr(combine(tuned, other))
    assert "optimistic" not in repr(tuned.orsf_update(mtry=3))


@pytest.mark.parametrize(
    "choice", [{}, {"importance": "anova"}, {"control": orsf_control("survival")}]
)
def test_the_default_grid_has_the_fits_settings_and_keeps_its_choices(choice):
    table = fit_task("survival", leaf_min_obs=7, **choice).orsf_tune().tuning.table
    assert (table.leaf_min_obs == 7).sum() == 1
    assert table.control.nunique() == (1 if choice else 2)


@pytest.mark.parametrize("design", ["entry", "causes", "paths"])
def test_study_designs(design):
    data, formula, groups = {
        "entry": (delayed_entry(400)[0], "Surv(start, stop, event) ~ .", None),
        "causes": (two_causes(300)[0], COMPETING, None),
        "paths": (changing_covariate(100)[1], "Surv(start, stop, event) ~ .", "id"),
    }[design]
    tuned = orsf(data, formula, groups=groups, n_tree=30, tree_seeds=1).orsf_tune()
    assert tuned.tuning.metric == ("harrell_c" if groups else "integrated_ipa")
    score = tuned.evaluate(metrics=tuned.tuning.metric).value[0]
    assert tuned.tuning.table.score[0] == pytest.approx(score)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"grid": {"mtyr": [1]}}, "Did you mean 'mtry'"),
        ({}, {"grid": {"mtry": []}}, "empty"),
        ({}, {"grid": {"mtry": [0]}}, "at least 1"),
        ({}, {"grid": {"control": orsf_control("regression")}}, "for survival"),
        ({}, {"metric": "rmse"}, "for survival"),
        ({"oobag_pred_horizon": 1}, {"metric": "auc"}, "do not determine"),
        ({"attach_data": False}, {}, "attach_data"),
        ({"sample_with_replacement": False, "sample_fraction": 1}, {}, "out-of-bag rows"),
    ],
)
def test_errors_name_the_cause(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        orsf_tune(fit_task("survival", **settings), **arguments)
