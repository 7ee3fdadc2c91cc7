"""The manual's examples run, and its reference covers the public names."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
MODULES = [import_module(name) for name in ("aorsf", "aorsf.plot", "aorsf.sklearn")]
PUBLIC = {f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
# A fenced block, or a table whose second column is headed "Python".
EXAMPLE = re.compile(
    r"^ *```python\n(?P<block>(?s:.*?))^ *```|^\| R \| Python \|\n.*\n(?P<rows>(?:\|.*\n)+)", re.M
)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(text):
    """Yield each piece of code, padded so that a traceback shows its line of the page."""
    for match in EXAMPLE.finditer(text):
        line = text.count("\n", 0, match.start(match.lastgroup))
        if match["block"]:
            yield "\n" * line + inspect.cleandoc("\n" + match["block"])
            continue
        for number, row in enumerate(match["rows"].splitlines(), line):
            spans = re.findall(r"`([^`]+)`", row.split(" | ")[1])
            assert spans, f"No Python in {row}"
            yield "\n" * number + "; ".join(spans)


def test_examples_are_found_in_blocks_and_tables():
    text = "```python\na = 1\n```\n```sh\nls\n```\n| R | Python |\n|-|-|\n| `r` | `b`, `c` |\n"
    assert list(examples(text)) == ["\na = 1", "\n" * 8 + "b; c"]


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(read(page))])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    np.random.seed(1)
    namespace = {"__name__": "__main__"}
    for code in examples(read(page)):
        try:
            exec(compile(code, ROOT / page, "exec"), namespace)
        finally:
            plt.close("all")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_has_a_numpydoc_example(name):
    summary, heading, rest = inspect.getdoc(PUBLIC[name]).partition("\n\nExamples\n--------\n")
    assert summary and heading
    assert doctest.DocTestParser().get_examples(rest)


def documented_parameters(docstring):
    """Name the parameters that have an entry in the numpydoc section."""
    section = docstring.partition("\nParameters\n----------\n")[2]
    section = re.split(r"^\S.*\n-{3,}$", section, flags=re.M)[0]
    heads = (line.partition(" :")[0] for line in section.splitlines() if line[:1].strip())
    return {name.strip("* ") for head in heads for name in head.split(",")} - {""}


def test_parameters_are_read_from_their_section_alone():
    text = "Do.\n\nParameters\n----------\na, *b : int\n    c : no.\n\nReturns\n-------\nd : int"
    assert documented_parameters(text) == {"a", "b"}
    assert documented_parameters("Do.\n\n`other` describes a.") == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_documents_its_parameters_and_no_others(name):
    function = PUBLIC[name]
    assert documented_parameters(inspect.getdoc(function)) == {
        *inspect.signature(function).parameters
    }


def test_reference_lists_the_public_names_and_no_others():
    text = read("docs/api.md")
    listed = set(re.findall(r"^::: (\S+)", text, re.M))
    listed |= {f"aorsf.{name}" for name in re.findall(r"^\| `(\w+)` \|", text, re.M)}  # Data.
    assert listed == {*PUBLIC, "aorsf.datasets.load"}
