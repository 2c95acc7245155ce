import csv
import json
import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
from agents import Believer, Rule, simulate
from agents.rules import NAMES, probability
from agents.swarm.plan import Plan
from agents.swarm.shard import Advance, Begin, Shard
from agents.swarm.topology import make_network
from cis import InputError
from coordinator.cli import main

EVERYTHING = {
    "agents": 150, "pairs": 20, "steps": 40, "runs": 5, "noise": 0.3, "evidence_rate": 0.3, "every": 15, "seed": 4,
    "topology": "small-world:4:0.2", "message_loss": 0.1, "zealots": 0.05, "babblers": 0.05, "silent": 0.1,
    "silent_from": 10, "beliefs": "random", "change": {22: [0.9, 0.1, 0.3, 0.2, 0.9]}, "quorum": 0.6,
}  # fmt: skip


# The expected values are from an independent implementation, with standard errors of up to 0.02.
@pytest.mark.parametrize(
    ("fixed", "setting", "measure", "expected"),
    [
        ({}, "pairs", "possibility", {1: 1, 0: 0.925}),
        ({}, "pairs", "necessity", {1: 1, 0: 0.802}),
        ({}, "theta", "possibility", {-20: 0.82, 0: 0.96, 5: 1, 20: 1}),
        ({"noise": 0.3}, "theta", "possibility", {-20: 0.83, 0: 0.93, 5: 0.98, 20: 0.99}),
        ({}, "noise", "possibility", {0.1: 1, 0.3: 0.99, 0.5: 0.94}),
        ({"pairs": 0}, "noise", "possibility", {0.1: 0.93, 0.3: 0.51, 0.5: 0.36}),
        ({"noise": 0.3}, "evidence_rate", "possibility", {0.01: 0.82, 0.05: 0.99, 0.2: 0.995, 0.5: 0.97, 1: 0.94}),
        (
            {"noise": 0.3, "rule": "probability"},
            "evidence_rate",
            "probability",
            {0.01: 0.75, 0.05: 0.91, 0.2: 0.97, 0.5: 0.98, 1: 0.997},
        ),
        ({"noise": 0.3, "evidence_rate": 0.5}, "steps", "possibility", {3500: 0.999}),
        ({"noise": 0.3}, "pairs", "possibility", {50: 0.45}),
        (
            {"noise": 0.3, "evidence_rate": 0.5, "options": 10},
            "rule",
            "error",
            {"possibility": 0.68, "probability": 0.22, "tempered": 0.014},
        ),
    ],
)
def test_the_papers_figures(fixed, setting, measure, expected):
    for value, figure in expected.items():
        found = simulate(runs=600, **fixed, **{setting: value}).to_dict()["statistics"][measure]
        assert found["mean"] == pytest.approx(figure, abs=0.006 + 1.3 * (found["ci_high"] - found["ci_low"]))


def test_probabilistic_runs_end_at_one_extreme_or_the_other():
    ends = np.array(simulate(rule="probability", noise=0.3, runs=2000).to_dict()["runs"]["probability"])
    assert (np.mean(ends < 0.1), np.mean(ends > 0.9)) == pytest.approx((0.085, 0.915), abs=0.03)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2, 0.5])
def test_tempered_has_at_most_half_the_error_of_the_papers_rules(rate):
    possibility, product, tempered = (
        simulate(rule=r, noise=0.3, evidence_rate=rate, runs=1500).final["error"] for r in NAMES[:3]
    )
    assert tempered <= min(possibility, product) / 2


@pytest.mark.parametrize("rule", NAMES)
def test_the_simulator_agrees_with_believers_driven_by_hand(rule):
    rng, errors = np.random.default_rng(0), []
    for run in range(150):
        swarm = [Believer(3, rule, seed=6 * run + number) for number in range(6)]
        for _ in range(12):
            one, other = (swarm[number] for number in rng.choice(6, 2, replace=False))
            said = one.belief
            one.hear(other.belief)
            other.hear(said)
            for agent in (agent for agent in swarm if rng.random() < 0.4):
                option = agent.choose()
                agent.observe(option, np.clip((option + 1) / 4 + 0.2 * rng.normal(), 0, 1))
        errors.append(np.mean([1 - agent.chances[2] for agent in swarm]))
    found = simulate(rule=rule, agents=6, options=3, steps=12, evidence_rate=0.4, noise=0.2, runs=5000).final["error"]
    assert found == pytest.approx(np.mean(errors), abs=3.5 * np.std(errors) / 150**0.5)


@pytest.mark.parametrize("rate", [0, 0.003, 0.3, 0.5, 1])
def test_agents_observe_at_the_evidence_rate(rate):
    plan = Plan({"agents": 400_003, "qualities": [1, 1], "steps": 1, "pairs": 0, "evidence_rate": rate})
    shard = Shard(plan)
    shard.answer(Begin(range(1)))
    decided = shard.answer(Advance(1, False)).backing[0, :2].sum() / 400_003
    assert decided == pytest.approx(rate, abs=4 * math.sqrt(rate * (1 - rate) / 400_003))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(NAMES),
    st.sampled_from([-math.inf, -800, -20, -1e-20, 0, 20, 600, 700, math.inf]),
    st.sampled_from([0, 0.3, 1e6]),
    st.lists(st.sampled_from([0, 0.5, 1]), min_size=2, max_size=9),
    st.integers(2, 70),
)
def test_no_setting_yields_nan(rule, theta, noise, qualities, size):
    result = simulate(
        rule=rule,
        theta=theta,
        noise=noise,
        qualities=qualities,
        agents=size,
        pairs=size // 2,
        evidence_rate=0.9,
        steps=300,
        runs=2,
    )
    assert all(0 <= value <= 1 for value in json.loads(result.to_json())["final"].values())


def test_messages_faults_and_networks_have_their_effects():
    quiet = {"noise": 0.3, "steps": 200, "runs": 4, "pairs": 10}
    alone = simulate(**quiet | {"pairs": 0}).digest
    assert simulate(**quiet, message_loss=1).digest == alone != simulate(**quiet, message_loss=0.9).digest
    assert simulate(**quiet, topology=nx.empty_graph(100)).digest == alone
    assert (
        simulate(**quiet, silent=0.5, silent_from=201).digest
        == simulate(**quiet).digest
        != simulate(**quiet, silent=0.5).digest
    )

    deaf = {"evidence_rate": 0, "pairs": 10, "runs": 4}
    assert simulate(**deaf).final["error"] == pytest.approx(0.8)
    assert simulate(**deaf, zealots=0.01).final["error"] == 1
    assert simulate(**deaf, zealots=0.01, zealot_option=4).final["error"] == 0
    assert simulate(**deaf, babblers=0.1).final["possibility"] < 1

    two_islands = nx.disjoint_union(nx.path_graph(5), nx.path_graph(5))
    start = [[0, 1], *[[1, 1]] * 9]
    assert simulate(**deaf | {"pairs": 2}, topology=two_islands, options=2, beliefs=start).final["error"] == 0.25


def test_consensus_times_and_changing_qualities():
    pair = {"agents": 2, "options": 2, "evidence_rate": 0, "steps": 9, "beliefs": [[1, 0], [1, 1]], "quorum": 1}
    found = simulate(**pair, change={5: [0.9, 0.1]}, every=5).to_dict()
    assert found["trace"]["error"]["mean"] == [0.75, 1, 0]
    assert (found["consensus"]["any"]["steps"]["mean"], found["consensus"]["best"]["steps"]["mean"]) == (1, 1)
    assert simulate(**pair).to_dict()["consensus"]["best"] == {"share": 0, "steps": None}


@pytest.mark.parametrize(
    "family", ["lattice", "ring:4", "random:6", "regular:4", "small-world:4:0.1", "scale-free:4", "geometric:8"]
)
def test_families_have_their_degree(family):
    first, neighbours = make_network(family, 900, 0)
    assert len(first) == 901
    assert len(neighbours) / 900 == pytest.approx(float([*family.split(":"), 4][1]), rel=0.1)


@pytest.mark.parametrize(
    "text",
    ["0 1\n1 2", "A ring, cut\r\nsource;target\r\n0;1\r\n;\r\n1;2\r\n", "from,to\na bot,b bot\nb bot,c bot # last"],
)
def test_edge_files(tmp_path, text):
    (tmp_path / "edges.csv").write_text(text)
    assert (
        simulate(topology=tmp_path / "edges.csv", steps=50).digest
        == simulate(topology=[(0, 1), (1, 2)], steps=50).digest
    )


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"evidence_rate": 1.5}, "--evidence-rate: expected a number from 0 to 1"),
        ({"noise": math.nan}, "--noise"),
        ({"theta": math.nan}, "--theta"),
        ({"pairs": 51}, "at most 50 pairs"),
        ({"beliefs": [0.5] * 5}, "no belief under the possibility rule"),
        ({"beliefs": [1, 1]}, "expected 5 values"),
        ({"qualities": [0.1, 0.2], "options": 3}, "2 qualities for 3 options"),
        ({"change": {1500: [0.5] * 5}}, "not before the last"),
        ({"agents": 10**9, "options": 1000}, "GiB of memory"),
        ({"zealots": 0.6, "silent": 0.4}, "no sound agent"),
        ({"topology": "smallworld"}, "did you mean 'small-world'"),
        ({"topology": "ring:3"}, "even"),
        ({"topology": nx.path_graph(4), "agents": 5}, "4 nodes"),
        ({"agent": 5}, "did you mean 'agents'"),
    ],
)
def test_bad_settings_are_refused(bad, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**bad)


def averaging():
    def average(state, batch):
        state[:] = (state + batch.heard) / 2

    return Rule("average", probability.choose, probability.observe, average)


def test_a_rule_of_ones_own():
    result = simulate(
        rule=averaging(), agents=2, options=2, beliefs=[[1, 0], [0.5, 0.5]], evidence_rate=0, steps=1, quorum=1
    )
    assert (result.final, result.to_dict()["consensus"]["any"]["share"]) == ({"error": 0.75}, 1)

    def astray(state, batch):
        batch.option[:] = batch.options

    def spoil(state, batch):
        state[:] = np.nan

    with pytest.raises(IndexError, match="does not exist"):
        simulate(rule=replace(averaging(), choose=astray))
    with pytest.raises(InputError, match="not a number"):
        simulate(rule=replace(averaging(), hear=spoil), steps=3)


@pytest.mark.parametrize(
    "case",
    [
        EVERYTHING | {"actors": 3},
        {"agents": 4, "actors": 4, "rule": "majority", "steps": 60, "runs": 3, "evidence_rate": 0.5},
        {"agents": 300, "pairs": 100, "actors": 2, "rule": averaging(), "steps": 20, "runs": 2},
        {"runs": 101, "steps": 50, "every": 10},
    ],
    ids=["everything", "one agent each", "own rule", "whole runs"],
)
def test_actors_give_the_inline_result(ray_runtime, case):
    assert simulate(**case, runtime=ray_runtime).to_json() == simulate(**case).to_json()


def test_a_sweep_on_ray_is_its_simulations(ray_runtime):
    cells = agents.sweep({"rule": ["voter", "tempered"]}, **EVERYTHING, runtime=ray_runtime).cells
    assert cells == [simulate(rule=rule, **EVERYTHING).to_dict() for rule in ("voter", "tempered")]


def test_the_seed_matters_and_the_threads_do_not():
    command = [
        Path(sys.executable).with_name("accord"),
        "simulate",
        "--json",
        "--noise",
        "0.3",
        "--steps",
        "99",
        "--runs",
        "7",
    ]
    printed = {subprocess.check_output(command, env=os.environ | {"NUMBA_NUM_THREADS": threads}) for threads in "13"}
    assert [json.loads(text) for text in printed] == [simulate(noise=0.3, steps=99, runs=7).to_dict()]
    assert simulate(steps=9).digest != simulate(steps=9, seed=1).digest


def test_an_interrupted_sweep_resumes(tmp_path):
    grid, journal, seen = {"noise": [0, 0.1, 0.2, 0.3]}, tmp_path / "journal", []

    def stop_at_two(message):
        if message.startswith("Sweeping: 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        agents.sweep(grid, steps=30, journal=journal, progress=stop_at_two)
    journal.write_bytes(journal.read_bytes() + b'\n{"key": "cut o')
    assert (
        agents.sweep(grid, steps=30, journal=journal, progress=seen.append).cells == agents.sweep(grid, steps=30).cells
    )
    assert len(seen) == 2
    agents.sweep(grid, steps=30, journal=journal, progress=seen.append)
    agents.sweep(grid, steps=31, journal=journal, progress=seen.append)
    assert len(seen) == 6

    (tmp_path / "thesis").write_text("Chapter 1")
    with pytest.raises(InputError, match="not a sweep journal"):
        agents.sweep(grid, journal=tmp_path / "thesis")
    assert (tmp_path / "thesis").read_text() == "Chapter 1"


def test_sweeps_and_simulations_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    outputs = ["-o", "s.csv", "-o", "s.parquet", "-o", "s.png"]
    assert (
        main(
            ["sweep", "--noise", "0:0.2:0.1", "--rule", "voter,tempered", "--theta", "-inf", "--steps", "20", *outputs]
        )
        == 0
    )
    assert len(capsys.readouterr().out.splitlines()) == 7
    assert sorted(path.name for path in tmp_path.iterdir()) == ["s.csv", "s.parquet", "s.png"]
    rows = pyarrow.parquet.read_table("s.parquet").to_pylist()
    assert [row["mean"] for row in csv.DictReader(Path("s.csv").read_text().splitlines())] == [
        str(row["mean"]).replace("None", "") for row in rows
    ]
    (row,) = (row for row in rows if (row["noise"], row["rule"], row["measure"]) == (0.2, "voter", "error"))
    assert row["mean"] == simulate(noise=0.2, rule="voter", steps=20).final["error"]

    assert main(["simulate", "--steps", "20", "--runs", "1", "-o", "t.svg"]) == 0
    assert "necessity" in Path("t.svg").read_text()
    assert main(["sweep", "--evidence-rate", "0.5,2"]) == 2
    assert "--evidence-rate" in capsys.readouterr().err


def test_the_order_of_a_file_of_edges_changes_nothing(tmp_path):
    (tmp_path / "one").write_text("a b\nb c\nc d\nb d")
    (tmp_path / "two").write_text("```\nd,c\nd,b\nb,a\nc,b\n```")
    assert len({simulate(topology=tmp_path / name, steps=30).digest for name in ("one", "two")}) == 1
