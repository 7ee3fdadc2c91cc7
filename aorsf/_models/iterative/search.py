"""Find interactions on a forest's paths, and score them over bootstrap forests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._base.model import Model, training_of, trees_of
from aorsf._core.explain.intersections import Sets
from aorsf._core.jit import Floats
from aorsf._core.tree.traverse import ALL_ROWS, OUT_OF_BAG
from aorsf._core.tree.trees import midpoint
from aorsf._design import Classes, Numeric, Outcome
from aorsf._models.forest.paths import Features, leaf_predictions, read_paths, visit_leaves
from aorsf._models.iterative.item_sets import ItemSet, RitSettings, intersect, weigh
from aorsf._runtime.arguments import check_names, choice, number, whole_number
from aorsf._runtime.threads import Workers

SCORES = ("prevalence", "precision", "cpe", "sta_cpe", "fsd", "sta_fsd", "mip", "sta_mip")
_RIT_PARAM = {"depth": 5, "ntree": 500, "nchild": 2, "class_id": 1, "min_nd": 1, "class_cut": None}


@dataclass(frozen=True, eq=False)
class Search:
    """`irf` documents these."""

    features: Features
    rit: RitSettings
    class_id: int
    class_cut: float | None
    min_nd: int
    oob_importance: bool
    scale: str
    n_bootstrap: int

    def classes(self, outcome: Outcome) -> np.ndarray:
        if isinstance(outcome, Classes):
            return outcome.codes
        assert isinstance(outcome, Numeric) and self.class_cut is not None
        return (outcome.values >= self.class_cut).astype(np.int32)


def _class_cut(given: Any, y: Floats) -> float:
    """At either end of the outcome, move half a step in: one side would have no rows or leaves."""
    values = np.unique(y)
    cut = float(np.median(y))
    if given is not None:
        cut = number("class_cut", given, values[0], values[-1], above=True)
    if values[0] < cut < values[-1]:
        return cut
    return float(midpoint(*(values[:2] if cut == values[0] else values[-2:])))


def read_rit_param(given: Any, outcome: Outcome) -> dict[str, Any]:
    """Give the fields of `Search` that `rit_param` sets."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"rit_param must be a dict such as {{'depth': 5}}, not {given!r}.")
    check_names(given or (), _RIT_PARAM, "rit_param=dict")
    values: dict[str, Any] = {**_RIT_PARAM, **(given or {})}
    class_id, cut = values["class_id"], values["class_cut"]
    levels = outcome.levels.tolist() if isinstance(outcome, Classes) else [0, 1]
    if isinstance(class_id, str):
        names = list(map(str, levels))
        class_id = names.index(choice("class_id", class_id, names))
    if isinstance(outcome, Classes) and cut is not None:
        raise ValueError("class_cut is for regression; choose a class with class_id.")
    limits = {"depth": 2, "nchild": 1, "ntree": 1}
    return {
        "rit": RitSettings(*(whole_number(k, values[k], least) for k, least in limits.items())),
        "class_id": whole_number("class_id", class_id, 0, len(levels) - 1),
        "class_cut": _class_cut(cut, outcome.values) if isinstance(outcome, Numeric) else None,
        "min_nd": whole_number("min_nd", values["min_nd"], 0),
    }


class Leaves(NamedTuple):
    sets: Sets
    weights: Floats  # Of the class sought and of the others; 0 in a leaf that is too small.
    predicts_class: np.ndarray


def read_leaves(fit: Model, search: Search, workers: Workers) -> Leaves:
    training = training_of(fit, "The search for interactions")
    paths = read_paths(trees_of(fit), search.features, True, workers)
    selection, count = OUT_OF_BAG if search.oob_importance else ALL_ROWS, len(paths.leaves)
    rows, leaves = visit_leaves(fit, training.x, selection, workers)
    is_other = search.classes(training.outcome) != search.class_id
    cells = 2 * leaves + is_other[rows]
    weights: np.ndarray = np.bincount(cells, training.weights[rows], 2 * count).reshape(count, 2)
    is_kept = np.bincount(leaves, minlength=count) >= search.min_nd
    predicted: np.ndarray = leaf_predictions(fit, paths)
    if search.class_cut is not None:
        predicted = predicted > search.class_cut
    return Leaves(paths.sets, weights * is_kept[:, None], is_kept & (predicted == search.class_id))


def find_sets(leaves: Leaves, search: Search, seed: int, workers: Workers) -> set[ItemSet]:
    if np.count_nonzero(leaves.predicts_class) < 2:
        return set()
    chances = leaves.weights[:, 0] * leaves.predicts_class
    return intersect(leaves.sets, chances, search.rit, seed, workers)


def _share(part: Floats, whole: Any) -> Floats:
    return part / np.where(whole > 0, whole, 1.0)


def _contrast(value: Floats, baseline: Floats, scale: str) -> list[np.ndarray]:
    """Give a metric, and whether it is positive. On the log scale, 0 against 0 is no change."""
    if scale == "difference":
        return [value - baseline, value > baseline]
    with np.errstate(divide="ignore", invalid="ignore"):
        return [np.where(value == baseline, 0.0, np.log(value / baseline)), value > baseline]


class Candidates:
    """Sets to score, indexed once along with the subsets that their scores need."""

    def __init__(self, sets: Sequence[ItemSet]) -> None:
        places: dict[ItemSet, int] = {(): 0}

        def index(some: Sequence[ItemSet]) -> np.ndarray:
            return np.array([places.setdefault(one, len(places)) for one in some], np.int64)

        self.sets, self._whole = sets, index(sets)
        self._singles = index([(item,) for one in sets for item in one])
        self._less_one = index([one[:k] + one[k + 1 :] for one in sets for k in range(len(one))])
        self._starts = np.cumsum([0, *map(len, sets)])[:-1]
        self._queries = list(places)

    def score(self, leaves: Leaves, scale: str, workers: Workers) -> Floats:
        """Give sets x `SCORES`, for one forest."""
        ours, others = weigh(leaves.sets, leaves.weights, self._queries, workers).T
        prevalence, elsewhere = _share(ours, ours[0]), _share(others, others[0])
        precision, whole = _share(ours, ours + others), self._whole
        if_independent = np.multiply.reduceat(prevalence[self._singles], self._starts)
        best_subset = np.maximum.reduceat(precision[self._less_one], self._starts)
        return np.column_stack(
            [
                prevalence[whole],
                precision[whole],
                *_contrast(prevalence[whole], elsewhere[whole], scale),
                *_contrast(prevalence[whole], if_independent, scale),
                *_contrast(precision[whole], best_subset, scale),
            ]
        )


def interaction_table(names: list[str], scores: Sequence[Floats]) -> pd.DataFrame:
    """Average each bootstrap's `SCORES` and stability."""
    with np.errstate(invalid="ignore"):  # Infinite logs of both signs have no mean.
        table = pd.DataFrame(np.mean(scores, axis=0), columns=[*SCORES, "stability"])
    table.insert(0, "int", pd.Series(names, dtype=str))
    return table.sort_values(
        ["cpe", "prevalence", "int"], ascending=[False, False, True], ignore_index=True
    )
