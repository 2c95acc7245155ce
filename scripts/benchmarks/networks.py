"""Reading, writing, pooling and querying networks, beside pgmpy and pyAgrum."""

import gzip
import random
import tempfile
from pathlib import Path

import pyagrum
from measure import best_of, main, run_accord, timed
from pgmpy import readwrite
from pgmpy.inference import VariableElimination
from workloads import network_file

import coordinator
from agents.sources.origins import origin_of, read

PGMPY = {"bif": "BIF", "net": "NET", "bifxml": "XMLBIF", "xdsl": "XDSL"}


def files(_):
    """milliseconds to read and to write each format; pgmpy takes minutes over MUNIN's NET, and is spared it"""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("alarm", "munin"):
            result = coordinator.resolve([network_file(name)], validate=False)
            for suffix, kind in PGMPY.items():
                path, copy = Path(folder, f"{name}.{suffix}"), str(Path(folder, f"copy.{suffix}"))
                write, model = best_of(lambda: result.save(path), 3), pyagrum.loadBN(str(path))
                jobs = {
                    "Accord": lambda: read(origin_of(path)),
                    "pyAgrum": lambda: pyagrum.loadBN(str(path)),
                    "pgmpy": lambda: getattr(readwrite, f"{kind}Reader")(str(path)).get_model(),
                }
                if (name, suffix) == ("munin", "net"):
                    del jobs["pgmpy"]
                reads = ", ".join(f"{who} {1e3 * best_of(job, 2):,.1f}" for who, job in jobs.items())
                theirs = best_of(lambda: pyagrum.saveBN(model, copy), 3)
                print(
                    f"{name}.{suffix}: read by {reads}; written by Accord {1e3 * write:.1f}, pyAgrum {1e3 * theirs:.1f}"
                )


def queries(seed):
    """milliseconds for a posterior on a loaded network, the mean of ten, with evidence from a sampled case"""
    for name, count in (("alarm", 5), ("hepar2", 20), ("munin", 20)):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "n.bif")).write_bytes(gzip.decompress(network_file(name).read_bytes()))
            ours, agrum = coordinator.resolve([path], validate=False), pyagrum.loadBN(str(path))
            whole = run_accord("query", path, ours.dag.variables[0])[1]
        pyagrum.initRandom(seed)
        rng, engine, seconds = random.Random(seed), VariableElimination(ours.to_pgmpy()), [0, 0, 0]
        ours.query(ours.dag.variables[0])
        for _, case in pyagrum.generateSample(agrum, 10, with_labels=True)[0].iterrows():
            target, *known = rng.sample(ours.dag.variables, count + 1)
            given = {v: case[v] for v in known}
            seconds[0] += timed(lambda: ours.query(target, given))[1]
            seconds[1] += timed(lambda: pyagrum.getPosterior(agrum, target=target, evs=given))[1]
            seconds[2] += timed(lambda: engine.query([target], given, show_progress=False))[1] if name != "munin" else 0
        timings = zip(("Accord", "pyAgrum", "pgmpy"), seconds, strict=True)
        shown = ", ".join(f"{who} {100 * total:.2f}" for who, total in timings if total)
        print(f"{name}: {shown}; the whole command {whole:.2f} s")


if __name__ == "__main__":
    main(files, queries)
