"""What breaking each kind of claim costs, as a share of its agent's weight.

Costs add up as whole numbers of millionths, so that the order of the terms cannot change a sum.
"""

PAIR = 1.0  # the DAG links a pair that the graph left unlinked, or the reverse
SILENCE = 0.7  # scales the first of those, by default: people overlook links more often than they invent them
ARROW = 0.15  # an arrow's head is an ancestor of its tail
TRIPLE = 0.1  # an unshielded triple stays so, but the DAG differs on whether its middle is a collider
DISPUTED_EDGE = 0.3  # of the graphs' mean weight, for an edge that not all who saw both ends drew
OWN_HABIT = 1.5  # a source whose habit is not the pool's
HABIT_EVIDENCE = 3  # distinct pairs that a habit must excuse before it is inferred
NATS = 5.0  # of evidence from data, for a weight of 1

SCALE = 1_000_000
MOST_WEIGHT = 1e9  # of one claim or agent
MOST_TOTAL = 1e12  # of all the claims in a pool


def to_units(weight: float) -> int:
    """A positive weight never rounds to nothing."""
    return max(round(weight * SCALE), weight > 0)


def to_weight(units: int) -> float:
    return units / SCALE
