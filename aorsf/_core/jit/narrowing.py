"""Half a vector, for the many regressions and runs of rows that fill no more.

Where a result is cut to a constant width, the compiler drops all work for the other lanes,
if they have registers of their own. So one source gives both the wide loop and the narrow one.
"""

from aorsf._core.jit.kernels import inlined
from aorsf._core.jit.lanes import Lanes, first_lanes, where
from aorsf._core.jit.registers import LANES

HALF = LANES // 2


@inlined
def only(width: int, values: Lanes) -> Lanes:
    """The later lanes get -0.0, since adding that changes nothing and so costs nothing."""
    return where(first_lanes(width), values, -0.0)
