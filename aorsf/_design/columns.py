"""Lay out the columns of the design matrix, and fill them."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import count, product, repeat
from typing import Any, NamedTuple

import numpy as np

from aorsf._design.bulk import CACHED_CELLS, records, stacks
from aorsf._design.data.table import Table
from aorsf._design.data.vector import Vector, drop_unused_levels
from aorsf._design.formula.evaluation import evaluate
from aorsf._design.formula.functions import State
from aorsf._design.formula.reading import Formula
from aorsf._design.formula.syntax import deparse
from aorsf._design.limits import FEW_CELLS, MOST_CROSSED_COLUMNS, check_limit, check_matrix

_Margins = set[frozenset[int]] | None  # the model's terms, if any is an interaction
_Arrays = Mapping[int, np.ndarray]  # by atom


class Part(NamedTuple):
    """One column from an atom: its "values", 1-based level "codes", a "dummy" or a "basis".

    A factor's "values" are its 0-based level numbers, for models that split on those.
    """

    atom: int
    coding: str
    which: int = 0  # the dummy's level, or the column of the basis


class CodedColumn(NamedTuple):
    """A column of the design matrix: the product of its `parts`."""

    name: Any
    term: Any
    variables: tuple[Any, ...]
    is_dummy: bool
    parts: tuple[Part, ...]
    levels: tuple[Any, ...] | None = None  # of an unordered factor that stays one column


def learn_columns(
    formula: Formula,
    vectors: Mapping[str, Vector],
    states: dict[str, State],
    table: Table,
    is_linear: bool,
) -> tuple[list[Vector], tuple[CodedColumn, ...]]:
    """Evaluate the formula's atoms on the training rows and lay out the coded columns."""
    atoms = [
        vectors[node.value]
        if node.kind == "name"
        else drop_unused_levels(evaluate(node, vectors, states))
        for node in formula.atoms
    ]
    labels = [
        table.label(node.value) if node.kind == "name" else deparse(node) for node in formula.atoms
    ]
    margins = {frozenset(), *map(frozenset, formula.terms)} if formula.has_interactions else None
    _check_size(formula, atoms, labels, margins, is_linear)
    columns, as_numbers = [], _numeric_columns(labels)
    for term in formula.terms:
        first = term[0]
        atom, is_named = atoms[first], formula.atoms[first].kind == "name"
        if len(term) == 1 and is_named and atom.levels is None:
            columns.append(as_numbers[first])
            continue
        if len(term) == 1 and _stays_whole(atom, is_linear):
            label, parts = labels[first], (Part(first, "values"),)
            sources = (label,) if is_named else tuple(map(table.label, formula.atom_names[first]))
            columns.append(CodedColumn(label, label, sources, False, parts, atom.levels))
            continue
        if len(term) == 1 and is_named:
            label = labels[first]
            columns += [
                CodedColumn(name, label, (label,), part.coding == "dummy", (part,))
                for name, part in _parts(first, atoms[first], label, True)
            ]
            continue
        label = ":".join(str(labels[atom]) for atom in term)
        names = dict.fromkeys(name for atom in term for name in formula.atom_names[atom])
        sources = tuple(map(table.label, names))
        choices = [_parts(k, atoms[k], labels[k], _drops_first(k, term, margins)) for k in term]
        for chosen in product(*choices):
            chosen_parts = tuple(part for _, part in chosen)
            is_dummy = all(part.coding == "dummy" for part in chosen_parts)
            name = ":".join(str(name) for name, _ in chosen)
            columns.append(CodedColumn(name, label, sources, is_dummy, chosen_parts))
    return atoms, _with_unique_names(columns)


def _numeric_columns(labels: list[Any]) -> list[CodedColumn]:
    """Give the column that each atom makes if it is just a numeric variable, as most are."""
    parts = zip(records(Part, atom=count(), coding=repeat("values")))
    named = {"name": labels, "term": labels, "variables": zip(labels)}
    return list(records(CodedColumn, **named, is_dummy=repeat(False), parts=parts))


def _stays_whole(atom: Vector, is_linear: bool) -> bool:
    return not atom.ordered and len(atom.levels or ()) > 2 * is_linear


def _drops_first(atom: int, term: tuple[int, ...], margins: _Margins) -> bool:
    """As in R, a factor drops its first level only if the rest of the term is in the model."""
    return margins is None or frozenset(term) - {atom} in margins


def _count_parts(atom: Vector, drop_first: bool) -> int:
    if atom.levels is None and atom.kind != "logical":
        return atom.values.size // len(atom.values)
    return 1 if atom.ordered else max(len(atom.levels or (False, True)) - drop_first, 1)


def _check_size(
    formula: Formula, atoms: list[Vector], labels: list[Any], margins: _Margins, is_linear: bool
) -> None:
    """Count the columns before laying any out, since crossed factors can make billions."""
    if margins is None:
        others = [a for a in atoms if a.levels is not None or a.values.ndim > 1]
        n_cells = sum(a.values.size * len(a.levels or [0]) for a in others)
        if n_cells + (len(atoms) - len(others)) * len(atoms[0].values) < FEW_CELLS:
            return
        if not others:
            return check_matrix(len(atoms[0].values), len(atoms), "Use fewer rows, or fewer terms.")
    widths = [
        math.prod(_count_parts(atoms[k], _drops_first(k, term, margins)) for k in term)
        if term[1:] or not _stays_whole(atoms[term[0]], is_linear)
        else 1
        for term in formula.terms
    ]
    remedy = "use fewer terms"
    if (most := max(widths)) > 1:
        widest = ":".join(str(labels[k]) for k in formula.terms[widths.index(most)])
        remedy += f" or levels ({widest} makes {most:,} columns)"
    if margins is not None:
        crossed = sum(n for n, term in zip(widths, formula.terms, strict=True) if term[1:])
        check_limit(crossed, MOST_CROSSED_COLUMNS, "The interactions make {} columns", remedy)
    check_matrix(len(atoms[0].values), sum(widths), f"Use fewer rows, or {remedy}.")


def _parts(position: int, atom: Vector, label: Any, drop_first: bool) -> list[tuple[Any, Part]]:
    if atom.kind == "logical" and not drop_first:  # R takes it for a factor.
        atom = atom._replace(levels=(False, True))
    if atom.levels is None:
        if atom.values.ndim == 1:
            return [(label, Part(position, "values"))]
        return [
            (f"{label}_{k + 1}", Part(position, "basis", k)) for k in range(atom.values.shape[1])
        ]
    if atom.ordered:
        return [(label, Part(position, "codes"))]
    # A factor with one level keeps its one constant column, so that it has an importance.
    start = int(drop_first and len(atom.levels) > 1)
    return [
        (f"{label}_{atom.levels[k]}", Part(position, "dummy", k))
        for k in range(start, len(atom.levels))
    ]


def _with_unique_names(columns: list[CodedColumn]) -> tuple[CodedColumn, ...]:
    """Rename a dummy such as `stage_2` when the data has a column of that name too."""
    if len({column.name for column in columns}) < len(columns):
        taken = set()
        for position in sorted(range(len(columns)), key=lambda k: columns[k].is_dummy):
            name = columns[position].name
            while name in taken:
                name = f"{name}_"
            taken.add(name)
            columns[position] = columns[position]._replace(name=name)
    return tuple(columns)


def _part_values(atoms: _Arrays, part: Part, shares: _Arrays) -> np.ndarray:
    values = atoms[part.atom]
    if part.coding == "values":
        return values
    if part.coding == "dummy":
        dummy = 1 - np.sign(np.abs(values - part.which))  # NaN stays NaN.
        if (of_levels := shares.get(part.atom)) is None:
            return dummy
        return np.where(values == len(of_levels), of_levels[part.which], dummy)
    return values + 1 if part.coding == "codes" else values[:, part.which]


def _column_values(atoms: _Arrays, column: CodedColumn, shares: _Arrays) -> np.ndarray:
    if len(column.parts) == 1:
        return _part_values(atoms, column.parts[0], shares)
    with np.errstate(all="ignore"):
        values = reduce(np.multiply, [_part_values(atoms, part, shares) for part in column.parts])
    if np.isinf(values).any():
        raise ValueError(f"{column.name} is too large to represent; rescale its variables.")
    return values


def build_matrix(
    atoms: _Arrays, columns: Sequence[CodedColumn], shares: _Arrays | None = None
) -> np.ndarray:
    """Write the coded columns into a new C-ordered matrix, a cache-sized block at a time.

    `shares` are the values of a factor's dummies in the rows whose code is past its levels.
    """
    shares = shares or {}
    sources = [
        atoms[parts[0].atom]
        if len(parts := column.parts) == 1 and parts[0].coding == "values"
        else _column_values(atoms, column, shares)
        for column in columns
    ]
    x = np.empty((len(sources[0]), len(sources)))
    step = max(512, CACHED_CELLS // len(sources))
    for start in range(0, len(x), step):
        rows, first = slice(start, start + step), 0
        for some in stacks(sources if step >= len(x) else [source[rows] for source in sources]):
            x[rows, first : first + len(some)], first = some.T, first + len(some)
    return x


def level_names(columns: Sequence[CodedColumn]) -> list[list[str]]:
    """Name each level of each whole factor as its dummy would be named, and no two alike."""
    if not any(column.levels for column in columns):
        return [[]] * len(columns)
    taken = {column.name for column in columns}

    def claim(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    return [[claim(f"{one.name}_{level}") for level in one.levels or ()] for one in columns]


def with_dummies(
    x: np.ndarray, columns: Sequence[CodedColumn], atom_levels: Sequence[Any]
) -> tuple[np.ndarray, list[Any]]:
    """Give a factor that is one column a 0/1 column for each level but its first; name them all."""
    blocks, names = [], []
    for column, values in zip(columns, x.T[:, :, None], strict=True):
        (first, *others), levels = column.parts, column.levels
        is_ordered = first.coding == "codes" and not others
        if levels := atom_levels[first.atom] if is_ordered else levels:
            dummies = values == np.arange(1, len(levels)) + is_ordered
            blocks.append(np.where(np.isnan(values), np.nan, dummies))
            names += [f"{column.name}_{level}" for level in levels[1:]]
        else:
            blocks.append(values)
            names.append(column.name)
    return np.hstack(blocks), names
