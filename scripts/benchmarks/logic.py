"""Implication, reduction, d-separation and start-up, beside pgmpy, pyAgrum and CIfly."""

import os
import random
import tempfile
from pathlib import Path

import ciflypy
import numpy as np
import pyagrum
from measure import best_of, graph_of, main, resolve_files, run_accord, timed
from pgmpy.independencies import Independencies
from workloads import distance, noisy_tests, read_structure, scattered_statements

import cis
from cis.bitsets import Universe
from cis.logic.closure import Closure

CIFLY_RULES = """
EDGES --> <--
SETS X, Z
START <-- AT X
OUTPUT ...
--> | <-- | current in Z
... | ... | current not in Z
"""


def markov_basis(size, seed):
    graph, _ = noisy_tests(size, seed, max_given=0)
    return cis.Dag([(f"v{a}", f"v{b}") for a, b in graph.edges], [f"v{v}" for v in graph]).markov_statements()


def implication(seed):
    """a DAG's Markov statements on 7 variables, and two that they derive"""
    for case in range(seed, seed + 3):
        basis = markov_basis(7, case)
        derived = [cis.Statement(s.x[0], s.y[0], s.given) for s in sorted(basis, key=lambda s: len(s.x + s.y))[-2:]]
        given = basis + derived

        def theirs(statements):
            return Independencies(*([list(s.x), list(s.y), list(s.given)] for s in statements))

        jobs = {
            "implies": (
                lambda b=basis, d=derived: cis.Theory(b).implies(d[0]),
                lambda b=basis, d=derived: theirs(b).entails(theirs(d[:1])),
            ),
            "reduce": (lambda g=given: cis.Theory(g).cover, lambda g=given: theirs(g).reduce()),
        }
        for name, (ours, peer) in jobs.items():
            mine, other = best_of(ours), timed(peer)[1]
            print(f"seed {case} {name:8} Accord {mine * 1e3:.3f} ms, pgmpy {other:.2f} s: {other / mine:,.0f} times")


def closure(seed):
    """the whole closure of a sparse DAG's Markov statements, and of no edges at all"""
    for size in (16, 18):
        universe = Universe(f"v{v}" for v in range(size))
        for name, basis in (
            ("sparse", markov_basis(size, seed)),
            ("empty", cis.Dag([], universe.names).markov_statements()),
        ):
            splits = [statement.to_split(universe) for statement in basis]
            seconds = best_of(lambda n=size, s=splits: Closure(n, s), 2)
            print(f"{size} variables, {name}: {len(Closure(size, splits)):,} triplets in {seconds:.3f} s")


def separation(seed):
    """microseconds a query, for 5,000 random pairs given 0 to 5 variables; the peers get numbers, Accord names"""
    for name in ("alarm", "munin"):
        _time_separation(name, random.Random(seed))


def _time_separation(name, rng):
    graph = read_structure(name)
    number = {v: place for place, v in enumerate(graph)}
    questions = [(x, y, given) for x, y, *given in (rng.sample(list(graph), rng.randint(2, 7)) for _ in range(5000))]
    numbered = [(number[x], number[y], {number[v] for v in given}) for x, y, given in questions]
    dag, agrum = cis.Dag(graph.edges, graph), pyagrum.DAG()
    agrum.addNodes(len(graph))
    for tail, head in graph.edges:
        agrum.addArc(number[tail], number[head])
    rules = ciflypy.Ruletable(CIFLY_RULES, table_as_string=True)
    fly = ciflypy.Graph({"-->": [(number[a], number[b]) for a, b in graph.edges]}, rules)
    listed = [(x, y, list(given)) for x, y, given in numbered]
    jobs = {
        "Accord": lambda: [dag.separates(x, y, given) for x, y, given in questions],
        "pyAgrum": lambda: [agrum.dSeparation(x, y, given) for x, y, given in numbered],
        "Accord batch": lambda: dag.separates_many(questions).tolist(),
        "CIfly": lambda: [y not in ciflypy.reach(fly, {"X": x, "Z": given}, rules) for x, y, given in listed],
    }
    assert all(job() == jobs["pyAgrum"]() for job in jobs.values())
    micros = {who: best_of(job) / len(questions) * 1e6 for who, job in jobs.items()}
    ratios = micros["pyAgrum"] / micros["Accord"], micros["CIfly"] / micros["Accord batch"]
    print(
        f"{name}: "
        + ", ".join(f"{who} {time:.2f}" for who, time in micros.items())
        + "; {:.1f} and {:.1f} times".format(*ratios)
    )


def scattered(seed):
    """ANDES as Markov statements and 200 redundant ones, over five files; the whole command, validated"""
    truth = read_structure("andes")
    for case in range(seed, seed + 3):
        lines = scattered_statements(truth, 200, np.random.default_rng(case))
        result, seconds, _ = resolve_files(["\n".join(lines[start::5]) for start in range(5)], ".ci")
        print(
            f"seed {case}: {result['status']}, distance {distance(graph_of(result), truth)}, "
            f"cover {len(result['cover'])}, {seconds:.1f} s"
        )


def startup(_):
    """whole commands"""
    example = sorted(Path(__file__).parents[2].glob("examples/clinic/*"))
    with tempfile.TemporaryDirectory() as empty:
        cold = run_accord("resolve", *example, "--no-validate", environment=os.environ | {"NUMBA_CACHE_DIR": empty})[1]
    print(f"first resolve --no-validate, compiling: {cold:.1f} s")
    commands = {
        "--help": ["--help"],
        "resolve --no-validate": ["resolve", *example, "--no-validate"],
        "resolve": ["resolve", *example],
    }
    for name, arguments in (commands | {"resolve --runtime ray": ["resolve", *example, "--runtime", "ray"]}).items():
        print(f"{name}: {min(run_accord(*arguments)[1] for _ in range(3)):.2f} s")


if __name__ == "__main__":
    main(implication, closure, separation, scattered, startup)
