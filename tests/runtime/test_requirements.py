import tomllib
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def allows(lines, name, version):
    return all(
        version in requirement.specifier
        for requirement in map(Requirement, lines)
        if requirement.name == name
        and (not requirement.marker or requirement.marker.evaluate({"extra": ""}))
    )


def test_no_dependency_that_we_accept_shuts_out_pandas_3():
    assert not allows(PROJECT["dependencies"], "lifelines", "0.30.3")
    for name in {Requirement(line).name for line in PROJECT["dependencies"]} - {"lifelines"}:
        assert allows(requires(name) or [], "pandas", "3.1"), name
