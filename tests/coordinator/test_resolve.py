"""Small pools whose right answer is plain, many of which other tools get wrong."""

import itertools
import json
import random
import re

import networkx as nx
import pytest
from cost_oracle import drawing, listing, random_claims, random_views
from oracles import graph_of, pattern, random_dag
from pgmpy.base import DAG

import coordinator
from agents import Text
from cis import Dag, InputError, Statement
from cis.search import verdicts
from coordinator.steps.validation import ValidationError


def edges(result):
    return {edge["from"] + edge["to"] for edge in result["edges"]}


def fates(result):
    return {arrow["from"] + arrow["to"]: arrow["fate"] for arrow in result["arrows"]}


def lost(result):
    return [(claim["agent"], claim["claim"]) for claim in result["overruled"]]


def test_statements_from_two_scopes_make_a_chain(resolve):
    result = resolve("A _||_ C | B", "B _||_ D | C")
    assert (edges(result), result["world"], result["status"]) == ({"AB", "BC", "CD"}, "open", "consistent")
    assert not any(edge["compelled"] for edge in result["edges"])


def test_three_rotations_of_a_cycle(resolve):
    result = resolve("A -> B -> C", "B -> C -> A", "C -> A -> B")
    (cut,) = [arrow for arrow in result["arrows"] if arrow["fate"] != "kept"]
    assert (len(edges(result)), cut["fate"]) == (2, "loop")
    assert f"{cut['from']} -> {cut['to']}" in {claim for _, claim in lost(result)}


def test_a_shortcut_past_an_unseen_variable_is_absorbed(resolve):
    result = resolve("A -> C", "A -> B -> C")
    assert (edges(result), lost(result), result["status"]) == ({"AB", "BC"}, [], "perfect")
    (absorbed,) = [arrow for arrow in result["arrows"] if arrow["fate"] == "absorbed"]
    assert (absorbed["path"], absorbed["path_by"]) == (["A", "B", "C"], ["s2"])
    assert result["agents"][0]["network"]["edges"] == [["A", "C"]]
    assert edges(resolve("A -> C", "A -> B -> C", keep_absorbed=True)) == {"AB", "BC", "AC"}


def test_pairs_never_seen_together_are_reported(resolve):
    result = resolve("A -> B", "B -> C")
    assert (edges(result), result["never_seen_together"]["pairs"]) == ({"AB", "BC"}, [["A", "C"]])


def test_an_arrow_that_nobody_left_out_stays(resolve):
    assert edges(resolve("A -> M", "M -> C", "A -> C")) == {"AM", "MC", "AC"}


def test_nine_against_one(resolve):
    result = resolve(*["A -> B"] * 9, "dag { A B }")
    assert (edges(result), lost(result)) == ({"AB"}, [("s10", "no link between A and B")])
    assert result["edges"][0]["against"] == ["s10"]
    assert result["edges"][0]["rise_without"] == 8
    assert result["agents"][1]["differences"]["added"] == [["A", "B"]]
    assert edges(resolve(*["A -> B"] * 9, "dag { A B }", weight={"s10": 20})) == set()
    assert edges(resolve(*["A -> B"] * 9, "dag { A B }", silence=20)) == set()


def test_one_dispute_does_not_change_the_habit(resolve):
    result = resolve(*["dag { A C }"] * 9, "A -> B -> C")
    assert (len(edges(result)), result["habit"]) == (1, "causal")
    (claim,) = result["overruled"]
    assert claim["agent"] == "s10"
    assert "no link between A and C" in [other["claim"] for other in claim["conflicts_with"]]


def test_several_pairs_do_and_are_listed(resolve):
    result = resolve("dag { A X Y Z }", "A -> B -> {X Y Z}")
    assert (result["habit"], lost(result), len(result["excused"])) == ("direct", [], 3)
    assert lost(resolve("dag { A X Y Z }", "A -> B -> {X Y Z}", habit="causal"))


def test_a_hidden_common_cause_absorbs_a_statistical_link(resolve):
    result = resolve("X -> Y", "X <- H -> Y", habit={"s1": "statistical"})
    assert (edges(result), lost(result)) == ({"HX", "HY"}, [])
    assert [arrow["path"] for arrow in result["arrows"] if arrow["fate"] == "absorbed"] == [["X", "H", "Y"]]
    assert result["agents"][0]["network"] == {"edges": [], "confounded": [["X", "Y"]]}


def test_a_chain_drawn_both_ways(resolve):
    assert edges(resolve("A -> B -> C", "C -> B -> A")) == {"AB", "BC"}


@pytest.mark.parametrize(("size", "copies"), [(1, 1), (4, 1), (9, 3), (40, 1), (150, 2)])
def test_one_dag_comes_back_with_its_own_arrows(size, copies):
    graph = random_dag([f"v{n}" for n in range(size)], 3 / (size + 1), random.Random(size))
    result = coordinator.resolve([drawing("same", graph)] * copies)
    assert (result.status, result.dag) == ("perfect", Dag(graph.edges, graph))
    assert len(result.to_dict()["cover"]) <= size


def test_names_that_differ_in_case_or_spacing(resolve):
    result = resolve("Smoking -> X", '"smoking " -> Y')
    assert result["variables"] == ["Smoking", "X", "Y"]
    assert "one variable" in result["warnings"][0]["message"]
    assert resolve("a -> A", "A -> Y")["variables"] == ["A", "Y", "a"]


def test_typos_aliases_groups_and_labels(resolve):
    sources = "Smoking -> Cancer\nGene1 -> Cancer", "Smokng -> Tar.a -> Tar.b -> Cancer\nTar.a -> Cancer\nGene2"
    assert [w["message"] for w in resolve(*sources)["warnings"]] == [
        "'Smoking' and 'Smokng' may be one variable; if so, add --alias 'Smokng=Smoking'"
    ]
    result = resolve(*sources, alias=["Smokng=Smoking"], group={"Tar": ["Tar.*"]}, label={"Tar": "Tar in the lungs"})
    assert edges(result) == {"SmokingTar", "TarCancer", "Gene1Cancer"}
    assert [edge["rise_without"] for edge in result["edges"] if edge["from"] == "Tar"] == [2]  # one vote an agent
    assert result["labels"] == {"Tar": "Tar in the lungs"}
    with pytest.raises(InputError, match="cannot be folded"):
        resolve("A _||_ X\nB _||_ Y", group=["G=A,B"])


def test_confounders_and_latent_variables_are_kept(resolve):
    result = resolve("dag { A <-> B  U [latent]  U -> {C D}  A [exposure] }")
    assert result["confounded"] == [{"between": ["A", "B"], "support": ["s1"]}]
    assert (edges(result), result["status"]) == ({"UC", "UD"}, "consistent")
    assert result["roles"] == {"latent": ["U"], "exposure": ["A"], "outcome": []}
    assert not any("U" in statement["given"] for statement in result["cover"])


def test_forbidding_a_link_makes_no_collider(resolve):
    assert edges(resolve("X -> Y -> Z", forbid=["X -> Z", "Z -> X"])) == {"XY", "YZ"}


def test_a_required_arrow_in_a_pool_with_no_perfect_map(resolve):
    result = resolve("A _||_ C | B, D\nB _||_ D | A, C", require="A -> B")
    (claim,) = result["overruled"]
    assert (result["perfect_map"], claim["unrepresented"], claim["minimal"]) == (False, True, True)
    assert "AB" in edges(result)
    assert [other["line"] for other in claim["conflicts_with"]] == [3 - claim["line"]]
    assert not resolve("A _||_ C | B, D\nB _||_ D | A, C", world="open")["overruled"]


def test_a_perfect_map_is_turned_to_fit_the_constraints(resolve):
    chain = [f"v{n:02}" for n in range(30)]
    text = "\n".join(map(str, Dag(itertools.pairwise(chain)).markov_statements()))
    result = resolve(text, require=[("v29", "v28")])
    assert (result["status"], "v01v00" in edges(result)) == ("perfect", True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"require": ["A -> B", "B -> A"]}, "A -> B and B -> A are both required"),
        ({"require": "A -> B -> C -> A"}, "cycle"),
        ({"require": "A -> B", "forbid": "A -> B"}, "both required and forbidden"),
        ({"require": "A -> B -> C", "tier": ["C", "A"]}, "later tier"),
        ({"require": "A -> Q"}, "unknown variable 'Q'"),
        ({"forbid": "A"}, "expected arrows"),
        ({"weight": {"s9": 1}}, "no agent 's9'"),
        ({"weight": {"s1": -1}}, "negative"),
        ({"efort": 2}, "did you mean 'effort'"),
        ({"time_limit": float("nan")}, "--time-limit"),
    ],
)
def test_bad_options(resolve, options, cause):
    with pytest.raises(InputError, match=cause):
        resolve("A -> B -> C", **options)


def test_tiers_forbid_paths_and_filters_exclude_arrows(resolve):
    assert len(edges(resolve("A -> B -> C", tier=["C", "A"]))) == 1
    sources = "A -> B -> C", "A -> B\nC"
    assert fates(resolve(*sources, silence=0.1)) == {"AB": "kept", "BC": "kept"}
    for option in ({"min_support": 2}, {"min_share": 0.6}):
        assert fates(resolve(*sources, silence=0.1, **option)) == {"AB": "kept", "BC": "excluded"}


def test_a_closed_world_that_the_constraints_empty(resolve):
    options = {"forbid": ["A -> B", "B -> A"]}
    assert resolve("A _||_ C | B", **options)["world"] == "open"
    with pytest.raises(InputError, match="--world open"):
        resolve("A _||_ C | B", world="closed", **options)


def test_a_large_closed_pool_drops_just_the_stray_statement(resolve):
    graph = random_dag([f"v{n:02}" for n in range(40)], 0.08, random.Random(3))
    stray = Statement(*next(iter(graph.edges)))
    result = resolve("\n".join(map(str, Dag(graph.edges, graph).markov_statements())), str(stray))
    assert (result["world"], lost(result)) == ("closed", [("s2", str(stray))])
    assert pattern(graph_of([(e["from"], e["to"]) for e in result["edges"]])) == pattern(graph)


def test_a_knowledge_file_adds_to_the_flags(resolve, tmp_path):
    file = tmp_path / "known.toml"
    file.write_text('require = ["C -> D"]\ntier = [["B"], ["A"]]\n[alias]\nZ = "D"\n')
    assert edges(resolve("A -> B\nC Z", knowledge=file, require="A -> D")) == {"CD", "AD"}
    file.write_text('\nrequire = ["C -> D"\n[alias]')
    with pytest.raises(InputError, match=r"known\.toml.*line 3"):
        resolve("A -> B", knowledge=file)


def test_learnt_trust_silences_agents_that_draw_at_random():
    rng, names = random.Random(0), [f"v{n}" for n in range(14)]
    truth = random_dag(names, 0.15, rng)
    sources = {"a": truth, "b": truth, **{f"noise{n}": random_dag(names, 0.15, rng) for n in range(3)}}
    assert set(coordinator.resolve(sources).dag.edges) != set(truth.edges)
    result = coordinator.resolve(sources | {"c": truth}, trust="learn")
    assert set(result.dag.edges) == set(truth.edges)
    assert [agent["trust"] < 0.2 for agent in result.to_dict()["agents"]] == [False] * 3 + [True] * 3


def test_alternatives_come_with_questions(resolve):
    result = resolve("A -> B -> C", "A -> B -> C", "A -> B\nC", alternatives=1)
    assert (result["alternatives"][0]["dropped"], result["alternatives_proved"]) == ([["B", "C"]], True)
    assert [(asked["variables"], asked["yes"], asked["no"]) for asked in result["questions"]] == [
        (["B", "C"], [0], [1])
    ]


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_sources_and_lines_changes_only_line_numbers(seed):
    rng, names = random.Random(seed), "ABCDEFGHIJKL"
    sources = [
        listing("list", random_claims(names, rng, 12)),
        *(drawing(n, view) for n, view in enumerate(random_views(names, rng, 4, 0.2))),
    ]

    def shuffled(source):
        lines = source.text.removeprefix("dag {").removesuffix("}").split("\n")
        return Text(source.name, "\n".join(rng.sample(lines, len(lines))))

    first, second = (
        coordinator.resolve(s, effort=0.1, alternatives=2).to_json()
        for s in (sources, list(map(shuffled, reversed(sources))))
    )
    assert first != second
    assert re.sub(r'"line": \d+', "", first) == re.sub(r'"line": \d+', "", second)


@pytest.fixture
def hard_pool():
    return [listing("a", random_claims("ABCDEFGHIJ", random.Random(0), 400))]


def test_a_search_cut_short_gives_its_best_and_says_so(hard_pool):
    result = coordinator.resolve(hard_pool, prove=True, time_limit=0.3)
    assert (result.to_dict()["stopped"], result.optimal) == ("time limit", False)
    assert result.lower_bound < result.cost
    assert "cut short" in str(result)


def test_an_interrupted_proof_gives_its_best_and_says_so(hard_pool):
    def interrupt(message):
        if message.startswith("Proving"):
            raise KeyboardInterrupt

    result = coordinator.resolve(hard_pool, prove=True, effort=0.05, progress=interrupt)
    assert (result.to_dict()["stopped"], result.optimal) == ("interrupted", False)


def test_a_mismatch_with_pgmpy_is_an_error_and_no_result(resolve, monkeypatch):
    monkeypatch.setattr(verdicts.Verdicts, "links", lambda *_: 0)
    with pytest.raises(ValidationError):
        resolve("A -> B")


def test_objects_in_and_out():
    result = coordinator.resolve(
        {"n": nx.DiGraph([("A", "C")]), "p": DAG([("A", "B"), ("B", "C")]), "d": Dag([("D", "C")])}
    )
    assert set(result.to_pgmpy().edges) == set(result.to_networkx().edges) == {("A", "B"), ("B", "C"), ("D", "C")}
    assert result.to_networkx().edges["D", "C"]["support"] == ["d"]
    assert json.loads(result.to_json()) == result.to_dict()
    with pytest.raises(InputError, match="type int"):
        coordinator.resolve({"n": 3})
