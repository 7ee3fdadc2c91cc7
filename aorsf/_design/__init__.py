"""Formulas and data frames: a frame goes in, a frozen design and plain arrays come out."""

from aorsf._design.columns import CodedColumn
from aorsf._design.data.labels import level_position
from aorsf._design.data.subjects import Subjects
from aorsf._design.data.table import as_frame, data_and_formula, join_outcome, read_inputs
from aorsf._design.design import ROUTE, Design, Encoded
from aorsf._design.outcome import Classes, Numeric, Outcome, Survival, as_days, outcome_rows
from aorsf._design.training import KEEP, Style, Training, prepare, revise, warn_of_repeats
from aorsf._design.variables import Variable
