"""A long job of many parts, with one progress bar, which stops as a whole."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, Self

from aorsf._runtime.progress import ProgressBar
from aorsf._runtime.threads import Workers


class Job:
    """Hands out `Workers` that report here, and that give up once any part has failed.

    A job that is itself a part of another gives up with that one.
    """

    def __init__(self, label: str, total: float, workers: Workers) -> None:
        self._bar, self._n_threads = ProgressBar(label, total, workers.verbose), workers.count
        self._owner, self._lock = threading.get_ident(), threading.Lock()
        self._done, self._is_cancelled = 0.0, False
        self._outer: Job | None = workers.job if isinstance(workers, _Part) else None

    def __enter__(self) -> Self:
        self._bar.show(0.0)
        return self

    def __exit__(self, *failure: object) -> None:
        self._bar.close(self._done)

    def advance(self, amount: float) -> None:
        if self._is_cancelled:
            raise CancelledError
        if self._outer:
            self._outer.advance(0.0)
        with self._lock:
            self._done += amount
        if threading.get_ident() == self._owner:
            self._bar.show(self._done)

    def part(self, share: float, n_threads: int = 0) -> Workers:
        """Give workers whose every run counts for `share` of the total."""
        return _Part(n_threads or self._n_threads, False, self, share)

    def each[Task, Result](
        self,
        function: Callable[[Task, Workers], Result],
        tasks: Sequence[Task],
        most_at_once: int = 0,
    ) -> list[Result]:
        """Give `function(task, workers)` for each task, which counts for 1 of the total."""

        def run(place: int, n_threads: int) -> Result:
            result = function(tasks[place], self.part(0.0, n_threads))
            self.advance(1)
            return result

        return self.map(run, len(tasks), most_at_once)

    def map[Result](
        self, function: Callable[[int, int], Result], count: int, most_at_once: int = 0
    ) -> list[Result]:
        """Give `function(place, n_threads)` for each place, several at a time."""
        results: dict[int, Result] = {}
        finished, n_at_once = threading.Event(), min(self._n_threads, count, most_at_once or count)

        def work(places: Iterator[int]) -> Iterator[float]:
            try:
                for place in places:
                    results[place] = function(place, -(-self._n_threads // n_at_once))
                    yield 1
                if len(results) == count:
                    finished.set()
                # An idle thread waits here, where it can draw the bar and pass on a Ctrl-C.
                while not finished.wait(0.05):
                    self.advance(0.0)
            except BaseException as error:
                if self._is_cancelled and isinstance(error, CancelledError):
                    return  # The thread that failed has the cause.
                self._is_cancelled = True
                raise

        Workers(n_at_once, False).run("", work, range(count), count)
        return [results[place] for place in range(count)]


@dataclass(frozen=True)
class _Part(Workers):
    job: Any = None
    share: float = 0.0

    def run(
        self,
        label: str,
        work: Callable[[Iterator[Any]], Iterator[float]],
        tasks: Sequence[Any],
        total: float,
    ) -> None:
        def reported(queue: Iterator[Any]) -> Iterator[float]:
            for amount in work(queue):
                self.job.advance(self.share * amount / total)
                yield amount

        super().run(label, reported, tasks, total)

    @property
    def quiet(self) -> Workers:
        return self.job.part(0.0, self.n_thread)
