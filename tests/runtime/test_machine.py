import os
from types import SimpleNamespace

import psutil
import pytest

from aorsf._runtime import machine
from aorsf._runtime.arguments import check_memory
from aorsf._runtime.threads import Workers

GB = 10**9


def test_more_than_the_machine_has_is_refused_without_posix(monkeypatch):
    total = psutil.virtual_memory().total
    machine.usable_memory()
    monkeypatch.delattr(os, "sysconf", raising=False)
    check_memory(1000, "This", "")
    with pytest.raises(ValueError, match=r"This would take .* GB, .*\. Ask for less\."):
        check_memory(total // 8 + 1, "This", "Ask for less.")


@pytest.mark.parametrize("name", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_ulimit_is_respected(name, monkeypatch):
    resource = pytest.importorskip("resource")
    limits, unlimited = {getattr(resource, name): GB // 2}, resource.RLIM_INFINITY
    monkeypatch.setattr(
        resource, "getrlimit", lambda kind: (limits.get(kind, unlimited), unlimited)
    )
    check_memory(GB // 16, "This", "")
    with pytest.raises(ValueError, match=r"take 1\.0 GB, and this machine has 0\.5 GB"):
        check_memory(GB // 8, "This", "")


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (None, {}, 64),
        ("0::/", {"memory.max": "max"}, 64),
        ("0::/", {"memory.max": 2 * GB}, 2),
        ("0::/job/step", {"job/memory.max": 3 * GB, "job/step/memory.max": "max"}, 3),
        ("0::/job", {"other/memory.max": 3 * GB}, 64),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4 * GB}, 4),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 64),
    ],
)
def test_a_containers_memory_limit(groups, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    contents = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, text in (contents | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert machine._memory(tmp_path) == expected * GB


@pytest.fixture
def quota_of_seven_cores(monkeypatch):
    monkeypatch.setattr(machine, "cpu_count", lambda: 7)
    machine._cores.cache_clear()
    yield
    machine._cores.cache_clear()


@pytest.mark.parametrize(
    ("openmp", "numba", "expected"),
    [("", "", 7), ("3", "", 3), ("", "4", 4), ("5,2", "6", 5), ("99", "", 7), ("0", "all", 7)],
)
def test_default_threads(openmp, numba, expected, quota_of_seven_cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    monkeypatch.setenv("NUMBA_NUM_THREADS", numba)
    assert (Workers().count, Workers(9).count) == (expected, 9)
