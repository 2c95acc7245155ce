"""What the benchmarks share: clocks, the command line as a user runs it, and choosing sections by name."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx


def timed(job):
    started = time.perf_counter()
    result = job()
    return result, time.perf_counter() - started


def best_of(job, repeats=5):
    return min(timed(job)[1] for _ in range(repeats))


def run_accord(*arguments, environment=None):
    """The output of one `accord` process, its seconds, and its peak memory in MB."""
    command = [Path(sys.executable).with_name("accord"), *map(str, arguments)]
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return output.read().decode(), seconds, usage.ru_maxrss / 1024


def resolve_files(texts, suffix, *flags):
    """`accord resolve --json` on these texts as files: the result, seconds and MB."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"agent{number:03}{suffix}") for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        output, seconds, memory = run_accord("resolve", *paths, "--json", *flags)
    return json.loads(output), seconds, memory


def graph_of(result):
    graph = nx.DiGraph((edge["from"], edge["to"]) for edge in result["edges"])
    graph.add_nodes_from(result["variables"])
    return graph


def main(*sections):
    """Run the sections named on the command line, or all. Each takes the first seed."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(section.__name__ for section in sections))
    parser.add_argument("--seed", type=int, default=1000, help="the first seed")
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for section in sections:
        if section.__name__ in given.sections or not given.sections:
            print(f"\n== {section.__name__}: {section.__doc__}")
            section(given.seed)
