import random

import networkx as nx
import pytest
from oracles import (
    all_dags,
    all_statements,
    elementary,
    graph_of,
    markov_statements,
    random_dag,
    random_triple,
    semigraphoid_closure,
    separations,
)

from cis import Answer, Dag, InputError, Statement, Theory
from cis.logic import implication
from cis.logic.closure import Closure


def random_statements(names, rng, most=5):
    return [Statement(*random_triple(names, rng)) for _ in range(rng.randint(1, most))]


def test_two_statements_that_other_tools_get_wrong():
    first = Theory([Statement("A", ["B", "C"], "D"), Statement("B", "C")])
    assert first.implies(Statement("A", "B")).answer is Answer.NOT_DERIVABLE
    premises = [Statement("A", "B"), Statement("A", "C", "B")]
    found = Theory([*premises, Statement("D", "E")]).implies(Statement("A", ["B", "C"]))
    assert found.answer is Answer.DERIVABLE
    assert set(found.follows_from) == set(premises)


def test_statements_that_derive_each_other_are_not_all_removed():
    given = [Statement("X", "W", ["Y", "Z"]), Statement("X", "Y", "Z"), Statement("X", "W", "Z")]
    cover = Theory(given).cover
    assert len(cover) <= 2
    assert semigraphoid_closure(cover) == semigraphoid_closure(given)


def test_errors_name_the_variable():
    with pytest.raises(InputError, match="share A"):
        Statement("A", "B", "A")
    with pytest.raises(InputError, match="'Q'"):
        Theory([Statement("A", "B")]).implies(Statement("A", "Q"))


@pytest.mark.parametrize("seed", range(40))
def test_implication_and_cover_agree_with_the_axioms(seed):
    rng = random.Random(seed)
    given = random_statements("ABCDE", rng, 7)
    theory, truth = Theory(given, "ABCDE"), semigraphoid_closure(given)
    for triple in all_statements("ABCDE"):
        assert theory.implies(Statement(*triple)).answer is (
            Answer.DERIVABLE if triple in truth else Answer.NOT_DERIVABLE
        )
    assert semigraphoid_closure(theory.cover) == truth
    for statement in theory.cover:
        assert semigraphoid_closure(set(theory.cover) - {statement}) != truth
    for statement in given:
        reasons = theory.follows_from(statement)
        assert set(reasons) <= set(theory.cover)
        assert semigraphoid_closure([statement]) <= semigraphoid_closure(reasons)
    assert Theory(reversed(given), "EDCBA").cover == theory.cover


def test_the_perfect_map_test_agrees_with_trying_every_dag():
    models = {separations(graph) for graph in all_dags("ABCD")}
    rng, found = random.Random(0), 0
    for _ in range(600):
        given = random_statements("ABCD", rng, 3)
        theory, derived = Theory(given, "ABCD"), elementary(semigraphoid_closure(given))
        assert theory.perfect_map.exists is (derived in models)
        found += derived in models
        for dag in filter(None, [theory.perfect_map.dag, theory.hierarchy.dag]):
            assert separations(graph_of(dag.edges, "ABCD")) == derived
    assert 100 < found < 500


@pytest.mark.parametrize("seed", range(30))
def test_the_arguments_used_past_the_limit_are_sound(seed, monkeypatch):
    rng, names = random.Random(seed), "ABCDEFG"
    graph = random_dag(names, 0.3, rng)
    true = [Statement(*triple) for kind in ("ordered", "local") for triple in markov_statements(graph, kind)]
    given = rng.sample(true, len(true) * 2 // 3) + random_statements(names, rng, 3)[: seed % 3]
    theory = Theory(given, names)
    closure = Closure(len(names), [statement.to_split(theory.universe) for statement in given])
    for limit in ("_SMALL", "EXACT_LIMIT", "_NEARBY"):
        monkeypatch.setattr(implication, limit, 4)

    decided = 0
    for goal in (Statement(*random_triple(names, rng)) for _ in range(200)):
        found, split = theory.implies(goal), goal.to_split(theory.universe)
        if found.answer is not Answer.UNKNOWN:
            decided += 1
            assert (found.answer is Answer.DERIVABLE) == (split in closure)
        if found.answer is Answer.DERIVABLE:
            assert split in Closure(len(names), [s.to_split(theory.universe) for s in found.follows_from])
    assert decided > 120
    assert len(Closure(len(names), [s.to_split(theory.universe) for s in theory.cover])) == len(closure)


def test_eighteen_variables_are_decided_exactly():
    rng, names = random.Random(1), [f"v{i:02}" for i in range(18)]
    graph = random_dag(names, 0.3, rng)
    given = [Statement(*triple) for triple in markov_statements(graph, "ordered")] + random_statements(names, rng)
    theory = Theory(given, names)
    answers = {theory.implies(Statement(*random_triple(names, rng, 1))).answer for _ in range(12)}
    assert Answer.UNKNOWN not in answers


@pytest.mark.parametrize("kind", ["ordered", "local"])
def test_a_large_markov_basis_derives_its_separations_and_sheds_them(kind):
    rng, names = random.Random(2), [f"v{i}" for i in range(90)]
    graph = random_dag(names, 0.03, rng)
    basis = [Statement(*triple) for triple in markov_statements(graph, kind)]
    questions = {
        Statement(*t): nx.is_d_separator(graph, *map(set, t)) for t in (random_triple(names, rng) for _ in range(60))
    }
    theory = Theory(basis, names)
    for question, holds in questions.items():
        assert theory.implies(question).answer is (Answer.DERIVABLE if holds else Answer.NOT_DERIVABLE)
    padded = Theory(basis + [question for question, holds in questions.items() if holds], names)
    assert padded.perfect_map.dag.is_equivalent(Dag(graph.edges, names))
    assert len(padded.cover) <= len(names)


def test_an_unknown_statement_stays_in_the_cover():
    given = [Statement("A", "B"), Statement("A", "C", "B"), Statement("A", "C")]
    theory = Theory(given, work=0)
    assert set(theory.cover) == set(given)
    assert theory.undecided == 3
    assert theory.implies(Statement("A", "B", "C")).answer is Answer.UNKNOWN
