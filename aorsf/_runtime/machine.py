"""How much memory and how many cores this process may use."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
lazy from joblib import cpu_count

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


def usable_cores() -> int:
    # OpenMP allows a list, whose first number is for the outermost loop.
    limits = (os.environ.get(name, "").partition(",")[0].strip() for name in _THREAD_VARIABLES)
    return min([_cores(os.getpid()), *(int(n) for n in limits if n.isdecimal() and int(n) > 0)])


@functools.cache
def _cores(process_id: int) -> int:
    """Counted once for each process, since a forked worker may be given fewer."""
    return cpu_count()  # It knows affinity and a container's quota.


def usable_memory() -> int:
    """Give the bytes that the machine, the container and `ulimit` all allow."""
    if sys.platform == "win32":
        return _memory()
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min([_memory(), *(limit for limit in limits if limit > 0)])


@functools.cache
def _memory(root: Path = Path("/")) -> int:
    return min([psutil.virtual_memory().total, *_cgroup_limits(root)])


def _cgroup_limits(root: Path) -> Iterator[int]:
    """psutil sees only the host. Docker limits the top group, and Slurm one further down."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text("utf-8", "replace").splitlines():
            _, controller, path = line.split(":", 2)  # Version 2 names no controller.
            if controller in ("", "memory"):
                name = "memory.limit_in_bytes" if controller else "memory.max"
                group = Path(path.lstrip("/"))
                for folder in (group, *group.parents):
                    with suppress(OSError, ValueError):  # Not mounted here, or "max".
                        yield int((root / "sys/fs/cgroup" / controller / folder / name).read_text())
