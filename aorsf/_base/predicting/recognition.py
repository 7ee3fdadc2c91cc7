"""Recognise a model's training rows among others, and predict those out of bag."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._base.model import Model
from aorsf._core.jit import Floats, Longs
from aorsf._design import Outcome
from aorsf._design.data.marks import mark_outcomes, mark_rows
from aorsf._runtime.threads import batches

UNSEEN = -1
NEW, LEFT_OUT, APPARENT = "new data", "out of bag", "apparent"
UNCHECKED = "given data"  # By a model that kept no trace of its rows.
_BITS_AT_ONCE = 1 << 24


def _label_codes(own: pd.Index, given: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    if own.equals(given) and own.is_unique:
        return np.arange(len(own)), np.arange(len(own))
    own, given = own.to_flat_index(), given.to_flat_index()
    if own.dtype != given.dtype:  # Times of different units, for one, are then still equal.
        own, given = own.astype(object), given.astype(object)
    codes = own.append(given).factorize(use_na_sentinel=False)[0]
    return codes[: len(own)], codes[len(own) :]


def _find(own: Longs, given: Longs) -> np.ndarray:
    """Give each one's place in `own`. Repeats pair off in order, and then start again."""
    if np.array_equal(own, given):
        return np.arange(len(own))
    order = np.argsort(own, kind="stable")
    first, stop = (np.searchsorted(own[order], given, side) for side in ("left", "right"))
    turn = pd.Series(given).groupby(given).cumcount().to_numpy() % np.maximum(stop - first, 1)
    return np.where(stop > first, order[np.minimum(first + turn, len(own) - 1)], UNSEEN)


def _is_beyond_chance(n_found: Any, expected: float) -> bool:
    return bool(n_found > expected + 3 * expected**0.5)


def _places(own: Longs, given: Longs, own_labels: Longs, labels: Longs) -> np.ndarray:
    """Coarse values can agree by chance, and so can labels that only number the rows."""
    places = _find(own + own_labels, given + labels)
    if (places >= 0).all():
        return places
    distinct, counts = np.unique(own, return_counts=True)
    at = np.minimum(np.searchsorted(distinct, given), len(distinct) - 1)
    n_alike, has_label = counts[at] * (distinct[at] == given), np.isin(labels, own_labels)
    n_found, by_chance = np.count_nonzero(places >= 0), n_alike[has_label].sum() / len(own)
    if n_found < has_label.sum() and not _is_beyond_chance(n_found, by_chance):
        places[:] = UNSEEN
    # A row may have lost its label. A new one meets its like as often as training rows do.
    is_open = places == UNSEEN
    by_chance = is_open.sum() * counts[counts > 1].sum() / len(own)
    if _is_beyond_chance(np.count_nonzero(n_alike[is_open]), by_chance):
        places[is_open] = _find(own, given[is_open])
    return places


def recognise(
    fit: Model, x: Floats, index: pd.Index, outcome: Outcome | None = None
) -> np.ndarray | None:
    """Give each row's place among the training rows, or UNSEEN; None if the fit cannot tell."""
    if (marks := fit.marks if fit.training is None else fit.training.marks) is None:
        return None
    own, given = marks[0], mark_rows(x)
    if outcome is not None:
        own, given = own + marks[1], given + mark_outcomes(outcome)
    own_labels, labels = (
        mark_rows(codes[:, None] * 1.0) for codes in _label_codes(fit.index, index)
    )
    places = _places(own, given, 5 * own_labels, 5 * labels)
    return np.where(places < fit.n_fitted, places, UNSEEN)


def edited_rows(fit: Model, index: pd.Index, places: np.ndarray) -> pd.Index:
    """Give the labels of training rows that come only with other values."""
    own, given = _label_codes(fit.index, index)
    return index[np.isin(given, own) & ~np.isin(given, given[places >= 0])]


def with_bags_for[SomeModel: Model](fit: SomeModel, places: np.ndarray) -> SomeModel:
    """View a forest with a bag bit for each of these rows. An unseen row is in no bag."""
    assert fit.in_bag is not None
    if np.array_equal(places, np.arange(len(places))):
        return fit
    byte, bit = places >> 3, np.where(places >= 0, 1 << (places & 7), 0).astype(np.uint8)
    bags = [
        np.packbits(fit.in_bag[trees.start : trees.stop, byte] & bit, axis=1, bitorder="little")
        for trees in batches(0, len(fit.in_bag), _BITS_AT_ONCE // max(len(places), 1))
    ]
    return replace(fit, in_bag=np.concatenate(bags))


def describe_rows(places: np.ndarray | None, is_out_of_bag: bool) -> str:
    """Say how rows are scored."""
    if places is None or (places == UNSEEN).all():
        return UNCHECKED if places is None else NEW
    seen = LEFT_OUT if is_out_of_bag else APPARENT
    return seen if (places >= 0).all() else f"{NEW} and {seen}"
