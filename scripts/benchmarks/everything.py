"""Every feature through every interface that has it, at a usual size and at ten times that size.

Python, Ray and HTTP are warm, and the command is a fresh process. Memory is the command's peak.
Name some features, or parts of their names, to time only those.
"""

import argparse
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pyagrum
import shapes
import swarm_numpy
from edge_vote import edge_vote
from measure import best_of, run_accord, timed
from pooled_rows import learn
from service import serving

import agents
import coordinator
from agents.rules import NAMES
from agents.sources.origins import origin_of, read

NETWORK_FORMATS = "bif", "xmlbif", "net", "xdsl"
GRAPH_FORMATS = "json", "dagitty", "dot", "graphml", "csv", "ci"


class Case(NamedTuple):
    """A command on some files; or `python` in its place, where the command does more than the feature."""

    command: str
    files: dict[str, str]
    options: Mapping[str, Any] = MappingProxyType({})
    words: tuple[str, ...] = ()  # the command's further arguments
    python: Any = None
    peer: Any = None  # its name, and a function of the paths


def saved(result, suffix):
    with tempfile.TemporaryDirectory() as folder:
        result.save(path := Path(folder, f"n.{suffix}"))
        return {path.name: path.read_text()}


def reading(suffix):
    def case(scale, rng):
        is_shared = suffix in ("bif", "net", "xdsl")
        peer = ("pyAgrum", lambda paths: pyagrum.loadBN(str(paths[0]))) if is_shared else None
        files = saved(shapes.network(100 * scale, rng), suffix)
        return Case("resolve", files, {"validate": False}, python=lambda paths: read(origin_of(paths[0])), peer=peer)

    return case


def writing(suffix):
    def case(scale, rng):
        files = saved(shapes.network(100 * scale, rng), "bif")
        result = coordinator.resolve([agents.Text(*each) for each in files.items()], validate=False)
        options = {"validate": False, "output": f"out.{suffix}"}
        return Case("resolve", files, options, python=lambda paths: result.save(paths[0].with_name(options["output"])))

    return case


def querying(scale, rng):
    network, given = shapes.network(100 * scale, rng), {f"v{v}": "low" for v in range(9, 100 * scale, 10)}

    def peer(paths):
        return pyagrum.getPosterior(pyagrum.loadBN(str(paths[0])), target="v50", evs=given)

    return Case("query", saved(network, "bif"), {"given": given}, ("v50",), peer=("pyAgrum", peer))


def merging(shape, **options):
    def peer(paths):
        return edge_vote([read(origin_of(path))[0].knowledge.to_dag().to_networkx() for path in paths], 0.5)

    return lambda scale, rng: Case("resolve", shapes.views(shape, 30 * scale, rng), options, peer=("the vote", peer))


def learning(size, rows, is_continuous=False, gaps=0.0):
    def peer(paths):
        import pandas

        return learn("s" + pandas.concat(map(pandas.read_csv, paths)).astype(int).astype(str), "miic")

    def case(scale, rng):
        files = shapes.sites(size(scale), rows(scale), rng, is_continuous, gaps)
        return Case("resolve", files, peer=None if is_continuous or gaps else ("MIIC", peer))

    return case


def swarming(rule):
    def case(scale, _):
        options = {"rule": rule, "noise": 0.3, "agents": 100 * scale}
        peer = "NumPy", lambda _: swarm_numpy.run(100 * scale, 5, 0.05, 0.3, 20, 1500, 100, 0)
        return Case("simulate", {}, options, peer=peer if rule == "possibility" else None)

    return case


def replaying(scale, rng):
    with tempfile.TemporaryDirectory() as folder:
        text = ""
        for name, view in shapes.views("sparse", 12, rng).items():
            Path(folder, name).write_text(view)
            text += f"[[agents]]\nname = '{name[:2]}'\nsource = '{name}'\n"
        text += "".join(
            f"[[events]]\nat = {n}\ndo = 'revise'\nagent = 'g0'\nweight = {n}\n" for n in range(1, 3 * scale)
        )
        Path(folder, "s.toml").write_text(text)
        coordinator.run(Path(folder, "s.toml"), log=Path(folder, "log"))
        return Case("replay", {"log": Path(folder, "log").read_text()})


FEATURES = {
    **{f"read {suffix}": reading(suffix) for suffix in (*NETWORK_FORMATS, *GRAPH_FORMATS)},
    **{f"write {suffix}": writing(suffix) for suffix in (*NETWORK_FORMATS, *GRAPH_FORMATS, "svg", "png", "html")},
    "reduce": lambda scale, rng: Case("reduce", shapes.true_statements(14, 100 * scale, rng)),
    "reduce, wide": lambda scale, rng: Case("reduce", shapes.true_statements(30 * scale, 30, rng)),
    "implies": lambda scale, rng: Case(
        "implies", shapes.true_statements(30 * scale, 30, rng), {"statement": "v0 _||_ v20"}
    ),
    "resolve true statements": lambda scale, rng: Case("resolve", shapes.true_statements(30 * scale, 30, rng)),
    "resolve noisy statements": lambda scale, rng: Case("resolve", shapes.noisy_statements(20, 1_000 * scale, rng)),
    **{f"resolve {shape} graphs": merging(shape) for shape in ("chain", "hubs", "dense", "sparse")},
    "resolve small agents": lambda scale, rng: Case("resolve", shapes.views("sparse", 40, rng, 100 * scale, 0.25)),
    "resolve with alternatives": merging("sparse", alternatives=5),
    "resolve by vote": merging("sparse", policy="vote"),
    "resolve networks": lambda scale, rng: Case(
        "resolve", {f"{n}.bif": saved(shapes.network(20 * scale, rng), "bif")["n.bif"] for n in range(2)}
    ),
    "resolve long data": learning(lambda _: 20, lambda scale: 5_000 * scale),
    "resolve wide data": learning(lambda scale: 20 * scale, lambda _: 1_000),
    "resolve continuous data": learning(lambda scale: 10 * scale, lambda _: 1_000, True),
    "resolve continuous data with gaps": learning(lambda _: 20, lambda scale: 2_000 * scale, True, 0.05),
    "agenda": lambda scale, rng: Case("agenda", shapes.views("sparse", 30 * scale, rng)),
    "query": querying,
    **{f"simulate {rule}": swarming(rule) for rule in NAMES},
    "replay": replaying,
}


def flags_of(options):
    for key, value in options.items():
        if isinstance(value, dict):
            yield from (f"--{key}={name}={state}" for name, state in value.items())
        else:
            yield f"--no-{key}" if value is False else f"--{key}={value}"


def through_each(case, folder, client, interfaces):
    paths = [folder / name for name in case.files]
    for path, text in zip(paths, case.files.values(), strict=True):
        path.write_text(text)
    function = getattr(agents if case.command == "simulate" else coordinator, case.command)
    arguments = [] if not paths else [paths[0] if case.command == "replay" else paths, *case.words]

    def quickest(job):
        return first if (first := timed(job)[1]) > 3 else min(first, best_of(job, 2))

    found = {"Python": quickest(lambda: case.python(paths) if case.python else function(*arguments, **case.options))}
    if case.peer:
        found[case.peer[0]] = quickest(lambda: case.peer[1](paths))
    if "ray" in interfaces and not case.python:
        found["Ray"] = quickest(lambda: function(*arguments, runtime="ray", **case.options))
    if "http" in interfaces and case.command in ("resolve", "reduce", "implies", "query") and not case.python:
        options, sources = dict(case.options), [{"name": name, "text": text} for name, text in case.files.items()]
        body = {key: options.pop(key) for key in ("statement", "given") if key in options}
        body |= {"sources": sources, "options": options, **dict(zip(["target"], case.words, strict=False))}
        if not any(name.startswith("site") for name in case.files):  # data is never uploaded
            found["HTTP"] = timed(lambda: client.post(f"v1/{case.command}", json=body).raise_for_status())[1]
    shown = [
        f"{name} {1e3 * seconds:,.1f} ms" if seconds < 1 else f"{name} {seconds:.1f} s"
        for name, seconds in found.items()
    ]
    if "cli" in interfaces:
        flags = flags_of({key: folder / value if key == "output" else value for key, value in case.options.items()})
        _, seconds, memory = run_accord(case.command, *paths, *case.words, *flags)
        shown.append(f"command {seconds:.1f} s, {memory:,.0f} MB")
    return "; ".join(shown)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=[""])
    parser.add_argument("--through", default="cli,ray,http", help="the interfaces beside Python")
    parser.add_argument("--seed", type=int, default=1000)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with serving("--job-time", "600") as client, coordinator.embedded_ray():
        for name, make in FEATURES.items():
            for scale in (1, 10) if any(part in name for part in given.features) else ():
                with tempfile.TemporaryDirectory() as folder:
                    case = make(scale, np.random.default_rng(given.seed))
                    print(f"{name} x{scale}: {through_each(case, Path(folder), client, given.through)}", flush=True)
