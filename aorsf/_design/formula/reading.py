"""Turn formula text into an outcome and a list of terms."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, count, repeat
from typing import NamedTuple

from aorsf._design.bulk import records
from aorsf._design.formula.functions import COARSENERS, FACTOR_MAKERS, check_allowed
from aorsf._design.formula.syntax import (
    Expression,
    check_depth,
    deparse,
    names_in,
    parse,
    split_sides,
    tokenize,
    walk,
)
from aorsf._design.formula.terms import Term, expand_terms
from aorsf._runtime.arguments import listing, nearest


class UnknownColumnError(ValueError):
    """The formula names a column that the data does not have."""


class Formula(NamedTuple):
    """A formula with `.` and the term operators expanded."""

    text: str
    outcome: tuple[Expression, ...]  # the outcome; or time, status and any entry time
    censored: Expression | None  # declares that every other status is a cause
    outcome_text: str
    outcome_names: tuple[str, ...]
    atoms: tuple[Expression, ...]
    terms: tuple[tuple[int, ...], ...]  # positions in `atoms`
    atom_names: tuple[tuple[str, ...], ...]  # the columns that each atom reads
    predictor_names: tuple[str, ...]
    discrete_names: frozenset[str]  # columns of which factor() makes each value a level
    offsets: tuple[Expression, ...]  # what is inside each offset()

    @property
    def essentials(self) -> tuple[Expression, ...]:
        """The expressions that are never imputed."""
        return self.outcome + self.offsets

    @property
    def has_interactions(self) -> bool:
        return len(self.terms[-1]) > 1  # They come last.

    @property
    def has_exposure(self) -> bool:
        """Whether the outcome is cbind(time, events), which stands for an offset of log(time)."""
        return bool(self.offsets) and parse(split_sides(self.text)[0])[:2] == ("call", "cbind")

    @property
    def all_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names_in(*self.essentials) + self.predictor_names))


@lru_cache(maxsize=16)
def read_formula(text: str, names: tuple[str, ...], reserved: tuple[str, ...]) -> Formula:
    """Read a formula against a frame's column names; `reserved` ones are left out of `.`."""
    left, right = split_sides(text)
    dot: list[Term] = list(zip(records(Expression, kind=repeat("name"), value=names)))
    return _assemble(text, left, right, dot, frozenset(names), reserved)


@lru_cache(maxsize=16)
def names_written(text: str) -> tuple[str, ...]:
    """Return the columns that a formula spells out, those that it removes included."""
    return names_in(*map(parse, split_sides(text)))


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
    dot = [tuple(map(old.atoms.__getitem__, term)) for term in old.terms]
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
    check_depth(left_tree, holds_terms=False)
    check_depth(right_tree, holds_terms=True)
    counted, exposure = _split_exposure(left_tree)
    outcome, censored = _outcome_parts(counted), dict(left_tree.keywords).get("censored")
    if censored is not None and censored.kind != "constant":
        raise ValueError("censored must be a number, or a word in quotes: Surv(t, e, censored=0).")
    for part in outcome + exposure:
        check_allowed(part)
    for name in names_in(*outcome, *exposure, right_tree):
        if name not in known:
            raise UnknownColumnError(
                f"The formula names {name!r}, which is not a column of the data."
                f"{nearest(name, sorted(known))}"
            )
    outcome_names = names_in(*outcome)
    left_out = {*outcome_names, *names_in(*exposure), *reserved}
    atoms = list(chain.from_iterable(dot))
    barred = {
        atom
        for atom, names in zip(atoms, _names_of_each(atoms), strict=True)
        if not left_out.isdisjoint(names)
    }
    dot = list(filter(barred.isdisjoint, dot))
    terms = sorted(expand_terms(right_tree, dot, known), key=len)
    offsets = [
        term
        for term in terms
        if term[0].value == "offset" and term[0].kind == "call" and len(term) == 1
    ]
    terms = [term for term in terms if term not in offsets] if offsets else terms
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
        censored=censored,
        outcome_text=outcome[0].value if left_tree.kind in ("name", "constant") else left,
        outcome_names=outcome_names,
        atoms=tuple(positions),
        terms=tuple([tuple(map(positions.__getitem__, term)) for term in terms]),
        atom_names=tuple(_names_of_each(positions)),
        predictor_names=predictors,
        discrete_names=frozenset(
            name for n in makers if n.kind == "call" for name in _kept_apart(n)
        ),
        offsets=exposure + tuple(argument for (call,) in offsets for argument in call.args),
    )


def _kept_apart(node: Expression) -> Iterator[str]:
    """Yield the columns whose distinct values an expression leaves distinct."""
    if node.kind == "name":
        yield node.value
    elif node.value not in COARSENERS:
        for argument in (*node.args, *(value for _, value in node.keywords)):
            yield from _kept_apart(argument)


def matched_names(formula: Formula) -> set[str]:
    """Give the columns that a term tests for equality or truth."""
    nodes = [node for atom in formula.atoms if atom.args for node in walk(atom)]
    tests = [node.args[:1] for node in nodes if node.value in ("ifelse", "where")]
    tests += [node.args for node in nodes if node.value in ("==", "!=", "%in%", "&", "|", "!")]
    return {name for operands in tests for operand in operands for name in _kept_apart(operand)}


def _names_of_each(atoms: Iterable[Expression]) -> list[tuple[str, ...]]:
    return [(atom.value,) if atom.kind == "name" else names_in(atom) for atom in atoms]


def _number_atoms(terms: Iterable[Term]) -> dict[Expression, int]:
    return dict(zip(dict.fromkeys(chain.from_iterable(terms)), count()))


def _split_exposure(node: Expression) -> tuple[Expression, tuple[Expression, ...]]:
    """Read cbind(time, events) as the events, with an offset."""
    if node[:2] != ("call", "cbind"):
        return node, ()
    if len(node.args) != 2 or node.keywords or not names_in(node.args[0]):
        raise ValueError(f"Cannot use {deparse(node)}: write cbind(time, events), for rpart().")
    return node.args[1], (Expression("call", "log", node.args[:1]),)


def _outcome_parts(node: Expression) -> tuple[Expression, ...]:
    if node.kind == "constant":  # a frame made from an array has integer labels
        return (Expression("name", str(node.value)),)
    parts: tuple[Expression, ...] = (node,)
    if node[:2] == ("operator", "+") and len(node.args) == 2:
        parts = node.args
    elif node[:2] == ("call", "Surv"):
        keywords = [pair for pair in node.keywords if pair[0] not in ("censored", "type")]
        n_parts = len(node.args) + len(keywords)
        plain_type = Expression("constant", "counting" if n_parts == 3 else "right")
        names = ("time", "time2", "event") if n_parts == 3 else ("time", "event")
        named = dict(keywords)
        named.update(zip([name for name in names if name not in named], node.args, strict=False))
        is_plain = dict(node.keywords).get("type", plain_type) == plain_type
        if set(named) != set(names) or n_parts != len(names) or not is_plain:
            raise ValueError(
                f"Cannot use {deparse(node)}: write Surv(time, event) or Surv(start, stop, event)."
            )
        parts = (named[names[-2]], named["event"], *[named["time"]] * (n_parts == 3))
    if not all(names_in(part) for part in parts):
        raise ValueError(f"Each part of the outcome {deparse(node)} must name a column.")
    return parts
