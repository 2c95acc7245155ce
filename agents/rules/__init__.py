"""Rules for settling a best-of-n choice. The library, the simulator and the actors all run these same steps."""

from typing import TYPE_CHECKING, Any

from cis.errors import InputError

if TYPE_CHECKING:
    from agents.rules.rule import Rule

NAMES = "possibility", "probability", "tempered", "voter", "majority", "cross-inhibition"


def find_rule(rule: Any, theta: float) -> "Rule":
    """A rule by name, or a user's own. `theta` matters to `possibility` alone."""
    from agents.rules import commitment, possibility, probability
    from agents.rules.rule import Rule

    if isinstance(rule, Rule):
        return rule
    built_in = [
        possibility.possibility_rule(theta),
        probability.PROBABILITY,
        probability.TEMPERED,
        commitment.VOTER,
        commitment.MAJORITY,
        commitment.CROSS_INHIBITION,
    ]
    for candidate in built_in:
        if candidate.name == str(rule).lower():
            return candidate
    raise InputError(f"expected one of {', '.join(NAMES)}, or a Rule, but got {rule!r}")
