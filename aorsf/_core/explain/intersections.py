"""Random intersection trees (Shah and Meinshausen 2014), and the exact weight of a set."""

from aorsf._core.jit import (
    Floats,
    Ints,
    Longs,
    Struct,
    inlined,
    kernel,
    lowest_bit,
    rest,
    without_lowest_bit,
)
from aorsf._core.random import Stream, reseed, uniform

NO_ITEM = -1
_NODES_PER_CALL = 100_000


class Sets(Struct):
    """Sets of items laid end to end, each in rising order."""

    count: int
    first: Longs  # For each set, and one more for the end.
    items: Ints


class Intersecting(Struct):
    """A depth-first search that can pause. Level 0 holds one draw, and level 1 a root."""

    sets: Sets
    cumulative: Floats  # The sets' running weight.
    seeds: Longs
    stream: Stream
    n_trees: int
    last_level: int
    branch: int
    min_size: int
    n_planted: int
    n_open: int  # Levels on the stack.
    held: Ints  # By level: its items, how many they are, and the children still to make.
    n_held: Ints
    n_owed: Ints
    width: int
    room: int
    found: Ints  # A set a row, filled up with NO_ITEM.


@inlined
def _draw(search: Intersecting) -> int:
    low, high = 0, search.sets.count - 1
    target = uniform(search.stream) * search.cumulative[high]
    while low < high:
        middle = (low + high) >> 1
        if search.cumulative[middle] > target:
            high = middle
        else:
            low = middle + 1
    return low


@inlined
def _intersect(held: Ints, n_held: int, sets: Sets, drawn: int, out: Ints) -> int:
    i, j, count = 0, sets.first[drawn], 0
    while i < n_held and j < sets.first[drawn + 1]:
        ours, theirs = held[i], sets.items[j]
        out[count] = ours
        count, i, j = count + (ours == theirs), i + (ours <= theirs), j + (theirs <= ours)
    return count


@inlined
def _plant(search: Intersecting) -> None:
    reseed(search.stream, search.seeds[search.n_planted])
    sets, drawn = search.sets, _draw(search)
    search.n_held[0], search.n_owed[0] = sets.first[drawn + 1] - sets.first[drawn], 1
    for i in range(search.n_held[0]):
        search.held[0, i] = sets.items[sets.first[drawn] + i]
    search.n_planted, search.n_open = search.n_planted + 1, 1


@kernel
def intersect_sets(search: Intersecting) -> float:
    """Search on, and count the rows written to `found`. Call again while levels or trees remain."""
    n_found = 0
    for _ in range(_NODES_PER_CALL):
        if n_found == search.room or (search.n_open == 0 and search.n_planted == search.n_trees):
            break
        if search.n_open == 0:
            _plant(search)
        level = search.n_open
        if search.n_owed[level - 1] == 0:
            search.n_open -= 1
            continue
        search.n_owed[level - 1] -= 1
        above, child = rest(search.held, (level - 1, 0)), rest(search.held, (level, 0))
        size = _intersect(above, search.n_held[level - 1], search.sets, _draw(search), child)
        if size > search.min_size and level < search.last_level:
            search.n_held[level], search.n_owed[level] = size, search.branch
            search.n_open += 1
        elif size >= search.min_size:
            for i in range(search.width):
                search.found[n_found, i] = child[i] if i < size else NO_ITEM
            n_found += 1
    return n_found


class Weighing(Struct):
    sets: Sets
    weights: Floats  # Sets x 2, with zeros up to a whole word of sets.
    slot_of: Ints  # Each item's row of `holders`, or NO_ITEM if no query has it.
    holders: Longs  # A bit for each set that holds the item.
    n_words: int
    queries: Sets
    first_query: int
    stop_query: int
    sums: Floats  # Queries x 2.


@kernel
def mark_holders(weighing: Weighing) -> None:
    sets = weighing.sets
    for holder in range(sets.count):
        for at in range(sets.first[holder], sets.first[holder + 1]):
            slot = weighing.slot_of[sets.items[at]]
            if slot != NO_ITEM:
                weighing.holders[slot, holder >> 6] |= 1 << (holder & 63)


@kernel
def weigh_supersets(weighing: Weighing) -> None:
    """Sum both weights over the sets that contain each query."""
    queries, weights = weighing.queries, weighing.weights
    for query in range(weighing.first_query, weighing.stop_query):
        first, second = 0.0, 0.0
        for word in range(weighing.n_words):
            marks = -1
            for at in range(queries.first[query], queries.first[query + 1]):
                marks &= weighing.holders[weighing.slot_of[queries.items[at]], word]
            while marks:
                holder = (word << 6) + lowest_bit(marks)
                first, second = first + weights[holder, 0], second + weights[holder, 1]
                marks = without_lowest_bit(marks)
        weighing.sums[query, 0], weighing.sums[query, 1] = first, second
