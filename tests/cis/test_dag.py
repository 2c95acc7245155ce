import random
from collections import defaultdict

import networkx as nx
import pytest
from oracles import all_dags, pattern, random_dag, random_triple
from pgmpy.base import DAG

from cis import Dag, InputError, Statement


@pytest.mark.parametrize(("size", "density"), [(5, 0.5), (12, 0.25), (64, 0.04), (65, 0.04), (200, 0.012)])
def test_separation_agrees_with_networkx(size, density):
    rng = random.Random(size)
    graph = random_dag([f"v{i}" for i in range(size)], density, rng)
    dag = Dag(graph.edges, graph)
    questions = [random_triple(graph, rng) for _ in range(1100)]
    expected = [nx.is_d_separator(graph, *map(set, question)) for question in questions]
    assert 0 < sum(expected) < len(expected)
    assert [dag.separates(*question) for question in questions] == expected
    assert dag.separates_many(questions).tolist() == expected
    assert dag.satisfies([Statement(*q).to_split(dag.universe) for q in questions]).tolist() == expected


def test_separation_agrees_with_pgmpy():
    rng = random.Random(0)
    graph = random_dag("ABCDEFGH", 0.3, rng)
    oracle, dag = DAG(graph.edges), Dag(graph.edges)
    questions = [(x, y, given) for (x,), (y,), given in (random_triple(oracle, rng, 1) for _ in range(300))]
    assert dag.separates_many(questions).tolist() == [not oracle.is_dconnected(*question) for question in questions]


def test_a_side_is_a_name_or_a_collection():
    dag = Dag([("rain", "wet"), ("hose", "wet"), ("wet", "slip")])
    assert dag.separates("rain", "hose")
    assert not dag.separates("rain", "hose", given="slip")
    assert dag.separates({"rain", "hose"}, iter(["slip"]), given=["wet"])
    assert dag.separates_many([("rain", ["hose"], ()), (["rain"], "hose", "slip")]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("question", "named"), [(("A", "Q", []), "Q"), (("A", "B", ["A"]), "A"), (("B", "B", []), "B")]
)
def test_a_bad_question_names_the_variable(question, named):
    dag = Dag([("A", "B")])
    with pytest.raises(InputError, match=named):
        dag.separates(*question)
    with pytest.raises(InputError, match=named):
        dag.separates_many([("A", "B", []), question])


@pytest.mark.parametrize("edges", [[("A", "A")], [("A", "B"), ("B", "C"), ("C", "A")]])
def test_a_cycle_is_refused_by_name(edges):
    with pytest.raises(InputError, match=" -> ".join(["A", *(head for _, head in edges)])):
        Dag(edges)


@pytest.mark.parametrize(
    ("names", "dags", "classes"), [("AB", 3, 2), ("ABC", 25, 11), ("ABCD", 543, 185), ("ABCDE", 29281, 8782)]
)
def test_equivalence_classes(names, dags, classes):
    members = defaultdict(list)
    for graph in all_dags(names):
        members[pattern(graph)].append(Dag(graph.edges, names))
    assert (len(all_dags(names)), len(members)) == (dags, classes)
    for group in members.values():
        shared = frozenset.intersection(*(frozenset(dag.edges) for dag in group))
        assert all(dag.compelled == shared and dag.is_equivalent(group[0]) for dag in group)
    assert len({group[0].equivalence_class for group in members.values()}) == classes


def test_paths_and_ancestors():
    dag = Dag([("A", "B"), ("B", "D"), ("A", "C"), ("C", "E"), ("E", "D")])
    assert dag.find_path("A", "D") == ("A", "B", "D")
    assert dag.find_path("A", "D", avoiding=["A", "B", "D"]) == ("A", "C", "E", "D")
    assert dag.find_path("D", "A") is dag.find_path("A", "A") is None
    assert set(dag.ancestors("E")) == {"A", "C"}
    assert set(dag.parents("D")) == {"B", "E"}


def test_a_long_chain_needs_no_recursion():
    names = [f"v{i}" for i in range(5000)]
    dag = Dag(nx.utils.pairwise(names))
    assert dag.separates(names[0], names[-1], names[2500])
    assert not dag.separates(names[0], names[-1])
