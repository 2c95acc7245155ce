"""The peers of learning across sites: pyAgrum's learners and pgmpy's PC, given every site's rows in one table."""

import gzip
import tempfile
from pathlib import Path

import networkx as nx
import pyagrum
from measure import timed
from workloads import network_file

LEARNERS = {"miic": "useMIIC", "hill-climbing": "useGreedyHillClimbing", "tabu": "useLocalSearchWithTabuList"}


def load(name):
    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder, "network.bif")).write_bytes(gzip.decompress(network_file(name).read_bytes()))
        return pyagrum.loadBN(str(plain))


def sample_rows(model, rows, seed):
    """With states named s0, s1, ..."""
    pyagrum.initRandom(seed)
    table, _ = pyagrum.generateSample(model, rows, with_labels=False)
    return "s" + table[sorted(table)].astype(int).astype(str)


def learn(table, method):
    """The DAG, and the seconds of the search alone."""
    varying = table.loc[:, table.nunique() > 1]
    if method == "pc":
        from pgmpy.causal_discovery import PC

        found, seconds = timed(lambda: PC(return_type="dag", show_progress=False).fit(varying))
        edges = found.causal_graph_.edges
    else:
        learner = pyagrum.BNLearner(varying)
        getattr(learner, LEARNERS[method])()
        found, seconds = timed(learner.learnDAG)
        edges = [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in found.arcs()]
    dag = nx.DiGraph(list(edges))
    dag.add_nodes_from(table)
    return dag, seconds
