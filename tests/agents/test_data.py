"""Tables of data as people save them, and bad ones."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import categorical, clinic

import coordinator
from agents import Text
from cis import InputError

TABLE = clinic(300, 1).drop(columns="notes").assign(dose=lambda table: table.age / 8)


def learned(source, **options):
    result = coordinator.resolve({"site": source}, validate=False, **options).to_dict()
    return {key: result[key] for key in ("variables", "edges", "states", "tables", "equations")}


def test_every_way_of_saving_gives_the_same_result(tmp_path):
    clean, plain = learned(TABLE), TABLE.to_csv(index=False)
    forms = {
        "plain.csv": plain,
        "indexed.csv": TABLE.to_csv(),
        "tabs.tsv": TABLE.to_csv(index=False, sep="\t", na_rep="NA"),
        "r.txt": TABLE.to_csv(index_label=False, sep=" ", na_rep="NA"),
        "german.csv": TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig"),
        "unicode.txt": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
        "titled.csv": "Ward export\n\n" + plain.replace("\n", "\n\n,,,,,,,,,\n", 3) + "\n \n",
        "spaced.csv": plain.replace(",", ", "),
        "trailing.csv": plain.replace("\n", ",\n"),
        "packed.csv.gz": gzip.compress(plain.encode()),
    }
    for name, content in forms.items():
        assert learned(Text(name, content)) == clean, name
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    assert learned(tmp_path / "t.parquet") == learned(tmp_path / "t.xlsx") == clean


def test_a_gap_costs_another_variables_table_no_rows():
    result = learned(Text("t.csv", "A,B\n0,0\n0,1\n1,0\n1,1\n1,?\n1,?\n"), share="counts")
    assert result["tables"][0]["rows"][0] == pytest.approx([2.5 / 7, 4.5 / 7])  # 2 and 4, smoothed by one row


def test_states_are_matched_by_name():
    table = (categorical(300, 0) == "yes").astype(int)
    words = categorical(300, 1)[["A"]].rename(columns={"A": "W"})
    sites = {"a": table.join(words), "b": table.astype(float).astype(str).join(words.map(str.upper))}
    result = coordinator.resolve(sites, validate=False).to_dict()
    assert (result["states"]["A"], result["states"]["W"], result["warnings"]) == (["0", "1"], ["NO", "YES"], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,B\nx,y\nSECRET,y,z\nx,y\nx,y\n", r"t\.csv:3: the row has 3 cells"),
        (
            "A,B\n" + "".join(f"{n},x\n" for n in range(30)) + "\nSECRET,x\n",
            r"t\.csv:33: 'A' holds numbers, but row 31",
        ),
        ("1.5,77,3\n2.5,78,4\n2.5,79,4\n", r"t\.csv:1: .* needs a header"),
        ("A,B,A\n1,2,3\n4,5,6\n", "two columns are named 'A'"),
        ("A,B,C\n", "no rows"),
        ("A,B,C\nx,1,2\nx,2,3\nTotal,3,5\n", r"t\.csv:4: the last row is a total"),
        ("A;B;C\n1,234;1;x\n2,345;2;x\n", "decimals or thousands"),
        (",".join(f"c{n}" for n in range(1001)) + "\n" + "1," * 1000 + "1\n", "limit of 1,000 columns"),
    ],
    ids=range(8),
)
def test_a_bad_table_is_located_and_not_quoted(text, message):
    with pytest.raises(InputError, match=message) as caught:
        learned(Text("t.csv", text))
    assert "SECRET" not in str(caught.value)


def test_a_damaged_parquet_file():
    with pytest.raises(InputError, match=r"t\.parquet: this is not a Parquet file"):
        learned(Text("t.parquet", b"PAR1 nothing"))


def test_settings_for_columns():
    table = pd.DataFrame(
        {"age": np.tile([*range(20, 80), -9], 9), "grade": np.arange(549) % 12, "x": np.arange(549) % 2}
    )
    options = {"missing": "age=-9", "cuts": "site:age=40,60", "recode": "age=<40:young", "share": "counts"}
    result = learned(table, type=["grade=categorical", "x=ignore"], **options)
    assert result["states"] == {"age": ["40 to <60", ">=60", "young"], "grade": list(map(str, range(12)))}
    assert result["tables"][0]["rows"][0] == pytest.approx([1 / 3] * 3)
    with pytest.raises(InputError, match="--missing: unknown variable 'agee'; did you mean 'age'"):
        learned(table, missing="agee=-9")


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*'AB012.,,,;\n\n\n"- \t', "NA", "1e999", "x,y\n"]), max_size=60), st.booleans())
def test_any_text_gives_a_result_or_a_located_error(pieces, shares_counts):
    source = Text("t.csv", "P,Q\n" * shares_counts + "".join(pieces))
    try:
        assert learned(source, format="data", share="counts" if shares_counts else "scores")["variables"]
    except InputError as error:
        assert error.file == "t.csv"
