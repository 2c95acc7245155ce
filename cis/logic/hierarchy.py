"""Wong and Lin's check that a set of statements is hierarchical.

Condition 1: the statements of each context say just what an acyclic hypergraph on it says.
Condition 2: each context *refines* a hyperedge of its own, one of another context or the universe.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import networkx as nx

from cis.bitsets import is_subset, members, transpose, union
from cis.logic.implication import dependency_basis
from cis.statements import Split


class Hypergraph(NamedTuple):
    hyperedges: tuple[int, ...]
    separators: tuple[int, ...]


class Layering(NamedTuple):
    """The hypergraph of each context that has one, and which condition failed, if either did."""

    hypergraphs: dict[int, Hypergraph]
    failed_condition: int | None
    reason: str
    unrefined: tuple[int, ...] = ()


def check_hierarchy(splits: Sequence[Split], size: int) -> Layering:
    groups = defaultdict(list)
    for split in splits:
        groups[split.context].append(split)

    hypergraphs: dict[int, Hypergraph] = {}
    for context, group in groups.items():
        found = _find_hypergraph(context, group)
        if isinstance(found, str):
            return Layering(hypergraphs, 1, found)
        hypergraphs[context] = found

    if groups and union(groups) not in groups:
        return Layering(hypergraphs, 2, "no context holds all the others")
    unrefined = _match_contexts(hypergraphs, size)
    if unrefined is None:
        return Layering(hypergraphs, 2, "the contexts cannot each refine a hyperedge of their own")
    return Layering(hypergraphs, None, "the contexts nest", unrefined)


def _find_hypergraph(context: int, group: Sequence[Split]) -> Hypergraph | str:
    """The hypergraph that says what the group says, or why there is none."""
    if len(group) == 1:
        left, key, right = group[0]
        return Hypergraph(tuple(sorted([left | key, key | right])), (key,))

    # Variables that every statement treats alike act as one node, which keeps the graph small.
    atoms = [context]
    for split in group:
        atoms = [piece for atom in atoms for part in split if (piece := atom & part)]
    graph = nx.complete_graph(atoms)
    for left, _, right in group:
        graph.remove_edges_from((a, b) for a in atoms if a & left for b in atoms if b & right)
    if not nx.is_chordal(graph):
        return "the statements of one context leave a cycle with no chord"

    hyperedges = sorted(map(union, nx.chordal_graph_cliques(graph)))
    separators, rest = [], list(hyperedges)
    while len(rest) > 1:
        ear, overlap = next(ears(rest))
        separators.append(overlap)
        rest.remove(ear)
    for separator in set(separators):
        components = nx.connected_components(graph.subgraph(atom for atom in atoms if not atom & separator))
        if set(map(union, components)) != set(dependency_basis(context & ~separator, group)):
            return "the hypergraph of one context says more than its statements derive"
    return Hypergraph(tuple(hyperedges), tuple(separators))


def ears(hyperedges: Sequence[int], anchor: int = 0) -> Iterator[tuple[int, int]]:
    """Each hyperedge whose overlap with the others and the anchor lies inside one other, with that overlap."""
    for ear in hyperedges:
        others = [other for other in hyperedges if other != ear]
        overlap = ear & (anchor | union(others))
        if any(is_subset(overlap, other) for other in others):
            yield ear, overlap


def _match_contexts(hypergraphs: dict[int, Hypergraph], size: int) -> tuple[int, ...] | None:
    """The hyperedges that are left when each context takes one that holds it, or None if they cannot."""
    hyperedges = [(1 << size) - 1, *(edge for hypergraph in hypergraphs.values() for edge in hypergraph.hyperedges)]
    hyperedges.sort(key=int.bit_count)
    holding = transpose(hyperedges, size)
    fits = {context: reduce(and_, (holding[v] for v in members(context))) for context in hypergraphs}

    # Most sets nest so plainly that the tightest free hyperedge serves each context.
    taken = 0
    for context in sorted(fits, key=int.bit_count, reverse=True):
        free = fits[context] & ~taken
        taken |= free & -free
    if taken.bit_count() < len(fits):
        if union(fits.values()).bit_count() < len(fits):
            return None
        # Contexts are the negative nodes, so that they cannot clash with the numbers of hyperedges.
        graph = nx.from_dict_of_lists({-context: list(members(places)) for context, places in fits.items()})
        matching = nx.bipartite.hopcroft_karp_matching(graph, top_nodes=[-context for context in fits])
        if len(matching) < 2 * len(fits):
            return None
        taken = union(1 << matching[-context] for context in fits)
    return tuple(sorted({edge for place, edge in enumerate(hyperedges) if not taken >> place & 1}))
