"""What the benchmarks share: clocks, the command line as a user runs it, and choosing sections by name."""

import argparse
import json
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


# A child's peak memory starts from its parent's, so the command is run by a parent that has next to none.
_LAUNCHER = """import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))"""


def run_accord(*arguments, environment=None):
    """The output of one `accord` process, its seconds, and its peak memory in MB."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, Path(sys.executable).with_name("accord"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    return done.stdout, *map(float, done.stderr.splitlines()[-1].split())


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
