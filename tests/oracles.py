"""Slow, plain definitions that the tests trust. They share no code with Accord."""

import itertools
from functools import cache

import networkx as nx


def subsets(items):
    items = list(items)
    return [frozenset(chosen) for size in range(len(items) + 1) for chosen in itertools.combinations(items, size)]


@cache
def all_dags(names):
    """Every DAG on these names, as networkx graphs."""
    edge_sets = {
        frozenset(edges)
        for order in itertools.permutations(names)
        for edges in subsets(itertools.combinations(order, 2))
    }
    return [graph_of(sorted(edges), names) for edges in sorted(edge_sets, key=sorted)]


def graph_of(edges, names=()):
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(edges)
    return graph


def random_dag(names, density, rng):
    order = rng.sample(list(names), len(names))
    return graph_of([edge for edge in itertools.combinations(order, 2) if rng.random() < density], names)


@cache
def pattern(graph):
    """Links and unshielded colliders: equal just when two DAGs are equivalent."""
    links = frozenset(map(frozenset, graph.edges))
    colliders = frozenset(
        (frozenset(pair), middle)
        for middle in graph
        for pair in itertools.combinations(graph.pred[middle], 2)
        if frozenset(pair) not in links
    )
    return links, colliders


def triplets(names):
    return [(x, y, given) for x, y in itertools.combinations(names, 2) for given in subsets(set(names) - {x, y})]


@cache
def separations(graph):
    """The elementary d-separations of a graph, with x before y. Equivalent graphs share the work."""
    key = frozenset(graph), pattern(graph)
    if key not in _SEPARATIONS:
        found = (t for t in triplets(sorted(graph)) if nx.is_d_separator(graph, t[0], t[1], set(t[2])))
        _SEPARATIONS[key] = frozenset(found)
    return _SEPARATIONS[key]


_SEPARATIONS = {}


def all_statements(names):
    """Every (x, y, given) of disjoint sets, one of each symmetric pair."""
    found = []
    for roles in itertools.product(range(4), repeat=len(names)):
        x, y, given = (frozenset(n for n, role in zip(names, roles, strict=True) if role == r) for r in range(3))
        if x and y and min(x) < min(y):
            found.append((x, y, given))
    return found


def semigraphoid_closure(statements):
    """Symmetry, decomposition, weak union and contraction, applied to whole sets until nothing is new."""
    known = set()
    fresh = {(frozenset(s.x), frozenset(s.y), frozenset(s.given)) for s in statements}
    while fresh:
        known |= fresh
        found = set()
        for x, y, z in known:
            found.add((y, x, z))
            for v in y if len(y) > 1 else ():
                found |= {(x, y - {v}, z), (x, y - {v}, z | {v})}
            found |= {(x, y | moved, z - moved) for moved in subsets(z) if (x, moved, z - moved) in known}
        fresh = found - known
    return known


def elementary(closure):
    return frozenset((min(x), min(y), z) for x, y, z in closure if len(x) == len(y) == 1 and min(x) < min(y))


def random_triple(names, rng, widest=2):
    chosen = rng.sample(list(names), rng.randint(2, min(len(names), 6)))
    x = rng.randint(1, min(widest, len(chosen) - 1))
    y = rng.randint(1, min(widest, len(chosen) - x))
    return chosen[:x], chosen[x : x + y], chosen[x + y :]


def markov_statements(graph, kind):
    """(x, y, given) triples that describe the graph in one of three usual ways."""
    if kind == "all":
        return [([x], [y], sorted(z)) for x, y, z in sorted(separations(graph), key=lambda t: (*t[:2], sorted(t[2])))]
    order = list(nx.topological_sort(graph))
    found = []
    for place, v in enumerate(order):
        others = set(order[:place]) if kind == "ordered" else set(graph) - nx.descendants(graph, v) - {v}
        if rest := others - set(graph.pred[v]):
            found.append(([v], sorted(rest), sorted(graph.pred[v])))
    return found
