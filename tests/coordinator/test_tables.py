"""Pooling the agents' numbers, and queries, against pgmpy and arithmetic."""

import json
import random

import networkx as nx
import numpy as np
import pytest
from networks import marginal_network, network, network_file, posterior, published, random_network

import coordinator
from agents import Text
from cis import Dag, InputError
from coordinator.cli import main


def pair(prior, rows, states=None):
    return network({("A",): [prior], ("B", "A"): rows}, states)


def tables_of(result):
    return {table["variable"]: table for table in result.to_dict()["tables"]}


@pytest.mark.parametrize("seed", range(3))
def test_alarm_comes_back_from_five_parts(seed):
    alarm = published("alarm")
    shuffled = random.Random(seed).sample(sorted(alarm), len(alarm))
    scopes = [{u for v in shuffled[n::5] for u in (v, *alarm.predecessors(v))} for n in range(5)]
    result = coordinator.resolve({f"part{n}": marginal_network(alarm, scope) for n, scope in enumerate(scopes)})
    assert result.dag.is_equivalent(Dag(alarm.edges, alarm))
    common = result.to_pgmpy()
    assert common.check_model()
    for target in shuffled[:6]:
        given = {v: state for v, state in {"BP": "LOW", "SAO2": "LOW", "CVP": "HIGH"}.items() if v != target}
        expected = pytest.approx(posterior(alarm, target, given), abs=1e-6)
        assert result.query(target, given).to_dict() == expected == posterior(common, target, given)


@pytest.mark.parametrize(("direct", "fate"), [(0, "absorbed"), (0.2, "kept")])
def test_the_numbers_decide_whether_an_arrow_only_stands_for_a_path(direct, fate):
    rows = [[0.9, 0.1], [0.3, 0.7], [0.9 - direct, 0.1 + direct], [0.3 - direct, 0.7 + direct]]
    truth = network({("A",): [[0.4, 0.6]], ("M", "A"): [[0.8, 0.2], [0.1, 0.9]], ("C", "A", "M"): rows})
    result = coordinator.resolve({scope: marginal_network(truth, scope) for scope in ("AM", "MC", "AC")})
    assert [arrow["fate"] for arrow in result.to_dict()["arrows"] if (arrow["from"], arrow["to"]) == ("A", "C")] == [
        fate
    ]
    assert result.query("C", {"A": "s1"}).to_dict() == pytest.approx(posterior(truth, "C", {"A": "s1"}), abs=1e-6)


def test_networks_that_were_cut_out_by_hand_have_their_habit_inferred():
    alarm, parts = published("alarm"), {}
    shuffled = random.Random(0).sample(sorted(alarm), len(alarm))
    for n in range(5):
        scope = {u for v in shuffled[n::5] for u in (v, *alarm.predecessors(v))}
        families = [(v, *sorted(scope.intersection(alarm.predecessors(v)))) for v in sorted(scope)]
        parts[n] = network({family: [[0.5, 0.5]] * 2 ** (len(family) - 1) for family in families})
    result = coordinator.resolve(parts)
    assert (result.dag, result.to_dict()["habit"]) == (Dag(alarm.edges, alarm), "direct")


def test_families_are_pooled_by_weight_with_states_matched_by_name():
    one = pair([0.2, 0.8], [[0.9, 0.1], [0.5, 0.5]], {"A": ["yes", "no"]})
    other = pair([0.4, 0.6], [[0.5, 0.5], [0.1, 0.9]], {"A": ["No", "Yes"]})
    result = coordinator.resolve({"one": one, "other": other}, weight={"other": 3})
    tables = tables_of(result)
    assert tables["A"]["rows"] == [pytest.approx([0.5, 0.5])]
    assert tables["B"]["rows"][0][0] == pytest.approx((0.2 * 0.9 + 3 * 0.6 * 0.1) / (0.2 + 3 * 0.6))
    assert (tables["B"]["origin"], tables["B"]["agents"]) == ("pooled", ["one", "other"])
    first, second = result.to_dict()["disagreements"]
    assert (first["variable"], first["distance"], second["variable"]) == ("A", 0.4, "B")
    assert (second["given"], second["probabilities"]) == ({"A": "yes"}, {"one": 0.9, "other": 0.1})
    assert "P(B=s0 | A=yes): one 0.9, other 0.1" in str(result)


def test_states_that_differ_are_an_error_until_mended():
    sources = {"a": pair([0.5, 0.5], [[1, 0], [0, 1]]), "b": pair([0.5, 0.5], [[1, 0], [0, 1]], {"B": ["s0", "x"]})}
    with pytest.raises(InputError, match="states of 'B' are s0, x here, but s0, s1 for a"):
        coordinator.resolve(sources)
    assert coordinator.resolve(sources, tables=False).to_dict()["tables"] == []
    assert tables_of(coordinator.resolve(sources, recode="b:B=x:s1"))["B"]["origin"] == "stated"


def test_a_family_that_nobody_covers_is_fitted_to_its_parts():
    truth = network(
        {("A",): [[0.3, 0.7]], ("B",): [[0.6, 0.4]], ("C", "A", "B"): [[0.9, 0.1], [0.6, 0.4], [0.5, 0.5], [0.1, 0.9]]}
    )
    result = coordinator.resolve({"a": marginal_network(truth, "AC"), "b": marginal_network(truth, "BC")})
    assert (tables_of(result)["C"]["origin"], "Estimated" in str(result)) == ("estimated", True)
    for given in ({"A": "s0"}, {"A": "s1"}, {"B": "s0"}, {"B": "s1"}):
        assert result.query("C", given).to_dict() == pytest.approx(posterior(truth, "C", given), abs=1e-6)


def test_no_table_is_invented():
    sources = {"a": pair([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]), "c": network({("C",): [[0.5, 0.5]]})}
    result = coordinator.resolve(sources | {"expert": Text("e.dagitty", "B -> C -> D")})
    assert (list(tables_of(result)), [each["variable"] for each in result.to_dict()["untabled"]]) == (
        ["A", "B"],
        ["C", "D"],
    )
    assert result.query("B").to_dict() == pytest.approx({"s0": 0.55, "s1": 0.45})
    with pytest.raises(InputError, match="needs the table of 'C'"):
        result.query("A", {"C": "s0"})


@pytest.mark.parametrize("seed", range(6))
def test_queries_and_agents_networks_agree_with_pgmpy(seed):
    names, rng = list("ABCDEFG"), random.Random(seed)
    model, scope = random_network(names, seed), rng.sample(names, 4)
    result = coordinator.resolve({"whole": model, "part": marginal_network(model, scope)})
    target, given = scope[0], dict.fromkeys(scope[1 : rng.randint(1, 4)], "s1")
    expected = pytest.approx(posterior(model, target, given))
    assert result.query(target, given).to_dict() == expected
    assert posterior(result.for_agent("part").to_pgmpy(), target, given) == expected


def test_much_evidence_does_not_underflow():
    tables = {("A",): [[0.5, 0.5]]} | {(f"x{n}", "A"): [[0.001, 0.999], [0.001001, 0.998999]] for n in range(150)}
    found = coordinator.query({"a": network(tables)}, "A", {f"x{n}": "s0" for n in range(150)})
    assert found.probabilities["s0"] == pytest.approx(1 / (1 + 1.001**150))


def test_the_query_command(tmp_path, capsys):
    asia = str(network_file("asia"))
    assert main(["query", asia, "lung", "--given", "Xray=Yes", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == pytest.approx(posterior(published("asia"), "lung", {"xray": "yes"}))
    impossible = ["--given", "smoke=yes", "--given", "either=no", "--given", "tub=yes"]
    for flags, cause in [
        (impossible, "gives either=no with tub=yes no"),
        (["--given", "xray=3"], "'xray' has no state"),
    ]:
        assert (main(["query", asia, "lung", *flags]), cause in capsys.readouterr().err) == (2, True)


def test_each_agent_answers_beside_the_common_network(ray_runtime):
    sources = {
        "a": pair([0.2, 0.8], [[1, 0], [0, 1]]),
        "b": pair([0.6, 0.4], [[1, 0], [0, 1]]),
        "c": nx.DiGraph([("A", "B")]),
    }
    found = coordinator.query(sources, "B", runtime=ray_runtime)
    assert found.probabilities["s0"] == pytest.approx(0.4)
    assert {agent: answer["s0"] for agent, answer in found.agents.items()} == pytest.approx({"a": 0.2, "b": 0.6})
    assert coordinator.resolve(sources, runtime=ray_runtime).to_json() == coordinator.resolve(sources).to_json()


def colliders(dag):
    graph = dag.to_networkx()
    return list(nx.dag.v_structures(graph))


def test_a_markov_square_gets_one_chord():
    result = coordinator.resolve([Text("m.dot", "graph { A -- B -- C -- D -- A }")])
    assert (len(result.dag.edges), colliders(result.dag), result.optimal) == (5, [], True)
    assert [claim["unrepresented"] for claim in result.to_dict()["overruled"]] == [True]


@pytest.mark.parametrize("seed", range(12))
def test_a_markov_network_gives_a_minimal_triangulation(seed):
    links = nx.relabel_nodes(nx.gnp_random_graph(5 + seed, 3 / (5 + seed), seed), str)
    dag = coordinator.resolve({"m": links}).dag
    filled = dag.to_networkx().to_undirected()
    assert nx.is_chordal(filled) and not colliders(dag) and all(filled.has_edge(*link) for link in links.edges)
    for chord in (edge for edge in dag.edges if not links.has_edge(*edge)):
        assert not nx.is_chordal(nx.restricted_view(filled, [], [chord]))


def test_a_markov_network_keeps_its_distribution():
    factors = np.random.default_rng(0).random((5, 2, 2))
    scopes = "".join(f"2 {n} {(n + 1) % 5} " for n in range(5))
    text = f"MARKOV 5 2 2 2 2 2 5 {scopes}" + "".join(f"4 {' '.join(map(str, each.ravel()))} " for each in factors)
    joint = np.einsum("ab,bc,cd,de,ea->abcde", *factors)[:, 1, :, 0].sum(axis=(1, 2))
    found = coordinator.resolve([Text("m.uai", text)]).query("var_0", {"var_1": 1, "var_3": 0})
    assert list(found.probabilities.values()) == pytest.approx(joint / joint.sum())


@pytest.mark.parametrize("name", ["asia", "child", "alarm"])
def test_a_partly_directed_graph_claims_no_direction_for_its_links(name):
    truth = Dag(published(name).edges)
    text = (
        "pdag {" + " ".join(f"{b} <- {a}" if (a, b) in truth.compelled else f"{b} -- {a}" for a, b in truth.edges) + "}"
    )
    alone = coordinator.resolve([Text("pc.dagitty", text)])
    assert (alone.status, alone.dag.is_equivalent(truth)) == ("perfect", True)
    for arrow in (loose := min(set(truth.edges) - truth.compelled), loose[::-1]):
        steered = coordinator.resolve([Text("pc.dagitty", text), Text("expert.dagitty", " -> ".join(arrow))])
        assert (arrow in steered.dag.edges, steered.cost) == (True, 0)
