"""The closed world, where a DAG competes only if it implies nothing that the pool does not derive.

Any order of the variables gives such a DAG: each variable takes as few parents among the earlier
ones as derivably screen off the rest. So the search is over orders. With few variables, a proof
then tries every such choice of parents.
"""

import random

from cis.bitsets import from_matrix, is_subset, members
from cis.dag import Dag
from cis.pool import Pool
from cis.search.candidate import Arrow, Arrows, Candidate
from cis.search.problem import Problem
from cis.search.tally import NEVER, Score
from cis.statements import Split
from cis.work import Budget, Watch


def competes(pool: Pool, dag: Dag) -> bool:
    premises = pool.theory.premises()
    return all(premises.derives(split) for split in dag.markov_splits())


class OrderSearch:
    def __init__(self, problem: Problem, seed: int, effort: float, watch: Watch) -> None:
        self._problem, self._watch = problem, watch
        self._random, self._budget = random.Random(seed), Budget(effort * min(1_500 * problem.size**2, 2e6))
        self._premises = problem.pool.theory.premises()
        self._closure = self._premises.closure()
        self._premises.budget = self._budget
        self._candidate = Candidate(problem)
        self._allowed, self._required = from_matrix(problem.allowed.T), from_matrix(problem.required.T)
        self._later = problem.pool.constraints.later_than(problem.universe)
        self._known: dict[tuple[int, int], int] = {}
        self.best: Arrows | None = None

    def run(self, floor: int) -> None:
        """Move one variable at a time to a random place, and stay there unless it is worse."""
        order = self._peel()
        rating = self._rate(order)
        while rating[:2] > (0, floor) and self._budget.spend(60 + 4 * len(order)) and not self._watch.must_stop():
            trial = list(order)
            trial.insert(self._random.randrange(len(order)), trial.pop(self._random.randrange(len(order))))
            if (rated := self._rate(trial))[:3] <= rating[:3]:
                order, rating = trial, rated

    def _peel(self) -> list[int]:
        """From the last place back, the variable that one statement screens off from the most others."""
        order, remaining = [], self._problem.universe.everything
        required_children = from_matrix(self._problem.required)
        while remaining:
            stated = self._stated_screens(remaining)
            free = [v for v in members(remaining) if not required_children[v] & remaining]
            order.append(max(free, key=lambda v: (not self._later[v] & remaining, stated.get(v, 0).bit_count(), v)))
            remaining ^= 1 << order[-1]
        return order[::-1]

    def _stated_screens(self, variables: int) -> dict[int, int]:
        premises, screened = self._premises, dict[int, int]()
        for index in members(premises.covering(variables) & premises.keyed_within(variables)):
            left, _, right = premises.splits[index]
            for side, other in ((left, right), (right, left)):
                for v in members(side & variables):
                    screened[v] = max(screened.get(v, 0), other & variables & ~self._required[v], key=int.bit_count)
        return screened

    def _rate(self, order: list[int]) -> tuple[int, *Score]:
        """How many constraints the order's DAG breaks, and then its score."""
        arrows, earlier, breaches = set[Arrow](), 0, 0
        for v in order:
            if (v, earlier) not in self._known:
                self._known[v, earlier] = self._find_parents(v, earlier)
            parents = self._known[v, earlier]
            breaches += (parents & ~self._allowed[v] | self._required[v] & ~parents).bit_count()
            arrows.update((parent, v) for parent in members(parents))
            earlier |= 1 << v
        self._budget.spend(len(arrows))
        if breaches:
            return breaches, NEVER, 0, 0
        candidate = self._candidate
        score = candidate.score_with(candidate.arrows ^ arrows)
        if score[0] < NEVER and (self.best is None or score < candidate.score):
            candidate.move_to(frozenset(arrows))
            self.best = candidate.arrows
        return 0, *score

    def _find_parents(self, v: int, earlier: int) -> int:
        wanted = self._premises.separable[v] & earlier & ~self._required[v]
        barred = earlier & ~self._allowed[v]
        far = self._stated_screens(earlier | 1 << v).get(v, 0)
        self._budget.spend(20 + self._problem.size)
        if not is_subset(barred, far) and self._screens(v, earlier, barred):
            far = barred
        for other in members(wanted & ~far):
            if self._screens(v, earlier, far | 1 << other):
                far |= 1 << other
        return earlier & ~far

    def _screens(self, v: int, earlier: int, far: int) -> bool:
        split = Split.of(1 << v, earlier & ~far, far)
        return self._premises.derives(split) if self._closure is None else split in self._closure
