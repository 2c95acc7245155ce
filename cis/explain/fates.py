"""What became of each arrow that anyone drew, and who stands for and against each edge of the answer."""

from collections import defaultdict
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from cis.bitsets import to_matrix
from cis.compiled import Ints
from cis.dag import Dag, Edge
from cis.search.verdicts import Kind, Verdicts
from cis.sources import Drawing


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
        self._edges = set(dag.edges)
        self._agents = [view.source.agent for view in answer.problem.drawings]
        self.drawers: dict[Edge, list[str]] = defaultdict(list)
        for view in self._pool.views:
            for arrow in view.drawing.arrows:
                self.drawers[arrow].append(view.source.agent)

    def stances(self, edge: Edge) -> Stances:
        """A list supports an edge when it does not split the pair, and either denies that it can be split or denies nothing."""
        support, against = set(self.drawers.get(edge, ())), {*self._left_out_by(edge), *self.drawers.get(edge[::-1], ())}
        if self._pool.lists:
            x, y = (self._pool.universe.index[name] for name in edge)
            left, right, is_held, owner = self._entries
            across = left[x] & right[y] | right[x] & left[y]
            splitters, deniers = (set(np.unique(owner[across & kind]).tolist()) for kind in (is_held, ~is_held))
            for number, (source, scope, denies_nothing) in enumerate(self._lists):
                if number in splitters:
                    against.add(source)
                elif number in deniers or denies_nothing and scope.issuperset(edge):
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
        return ArrowFate(arrow, fate, self.drawers[arrow], self.drawers.get(arrow[::-1], []), left_out_by, path, path_by)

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
        for view in answer.who_saw(x, y) if is_left_out else ():
            if answer.drew(view, x, y) and answer.keeps(answer.pair_claim(view, x, y)):
                return Fate.ABSORBED, self._find_route(arrow, answer.problem.drawings[view].drawing)
        if not is_left_out and arrow[::-1] not in self.drawers and nx.has_path(self._drawn, head, tail):
            return Fate.LOOP, tuple(nx.shortest_path(self._drawn, head, tail))
        return Fate.OUTVOTED, answer.is_ancestor(x, y) and self._dag.find_path(tail, head) or ()

    def _find_route(self, arrow: Edge, drawing: Drawing) -> tuple[str, ...]:
        """A shortest path between the arrow's ends on which every variable that its author saw is a collider."""
        tail, head = arrow
        came_from: dict[tuple[str, bool], tuple[str, bool] | None] = {(tail, False): None}
        frontier = [(tail, False)]  # a variable, and whether the path came into it along an arrow
        for state in frontier:
            v, came_in = state
            if v == head:
                break
            is_passable = v == tail or v not in drawing.variables
            steps = [(child, True) for child in self._graph.succ[v]] if is_passable else []
            if v == tail or is_passable != came_in:
                steps += [(parent, False) for parent in self._graph.pred[v]]
            for step in steps:
                if step not in came_from and step[0] != tail:
                    came_from[step] = state
                    frontier.append(step)
        path, at = [], state
        while at:
            path.append(at[0])
            at = came_from[at]
        return tuple(reversed(path))

    def _left_out_by(self, arrow: Edge) -> list[str]:
        x, y = (self._pool.universe.index[name] for name in arrow)
        answer = self._answer
        return [self._agents[v] for v in answer.who_saw(x, y) if answer.pair_claim(v, x, y).kind is Kind.UNLINKED]

    @cached_property
    def _graph(self) -> nx.DiGraph:
        return self._dag.to_networkx()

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
