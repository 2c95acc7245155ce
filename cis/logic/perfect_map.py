"""The exact test for a perfect map: a DAG whose d-separations are just what the premises derive.

Variables are peeled off as sinks. A sink's parents are the remaining variables that no statement
splits from it, and given those it must be derivably independent of the others. The DAG then implies
only derivable statements, and is a perfect map if it satisfies every premise too.
"""

from itertools import chain
from typing import NamedTuple

from cis.bitsets import Universe, is_subset, members
from cis.dag import Dag
from cis.logic.implication import Answer, MarkovBasis, Premises
from cis.statements import Split


class PerfectMap(NamedTuple):
    """`exists` is None when it could not be decided. `dag` is the map, if there is one."""

    exists: bool | None
    dag: Dag | None


def find_perfect_map(premises: Premises, universe: Universe) -> PerfectMap:
    """Run the test, and leave the peeled DAG with the premises: it answers later questions at any size."""
    parents, used = [0] * premises.size, [0] * premises.size
    remaining = universe.everything
    verdict: bool | None = True
    while remaining:
        sink, proof = _find_sink(premises, remaining)
        if sink is None:
            verdict = None if proof else False
            break
        remaining ^= 1 << sink
        parents[sink], used[sink] = remaining & ~premises.separable[sink], proof
    for v in members(remaining):
        parents[v] = remaining & (1 << v) - 1

    if remaining == universe.everything and verdict is not True:
        return PerfectMap(verdict, None)
    dag = Dag.from_parents(universe, parents)
    is_perfect = bool(dag.satisfies(premises.splits).all())
    premises.basis = MarkovBasis(dag, used, is_perfect)
    return PerfectMap(True, dag) if is_perfect else PerfectMap(None if verdict is None else False, None)


def _find_sink(premises: Premises, remaining: int) -> tuple[int | None, int]:
    """A sink and the premises behind it. With no sink, the second value says whether any doubt is left."""
    # First the variables that one premise settles: peeling a Markov basis then needs no deduction.
    stated = {}
    for index in members(premises.covering(remaining) & premises.keyed_within(remaining)):
        left, _, right = premises.splits[index]
        for side, other in ((left & remaining, right), (right & remaining, left)):
            if side.bit_count() == 1:
                v = side.bit_length() - 1
                if is_subset(premises.separable[v] & remaining, other):
                    stated[v] = 1 << index

    doubted = False
    for v in chain(sorted(stated, reverse=True), reversed(list(members(remaining)))):
        far = premises.separable[v] & remaining
        near = remaining & ~far & ~(1 << v)
        if premises.in_key[v] & premises.splitting(near):
            continue  # it separates two of its neighbours, so it is no collider between them
        if not far or v in stated:
            return v, stated[v] if far else 0
        finding = premises.decide(Split.of(1 << v, near, far))
        if finding.answer is Answer.DERIVABLE:
            return v, finding.used
        doubted |= finding.answer is Answer.UNKNOWN
    return None, doubted
