"""The record that a single tree's pruning and surrogate splits add to a `Node`."""

from aorsf._core.jit import Floats, Ints, Step, Struct

# Keys of the notes that follow a split's own entries. Each surrogate then has CUT, AGREEMENT
# and ADJUSTED, and its entries.
MAJORITY, IS_FALLING, CUT, AGREEMENT, ADJUSTED = range(-5, 0)


class Surrogates(Struct):
    """Sides are -1 for left, 1 for right, and 0 or NaN for unknown."""

    find_primary: Step
    least_risk: float  # No subtree of a node with this little risk can repay its cost.
    most: int
    factors_only: bool  # Where no value is missing, only an absent level needs a surrogate.
    side: Floats  # By position, under the primary split.
    left_weight: float
    right_weight: float
    agreement: Floats  # By column: the weight that its best split sends the same way.
    threshold: Floats  # The least value on the high side.
    sign: Floats  # 1 if low values go left, or -1.
    level_left: Floats
    level_right: Floats
    rows: Ints
    projection: Floats
