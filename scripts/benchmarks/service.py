"""The service on this machine: start, latency, throughput, health under load, and memory. Needs wrk."""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import networkx as nx
import numpy as np
import psutil
from measure import main, timed
from workloads import as_ci, noisy_tests, scattered_statements

TOKEN = "benchmark"


@contextmanager
def serving(*flags):
    """A client of a server that is ready, with the server's `process` and `start_seconds`."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as errors:
        command = [Path(sys.executable).with_name("accord"), "serve", "--port", "0", "--data", folder, *flags]
        started = time.perf_counter()
        with subprocess.Popen(command, stderr=errors, env=os.environ | {"ACCORD_TOKEN": TOKEN}) as process:
            try:
                while not (url := re.search(r"http\S+/\n", log.read_text())):
                    time.sleep(0.02)
                headers = {"Authorization": f"Bearer {TOKEN}"}
                with httpx.Client(base_url=url[0].strip(), headers=headers, timeout=600, trust_env=False) as client:
                    while client.get("healthz").status_code != 200:
                        time.sleep(0.05)
                    client.process, client.start_seconds = psutil.Process(process.pid), time.perf_counter() - started
                    yield client
            finally:
                process.terminate()


def memory_of(process):
    """MB, with its children."""
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += each.memory_full_info().pss / 2**20
    return total


def small_pool(kind, seed):
    rng, (graph, tests) = np.random.default_rng(seed), noisy_tests(8, seed, max_given=2)
    graph = nx.relabel_nodes(graph, "v{}".format)
    lines = {
        "a DAG's statements, with redundant ones": lambda: scattered_statements(graph, 22, rng),
        "some of a DAG's statements": lambda: scattered_statements(graph, 60, rng)[: rng.integers(5, 31)],
        "noisy tests": lambda: as_ci([tests[n] for n in rng.choice(len(tests), rng.integers(5, 31))]).splitlines(),
    }[kind]()
    head = f"variables: {', '.join(graph)}\n"
    return {"sources": [{"name": f"a{n}.ci", "text": head + "\n".join(lines[n::2])} for n in range(2)]}


def latency(seed):
    """uncached, validated resolves of 8 variables and up to 30 statements: median and 90th percentile of 60, in ms"""
    with serving() as client:
        print(f"ready in {client.start_seconds:.1f} s")
        for kind in ("a DAG's statements, with redundant ones", "some of a DAG's statements", "noisy tests"):
            bodies = [small_pool(kind, seed + n) for n in range(60)]
            seconds = [timed(lambda: client.post("v1/resolve", json=body).raise_for_status())[1] for body in bodies]
            print(f"{kind}: {1e3 * np.median(seconds):.1f}, {1e3 * np.percentile(seconds, 90):.1f}")


def load(seed):
    """cached reads by wrk, with the memory of all the server's processes; then health while both workers search"""
    with serving("--job-time", "10") as client, ThreadPoolExecutor() as pool:
        for source in small_pool("noisy tests", seed)["sources"]:
            client.put(f"v1/pools/p/sources/{source['name']}", content=source["text"])
        url, requests = f"{client.base_url}v1/pools/p/resolution", 0
        while requests < 60_000:
            report = subprocess.check_output(
                ["wrk", "-t1", "-c8", "-d5", "-H", f"Authorization: Bearer {TOKEN}", url], text=True
            )
            count, refused = (
                int(m[1]) if (m := re.search(p, report)) else 0 for p in (r"(\d+) requests in", r"responses: (\d+)")
            )
            requests += count
            print(f"{(count - refused) / 5:,.0f} a second; {memory_of(client.process):.0f} MB after {requests:,}")
        for number in range(6_000):
            client.post("v1/resolve", json={"sources": [{"name": "a.ci", "text": f"A _||_ v{number} | B"}]})
            if number % 1_500 == 1_499:
                print(f"{memory_of(client.process):.0f} MB after {number + 1:,} distinct resolves")

        texts = (as_ci(noisy_tests(20, seed + n, max_given=1)[1]) for n in range(2))
        bodies = [{"sources": [{"name": "a.ci", "text": text}], "options": {"effort": 1e4}} for text in texts]
        jobs, seconds = [pool.submit(client.post, "v1/resolve", json=body) for body in bodies], []
        while not any(job.done() for job in jobs):
            seconds.append(timed(lambda: client.get("healthz").raise_for_status())[1])
            time.sleep(0.01)
        print(f"healthz: median {1e3 * np.median(seconds):.1f} ms, worst {1e3 * max(seconds):.1f} ms of {len(seconds)}")


if __name__ == "__main__":
    main(latency, load)
