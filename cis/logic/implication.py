"""Whether premises derive a statement under the semigraphoid rules: yes, no or unknown.

The closure settles every question, but doubles with each variable. So cheaper arguments go first,
and past the closure's limit they are all that there is:

- proofs: one premise, weakened; a chain of contractions; the dependency basis; d-separation in a
  DAG whose ordered Markov statements are derivable (Verma and Pearl 1988);
- refutations: a distribution that satisfies every premise and not the conclusion.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cis.bitsets import first, from_matrix, is_subset, members, to_matrix, transpose, union
from cis.compiled import Ints
from cis.dag import Dag
from cis.logic.closure import EXACT_LIMIT, Closure, closure_work
from cis.statements import Split
from cis.work import Budget

_SMALL = 9  # variables; up to here a closure is quicker than looking for a cheaper argument
_NEARBY = 12  # variables in the partial closure that is tried past the exact limit


class Answer(StrEnum):
    DERIVABLE = "derivable"
    NOT_DERIVABLE = "not derivable"
    UNKNOWN = "unknown"


class Finding(NamedTuple):
    answer: Answer
    reason: str
    used: int = 0  # for a derivation, the premises that suffice for it, as bits


class MarkovBasis(NamedTuple):
    """A DAG that implies only derivable statements, and for each variable the premises behind its parents."""

    dag: Dag
    used: Sequence[int]
    is_perfect: bool


class Premises:
    """Statements indexed for questions about any subset of them. A subset is a set of bits, one a premise."""

    def __init__(self, size: int, splits: Sequence[Split], budget: Budget) -> None:
        self.size, self.splits, self.budget = size, splits, budget
        self.all = (1 << len(splits)) - 1
        self.basis: MarkovBasis | None = None
        self._closures: dict[int, Closure] = {}

    def decide(self, goal: Split, among: int | None = None) -> Finding:
        among = self.all if among is None else among
        if self.size <= _SMALL:
            return self._by_closure(goal, among, (1 << self.size) - 1) or _OUT_OF_WORK
        if not self.budget.spend(30 + self.size * (1 + len(self.splits) / 5000)):
            return _OUT_OF_WORK
        for argument in (self.by_weakening, self._by_dag, self._by_example, self._by_contraction, self._by_basis):
            if finding := argument(goal, among):
                return finding
        # A variable in no key can be summed out of the premises without losing a derivation.
        relevant = goal.context | union(1 << v for v, keys in enumerate(self.in_key) if keys & among)
        # Reducing asks about one subset after another, and only the exact range is promised for those.
        if relevant.bit_count() <= (EXACT_LIMIT if among == self.all or self.size <= EXACT_LIMIT else _NEARBY):
            return self._by_closure(goal, among, relevant) or _OUT_OF_WORK
        finding = self._by_closure(goal, among, self._near(goal, among))
        return finding if finding and finding.answer is Answer.DERIVABLE else _TOO_LARGE

    def derives(self, goal: Split, among: int | None = None) -> bool:
        return self.decide(goal, among).answer is Answer.DERIVABLE

    def narrow(self, goal: Split, used: int) -> int:
        """Drop from a derivation's premises each one that it can be shown not to need."""
        if finding := self.by_weakening(goal, used):
            return finding.used
        chunks = [list(members(used))]
        while chunks:
            chunk = chunks.pop()
            rest = used & ~union(1 << premise for premise in chunk)
            if rest and (finding := self.decide(goal, rest)).answer is Answer.DERIVABLE:
                used = finding.used
            elif len(chunk) > 1:
                chunks += [chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]]
        return used

    def closure(self, among: int | None = None) -> Closure | None:
        """The closure over all the variables, if it is within the limit and the budget."""
        among = self.all if among is None else among
        if among not in self._closures:
            if self.size > EXACT_LIMIT or not self.budget.spend(closure_work(self.size) + len(self.splits) / 20):
                return None
            self._closures = {key: kept for key, kept in self._closures.items() if key == self.all}
            self._closures[among] = Closure(self.size, self._rows[to_matrix([among], len(self.splits))[0]])
        return self._closures[among]

    @cached_property
    def in_left(self) -> list[int]:
        return transpose((split.left for split in self.splits), self.size)

    @cached_property
    def in_key(self) -> list[int]:
        return transpose((split.key for split in self.splits), self.size)

    @cached_property
    def in_right(self) -> list[int]:
        return transpose((split.right for split in self.splits), self.size)

    @cached_property
    def separable(self) -> list[int]:
        """For each variable, those that some premise splits from it. No rule ever adds to these."""
        lefts = to_matrix((split.left for split in self.splits), self.size).astype(np.float32)
        rights = to_matrix((split.right for split in self.splits), self.size).astype(np.float32)
        apart = lefts.T @ rights > 0
        return from_matrix(apart | apart.T)

    def splitting(self, variables: int) -> int:
        chosen = list(members(variables))
        return union(self.in_left[v] for v in chosen) & union(self.in_right[v] for v in chosen)

    def keyed_within(self, variables: int) -> int:
        return self.all & ~union(self.in_key[v] for v in members((1 << self.size) - 1 & ~variables))

    def covering(self, variables: int) -> int:
        """The premises whose context holds all these variables."""
        found = self.all
        for v in members(variables):
            found &= self.in_left[v] | self.in_key[v] | self.in_right[v]
            if not found:
                break
        return found

    def by_weakening(self, goal: Split, among: int) -> Finding | None:
        for index, (one, key, other) in self._across(first(goal.left), first(goal.right), among):
            sides_fit = is_subset(goal.left, one) and is_subset(goal.right, other)
            if sides_fit and is_subset(key, goal.key) and is_subset(goal.key, one | key | other):
                return Finding(Answer.DERIVABLE, "it is a weaker form of one statement", 1 << index)
        return None

    def _across(self, i: int, j: int, among: int) -> Iterator[tuple[int, tuple[int, int, int]]]:
        """The premises that split i from j, each turned so that i is on its left."""
        for index in members(self.in_left[i] & self.in_right[j] & among):
            yield index, self.splits[index]
        for index in members(self.in_right[i] & self.in_left[j] & among):
            yield index, self.splits[index][::-1]

    def _by_dag(self, goal: Split, among: int) -> Finding | None:
        if self.basis is None:
            return None
        dag = self.basis.dag
        if not dag.satisfies([goal])[0]:
            reason = "a DAG satisfies every statement, but not this one"
            return Finding(Answer.NOT_DERIVABLE, reason) if self.basis.is_perfect else None
        involved = goal.context | union(dag.ancestor_bits[v] for v in members(goal.context))
        used = union(self.basis.used[v] for v in members(involved))
        reason = "it is a d-separation in a DAG whose Markov statements are derivable"
        return Finding(Answer.DERIVABLE, reason, used) if is_subset(used, among) else None

    def _by_example(self, goal: Split, among: int) -> Finding | None:
        """Look for a set T of fair coins, with all others constant, that breaks the goal alone.

        If the coins are copies of one another, a statement fails when it splits T and has no coin
        in its key. If they are tied by parity, it fails when it splits T and covers it.
        """
        for i, j in self._grid_corners(goal):
            pair = 1 << i | 1 << j
            if not self.splitting(pair) & among:
                return Finding(Answer.NOT_DERIVABLE, "it separates two variables that no statement separates")
            everything = (1 << self.size) - 1
            for are_copies, coins in ((False, goal.context), (True, everything & ~goal.key)):
                while self.budget.spend(self.size):
                    exposed = self.keyed_within(everything & ~coins) if are_copies else self.covering(coins)
                    failing = exposed & self.splitting(coins) & among
                    if not failing:
                        return Finding(
                            Answer.NOT_DERIVABLE, "a distribution satisfies every statement, but not this one"
                        )
                    left, _, right = self.splits[first(failing)]
                    spare = [side for side in (left, right) if not side & pair]
                    if not spare:
                        break
                    coins &= ~min(spare, key=lambda side: (side & coins).bit_count())
        return None

    def _grid_corners(self, goal: Split) -> list[tuple[int, int]]:
        """The two pairs across the goal that the fewest premises split."""
        pairs = [(i, j) for i in members(goal.left) for j in members(goal.right)]
        if not self.budget.spend(len(pairs)):
            return pairs[:1]
        left, right = self.in_left, self.in_right
        return sorted(pairs, key=lambda p: (left[p[0]] & right[p[1]] | right[p[0]] & left[p[1]]).bit_count())[:2]

    def _by_contraction(self, goal: Split, among: int) -> Finding | None:
        """Take one side a variable at a time, and gather the other side from premise after premise."""
        among &= self.keyed_within(goal.context)
        for near, far in ((goal.left, goal.right), (goal.right, goal.left)):
            key, used = goal.key, 0
            for v in members(near):
                steps = self._gather(v, key, far, among)
                if steps is None:
                    break
                key, used = key | 1 << v, used | steps
            else:
                return Finding(Answer.DERIVABLE, "it follows by contraction", used)
        return None

    def _gather(self, v: int, key: int, wanted: int, among: int) -> int | None:
        used, about = 0, list(members((self.in_left[v] | self.in_right[v]) & among))
        while wanted and self.budget.spend(len(about)):
            before = wanted
            for index in about:
                split = self.splits[index]
                gained = wanted & (split.right if split.left >> v & 1 else split.left)
                if gained and is_subset(split.key, key) and is_subset(key, split.context):
                    key, wanted, used = key | gained, wanted ^ gained, used | 1 << index
            if wanted == before:
                break
        return None if wanted else used

    def _by_basis(self, goal: Split, among: int) -> Finding | None:
        used = among & self.covering(goal.context) & self.keyed_within(goal.context)
        if not self.budget.spend(used.bit_count() * goal.context.bit_count()):
            return None
        blocks = dependency_basis(goal.left | goal.right, [self.splits[index] for index in members(used)])
        if any(goal.splits(block) for block in blocks):
            return None
        return Finding(Answer.DERIVABLE, "it follows from the dependency basis of its key", used)

    def _near(self, goal: Split, among: int) -> int:
        """The goal's variables, and the keys of as many premises that split it as fit."""
        variables = goal.context
        for index in members(self.splitting(goal.left | goal.right) & among):
            if (variables | self.splits[index].key).bit_count() <= _NEARBY:
                variables |= self.splits[index].key
        return variables

    def _by_closure(self, goal: Split, among: int, variables: int) -> Finding | None:
        size = variables.bit_count()
        if size == self.size or among in self._closures:
            closure = self.closure(among)
        elif size <= EXACT_LIMIT:
            among &= self.keyed_within(variables) & self.splitting(variables)
            if not self.budget.spend(closure_work(size) + 3 * among.bit_count()):
                return None
            parts = [part for index in members(among) for part in self.splits[index]]
            renumbered = to_matrix([*goal, *parts], self.size)[:, list(members(variables))] @ (1 << np.arange(size))
            goal, closure = Split(*renumbered[:3].tolist()), Closure(size, renumbered[3:])
        else:
            return None
        if closure is None:
            return None
        if goal in closure:
            return Finding(Answer.DERIVABLE, "it is in the semigraphoid closure", among)
        return Finding(Answer.NOT_DERIVABLE, "it is not in the semigraphoid closure")

    @cached_property
    def _rows(self) -> Ints:
        return np.array(self.splits, np.int64).reshape(-1, 3)


def dependency_basis(rest: int, splits: Sequence[Split]) -> list[int]:
    """The finest blocks of `rest` that are independent given the context's other variables.

    Every statement must cover the whole context (Beeri 1980).
    """
    blocks, finished = [rest], []
    while blocks:
        block = blocks.pop()
        cut = next((split for split in splits if not split.key & block and split.splits(block)), None)
        if cut is None:
            finished.append(block)
        else:
            blocks += [block & cut.left, block & cut.right]
    return finished


_OUT_OF_WORK = Finding(Answer.UNKNOWN, "the work allowed ran out")
_TOO_LARGE = Finding(
    Answer.UNKNOWN, f"no proof or counterexample was found, and the exact test stops at {EXACT_LIMIT} variables"
)
