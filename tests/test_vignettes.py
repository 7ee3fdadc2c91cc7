"""Execute the lessons. Select these tests with `pytest -m vignettes`."""

import os
from importlib import import_module
from pathlib import Path

import pytest

pytestmark = pytest.mark.vignettes

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "vignettes").glob("*.ipynb"))


@pytest.fixture
def warnings_of(tmp_path, monkeypatch):
    """Run a notebook in a new kernel and an empty folder; a cell that fails raises."""
    # Imported here, so that the other tests collect without the extra.
    import nbclient
    import nbformat

    import_module("matplotlib.font_manager")  # A kernel would announce building the font cache.
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.delenv("MPLBACKEND", raising=False)  # Draw inline, as a reader would.

    def run(path):
        notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path, timeout=300)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        stderr = "".join(output.text for output in outputs if output.get("name") == "stderr")
        return stderr.splitlines()

    return run


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_runs_without_warnings(path, warnings_of):
    assert warnings_of(path) == []


def test_a_warning_is_noticed(warnings_of, tmp_path):
    import nbformat

    cell = nbformat.v4.new_code_cell("import warnings; warnings.warn('careful')")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path := tmp_path / "warns.ipynb")
    assert "UserWarning: careful" in warnings_of(path)[0]


def test_the_index_links_every_lesson():
    index = (ROOT / "vignettes" / "README.md").read_text(encoding="utf-8")
    assert NOTEBOOKS
    assert [path.name for path in NOTEBOOKS if f"({path.name})" not in index] == []
