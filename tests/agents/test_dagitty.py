import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.sources.origins import Text, read
from cis import InputError


def parse(text, name="g.dagitty"):
    return read(Text(name, text))[0]


@pytest.mark.parametrize(
    "text",
    [
        "dag { A -> B -> C  A -> C }",
        "DAG mine {\r\nA->B;B->C;A->C;\r\n}",
        "dag{ C <- {A B} A -> B }",
        "dag { A -> {B -> C} }",
        "dag { {A, B} → C; B ← A }",
        'dag {\nbb="-3,-0.5,2,1.2"\n"A" [pos="1,-2"]\nA -> B [pos="1,2", beta=-.5]\nB -> C // so\n# and\nA -> C }',
        "My graph, second try\n\ndag {\nA -> B -> C\nA -> C\n}\n",
        "g <- dagitty('dag { A -> B -> C  A -> C }')",
        "A -> B -> C\nA -> C",
    ],
)
def test_ways_to_draw_one_graph(text):
    reading = parse(text)
    assert set(reading.knowledge.arrows) == {("A", "B"), ("B", "C"), ("A", "C")}
    assert set(reading.knowledge.variables) == {"A", "B", "C"}
    assert not reading.warnings


def test_roles_confounders_cycles_and_lines():
    drawn = parse(
        'dag {\n"x ray" [Exposure,pos="0,0"]\nU [latent]\nY [outcome]\nY <-> "x ray"\nU -> Y\nY -> U\n}', "g.txt"
    ).knowledge
    assert (drawn.exposures, drawn.outcomes, drawn.latent) == ({"x ray"}, {"Y"}, {"U"})
    assert drawn.confounded == {("Y", "x ray"): 5}
    assert drawn.arrows == {("U", "Y"): 6, ("Y", "U"): 7}


def test_a_node_declared_twice_is_one_node_with_a_warning():
    reading = parse("dag {\nA\nB\nA [outcome]\nA -> B\n}")
    assert list(reading.knowledge.variables) == ["A", "B"]
    assert ["lines 2 and 4" in message for _, message in reading.warnings] == [True]


def test_an_unquoted_name_with_a_space_gets_a_warning():
    assert '"blood pressure"' in parse("dag { blood pressure -> stroke }").warnings[0][1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dag {\nA -> \n}", "3: expected a name"),
        ("dag {\nA -> B", "2: expected '}'"),
        ("dag {\nA -> B }\nC -> D", "3: an arrow lies outside"),
        ('dag {\n"A -> B }', "2: a quote is not closed"),
        ("dag {\nA @-> B }", "2: the edge '@->' is not supported"),
        ("dag {\nA [latent }", "2: expected an attribute"),
        ("dag { }", "1: the file is empty"),
        ("dag " + "{" * 100_000, "1: groups are nested deeper"),
        (
            "dag { {"
            + " ".join(f"a{n}" for n in range(1001))
            + "} -> {"
            + " ".join(f"b{n}" for n in range(1001))
            + "} }",
            "limit",
        ),
    ],
    ids=range(9),
)
def test_errors_give_file_line_and_cause(text, cause):
    with pytest.raises(InputError, match=r"^g\.dagitty:") as caught:
        parse(text)
    assert cause in str(caught.value)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(st.sampled_from([*'AB{}[]="; \n-', "->", "<->", "<-", "dag {", "latent"]), max_size=16).map("".join)
    | st.text()
)
def test_any_text_gives_a_result_or_a_located_error(text):
    try:
        drawn = parse(text).knowledge
        assert {name for arrow in drawn.arrows for name in arrow} <= set(drawn.variables)
    except InputError as error:
        assert 1 <= error.line <= 1 + text.count("\n") + text.count("\r")
