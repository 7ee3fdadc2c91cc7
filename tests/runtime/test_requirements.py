import tomllib
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def allows(lines, name, version, **platform):
    return all(
        version in requirement.specifier
        for requirement in map(Requirement, lines)
        if requirement.name == name
        and (not requirement.marker or requirement.marker.evaluate({"extra": "", **platform}))
    )


def test_no_dependency_that_we_accept_shuts_out_pandas_3():
    assert not allows(PROJECT["dependencies"], "lifelines", "0.30.3")
    for name in {Requirement(line).name for line in PROJECT["dependencies"]} - {"lifelines"}:
        assert allows(requires(name) or [], "pandas", "3.0"), name


@pytest.mark.parametrize(("machine", "has_wheel"), [("x86_64", False), ("arm64", True)])
def test_a_mac_gets_a_numba_that_has_a_wheel(machine, has_wheel):
    mac = {"sys_platform": "darwin", "platform_machine": machine, "python_version": "3.13"}
    assert allows(PROJECT["dependencies"], "numba", "0.62.1", **mac)
    assert allows(PROJECT["dependencies"], "numba", "0.63.0", **mac) == has_wheel
