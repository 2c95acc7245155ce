"""A set of independence statements, and the questions that can be put to it by name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from cis.bitsets import Universe, members
from cis.dag import Dag
from cis.logic.closure import EXACT_LIMIT
from cis.logic.construction import Construction, algorithm_2
from cis.logic.cover import Reduction, algorithm_1
from cis.logic.hierarchy import Layering, check_hierarchy
from cis.logic.implication import Answer, Premises
from cis.logic.perfect_map import PerfectMap, find_perfect_map
from cis.statements import Split, Statement
from cis.work import Budget

Group: TypeAlias = tuple[str, ...]

_NARROWING = 0.003  # of the work, for one statement


@dataclass(frozen=True)
class Implication:
    answer: Answer
    reason: str
    follows_from: tuple[Statement, ...] = ()


@dataclass(frozen=True)
class Hierarchy:
    """What Wong and Lin's checks find. Their "no" does not rule out a perfect map."""

    hierarchical: bool
    failed_condition: int | None
    reason: str
    of_cover: bool  # whether these findings are about the cover, and not the statements as given
    hypergraphs: dict[Group, list[Group]]
    combined: list[Group]  # the hyperedges that no context refines
    split_keys: list[Group]
    opposing_keys: list[Group]  # the split keys of an opposing triangle
    dag: Dag | None  # what Algorithm 2 builds

    @property
    def opposing_triangle(self) -> bool:
        return bool(self.opposing_keys)

    def to_dict(self) -> dict[str, Any]:
        def lists(groups: Iterable[Group]) -> list[list[str]]:
            return [list(group) for group in groups]

        return {
            "hierarchical": self.hierarchical,
            "opposing_triangle": self.opposing_triangle,
            "constructed": self.dag is not None,
            "checked": "cover" if self.of_cover else "statements",
            "failed_condition": self.failed_condition,
            "reason": self.reason,
            "hypergraphs": [lists(hyperedges) for hyperedges in self.hypergraphs.values()],
            "combined": lists(self.combined),
            "split_keys": lists(self.split_keys),
            "opposing_keys": lists(self.opposing_keys),
        }


class Theory:
    """Statements over a universe: the variables listed, and any others that the statements name.

    `work` bounds each of the cover, the perfect-map test and an implication, in units of roughly a
    microsecond; what it leaves open is reported as unknown.
    """

    def __init__(self, statements: Iterable[Statement], variables: Iterable[str] = (), work: float = 1e8) -> None:
        statements = list(statements)
        universe = Universe(sorted({*variables, *(name for s in statements for name in s.variables)}))
        self._adopt(universe, (statement.to_split(universe) for statement in statements), work)

    @classmethod
    def from_splits(cls, universe: Universe, splits: Iterable[Split], work: float) -> "Theory":
        theory = cls.__new__(cls)
        theory._adopt(universe, splits, work)
        return theory

    def _adopt(self, universe: Universe, splits: Iterable[Split], work: float) -> None:
        self.universe, self._work = universe, work
        self._premises = Premises(len(universe), sorted(set(splits), key=Split.rank), Budget(work))

    def __len__(self) -> int:
        return len(self._premises.splits)

    def implies(self, statement: Statement) -> Implication:
        goal = statement.to_split(self.universe)
        premises = self._refilled(self._premises)
        finding = premises.decide(goal)
        if finding.answer is Answer.UNKNOWN:
            finding = self.premises().decide(goal)
        return Implication(finding.answer, finding.reason, self._needed(premises, goal, finding.used))

    @property
    def separable(self) -> list[int]:
        return self._premises.separable

    def premises(self) -> Premises:
        """The statements as bits, with a fresh budget and all that the perfect-map test learns of them."""
        self.perfect_map  # noqa: B018
        return self._refilled(self._premises)

    @cached_property
    def perfect_map(self) -> PerfectMap:
        return find_perfect_map(self._refilled(self._premises), self.universe)

    @cached_property
    def cover(self) -> list[Statement]:
        """An equivalent set in which no statement is known to follow from the others."""
        return [Statement.from_split(split, self.universe) for split in self._reduction.splits]

    @property
    def undecided(self) -> int:
        """How many statements are in the cover only because their redundancy is unknown."""
        return self._reduction.undecided

    def follows_from(self, statement: Statement) -> tuple[Statement, ...]:
        """Members of the cover that derive one of the theory's own statements."""
        goal = statement.to_split(self.universe)
        finding = self._cover_premises.by_weakening(goal, self._cover_premises.all) or self._cover_premises.decide(goal)
        used = finding.used if finding.answer is Answer.DERIVABLE else self._cover_premises.all
        return self._needed(self._cover_premises, goal, used)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """The checks on the statements as given, and on the cover if that gets further."""
        splits = self._premises.splits
        layering, built = self._check(splits)
        if built.parents is None and (cover := self._reduction.splits) != splits:
            reduced = self._check(cover)
            if reduced[1].parents is not None or layering.failed_condition:
                splits, (layering, built) = cover, reduced

        keys = {split.key for split in splits}.union(*(graph.separators for graph in layering.hypergraphs.values()))
        index = Premises(len(self.universe), splits, Budget())
        named = self.universe.named
        parents = built.parents
        return Hierarchy(
            hierarchical=not layering.failed_condition,
            failed_condition=layering.failed_condition,
            reason=layering.reason,
            of_cover=splits is not self._premises.splits,
            hypergraphs={}
            if layering.failed_condition
            else {
                named(context): list(map(named, graph.hyperedges)) for context, graph in layering.hypergraphs.items()
            },
            combined=list(map(named, layering.unrefined)),
            split_keys=[named(key) for key in sorted(keys) if index.splitting(key)],
            opposing_keys=list(map(named, sorted(built.obstacles))) if len(built.obstacles) > 1 else [],
            dag=None if parents is None else Dag.from_parents(self.universe, [parents[v] for v in sorted(parents)]),
        )

    def _check(self, splits: Sequence[Split]) -> tuple[Layering, Construction]:
        layering = check_hierarchy(splits, len(self.universe))
        if layering.failed_condition:
            return layering, Construction(None)
        return layering, algorithm_2(layering.hypergraphs, self.universe.everything)

    @cached_property
    def _reduction(self) -> Reduction:
        return algorithm_1(self.premises())

    @cached_property
    def _cover_premises(self) -> Premises:
        premises = Premises(len(self.universe), self._reduction.splits, Budget(self._work))
        find_perfect_map(premises, self.universe)
        return premises

    def _refilled(self, premises: Premises) -> Premises:
        premises.budget.left = self._work
        return premises

    def _needed(self, premises: Premises, goal: Split, used: int) -> tuple[Statement, ...]:
        # Past the exact limit narrowing may find little for long, and the next statement needs its turn.
        kept_back = max(premises.budget.left - self._work * _NARROWING, 0) if premises.size > EXACT_LIMIT else 0
        premises.budget.left -= kept_back
        needed = premises.narrow(goal, used) if used else 0
        premises.budget.left += kept_back
        return tuple(Statement.from_split(premises.splits[index], self.universe) for index in members(needed))
