"""Let formulaic parse a formula's right side into terms.

It sees an alias for each column or call, never the user's text, so no name can be mistaken
for an operator, a transform or code.
"""

import math
from collections.abc import Collection
from itertools import chain, groupby
from typing import NamedTuple

lazy from formulaic.parser import DefaultFormulaParser

from aorsf._design.formula.functions import check_allowed
from aorsf._design.formula.syntax import Expression, deparse, names_in, quote
from aorsf._design.limits import MOST_PRODUCTS, MOST_TERMS, check_limit

# A term is the product of its atoms; an atom is a column name or a function call.
Term = tuple[Expression, ...]
_Atoms = dict[str, None]  # Aliases, as a set that keeps its order.

# formulaic copies the terms so far at each `+`; bracketing long sums keeps that near linear.
_SUMMANDS_PER_BRACKET = 64
_MOST_ORDERS_COUNTED = 64  # By then a power is far beyond the limit.
_REMEDY = "cross fewer columns, since trees find interactions by themselves"


class _Written(NamedTuple):
    """A part of the formula as formulaic is to read it, and what expanding it would take."""

    text: str
    atoms: _Atoms
    n_terms: int  # at most
    n_products: int = 0
    is_plain: bool = False  # its terms are exactly its atoms


_NOTHING = _Written("(a0 - a0)", {}, 0, is_plain=True)


def _check_products(n_products: int) -> None:
    check_limit(n_products, MOST_PRODUCTS, "Expanding the formula takes {} products", _REMEDY)


def _crossing(text: str, atoms: _Atoms, n_terms: int, n_products: int) -> _Written:
    n_terms = min(n_terms, 2 ** len(atoms) - 1)
    check_limit(n_terms, MOST_TERMS, "The formula expands to as many as {} terms", _REMEDY)
    _check_products(n_products)
    return _Written(text, atoms, n_terms, n_products)


def _cross(left: _Written, symbol: str, right: _Written) -> _Written:
    n_pairs = right.n_terms * (1 if symbol == "/" else left.n_terms)
    n_terms = n_pairs + {":": 0, "/": left.n_terms, "*": left.n_terms + right.n_terms}[symbol]
    n_products = left.n_products + right.n_products + n_terms
    text = f"({left.text} {symbol} {right.text})"
    return _crossing(text, left.atoms | right.atoms, n_terms, n_products)


def _power(base: _Written, power: int) -> _Written:
    """Multiply in steps, which drop repeats: formulaic's own power forms every n^k product."""
    power = min(power, len(base.atoms), base.n_terms)
    if power <= 1:
        return base
    n_terms, n_products = base.n_terms, base.n_products
    for order in range(2, min(power, _MOST_ORDERS_COUNTED) + 1):
        n_products += n_terms * base.n_terms + base.n_products
        n_terms = min(n_terms + math.comb(base.n_terms, order), 2 ** len(base.atoms) - 1)
    counted = _crossing("", base.atoms, n_terms, n_products)
    return counted._replace(text=f"({':'.join([base.text] * power)})")


class _Aliases:
    def __init__(self, dot: list[Term], known: Collection[str]) -> None:
        self.numbers: dict[Expression, int] = {}
        self._dot, self._known = dot, known
        self.available: list[str] = []  # what formulaic reads `.` as

    def _alias(self, atom: Expression) -> str:
        return f"a{self.numbers.setdefault(atom, len(self.numbers))}"

    def write(self, node: Expression) -> _Written:
        if node.kind == "dot":
            return self._write_dot()
        if node.kind == "constant":
            if node.value in (0, 1) and str(node.value) not in self._known:
                return _NOTHING  # trees have no intercept to add or remove
            raise ValueError(
                f"{deparse(node)} is not a term; to mean the column, write {quote(node.value)}."
            )
        if node.kind == "operator":
            return self._write_operator(node)
        check_allowed(node)
        if not names_in(node):
            raise ValueError(f"The term {deparse(node)} must name a column.")
        alias = self._alias(node)
        return _Written(alias, {alias: None}, 1, is_plain=True)

    def _write_dot(self) -> _Written:
        """In an update, `.` stands for the old terms, which may include interactions."""
        alias = self._alias
        self.available = [alias(term[0]) for term in self._dot if len(term) == 1]
        crossed = [":".join(map(alias, term)) for term in self._dot if len(term) > 1]
        atoms = dict.fromkeys(chain(self.available, *(term.split(":") for term in crossed)))
        return _Written(f"({' + '.join(['.', *crossed])})", atoms, len(self._dot), 0, not crossed)

    def _write_operator(self, node: Expression) -> _Written:
        if node.value in ("+", "-"):
            return self._write_sum(node)
        if node.value == "(":
            return self.write(node.args[0])
        if node.value in (":", "*", "/", "%in%"):
            left, right = map(self.write, node.args)
            if _NOTHING not in (left, right):
                if node.value == "%in%":  # formulaic's own would add the right side's terms
                    outer = list(map(self._alias, self._atoms(node.args[1])))
                    return _cross(left, ":", _Written(":".join(outer), dict.fromkeys(outer), 1))
                return _cross(left, node.value, right)
        elif node.value == "^":
            power = node.args[1].value
            if node.args[1].kind == "constant" and isinstance(power, int) and power >= 1:
                return _power(self.write(node.args[0]), power)
        raise ValueError(
            f"{deparse(node)} is not a term; for arithmetic, write I({deparse(node)})."
        )

    def _atoms(self, node: Expression) -> list[Expression]:
        if node.kind == "dot":
            return [atom for term in self._dot for atom in term]
        if node.kind != "operator":
            return [node] * (node.kind != "constant")
        return [atom for operand in node.args for atom in self._atoms(operand)]

    def _write_sum(self, node: Expression) -> _Written:
        summands = []  # unrolled without recursion, since there can be thousands
        while node.kind == "operator" and node.value in "+-" and len(node.args) == 2:
            summands.append((node.value, node.args[1]))
            node = node.args[0]
        is_signed = node.kind == "operator" and node.value in "+-"
        summands.append((node.value, node.args[0]) if is_signed else ("+", node))
        text, n_terms, n_products, is_plain = _NOTHING.text, 0, 0, True
        atoms: _Atoms = {}
        for sign, run in groupby(reversed(summands), key=lambda summand: summand[0]):
            parts = [self.write(summand) for _, summand in run]
            written = [part.text for part in parts]
            for first in range(0, len(written), _SUMMANDS_PER_BRACKET):
                text += f" {sign} ({' + '.join(written[first : first + _SUMMANDS_PER_BRACKET])})"
            for part in parts:
                n_products += part.n_products
                if sign == "+":
                    atoms |= part.atoms
                    n_terms, is_plain = n_terms + part.n_terms, is_plain and part.is_plain
                elif is_plain and part.is_plain:
                    for alias in part.atoms:
                        atoms.pop(alias, None)
                else:
                    is_plain = False
        _check_products(n_products)
        n_terms = len(atoms) if is_plain else n_terms
        return _Written(f"({text})", atoms, n_terms, n_products, is_plain)


def expand_terms(right_side: Expression, dot: list[Term], known: Collection[str]) -> list[Term]:
    aliases = _Aliases(dot, known)
    written, atoms = aliases.write(right_side), list(aliases.numbers)
    if written.is_plain:  # Nothing is crossed, so there is nothing to expand.
        return [(atoms[int(alias[1:])],) for alias in written.atoms]
    context = {"__formulaic_variables_available__": aliases.available}
    _intercept, *terms = DefaultFormulaParser().get_terms(written.text, context=context).root
    numbered = [sorted(int(factor.expr[1:]) for factor in term.factors) for term in terms]
    expanded = [tuple(atoms[number] for number in term) for term in numbered]
    as_before = {frozenset(term): term for term in dot if term[1:]}  # An update keeps their names.
    return [as_before.get(frozenset(term), term) if term[1:] else term for term in expanded]
