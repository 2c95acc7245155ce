import json
import pickle
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import posterior, published
from sites import EDGES, categorical, clinic, continuous

import coordinator
from agents import Text
from agents.data import messages
from agents.messages import Adopt, Agree, Testify
from cis import Dag, InputError
from coordinator.runtimes.inline import Inline
from coordinator.runtimes.on_ray.transport import OnRay

Testify.__test__ = False


def three(make, rows=500, **keywords):
    return {f"site{n}": make(rows, n, **keywords) for n in range(3)}


def links(result):
    return set(map(frozenset, result.dag.edges))


@pytest.mark.parametrize("share", ["scores", "counts", "claims", ["counts", "site0=claims", "site1=scores"]])
@pytest.mark.parametrize("make", [categorical, continuous])
def test_the_structure_is_recovered(make, share):
    result = coordinator.resolve(three(make), share=share)
    assert set(result.dag.edges) == EDGES
    assert result.to_dict()["validation"]["checked"]


def test_alarm_from_ten_sites():
    model = published("alarm")
    with warnings.catch_warnings(action="ignore"):
        table = model.simulate(10_000, seed=4, show_progress=False)
    found = coordinator.resolve({n: table[n::10] for n in range(10)}, share="counts").dag
    assert len(found.equivalence_class ^ Dag(model.edges).equivalence_class) <= 6


@pytest.mark.parametrize("share", ["scores", "counts"])
def test_populations_that_differ_make_no_false_edge(share):
    sites = {f"site{n}": categorical(1500, n, p, p) for n, p in enumerate((0.15, 0.5, 0.85))}
    assert frozenset("AB") in links(coordinator.resolve(pd.concat(sites.values())))
    result = coordinator.resolve(sites, share=share)
    assert (set(result.dag.edges), result.to_dict()["data"]["differs_by_site"]) == (EDGES, ["A", "B"])


def test_sites_with_different_columns():
    sites = {"a": categorical(900, 1)[[*"ABC"]], "b": categorical(800, 2)[[*"BCD"]], "c": categorical(700, 3)[[*"CDE"]]}
    result = coordinator.resolve(sites).to_dict()
    edges = {(edge["from"], edge["to"]): edge["data"] for edge in result["edges"]}
    assert edges.keys() == EDGES
    assert (edges["C", "D"]["rows"], edges["C", "D"]["sites"], edges["C", "D"]["confidence"]) == (1500, ["b", "c"], 1)
    assert result["never_seen_together"]["pairs"] == [["A", "D"], ["A", "E"], ["B", "E"]]


def test_a_large_table_is_finished_on_all_its_rows():
    table, rng = categorical(400_000, 0), np.random.default_rng(1)
    table["F"] = rng.random(len(table)) < 0.5 + 0.009 * (table.E == "yes")
    assert set(coordinator.resolve(table).dag.edges) == EDGES | {("E", "F")}


def test_the_data_overrules_an_expert_unless_the_expert_weighs_more():
    sources = three(categorical) | {"expert": Text("expert.dagitty", "A -> E; C; D -> E; D -> Hidden")}
    result = coordinator.resolve(sources)
    assert set(result.dag.edges) == EDGES | {("D", "Hidden")}
    (lost,) = [claim for claim in result.to_dict()["overruled"] if claim["claim"] == "no link between C and D"]
    assert (lost["agent"], lost["conflicts_with"][0]["agent"]) == ("expert", "data")
    heavy = coordinator.resolve(sources, weight={"expert": 50})
    assert ("A", "E") in heavy.dag.edges
    assert "data" in {claim["agent"] for claim in heavy.to_dict()["overruled"]}
    assert not result.optimal


def test_a_drawn_cause_that_nobody_measured_does_not_stop_a_query(tmp_path):
    sites = three(categorical)
    result = coordinator.resolve(sites | {"expert": nx.DiGraph([("Unmeasured", "C")])})
    assert [each["variable"] for each in result.to_dict()["untabled"]] == ["Unmeasured", "C"]
    result.save(tmp_path / "r.json")
    expected = coordinator.resolve(sites).query("E", {"A": "yes"}).to_dict()
    assert coordinator.query(tmp_path / "r.json", "E", {"A": "yes"}).to_dict() == pytest.approx(expected)
    with pytest.raises(InputError, match="nobody has numbers"):
        result.query("C", {"Unmeasured": "yes"})


@pytest.mark.parametrize(
    "drawn", ["A -> E; B -> D", "U [latent]; U -> A; U -> E", "E -> D; C", "B -> H -> E; C -> G -> E"]
)
@pytest.mark.parametrize("weight", [1, 3])
def test_an_experts_detour_does_not_displace_what_the_data_shows_strongly(drawn, weight):
    result = coordinator.resolve(three(categorical) | {"e": Text("e.dagitty", drawn)}, weight={"e": weight})
    assert links(result) >= set(map(frozenset, EDGES))


def test_a_site_of_weight_0_is_not_heard():
    result = coordinator.resolve({"site": categorical(300, 0), "expert": nx.DiGraph([("A", "E")])}, weight={"site": 0})
    assert (result.dag.edges, result.to_dict()["data"]["sites"]) == ((("A", "E"),), [])


def test_an_expert_directs_what_the_data_cannot():
    sites = {name: table[[*"CDE"]] for name, table in three(categorical).items()}
    for chain in ("CDE", "EDC"):
        result = coordinator.resolve(sites | {"expert": nx.path_graph(chain, nx.DiGraph)})
        assert (set(result.dag.edges), result.status) == ({(chain[0], "D"), ("D", chain[2])}, "consistent")


def test_constraints_hold():
    result = coordinator.resolve(three(categorical), tier=["E", "A,B"], require="A -> B", forbid=["C -> D", "D -> C"])
    assert ("A", "B") in result.dag.edges
    assert frozenset("CD") not in links(result)
    assert not {"A", "B"} & set(result.dag.ancestors("E"))


@pytest.mark.parametrize(("share", "tolerance"), [("counts", 0.002), ("scores", 0.02)])
def test_tables_are_fitted_to_all_the_rows(share, tolerance):
    sites = three(categorical)
    result, rows = coordinator.resolve(sites, share=share), pd.concat(sites.values())
    expected = (rows.query("A == 'yes' and B == 'no'").C == "yes").mean()
    assert posterior(result.to_pgmpy(), "C", {"A": "yes", "B": "no"})["yes"] == pytest.approx(expected, abs=tolerance)


def test_continuous_data_gives_a_linear_gaussian_network(tmp_path):
    sites = {f"site{n}": continuous(500, n, shift=n) for n in range(3)}
    result, rows = coordinator.resolve(sites), pd.concat(sites.values())
    model = result.to_pgmpy()
    assert model.get_cpds("C").beta == pytest.approx(np.linalg.lstsq(np.c_[np.ones(1500), rows.A, rows.B], rows.C)[0])
    assert result.to_dict()["data"]["differs_by_site"] == ["A", "B"]
    result.save(tmp_path / "r.json")
    mean, covariance = model.to_joint_gaussian()
    a, e = map(list(nx.topological_sort(model)).index, "AE")
    slope = covariance[a, e] / covariance[e, e]
    expected = {"mean": mean[a] + slope * (2 - mean[e]), "sd": (covariance[a, a] - slope * covariance[a, e]) ** 0.5}
    assert coordinator.query(tmp_path / "r.json", "A", {"E": 2}).to_dict() == pytest.approx(expected, abs=1e-6)


def test_mixed_data_can_be_queried_by_number():
    result = coordinator.resolve(three(clinic))
    assert links(result) == {*map(frozenset, EDGES), frozenset(["D", "age"])}
    assert (
        result.query("D", {"age": 80}).probabilities["yes"] > 0.7 > result.query("D", {"age": 40}).probabilities["yes"]
    )


def test_the_check_names_column_and_site_and_settings_mend_each():
    sites, rng = three(clinic, 300), np.random.default_rng(0)
    for name, table in sites.items():
        table["stage"] = rng.integers(2 if name == "site1" else 5, size=300)
        table["scan"] = np.where((name == "site0") | (table.index < 8), table.C, None)
    sites["site2"]["chol"] = 0
    sites["site1"].loc[:48, "chol"] = 0

    def findings(**options):
        warnings = coordinator.resolve(sites, validate=False, **options).to_dict()["warnings"]
        return {(each["agent"], *each["message"].split()[:3]) for each in warnings}

    faults = {("site1", "'chol'", "is", "0"), ("site2", "'chol'", "is", "0"), ("site1", "'stage'", "is", "coded")}
    faults |= {("site1", "'scan'", "is", "nearly"), ("site0", "'patient_id'", "looks", "like")}
    assert faults <= findings()
    ignored = ["site1:scan=ignore", "patient_id=ignore"]
    assert not faults & findings(missing="chol=0", recode="stage=2:1,3:1,4:1", type=ignored)


@pytest.mark.parametrize("make", [categorical, clinic])
def test_the_order_of_rows_columns_and_sites_changes_nothing(make):
    sites = three(make)
    shuffled = {name: table.sample(frac=1, random_state=1).iloc[:, ::-1] for name, table in reversed(sites.items())}
    assert coordinator.resolve(sites).to_json() == coordinator.resolve(shuffled).to_json()


@pytest.mark.parametrize("share", ["scores", "claims", "counts"])
def test_nothing_leaves_a_site_beyond_its_choice(share, ray_runtime, monkeypatch):
    heard = {Inline: [], OnRay: []}
    for kind, log in heard.items():

        def exchange(self, parcels, exchange=kind.exchange, log=log):
            receipts, requests = exchange(self, parcels), {parcel.party: parcel.request for parcel in parcels}
            log += [(requests[party], reply) for party, _, reply in receipts]
            return receipts

        monkeypatch.setattr(kind, "exchange", exchange)
    sites = {name: table.drop(columns=["age", "chol"] * (share == "counts")) for name, table in three(clinic).items()}
    results = [
        coordinator.resolve(sites, share=share, runtime=runtime).to_json() for runtime in ("inline", ray_runtime)
    ]
    assert results[0] == results[1]

    allowed = {Testify, Agree, Adopt}
    if share != "claims":
        allowed |= {messages.Describe, messages.Prepare, messages.CountRows, messages.CountCells}
        allowed |= {messages.Tally} if share == "counts" else {messages.Score, messages.Summarise}
    for log in heard.values():
        assert {type(request) for request, _ in log} == allowed
        assert (b"SECRET" in pickle.dumps([reply for _, reply in log])) == (share == "counts")
        for request, reply in log if share == "scores" else ():
            if isinstance(request, messages.Describe):
                reply = [[c.present, c.zeros, *(c.states or {}).values()] for c in reply.columns.values()]
            if isinstance(request, messages.Describe | messages.CountRows | messages.CountCells):
                assert not any((np.array(counts) % 5).any() for counts in reply)
            if isinstance(request, messages.Score):
                assert reply.shape == (len(request.questions), 8)


def test_a_site_has_the_last_word(tmp_path):
    for name, table in three(categorical).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "site0.csv.toml").write_text('share = "claims"')
    (tmp_path / "site1.csv.toml").write_text("min_cell = 20")
    result = json.loads(coordinator.resolve(sorted(tmp_path.iterdir()), share="counts").to_json())
    told = [(site["name"], site["share"], site["min_cell"]) for site in result["data"]["sites"]]
    assert told == [("site1", "scores", 20), ("site2", "counts", 0)]


def test_a_site_refuses_to_send_exact_tables():
    from agents.agent import Agent
    from agents.sources.origins import origin_of

    with pytest.raises(InputError, match="shares only scores"):
        Agent(origin_of(categorical(50, 0))).answer(messages.Tally(np.zeros((1, 14), np.int32), 1))
