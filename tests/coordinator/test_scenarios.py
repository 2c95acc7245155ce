import json
import shutil
import tomllib
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import categorical

import coordinator
from cis import InputError, LostAgentError
from coordinator.cli import main
from coordinator.scenarios import playing
from coordinator.scenarios.log import Log
from coordinator.scenarios.schema import json_schema

ROOT = Path(__file__).parents[2]
CAST = """seed = 7
[[agents]]
name = "north"
source = "north.ci"
[[agents]]
name = "south"
source = "south.dagitty"
"""


def event(at, do, **more):
    return f"[[events]]\nat = {at}\ndo = '{do}'\n" + "".join(f"{key} = {value!r}\n" for key, value in more.items())


STORY = CAST + event(2, "revise", agent="north", source="v2.ci") + event(5, "join", agent="site", source="site.csv")


@pytest.fixture
def write(tmp_path):
    (folder := tmp_path / "story").mkdir()
    (folder / "north.ci").write_text("A _||_ C | B")
    (folder / "v2.ci").write_bytes("not A _||_ C | B @ 5 # café".encode("utf-16"))
    (folder / "south.dagitty").write_text("A -> B -> C")
    categorical(400, 0).replace("yes", "SECRET").to_csv(folder / "site.csv", index=False)

    def write(text):
        (folder / "s.toml").write_text(text)
        return folder / "s.toml"

    return write


def test_each_round_is_a_resolution_and_says_what_changed(write):
    run = coordinator.run(path := write(CAST + event(2, "revise", agent="north", source="v2.ci")))
    alone = coordinator.resolve({"north": path.with_name("v2.ci"), "south": path.with_name("south.dagitty")}, seed=7)
    assert run.resolution.dag == alone.dag
    assert [each["changes"]["added"] for each in run.to_dict()["rounds"]] == [[["A", "B"], ["B", "C"]], []]
    assert "Round 2: revise north (v2.ci)" in str(run)


def test_faults_change_nothing(write):
    faults = event(1, "lose", rate=0.5) + event(1, "duplicate") + event(1, "delay", agent="north")
    faults += event(2, "crash", agent="south") + event(3, "partition", agents=["north"])
    faults += event(4, "restart", agent="south") + event(5, "heal", agent="north") + event(6, "restart", agent="north")
    run = coordinator.run(write(CAST + faults))
    assert [each["waiting_for"] for each in run.rounds] == [[], [], ["south"], ["north", "south"], ["north"], [], []]
    assert run.digest == coordinator.run(write(CAST)).digest


def test_an_agent_that_stays_lost(write, capsys):
    lost = CAST + event(1, "crash", agent="south")
    with pytest.raises(LostAgentError, match="lost 'south'"):
        coordinator.run(write(lost))
    assert (main(["run", str(write(lost))]), "'south'" in capsys.readouterr().err) == (1, True)
    found = coordinator.run(write("allow_missing = true\n" + lost)).resolution
    assert (found.to_dict()["missing"], "Missing, and so not heard: south" in str(found)) == (["south"], True)


@pytest.mark.parametrize(
    "expectation",
    ["status = 'resolved'", "edges = ['C -> A']", "absent = ['A -> B']", "absent = ['A -> Typo']", "error_below = 1"],
)
def test_a_failed_expectation_exits_1(write, expectation):
    assert main(["run", str(write(CAST + "[[expect]]\nedges = ['A -> B -> C']\noverruled = []"))]) == 0
    assert main(["run", str(write(f"{CAST}[[expect]]\n{expectation}"))]) == 1


def test_a_change_of_qualities_continues_the_swarm(write):
    import agents

    run = coordinator.run(write("[swarm]\nsteps = 50\noptions = 2\n" + event(3, "qualities", qualities=[0.9, 0.1])))
    assert run.to_dict()["swarm"]["digest"] == agents.simulate(steps=100, options=2, change={50: [0.9, 0.1]}).digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAST + "wieght = 2", r"s\.toml:8: there is no key 'wieght'; did you mean 'weight'"),
        (CAST + event(1, "leave", agent="nroth"), r"s\.toml:8: .* no agent 'nroth'; did you mean 'north'"),
        (CAST + event(1, "explode"), r"s\.toml:10: do: Input should be 'join'"),
        (CAST + event(9, "revise", agent="north", source="gone.ci"), r"gone\.ci: cannot be read"),
        (CAST + event(1, "leave", agent="north") + event(2, "crash", agent="north"), r"s\.toml:12: .* not there"),
        (CAST + "[resolver]\nprov = true", r"s\.toml:9: \[resolver\] has no key 'prov'; did you mean 'prove'"),
        (CAST + "[resolver]\nweight = {nobody = 2}", "no agent 'nobody'"),
        (CAST + "[swarm]\nnoise = -1", r"s\.toml:8: --noise"),
        (CAST + CAST[9:], r"s\.toml:8: two agents are named 'north'"),
        ("seed = ", r"s\.toml.*not valid TOML"),
        ("format = 2", "format 2 is newer"),
        ("", r"needs \[\[agents\]\]"),
    ],
    ids=range(12),
)
def test_a_bad_scenario_is_refused_before_any_work(write, text, message):
    path, told = write(text), []
    with pytest.raises(InputError, match=message):
        coordinator.run(path, log=path.with_name("log"), progress=told.append)
    assert (told, path.with_name("log").exists()) == ([], False)


WORDS = "join leave revise crash restart partition heal lose qualities".split()  # noqa: SIM905
DETAILS = {
    "agent": st.sampled_from(["north", "south", "x"]),
    "source": st.just("north.ci"),
    "weight": st.integers(0, 2),
}
EVENTS = st.tuples(st.integers(0, 3), st.sampled_from(WORDS), st.fixed_dictionaries({}, optional=DETAILS))


def test_any_timeline_plays_or_is_refused(write):
    @settings(max_examples=80, deadline=None, derandomize=True)
    @given(st.lists(EVENTS, max_size=3))
    def check(events):
        path = write("allow_missing = true\n" + CAST + "".join(event(at, do, **more) for at, do, more in events))
        try:
            assert coordinator.run(path).digest in str(coordinator.run(path))
        except InputError as error:
            assert error.line

    check()


def test_the_published_schema_is_current_and_admits_the_examples():
    schema = json.loads((ROOT / "docs/scenario.schema.json").read_text())
    assert schema == json_schema()
    for example in (ROOT / "examples/scenarios").iterdir():
        jsonschema.validate(tomllib.loads(example.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"resolver": {"prov": True}}, schema)


def test_a_log_replays_elsewhere_with_only_its_tables(write, tmp_path, ray_runtime, monkeypatch):
    path, log = write(STORY), tmp_path / "run.jsonl"
    run = coordinator.run(path, log=log)
    assert "SECRET,SECRET" not in log.read_text()
    (other := tmp_path / "other").mkdir()
    shutil.move(path.with_name("site.csv"), other)
    shutil.rmtree(path.parent)
    monkeypatch.chdir(other)
    with pytest.raises(InputError, match=r"site\.csv: there is no such file"):
        coordinator.replay(log)
    assert coordinator.replay(log, until=4).digest == run.rounds[1]["digest"]
    again = coordinator.replay(log, data=other, runtime=ray_runtime)
    assert (again.digest, again.problems, again.notes) == (run.digest, [], [])
    categorical(400, 1).to_csv(other / "site.csv", index=False)
    with pytest.raises(InputError, match=r"site\.csv: .* hash differs"):
        coordinator.replay(log, data=other)


def test_an_edited_or_cut_log_is_reported_with_its_round(write, tmp_path):
    digest = coordinator.run(path := write(STORY), log=(log := tmp_path / "run.jsonl")).digest
    whole = log.read_text()
    lines = whole.splitlines(keepends=True)
    damages = {
        "was edited at round 2": "".join([*lines[:2], lines[2].replace('"cost": ', '"cost": 1', 1), *lines[3:]]),
        "was edited at round 0": "".join([lines[0], *lines[2:]]),
        "is cut off at round 5": "".join(lines[:3]) + lines[3][:200],
        "is cut off at its end": "".join(lines[:4]),
    }
    for message, text in damages.items():
        log.write_text(text)
        assert message in coordinator.replay(log).problems[0]
        assert main(["replay", str(log)]) == 1
        if "cut" in message:
            with pytest.raises(InputError, match="not finished"):
                coordinator.run(path, log=log)
            assert coordinator.run(log=log, resume=True).digest == digest
            assert log.read_text() == whole
        else:
            with pytest.raises(InputError, match="was edited"):
                coordinator.run(path, log=log, resume=True)
    with pytest.raises(InputError, match="have changed since"):
        coordinator.run(write(CAST), log=log, resume=True)
    with pytest.raises(InputError, match="not a scenario's log"):
        coordinator.run(path, log=path.with_name("north.ci"))


def test_a_difference_is_a_failure_only_under_the_same_engine(write, tmp_path, monkeypatch):
    coordinator.run(write(CAST + event(3, "leave", agent="north")), log=(log := tmp_path / "run.jsonl"))
    header, first, second, end = Log.read(log).entries
    second["resolution"]["edges"].pop()
    forged = Log.begin(log, header)
    for entry in (first, second | {"digest": "other"}, end):
        forged.add(entry)
    assert coordinator.replay(log).problems == ["round 3 differs from the log: it now adds B -> C"]
    monkeypatch.setattr(playing, "engine", lambda: "9.9")
    later = coordinator.replay(log)
    assert (later.problems, later.digest, len(later.resolution.dag.edges)) == ([], "other", 1)
    assert "change of engine" in later.notes[0]


def test_a_search_that_time_cut_short_replays(write, tmp_path):
    import random

    chance = random.Random(0)
    lines = (
        "{}v{} _||_ v{} | v{}".format(chance.choice(["", "not "]), *chance.sample(range(14), 3)) for _ in range(400)
    )
    write("").with_name("north.ci").write_text("\n".join(lines))
    path = write(CAST + "[resolver]\ntime-limit = 0.3\neffort = 1000")
    assert coordinator.run(path, log=tmp_path / "log").resolution.to_dict()["stopped"] == "time limit"
    assert not coordinator.replay(tmp_path / "log").problems
