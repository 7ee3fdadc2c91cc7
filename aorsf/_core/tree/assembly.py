"""Join batches of trees into one forest while they are still being grown."""

import threading
from collections.abc import Mapping

import numpy as np

from aorsf._core.tree.trees import ENTRY_FIELDS, NODE_FIELDS, Trees, first_trees

Arrays = Mapping[str, np.ndarray]
_RUNS = {"first_node": NODE_FIELDS, "first_entry": ENTRY_FIELDS}
_OFTEN_ZERO = ("missing", "kind")


class Assembly:
    """Copies each batch straight to its place, so the forest is never in memory twice."""

    def __init__(self, n_trees: int) -> None:
        self._n_trees, self._n_joined = n_trees, 0
        self._arrays = {offsets: np.zeros(n_trees + 1, np.int64) for offsets in _RUNS}
        self._early: dict[int, Arrays] = {}
        self._lock = threading.Lock()

    def add(self, first_tree: int, batch: Arrays) -> None:
        """Take the arrays of a `Trees`, from any thread. The caller may then reuse them."""
        with self._lock:
            if first_tree != self._n_joined:
                self._early[first_tree] = {name: array.copy() for name, array in batch.items()}
                return
            self._append(batch)
            while self._n_joined in self._early:
                self._append(self._early.pop(self._n_joined))

    def _append(self, batch: Arrays) -> None:
        first, stop = self._n_joined, self._n_joined + len(batch["first_node"]) - 1
        for offsets, names in _RUNS.items():
            used = int(self._arrays[offsets][first])
            self._arrays[offsets][first : stop + 1] = used + batch[offsets]
            needed = int(self._arrays[offsets][stop])
            for name in names:
                if name not in self._arrays or len(self._arrays[name]) < needed:
                    # Room that stays unwritten costs no memory.
                    larger = np.zeros(needed * self._n_trees // stop * 5 // 4, batch[name].dtype)
                    larger[:used] = self._arrays.get(name, larger)[:used]
                    self._arrays[name] = larger
                if name not in _OFTEN_ZERO or batch[name].any():
                    self._arrays[name][used:needed] = batch[name]
        self._n_joined = stop

    def finish(self) -> Trees:
        return first_trees(Trees(**self._arrays), self._n_trees)
