"""For each overruled claim, a few kept claims that no competing DAG satisfies together with it.

The set is grown from counterexamples: take a DAG that keeps the claim and the set so far, make it as
like the answer as it can be, and add a kept claim that it breaks. When no such DAG is left, each
member is tried for removal. Drawings keep the habits that the answer gave them.
"""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from cis.bitsets import bits_of, union
from cis.explain.rules import Rules
from cis.explain.witness import BROKEN_BY_EDGES, UnsettledError, WitnessSearch, move
from cis.pool import World
from cis.search.candidate import Arrows, Candidate
from cis.search.verdicts import Breaches, Claim, Kind, Verdicts
from cis.work import Budget, Watch

_WORK, _WORK_PER_CLAIM = 500_000, 60_000  # at the default effort
_PATIENCE = 3  # claims in a row that the search may fail on, before it leaves the others alone
_MOST_SUSPECTS = 3


class Standing(StrEnum):
    MINIMAL = "minimal"  # a proved conflict that needs every member
    PROVED = "proved"  # a proved conflict, perhaps with members to spare
    SUSPECTED = "suspected"  # the nearest opposing claims; nothing is proved
    NONE = "none"  # some DAG keeps this claim and every kept one, so it lost to charges or to the search's limits


class Conflict(NamedTuple):
    standing: Standing
    members: Sequence[Claim]


def find_conflicts(
    answer: Verdicts, overruled: Sequence[Claim], world: World, effort: float, watch: Watch
) -> dict[Claim, Conflict]:
    """Claims are taken in the order given, so those that matter most should come first."""
    return _Explainer(answer, overruled, world).explain(effort, watch) if overruled else {}


class _Explainer:
    def __init__(self, answer: Verdicts, overruled: Sequence[Claim], world: World) -> None:
        self._answer, self._overruled, self._world = answer, overruled, world
        self._lost = set(overruled)
        self._rules = Rules(answer, self._lost)

    def explain(self, effort: float, watch: Watch) -> dict[Claim, Conflict]:
        conflicts = self._by_rules()
        problem = self._answer.problem
        # A long list of tests has many small losses, and they must not cost more than the answer did.
        left = effort * _WORK / max(1, len(problem.pool.entries) / 40 if problem.size > 6 else 1)
        failures = 0
        for place, claim in enumerate(self._overruled):
            if left <= 0 or failures >= _PATIENCE * effort or watch.is_late():
                break
            if claim not in conflicts or conflicts[claim].standing is not Standing.MINIMAL:
                budget = Budget(allowed := min(left, effort * _WORK_PER_CLAIM))
                if found := self._by_search(claim, conflicts.get(claim), budget):
                    conflicts[claim] = found
                left -= allowed - budget.left
                failures = 0 if found else failures + 1
                watch.tell(f"Explaining: claim {place + 1:,} of {len(self._overruled):,}")
        return {c: conflicts.get(c) or Conflict(Standing.SUSPECTED, self._opponents(c)) for c in self._overruled}

    def _by_rules(self) -> dict[Claim, Conflict]:
        problem = self._answer.problem
        is_free = self._world is World.OPEN and not problem.drawings and not problem.pool.constraints.variables
        conflicts: dict[Claim, Conflict] = {}
        waiting = [claim for claim in self._overruled if claim.is_statement]
        while waiting:
            for claim in waiting:
                if (members := self._rules.apply_once(claim)) is not None:
                    # With nothing else to keep, some DAG satisfies any two claims about different triplets.
                    is_minimal = is_free and len(members) <= 2
                    conflicts[claim] = Conflict(Standing.MINIMAL if is_minimal else Standing.PROVED, members)
            still = [claim for claim in waiting if claim not in conflicts]
            waiting = still if len(still) < len(waiting) < 2_000 else []
        return conflicts

    def _by_search(self, claim: Claim, known: Conflict | None, budget: Budget) -> Conflict | None:
        members = known.members if known else None
        if members is None and claim.is_statement and self._answer.problem.size > 6:
            share = Budget(budget.left / 4)
            members = self._rules.derive(claim, share)
            budget.left = budget.left * 3 / 4 + share.left
        try:
            members = self._grow(claim, budget) if members is None else members
        except UnsettledError:
            return None
        if members is None:
            return Conflict(Standing.NONE, [])

        standing = Standing.MINIMAL
        for member in list(members):
            rest = [other for other in members if other != member]
            try:
                if self._witnesses.find([claim, *rest], budget) is None:
                    members = rest
            except UnsettledError:
                standing = Standing.PROVED
        return Conflict(standing, members)

    def _grow(self, claim: Claim, budget: Budget) -> list[Claim] | None:
        members: list[Claim] = []
        while (witness := self._witnesses.find([claim, *members], budget)) is not None:
            self._fill_in(witness, [claim, *members], budget)
            broken = list(self._nearby.listed(self._nearby.breaches().since(self._breaches)))
            broken = broken or [triple for triple in self._nearby.broken_triples() if triple not in self._lost]
            if not broken:
                return None
            if not budget.spend(200 + 10 * len(broken)):
                raise UnsettledError
            members.append(min(broken, key=lambda other: self._remoteness(other, [claim, *members], witness)))
        return members

    def _fill_in(self, witness: Arrows, claims: list[Claim], budget: Budget) -> None:
        """Leave `_nearby` at the witness, with every edge of the answer that the claims allow."""
        candidate, named = self._nearby.candidate, self._named(claims)
        move(candidate, witness, budget)
        missing = sorted(arrow for arrow in self._answer.candidate.arrows - witness if arrow[::-1] not in witness)
        chunks = [[a for a in missing if bits_of(a) & named], [a for a in missing if not bits_of(a) & named]]
        here = witness
        while chunks:
            chunk = chunks.pop()
            if move(candidate, here | set(chunk), budget) and all(map(self._nearby.keeps, claims)):
                here = candidate.arrows
            elif len(chunk) > 1:
                chunks += [chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]]
        move(candidate, here, budget)

    def _named(self, claims: list[Claim]) -> int:
        return union(map(self._answer.variables_of, claims))

    def _remoteness(self, claim: Claim, chosen: list[Claim], witness: Arrows) -> tuple[object, ...]:
        """Prefer a claim about the same variables, and then one that rules out the witness for good."""
        variables = self._answer.variables_of(claim)
        strangers = variables & ~self._named(chosen) & ~bits_of(v for arrow in witness for v in arrow)
        citation = self._answer.cite(claim)
        scope = 0 if claim.is_statement else len(self._answer.problem.drawings[claim.holder].scope)
        return (
            strangers.bit_count(),
            claim.kind not in BROKEN_BY_EDGES,
            -citation.units,
            -scope,
            citation.text,
            citation.source.agent,
        )

    def _opponents(self, claim: Claim) -> list[Claim]:
        """The kept claims that say the opposite about the same pair."""
        answer = self._answer
        if claim.is_statement or len(claim.variables) > 2:
            return []
        (x, y), found = claim.variables, []
        for view in answer.who_saw(x, y):
            other = answer.pair_claim(view, x, y)
            if claim.kind is Kind.ARROW:
                other = Claim(Kind.ARROW, view, (y, x)) if answer.drew(view, y, x) else claim
            if other not in self._lost and (other.kind != claim.kind or other.kind is Kind.ARROW):
                found += [other] if answer.makes_pair_claim(view, x, y) else []
        return found[:_MOST_SUSPECTS]

    @cached_property
    def _witnesses(self) -> WitnessSearch:
        return WitnessSearch(self._answer, self._world)

    @cached_property
    def _nearby(self) -> Verdicts:
        return Verdicts(Candidate(self._answer.problem), self._answer.habits)

    @cached_property
    def _breaches(self) -> Breaches:
        return self._answer.breaches()
