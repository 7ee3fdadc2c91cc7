"""Grow a forest's trees in batches on a user's executor, with the same result as here."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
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


def grow_on(executor: Executor | None, grower: Grower, seeds: Longs, workers: Workers) -> Grown:
    """Without an executor, all the trees grow in this process."""
    if executor is None:
        return grower(seeds, workers)
    n_trees, remote = len(seeds), Workers(workers.n_thread, False)
    forest, bags, counts = Assembly(n_trees), {}, []
    pending: dict[Future[Grown], range] = {}

    def work(_: Iterator[None]) -> Iterator[float]:
        for batch in batches(0, n_trees, -(-n_trees // MOST_BATCHES)):
            pending[executor.submit(grower, seeds[batch.start : batch.stop], remote)] = batch
        while pending:
            # Without a timeout, Windows would not deliver Ctrl-C.
            done = wait(pending, _POLL_SECONDS, FIRST_COMPLETED).done
            # `wait` never reports the futures that a shutdown cancelled.
            if any(future.cancelled() for future in pending):
                raise CancelledError("The executor was shut down, or cancelled a batch of trees.")
            for future in done:
                batch, grown = pending.pop(future), future.result()
                forest.add(batch.start, grown.trees.as_dict())
                bags[batch.start] = grown.in_bag
                counts.append(grown.counts)
                yield len(batch)
            yield 0

    try:
        workers.run("Growing trees", work, [None], n_trees)
    finally:
        for future in pending:
            future.cancel()
    in_bag = np.concatenate([bags[first] for first in sorted(bags)])
    return Grown(forest.finish(), in_bag, np.sum(counts, axis=0))
