"""Readers, which turn a leaf's stored entries into one kind of prediction."""

import numpy as np

from aorsf._core.jit import Floats, Ints, Step, Struct, inlined, kernel, rest, run
from aorsf._core.random import scramble
from aorsf._core.tree.trees import Trees

SAME_LOSS = 1 + 1e-12  # Expected losses within this ratio are equal on paper.


class Leaf(Struct):
    """The leaf in hand, and the `width` numbers that `read` makes of it."""

    read: Step
    width: int
    n_times: int
    times: Floats  # The training data's distinct event times.
    steps: Ints  # For each horizon, rising: how many of those times it has reached.
    number: int
    at: int  # Its place among the whole forest's nodes.
    reach: float  # Its `cut`.
    count: int
    key: Ints
    value: Floats
    out: Floats
    loss: Floats  # Only for `read_cheapest`: true classes x predicted ones.

    # Only for later starts, delayed entry and competing risks; see `curves`.
    n_causes: int
    cause: int
    quantity: int
    baseline: Floats
    measure: Floats
    limits: Floats  # Of `measure`, one for each output.
    entry: int
    since: int
    borrows: bool
    rates: Floats
    survival: float
    incidence: float
    hazard: float


@inlined
def read_leaf(leaf: Leaf, trees: Trees, tree: int, number: int) -> None:
    at = leaf.at = trees.first_node[tree] + number
    entry = trees.first_entry[tree] + trees.start[at]
    leaf.number, leaf.count, leaf.reach = number, trees.count[at], trees.cut[at]
    leaf.key, leaf.value = rest(trees.key, entry), rest(trees.value, entry)
    run(leaf.read, leaf)


@kernel
def read_number(leaf: Leaf) -> None:
    leaf.out[0] = leaf.number


@kernel
def read_tag(leaf: Leaf) -> None:
    """A random number of its own, so that rows have equal sums only if they share every leaf."""
    leaf.out[0] = scramble(np.uint64(leaf.at)) >> np.uint64(16)


@kernel
def read_values(leaf: Leaf) -> None:
    """Class shares, or a mean."""
    for place in range(leaf.width):
        leaf.out[place] = 0.0
    for entry in range(leaf.count):
        leaf.out[leaf.key[entry]] = leaf.value[entry]


@kernel
def read_cheapest(leaf: Leaf) -> None:
    """One vote for the first class with the least expected loss."""
    least, cheapest = np.inf, 0
    for place in range(leaf.width):
        leaf.out[place], cost = 0.0, 0.0
        for entry in range(leaf.count):
            cost += leaf.value[entry] * leaf.loss[leaf.key[entry], place]
        if cost * SAME_LOSS < least:
            least, cheapest = cost, place
    leaf.out[cheapest] = 1.0


@kernel
def read_vote(leaf: Leaf) -> None:
    """One vote for the commonest class, shared on a tie so that class order plays no part."""
    top, n_top = 0.0, 0
    for entry in range(leaf.count):
        top = max(top, leaf.value[entry])
    for entry in range(leaf.count):
        n_top += leaf.value[entry] == top
    for place in range(leaf.width):
        leaf.out[place] = 0.0
    for entry in range(leaf.count):
        leaf.out[leaf.key[entry]] = (leaf.value[entry] == top) / n_top


@kernel
def read_risk(leaf: Leaf) -> None:
    """One less the Kaplan-Meier curve."""
    entry, survival = 0, 1.0
    for horizon in range(leaf.width):
        while entry < leaf.count and leaf.key[entry] < leaf.steps[horizon]:
            survival *= 1.0 - leaf.value[entry]
            entry += 1
        leaf.out[horizon] = 1.0 - survival


@kernel
def read_cumulative_hazard(leaf: Leaf) -> None:
    """The Nelson-Aalen curve."""
    entry, hazard = 0, 0.0
    for horizon in range(leaf.width):
        while entry < leaf.count and leaf.key[entry] < leaf.steps[horizon]:
            hazard += leaf.value[entry]
            entry += 1
        leaf.out[horizon] = hazard


@kernel
def read_mortality(leaf: Leaf) -> None:
    """The cumulative hazard summed over all event times: each step counts from its own on."""
    mortality = 0.0
    for entry in range(leaf.count):
        mortality += leaf.value[entry] * (leaf.n_times - leaf.key[entry])
    leaf.out[0] = mortality


@kernel
def read_summed_risk(leaf: Leaf) -> None:
    """The risk summed over all event times.

    It ranks leaves where mortality cannot: if all die at once, the hazard stops at 1.
    """
    summed, survival = 0.0, 1.0
    for entry in range(leaf.count):
        drop = survival * leaf.value[entry]
        summed, survival = summed + drop * (leaf.n_times - leaf.key[entry]), survival - drop
    leaf.out[0] = summed


@kernel
def read_restricted_mean(leaf: Leaf) -> None:
    """The area under the Kaplan-Meier curve, up to the last event time."""
    area, survival, since = 0.0, 1.0, 0.0
    for entry in range(leaf.count):
        time = leaf.times[leaf.key[entry]]
        area += survival * (time - since)
        survival, since = survival * (1.0 - leaf.value[entry]), time
    leaf.out[0] = area + survival * (leaf.times[leaf.n_times - 1] - since)
