import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import combine, orsf, orsf_control, orsf_tune
from tests.models.oblique.test_study_designs import (
    COMPETING,
    changing_covariate,
    delayed_entry,
    two_causes,
)
from tests.support import DATA, FORMULAS, TASKS, fit_task, oob_stat, same_trees, simulate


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


@pytest.mark.parametrize("choice", [{}, {"control": orsf_control("survival")}])
def test_the_default_grid_has_the_fits_settings_and_keeps_its_choices(choice):
    table = fit_task("survival", leaf_min_obs=7, **choice).orsf_tune().tuning.table
    assert (table.leaf_min_obs == 7).sum() == 1
    assert table.control.nunique() == (1 if "control" in choice else 2)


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


@pytest.mark.parametrize("tree_type", FORMULAS)
def test_out_of_bag_figures_stay_at_chance_on_noise(tree_type):
    figures = []
    for seed in range(12):
        data = simulate(tree_type, 300, 8, seed, lambda x: 0)
        figures.append(
            oob_stat(
                orsf(
                    data, FORMULAS[tree_type], n_tree=100, tree_seeds=seed, no_fit=True
                ).orsf_tune()
            )
        )
    chance = 0 if tree_type == "regression" else 0.5
    assert chance - 0.05 < np.mean(figures) < chance + 0.03  # Leaving a row out counts against it.


@pytest.mark.parametrize("tree_type", ["classification", "regression"])
def test_recalibration_helps_new_rows_and_reaches_every_verb(tree_type, tmp_path):
    train, test = (
        simulate(tree_type, n, 30, n, lambda x: 0.5 * x[:, :12].sum(axis=1)) for n in (400, 3000)
    )
    control = orsf_control(tree_type, "net", net_mix=0)
    tuned = orsf(train, "y ~ .", control=control, n_tree=100, tree_seeds=1).orsf_tune()
    plain, metric = tuned.orsf_update(mtry=tuned.mtry), tuned.tuning.metric
    assert (
        same_trees(plain, tuned)
        and "Recalibrated" in repr(tuned)
        and "Recalibrated" not in repr(plain)
    )
    assert (
        tuned.evaluate(test, metrics=metric).value[0]
        < 0.99 * plain.evaluate(test, metrics=metric).value[0]
    )
    assert_allclose(tuned.pred_oobag, tuned.predict(oobag=True))
    at_zero = tuned.predict(test.assign(x0=0.0))
    assert_allclose(tuned.orsf_pd_new({"x0": [0.0]}, test)["mean"], np.ravel(at_zero.mean()))
    tuned.save(tmp_path / "fit", data=False)
    assert aorsf.load(tmp_path / "fit").predict(test).equals(tuned.predict(test))
    assert "Recalibrated" in repr(combine(tuned, tuned.orsf_update(tree_seeds=2)))


def test_recalibrated_predictions_stay_possible():
    data = aorsf.penguins
    shares = (
        orsf(data[data.species != "Gentoo"], "species ~ .", n_tree=30, tree_seeds=1)
        .orsf_tune()
        .predict(data)
    )
    assert_allclose(shares.sum(axis=1), 1)
    assert (shares["Gentoo"] == 0).all()
    data = simulate("regression", 300).assign(y=lambda frame: frame.y.clip(0))
    assert orsf(data, "y ~ .", n_tree=30, tree_seeds=1).orsf_tune().predict(data).min() >= 0


def test_survival_keeps_its_first_candidate_unless_another_is_clearly_better():
    for seed in range(4):
        table = fit_task("survival", tree_seeds=seed).orsf_tune().tuning.table
        [first] = table.query("mtry == 8 and leaf_min_obs == 8").index
        assert (first == 0) == (table.score.max() - table.score[first] <= 0.12 / 111**0.5)


def test_forests_from_different_rows_do_not_inherit_the_first_ones_calibration():
    data = aorsf.penguins
    formula = "species ~ bill_length_mm + flipper_length_mm"
    tuned = orsf(data[data.species != "Gentoo"], formula, n_tree=20, tree_seeds=1).orsf_tune()
    second = tuned.orsf_update(data=data, tree_seeds=2)
    joined, plain = combine(tuned, second), tuned.orsf_update(mtry=tuned.mtry)
    assert_allclose(joined.predict(data), (plain.predict(data) + second.predict(data)) / 2)
    assert not joined.tuning.recalibrates


@pytest.mark.filterwarnings("ignore:No tree has a split", "error::RuntimeWarning")
def test_trees_without_a_split_combine_unless_they_repeat():
    first = fit_task("survival", split_min_stat=1e6)
    combine(first, first.orsf_update(tree_seeds=77))
    with pytest.raises(ValueError, match="share a seed"):
        combine(first, first)
    data = simulate("regression", 60)
    halves = [data[:30], data[30:]]
    combine(*(orsf(one, "y ~ .", n_tree=5, split_min_obs=99, tree_seeds=1) for one in halves))


def test_an_older_file_is_searched_as_it_will_be_refitted():
    old = aorsf.load(DATA / "format-1" / "oblique_survival.aorsf")
    tuned = old.orsf_tune()
    assert tuned.tuning.table.equals(old.orsf_update().orsf_tune().tuning.table)
    assert tuned.tuning.table.mtry[0] == tuned.mtry


def test_a_fraction_that_the_bootstrap_ignored_does_not_stop_the_search():
    tuned = orsf(aorsf.penguins, "sex ~ .", n_tree=20, sample_fraction=1).orsf_tune()
    assert tuned.eval_oobag is not None


def test_what_was_tuned_for_one_rule_or_outcome_is_not_kept_for_another():
    tuned = fit_task("survival").orsf_tune()
    usual = fit_task("survival", split_rule="cstat").settings.split_min_stat
    assert tuned.orsf_update(split_rule="cstat").settings.split_min_stat == usual
    assert same_trees(tuned.orsf_update(split_rule="logrank"), tuned)
    assert tuned.orsf_update("~ . - age").tuning is tuned.tuning
    assert tuned.orsf_update("Surv(time, 1 - status) ~ .").tuning is None
