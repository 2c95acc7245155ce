"""Directed acyclic graphs, the independences that they imply, and their equivalence classes.

Two DAGs are *equivalent* when they imply the same independences: they then have the same links and
the same unshielded colliders (Verma and Pearl 1990). An arrow is *compelled* when every equivalent
DAG has it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from cis.bitsets import Universe, is_subset, members, to_matrix, transpose, union, unknown_variable
from cis.compiled import Indices
from cis.errors import InputError
from cis.orientation import orient
from cis.separation import OVERLAPPING, SEPARATED, answer, graph_array
from cis.statements import Names, Split, Statement, arrow_text, as_names

if TYPE_CHECKING:
    import networkx as nx

Edge: TypeAlias = tuple[str, str]
Question: TypeAlias = tuple[Names, Names, Names]

_UNREAD = np.empty(1, np.uint8)  # a lone question's answer is also the kernel's result


class Dag:
    """An immutable DAG. Its variables are those listed, and then any others that the edges name."""

    def __init__(self, edges: Iterable[Edge] = (), variables: Iterable[str] = ()) -> None:
        edges = list(edges)
        universe = Universe(chain(variables, *edges))
        self._adopt(universe, universe.parents(edges))

    @classmethod
    def from_parents(cls, universe: Universe, parents: Sequence[int]) -> "Dag":
        dag = cls.__new__(cls)
        dag._adopt(universe, parents)
        return dag

    def _adopt(self, universe: Universe, parents: Sequence[int]) -> None:
        self.universe = universe
        self.parent_bits = tuple(parents)
        try:
            self.order = tuple(TopologicalSorter(dict(enumerate(map(members, parents)))).static_order())
        except CycleError as error:
            loop = arrow_text(universe.names[v] for v in error.args[1])
            raise InputError(f"a DAG cannot hold the cycle {loop}") from None

    @property
    def variables(self) -> tuple[str, ...]:
        return self.universe.names

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        return self._named_edges(self.parent_bits)

    def parents(self, variable: str) -> tuple[str, ...]:
        return self.universe.named(self._gather(self.parent_bits, variable))

    def ancestors(self, variables: Names) -> tuple[str, ...]:
        """Every variable from which a directed path leads to one of these."""
        return self.universe.named(self._gather(self.ancestor_bits, variables))

    @cached_property
    def ancestor_bits(self) -> tuple[int, ...]:
        ancestors = list(self.parent_bits)
        for v in self.order:
            ancestors[v] |= union(ancestors[parent] for parent in members(self.parent_bits[v]))
        return tuple(ancestors)

    def separates(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Whether x and y are d-separated. Each argument is a name or a collection of names."""
        index = self.universe.index
        try:
            question = [index[given]] if isinstance(given, str) else [*map(index.__getitem__, given)]
            count = len(question)
            if isinstance(x, str) and isinstance(y, str):
                question = [count, 1, 1, *question, index[x], index[y]]
            else:
                x, y = as_names(x), as_names(y)
                question = [count, len(x), len(y), *question, *map(index.__getitem__, x + y)]
        except KeyError as missing:
            raise unknown_variable(missing.args[0]) from None
        graph, order = self._arrays
        verdict = answer(graph, order, np.array(question, np.int64), _UNREAD)
        if verdict == OVERLAPPING:
            Statement(x, y, (self.variables[v] for v in question[3 : 3 + count]))  # raises, naming the shared variables
        return verdict == SEPARATED

    def separates_many(self, questions: Iterable[Question]) -> NDArray[np.bool_]:
        """`separates` for each (x, y, given), many times faster than one by one."""
        questions = list(questions)
        if not questions:
            return np.zeros(0, np.bool_)
        sizes, names = zip(*(_flatten([q[part] for q in questions]) for part in (2, 0, 1)), strict=True)
        try:
            positions = np.fromiter(map(self.universe.index.__getitem__, chain(*names)), np.int64)
        except KeyError as missing:
            raise unknown_variable(missing.args[0]) from None
        verdicts = np.empty(len(questions), np.uint8)
        if answer(*self._arrays, np.concatenate([*sizes, positions]), verdicts) == OVERLAPPING:
            Statement(*questions[verdicts.argmax()])  # raises, naming the shared variables
        return cast(NDArray[np.bool_], verdicts == SEPARATED)

    def satisfies(self, splits: Sequence[Split]) -> NDArray[np.bool_]:
        """`separates_many` for statements held as bits."""
        if not splits:
            return np.zeros(0, np.bool_)
        lefts, keys, rights = zip(*splits, strict=True)
        sets = to_matrix(keys + lefts + rights, len(self.universe))
        verdicts = np.empty(len(splits), np.uint8)
        answer(*self._arrays, np.concatenate([sets.sum(axis=1), sets.nonzero()[1]]), verdicts)
        return cast(NDArray[np.bool_], verdicts == SEPARATED)

    def markov_splits(self) -> Iterator[Split]:
        earlier = 0
        for v in self.order:
            if rest := earlier & ~self.parent_bits[v]:
                yield Split.of(1 << v, self.parent_bits[v], rest)
            earlier |= 1 << v

    def markov_statements(self) -> list[Statement]:
        """Each variable is independent of the earlier ones given its parents. These derive all the rest."""
        return [Statement.from_split(split, self.universe) for split in self.markov_splits()]

    @cached_property
    def compelled(self) -> frozenset[Edge]:
        """The arrows that every equivalent DAG has, by Chickering's labelling (1995)."""
        parents, compelled = self.parent_bits, [0] * len(self.order)
        place = {v: position for position, v in enumerate(self.order)}
        for v in self.order:
            if parents[v]:
                last = max(members(parents[v]), key=place.__getitem__)
                inherits = is_subset(compelled[last], parents[v])
                is_collider = not is_subset(parents[v], parents[last] | 1 << last)
                compelled[v] = compelled[last] if inherits and not is_collider else parents[v]
        return frozenset(self._named_edges(compelled))

    @cached_property
    def equivalence_class(self) -> frozenset[Edge]:
        """The essential graph: compelled arrows once, and the others in both directions."""
        return frozenset(self.edges) | {(head, tail) for tail, head in set(self.edges) - self.compelled}

    def is_equivalent(self, other: "Dag") -> bool:
        return set(self.variables) == set(other.variables) and self.equivalence_class == other.equivalence_class

    def oriented(self, may_point: Callable[[int, int], bool]) -> "Dag | None":
        """An equivalent DAG in which `may_point(tail, head)` holds for every edge, if there is one."""
        parents = orient(self.universe.neighbours(self.edges), self.universe.parents(self.compelled), may_point)
        return None if parents is None else Dag.from_parents(self.universe, parents)

    def within(self, scope: Names) -> "Dag":
        """The sparsest DAG on the scope, in this one's order, that implies nothing that this one does not."""
        inside, children = self.universe.bits(as_names(scope)), transpose(self.parent_bits, len(self.order))
        edges, earlier, ancestry = list[Edge](), 0, 0
        for v in (v for v in self.order if inside >> v & 1):
            ancestry |= self.ancestor_bits[v] | 1 << v
            reached = fresh = 1 << v
            while fresh:  # through the hidden variables of the moral graph
                families = fresh | union(children[u] for u in members(fresh)) & ancestry
                fresh = (families | union(self.parent_bits[u] for u in members(families))) & ~reached
                reached, fresh = reached | fresh, fresh & ~earlier
            edges += [(parent, self.variables[v]) for parent in self.universe.named(reached & earlier)]
            earlier |= 1 << v
        return Dag(edges, self.universe.named(inside))

    def find_path(self, start: str, end: str, avoiding: Names = ()) -> tuple[str, ...] | None:
        """A shortest directed path with none of `avoiding` inside it."""
        source, target = (self.universe.bits([name]) for name in (start, end))
        closed = self.universe.bits(as_names(avoiding)) & ~source | target
        layers = [target]
        while layers[-1] and not (layers[-1] & source and len(layers) > 1):
            layers.append(union(self.parent_bits[v] for v in members(layers[-1])) & ~closed)
            closed |= layers[-1]
        if not layers[-1]:
            return None
        path = [self.universe.index[start]]
        for _, layer in pairwise(reversed(layers)):
            path.append(next(v for v in members(layer) if self.parent_bits[v] >> path[-1] & 1))
        return tuple(self.variables[v] for v in path)

    def to_networkx(self) -> "nx.DiGraph":
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from(self.edges)
        return graph

    @cached_property
    def _arrays(self) -> tuple[Indices, Indices]:
        return graph_array(self.parent_bits), np.array(self.order, np.int32)

    def _gather(self, sets: Sequence[int], variables: Names) -> int:
        return union(sets[v] for v in members(self.universe.bits(as_names(variables))))

    def _named_edges(self, parents: Sequence[int]) -> tuple[Edge, ...]:
        pairs = sorted((tail, head) for head, tails in enumerate(parents) for tail in members(tails))
        return tuple((self.variables[tail], self.variables[head]) for tail, head in pairs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dag) and (set(self.variables), set(self.edges)) == (
            set(other.variables),
            set(other.edges),
        )

    def __hash__(self) -> int:
        return hash(frozenset(self.edges))

    def __repr__(self) -> str:
        return f"Dag(edges={list(self.edges)!r}, variables={list(self.variables)!r})"


def _flatten(column: list[Names]) -> tuple[NDArray[np.int64], Iterable[str]]:
    """The size of each set in the column, and all their names in a row."""
    kinds = set(map(type, column))
    if kinds == {str}:
        return np.ones(len(column), np.int64), cast(list[str], column)
    sets = cast(list[Sequence[str]], column if kinds <= {list, tuple, set, frozenset} else list(map(as_names, column)))
    return np.fromiter(map(len, sets), np.int64, len(sets)), chain.from_iterable(sets)
