"""A solution in full: what it overrules, what it excuses, and what each part of its cost is for."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cis import prices
from cis.bitsets import to_matrix
from cis.compiled import thread_count, threads
from cis.dag import Edge
from cis.explain.conflicts import Conflict, find_conflicts
from cis.explain.fates import Ballots
from cis.pool import World
from cis.search.candidate import Candidate
from cis.search.layout import HABITS
from cis.search.solve import Solution
from cis.search.verdicts import Citation, Claim, Verdicts
from cis.sources import Habit
from cis.work import Watch

_WORTH_THREADS = 300  # edges


class Status(StrEnum):
    PERFECT = "perfect"  # nothing overruled, and the DAG implies exactly what the pool derives
    CONSISTENT = "consistent"  # nothing overruled, but that equality fails or could not be shown
    RESOLVED = "resolved"  # some claims are overruled


class Account:
    def __init__(self, solution: Solution) -> None:
        self.solution, self._best = solution, solution.best
        self._problem, self.pool = self._best.problem, self._best.problem.pool
        self.dag = self._best.to_dag()
        self.verdicts = Verdicts(self._best, self._best.habits())
        self.pool_habit = HABITS[self._best.tally.habits[-1]]
        self.habits = {
            view.source.agent: h for view, h in zip(self._problem.drawings, self.verdicts.habits, strict=True)
        }
        self.ballots = Ballots(self.verdicts, self.dag)

    @cached_property
    def citations(self) -> dict[Claim, Citation]:
        """The overruled claims, heaviest first. Their weights and the charges must add up to the search's own cost."""
        cited = [(claim, self.verdicts.cite(claim)) for claim in self.verdicts.broken()]
        listed = sum(citation.units for _, citation in cited) + self.edge_charges + self.habit_charges
        if listed != self.solution.cost:
            raise AssertionError(f"internal error: the cost is {self.solution.cost}, but its parts add up to {listed}")
        return dict(sorted(cited, key=lambda pair: (-pair[1].units, pair[1].source.agent, pair[1].text, pair[1].kind)))

    @property
    def overruled(self) -> list[Claim]:
        return list(self.citations)

    @property
    def status(self) -> Status:
        if self.citations:
            return Status.RESOLVED
        perfect = self.pool.theory.perfect_map.dag if self.pool.learned is None else None
        return Status.PERFECT if perfect is not None and perfect.is_equivalent(self.dag) else Status.CONSISTENT

    @property
    def edge_charges(self) -> int:
        return self.pool.edge_charge * sum(bool(self._problem.votes.left_out[arrow]) for arrow in self._best.arrows)

    @property
    def habit_charges(self) -> int:
        apart = (view for view in self._problem.drawings if self.habits[view.source.agent] is not self.pool_habit)
        return sum(view.price(prices.OWN_HABIT) for view in apart if view.source.habit is None)

    def excused(self) -> list[Citation]:
        """The pair claims that hold only because their source's habit is not the presumed one."""
        presumed = [view.source.presumed_habit or Habit.CAUSAL for view in self._problem.drawings]
        spared = (
            claim for habit in sorted(set(presumed)) for claim in self.spared(habit) if presumed[claim.holder] is habit
        )
        return list(map(self.verdicts.cite, spared))

    def spared(self, habit: Habit) -> list[Claim]:
        """The claims that hold, but would not if every graph had this habit."""
        return list(self.verdicts.listed(self.verdicts.breaches(habit).since(self.verdicts.breaches())))

    def conflicts(self, effort: float, watch: Watch) -> dict[Claim, Conflict]:
        return find_conflicts(self.verdicts, self.overruled, self.solution.world, effort, watch)

    def rise_without(self, edge: Edge, twin: Candidate | None = None) -> int | None:
        """How much more the DAG would cost with just this edge taken out; None if it could not compete so."""
        if self.solution.world is World.CLOSED or edge in self.pool.constraints.required:
            return None
        best = twin or self._best
        return best.score_with(best.numbered([edge]))[0] - best.score[0]

    def rises(self) -> list[int | None]:
        """For each edge of the DAG. In a large one that is much of the work, so each core takes a share."""
        edges = self.dag.edges
        if len(edges) < _WORTH_THREADS:
            return list(map(self.rise_without, edges))

        def take(share: Sequence[Edge]) -> list[int | None]:
            (twin := Candidate(self._problem)).move_to(self._best.arrows)
            return [self.rise_without(edge, twin) for edge in share]

        count = min(thread_count(), 4)
        shares = list(threads().map(take, (edges[start::count] for start in range(count))))
        return [shares[place % count][place // count] for place in range(len(edges))]

    def unseen_pairs(self) -> NDArray[np.intp]:
        """The pairs x < y that no source has in scope together."""
        size = len(self.pool.universe)
        known = (s.knowledge.variables for s in self.pool.sources if getattr(s.knowledge, "learned", None) is None)
        scopes = to_matrix(set(map(self.pool.universe.bits, known)), size).astype(np.float32)
        return np.argwhere(np.triu(scopes.T @ scopes == 0, 1))
