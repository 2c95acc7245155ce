"""The service under faults and overload. KILLS=50 runs the full check."""

import itertools
import os
import random
import shutil
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from serving import Server, wait_for

from cis import InputError
from coordinator.service.store import Store

QUICK = {"sources": [{"name": "a.ci", "text": "A _||_ B"}]}


def slow(seed):
    chance = random.Random(seed)
    lines = (
        "{}v{} _||_ v{} | v{}".format(chance.choice(["", "not "]), *chance.sample(range(14), 3)) for _ in range(400)
    )
    return {"sources": [{"name": "a.ci", "text": "\n".join(lines)}], "options": {"effort": 1e5}}


def test_no_acknowledged_write_is_lost_to_sigkill(tmp_path):
    acknowledged, numbers, chance = {}, itertools.count(), random.Random(0)

    def write(server):
        with suppress(httpx.TransportError):
            for number in numbers:
                text, name = f"A _||_ v{number}", f"a{number % 7}.ci"
                if (response := server.put(f"/v1/pools/p/sources/{name}", content=text)).is_success:
                    acknowledged[response.json()["revision"]] = name, text

    for _ in range(int(os.environ.get("KILLS", 3))):
        with Server(tmp_path, "--workers", 1) as server, ThreadPoolExecutor(4) as writers:
            enough = len(acknowledged) + 10
            running = [writers.submit(write, server) for _ in range(4)]
            wait_for(lambda enough=enough: len(acknowledged) > enough)
            time.sleep(chance.random() / 10)
            workers = server.workers()
            server.process.kill()
            assert [each.result() for each in running] == [None] * 4
        wait_for(lambda workers=workers: not any(map(is_working, workers)))
    with Server(tmp_path, "--workers", 1) as server:
        for revision, (name, text) in acknowledged.items():
            assert server.get(f"/v1/pools/p/sources/{name}?revision={revision}").text == text


def is_working(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_overload_deaths_and_time_limits(tmp_path):
    with (
        Server(tmp_path, "--workers", 2, "--queue", 0, "--job-time", 8, token="") as server,
        ThreadPoolExecutor() as pool,
    ):
        token = tmp_path / "data" / "owner-token"
        assert stat.S_IMODE(token.stat().st_mode) == 0o600
        server.headers["Authorization"] = f"Bearer {token.read_text().strip()}"
        server.when_ready()
        jobs = [pool.submit(server.post, "/v1/resolve", json=slow(seed)) for seed in (1, 2)]
        wait_for(lambda: "accord_jobs 2" in server.get("/metrics").text)
        refused = server.post("/v1/resolve", json=QUICK)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert server.put("/v1/pools/p/sources/a.ci", content="A _||_ B").status_code == 201

        max(server.workers(), key=lambda worker: worker.nice()).kill()
        done, failed = sorted((job.result() for job in jobs), key=lambda response: response.status_code)
        assert (done.json()["stopped"], failed.status_code) == ("time limit", 503)
        assert server.post("/v1/resolve", json=QUICK).status_code == 200

        for worker in server.workers():
            worker.suspend()
        assert "longer than the service's limit" in server.put("/v1/pools/p/sources/b.ci", content="A _||_ C").text
        assert server.put("/v1/pools/p/sources/b.ci", content="A _||_ C").status_code == 201
        for worker in server.workers():
            worker.resume()


def test_the_rate_limit_and_a_server_on_ray(tmp_path):
    with Server(tmp_path, "--workers", 1, "--rate", 20, "--runtime", "ray") as server:
        assert server.when_ready().post("/v1/resolve", json=QUICK).json()["status"] == "perfect"
        family = psutil.Process(server.process.pid).children(recursive=True)
        assert any("_Actor" in " ".join(process.cmdline()) for process in family)
        refused = wait_for(lambda: [r for r in (server.get("/v1/me") for _ in range(40)) if r.status_code == 429])
        assert refused[0].headers["retry-after"] == "1"
    wait_for(lambda: not any(map(is_working, family)), 30)


def test_a_database_of_version_1(tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(Path(__file__).parents[2] / "stored" / "service-1.db", tmp_path / "data" / "accord.db")
    with Server(tmp_path, "--workers", 1) as server:
        assert [each["action"] for each in server.get("/v1/pools/study/history").json()] == [
            "withdraw",
            "options",
            "put",
            "put",
        ]
        assert server.get("/v1/pools/study/sources/north.ci?revision=2").text == "A _||_ C | B"
        assert server.get("/v1/pools/study/options").json() == {"weight": {"north": 9}}
        server.headers["Authorization"] = "Bearer made-up"
        assert [(e["from"], e["to"]) for e in server.resolution("study", revision=3).json()["edges"]] == [
            ("A", "B"),
            ("B", "C"),
        ]
        assert "RESOLVED" in server.get("/v1/pools/study/export/html?revision=3").text


@pytest.mark.parametrize(
    ("script", "cause"), [("PRAGMA user_version = 99", "version 99"), ("CREATE TABLE t (a)", "not Accord's")]
)
def test_another_database_is_left_alone(tmp_path, script, cause):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript(script)
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(InputError, match=cause):
        Store(tmp_path / "db")
    assert (tmp_path / "db").read_bytes() == before


def test_an_agent_cannot_fill_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("coordinator.service.store.MOST_KEPT", 10)
    store = Store(tmp_path / "db")
    store.revise("p", "a", "a", "a.ci", b"12345678", lambda old: None)
    with pytest.raises(InputError, match="reached the limit"):
        store.revise("p", "a", "a", "a.ci", b"123", lambda old: None)
    assert store.revise("p", "a", "a", "a.ci", None, lambda old: None)[1].revision == 2
