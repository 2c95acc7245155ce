"""Inputs of every kind, at any scale, in shapes that no search was tuned on."""

import networkx as nx
import numpy as np
import pandas as pd
from workloads import as_dagitty, partial_view, scattered_statements, statement

import coordinator


def graph(shape, size, rng):
    """A chain, a graph with a few hubs, a dense one, or a sparse one."""
    edges = {
        "chain": lambda: [(v - 1, v) for v in range(1, size)],
        "hubs": lambda: [(hub, v) for v in range(3, size) for hub in range(3) if hub == v % 3 or rng.random() < 0.2],
        "dense": lambda: [(u, v) for v in range(size) for u in range(max(v - 25, 0), v) if rng.random() < 0.4],
        "sparse": lambda: [(u, v) for v in range(size) for u in range(max(v - 8, 0), v) if rng.random() < 0.2],
    }[shape]()
    dag = nx.DiGraph()
    dag.add_nodes_from(f"v{v}" for v in range(size))
    dag.add_edges_from((f"v{u}", f"v{v}") for u, v in edges)
    return dag


def views(shape, size, rng, agents=5, share=0.7):
    truth = graph(shape, size, rng)
    return {f"g{n}.dagitty": as_dagitty(partial_view(truth, "direct", share, 0.05, rng)) for n in range(agents)}


def true_statements(size, extra, rng):
    lines = scattered_statements(graph("sparse", size, rng), extra, rng)
    return {f"s{n}.ci": "\n".join(lines[n::3]) for n in range(3)}


def noisy_statements(size, count, rng):
    truth, lines = graph("sparse", size, rng), []
    for _ in range(count):
        x, y, *given = map(str, rng.choice(list(truth), rng.integers(2, 5), replace=False))
        is_denied = nx.is_d_separator(truth, x, y, set(given)) == (rng.random() < 0.05)
        lines.append("not " * is_denied + statement([x], [y], given))
    return {"tests.ci": "\n".join(lines)}


def network(size, rng):
    """As a result of Accord, which can write it in any format."""
    dag = graph("sparse", size, rng)
    tables = [
        {"variable": v, "parents": list(dag.pred[v]), "rows": rng.dirichlet([1] * 3, 3 ** len(dag.pred[v])).tolist()}
        for v in dag
    ]
    edges, roles = [{"from": a, "to": b} for a, b in dag.edges], {"latent": []}
    record = {"format": 1, "variables": list(dag), "labels": {}, "edges": edges, "confounded": [], "roles": roles}
    return coordinator.Network(record | {"states": {v: ["low", "mid", "high"] for v in dag}, "tables": tables})


def sites(size, rows, rng, is_continuous, gaps=0.0):
    dag, table = graph("sparse", size, rng), {}
    for v in dag:
        mean = sum(rng.choice([-0.7, 0.7]) * table[parent] for parent in dag.pred[v])
        values = mean + rng.normal(size=3 * rows)
        table[v] = values / values.std() if is_continuous else np.sign(values) * (np.abs(values) > 0.5)
    frame = pd.DataFrame(table).round(4).mask(rng.random((3 * rows, size)) < gaps)
    return {f"site{n}.csv": frame[n::3].to_csv(index=False) for n in range(3)}
