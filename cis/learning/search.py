"""The search for the best order, which asks its questions in batches and each only once.

Moving one variable at a time soon gets stuck. So each round shakes the order and lets it settle. What
changed falls into separate patches, and each patch that helps is kept.
"""

import math
from typing import NamedTuple, TypeAlias

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from cis.compiled import Floats, Indices
from cis.learning.evidence import Booleans, Evidence, Panel
from cis.learning.ordering import UNASKED, UNKNOWN, WANTED, Answers, rate, sweep
from cis.learning.questions import pack_questions
from cis.work import Watch

Family: TypeAlias = tuple[int, tuple[int, ...]]

_FIRST_SWEEPS, _SETTLING_SWEEPS, _ROUNDS, _PATIENCE = 12, 4, 40, 12
_WARM, _COLD, _GAIN = 0.25, 0.02, 0.01  # nats
_SHAKE, _TURNED = 0.01, 0.15  # nats a row; a share of the variables
_ROWS_TO_EXPLORE, _ROWS_A_SITE = 50_000, 2_000


class Rules(NamedTuple):
    """[tail, head]"""

    required: Booleans
    bonus: Floats  # nats that other sources offer for an arrow; -inf if it is forbidden
    must_precede: Booleans


class Learned(NamedTuple):
    order: list[int]
    parents: list[tuple[int, ...]]


def learn(panel: Panel, rules: Rules, seed: int, effort: float, watch: Watch) -> Learned:
    """Large tables are explored on a sample of their rows. The last moves are made on all."""
    random, rows = np.random.default_rng(seed), panel.sites.rows
    stride = max(1, int(rows.sum() // max(_ROWS_TO_EXPLORE, _ROWS_A_SITE * len(rows))))
    start = _sorted(nx.DiGraph(rules.must_precede), random.permutation(len(rules.required)))
    search = _Search(Evidence(panel, stride), rules, start, random, watch)
    with watch.interruptible():
        search.explore(effort)
    if stride > 1 and not watch.must_stop():
        search = _Search(Evidence(panel), rules, search.best, random, watch)
        with watch.interruptible():
            search.refine(effort)
    return Learned(search.best.tolist(), search.parents(search.best))


def _sorted(graph: nx.DiGraph, like: ArrayLike) -> Indices:
    return np.array(list(nx.lexicographical_topological_sort(graph, np.argsort(like).item)), np.int32)


class _Search:
    def __init__(self, evidence: Evidence, rules: Rules, start: Indices, random: np.random.Generator, watch: Watch):
        self._evidence, self._rules, self._random, self._watch = evidence, rules, random, watch
        self._size, self.best = len(start), start
        self._families: list[Family] = []
        self._node_of: dict[Family, int] = {}
        self._owner = np.zeros(0, np.int64)  # [entry]: its node
        self._answers = Answers(np.zeros((0, 3), np.int32), np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.int32))
        self._ask([(v, tuple(np.flatnonzero(rules.required[:, v]).tolist())) for v in range(self._size)])
        self._cost(start)

    def explore(self, effort: float) -> None:
        self.best = self._settle(self.best, _FIRST_SWEEPS, _WARM)
        rounds, last_gain = math.ceil(_ROUNDS * effort), 0
        for number in range(rounds):
            if number - last_gain > _PATIENCE * effort or self._watch.must_stop():
                break
            self._watch.tell(f"Learning: round {number + 1} of at most {rounds}, {len(self._families):,} questions")
            before = self._cost(self.best)
            if number % 3:
                shaken = self._turn_arrows(self.best)
            else:
                shaken = self._sweep(self.best, self._size, _SHAKE * self._evidence.total_rows)
            self._merge(self._settle(shaken, _SETTLING_SWEEPS, _WARM))
            last_gain = number if self._cost(self.best) < before - _GAIN else last_gain
        self._merge(self._settle(self.best, 2, _COLD))

    def refine(self, effort: float) -> None:
        for _ in range(math.ceil(_SETTLING_SWEEPS * effort)):
            self._watch.tell(f"Learning on all the rows: {len(self._families):,} questions")
            self._merge(self._settle(self.best, 1, _COLD))

    def parents(self, order: Indices) -> list[tuple[int, ...]]:
        return [self._families[node][1] for node in rate(self._answers, order)[1]]

    def _settle(self, order: Indices, sweeps: int, heat: float) -> Indices:
        for _ in range(sweeps):
            order = order if self._watch.must_stop() else self._sweep(order, self._size, heat)
        return order

    def _sweep(self, order: Indices, movers: int, heat: float) -> Indices:
        order, turns = order.copy(), self._random.permutation(self._size)[:movers].astype(np.int32)
        luck = heat * self._random.gumbel(size=(movers, self._size))
        sweep(self._answers, order, self._rules.must_precede.view(np.uint8), turns, luck)
        self._ask_wanted()
        self._cost(order)
        return order

    def _turn_arrows(self, start: Indices) -> Indices:
        """Some variables jump ahead of a parent, and take their other ancestors along (Lam et al. 2022)."""
        order, parents, must_precede = start.tolist(), self.parents(start), self._rules.must_precede
        for v in (v for v in self._random.permutation(self._size)[: math.ceil(_TURNED * self._size)] if parents[v]):
            parent = parents[v][self._random.integers(len(parents[v]))]
            begin, end, needed = order.index(parent), order.index(v), np.arange(self._size) == v
            for u in (u for u in order[end:begin:-1] if needed[u]):
                needed |= must_precede[:, u]
                needed[list(parents[u])] = True
            jumping = [u for u in order[begin + 1 : end + 1] if needed[u]]
            if jumping and not must_precede[parent, jumping].any():
                order[begin : end + 1] = [*jumping, *(u for u in order[begin : end + 1] if u not in jumping)]
        turned = np.array(order, np.int32)
        self._cost(turned)
        return turned

    def _cost(self, order: Indices) -> float:
        while (costs := rate(self._answers, order)[0]).max() == UNKNOWN:
            self._ask_wanted()
        return float(costs.sum())

    def _merge(self, trial: Indices) -> None:
        rise = rate(self._answers, trial)[0] - rate(self._answers, self.best)[0]
        old, new = self.parents(self.best), self.parents(trial)
        turned = nx.Graph((u, v) for v in range(self._size) for u in old[v] if v in new[u])
        turned.add_nodes_from(v for v in range(self._size) if old[v] != new[v])
        patches = [patch for patch in map(sorted, nx.connected_components(turned)) if rise[patch].sum() < -_GAIN]
        rivals = [trial, self.best]
        for patch in sorted(patches, key=lambda patch: rise[patch].sum()):
            mixed = [new[v] if v in patch else own for v, own in enumerate(old)]
            graph = nx.DiGraph(self._rules.must_precede)
            graph.add_edges_from((u, v) for v, own in enumerate(mixed) for u in own)
            if nx.is_directed_acyclic_graph(graph):
                old, rivals[2:] = mixed, [_sorted(graph, self.best)]
        self.best = min(rivals, key=self._cost)

    def _ask_wanted(self) -> None:
        wanted, targets = np.flatnonzero(self._answers.target == WANTED), []
        for node, v in zip(self._owner[wanted].tolist(), self._answers.variable[wanted].tolist(), strict=True):
            child, parents = self._families[node]
            targets.append((child, tuple(sorted({*parents} ^ {v}))))
        if fresh := [family for family in dict.fromkeys(targets) if family not in self._node_of]:
            self._ask(fresh)
        self._answers.target[wanted] = [self._node_of[family] for family in targets]

    def _ask(self, families: list[Family]) -> None:
        questions, first = pack_questions(families), len(self._families)
        is_parent, _, *worths = self._evidence.weigh(questions)
        net, scaled, reward = (worth + self._rules.bonus.T[questions[:, 0]] for worth in worths)
        grows = (net > 0) & ~is_parent
        shrinks = (net < 0) & is_parent & ~self._rules.required.T[questions[:, 0]]
        node, v = (grows | shrinks).nonzero()
        ranked = np.lexsort((-np.abs(scaled[node, v]), is_parent[node, v], node))
        node, v = node[ranked], v[ranked]

        counts = np.column_stack([grows.sum(axis=1), shrinks.sum(axis=1)])
        ends = len(self._owner) + counts.cumsum().reshape(-1, 2)
        spans = np.column_stack([ends[:, 0] - counts[:, 0], ends]).astype(np.int32)
        more = Answers(
            spans, v.astype(np.int32), np.where(is_parent, -reward, reward)[node, v], np.full(len(v), UNASKED, np.int32)
        )
        self._answers = Answers._make(
            np.concatenate([getattr(self._answers, f), getattr(more, f)]) for f in more._fields
        )
        self._owner = np.concatenate([self._owner, first + node])
        self._node_of |= {family: first + place for place, family in enumerate(families)}
        self._families += families
