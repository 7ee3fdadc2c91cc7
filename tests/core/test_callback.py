import signal

import numpy as np
import pytest

from aorsf import orsf, orsf_control, orsf_vi_negate
from tests.support import FORMULAS, simulate

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="needs POSIX signals")


class Alarm(Exception):
    pass


@pytest.fixture
def ring_after():
    def ring(number, frame):
        raise Alarm

    previous = signal.signal(signal.SIGALRM, ring)
    yield lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("step", ["direction", "score"])
def test_a_signal_between_two_calls_of_a_users_function_is_never_lost(ring_after, step):
    """Large nodes keep the kernel busy, so most signals wait at the door of the next call."""
    data, formula, delays = simulate("regression", 20_000), FORMULAS["regression"], []
    fit = orsf(data, formula, n_tree=3, tree_seeds=1)

    def arm_once(value):
        if delays:
            ring_after(delays.pop())
        return value

    def call():
        if step == "direction":
            control = orsf_control("regression", lambda x, y, w: arm_once(x[0]))
            orsf(data, formula, n_tree=50, control=control, tree_seeds=1)
        else:
            orsf_vi_negate(fit, oobag_fun=lambda y, w, s: arm_once(0.0))

    for delay in np.random.default_rng(1).uniform(1e-5, 5e-4, 30):
        delays.append(delay)
        with pytest.raises(Alarm):
            call()
