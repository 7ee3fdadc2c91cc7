import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from lifelines.utils import restricted_mean_survival_time
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import aorsf
from aorsf import orsf, predict
from tests.support import PBC, TASKS, fit_task, in_bag, task, walk_by_hand

ALL_ROWS = {"sample_with_replacement": False, "sample_fraction": 1}


@pytest.fixture(scope="module")
def fit():
    return fit_task("survival")


@pytest.fixture
def pbc():
    return aorsf.pbc_orsf


@pytest.mark.parametrize("name", TASKS)
def test_leaves_equal_a_walk_by_hand(name):
    fit = fit_task(name, n_tree=5)
    expected = np.column_stack([walk_by_hand(fit.trees, t, fit.training.x) for t in range(5)])
    assert_array_equal(fit.predict(task(name)[0], pred_type="leaf"), expected)


@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning")
def test_every_survival_type_equals_lifelines_on_the_rows_of_its_leaf(pbc):
    fit = orsf(pbc, PBC, n_tree=1, tree_seeds=1, leaf_min_obs=20, **ALL_ROWS)
    horizons, event_times = [0, 41, 400, 1788, 4500], np.unique(pbc.time[pbc.status == 1])
    for _, rows in pbc.groupby(fit.predict(pred_type="leaf")[0]):
        survival = KaplanMeierFitter().fit(rows.time, rows.status)
        hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(rows.time, rows.status)
        curves = {"surv": survival.predict(horizons), "chf": hazard.predict(horizons)}
        for pred_type, expected in {**curves, "risk": 1 - curves["surv"]}.items():
            ours = fit.predict(rows, pred_type=pred_type, pred_horizon=horizons)
            assert_allclose(ours.iloc[0], expected, atol=1e-12)
        assert_allclose(fit.predict(rows, pred_type="mort"), hazard.predict(event_times).sum())
        area = survival.predict(np.arange(event_times[-1])).sum()  # Times are whole days.
        assert_allclose(fit.predict(rows, pred_type="time"), area)
        assert area == pytest.approx(restricted_mean_survival_time(survival, event_times[-1]), 1e-2)


def test_leaves_hold_weighted_shares_and_means():
    data, weights = aorsf.penguins, np.arange(333) % 4 + 0.5
    for formula, values in [
        ("species ~ year + sex + body_mass_g", pd.get_dummies(data.species, dtype=float)),
        ("bill_length_mm ~ .", data[["bill_length_mm"]]),
    ]:
        fit = orsf(data, formula, n_tree=1, weights=weights, tree_seeds=1, **ALL_ROWS)
        leaf = fit.predict(pred_type="leaf")[0]
        sums = values.mul(weights, axis=0).groupby(leaf).transform("sum")
        expected = sums.div(pd.Series(weights).groupby(leaf).transform("sum"), axis=0)
        assert_allclose(fit.predict(data).to_numpy().reshape(333, -1), expected, atol=1e-12)


@pytest.mark.parametrize("name", TASKS)
def test_the_forest_averages_its_trees_and_out_of_bag_only_some(name):
    fit = fit_task(name, n_tree=4)
    by_tree = fit.predict(pred_aggregate=False).reshape(fit.n_obs, 4, -1)
    assert_allclose(fit.predict().to_numpy().reshape(fit.n_obs, -1), by_tree.mean(axis=1))
    masked = np.ma.array(by_tree, mask=np.broadcast_to(in_bag(fit)[..., None], by_tree.shape))
    expected = masked.mean(axis=1).filled(np.nan)
    assert np.isnan(expected).any()
    assert_allclose(fit.pred_oobag.to_numpy().reshape(fit.n_obs, -1), expected)
    assert fit.predict(oobag=True).equals(fit.pred_oobag)
    out_of_bag = fit.predict(oobag=True, pred_aggregate=False).reshape(by_tree.shape)
    assert_array_equal(out_of_bag, masked.filled(np.nan))


def test_class_is_the_majority_vote_in_the_original_labels():
    data = aorsf.penguins.assign(heavy=lambda frame: np.where(frame.body_mass_g > 4000, 7, 3))
    fit = orsf(data, "heavy ~ year + bill_depth_mm", n_tree=25, tree_seeds=1)
    shares = fit.predict(pred_aggregate=False)
    margin = np.sign(shares[:, :, 1] - shares[:, :, 0]).sum(axis=1)
    classes = fit.predict(data, pred_type="class")
    assert fit.class_levels == list(classes.cat.categories) == [3, 7]
    assert_array_equal(classes, np.where(margin > 0, 7, 3))
    by_tree = fit.predict(pred_type="class", pred_aggregate=False)
    assert_array_equal(by_tree, np.where(shares[:, :, 1] > shares[:, :, 0], 7, 3))


def test_shapes(fit, pbc):
    assert fit.predict(pbc).columns.tolist() == [1788] == fit.pred_horizon.tolist()
    assert fit.predict(pbc, pred_horizon=[1, 2, 3], pred_aggregate=False).shape == (276, 25, 3)
    assert fit.predict(pbc, pred_aggregate=False).shape == (276, 25)
    assert_series_equal(fit.predict(pbc, pred_simplify=True), fit.predict(pbc).iloc[:, 0])
    assert fit.predict(pbc, pred_horizon=[1, 2], pred_simplify=True).shape == (276, 2)
    assert fit.predict(pbc, pred_type="mort").name == "mort"
    binary = fit_task("binary")
    assert_series_equal(binary.predict(pred_simplify=True), binary.predict()["male"])
    assert fit_task("multiclass").predict(pred_simplify=True).shape == (333, 3)


@pytest.mark.parametrize("name", TASKS)
def test_no_rows_give_an_empty_result_of_the_right_shape(name):
    fit, (data, _) = fit_task(name), task(name)
    for options in [{}, {"pred_type": "leaf"}, {"pred_aggregate": False}]:
        assert fit.predict(data[:0], **options).shape == (
            0,
            *fit.predict(data, **options).shape[1:],
        )
    if fit.class_levels:
        assert fit.predict(data[:0], pred_type="class", pred_aggregate=False).shape == (0, 25)


def test_horizons_keep_their_order_and_repeats(fit, pbc):
    risk = fit.predict(pbc, pred_horizon=[900, 0, 100, 900])
    assert risk.columns.tolist() == [900, 0, 100, 900]
    assert (risk[0] == 0).all()
    for place, horizon in enumerate(risk.columns):
        assert_array_equal(risk.iloc[:, place], fit.predict(pbc, pred_horizon=horizon)[horizon])


def test_late_and_bad_horizons(fit, pbc):
    with pytest.raises(ValueError, match=r"9000 is past .* 4556.*boundary_checks=False"):
        fit.predict(pbc, pred_horizon=9000)
    late = fit.predict(pbc, pred_horizon=[4556, 9000], boundary_checks=False)
    assert_array_equal(late[4556], late[9000])
    for horizon in (-1, np.nan, []):
        with pytest.raises(ValueError, match="pred_horizon must be"):
            fit.predict(pbc, pred_horizon=horizon)
    with pytest.warns(UserWarning, match="no effect"):
        fit.predict(pbc, pred_type="mort", pred_horizon=100)


def test_timedeltas_are_days(fit, pbc):
    spans = fit_task("survival").orsf_update(data=pbc.assign(time=pd.to_timedelta(pbc.time, "D")))
    year = pd.Timedelta(365, "D")
    assert_array_equal(spans.predict(pred_horizon=[year])[year], fit.predict(pred_horizon=365)[365])


def test_events_at_time_zero_count_after_it(pbc):
    pbc.loc[:20, ["time", "status"]] = 0, 1
    risk = orsf(pbc, PBC, n_tree=25).predict(pred_horizon=[0, 0.5])
    assert (risk[0] == 0).all()
    assert risk[0.5].mean() == pytest.approx(21 / 276, abs=0.02)


def test_a_row_is_the_same_alone_in_any_batch_and_on_any_threads(fit, pbc):
    pbc.index = pd.MultiIndex.from_arrays([pbc.index % 5, pbc.sex.astype(str)])
    whole = fit.predict(pbc, n_thread=1)
    assert whole.index.equals(pbc.index)
    many = pd.concat([pbc] * 300).iloc[::-1]
    assert_array_equal(fit.predict(many, n_thread=3)[::-1], np.tile(whole, (300, 1)))
    reordered = pbc.drop(columns=["id", "time", "status"]).iloc[:, ::-1].assign(extra="a")
    for row in (0, 7, 275):
        assert_frame_equal(predict(fit, reordered.iloc[[row]]), whole.iloc[[row]], check_exact=True)


def test_missing_values(fit, pbc):
    holed = pbc.head(6).assign(bili=[1, np.nan, 2, 3, np.nan, 4])
    with pytest.raises(ValueError, match="bili"):
        fit.predict(holed)
    omitted = fit.predict(holed, na_action="omit")
    assert omitted.index.tolist() == [0, 2, 3, 5]
    assert_frame_equal(fit.predict(holed, na_action="pass"), omitted.reindex(holed.index))
    filled = fit.predict(holed.fillna({"bili": pbc.bili.mean()}))
    assert_frame_equal(fit.predict(holed, na_action="impute_meanmode"), filled)
    assert fit.predict(holed, na_action="pass", pred_type="leaf").isna().sum().sum() == 50
    classes = fit_task("binary").predict(
        aorsf.penguins.head(2).assign(year=[np.nan, 2008]), pred_type="class", na_action="pass"
    )
    assert classes.isna().tolist() == [True, False]


def test_clear_errors(fit, pbc):
    with pytest.raises(TypeError, match=r"'newdata'.*new_data="):
        fit.predict(newdata=pbc)
    with pytest.raises(ValueError, match=r"'risk', 'surv'.* for survival, not 'prob'"):
        fit.predict(pbc, pred_type="prob")
    with pytest.raises(TypeError, match="must be a fitted model"):
        predict(pbc, fit)
    with pytest.raises(ValueError, match=r"would take [\d,]+ GB"):
        fit.predict(pd.concat([pbc] * 2000), pred_horizon=np.arange(2e5) / 50, pred_aggregate=False)


def test_the_first_trees_are_a_smaller_forest(fit):
    smaller = fit_task("survival", n_tree=7)
    for options in ({}, {"oobag": True}, {"oobag": True, "pred_aggregate": False}):
        assert_array_equal(fit.predict(n_trees=7, **options), smaller.predict(**options))


def test_the_out_of_bag_type_becomes_the_default_as_in_r():
    data, formula, grid = aorsf.pbc_orsf, "Surv(time, status) ~ bili + age", {"bili": [1]}
    usual, fit = (
        aorsf.orsf(data, formula, n_tree=20, tree_seeds=1, oobag_pred_type=kind)
        for kind in (None, "surv")
    )
    assert fit.predict(oobag=True).equals(fit.pred_oobag)
    assert fit.predict(data, pred_type="risk").equals(usual.predict(data))
    assert fit.orsf_pd_oob(grid).equals(usual.orsf_pd_oob(grid, pred_type="surv"))
    assert str(fit.orsf_summarize_uni(1)) == str(usual.orsf_summarize_uni(1, pred_type="surv"))
    votes = aorsf.orsf(data, "sex ~ bili", n_tree=20, oobag_pred_type="class")
    assert votes.predict(data).dtype == "category"
    assert votes.orsf_pd_oob(grid).attrs["pred_type"] == "prob"


def coarse_times(rounded):
    generator = np.random.default_rng(0)
    data = pd.DataFrame(generator.normal(size=(200, 4)), columns=[*"abcd"])
    return data.assign(t=rounded(generator.exponential(np.exp(-data["a"]))), s=1)


def test_heavy_ties_do_not_reverse_the_ranking():
    data = coarse_times(np.ceil)
    fit = aorsf.orsf(data, "t + s ~ .", n_tree=100, tree_seeds=1)
    assert fit.orsf_vi_permute().index[0] == fit.orsf_vi_negate().index[0] == "a"
    forest = aorsf.random_forest(data, "t + s ~ .", ntree=100, seed=1)
    assert forest.eval_oobag.stat_values[-1, 0] < 0.3


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        (aorsf.orsf, "Surv(time, status)"),
        (aorsf.orsf, "Surv(time / 3, time, status)"),
        (aorsf.orsf, "Surv(time, status * (1 + (age > 50)), censored=0)"),
        (aorsf.gbm, "Surv(time, status)"),
    ],
)
def test_summed_risk_is_the_sum_of_the_risks(model, outcome):
    data = aorsf.pbc_orsf
    fit = model(data, f"{outcome} ~ bili + albumin")
    risks = fit.predict(data, pred_horizon=data["time"][data["status"] == 1].unique())
    assert np.allclose(fit.predict(data, pred_type="risk_sum"), risks.sum(axis=1))


def test_the_default_horizon_has_seen_an_event():
    fit = aorsf.orsf(coarse_times(np.floor), "t + s ~ .", n_tree=100, tree_seeds=1)
    assert fit.pred_horizon.tolist() == [1]
    assert fit.eval_oobag.stat_values[-1, 0] > 0.7
    late = aorsf.pbc_orsf.assign(status=lambda rows: rows["status"] * (rows["time"] > 2200))
    fit = aorsf.orsf(late, "Surv(time, status) ~ bili", n_tree=5)
    assert fit.pred_horizon.tolist() == [late["time"][late["status"] == 1].min()]
