"""Scratch arrays, padded so that kernels can work in whole vectors."""

import numpy as np

from aorsf._core.jit import LANES, Floats, Ints


def floats(*shape: int) -> Floats:
    """Zeros that start on a cache line, with a spare vector at the end of each row."""
    width = (shape[-1] // LANES + 2) * LANES
    size = width * (shape[0] if len(shape) > 1 else 1)
    raw = np.zeros(size + LANES)
    skip = -raw.ctypes.data % (8 * LANES) // 8
    return raw[skip : skip + size].reshape((*shape[:-1], width))


def ints(size: int) -> Ints:
    return np.zeros(size + 2 * LANES, np.int32)
