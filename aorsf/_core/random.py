"""SplitMix64 (Steele, Lea and Flood 2014): one small random stream for each tree."""

import numpy as np

from aorsf._core.jit import Struct, inlined

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Stream(Struct):
    state: int


@inlined
def scramble(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * _MIX_1
    z = (z ^ (z >> np.uint64(27))) * _MIX_2
    return z ^ (z >> np.uint64(31))


@inlined
def _next_bits(stream: Stream) -> np.uint64:
    state = np.uint64(stream.state) + _GOLDEN_GAMMA
    stream.state = int(state)
    return scramble(state)


@inlined
def reseed(stream: Stream, seed: int) -> None:
    """Scramble the seed, so that neighbouring seeds start far apart."""
    stream.state = seed
    stream.state = int(_next_bits(stream))


@inlined
def below(stream: Stream, limit: int) -> int:
    """Draw from 0 to `limit - 1`, for a limit under 2**31."""
    return (int(np.int64(_next_bits(stream) >> np.uint64(32))) * limit) >> 32


@inlined
def uniform(stream: Stream) -> float:
    return float(np.int64(_next_bits(stream) >> np.uint64(11))) * 2.0**-53
