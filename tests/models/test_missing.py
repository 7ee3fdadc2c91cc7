"""Forests with na_action="route", and is.na() in formulas."""

from functools import cache

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import aorsf
from aorsf import orsf, orsf_control, plot, random_forest
from tests.storage.examples import assert_same
from tests.support import (
    FORMULAS,
    importance_by_hand,
    in_bag,
    oob_stat,
    same_trees,
    simulate,
    walk_by_hand,
)

matplotlib.use("Agg")
MODELS = ["orsf", "random_forest"]
OUTCOMES = [*FORMULAS, "three classes"]
each_model = pytest.mark.parametrize("model", MODELS)
each_outcome = pytest.mark.parametrize("outcome", OUTCOMES)


def holed(outcome, n_rows=200, seed=0):
    """Only the gaps of `x0` and `g` tell of the largest cause. `x3` is complete."""
    data = simulate(outcome if outcome in FORMULAS else "regression", n_rows, 4, seed)
    if outcome == "three classes":
        data["y"] = pd.cut(data.y, [-np.inf, -1, 1, np.inf], labels=list("abc"))
    rng, cause = np.random.default_rng(seed + 100), data.x0
    data = data.assign(
        x0=np.where(cause > 0.3, np.nan, rng.normal(size=n_rows)),
        g=pd.Categorical.from_codes(
            np.where(cause < -0.7, -1, rng.integers(10, size=n_rows)), list("abcdefghij")
        ),
        two=pd.Categorical.from_codes(rng.integers(-1, 2, n_rows), ["no", "yes"]),
        rank=pd.Categorical.from_codes(rng.integers(-1, 3, n_rows), list("lmh"), ordered=True),
    )
    return data.assign(x1=data.x1.mask(rng.random(n_rows) < 0.15))


def grow(model, data, formula=None, n_tree=4, seed=1, **options):
    formula = formula or FORMULAS["survival" if "time" in data else "regression"]
    options = {"na_action": "route", **options}
    if model == "orsf":
        return orsf(data, formula, n_tree=n_tree, tree_seeds=seed, **options)
    return random_forest(data, formula, ntree=n_tree, seed=seed, **options)


@cache
def routed(model, outcome):
    return grow(model, holed(outcome))


def check_leaves(fit, data):
    leaves, x = fit.predict(data, pred_type="leaf"), fit.training.x
    assert np.isnan(x).any()
    for tree in range(len(fit.seeds)):
        assert_array_equal(leaves[tree], walk_by_hand(fit.trees, tree, x))


def check_dependence(fit, data):
    for name, values in (("x1", [-0.5, 0.5]), ("x3", [0.0]), ("g", ["a", "j"])):
        expected = [fit.predict(data.assign(**{name: value})).to_numpy() for value in values]
        by_output = np.reshape(expected, (len(values), len(data), -1)).transpose(2, 0, 1)
        assert_allclose(fit.orsf_ice_inb({name: values})["pred"], by_output.ravel(), atol=1e-12)
        table = fit.orsf_pd_new({name: values}, data)
        assert_allclose(table["mean"], by_output.mean(axis=2).ravel(), atol=1e-12)


@each_model
@each_outcome
def test_prediction_and_dependence_equal_brute_force(model, outcome):
    check_leaves(routed(model, outcome), holed(outcome))
    check_dependence(routed(model, outcome), holed(outcome))


@each_outcome
@pytest.mark.parametrize(
    ("model", "kind"), [("orsf", "negate"), ("orsf", "permute"), ("random_forest", "permute")]
)
def test_importance_equals_a_plain_loop(model, kind, outcome):
    fit = grow(model, holed(outcome), n_tree=2, weights=np.arange(200) % 3 + 1)
    expected = importance_by_hand(fit, kind)
    assert_allclose(fit.orsf_vi(importance=kind)[expected.index], expected, atol=1e-12)


@each_model
@each_outcome
def test_rows_are_predicted_in_the_leaves_that_they_grew(model, outcome):
    whole = {"sample_with_replacement": False} if model == "orsf" else {"replace": False}
    fit = grow(model, data := holed(outcome), **whole)
    leaves = fit.predict(data, pred_type="leaf")
    for tree, is_in in enumerate(in_bag(fit).T):
        sizes = fit.tree(tree).query("left.isna()")["size"]
        assert leaves[tree][is_in].value_counts().to_dict() == sizes.to_dict()


def score(fit, new):
    metric = {"survival": "harrell_c", "classification": "auc", "regression": "r_squared"}[
        fit.tree_type
    ]
    return fit.evaluate(new, metrics=metric).value.iloc[0]


@each_model
@each_outcome
def test_splits_learn_from_gaps(model, outcome):
    data, new = holed(outcome, 400), holed(outcome, 1000, 1)
    fit, imputed = (grow(model, data, n_tree=40, na_action=a) for a in ("route", "impute_meanmode"))
    assert score(fit, new) > score(imputed, new)
    assert set(fit.orsf_vi_permute().index[:3]) == {"x0", "x1", "g"}


def least_squares(x, y, w):
    assert np.isfinite(x).all()
    return np.linalg.lstsq(x - x.mean(axis=0), y if y.ndim == 1 else y[:, 1])[0]


@pytest.mark.parametrize("outcome", FORMULAS)
@pytest.mark.parametrize("method", ["glm", "adaptive", "net", "random", least_squares])
@pytest.mark.parametrize("scale_x", [True, False])
def test_every_control(outcome, method, scale_x):
    data, control = holed(outcome), orsf_control(outcome, method, scale_x, max_iter=20)
    fit = grow("orsf", data, control=control, n_tree=10, sample_with_replacement=False)
    check_leaves(fit, data)
    leaves = fit.predict(pred_type="leaf")[0][in_bag(fit)[:, 0]].value_counts()
    assert_array_equal(leaves, fit.trees.size[leaves.index])
    if method != "random":
        assert oob_stat(fit) > (0.3 if outcome == "regression" else 0.65)


DESIGNS = {
    "weights": ("Surv(time, status)", {"weights": np.arange(400) % 4 + 0.5}),
    "groups": ("Surv(time, status)", {"groups": np.arange(400) // 2}),
    "entry": ("Surv(start, time, status)", {"groups": np.arange(400)}),
    "causes": ("Surv(time, event, censored=0)", {}),
    "both": ("Surv(start, time, event, censored=0)", {"groups": np.arange(400)}),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_every_study_design(design):
    data, (left, options) = holed("survival", 400), DESIGNS[design]
    data["start"] = np.minimum(np.arange(400) % 5, data.time - 0.5)
    data["event"] = data.status * (1 + (np.arange(400) % 3 == 0))
    fit = grow("orsf", data, f"{left} ~ x0 + x1 + x2 + x3 + g + two", 10, **options)
    check_leaves(fit, data)
    check_dependence(fit, data)
    known, missing = (fit.predict(data.assign(x0=x0)).mean().iloc[0] for x0 in (0, np.nan))
    assert missing > known + 0.08
    assert "x0" in fit.orsf_vi_permute().index[:2]


@each_outcome
def test_a_new_gap_takes_the_mean_in_an_oblique_forest(outcome):
    fit, data = routed("orsf", outcome), holed(outcome)
    assert_allclose(*(fit.predict(data.assign(x3=x3)) for x3 in (np.nan, data.x3.mean())))


def test_a_new_gap_follows_the_heavier_side_in_a_random_forest():
    data = aorsf.penguins
    fit = grow("random_forest", data, "body_mass_g ~ .")
    nodes, node = fit.tree(0), 0
    while pd.notna(nodes.at[node, "left"]):
        node = nodes["size"][nodes.loc[node, ["left", "right"]].tolist()].idxmax()
    empty = pd.DataFrame(np.nan, [0], data.columns)
    assert fit.predict(empty, pred_type="leaf").at[0, 0] == node


@each_model
def test_without_gaps_routing_grows_the_usual_forest(model):
    first, second = (grow(model, aorsf.penguins, "sex ~ .", na_action=a) for a in ("route", "fail"))
    assert first.predict(aorsf.penguins).equals(second.predict(aorsf.penguins))
    assert first.predict(pd.DataFrame(np.nan, [0], aorsf.penguins.columns)).notna().all(axis=None)


@each_model
def test_columns_that_are_hardly_ever_known(model):
    data = holed("regression")
    data["a"], data["b"] = (data.x3.where(data.index == k) for k in (0, 1))
    fit = grow(model, data, "y ~ x0 + x1 + x3 + a * b")
    assert fit.orsf_vi(importance="negate")["a:b"] == 0
    if model == "orsf":
        assert fit.orsf_update(importance="negate").orsf_vs(cv_folds=2).notna().all(axis=None)


@pytest.mark.parametrize("model", [*MODELS, "rpart", "gbm", "irf"])
def test_failing_offers_route_where_there_is_one(model):
    data, function = holed("regression"), getattr(aorsf, model)
    complete, options = data.fillna({"x1": 0}), {"na_action": "fail"}
    if model == "irf":
        options |= {"ntree": 5, "n_iter": 1}
    fit = function(complete, "y ~ x1 + x3", **options)
    calls = [
        lambda: function(data, "y ~ x1 + x3", **options),
        lambda: fit.predict(data),
        lambda: fit.evaluate(data),
        lambda: fit.orsf_pd_new({"x3": [0]}, data),
    ]
    if model in ("random_forest", "irf"):
        calls.append(lambda: function(complete, "y ~ x1 + x3", xtest=data, **options))
    for call in calls:
        with pytest.raises(ValueError, match="missing values in 'x1'") as caught:
            call()
        assert ("'route'" in str(caught.value)) == (model != "irf")


@each_model
def test_the_default_fails_and_cannot_route_later(model):
    data = holed("regression")
    with pytest.raises(ValueError, match="missing values in 'x0'"):
        getattr(aorsf, model)(data, "y ~ .")
    fit = grow(model, data, na_action="omit")
    for call in (
        fit.predict,
        fit.evaluate,
        lambda new, **k: fit.orsf_pd_new({"x3": [0]}, new, **k),
    ):
        with pytest.raises(ValueError, match='fitted with na_action="route"'):
            call(data, na_action="route")
    with pytest.raises(ValueError, match="outcome is never imputed"):
        grow(model, data.assign(y=data.x0))


@each_model
def test_a_routed_fit_takes_the_other_actions(model):
    fit, data = routed(model, "regression"), holed("regression")
    expected = fit.predict(data.dropna())
    assert fit.predict(data, na_action="omit").equals(expected)
    assert fit.predict(data, na_action="pass").equals(expected.reindex(data.index))
    filled = data.fillna({variable.name: variable.fill for variable in fit.design.variables})
    assert fit.predict(data, na_action="impute_meanmode").equals(fit.predict(filled))


@each_model
def test_combining(model):
    data = holed("regression")
    parts = [grow(model, data, seed=seed) for seed in (1, 2)]
    both = aorsf.combine(*parts)
    assert_allclose(both.predict(data), sum(part.predict(data) for part in parts) / 2)
    assert_allclose(
        both.orsf_vi_permute().sort_index(),
        (sum(p.orsf_vi_permute() for p in parts) / 2).sort_index(),
    )
    with pytest.raises(ValueError, match='same use of na_action="route"'):
        aorsf.combine(parts[0], grow(model, data, seed=3, na_action="impute_meanmode"))
    other = grow(model, data.fillna({"x1": 0}), seed=3)
    if model == "orsf":  # Its trees have no way for a gap in x1, and the first's no mean.
        with pytest.raises(ValueError, match="levels, gaps"):
            aorsf.combine(parts[0], other)
    else:
        check = aorsf.combine(parts[0], other).predict(data)
        assert_allclose(check, (parts[0].predict(data) + other.predict(data)) / 2)


@each_model
@each_outcome
def test_saving(model, outcome, tmp_path):
    fit, new = routed(model, outcome), holed(outcome, seed=1).assign(x3=np.nan)
    fit.save(tmp_path / "fit")
    loaded = aorsf.load(tmp_path / "fit")
    assert_same(loaded.trees, fit.trees)
    assert loaded.predict(new).equals(fit.predict(new))
    assert loaded.orsf_vi_permute().equals(fit.orsf_vi_permute())


@each_model
def test_training_rows_with_gaps_are_recognised(model):
    data = holed("regression")
    fit, shuffled = grow(model, data, n_tree=30), data.sample(frac=1, random_state=0)
    assert fit.predict(shuffled, oobag=True).equals(fit.predict(oobag=True)[shuffled.index])
    assert_allclose(fit.evaluate(shuffled).value, fit.evaluate().value)


def test_test_rows_and_leaves_of_a_random_forest():
    data, new = holed("regression"), holed("regression", seed=1)
    fit = grow("random_forest", data, xtest=new, ytest=new.y)
    assert_allclose(fit.test.predicted, fit.predict(new))
    for leaves in (fit.read_forest(), fit.read_forest(data)):
        assert leaves.node_obs.sum() == (~in_bag(fit)).sum()


@pytest.mark.parametrize("outcome", FORMULAS)
def test_updating_selecting_and_tuning(outcome):
    data = holed(outcome, 300)
    fit = grow("orsf", data, n_tree=30)
    fresh = grow("orsf", data.drop(columns="g"), n_tree=30)
    assert fit.orsf_update("~ . - g").predict(data).equals(fresh.predict(data))
    switched = grow("orsf", data, n_tree=30, na_action="omit").orsf_update(na_action="route")
    assert switched.predict(data).equals(fit.predict(data))
    path = fit.orsf_vs(n_predictor_drop=2, cv_folds=2)
    assert path["n_predictors"].tolist() == [3, 5, 7]
    assert {"x0", "x1"} < set(path["variables_included"][0])
    assert path["stat_value_cv"].min() > 0.3
    tuned = fit.orsf_tune()
    assert (tuned.na_action, tuned.n_obs) == ("route", 300)
    assert tuned.predict(data).notna().all(axis=None)


@each_model
@pytest.mark.parametrize("outcome", FORMULAS)
def test_summaries_and_plots(model, outcome):
    data = holed(outcome)
    fit = grow(model, data, n_tree=30)
    assert fit.orsf_summarize_uni(importance="permute").to_frame()["mean"].notna().all()
    assert fit.orsf_vint(["x0", "x1", "g"])["score"].gt(0).all()
    drawn = [
        plot.decision_surface(fit, "x0", "x1", resolution=5),
        plot.decision_surface(fit, "x0", "x3", resolution=5, tree=0),
        plot.tree(fit),
        plot.pd(fit.orsf_pd_oob(aorsf.pred_spec_auto("x0", "two"))),
    ]
    if outcome != "regression":
        drawn.append(plot.calibration(fit))
    if outcome == "survival":
        drawn.append(plot.survival_curves(fit, data[:5]))
    elif model == "random_forest":
        drawn.append(aorsf.plot_int(data, data.y, "x0+_x1+_x3+", fit, min_surface=5))
    for ax in (one for some in drawn for one in np.ravel(some)):
        assert ax.has_data() or ax.texts
        assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()
    plt.close("all")


@pytest.mark.parametrize(
    ("values", "rule", "side"), [([1, 2, 3], "!is.na(x)", "right"), ("abc", "is.na(x)", "left")]
)
def test_a_split_of_the_known_from_the_missing_reads_plainly(values, rule, side):
    data = pd.DataFrame({"x": [*values, None] * 10, "y": [5, 5, 5, 0] * 10 + np.arange(40) / 999})
    root = grow("random_forest", data).tree(0).loc[0]
    assert (root["split"], root["missing"]) == (rule, root[side])


@each_model
def test_threads_change_nothing(model):
    one, two = (grow(model, holed("survival", 2000), n_tree=16, n_thread=n) for n in (1, 2))
    assert same_trees(one, two)


@each_model
@pytest.mark.parametrize("na_action", ["route", "impute_meanmode"])
def test_is_na_sees_the_gaps_as_they_were_given(model, na_action):
    data = holed("regression")
    formula = "y ~ x0 + x3 + g + is.na(x0) + is.na(g):x3 + ifelse(is.na(x1), 9, x1)"
    fit = grow(model, data, formula, na_action=na_action)
    for frame, x in ((data, fit.training.x), (data[:9], fit.design.encode(data[:9], na_action).x)):
        coded = pd.DataFrame(x, columns=[column.name for column in fit.design.columns])
        assert_array_equal(coded["is.na(x0)"], frame.x0.isna())
        assert_array_equal(coded.filter(like="ifelse").iloc[:, 0], frame.x1.fillna(9))
        assert_array_equal(coded.iloc[:, -1], frame.g.isna() * frame.x3)
    for name in ("x0", "x3"):
        expected = fit.predict(data.assign(**{name: 0.5}))
        assert_allclose(fit.orsf_ice_inb({name: [0.5]})["pred"], expected)


@pytest.mark.parametrize("na_action", ["fail", "omit"])
def test_is_na_alone_needs_no_value(na_action):
    data = holed("regression")
    fit = grow("orsf", data, "y ~ is.na(x0) + is.na(g) + x3", na_action=na_action)
    assert fit.n_obs == fit.predict(data).count() == 200
    assert fit.importance.index[-1] == "x3"


def test_is_na_is_refused_where_the_gaps_are_filled_first():
    with pytest.raises(ValueError, match=r"is\.na\(\).*'impute_meanmode'"):
        random_forest(holed("regression"), "y ~ x0 + is.na(x0)", na_action=aorsf.na_roughfix)
