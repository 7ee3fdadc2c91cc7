"""Turn formula text into an outcome and a list of terms."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from .functions import FACTOR_MAKERS, check_allowed
from .messages import listing, nearest
from .syntax import Node, deparse, names_in, parse, quote, split_sides, tokenize, walk

# A term is the product of its atoms; an atom is a column name or a function call.
Term = tuple[Node, ...]


class UnknownColumnError(ValueError):
    """The formula names a column that the data does not have."""


class Formula(NamedTuple):
    """A formula with `.` and the term operators expanded."""

    text: str
    outcome: tuple[Node, ...]  # the outcome, or time and status
    outcome_text: str
    outcome_names: tuple[str, ...]
    atoms: tuple[Node, ...]
    terms: tuple[tuple[int, ...], ...]  # positions in `atoms`
    atom_names: tuple[tuple[str, ...], ...]  # the columns that each atom reads
    predictor_names: tuple[str, ...]
    discrete_names: frozenset[str]  # columns that factor() reads


@lru_cache(maxsize=16)
def read_formula(text: str, names: tuple[str, ...], reserved: tuple[str, ...]) -> Formula:
    """Read a formula against a frame's column names; `reserved` ones are left out of `.`."""
    left, right = split_sides(text)
    dot: list[Term] = [(Node("name", name),) for name in names]
    return _assemble(text, left, right, dot, frozenset(names), reserved)


def edit_formula(
    old: Formula, edit: str, known: Collection[str], reserved: Iterable[str]
) -> Formula:
    """Apply an edit as R's update.formula does: `.` stands for the same side of `old`."""
    old_left, old_right = split_sides(old.text)
    left, right = split_sides(edit)
    left = _replace_dots(left or ".", old_left)
    tokens = [token.text for token in tokenize(right)]
    appends = tokens[:2] in (["."], [".", "+"], [".", "-"]) and tokens.count(".") == 1
    text = f"{left} ~ {_replace_dots(right, old_right if appends else f'({old_right})')}"
    dot = [tuple(old.atoms[position] for position in term) for term in old.terms]
    return _assemble(text, left, right, dot, frozenset(known), reserved)


def _replace_dots(text: str, replacement: str) -> str:
    for token in reversed(tokenize(text)):
        if token.text == ".":
            text = text[: token.start] + replacement + text[token.start + 1 :]
    return text


def _assemble(
    text: str,
    left: str,
    right: str,
    dot: list[Term],
    known: frozenset[str],
    reserved: Iterable[str],
) -> Formula:
    if not left or not right:
        raise ValueError(f"The formula {text!r} needs both sides, as in 'y ~ a + b' or 'y ~ .'.")
    left_tree, right_tree = parse(left), parse(right)
    outcome = _outcome_parts(left_tree)
    for part in outcome:
        check_allowed(part)
    for name in names_in(*outcome, right_tree):
        if name not in known:
            raise UnknownColumnError(
                f"The formula names {name!r}, which is not a column of the data."
                f"{nearest(name, sorted(known))}"
            )
    outcome_names = names_in(*outcome)
    left_out = {*outcome_names, *reserved}
    dot = [term for term in dot if left_out.isdisjoint(names_in(*term))]
    terms = sorted(_expand(right_tree, dot, known), key=len)
    if not terms:
        raise ValueError(f"The formula {text!r} leaves no predictors; name at least one column.")
    positions = _number_atoms(terms)
    predictors = names_in(*positions)
    if leaked := [name for name in outcome_names if name in predictors]:
        raise ValueError(
            f"{listing(leaked)} is part of the outcome and cannot also be a predictor; "
            "remove it from the right side of the formula."
        )
    makers = [n for atom in positions if atom.args for n in walk(atom) if n.value in FACTOR_MAKERS]
    return Formula(
        text=text,
        outcome=outcome,
        outcome_text=outcome[0].value if left_tree.kind in ("name", "constant") else left,
        outcome_names=outcome_names,
        atoms=tuple(positions),
        terms=tuple(tuple(positions[atom] for atom in term) for term in terms),
        atom_names=tuple(names_in(atom) for atom in positions),
        predictor_names=predictors,
        discrete_names=frozenset(names_in(*(n for n in makers if n.kind == "call"))),
    )


def _number_atoms(terms: Iterable[Term]) -> dict[Node, int]:
    atoms = dict.fromkeys(atom for term in terms for atom in term)
    return {atom: position for position, atom in enumerate(atoms)}


def _outcome_parts(node: Node) -> tuple[Node, ...]:
    if node.kind == "constant":  # a frame made from an array has integer labels
        return (Node("name", str(node.value)),)
    parts: tuple[Node, ...] = (node,)
    if node[:2] == ("operator", "+") and len(node.args) == 2:
        parts = node.args
    elif node[:2] == ("call", "Surv"):
        named = dict(node.keywords)
        unnamed = list(node.args)
        slots = [slot for slot in ("time", "event") if slot not in named]
        named.update(zip(slots, unnamed, strict=False))
        if set(named) != {"time", "event"} or len(unnamed) + len(node.keywords) != 2:
            raise ValueError(
                f"Cannot use {deparse(node)}: write Surv(time, event) for right-censored data."
            )
        parts = (named["time"], named["event"])
    if not all(names_in(part) for part in parts):
        raise ValueError(f"Each part of the outcome {deparse(node)} must name a column.")
    return parts


def _expand(node: Node, dot: list[Term], known: frozenset[str]) -> list[Term]:
    # Sums are unrolled here, in linear time, since they can hold thousands of terms.
    summands = []
    while node.kind == "operator" and node.value in "+-" and len(node.args) == 2:
        summands.append((node.value, node.args[1]))
        node = node.args[0]
    summands.append((node.value, node.args[0]) if node[:2] == ("operator", "-") else ("+", node))
    terms: dict[frozenset[Node], Term] = {}
    for sign, summand in reversed(summands):
        for term in _expand_summand(summand, dot, known):
            if sign == "+":
                terms.setdefault(frozenset(term), term)
            else:
                terms.pop(frozenset(term), None)
    return list(terms.values())


def _expand_summand(node: Node, dot: list[Term], known: frozenset[str]) -> list[Term]:
    if node.kind == "dot":
        return dot
    if node.kind == "constant":
        if node.value in (0, 1) and str(node.value) not in known:
            return []  # trees have no intercept to add or remove
        raise ValueError(
            f"{deparse(node)} is not a term; to mean the column, write {quote(node.value)}."
        )
    if node.kind != "operator":
        check_allowed(node)
        if not names_in(node):
            raise ValueError(f"The term {deparse(node)} must name a column.")
        return [(node,)]
    if node.value in ("(", "+"):
        return _expand(node.args[0], dot, known)
    if node.value == "^":
        power = node.args[1].value
        if node.args[1].kind == "constant" and isinstance(power, int) and power >= 1:
            return _cross("({}) ** " + str(power), [_expand(node.args[0], dot, known)])
    elif node.value in (":", "*", "/", "%in%"):
        sides = [_expand(side, dot, known) for side in node.args]
        if all(sides):
            return _cross("({}) " + node.value + " ({})", sides)
    raise ValueError(f"{deparse(node)} is not a term; for arithmetic, write I({deparse(node)}).")


def _cross(template: str, operands: list[list[Term]]) -> list[Term]:
    """Let formulaic expand an interaction. It sees aliases only, never the user's text."""
    from formulaic.parser import DefaultFormulaParser

    if not all(operands):
        return []
    positions = _number_atoms(term for operand in operands for term in operand)
    sums = [
        " + ".join(":".join(f"a{positions[atom]}" for atom in term) for term in operand)
        for operand in operands
    ]
    parser = DefaultFormulaParser(include_intercept=False)
    crossed = parser.get_terms(template.format(*sums), context={}).root
    atoms = list(positions)
    numbered = [sorted(int(factor.expr[1:]) for factor in term.factors) for term in crossed]
    return [tuple(atoms[position] for position in term) for term in numbered]
