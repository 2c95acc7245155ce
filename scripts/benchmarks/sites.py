"""Learning across sites, beside learners that get all the rows, and beside learning at each site and voting."""

import json
import os
import tempfile
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from edge_vote import THRESHOLDS, edge_vote
from measure import graph_of, main, run_accord, timed
from pooled_rows import LEARNERS, learn, load, sample_rows
from workloads import distance, read_structure

import coordinator

NETWORKS = "alarm", "insurance", "hepar2", "andes"
SITES, ROWS = 10, 1_000


def split(table):
    return {f"site{n}": table[n * ROWS : (n + 1) * ROWS] for n in range(SITES)}


def federate(tables, truth, **options):
    """The distance, and the seconds from the files to the whole result, explained and validated."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        result, seconds = timed(lambda: coordinator.resolve(sorted(Path(folder).iterdir()), **options))
    found = graph_of(result.to_dict())
    return distance(found.subgraph(truth), truth), seconds


def show(name, row, totals):
    print(f"{name}: " + "; ".join(f"{who} {far} in {seconds:.2f} s" for who, (far, seconds) in row.items()))
    totals.update({who: far for who, (far, _) in row.items()})


def whole(seed):
    """distances with ten sites of 1,000 rows"""
    totals = Counter()
    federate(split(sample_rows(load("asia"), SITES * ROWS, 0)), read_structure("asia"))
    for name in NETWORKS:
        table, truth = sample_rows(load(name), SITES * ROWS, seed), read_structure(name)
        row = {share: federate(split(table), truth, share=share) for share in ("scores", "counts", "claims")}
        for method in LEARNERS:
            found, seconds = learn(table, method)
            row[method] = distance(found, truth), seconds
        show(name, row, totals)
    print("in all:", dict(totals))


def pc(seed):
    """pgmpy's PC on the same rows"""
    for name in NETWORKS:
        found, seconds = learn(sample_rows(load(name), SITES * ROWS, seed), "pc")
        print(f"{name}: {distance(found, read_structure(name))} in {seconds:.1f} s")


def on_ray(seed):
    """seconds inline, and on a Ray that has done one job"""
    with coordinator.embedded_ray():
        for name in ("asia", *NETWORKS):
            tables, truth = split(sample_rows(load(name), SITES * ROWS, seed)), read_structure(name)
            show(name, {runtime: federate(tables, truth, runtime=runtime) for runtime in ("inline", "ray")}, Counter())


def against_the_vote(make_tables):
    totals = Counter()
    for name in NETWORKS:
        tables, truth = make_tables(name), read_structure(name)
        row = {share: federate(tables, truth, share=share) for share in ("scores", "counts")}
        views, seconds = timed(lambda: [learn(table, "miic")[0] for table in tables.values()])
        row |= {f"vote at {at}": (distance(edge_vote(views, at), truth), seconds) for at in THRESHOLDS}
        show(name, row, totals)
    print("in all:", dict(totals))


def fewer_columns(seed):
    """each site lacks 30% of the columns; the vote is over MIIC's graph at each site"""
    rng = np.random.default_rng(seed)

    def make_tables(name):
        tables = split(sample_rows(load(name), SITES * ROWS, seed))
        return {s: t.drop(columns=rng.choice(t.columns, round(0.3 * t.shape[1]), False)) for s, t in tables.items()}

    against_the_vote(make_tables)


def shifted(seed):
    """each site draws its roots' distributions from Dirichlet(2, 2, ...)"""
    rng = np.random.default_rng(seed)

    def make_tables(name):
        model, tables = load(name), {}
        for site in range(SITES):
            for root in (node for node in sorted(model.nodes()) if not model.parents(node)):
                model.cpt(root).fillWith(rng.dirichlet([2] * model.variable(root).domainSize()).tolist())
            tables[f"site{site}"] = sample_rows(model, ROWS, seed + site)
        return tables

    against_the_vote(make_tables)


def write_large_sample(model, path, rows, rng):
    codes = {}
    for node in model.topologicalOrder():
        table = model.cpt(node)
        chances = table.toarray()[tuple(codes[parent] for parent in table.names[:0:-1])].cumsum(axis=-1)
        codes[table.names[0]] = (rng.random((rows, 1)) > chances[..., :-1]).sum(axis=-1).astype(np.int8)
    states = pyarrow.array([f"s{n}" for n in range(20)])
    columns = {name: states.take(column) for name, column in codes.items()}
    pyarrow.csv.write_csv(pyarrow.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def millions(seed):
    """ten sites of ALARM's 37 columns as CSV files, through the command"""
    model, rng = load("alarm"), np.random.default_rng(seed)
    for rows in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            for site in range(SITES):
                write_large_sample(model, Path(folder, f"site{site}.csv"), rows, rng)
            output, seconds, memory = run_accord("resolve", *Path(folder).iterdir(), "--json")
        far = distance(graph_of(json.loads(output)), read_structure("alarm"))
        print(f"{rows:,} rows a site: distance {far} in {seconds:.1f} s and {memory:,.0f} MB")


def sachs(_):
    """Sachs et al.'s rows, a site for each condition. SACHS names a folder with by-condition.txt and consensus.txt"""
    if "SACHS" not in os.environ:
        return
    table = pd.read_csv(Path(os.environ["SACHS"], "by-condition.txt"), sep="\t")
    lines = Path(os.environ["SACHS"], "consensus.txt").read_text().splitlines()
    truth = nx.DiGraph((line.split()[1], line.split()[3]) for line in lines if "-->" in line)
    proteins, conditions = list(table.columns[:11]), list(table.columns[11:])
    tables = {f"condition{n}": rows[proteins] for n, (_, rows) in enumerate(table.groupby(conditions))}
    row = {"Accord": federate(tables, truth)}
    terciles = table[proteins].apply(lambda column: "s" + pd.qcut(column, 3, labels=False).astype(str))
    for method, rows in [*((method, terciles) for method in LEARNERS), ("pc", table[proteins])]:
        found, seconds = learn(rows, method)
        row[method] = distance(found, truth), seconds
    show("Sachs", row, Counter())


if __name__ == "__main__":
    main(whole, pc, on_ray, fewer_columns, shifted, millions, sachs)
