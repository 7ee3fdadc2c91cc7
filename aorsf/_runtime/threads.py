"""Share a list of tasks among threads that live only as long as the call.

Kernels release the GIL. Unlike numba's own thread pools, these threads survive neither the
call nor a fork, allow concurrent callers, and stop promptly on Ctrl-C.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any

from aorsf._runtime.arguments import flag, whole_number
from aorsf._runtime.machine import usable_cores
from aorsf._runtime.progress import ProgressBar


def batches(start: int, stop: int, size: int) -> list[range]:
    size = max(size, 1)
    return [range(first, min(first + size, stop)) for first in range(start, stop, size)]


@dataclass(frozen=True)
class Workers:
    """A call's `n_thread` and `verbose_progress`."""

    n_thread: int = 0
    verbose: bool | None = None

    def overridden(self, n_thread: Any = None, verbose_progress: Any = None) -> Workers:
        """Apply a user's arguments, where None keeps the present setting."""
        workers = self
        if n_thread is not None:
            workers = replace(workers, n_thread=whole_number("n_thread", n_thread, 0))
        if verbose_progress is not None:
            workers = replace(workers, verbose=flag("verbose_progress", verbose_progress))
        return workers

    @property
    def count(self) -> int:
        return self.n_thread or usable_cores()

    def run[Task](
        self,
        label: str,
        work: Callable[[Iterator[Task]], Iterator[float]],
        tasks: Sequence[Task],
        total: float,
    ) -> None:
        """Run `work` on each thread, this one included, over one shared iterator of tasks.

        `work` yields its share of `total` at short intervals, and is abandoned at the next one
        if any thread fails.
        """
        queue, done = iter(tasks), [0.0] * max(min(self.count, len(tasks)), 1)
        bar, failed = ProgressBar(label, total, self.verbose), False

        def drain(thread: int) -> None:
            nonlocal failed
            try:
                for amount in work(queue):
                    done[thread] += amount
                    if failed:
                        return
                    if thread == 0:
                        bar.show(sum(done))
            except BaseException:
                failed = True
                raise

        bar.show(0.0)
        pool = ThreadPoolExecutor(len(done))
        try:
            others = [pool.submit(drain, thread) for thread in range(1, len(done))]
            drain(0)
            while others and wait(others, timeout=0.1).not_done:
                bar.show(sum(done))
            for other in others:
                other.result()
        finally:
            failed = True
            pool.shutdown()
            bar.close(sum(done))

    def map[Task, Result](
        self, label: str, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """Give `function` of each task, in order. Ctrl-C waits for the tasks in hand."""
        results: dict[int, Result] = {}

        def work(places: Iterator[int]) -> Iterator[float]:
            for place in places:
                results[place] = function(tasks[place])
                yield 1

        self.run(label, work, range(len(tasks)), len(tasks))
        return [results[place] for place in range(len(tasks))]

    @property
    def quiet(self) -> Workers:
        return Workers(self.n_thread, False)
