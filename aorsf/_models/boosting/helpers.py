"""The threads that help to grow one boosted tree."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np

from aorsf._core.axis.state import Axis
from aorsf._core.boost.rounds import assist
from aorsf._core.boost.state import ROWS_PER_BLOCK, BinnedNode, Bins
from aorsf._core.team import N_COUNTERS, Member, Team
from aorsf._runtime.machine import usable_cores
from aorsf._runtime.threads import Workers

_CELLS_PER_THREAD = 10_000  # With fewer, passing data between the cores costs more than it saves.


def new_helpers(
    leader: BinnedNode, workers: Workers, new_axis: Callable[[Bins], Axis]
) -> list[BinnedNode]:
    """Make `leader` the head of a team, and give its helpers' workspaces."""
    team, sample = Team(counters=np.zeros(N_COUNTERS, int)), leader.sample
    leader.member = Member(team=team)
    most_parts = max(leader.bins.n_groups, sample.n_rows // ROWS_PER_BLOCK)
    # Helpers spin while they wait, so each needs a core of its own.
    n_threads = min(workers.count, usable_cores(), most_parts, sample.x.size // _CELLS_PER_THREAD)
    return [
        BinnedNode(
            **leader.as_dict() | {"axis": new_axis(leader.bins), "member": Member(team=team)}
        )
        for _ in range(n_threads - 1)
    ]


@contextmanager
def assisted_by(helpers: list[BinnedNode]) -> Iterator[None]:
    is_over = Event()

    def keep_helping(helper: BinnedNode) -> None:
        while not is_over.is_set():
            assist(helper)
            time.sleep(0)

    with ThreadPoolExecutor(len(helpers) or 1) as pool:
        try:
            running = [pool.submit(keep_helping, helper) for helper in helpers]
            yield
        finally:
            is_over.set()
    for one in running:
        one.result()
