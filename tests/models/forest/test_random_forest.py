import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import combine, na_roughfix, orsf, random_forest
from aorsf._core.tree.trees import BY_LEVEL, count_leaves
from aorsf._explain import perturbation
from tests.explain.test_dependence import check_against_slow
from tests.support import DATA, TASKS, brute_force_c, donor_rows, in_bag, same_trees, simulate, task

R = json.loads((DATA / "random_forest.json").read_text())
R_CASES = {
    **{name: (name, {}) for name in ("regression", "binary", "multiclass")},
    "large_nodes": ("binary", {"nodesize": 20, "replace": False}),
    "few_leaves": ("regression", {"maxnodes": 8, "mtry": 4}),
}


def grow(name, **settings):
    return random_forest(*task(name), **{"ntree": 12, "seed": 1, **settings})


def send_absent_levels_right(trees):
    """R's figures have a level that a node never saw on the side of the higher mean."""
    splits = np.flatnonzero((trees.child > 0) & (trees.kind == BY_LEVEL))
    tree_of = np.searchsorted(trees.first_node, splits, side="right") - 1
    trees.value[trees.first_entry[tree_of] + trees.start[splits]] = 1.0


@pytest.mark.parametrize("case", R_CASES)
def test_forests_match_r(case):
    (name, settings), theirs = R_CASES[case], R[case]
    fit = grow(name, ntree=2000, **settings)
    assert fit.out_of_bag.error == pytest.approx(theirs["error"], rel=0.03, abs=0.01)
    assert count_leaves(fit.trees) / 2000 == pytest.approx(theirs["leaves"], rel=0.04)
    if name == "regression":
        send_absent_levels_right(fit.trees)
    measures = {
        "gain": fit.importance(2),
        "rise": fit.importance(1, scale=False),
        "scaled_rise": fit.importance(1) / 2,  # R grew a quarter as many trees.
    }
    for measure, ours in measures.items():
        expected = pd.Series(theirs[measure])[ours.index]
        assert_allclose(ours.iloc[:, 0], expected, atol=0.08 * expected.max(), err_msg=measure)


def test_regression_errors_by_number_of_trees():
    data, weights = aorsf.penguins, np.arange(333) % 3 + 1.0
    y, new = data.bill_length_mm, data[:50].assign(year=2006)
    fit = grow("regression", weights=weights, xtest=new, ytest=y[:50])
    by_tree, on_new = (fit.predict(rows, pred_aggregate=False) for rows in (data, new))
    for k in (1, 5, 12):
        mean = pd.DataFrame(by_tree).mask(in_bag(fit)).iloc[:, :k].mean(axis=1).dropna()
        mse = np.average((y[mean.index] - mean) ** 2, weights=weights[mean.index])
        assert fit.mse[k] == pytest.approx(mse)
        assert fit.rsq[k] == pytest.approx(1 - mse / np.cov(y, aweights=weights, ddof=0))
        mse = ((y[:50] - on_new[:, :k].mean(axis=1)) ** 2).mean()
        assert fit.test.rsq[k] == pytest.approx(1 - mse / y[:50].var(ddof=0))
    assert fit.predict().equals(fit.predicted)
    assert_allclose(fit.eval_oobag.stat_values[:, 0], fit.mse)
    assert fit.oob_times.tolist() == (~in_bag(fit)).sum(axis=1).tolist()
    assert f"Mean of squared residuals: {fit.mse[12]:.7g}" in repr(fit)


def test_votes_cutoff_and_confusion():
    data = aorsf.penguins
    fit = grow("binary", ntree=40, nodesize=30, cutoff={"male": 0.77, "female": 0.23})
    assert (fit.predicted == "male").equals(fit.votes["male"] > 0.77)
    counts = pd.crosstab(data.sex, fit.predicted).to_numpy()
    assert_allclose(fit.confusion.iloc[:, :2], counts)
    by_class = 1 - counts.diagonal() / counts.sum(axis=1)
    assert_allclose(fit.err_rate.loc[40], [(fit.predicted != data.sex).mean(), *by_class])
    assert_allclose(fit.confusion["class_error"], by_class)
    assert fit.predict(type="vote").equals(fit.votes)
    assert not np.allclose(fit.votes, fit.pred_oobag)
    assert pickle.loads(pickle.dumps(fit)).confusion.equals(fit.confusion)


def test_survival():
    data = aorsf.pbc_orsf
    fit = grow("survival", ntree=60, xtest=data, ytest=data[["time", "status"]])
    for results in (fit, fit.test):
        arrays = data.time.to_numpy(), data.status.to_numpy(), results.predicted.to_numpy()
        assert 1 - results.err_rate.iloc[-1, 0] == pytest.approx(
            brute_force_c(*arrays, np.ones(276))
        )
    assert fit.mtry == 5 and 0.13 < fit.out_of_bag.error < 0.21
    leaves = fit.predict(data, pred_type="leaf").mask(~in_bag(fit))
    assert min(leaves[tree].value_counts().min() for tree in leaves) == 3


@pytest.mark.parametrize("name", ["regression", "multiclass"])
def test_importance_equals_a_plain_loop(name):
    (data, formula), fit = task(name), grow(name, ntree=5, importance=True)
    y = data[formula.split()[0]].to_numpy()

    def errors(frame, rows, tree):
        predicted = fit.predict(frame, type="response", pred_aggregate=False)[:, tree]
        if name == "regression":
            return np.array([((predicted - y[rows]) ** 2).mean()])
        votes = fit.predict(frame, type="vote", pred_aggregate=False)[:, tree]
        wrong = 1 - votes[np.arange(len(rows)), [fit.class_levels.index(k) for k in y[rows]]]
        return np.array([*(wrong[y[rows] == k].mean() for k in fit.class_levels), wrong.mean()])

    raw, scaled = (fit.importance(scale=scale).iloc[:, :-1] for scale in (False, True))
    for column in raw.index:
        rises = []
        for tree in range(5):
            rows, donors = donor_rows(fit, tree)
            shuffled = data.iloc[rows].assign(**{column: data[column].to_numpy()[donors]})
            rises.append(errors(shuffled, rows, tree) - errors(data.iloc[rows], rows, tree))
        mean, error = np.mean(rises, axis=0), np.std(rises, axis=0) / 5**0.5
        assert_allclose(raw.loc[column], mean, atol=1e-10)
        assert_allclose(scaled.loc[column], mean / np.where(error > 0, error, 1), atol=1e-8)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("rows", ["oob", "new"])
def test_dependence_on_factor_splits(name, rows):
    data, _ = task(name)
    names = ["trt", "sex", "bili"] if name == "survival" else ["island", "body_mass_g"]
    check_against_slow(grow(name), data, data[names].iloc[::40].reset_index(drop=True), rows)


def test_x_and_y_and_incomplete_test_rows():
    data = aorsf.penguins
    x, y = data.drop(columns="sex"), data.sex
    xtest, ytest = x[:6].assign(year=[2007, None, *[2008] * 4]), y[:6].where(np.arange(6) != 3)
    fit = random_forest(x, y, ntree=12, seed=1, xtest=xtest, ytest=ytest, na_action="omit")
    assert same_trees(fit, grow("binary"))
    assert fit.test.predicted.index.tolist() == [0, 2, 4, 5]
    assert grow("binary", xtest=x).test.confusion is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ntree": 0}, "ntree"),
        ({"cutoff": [0.5]}, "each class"),
        ({"sampsize": [1, 2, 3]}, "each stratum"),
        ({"strata": "islnd"}, "Did you mean 'island'"),
        ({"mtry_select_prob": [0] * 7}, "all zero"),
        ({"mtry_select_prob": [-1] * 7}, "at least 0"),
        ({"ytest": ["male"]}, "needs xtest"),
        ({"xtest": aorsf.penguins[:1], "ytest": ["mal"]}, "ytest.*not seen"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        grow("binary", **settings)


def test_settings_beyond_the_data():
    with pytest.warns(UserWarning, match="mtry from 50 to 7, sampsize from 999 to 333") as caught:
        fit = grow("binary", mtry=50, sampsize=999, replace=False)
    assert len(caught) == 1 and "OOB" not in repr(fit)
    with pytest.raises(ValueError, match="all the rows"):
        _ = fit.confusion
    with pytest.raises(ValueError, match="cannot be negated"):
        grow("binary").orsf_vi_negate()


def test_displays_keep_text_as_text():
    data = aorsf.penguins.assign(sex=lambda d: np.where(d.sex == "male", "<b>", "class_error"))
    fit = random_forest(data, "sex ~ .", ntree=9, importance=True)
    assert "<b>" not in fit._repr_html_() and "&lt;b&gt;" in fit._repr_html_()
    panels = fit.var_imp_plot(n_var=3)
    top = fit.importance(2).iloc[:, 0].nlargest(3)
    assert [label.get_text() for label in panels[1].get_yticklabels()] == top.index.tolist()
    assert_allclose(panels[1].lines[0].get_xdata(), top)
    plt.close("all")


def test_na_roughfix():
    columns = {
        "whole": pd.array([1, 2, None], "Int64"),
        "factor": pd.Categorical(["a", "z", None], ["z", "a"]),
        "text": ["z", "a", None],
        "flag": pd.array([True, True, None], "boolean"),
    }
    data = pd.DataFrame(columns, [7, 7, 7])
    assert na_roughfix(data).iloc[2].tolist() == [1.5, "z", "a", True]
    assert data.iloc[2].isna().all()
    holes = aorsf.penguins.mask(np.eye(333, 8, dtype=bool))
    filled = na_roughfix(holes)[holes.sex.notna()]
    fit = random_forest(holes, "sex ~ .", ntree=3, seed=1, na_action=na_roughfix)
    assert same_trees(fit, random_forest(filled, "sex ~ .", ntree=3, seed=1))
    assert "Rows dropped: 1\n" in repr(fit) and "Rows with imputed values: 7\n" in repr(fit)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("importance", ["anova", "permute"])
def test_combined_oblique_forests_equal_one_with_their_seeds(name, importance):
    first, second, whole = (
        orsf(*task(name), n_tree=len(seeds), tree_seeds=seeds, importance=importance)
        for seeds in ([1, 2, 3], [4, 5], [1, 2, 3, 4, 5])
    )
    joined = combine(first, second)
    assert same_trees(joined, whole) and same_trees(joined.orsf_update(), whole)
    assert joined.importance.equals(whole.importance) and joined.pred_oobag.equals(whole.pred_oobag)
    assert repr(joined) == repr(whole) and first.n_tree == 3


def test_combined_random_forests_pool_their_summaries():
    data = aorsf.penguins
    options = {"importance": True, "xtest": data[:9], "ytest": data.bill_length_mm[:9] + 1}
    parts = [grow("regression", seed=seed, **options) for seed in (1, 2)]
    joined = combine(*parts)
    sums = sum(part.predicted.fillna(0) * part.oob_times for part in parts)
    assert_allclose(joined.predicted, sums / joined.oob_times)
    assert len(joined.mse) == 24 and joined.mse[:12].equals(parts[0].mse)
    assert_allclose(joined.test.predicted, sum(part.test.predicted for part in parts) / 2)
    assert_allclose(joined.error_rises, sum(part.error_rises for part in parts) / 2)


@pytest.mark.parametrize("fitter", [random_forest, orsf])
def test_forests_on_different_rows_only_predict(fitter):
    data = aorsf.penguins
    parts = [fitter(data[k::2], "species ~ .") for k in (0, 1)]
    joined = combine(*parts)
    assert_allclose(joined.predict(data), sum(part.predict(data) for part in parts) / 2)
    assert joined.pred_oobag is None and "1000" in repr(joined)
    with pytest.raises(ValueError, match="event times"):
        combine(*(fitter(aorsf.pbc_orsf[k::2], "time + status ~ bili") for k in (0, 1)))


def test_combine_refuses_what_does_not_fit():
    fit = grow("binary")
    for other, message in (
        (grow("binary", ntree=3), "share a seed"),
        (grow("multiclass"), "outcome"),
        (random_forest(aorsf.penguins, "sex ~ . - year", ntree=2), "predictors"),
    ):
        with pytest.raises(ValueError, match=message):
            combine(fit, other)
    with pytest.raises(TypeError, match="all from orsf"):
        combine(fit, orsf(*task("binary"), n_tree=2))


def test_importance_leaves_only_real_rows_for_the_traversal_to_read(monkeypatch):
    trials, new_trial = [], perturbation._new_trial

    def record(*arguments):
        trials.append(new_trial(*arguments))
        return trials[-1]

    monkeypatch.setattr(perturbation, "_new_trial", record)
    data = {"x": [0.0, 1.0, 2.0, 3.0], "y": list("aabb")}
    random_forest(data, "y ~ x", ntree=20, importance=True, replace=False, seed=1)
    assert max(trial.walk.rows.max() for trial in trials) < 4


def test_a_stratum_that_is_never_out_of_bag_is_named():
    with pytest.warns(UserWarning, match="all the rows of 'Chinstrap'"):
        random_forest(*task("multiclass"), sampsize=[68, 68, 68], replace=False, ntree=5)


def test_strata_follow_their_labels():
    data, formula = task("regression")
    shuffled, settings = data.sample(frac=1, random_state=0), {"sampsize": [9, 0], "ntree": 3}
    fit = random_forest(shuffled, formula, strata=data.sex, **settings)
    assert set(shuffled.sex[in_bag(fit).any(axis=1)]) == {"female"}


def test_combined_oblique_forests_repeat_no_tree_and_can_be_resized():
    parts = [orsf(*task("binary"), n_tree=4, tree_seeds=seed) for seed in (1, 2)]
    assert same_trees(combine(*parts).orsf_update(n_tree=4), parts[0])
    assert len(set(combine(*parts).orsf_update(n_tree=20).tree_seeds)) == 20
    bare = parts[0].orsf_update(attach_data=False)
    with pytest.raises(ValueError, match="share a seed"):
        combine(bare, bare)


def test_na_roughfix_keeps_the_frame_as_it_was_but_for_the_gaps():
    columns = [[1.0, np.nan, 4.0], ["u", None, "u"], [np.nan] * 3, np.float32([np.nan, 1, 2])]
    data = pd.DataFrame(dict(enumerate(columns)), index=[7, 7, 2]).set_axis([*"abaa"], axis=1)
    before, expected = data.copy(), data.copy()
    expected.iloc[1, 0], expected.iloc[1, 1], expected.iloc[0, 3] = 2.5, "u", 1.5
    pd.testing.assert_frame_equal(na_roughfix(data), expected)
    pd.testing.assert_frame_equal(data, before)
    assert na_roughfix(data[["b"]])["b"].tolist() == ["u"] * 3


def test_na_roughfix_invents_no_outcome():
    data = aorsf.pbc_orsf.head(41).assign(z=[np.nan, *[0, 1] * 20])
    assert random_forest(data, "z ~ age", ntree=2, na_action=na_roughfix).class_levels == [0, 1]
    graded = data.assign(z=[np.nan, *[1, 2, 3, 4] * 10])
    fit = random_forest(graded, "factor(z) ~ age", ntree=2, na_action=na_roughfix)
    assert fit.class_levels == [1, 2, 3, 4]
    assert aorsf.irf(data, "z ~ age + bili", ntree=2, na_action=na_roughfix).n_obs == 40
    assert random_forest(data, "Surv(time, z) ~ age", na_action=na_roughfix).n_obs == 40
    noise = simulate("classification", 900, signal=lambda x: 0)
    noise["y"] = noise.y.mask(noise.index % 2 == 0)
    fit = random_forest(noise, "y ~ .", ntree=100, seed=1, na_action=na_roughfix)
    assert fit.evaluate(metrics="accuracy").value[0] == pytest.approx(0.5, abs=0.06)


def test_a_series_by_class_is_read_by_label_whatever_its_index_type():
    sizes = pd.Series([100, 20], pd.RangeIndex(1, -1, -1))
    fit = random_forest(aorsf.pbc_orsf, "status ~ age", ntree=2, sampsize=sizes)
    assert fit.settings.sampsize == (20, 100)


def test_forests_with_a_missing_row_label_combine_with_their_bags():
    data = aorsf.penguins.rename(index={0: np.nan})
    forests = [random_forest(data, "sex ~ .", ntree=5, seed=seed) for seed in (1, 2)]
    assert combine(*forests).oob_times.equals(forests[0].oob_times + forests[1].oob_times)


@pytest.mark.parametrize("outcome", ["species", "sex", "body_mass_g"])
def test_negligible_weights_leave_the_gains_finite(outcome):
    weights = np.where(np.arange(333) % 2, 1e-18, 1)
    fit = random_forest(aorsf.penguins, f"{outcome} ~ .", ntree=50, seed=1, weights=weights)
    assert np.isfinite(fit.importance().to_numpy()).all()
