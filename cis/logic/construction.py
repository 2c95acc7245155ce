"""Wong and Lin's Algorithm 2, which builds a DAG from a hierarchy, and with it the opposing-triangle test.

A hyperedge that splits one of its separators has to be built before the neighbour across that
separator. When such demands leave no order of construction, and two different *split keys* are
involved, the statements hold an opposing triangle pattern (OTP).
"""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias

from cis.bitsets import is_subset, members, union
from cis.logic.hierarchy import Hypergraph, ears


class Construction(NamedTuple):
    """Each variable's parents; or None, with the split keys that stood in the way."""

    parents: dict[int, int] | None
    obstacles: frozenset[int] = frozenset()


# The steps nest as deep as the contexts do, so each yields the (variables, built) that it needs built.
_Step: TypeAlias = Generator[tuple[int, int], Construction, Construction]


def algorithm_2(hypergraphs: dict[int, Hypergraph], everything: int) -> Construction:
    known: dict[tuple[int, int], Construction] = {}
    stack = [((everything, 0), _build(hypergraphs, everything, 0))]
    reply = None
    while stack:
        task, step = stack[-1]
        try:
            needed = next(step) if reply is None else step.send(reply)
        except StopIteration as finished:
            reply = known[task] = finished.value
            stack.pop()
        else:
            if (reply := known.get(needed)) is None:
                stack.append((needed, _build(hypergraphs, *needed)))
    return known[everything, 0]


def _build(hypergraphs: dict[int, Hypergraph], variables: int, built: int) -> _Step:
    """Give parents to the variables that are not built yet."""
    inner = [context for context in hypergraphs if context & variables == context != context & built]
    if not inner:
        return Construction(_complete(built, variables))
    top = union(inner)
    if top not in hypergraphs:
        return Construction(None)
    hyperedges = list(hypergraphs[top].hyperedges)
    if not all(any(context & edge == context for edge in hyperedges) for context in inner if context != top):
        return Construction(None)
    # The paper lacks this test, and without it may build a DAG that is no perfect map.
    if not is_subset(built, top):
        return Construction(None)
    if not any(is_subset(built, edge) for edge in hyperedges):
        return Construction(None, frozenset([built]))

    parents = _complete(top, variables)
    while len(hyperedges) > 1:
        obstacles: frozenset[int] = frozenset()
        for ear, separator in ears(hyperedges, built):
            attempt = yield ear, separator
            if attempt.parents is not None:
                parents |= attempt.parents
                hyperedges.remove(ear)
                break
            obstacles |= attempt.obstacles
        else:
            return Construction(None, obstacles)
    root = yield hyperedges[0], built
    return root if root.parents is None else Construction(root.parents | parents)


def _complete(built: int, variables: int) -> dict[int, int]:
    return {v: built | variables & (1 << v) - 1 for v in members(variables & ~built)}
