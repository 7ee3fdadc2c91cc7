"""A fit's own copy of the columns that it uses, as they were given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aorsf._design.design import Design
from aorsf._design.table import Table


@dataclass(frozen=True, eq=False)
class Source:
    """The used columns, for all rows. Numbers that the design matrix holds are not repeated."""

    index: pd.Index
    labels: dict[str, Any]  # by name, in the data's order
    arrays: dict[str, Any]  # whole columns
    in_matrix: dict[str, int]  # positions of the other columns in the design matrix
    kinds: dict[str, str]  # of the predictors, since the matrix holds only floats
    kept: np.ndarray | None  # mask of the rows in the design matrix; None if all are
    altered: np.ndarray  # the rows that the design matrix lacks, or holds imputed
    originals: np.ndarray  # altered rows x `in_matrix`

    def restore(self, x: np.ndarray) -> pd.DataFrame:
        """Rebuild the frame, with the rows that were left out and the missing values."""
        columns = dict(self.arrays)
        for k, (name, position) in enumerate(self.in_matrix.items()):
            values = columns[name] = np.empty(len(self.index))
            values[slice(None) if self.kept is None else self.kept] = x[:, position]
            values[self.altered] = self.originals[:, k]
            if self.kinds[name] == "logical":
                columns[name] = pd.array(values, dtype="boolean")
            elif self.kinds[name] == "integer" and not (np.abs(values) > 2**53).any():
                columns[name] = pd.array(values, dtype="Int64")
        return labelled_frame(columns, self.labels, self.index)


def labelled_frame(
    columns: Mapping[str, Any], labels: Mapping[str, Any], index: pd.Index
) -> pd.DataFrame:
    return pd.DataFrame({label: columns[name] for name, label in labels.items()}, index=index)


def keep_source(
    table: Table, used: set[str], design: Design, kept: np.ndarray | None, altered: np.ndarray
) -> Source:
    atoms = design.parsed.atoms
    plain = {
        atoms[part.atom].value: position
        for position, column in enumerate(design.columns)
        if len(column.parts) == 1
        and column.levels is None
        and (part := column.parts[0]).coding == "values"
        and atoms[part.atom].kind == "name"
    }
    # Rows of weight 0 were never read, so a column of objects may hold anything in them.
    names = list(plain) if kept is None else list(table.numeric_kinds(list(plain), nullable=True))
    originals = np.empty((len(altered), len(names)))
    if len(altered):
        for k, vector in enumerate(Table(table.frame.take(altered)).read(names).values()):
            originals[:, k] = vector.values
    in_matrix = {name: plain[name] for name in names}
    labels = {name: table.label(name) for name in table.names if name in used}
    arrays = {name: table.array(name).copy() for name in labels if name not in in_matrix}
    index = table.frame.index.copy(deep=True)
    kinds = {str(variable.name): variable.kind for variable in design.variables}
    return Source(index, labels, arrays, in_matrix, kinds, kept, altered, originals)
