"""The manual's table of verbs by model is true, and the verbs do their work."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aorsf
from aorsf._base.folds import refit_to
from aorsf._runtime.threads import Workers
from tests.models.test_every_model import FITTERS
from tests.support import same_trees, simulate

DATA = simulate("regression", 200, 4).assign(id=np.arange(200) // 2)
MODELS = FITTERS | {
    "causal_forest": lambda data, formula, **options: aorsf.causal_forest(
        data, formula, np.arange(len(data)) % 2, n_tree=30, w_hat=0.5, seed=1, **options
    )
}
CALLS = {
    "predict": lambda fit: fit.predict(DATA, conf_level=0.9),
    "summary": lambda fit: repr(fit.summary()),
    "evaluate": lambda fit: fit.evaluate(None if fit.has_fair_bags else DATA),
    "cross_validate": lambda fit: aorsf.cross_validate(fit, folds=2, repeats=1),
    "shapley": lambda fit: fit.shapley(DATA[:1], background=2),
    "orsf_vi_permute": lambda fit: fit.orsf_vi_permute(),
    "orsf_vi_drop": lambda fit: fit.orsf_vi_drop("x0"),
    "orsf_vi_negate": lambda fit: fit.orsf_vi_negate(),
    "orsf_vi_anova": lambda fit: fit.orsf_vi_anova(),
    "orsf_pd_inb": lambda fit: fit.orsf_pd_inb("x0"),
    "orsf_pd_oob": lambda fit: fit.orsf_pd_oob("x0"),
    "orsf_vint": lambda fit: fit.orsf_vint(),
    "orsf_summarize_uni": lambda fit: repr(fit.orsf_summarize_uni(1)),
    "orsf_update": lambda fit: fit.orsf_update("~ . - x3"),
    "orsf_tune": lambda fit: fit.orsf_tune(),
    "orsf_vs": lambda fit: aorsf.orsf_vs(fit),
    "grow": lambda fit: fit.grow(2),
    "proximity": lambda fit: fit.proximity(),
}


def read_table():
    text = (Path(__file__).parents[2] / "docs" / "verbs.md").read_text(encoding="utf-8")
    header, _, *rows = (line.split("|")[1:-1] for line in text.splitlines() if line.startswith("|"))
    models = [cell.strip(" `") for cell in header[1:]]
    return {
        (re.search(r"`([\w=]+)`", row[0])[1], model): cell.strip() == "yes"
        for row in rows
        for model, cell in zip(models, row[1:], strict=True)
    }


def test_the_table_lists_every_model_and_verb():
    assert set(read_table()) == {(verb, model) for verb in [*CALLS, "groups="] for model in MODELS}


@pytest.mark.parametrize(("verb", "model"), read_table())
def test_the_table_is_true(verb, model):
    def call():
        if verb == "groups=":
            assert MODELS[model](DATA, "y ~ .", groups="id").response.n_subjects == 100
        else:
            assert CALLS[verb](MODELS[model](DATA, "y ~ . - id")) is not None

    if read_table()[verb, model]:
        call()
    else:
        with pytest.raises((TypeError, ValueError)):
            call()


UPDATES = {
    "orsf": {"mtry": 0.5},
    "random_forest": {"nodesize": 9},
    "rpart": {"cp": 0.05},
    "gbm": {"shrinkage": 0.3},
}


@pytest.mark.parametrize("name", UPDATES)
def test_an_update_is_a_fresh_fit(name, tmp_path):
    wide, fit = simulate("regression", 200, 12), FITTERS[name]
    fit(wide, "y ~ .").save(tmp_path / "fit")
    updated = aorsf.load(tmp_path / "fit").orsf_update("~ . - x0 - x3 - x4 - x5", **UPDATES[name])
    assert same_trees(updated, fit(wide, "y ~ . - x0 - x3 - x4 - x5", **UPDATES[name]))
    assert same_trees(fit(wide, "y ~ .").orsf_update(data=wide[:99]), fit(wide[:99], "y ~ ."))


def test_an_update_keeps_strata_and_rough_fixes():
    data = DATA.assign(x0=DATA.x0.mask(DATA.index % 4 == 0))
    options = {"strata": data.x1 > 0, "sampsize": [20, 50], "na_action": aorsf.na_roughfix}
    fit = FITTERS["random_forest"](data, "y ~ . - id", **options)
    updated = fit.orsf_update("~ . - x3")
    assert same_trees(updated, FITTERS["random_forest"](data, "y ~ . - id - x3", **options))
    assert updated.response.n_imputed == 50
    with pytest.raises(ValueError, match="pass strata="):
        fit.orsf_update(data=data[:150])


GRIDS = {
    "random_forest": {"nodesize": [150, 5]},
    "rpart": {"cp": [0.3, 0.01]},
    "gbm": {"shrinkage": [0.001, 0.1]},
}


@pytest.mark.parametrize("name", GRIDS)
def test_tuning_finds_the_better_setting_also_inside_a_fold(name, tmp_path):
    [(setting, (worse, better))] = GRIDS[name].items()
    FITTERS[name](DATA, "y ~ . - id", **{setting: worse}).orsf_tune(GRIDS[name]).save(
        tmp_path / "fit"
    )
    tuned = aorsf.load(tmp_path / "fit")
    assert tuned.tuning.table[setting].tolist() == [better, worse]
    assert getattr(tuned, setting) == better
    again = refit_to(
        tuned.with_settings({setting: worse}), tuned.training, DATA.index < 180, Workers(1)
    )
    assert getattr(again, setting) == better


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_answers_what_rs_does(name):
    data = aorsf.penguins[["body_mass_g", "island", "year"]].assign(x=np.arange(333) % 7 / 2)
    fit = MODELS[name](
        data.assign(body_mass_g=data.body_mass_g + data.index / 999), "body_mass_g ~ ."
    )
    assert (fit.formula, fit.trained) == ("body_mass_g ~ .", True)
    pd.testing.assert_series_equal(fit.data.x, data.x)
    assert fit.predictors.levels["island"] == ["Biscoe", "Dream", "Torgersen"]
    assert fit.predictors.loc["year", ["min", "max"]].tolist() == [2007, 2009]


def test_a_specification_has_its_settings_and_can_select():
    spec = aorsf.orsf(DATA, "y ~ . - id", leaf_min_obs=7, mtry=0.7, n_tree=20, no_fit=True)
    assert (spec.trained, spec.leaf_min_obs, spec.mtry, spec.split_rule) == (
        False,
        7,
        3,
        "variance",
    )
    assert spec.orsf_vs(2).variables_included[0] == ["x0", "x1"]
    assert not spec.trained


@pytest.mark.parametrize("model", [aorsf.random_forest, aorsf.rpart])
def test_a_subset_outlasts_new_weights_and_data(model, tmp_path):
    data = aorsf.penguins.assign(w=2.0)
    fit = model(data, "body_mass_g ~ . - w", subset=data.sex == "male", seed=1)
    assert fit.orsf_update(data=data[::-1], weights="w").n_obs == 168
    assert fit.orsf_update(weights=None).n_obs == 168
    assert fit.orsf_update(subset=range(100)).n_obs == 100
    fit.save(tmp_path / "fit")
    with pytest.raises(ValueError, match="Pass subset="):
        aorsf.load(tmp_path / "fit").orsf_update(data=data, weights="w")


@pytest.mark.parametrize(("mtry", "expected"), [(None, 1), (2, 2), (0.9, 3)])
def test_an_update_reads_mtry_as_it_was_given(mtry, expected):
    fit = aorsf.random_forest(aorsf.penguins, "species ~ .", mtry=mtry, ntree=2)
    assert fit.orsf_update("~ sex + year + island").mtry == expected


def test_tuning_a_quantile_keeps_it_one(tmp_path):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(5300, 3)), columns=["a", "b", "y"]).eval("y = y + a")
    fit = aorsf.gbm(data[:300], "y ~ .", distribution={"name": "quantile", "alpha": 0.95}, seed=1)
    fit.orsf_tune({"n_trees": [100, 2000]}).save(tmp_path / "fit")
    tuned = aorsf.load(tmp_path / "fit")
    below = [
        (data.y < one.predict(data))[300:].mean() for one in (tuned, fit.orsf_update(n_trees=2000))
    ]
    assert tuned.n_trees == 100 and 0.95 > below[0] > below[1]
