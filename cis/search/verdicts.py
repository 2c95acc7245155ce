"""Single claims, and which of them a candidate DAG breaks, read from its tally."""

from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cis import prices
from cis.bitsets import bits_of, members, pack, set_bits
from cis.compiled import Ints
from cis.pool import Entry
from cis.search.candidate import Candidate
from cis.search.layout import CONFOUNDED, HABITS, INTO, LINKED
from cis.search.ledger import ROWS_PER_SEAT, STAND_INS
from cis.search.tally import KEPT
from cis.sources import Habit, Line, Source
from cis.statements import quoted


class Kind(StrEnum):
    INDEPENDENT = "independent"
    DEPENDENT = "dependent"
    LINKED = "linked"
    UNLINKED = "unlinked"
    ARROW = "arrow"
    COLLIDER = "collider"
    NON_COLLIDER = "non-collider"


class Claim(NamedTuple):
    """`holder` numbers the pool's entries for a statement, and the problem's drawings for the rest.

    `variables` is empty, a pair (tail first, if drawn), or a triple with its middle in the middle.
    """

    kind: Kind
    holder: int
    variables: tuple[int, ...] = ()

    @property
    def is_statement(self) -> bool:
        return not self.variables


class Citation(NamedTuple):
    """A claim as people read it."""

    source: Source
    line: Line
    kind: Kind
    text: str
    units: int


class Breaches(NamedTuple):
    """Broken claims in bulk: bits for each seat's pairs and each variable's arrows, and a flag for each entry."""

    pairs: Ints
    arrows: Ints
    entries: Ints

    def since(self, before: "Breaches") -> "Breaches":
        return Breaches._make(now & ~then for now, then in zip(self, before, strict=True))


class Verdicts:
    """Reads a candidate for the whole pool as it moves, with each drawing held to one habit."""

    def __init__(self, candidate: Candidate, habits: list[Habit]) -> None:
        self.candidate, self.habits = candidate, habits
        self.problem = problem = candidate.problem
        self._rows, self._size = candidate.tally.ledger.rows, problem.size
        scopes = [view.scope for view in problem.drawings]
        self._seat_variable = np.concatenate([*scopes, np.zeros(0, np.int64)])
        self._seat_view = np.repeat(np.arange(len(scopes)), list(map(len, scopes))).astype(np.int64)
        self._seat_habit = np.array([HABITS.index(habit) for habit in habits], np.int64)[self._seat_view]
        self._seat_row = 2 * self._size + ROWS_PER_SEAT * np.arange(len(self._seat_view))

    def broken(self) -> list[Claim]:
        return [*self.listed(self.breaches()), *self.broken_triples()]

    def breaches(self, habit: Habit | None = None) -> Breaches:
        """With `habit`, as if every drawing had that one."""
        habits = self._seat_habit if habit is None else np.full_like(self._seat_habit, HABITS.index(habit))
        drawn = self.problem.views.drawn[: len(habits)]
        links = self._rows[self._seat_row + habits, :-1]
        pairs = links ^ drawn[:, LINKED]
        statistical = np.flatnonzero(habits == HABITS.index(Habit.STATISTICAL))
        excused = self._rows[self._seat_row + STAND_INS, :-1] & ~links | drawn[:, CONFOUNDED]
        pairs[statistical] &= ~excused[statistical]
        # A pair shows from both its seats. Keep the head's, which knows its stand-ins, or else the higher one's.
        pairs &= self._owned
        row, word, bit, is_independent = self._entry_places
        is_connected = self.candidate.tally.connected[KEPT][row, word] >> bit & 1
        return Breaches(pairs, self._rows[: self._size, :-1] & self._heads, 1 - (is_connected ^ is_independent))

    def listed(self, breaches: Breaches) -> Iterator[Claim]:
        for entry in np.flatnonzero(breaches.entries).tolist():
            yield self.statement_claim(entry)
        seats, others = set_bits(breaches.pairs)
        for view, y, x in zip(
            self._seat_view[seats].tolist(), self._seat_variable[seats].tolist(), others.tolist(), strict=True
        ):
            yield self.pair_claim(view, x, y)
        for tail, head in zip(*(side.tolist() for side in set_bits(breaches.arrows)), strict=True):
            yield from (
                Claim(Kind.ARROW, view, (tail, head))
                for view in self.who_saw(tail, head)
                if self.drew(view, tail, head)
            )

    def broken_triples(self) -> Iterator[Claim]:
        for seat in np.flatnonzero(self._rows[self._seat_row + self._seat_habit, -1]).tolist():
            view, middle = int(self._seat_view[seat]), int(self._seat_variable[seat])
            ends = self._bits(self.problem.views.drawn[seat, LINKED]) & self.links(view, middle)
            into, below = self.drawn_parents(view, middle), self._bits(self._rows[self._size + middle, :-1])
            for x in members(ends):
                partners = ends & -(2 << x) & ~self.links(view, x) & ~self._drawn_links(view, x)
                drawn_colliders = into if into >> x & 1 else 0
                for y in members(partners & (drawn_colliders ^ (0 if below >> x & 1 else ~below))):
                    yield Claim(Kind.COLLIDER if drawn_colliders >> y & 1 else Kind.NON_COLLIDER, view, (x, middle, y))

    def keeps(self, claim: Claim) -> bool:
        kind, holder, variables = claim
        if claim.is_statement:
            row, word, bit, is_independent = self._entry_places[:, holder].tolist()
            return bool(int(self.candidate.tally.connected[KEPT, row, word]) >> bit & 1 != is_independent)
        x, y = variables[0], variables[-1]
        if kind is Kind.ARROW:
            return not self.is_ancestor(y, x)
        is_linked = bool(self.links(holder, x) >> y & 1)
        if kind is Kind.UNLINKED:
            return not is_linked
        if kind is Kind.LINKED:
            return is_linked or self.stands_in(holder, x, y)
        middle = variables[1]
        is_unshielded = not is_linked and self.links(holder, middle) >> x & self.links(holder, middle) >> y & 1
        is_collider = not (self.is_ancestor(middle, x) or self.is_ancestor(middle, y))
        return not is_unshielded or is_collider == (kind is Kind.COLLIDER)

    def statement_claim(self, entry: int) -> Claim:
        return Claim(Kind.INDEPENDENT if self.entry(entry).assertion.independent else Kind.DEPENDENT, entry)

    def pair_claim(self, view: int, x: int, y: int) -> Claim:
        x, y = min(x, y), max(x, y)
        if self.drew(view, x, y):
            return Claim(Kind.LINKED, view, (x, y))
        if self.drew(view, y, x):
            return Claim(Kind.LINKED, view, (y, x))
        names = self.problem.universe.names
        is_linked = self.problem.drawings[view].drawing.is_undirected(names[x], names[y])
        return Claim(Kind.LINKED if is_linked else Kind.UNLINKED, view, (x, y))

    def makes_pair_claim(self, view: int, x: int, y: int) -> bool:
        """A statistical source that drew only x <-> y is content whether or not the DAG links them."""
        drawn = self.problem.views.drawn[self.problem.views.seat[x, view], CONFOUNDED]
        return self.habits[view] is not Habit.STATISTICAL or not self._bits(drawn) >> y & 1

    def variables_of(self, claim: Claim) -> int:
        return self.entry(claim.holder).split.context if claim.is_statement else bits_of(claim.variables)

    def scope_of(self, view: int) -> int:
        return self._bits(self.problem.views.scope[view])

    def drawn_parents(self, view: int, v: int) -> int:
        return self._bits(self.problem.views.drawn[self.problem.views.seat[v, view], INTO])

    def who_saw(self, x: int, y: int) -> list[int]:
        seats = self.problem.views.seat[:, : len(self.habits)]
        return [
            view
            for view, (one, other) in enumerate(zip(seats[x].tolist(), seats[y].tolist(), strict=True))
            if one >= 0 <= other
        ]

    def drew(self, view: int, tail: int, head: int) -> bool:
        names = self.problem.universe.names
        return (names[tail], names[head]) in self.problem.drawings[view].drawing.arrows

    def is_ancestor(self, x: int, y: int) -> bool:
        return bool(int(self._rows[y, x >> 6]) >> (x & 63) & 1)

    def stands_in(self, view: int, tail: int, head: int) -> bool:
        row = self._seat_row[self.problem.views.seat[head, view]] + STAND_INS
        return self.habits[view] is Habit.STATISTICAL and bool(self._bits(self._rows[row, :-1]) >> tail & 1)

    def entry(self, number: int) -> Entry:
        return self.problem.pool.entries[number]

    def cite(self, claim: Claim) -> Citation:
        kind, holder, variables = claim
        if claim.is_statement:
            entry = self.entry(holder)
            return Citation(entry.source, entry.assertion.line, kind, str(entry.assertion), entry.units)
        view = self.problem.drawings[holder]
        drawing, names = view.drawing, [self.problem.universe.names[v] for v in variables]
        if kind is Kind.UNLINKED:
            line = max(drawing.variables[name] or 0 for name in names) or None
            text = "no link between {} and {}".format(*map(quoted, names))
            return Citation(view.source, line, kind, text, view.silence_price(self.problem.pool.silence))

        def drawn(a: str, b: str) -> tuple[str, Line]:
            """A pair that is drawn both ways counts as pointing away from the middle of a triple."""
            ways = [("->", (a, b)), ("<-", (b, a))]
            for mark, arrow in reversed(ways) if len(names) == 3 and b == names[1] else ways:
                if arrow in drawing.arrows:
                    return mark, drawing.arrows[arrow]
            return "--", drawing.undirected[min(a, b), max(a, b)]

        marks, lines = zip(*(drawn(a, b) for a, b in pairwise(names)), strict=True)
        text = quoted(names[0]) + "".join(
            f" {mark} {quoted(name)}" for mark, name in zip(marks, names[1:], strict=True)
        )
        share = {Kind.LINKED: prices.PAIR, Kind.ARROW: prices.ARROW}.get(kind, prices.TRIPLE)
        return Citation(view.source, lines[0], kind, text, view.price(share))

    def links(self, view: int, v: int) -> int:
        seat = self.problem.views.seat[v, view]
        return self._bits(self._rows[self._seat_row[seat] + self._seat_habit[seat], :-1])

    def _drawn_links(self, view: int, v: int) -> int:
        return self._bits(self.problem.views.drawn[self.problem.views.seat[v, view], LINKED])

    @staticmethod
    def _bits(words: Ints) -> int:
        return int.from_bytes(words.tobytes(), "little")

    @cached_property
    def _owned(self) -> Ints:
        blocks = [np.zeros((0, self._rows.shape[1] - 1), np.int64)]
        for view in self.problem.drawings:
            into = view.arrows.T & ~view.arrows
            wide = np.zeros((len(view.scope), self._size), np.bool_)
            wide[:, view.scope] = into | np.tri(len(view.scope), k=-1, dtype=np.bool_) & ~into.T
            blocks.append(pack(wide))
        return np.concatenate(blocks)

    @cached_property
    def _heads(self) -> Ints:
        drawn = np.zeros((self._size, self._size), np.bool_)
        for view in self.problem.drawings:
            drawn[*view.scope[np.array(view.arrows.nonzero())]] = True
        return pack(drawn)

    @cached_property
    def _entry_places(self) -> Ints:
        """For each entry its row, word and bit among the tests, and whether it claims independence."""
        problem = self.problem
        row, lane = (side[problem.test_order.argsort()] for side in set_bits(problem.tests.claimed))
        number = {split: place for place, split in enumerate(problem.statements)}
        tests = [number[entry.split] for entry in problem.pool.entries]
        held = [entry.assertion.independent for entry in problem.pool.entries]
        return np.array([row[tests], lane[tests] >> 6, lane[tests] & 63, held], np.int64)
