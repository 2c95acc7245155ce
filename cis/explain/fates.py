"""What became of each arrow that anyone drew, and who stands for and against each edge of the answer."""

from collections import defaultdict
from enum import StrEnum
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from cis.bitsets import members, to_matrix, transpose
from cis.compiled import Ints
from cis.dag import Dag, Edge
from cis.search.verdicts import Kind, Verdicts
from cis.sources import Form

_Step: TypeAlias = tuple[int, bool, "_Step | None"]  # a variable, whether a path came down to it, and the step before


class Fate(StrEnum):
    KEPT = "kept"
    ABSORBED = "absorbed"  # someone left it out, and variables that its author never saw account for it
    OUTVOTED = "outvoted"
    LOOP = "loop"  # cut, because it closes a cycle
    EXCLUDED = "excluded"  # by a constraint or a filter


class Stances(NamedTuple):
    support: list[str]
    against: list[str]


class ArrowFate(NamedTuple):
    arrow: Edge
    fate: Fate
    drawn_by: list[str]
    reversed_by: list[str]
    left_out_by: list[str]
    path: tuple[str, ...]  # what absorbed or replaces it, from tail to head; or the rest of its loop, from head to tail
    path_by: list[str]


class Ballots:
    """Who said what about each pair."""

    def __init__(self, answer: Verdicts, dag: Dag) -> None:
        self._answer, self._dag, self._pool = answer, dag, answer.problem.pool
        self._edges, self._walk_from = set(dag.edges), cache(self._walk)
        self._parents = [list(members(bits)) for bits in dag.parent_bits]
        self._children = [list(members(bits)) for bits in transpose(dag.parent_bits, len(dag.variables))]
        self._agents = [view.source.agent for view in answer.problem.drawings]
        self.drawers: dict[Edge, list[str]] = defaultdict(list)
        self._linkers: dict[Edge, list[str]] = defaultdict(list)
        for view in self._pool.views:
            for arrow in view.drawing.arrows:
                self.drawers[arrow].append(view.source.agent)
            for link in view.drawing.undirected:
                self._linkers[link].append(view.source.agent)

    def is_drawn(self, edge: Edge) -> bool:
        return edge in self.drawers or (min(edge), max(edge)) in self._linkers

    def stances(self, edge: Edge) -> Stances:
        """A list that does not split the pair supports it by a dependence claim, or by presuming a link."""
        support, against = (
            {*self.drawers.get(edge, ()), *self._linkers.get((min(edge), max(edge)), ())},
            {*self._left_out_by(edge), *self.drawers.get(edge[::-1], ())},
        )
        if self._pool.lists:
            x, y = (self._pool.universe.index[name] for name in edge)
            left, right, is_held, owner = self._entries
            across = left[x] & right[y] | right[x] & left[y]
            splitters, deniers = (set(np.unique(owner[across & kind]).tolist()) for kind in (is_held, ~is_held))
            for number, (source, scope, denies_nothing) in enumerate(self._lists):
                if number in splitters:
                    against.add(source)
                elif number in deniers or (denies_nothing and scope.issuperset(edge)):
                    support.add(source)
        return Stances(sorted(support), sorted(against - support))

    def fates(self) -> list[ArrowFate]:
        """Pairs drawn both ways come first."""
        order = sorted(self.drawers, key=lambda arrow: (arrow[::-1] not in self.drawers, sorted(arrow), arrow))
        return [self._fate_of(arrow) for arrow in order]

    def _fate_of(self, arrow: Edge) -> ArrowFate:
        left_out_by = self._left_out_by(arrow)
        fate, path = self._judge(arrow, bool(left_out_by))
        steps = [step if step in self._edges or fate is Fate.LOOP else step[::-1] for step in pairwise(path)]
        path_by = sorted({agent for step in steps for agent in self.drawers.get(step, ())})
        return ArrowFate(
            arrow, fate, self.drawers[arrow], self.drawers.get(arrow[::-1], []), left_out_by, path, path_by
        )

    def _judge(self, arrow: Edge, is_left_out: bool) -> tuple[Fate, tuple[str, ...]]:
        answer, (tail, head) = self._answer, arrow
        x, y = (self._pool.universe.index[name] for name in arrow)
        if arrow in self._edges:
            return Fate.KEPT, ()
        if not answer.problem.allowed[x, y]:
            return Fate.EXCLUDED, ()
        if (head, tail) in self._edges and set(self.drawers.get((head, tail), ())) - set(self.drawers[arrow]):
            return Fate.OUTVOTED, ()
        if answer.is_ancestor(y, x):
            return Fate.LOOP, self._dag.find_path(head, tail) or ()
        for view in answer.who_saw(x, y):
            may_go = is_left_out or answer.problem.drawings[view].drawing.form is Form.BAYESIAN
            if may_go and answer.drew(view, x, y) and answer.keeps(answer.pair_claim(view, x, y)):
                return Fate.ABSORBED, self._find_route(view, x, y)
        if not is_left_out and arrow[::-1] not in self.drawers and nx.has_path(self._drawn, head, tail):
            return Fate.LOOP, tuple(nx.shortest_path(self._drawn, head, tail))
        return Fate.OUTVOTED, (answer.is_ancestor(x, y) and self._dag.find_path(tail, head)) or ()

    def _find_route(self, view: int, tail: int, head: int) -> tuple[str, ...]:
        """A shortest path that links the two for this view: a chain of hidden variables if there is one."""
        names, scope, ancestors = self._dag.variables, self._answer.scope_of(view), self._dag.ancestor_bits
        drawn_parents = self._answer.drawn_parents(view, head)
        for colliders in (None, ancestors[head] | drawn_parents, ancestors[head] | ancestors[tail]):
            if state := self._walk_from(head, scope, colliders).get(tail):
                break
        path = []
        while state:
            path.append(names[state[0]])
            state = state[2]
        return tuple(path)

    def _walk(self, start: int, scope: int, colliders: int | None) -> dict[int, _Step]:
        """The first step to reach each variable, by paths into `start` that pass the scope only at `colliders`.

        With None for those, the paths only go up.
        """
        frontier: list[_Step] = [(start, False, None)]
        reached: dict[int, _Step] = {}
        seen = {(start, False), (start, True)}
        for step in frontier:
            v, came_down, _ = step
            reached.setdefault(v, step)
            is_hidden = not scope >> v & 1
            may_rise = v == start or (not came_down if is_hidden else came_down and bool((colliders or 0) >> v & 1))
            onward = [(parent, False) for parent in self._parents[v]] if may_rise else []
            if is_hidden and colliders is not None:
                onward += [(child, True) for child in self._children[v]]
            frontier += [(*state, step) for state in onward if state not in seen]
            seen.update(onward)
        return reached

    def _left_out_by(self, arrow: Edge) -> list[str]:
        x, y = (self._pool.universe.index[name] for name in arrow)
        answer = self._answer
        return [self._agents[v] for v in answer.who_saw(x, y) if answer.pair_claim(v, x, y).kind is Kind.UNLINKED]

    @cached_property
    def _drawn(self) -> nx.DiGraph:
        return nx.DiGraph(sorted(self.drawers))

    @cached_property
    def _lists(self) -> list[tuple[str, frozenset[str], bool]]:
        return [(source.agent, frozenset(said.variables), said.denies_nothing) for source, said in self._pool.lists]

    @cached_property
    def _entries(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.bool_], Ints]:
        entries, size = self._pool.entries, len(self._pool.universe)
        number = {source.agent: place for place, (source, _) in enumerate(self._pool.lists)}
        return (
            to_matrix((entry.split.left for entry in entries), size).T.copy(),
            to_matrix((entry.split.right for entry in entries), size).T.copy(),
            np.array([entry.assertion.independent for entry in entries], np.bool_),
            np.array([number[entry.source.agent] for entry in entries], np.int64),
        )
