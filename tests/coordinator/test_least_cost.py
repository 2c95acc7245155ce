"""Results against trying every DAG."""

import random

import networkx as nx
import pytest
from cost_oracle import (
    broken_claims,
    closed_dags,
    drawing,
    drawn_dags,
    graph_cost,
    holds,
    listing,
    random_claims,
    random_views,
    statement_cost,
)
from oracles import all_dags, graph_of, markov_statements, pattern, random_dag

import coordinator
from agents.sources.statement_text import parse_statement
from cis import Statement


def dag_of(result):
    return graph_of([(edge["from"], edge["to"]) for edge in result["edges"]], result["variables"])


def dealt(graph, kind, rng):
    hands = [[] for _ in range(3)]
    for triple in markov_statements(graph, kind):
        rng.choice(hands).append((Statement(*triple), True, 1))
    return [listing(f"a{n}", hand, sorted(graph) if n == 0 else ()) for n, hand in enumerate(hands) if hand or n == 0]


@pytest.mark.parametrize("kind", ["all", "local", "ordered"])
def test_the_statements_of_a_dag_come_back_perfect(kind):
    rng = random.Random(kind)
    classes = {pattern(graph): graph for graph in all_dags("ABCD")}.values()
    sample = [random_dag("ABCDEFGH"[:size], rng.uniform(0.2, 0.6), rng) for size in range(5, 9) for _ in range(5)]
    for graph in [*classes, *sample]:
        result = coordinator.resolve(dealt(graph, kind, rng)).to_dict()
        assert (result["status"], result["cost"], result["optimal"]) == ("perfect", 0, True)
        assert pattern(dag_of(result)) == pattern(graph)


def check_conflicts(result, competing, keeps):
    """A proved conflict is satisfied by no competing DAG; a minimal one is, once any member goes."""
    for claim in result["overruled"]:
        members = claim["conflicts_with"]
        assert not keeps(dag_of(result), claim)
        assert all(keeps(dag_of(result), member) for member in members)
        if claim["conflict"] in ("minimal", "proved"):
            keeping = [dag for dag in competing if keeps(dag, claim)]
            kept = {frozenset(n for n, member in enumerate(members) if keeps(dag, member)) for dag in keeping}
            everyone = frozenset(range(len(members)))
            assert everyone not in kept
            assert not claim["minimal"] or all(everyone - {n} in kept for n in everyone)


def keeps_statement(dag, cited):
    return holds(dag, parse_statement(cited["claim"].removeprefix("not "))) == (cited["kind"] == "independent")


@pytest.mark.parametrize("world", ["open", "closed"])
@pytest.mark.parametrize(("names", "pools"), [("ABC", 15), ("ABCD", 40), ("ABCDE", 5)])
def test_statements(world, names, pools):
    rng, explained = random.Random(names + world), 0
    for _ in range(pools):
        claims = random_claims(
            names, rng, rng.randint(3, 3 * len(names)), 0.4 if world == "open" else rng.choice([0, 0.2])
        )
        sources = [listing("a", claims[::2], names), listing("b", claims[1::2])]
        result = coordinator.resolve(sources, world=world, alternatives=3).to_dict()
        competing = all_dags(names) if world == "open" else closed_dags(names, claims)
        costs = sorted({pattern(dag): statement_cost(dag, claims) for dag in competing}.values())
        assert result["cost"] == result["lower_bound"] == costs[0] == statement_cost(dag_of(result), claims)
        assert result["optimal"]
        assert pattern(dag_of(result)) in set(map(pattern, competing))
        assert [rival["cost"] for rival in result["alternatives"]] == costs[1:4]
        assert all(claim["minimal"] for claim in result["overruled"])
        check_conflicts(result, competing, keeps_statement)
        explained += len(result["overruled"])
    assert explained


@pytest.mark.parametrize("seed", range(40))
def test_graphs(seed):
    rng = random.Random(seed)
    views = random_views("ABCDE"[: 4 + seed % 2], rng, rng.randint(2, 4), 0.35)
    weights, habit = [rng.choice([1, 1, 2]) for _ in views], [None, None, "statistical", "direct"][seed // 2 % 4]
    sources = [drawing(n, view) for n, view in enumerate(views)]
    result = coordinator.resolve(sources, weight=dict(enumerate(weights)), habit=habit).to_dict()
    competing = drawn_dags(views)
    assert result["optimal"]
    assert result["cost"] == pytest.approx(min(graph_cost(dag, views, weights, habit) for dag in competing), abs=1e-4)
    assert result["cost"] == pytest.approx(graph_cost(dag_of(result), views, weights, habit), abs=1e-4)

    def keeps(dag, cited):
        number, names = int(cited["agent"]), [word for word in cited["claim"].split() if word.isupper()]
        claim = {"arrow": ("arrow", tuple(names))}.get(cited["kind"], (cited["kind"], frozenset(names)))
        claim = ("triple", (frozenset(names[::2]), names[1])) if len(names) == 3 else claim
        return claim not in broken_claims(dag, views[number], result["agents"][number]["habit"])

    check_conflicts(result, competing, keeps)
    assert all(claim["conflict"] != "suspected" for claim in result["overruled"])


@pytest.mark.parametrize("seed", range(12))
def test_graphs_with_statements(seed):
    rng, names = random.Random(seed), "ABCD"
    views, claims = random_views(names, rng, 2), random_claims(names, rng, 5)
    sources = [listing("list", claims, names), *(drawing(n, view) for n, view in enumerate(views))]
    result = coordinator.resolve(sources, habit="causal", effort=0, prove=True).to_dict()
    least = min(graph_cost(dag, views, [1, 1], "causal") + statement_cost(dag, claims) for dag in all_dags(names))
    assert result["optimal"]
    assert result["cost"] == pytest.approx(least, abs=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_constraints_always_hold_at_the_least_cost(seed):
    rng, names, world = random.Random(seed), "ABCD", ["open", "closed"][seed % 2]
    claims = random_claims(names, rng, 8, 0.4 if world == "open" else 0)
    order = rng.sample(names, 4)
    require, forbid, tiers = [(order[0], order[2])], [(order[1], order[3])], [[order[seed % 2]], [order[3]]]
    if world == "closed":
        forbid = [edge[::-1] for edge in forbid]

    def allowed(dag):
        in_order = not nx.has_path(dag, tiers[1][0], tiers[0][0])
        return dag.has_edge(*require[0]) and not dag.has_edge(*forbid[0]) and in_order

    options = {
        "require": require,
        "forbid": forbid,
        "tier": tiers,
        "world": world,
        "effort": seed % 4 // 2,
        "prove": True,
    }
    result = coordinator.resolve([listing("a", claims, names)], **options).to_dict()
    competing = list(filter(allowed, all_dags(names) if world == "open" else closed_dags(names, claims)))
    assert allowed(dag_of(result))
    assert result["cost"] == min(statement_cost(dag, claims) for dag in competing)
    check_conflicts(result, competing, keeps_statement)


@pytest.mark.parametrize("seed", range(6))
def test_conflicts_among_statements_in_a_larger_pool(seed):
    """Five variables and three bystanders: conflicts come from rules and from the search over edges."""
    rng = random.Random(seed)
    claims = random_claims("ABCDE", rng, 16)
    result = coordinator.resolve([listing("a", claims, "ABCDEFGHI")], prove=True).to_dict()
    assert result["cost"] == min(statement_cost(dag, claims) for dag in all_dags("ABCDE"))
    result["variables"] = list("ABCDE")
    check_conflicts(result, all_dags("ABCDE"), keeps_statement)
    assert any(claim["minimal"] for claim in result["overruled"]) or not result["overruled"]


def test_independent_parts_are_proved_one_by_one():
    rng, blocks = random.Random(0), ["ABCD", "EFGH", "IJKL", "MNOP"]
    claims = {names: random_claims(names, rng, 14) for names in blocks}
    result = coordinator.resolve([listing("a", [claim for block in claims.values() for claim in block])]).to_dict()
    assert result["optimal"]
    assert (
        result["cost"]
        == sum(min(statement_cost(dag, claims[names]) for dag in all_dags(names)) for names in blocks)
        > 0
    )
