"""Grow a forest's trees in batches on a user's executor, with the same result as here."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from aorsf._core.jit import Bytes, Longs
from aorsf._core.tree.assembly import Assembly
from aorsf._core.tree.trees import Trees
from aorsf._runtime.threads import Workers, batches

# The data travel with each batch, and an executor does not say how many workers it has.
MOST_BATCHES = 16
_POLL_SECONDS = 0.1


class Grown(NamedTuple):
    trees: Trees
    in_bag: Bytes
    counts: Longs  # Whatever adds up over the trees.


# Grows a tree from each seed. It has to pickle, and a tree may depend on no other.
Grower = Callable[[Longs, Workers], Grown]


def check_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
            "For a Dask client, pass client.get_executor()."
        )


@contextmanager
def results_from[Result](
    executor: Executor, calls: Sequence[Callable[[], Result]]
) -> Iterator[Iterator[dict[int, Result]]]:
    """Give, at short intervals, the results that came in, by place. Leaving cancels the rest."""
    pending: dict[Future[Result], int] = {}

    def poll() -> Iterator[dict[int, Result]]:
        for place, call in enumerate(calls):
            pending[executor.submit(call)] = place
        while pending:
            # Without a timeout, Windows would not deliver Ctrl-C.
            done = wait(pending, _POLL_SECONDS, FIRST_COMPLETED).done
            # `wait` never reports the futures that a shutdown cancelled.
            if any(future.cancelled() for future in pending):
                raise CancelledError("The executor was shut down, or cancelled a part of the work.")
            yield {pending.pop(future): future.result() for future in done}

    try:
        yield poll()
    finally:
        for future in pending:
            future.cancel()


def grow_on(executor: Executor | None, grower: Grower, seeds: Longs, workers: Workers) -> Grown:
    """Without an executor, all the trees grow in this process."""
    if executor is None:
        return grower(seeds, workers)
    n_trees, remote = len(seeds), Workers(workers.n_thread, False)
    forest, bags, counts = Assembly(n_trees), {}, []
    parts = batches(0, n_trees, -(-n_trees // MOST_BATCHES))
    calls = [partial(grower, seeds[part.start : part.stop], remote) for part in parts]
    with results_from(executor, calls) as rounds:

        def work(_: Iterator[None]) -> Iterator[float]:
            for finished in rounds:
                for place, grown in finished.items():
                    forest.add(parts[place].start, grown.trees.as_dict())
                    bags[place] = grown.in_bag
                    counts.append(grown.counts)
                yield sum(len(parts[place]) for place in finished)

        workers.run("Growing trees", work, [None], n_trees)
    in_bag = np.concatenate([bags[place] for place in sorted(bags)])
    return Grown(forest.finish(), in_bag, np.sum(counts, axis=0))
