import os
import pickle
import signal
import threading
from concurrent.futures import (
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from distributed import Client, LocalCluster

import aorsf
from aorsf._base.growing import executors
from tests.support import fit_task, same_trees, simulate, task


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        pool = request.getfixturevalue("client").get_executor()
    elif request.param == "threads":
        pool = ThreadPoolExecutor(2)
    else:
        pool = ProcessPoolExecutor(2, mp_context=get_context("spawn"))
    with pool:
        yield pool


def column_spreads(x_node, y_node, w_node):
    return x_node.std(axis=0) + 0.1


def broken(x_node, y_node, w_node):
    raise ZeroDivisionError("in the worker")


def study():
    data, rng = simulate("survival", 200), np.random.default_rng(1)
    return data.assign(
        w=rng.uniform(0, 2, 200).round(1),
        subject=rng.integers(60, size=200),
        entry=data["time"] * rng.uniform(0, 0.5, 200),
        cause=data["status"] * rng.integers(1, 3, 200),
    )


def assert_same(ours, local):
    assert same_trees(ours, local)
    np.testing.assert_array_equal(ours.in_bag, local.in_bag)
    np.testing.assert_array_equal(ours.eval_oobag.stat_values, local.eval_oobag.stat_values)
    assert ours.pred_oobag.equals(local.pred_oobag)
    assert ours.orsf_vi().equals(local.orsf_vi())
    if isinstance(local, aorsf.ObliqueForest):
        np.testing.assert_array_equal(ours.anova_counts, local.anova_counts)


@pytest.mark.parametrize(
    ("outcome", "settings"),
    [
        ("Surv(time, status)", {"weights": "w", "groups": "subject"}),
        ("Surv(entry, time, status)", {"sample_with_replacement": False}),
        ("Surv(time, cause, censored=0)", {"tree_seeds": range(37)}),
        ("factor(cause)", {"oobag_fun": lambda y, w, s: -np.mean((y - s) ** 2)}),
        ("time", {"control": aorsf.orsf_control_regression(method=column_spreads)}),
    ],
)
def test_an_oblique_forest_equals_the_local_one(executor, outcome, settings):
    settings = {"n_tree": 37, "tree_seeds": 1, **settings}
    fit = partial(aorsf.orsf, study(), f"{outcome} ~ x0 + x1 + x2 + x3", **settings)
    assert_same(fit(executor=executor), fit())


@pytest.mark.parametrize(
    ("outcome", "settings"),
    [
        ("Surv(time, status)", {"weights": "w", "groups": "subject"}),
        ("factor(cause)", {"strata": "status", "sampsize": [20, 30], "replace": False}),
        ("time", {"mtry_select_prob": [1, 2, 3, 4], "maxnodes": 9, "importance": True}),
    ],
)
def test_a_random_forest_equals_the_local_one(executor, outcome, settings):
    formula = f"{outcome} ~ x0 + x1 + x2 + x3"
    fit = partial(aorsf.random_forest, study(), formula, ntree=37, seed=1, **settings)
    assert_same(fit(executor=executor), fit())


def test_an_iterative_forest_equals_the_local_one(executor):
    settings = {"n_iter": 2, "ntree": 20, "int_return": 2, "n_bootstrap": 3, "seed": 1}
    fit, recording = partial(aorsf.irf, *task("binary"), **settings), Recording(executor)
    ours, local = fit(executor=recording), fit()
    assert sum(recording.sizes) == (2 + 3) * 20
    assert same_trees(ours, local)
    assert len(ours.interaction) > 0
    assert ours.interaction.equals(local.interaction)


def test_a_workers_error_reaches_the_caller(executor):
    control = aorsf.orsf_control_regression(method=broken)
    with pytest.raises(ZeroDivisionError, match="in the worker"):
        fit_task("regression", control=control, n_tree=2, executor=executor)


def die_on_first_call(marker, grower, *arguments):
    grown = grower(*arguments)
    if not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait()
    return grown


class Recording(Executor):
    """Passes tasks on. With a `marker`, the worker that grows the ninth batch dies holding it."""

    def __init__(self, inner, marker=None):
        self.inner, self.marker, self.sizes = inner, marker, []

    def submit(self, call):
        grower, (seeds, workers) = call.func, call.args[-2:]
        grower = partial(grower, *call.args[:-2], **call.keywords)
        self.sizes.append(len(seeds))
        if self.marker and len(self.sizes) == 9:
            grower = partial(die_on_first_call, self.marker, grower)
        return self.inner.submit(grower, seeds, workers)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_killed_dask_worker_changes_nothing(client, tmp_path):
    pids, marker = set(client.run(os.getpid).values()), tmp_path / "killed"
    with client.get_executor() as pool:
        fit = fit_task("survival", n_tree=64, executor=Recording(pool, marker))
    assert_same(fit, fit_task("survival", n_tree=64))
    client.wait_for_workers(2, timeout=60)
    assert pids - set(client.run(os.getpid).values()) == {int(marker.read_text())}


def test_training_and_updating_send_a_few_batches_and_keep_no_executor(capsys):
    with ThreadPoolExecutor(2) as pool:
        recording = Recording(pool)
        fit = fit_task("survival", n_tree=500, no_fit=True).orsf_train(executor=recording)
        assert (len(recording.sizes), sum(recording.sizes)) == (16, 500)
        updated = fit.orsf_update(n_tree=3, executor=recording, verbose_progress=True)
        assert recording.sizes[16:] == [1, 1, 1]
    growing = capsys.readouterr().err.split("\n")[0]
    assert "Growing trees" in growing
    assert "100%" in growing
    assert_same(pickle.loads(pickle.dumps(updated)), fit_task("survival", n_tree=3))


class Stalled(Executor):
    def __init__(self):
        self.futures = []

    def submit(self, *task):
        self.futures.append(Future())
        return self.futures[-1]


def test_ctrl_c_cancels_every_batch(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(executors, "wait", interrupt)
    fit, stalled = fit_task("survival", n_tree=32, no_fit=True), Stalled()
    with pytest.raises(KeyboardInterrupt):
        fit.orsf_train(executor=stalled)
    assert [future.cancelled() for future in stalled.futures] == [True] * 16
    assert fit.trees is None


@pytest.mark.parametrize("fitter", [aorsf.orsf, aorsf.random_forest, aorsf.irf])
def test_a_shutdown_that_cancels_batches_stops_the_fit(fitter, monkeypatch):
    pool, release, wait = ThreadPoolExecutor(1), threading.Event(), executors.wait

    def shut_down_and_wait(*arguments):
        assert not release.is_set(), "The fit is waiting for batches that will never run."
        pool.shutdown(wait=False, cancel_futures=True)
        release.set()
        return wait(*arguments)

    monkeypatch.setattr(executors, "wait", shut_down_and_wait)
    pool.submit(release.wait, 60)
    with pool, pytest.raises(CancelledError, match="shut down"):
        fitter(*task("binary"), executor=pool)


@pytest.mark.parametrize("fitter", [aorsf.orsf, aorsf.random_forest, aorsf.irf])
def test_a_client_is_not_an_executor(client, fitter):
    with pytest.raises(TypeError, match=r"client\.get_executor"):
        fitter(*task("binary"), executor=client)
