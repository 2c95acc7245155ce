"""A DAG as it looks from within a smaller scope."""

from collections.abc import Sequence
from typing import NamedTuple

from cis.bitsets import members
from cis.dag import Dag, Edge
from cis.pool import Pool
from cis.search.candidate import Candidate
from cis.search.problem import Problem
from cis.search.verdicts import Verdicts
from cis.sources import Drawing, Habit, Source


class Projection(NamedTuple):
    edges: tuple[Edge, ...]
    confounded: tuple[Edge, ...]  # linked, though neither is an ancestor of the other


def project(dag: Dag, scopes: Sequence[tuple[frozenset[str], Habit]]) -> list[Projection]:
    """The links within each scope, under its habit. They are what a blank drawing of that scope would leave out."""
    found = {key: Projection(dag.edges if len(key[0]) > 1 else (), ()) for key in scopes}
    partial = [(scope, habit) for scope, habit in found if 1 < len(scope) < len(dag.variables)]
    if partial:
        blanks = [
            Source(f"{n:09}", Drawing(dict.fromkeys(scope), {}), habit=habit)
            for n, (scope, habit) in enumerate(partial)
        ]
        whole = Source("whole", Drawing(dict.fromkeys(dag.variables), dict.fromkeys(dag.edges)), habit=Habit.DIRECT)
        candidate = Candidate(Problem(Pool([*blanks, whole]), {}))
        candidate.move_to(candidate.numbered(dag.edges))
        verdicts, names = Verdicts(candidate, candidate.habits()), candidate.problem.universe.names
        for view, key in enumerate(partial):
            pairs = [(x, y) for x in members(verdicts.scope_of(view)) for y in members(verdicts.links(view, x))]
            apart = [
                (x, y) for x, y in pairs if x < y and not verdicts.is_ancestor(x, y) and not verdicts.is_ancestor(y, x)
            ]
            edges = tuple((names[x], names[y]) for x, y in pairs if verdicts.is_ancestor(x, y))
            found[key] = Projection(edges, tuple((names[x], names[y]) for x, y in apart))
    return [found[key] for key in scopes]
