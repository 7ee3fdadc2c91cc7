"""Read a leaf that has several causes, or stretches of borrowed hazard: Aalen-Johansen."""

import math

from aorsf._core.jit import inlined, kernel
from aorsf._core.tree.leaves import Leaf

INCIDENCE, ANY_EVENT, HAZARD = range(3)


@inlined
def _time_of(leaf: Leaf, entry: int) -> int:
    """A negative key changes a borrowed rate just before its time."""
    key = leaf.key[entry]
    return (key if key >= 0 else ~key) // leaf.n_causes


@inlined
def _borrowed(leaf: Leaf, stop: int) -> tuple[float, float]:
    """Give the hazard of the leaf's cause, and of all causes, from `since` up to `stop`."""
    own, every = 0.0, 0.0
    for cause in range(leaf.n_causes):
        hazard = leaf.rates[cause] * (leaf.baseline[cause, stop] - leaf.baseline[cause, leaf.since])
        own, every = own + hazard * (cause == leaf.cause), every + hazard
    return own, every


@inlined
def _next_time(leaf: Leaf) -> int:
    return _time_of(leaf, leaf.entry) if leaf.entry < leaf.count else leaf.n_times


@inlined
def _with_borrowed(leaf: Leaf, stop: int) -> tuple[float, float, float]:
    """Give survival, incidence and hazard once the present rates have run up to `stop`."""
    if not leaf.borrows:
        return leaf.survival, leaf.incidence, leaf.hazard
    own, every = _borrowed(leaf, stop)
    survival = leaf.survival * math.exp(-every)
    # One share for the whole stretch keeps every incidence rising.
    own_in_all, every_in_all = _borrowed(leaf, _next_time(leaf))
    share = own_in_all / every_in_all if every_in_all > 0 else 0.0
    return survival, leaf.incidence + (leaf.survival - survival) * share, leaf.hazard + own


@inlined
def _apply_entries(leaf: Leaf, time: int) -> None:
    leaf.survival, leaf.incidence, leaf.hazard = _with_borrowed(leaf, time)
    leaf.since, before = time, leaf.survival
    while _next_time(leaf) == time:
        key, value = leaf.key[leaf.entry], leaf.value[leaf.entry]
        if key < 0:
            leaf.rates[~key - time * leaf.n_causes], leaf.borrows = value, value > 0
        else:
            own = value * (key - time * leaf.n_causes == leaf.cause)
            leaf.survival = max(leaf.survival - before * value, 0.0)
            leaf.incidence, leaf.hazard = leaf.incidence + before * own, leaf.hazard + own
        leaf.entry += 1


@inlined
def _rewind(leaf: Leaf) -> None:
    leaf.entry, leaf.since, leaf.borrows = 0, 0, False
    leaf.survival, leaf.incidence, leaf.hazard = 1.0, 0.0, 0.0


@inlined
def _value_after(leaf: Leaf, n_times: int) -> float:
    """Move on to just after the first `n_times` event times, and give the leaf's `quantity`."""
    while _next_time(leaf) < n_times:
        _apply_entries(leaf, _next_time(leaf))
    survival, incidence, hazard = _with_borrowed(leaf, n_times)
    if leaf.quantity == HAZARD:
        return hazard
    return incidence if leaf.quantity == INCIDENCE else 1.0 - survival


@kernel
def read_curve(leaf: Leaf) -> None:
    _rewind(leaf)
    for horizon in range(leaf.width):
        leaf.out[horizon] = _value_after(leaf, leaf.steps[horizon])


@inlined
def _own_rate(leaf: Leaf, cause: int) -> float:
    """The leaf's incidence of a cause, over what the sample's hazard expects of its survivors."""
    survival, before, since, observed, expected = 1.0, 1.0, 0, 0.0, 0.0
    for entry in range(leaf.count):
        reach = _time_of(leaf, entry) + 1
        expected += survival * (leaf.baseline[cause, reach] - leaf.baseline[cause, since])
        before, since = survival if reach > since else before, reach
        observed += before * leaf.value[entry] * (leaf.key[entry] % leaf.n_causes == cause)
        survival -= before * leaf.value[entry]
    expected += survival * (leaf.baseline[cause, int(leaf.reach)] - leaf.baseline[cause, since])
    return observed / expected if expected > 0 else 1.0


@kernel
def read_curve_onward(leaf: Leaf) -> None:
    """Start afresh after `steps[0]`: the hazards before it play no part."""
    _rewind(leaf)
    _value_after(leaf, leaf.steps[0])
    leaf.since, leaf.survival, leaf.incidence, leaf.hazard = leaf.steps[0], 1.0, 0.0, 0.0
    if 0 < leaf.reach <= leaf.steps[0]:  # Nobody is left, and a flat curve would mean no risk.
        leaf.borrows = True
        for cause in range(leaf.n_causes):
            leaf.rates[cause] = _own_rate(leaf, cause)
    for horizon in range(leaf.width):
        leaf.out[horizon] = _value_after(leaf, leaf.steps[horizon])


@kernel
def read_curve_area(leaf: Leaf) -> None:
    """Integrate the curve against `measure`, cumulative over the event times, up to each limit.

    The curve is flat between a leaf's own steps. A borrowed stretch is taken in short strides.
    """
    _rewind(leaf)
    time, stride = 0, 1 + (leaf.n_times >> 7)
    for output in range(leaf.width):
        leaf.out[output] = 0.0
    while time < leaf.n_times:
        value = _value_after(leaf, time + 1)
        stop = _next_time(leaf)
        if leaf.borrows:
            stop = min(stop, time + stride)
            value = 0.5 * (value + _value_after(leaf, stop))
        for output in range(leaf.width):
            span = min(leaf.measure[stop], leaf.limits[output]) - leaf.measure[time]
            leaf.out[output] += value * max(span, 0.0)
        time = stop
