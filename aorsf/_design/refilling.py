"""Impute the training rows again, from some of them alone."""

from dataclasses import replace

import numpy as np

from aorsf._design.data.table import Table
from aorsf._design.data.vector import Vector
from aorsf._design.training import Training
from aorsf._design.variables import commonest, filler


def _rough_fill(vector: Vector, is_discrete: bool) -> object:
    if is_discrete or vector.levels is not None or vector.kind == "logical":
        return commonest(vector)
    return np.nanmedian(vector.values)


def refilled(training: Training, teachers: np.ndarray) -> Training:
    """Code all the rows with the fills that the rows in `teachers` give."""
    design, rough = training.design, training.rough_gaps
    if not training.n_imputed or (rough is None and training.na_action != "impute_meanmode"):
        return training
    names = design.parsed.predictor_names
    vectors = design.conform(design.read(Table(training.frame(imputed=False)), names))
    fill_of = filler(design.parsed, vectors)
    for place, (name, variable) in enumerate(zip(names, design.variables, strict=True)):
        values = vectors[name].values.copy()
        if rough is not None:
            values[rough[0, rough[1] == place]] = np.nan
        if not (gaps := np.isnan(values)).any():
            continue
        vector = vectors[name]._replace(values=values)
        if not gaps[teachers].all():
            taught = vector.rows(teachers)
            if rough is None:
                fill = fill_of(name, taught, training.weights[teachers], gaps[teachers])
            else:
                fill = _rough_fill(taught, name in design.parsed.discrete_names)
            variable = variable._replace(fill=fill)
        vectors[name] = variable.impute(vector)
    return replace(training, x=design.matrix(vectors, design.columns))
