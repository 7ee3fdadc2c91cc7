"""Open saved models."""

import os
from pathlib import Path
from typing import get_args

from aorsf._models import AnyModel
from aorsf._storage.files import read_model


def load(path: str | os.PathLike[str]) -> AnyModel:
    """Open a model that `save` wrote, in this release or an earlier one.

    No code from the file is run, and the model is checked before it is returned.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    model
        Of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, too large for this machine, or from a newer release.

    Examples
    --------
    >>> import os, tempfile
    >>> from aorsf import load, orsf, penguins
    >>> fit = orsf(penguins, "species ~ .", n_tree=10)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(os.path.join(folder, "forest.aorsf"))
    ...     loaded = load(os.path.join(folder, "forest.aorsf"))
    >>> loaded.predict(penguins).equals(fit.predict(penguins))
    True
    """
    records = [record for model in get_args(AnyModel) for record in model.records()]
    return read_model(Path(path).expanduser(), records)
