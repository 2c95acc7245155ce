"""What the data showed, as weighted statements that can be set against any other source's claims.

A variable is independent of the other earlier ones given its parents: one by one where that was close or
someone doubts it, and else all together. Each edge is a dependence, given all that could otherwise account for it.
The ends of an unshielded triple are dependent given its middle if that is a collider, and else without it.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from cis import prices
from cis.learning.evidence import Evidence
from cis.learning.questions import pack_questions
from cis.learning.search import Family, Learned, Rules
from cis.sources import Assertion, StatementList
from cis.statements import Statement

_CLOSE = 0.4  # of its price: a gain above this gets a statement of its own


def state_claims(
    evidence: Evidence, found: Learned, rules: Rules, names: Sequence[str], doubted: Collection[frozenset[str]] = ()
) -> StatementList:
    """Variables past the end of `names` only tell the sites apart, and are left out."""
    order = [v for v in found.order if v < len(names)]
    weighed, assertions = evidence.weigh(pack_questions(enumerate(found.parents))), []

    def claim(x: int, others: Collection[int], given: Collection[int], net: float) -> None:
        sides = ([names[v] for v in sorted(side) if v < len(names)] for side in (others, {*given} - {x, *others}))
        assertions.append(Assertion(Statement(names[x], *sides), net <= 0, round(abs(net) / prices.NATS, 3)))

    for place, v in enumerate(order):
        parents, net, gain = found.parents[v], weighed.net[v].tolist(), weighed.gain[v].tolist()
        rivals = {u for u in order if frozenset((names[u], names[v])) in doubted}
        # An earlier variable with a net gain would have become a parent, had the family been grown in another order.
        apart = [
            u
            for u in order[:place]
            if u not in parents and math.isfinite(net[u]) and net[u] + min(rules.bonus[u, v], 0) <= 0
        ]
        close = [u for u in apart if u in rivals or gain[u] > _CLOSE * (gain[u] - net[u])]
        for u in close:
            claim(v, [u], parents, net[u])
        if rest := {*apart} - {*close}:
            claim(v, rest, parents, max(net[u] for u in rest))
        for u in (u for u in parents if u < len(names) and math.isfinite(net[u])):
            screen = frozenset([*parents, *found.parents[u], *close] if net[u] > 0 else parents)
            screens = sorted({screen, screen | rivals} if net[u] > 0 else {screen}, key=len)
            for each in screens:
                claim(v, [u], each, net[u] / len(screens))
    for (v, given), u, net_gain in _weigh_triples(evidence, found, order):
        claim(v, [u], given, net_gain)
    edges = tuple((names[u], names[v]) for v in order for u in found.parents[v] if u < len(names))
    return StatementList(tuple(names), tuple(assertions), edges)


def _weigh_triples(evidence: Evidence, found: Learned, order: list[int]) -> Iterator[tuple[Family, int, float]]:
    """The later end with its middle put into its parents or taken out, the other end, and their dependence."""
    parents, near = found.parents, {v: list[int]() for v in order}
    for v in order:
        for u in (u for u in parents[v] if u in near):
            near[u].append(v)
            near[v].append(u)
    place = {v: at for at, v in enumerate(order)}
    triples = [
        ((v, tuple(sorted({*parents[v]} ^ {middle}))), u)
        for middle in order
        for u, v in combinations(sorted(near[middle], key=place.__getitem__), 2)
        if u not in parents[v]
    ]
    asked = [
        family
        for family in dict.fromkeys(family for family, _ in triples)
        if evidence.has_room([family[0], *family[1]])
    ]
    nets = dict(zip(asked, evidence.weigh(pack_questions(asked)).net.tolist(), strict=True)) if asked else {}
    return ((family, u, nets[family][u]) for family, u in triples if family in nets and nets[family][u] > 0)
