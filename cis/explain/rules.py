"""Conflicts among statements that a rule shows at a glance, with no search over DAGs.

In every DAG, among the four triplets (i, j | L), (i, j | kL), (i, k | L) and (i, k | jL), one about
j and one about k give all four: this is contraction, composition and intersection. And by weak
transitivity, (i, j | L) with (i, j | kL) gives (i, k | L) or (j, k | L) (Pearl 1988).
"""

from collections.abc import Iterator
from functools import cached_property

from cis.bitsets import members
from cis.logic.implication import Answer, Premises
from cis.search.verdicts import Claim, Kind, Verdicts
from cis.statements import Split
from cis.work import Budget


class Rules:
    """The kept statements, ready to be set against an overruled one."""

    def __init__(self, verdicts: Verdicts, overruled: set[Claim]) -> None:
        self._verdicts, self._size = verdicts, verdicts.problem.size
        self._independent: dict[Split, Claim] = {}
        self._dependent: dict[Split, list[Claim]] = {}
        entries = verdicts.problem.pool.entries
        for number in sorted(range(len(entries)), key=lambda n: -entries[n].units):
            if (claim := verdicts.statement_claim(number)) not in overruled:
                if claim.kind is Kind.INDEPENDENT:
                    self._independent.setdefault(entries[number].split, claim)
                else:
                    self._dependent.setdefault(entries[number].split, [claim])

    def apply_once(self, claim: Claim) -> list[Claim] | None:
        """The smallest conflict of one step. An independence that it refutes then serves as a known dependence."""
        split = self._verdicts.entry(claim.holder).split
        if claim.kind is Kind.DEPENDENT and split in self._independent:
            return [self._independent[split]]
        if claim.kind is Kind.INDEPENDENT and split in self._dependent:
            return self._dependent[split]
        if not split.is_elementary:
            return None
        steps = self._refute(split) if claim.kind is Kind.INDEPENDENT else self._derive(split)
        found = min((list(dict.fromkeys(step)) for step in steps), key=len, default=None)
        if found is not None and claim.kind is Kind.INDEPENDENT:
            self._dependent[split] = found
        return found

    def derive(self, claim: Claim, budget: Budget) -> list[Claim] | None:
        """A conflict by the semigraphoid rules, in any number of steps."""
        premises, split = self._premises, self._verdicts.entry(claim.holder).split
        premises.budget = budget
        among, goals = self._kept, [(split, list[Claim]())]
        if claim.kind is Kind.INDEPENDENT:
            among |= 1 << self._number[split]
            budget.spend(min(len(self._dependent) / 5, budget.left))
            goals = [(goal, why) for goal, why in self._dependent.items() if split.splits(goal.left | goal.right)]
        for goal, why in goals:
            if (finding := premises.decide(goal, among)).answer is Answer.DERIVABLE:
                used = (premises.splits[index] for index in members(premises.narrow(goal, finding.used) & self._kept))
                return list(dict.fromkeys([*map(self._independent.__getitem__, used), *why]))
        return None

    def _squares(self, split: Split) -> Iterator[tuple[int, int, int, int]]:
        for k in (1 << v for v in range(self._size) if not (split.left | split.right) >> v & 1):
            yield split.left, split.right, k, split.key & ~k
            yield split.right, split.left, k, split.key & ~k

    def _refute(self, split: Split) -> Iterator[list[Claim]]:
        independent, dependent = self._independent, self._dependent
        for i, j, k, base in self._squares(split):
            twin, about_k = Split.of(i, split.key ^ k, j), (Split.of(i, base, k), Split.of(i, base | j, k))
            for held, other in (about_k, about_k[::-1]):
                if held in independent:
                    yield from ([independent[held], *dependent[d]] for d in (twin, other) if d in dependent)
            if twin in independent and about_k[0] in dependent and (beside := Split.of(j, base, k)) in dependent:
                yield [independent[twin], *dependent[about_k[0]], *dependent[beside]]

    def _derive(self, split: Split) -> Iterator[list[Claim]]:
        independent = self._independent
        for i, j, k, base in self._squares(split):
            twin, about_k = Split.of(i, split.key ^ k, j), (Split.of(i, base, k), Split.of(i, base | j, k))
            if twin in independent:
                yield from ([independent[twin], independent[held]] for held in about_k if held in independent)
            elif base == split.key and all(held in independent for held in about_k):
                if (beside := Split.of(j, base, k)) in self._dependent:
                    yield [*(independent[held] for held in about_k), *self._dependent[beside]]

    @cached_property
    def _premises(self) -> Premises:
        entries = self._verdicts.problem.pool.entries
        return Premises(self._size, sorted({e.split for e in entries if e.assertion.independent}), Budget())

    @cached_property
    def _number(self) -> dict[Split, int]:
        return {split: index for index, split in enumerate(self._premises.splits)}

    @cached_property
    def _kept(self) -> int:
        return sum(1 << self._number[split] for split in self._independent)
