"""How large a formula, a design or an outcome may be. docs/formulas.md states each limit."""

from aorsf._runtime.arguments import check_memory

# These two keep every walk of an expression within Python's limit on recursion.
MOST_BRACKETS = 100
MOST_CHAINED = 300
MOST_TERMS = 250_000  # of one crossing; a sum is as long as it was written
MOST_PRODUCTS = 2_000_000  # that expanding a formula may form, repeats included
MOST_CROSSED_COLUMNS = 500_000
MOST_DEGREE = 100
MOST_SPLINE_COLUMNS = 1_000
MOST_CLASSES = 1_000
FEW_CELLS = 1_000_000  # Any machine holds these, and a small fit would notice the check.


def check_limit(size: float, limit: int, subject: str, remedy: str) -> None:
    """`subject` has {} where the size goes."""
    if size > limit:
        shown = f"{size:,.0f}" if size < 10**15 else "over 10^15"
        before, _, after = subject.rpartition("{}")
        raise ValueError(f"{before}{shown}{after}, and the limit is {limit:,}; {remedy}.")


def check_matrix(n_rows: int, n_columns: int, remedy: str) -> None:
    """Building a matrix, or fitting to it, takes about as much again."""
    if n_rows * n_columns >= FEW_CELLS:
        request = f"A design of {n_rows:,} rows and {n_columns:,} columns"
        check_memory(2 * n_rows * n_columns, request, remedy)
