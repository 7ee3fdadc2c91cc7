"""Clean the labels of a factor, and find one set of labels in another."""

import math
import string
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from aorsf._runtime.arguments import listing, nearest

_TRUTH = {"true": 1.0, "false": 0.0}
_FULL_WIDTH_SHIFT = 0xFEE0
# Invisible spaces go, and the wide letters and digits of East Asian keyboards become plain.
_PLAIN: dict[int, str] = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"), "") | {
    ord(plain) + _FULL_WIDTH_SHIFT: plain for plain in string.ascii_letters + string.digits
}


def clean_label(label: Any) -> Any:
    """Drop stray spaces and compose accents. NFKC would go too far: it turns m² into m2.

    >>> clean_label(" stage  IV ")
    'stage IV'
    """
    if not isinstance(label, str):
        return label
    if not label.isascii():
        label = unicodedata.normalize("NFC", label.translate(_PLAIN))
    return " ".join(label.split())


def as_number(label: Any) -> float:
    """Return the number that a label spells, or NaN."""
    try:
        return float(label)
    except TypeError, ValueError:
        return _TRUTH.get(str(label).lower(), math.nan)


def level_positions(labels: Sequence[Any], levels: Sequence[Any]) -> np.ndarray:
    """Find each label among `levels`, or give NaN. The number 1.0 matches the text "1"."""
    exact = {level: position for position, level in enumerate(levels)}
    positions = np.array([exact.get(label, math.nan) for label in labels], dtype=np.float64)
    if others := np.isnan(positions).nonzero()[0].tolist():
        positions[others] = _positions_by_meaning([labels[k] for k in others], levels)
    return positions


def _meanings(label: Any, is_text: bool) -> list[tuple[bool, Any]]:
    number = as_number(label)
    return [(is_text, clean_label(str(label))), *[(is_text, number)] * (not math.isnan(number))]


def _positions_by_meaning(labels: Sequence[Any], levels: Sequence[Any]) -> list[float]:
    """Text matches text that cleans to the same, or else the one other value that it spells."""
    cleaned = {clean_label(level): position for position, level in enumerate(levels)}
    holders: dict[tuple[bool, Any], set[int]] = {}
    for position, level in enumerate(levels):
        for meaning in _meanings(level, isinstance(level, str)):
            holders.setdefault(meaning, set()).add(position)

    def find(label: Any) -> float:
        meanings = _meanings(label, not isinstance(label, str))
        matches = {position for meaning in meanings for position in holders.get(meaning, ())}
        return cleaned.get(clean_label(label), matches.pop() if len(matches) == 1 else math.nan)

    return list(map(find, labels))


def level_position(argument: str, label: Any, levels: tuple[Any, ...]) -> int:
    position = level_positions((label,), levels)[0] if isinstance(label, Hashable) else math.nan
    if math.isnan(position):
        raise ValueError(
            f"{argument} must be one of {listing(levels)}, not {label!r}.{nearest(label, levels)}"
        )
    return int(position)
