import xml.etree.ElementTree as ET

import networkx as nx
import pyagrum
import pygraphviz
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import agrum_cells, cells, network, network_file, published, random_network
from pgmpy import readwrite

import coordinator
from agents import Text
from agents.sources.origins import origin_of, read
from cis import InputError
from coordinator.cli import main

PGMPY = {"bif": "BIFReader", "xmlbif": "XMLBIFReader", "xdsl": "XDSLReader"}
WITH_TABLES, GRAPHS = ["json", "bif", "xmlbif", "net", "xdsl"], ["dagitty", "dot", "graphml", "csv", "ci"]
NASTY = ["<script>", "=1+1", "a&amp;b", 'say "no"', "\\N", "blood pressure"]


@pytest.mark.parametrize("suffix", WITH_TABLES)
def test_networks_are_read_back_by_us_and_by_others(tmp_path, suffix):
    path, expected = tmp_path / f"out.{suffix}", cells(published("alarm"))
    assert main(["resolve", str(network_file("alarm")), "-o", str(path)]) == 0
    assert cells(coordinator.resolve([path]).to_pgmpy()) == pytest.approx(expected)
    if suffix in PGMPY:
        assert cells(getattr(readwrite, PGMPY[suffix])(str(path)).get_model()) == pytest.approx(expected)
    if suffix == "xdsl":  # pyAgrum takes the parents of an XDSL table in another order than GeNIe and pgmpy do
        assert agrum_cells(pyagrum.loadBN(str(path))).keys() == expected.keys()
    if suffix in ("bif", "net"):
        assert agrum_cells(pyagrum.loadBN(str(path))) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("suffix", [*GRAPHS, "json"])
def test_graphs_are_read_back(tmp_path, suffix):
    result = coordinator.resolve([Text("g.dagitty", 'A -> "b c" <- C  "b c" -> D  E [latent]  A <-> D')])
    result.save(path := tmp_path / f"out.{suffix}")
    again = coordinator.resolve([path])
    assert again.dag == result.dag
    assert suffix == "ci" or again.to_dict()["confounded"][0]["between"] == ["A", "D"]
    assert suffix in ("ci", "csv") or again.to_dict()["roles"]["latent"] == ["E"]
    if suffix in ("dot", "graphml"):
        theirs = pygraphviz.AGraph(path) if suffix == "dot" else nx.read_graphml(path)
        assert (set(theirs.nodes()), set(theirs.edges())) == (
            set(result.dag.variables),
            {*result.dag.edges, ("A", "D")},
        )


def round_trip(model, path):
    """Whether it was written; if so, it must come back the same."""
    result = coordinator.resolve({"a": model}, validate=False)
    try:
        result.save(path)
    except InputError as error:
        names = [*model, *(state for states in model.states.values() for state in states)]
        assert any(repr(name) in str(error) for name in names) and not path.exists()
        return False
    document, _ = read(origin_of(path))
    assert set(document.knowledge.variables) == set(model)
    assert path.suffix == ".ci" or set(document.knowledge.arrows) == set(model.edges)
    assert path.suffix[1:] in GRAPHS or document.model.states == {v: tuple(s) for v, s in model.states.items()}
    return True


@pytest.mark.parametrize("suffix", WITH_TABLES)
def test_awkward_names_come_back_or_are_refused(tmp_path, suffix):
    states = ["very low", "(1,999, 20]"]
    spaced = network({("blood pressure",): [[0.5, 0.5]]}, {"blood pressure": states})
    assert round_trip(spaced, tmp_path / f"a.{suffix}") == (suffix in ("json", "xmlbif"))
    plain = network({("P",): [[0.5, 0.5]]}, {"P": states})
    assert round_trip(plain, tmp_path / f"b.{suffix}") == (suffix in ("json", "xmlbif", "net"))


names = st.text("aB1_ .,;:'\"\\/*#%&<>=-+|(){}[]é@", min_size=1, max_size=4).filter(str.strip) | st.sampled_from(
    [*NASTY, "node", "graph", "table", "default", "property", "variable", "not", "from", "type", "0", "NA"]
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(names, min_size=5, max_size=5, unique=True), st.integers(1, 3), st.sampled_from(WITH_TABLES + GRAPHS))
def test_no_name_is_altered_in_silence(tmp_path_factory, words, size, suffix):
    model = random_network(words[:size], 3, {words[0]: words[3:]})
    assert round_trip(model, tmp_path_factory.mktemp("out") / f"a.{suffix}") or suffix not in ("json", "dagitty", "ci")


def test_pictures_keep_text_as_text_and_tell_edges_apart(tmp_path):
    a, b, c, d, e, f = NASTY
    agreed = [(a, c), (b, c), (d, e), (e, f)]
    graphs = [nx.DiGraph(agreed), nx.DiGraph(agreed), nx.DiGraph([*agreed[:3], (a, f)])]
    result = coordinator.resolve(dict(enumerate(graphs)), habit="direct")
    result.save(tmp_path / "a.svg")
    result.save(tmp_path / "a.png")
    svg = ET.parse(tmp_path / "a.svg")
    assert {text.text for text in svg.iterfind(".//{*}text")} >= set(NASTY)
    edges = [g for g in svg.iterfind(".//{*}g[@class='edge']") if g.get("id")[1].isdigit()]
    looks = {(g.find("{*}path").get("stroke-dasharray"), g.find("{*}polygon").get("fill") == "none") for g in edges}
    assert (len(edges), len(looks)) == (5, 4)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_network_without_tables_is_not_written_as_one(tmp_path):
    with pytest.raises(InputError, match=r"a\.bif: BIF needs discrete tables, and there are none for 'A', 'B'"):
        coordinator.resolve([Text("g.dagitty", "A -> B")]).save(tmp_path / "a.bif")
    assert not list(tmp_path.iterdir())


def test_each_agents_network_is_written_but_never_over_a_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.dagitty").write_text("A -> C")
    (tmp_path / "b.dagitty").write_text("A -> B -> C")
    assert main(["resolve", "a.dagitty", "b.dagitty", "-o", "{agent}.dagitty"]) == 2
    assert main(["resolve", "a.dagitty", "b.dagitty", "-o", "new-{agent}.dot"]) == 0
    assert coordinator.resolve(["new-a.dot"]).dag.edges == (("A", "C"),)
    coordinator.resolve({"../up": nx.DiGraph([("A", "B")])}).save("{agent}.csv")
    assert (tmp_path / "..%2Fup.csv").exists()
