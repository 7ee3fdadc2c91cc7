"""The arguments of `random_forest`, checked against the data."""

import dataclasses
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._base.growing.axis import AxisRules
from aorsf._base.growing.growth import check_seed, count_units, sampling_units
from aorsf._base.growing.unsplit import heavy_row
from aorsf._base.outcomes import CLASSIFICATION, OUTCOMES, REGRESSION, SURVIVAL, OutcomeKind
from aorsf._core.jit import Floats, Ints
from aorsf._design import Classes, Training
from aorsf._design.data.table import Table, is_default_index
from aorsf._design.data.weights import column_or_array
from aorsf._design.design import Design
from aorsf._runtime.arguments import (
    check_memory,
    clamp,
    count_or_share,
    flag,
    listing,
    number,
    warn,
    whole_number,
)

_SHARE_WITHOUT_REPLACEMENT = 0.632
_SIZES = ("mtry", "nodesize", "sampsize")
_SLACK = 1e-7  # Scaled weights that should add up to a whole number can pass it by a hair.


class Conventions(NamedTuple):
    """What R's randomForest does for one kind of outcome."""

    mtry: Callable[[int], int]
    nodesize: int
    sizes: Callable[[int], dict[str, Any]]  # The `AxisRules` that a `nodesize` means.
    measures: tuple[str, str]  # Of importance: type 1 and type 2.


CONVENTIONS = {
    REGRESSION: Conventions(
        lambda n_columns: max(n_columns // 3, 1),
        5,
        lambda size: {"split_min_weight": size + _SLACK},
        ("%IncMSE", "IncNodePurity"),
    ),
    CLASSIFICATION: Conventions(
        math.isqrt,
        1,
        lambda size: {"split_min_rows": size + 1},
        ("MeanDecreaseAccuracy", "MeanDecreaseGini"),
    ),
    SURVIVAL: Conventions(
        lambda n_columns: math.ceil(n_columns**0.5),
        3,
        lambda size: {"leaf_min_rows": size, "split_min_rows": 2 * size},
        ("MeanDecreaseConcordance", "MeanLogRank"),
    ),
}


@dataclasses.dataclass(frozen=True, eq=False)
class ForestSettings:
    """`random_forest` documents these."""

    ntree: int
    mtry: int
    replace: bool
    sampsize: tuple[int, ...]  # By stratum.
    strata: Ints | None  # Each row's, or each subject's, from 0.
    nodesize: int
    maxnodes: int | None
    cutoff: Floats | None
    mtry_select_prob: Floats | None  # At least `mtry` are positive.
    seed: int | None  # None in a combined forest.
    classwt: Floats | None = None  # Each class's share of the weight.
    # Each size that was given, as it was given; the others are derived afresh in an update.
    asked: dict[str, Any] | None = None

    def weights_of(self, training: Training) -> Floats:
        if self.classwt is None or not isinstance(training.outcome, Classes):
            return training.weights
        codes = training.outcome.codes
        return training.weights * self.classwt[codes] / np.bincount(codes, training.weights)[codes]

    def for_rows(self, training: Training, rows: np.ndarray, design: Design) -> ForestSettings:
        """Draw the same share of each stratum from the rows of a mask.

        `training` may lack some columns of `design`, which these settings were for.
        """
        chances, n_drawable = self.mtry_select_prob, training.x.shape[1]
        if chances is not None:
            chances = chances[design.places_of(training.design)]
            chances = chances if chances.any() else np.ones(len(chances))
            n_drawable = int(np.count_nonzero(chances))
        units = sampling_units(training)
        strata = np.zeros(count_units(training), np.int32) if self.strata is None else self.strata
        kept = strata[np.unique(units[rows])]
        present, codes = np.unique(kept, return_inverse=True)
        shares = np.bincount(kept)[present] / np.bincount(strata)[present]
        draws = np.ceil(np.array(self.sampsize)[present] * shares - _SLACK).astype(int)
        return dataclasses.replace(
            self,
            sampsize=tuple(draws.tolist()),
            strata=None if self.strata is None else codes.astype(np.int32),
            seed=self.seed or 0,
            mtry=min(self.mtry, n_drawable),
            mtry_select_prob=chances,
        )

    def as_given(self, old: Training, new: Training, changed: Collection[str]) -> dict[str, Any]:
        """Give the arguments of `settle` for other rows."""
        given, usual = dict(vars(self)), settle(old, replace=self.replace, seed=0)
        if (asked := given.pop("asked")) is None:  # Format 1 did not record it.
            asked = {name: given[name] for name in _SIZES if given[name] != vars(usual)[name]}
        given |= {name: asked.get(name) for name in _SIZES}
        if self.mtry_select_prob is not None:
            chances = dict(
                zip((c.name for c in old.design.columns), self.mtry_select_prob, strict=True)
            )
            given["mtry_select_prob"] = [chances.get(one.name) for one in new.design.columns]
        if self.strata is None or "strata" in changed:
            return given
        by_row, source = self.strata[sampling_units(old)], new.source
        if (
            isinstance(old.outcome, Classes)
            and len(self.sampsize) > 1
            and np.array_equal(by_row, np.unique(old.outcome.codes, return_inverse=True)[1])
        ):
            return given | {"strata": None}
        if not new.index.equals(old.index):
            raise ValueError("The fit's strata were for other rows; pass strata= as well.")
        given["strata"] = np.zeros(len(source.index), int)
        given["strata"][slice(None) if source.kept is None else source.kept] = by_row
        return given

    def obstacles(self, training: Training) -> Iterator[str]:
        if self.maxnodes == 1:
            yield "maxnodes is 1"
        if heavy := heavy_row(training):
            yield f"{heavy}a tree draws little else"
        yield f"sampsize={sum(self.sampsize)} and nodesize={self.nodesize} leave no cut that gains"

    def rules(self, kind: OutcomeKind) -> AxisRules:
        sizes = CONVENTIONS[kind].sizes(self.nodesize)
        return AxisRules(self.mtry, self.mtry_select_prob, max_leaves=self.maxnodes, **sizes)


def one_each(name: str, values: Any, labels: Sequence[Any], noun: str) -> list[Any]:
    """Give a value for each label, from a sequence in that order or from labelled values."""
    if callable(values):
        raise TypeError(
            f"{name} got the method {values.__name__} itself. Call it: {values.__name__}()."
        )
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    is_labelled = isinstance(values, pd.Series) and (
        set(values.index) == set(labels) or not is_default_index(values.index, len(values))
    )
    if is_labelled or isinstance(values, Mapping):
        by_label = dict(values.items())
        if len(values) == len(labels) and set(by_label) == set(labels):
            return [by_label[label] for label in labels]
        found = f"the labels {listing(by_label)}"
    elif len(flat := np.ravel(np.array(values, object))) == len(labels):
        return flat.tolist()
    else:
        found = str(len(flat))
    raise ValueError(
        f"{name} must have one value for each {noun} ({listing(labels)}), but has {found}."
    )


def _chances(given: Any, training: Training) -> Floats | None:
    if given is None:
        return None
    names = [column.name for column in training.design.columns]
    values = one_each("mtry_select_prob", given, names, "predictor")
    chances = np.array([number("Each of mtry_select_prob", value, 0) for value in values])
    if not chances.any():
        raise ValueError("mtry_select_prob is all zero, which leaves no predictor to draw.")
    return chances / chances.max()


def _by_class(name: str, given: Any, training: Training, most: float) -> Floats | None:
    if given is None:
        return None
    if not isinstance(training.outcome, Classes):
        raise ValueError(f"{name} is for classification, not {training.outcome.tree_type}.")
    values = one_each(name, given, training.outcome.levels.tolist(), "class")
    return np.array([number(f"Each {name}", value, 0, most, above=True) for value in values])


def _read_strata(strata: Any, data: pd.DataFrame | None, training: Training) -> pd.Series:
    strata, kept = pd.Series(column_or_array("strata", strata, Table(data))), training.source.kept
    strata = strata if kept is None else strata[kept]
    if strata.isna().any():
        raise ValueError("strata has missing values; give those rows a stratum, or drop them.")
    return strata


def _stratify(
    strata: Any, sampsize: Any, data: pd.DataFrame | None, training: Training
) -> tuple[Ints | None, list[Any]]:
    """Give each row's stratum, and the labels of the strata that have rows."""
    outcome = training.outcome
    if strata is not None:
        codes, labels = pd.factorize(_read_strata(strata, data, training), sort=True)
        return codes.astype(np.int32), labels.tolist()
    if not pd.api.types.is_list_like(sampsize) or len(sampsize) == 1:
        return None, ["all rows"]
    if not isinstance(outcome, Classes):
        raise ValueError(f"For {outcome.tree_type}, several values of sampsize need strata=.")
    present, codes = np.unique(outcome.codes, return_inverse=True)
    return codes.astype(np.int32), outcome.levels[present].tolist()


def _by_unit(strata: Ints, training: Training) -> Ints:
    units, by_unit = sampling_units(training), np.empty(count_units(training), np.int32)
    by_unit[units] = strata
    if (mixed := by_unit[units] != strata).any():
        raise ValueError(
            "A subject is sampled whole, so its rows must share a stratum, but rows "
            f"{listing(training.index[mixed].tolist())} differ from their subjects' last."
        )
    return by_unit


def _draws(sampsize: Any, labels: list[Any], sizes: list[int], replace: bool) -> list[int]:
    if sampsize is None:
        return sizes if replace else [math.ceil(_SHARE_WITHOUT_REPLACEMENT * n) for n in sizes]
    values = one_each("sampsize", sampsize, labels, "stratum")
    draws = [whole_number("sampsize", value, int(len(values) == 1)) for value in values]
    if not any(draws):
        raise ValueError("sampsize is all zero, which leaves no rows to fit.")
    return draws


def settle(
    training: Training,
    data: pd.DataFrame | None = None,
    *,
    ntree: Any = 500,
    mtry: Any = None,
    replace: Any = True,
    sampsize: Any = None,
    strata: Any = None,
    nodesize: Any = None,
    maxnodes: Any = None,
    classwt: Any = None,
    cutoff: Any = None,
    mtry_select_prob: Any = None,
    seed: Any = None,
) -> ForestSettings:
    """Check the arguments and derive those left at None. `data` holds a named `strata`."""
    (n_rows, n_columns), kind = training.x.shape, OUTCOMES[training.outcome.tree_type]
    ntree, replace = whole_number("ntree", ntree, 1), flag("replace", replace)
    check_memory(ntree * (n_rows // 64 + 8), f"A forest of {ntree:,} trees", "Lower ntree.")
    chances = _chances(mtry_select_prob, training)
    limits = {
        "mtry": n_columns if chances is None else int(np.count_nonzero(chances)),
        "nodesize": n_rows // 2 if kind.has_events else n_rows,
    }
    defaults = {"mtry": CONVENTIONS[kind].mtry(n_columns), "nodesize": CONVENTIONS[kind].nodesize}
    given = {
        "mtry": None if mtry is None else count_or_share("mtry", mtry, n_columns),
        "nodesize": None if nodesize is None else whole_number("nodesize", nodesize, 1),
    }
    values = {name: one or min(defaults[name], limits[name]) for name, one in given.items()}
    codes, labels = _stratify(strata, sampsize, data, training)
    codes = None if codes is None else _by_unit(codes, training)
    sizes = [count_units(training)] if codes is None else np.bincount(codes).tolist()
    names = ["sampsize"] if codes is None else [f"sampsize[{label!r}]" for label in labels]
    values |= zip(names, _draws(sampsize, labels, sizes, replace), strict=True)
    values = clamp(values, limits if replace else limits | dict(zip(names, sizes, strict=True)))
    whole = [
        label for label, name, n in zip(labels, names, sizes, strict=True) if values[name] == n
    ]
    if not replace and 0 < len(whole) < len(labels):
        warn(
            f"Every tree draws all the rows of {listing(whole)}, so the out-of-bag results leave "
            "those out. Lower their sampsize, or sample with replacement."
        )
    draws = tuple(values[name] for name in names)
    asked: dict[str, Any] = {"mtry": mtry and (float(mtry) if mtry < 1 else given["mtry"])}
    asked |= {"nodesize": given["nodesize"], "sampsize": None if sampsize is None else draws}
    return ForestSettings(
        asked={name: value for name, value in asked.items() if value is not None},
        ntree=ntree,
        mtry=values["mtry"],
        replace=replace,
        sampsize=draws,
        strata=codes,
        nodesize=values["nodesize"],
        maxnodes=None if maxnodes is None else whole_number("maxnodes", maxnodes, 1),
        cutoff=_by_class("cutoff", cutoff, training, 1),
        classwt=_by_class("classwt", classwt, training, 1e100),
        mtry_select_prob=chances,
        seed=check_seed("seed", seed),
    )
