import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from aorsf import orsf, orsf_control
from aorsf._runtime import progress
from aorsf._runtime.threads import Workers
from tests.support import FORMULAS, fit_task, oob_stat, simulate


@pytest.mark.parametrize("n_thread", [1, 2])
@pytest.mark.parametrize("method", ["glm", lambda x, y, w: x[0]])
def test_ctrl_c_stops_a_long_fit_and_leaves_the_previous_one(n_thread, method):
    control = orsf_control("survival", method)
    fit = orsf(simulate("survival", 5_000), FORMULAS["survival"], n_tree=2, control=control)
    before, n_threads = fit.predict(), threading.active_count()
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            fit.orsf_update(n_tree=20_000, n_thread=n_thread, modify_in_place=True)
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)
    assert fit.n_tree == 2
    assert fit.predict().equals(before)
    assert threading.active_count() == n_threads


def test_a_failing_thread_stops_the_others():
    done = []

    def work(tasks):
        for task in tasks:
            if threading.current_thread() is not threading.main_thread():
                raise KeyError(task)
            done.append(task)
            yield 1

    with pytest.raises(KeyError):
        Workers(2).run("", work, range(10**7), 10**7)
    assert len(done) < 10**7 - 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_fork_and_fit_again():
    expected = oob_stat(fit_task("survival", n_thread=2))

    def child():
        assert oob_stat(fit_task("survival", n_thread=2)) == expected

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


def test_predict_from_several_threads():
    fit = fit_task("survival", n_tree=200)
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda horizon: fit.predict(pred_horizon=horizon), range(0, 4000, 99))
        )
    assert all(result.equals(fit.predict(pred_horizon=result.columns)) for result in results)


def test_progress_is_forced_or_waits_for_a_watcher(capsys, monkeypatch):
    fit_task("survival")  # Any compilation notice comes here.
    capsys.readouterr()

    def shown(**settings):
        fit_task("survival", **settings)
        return capsys.readouterr().err

    assert f"Growing trees [{'#' * 30}] 100%" in shown(verbose_progress=True)
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    assert shown() == ""
    monkeypatch.setattr(progress, "_someone_is_watching", lambda: True)
    assert "100%" in shown()
    assert shown(verbose_progress=False) == ""
    monkeypatch.setattr(progress, "_PATIENCE", 1e6)
    assert shown() == ""
