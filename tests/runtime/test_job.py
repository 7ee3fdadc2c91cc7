import threading
from concurrent.futures import CancelledError

import pytest

from aorsf._runtime.job import Job
from aorsf._runtime.threads import Workers


def test_results_come_in_order():
    with Job("", 1, Workers(4, False)) as job:
        assert job.map(lambda place, n_threads: (place, n_threads), 2) == [(0, 2), (1, 2)]


@pytest.mark.parametrize("owner_is_idle", [False, True])
def test_an_interrupt_stops_the_parts_in_hand(owner_is_idle, monkeypatch):
    job, owner = Job("", 1, Workers(2, False)), threading.get_ident()
    both_started, ran_out = threading.Barrier(2, timeout=10), []

    def interrupt(done):
        raise KeyboardInterrupt

    def long_work(_):
        for _ in range(5000):
            yield threading.Event().wait(0.001)
        ran_out.append(True)

    def part(place, n_threads):
        both_started.wait()
        if not (owner_is_idle and threading.get_ident() == owner):
            job.part(1.0, n_threads).quiet.run("", long_work, [0], 1)

    monkeypatch.setattr(job._bar, "show", interrupt)
    with pytest.raises(KeyboardInterrupt):
        job.map(part, 2)
    assert not ran_out


def test_a_part_that_is_cancelled_from_outside_stops_the_job():
    def part(place, n_threads):
        raise CancelledError("by the executor")

    with pytest.raises(CancelledError, match="by the executor"):
        Job("", 1, Workers(2, False)).map(part, 4)


def test_a_failure_in_any_part_is_raised():
    with pytest.raises(ZeroDivisionError):
        Job("", 1, Workers(3, False)).map(lambda place, _: 1 / (place - 4), 6)
