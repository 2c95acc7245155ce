"""The cost of a DAG straight from its definition in the docs, and random pools to try it on."""

import itertools
from functools import cache

import networkx as nx
from oracles import all_dags, elementary, graph_of, random_dag, random_triple, semigraphoid_closure, separations

from agents import Text
from cis import Statement, prices

HABITS = ("causal", "statistical", "direct")


def listing(name, claims, variables=()):
    """`claims` are (statement, is independent, weight)."""
    lines = [f"{'' if held else 'not '}{statement} @ {weight}" for statement, held, weight in claims]
    return Text(f"{name}.ci", "\n".join([f"variables: {', '.join(variables)}"] * bool(variables) + lines))


def drawing(name, graph):
    return Text(f"{name}.dagitty", "\n".join(["dag {", *graph, *(f"{a} -> {b}" for a, b in graph.edges), "}"]))


def random_claims(names, rng, count, denials=0.4):
    return [
        (Statement(*random_triple(names, rng)), rng.random() >= denials, rng.choice([1, 1, 2, 3.5]))
        for _ in range(count)
    ]


def random_views(names, rng, count, density=0.4):
    views = [random_dag(rng.sample(names, rng.randint(2, len(names))), density, rng) for _ in range(count)]
    if rng.random() < 0.3:
        views[0].add_edge(*rng.sample(list(views[0]), 2))  # perhaps a cycle
    return views


@cache
def holds(dag, statement):
    known = separations(dag) if len(dag) <= 5 else None
    if known is None:
        return nx.is_d_separator(dag, set(statement.x), set(statement.y), set(statement.given))
    return all((min(x, y), max(x, y), frozenset(statement.given)) in known for x in statement.x for y in statement.y)


def statement_cost(dag, claims):
    return sum(weight for statement, held, weight in claims if holds(dag, statement) != held)


def closed_dags(names, claims):
    derived = elementary(semigraphoid_closure([statement for statement, held, _ in claims if held]))
    return [dag for dag in all_dags(names) if separations(dag) <= derived]


def drawn_dags(views):
    names = sorted({v for view in views for v in view})
    arrows = {edge for view in views for edge in view.edges}
    pairs = sorted({tuple(sorted(edge)) for edge in arrows})
    options = [[None, *(edge for edge in (pair, pair[::-1]) if edge in arrows)] for pair in pairs]
    graphs = (graph_of(filter(None, choice), names) for choice in itertools.product(*options))
    return list(filter(nx.is_directed_acyclic_graph, graphs))


@cache
def ancestors(dag, v):
    return nx.ancestors(dag, v)


def is_linked(dag, scope, habit, x, y):
    if dag.has_edge(x, y) or dag.has_edge(y, x) or habit == "direct":
        return dag.has_edge(x, y) or dag.has_edge(y, x)
    if habit == "causal":
        inside = dag.subgraph(set(dag) - set(scope) | {x, y})
        return nx.has_path(inside, x, y) or nx.has_path(inside, y, x)
    return not nx.is_d_separator(dag, x, y, (ancestors(dag, x) | ancestors(dag, y)) & set(scope) - {x, y})


def stands_in(dag, view, x, y):
    """x and y are connected given y's ancestors and drawn parents, with the other seen and later variables cut out."""
    drawn = {parent for parent in view.pred[y] if not view.has_edge(y, parent)}
    given = (ancestors(dag, y) & set(view) | drawn) - nx.descendants(dag, y)
    inside = dag.subgraph((set(dag) - set(view) | given) - nx.descendants(dag, y) | {y})
    return x in drawn and x in given and not nx.is_d_separator(inside, x, y, given - {x})


def broken_claims(dag, view, habit):
    """(kind, variables) of each claim of the view that the DAG breaks."""
    pairs = list(itertools.combinations(sorted(view), 2))
    links = {frozenset(pair) for pair in pairs if is_linked(dag, view, habit, *pair)}
    drawn = set(map(frozenset, view.edges))
    broken = [("unlinked", pair) for pair in links - drawn]
    for x, y in drawn - links:
        if habit != "statistical" or not (stands_in(dag, view, x, y) or stands_in(dag, view, y, x)):
            broken.append(("linked", frozenset([x, y])))
    broken += [("arrow", (tail, head)) for tail, head in view.edges if head in ancestors(dag, tail)]
    for m, (x, y) in itertools.product(view, pairs):
        sides = {frozenset([x, m]), frozenset([y, m])}
        if sides <= drawn & links and frozenset([x, y]) not in drawn | links:
            drawn_collider = not view.has_edge(m, x) and not view.has_edge(m, y)
            if drawn_collider == (m in ancestors(dag, x) | ancestors(dag, y)):
                broken.append(("triple", (frozenset([x, y]), m)))
    return broken


def graph_cost(dag, views, weights, habit=None):
    price = {"linked": prices.PAIR, "unlinked": prices.SILENCE, "arrow": prices.ARROW, "triple": prices.TRIPLE}
    disputed = sum(
        any(a in view and b in view and not view.has_edge(a, b) and not view.has_edge(b, a) for view in views)
        for a, b in dag.edges
    )
    charge = disputed * prices.DISPUTED_EDGE * sum(weights) / len(weights)
    habits = [habit] if habit else list(HABITS)
    bills = [
        {h: w * sum(price[kind] for kind, _ in broken_claims(dag, view, h)) for h in habits}
        for view, w in zip(views, weights, strict=True)
    ]

    def excuses(other):
        return {
            pair
            for view in views
            for pair in itertools.combinations(sorted(view), 2)
            if is_linked(dag, view, "causal", *pair)
            != is_linked(dag, view, other, *pair)
            == (view.has_edge(*pair) or view.has_edge(*pair[::-1]))
        }

    evident = [h for h in habits if h in (habit, "causal") or len(excuses(h)) >= prices.HABIT_EVIDENCE]
    return charge + min(
        sum(
            min(bill[h] + (h != usual) * prices.OWN_HABIT * w for h in evident)
            for bill, w in zip(bills, weights, strict=True)
        )
        for usual in evident
    )
