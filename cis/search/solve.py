"""From a pool to its DAG of least cost: the perfect map if that is the answer, else search and proof."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from cis.bitsets import first, from_matrix, members
from cis.constraints import UNCONSTRAINED
from cis.dag import Dag
from cis.errors import InputError
from cis.orientation import triangulate
from cis.pool import Pool, World
from cis.search.candidate import Arrow, Arrows, Candidate
from cis.search.closed import OrderSearch, competes
from cis.search.descent import Descent
from cis.search.parts import find_parts
from cis.search.problem import Problem
from cis.search.proof import floor_of, start_proof
from cis.search.ranking import Ranking
from cis.search.tally import NEVER
from cis.statements import Split
from cis.work import Watch

_PROOF_STEPS = 40_000_000  # at the default effort
_FEW_STATEMENTS, _HASTY_STEPS = 200, 1_000_000
_PROVABLE_PAIRS = 45  # past this, the default effort does not try
_SOON_PROVED = 8  # variables, in the closed world
_FEW_FOR_CHORDS = 6  # variables; up to here the search also bounds the cost of the chords


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    effort: float = 1.0
    prove: bool = False
    alternatives: int = 0


@dataclass(frozen=True)
class Solution:
    """Costs are in units. `best` holds the DAG, on the problem of the whole pool."""

    world: World
    best: Candidate
    settled: int  # the cost of statements that are both held and denied, which every DAG pays
    lower_bound: int
    alternatives: list[tuple[int, Arrows]]
    are_next_best: bool  # whether no other class was missed, by proof

    @property
    def cost(self) -> int:
        return self.best.score[0] + self.settled


class NoCompetingDagError(InputError):
    """No DAG of the closed world was found that keeps to the constraints and the drawn arrows."""


def solve(pool: Pool, world: World, settings: Settings, watch: Watch) -> Solution:
    return _Solver(pool, world, settings, watch).solve()


class _Solver:
    def __init__(self, pool: Pool, world: World, settings: Settings, watch: Watch) -> None:
        self._pool, self._world, self._settings, self._watch = pool, world, settings, watch
        self._statements, self._settled = pool.net_weights
        self._parts = find_parts(pool) if world is World.OPEN else None
        self._whole = Problem(pool, self._statements, self._parts)
        self._best = Candidate(self._whole)
        self._perfect = self._find_perfect_map()

    def solve(self) -> Solution:
        if self._whole.size == 1 or (not self._whole.open_pairs and self._world is World.OPEN):
            return Solution(self._world, self._best, self._settled, self._best.score[0] + self._settled, [], True)
        arrows: Arrows | None
        if self._perfect is not None and self._pool.only_independence:
            arrows, bound = self._best.numbered(self._perfect.edges), 0
        elif (arrows := self._unopposed_learning()) is not None:
            bound = 0
        elif self._pool.only_markov_networks and self._pool.constraints == UNCONSTRAINED:
            arrows, bound = self._solve_chordal()
        else:
            arrows, bound = self._solve_open() if self._world is World.OPEN else self._solve_closed()

        others, are_next_best = [], False
        if self._settings.alternatives:
            ranking, beyond = self._rank(self._whole, arrows, 1 + self._settings.alternatives, bound)
            (_, arrows), *rest = ranking.entries
            others, are_next_best = (
                [(score[0] + self._settled, found) for score, found in rest],
                beyond >= ranking.ceiling,
            )
            bound = max(bound, min(beyond, ranking.entries[0][0][0]))
        self._best.move_to(arrows)
        return Solution(self._world, self._best, self._settled, bound + self._settled, others, are_next_best)

    def _find_perfect_map(self) -> Dag | None:
        """The pool's perfect map, if it has one in a form that competes."""
        if self._pool.learned is not None:
            return None
        found = self._pool.theory.perfect_map.dag if len(self._pool.theory) or self._pool.only_independence else None
        dag = found and found.oriented(lambda tail, head: bool(self._whole.allowed[tail, head]))
        if dag is None or not self._pool.constraints.required <= set(dag.edges):
            return None
        return dag if self._best.score_with(self._best.numbered(dag.edges) ^ self._best.arrows)[0] < NEVER else None

    def _unopposed_learning(self) -> Arrows | None:
        """With nothing but data, the search over orders has said all there is to say."""
        if self._pool.learned is None or len(self._pool.lists) > 1 or self._pool.views:
            return None
        arrows = self._best.numbered(self._pool.learned)
        return arrows if self._best.score_with(arrows ^ self._best.arrows)[0] < NEVER else None

    def _solve_chordal(self) -> tuple[Arrows, int]:
        """The links that win, minimally triangulated: a collider would imply what no Markov network says."""
        votes = self._whole.votes
        links, bound = votes.linked > 0, 0
        is_unanimous = not (links & (votes.unlinked > 0)).any() and (votes.saw == votes.saw.max()).all()
        if not is_unanimous or self._whole.size <= _FEW_FOR_CHORDS:
            found, bound = self._solve_open()
            kept = np.zeros_like(links)
            kept[*np.array(sorted(found), np.int64).reshape(-1, 2).T] = True
            links &= is_unanimous | kept | kept.T
        parents = triangulate(from_matrix(links))
        return frozenset((tail, head) for head, tails in enumerate(parents) for tail in members(tails)), bound

    def _solve_open(self) -> tuple[Arrows, int]:
        assert self._parts is not None
        wide = np.flatnonzero(np.bincount(self._parts) > 1).tolist()
        if len(wide) < 2:
            return self._solve_part(self._whole)
        by_part: dict[int, dict[Split, int]] = defaultdict(dict)
        for split, weight in self._statements.items():
            by_part[int(self._parts[first(split.left)])][split] = weight
        arrows, bound = set[Arrow](), 0
        for part in wide:
            problem = Problem(self._pool, by_part[part], self._parts, part)
            found, least = self._solve_part(problem)
            numbers = problem.variables.tolist()
            arrows.update((numbers[tail], numbers[head]) for tail, head in found)
            bound += least
        return frozenset(arrows), bound

    def _solve_part(self, problem: Problem) -> tuple[Arrows, int]:
        floor = floor_of(problem)
        descent = Descent(problem, self._settings.seed, self._watch)
        with self._watch.interruptible():
            if self._pool.learned:
                descent.best.move_to(descent.best.arrows | descent.best.numbered(self._pool.learned))
            if not self._pool.learned or descent.best.score[0] > floor:
                descent.start_from_votes()
            if self._perfect is not None:
                descent.best.improve_with(descent.best.numbered(self._perfect.edges) ^ descent.best.arrows)
            descent.run(self._settings.effort, floor)
        ranking, bound = self._rank(problem, descent.best.arrows, 1, floor)
        polished = Candidate(problem)
        polished.move_to(ranking.entries[0][1])
        polished.polish()
        return polished.arrows, bound

    def _solve_closed(self) -> tuple[Arrows, int]:
        floor = 0
        if self._pool.only_independence and self._pool.theory.perfect_map.exists is False:
            floor = min(self._statements.values())
        # Where a proof will follow, it needs only a start.
        is_provable = self._whole.size <= _SOON_PROVED and not self._pool.views
        search = OrderSearch(self._whole, self._settings.seed, self._settings.effort * (not is_provable), self._watch)
        with self._watch.interruptible():
            search.run(floor)
        ranking, bound = self._rank(self._whole, search.best, 1, floor)
        if not ranking.entries:
            raise NoCompetingDagError(
                "found no DAG that keeps to the constraints and the drawn arrows, and yet implies only what "
                "the pool derives; --world open lets it imply more"
            )
        return ranking.entries[0][1], bound

    def _rank(self, problem: Problem, start: Arrows | None, places: int, floor: int) -> tuple[Ranking, int]:
        """The best DAGs that can be found from `start`, and a cost that no other is below."""
        settings = self._settings
        ranking = Ranking(problem, places, partial(competes, self._pool) if self._world is World.CLOSED else None)
        if start is not None:
            ranking.offer(start, trusted=True)
        with self._watch.interruptible():
            if places > 1:
                ranking.look_around(settings.effort * 20_000, self._watch)
            is_worth_trying = settings.prove or problem.open_pairs <= _PROVABLE_PAIRS * settings.effort**0.25
            if is_worth_trying and ranking.ceiling > floor and (proof := start_proof(problem, self._world)):
                steps = math.inf if settings.prove else settings.effort * self._proof_steps(problem)
                floor = ranking.exhaust(proof, steps, floor, self._watch)
        return ranking, floor

    def _proof_steps(self, problem: Problem) -> int:
        """A short list on 8 or more variables gives weak bounds: its proof is quick, or else far off."""
        is_sparse = not problem.drawings and problem.size >= 8 and len(problem.statements) < _FEW_STATEMENTS
        return _HASTY_STEPS if is_sparse and self._world is World.OPEN else _PROOF_STEPS
