import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.independencies import Independencies

from agents.sources.origins import File, Text, read
from cis import InputError, Statement

ABC = Statement("A", "B", "C")


def parse(text):
    return read(Text("f.ci", text))[0].knowledge


@pytest.mark.parametrize(
    "line",
    [
        "A _||_ B | C", "A_||_B|C", "A _|_ B | C",
        "A ⊥ B | C", "A ⟂ B | C", "A ⫫ B | C", "(A ⟂ B | C)", "[(A ⟂ B | C)]",
        "{A} _||_ {B} | {C}", '"A" _||_ “B” | C  # why', "\tB _||_ A | C;",
        "I(A, C, B)", "i({A}; C; B)", "A _||_ B | C @ 1",
    ],
)  # fmt: skip
def test_ways_to_write_one_statement(line):
    assert [tuple(assertion) for assertion in parse(line).assertions] == [(ABC, True, 1.0, 1)]


def test_a_whole_file():
    found = parse(
        '# a comment\r\nVariables: A, B, C, D, "blood # pressure", not\r\n\r\n'
        '"blood # pressure" _||_ B, C | D  @ 2.5\r\nNOT A _||_ B @ 0,5\r\nI(BC, A, D)\r\n'
        "I(A,,B)\r\nnot _||_ A | B C\r\n"
    )
    assert found.variables == ("A", "B", "C", "D", "blood # pressure", "not")
    assert [tuple(assertion) for assertion in found.assertions] == [
        (Statement("blood # pressure", ["B", "C"], "D"), True, 2.5, 4),
        (Statement("A", "B"), False, 0.5, 5),
        (Statement(["B", "C"], "D", "A"), True, 1, 6),
        (Statement("A", "B"), True, 1, 7),
        (Statement("not", "A", ["B", "C"]), True, 1, 8),
    ]


def test_what_pgmpy_prints():
    theirs = Independencies(["heart rate", ["B", "C"], ["D"]], ["A", "B"])
    expected = [Statement("heart rate", ["B", "C"], "D"), Statement("A", "B")]
    for text in (str(theirs), str(theirs.get_assertions())):
        assert [assertion.statement for assertion in parse(text).assertions] == expected


def test_a_declared_name_is_not_split_into_letters():
    assert parse("variables: A, B, C, D, BC\nI(BC, A, D)").assertions[0].statement == Statement("BC", "D", "A")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("A _||_ B | A", "share A"),
        ("A _||_", "each side"),
        ("A B", "expected a statement"),
        ("A _||_ B | C | D", "cannot read 'C | D'"),
        ("A _||_ B,, C", "missing"),
        ("A _||_ B | C D", "one name or several"),
        ('"A _||_ B', "cannot read"),
        ("A _||_ B @ -1", "negative"),
        ("A _||_ B @ heavy", "not a number"),
        ("A _||_ B @ nan", "not a number"),
        ("A _||_ B @ 1,000", "not a number"),
        ("A _||_ B @ inf", "limit"),
        ("I(BC, A, D)", "'BC' is undeclared"),
        ("I(A, B, C, D)", "three sets"),
        ("A _||_ Q\nvariables: A, X, Y", "'Q' is undeclared"),
        ("A _||_ B\x1b[2J", "control character"),
        ("A _||_ " + "B" * 201, "limit"),
    ],
)
def test_errors_give_file_line_and_cause(line, cause):
    with pytest.raises(InputError) as caught:
        parse(f"X _||_ Y\n\n{line}")
    assert str(caught.value).startswith("f.ci:3: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["âge _||_ Größe | €\r\n", "é _||_ B\r", "A _||_ B"])
def test_encodings(tmp_path, encoding, text):
    (tmp_path / "f.ci").write_bytes(text.encode(encoding))
    assert read(File("f.ci", tmp_path / "f.ci"))[0].knowledge == parse(text)


NAMES = st.text(
    st.characters(categories=["L", "N", "P", "S"], include_characters=" ", max_codepoint=0x2B00), min_size=1, max_size=6
)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        NAMES.filter(lambda name: name.strip() and unicodedata.is_normalized("NFC", name)),
        min_size=3,
        max_size=5,
        unique=True,
    )
)
def test_what_is_written_reads_back(names):
    statement = Statement(names[:1], names[1:2], names[2:])
    assert parse(str(statement)).assertions[0].statement == statement


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(st.sampled_from([*'AB,|@#"(){}[] \n\\;1', "_||_", "not ", "I(", "variables:", "⟂"]), max_size=14).map(
        "".join
    )
    | st.text()
)
def test_any_text_gives_a_result_or_a_located_error(text):
    try:
        assert parse(text).variables
    except InputError as error:
        assert error.file == "f.ci"
        assert 1 <= error.line <= 1 + text.count("\n") + text.count("\r")
