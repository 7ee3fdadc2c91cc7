"""Checks of the arguments that users pass, with errors that name the remedy."""

import difflib
import functools
import inspect
import math
import numbers
import os
import warnings
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np

from aorsf._runtime.machine import usable_memory
from aorsf._runtime.spellings import argument_hint

_PACKAGE = str(Path(__file__).parents[1]) + os.sep
_CLOSE = 0.74  # One wrong letter in four.


def _is_close(typed: str, choice: str) -> bool:
    """Tell whether they differ by a slip, by swapped letters, or at one end only."""
    shorter, longer = sorted((typed, choice), key=len)
    return (
        difflib.SequenceMatcher(a=typed, b=choice).ratio() >= _CLOSE
        or sorted(typed) == sorted(choice)
        or longer.startswith(shorter[: max(len(shorter) - 1, 3)])
        or longer.endswith(shorter)
    )


def nearest(name: object, choices: Iterable[object]) -> str:
    """Give " Did you mean ...?" for the closest choice, or nothing."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    typed = str(name).casefold()
    close = [one for one in difflib.get_close_matches(typed, by_folded) if _is_close(typed, one)]
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def listing(values: Iterable[Any], limit: int = 8) -> str:
    """Quote the first few values and count the rest."""
    items = list(values)
    shown = ", ".join(repr(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def check_names(given: Iterable[str], known: Collection[str], function: str) -> None:
    for name in given:
        if name not in known:
            hint = argument_hint(function, name, known) or nearest(name, known)
            raise TypeError(f"{function}() has no argument {name!r}.{hint}")


def public[Function: Callable[..., Any]](function: Function) -> Function:
    """Suggest the nearest name for an unknown argument, and allow `f("y ~ .", data=df)`."""
    code = function.__code__  # Its signature would load the lazy imports in its annotations.
    names = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    takes_formula = names[:2] == ["data", "formula"]

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        check_names(kwargs, names, function.__name__)
        if takes_formula and len(args) == 1 and "data" in kwargs and "formula" not in kwargs:
            args = (kwargs.pop("data"), *args)
        return function(*args, **kwargs)

    return cast(Function, checked)


def whole_number(name: str, value: Any, least: int, most: float = 2**31 - 1) -> int:
    """Accept 5 and 5.0, as R does, but not 2.5 or True."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not least <= float(value) <= most or value % 1 != 0:
        limits = f"from {least} to {most}" if float(value) > most else f"of at least {least}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)  # type: ignore[call-overload]


def is_share(value: Any) -> bool:
    return isinstance(value, float | np.floating) and 0 < float(value) < 1


def count_or_share(name: str, value: Any, total: int) -> int:
    """A number between 0 and 1 is that share of the total, rounded up."""
    return math.ceil(value * total - 1e-9) or 1 if is_share(value) else whole_number(name, value, 1)


def number(
    name: str, value: Any, least: float, most: float = math.inf, *, above: bool = False
) -> float:
    """Check a finite number in a range, which leaves out its lower end if `above`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    real = float(value)
    if not (least <= real <= most and math.isfinite(real)) or (above and real == least):
        lower = f"above {least}" if above else f"at least {least}"
        upper = f" and at most {most}" if math.isfinite(most) else ""
        raise ValueError(f"{name} must be {lower}{upper}, not {value!r}.")
    return real


def check_level(name: str, level: Any) -> float:
    if not 0 < number(name, level, -math.inf) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, choices: Collection[str], context: str = "") -> str:
    if not isinstance(value, str) or value not in choices:
        listed = listing(choices, len(choices))
        raise ValueError(
            f"{name} must be one of {listed}{context}, not {value!r}.{nearest(value, choices)}"
        )
    return value


def check_memory(n_numbers: int, request: str, remedy: str) -> None:
    """Refuse a result that is larger than the memory we may use, before any work is done."""
    needed, available = 8 * int(n_numbers), usable_memory()
    if needed > available:
        raise ValueError(
            f"{request} would take {_gigabytes(needed)}, and this machine has "
            f"{_gigabytes(available)} for Python. {remedy}"
        )


def _gigabytes(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.{1 if n_bytes < 1e10 else 0}f} GB"


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package we are."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def clamp(values: dict[str, int], limits: dict[str, int]) -> dict[str, int]:
    """Lower what the data cannot support, with one warning, so that tuning loops go on."""
    lowered = {
        name: max(limit, 1) for name, limit in limits.items() if values[name] > max(limit, 1)
    }
    if lowered:
        changes = ", ".join(f"{name} from {values[name]} to {to}" for name, to in lowered.items())
        warn(f"Lowered {changes}, the most that these data allow.")
    return values | lowered
