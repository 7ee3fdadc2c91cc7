import threading

import numpy as np
import pytest

import aorsf
from aorsf import orsf
from tests.support import FORMULAS, fit_task, oob_stat, simulate


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_the_path_ends_at_the_true_variables(tree_type):
    fit = orsf(simulate(tree_type, 400, 8), FORMULAS[tree_type], n_tree=100, tree_seeds=1)
    path = fit.orsf_vs(n_predictor_min=1)
    assert path["n_predictors"].tolist() == list(range(1, 9))
    assert path.loc[1, "variables_included"] == ["x0", "x1"]
    assert path["stat_value_cv"].idxmax() > 0
    assert (path["stat_value_cv"] - path["stat_value"])[1:].abs().max() < 0.06
    assert path["stat_value"].iloc[-1] == oob_stat(fit)
    assert path["predictor_dropped"].iloc[-1] == fit.importance.index[-1]
    assert path.loc[1, "stat_value"] == oob_stat(fit.orsf_update("~ x0 + x1"))
    assert path.equals(fit.orsf_vs(n_predictor_min=1, n_thread=1))


def test_dropping_several_columns_at_a_time():
    path = fit_task("survival", importance="none").orsf_vs(n_predictor_drop=4, cv_folds=0)
    assert path["n_predictors"].tolist() == [3, 5, 9, 13, 17]
    assert path["stat_value_cv"].isna().all()
    kept, dropped = path["predictors_included"], path["predictor_dropped"]
    assert all(set(kept[k + 1]) - set(dropped[k + 1]) == set(kept[k]) for k in range(4))
    assert len(path["variables_included"].iloc[-1]) == 17


def test_only_cross_validation_sees_that_noise_is_noise():
    paths = [
        orsf(data, "y ~ .", n_tree=200, tree_seeds=1).orsf_vs(n_predictor_drop=5)
        for data in (simulate("classification", 150, 100, seed, lambda x: 0) for seed in range(4))
    ]
    assert np.mean([path["stat_value_cv"].mean() for path in paths]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([path["stat_value"].max() for path in paths]) > 0.68


@pytest.mark.parametrize("options", [{"cv_folds": 1}, {"n_predictor_min": 19}, {"cv_folds": 999}])
def test_bad_settings(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit_task("survival").orsf_vs(**options)


def test_kept_variables_stay_to_the_end():
    fit = orsf(simulate("regression", 300), "y ~ .", n_tree=50, tree_seeds=1)
    path = fit.orsf_vs(1, keep=["x3", "x4"], conf_level=0.95)
    assert path.variables_included[:2].tolist() == [["x3", "x4"], ["x0", "x3", "x4"]]
    assert path.conf_high[0] < path.conf_low[1] < path.stat_value_cv[1] < path.conf_high[1]


def test_a_users_function_is_called_on_one_thread():
    threads = set()

    def note_thread(y, weights, predicted):
        threads.add(threading.get_ident())
        return -np.mean((y - predicted) ** 2)

    data = aorsf.penguins
    fit = aorsf.orsf(data, "body_mass_g ~ .", n_tree=20, n_thread=2, oobag_fun=note_thread)
    fit.orsf_vs(n_predictor_min=5)
    assert threads == {threading.get_ident()}


def test_tuning_does_not_depend_on_the_threads():
    settings = {"n_tree": 60, "tree_seeds": 1}
    one, three = (
        aorsf.orsf(aorsf.penguins, "body_mass_g ~ .", n_thread=n, **settings).orsf_tune()
        for n in (1, 3)
    )
    assert one.tuning.table.equals(three.tuning.table)
    assert one.pred_oobag.equals(three.pred_oobag)
