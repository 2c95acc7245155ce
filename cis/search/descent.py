"""The anytime search: rounds of annealing in parallel, whose gains are merged into one DAG.

Each round runs a fixed number of chains from the best DAG so far, each with a seed and a heat of its
own and, in a large problem, a region of its own. What a chain changed falls into separate patches,
and each patch that helps is kept. So the cores add up, and their number changes nothing.
"""

import threading
from collections import deque

import networkx as nx
import numpy as np

from cis import prices
from cis.compiled import Floats, Indices, threads
from cis.search.anneal import Schedule, Terrain, anneal
from cis.search.candidate import Arrows, Candidate, arrows_in
from cis.search.problem import Problem
from cis.search.tally import MOST_TOGGLES
from cis.work import Watch

_REGION = 40  # variables
_PARTNERS = 128
_LONGEST_CHAIN = 6_000_000  # steps, of which a core does about 100 million a second
_STEPS_PER_REGION = 70_000_000


class Descent:
    def __init__(self, problem: Problem, seed: int, watch: Watch) -> None:
        self.problem, self.best, self._watch = problem, Candidate(problem), watch
        self._random = np.random.default_rng(seed)
        self._regions = -(-problem.size // _REGION)
        self._unit = _typical_weight(problem)
        self._slack = self._unit + 0.3 * sum(view.price(prices.PAIR) for view in problem.drawings)
        self._budget = _STEPS_PER_REGION * min(1 + self._regions, 16)
        self._appeal = _appeal(problem, self._unit)
        self._partners = self._sample_partners()
        self._unvisited: dict[int, None] = {}
        self._per_thread = threading.local()

    def start_from_votes(self) -> None:
        """Take the pairs from the most appealing down, and keep each arrow that lowers the score."""
        best, votes = self.best, self.problem.votes
        x, y = np.triu(self._appeal > 0.2).nonzero()
        order = np.lexsort((-votes.linked[x, y], -self._appeal[x, y]))
        for count, (a, b) in enumerate(zip(x[order].tolist(), y[order].tolist(), strict=True), 1):
            if count % 512 == 0 and (best.steps > self._budget / 6 or self._watch.must_stop()):
                return
            arrows = [(a, b), (b, a)] if votes.arrow[a, b] >= votes.arrow[b, a] else [(b, a), (a, b)]
            trials = [
                frozenset([arrow]) for arrow in arrows if self.problem.allowed[arrow] and arrow not in best.arrows
            ]
            if len(trials) == 2 and votes.arrow[a, b] == votes.arrow[b, a]:
                trials.sort(key=best.score_with)
            any(best.improve_with(trial, int(self._slack)) for trial in trials)

    def run(self, effort: float, floor: int) -> None:
        """Anneal until the work is spent, the gains dry up, or the cost is down to the floor."""
        pairs = int(np.count_nonzero(self._appeal)) // 2
        budget = effort * self._budget
        patience = min(effort * 2_000 * pairs**2, budget / 3)
        chains = min(4 * -(-self._regions // 4), 16)
        spent = last_gain = 0
        while spent < min(budget, patience + 2 * last_gain):
            is_settled = self.best.score[:2] <= (floor, 0)
            if (is_settled and (spent or pairs > 100)) or self._watch.must_stop():
                return
            steps = int(min(max(patience / 8, spent / 4), _LONGEST_CHAIN)) + 2_000
            before = self.best.score
            self._run_round(chains, steps)
            spent += chains * steps
            # A gain far smaller than one claim is no reason to go on.
            if before[0] - self.best.score[0] > self._unit / 8 or self.best.score[1] < before[1]:
                last_gain = spent
            self._watch.tell(
                f"Searching: cost {prices.to_weight(self.best.score[0]):g}, {min(spent / budget, 1):.0%} of the effort"
            )

    def _run_round(self, chains: int, steps: int) -> None:
        start = self.best.arrows
        plans = [self._plan(steps) for _ in range(chains)]
        for found in list(threads().map(lambda plan: self._run_chain(start, *plan), plans)):
            if found != start:
                self._merge(found, start)

    def _merge(self, found: Arrows, start: Arrows) -> None:
        best = self.best
        changes = nx.DiGraph(sorted(found ^ start))
        whole = best.score_with(found ^ best.arrows)
        for patch in nx.weakly_connected_components(changes):
            best.improve_with(
                frozenset(edge for edge in changes.edges(patch) if (edge in found) != (edge in best.arrows))
            )
        if whole < best.score:
            best.move_to(found)

    def _plan(self, steps: int) -> tuple[Terrain, Schedule]:
        schedule = Schedule(
            seed=int(self._random.integers(1 << 31)),
            steps=steps,
            hot=self._unit * 0.25 * 6 ** self._random.random(),
            cold=self._unit * 0.1,
            slack=self._slack,
            presumed_price=self._unit / 4,
        )
        return Terrain(self._next_region(), self._partners), schedule

    def _run_chain(self, start: Arrows, terrain: Terrain, schedule: Schedule) -> Arrows:
        if not hasattr(self._per_thread, "chain"):
            self._per_thread.chain = Candidate(self.problem)
        chain = self._per_thread.chain
        chain.move_to(start)
        # The order of a variable's neighbours steers the walk, so it must not depend on this thread's past.
        chain.tally.graph[:] = self.best.tally.graph
        best = chain.tally.graph.copy()
        anneal(chain.claims, chain.tally, chain.score, terrain, schedule, np.zeros((MOST_TOGGLES, 2), np.int32), best)
        chain.catch_up()
        return arrows_in(best)

    def _next_region(self) -> Indices:
        """Variables near one another that no region has covered lately."""
        if self._regions == 1:
            return np.arange(self.problem.size, dtype=np.int32)
        region: list[int] = []
        queue: deque[int] = deque()
        while len(region) < _REGION:
            self._unvisited = self._unvisited or dict.fromkeys(self._random.permutation(self.problem.size).tolist())
            v = queue.popleft() if queue else next(iter(self._unvisited))
            if v in self._unvisited:
                del self._unvisited[v]
                region.append(v)
                queue.extend(self._partners[v, :12].tolist())
        return np.array(region, np.int32)

    def _sample_partners(self) -> Indices:
        chances = self._appeal.cumsum(axis=1)
        draws = self._random.random((self.problem.size, _PARTNERS)) * chances[:, -1:]
        return np.array([row.searchsorted(draw) for row, draw in zip(chances, draws, strict=True)], np.int32)


def _appeal(problem: Problem, unit: float) -> Floats:
    """For each pair, from 0 to 1, how likely its own claims make it that the pair is linked."""
    votes = problem.votes
    support = problem.pair_sums(problem.weights < 0) + problem.presumed
    doubt = problem.pair_sums(problem.weights > 0)
    wide = (problem.pair_of < 0) & (problem.weights > 0)
    split = problem.left[wide].T.astype(np.float32) @ problem.right[wide].astype(np.float32)
    doubt = doubt + split + split.T
    is_stated = support + doubt > 0
    stated = np.where(is_stated, (support + 0.1) / (support + doubt + 0.1) / np.sqrt(1 + doubt), 0.1)

    said = votes.linked + votes.unlinked
    drawn = (votes.linked / (said + unit / 2)) ** 2
    appeal = np.where(said > 0, np.where(is_stated, (stated + drawn) / 2, drawn), stated)
    is_unopposed = (votes.linked > 0) & ~votes.left_out
    return np.where(problem.allowed | problem.allowed.T, np.maximum(appeal, 0.25 * is_unopposed) + 0.003, 0)


def _typical_weight(problem: Problem) -> float:
    """The scale of one step in cost, which sets the temperatures."""
    voters = [view.price(prices.PAIR) for view in problem.drawings if view.source.weight]
    weights = [weight * len(voters) ** 0.5 / 3 for weight in voters]
    stated = np.abs(problem.weights[problem.weights != 0])
    if len(stated):
        per_pair = len(stated) / (problem.size * (problem.size - 1) / 2)
        weights.append(float(np.median(stated)) * max(0.15 * per_pair, 1))
    return float(np.mean(weights)) if weights else float(prices.SCALE)
