"""Each stated limit, passed through the command under caps of 2 GiB and 30 s. The service's are in its tests."""

import gzip
import io
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
from measure import main


def workbook():
    book, stored = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1000000"] = "from", "to"
    book.save(stored)
    return stored.getvalue()


def swollen_workbook():
    with zipfile.ZipFile(stored := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b" " * (200 << 20))
    return stored.getvalue()


def parquet():
    column, stored = pyarrow.nulls(1_000_000, pyarrow.int8()), io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({f"c{n}": column for n in range(501)}), stored)
    return stored.getvalue()


def bif(parents, states):
    listed = ", ".join(f"s{n}" for n in range(states))
    declared = "".join(f"variable v{n} {{ type discrete [{states}] {{ {listed} }}; }}\n" for n in range(parents + 1))
    return f"{declared}probability (v0 | {', '.join(f'v{n + 1}' for n in range(parents))}) {{ default 1, 0; }}"


def grid(size):
    """A Markov network whose inference needs a table of 2 to the power `size`."""
    pairs = [(v, v + step) for v in range(size**2) for step in (1, size) if v + step < size**2]
    return (
        f"MARKOV\n{size**2}\n{'2 ' * size**2}\n{len(pairs)}\n"
        + "".join(f"2 {a} {b}\n" for a, b in pairs)
        + "4 2 1 1 2\n" * len(pairs)
    )


def group(letter, count):
    return "{" + " ".join(f"{letter}{n}" for n in range(count)) + "}"


ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
FILES = {  # a number is the size of a file of zeros
    "a file's size": ("a.ci", lambda: 65 << 20),
    "a table's size": ("a.csv", lambda: 2049 << 20),
    "gzip": ("a.ci.gz", lambda: gzip.compress(b"#" * (1 << 20)) * 2000),
    "a gzipped table": ("a.csv.gz", lambda: gzip.compress(b"a,b\n" * (1 << 18)) * 2000),
    "a workbook's span": ("a.xlsx", workbook),
    "a workbook's swelling": ("a.xlsx", swollen_workbook),
    "XML nesting": ("a.graphml", lambda: "<graphml>" + "<a>" * 1_000_000),
    "XML entities": ("a.xmlbif", lambda: f'<!DOCTYPE BIF [<!ENTITY e0 "x">{ENTITIES}]><BIF>&e9;</BIF>'),
    "JSON nesting": ("a.json", lambda: "[" * 1_000_000),
    "braces": ("a.bif", lambda: "network " + "{" * 1_000_000),
    "groups": ("a.dagitty", lambda: "dag " + "{" * 1_000_000),
    "a table's cells": ("a.bif", lambda: bif(30, 2)),
    "states": ("a.bif", lambda: bif(1, 10_001)),
    "statements": ("a.ci", lambda: "A _||_ B\n" * 500_001),
    "arrows": ("a.dagitty", lambda: f"{group('a', 1001)} -> {group('b', 1001)}"),
    "a name": ("a.ci", lambda: "A _||_ " + "B" * 10_000_000),
    "variables": ("a.dagitty", lambda: "dag " + group("v", 5_001)),
    "a weight": ("a.ci", lambda: "A _||_ B @ 1e10"),
    "all weights": ("a.ci", lambda: "A _||_ B @ 1e9\n" * 1_001),
    "columns": ("a.csv", lambda: ",".join(f"c{n}" for n in range(1001)) + ("\n" + "1," * 1000 + "1") * 5_000),
    "cells of data": ("a.parquet", parquet),
}
COMMANDS = {
    **{name: (["resolve", file], file, make) for name, (file, make) in FILES.items()},
    "inference": (["query", "a.uai", "var_0"], "a.uai", lambda: grid(32)),
    "rounds": (["run", "a.toml"], "a.toml", lambda: "[[events]]\nat = 10001\ndo = 'heal'"),
    "TOML nesting": (["run", "a.toml"], "a.toml", lambda: "seed = " + "[" * 1_000_000),
    "a swarm's memory": (["simulate", "--agents", "1000000000", "--options", "1000"], "a", str),
    "a network's edges": (["simulate", "--agents", "1000000", "--topology", "ring:100000"], "a", str),
    "a grid": (["sweep", "--noise", "0:1:0.001", "--evidence-rate", "0:1:0.001"], "a", str),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def limits(_):
    """seconds, with the command's own start; and the message"""
    for name, (words, file, make) in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            content, path = make(), Path(folder, file)
            path.write_bytes(
                content.encode() if isinstance(content, str) else b"" if isinstance(content, int) else content
            )
            os.truncate(path, content if isinstance(content, int) else path.stat().st_size)
            command, started = [Path(sys.executable).with_name("accord"), *words], time.perf_counter()
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=cap)
            verdict = "refused" if done.returncode == 2 else f"NOT REFUSED ({done.returncode})"
            print(f"{name}: {verdict} in {time.perf_counter() - started:.1f} s: {done.stderr.strip()[-110:]!r}")


if __name__ == "__main__":
    main(limits)
