"""A pool, or one independent part of it, laid out as the arrays that the kernels read."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cis import prices
from cis.bitsets import Universe, pack, to_matrix, to_words, words_for
from cis.compiled import Indices, Ints
from cis.pool import Pool, View
from cis.search.layout import (
    ALLOWED,
    CONFOUNDED,
    DISPUTED,
    HABITS,
    INFERRED,
    INTO,
    LINKED,
    PRESUMED,
    REQUIRED,
    UNOPPOSED,
    Edges,
    Tests,
    Views,
)
from cis.statements import Split

Booleans = NDArray[np.bool_]


class Votes(NamedTuple):
    """What the graphs say of each pair [x, y], in units of cost."""

    linked: Ints  # for a link
    unlinked: Ints  # against one
    arrow: Ints  # for x -> y
    drew: Indices  # how many drew x -> y or x -- y; here and below, agents of weight 0 do not count
    saw: Indices
    left_out: Booleans


class _Sketch(NamedTuple):
    """One row of `Views`, before packing."""

    scope: Ints
    links: Booleans
    into: Booleans  # [v, x]: x points at v, and v not at x
    confounded: Booleans
    terms: tuple[int, int, int, int, int]


class Problem:
    """`statements` are the weights of the statements about these variables: for if positive, against if negative."""

    def __init__(
        self, pool: Pool, statements: Mapping[Split, int], parts: Ints | None = None, part: int | None = None
    ) -> None:
        """`parts` numbers the variables by independent part. It is None in the closed world, which presumes nothing."""
        variables = np.arange(len(pool.universe)) if part is None else np.flatnonzero(parts == part)
        self.pool, self.variables, self.size, self.statements = pool, variables, len(variables), statements
        self._parts = np.zeros(self.size, np.int64) if parts is None else parts[variables]
        self.universe = Universe(pool.universe.names[v] for v in variables)
        self._place = np.full(len(pool.universe), -1)
        self._place[variables] = np.arange(self.size)

        self.drawings = [inside for view in pool.views if (inside := self._within(view))]
        self._sketches = [self._sketch(view) for view in self.drawings]
        if parts is not None:
            self._sketches += self._presumptions()
        self.views = self._pack_views()
        self.weights = np.fromiter(statements.values(), np.int64, len(statements))
        self.left, self.key, self.right = (
            to_matrix((split[side] for split in statements), len(pool.universe))[:, variables] for side in range(3)
        )
        self.tests, self.test_order = self._pack_tests()
        self.votes = self._count_votes()
        self.edges = self._pack_edges()

    @cached_property
    def allowed(self) -> Booleans:
        """Any arrow among free variables; else those drawn, or weighed by data. Constraints have the last word."""
        constraints = self.pool.constraints
        free = to_matrix([self.pool.free_variables], len(self.pool.universe))[0, self.variables]
        drew, saw = self.votes.drew, self.votes.saw
        is_supported = (drew >= constraints.min_support) & (drew >= constraints.min_share * saw - 1e-9)
        is_free = np.outer(free, free)
        for listing in (listing for _, listing in self.pool.lists if listing.learned is not None):
            # The data's statements price only small changes rightly.
            measured = np.isin(self.universe.names, listing.variables)
            weighed = constraints.matrix(listing.weighed_arrows, self.universe)
            is_free = is_free & (~np.outer(measured, measured) | weighed.T) | weighed
        allowed: Booleans = (is_supported | is_free) & ~np.eye(self.size, dtype=np.bool_)
        allowed &= self._parts[:, None] == self._parts
        allowed &= ~constraints.matrix(constraints.forbidden, self.universe) & ~self.required.T
        allowed &= ~to_matrix(constraints.later_than(self.universe), self.size).T
        return allowed | self.required

    @cached_property
    def open_pairs(self) -> int:
        return int(np.count_nonzero(self.allowed | self.allowed.T)) // 2

    @cached_property
    def required(self) -> Booleans:
        return self.pool.constraints.matrix(self.pool.constraints.required, self.universe)

    @cached_property
    def pair_of(self) -> Ints:
        """For each statement between two single variables x < y, x * size + y; for the others, -1."""
        is_elementary = self.left.sum(axis=1) + self.right.sum(axis=1) == 2
        return np.where(is_elementary, self.left.argmax(axis=1) * self.size + self.right.argmax(axis=1), -1)

    def pair_sums(self, counted: Booleans) -> Ints:
        """For each pair, how many of the counted statements are about just those two variables."""
        counts = np.bincount(self.pair_of[counted & (self.pair_of >= 0)], minlength=self.size**2)
        return counts.reshape(self.size, -1) + counts.reshape(self.size, -1).T

    @cached_property
    def presumed(self) -> Booleans:
        presumed = np.zeros((self.size, self.size), np.bool_)
        for sketch in self._sketches[len(self.drawings) :]:
            presumed[np.ix_(sketch.scope, sketch.scope)] |= sketch.links
        return presumed

    def _within(self, view: View) -> View | None:
        inside = np.flatnonzero(self._place[view.scope] >= 0)
        if len(inside) < 2:
            return None
        cut = np.ix_(inside, inside)
        matrices = view.arrows[cut], view.confounded[cut], view.undirected[cut]
        return View(view.source, view.drawing, self._place[view.scope[inside]], *matrices)

    def _sketch(self, view: View) -> _Sketch:
        link, triple, own_habit = map(view.price, (prices.PAIR, prices.TRIPLE, prices.OWN_HABIT))
        silence = view.silence_price(self.pool.silence)
        habit = INFERRED if view.source.habit is None else HABITS.index(view.source.habit)
        into = view.arrows.T & ~view.arrows
        return _Sketch(view.scope, view.links, into, view.confounded, (link, silence, triple, own_habit, habit))

    def _presumptions(self) -> list[_Sketch]:
        """A list that denies nothing presumes linked the pairs of its scope that the pool never separates."""
        scopes = [listing.variables for _, listing in self.pool.lists if listing.denies_nothing]
        if not scopes:
            return []
        apart = to_matrix(self.pool.theory.separable, len(self.pool.universe))[np.ix_(self.variables, self.variables)]
        sketches = []
        for bits in sorted({self.universe.bits(self.universe.index.keys() & names) for names in scopes}):
            scope = np.flatnonzero(to_matrix([bits], self.size))
            links = ~apart[np.ix_(scope, scope)] & ~np.eye(len(scope), dtype=np.bool_)
            sketches.append(_Sketch(scope, links, np.zeros_like(links), np.zeros_like(links), (1, 0, 0, 0, PRESUMED)))
        return sketches

    def _pack_views(self) -> Views:
        seats = np.full((self.size, len(self._sketches)), -1, np.int32)
        drawn = np.zeros((sum(len(sketch.scope) for sketch in self._sketches), 3, words_for(self.size)), np.int64)
        taken = 0
        for view, sketch in enumerate(self._sketches):
            mine = np.arange(taken, taken := taken + len(sketch.scope))
            seats[sketch.scope, view] = mine
            wide = np.zeros((len(mine), self.size), np.bool_)
            for plane, matrix in (
                (LINKED, sketch.links),
                (INTO, sketch.into),
                (CONFOUNDED, sketch.confounded & ~sketch.links),
            ):
                wide[:, sketch.scope] = matrix
                drawn[mine, plane] = pack(wide)
        terms = np.array([sketch.terms for sketch in self._sketches], np.int64).reshape(-1, 5)
        return Views(terms, pack(seats.T >= 0), seats, drawn)

    def _pack_tests(self) -> tuple[Tests, Ints]:
        """Statements that share a key and one side share a lane, if their other side is one variable."""
        flipped = (self.right.sum(axis=1) > 1) & (self.left.sum(axis=1) == 1)
        start = np.where(flipped[:, None], self.right, self.left)
        target = np.where(flipped[:, None], self.left, self.right)
        is_wide = target.sum(axis=1) > 1
        lane_names = np.hstack([pack(start), pack(self.key), pack(target & is_wide[:, None])])
        opaque = lane_names.view(f"V{8 * lane_names.shape[1]}").ravel()
        _, first, lane = np.unique(opaque, return_index=True, return_inverse=True)

        row = np.where(is_wide, self.size, target.argmax(axis=1))
        claimed = np.zeros((self.size + 1, len(first)), np.bool_)
        claimed[row, lane] = True
        dependent = np.zeros_like(claimed)
        dependent[row, lane] = self.weights < 0
        counts = np.bitwise_count(pack(claimed).view(np.uint64)).astype(np.int64)
        order = np.lexsort((lane, row))
        lanes = np.stack(
            [pack(sets[first].T) for sets in (self.key, start, np.zeros_like(start), target & is_wide[:, None])]
        )
        return Tests(
            lanes, pack(claimed), pack(dependent), counts.cumsum().reshape(counts.shape) - counts, self.weights[order]
        ), order

    def _count_votes(self) -> Votes:
        shape = self.size, self.size
        kinds = np.int64, np.int64, np.int64, np.int32, np.int32, np.bool_
        votes = Votes._make(np.zeros(shape, kind) for kind in kinds)
        for view in (view for view in self.drawings if view.source.weight):
            tails, heads = view.scope[np.array(view.arrows.nonzero())]
            votes.arrow[tails, heads] += view.price(prices.ARROW)
            votes.drew[*view.scope[np.array((view.arrows | view.undirected).nonzero())]] += 1
            votes.linked[*view.scope[np.array(view.links.nonzero())]] += view.price(prices.PAIR)
            cells = np.ix_(view.scope, view.scope)
            votes.unlinked[cells] += ~view.links * view.silence_price(self.pool.silence)
            votes.saw[cells] += 1
            votes.left_out[cells] |= ~view.links & (not view.is_markov)
        return votes

    def _pack_edges(self) -> Edges:
        drawn, left_out = self.votes.drew > 0, self.votes.left_out
        flags = (
            self.allowed * np.uint8(ALLOWED)
            | self.required * np.uint8(REQUIRED)
            | left_out * np.uint8(DISPUTED)
            | (drawn & ~drawn.T & ~left_out) * np.uint8(UNOPPOSED)
        )
        later = to_words(self.pool.constraints.later_than(self.universe), self.size)
        return Edges(flags, self.pool.edge_charge, self.votes.arrow, np.stack([pack(drawn), later]))
