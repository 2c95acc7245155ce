import contextlib
import gzip
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
from cost_oracle import drawing, random_views

import coordinator
from cis import Dag
from coordinator.cli import main

ACCORD = Path(sys.executable).with_name("accord")
CLINIC = sorted(map(str, (Path(__file__).parents[2] / "examples" / "clinic").iterdir()))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_the_report_and_the_json(run):
    status, report, _ = run("resolve", *CLINIC, "-o", "out.json")
    assert status == 0
    assert report.startswith("RESOLVED: 2 claims are overruled.")
    for part in (
        "Smoking => Stroke",
        "opposing-triangle",
        "(dietitian, line 5",
        "absorbed by Salt -> BloodPressure -> Stroke",
    ):
        assert part in report
    status, printed, _ = run("resolve", *CLINIC, "--json", "--fail-on-conflict")
    assert (status, printed) == (1, Path("out.json").read_text())
    assert json.loads(printed) == coordinator.resolve(CLINIC).to_dict()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"A _||_ B\nA _||_ _||_", "bad.ci:2: cannot read"),
        (b"A _||_ B | A", "bad.ci:1: the three sets"),
        (b"A _||_ B @ -2", "bad.ci:1: the weight -2 is negative"),
        (b"", "bad.ci:1: the file is empty"),
        (bytes(range(256)) * 4, "bad.ci:1: this is not a text file"),
        (gzip.compress(b"A _||_ B" * 99, mtime=0)[2:], "bad.ci:1: this is not a text file"),
        (None, "bad.ci: cannot be read: no such file"),
    ],
    ids=range(7),
)
def test_bad_input_exits_2_and_loses_nothing(run, content, message):
    if content is not None:
        Path("bad.ci").write_bytes(content)
    Path("out.json").write_text("earlier")
    status, printed, error = run("resolve", CLINIC[0], "bad.ci", "-o", "out.json")
    assert (status, printed, Path("out.json").read_text()) == (2, "", "earlier")
    assert message in error


@pytest.mark.parametrize(
    ("output", "cause"), [("a.ci", "one of the sources"), ("a.xyz", "extension"), ("no/a.json", "no such folder")]
)
def test_a_bad_output_is_refused_before_any_work(run, output, cause):
    Path("a.ci").write_text("A _||_ B")
    status, _, error = run("reduce", "a.ci", "-o", output)
    assert (status, cause in error, Path("a.ci").read_text()) == (2, True, "A _||_ B")


def test_agents_are_named_by_path_when_stems_clash_and_names_stay_text(run):
    for folder in ("x", "y\x1b[2J"):
        Path(folder).mkdir()
        Path(folder, "a.ci").write_text("A _||_ B")
    _, report, _ = run("resolve", "x/a.ci", "y\x1b[2J/a.ci")
    assert "x/a.ci" in report
    assert r"y\x1b[2J/a.ci" in report


def test_reduce_and_implies(run):
    Path("a.ci").write_text('A _||_ B\nA _||_ "c c" | B\nA _||_ "c c"')
    reduced = json.loads(run("reduce", "a.ci", "--json", "-o", "cover.ci")[1])
    assert reduced["cover"] == [{"x": ["A"], "y": ["B", "c c"], "given": []}]
    assert {tuple(removed["follows_from"]) for removed in reduced["removed"]} == {('A _||_ B, "c c"',)}
    assert "(a, line 2) follows from 1" in run("reduce", "a.ci")[1]
    assert run("implies", "cover.ci", "--statement", "A _||_ B | c c")[1].startswith("DERIVABLE")
    assert json.loads(run("implies", "a.ci", "--statement", 'B _||_ "c c"', "--json")[1])["answer"] == "not derivable"
    status, _, error = run("implies", "a.ci", "--statement", "A _||_ Q")
    assert (status, "unknown variable 'Q'" in error) == (2, True)


def test_alarm_alone_has_a_cover_of_at_most_its_size():
    text = gzip.decompress(
        (Path(find_spec("pgmpy").origin).parent / "utils/example_models/alarm.bif.gz").read_bytes()
    ).decode()
    families = re.findall(r"probability \( (\w+) \| ([^)]*) \)", text)
    alarm = Dag((parent, child) for child, parents in families for parent in parents.split(", "))
    record = coordinator.reduce({"alarm": alarm}).to_dict()
    assert (len(alarm.variables), record["cover_undecided"], record["perfect_map"]) == (37, 0, True)
    assert len(record["cover"]) <= 37


def test_help_imports_nothing_heavy():
    probe = (
        "import sys, coordinator.cli.parser as p; p.build_parser(); sys.exit(bool({'numpy', 'ray'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0


def test_the_number_of_threads_changes_nothing(tmp_path):
    rng = random.Random(0)
    for number, view in enumerate(random_views([f"v{n}" for n in range(90)], rng, 5, 0.04)):
        (tmp_path / f"{number}.dagitty").write_text(drawing(number, view).text)
    command = [ACCORD, "resolve", *tmp_path.iterdir(), "--json", "--no-validate", "--effort", "0.2"]
    environments = ({"NUMBA_NUM_THREADS": threads, "PYTHONHASHSEED": threads} for threads in "13")
    assert len({subprocess.check_output(command, env=os.environ | each) for each in environments}) == 1


def test_both_runtimes_agree_beside_a_users_own_modules(tmp_path):
    for name in ("agents", "coordinator", "cis"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    command = [ACCORD, "resolve", *CLINIC, "--json", "--no-validate", "--runtime"]
    inline, on_ray = (
        subprocess.check_output([*command, runtime], cwd=tmp_path, timeout=120) for runtime in ("inline", "ray")
    )
    assert inline == on_ray
    assert json.loads(inline)["status"] == "resolved"


def marked_processes(mark):
    """The processes that inherited this working folder."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (folder / "cwd").readlink() == mark:
                found[folder.name] = (folder / "cmdline").read_text()
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("moment", ["gcs_server", "ray::_Actor"])
def test_ctrl_c_leaves_no_ray_process(tmp_path, moment):
    os.mkfifo(tmp_path / "slow.ci")  # its agent waits for ever
    command = [ACCORD, "resolve", "slow.ci", "--runtime", "ray"]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition(marked_processes(tmp_path)):
            assert time.monotonic() < deadline, marked_processes(tmp_path)
            time.sleep(0.05)

    try:
        wait_until(lambda running: any(moment in line for line in running.values()))
        os.killpg(process.pid, signal.SIGINT)
        error = process.communicate(timeout=60)[1]
        assert (process.returncode, "Traceback" in error) == (130, False)
        wait_until(lambda running: not running)
    finally:
        process.kill()
