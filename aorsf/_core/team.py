"""Threads that share jobs of a few microseconds, too short to be handed out from Python.

A job has a fixed number of parts, each with its own output, so its result does not depend on who
does which. The leader works too, and never waits for a helper that holds no part.
"""

from aorsf._core.jit import LANES, Longs, Step, Struct, inlined, run
from aorsf._core.jit.atomics import exchange, peek, subtract

_UNCLAIMED, _UNFINISHED = 0, LANES  # On separate cache lines.
N_COUNTERS = 2 * LANES


class Team(Struct):
    counters: Longs
    job: Step  # Do the part that the member holds.


class Member(Struct):
    team: Team
    part: int


@inlined
def work(member: Member, workspace: Struct) -> None:
    """Claim parts of the job in hand until none is left."""
    team = member.team
    while peek(team.counters, _UNCLAIMED) > 0:
        member.part = subtract(team.counters, _UNCLAIMED, 1) - 1
        if member.part >= 0:
            run(team.job, workspace)
            subtract(team.counters, _UNFINISHED, 1)


@inlined
def share(leader: Member, job: Step, workspace: Struct, n_parts: int) -> None:
    """Have the team do `job`, and return when every part is done."""
    team = leader.team
    team.job = job
    exchange(team.counters, _UNFINISHED, n_parts)
    exchange(team.counters, _UNCLAIMED, n_parts)
    work(leader, workspace)
    while peek(team.counters, _UNFINISHED) > 0:
        pass
