"""Shapley values, with what they add up to."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
lazy import shap

from aorsf._design import level_position
from aorsf._display.html import tables_html
from aorsf._display.style import PREDICTIONS
from aorsf._runtime.arguments import listing, public

_SHOWN_VARIABLES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Shapley:
    """Each variable's part in each row's prediction, as `shapley` returns it.

    With several horizons or classes, the frames' columns have two levels, so that
    ``values[1825]`` is one horizon's table. `at` picks one throughout.

    Attributes
    ----------
    values : DataFrame
        Rows x variables. A row adds up to its `prediction` less `base_value`.
    std_error : DataFrame
        The error from sampling orderings; 0 where the values are exact. It says nothing of how
        the model would vary with other training rows.
    base_value : float or Series
        The mean prediction of the background rows.
    prediction : Series or DataFrame
    data : DataFrame
        The rows' own values of the variables.
    pred_type : str
    output : object
        The horizon or class, where there is just one.
    """

    values: pd.DataFrame
    std_error: pd.DataFrame
    base_value: Any
    prediction: Any
    data: pd.DataFrame
    pred_type: str
    output: Any = None

    @public
    def at(self, output: Any) -> Shapley:
        """Keep one horizon or class.

        Parameters
        ----------
        output : number or label
            One of those that were explained.

        Examples
        --------
        >>> from aorsf import orsf, penguins
        >>> fit = orsf(penguins, "species ~ bill_length_mm + island", n_tree=20)
        >>> fit.shapley(penguins.head(3)).at("Adelie").values.shape
        (3, 2)
        """
        if self.prediction.ndim == 1:
            level_position("output", output, (self.output,))
            return self
        place = level_position("output", output, tuple(self.prediction.columns))
        count = self.data.shape[1]
        values, errors = (
            table.iloc[:, place * count : (place + 1) * count].set_axis(self.data.columns, axis=1)
            for table in (self.values, self.std_error)
        )
        return replace(
            self,
            values=values,
            std_error=errors,
            base_value=float(self.base_value.iloc[place]),
            prediction=self.prediction.iloc[:, place],
            output=self.prediction.columns[place],
        )

    @public
    def to_explanation(self) -> Any:
        """Give a `shap.Explanation`, for the plots of the shap package, which it needs.

        Several horizons or classes make its third axis.

        Examples
        --------
        >>> from aorsf import orsf, penguins
        >>> fit = orsf(penguins, "body_mass_g ~ sex + species", n_tree=20)
        >>> fit.shapley(penguins.head(3)).to_explanation().shape
        (3, 2)
        """
        n_rows, n_variables = self.data.shape
        values, errors = self.values.to_numpy(), self.std_error.to_numpy()
        names, base = None, np.full(self.prediction.shape, self.base_value)
        if self.prediction.ndim == 2:
            names = [str(name) for name in self.prediction.columns]
            values, errors = (
                one.reshape(n_rows, -1, n_variables).swapaxes(1, 2) for one in (values, errors)
            )
        return shap.Explanation(
            values,
            base,
            data=np.column_stack([as_numbers(column) for _, column in self.data.items()]),
            display_data=self.data.to_numpy(object),
            feature_names=[str(name) for name in self.data.columns],
            output_names=names,
            error_std=errors,
        )

    def _section(self) -> tuple[str, pd.DataFrame]:
        """Give one row's values, or each variable's mean absolute value."""
        table = self.values.iloc[0] if len(self.data) == 1 else self.values.abs().mean()
        by_output = table.to_numpy().reshape(-1, self.data.shape[1])
        order = np.argsort(-np.abs(by_output).sum(axis=0), kind="stable")[:_SHOWN_VARIABLES]
        outputs = ["value"] if self.prediction.ndim == 1 else self.prediction.columns
        cells = [[self.data.columns[j], *(f"{v:.3g}" for v in by_output[:, j])] for j in order]
        kind = "Shapley values" if len(self.data) == 1 else "Mean absolute Shapley values"
        return f"{kind}. {quantity_of(self)}", pd.DataFrame(
            cells, columns=["variable", *map(str, outputs)]
        )

    def _footer(self) -> str:
        n_rows, n_variables = self.data.shape
        largest = np.nanmax(self.std_error.to_numpy(), initial=0)
        return (
            f"{n_rows:,} row{'s' * (n_rows > 1)}, {n_variables:,} variables. Base value: "
            f"{', '.join(f'{one:.3g}' for one in np.ravel(self.base_value))}. "
            + (f"Sampled, with standard errors up to {largest:.2g}." if largest else "Exact.")
        )

    def __repr__(self) -> str:
        title, table = self._section()
        return f"{title}\n{table.to_string(index=False)}\n{self._footer()}"

    def _repr_html_(self) -> str:
        return tables_html([self._section()], self._footer())


def as_numbers(column: pd.Series) -> np.ndarray:
    """Give a factor's levels as their positions, and NaN where a value is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.where(column.isna(), np.nan, column.cat.codes)
    return column.to_numpy(float)


def quantity_of(why: Shapley) -> str:
    name = PREDICTIONS.get(why.pred_type, "Prediction")
    if why.output is None:
        return name
    is_class = why.pred_type in ("prob", "vote", "link", "response")
    shown = f"{why.output:g}" if isinstance(why.output, float) else why.output
    return f"{name} {'of' if is_class else 'at time'} {shown}"


def one_output(why: Any) -> Shapley:
    if not isinstance(why, Shapley):
        raise TypeError(f"Expected the result of shapley(), not {type(why).__name__}.")
    if why.prediction.ndim == 2:
        outputs = why.prediction.columns.tolist()
        raise ValueError(
            f"These values are for {listing(outputs)}. Choose one, as in why.at({outputs[-1]!r})."
        )
    return why
