"""Checking an answer against pgmpy, which shares no code with the search."""

import random
from collections.abc import Collection, Iterator
from functools import cache

import networkx as nx
import numpy as np

from cis.bitsets import members
from cis.dag import Dag
from cis.search.verdicts import Verdicts
from cis.sources import Habit

MOST_PAIRS = 2_000


class ValidationError(AssertionError):
    """Accord and pgmpy disagree. That is a fault in Accord, never a result."""


def validate(answer: Verdicts, dag: Dag, seed: int) -> int:
    """Every statement, and the pair claims or a sample of them. Returns how many were checked."""
    oracle = _Oracle(dag)
    checked = 0
    for subject, ours, theirs in (*_statements(answer, oracle), *_pairs(answer, oracle, seed)):
        if ours != theirs:
            raise ValidationError(f"internal error: Accord and pgmpy disagree on {subject} in {dag!r}")
        checked += 1
    return checked


class _Oracle:
    def __init__(self, dag: Dag) -> None:
        from pgmpy.base import DAG

        self.graph = DAG(dag.edges)
        self.graph.add_nodes_from(dag.variables)
        self.ancestors = cache(lambda v: frozenset(nx.ancestors(self.graph, v)))
        # pgmpy finds the ancestors of the given variables afresh for each question, which is most of its time.
        self.graph.get_ancestors = lambda given: set(given).union(*map(self.ancestors, given))
        self.reached = cache(lambda x, given: self.graph.active_trail_nodes(x, sorted(given), include_latents=True)[x])

    def links(self, x: str, y: str, scope: Collection[str], habit: Habit) -> bool:
        if habit is Habit.STATISTICAL:
            witness = (self.ancestors(x) | self.ancestors(y)).intersection(scope) - {x, y}
            return bool(self.graph.is_dconnected(x, y, sorted(witness), include_latents=True))
        tail, head = (y, x) if y in self.ancestors(x) else (x, y)
        if habit is Habit.DIRECT or tail not in self.ancestors(head):
            return bool(self.graph.has_edge(tail, head))
        return bool(nx.has_path(self.graph.subgraph(self.ancestors(head).difference(scope) | {x, y}), tail, head))


def _statements(answer: Verdicts, oracle: _Oracle) -> Iterator[tuple[object, bool, bool]]:
    for entry, is_broken in zip(answer.problem.pool.entries, answer.breaches().entries.tolist(), strict=True):
        said = entry.assertion.statement
        starts, ends = sorted((said.x, said.y), key=len)
        is_separated = all(oracle.reached(x, frozenset(said.given)).isdisjoint(ends) for x in starts)
        yield said, entry.assertion.independent != bool(is_broken), is_separated


def _pairs(answer: Verdicts, oracle: _Oracle, seed: int) -> Iterator[tuple[object, bool, bool]]:
    """Most pairs are far apart and tell little, so half of a sample is taken from those that are linked."""
    views, names, rng = answer.problem.drawings, answer.problem.universe.names, random.Random(seed)
    sizes = np.array([len(view.scope) for view in views], np.int64)
    if (sizes * (sizes - 1) // 2).sum() <= MOST_PAIRS:
        chosen = {
            (n, x, y) for n, view in enumerate(views) for x in view.scope.tolist() for y in view.scope.tolist() if x < y
        }
    else:
        chosen, weights = set(), (sizes**2).cumsum().tolist()
        while len(chosen) < MOST_PAIRS:
            (number,) = rng.choices(range(len(views)), cum_weights=weights)
            x, y = rng.sample(views[number].scope.tolist(), 2)
            if rng.random() < 0.5:
                y = rng.choice([*members(answer.links(number, x))] or [y])
            chosen.add((number, min(x, y), max(x, y)))
    for number, x, y in sorted(chosen):
        view, pair = views[number], (names[x], names[y])
        theirs = oracle.links(*pair, view.drawing.variables, answer.habits[number])
        yield (view.source.agent, pair), bool(answer.links(number, x) >> y & 1), theirs
