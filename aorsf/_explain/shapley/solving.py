"""Share a prediction among the players: from every coalition, or from sampled orderings."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from aorsf._core.explain.coalitions import MOST_COALITIONS
from aorsf._core.jit import Floats
from aorsf._explain.shapley.game import Game
from aorsf._runtime.job import Job
from aorsf._runtime.threads import batches

MOST_ROUNDS = 100
_LEAST_DRAWS = 32  # In a round, so that the standard errors are steady.
_DRAWS_AT_ONCE = 50
_MOST_ROWS = 256  # Their projections stay in the fastest cache.
_NUMBERS_AT_ONCE = 1 << 20


class Shares(NamedTuple):
    """Rows x players x outputs."""

    values: Floats
    variances: Floats


def _as_members(coalitions: range, n_players: int) -> np.ndarray:
    return np.array(coalitions)[:, None] >> np.arange(n_players) & 1 == 1


def _from_every_coalition(
    game: Game, rows: np.ndarray, other: int, check: Callable[[], None]
) -> Shares:
    n = game.n_players
    # The chance that a player joins just those who came before, by how many they are.
    chances = np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)] + [0.0])
    members, values = partial(_as_members, n_players=n), np.zeros((len(rows), n, 1))
    played = game.play(rows, other, members, 2**n, check)
    for some, predicted in zip(batches(0, 2**n, MOST_COALITIONS), played, strict=True):
        sizes = members(some).sum(axis=1, keepdims=True)
        weights = np.where(members(some), chances[sizes - 1], -chances[sizes])
        values = values + np.einsum("cp,rco->rpo", weights, predicted)
    return Shares(values, np.zeros_like(values))


def _from_two_orderings(
    game: Game, rows: np.ndarray, other: int, check: Callable[[], None], turns: np.ndarray
) -> Shares:
    """The players join in turn and then leave in turn, which is exact for effects of pairs."""
    n = game.n_players

    def members(steps: range) -> np.ndarray:
        ordering, step = np.divmod(np.array(steps), 2 * n)
        turn = turns[ordering % 2]
        return (turn < step[:, None]) & (turn >= step[:, None] - n)

    predicted = np.concatenate([*game.play(rows, other, members, 4 * n + 1, check)], axis=1)
    changes = np.diff(predicted, axis=1).reshape(len(rows), 2, 2, n, -1)
    by_turn = (changes[:, :, 0] - changes[:, :, 1]) / 2
    first, second = (by_turn[:, k, turns[k]] for k in range(2))
    return Shares((first + second) / 2, (first - second) ** 2 / 4)


@dataclass(frozen=True)
class Solver:
    """Each background row gets orderings of its own, and all the explained rows share them."""

    game: Game
    others: np.ndarray  # The background's places in the game's cast.
    weights: Floats  # Of those; they add up to 1.
    tolerance: float  # 0 for exact values.
    seed: int

    @property
    def n_draws(self) -> int:
        count = len(self.others)
        return count * -(-_LEAST_DRAWS // count) if self.tolerance else count

    def blocks(self, n_rows: int) -> Iterator[np.ndarray]:
        per_row = max(4 * self.game.n_players, MOST_COALITIONS) * self.game.readout.width
        n_blocks = -(-n_rows // min(max(_NUMBERS_AT_ONCE // per_row, 1), _MOST_ROWS))
        yield from np.array_split(np.arange(n_rows), n_blocks)

    def _round(self, rows: np.ndarray, number: int, job: Job) -> Shares:
        def draw(first: int, place: int, n_threads: int) -> Shares:
            other, check = self.others[(first + place) % len(self.others)], partial(job.advance, 0)
            if self.tolerance:
                rng = np.random.default_rng([self.seed % 2**64, number, first + place])
                turns = np.array([rng.permutation(self.game.n_players) for _ in range(2)])
                shares = _from_two_orderings(self.game, rows, other, check, turns)
            else:
                shares = _from_every_coalition(self.game, rows, other, check)
            job.advance(len(rows) * (number == 0))
            return shares

        weights = np.resize(self.weights, self.n_draws) * len(self.others) / self.n_draws
        values = variances = np.zeros(1)
        for some in batches(0, self.n_draws, _DRAWS_AT_ONCE):
            drawn = job.map(partial(draw, some.start), len(some))
            for weight, shares in zip(weights[some], drawn, strict=True):
                values = values + weight * shares.values
                variances = variances + weight**2 * shares.variances
        return Shares(values, variances)

    def is_short(self, shares: Shares) -> np.ndarray:
        """Mark the rows whose largest standard error is still over the tolerance."""
        size = np.abs(shares.values).sum(axis=1).max(axis=1)
        return shares.variances.max(axis=(1, 2)) > (self.tolerance * size) ** 2

    def solve(self, rows: np.ndarray, job: Job) -> Shares:
        values, variances = shares = self._round(rows, 0, job)
        for done in range(1, MOST_ROUNDS):
            if not (short := self.is_short(shares)).any():
                break
            more = self._round(rows[short], done, job)
            values[short] = (done * values[short] + more.values) / (done + 1)
            variances[short] = (done**2 * variances[short] + more.variances) / (done + 1) ** 2
        return shares
