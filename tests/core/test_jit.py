import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import aorsf

PROGRAM = """
import numpy as np
from aorsf._core.leaves import Leaf, read_values
leaf = Leaf(width={width}, count=1, key=[0], value=[3.0], out=np.zeros(8)[:1])
read_values(leaf)
print(leaf.out[0])
"""
NOTICE = "aorsf: compiling"


@pytest.fixture
def install(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(aorsf.__file__).parent, tmp_path / "aorsf", ignore=ignored)
    return tmp_path


def run(folder, program, **environment):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    return subprocess.run(
        [sys.executable, "-c", program],
        cwd=folder,
        env=inherited | environment,
        capture_output=True,
        text=True,
        check=True,
    )


def test_the_cache_is_used_until_any_kernel_source_changes(install):
    first, second = (run(install, PROGRAM.format(width=1)) for _ in range(2))
    assert (first.stdout, first.stderr.count(NOTICE)) == ("3.0\n", 1)
    assert (second.stdout, second.stderr) == ("3.0\n", "")
    with (install / "aorsf/_core/trees.py").open("a") as other_file:
        other_file.write("# edited\n")
    assert NOTICE in run(install, PROGRAM.format(width=1)).stderr


def test_an_install_with_nowhere_to_cache_works(install):
    # Files in the way of the cache folders stop even root.
    (install / "aorsf/_core/__pycache__").touch()
    (install / "home").touch()
    home = str(install / "home")
    assert run(install, PROGRAM.format(width=1), HOME=home, XDG_CACHE_HOME=home).stdout == "3.0\n"
    assert not list(install.rglob("*.nbi"))


def test_bounds_checks_reach_our_buffers(install):
    assert "IndexError" in run(install, PROGRAM.format(width=2), NUMBA_BOUNDSCHECK="1").stderr


def test_import_is_light(install):
    heavy = "{'lifelines', 'matplotlib', 'sklearn', 'formulaic'}"
    result = run(install, f"import sys, aorsf; print({heavy} & set(sys.modules))")
    assert (result.stdout, result.stderr) == ("set()\n", "")
    assert not list(install.rglob("*.nbi"))
