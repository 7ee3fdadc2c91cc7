"""A MkDocs hook: add the lessons to the site, and put each example's result under it.

The lessons show the outputs that they were saved with. The examples run now, in one Jupyter
kernel, so that a result looks as it does in a notebook.
"""

import ast
import base64
import doctest
import hashlib
import html
import inspect
import os
import pkgutil
import posixpath
import re
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbclient
import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from traitlets.config import Config

from aorsf import plot

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^(?P<indent> *)```python\n(?P<code>(?s:.*?))^ *```$", re.M)
ENTRY = re.compile(r"^::: (?P<name>aorsf\.[\w.]+)$(?!\n )", re.M)
LINK = re.compile(r"(?<=\]\()(?P<path>[\w./-]+\.(?:md|ipynb))(?=[#)])")
PHRASES = re.compile(r"^\| R \| Python \|\n\|---\|---\|\n(?P<rows>(?:\|.*\n)+)", re.M)
SLOT = re.compile(r"<!-- result (\d+) -->")
# What a drawing call returns says nothing beside its picture.
ARTIST = re.compile(r"(array\(|\[)*<(Axes|Figure|matplotlib)|Text\(")
PROGRESS = re.compile(r"\r?[^\r\n]* \[[#-]+\] +\d+% [^\r\n]*\n?")
NEW_PAGE = "%reset -f\nimport numpy; numpy.random.seed(1); del numpy"

_results: list[list[Any]] = []  # The outputs for each slot in the pages.


def lessons() -> list[Path]:
    found = (ROOT / "vignettes").glob("*.ipynb")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(3), path.name))


def address(path: Path) -> str:
    """Where a file of the repository is in the site."""
    parts = path.relative_to(ROOT).with_suffix(".md").as_posix()
    return parts.removeprefix("docs/").replace("README.md", "index.md")


def relinked(text: str, source: Path) -> str:
    """Turn links between the repository's files into links between their pages."""

    def link(match: re.Match[str]) -> str:
        target = (source.parent / match["path"]).resolve()
        return posixpath.relpath(address(target), posixpath.dirname(address(source)) or ".")

    return LINK.sub(link, text)


def with_phrases_run(text: str) -> str:
    """Follow each table of R and Python lines with a folded block of the Python ones."""

    def folded(table: re.Match[str]) -> str:
        cells = [row.split(" | ")[-1] for row in table["rows"].splitlines()]
        code = "\n".join(line for cell in cells for line in re.findall("`(.+?)`", cell))
        opening = '<details markdown="1"><summary>What these lines give</summary>'
        return f"{table[0]}\n{opening}\n\n```python\n{code}\n```\n\n</details>\n"

    return PHRASES.sub(folded, text)


def steps(code: str) -> Iterator[str]:
    """Cut a block after each expression, unless its lines build one figure between them."""
    lines, start = code.splitlines(), 0
    if not re.search(r"\b(ax|axes|plt)\b", code):
        for node in ast.parse(code).body[:-1]:
            if isinstance(node, ast.Expr) and node.end_lineno and node.end_lineno > start:
                yield "\n".join(lines[start : node.end_lineno])
                start = node.end_lineno
    if lines[start:]:
        yield "\n".join(lines[start:])


def is_shown(output: Any) -> bool:
    if output.output_type == "stream":
        return output.name == "stdout" and bool(PROGRESS.sub("", output.text).strip())
    return "image/png" in output.data or not ARTIST.match(output.data.get("text/plain", ""))


def slot(outputs: list[Any]) -> str:
    """Keep a place for outputs, which must not be read as Markdown."""
    _results.append(outputs)
    return f"\n\n<!-- result {len(_results) - 1} -->\n"


def with_results(cells: list[Any]) -> str:
    """Write code cells as blocks. A cell that shows nothing joins the next."""
    parts, waiting = [], []
    for cell in cells:
        waiting.append(cell.source)
        if (outputs := [*filter(is_shown, cell.outputs)]) or cell is cells[-1]:
            code = "\n".join(waiting).strip("\n")
            parts.append(f"```python\n{code}\n```{slot(outputs) if outputs else ''}")
            waiting = []
    return "\n".join(parts)


def lesson_page(path: Path) -> str:
    cells = nbformat.read(path, 4).cells
    if any(one.output_type == "error" for cell in cells for one in cell.get("outputs", ())):
        raise PluginError(f"{path.name} was saved with an error in it; run it again.")
    parts = [
        relinked(cell.source, path) if cell.cell_type == "markdown" else with_results([cell])
        for cell in cells
        if cell.cell_type != "raw"
    ]
    text = "\n\n".join(parts).replace("<details>", '<details markdown="1">')
    return f"{text}\n\n[Download this notebook]({path.name})\n"


def _picture_code(match: re.Match[str]) -> str:
    """Give the docstring's example, if the reference's entry is for a plot."""
    entry = pkgutil.resolve_name(match["name"])
    if not any(entry is getattr(plot, name) for name in plot.__all__):
        return ""
    docstring = inspect.getdoc(entry) or ""
    return "".join(one.source for one in doctest.DocTestParser().get_examples(docstring))


def run_examples(pages: dict[str, str]) -> dict[str, str]:
    """Run each page's blocks in order, and give the pages with slots for the results."""
    cell, cells, examples = nbformat.v4.new_code_cell, [], {}
    for name, text in pages.items():
        cells.append(cell(NEW_PAGE))
        for match in (*BLOCK.finditer(text), *ENTRY.finditer(text)):
            is_block = match.re is BLOCK
            code = textwrap.dedent(match["code"]) if is_block else _picture_code(match)
            examples[name, match.start()] = [cell(step) for step in steps(code)]
            cells += examples[name, match.start()]
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [cell("%matplotlib inline"), *cells]
    with tempfile.TemporaryDirectory() as folder:
        private = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
        config = Config(KernelManager=private)  # The kernel opens no port.
        try:
            nbclient.execute(notebook, folder, timeout=300, coalesce_streams=True, config=config)
        except nbclient.exceptions.CellExecutionError as error:
            raise PluginError(f"An example failed. {error}") from None

    def filled(name: str, match: re.Match[str]) -> str:
        own = examples[name, match.start()]
        if match["indent"] is not None:
            return textwrap.indent(with_results(own), match["indent"])
        pictures = [
            one for cell in own for one in cell.outputs if "image/png" in one.get("data", ())
        ]
        return match[0] + (slot(pictures) if pictures else "")

    either = re.compile(f"{BLOCK.pattern}|{ENTRY.pattern}", re.M)
    return {name: either.sub(lambda m, n=name: filled(n, m), text) for name, text in pages.items()}


def on_config(config: MkDocsConfig) -> None:
    section = next(item for item in config.nav if "Lessons" in item and isinstance(item, dict))
    section["Lessons"] = [{"About the lessons": "vignettes/index.md"}, *map(address, lessons())]
    config.nav[-1]["Reference"].append("datasets/index.md")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    _results.clear()
    manual = {one.src_uri: one for one in files.documentation_pages()}
    for path in lessons():
        files.append(File.generated(config, address(path), content=lesson_page(path)))
        files.append(File.generated(config, f"vignettes/{path.name}", abs_src_path=str(path)))
    texts = {uri: relinked(one.content_string, ROOT / "docs" / uri) for uri, one in manual.items()}
    texts = {uri: with_phrases_run(text) for uri, text in texts.items()}
    for uri, text in run_examples(texts).items():
        manual[uri].content_string = text
    for path in (ROOT / "vignettes" / "README.md", ROOT / "datasets" / "README.md"):
        text = relinked(path.read_text(encoding="utf-8"), path)
        files.append(File.generated(config, address(path), content=text))
    return files


def as_html(output: Any, page: Page, config: MkDocsConfig) -> str:
    data = output.get("data") or {"text/plain": PROGRESS.sub("", output.get("text", ""))}
    if "image/png" in data:
        picture = base64.b64decode(data["image/png"])
        uri = f"figures/{hashlib.sha256(picture).hexdigest()[:16]}.png"
        (target := Path(config.site_dir, uri)).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(picture)
        source = posixpath.relpath(uri, posixpath.dirname(page.file.dest_uri) or ".")
        return f'<a href="{source}"><img src="{source}" alt="What the code above draws"></a>'
    if "text/html" in data and "<script" not in data["text/html"]:
        return data["text/html"]
    return f"<pre>{html.escape(data['text/plain'].rstrip())}</pre>"


def on_post_page(output: str, page: Page, config: MkDocsConfig) -> str:
    def result(match: re.Match[str]) -> str:
        shown = "".join(as_html(one, page, config) for one in _results[int(match[1])])
        return f'<div class="result">{shown}</div>'

    return SLOT.sub(result, output)
