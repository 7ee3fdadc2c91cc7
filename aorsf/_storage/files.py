"""Write a model to a file, and read one back."""

import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from aorsf._base.model import Model
from aorsf._runtime.arguments import flag, listing, public, warn, whole_number
from aorsf._runtime.collector import collector_paused
from aorsf._storage import records
from aorsf._storage.archive import Reader, Writer, replacing, require
from aorsf._storage.codec import Decoder, Encoder
from aorsf._storage.model_checks import check_model
from aorsf._storage.records import Record


class _NewerFormatError(ValueError):
    pass


@collector_paused()
def _read(file: IO[bytes], known: Sequence[Record]) -> Model:
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive, np.errstate(all="ignore"):
        reader = Reader(archive, size)
        document = reader.read_document()
        require(document["format"] == "aorsf", "another program wrote it")
        version, stored = whole_number("version", document["version"], 1), document["model"]
        if version > records.VERSION:
            raise _NewerFormatError(
                f"it is in format {version}, and this release reads up to {records.VERSION}. "
                "Upgrade aorsf to open it."
            )
        model = Decoder(reader, [*records.SHARED, *known], version).decode(stored)
        check_model(model)
    return model


def read_model(path: Path, known: Sequence[Record]) -> Any:
    with path.open("rb") as file:
        try:
            return _read(file, known)
        except _NewerFormatError as error:
            raise ValueError(f"Cannot load {path}: {error}") from None
        except zipfile.BadZipFile as error:
            raise ValueError(
                f"Cannot load {path}: it is cut short, altered, or not a saved model ({error})."
            ) from None
        except Exception as error:  # Whatever a file's content sets off, the file is the cause.
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ValueError(f"Cannot load {path}: it is not a valid model: {reason}.") from error


@public
def save(fit: Model, path: str | os.PathLike[str], data: bool = True) -> None:
    """Write a model to one file, which `load` opens in this release and every later one.

    The file holds arrays and JSON, and no code. A function of your own is left out, with a
    warning. An existing file is replaced only once the new one is whole.

    Parameters
    ----------
    fit : model
        Any model.
    path : str or path
        Where to write it. The usual ending is ``.aorsf``.
    data : bool
        False leaves out the training and test rows, their labels and their out-of-bag
        predictions. The model then works on new data only.

    Examples
    --------
    >>> import os, tempfile
    >>> from aorsf import load, penguins, rpart
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = os.path.join(folder, "tree.aorsf")
    ...     rpart(penguins, "species ~ .").save(path, data=False)
    ...     load(path).predict(penguins.head(1), pred_type="class").tolist()
    ['Adelie']
    """
    if not isinstance(fit, Model):
        raise TypeError(f"The first argument must be a model, not {type(fit).__name__}.")
    if not flag("data", data) and fit.trees is None:
        raise ValueError("An untrained forest needs its rows. Train it, or save it with data=True.")
    stored = fit if data else fit.without_rows()
    with replacing(Path(path).expanduser()) as file:
        with zipfile.ZipFile(file, "w") as archive, collector_paused():
            encoder = Encoder(writer := Writer(archive), [*records.SHARED, *fit.records()])
            try:
                model = encoder.encode(stored)
            except TypeError as error:
                raise TypeError(
                    f"Cannot save this model: {error}. Use text, numbers or dates instead; "
                    "data=False leaves out the rows and their labels."
                ) from None
            writer.write_document({"format": "aorsf", "version": records.VERSION, "model": model})
        try:
            _read(file, fit.records())  # Better to fail now than when the model is needed.
        except ValueError as error:
            raise ValueError(f"Cannot save this model, as it would not load: {error}.") from error
    if encoder.functions:
        warn(
            f"A file holds no code, so your function {listing(encoder.functions)} was not saved. "
            "The loaded model predicts, but needs it again to grow trees or score them."
        )
