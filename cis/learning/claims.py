"""What the data showed, as weighted statements that can be set against any other source's claims.

Each parent gives a dependence, and so does each collider. A variable is independent of the other
earlier ones given its parents: one by one where that was close or someone doubts it, and else all together.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from cis import prices
from cis.learning.evidence import Evidence
from cis.learning.questions import pack_questions
from cis.learning.search import Learned, Rules
from cis.sources import Assertion, StatementList
from cis.statements import Statement

_CLOSE = 0.4  # of its price: a gain above this gets a statement of its own


def state_claims(
    evidence: Evidence, found: Learned, rules: Rules, names: Sequence[str], doubted: Collection[frozenset[str]] = ()
) -> StatementList:
    """Variables past the end of `names` only tell the sites apart, and are left out."""
    order = [v for v in found.order if v < len(names)]
    weighed, assertions = evidence.weigh(pack_questions(enumerate(found.parents))), []

    def named(variables: Collection[int]) -> list[str]:
        return [names[v] for v in variables if v < len(names)]

    def claim(x: int, others: list[int], given: Collection[int], net: float) -> None:
        statement = Statement(names[x], named(others), named(given))
        assertions.append(Assertion(statement, net <= 0, round(abs(net) / prices.NATS, 3)))

    for place, v in enumerate(order):
        parents, net, gain, rest = found.parents[v], weighed.net[v].tolist(), weighed.gain[v].tolist(), []
        for u in (u for u in order[:place] if math.isfinite(net[u])):
            if u in parents:
                claim(v, [u], [other for other in parents if other != u], net[u])
            elif net[u] > 0 and not rules.forbidden[u, v]:
                continue  # it would have become a parent, had the family been grown in another order
            elif gain[u] > _CLOSE * (gain[u] - net[u]) or frozenset((names[u], names[v])) in doubted:
                claim(v, [u], parents, net[u])
            else:
                rest.append(u)
        if rest:
            claim(v, sorted(rest), parents, max(net[u] for u in rest))
    for v, u, given, net_gain in _colliders(evidence, found, order):
        claim(v, [u], given, net_gain)
    edges = tuple((names[u], names[v]) for v in order for u in found.parents[v] if u < len(names))
    return StatementList(tuple(names), tuple(assertions), edges)


def _colliders(evidence: Evidence, found: Learned, order: list[int]) -> Iterator[tuple[int, int, list[int], float]]:
    """Two unlinked parents, and how strongly they depend on each other once their child is given too."""
    place, parents = {v: at for at, v in enumerate(order)}, found.parents
    pairs = [
        (v, u, sorted([*parents[v], child]))
        for child in order
        for u, v in combinations(sorted(place.keys() & parents[child], key=place.__getitem__), 2)
        if u not in parents[v] and evidence.has_room([v, child, *parents[v]])
    ]
    if pairs:
        weighed = evidence.weigh(pack_questions((v, given) for v, _, given in pairs))
        nets = (weighed.net.item(at, u) for at, (_, u, _) in enumerate(pairs))
        yield from ((*pair, net) for pair, net in zip(pairs, nets, strict=True) if net > 0)
