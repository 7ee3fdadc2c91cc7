"""The bundled data sets. Their sources and licences are in the README beside the tables."""

from functools import cache
from pathlib import Path

import pandas as pd

from aorsf._runtime.arguments import nearest

__all__ = ["NAMES", "load"]

NAMES = ("pbc_orsf", "penguins", "penguins_orsf", "ad_data", "pbc_raw", "concrete")

_ALIASES = {"penguins_orsf": "penguins"}
_FACTORS = {
    "pbc_orsf": {
        "trt": pd.CategoricalDtype(["d_penicill_main", "placebo"]),
        "sex": pd.CategoricalDtype(["m", "f"]),
        "ascites": pd.CategoricalDtype(["0", "1"]),
        "hepato": pd.CategoricalDtype(["0", "1"]),
        "spiders": pd.CategoricalDtype(["0", "1"]),
        "edema": pd.CategoricalDtype(["0", "0.5", "1"]),
        "stage": pd.CategoricalDtype(["1", "2", "3", "4"], ordered=True),
    },
    "penguins": {
        "species": pd.CategoricalDtype(["Adelie", "Chinstrap", "Gentoo"]),
        "island": pd.CategoricalDtype(["Biscoe", "Dream", "Torgersen"]),
        "sex": pd.CategoricalDtype(["female", "male"]),
    },
    "ad_data": {
        "Genotype": pd.CategoricalDtype(["E2E2", "E2E3", "E2E4", "E3E3", "E3E4", "E4E4"]),
        "Class": pd.CategoricalDtype(["Impaired", "Control"]),
    },
    "pbc_raw": {"sex": pd.CategoricalDtype(["m", "f"])},
    "concrete": {},
}


def load(name: str) -> pd.DataFrame:
    """Return a fresh copy of a bundled data set.

    Parameters
    ----------
    name : {"pbc_orsf", "penguins", "penguins_orsf", "ad_data", "pbc_raw", "concrete"}
        The two penguin names are one table. Only ``pbc_raw`` has missing values.

    Returns
    -------
    pandas.DataFrame
        Factors are categoricals whose levels are strings, in R's order.

    Examples
    --------
    >>> pbc = load("pbc_orsf")
    >>> pbc.shape, list(pbc["edema"].cat.categories)
    ((276, 20), ['0', '0.5', '1'])
    """
    if name not in NAMES:
        raise ValueError(
            f"There is no data set {name!r}; choose from {', '.join(NAMES)}.{nearest(name, NAMES)}"
        )
    frame = _read(_ALIASES.get(name, name)).copy(deep=True)
    frame.columns = frame.columns.copy(deep=True)  # a deep copy of a frame shares its labels
    return frame


@cache
def _read(name: str) -> pd.DataFrame:
    package = Path(__file__).parent
    # A wheel holds the tables inside the package; a checkout holds them beside it.
    folder = package / "_data" if (package / "_data").is_dir() else package.parent / "datasets"
    text = pd.read_csv(folder / f"{name}.csv", dtype=object)
    factors = _FACTORS[name]
    return pd.DataFrame(
        {
            label: column.astype(factors[label]) if label in factors else _numbers(column.tolist())
            for label, column in text.items()
        }
    )


def _numbers(cells: list[str | float]) -> list[float]:
    # Python rounds every decimal correctly; a fast parser need not.
    is_whole = all(isinstance(cell, str) and cell.isdigit() for cell in cells)  # A gap is NaN.
    return list(map(int if is_whole else float, cells))
