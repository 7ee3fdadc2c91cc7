"""Make the API reference show what the docstrings and signatures mean."""

from itertools import groupby
from typing import Any

import griffe


def _regroup(section: griffe.DocstringSectionParameters) -> None:
    """Griffe splits `a, b : int`, and gives both the default of `a`: leave defaults out."""
    groups = [list(group) for _, group in groupby(section.value, lambda item: item.description)]
    section.value = [
        griffe.DocstringParameter(
            ", ".join(item.name for item in group),
            description=group[0].description,
            annotation=None if str(group[0].annotation) == "Any" else group[0].annotation,
        )
        for group in groups
    ]


def _tidy(item: griffe.Object) -> None:
    if isinstance(item, griffe.Function) and item.docstring:
        for section in item.docstring.parsed:
            if isinstance(section, griffe.DocstringSectionParameters):
                _regroup(section)
        for parameter in item.parameters:  # Show a default's value, not a private name.
            constant = item.module.members.get(str(parameter.default))
            if isinstance(constant, griffe.Attribute):
                parameter.default = constant.value
    for member in item.members.values():
        if not member.is_alias:
            _tidy(member)


class Reference(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        _tidy(pkg)
        # `tree` is bound by assignment, and is public only as a method.
        tree = griffe.Alias("tree", pkg["_explain.nodes.tree"])
        pkg["_models.oblique.model.ObliqueForest"].set_member("tree", tree)
