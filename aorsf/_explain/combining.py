"""Join forests, and explain the pooled trees afresh."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.forest import Forest
from aorsf._base.model import detach_data, trees_of
from aorsf._core.jit import Bytes
from aorsf._core.tree.assembly import Assembly
from aorsf._core.tree.trees import Trees, count_trees, first_entries, runs
from aorsf._design import CodedColumn, Design
from aorsf._design.design import ROUTE
from aorsf._design.formula.functions import FACTOR_MAKERS
from aorsf._design.formula.syntax import deparse, walk
from aorsf._runtime.arguments import listing, public, whole_number

_COUNTERS = ("as.numeric", "as.integer", "<", "<=", ">", ">=")


def _same(first: Any, second: Any) -> bool:
    """Compare plain data, arrays within it included."""
    if is_dataclass(first) and type(first) is type(second):
        return _same(vars(first), vars(second))
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return _same(list(first.items()), list(second.items()))
    if isinstance(first, CodedColumn):  # It holds no arrays, and there can be thousands.
        return first == second
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        return len(first) == len(second) and all(map(_same, first, second, strict=False))
    if isinstance(first, pd.CategoricalDtype):  # Unordered ones are `==` in any order.
        return first == second and first.categories.equals(second.categories)
    if isinstance(first, pd.Index):
        return first.equals(second)
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray | pd.Index):
        are_floats = all(np.asarray(one).dtype.kind == "f" for one in (first, second))
        return np.array_equal(first, second, equal_nan=are_floats)
    return bool(first == second)


def all_same(values: Sequence[Any]) -> bool:
    return all(_same(values[0], other) for other in values[1:])


def _coding(design: Design) -> tuple[Any, ...]:
    variables = [(one.name, one.levels, one.ordered) for one in design.variables]
    of_outcome = {deparse(node) for node in design.parsed.outcome if node.value in FACTOR_MAKERS}
    learned = {call: state for call, state in design.states.items() if call not in of_outcome}
    gaps = None if design.gap_fills is None else np.isnan(design.gap_fills)
    return variables, design.columns, design.atom_levels, learned, gaps


def _meaning_of_outcome(fit: Forest) -> Any:
    """`as.numeric(grade)` depends on the order of the levels, where classes do not."""
    if fit.class_levels is not None:
        return {*fit.class_levels}
    counts_levels = any(
        node.value in _COUNTERS for part in fit.design.parsed.outcome for node in walk(part)
    )
    return fit.design.outcome_factors if counts_levels else None


def _relabelled(rows: Any, places: np.ndarray, classes: pd.CategoricalDtype) -> Any:
    if rows is None or rows.outcome is None:
        return rows
    codes = places[rows.outcome.codes]
    outcome = replace(rows.outcome, codes=codes, levels=classes.categories, ordered=classes.ordered)
    return replace(rows, outcome=outcome)


def _in_class_order[SomeForest: Forest](fit: SomeForest, first: Forest) -> SomeForest:
    """View a forest with its classes numbered as the first one's are."""
    own, classes = fit.response.classes, first.response.classes
    if own is None or classes is None or _same(own, classes):
        return fit
    places, trees = classes.categories.get_indexer(own.categories).astype(np.int32), trees_of(fit)
    key, is_leaf = trees.key.copy(), trees.child == 0
    entries = runs(first_entries(trees)[is_leaf], trees.count[is_leaf])[0]
    key[entries] = places[key[entries]]
    cutoff = None if fit.response.cutoff is None else fit.response.cutoff[places.argsort()]
    fit = replace(
        fit,
        trees=Trees(**trees.as_dict() | {"key": key}),
        response=replace(fit.response, classes=classes, cutoff=cutoff),
    )
    return fit.with_rows(lambda rows: _relabelled(rows, places, classes))


def _check_alike(forests: Sequence[Forest]) -> None:
    kinds = {type(fit) for fit in forests}
    if len(kinds) != 1 or not getattr(forests[0], "is_bagged", False):
        raise TypeError(
            "combine() takes forests that all come from random_forest(), or all from orsf(), "
            f"not {listing(sorted(kind.__name__ for kind in kinds)) or 'none'}."
        )
    needs: dict[str, list[Any]] = {
        "outcome and classes": [
            (f.design.parsed.outcome_text, _meaning_of_outcome(f)) for f in forests
        ],
        'use of na_action="route"': [fit.na_action == ROUTE for fit in forests],
        "type": [fit.tree_type for fit in forests],
        "predictors, with the same order, levels, gaps and learned transformations": [
            _coding(fit.design) for fit in forests
        ],
        "event times, which their leaves refer to": [fit.response.event_times for fit in forests],
        "causes and entry times": [
            (r.causes, r.baseline if r.has_entry else None) for r in (f.response for f in forests)
        ],
    }
    for need, values in needs.items():
        if not all_same(values):
            raise ValueError(f"Forests can be combined only if they have the same {need}.")


def _have_same_rows(forests: Sequence[Forest]) -> bool:
    rows = [
        (t.index, t.x, t.outcome, t.weights, t.subjects) for fit in forests if (t := fit.training)
    ]
    return len(rows) == len(forests) and all_same(rows)


def _pooled_bags(forests: Sequence[Forest]) -> Bytes | None:
    if all(fit.in_bag is None for fit in forests):
        return None
    n_bytes = (forests[0].n_obs + 7) // 8
    return np.concatenate(
        [
            np.full((len(fit.seeds), n_bytes), 255, np.uint8) if fit.in_bag is None else fit.in_bag
            for fit in forests
        ]
    )


def _root_splits(fit: Forest) -> set[Any]:
    """Pair each seed with its tree's first split. A tree without one says nothing of its rows."""
    trees = trees_of(fit)
    roots = trees.first_node[:-1]
    is_split = trees.child[roots] > 0
    roots = roots[is_split]
    return {*zip(fit.seeds[is_split], trees.cut[roots] + trees.gain[roots], strict=True)}


def pool_trees[SomeForest: Forest](forests: Sequence[SomeForest]) -> SomeForest:
    """Give the first forest with everyone's trees, and without its rows unless all share them."""
    seeds = np.concatenate([fit.seeds for fit in forests])
    assembly, n_joined = Assembly(len(seeds)), 0
    for fit in forests:
        assembly.add(n_joined, trees_of(fit).as_dict())
        n_joined += count_trees(trees_of(fit))
    pooled = replace(forests[0], trees=assembly.finish(), seeds=seeds, column_importance={})
    has_same_rows = _have_same_rows(forests)
    # Without the rows, a seed that has given the same root has given the same tree.
    marks = [{*fit.seeds} if has_same_rows else _root_splits(fit) for fit in forests]
    if len(set().union(*marks)) < sum(map(len, marks)):
        raise ValueError(
            "These forests share a seed, so their trees would repeat. Give each its own."
        )
    if has_same_rows:
        pooled.in_bag = _pooled_bags(forests)
    else:
        detach_data(pooled)
        pooled.in_bag = pooled.marks = None
    return pooled


def combine[SomeForest: Forest](*forests: SomeForest) -> SomeForest:
    """Join forests into one that has all their trees.

    If they hold the same training rows, every out-of-bag result and importance is computed
    afresh from the pooled trees. Otherwise the result has no out-of-bag results or
    recalibration, and takes its number of rows and its values for imputation from the first
    forest.

    Parameters
    ----------
    *forests : RandomForest or ObliqueForest
        Forests of one kind, with the same outcome and predictors, and different seeds. Survival
        forests need the same event times, and oblique ones the same settings. Classes match by
        label. The forests are left as they are.

    Returns
    -------
    RandomForest or ObliqueForest

    Examples
    --------
    >>> from aorsf import combine, penguins, random_forest
    >>> parts = [random_forest(penguins, "species ~ .", ntree=50, seed=k) for k in range(3)]
    >>> combine(*parts).ntree
    150
    """
    _check_alike(forests)
    for fit in forests:
        trees_of(fit)
    forests = tuple(_in_class_order(fit, forests[0]) for fit in forests)
    if not all_same([fit.response.cutoff for fit in forests]):
        raise ValueError("Forests can be combined only if they have the same cutoff.")
    return forests[0].join(forests)


@public
def grow(fit: Any, how_many: int, seed: int | None = None) -> Any:
    """Give a forest with more trees, and with its out-of-bag results computed afresh.

    Parameters
    ----------
    fit : RandomForest or ObliqueForest
        It is left as it is.
    how_many : int
        The number of trees to add.
    seed : int, optional
        For those; by default one that follows from the forest's own.

    Examples
    --------
    >>> from aorsf import grow, penguins, random_forest
    >>> grow(random_forest(penguins, "species ~ .", ntree=50), 25).ntree
    75
    """
    trees_of(fit)
    if not (names := {"ntree", "tree_seeds"} & fit.arguments().keys()):
        raise TypeError(f"grow() is for random_forest and orsf, not {fit.family}; see gbm_more().")
    count = whole_number("how_many", how_many, 1)
    seed = int(fit.seeds[-1]) if seed is None else seed
    more = (
        {"ntree": count, "seed": seed}
        if "ntree" in names
        else {"n_tree": count, "tree_seeds": seed}
    )
    return combine(fit, fit.orsf_update(**more))
