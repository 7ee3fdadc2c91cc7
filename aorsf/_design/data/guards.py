"""Refuse labels that would fit without complaint, but are unlikely to mean what they say."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from aorsf._design.data.labels import as_number, clean_label, level_positions
from aorsf._design.data.vector import Vector, used_levels
from aorsf._design.formula.functions import FACTOR_MAKERS
from aorsf._design.formula.reading import Formula, names_written
from aorsf._design.formula.syntax import Expression, deparse, names_in, quote, walk
from aorsf._runtime.arguments import listing, nearest, warn

_FEW_CODES = 10
_MOST_NUMERALS = 20
# What pandas and polars call the row numbers that a CSV file was written with.
_ROW_NUMBERS = ("Unnamed: 0", "Unnamed: 0.1", "")
_NUMERAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_DECIMALS = re.compile(r"[.,]\d")
_AMOUNT = r"[<>=≤≥~$€£ ]*[-+\u2212(]?[.,]?\d(?:[.,' \u2019]?\d)*(?:e[-+]?\d+)?[-)]?"
# Without a space only the usual units count, since 2b and 11q are codes.
_UNIT = r" ?[%$€£°][cf]?| [^\W\d][\w/%.^]*|[kmµμun]?g(?:/\w+)?|[ckm]?m|[md]l|lbs?|y|yrs?|mmhg"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[-/ ]?{_MONTH}[-/, ]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}}"
)
_MEASUREMENT = re.compile(rf"{_AMOUNT}(?:{_UNIT})?|(?:{_DATE})(?:[ T]\d.*)?", re.IGNORECASE)


def looks_like_identifier(n_distinct: int, n_rows: float) -> bool:
    return n_distinct > _FEW_CODES and n_distinct > 0.9 * n_rows


def _measurements_in(vector: Vector) -> str:
    """Describe levels that are mostly measurements. Rows do not count: most may say "."."""
    labels = list(map(str, vector.levels or ()))
    numerals = [label for label in labels if _NUMERAL.fullmatch(label)]
    if len(numerals) == len(labels):
        are_codes = vector.kind == "factor" and all(float(n).is_integer() for n in numerals)
        return "" if are_codes or len(labels) <= _MOST_NUMERALS else "all numbers"
    odd = [label for label in labels if not _NUMERAL.fullmatch(label)]
    damaged = [label for label in odd if _MEASUREMENT.fullmatch(label)]
    n_measured = len(numerals) + len(damaged)
    # A few doses or bands are a factor, but "1.5" beside "<0.1" is not.
    mixes_decimals = all(any(map(_DECIMALS.search, some)) for some in (numerals, damaged))
    if 2 * n_measured <= len(labels) or not (n_measured > _FEW_CODES or mixes_decimals):
        return ""
    if 2 * len(numerals) < len(damaged) and n_measured > _FEW_CODES:
        return f"mostly measurements or dates, such as {listing(damaged, 3)}"
    return f"mostly numbers, apart from {listing(odd)}"


def check_factor(vector: Vector, name: Any, remedy: str) -> None:
    """Refuse measurements and identifiers among used levels. An order shows that they are meant."""
    levels = vector.levels or ()
    # Most factors end here: a few levels are suspect only if two have decimals.
    if vector.ordered or (len(levels) <= _FEW_CODES and len(_DECIMALS.findall(str(levels))) < 2):
        return
    holds = "is text that is" if vector.kind == "text" else "has categories that are"
    if found := _measurements_in(vector):
        raise ValueError(
            f"{name!r} {holds} {found}. Convert it to numbers, as with pd.to_numeric, "
            f"write factor({quote(name)}) if these are categories, or {remedy}."
        )
    if looks_like_identifier(len(levels), vector.level_counts().sum()):
        raise ValueError(
            f"{name!r} has a new value in nearly every row ({listing(levels, 3)}), "
            f"like an identifier; {remedy}."
        )


def check_row_numbers(formula: Formula) -> None:
    for name in _ROW_NUMBERS:
        if name in formula.predictor_names and name not in names_written(formula.text):
            raise ValueError(
                f"The column {name!r} looks like the row numbers of a CSV file, which give away "
                f"the outcome of sorted rows. Drop it, or leave it out with '- {quote(name)}'; "
                "if it is a predictor, name it in the formula."
            )


def _case_twins(levels: Sequence[Any]) -> list[str]:
    """Give the levels that differ from another only in case."""
    if len({str(level).casefold() for level in levels}) == len(levels):
        return []
    spellings: dict[str, list[str]] = {}
    for level in levels:
        if isinstance(level, str):
            spellings.setdefault(level.casefold(), []).append(level)
    return [level for same in spellings.values() if len(same) > 1 for level in same]


def warn_of_case(factors: Mapping[str, Sequence[Any]]) -> None:
    twins = {name: found for name, levels in factors.items() if (found := _case_twins(levels))}
    if twins:
        shown = [f"{name!r} has {listing(found)}" for name, found in twins.items()]
        more = f"; so do {len(shown) - 5} more columns" * (len(shown) > 5)
        warn(
            f"Some levels differ only in case, and are kept apart: {'; '.join(shown[:5])}{more}. "
            "Merge them, as with .str.lower(), or write "
            f"factor({quote(next(iter(twins)))}) if they are meant."
        )


def check_outcome_labels(expression: Expression, vectors: Mapping[str, Vector]) -> None:
    """A slip would become a class or a cause. factor(), or spelling it out, says it is meant."""
    if expression.kind == "name" and not vectors[expression.value].levels:
        return
    nodes = list(walk(expression))
    meant = names_in(*(node for node in nodes if node.args and node.value in FACTOR_MAKERS))
    written = {clean_label(node.value) for node in nodes if node.kind == "constant"}
    for name in (
        name for name in names_in(expression) if vectors[name].levels and name not in meant
    ):
        levels = used_levels(vectors[name])
        if not written.issuperset(twins := _case_twins(levels)):
            problem = f"labels that differ only in case: {listing(twins)}. Spell them one way"
        elif "." in levels and "." not in written:
            others = listing(level for level in levels if level != ".")
            problem = f"'.' among {others}. Replace it with None to mark it missing"
        else:
            continue
        raise ValueError(
            f"The outcome's column {name!r} has {problem}, "
            f"or write factor({quote(name)}) if that is meant."
        )


def _bare(node: Expression) -> Expression:
    while len(node.args) == 1 and not node.keywords and node.value in ("(", "I", *FACTOR_MAKERS):
        node = node.args[0]
    return node


def _comparisons(expressions: Iterable[Expression]) -> Iterator[tuple[Expression, str, list[Any]]]:
    """Yield each test of a column for equality with constants."""
    for node in (node for whole in expressions if whole.args for node in walk(whole)):
        if node.kind == "operator" and node.value in ("==", "!=", "%in%"):
            for column, other in (map(_bare, node.args), map(_bare, node.args[::-1])):
                choices = other.args if other[:2] == ("call", "c") else (other,)
                if column.kind == "name" and all(one.kind == "constant" for one in choices):
                    yield node, column.value, [one.value for one in choices]


def check_comparisons(expressions: Iterable[Expression], vectors: Mapping[str, Vector]) -> None:
    """A test for a level that is neither seen nor declared would be silently constant."""
    for node, name, labels in _comparisons(expressions):
        levels = vectors[name].levels
        found = list(map(as_number, labels)) if levels is None else level_positions(labels, levels)
        if not (absent := [labels[k] for k in np.flatnonzero(np.isnan(found))]):
            continue
        holds = "it holds numbers" if levels is None else f"its levels are {listing(levels)}"
        message = (
            f"In {deparse(node)}, {name!r} has no level {listing(absent)}; {holds}. Correct the "
            f"formula, or declare the level as a category.{nearest(absent[0], levels or ())}"
        )
        if len(absent) == len(labels):
            raise ValueError(message)
        warn(message)
