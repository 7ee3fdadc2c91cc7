import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import aorsf
from aorsf._core.jit import Kernel, cache
from aorsf._core.tree.leaves import read_values

PROGRAM = """
import numpy as np
from aorsf._core.tree.leaves import Leaf, read_values
leaf = Leaf(width={width}, count=1, key=[0], value=[3.0], out=np.zeros(8)[:1])
read_values(leaf)
print(leaf.out[0])
"""
NOTICE = "aorsf: compiling"


@pytest.fixture
def install(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    source = Path(aorsf.__file__).parent
    # Wine lacks the call behind the default, copy2.
    shutil.copytree(source, tmp_path / "aorsf", ignore=ignored, copy_function=shutil.copyfile)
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
    with (install / "aorsf/_core/tree/trees.py").open("a") as other_file:
        other_file.write("# edited\n")
    assert NOTICE in run(install, PROGRAM.format(width=1)).stderr


def test_a_damaged_cache_is_replaced(install):
    run(install, PROGRAM.format(width=1))
    [path] = install.rglob("*.nbc")
    whole = path.read_bytes()
    for damaged in (b"", whole[:500] + bytes(200) + whole[700:]):
        path.write_bytes(damaged)
        result = run(install, PROGRAM.format(width=1))
        assert (result.stdout, result.stderr.count(NOTICE)) == ("3.0\n", 1)
    assert run(install, PROGRAM.format(width=1)).stderr == ""


def test_a_full_disk_costs_only_the_cache(install):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    result = run(install, full + PROGRAM.format(width=1), PYTHONDONTWRITEBYTECODE="1")
    assert result.stdout == "3.0\n"
    assert not list(install.rglob("__pycache__/*"))


@pytest.mark.parametrize("n_read_only", [1, 2])
def test_a_read_only_folder_is_tried_once(n_read_only, tmp_path, monkeypatch):
    folders, refused, write = [tmp_path / "install", tmp_path / "home"], [], Path.write_bytes

    def write_if_allowed(path, contents):
        if path.parent in folders[:n_read_only]:
            refused.append(path.parent)
            raise PermissionError
        return write(path, contents)

    monkeypatch.setattr(cache, "_folders", lambda: folders)
    monkeypatch.setattr(Path, "write_bytes", write_if_allowed)
    assert Kernel(read_values._function).address
    assert refused == folders[:n_read_only]
    assert [path.parent for path in tmp_path.glob("*/*")] == folders[n_read_only:]


def test_the_cache_has_shorter_paths_than_the_bytecode(install):
    run(install, PROGRAM.format(width=1), PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX="")
    [path] = install.rglob("*.nbc")
    assert len(str(path)) <= max(len(str(other)) for other in install.rglob("*.pyc"))


CTRL_C_IN_LLVM = """
import signal
from llvmlite.binding import ExecutionEngine
import aorsf._core.tree.leaves
find, signals = ExecutionEngine._find_module_ptr, [signal.SIGINT]
def interrupted(*arguments):
    if signals:
        signal.raise_signal(signals.pop())
    return find(*arguments)
ExecutionEngine._find_module_ptr = interrupted
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    aorsf._core.tree.leaves.read_values.address
except KeyboardInterrupt:
    print("stopped")
"""


def test_ctrl_c_inside_a_callback_of_the_compiler_is_not_lost(install):
    assert run(install, CTRL_C_IN_LLVM + PROGRAM.format(width=1)).stdout == "stopped\n3.0\n"


def test_bounds_checks_reach_our_buffers(install):
    assert "IndexError" in run(install, PROGRAM.format(width=2), NUMBA_BOUNDSCHECK="1").stderr


def test_import_is_light(install):
    heavy = "{'lifelines', 'matplotlib', 'sklearn', 'formulaic', 'joblib'}"
    result = run(install, f"import sys, aorsf; print({heavy} & set(sys.modules))")
    assert (result.stdout, result.stderr) == ("set()\n", "")
    assert not list(install.rglob("*.nbc"))


AT_WIDTH = """
from numba.core import codegen
real = codegen.get_host_cpu_features
codegen.get_host_cpu_features = lambda: "{feature}"
import aorsf._core.jit.registers as registers
codegen.get_host_cpu_features = real
import aorsf
fit = aorsf.orsf(aorsf.ad_data, "Class ~ .", n_tree=20, mtry=13, tree_seeds=1)
print(registers.WIDTH, fit.trees.value.tobytes().hex(), fit.pred_oobag.to_numpy().tobytes().hex())
"""


def test_registers_of_any_width_give_the_same_bits(tmp_path):
    results, root = {}, Path(aorsf.__file__).parents[1]
    for feature in ("+sse2", "+avx2", "+avx512f"):
        folder = str(tmp_path / feature)
        program = AT_WIDTH.format(feature=feature)
        width, numbers = run(root, program, NUMBA_CACHE_DIR=folder).stdout.split(" ", 1)
        results[int(width)] = numbers
    assert results[2] == results[4] == results[8]
