"""The paper's examples (E, R) and the cases that mark the limits of its theorem (C)."""

import random

import pytest
from oracles import all_dags, all_statements, elementary, pattern, semigraphoid_closure, separations

from cis import Answer, Dag, Statement, Theory
from cis.bitsets import Universe
from cis.logic.closure import Closure
from cis.logic.construction import algorithm_2
from cis.logic.hierarchy import check_hierarchy

E1_MAP = "A-B A-C B-D C-E D>F E>F"
# variables, statements as Y,key,Z, elementary and all statements derived, reduced, finding, perfect map
VECTORS = {
    "E1": (6, "B,A,C D,B,CE E,C,BD A,BC,DEF F,DE,ABC", (69, 126), False, "built", E1_MAP),
    "E2": (6, "BD,A,CE D,B,ACE E,C,ABD F,DE,ABC", (69, 126), True, "built", E1_MAP),
    "R3": (4, "B,A,C BC,A,D B,A,D", (6, 9), False, "condition 2", "A-B A-C A-D"),
    "R2": (4, "B,A,C BC,A,D", (6, 9), False, "built", "A-B A-C A-D"),
    "E3 printed": (6, "BC,A,DEF D,EF,ABC B,A,C E,D,F", (65, 156), False, "built", "D-E D-F E>A F>A A>B A>C"),
    "E3 meant": (6, "A,BC,DEF D,EF,ABC B,A,C E,D,F", (25, 39), True, "2 split keys", None),
    "E4": (8, "B,A,C E,D,F A,BC,DEFGH ABC,D,EFGH ABCD,EF,GH ABCDEG,F,H", (635, 2444),
           False, "built", "A-B A-C B>D C>D D>E D>F E>G F>G F>H"),
    "C1": (4, "A,,B A,BC,D C,,D", (3, 3), True, "0 split keys", None),
    "C2": (4, "A,,C AC,D,B", (5, 6), True, "built", "A>D C>D D>B"),
    "C3": (4, "A,BC,D B,A,C B,D,C", (3, 3), True, "1 split keys", None),
    "C4": (4, "AC,,B BD,A,C", (7, 9), True, "condition 2", "A-C A>D B>D"),
    "C5": (5, "BD,A,C ACE,B,D", (15, 23), True, "condition 2", "A-B A-C B-D A>E B>E C>E"),
    "C6": (5, "A,CDE,B C,,DE AD,C,E", (17, 27), True, "1 split keys", "C>A D>A C>B D>B E>B"),
    "C7": (4, "A,BC,D B,AD,C", (2, 2), True, "condition 1", None),
    "C8": (3, "A,B,C A,C,B", (2, 2), True, "condition 1", None),
    "C9": (3, "A,,B A,,C", (2, 2), True, "condition 2", None),
    "C10": (4, "B,A,C", (1, 1), True, "built", "A-B A-C A>D B>D C>D"),
}  # fmt: skip


def statements(text):
    return [Statement(list(y), list(z), list(key)) for y, key, z in (word.split(",") for word in text.split())]


def theory(name, without=""):
    size, text = VECTORS[name][:2]
    return Theory(set(statements(text)) - set(statements(without)), "ABCDEFGH"[:size])


def essential(text):
    return {(a, b) for a, _, b in text.split()} | {(b, a) for a, mark, b in text.split() if mark == "-"}


def groups(found):
    return {"".join(group) for group in found}


@pytest.mark.parametrize("name", VECTORS)
def test_vector(name):
    size, text, counts, is_reduced, finding, perfect = VECTORS[name]
    subject, universe = theory(name), Universe("ABCDEFGH"[:size])
    splits = [statement.to_split(universe) for statement in statements(text)]

    closure = Closure(size, splits)
    derived = sum(Statement(*triple).to_split(universe) in closure for triple in all_statements(universe.names))
    assert (len(closure), derived) == counts
    assert (set(subject.cover) == set(statements(text))) == is_reduced

    layering = check_hierarchy(splits, size)
    if layering.failed_condition:
        assert finding == f"condition {layering.failed_condition}"
    elif algorithm_2(layering.hypergraphs, universe.everything).parents is None:
        assert finding == f"{len(subject.hierarchy.split_keys)} split keys"
    else:
        assert finding == "built"
        assert subject.hierarchy.dag.equivalence_class == essential(perfect)
    assert subject.hierarchy.opposing_triangle == (name == "E3 meant")

    exists, dag = subject.perfect_map
    assert exists is (perfect is not None)
    assert perfect is None or dag.equivalence_class == essential(perfect)


@pytest.mark.parametrize(
    ("name", "hypergraphs", "split_keys"),
    [
        ("E1", {"ABCDEF": "ABC BCDE DEF", "BCDE": "BC BD CE", "ABC": "AB AC"}, "BC DE"),
        ("E2", {"ABCDEF": "ABCDE DEF", "ABCDE": "AB AC BD CE"}, "DE"),
        ("E3 printed", {"ABCDEF": "ABC AEF DEF", "ABC": "AB AC", "DEF": "DE DF"}, "EF"),
        ("E3 meant", {"ABCDEF": "ABC BCEF DEF", "ABC": "AB AC", "DEF": "DE DF"}, "BC EF"),
        ("E4", {"ABCDEFGH": "ABC BCD DEF EFG FH", "ABC": "AB AC", "DEF": "DE DF"}, "BC EF"),
    ],
)
def test_hypergraphs(name, hypergraphs, split_keys):
    found = theory(name).hierarchy
    assert {"".join(context): groups(edges) for context, edges in found.hypergraphs.items()} == {
        context: set(edges.split()) for context, edges in hypergraphs.items()
    }
    assert groups(found.split_keys) == set(split_keys.split())


def test_combined_hypergraph_and_opposing_keys():
    assert groups(theory("E1").hierarchy.combined) == {"AB", "AC", "BC", "BD", "CE", "DEF"}
    assert groups(theory("E3 meant").hierarchy.opposing_keys) == {"BC", "EF"}


def test_algorithm_1_on_the_examples():
    assert set(theory("E1").cover) == set(statements(VECTORS["E2"][1]))
    assert len(theory("R3").cover) == 2
    assert set(theory("R3").cover) < set(statements("B,A,CD C,A,BD D,A,BC"))
    reduced = theory("E4").cover
    assert set(reduced) & set(statements("ABCE,D,FH ABCFH,D,E"))
    assert Theory(reduced).hierarchy.failed_condition == 2
    assert theory("E4").hierarchy.hierarchical


def test_repairs_of_the_opposing_triangle():
    whole = elementary(semigraphoid_closure(statements(VECTORS["E3 meant"][1])))
    for dropped in ("B,A,C", "E,D,F"):
        repaired = theory("E3 meant", without=dropped)
        assert repaired.perfect_map.exists
        assert len(whole - elementary(semigraphoid_closure(repaired.cover))) == 1
    for dropped in ("A,BC,DEF", "D,EF,ABC"):
        assert theory("E3 meant", without=dropped).perfect_map.exists is False


def test_the_unrepaired_construction_of_c2_is_not_what_is_built():
    wrong = Dag([("B", "D"), ("D", "A"), ("D", "C")])
    assert not wrong.separates("A", "C")
    assert not theory("C2").hierarchy.dag.is_equivalent(wrong)
    for invented in statements("A,D,C A,BD,C"):
        assert wrong.separates(invented.x, invented.y, invented.given)
        assert theory("C2").implies(invented).answer is Answer.NOT_DERIVABLE


def test_c5_has_a_perfect_map_that_the_hierarchy_misses():
    assert not theory("C5").hierarchy.hierarchical
    assert theory("C5").perfect_map.exists


@pytest.mark.parametrize(("name", "added"), [("C8", "A,,BC"), ("C9", "A,,BC")])
def test_intersection_and_composition_are_not_assumed(name, added):
    assert theory(name).implies(statements(added)[0]).answer is Answer.NOT_DERIVABLE
    stronger = Theory(statements(f"{VECTORS[name][1]} {added}"))
    assert stronger.perfect_map.dag.equivalence_class == essential("B-C")


@pytest.mark.parametrize(("names", "sample"), [("ABCD", 185), ("ABCDE", 600)])
def test_ordered_markov_statements_give_their_dag_back(names, sample):
    classes = list({pattern(graph): graph for graph in all_dags(names)}.values())
    for graph in random.Random(0).sample(classes, sample):
        dag = Dag(graph.edges, names)
        subject = Theory(dag.markov_statements(), names)
        assert len(subject.premises().closure()) == len(separations(graph))
        assert not subject.hierarchy.of_cover
        assert subject.hierarchy.dag.is_equivalent(dag)
        assert subject.perfect_map.dag.is_equivalent(dag)
