"""The hook that puts lessons and results into the site. It needs the docs extra."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def hook():
    pytest.importorskip("mkdocs")
    pytest.importorskip("nbclient")
    return runpy.run_path(str(ROOT / "docs" / "config" / "pages.py"))


def test_a_block_is_cut_after_each_expression_unless_it_builds_a_figure(hook):
    assert list(hook["steps"]("a = 1\nf(\n    a)\na; b\nc = 2\n")) == [
        "a = 1\nf(\n    a)",
        "a; b",
        "c = 2",
    ]
    code = "ax = f()\ng(ax=ax)\nh(ax=ax)"
    assert list(hook["steps"](code)) == [code]


def test_links_between_files_become_links_between_pages(hook):
    text = "[a](../docs/saving.md#format-2) [b](2-b.ipynb) [c](https://example.org/c.md)"
    assert hook["relinked"](text, ROOT / "vignettes" / "1-a.ipynb") == (
        "[a](../saving.md#format-2) [b](2-b.md) [c](https://example.org/c.md)"
    )


def test_results_follow_their_code_and_stay_text(hook):
    page = "```python\nx = 6\nprint('<b>', x * 7)\ny = 1\n```\n"
    pages = hook["run_examples"]({"a": page, "b": "```python\n'x' in dir()\n```"})
    first, second = (hook["on_post_page"](text, None, None) for text in pages.values())
    assert first.index("x * 7") < first.index("<pre>&lt;b&gt; 42</pre>") < first.index("y = 1")
    assert "<pre>False</pre>" in second


def test_a_progress_bar_is_left_out(hook):
    import nbformat

    bar = "\rRefitting [#--]  33% 2 s left  \rRefitting [###] 100% 3.2 s  \n"
    alone, mixed = (nbformat.v4.new_output("stream", text=text) for text in (bar, f"a\n{bar}b\n"))
    assert not hook["is_shown"](alone)
    assert hook["as_html"](mixed, None, None) == "<pre>a\nb</pre>"


def test_a_lesson_saved_with_an_error_is_named(hook, tmp_path):
    import nbformat

    error = nbformat.v4.new_output("error", ename="E", evalue="", traceback=[])
    cell = nbformat.v4.new_code_cell("1 / 0", outputs=[error])
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path := tmp_path / "draft.ipynb")
    with pytest.raises(hook["PluginError"], match=r"draft\.ipynb was saved with an error"):
        hook["lesson_page"](path)


def test_an_example_that_fails_stops_the_build(hook):
    with pytest.raises(hook["PluginError"], match="division by zero"):
        hook["run_examples"]({"a": "```python\n1 / 0\n```"})
