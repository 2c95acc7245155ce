"""What earlier releases stored still opens, whole. The files in `stored` are never written again."""

import json
import shutil
from pathlib import Path

import agents
import coordinator

STORED = Path(__file__).with_name("stored")


def test_a_resolution_of_format_1():
    stored = json.loads((STORED / "resolution-1.json").read_text())
    read = coordinator.resolve([STORED / "resolution-1.json"]).to_dict()
    for key, parts in (("edges", ("from", "to")), ("tables", ("variable", "parents", "rows"))):
        assert [[each[p] for p in parts] for each in read[key]] == [[each[p] for p in parts] for each in stored[key]]
    assert str(coordinator.Resolution(stored)).startswith(stored["status"].upper())


def test_a_sweep_journal_of_format_1(tmp_path):
    journal = Path(shutil.copy(STORED / "sweep-1.journal", tmp_path))
    assert len(agents.sweep({"noise": [0, 0.3, 0.4]}, runs=3, steps=20, journal=journal).cells) == 3
    assert journal.read_bytes().startswith((STORED / "sweep-1.journal").read_bytes())


def test_a_scenario_log_of_format_1():
    run = coordinator.replay(STORED / "scenario-1.jsonl")
    assert (run.problems, [each["round"] for each in run.rounds]) == ([], [0, 1, 2])
    assert run.digest == json.loads((STORED / "scenario-1.jsonl").read_text().splitlines()[-1])["end"]
    assert "PERFECT" in str(run.resolution)
