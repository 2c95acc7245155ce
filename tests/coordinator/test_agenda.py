import csv
import random
from dataclasses import replace

import networkx as nx
import pytest
from oracles import random_dag, subsets

import coordinator
from agents import Text
from cis.explain.adjustment import find_adjustment
from cis.sources import Drawing


def agenda(*texts, **options):
    return coordinator.agenda([Text(f"s{n}.dagitty", text) for n, text in enumerate(texts, 1)], **options)


def test_topics_come_in_the_order_of_a_meeting():
    made = agenda("A -> B  C -> D  E -> G  P -> Q -> R  X -> Y", "A -> B  D -> C  E -> F -> G  R -> P  X Y", "C D  E G")
    items = [(i["topic"], i["from"] + i["to"], len(i["drew"]), i["saw"]) for i in made.to_dict()["items"]]
    assert items == [
        ("agreed", "AB", 2, 2), ("direction", "CD", 1, 3), ("direct or indirect", "EG", 1, 3),
        ("loop", "RP", 1, 2), ("loop", "PQ", 1, 1), ("loop", "QR", 1, 1),
        ("link or none", "XY", 1, 2), ("seen by one", "EF", 1, 1), ("seen by one", "FG", 1, 1),
    ]  # fmt: skip
    assert "| E → G | 1 of the 3 who saw both | s1 | s2 | s3 |" in str(made)


def test_disputes_that_change_the_adjustment_come_first():
    marks = "X [exposure] Y [outcome] X -> Y  Z -> Y "
    record = agenda(marks + "Z -> X  Y -> A", marks + "Z -> X  Y -> A", marks + "A").to_dict()
    assert [(row["agent"], row["adjust_for"]) for row in record["adjustment"]] == [
        (None, ["Z"]),
        ("s1", ["Z"]),
        ("s2", ["Z"]),
        ("s3", []),
    ]
    assert [(i["from"] + i["to"], i["changes_adjustment"]) for i in record["items"][2:]] == [
        ("ZX", True),
        ("YA", False),
    ]


def test_names_stay_text(tmp_path):
    made = agenda('"=1+1" -> "<b>|x"', '"=1+1" -> "<b>|x"')
    made.save(tmp_path / "agenda.csv")
    with (tmp_path / "agenda.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][1:3] == ["'=1+1", "<b>|x"]
    assert r"\<b\>\|x" in str(made)


@pytest.mark.parametrize("seed", range(60))
def test_adjustment_sets_against_the_back_door_criterion(seed):
    rng = random.Random(seed)
    graph = random_dag("XYABCD", 0.5, rng)
    drawn = Drawing(dict.fromkeys(graph), dict.fromkeys(graph.edges), latent=frozenset("A"))
    found = find_adjustment(replace(drawn, exposures=frozenset("X"), outcomes=frozenset("Y"))).variables
    back_door = nx.restricted_view(graph, [], list(graph.out_edges("X")))
    valid = [
        z for z in subsets(set("BCD") - nx.descendants(graph, "X")) if nx.is_d_separator(back_door, "X", "Y", set(z))
    ]
    if nx.has_path(graph, "X", "Y"):
        assert (found is None) == (not valid)
        assert found is None or [z for z in valid if z <= set(found)] == [set(found)]
    else:
        assert found is None or nx.is_d_separator(graph, "X", "Y", set(found))
