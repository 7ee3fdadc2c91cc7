"""Formulas and data frames: a frame goes in, a frozen design and plain arrays come out."""

from aorsf._design.design import CodedColumn, Design, Encoded, Variable
from aorsf._design.outcome import Classes, Numeric, Outcome, Survival, as_days, outcome_rows
from aorsf._design.table import as_frame, data_and_formula
from aorsf._design.training import KEEP, Training, prepare, revise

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
    "as_frame",
    "data_and_formula",
    "outcome_rows",
    "prepare",
    "revise",
]
