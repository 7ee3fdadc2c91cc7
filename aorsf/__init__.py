"""R-style, formula-driven tree ensembles."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from aorsf import datasets
from aorsf._models.control import (
    orsf_control,
    orsf_control_classification,
    orsf_control_regression,
    orsf_control_survival,
)
from aorsf._models.prediction import predict
from aorsf._models.scaling import orsf_scale_cph, orsf_unscale_cph
from aorsf.oblique import ObliqueForest, orsf, orsf_time_to_train, orsf_train, orsf_update

# Declared only: `__getattr__` loads a fresh copy on each use.
ad_data: pd.DataFrame
pbc_orsf: pd.DataFrame
penguins: pd.DataFrame
penguins_orsf: pd.DataFrame

__all__ = [
    "ObliqueForest",
    "ad_data",
    "orsf",
    "orsf_control",
    "orsf_control_classification",
    "orsf_control_regression",
    "orsf_control_survival",
    "orsf_scale_cph",
    "orsf_time_to_train",
    "orsf_train",
    "orsf_unscale_cph",
    "orsf_update",
    "pbc_orsf",
    "penguins",
    "penguins_orsf",
    "predict",
]


def __getattr__(name: str) -> Any:
    if name in datasets.NAMES:
        return datasets.load(name)
    if name == "__version__":
        return version("aorsf")
    raise AttributeError(f"module 'aorsf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})
