"""How far each agent agrees with the answer, and how much to trust it on that evidence."""

from collections import Counter
from collections.abc import Sequence

from cis.prices import to_units
from cis.search.verdicts import Claim, Kind, Verdicts

_NO_TRUST, _FULL_TRUST = 0.25, 0.6  # agreement, with chance at 0


def measure_agreement(answer: Verdicts, overruled: Sequence[Claim]) -> dict[str, float]:
    """From 0 to 1. For a graph, the overlap of its links with the answer's (Dice); for a list, the weight kept."""
    pool = answer.problem.pool
    agreement = dict.fromkeys((source.agent for source in pool.sources), 1.0)
    broken = Counter((claim.holder, claim.kind) for claim in overruled)
    for number, view in enumerate(answer.problem.drawings):
        missing, extra = broken[number, Kind.LINKED], broken[number, Kind.UNLINKED]
        shared = int(view.links.sum()) // 2 - missing
        if missing or extra:
            agreement[view.source.agent] = 2 * shared / (2 * shared + missing + extra)

    stated, lost = Counter[str](), Counter[str]()
    for number, entry in enumerate(pool.entries):
        units = to_units(entry.assertion.weight)
        stated[entry.source.agent] += units
        lost[entry.source.agent] += units * (broken[number, Kind.INDEPENDENT] + broken[number, Kind.DEPENDENT])
    return agreement | {agent: 1 - lost[agent] / total for agent, total in stated.items() if total}


def learn_trust(answer: Verdicts, overruled: Sequence[Claim]) -> dict[str, float]:
    """The share of its weight that each agent keeps. The one that agrees most always keeps all."""
    skill = measure_agreement(answer, overruled)
    for source, _ in answer.problem.pool.lists:
        skill[source.agent] = 2 * skill[source.agent] - 1  # a list of guesses gets half right
    full = min(_FULL_TRUST, max(skill.values()))
    if full <= _NO_TRUST:
        return dict.fromkeys(skill, 1.0)
    return {agent: round(min(max((s - _NO_TRUST) / (full - _NO_TRUST), 0), 1) ** 2, 2) for agent, s in skill.items()}
