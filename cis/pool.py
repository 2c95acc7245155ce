"""The pooled claims of several sources, over one universe of variables in order of name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cis import prices
from cis.bitsets import Universe, bits_of, members, union
from cis.compiled import Ints
from cis.constraints import UNCONSTRAINED, Constraints
from cis.dag import Edge
from cis.errors import InputError
from cis.sources import Assertion, Drawing, Form, Line, Source, StatementList
from cis.statements import Split
from cis.theory import Theory

MOST_VARIABLES = 5_000


class World(StrEnum):
    """Which DAGs compete: those that imply nothing beyond what the pool derives, or all."""

    CLOSED = "closed"
    OPEN = "open"


@dataclass(frozen=True, eq=False)
class View:
    """A source's drawing by number. The matrices are [tail, head], over its scope."""

    source: Source
    drawing: Drawing
    scope: Ints
    arrows: NDArray[np.bool_]
    confounded: NDArray[np.bool_]
    undirected: NDArray[np.bool_]

    @cached_property
    def links(self) -> NDArray[np.bool_]:
        return self.arrows | self.arrows.T | self.undirected

    @property
    def is_markov(self) -> bool:
        return self.drawing.form is Form.MARKOV

    def silence_price(self, silence: float) -> int:
        """A DAG may need chords to stand for a Markov network, so all its unlinked pairs weigh less than a triple."""
        size = len(self.drawing.variables)
        unlinked = size * (size - 1) // 2 - len(self.drawing.undirected)
        return self.price(min(silence, 1) * prices.TRIPLE / (unlinked + 1) if self.is_markov else silence * prices.PAIR)

    def price(self, share: float) -> int:
        return prices.to_units(share * self.source.weight)


@dataclass(frozen=True, slots=True)
class Entry:
    """A source's assertion by number."""

    source: Source
    assertion: Assertion
    split: Split
    units: int


class Pool:
    """Sources in order of name, so that the order in which they came has no say."""

    def __init__(
        self,
        sources: Iterable[Source],
        constraints: Constraints = UNCONSTRAINED,
        silence: float = prices.SILENCE,
        logic_work: float = 1e6,
    ) -> None:
        self.sources = sorted(sources, key=lambda source: source.agent)
        self.constraints, self.silence, self._logic_work = constraints, silence, logic_work
        self.universe = Universe(sorted({name for source in self.sources for name in source.knowledge.variables}))
        if not len(self.universe):
            raise InputError("the sources hold constraints, but no variables to put them on")
        if len(self.universe) > MOST_VARIABLES:
            raise InputError(f"the pool has {len(self.universe):,} variables, and the limit is {MOST_VARIABLES:,}")
        if unknown := self.constraints.variables - self.universe.index.keys():
            raise InputError(f"a constraint names {min(unknown)!r}, which no source knows")

        self.views = [self._view(s, s.knowledge) for s in self.sources if isinstance(s.knowledge, Drawing)]
        self.lists = [(s, s.knowledge) for s in self.sources if isinstance(s.knowledge, StatementList)]
        self.entries = [entry for source, listing in self.lists for entry in self._entries(source, listing)]
        # A generous count of each graph's pairs, arrows and triples, so that no DAG costs more than the total.
        drawn = sum(
            view.price(max(silence, 2)) * (len(view.scope) + int(view.links.sum()) // 2) * len(view.scope)
            for view in self.views
        )
        self.total_units = (
            sum(entry.units for entry in self.entries) + drawn + self.edge_charge * len(self.universe) ** 2
        )
        if self.total_units > prices.MOST_TOTAL * prices.SCALE:
            raise InputError(f"the weights add up to more than {prices.MOST_TOTAL:.0e}: scale them down")

    @property
    def only_independence(self) -> bool:
        """Whether every source is a list of independence statements."""
        return len(self.lists) == len(self.sources) and all(listing.denies_nothing for _, listing in self.lists)

    @property
    def only_markov_networks(self) -> bool:
        return len(self.views) == len(self.sources) and all(view.is_markov for view in self.views)

    @property
    def usual_world(self) -> World:
        has_whole_scope = any(len(listing.variables) == len(self.universe) for _, listing in self.lists)
        return World.CLOSED if self.only_independence and has_whole_scope else World.OPEN

    @cached_property
    def independences(self) -> list[tuple[Source, Line, Split]]:
        """The lists' independence statements, and the ordered Markov statements of the graphs, drawn or learned."""
        learned = {
            s.agent: Drawing(dict.fromkeys(k.variables), dict.fromkeys(k.learned))
            for s, k in self.lists
            if k.learned is not None
        }
        views = [*self.views, *(self._view(s, learned[s.agent]) for s, _ in self.lists if s.agent in learned)]
        held = (e for e in self.entries if e.assertion.independent and e.source.agent not in learned)
        stated = [(e.source, e.assertion.line, e.split) for e in held]
        return stated + [(view.source, None, split) for view in views for split in self._markov_splits(view)]

    @cached_property
    def theory(self) -> Theory:
        return Theory.from_splits(self.universe, (split for _, _, split in self.independences), self._logic_work)

    @cached_property
    def latent(self) -> frozenset[str]:
        """The variables that nobody observes."""
        observed = {
            name for s in self.sources if not isinstance(s.knowledge, Drawing) for name in s.knowledge.variables
        }
        observed.update(*(view.drawing.variables.keys() - view.drawing.latent for view in self.views))
        return frozenset(self.universe.names) - observed

    @cached_property
    def net_weights(self) -> tuple[dict[Split, int], int]:
        """Each statement's weight for less its weight against, and the cost that is paid either way."""
        net: dict[Split, int] = {}
        for entry in self.entries:
            net[entry.split] = net.get(entry.split, 0) + (entry.units if entry.assertion.independent else -entry.units)
        settled = (sum(entry.units for entry in self.entries) - sum(map(abs, net.values()))) // 2
        return dict(sorted(net.items())), settled

    @cached_property
    def free_variables(self) -> int:
        """Those that any arrow may join, drawn or not."""
        scopes = (view.drawing.variables for view in self.views if view.is_markov and view.source.weight)
        stated = (listing.variables for _, listing in self.lists if listing.learned is None)
        return union(map(self.universe.bits, [*stated, *scopes]))

    @cached_property
    def learned(self) -> tuple[Edge, ...] | None:
        """The DAG that data gave, if there is data."""
        return next((listing.learned for _, listing in self.lists if listing.learned is not None), None)

    @cached_property
    def edge_charge(self) -> int:
        charges = [view.price(prices.DISPUTED_EDGE) for view in self.views if view.source.weight]
        return round(sum(charges) / len(charges)) if charges else 0

    @property
    def weights(self) -> dict[str, float]:
        return {source.agent: source.weight for source in self.sources}

    def with_sources(self, sources: Iterable[Source]) -> "Pool":
        return Pool(sources, self.constraints, self.silence, self._logic_work)

    def _entries(self, source: Source, listing: StatementList) -> list[Entry]:
        """In an order that does not depend on the order of the lines."""
        entries = (
            Entry(source, said, said.statement.to_split(self.universe), prices.to_units(source.weight * said.weight))
            for said in listing.assertions
        )
        return sorted(
            entries, key=lambda e: (e.split, e.assertion.independent, e.units, e.assertion.statement.variables)
        )

    def _view(self, source: Source, drawing: Drawing) -> View:
        place = {name: position for position, name in enumerate(sorted(drawing.variables))}

        def matrix(pairs: Iterable[Edge]) -> NDArray[np.bool_]:
            marked = np.zeros((len(place), len(place)), np.bool_)
            marked[*np.array([(place[a], place[b]) for a, b in pairs], np.int64).reshape(-1, 2).T] = True
            return marked

        scope = np.array([self.universe.index[name] for name in place], np.int64)
        confounded, undirected = matrix(drawing.confounded), matrix(drawing.undirected)
        return View(
            source, drawing, scope, matrix(drawing.arrows), confounded | confounded.T, undirected | undirected.T
        )

    def _markov_splits(self, view: View) -> Iterator[Split]:
        """Those that need no hidden variable in a separating set. A drawing with a cycle has none."""
        if view.is_markov:  # each variable is screened off by its neighbours, whatever chords its DAG needs
            near, inside = self.universe.neighbours(view.drawing.undirected), bits_of(view.scope.tolist())
            rests = {v: inside & ~near[v] & ~(1 << v) for v in members(inside)}
            yield from (Split.of(1 << v, near[v], rest) for v, rest in rests.items() if rest)
        dag = view.drawing.to_dag()
        if dag is None:
            return
        observed = dag.universe.bits(view.drawing.variables.keys() - view.drawing.latent)
        scope, earlier = view.scope.tolist(), 0
        for v in dag.order:
            if observed >> v & 1:
                if not dag.parent_bits[v] & ~observed:
                    parents = bits_of(scope[parent] for parent in members(dag.parent_bits[v]))
                    if earlier & ~parents:
                        yield Split.of(1 << scope[v], parents, earlier & ~parents)
                earlier |= 1 << scope[v]
