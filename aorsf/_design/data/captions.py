"""The words that stand for a variable in a plot, as a frame's `attrs` give them."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

_KEYS = ("column_names_to_labels", "labels")  # The first is filled by `pandas.read_spss`.


def read_captions(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, str]:
    """Other libraries write to `attrs` too, so whatever is not a label is passed over."""
    found = {
        str(name): label
        for key in _KEYS
        if isinstance(labels := frame.attrs.get(key), Mapping)
        for name, label in labels.items()
        if isinstance(label, str) and label
    }
    return {name: str(found[name]) for name in names if name in found} if found else {}


def with_captions(result: Any, captions: Mapping[str, str]) -> Any:
    """Let a Series or a frame carry the labels to its plot."""
    if captions:
        result.attrs["labels"] = dict(captions)
    return result
