"""A fit's own copy of the columns that it uses, as they were given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aorsf._design.data.table import Table
from aorsf._design.formula.syntax import names_in
lazy from aorsf._design.design import Design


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
        block = np.empty((len(self.index), len(self.in_matrix)), order="F")
        block[slice(None) if self.kept is None else self.kept] = x[:, list(self.in_matrix.values())]
        block[self.altered] = self.originals
        others = dict(self.arrays)
        for k, name in enumerate(self.in_matrix):
            if self.kinds[name] == "logical":
                others[name] = pd.array(block[:, k], dtype="boolean")
            elif self.kinds[name] == "integer" and not (np.abs(block[:, k]) > 2**53).any():
                others[name] = pd.array(block[:, k], dtype="Int64")
        # The floats stay one block, since pandas checks separate columns one by one.
        floats = pd.DataFrame(block, columns=list(self.in_matrix), copy=False)
        parts = [floats.drop(columns=list(others), errors="ignore"), pd.DataFrame(others)]
        frame = pd.concat(parts, axis=1)[list(self.labels)]
        frame.index, frame.columns = self.index, pd.Index(list(self.labels.values()))
        return frame

    def of_kept_rows(self, index: pd.Index, private: tuple[str, ...]) -> Source:
        """Forget the rows that were left out, and their levels in the `private` columns."""
        assert self.kept is not None
        arrays = {name: array[self.kept] for name, array in self.arrays.items()}
        arrays |= {name: own_values(arrays[name]) for name in private if name in arrays}
        stays, place = self.kept[self.altered], np.cumsum(self.kept) - 1
        altered, originals = place[self.altered[stays]], self.originals[stays]
        return replace(
            self, index=index, arrays=arrays, kept=None, altered=altered, originals=originals
        )


def own_values(array: Any) -> Any:
    """Drop the categories of absent rows, which a part of a table still lists."""
    if isinstance(array.dtype, pd.ArrowDtype) and hasattr(array.dtype.pyarrow_dtype, "index_type"):
        array = array.__arrow_array__().to_pandas().array
    return array.remove_unused_categories() if isinstance(array, pd.Categorical) else array


def own_labels(index: pd.Index) -> pd.Index:
    """Give an index that holds no label but those of its rows."""
    if isinstance(index, pd.MultiIndex):
        index = index.remove_unused_levels()
        return index.set_levels([own_labels(level) for level in index.levels])
    if isinstance(index.dtype, np.dtype):
        return index
    return pd.Index(own_values(index.array), name=index.name)


def labelled_frame(
    columns: Mapping[str, Any], labels: Mapping[str, Any], index: pd.Index
) -> pd.DataFrame:
    return pd.DataFrame({label: columns[name] for name, label in labels.items()}, index=index)


def keep_source(
    table: Table,
    private: tuple[str, ...],
    design: Design,
    kept: np.ndarray | None,
    altered: np.ndarray,
) -> Source:
    """`private` names the columns of weights and subjects."""
    used = {*design.parsed.predictor_names, *names_in(*design.parsed.essentials), *private}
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
    in_matrix = plain if kept is None else {name: plain[name] for name in names}
    labels = {
        name: label for name, label in zip(table.names, table.labels, strict=True) if name in used
    }
    arrays = {name: table.array(name).copy() for name in labels if name not in in_matrix}
    arrays |= {name: own_values(arrays[name]) for name in private if name in arrays}
    index = own_labels(table.frame.index.copy(deep=True))
    kinds = dict(
        zip(design.parsed.predictor_names, [one.kind for one in design.variables], strict=True)
    )
    return Source(index, labels, arrays, in_matrix, kinds, kept, altered, originals)
