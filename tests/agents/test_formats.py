"""Each reader on a small file with a known meaning, on the same file as other programs save it, and on rubbish."""

import gzip
import io
import zipfile

import networkx as nx
import openpyxl
import pyagrum
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import agrum_cells, cells, network_file, published, random_network
from pgmpy.base import PDAG
from pgmpy.independencies import Independencies

import coordinator
from agents import Text
from agents.brief import FORMATS, Brief
from agents.sources.origins import origin_of, read
from cis import InputError, Statement

NETWORKS = {
    "n.bif": """network "two" { property x = "}"; }
variable A { type discrete [ 2 ] { a0, a1 }; }  // a comment {
variable "B" { type discrete[2] { "b0" "b1" }; property position = (1, 2); }
probability ( A ) { table 0.25, 0.75; }
probability ( B | A ) { default 0.3, 0.7; (a1) 0.9, 0.1; }""",
    "t.bif": """variable A { type discrete [ 2 ] { a0, a1 }; } variable B { type discrete [ 2 ] { b0, b1 }; }
probability ( A ) { default 0.25 0.75; } /* child slowest */ probability ( "B" "A" ) { table 0.3 0.9 0.7 0.1; }""",
    "n.net": """net { node_size = (80 40); }
node A { label = "50% {"; states = ("a0" "a1"); }
discrete node B { states = ( "b0" "b1" ); }
potential (A) { data = (1 3); }  % weights
potential (B | A) { data = ((3 7) (0.9 0.1)); }""",
    "c.net": """class two { inputs = (); node_size = (80 40);
node A { states = ("a0" "a1"); } node B { states = ("b0" "b1"); }
potential (A) { data = (1 3); } potential (B | A) { data = ((3 7) (9 1)); } }""",
    "n.xml": """<?xml version="1.0" encoding="US-ASCII"?><BIF VERSION="0.3"><NETWORK><NAME>two</NAME>
<VARIABLE TYPE="nature"><NAME>A</NAME><OUTCOME>a0</OUTCOME><OUTCOME>a1</OUTCOME></VARIABLE>
<VARIABLE><NAME>B</NAME><OUTCOME>b0</OUTCOME><OUTCOME>b1</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><GIVEN>A</GIVEN><TABLE>0.3 0.7 <!-- a1 --> 0.9 0.1</TABLE></DEFINITION></NETWORK></BIF>""",
    "n.xdsl": """<smile version="1.0" id="two"><nodes>
<cpt id="A"><state id="a0"/><state id="a1"/><probabilities>0.25 0.75</probabilities></cpt>
<cpt id="B"><state id="b0"/><state id="b1"/><parents>A</parents><probabilities>0.3 0.7 0.9 0.1</probabilities></cpt>
</nodes></smile>""",
}
UAI = "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n\n2\n0.25 0.75 # a comment\n4\n0.3 0.7\n0.9 0.1\n"
GRAPHS = {  # Ä -> C <- B, C -- D, and E alone
    "g.dagitty": "pdag { Ä -> C <- B  C -- D  E }",
    "g.dot": """strict digraph "my graph" { rankdir=LR; node [shape=box, label=<<b>x</b>>] /* Z -> Y */
subgraph cluster_0 { label="two
lines"; "Ä"; B } Ä:n -> C:s:w; C -> B [dir=back]; { edge [dir=none] C -> D } E -> D [style=invis] }""",
    "numbered.gv": """digraph { 0 [label="Ä"] 1 [label=B] 2 [label=C] 3 [label=D] 4 [label=E]
0 -> 2 [dir=both, arrowtail=none, arrowhead=normal] 1 -> 2
2 -> 3 [dir=both, arrowtail=none, arrowhead=none] }""",
    "tetrad.txt": "Graph Nodes:\nÄ;B;C;D;E\n\nGraph Edges:\n1. Ä --> C dd nl\n2. C <-- B\n3. C --- D\n\n"
    "Graph Attributes:\nBIC: 3",
    "g.graphml": """<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="d0" for="node" attr.name="name"/>
<graph edgedefault="directed">"""
    + "".join(f'<node id="n{n}"><data key="d0">{name}</data></node>' for n, name in enumerate("ÄBCDE"))
    + """<edge source="n0" target="n2"/><edge source="n1" target="n2"/>
<edge source="n2" target="n3" directed="false"/></graph></graphml>""",
    "edges.csv": "From,To\nÄ,C\nB,C\nC,D\nD,C\nE,\n",
    "typed.csv": "My study;;\n;;\nsource;type;target\nÄ;->;C\n;;\nC;<-;B\nD;undirected;C\nE;;\n",
    "bare.txt": "Ä C\nB C\nC D\nD C\nE\n",
    "matrix.csv": ",Ä,B,C,D,E\nÄ,0,0,1,0,0\nB,0,0,1,0,0\nC,0,0,0,1,0\nD,0,0,1,0,0\nE,0,0,0,0,0\n",
    "weights.csv": "Title\n\nnode;Ä;B;C;D;E\nB;;;-0,5;;\nÄ;;;0,25;;\nC;;;;1;\nD;;;1;;\nE;;;;;\n",
    "fenced.csv": "```\nÄ,B,node,C,D,E\n0,0,ä,1,0,0\n0,0,b,1,0,0\n0,0,c,0,1,0\n0,0,d,1,0,0\n0,0,e,0,0,0\n```",
    "unlabelled.tsv": "Ä\tB\tC\tD\tE\n0\t0\t1\t0\t0\n0\t0\t1\t0\t0\n0\t0\t0\t1\t0\n0\t0\t1\t0\t0\n0\t0\t0\t0\t0\n",
    "from-r.txt": '"Ä" "B" "C" "D" "E"\n"Ä" 0 0 1 0 0\n"B" 0 0 1 0 0\n"C" 0 0 0 1 0\n"D" 0 0 1 0 0\n"E" 0 0 0 0 0',
    "causal-learn.csv": "Ä,B,C,D,E\n0,0,-1,0,0\n0,0,-1,0,0\n1,1,0,-1,0\n0,0,-1,0,0\n0,0,0,0,0\n",
}
OTHERS = {
    "n.uai": UAI,
    "model.txt": '[1] "[A][B|A][C|A:B]"',
    "tiers.txt": "/knowledge\naddtemporal\n1* A B\n2 C\nforbiddirect\nA C\nrequiredirect\nB C\n",
    "tests.csv": 'x,y,given,p\nA,B,"C,D",0.5\nA,C,,0.001\n',
    "r.json": '{"format": 1, "variables": ["A", "B"], "edges": [{"from": "A", "to": "B"}], "states": {"A": ["0", "1"]},'
    '"tables": [{"variable": "A", "parents": [], "rows": [[0.5, 0.5]]}]}',
}
SAVED = {
    "as it is": str.encode,
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "with a BOM": lambda text: text.encode("utf-8-sig"),
    "as UTF-16": lambda text: text.encode("utf-16"),
}


def document(name, content):
    return read(Text(name, content))[0]


def workbook(rows):
    book, stored = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stored)
    return stored.getvalue()


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("name", NETWORKS)
def test_networks(name, save):
    for each in (name, "no-hint.txt"):
        model = document(each, save(NETWORKS[name])).model
        assert model.states == {"A": ("a0", "a1"), "B": ("b0", "b1")}
        assert model.table_of["A"].values.tolist() == [0.25, 0.75]
        assert model.table_of["B"].values.tolist() == [[0.3, 0.7], [0.9, 0.1]]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("name", GRAPHS)
def test_graphs(name, save):
    drawing = document(name + ".gz", gzip.compress(save(GRAPHS[name]))).knowledge
    assert (set(drawing.variables), set(drawing.arrows)) == (set("ÄBCDE"), {("Ä", "C"), ("B", "C")})
    assert (set(drawing.undirected), drawing.form) == ({("C", "D")}, "partly directed graph")


def test_workbooks():
    edges = workbook([["Study"], [], [None, "from", "to"], [None, 1, "B"], [], [None, "B", 2.5]])
    assert document("e.xlsx", edges).knowledge.arrows == {("1", "B"): 4, ("B", "2.5"): 6}
    matrix = workbook([[None, "A", "B"], ["A", 0, True], ["B", 0, 0]])
    assert document("m.xlsx", matrix).knowledge.arrows == {("A", "B"): 2}


def test_uai_and_model_strings():
    assert document("n.uai", UAI).model.table_of["var_1"].values.tolist() == [[0.3, 0.7], [0.9, 0.1]]
    markov = document("m.uai", "MARKOV 3 2 2 2 2 2 0 1 2 1 2 4 1 2 3 4 4 1 1 1 1")
    assert set(markov.knowledge.undirected) == {("var_0", "var_1"), ("var_1", "var_2")}
    assert markov.model.marginal(["var_0"]).values.tolist() == pytest.approx([0.3, 0.7])
    for text in ("[A][B|A][C|A:B]", OTHERS["model.txt"], "model:\n   [A][B|A]\n   [C|A:B]\nnodes: 3"):
        assert set(document("m.txt", text).knowledge.arrows) == {("A", "B"), ("A", "C"), ("B", "C")}


def test_statement_tables():
    text = 'Tests\nX;Y;Given;P-value\nA;B;C D;0,5\nA;C;;1e-99\nD;B;"{A, C}";0,05\n'
    said = document("t.csv", text).knowledge.assertions
    assert [(each.statement, each.independent, round(each.weight, 2), each.line) for each in said] == [
        (Statement("A", "B", ["C", "D"]), True, 2.3, 3),
        (Statement("A", "C"), False, 10, 4),
        (Statement("D", "B", ["A", "C"]), False, 0, 5),
    ]
    (weighted,) = document("t.csv", "x,y,given,independent,weight\nA,B,C;D,no,2.5").knowledge.assertions
    assert weighted == (Statement("A", "B", ["C", "D"]), False, 2.5, 2)


def test_tetrad_knowledge_is_hard_knowledge():
    sources = [Text("g.dagitty", "A -> B  A -> C  C -> B"), Text("k.txt", OTHERS["tiers.txt"])]
    assert coordinator.resolve(sources).dag.edges == (("B", "C"),)
    with pytest.raises(InputError, match=r"k\.txt: unknown variable 'C'"):
        coordinator.resolve([Text("g.dagitty", "A -> B"), sources[1]])


def test_the_format_can_be_named_and_is_reported():
    (agent,) = coordinator.resolve([Text("pairs.ci", "A,B\nC,D")], format="edges").to_dict()["agents"]
    assert (agent["format"], agent["network"]["edges"]) == ("edges", [["A", "B"], ["C", "D"]])


@pytest.mark.parametrize("name", ["asia", "child", "alarm", "hepar2"])
def test_published_networks_have_pgmpys_tables(name):
    assert cells(coordinator.resolve([network_file(name)]).to_pgmpy()) == cells(published(name))


def test_python_objects():
    model = random_network(list("ABCDE"), 0)
    assert cells(coordinator.resolve({"a": model}).to_pgmpy()) == cells(model)
    agrum = pyagrum.fastBN("A{x|y|z}->B<-C[4];B->D<-A")
    assert cells(coordinator.resolve({"a": agrum}).to_pgmpy()) == agrum_cells(agrum)
    field = pyagrum.fastMRF("A--B[3]--C;C--D")
    engine = pyagrum.ShaferShenoyMRFInference(field)
    assert list(coordinator.resolve({"a": field}).query("B").to_dict().values()) == pytest.approx(
        engine.posterior("B").tolist()
    )
    assert coordinator.resolve({"a": Independencies(["A", "C", "B"])}).to_dict()["status"] == "perfect"
    assert origin_of(nx.Graph([(1, 2)])).knowledge.form == "Markov network"
    pattern = origin_of(PDAG([("A", "B")], [("B", "C")])).knowledge
    assert (set(pattern.arrows), set(pattern.undirected)) == ({("A", "B")}, {("B", "C")})


def test_noisy_tables_are_structure_only_and_deterministic_ones_are_expanded():
    noisy = document("n.bif", NETWORKS["n.bif"].replace("default", "property function max; default"))
    assert (noisy.model, list(noisy.knowledge.arrows)) == (None, [("A", "B")])
    assert "structure only" in noisy.warnings[0][1]
    start, _, _ = NETWORKS["n.xdsl"].partition('<cpt id="B">')
    fixed = '<deterministic id="B"><state id="x"/><state id="y"/><parents>A</parents><resultingstates>y x'
    model = document("d.xdsl", f"{start}{fixed}</resultingstates></deterministic></nodes></smile>").model
    assert model.table_of["B"].values.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("name", "old", "new", "error"),
    [
        ("n.bif", "0.9, 0.1", "0.9, 0.2", r":5: the probabilities of 'B' given A=a1 sum to 1.1"),
        ("n.bif", "default 0.3, 0.7;", "", r":5: the table of 'B' has no row for \(a0\)"),
        ("n.bif", "(a1)", "(a2)", r":5: .*'A' has no state 'a2'"),
        ("n.bif", "0.25, 0.75", "-1, 2", r":4: the table of 'A' holds a number that is negative"),
        ("n.bif", "discrete [ 2 ] { a0, a1 }", "continuous", r":2: 'A' is a continuous node"),
        ("n.bif", "( A ) { table 0.25, 0.75", "( A | B ) { default 0.25, 0.75", r":\d: .*cycle"),
        ("n.net", "discrete node", "decision", r":3: 'B' is a decision node"),
        ("n.net", "discrete node", "continuous node", r":3: 'B' is a continuous node"),
        ("n.net", "(3 7)", "(0 0)", r":5: the probabilities of 'B' given A=a0 sum to 0"),
        ("n.xml", '"nature"', '"decision"', r":2: 'A' is a decision node"),
        ("n.xml", "0.9 0.1", "0.9", r":5: the table of 'B' has 3 numbers, and needs 4"),
        ("n.xdsl", "</nodes>", '<equation id="X"/></nodes>', r":4: 'X' is a continuous node"),
        ("tetrad.txt", "C --- D", "C o-> D", r":7: the edge 'o->'"),
        ("matrix.csv", "B,0,0,1", "B,0,0,one", r":3: expected a number"),
        ("tests.csv", "0.001", "7", r":3: the p-value '7'"),
        ("tests.csv", '"C,D"', "C,D", r":2: the row has more cells"),
        ("r.json", '"format": 1', '"format": 2', r":1: this has format 2"),
    ],
)
def test_faults_are_named_and_located(name, old, new, error):
    with pytest.raises(InputError, match=f"^{name}{error}"):
        document(name, (NETWORKS | GRAPHS | OTHERS)[name].replace(old, new))


def swollen_workbook():
    stored = io.BytesIO(workbook([["from", "to"]]))
    with zipfile.ZipFile(stored, "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings2.xml", bytes(70 << 20))
    return stored.getvalue()


def sparse_workbook():
    book, stored = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(stored)
    return stored.getvalue()


def many_parents():
    names = [f"v{n}" for n in range(30)]
    declared = "".join(f"variable {v} {{ type discrete [2] {{ a, b }}; }}\n" for v in names)
    return declared + f"probability ( v0 | {', '.join(names[1:])} ) {{ default 0.5, 0.5; }}"


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.bif", lambda: bytes(65 << 20), "limit of 64 MiB"),
        ("a.csv.gz", lambda: gzip.compress(bytes(80 << 20), 1), "100 times"),
        ("a.xlsx", swollen_workbook, "100 times"),
        ("a.xlsx", sparse_workbook, "spans more than"),
        ("a.bif", many_parents, "'v0', with 29 parents, is too large"),
        ("a.xml", lambda: '<!DOCTYPE BIF [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><BIF>&b;</BIF>', "entities"),
        ("a.graphml", lambda: "<graphml>" + "<a>" * 5000, "depth"),
        ("a.json", lambda: "[" * 200_000, "nested too deeply"),
        ("a.net", lambda: "net " + "{" * 5000, "nest deeper"),
        ("a.dot", lambda: "digraph " + "{" * 5000, "nested deeper"),
        ("a.bif.gz", lambda: b"variable", "not a gzip file"),
    ],
)
def test_limits(name, make, cause):
    with pytest.raises(InputError, match=cause):
        document(name, make())


@settings(max_examples=2000, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(NETWORKS | GRAPHS | OTHERS)), st.sampled_from([None] * 20 + [*FORMATS]), st.data())
def test_any_text_gives_a_result_or_a_located_error(name, forced, data):
    text = (NETWORKS | GRAPHS | OTHERS)[name]
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        piece = data.draw(st.text('{}()[]<>|,;:"\\/%#=-. \n\t019AB²', max_size=3) | st.text(max_size=2))
        text = text[:start] + piece + text[start + data.draw(st.integers(0, 12)) :]
    try:
        assert read(Text(name, text), Brief(forced))[0].knowledge
    except InputError as error:
        assert error.file == name and error.line
