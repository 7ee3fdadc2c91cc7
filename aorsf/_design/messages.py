"""Pieces of error messages."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any


def nearest(name: Any, choices: Iterable[Any]) -> str:
    """Return " Did you mean ...?" for the choice most like `name`, or "" if none is close.

    >>> nearest("Bilii", ["age", "bili"])
    " Did you mean 'bili'?"
    """
    folded = {str(choice).lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).lower(), folded, n=1)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""


def listing(values: Iterable[Any], limit: int = 8) -> str:
    """Quote the first few values and count the rest."""
    items = list(values)
    shown = ", ".join(repr(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def check_choice(argument: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{argument} must be one of {listing(choices)}, not {value!r}.{nearest(value, choices)}"
        )
