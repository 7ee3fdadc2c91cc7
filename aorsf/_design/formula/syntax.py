"""Read R's expression syntax into a tree of plain tuples. Nothing here reaches `eval`."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from aorsf._design.limits import MOST_BRACKETS, MOST_CHAINED, check_limit


class Expression(NamedTuple):
    """A column "name", a "constant", the "dot", an "operator" or a function "call"."""

    kind: str
    value: Any
    args: tuple[Expression, ...] = ()
    keywords: tuple[tuple[str, Expression], ...] = ()


class Token(NamedTuple):
    kind: str
    text: str
    start: int


_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?)
    |(?P<quoted>`(?:\\.|[^`\\])*`)
    |(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    |(?P<name>{_NAME}(?:::{_NAME})?)
    |(?P<symbol>%in%|%/%|%%|\*\*|[<>=!]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_CONSTANTS = {"TRUE": True, "FALSE": False, "True": True, "False": False, "Inf": float("inf")}
_FLAGS = ("center", "scale", "raw", "ordered")
_NAMESPACE = re.compile(r"^(?:(?:survival|stats|base|splines)::|np\.|numpy\.)")

# R's precedence, loosest first.
_BINARY = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 4),
    **dict.fromkeys(["+", "-"], 5),
    **dict.fromkeys(["*", "/"], 6),
    **dict.fromkeys(["%in%", "%%", "%/%"], 7),
    ":": 8,
    "^": 10,
}
_TERM_OPERATORS = ("+", "-", "(", ":", "*", "/", "^", "%in%")
_UNARY = {"!": 3, "-": 9, "+": 9}


def tokenize(text: str) -> list[Token]:
    return [
        Token(str(match.lastgroup), "^" if match[0] == "**" else match[0], match.start())
        for match in _TOKEN.finditer(text)
    ]


def split_sides(formula: str) -> tuple[str, str]:
    tildes = [token.start for token in tokenize(formula) if token.text == "~"]
    if len(tildes) != 1:
        raise ValueError(f"A formula needs exactly one ~, as in 'y ~ a + b'; got {formula!r}.")
    return formula[: tildes[0]].strip(), formula[tildes[0] + 1 :].strip()


def parse(text: str) -> Expression:
    """Parse one side of a formula."""
    parser = _Parser(text)
    node = parser.expression()
    parser.expect("")
    return node


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.depth = text, 0
        self.ahead = [Token("end", "", len(text)), *reversed(tokenize(text))]

    def accept(self, text: str) -> bool:
        found = self.ahead[-1].text == text
        if found:
            self.ahead.pop()
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(self.ahead[-1])

    def unexpected(self, token: Token) -> ValueError:
        problem = f"unexpected {token.text!r}" if token.text else "it ends too early"
        return ValueError(
            f"Cannot read {self.text!r} in the formula: {problem}. "
            "Put a column name that has spaces or symbols in backticks, as in `wt loss`."
        )

    def expression(self, tighter_than: int = 0) -> Expression:
        if self.depth > MOST_BRACKETS:
            raise ValueError(
                f"The formula nests brackets, calls or signs beyond the limit of {MOST_BRACKETS}; "
                "compute that part as a column of the data."
            )
        self.depth += 1
        left = self.operand()
        while _BINARY.get(self.ahead[-1].text, 0) > tighter_than:
            symbol = self.ahead.pop().text
            right = self.expression(_BINARY[symbol] - (symbol == "^"))  # ^ groups to the right
            left = Expression("operator", symbol, (left, right))
        self.depth -= 1
        return left

    def operand(self) -> Expression:
        kind, text, _ = token = self.ahead.pop()
        if kind == "number":
            digits = text.removesuffix("L")
            return Expression("constant", int(digits) if digits.isdigit() else float(digits))
        if kind in ("quoted", "string"):
            content = re.sub(r"\\([\\`'\"])", r"\1", text[1:-1])
            return Expression("name" if kind == "quoted" else "constant", content)
        if kind == "name":
            if self.accept("("):
                return self.call(_NAMESPACE.sub("", text))
            if text in _CONSTANTS:
                return Expression("constant", _CONSTANTS[text])
            return Expression("dot" if text == "." else "name", text)
        if text in _UNARY:
            return Expression("operator", text, (self.expression(_UNARY[text]),))
        if text == "(":
            inner = self.expression()
            self.expect(")")
            return Expression("operator", "(", (inner,))
        raise self.unexpected(token)

    def call(self, function: str) -> Expression:
        args: list[Expression] = []
        keywords: list[tuple[str, Expression]] = []
        while not self.accept(")"):
            if args or keywords:
                self.expect(",")
            if self.ahead[-1].kind == "name" and self.ahead[-2].text == "=":
                keyword = self.ahead.pop().text
                self.expect("=")
                value = self.expression()
                if keyword in _FLAGS and value.kind == "name" and value.value in ("T", "F"):
                    value = Expression(
                        "constant", value.value == "T"
                    )  # elsewhere they name columns
                keywords.append((keyword, value))
            else:
                args.append(self.expression())
        return Expression("call", function, tuple(args), tuple(keywords))


def check_depth(tree: Expression, holds_terms: bool) -> None:
    """Refuse long chains of operators. A sum of terms is unrolled, so it may have any length."""
    pending, deepest = [(tree, 0, holds_terms)], 0
    while pending:
        node, depth, in_terms = pending.pop()
        deepest = max(deepest, depth)
        in_terms = in_terms and node.kind == "operator" and node.value in _TERM_OPERATORS
        is_free = in_terms and node.value in "+-"
        below = (*node.args, *(value for _, value in node.keywords))
        pending += [(part, depth + (not is_free), in_terms) for part in below]
    subject = "The formula chains {} operations in one expression"
    check_limit(deepest, MOST_CHAINED, subject, "compute it as a column of the data")


def quote(name: Any) -> str:
    """Write a column name as it must appear in a formula."""
    text = str(name)
    if re.fullmatch(_NAME, text) and text != "." and text not in _CONSTANTS:
        return text
    return "`" + re.sub(r"([\\`])", r"\\\1", text) + "`"


def deparse(node: Expression) -> str:
    """Write a tree back as R would."""
    if node.kind == "name":
        return quote(node.value)
    if node.kind == "constant":
        if isinstance(node.value, str):
            return '"' + re.sub(r'([\\"])', r"\\\1", node.value) + '"'
        return repr(node.value).upper() if isinstance(node.value, bool) else repr(node.value)
    args = [deparse(arg) for arg in node.args]
    if node.kind == "call":
        args += [f"{keyword} = {deparse(value)}" for keyword, value in node.keywords]
        return f"{node.value}({', '.join(args)})"
    if node.value == "(":
        return f"({args[0]})"
    if len(args) < 2:
        return node.value + "".join(args)
    return (node.value if node.value in "^:" else f" {node.value} ").join(args)


def walk(node: Expression) -> Iterator[Expression]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed([*node.args, *(value for _, value in node.keywords)]))


def names_in(*nodes: Expression) -> tuple[str, ...]:
    """Return the distinct column names that the trees read, in order."""
    found: dict[str, None] = {}
    for node in nodes:
        if node.kind == "name":  # Most are, and there can be tens of thousands.
            found[node.value] = None
        else:
            found |= {part.value: None for part in walk(node) if part.kind == "name"}
    return tuple(found)
