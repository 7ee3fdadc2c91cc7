"""A stable sort for the few places that need one."""

from aorsf._core.jit import Floats, Ints, inlined, pick


@inlined
def sort_by(values: Floats, items: Ints, n_items: int, spare: Ints) -> None:
    """Order `items` by `values[item]`, with a bottom-up merge that does not branch on data."""
    run_length = 1
    while run_length < n_items:
        for start in range(0, n_items, 2 * run_length):
            middle, stop = min(start + run_length, n_items), min(start + 2 * run_length, n_items)
            left, right = start, middle
            for place in range(start, stop):
                first, second = items[left], items[min(right, stop - 1)]
                takes_left = (right == stop) | ((left < middle) & (values[first] <= values[second]))
                spare[place] = pick(takes_left, first, second)
                left, right = left + takes_left, right + 1 - takes_left
        for place in range(n_items):
            items[place] = spare[place]
        run_length *= 2
