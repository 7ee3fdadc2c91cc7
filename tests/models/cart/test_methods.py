import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf import orsf_tune, orsf_update, plot, rpart
from tests.storage.examples import Contents, example
from tests.support import PBC

LOSS = [[0, 1], [6, 0]]


def assert_same_tree(first, second):
    pd.testing.assert_frame_equal(first.frame, second.frame)
    pd.testing.assert_frame_equal(first.cptable, second.cptable)


def test_a_subset_is_a_fit_to_those_rows():
    data, folds = aorsf.penguins, np.arange(333) % 4
    rows = (data["year"] > 2007).to_numpy()
    expected = rpart(data[rows], "sex ~ .", xval=folds[rows])
    assert_same_tree(rpart(data, "sex ~ .", subset=rows, xval=folds), expected)


def test_folds_keep_subjects_together():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(60), "y": rng.normal(size=60), "who": range(60)})
    data = data.loc[data.index.repeat(8)].reset_index(drop=True)
    data["y"] += rng.normal(size=480) / 100
    assert rpart(data, "y ~ x", minsplit=4, seed=1).cptable["xerror"].min() < 0.5
    assert rpart(data, "y ~ x", minsplit=4, seed=1, groups="who").cptable["xerror"].min() > 0.9
    labelled = rpart(data, "y ~ x", groups="who", xval=data["who"] % 3)
    assert_same_tree(labelled, rpart(data, "y ~ x", xval=data["who"] % 3))
    with pytest.raises(ValueError, match="subject's rows in one fold"):
        rpart(data, "y ~ x", groups="who", xval=np.arange(480) % 3)


def test_labelled_priors_and_losses_match_by_label():
    data, backwards = aorsf.penguins, ["male", "female"]
    plain = rpart(data, "sex ~ .", parms={"prior": [0.3, 0.7], "loss": LOSS}, seed=1)
    loss = pd.DataFrame([[6, 0], [0, 1]], backwards, backwards[::-1])
    parms = {"prior": {"male": 0.7, "female": 0.3}, "loss": loss}
    assert_same_tree(rpart(data, "sex ~ .", parms=parms, seed=1), plain)


def test_cross_validation_charges_the_losses_that_were_given():
    table = rpart(aorsf.penguins, "sex ~ .", parms={"loss": LOSS}, seed=1).cptable
    assert table["xerror"].iloc[0] == pytest.approx(1)


def test_every_view_of_the_class_respects_the_losses():
    fit = rpart(aorsf.penguins, "sex ~ .", parms={"loss": LOSS}, maxdepth=2, xval=0)
    shares, classes = fit.predict().to_numpy(), fit.predict(pred_type="class")
    assert (classes.cat.codes == (shares @ LOSS).argmin(axis=1)).all()
    assert (classes.cat.codes != shares.argmax(axis=1)).any()
    leaves = fit.predict(pred_type="leaf")[0]
    assert fit.tree().loc[leaves, "prediction"].tolist() == classes.tolist()


def test_information_finds_the_best_cut_under_fractional_weights():
    data, weights = aorsf.penguins, 1 + np.sin(np.arange(333)) / 2
    fit = rpart(data, "species ~ bill_depth_mm", weights=weights, parms={"split": "information"})

    def entropy(rows):
        counts = np.bincount(data["species"].cat.codes[rows], weights[rows])
        return -sum(count * np.log(count / counts.sum()) for count in counts if count)

    x = data["bill_depth_mm"].to_numpy()
    least = min(entropy(x < cut) + entropy(x >= cut) for cut in np.unique(x)[1:])
    assert fit.summary().splits["improve"][0] == pytest.approx(entropy(x > 0) - least)


@pytest.mark.parametrize(("misses", "is_used"), [([], False), ([3], False), ([3, 30], True)])
def test_a_near_perfect_factor_is_no_surrogate_for_rates_as_in_r(misses, is_used):
    x = np.arange(40)
    data = {"x": x, "g": np.where((x >= 20) ^ np.isin(x, misses), "b", "a"), "y": 1 + x // 20 * 5}
    roles = rpart(data, "y ~ x + g", method="poisson", xval=0).summary().splits["role"]
    assert ("surrogate" in set(roles)) == is_used


def test_a_poisson_mean_is_the_rate_times_the_exposure():
    data = aorsf.pbc_orsf
    fit = rpart(data, "cbind(time, status) ~ bili + age", seed=1)
    assert_allclose(fit.predict(data, pred_type="mean"), fit.predict(data) * data["time"])
    assert_allclose(fit.predict(data[["bili", "age"]]), fit.predict())
    offset = rpart(data, "status ~ bili + age + offset(log(time))", method="poisson", seed=1)
    assert_same_tree(fit, offset)


def test_a_fold_with_every_event_has_infinite_deviance():
    data = {"x": np.arange(40.0), "y": [0] * 39 + [2]}
    assert np.isinf(rpart(data, "y ~ x", method="poisson", seed=1).cptable["xerror"]).all()


def test_survival_predictions_follow_proportional_hazards():
    data = aorsf.pbc_orsf
    fit, at = rpart(data, PBC, cp=0.03, seed=1), {"pred_horizon": 1500}
    deaths = data.loc[(data["status"] == 1) & (data["time"] <= 1500), "time"]
    nelson_aalen = sum(1 / (data["time"] >= time).sum() for time in deaths)
    risk = fit.predict(data, **at)[1500]
    assert_allclose(-np.log1p(-risk), fit.predict(data) * nelson_aalen, rtol=0.01)
    leaves = fit.predict(data, pred_type="leaf")[0]
    assert_allclose(fit.tree(**at).loc[leaves, "prediction"], risk)
    assert fit.evaluate(data, metrics="auc", **at)["value"].item() > 0.8
    dependence = fit.orsf_pd_new({"bili": [5.0]}, data, **at)["mean"]
    assert_allclose(dependence, fit.predict(data.assign(bili=5.0), **at).mean())
    values = fit.shapley(data[:2], background=data[1:2], pred_type="risk", **at).values
    assert values.iloc[0].sum() == pytest.approx(risk[0] - risk[1])
    assert plot.tree(fit, **at) is not None


def test_summary_stops_at_cp_and_keeps_text_as_text():
    fit = rpart(aorsf.penguins.rename(columns={"island": "<b>"}), "species ~ .", maxcompete=1)
    report = fit.summary(cp=0.3)
    assert report.nodes.index.tolist() == [1, 2, 3]
    assert report.splits["role"].tolist() == ["primary", "competing", *["surrogate"] * 4]
    assert "left son=2 (208 obs) right son=3 (125 obs)" in repr(report)
    assert "<b>" not in report._repr_html_()
    assert "&lt;b&gt;" in report._repr_html_()
    assert "competing" not in set(fit.without_rows().summary().splits["role"])
    assert "Node number 1: 333 observations\n" in repr(fit.prune(1).summary())


@pytest.mark.parametrize(
    "changes",
    [{"minsplit": 6}, {"minbucket": 2}, {"parms": {"loss": LOSS}}, {"xval": 3, "cp": 0.1}],
)
def test_an_update_is_a_fresh_fit(changes):
    fit = rpart(aorsf.penguins, "sex ~ .", seed=1)
    fresh = rpart(aorsf.penguins, "sex ~ .", seed=1, **changes)
    assert_same_tree(orsf_update(fit, **changes), fresh)


def test_an_update_can_change_the_method_or_the_outcome():
    data = aorsf.pbc_orsf
    fit = rpart(data, "status ~ bili + age", parms={"loss": LOSS}, seed=1)
    counts = orsf_update(fit, method="poisson")
    assert_same_tree(counts, rpart(data, "status ~ bili + age", method="poisson", seed=1))
    assert_same_tree(orsf_update(counts), counts)
    times = orsf_update(fit, "Surv(time, status) ~ .", data=data)
    assert_same_tree(times, rpart(data, "Surv(time, status) ~ bili + age", seed=1))
    with pytest.raises(TypeError, match="mtry"):
        orsf_update(fit, mtry=2)


@pytest.mark.parametrize(
    "formula", ["albumin ~ bili + edema", "Surv(time, status) ~ bili", "cbind(time, status) ~ bili"]
)
def test_tuning_chooses_and_a_refit_searches_again(formula):
    fit = rpart(aorsf.pbc_orsf, formula, seed=1, xval=0)
    tuned = orsf_tune(fit, {"cp": [0.9, 0.04]})
    assert tuned.cp == tuned.tuning.table["cp"][0]
    rows = np.arange(276) % 5 > 0
    assert tuned.with_settings({"cp": 0.5}).refit(fit.training, rows, fit.workers).cp in (0.9, 0.04)
    assert len(orsf_tune(fit).tuning.table) == 12


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("sex ~ age", {"parms": {"priors": [0.5, 0.5]}}, "'prior'"),
        ("sex ~ age", {"parms": {"split": "entropy"}}, "'information'"),
        ("sex ~ age", {"parms": {"prior": [0.5, 0.6]}}, "sum to 1"),
        ("sex ~ age", {"parms": {"prior": [0, 1]}}, "above 0"),
        ("sex ~ age", {"parms": {"loss": [0, 1, 1, 0]}}, "shape"),
        ("sex ~ age", {"parms": {"loss": [[1, 1], [1, 0]]}}, "diagonal"),
        ("sex ~ age", {"parms": {"loss": [[0, 0], [1, 0]]}}, "row of zeros"),
        ("bili ~ age", {"parms": {"shrink": 1}}, "takes no parms"),
        ("bili ~ age + offset(time)", {}, "poisson"),
        ("status ~ age + offset(time)", {"method": "poisson"}, "with the log"),
        ("log(bili) ~ age", {"method": "poisson"}, "negative"),
        ("cbind(time, status, id) ~ age", {}, r"cbind\(time, events\)"),
        ("cbind(time - 41, status) ~ age", {}, "time - 41"),
        ("Surv(time - 41, status) ~ age", {}, "above 0"),
        ("Surv(time, status) ~ age", {"parms": {"shrink": -1}}, "at least 0"),
    ],
)
def test_errors_name_the_cause(formula, settings, message):
    with pytest.raises(ValueError, match=message):
        rpart(aorsf.pbc_orsf, formula, **settings)


def test_other_models_refuse_cbind():
    with pytest.raises(ValueError, match="Only rpart"):
        aorsf.gbm(aorsf.pbc_orsf, "cbind(time, status) ~ age")


@pytest.mark.parametrize(
    ("name", "field", "message"),
    [("tree_losses", "response.loss", "loss matrix"), ("tree_survival", "baseline", "baseline")],
)
def test_a_short_array_does_not_load(name, field, message, tmp_path):
    example(name).save(path := tmp_path / "tree.aorsf")
    contents = Contents(path)
    contents.set_array(contents.at(field), contents.array(contents.at(field))[:-1])
    with pytest.raises(ValueError, match=message):
        aorsf.load(contents.write(path))
