"""Scale columns as R's Cox fitters do."""

from typing import Any

import numpy as np
import pandas as pd

from aorsf._runtime.arguments import public


@public
def orsf_scale_cph(x: Any, w: Any = None) -> pd.DataFrame:
    """Centre columns, and divide them by their mean absolute deviation, as Cox fitters do.

    Parameters
    ----------
    x : array or DataFrame
        Finite numbers, rows by columns.
    w : array, optional
        A weight for each row.

    Returns
    -------
    DataFrame
        ``(x - mean) * scale``. ``attrs["mean"]`` and ``attrs["scale"]`` hold both by column.

    Examples
    --------
    >>> from aorsf import orsf_scale_cph
    >>> orsf_scale_cph([[1.0], [2.0], [6.0]])[0].tolist()
    [-1.0, -0.5, 1.5]
    """
    frame = pd.DataFrame(x)
    text = [name for name, kind in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
    if text:
        raise TypeError(f"x must hold only numbers, but these columns do not: {text}.")
    values = frame.to_numpy("float64", na_value=np.nan)
    if values.size == 0 or not np.isfinite(values).all() or not frame.columns.is_unique:
        raise ValueError("x must have rows, distinct column names, and only finite values.")
    weights = np.ones(len(values)) if w is None else np.asarray(w, dtype=float)
    usable = np.isfinite(weights).all() and (weights >= 0).all() and weights.any()
    if weights.shape != (len(values),) or not usable:
        raise ValueError(f"w must be {len(values)} finite weights, none negative and not all 0.")
    mean = np.average(values, axis=0, weights=weights)
    deviation = np.average(np.abs(values - mean), axis=0, weights=weights)
    scale = 1.0 / np.where(np.ptp(values, axis=0) * deviation > 0, deviation, 1.0)
    scaled = pd.DataFrame((values - mean) * scale, index=frame.index, columns=frame.columns)
    for name, by_column in (("mean", mean), ("scale", scale)):
        scaled.attrs[name] = dict(zip(frame.columns, by_column.tolist(), strict=True))
    return scaled


@public
def orsf_unscale_cph(scaled: pd.DataFrame) -> pd.DataFrame:
    """Undo `orsf_scale_cph`.

    Parameters
    ----------
    scaled : DataFrame
        Its result, or some of that result's rows and columns.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> from aorsf import orsf_scale_cph, orsf_unscale_cph
    >>> orsf_unscale_cph(orsf_scale_cph([[1.0], [2.0], [6.0]]))[0].tolist()
    [1.0, 2.0, 6.0]
    """
    known = getattr(scaled, "attrs", {}).get("scale")
    if known is None or any(name not in known for name in scaled.columns):
        raise ValueError("scaled must be a result of orsf_scale_cph(), which records its scales.")
    mean, scale = ([scaled.attrs[kind][name] for name in scaled] for kind in ("mean", "scale"))
    return pd.DataFrame(scaled.to_numpy() / scale + mean, scaled.index, scaled.columns)
