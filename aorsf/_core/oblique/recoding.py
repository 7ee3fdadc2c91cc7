"""Factors and columns with gaps, as terms of a node's regression.

Each level of a drawn factor gets a score: its mean residual, shrunk as a random effect's would be.
The scores enter as one term, which keeps their penalty, so the regression adjusts them for the
other columns but cannot blow noise up again. A gap is one more level. A number with gaps is two
terms: itself, filled with the node's mean, and the score of being missing.

Levels are always taken in the order in which the rows meet them, so their codes play no part.
"""

import math

from aorsf._core.jit import (
    LANES,
    Ints,
    add_pair,
    count_bits,
    inlined,
    kernel,
    rest,
    store,
    take_rows,
    where,
)
from aorsf._core.oblique.algebra import count_plain, term_values
from aorsf._core.oblique.state import ObliqueNode, Recoding
from aorsf._core.random import uniform
from aorsf._core.sort import sort_by
from aorsf._core.tree.state import rows_of, size_of, write_entry
from aorsf._core.tree.trees import LINEAR, MIXED

_PULL, _STIFFNESS = range(2)
_MANY_LEVELS = 16  # With more, a factor that shows no effect sits the split out.
_GAP_CHARGE = 2.0  # The chi-square that a number's gaps must pass to get a score.
_ROWS_PER_LEVEL = 3  # Or events.
_WORD_BITS, _ABSENT_PER_LEVEL = 64, 10
_UNIFORM_RANGE = 12**0.5  # Of a standard deviation of 1.


@inlined
def _slots(levels: Recoding, column: int) -> Ints:
    return rest(levels.present, levels.first_slot[column] + column)


@inlined
def _find_slots(node: ObliqueNode, column: int, slot_of: Ints) -> None:
    levels, rows = node.recoding, rows_of(node)
    first, gap = levels.first_slot[column], levels.first_slot[column + 1] - 1
    slots_per_unit = min(levels.n_levels[column], 1)  # A number's values share one slot.
    for i in range(0, node.n_rows, LANES):
        values = take_rows(node.sample.x, rest(rows, i), column)
        store(slot_of, i, where(values == values, values * slots_per_unit + first, gap))


@inlined
def _list_present(node: ObliqueNode, column: int, slot_of: Ints, at_most: int) -> None:
    levels, present, count, i = node.recoding, _slots(node.recoding, column), 0, 0
    while count < at_most and i < node.n_rows:
        slot = present[count] = slot_of[i]
        count, i, levels.is_new[slot] = count + levels.is_new[slot], i + 1, 0
    levels.n_present[column] = count


@inlined
def _tally(node: ObliqueNode, drawn: int) -> None:
    """Sum the pull and stiffness of each level of a drawn column."""
    model, levels, met = node.model, node.recoding, 0
    column, slot_of = levels.drawn[drawn], rest(levels.slot_of, (drawn, 0))
    for place in range(levels.n_present[column]):
        slot = _slots(levels, column)[place]
        levels.is_new[slot], levels.sums[slot, _PULL], levels.sums[slot, _STIFFNESS] = 1, 0.0, 0.0
    _find_slots(node, column, slot_of)
    for i in range(node.n_rows):
        add_pair(levels.sums, (slot_of[i], _PULL), model.pull[i], model.stiffness[i])
        met |= 1 << (slot_of[i] & (_WORD_BITS - 1))
    has_own_bits = levels.n_levels[column] < _WORD_BITS
    _list_present(node, column, slot_of, count_bits(met) if has_own_bits else node.n_rows)


@inlined
def _compare_levels(node: ObliqueNode, column: int) -> tuple[float, float, float]:
    """Give the levels' variation over chance's, its degrees of freedom, and a typical stiffness."""
    levels, total = node.recoding, node.model.total_stiffness
    pulls, squares, cubes = 0.0, 0.0, 0.0
    for place in range(levels.n_present[column]):
        slot = _slots(levels, column)[place]
        share = levels.sums[slot, _STIFFNESS] * (1.0 / total)
        pulls += levels.sums[slot, _PULL] ** 2
        squares, cubes = squares + share * share, cubes + share * share * share
    mean, spread = 1.0 - squares, squares - 2.0 * cubes + squares * squares
    if not min(mean, spread) > 1e-12:
        return 0.0, 0.0, 0.0
    return (
        pulls / (node.model.noise * total * mean),
        max(mean * mean / spread, 1.0),
        total * spread / mean,
    )


@inlined
def _can_test(node: ObliqueNode, column: int) -> bool:
    """Counting nodes that have no power would make a factor of many levels look like noise."""
    return node.depth == 0 or node.n_witnesses >= _ROWS_PER_LEVEL * node.recoding.n_present[column]


@inlined
def _add_term(node: ObliqueNode, drawn: int, is_scored: bool) -> int:
    model, term = node.model, node.model.n_columns
    model.columns[term], model.penalty[term] = node.recoding.drawn[drawn], 0.0
    node.recoding.drawn_as[term], node.recoding.is_scored[term] = drawn, is_scored
    model.n_columns, model.n_recoded = term + 1, model.n_recoded + 1
    return term


@inlined
def _add_scores(node: ObliqueNode, drawn: int) -> None:
    """Shrink by the method of moments, but leave a factor the one degree that a number has."""
    model, levels, column = node.model, node.recoding, node.recoding.drawn[drawn]
    ratio, freedom, stiffness = _compare_levels(node, column)
    kept = 1.0 - _GAP_CHARGE / ratio
    if levels.n_levels[column] > 0:
        is_idle = freedom > _MANY_LEVELS and ratio < 1.0 + 2.0 * math.sqrt(2.0 / freedom)
        kept = 0.0 if is_idle else max(1.0 - 1.0 / ratio, 1.0 / freedom)
        model.n_used[node.causes.current, column] += is_idle and _can_test(node, column)
    if not (kept > 0.0 and ratio > 0.0):
        return
    term, gain, penalty = _add_term(node, drawn, True), 0.0, 0.0
    ridge = stiffness * (1.0 / kept - 1.0 + 1e-9)
    for place in range(levels.n_present[column]):
        slot = _slots(levels, column)[place]
        score = levels.sums[slot, _PULL] / (levels.sums[slot, _STIFFNESS] + ridge)
        levels.score[slot], gain = score, gain + score * levels.sums[slot, _PULL]
        penalty += ridge * score * score
    model.penalty[term] = penalty
    levels.gain[term], levels.freedom[term], levels.ratio[term] = gain, freedom, ratio


@inlined
def _add_random_scores(node: ObliqueNode, drawn: int) -> None:
    levels, column = node.recoding, node.recoding.drawn[drawn]
    _add_term(node, drawn, True)
    for place in range(levels.n_present[column]):
        levels.score[_slots(levels, column)[place]] = (uniform(node.stream) - 0.5) * _UNIFORM_RANGE


@inlined
def _add_filled(node: ObliqueNode, drawn: int) -> None:
    column, rows, summed, total = node.recoding.drawn[drawn], rows_of(node), 0.0, 0.0
    for i in range(node.n_rows):
        value, weight = node.sample.x[rows[i], column], size_of(node.weight[i])
        summed += weight * value if value == value else 0.0
        total += weight * (value == value)
    node.recoding.fill[_add_term(node, drawn, False)] = summed / total


@kernel
def choose_terms(node: ObliqueNode) -> None:
    """Keep the plain drawn columns as the first terms, and add those of the others."""
    model, levels, n_plain, n_drawn = node.model, node.recoding, 0, 0
    for j in range(model.n_columns):
        column = model.columns[n_plain] = levels.drawn[n_drawn] = model.columns[j]
        is_plain = levels.first_slot[column] == levels.first_slot[column + 1]
        n_plain, n_drawn = n_plain + is_plain, n_drawn + (not is_plain)
    model.n_columns, model.n_recoded = n_plain, 0
    for drawn in range(n_drawn):
        is_number = levels.n_levels[levels.drawn[drawn]] == 0
        _tally(node, drawn)
        if is_number:
            _add_filled(node, drawn)
        if not levels.draws_scores:
            _add_scores(node, drawn)
        elif not is_number:
            _add_random_scores(node, drawn)


@kernel
def fill_terms(node: ObliqueNode) -> None:
    model, levels, rows = node.model, node.recoding, rows_of(node)
    for term in range(count_plain(model), model.n_columns):
        out, slot_of = term_values(model, term), rest(levels.slot_of, (levels.drawn_as[term], 0))
        if levels.is_scored[term]:
            for i in range(node.n_rows):
                out[i * LANES] = levels.score[slot_of[i]]
        else:
            for i in range(node.n_rows):
                value = node.sample.x[rows[i], model.columns[term]]
                out[i * LANES] = value - levels.fill[term] if value == value else 0.0


@kernel
def place_terms(node: ObliqueNode) -> None:
    """Shift the projection to what the stored terms will give, where a known number scores 0."""
    model, levels = node.model, node.recoding
    for term in range(count_plain(model), model.n_columns):
        column, shift, size = model.columns[term], levels.fill[term], abs(levels.fill[term])
        if levels.is_scored[term]:
            shift, size = (
                -levels.score[levels.first_slot[column]] * (levels.n_levels[column] == 0),
                0.0,
            )
            for place in range(levels.n_present[column]):
                size = max(size, abs(levels.score[_slots(levels, column)[place]]))
        model.origin += model.coef[term] * shift
        model.magnitude += abs(model.coef[term]) * size


@inlined
def _as_one_degree(ratio: float, freedom: float) -> float:
    """Give the chi-square on one degree that is as rare, by Wilson and Hilferty's cube root."""
    variance = 2.0 / (9.0 * freedom)
    normal = (ratio ** (1.0 / 3.0) - 1.0 + variance) / math.sqrt(variance)
    return (7.0 / 9.0 + normal * math.sqrt(2.0 / 9.0)) ** 3


@inlined
def _count_significant(node: ObliqueNode, term: int) -> None:
    """Test a factor whole and level by level, scaled by what the other terms leave of its gain."""
    model, levels, cause, column = (
        node.model,
        node.recoding,
        node.causes.current,
        node.model.columns[term],
    )
    wald = model.wald[term]
    if levels.is_scored[term] and levels.n_levels[column] > 0:
        if not _can_test(node, column):
            return
        left = wald / levels.gain[term]
        wald = model.noise * _as_one_degree(levels.ratio[term] * left, levels.freedom[term])
        for place in range(levels.n_present[column]):
            slot = _slots(levels, column)[place]
            level, stiffness = slot - levels.first_slot[column], levels.sums[slot, _STIFFNESS]
            bar = model.threshold * stiffness * (1.0 - stiffness / model.total_stiffness)
            if level < levels.n_levels[column]:
                at = levels.first_count[column] + level
                model.n_used[cause, at] += 1
                model.n_significant[cause, at] += left * levels.sums[slot, _PULL] ** 2 > bar
    model.n_used[cause, column] += 1
    model.n_significant[cause, column] += wald > model.threshold


@inlined
def _sort_slots(levels: Recoding, column: int) -> None:
    """Unless nearly all of a factor's levels are absent, going through them beats sorting."""
    slots, first, stop = (
        _slots(levels, column),
        levels.first_slot[column],
        levels.first_slot[column + 1],
    )
    count = 0
    if stop - first > _ABSENT_PER_LEVEL * levels.n_present[column]:
        sort_by(levels.number, slots, levels.n_present[column], levels.spare)
        return
    for slot in range(first, stop):
        slots[count], count = slot, count + 1 - levels.is_new[slot]


@inlined
def _write_factor(node: ObliqueNode, column: int, coef: float) -> None:
    levels, at = node.recoding, node.n_written
    slots, first, count = (
        _slots(levels, column),
        levels.first_slot[column],
        levels.n_present[column],
    )
    _sort_slots(levels, column)
    has_gaps = slots[count - 1] == levels.first_slot[column + 1] - 1
    write_entry(node, at, ~column, 0.0)
    write_entry(node, at + 1, count - has_gaps, coef * levels.score[slots[count - 1]] * has_gaps)
    for place in range(count - has_gaps):
        write_entry(node, at + 2 + place, slots[place] - first, coef * levels.score[slots[place]])
    node.n_written += 2 + count - has_gaps


@inlined
def _write_number(node: ObliqueNode, term: int) -> None:
    """Its score for gaps, if it has one, is the next term."""
    model, levels, column = node.model, node.recoding, node.model.columns[term]
    if_missing, known = model.coef[term] * levels.fill[term], levels.first_slot[column]
    if term + 1 < model.n_columns and model.columns[term + 1] == column:
        if_missing += model.coef[term + 1] * (levels.score[known + 1] - levels.score[known])
    write_entry(node, node.n_written, ~column, model.coef[term])
    write_entry(node, node.n_written + 1, 0, if_missing)
    node.n_written += 2 * ((model.coef[term] != 0.0) | (if_missing != 0.0))


@kernel
def write_terms(node: ObliqueNode) -> None:
    model, levels, n_plain = node.model, node.recoding, node.n_written
    for term in range(count_plain(model), model.n_columns):
        if node.oblique.tests_every_term or (node.oblique.has_p_values and model.coef[term] != 0.0):
            _count_significant(node, term)
        if not levels.is_scored[term]:
            _write_number(node, term)
        elif levels.n_levels[model.columns[term]] > 0 and model.coef[term] != 0.0:
            _write_factor(node, model.columns[term], model.coef[term])
    node.kind = MIXED if node.n_written > n_plain else LINEAR
