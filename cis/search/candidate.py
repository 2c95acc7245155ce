"""A `Tally` as ordinary code sees it: a DAG that can be moved and asked for its score."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cis.bitsets import from_matrix, words_for
from cis.compiled import Indices
from cis.dag import Dag, Edge
from cis.search.layout import HABITS, LINK_PRICE, LINKED, UNOPPOSED, Balls, Ledger, Scratch
from cis.search.ledger import ROWS_PER_SEAT
from cis.search.links import CENTRES, SHORTFALL
from cis.search.problem import Problem
from cis.search.tally import NEVER, STEPS, TEST_COST, Claims, Score, Tally, change
from cis.separation import graph_array
from cis.sources import Habit

Arrow: TypeAlias = tuple[int, int]
Arrows: TypeAlias = frozenset[Arrow]


def arrows_in(graph: Indices) -> Arrows:
    """The edges of a graph array."""
    spans = graph[: graph[0]].reshape(-1, 4)[:, :2].tolist()
    return frozenset((tail, head) for head, (begin, end) in enumerate(spans) for tail in graph[begin:end].tolist())


def marked_arrows(matrix: NDArray[np.bool_]) -> Arrows:
    return frozenset(zip(*np.argwhere(matrix).T.tolist(), strict=True))


def empty_graph(room: NDArray[np.bool_]) -> Indices:
    """A graph array with no edges, and room for those marked."""
    graph = graph_array(from_matrix(room.T))
    graph[1 : 4 * len(room) : 2] = graph[: 4 * len(room) : 2]
    return graph


class Candidate:
    """It starts as the required arrows alone."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.claims = Claims(problem.edges, problem.views, problem.tests)
        self.tally = _empty_tally(problem)
        self.arrows: Arrows = frozenset()
        self.score: Score = (NEVER, 0, 0)
        self.move_to(marked_arrows(problem.required))

    @property
    def steps(self) -> int:
        """The work done so far."""
        return int(self.tally.sums[0, STEPS])

    def score_with(self, toggles: Iterable[Arrow], keep: bool = False, hopeless: int = NEVER) -> Score:
        """The score if these edges were toggled. Its cost is NEVER if that breaks the DAG or its tiers."""
        return change(self.claims, self.tally, np.array(sorted(toggles), np.int32).reshape(-1, 2), hopeless, keep)

    def move_to(self, arrows: Arrows) -> bool:
        score = self.score_with(self.arrows ^ arrows, keep=True)
        if score[0] < NEVER:
            self.arrows, self.score = arrows, score
        return score[0] < NEVER

    def improve_with(self, toggles: Arrows, hopeless: int = NEVER) -> bool:
        return self.score_with(toggles, hopeless=hopeless) < self.score and self.move_to(self.arrows ^ toggles)

    def catch_up(self) -> None:
        """Read the edges and the score again, after a kernel has moved the tally."""
        self.arrows, self.score = arrows_in(self.tally.graph), self.score_with(())

    def polish(self) -> None:
        """Take every single change that lowers the score; in a large problem, only those that may settle a tie."""
        problem = self.problem
        is_small = problem.open_pairs < 1_000
        wanted = marked_arrows(problem.allowed & (is_small | problem.presumed | (problem.edges.flags & UNOPPOSED > 0)))
        stop, before = self.steps + 300_000_000, None
        while before != self.score:
            before = self.score
            for arrow in sorted(self.arrows) + sorted(wanted - self.arrows):
                if self.steps < stop:
                    any(map(self.improve_with, self.changes_at(arrow)))

    def changes_at(self, arrow: Arrow) -> list[Arrows]:
        """The toggles that add an allowed arrow, or that remove or reverse it if it is there."""
        problem, back = self.problem, arrow[::-1]
        if problem.required[arrow] or back in self.arrows:
            return []
        can_reverse = arrow in self.arrows and problem.allowed[back]
        return [frozenset([arrow]), frozenset([arrow, back])] if can_reverse else [frozenset([arrow])]

    def habits(self) -> list[Habit]:
        """The habit of each of the problem's drawings."""
        self.score_with(())
        return [HABITS[habit] for habit in self.tally.habits[: len(self.problem.drawings)]]

    def to_dag(self, arrows: Arrows | None = None) -> Dag:
        parents = [0] * self.problem.size
        for tail, head in self.arrows if arrows is None else arrows:
            parents[head] |= 1 << tail
        return Dag.from_parents(self.problem.universe, parents)

    def numbered(self, edges: Iterable[Edge]) -> Arrows:
        """Those of the edges that lie within the problem."""
        index = self.problem.universe.index
        return frozenset((index[tail], index[head]) for tail, head in edges if tail in index and head in index)


def make_balls(problem: Problem) -> Balls:
    return Balls(problem.tests.lanes.copy(), np.zeros(problem.size, np.uint8), np.arange(problem.size, dtype=np.int32))


def _empty_tally(problem: Problem) -> Tally:
    size, views, tests = problem.size, problem.views, problem.tests
    width, count = words_for(size), len(views.terms)
    rows = np.zeros((2 * size + ROWS_PER_SEAT * len(views.drawn), width + 1), np.int64)
    ledger = Ledger(rows, rows.copy(), np.zeros(len(rows) + 1, np.int32), np.zeros(len(rows), np.uint8))

    sums = np.zeros((2, 4), np.int64)
    sums[:, TEST_COST] = -tests.weight[tests.weight < 0].sum()
    bills = np.zeros((2, count, 3, 2), np.int64)
    ends = np.bitwise_count(views.drawn[:, LINKED].view(np.uint64)).sum(axis=1, dtype=np.int64)
    links = np.where(views.seat >= 0, ends[views.seat], 0).sum(axis=0) // 2
    bills[..., SHORTFALL] = (links * views.terms[:, LINK_PRICE])[:, None]

    scratch = Scratch(
        marks=np.zeros((3, 2 * size), np.int64),
        lists=np.zeros((5, 2 * size + 1), np.int32),
        sets=np.zeros((CENTRES + count, width), np.int64),
    )
    connected = np.zeros((2, *tests.claimed.shape), np.int64)
    return Tally(
        empty_graph(problem.allowed),
        ledger,
        sums,
        bills,
        connected,
        np.zeros(count + 1, np.int32),
        scratch,
        make_balls(problem),
    )
