"""HTML for notebooks. Text takes the theme's colour, so that light and dark both work."""

from collections.abc import Collection, Iterable
from functools import partial
from html import escape

import pandas as pd

_RULE = "1px solid rgba(128,128,128,0.6)"
_LEFT, _RIGHT = "text-align:left;white-space:pre", "text-align:right"
_TABLE = "border-collapse:collapse;margin:0 0 0.9em;color:inherit;font-variant-numeric:tabular-nums"


def _text(value: object) -> str:
    # MathJax cannot pair delimiters that lie in separate elements.
    escaped = escape(str(value))
    return escaped.replace("$", "<span>&#36;</span>").replace("\\", "<span>&#92;</span>")


def _cell(tag: str, value: object, looks: str) -> str:
    return f'<{tag} style="padding:0.2em 0.7em;{looks}">{_text(value)}</{tag}>'


def _table(heading: str, rows: Iterable[str], header: str = "") -> str:
    caption = "caption-side:top;text-align:left;font-weight:bold;color:inherit;padding:0.3em 0"
    head = f'<thead><tr style="border-bottom:{_RULE}">{header}</tr></thead>' if header else ""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return (
        f'<table style="{_TABLE};border-top:{_RULE};border-bottom:{_RULE}">'
        f'<caption style="{caption}">{_text(heading)}</caption>{head}<tbody>{body}</tbody></table>'
    )


def _block(content: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def facts_text(title: str, facts: dict[str, str]) -> str:
    """Lay out a fit's labels and values for a console, as R's aorsf prints it."""
    lines = [f"{label:>24}: {value}" for label, value in facts.items()]
    return "\n".join([f"---------- {title}", "", *lines, "", "-" * 41])


def facts_html(title: str, facts: dict[str, str]) -> str:
    """Lay out a fit's labels and values under its title."""
    rows = [
        _cell("th", label, "text-align:right;font-weight:normal")
        + _cell("td", value, "text-align:left")
        for label, value in facts.items()
    ]
    return _block(_table(title, rows))


def tables_html(
    sections: list[tuple[str, pd.DataFrame]], footer: str, left: Collection[str] = ()
) -> str:
    """Lay out tables of formatted text, each under its heading and without its index.

    The columns named in `left` are aligned that way, and keep their indentation.
    """

    def row(tag: str, values: Iterable[object], names: Iterable[object]) -> str:
        looks = (_LEFT if name in left else _RIGHT for name in names)
        return "".join(map(partial(_cell, tag), values, looks, strict=True))

    tables = [
        _table(
            heading,
            (row("td", values, frame.columns) for values in frame.to_numpy(object)),
            row("th", frame.columns, frame.columns),
        )
        for heading, frame in sections
    ]
    return _block(f"{''.join(tables)}<p>{_text(footer)}</p>")
