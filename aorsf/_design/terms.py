"""Let formulaic parse a formula's right side into terms.

It sees an alias for each column or call, never the user's text, so no name can be mistaken
for an operator, a transform or code.
"""

from collections.abc import Collection
from itertools import groupby

from aorsf._design.functions import check_allowed
from aorsf._design.syntax import Node, deparse, names_in, quote

# A term is the product of its atoms; an atom is a column name or a function call.
Term = tuple[Node, ...]

# formulaic copies the terms so far at each `+`; bracketing long sums keeps that near linear.
_SUMMANDS_PER_BRACKET = 64
_NOTHING = "(a0 - a0)"


class _Aliases:
    def __init__(self, dot: list[Term], known: Collection[str]) -> None:
        self.numbers: dict[Node, int] = {}
        self._dot, self._known = dot, known
        self.available: list[str] = []  # what formulaic reads `.` as

    def _alias(self, atom: Node) -> str:
        return f"a{self.numbers.setdefault(atom, len(self.numbers))}"

    def write(self, node: Node) -> str:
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
        return self._alias(node)

    def _write_dot(self) -> str:
        """In an update, `.` stands for the old terms, which may include interactions."""
        written = [":".join(map(self._alias, term)) for term in self._dot]
        self.available = [term for term in written if ":" not in term]
        return f"({' + '.join(['.', *(term for term in written if ':' in term)])})"

    def _write_operator(self, node: Node) -> str:
        if node.value in ("+", "-"):
            return self._write_sum(node)
        if node.value == "(":
            return self.write(node.args[0])
        if node.value in (":", "*", "/", "%in%"):
            left, right = map(self.write, node.args)
            if _NOTHING not in (left, right):
                if node.value == "%in%":  # formulaic's own would add the right side's terms
                    return f"({left}:{':'.join(map(self._alias, self._atoms(node.args[1])))})"
                return f"({left} {node.value} {right})"
        elif node.value == "^":
            power = node.args[1].value
            if node.args[1].kind == "constant" and isinstance(power, int) and power >= 1:
                return f"({self.write(node.args[0])} ** {power})"
        raise ValueError(
            f"{deparse(node)} is not a term; for arithmetic, write I({deparse(node)})."
        )

    def _atoms(self, node: Node) -> list[Node]:
        if node.kind == "dot":
            return [atom for term in self._dot for atom in term]
        if node.kind != "operator":
            return [node] * (node.kind != "constant")
        return [atom for operand in node.args for atom in self._atoms(operand)]

    def _write_sum(self, node: Node) -> str:
        summands = []  # unrolled without recursion, since there can be thousands
        while node.kind == "operator" and node.value in "+-" and len(node.args) == 2:
            summands.append((node.value, node.args[1]))
            node = node.args[0]
        is_signed = node.kind == "operator" and node.value in "+-"
        summands.append((node.value, node.args[0]) if is_signed else ("+", node))
        text = _NOTHING
        for sign, run in groupby(reversed(summands), key=lambda summand: summand[0]):
            written = [self.write(summand) for _, summand in run]
            for first in range(0, len(written), _SUMMANDS_PER_BRACKET):
                text += f" {sign} ({' + '.join(written[first : first + _SUMMANDS_PER_BRACKET])})"
        return f"({text})"


def expand_terms(right_side: Node, dot: list[Term], known: Collection[str]) -> list[Term]:
    from formulaic.parser import DefaultFormulaParser

    aliases = _Aliases(dot, known)
    text = aliases.write(right_side)
    context = {"__formulaic_variables_available__": aliases.available}
    _intercept, *terms = DefaultFormulaParser().get_terms(text, context=context).root
    atoms = list(aliases.numbers)
    numbered = [sorted(int(factor.expr[1:]) for factor in term.factors) for term in terms]
    expanded = [tuple(atoms[number] for number in term) for term in numbered]
    as_before = {frozenset(term): term for term in dot if term[1:]}  # An update keeps their names.
    return [as_before.get(frozenset(term), term) if term[1:] else term for term in expanded]
