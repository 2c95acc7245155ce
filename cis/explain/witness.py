"""Whether any competing DAG keeps a handful of claims: find one, or show that there is none.

Claims of independence, of no link and of an arrow can only be broken by more edges. So the search
starts from no edges, and for a claim that is still unmet tries each edge that could help it.
"""

from collections.abc import Sequence

from cis.bitsets import bits_of, first, from_matrix, members, union
from cis.pool import World
from cis.search.candidate import Arrow, Arrows, Candidate, marked_arrows
from cis.search.closed import competes
from cis.search.problem import Problem
from cis.search.proof import MOST_FOR_SINKS, start_proof
from cis.search.verdicts import Claim, Kind, Verdicts
from cis.sources import Habit
from cis.statements import Split
from cis.work import Budget

BROKEN_BY_EDGES = Kind.INDEPENDENT, Kind.UNLINKED, Kind.ARROW
_FEW = 6  # variables; up to here the compiled proof is quick even with hardly any claims to guide it
_DEEPEST = 60  # edges in a witness


class UnsettledError(Exception):
    """The work allowed did not settle the question."""


def move(candidate: Candidate, arrows: Arrows, budget: Budget) -> bool:
    """Move the candidate, and pay for it."""
    steps = candidate.steps
    moved = candidate.move_to(arrows)
    if not budget.spend(40 + (candidate.steps - steps) / 100):
        raise UnsettledError
    return moved


class WitnessSearch:
    def __init__(self, answer: Verdicts, world: World) -> None:
        self._problem, self._world, self._answer = answer.problem, world, answer.candidate.arrows
        self._trial = Verdicts(Candidate(answer.problem), answer.habits)
        self._required = marked_arrows(answer.problem.required)
        self._may_follow, self._may_precede = from_matrix(answer.problem.allowed), from_matrix(answer.problem.allowed.T)
        self._budget, self._proved = Budget(), dict[frozenset[Claim], Arrows | None]()

    def find(self, claims: Sequence[Claim], budget: Budget) -> Arrows | None:
        """A competing DAG that keeps them all, or None if there is none. May raise `UnsettledError`."""
        self._budget, problem = budget, self._problem
        if not problem.drawings and problem.size <= (_FEW if self._world is World.OPEN else MOST_FOR_SINKS):
            if (key := frozenset(claims)) not in self._proved:
                self._proved[key] = self._find_by_proof(claims)
            return self._proved[key]
        move(self._trial.candidate, self._required, budget)
        found = self._extend(claims, frozenset())
        if found is not None and self._world is World.CLOSED:
            budget.spend(100 * problem.size)
            if not competes(problem.pool, self._trial.candidate.to_dag(found)):
                raise UnsettledError
        return found

    def _find_by_proof(self, claims: Sequence[Claim]) -> Arrows | None:
        weights: dict[Split, int] = {}
        for claim in claims:
            sign = 1 if claim.kind is Kind.INDEPENDENT else -1
            if weights.setdefault(self._trial.entry(claim.holder).split, sign) != sign:
                return None
        problem = Problem(self._problem.pool, weights)
        if not (proof := start_proof(problem, self._world)) or not self._budget.spend(600 + 3**problem.size / 8):
            raise UnsettledError
        while not proof.is_finished:
            found = proof.advance(1, 100_000)
            if found is not None and move(self._trial.candidate, found, self._budget):
                return found
            if found is None and not proof.is_finished and not self._budget.spend(1_000):
                raise UnsettledError
        return None

    def _extend(self, claims: Sequence[Claim], barred: Arrows) -> Arrows | None:
        candidate = self._trial.candidate
        here = candidate.arrows
        unmet = [claim for claim in claims if not self._trial.keeps(claim)]
        if not unmet:
            return here
        if any(claim.kind in BROKEN_BY_EDGES for claim in unmet):
            return None
        if len(here) > len(self._required) + _DEEPEST:
            raise UnsettledError
        named = union(map(self._trial.variables_of, claims))
        choices = [[a for a in self._helpful(claim, named) if a not in here and a not in barred] for claim in unmet]
        for arrow in min(choices, key=len):
            if arrow[::-1] not in here and move(candidate, here | {arrow}, self._budget):
                if (found := self._extend(claims, barred)) is not None:
                    return found
            barred |= {arrow}
        return None

    def _helpful(self, claim: Claim, named: int) -> list[Arrow]:
        """Edges of which a DAG must gain at least one to keep the claim, the likeliest first."""
        if claim.is_statement:
            left, _, right = self._trial.entry(claim.holder).split
            return self._touching(left, right, named)
        x, y = claim.variables[0], claim.variables[-1]
        if claim.kind is not Kind.LINKED:
            return self._touching(1 << claim.variables[1], 1 << x | 1 << y, named)

        habit = self._trial.habits[claim.holder]
        hidden = 0 if habit is Habit.DIRECT else self._problem.universe.everything & ~self._trial.scope_of(claim.holder)
        if habit is not Habit.STATISTICAL:
            options = self._toward(x, y, hidden) + self._toward(y, x, hidden)
            return sorted(options, key=lambda arrow: arrow not in ((x, y), (y, x)))
        if any(hidden >> tail & 1 and head in (x, y) for tail, head in self._trial.candidate.arrows):
            return self._touching(1 << x, 1 << y, named)
        # Any link but an edge comes into one end from a hidden parent.
        direct = [(a, b) for a, b in ((x, y), (y, x)) if self._may_follow[a] >> b & 1]
        return direct + [(parent, end) for end in (x, y) for parent in members(self._may_precede[end] & hidden)]

    def _toward(self, start: int, end: int, hidden: int) -> list[Arrow]:
        """Edges that take a chain of hidden variables further from `start`, and leave `end` within reach."""
        useful = fresh = 1 << end
        while fresh:
            fresh = union(self._may_precede[v] for v in members(fresh)) & hidden & ~useful
            useful |= fresh
        reached = self._spread(1 << start, [a for a in self._trial.candidate.arrows if hidden >> a[1] & 1])
        return [
            (tail, head) for tail in members(reached) for head in members(self._may_follow[tail] & useful & ~reached)
        ]

    def _touching(self, start: int, goal: int, named: int) -> list[Arrow]:
        """Edges at the part of the graph that holds `start`: no others can change what it is connected to."""
        arrows = self._trial.candidate.arrows
        both_ways = [*arrows, *((head, tail) for tail, head in arrows)]
        near, far = self._spread(start, both_ways), self._spread(goal, both_ways)
        useful = everything = self._problem.universe.everything
        if not self._problem.drawings and not self._problem.pool.constraints.variables:
            # Variables that nothing mentions are all alike, so one of them stands for the rest.
            spare = everything & ~named & ~bits_of(tail for tail, _ in both_ways)
            if spare := spare & (self._may_follow[first(start)]):
                useful = everything & ~spare | spare & -spare
        options = {(v, other) for v in members(near) for other in members(self._may_follow[v] & useful)}
        options |= {(other, v) for v in members(near) for other in members(self._may_precede[v] & useful)}
        self._budget.spend(min(len(options), self._budget.left))

        def promise(arrow: Arrow) -> tuple[object, ...]:
            ends = bits_of(arrow)
            return (
                not ends & far & ~near,
                not ends & ~near,
                not ends & goal,
                not ends & start,
                arrow not in self._answer,
                ends & ~named,
                arrow,
            )

        return sorted(options, key=promise)

    @staticmethod
    def _spread(reached: int, arrows: list[Arrow]) -> int:
        while fresh := bits_of(head for tail, head in arrows if reached >> tail & 1) & ~reached:
            reached |= fresh
        return reached
