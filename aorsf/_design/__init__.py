"""Formulas and data frames: a frame goes in, a frozen design and plain arrays come out."""

from .design import CodedColumn, Design, Encoded, Variable
from .messages import nearest
from .outcome import Classes, Numeric, Outcome, Survival, as_days
from .table import data_and_formula
from .training import KEEP, Training, prepare, revise

__all__ = [
    "KEEP",
    "Classes",
    "CodedColumn",
    "Design",
    "Encoded",
    "Numeric",
    "Outcome",
    "Survival",
    "Training",
    "Variable",
    "as_days",
    "data_and_formula",
    "nearest",
    "prepare",
    "revise",
]
